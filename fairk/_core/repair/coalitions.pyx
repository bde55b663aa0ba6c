"""The weight of the coalition that would move to each of some sites. It guides a search, and proves nothing."""

from libc.stdint cimport INT64_MAX, int64_t, uint32_t
from libc.string cimport memcpy, memset

from fairk._core.runtime.control cimport OK, Run, parallel
from fairk._core.geometry.distances cimport STRIP, Sites
from fairk._core.geometry.metrics cimport is_sparse
from fairk._core.geometry.sparse cimport Compressed, value_at
from fairk._core.geometry.strips cimport (
    StripView, Strips, lane_within, lanes_within, lowest_bit, pivot_limit, strips_in_range
)

import numpy as np

cdef enum:
    BINS = 512

cdef double UNIT = 2.0 ** 36  # a weight of 1, as a whole number

cdef struct Member:  # a point that is nearer to a site than to the centres; distances are as `bits_of`
    int64_t enters
    int64_t leaves
    int64_t weight
    int64_t lane

cdef struct Separation:
    const StripView* view
    Sites sites
    const double* limits
    const double* pivot_limits
    const int64_t* weights
    bint one_radius
    double least
    Member* members  # for each worker, one for every lane
    double* coalition_weights
    int64_t* closest


cdef inline int64_t bits_of(double value) noexcept nogil:
    """The bits of a number that is not negative grow with it, nearly as its logarithm does."""
    cdef int64_t bits
    value += 0.0  # a matrix may hold -0.0
    memcpy(&bits, &value, sizeof(double))
    return bits


cdef int64_t heaviest_ball(const Member* members, int64_t count) noexcept nogil:
    """The most weight that has entered and not left, at any of BINS radii. Sorting would take far longer."""
    cdef int64_t[BINS + 1] changes
    cdef int64_t i, shift = 0, weight = 0, most = 0, low = INT64_MAX, high = 0
    for i in range(count):
        low, high = min(low, members[i].leaves - 1), max(high, members[i].enters)
    high = max(low, high)  # up to `low` nobody leaves and over `high` nobody enters, so the peak lies between
    while (high - low) >> shift >= BINS - 1:
        shift += 1
    memset(changes, 0, sizeof(changes))
    for i in range(count):  # each change goes to the first radius that is not under it
        changes[-((low - max(members[i].enters, low)) >> shift)] += members[i].weight
        changes[min(-((low - members[i].leaves) >> shift), BINS)] -= members[i].weight
    for i in range(BINS):
        weight += changes[i]
        most = max(most, weight)
    return most


cdef inline Member member_at(const Separation* job, int64_t lane, double raw) noexcept nogil:
    return Member(enters=bits_of(raw), leaves=bits_of(job.limits[lane]), weight=job.weights[lane], lane=lane)


cdef int64_t list_stored_members(const Separation* job, int64_t site, Member* members) noexcept nogil:
    """`list_members` in a sparse matrix."""
    cdef Compressed columns = job.view.space.sparse.by_column
    cdef int64_t stored, lane, count = 0, column = job.sites.columns[site]
    for stored in range(columns.starts[column], columns.starts[column + 1]):
        lane = lane_within(job.view, &columns, stored, job.limits)
        if lane >= 0:
            members[count] = member_at(job, lane, value_at(&columns, stored))
            count += 1
    return count


cdef int64_t list_members(const Separation* job, int64_t site, Member* members) noexcept nogil:
    """List the lanes that a site is under the limit of, and return how many."""
    if is_sparse(job.view.space):
        return list_stored_members(job, site, members)
    cdef double[STRIP] raw
    cdef int64_t group, strip, count = 0
    cdef uint32_t strips, lanes
    for group in range(job.view.groups):
        strips = strips_in_range(job.view, group, &job.sites, site, job.pivot_limits)
        while strips:
            strip = group * STRIP + lowest_bit(strips)
            strips &= strips - 1
            lanes = lanes_within(job.view, strip, &job.sites, site, job.limits, raw)
            while lanes:
                members[count] = member_at(job, strip * STRIP + lowest_bit(lanes), raw[lowest_bit(lanes)])
                count += 1
                lanes &= lanes - 1
    return count


cdef int measure_site(void* context, int64_t site, int worker) noexcept nogil:
    """Write one site's coalition weight, and the lane of the member that is closest to it."""
    cdef Separation* job = <Separation*>context
    cdef Member* members = job.members + worker * job.view.count * STRIP
    cdef int64_t i, weight = 0, closest = INT64_MAX, nearest = 0, count = list_members(job, site, members)
    for i in range(count):
        weight += members[i].weight
        if members[i].enters <= closest:
            closest, nearest = members[i].enters, members[i].lane
    job.closest[site] = nearest
    if job.one_radius and weight > job.least * UNIT:
        weight = heaviest_ball(members, count)
    job.coalition_weights[site] = weight / UNIT
    return OK


def coalition_weights(Strips strips, weights, limits, sites, bint one_radius, double least, Run run):
    """For each site, the weight of the rows at a raw distance under their limits, and the closest of them.

    With `one_radius`, only the rows within some one radius of the site, and with limits past it, count
    together. The best radius may be missed by a little, and is not sought where no weight is over `least`.
    """
    cdef const StripView* view = &strips.view
    cdef int64_t strip, count = len(sites)
    cdef double[::1] lane_limits = strips.spread(limits), found = np.zeros(count)
    cdef double[::1] pivot_limits = np.zeros(view.groups * STRIP)
    cdef int64_t[::1] lane_weights = strips.spread(np.ceil(weights * UNIT).astype(np.int64))
    cdef int64_t[::1] closest = np.zeros(count, np.int64)
    cdef int64_t[:, ::1] members = np.empty((run.workers * view.count * STRIP, sizeof(Member) // 8), np.int64)
    cdef Separation job = Separation(
        view=view, sites=strips.geometry.sites_of(sites), limits=&lane_limits[0], pivot_limits=&pivot_limits[0],
        weights=&lane_weights[0], one_radius=one_radius, least=least, members=<Member*>&members[0, 0],
        coalition_weights=&found[0], closest=&closest[0])
    with nogil:
        for strip in range(view.count):
            pivot_limits[strip] = pivot_limit(view, strip, job.limits)
        status = parallel(&run.control, measure_site, &job, count, 16.0 * count * view.count)
    run.finish(status)
    return found.base, strips.order[closest.base]
