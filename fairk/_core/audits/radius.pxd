from libc.stdint cimport int64_t

from fairk._core.counting.counter cimport Counter

cdef struct Bracket:  # what is known of one candidate's smallest violation
    double low  # proved: there is none at a smaller radius
    double step  # the width of the next window to try
    bint closed  # the tiles can tell no more, and [low, low + step] should be searched exactly

cdef bint raise_bound(Counter* counter, int64_t row, Bracket* bracket, double high, double target) noexcept nogil
cdef void clear_by_count(Counter* counter, const int64_t* positions, int64_t count, double high, double target,
                         double* cleared) noexcept nogil
cdef double exact_radius(Counter* counter, int64_t position, double low, double high) noexcept nogil
