from libc.stdint cimport int32_t, int64_t, uint32_t

from fairk._core.geometry.distances cimport Sites
from fairk._core.geometry.strips cimport StripView, Strips


cdef struct Cuts:
    const StripView* view
    int64_t count  # of cuts
    const int64_t* starts  # each cut's first strip, and the end of the last
    const int64_t* cut_of  # for each strip
    const double* limits  # a lane is covered by a centre at a raw distance under this
    const double* weights
    const double* allowed
    double* prices
    double* horizons
    int32_t* covers  # how many centres cover each lane
    int32_t* owners  # the exclusive or of their slots, which for one centre is its slot
    uint32_t* bare  # for each strip, the lanes that no centre covers
    uint32_t* single  # and those that one does
    double* excesses
    int64_t* pillar_counts  # a cut's pillars are the slots without which it is missed
    int32_t* pillars  # listed from the cut's first lane on, as is the next
    double* loads  # the weight that each pillar alone covers
    uint32_t* at_stake  # for each group, the strips of missed cuts, and then those of met cuts with pillars

cdef struct Quote:  # swapping one site into a slot changes cost plus penalties by changes[slot] - gain
    double gain
    double* changes  # exact where under the gain, and otherwise perhaps too high
    double* floors  # lower bounds on them
    double* scratch

cdef class Cover:
    cdef Cuts cuts
    cdef readonly object prices
    cdef readonly object excesses
    cdef object owners

cdef void clear(Cuts* cuts) noexcept nogil
cdef void count_center(Cuts* cuts, const Sites* sites, int64_t site, int32_t slot, int sign) noexcept nogil
cdef double review(Cuts* cuts, double* closing, double* scratch) noexcept nogil
cdef void relieve(const Cuts* cuts, const Sites* sites, int64_t site, Quote* quote) noexcept nogil
