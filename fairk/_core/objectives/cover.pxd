from libc.stdint cimport int32_t, int64_t, uint32_t

from fairk._core.geometry.distances cimport Sites
from fairk._core.geometry.strips cimport StripView, Strips
from fairk._core.objectives.quorums cimport QuorumState


cdef struct Cuts:
    const StripView* view
    QuorumState* quorums  # NULL without any
    int64_t count  # of the other cuts
    int64_t groups  # of strips, that hold those
    const int64_t* starts  # each cut's first strip, and the end of the last
    const int64_t* cut_of  # for each strip
    const double* limits  # a lane is covered by a centre at a raw distance under this
    const double* weights
    const double* allowed
    double* prices
    double* pivot_limits
    int32_t* covers  # how many centres cover each lane
    int32_t* owners  # the exclusive or of their slots, which for one centre is its slot
    uint32_t* uncovered  # for each strip, the lanes that no centre covers
    uint32_t* single  # and those that one does
    double* excesses
    int64_t* critical_counts  # a slot is critical to a cut that would be missed without it
    int32_t* critical  # listed from the cut's first lane on, as is the next
    double* loads  # the weight that each critical slot alone covers
    uint32_t* relevant  # for each group, the strips of missed cuts, and then of met cuts with critical slots

cdef struct SlotChanges:  # swapping one site into a slot changes cost plus penalties by changes[slot] - gain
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
cdef double update_penalties(Cuts* cuts, double* closing, double* scratch) noexcept nogil
cdef void add_penalties(const Cuts* cuts, const Sites* sites, int64_t site, SlotChanges* slots) noexcept nogil
