"""Cuts that ask for many centres, kept up to date while centres are swapped.

Each site lends such a cut some *support*, and the cut is met when the open sites' supports add up to its need. That
is linear in the sites, so the supports of a whole pool are measured once, and swaps only add and subtract them.

Supports and needs must be multiples of one power of two, so that their sums are exact.
"""

cimport cython
from libc.stdint cimport uint32_t

from fairk._core.geometry.distances cimport STRIP, Sites
from fairk._core.geometry.strips cimport StripView, Strips, lanes_within, lowest_bit, pivot_limit, strips_in_range
from fairk._core.runtime.control cimport OK, Run, parallel

import numpy as np

cdef struct Measuring:
    const StripView* view
    Sites sites
    int64_t count  # of cuts
    const int64_t* cut_of  # for each strip
    const double* limits
    const double* pivot_limits
    const double* weights
    double* supports  # sites x cuts


cdef int measure_site(void* context, int64_t site, int worker) noexcept nogil:
    cdef Measuring* job = <Measuring*>context
    cdef double[STRIP] raw
    cdef double* support
    cdef int64_t group, strip
    cdef uint32_t strips, lanes
    for group in range(job.view.groups):
        strips = strips_in_range(job.view, group, &job.sites, site, job.pivot_limits)
        while strips:
            strip = group * STRIP + lowest_bit(strips)
            strips &= strips - 1
            if job.cut_of[strip] < 0:
                continue
            support = &job.supports[site * job.count + job.cut_of[strip]]
            lanes = lanes_within(job.view, strip, &job.sites, site, job.limits, raw) if support[0] < 1 else 0
            while lanes and support[0] < 1:
                support[0] = min(support[0] + job.weights[strip * STRIP + lowest_bit(lanes)], 1.0)
                lanes &= lanes - 1
    return OK


def supports_of(Strips strips, const int64_t[::1] starts, const double[::1] limits, const double[::1] weights, sites,
                Run run):
    """Of shape (sites, cuts): the weight of a cut's lanes that a site is under the raw limit of, but at most 1.

    Cut c fills the strips from `starts[c]` to `starts[c + 1]`, and the last ends with the last strip.
    """
    cdef const StripView* view = &strips.view
    cdef int64_t strip, count = starts.shape[0] - 1
    cdef int64_t[::1] cut_of = np.repeat(np.arange(-1, count), np.diff(starts, prepend=0))
    cdef double[::1] pivot_limits = np.zeros(view.groups * STRIP)
    cdef double[:, ::1] supports = np.zeros((len(sites), count))
    cdef Measuring job = Measuring(
        view=view, sites=strips.geometry.sites_of(sites), count=count, cut_of=&cut_of[0], limits=&limits[0],
        pivot_limits=&pivot_limits[0], weights=&weights[0], supports=&supports[0, 0])
    with nogil:
        for strip in range(starts[0], view.count):
            pivot_limits[strip] = pivot_limit(view, strip, job.limits)
        status = parallel(&run.control, measure_site, &job, job.sites.count,
                          job.sites.count * view.count * (4.0 + view.width))
    run.finish(status)
    return supports.base


cdef double update_quorums(QuorumState* state, double* closing) noexcept nogil:
    """Returns the penalties as they stand, and adds to `closing` what emptying each slot would add to them."""
    cdef int64_t cut, slot, entry, place
    cdef double without, total = 0
    for cut in range(state.count):
        state.excesses[cut], state.critical_counts[cut] = state.needs[cut], 0
    for slot in range(state.slots):
        for entry in range(state.starts[state.site_in[slot]], state.starts[state.site_in[slot] + 1]):
            state.excesses[state.cut_of[entry]] -= state.supports[entry]
    for slot in range(state.slots):
        for entry in range(state.starts[state.site_in[slot]], state.starts[state.site_in[slot] + 1]):
            cut = state.cut_of[entry]
            without = state.excesses[cut] + state.supports[entry]
            if without > 0:
                closing[slot] += (penalty_of(state.prices[cut], without)
                                  - penalty_of(state.prices[cut], state.excesses[cut]))
                place = state.critical_starts[cut] + state.critical_counts[cut]
                state.critical[place], state.loads[place] = slot, state.supports[entry]
                state.critical_counts[cut] += 1
    for cut in range(state.count):
        total += penalty_of(state.prices[cut], state.excesses[cut])
    return total


cdef double price_site(const QuorumState* state, int64_t site, double* changes) noexcept nogil:
    """Returns the penalties that opening a site saves, and corrects `changes`, what emptying each slot would add, to
    what it would add with the site open."""
    cdef int64_t entry, cut, place
    cdef double price, before, after, saved, gain = 0
    for entry in range(state.starts[site], state.starts[site + 1]):
        cut = state.cut_of[entry]
        price, before = state.prices[cut], state.excesses[cut]
        after = before - state.supports[entry]
        saved = penalty_of(price, before) - penalty_of(price, after)
        gain += saved
        for place in range(state.critical_starts[cut], state.critical_starts[cut] + state.critical_counts[cut]):
            changes[state.critical[place]] += saved + (penalty_of(price, after + state.loads[place])
                                                       - penalty_of(price, before + state.loads[place]))
    return gain


cdef class Quorums:
    """Cuts with these needs, for one pool of sites and so many slots. It belongs to a `Cover`, which holds its prices.

    Site s lends `supports[e]` to cut `cut_of[e]`, for each e from `starts[s]` to `starts[s + 1]`.
    """

    @cython.boundscheck(False)  # an empty array's address is never read
    def __cinit__(self, const int64_t[::1] starts, const int32_t[::1] cut_of, const double[::1] supports,
                  const double[::1] needs, int64_t slots):
        cdef int64_t count = needs.shape[0]
        room = np.minimum(np.bincount(cut_of, minlength=count), slots)
        cdef int64_t[::1] critical_starts = np.cumsum(room) - room, critical_counts = np.zeros(count, np.int64)
        cdef int64_t[::1] site_in = np.arange(slots)  # distinct from the start, or a cut's list could outgrow its room
        cdef int32_t[::1] critical = np.zeros(room.sum(), np.int32)
        cdef double[::1] loads = np.zeros(room.sum())
        self.owners = starts, cut_of, supports, needs, critical_starts, critical_counts, site_in, critical, loads
        self.state = QuorumState(
            count=count, slots=slots, starts=&starts[0], cut_of=&cut_of[0], supports=&supports[0], needs=&needs[0],
            prices=NULL, excesses=NULL, site_in=&site_in[0], critical_starts=&critical_starts[0],
            critical_counts=&critical_counts[0], critical=&critical[0], loads=&loads[0])
