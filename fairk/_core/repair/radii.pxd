from libc.stdint cimport int64_t

from fairk._core.runtime.selection cimport Weighted


cdef double radius_holding(const double* lengths, const int64_t* weights, int64_t count, int64_t quota,
                           Weighted* scratch) noexcept nogil
