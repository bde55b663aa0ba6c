from libc.stdint cimport int64_t

from fairk._core.geometry.metrics cimport Space
from fairk._core.runtime.control cimport Control

cdef struct Rounding:  # how near a point a centre must be to lie on it
    const double* magnitudes  # the largest in each column of the points, then of the candidates
    bint single  # whether the centres were float32
    bint last_place_only  # whether only one unit in the last place counts

cdef void find_magnitudes(const Space* space, double* magnitudes) noexcept nogil
cdef int match_centers(const Space* space, const double* centers, int64_t count, Rounding rounding,
                       int64_t* targets, unsigned char* is_candidate, Control* control) noexcept nogil
