from libc.stdint cimport int64_t

from fairk._core.runtime.control cimport Control
from fairk._core.geometry.distances cimport Rows

cdef enum:  # what becomes of a centre
    CANDIDATE
    MOVED  # onto a point
    ELSEWHERE

cdef struct Places:  # an instance's rows as they were given
    Rows points
    Rows candidates
    double* magnitudes  # the largest of each column of the points, then of the candidates

cdef void measure_places(Places* places) noexcept nogil
cdef int snap(const Places* places, double* centers, int64_t count, double tolerance, int64_t* fates,
              Control* control) noexcept nogil
