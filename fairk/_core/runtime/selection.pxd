from libc.stdint cimport int64_t

cdef struct Pair:
    double value
    int64_t weight  # or any payload, for `sort_pairs`

cdef void sort_pairs(Pair* pairs, int64_t count) noexcept nogil
cdef double weighted_least(Pair* pairs, int64_t count, int64_t quota) noexcept nogil
