"""Rows as unit vectors, with one vector for each place.

One place can be written in many ways: longitudes 180 and -180, a pole, a row and its multiple. Their unit vectors
differ by rounding, and a centre on one would seem infinitely far from the other. So each vector within ONE_PLACE of
an earlier one is overwritten with it, and from there on the kernels see plain copies.

The unit vectors of angular points are not stored. Each row has a `Direction`, through which the kernels read it, and
it is that which is overwritten.
"""

from libc.float cimport DBL_EPSILON, DBL_MAX_EXP
from libc.math cimport M_PI, cos, fabs, floor, frexp, ldexp, sin, sqrt
from libc.stdint cimport uint64_t

from fairk._core.geometry.distances cimport rows_of
from fairk._core.geometry.rows cimport Direction, entry, load_row, same_rows
from fairk._core.runtime.arena cimport release, take
from fairk._core.runtime.control cimport NO_MEMORY, OK, Run, check
from fairk._core.settings cimport CELL_MARGINS, EARTH_RADIUS, ONE_PLACE, ROWS_PER_POLL

import numpy as np

EARTH_RADIUS_KM = EARTH_RADIUS
DIRECTION = np.dtype([("row", np.int64), ("scale", np.float64), ("length", np.float64)])  # as the struct


cdef bint is_valid(Chart chart, const Rows* rows, int64_t row) noexcept nogil:
    cdef int64_t feature
    if chart == DEGREES:
        return fabs(entry(rows, row, 0)) <= 90
    if chart == RADIANS:
        return fabs(entry(rows, row, 0)) <= <float>(M_PI / 2)  # float32 rounds a pole upwards
    for feature in range(rows.width):
        if entry(rows, row, feature) != 0:
            return True
    return False


cdef int64_t first_invalid_row(Chart chart, const Rows* rows) noexcept nogil:
    """The first row that is all zero or whose latitude is out of range; -1 if there is none."""
    cdef int64_t row
    for row in range(rows.count):
        if not is_valid(chart, rows, row):
            return row
    return -1


cdef double sum_of_squares(const double* values, int64_t count) noexcept nogil:
    """By pairwise summation over eight lanes, whose error stays far under ONE_PLACE at any width."""
    cdef double[8] lanes
    cdef double total = 0
    cdef int64_t i, lane, half = count // 16 * 8, whole = count // 8 * 8
    if count > 128:
        return sum_of_squares(values, half) + sum_of_squares(values + half, count - half)
    for lane in range(8):
        lanes[lane] = 0
    for i in range(0, whole, 8):
        for lane in range(8):
            lanes[lane] += values[i + lane] * values[i + lane]
    total = ((lanes[0] + lanes[1]) + (lanes[2] + lanes[3])) + ((lanes[4] + lanes[5]) + (lanes[6] + lanes[7]))
    for i in range(whole, count):
        total += values[i] * values[i]
    return total


cdef Direction direction_of(const Rows* rows, int64_t row, double* scaled) noexcept nogil:
    """Scaling by a power of two first is exact, and keeps the squares from underflowing. It writes the scaled row."""
    cdef double largest = 0, scale
    cdef int64_t feature, width = rows.width
    cdef int exponent
    load_row(rows, row, scaled)
    for feature in range(width):
        largest = max(fabs(scaled[feature]), largest)
    frexp(largest, &exponent)
    scale = ldexp(1, min(-exponent, <int>DBL_MAX_EXP - 1))
    for feature in range(width):
        scaled[feature] *= scale
    return Direction(row=row, scale=scale, length=sqrt(sum_of_squares(scaled, width)))


cdef void normalize(const Rows* rows, int64_t row, double* vector) noexcept nogil:
    cdef double length = direction_of(rows, row, vector).length
    cdef int64_t feature
    for feature in range(rows.width):
        vector[feature] /= length


cdef void embed(Chart chart, const Rows* rows, double* vectors) noexcept nogil:
    """Write the unit vector of each valid row, `vector_width` numbers each."""
    cdef double latitude, longitude, to_radians = M_PI / 180 if chart == DEGREES else 1
    cdef int64_t row
    for row in range(rows.count):
        if chart == DIRECTIONS:
            normalize(rows, row, vectors + row * rows.width)
        else:
            latitude, longitude = entry(rows, row, 0) * to_radians, entry(rows, row, 1) * to_radians
            vectors[3 * row] = cos(latitude) * cos(longitude)
            vectors[3 * row + 1] = cos(latitude) * sin(longitude)
            vectors[3 * row + 2] = sin(latitude)


cdef inline const Rows* rows_with(const Places* places, int64_t place) noexcept nogil:
    return &places.points if place < places.points.count else &places.candidates


cdef inline int64_t row_at(const Places* places, int64_t place) noexcept nogil:
    return place if place < places.points.count else place - places.points.count


cdef inline double project(const Places* places, const double* vector) noexcept nogil:
    cdef double total = 0
    cdef int64_t feature
    for feature in range(places.width):
        total += vector[feature] * places.direction[feature]
    return total


cdef inline int64_t first_slot(const Places* places, double projection) noexcept nogil:
    """Where the search of a projection's cell starts, by Fibonacci hashing."""
    cdef int64_t cell = <int64_t>floor(projection / (CELL_MARGINS * places.margin))
    return (<uint64_t>cell * 11400714819323198485ULL) >> (64 - places.bits)


cdef inline int64_t next_slot(const Places* places, int64_t slot) noexcept nogil:
    return (slot + 1) & ((<int64_t>1 << places.bits) - 1)


cdef inline bint is_one_place(const Places* places, int64_t place, const double* vector) noexcept nogil:
    cdef double step, squares = 0
    cdef int64_t feature
    for feature in range(places.width):
        step = entry(rows_with(places, place), row_at(places, place), feature) - vector[feature]
        squares += step * step
        if not squares < ONE_PLACE * ONE_PLACE:
            return False
    return True


cdef inline int64_t earliest_from(const Places* places, int64_t slot, const double* vector,
                                  int64_t earliest) noexcept nogil:
    """The earliest place that the vector lies on, of `earliest` (-1 for none) and those filed from a slot on."""
    cdef int64_t place
    while places.slots[slot]:
        place = places.slots[slot] - 1
        if not 0 <= earliest < place and is_one_place(places, place, vector):
            earliest = place
        slot = next_slot(places, slot)
    return earliest


cdef inline int64_t place_of(const Places* places, const double* vector, double projection) noexcept nogil:
    """The earliest place that a vector lies on, or -1."""
    cdef int64_t below = first_slot(places, projection - places.margin)
    cdef int64_t above = first_slot(places, projection + places.margin)
    cdef int64_t place = earliest_from(places, below, vector, -1)
    return place if above == below else earliest_from(places, above, vector, place)


cdef void move_to_place(const Places* places, int64_t later, int64_t place) noexcept nogil:
    """Make a point or a candidate read as an earlier one does."""
    cdef const Rows* rows = rows_with(places, later)
    if rows.directions == NULL:
        load_row(rows_with(places, place), row_at(places, place),
                 <double*>rows.data + row_at(places, later) * places.width)
    elif rows.directions[later].row != rows.directions[place].row:  # merged ones may be shared between threads
        (<Direction*>rows.directions)[later] = rows.directions[place]


cdef void choose_direction(Places* places) noexcept nogil:
    """A skew unit vector, along which distinct places seldom coincide."""
    cdef int64_t feature
    for feature in range(places.width):
        places.direction[feature] = sin((feature + 1.0) * (feature + 1.0))
    cdef double norm = sqrt(sum_of_squares(places.direction, places.width))
    for feature in range(places.width):
        places.direction[feature] /= norm
    places.margin = ONE_PLACE + (places.width + 4) * DBL_EPSILON  # with the rounding of two projections


cdef int merge_places(Places* places, const Rows* points, const Rows* candidates, Arena* arena,
                      Control* control) noexcept nogil:
    """Make the vectors of each place equal, in one pass, and file the places. The arena owns the table.

    It writes to both views, which are of dense float64 rows. The points may have directions instead.
    """
    cdef int64_t place, earlier, slot, count = points.count + (0 if same_rows(points, candidates) else candidates.count)
    cdef double projection
    cdef int bits = 1
    while <int64_t>1 << bits < 2 * count:
        bits += 1
    places[0] = Places(width=points.width, points=points[0], candidates=candidates[0],
                       direction=<double*>take(arena, points.width, sizeof(double)), margin=0,
                       slots=<int64_t*>take(arena, <int64_t>1 << bits, sizeof(int64_t)), bits=bits)
    cdef double* vector = <double*>take(arena, points.width, sizeof(double))
    if arena.failed:
        return NO_MEMORY
    choose_direction(places)
    cdef int status = OK
    for place in range(count):
        load_row(rows_with(places, place), row_at(places, place), vector)
        projection = project(places, vector)
        earlier = place_of(places, vector, projection)
        if earlier >= 0:
            move_to_place(places, place, earlier)
        else:
            slot = first_slot(places, projection)
            while places.slots[slot]:
                slot = next_slot(places, slot)
            places.slots[slot] = place + 1
        if place % ROWS_PER_POLL == 0:
            status = check(control)
            if status:
                break
    return status


cdef void align_sites(const Places* places, double* sites, int64_t count) noexcept nogil:
    """Give each of some further unit vectors the bits of the point or candidate that it lies on, if any."""
    cdef int64_t site, place
    cdef double* vector
    for site in range(count):
        vector = sites + site * places.width
        place = place_of(places, vector, project(places, vector))
        if place >= 0:
            load_row(rows_with(places, place), row_at(places, place), vector)


def first_invalid(Chart chart, rows):
    """`first_invalid_row` of a float32 or float64 array."""
    cdef Rows given = rows_of(rows)
    return first_invalid_row(chart, &given)


def unit_vectors(Chart chart, rows):
    """A new float64 array with the unit vector of each row of a float32 or float64 array."""
    cdef Rows given = rows_of(rows)
    cdef double[:, ::1] vectors = np.empty((given.count, vector_width(chart, given.width)))
    if given.count:
        with nogil:
            embed(chart, &given, &vectors[0, 0])
    return vectors.base


def directions_of(rows):
    """A new array with the DIRECTION of each row of a float32 or float64 array. No row may be all zero."""
    cdef Rows given = rows_of(rows)
    cdef double[::1] scaled = np.empty(given.width)
    found = np.empty(given.count, DIRECTION)
    cdef size_t address = found.__array_interface__["data"][0]
    cdef int64_t row
    with nogil:
        for row in range(given.count):
            (<Direction*>address)[row] = direction_of(&given, row, &scaled[0])
    return found


cdef class PlaceTable:
    """The Places of points and candidates, which may be one object. It merges them in place and keeps them.

    Each is an array as `unit_vectors` gives, or the points are `UnitRows`.
    """

    cdef Places places
    cdef Arena arena
    cdef object owners

    def __cinit__(self, points, candidates, Run run):
        cdef Rows ours = rows_of(points), theirs = rows_of(candidates)
        self.owners = points, candidates
        with nogil:
            status = merge_places(&self.places, &ours, &theirs, &self.arena, &run.control)
        run.finish(status)

    def __dealloc__(self):
        release(&self.arena)

    def align(self, double[:, ::1] sites):
        """`align_sites`, in place."""
        if sites.shape[0]:
            with nogil:
                align_sites(&self.places, &sites[0, 0], sites.shape[0])
