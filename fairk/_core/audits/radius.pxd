from libc.stdint cimport int64_t

from fairk._core.counting.counter cimport Counter

cdef struct Bracket:  # what is known of one candidate's smallest violation
    double low  # proved: there is none at a smaller radius
    double step  # the width of the next window to try
    bint ripe  # the tiles can tell no more: sweep [low, low + step] exactly

cdef void climb(Counter* counter, int64_t row, Bracket* bracket, double high, double front) noexcept nogil
cdef void leap(Counter* counter, const int64_t* positions, int64_t count, double high, double front,
               double* cleared) noexcept nogil
cdef double sweep(Counter* counter, int64_t position, double low, double high) noexcept nogil
