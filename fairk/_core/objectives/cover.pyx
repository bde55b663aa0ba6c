"""Cuts, kept up to date while centres are swapped.

A cut is a set of weighted points, each with a reach. It is met when the weight of those with no centre in
reach is at most an allowance. A cut that is missed costs its price times one plus the excess. What closing
each centre would cost is kept ready, so pricing a site involves only the cuts that it is near. Cuts that ask for
many centres are left to `quorums`.

Weights must be multiples of one power of two, so that their sums are exact. `scratch` has room for each slot.
"""

cimport cython
from libc.string cimport memset

from fairk._core.geometry.distances cimport STRIP
from fairk._core.geometry.strips cimport pivot_limit, strips_in_range, lowest_bit, lanes_within
from fairk._core.objectives.quorums cimport Quorums, penalty_of, price_site, update_quorums

import numpy as np


cdef void clear(Cuts* cuts) noexcept nogil:
    """Close every centre."""
    memset(cuts.covers, 0, cuts.view.count * STRIP * sizeof(int32_t))
    memset(cuts.owners, 0, cuts.view.count * STRIP * sizeof(int32_t))
    memset(cuts.single, 0, cuts.view.count * sizeof(uint32_t))
    memset(cuts.uncovered, 0xFF, cuts.view.count * sizeof(uint32_t))


cdef void count_center(Cuts* cuts, const Sites* sites, int64_t site, int32_t slot, int sign) noexcept nogil:
    """Open a centre in a slot, or with sign -1 close it. Call `update_penalties` before pricing again."""
    cdef double[STRIP] raw
    cdef int64_t group, strip, i
    cdef uint32_t strips, lanes, bit
    if cuts.quorums != NULL:
        cuts.quorums.site_in[slot] = site
    for group in range(cuts.groups):
        strips = strips_in_range(cuts.view, group, sites, site, cuts.pivot_limits)
        while strips:
            strip = group * STRIP + lowest_bit(strips)
            strips &= strips - 1
            lanes = lanes_within(cuts.view, strip, sites, site, cuts.limits, raw)
            cuts.uncovered[strip] &= ~lanes
            cuts.single[strip] &= ~lanes
            while lanes:
                i, bit = strip * STRIP + lowest_bit(lanes), lanes & -lanes
                cuts.covers[i] += sign
                cuts.owners[i] ^= slot
                cuts.uncovered[strip] |= bit if cuts.covers[i] == 0 else 0
                cuts.single[strip] |= bit if cuts.covers[i] == 1 else 0
                lanes ^= bit


cdef inline double weight_of(const Cuts* cuts, int64_t strip, uint32_t lanes) noexcept nogil:
    cdef double weight = 0
    while lanes:
        weight += cuts.weights[strip * STRIP + lowest_bit(lanes)]
        lanes &= lanes - 1
    return weight


cdef inline int64_t load_owners(const Cuts* cuts, int64_t strip, uint32_t lanes, double* scratch,
                                int32_t* listed) noexcept nogil:
    """Add the lanes' weights to their owners' scratch, and list those that had none. Returns how many."""
    cdef int64_t i, count = 0
    while lanes:
        i = strip * STRIP + lowest_bit(lanes)
        if listed != NULL and scratch[cuts.owners[i]] == 0 < cuts.weights[i]:
            listed[count] = cuts.owners[i]
            count += 1
        scratch[cuts.owners[i]] += cuts.weights[i]
        lanes &= lanes - 1
    return count


cdef inline double penalty(const Cuts* cuts, int64_t cut, double excess) noexcept nogil:
    return penalty_of(cuts.prices[cut], excess)


cdef double update_penalties(Cuts* cuts, double* closing, double* scratch) noexcept nogil:
    """Returns the penalties as they stand, and adds to `closing` what emptying each slot would add to them.

    `scratch` must be zeros.
    """
    cdef int64_t cut, strip, j, first, count
    cdef int32_t slot
    cdef double excess, total = 0 if cuts.quorums == NULL else update_quorums(cuts.quorums, closing)
    memset(cuts.relevant, 0, 2 * cuts.view.groups * sizeof(uint32_t))
    for cut in range(cuts.count):
        excess, first, count = -cuts.allowed[cut], cuts.starts[cut] * STRIP, 0
        for strip in range(cuts.starts[cut], cuts.starts[cut + 1]):
            excess += weight_of(cuts, strip, cuts.uncovered[strip])
            count += load_owners(cuts, strip, cuts.single[strip], scratch, cuts.critical + first + count)
        cuts.excesses[cut], cuts.critical_counts[cut] = excess, 0
        total += penalty(cuts, cut, excess)
        for j in range(first, first + count):
            slot = cuts.critical[j]
            if excess + scratch[slot] > 0:
                closing[slot] += penalty(cuts, cut, excess + scratch[slot]) - penalty(cuts, cut, excess)
                cuts.critical[first + cuts.critical_counts[cut]] = slot
                cuts.loads[first + cuts.critical_counts[cut]] = scratch[slot]
                cuts.critical_counts[cut] += 1
            scratch[slot] = 0
        if excess > 0 or cuts.critical_counts[cut]:
            for strip in range(cuts.starts[cut], cuts.starts[cut + 1]):
                cuts.relevant[2 * (strip // STRIP) + (excess <= 0)] |= <uint32_t>1 << (strip % STRIP)
    return total


cdef inline double newly_covered(const Cuts* cuts, int64_t cut, const Sites* sites, int64_t site,
                                 double* scratch) noexcept nogil:
    """The weight that a site covers anew. `scratch` gets how much of each critical slot's load it covers."""
    cdef double[STRIP] raw
    cdef int64_t j, strip
    cdef uint32_t lanes
    cdef double won = 0
    for j in range(cuts.critical_counts[cut]):
        scratch[cuts.critical[cuts.starts[cut] * STRIP + j]] = 0
    for strip in range(cuts.starts[cut], cuts.starts[cut + 1]):
        if cuts.uncovered[strip] | cuts.single[strip]:
            lanes = lanes_within(cuts.view, strip, sites, site, cuts.limits, raw)
            won += weight_of(cuts, strip, lanes & cuts.uncovered[strip])
            load_owners(cuts, strip, lanes & cuts.single[strip], scratch, NULL)
    return won


cdef inline double charge_critical(const Cuts* cuts, int64_t cut, double won, SlotChanges* slots) noexcept nogil:
    """Returns the penalty that a site saves by covering the weight `won` of a cut.

    Each critical slot's change is corrected to what emptying it would add with the site open.
    """
    cdef double before = cuts.excesses[cut], after = before - won, added
    cdef int64_t j, slot
    for j in range(cuts.starts[cut] * STRIP, cuts.starts[cut] * STRIP + cuts.critical_counts[cut]):
        slot = cuts.critical[j]
        added = (penalty(cuts, cut, after + cuts.loads[j] - slots.scratch[slot])
                 - penalty(cuts, cut, after))
        slots.floors[slot] += added
        slots.changes[slot] += added - (penalty(cuts, cut, before + cuts.loads[j])
                                        - penalty(cuts, cut, before))
    return penalty(cuts, cut, before) - penalty(cuts, cut, after)


cdef inline bint may_close_critical(const Cuts* cuts, int64_t cut, const SlotChanges* slots) noexcept nogil:
    """Whether emptying any of a cut's critical slots could still cost less than the site gains."""
    cdef int64_t j
    for j in range(cuts.starts[cut] * STRIP, cuts.starts[cut] * STRIP + cuts.critical_counts[cut]):
        if slots.floors[cuts.critical[j]] < slots.gain:
            return True
    return False


cdef void add_penalties(const Cuts* cuts, const Sites* sites, int64_t site, SlotChanges* slots) noexcept nogil:
    """Correct `slots`, which assumes that the site covers no point of any cut, for those that it does cover.

    The missed cuts come first, which fixes the gain. A met cut then matters only while emptying one of its
    critical slots could still pay, and the first cut that such a slots would break usually rules it out.
    """
    cdef int64_t group, cut, last
    cdef uint32_t strips
    cdef int met
    if cuts.quorums != NULL:
        slots.gain += price_site(cuts.quorums, site, slots.changes)
    for met in range(2):
        last = -1
        for group in range(cuts.groups):
            strips = cuts.relevant[2 * group + met]
            if strips:
                strips &= strips_in_range(cuts.view, group, sites, site, cuts.pivot_limits)
            while strips:
                cut = cuts.cut_of[group * STRIP + lowest_bit(strips)]
                strips &= strips - 1
                if cut != last and (not met or may_close_critical(cuts, cut, slots)):
                    slots.gain += charge_critical(cuts, cut, newly_covered(cuts, cut, sites, site, slots.scratch),
                                                  slots)
                last = cut


cdef class Cover:
    """Cuts over unsorted strips, each filling whole strips. `prices` may be changed between descents.

    `excesses` holds each cut's weight out of reach of the current centres, less its allowance. In both
    arrays, any `quorums` follow the other cuts.
    """

    @cython.boundscheck(False)  # all the cuts may be quorums, and an empty array's address is never read
    def __cinit__(self, Strips strips, const int64_t[::1] starts, const double[::1] limits,
                  const double[::1] weights, const double[::1] allowed, Quorums quorums=None):
        cdef int64_t strip, count = allowed.shape[0]
        cdef int32_t[:, ::1] by_lane = np.zeros((3, limits.shape[0]), np.int32)
        cdef uint32_t[:, ::1] by_strip = np.zeros((2, strips.view.count), np.uint32)
        cdef uint32_t[::1] relevant = np.zeros(2 * strips.view.groups, np.uint32)
        cdef double[:, ::1] by_cut = np.zeros((2, count + (0 if quorums is None else quorums.state.count)))
        cdef double[::1] pivot_limits = np.zeros(strips.view.groups * STRIP), loads = np.zeros(limits.shape[0])
        cdef int64_t[::1] cut_of = np.repeat(np.arange(count), np.diff(starts))
        cdef int64_t[::1] critical_counts = np.zeros(count, np.int64)
        for strip in range(starts[count]):
            pivot_limits[strip] = pivot_limit(&strips.view, strip, &limits[0])
        self.prices, self.excesses = by_cut.base
        self.owners = (strips, starts, limits, weights, allowed, by_lane, by_strip, pivot_limits, loads, cut_of,
                       critical_counts, relevant, quorums)
        self.cuts = Cuts(
            view=&strips.view, quorums=NULL, count=count,
            groups=(starts[count] + STRIP - 1) // STRIP, starts=&starts[0], cut_of=&cut_of[0], limits=&limits[0],
            weights=&weights[0], allowed=&allowed[0], prices=&by_cut[0, 0], pivot_limits=&pivot_limits[0],
            covers=&by_lane[0, 0], owners=&by_lane[1, 0], uncovered=&by_strip[0, 0], single=&by_strip[1, 0],
            excesses=&by_cut[1, 0], critical_counts=&critical_counts[0], critical=&by_lane[2, 0],
            loads=&loads[0], relevant=&relevant[0])
        if quorums is not None:
            self.cuts.quorums = &quorums.state
            quorums.state.prices, quorums.state.excesses = &by_cut[0, count], &by_cut[1, count]
