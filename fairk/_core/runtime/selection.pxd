from libc.stdint cimport int64_t

from fairk._core.runtime.weight cimport Weight

cdef struct Weighted:  # a value that carries a weight, for quantiles
    double value
    Weight weight

cdef struct Keyed:  # the index of something, with the value that it is sorted by
    double value
    int64_t index

cdef void sort_keyed(Keyed* items, int64_t count) noexcept nogil
cdef void sort_weighted(Weighted* items, int64_t count) noexcept nogil
cdef double weighted_least(Weighted* items, int64_t count, Weight quota) noexcept nogil
