"""The range of coordinates within which Euclidean distances neither overflow nor underflow."""

from libc.math cimport fabs
from libc.stdint cimport int64_t

from fairk._core.geometry.distances cimport rows_of
from fairk._core.geometry.rows cimport entry
from fairk._core.runtime.selection cimport Keyed, sort_keyed
from fairk._core.settings cimport DIFFERENCE_SAMPLE, LARGEST_MAGNITUDE, SMALLEST_DIFFERENCE

LARGEST_COORDINATE, SMALLEST_STEP = LARGEST_MAGNITUDE, SMALLEST_DIFFERENCE


cdef inline double largest_difference(const Rows* ours, int64_t row, const Rows* theirs, int64_t other) noexcept nogil:
    cdef double largest = 0
    cdef int64_t feature
    for feature in range(ours.width):
        largest = max(largest, fabs(entry(ours, row, feature) - entry(theirs, other, feature)))
    return largest


cdef double first_difference(const Rows* points, const Rows* others) noexcept nogil:
    """By how much the first of `others` that is not the first point differs from it; 0 if none does."""
    cdef double difference
    cdef int64_t row
    for row in range(others.count):
        difference = largest_difference(points, 0, others, row)
        if difference > 0:
            return difference
    return 0


cdef double typical_difference(const Rows* points, const Rows* candidates) noexcept nogil:
    """How much distinct points differ in a coordinate: the median over a few pairs, which no outlier moves.

    If those pairs are all copies, any one difference, among the points or else the candidates; 0 if there is none.
    """
    cdef Keyed[DIFFERENCE_SAMPLE] differences
    cdef int64_t j, row, found = 0, n = points.count, pairs = min(n, DIFFERENCE_SAMPLE)
    for j in range(pairs):
        row = j * n // pairs
        differences[found] = Keyed(largest_difference(points, row, points, (row + (n + 2) // 3) % n), row)
        found += differences[found].value > 0
    if not found:
        return first_difference(points, points) or first_difference(points, candidates)
    sort_keyed(differences, found)
    return differences[(found - 1) // 2].value


def typical_step(points, candidates):
    """`typical_difference` of two float32 or float64 arrays."""
    cdef Rows ours = rows_of(points), theirs = rows_of(candidates)
    return typical_difference(&ours, &theirs)
