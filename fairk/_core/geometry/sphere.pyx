"""Rows as unit vectors, with one vector for each place.

One place can be written in many ways: longitudes 180 and -180, a pole, a row and its multiple. Their unit vectors
differ by rounding, and a centre on one would seem infinitely far from the other. So each vector within ONE_PLACE of
an earlier one is overwritten with it, and from there on the kernels see plain copies.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport M_PI, cos, fabs, floor, frexp, ldexp, sin, sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from fairk._core.geometry.distances cimport rows_of
from fairk._core.geometry.rows cimport entry
from fairk._core.runtime.arena cimport release, take
from fairk._core.runtime.control cimport NO_MEMORY, OK, Run, check
from fairk._core.settings cimport CELL_WINDOWS, EARTH_RADIUS, ONE_PLACE, ROWS_PER_POLL

import numpy as np

EARTH_RADIUS_KM = EARTH_RADIUS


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


cdef void normalize(const Rows* rows, int64_t row, double* vector) noexcept nogil:
    """Scaling by a power of two first is exact, and keeps the squares from underflowing."""
    cdef Rows source = rows[0]
    cdef double largest = 0, first, second, norm
    cdef int64_t feature
    cdef int exponent
    for feature in range(source.width):
        vector[feature] = entry(&source, row, feature)
        largest = max(fabs(vector[feature]), largest)
    frexp(largest, &exponent)
    first, second = ldexp(1, -(exponent // 2)), ldexp(1, exponent // 2 - exponent)  # their product may overflow
    for feature in range(source.width):
        vector[feature] = vector[feature] * first * second
    norm = sqrt(sum_of_squares(vector, source.width))
    for feature in range(source.width):
        vector[feature] /= norm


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


cdef inline double* vector_of(const Places* places, int64_t place) noexcept nogil:
    if place < places.point_count:
        return places.points + place * places.width
    return places.candidates + (place - places.point_count) * places.width


cdef inline double project(const Places* places, const double* vector) noexcept nogil:
    cdef double total = 0
    cdef int64_t feature
    for feature in range(places.width):
        total += vector[feature] * places.direction[feature]
    return total


cdef inline int64_t first_slot(const Places* places, double projection) noexcept nogil:
    """Where the search of a projection's cell starts, by Fibonacci hashing."""
    cdef int64_t cell = <int64_t>floor(projection / (CELL_WINDOWS * places.window))
    return (<uint64_t>cell * 11400714819323198485ULL) >> (64 - places.bits)


cdef inline int64_t next_slot(const Places* places, int64_t slot) noexcept nogil:
    return (slot + 1) & ((<int64_t>1 << places.bits) - 1)


cdef inline bint is_one_place(const double* ours, const double* theirs, int64_t width) noexcept nogil:
    cdef double squares = 0
    cdef int64_t feature
    for feature in range(width):
        squares += (ours[feature] - theirs[feature]) * (ours[feature] - theirs[feature])
        if not squares < ONE_PLACE * ONE_PLACE:
            return False
    return True


cdef inline int64_t earliest_from(const Places* places, int64_t slot, const double* vector,
                                  int64_t earliest) noexcept nogil:
    """The earliest place that the vector lies on, of `earliest` (-1 for none) and those filed from a slot on."""
    cdef int64_t place
    while places.slots[slot]:
        place = places.slots[slot] - 1
        if not 0 <= earliest < place and is_one_place(vector_of(places, place), vector, places.width):
            earliest = place
        slot = next_slot(places, slot)
    return earliest


cdef inline bint move_to_place(const Places* places, double* vector, double projection) noexcept nogil:
    """Overwrite a vector with the earliest place that it lies on. Returns whether there is one."""
    cdef int64_t below = first_slot(places, projection - places.window)
    cdef int64_t above = first_slot(places, projection + places.window)
    cdef int64_t place = earliest_from(places, below, vector, -1)
    if above != below:
        place = earliest_from(places, above, vector, place)
    if place >= 0:
        memcpy(vector, vector_of(places, place), places.width * sizeof(double))
    return place >= 0


cdef void choose_direction(Places* places) noexcept nogil:
    """A skew unit vector, along which distinct places seldom coincide."""
    cdef int64_t feature
    for feature in range(places.width):
        places.direction[feature] = sin((feature + 1.0) * (feature + 1.0))
    cdef double norm = sqrt(sum_of_squares(places.direction, places.width))
    for feature in range(places.width):
        places.direction[feature] /= norm
    places.window = ONE_PLACE + (places.width + 4) * DBL_EPSILON  # with the rounding of two projections


cdef int merge_places(Places* places, double* points, int64_t point_count, double* candidates,
                      int64_t candidate_count, int64_t width, Arena* arena, Control* control) noexcept nogil:
    """Make the vectors of each place equal, in one pass, and file the places. The arena owns the table.

    `candidate_count` is 0 where the candidates are the points.
    """
    cdef int64_t place, slot, count = point_count + candidate_count
    cdef double projection
    cdef int bits = 1
    while <int64_t>1 << bits < 2 * count:
        bits += 1
    places[0] = Places(width=width, points=points, candidates=candidates, point_count=point_count,
                       direction=<double*>take(arena, width, sizeof(double)), window=0,
                       slots=<int64_t*>take(arena, <int64_t>1 << bits, sizeof(int64_t)), bits=bits)
    if arena.failed:
        return NO_MEMORY
    choose_direction(places)
    cdef int status = OK
    for place in range(count):
        projection = project(places, vector_of(places, place))
        if not move_to_place(places, vector_of(places, place), projection):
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
    cdef int64_t site
    for site in range(count):
        move_to_place(places, sites + site * places.width, project(places, sites + site * places.width))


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


cdef class PlaceTable:
    """The Places of two arrays of unit vectors, which may be one array. It merges them in place and keeps them."""

    cdef Places places
    cdef Arena arena
    cdef object owners

    def __cinit__(self, double[:, ::1] points, double[:, ::1] candidates, Run run):
        cdef double* first = &points[0, 0] if points.shape[0] else NULL
        cdef double* second = &candidates[0, 0] if candidates.shape[0] else NULL
        cdef int64_t further = 0 if second == first else candidates.shape[0]
        self.owners = points, candidates
        with nogil:
            status = merge_places(&self.places, first, points.shape[0], second, further, points.shape[1], &self.arena,
                                  &run.control)
        run.finish(status)

    def __dealloc__(self):
        release(&self.arena)

    def align(self, double[:, ::1] sites):
        """`align_sites`, in place."""
        if sites.shape[0]:
            with nogil:
                align_sites(&self.places, &sites[0, 0], sites.shape[0])
