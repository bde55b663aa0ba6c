"""The rounding rule: a centre that is no candidate, but within rounding of a point, lies on that point."""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, sqrt

from fairk._core.runtime.arena cimport Arena, release, take
from fairk._core.runtime.control cimport NO_MEMORY, OK, Run, check
from fairk._core.runtime.selection cimport Keyed, sort_keyed
from fairk._core.geometry.distances cimport entry, load_row, rows_of

import numpy as np

cdef enum:
    BATCH = 64  # rows projected together


cdef void find_magnitudes(const Rows* rows, double* out) noexcept nogil:
    cdef Rows source = rows[0]
    cdef int64_t i, f
    cdef double value
    for i in range(source.count):
        for f in range(source.width):
            value = fabs(entry(&source, i, f))
            if value > out[f]:
                out[f] = value


cdef inline bint has_own_candidates(const Places* places) noexcept nogil:
    return places.candidates.data != places.points.data or places.candidates.count != places.points.count


cdef void measure_places(Places* places) noexcept nogil:
    """Fill in `magnitudes`, which start as zeros."""
    find_magnitudes(&places.points, places.magnitudes)
    if has_own_candidates(places):
        find_magnitudes(&places.candidates, places.magnitudes + places.points.width)


cdef inline void project(const Rows* rows, int64_t start, int64_t count, const double* direction,
                         double* out) noexcept nogil:
    """Feature by feature, so that no sum waits for the one before."""
    cdef Rows source = rows[0]
    cdef int64_t i, f
    for i in range(count):
        out[i] = 0
    for f in range(source.width):
        for i in range(count):
            out[i] += entry(&source, start + i, f) * direction[f]


cdef inline double offset(const Rows* rows, int64_t row, const Rows* centers, int64_t center,
                          const double* magnitudes, double tolerance) noexcept nogil:
    """How far apart they are; inf unless every coordinate is within tolerance, and 0 only if they are equal."""
    cdef double step, squares = 0, largest = 0
    cdef int64_t f
    for f in range(rows.width):
        step = fabs(entry(rows, row, f) - entry(centers, center, f))
        if step > tolerance * magnitudes[f]:
            return INFINITY
        squares, largest = squares + step * step, max(largest, step)
    return max(sqrt(squares), largest)


cdef struct Line:  # the centres, projected on a skew line; only a row that falls beside one can match it
    double* direction
    double window
    Keyed* centers  # (projection, index) in order, and then inf
    int64_t count
    char* occupied  # for each bucket, whether a centre is beside it
    int64_t buckets
    double density


cdef inline int64_t bucket(const Line* line, double value) noexcept nogil:
    cdef double place = (value - line.centers[0].value) * line.density
    return <int64_t>min(max(place, 0), line.buckets - 1.0)


cdef void draw_line(Line* line, const Rows* centers, const double* magnitudes, double tolerance) noexcept nogil:
    cdef int64_t i, j, f, count = centers.count
    for f in range(centers.width):
        line.direction[f] = sqrt(f + 2.5) / max(magnitudes[f], 1e-150)
        line.window += line.direction[f] * magnitudes[f] * (tolerance + 4 * (centers.width + 2) * DBL_EPSILON)
    for j in range(count):
        project(centers, j, 1, line.direction, &line.centers[j].value)
        line.centers[j].index = j
    sort_keyed(line.centers, count)
    line.centers[count].value = INFINITY
    line.density = line.buckets / max(line.centers[count - 1].value - line.centers[0].value, 256 * line.window * count)
    for j in range(count):
        for i in range(bucket(line, line.centers[j].value - 2 * line.window),
                       bucket(line, line.centers[j].value + 2 * line.window) + 1):
            line.occupied[i] = True


cdef inline int64_t first_beside(const Line* line, double value) noexcept nogil:
    cdef int64_t first = 0, span = line.count + 1
    while span > 1:
        first += (line.centers[first + span // 2 - 1].value < value - line.window) * (span // 2)
        span -= span // 2
    return first


cdef int match_rows(const Rows* rows, const Rows* centers, const double* magnitudes, double tolerance,
                    Keyed* matches, Control* control) noexcept nogil:
    """For each centre, (offset, row) of the nearest row within tolerance * magnitudes in every coordinate;
    (inf, -1) if there is none. It takes one pass over the rows."""
    cdef Arena arena = Arena(NULL, False)
    cdef int64_t i, j, center, start = 0, count = centers.count, buckets = 256 * min(count, 4096) + 1
    cdef Line line = Line(<double*>take(&arena, rows.width, sizeof(double)), 1e-300,
                          <Keyed*>take(&arena, count + 1, sizeof(Keyed)), count,
                          <char*>take(&arena, buckets, sizeof(char)), buckets, 0)
    cdef double[BATCH] values
    cdef double apart
    cdef int status = NO_MEMORY if arena.failed else OK
    if status == OK:
        draw_line(&line, centers, magnitudes, tolerance)
    for j in range(count):
        matches[j] = Keyed(INFINITY, -1)
    while start < rows.count and status == OK:
        project(rows, start, min(BATCH, rows.count - start), line.direction, values)
        for i in range(min(BATCH, rows.count - start)):
            j = first_beside(&line, values[i]) if line.occupied[bucket(&line, values[i])] else count
            while j < count and line.centers[j].value <= values[i] + line.window:
                center, j = line.centers[j].index, j + 1
                apart = offset(rows, start + i, centers, center, magnitudes, tolerance)
                if apart < matches[center].value:
                    matches[center] = Keyed(apart, start + i)
        start, status = start + BATCH, check(control)
    release(&arena)
    return status


cdef int snap(const Places* places, double* centers, int64_t count, double tolerance, int64_t* fates,
              Control* control) noexcept nogil:
    """Move dense rows of centres in place, each to the nearest point that it is within rounding of."""
    if count == 0:
        return OK
    cdef int64_t j, width = places.points.width
    cdef Rows given = Rows(<const char*>centers, count, width, width * sizeof(double), sizeof(double), False)
    cdef Arena arena = Arena(NULL, False)
    cdef Keyed* points = <Keyed*>take(&arena, 2 * count, sizeof(Keyed))
    if arena.failed:
        return NO_MEMORY
    cdef Keyed* candidates = points + count if has_own_candidates(places) else points
    cdef int status = match_rows(&places.points, &given, places.magnitudes, tolerance, points, control)
    if status == OK and has_own_candidates(places):
        status = match_rows(&places.candidates, &given, places.magnitudes + width, 0, candidates, control)
    for j in range(0 if status else count):
        fates[j] = CANDIDATE if candidates[j].value == 0 else MOVED if 0 < points[j].value < INFINITY else ELSEWHERE
        if fates[j] == MOVED:
            load_row(&places.points, points[j].index, centers + j * width)
    release(&arena)
    return status


cdef class Snapper:
    """The Places of float32 or float64 arrays, which it keeps alive."""

    cdef Places places
    cdef object owners

    def __cinit__(self, points, candidates):
        cdef double[::1] magnitudes = np.zeros(2 * points.shape[1])
        self.owners = points, candidates, magnitudes
        self.places = Places(rows_of(points), rows_of(candidates), &magnitudes[0])
        with nogil:
            measure_places(&self.places)

    def snap(self, double[:, ::1] centers, double tolerance, Run run):
        """Snap one or more centres in place. Returns which were moved, and whether all are known to be candidates."""
        cdef int64_t[::1] fates = np.empty(centers.shape[0], np.int64)
        cdef int64_t j
        cdef bint on_candidates = True
        with nogil:
            status = snap(&self.places, &centers[0, 0], centers.shape[0], tolerance, &fates[0], &run.control)
        run.finish(status)
        for j in range(centers.shape[0]):
            on_candidates &= fates[j] == CANDIDATE or (fates[j] == MOVED and not has_own_candidates(&self.places))
        return (fates.base == MOVED).nonzero()[0], on_candidates
