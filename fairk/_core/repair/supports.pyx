"""What each of a pool of sites lends to each cut: the weight of the cut's members that it is within reach of.

A cut's members are lanes of some strips, in rising order. Its members in one strip are a *run*. A site is measured
against the strips in range of it, and then visits the runs of those strips.
"""

from libc.math cimport INFINITY, floor
from libc.stdint cimport int32_t, int64_t, uint32_t

from fairk._core.geometry.distances cimport STRIP, Sites
from fairk._core.geometry.metrics cimport is_sparse
from fairk._core.geometry.strips cimport StripView, Strips, lowest_bit, pivot_limit, strips_in_range
from fairk._core.repair.lengths cimport measure_lanes, measure_strip
from fairk._core.runtime.control cimport OK, Run, check

import numpy as np

GRAIN = 2.0 ** -24  # supports are multiples of this

cdef struct MemberRun:
    int64_t cut
    int64_t start  # of its members
    int64_t stop
    int64_t next  # run of the same strip, or -1
    double limit  # the largest of its members'

cdef struct Members:  # of all the cuts, end to end
    const StripView* view
    const int64_t* lanes
    const double* limits  # a member is within reach of a site at a raw length under this
    const double* weights
    const double* caps  # for each cut, the most that one site may lend it
    MemberRun* runs
    int64_t* first_run  # for each strip, or -1
    double* pivot_limits
    double* lengths  # scratch for every lane


cdef void find_runs(Members* members, const int64_t* starts, int64_t cuts) noexcept nogil:
    """Fill in the runs and the pivots' limits. The scratch must be zeros."""
    cdef int64_t cut, member, lane, strip, count = 0
    for cut in range(cuts):
        strip = -1
        for member in range(starts[cut], starts[cut + 1]):
            lane = members.lanes[member]
            if lane // STRIP != strip:
                strip = lane // STRIP
                members.runs[count] = MemberRun(cut=cut, start=member, stop=0, next=members.first_run[strip], limit=0)
                members.first_run[strip], count = count, count + 1
            members.runs[count - 1].stop = member + 1
            members.runs[count - 1].limit = max(members.runs[count - 1].limit, members.limits[member])
            members.lengths[lane] = max(members.lengths[lane], members.limits[member])
    for strip in range(members.view.count):
        members.pivot_limits[strip] = pivot_limit(members.view, strip, members.lengths)


cdef void add_strip(const Members* members, int64_t strip, double* lent) noexcept nogil:
    """Add, by cut, the weight of a measured strip's members that are within reach."""
    cdef const MemberRun* run
    cdef int64_t lane, member, following = members.first_run[strip]
    cdef double weight, nearest = INFINITY
    for lane in range(strip * STRIP, (strip + 1) * STRIP):
        nearest = min(nearest, members.lengths[lane])
    while following >= 0:
        run = &members.runs[following]
        following, weight = run.next, 0
        if nearest < run.limit and lent[run.cut] < members.caps[run.cut]:
            for member in range(run.start, run.stop):
                weight += members.weights[member] * (members.lengths[members.lanes[member]] < members.limits[member])
            lent[run.cut] += weight


cdef void add_site(const Members* members, const Sites* sites, int64_t site, double* lent) noexcept nogil:
    """`add_strip` for all the strips that may be within reach of a site."""
    cdef const StripView* view = members.view
    cdef int64_t group, strip
    cdef uint32_t strips
    if is_sparse(view.space):
        measure_lanes(view, sites, site, members.lengths)
    for group in range(view.groups):
        strips = strips_in_range(view, group, sites, site, members.pivot_limits)
        while strips:
            strip = group * STRIP + lowest_bit(strips)
            strips &= strips - 1
            if members.first_run[strip] < 0:
                continue
            if not is_sparse(view.space):
                measure_strip(view, strip, sites, site, members.lengths)
            add_strip(members, strip, lent)


def supports_of(Strips strips, const int64_t[::1] starts, const int64_t[::1] lanes, const double[::1] limits,
                const double[::1] weights, const double[::1] caps, const int64_t[::1] waivers,
                const double[::1] waived, pool, const int64_t[::1] places, Run run):
    """The positive supports of a pool's sites, in the form that `Penalties` takes: starts, cuts and values.

    Cut c's members, of which there is one at least, are those from `starts[c]` to `starts[c + 1]`. Each has a lane, a
    raw limit and a weight. A site lends it at most `caps[c]`; but one whose place is `waivers[c]` lends `waived[c]`.
    """
    cdef const StripView* view = &strips.view
    cdef Sites sites = strips.geometry.sites_of(pool)
    cdef int64_t site, cut, stored = 0, cuts = caps.shape[0]
    cdef int64_t most_runs = min(lanes.shape[0], cuts * view.count)
    cdef int64_t[:, ::1] runs = np.empty((most_runs, sizeof(MemberRun) // 8), np.int64)
    cdef int64_t[::1] first_run = np.full(view.count, -1, np.int64), ends = np.zeros(sites.count + 1, np.int64)
    cdef double[::1] pivot_limits = np.zeros(view.groups * STRIP), lengths = np.zeros(view.count * STRIP)
    cdef double[::1] lent = np.zeros(cuts), values = np.empty(0)
    cdef int32_t[::1] cut_of = np.empty(0, np.int32)
    cdef double support, grain = GRAIN
    cdef int status = OK
    cdef Members members = Members(
        view=view, lanes=&lanes[0], limits=&limits[0], weights=&weights[0], caps=&caps[0],
        runs=<MemberRun*>&runs[0, 0], first_run=&first_run[0], pivot_limits=&pivot_limits[0], lengths=&lengths[0])
    with nogil:
        find_runs(&members, &starts[0], cuts)
        for site in range(sites.count):
            if stored + cuts > values.shape[0]:
                with gil:
                    cut_of = np.concatenate([cut_of, np.empty(stored + 16 * cuts, np.int32)])
                    values = np.concatenate([values, np.empty(stored + 16 * cuts)])
            add_site(&members, &sites, site, &lent[0])
            for cut in range(cuts):
                support = waived[cut] if places[site] == waivers[cut] else min(lent[cut], caps[cut])
                if support > 0:
                    cut_of[stored], values[stored] = cut, floor(support / grain) * grain
                    stored, lent[cut] = stored + 1, 0
            ends[site + 1] = stored
            status = check(&run.control)
            if status:
                break
    run.finish(status)
    return ends.base, cut_of.base[:stored], values.base[:stored]
