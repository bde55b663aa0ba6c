"""What each of a pool of sites lends to each cut: the weight of the cut's members that it is within reach of.

A cut's members are lanes of some strips, in rising order. Its members in one strip are a *run*. A site goes through
each cut's runs until it lends the most that it may. A strip is measured only if its pivot leaves a run in doubt.
"""

from libc.math cimport INFINITY, floor
from libc.stdint cimport int32_t, int64_t

from fairk._core.geometry.distances cimport STRIP, Sites
from fairk._core.geometry.metrics cimport has_coordinates, is_sparse
from fairk._core.geometry.strips cimport StripView, Strips, pivot_limit
from fairk._core.repair.lengths cimport measure_lanes, measure_pivots, measure_strip
from fairk._core.runtime.control cimport OK, Run, check

import numpy as np

GRAIN = 2.0 ** -24  # supports are multiples of this

cdef double UNMEASURED = -1

cdef struct MemberRun:
    int64_t strip
    int64_t start  # of its members
    int64_t stop
    double limit  # the largest of its members'
    double pivot_limit

cdef struct Members:  # of all the cuts, end to end
    const StripView* view
    const int64_t* lanes
    const double* limits  # a member is within reach of a site at a raw length under this
    const double* weights
    MemberRun* runs
    int64_t* first_run  # for each cut, and then the number of runs

cdef struct Lengths:  # raw, from one site
    const Sites* sites
    int64_t site
    double* to_pivots  # zeros for a matrix
    double* to_lanes  # of the strips that are measured
    double* nearest  # for each strip, the least of those, or UNMEASURED


cdef void find_runs(Members* members, const int64_t* starts, int64_t cuts, double* limits) noexcept nogil:
    """Fill in the runs. `limits` is zeros, one for each lane."""
    cdef int64_t cut, start, stop, strip, count = 0
    cdef double limit
    for cut in range(cuts):
        members.first_run[cut], stop = count, starts[cut]
        while stop < starts[cut + 1]:
            start, strip, limit = stop, members.lanes[stop] // STRIP, 0
            while stop < starts[cut + 1] and members.lanes[stop] // STRIP == strip:
                stop, limit = stop + 1, max(limit, members.limits[stop])
            limits[strip * STRIP] = limit
            members.runs[count] = MemberRun(strip, start, stop, limit, pivot_limit(members.view, strip, limits))
            count += 1
    members.first_run[cuts] = count


cdef void start_site(const StripView* view, Lengths* lengths, int64_t site) noexcept nogil:
    cdef int64_t strip
    lengths.site = site
    for strip in range(view.count):
        lengths.nearest[strip] = UNMEASURED
    if has_coordinates(view.metric):
        measure_pivots(view, lengths.sites, site, lengths.to_pivots)
    elif is_sparse(view.space):
        measure_lanes(view, lengths.sites, site, lengths.to_lanes)


cdef inline double nearest_in(const StripView* view, Lengths* lengths, int64_t strip) noexcept nogil:
    """The least raw length to a strip's lanes, which are measured if they have not been."""
    cdef int64_t lane
    cdef double nearest = INFINITY
    if lengths.nearest[strip] == UNMEASURED:
        if not is_sparse(view.space):
            measure_strip(view, strip, lengths.sites, lengths.site, lengths.to_lanes)
        for lane in range(strip * STRIP, (strip + 1) * STRIP):
            nearest = min(nearest, lengths.to_lanes[lane])
        lengths.nearest[strip] = nearest
    return lengths.nearest[strip]


cdef inline double support_of(const Members* members, Lengths* lengths, int64_t cut, double cap) noexcept nogil:
    """The weight of a cut's members that are within reach of the site, up to a cap."""
    cdef const MemberRun* run
    cdef int64_t j, member
    cdef double weight = 0
    for j in range(members.first_run[cut], members.first_run[cut + 1]):
        run = &members.runs[j]
        if lengths.to_pivots[run.strip] >= run.pivot_limit or nearest_in(members.view, lengths, run.strip) >= run.limit:
            continue
        for member in range(run.start, run.stop):
            weight += members.weights[member] * (lengths.to_lanes[members.lanes[member]] < members.limits[member])
        if weight >= cap:
            return cap
    return weight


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
    cdef int64_t[::1] first_run = np.empty(cuts + 1, np.int64), ends = np.zeros(sites.count + 1, np.int64)
    cdef double[::1] to_pivots = np.zeros(view.groups * STRIP), to_lanes = np.zeros(view.count * STRIP)
    cdef double[::1] nearest = np.empty(view.count), values = np.empty(0)
    cdef int32_t[::1] cut_of = np.empty(0, np.int32)
    cdef double support, grain = GRAIN
    cdef int status = OK
    cdef Members members = Members(view=view, lanes=&lanes[0], limits=&limits[0], weights=&weights[0],
                                   runs=<MemberRun*>&runs[0, 0], first_run=&first_run[0])
    cdef Lengths lengths = Lengths(sites=&sites, site=0, to_pivots=&to_pivots[0], to_lanes=&to_lanes[0],
                                   nearest=&nearest[0])
    with nogil:
        find_runs(&members, &starts[0], cuts, lengths.to_lanes)
        for site in range(sites.count):
            if stored + cuts > values.shape[0]:
                with gil:
                    cut_of = np.concatenate([cut_of, np.empty(stored + 16 * cuts, np.int32)])
                    values = np.concatenate([values, np.empty(stored + 16 * cuts)])
            start_site(view, &lengths, site)
            for cut in range(cuts):
                if places[site] == waivers[cut]:
                    support = waived[cut]
                else:
                    support = support_of(&members, &lengths, cut, caps[cut])
                if support > 0:
                    cut_of[stored], values[stored] = cut, floor(support / grain) * grain
                    stored += 1
            ends[site + 1] = stored
            status = check(&run.control)
            if status:
                break
    run.finish(status)
    return ends.base, cut_of.base[:stored], values.base[:stored]
