"""The rounding rule: which centres count as lying on a point.

A centre that is no candidate lies on a point if either
- in every coordinate it is within one unit in its last place of the point; or
- in every coordinate it is within a tolerance times that column's largest magnitude, and it is also far nearer to
  the point than any other point is. Without that, one huge value or a large offset would move real centres.

The centres are projected on a skew line, and one pass over the rows compares each with the centres beside it.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, nextafter, nextafterf, sqrt

from fairk._core.geometry.distances cimport Geometry
from fairk._core.geometry.metrics cimport candidates_are_points, distance
from fairk._core.geometry.rows cimport Rows, dense_rows, entry, load_row
from fairk._core.runtime.arena cimport Arena, release, take
from fairk._core.runtime.control cimport NO_MEMORY, OK, Run, check
from fairk._core.runtime.selection cimport Keyed, sort_keyed
from fairk._core.settings cimport BUCKETS_PER_CENTER, DOUBLE_ROUNDING, ISOLATION, PROJECTED_ROWS, SINGLE_ROUNDING, TINY

import numpy as np

cdef struct Line:  # the centres' projections
    double* direction
    double margin  # a row within rounding of a centre projects to within this of it
    Keyed* centers  # in order, and then one at inf
    int64_t count
    char* occupied  # for each bucket, whether a centre is beside it
    int64_t buckets
    double density  # buckets a unit of length

cdef struct Match:  # the nearest rows to one centre: each a distance and a row, or inf and -1
    Keyed within_tolerance
    Keyed within_last_place
    bint is_equal  # whether some row is the centre itself


cdef void column_magnitudes(const Rows* rows, double* out) noexcept nogil:
    cdef Rows source = rows[0]
    cdef int64_t row, feature
    for row in range(source.count):
        for feature in range(source.width):
            out[feature] = max(fabs(entry(&source, row, feature)), out[feature])


cdef void find_magnitudes(const Space* space, double* magnitudes) noexcept nogil:
    """Fill in `Rounding.magnitudes`, which start as zeros."""
    column_magnitudes(&space.points, magnitudes)
    if not candidates_are_points(space):
        column_magnitudes(&space.candidates, magnitudes + space.points.width)


cdef inline void project(const Rows* rows, int64_t start, int64_t count, const double* direction,
                         double* out) noexcept nogil:
    """Feature by feature, so that no sum waits for the one before."""
    cdef Rows source = rows[0]
    cdef int64_t i, feature
    for i in range(count):
        out[i] = 0
    for feature in range(source.width):
        for i in range(count):
            out[i] += entry(&source, start + i, feature) * direction[feature]


cdef inline int64_t bucket(const Line* line, double value) noexcept nogil:
    cdef double place = (value - line.centers[0].value) * line.density
    return <int64_t>min(max(place, 0), line.buckets - 1.0)


cdef int draw_line(Line* line, const double* centers, int64_t count, int64_t width, const double* magnitudes,
                   double tolerance, Arena* arena) noexcept nogil:
    """Project and sort the centres, and mark the buckets beside them. Each column counts about equally."""
    cdef int64_t i, j, feature, buckets = BUCKETS_PER_CENTER * min(count, 4096) + 1
    cdef Rows rows = dense_rows(centers, count, width)
    line[0] = Line(direction=<double*>take(arena, width, sizeof(double)), margin=TINY,
                   centers=<Keyed*>take(arena, count + 1, sizeof(Keyed)), count=count,
                   occupied=<char*>take(arena, buckets, sizeof(char)), buckets=buckets, density=0)
    if arena.failed:
        return NO_MEMORY
    for feature in range(width):
        line.direction[feature] = sqrt(feature + 2.5) / max(magnitudes[feature], 1e-150)
        line.margin += line.direction[feature] * magnitudes[feature] * (tolerance + 4 * (width + 2) * DBL_EPSILON)
    for j in range(count):
        project(&rows, j, 1, line.direction, &line.centers[j].value)
        line.centers[j].index = j
    sort_keyed(line.centers, count)
    line.centers[count].value = INFINITY
    cdef double length = line.centers[count - 1].value - line.centers[0].value
    line.density = buckets / max(length, BUCKETS_PER_CENTER * line.margin * count)
    for j in range(count):
        for i in range(bucket(line, line.centers[j].value - 2 * line.margin),
                       bucket(line, line.centers[j].value + 2 * line.margin) + 1):
            line.occupied[i] = True
    return OK


cdef inline int64_t first_beside(const Line* line, double value) noexcept nogil:
    """The first centre on the line that is not below a projection's margin, by bisection without branches."""
    cdef int64_t first = 0, span = line.count + 1
    while span > 1:
        first += (line.centers[first + span // 2 - 1].value < value - line.margin) * (span // 2)
        span -= span // 2
    return first


cdef inline double last_place(double value, bint single) noexcept nogil:
    value = fabs(value)
    return (nextafterf(<float>value, INFINITY) if single else nextafter(value, INFINITY)) - value


cdef inline void compare(const Space* space, int64_t row, const double* center, const double* magnitudes,
                         double tolerance, bint single, Match* match) noexcept nogil:
    """Let a row improve a centre's match."""
    cdef bint is_equal = True, in_last_place = True
    cdef double step
    cdef int64_t feature
    for feature in range(space.points.width):
        step = fabs(entry(&space.points, row, feature) - center[feature])
        if step > tolerance * magnitudes[feature]:
            return
        if step > 0:
            is_equal = False
            in_last_place = in_last_place and step <= last_place(center[feature], single)
    match.is_equal |= is_equal
    cdef double apart = distance(space, row, center)
    if apart < match.within_tolerance.value:
        match.within_tolerance = Keyed(apart, row)
    if in_last_place and apart < match.within_last_place.value:
        match.within_last_place = Keyed(apart, row)


cdef int match_points(const Space* space, const double* centers, int64_t count, const double* magnitudes,
                      double tolerance, bint single, Match* matches, Control* control) noexcept nogil:
    """Each centre's Match among a space's points, in one pass over them."""
    cdef Arena arena = Arena(newest=NULL, failed=False)
    cdef Line line
    cdef double[PROJECTED_ROWS] values
    cdef int64_t i, j, center, size, start = 0, width = space.points.width
    cdef int status = draw_line(&line, centers, count, width, magnitudes, tolerance, &arena)
    for j in range(count):
        matches[j] = Match(within_tolerance=Keyed(INFINITY, -1), within_last_place=Keyed(INFINITY, -1), is_equal=False)
    while start < space.points.count and status == OK:
        size = min(PROJECTED_ROWS, space.points.count - start)
        project(&space.points, start, size, line.direction, values)
        for i in range(size):
            if not line.occupied[bucket(&line, values[i])]:
                continue
            j = first_beside(&line, values[i])
            while j < count and line.centers[j].value <= values[i] + line.margin:
                center, j = line.centers[j].index, j + 1
                if not matches[center].is_equal:
                    compare(space, start + i, centers + center * width, magnitudes, tolerance, single,
                            &matches[center])
        start, status = start + PROJECTED_ROWS, check(control)
    release(&arena)
    return status


cdef bint is_isolated(const Space* space, int64_t point, double radius, double* place) noexcept nogil:
    """Whether every other place among the points is more than the radius from this one. `place` is scratch."""
    cdef int64_t row, feature
    cdef double step = radius / space.radius  # no coordinate of a point within the radius differs by more
    load_row(&space.points, point, place)
    for row in range(space.points.count):
        for feature in range(space.points.width):
            if fabs(entry(&space.points, row, feature) - place[feature]) > step:
                break
        else:
            if 0 < distance(space, row, place) <= radius:
                return False
    return True


cdef int64_t target_of(const Space* space, const Match* match, bint last_place_only, double* place) noexcept nogil:
    """The point on which a centre that is no candidate is to be put; -1 if it stays where it is."""
    cdef Keyed nearest = match.within_tolerance
    if match.is_equal or nearest.index < 0:
        return -1
    if last_place_only or nearest.index == match.within_last_place.index:
        return match.within_last_place.index
    if is_isolated(space, nearest.index, ISOLATION * nearest.value, place):
        return nearest.index
    return match.within_last_place.index


cdef int match_centers(const Space* space, const double* centers, int64_t count, Rounding rounding,
                       int64_t* targets, unsigned char* is_candidate, Control* control) noexcept nogil:
    """For each of `count` dense vectors: the point that it is to be put on, or -1, and whether it is a candidate."""
    if count == 0:
        return OK
    cdef int64_t j, width = space.points.width
    cdef Arena arena = Arena(newest=NULL, failed=False)
    cdef Match* points = <Match*>take(&arena, 2 * count, sizeof(Match))
    cdef double* place = <double*>take(&arena, width, sizeof(double))
    cdef Match* candidates = points
    cdef Space of_candidates = space[0]
    cdef double tolerance = SINGLE_ROUNDING if rounding.single else DOUBLE_ROUNDING
    cdef int status = NO_MEMORY
    if not arena.failed:
        status = match_points(space, centers, count, rounding.magnitudes, tolerance, rounding.single, points, control)
    if status == OK and not candidates_are_points(space):
        candidates, of_candidates.points = points + count, space.candidates
        status = match_points(&of_candidates, centers, count, rounding.magnitudes + width, 0, False, candidates,
                              control)
    for j in range(count):
        if status:
            break
        is_candidate[j] = candidates[j].is_equal
        targets[j] = -1 if is_candidate[j] else target_of(space, &points[j], rounding.last_place_only, place)
        status = check(control)
    release(&arena)
    return status


cdef class Snapper:
    """The rounding rule over a Geometry with coordinates, which it keeps alive."""

    cdef Geometry geometry
    cdef double[::1] magnitudes

    def __cinit__(self, Geometry geometry):
        self.geometry, self.magnitudes = geometry, np.zeros(2 * geometry.space.points.width)
        with nogil:
            find_magnitudes(&self.geometry.space, &self.magnitudes[0])

    def match(self, const double[:, ::1] centers, bint single, bint last_place_only, Run run):
        """`match_centers` for one or more vectors: (targets, is_candidate)."""
        cdef int64_t[::1] targets = np.empty(centers.shape[0], np.int64)
        cdef unsigned char[::1] is_candidate = np.empty(centers.shape[0], np.uint8)
        cdef Rounding rounding = Rounding(magnitudes=&self.magnitudes[0], single=single,
                                          last_place_only=last_place_only)
        with nogil:
            status = match_centers(&self.geometry.space, &centers[0, 0], centers.shape[0], rounding, &targets[0],
                                   &is_candidate[0], &run.control)
        run.finish(status)
        return targets.base, is_candidate.base.view(bool)
