from libc.stdint cimport int32_t, int64_t

from fairk._core.runtime.control cimport Arena, Control
from fairk._core.counting.counter cimport Counter
from fairk._core.counting.reaches cimport Crowd
from fairk._core.audits.histograms cimport Histograms

cdef struct Ledger:
    const Crowd* crowd
    Counter* counter
    double k
    Histograms histograms  # whose `bins` are NULL if the ledger is not used
    double norm  # `radii` hold for the candidates of no greater norm
    double* radii  # for each bin, a radius within which every key falls in an earlier bin; or -1
    int32_t* ends  # for each point, the bin from which it no longer counts
    int64_t booked  # how many points the histograms were last started with
    int64_t version
    double reviewed  # the radius up to which the ends need no review

cdef int open_ledger(Ledger* ledger, Counter* counter, double k, Arena* arena, Control* control) noexcept nogil
cdef int retire(Ledger* ledger, double radius, Control* control) noexcept nogil
cdef double cleared_radius(const Ledger* ledger, int64_t position, double bound) noexcept nogil
