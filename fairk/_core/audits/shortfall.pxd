from libc.stdint cimport int64_t, uint8_t

from fairk._core.counting.index cimport Index
from fairk._core.geometry.distances cimport Sites
from fairk._core.runtime.control cimport Control

cdef struct Shortfall:
    int64_t shortfall
    int64_t candidate  # -1 for none
    double radius
    int64_t received  # the centres within the radius of some member

cdef int largest_shortfall(const Index* index, const Sites* centers, double k, int64_t floor, bint first_only,
                           double start, Shortfall* found, uint8_t* members, Control* control) noexcept nogil
