from libc.stdint cimport int32_t, int64_t


cdef struct QuorumState:
    int64_t count  # of cuts
    int64_t slots
    const int64_t* starts  # each site's first entry, and the end of the last
    const int32_t* cut_of  # for each entry
    const double* supports  # for each entry, what its site adds to its cut
    const double* needs
    double* prices
    double* excesses  # each cut's need, less the support of the open sites
    int64_t* site_in  # for each slot
    const int64_t* critical_starts  # a slot is critical to a cut that would be missed without it
    int64_t* critical_counts
    int32_t* critical  # listed from the cut's `critical_starts` on, as is the next
    double* loads  # each critical slot's support

cdef class Quorums:
    cdef QuorumState state
    cdef object owners

cdef double update_quorums(QuorumState* state, double* closing) noexcept nogil
cdef double price_site(const QuorumState* state, int64_t site, double* changes) noexcept nogil


cdef inline double penalty_of(double price, double excess) noexcept nogil:
    """What a cut of either kind costs. The step at 0 makes even a slight miss worth mending."""
    return price * (1 + excess) if excess > 0 else 0
