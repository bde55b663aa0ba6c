from libc.stdint cimport int32_t, int64_t

cdef struct PenaltyState:
    int64_t count  # of cuts
    const int64_t* starts  # where each site's entries begin
    const int32_t* cut_of  # for each entry, as is the next
    const double* supports
    const double* needs  # for each cut, as are the next three
    const double* margins
    double* rates
    double* deficits
    double margin_rate
    int64_t* critical  # from the start of an open site's entries on, those whose cut would have a deficit without it
    int64_t* critical_counts  # for each site

cdef class Penalties:
    cdef PenaltyState state
    cdef readonly object rates
    cdef object deficits, margins, owners

cdef double update_penalties(PenaltyState* state, const int64_t* chosen, int64_t k) noexcept nogil
cdef double relief_of(const PenaltyState* state, int64_t site) noexcept nogil
cdef void spread_supports(const PenaltyState* state, int64_t site, double factor, double* by_cut) noexcept nogil
cdef double closing_penalty(const PenaltyState* state, int64_t site, const double* lent, double most) noexcept nogil
