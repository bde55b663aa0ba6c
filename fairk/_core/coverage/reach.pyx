"""The points within one distance of each site, on coordinates and on dense and sparse matrices."""

from libc.stdint cimport int32_t, int64_t, uint32_t

from fairk._core.geometry.distances cimport STRIP, Sites, site_distance
from fairk._core.geometry.metrics cimport SPHERE
from fairk._core.geometry.strips cimport StripView, Strips, lanes_within, lowest_bit, pivot_limit, strips_in_range
from fairk._core.runtime.control cimport OK, Run, check

import numpy as np

cdef double SURELY_INSIDE = 0.999  # of the raw limit, which on the sphere is a hair too large

cdef struct Search:
    const StripView* view
    Sites sites
    double within
    const double* limits  # for each lane; 0 in the spare ones
    const double* pivot_limits


cdef int64_t list_ball(const Search* search, int64_t site, int32_t* found) noexcept nogil:
    """Write the lanes that are within the distance of a site, ascending, and return their number."""
    cdef const StripView* view = search.view
    cdef double[STRIP] raw
    cdef int64_t group, strip, lane, count = 0
    cdef uint32_t strips, lanes
    for group in range(view.groups):
        strips = strips_in_range(view, group, &search.sites, site, search.pivot_limits)
        while strips:
            strip = group * STRIP + lowest_bit(strips)
            strips &= strips - 1
            lanes = lanes_within(view, strip, &search.sites, site, search.limits, raw)
            while lanes:
                lane = strip * STRIP + lowest_bit(lanes)
                if (view.metric != SPHERE or raw[lowest_bit(lanes)] < SURELY_INSIDE * search.limits[lane]
                        or site_distance(view.space, view.rows[lane], &search.sites, site) <= search.within):
                    found[count] = <int32_t>lane
                    count += 1
                lanes &= lanes - 1
    return count


def balls(Strips strips, sites, double within, int64_t most, Run run):
    """The lanes at a finite distance of at most `within` from each site, as the `indices` and `indptr` of a CSC array.

    Returns None if there are over `most` such pairs. They are counted first, so that this takes no memory.
    """
    cdef const StripView* view = &strips.view
    cdef int64_t site, strip, n = len(strips.order)
    cdef double[::1] limits = strips.spread(strips.geometry.raw_limits(np.full(n, within)))
    cdef double[::1] pivot_limits = np.zeros(view.groups * STRIP)
    cdef int64_t[::1] starts = np.zeros(len(sites) + 1, np.int64)
    cdef int32_t[::1] lanes = np.empty(n, np.int32)
    cdef Search search = Search(view=view, sites=strips.geometry.sites_of(sites), within=within, limits=&limits[0],
                                pivot_limits=&pivot_limits[0])
    cdef int status = OK
    strips.list_under(limits)
    with nogil:
        for strip in range(view.count):
            pivot_limits[strip] = pivot_limit(view, strip, &limits[0])
        for site in range(search.sites.count):
            starts[site + 1] = starts[site] + list_ball(&search, site, &lanes[0])
            status = check(&run.control)
            if status or starts[site + 1] > most:
                break
    run.finish(status)
    if starts.base.max() > most:
        return None
    lanes = np.empty(starts[search.sites.count] + 1, np.int32)  # an empty last ball still needs an address
    with nogil:
        for site in range(search.sites.count):
            list_ball(&search, site, &lanes[starts[site]])
            status = check(&run.control)
            if status:
                break
    run.finish(status)
    return lanes.base[:starts[search.sites.count]], starts.base
