from libc.stdint cimport int64_t

from fairk._core.geometry.rows cimport Rows, entry

cdef int64_t split_by_value(const Rows* rows, int64_t* chosen, int64_t count, bint skew, int64_t* spare) noexcept nogil
cdef void split_at_rank(const Rows* rows, const int64_t* chosen, int64_t* order, int64_t count, int64_t rank,
                        double* keys) noexcept nogil


cdef inline double skew_position(const Rows* rows, int64_t row) noexcept nogil:
    """A row's position on a line in no special direction, where few distinct rows coincide."""
    cdef double total = 0
    cdef int64_t f
    for f in range(rows.width):
        total += entry(rows, row, f) * (1 + 0.618 * f + 0.0414 * (f * f % 101))
    return total
