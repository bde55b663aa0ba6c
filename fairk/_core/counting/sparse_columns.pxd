from libc.stdint cimport int32_t, int64_t

from fairk._core.counting.reaches cimport Reaches
from fairk._core.runtime.selection cimport Keyed

cdef int32_t count_stored(const Reaches* reaches, int64_t column, double low, double high,
                          double* effort) noexcept nogil
cdef int64_t list_stored(const Reaches* reaches, int64_t column, double low, double high, Keyed* neighbors,
                         double* effort) noexcept nogil
