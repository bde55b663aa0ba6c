"""Linear cuts on the open sites, as penalties that a swap search adds to its cost.

Each site lends a cut some *support*. The cut's *deficit* is what the open sites' supports leave of its need, and a
positive deficit is charged at the cut's rate. Part of the need is a *margin*, which is wanted only if it is cheap:
that much of a deficit is charged at no more than the margins' rate.

Supports, needs and margins must be multiples of one power of two, so that their sums are exact.
"""

cimport cython

import numpy as np

cdef double BREACH = 0.2  # added to the deficit of a broken cut, so that one that is only just broken is charged too


cdef inline double penalty_of(const PenaltyState* state, int64_t cut, double deficit) noexcept nogil:
    cdef double rate = state.rates[cut], margin = state.margins[cut]
    cdef double penalty = min(rate, state.margin_rate) * min(max(deficit, 0.0), margin)
    return penalty if deficit < margin else penalty + rate * (deficit - margin + BREACH)


cdef double update_penalties(PenaltyState* state, const int64_t* chosen, int64_t k) noexcept nogil:
    """Bring the state up to date with k open sites, and return their total penalty."""
    cdef int64_t cut, slot, site, entry, count
    cdef double total = 0
    for cut in range(state.count):
        state.deficits[cut] = state.needs[cut]
    for slot in range(k):
        for entry in range(state.starts[chosen[slot]], state.starts[chosen[slot] + 1]):
            state.deficits[state.cut_of[entry]] -= state.supports[entry]
    for slot in range(k):
        site, count = chosen[slot], 0
        for entry in range(state.starts[site], state.starts[site + 1]):
            state.critical[state.starts[site] + count] = entry
            count += state.deficits[state.cut_of[entry]] + state.supports[entry] > 0
        state.critical_counts[site] = count
    for cut in range(state.count):
        total += penalty_of(state, cut, state.deficits[cut])
    return total


cdef double relief_of(const PenaltyState* state, int64_t site) noexcept nogil:
    """The penalties that opening a site would save."""
    cdef int64_t entry, cut
    cdef double deficit, relief = 0
    for entry in range(state.starts[site], state.starts[site + 1]):
        cut = state.cut_of[entry]
        deficit = state.deficits[cut]
        if deficit > 0:
            relief += penalty_of(state, cut, deficit) - penalty_of(state, cut, deficit - state.supports[entry])
    return relief


cdef void spread_supports(const PenaltyState* state, int64_t site, double factor, double* by_cut) noexcept nogil:
    """Write a site's supports, times a factor, at their cuts. A factor of 0 wipes them again."""
    cdef int64_t entry
    for entry in range(state.starts[site], state.starts[site + 1]):
        by_cut[state.cut_of[entry]] = factor * state.supports[entry]


cdef double closing_penalty(const PenaltyState* state, int64_t site, const double* lent, double most) noexcept nogil:
    """The penalties that closing an open site would add, once another has `lent` each cut that much. The count stops
    when it reaches `most`."""
    cdef int64_t place, entry, cut
    cdef double deficit, added = 0
    for place in range(state.starts[site], state.starts[site] + state.critical_counts[site]):
        entry = state.critical[place]
        cut = state.cut_of[entry]
        deficit = state.deficits[cut] - lent[cut]
        if deficit + state.supports[entry] > 0:
            added += penalty_of(state, cut, deficit + state.supports[entry]) - penalty_of(state, cut, deficit)
        if added >= most:
            break
    return added


cdef class Penalties:
    """Cuts with these needs, which include these margins, for one pool of sites.

    Site s lends `supports[e]` to cut `cut_of[e]`, for each e from `starts[s]` to `starts[s + 1]`. `rates` may be
    changed between descents.
    """

    @cython.boundscheck(False)  # an empty array's address is never read
    def __cinit__(self, const int64_t[::1] starts, const int32_t[::1] cut_of, const double[::1] supports,
                  const double[::1] needs, const double[::1] margins):
        cdef double[::1] rates = np.zeros(needs.shape[0]), deficits = np.zeros(needs.shape[0])
        cdef int64_t[::1] critical = np.empty(cut_of.shape[0], np.int64), counts = np.zeros(starts.shape[0], np.int64)
        self.rates, self.deficits, self.margins = rates.base, deficits.base, np.asarray(margins)
        self.owners = starts, cut_of, supports, needs, critical, counts
        self.state = PenaltyState(
            count=needs.shape[0], starts=&starts[0], cut_of=&cut_of[0], supports=&supports[0], needs=&needs[0],
            margins=&margins[0], rates=&rates[0], deficits=&deficits[0], margin_rate=0, critical=&critical[0],
            critical_counts=&counts[0])

    def set_margin_rate(self, double rate):
        self.state.margin_rate = rate

    @property
    def excesses(self):
        """Each cut's deficit less its margin. The cut is broken unless that is negative."""
        return self.deficits - self.margins
