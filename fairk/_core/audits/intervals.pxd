from libc.stdint cimport int32_t, int64_t

from fairk._core.counting.counter cimport Counter

cdef struct Stretch:  # the radii at which one candidate is still in question
    double low  # it has no violation at a smaller radius
    double high  # nothing past this is asked

cdef void clear_by_intervals(Counter* counter, const int64_t* positions, int64_t count, Stretch* stretches,
                             double target, int32_t* bins, double* cleared) noexcept nogil
