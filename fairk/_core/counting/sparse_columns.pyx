"""The points that count for a candidate of a sparse matrix, read exactly from its column. Positions are rows."""

from fairk._core.geometry.sparse cimport Compressed, length_of_line, value_at


cdef inline bint counts(double distance, double reach, double low, double high) noexcept nogil:
    """Whether a point counts somewhere in the window [low, high]."""
    return (distance <= high) & (distance < reach) & (low < reach)


cdef int32_t count_stored(const Reaches* reaches, int64_t column, double low, double high,
                          double* effort) noexcept nogil:
    """The coarse weight of the points that count somewhere in the window. The work is added to `effort`."""
    cdef Compressed columns = reaches.index.space.sparse.by_column
    cdef const int32_t* coarse = reaches.index.coarse
    cdef int64_t stored, row
    cdef int32_t total = 0
    for stored in range(columns.starts[column], columns.starts[column + 1]):
        row = columns.indices[stored]
        total += coarse[row] & -counts(value_at(&columns, stored), reaches.reach[row], low, high)
    effort[0] += length_of_line(&columns, column)
    return total


cdef int64_t list_stored(const Reaches* reaches, int64_t column, double low, double high, Keyed* neighbors,
                         double* effort) noexcept nogil:
    """Put the same points in `neighbors`, as (distance, row), and return how many."""
    cdef Compressed columns = reaches.index.space.sparse.by_column
    cdef const double* reach = reaches.reach
    cdef int64_t stored, row, count = 0
    cdef double distance
    for stored in range(columns.starts[column], columns.starts[column + 1]):
        row, distance = columns.indices[stored], value_at(&columns, stored)
        neighbors[count] = Keyed(distance, row)
        count += counts(distance, reach[row], low, high)
    effort[0] += 2 * length_of_line(&columns, column)
    return count
