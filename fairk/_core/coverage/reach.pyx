"""The points within one distance of each site, on coordinates and on dense and sparse matrices."""

from libc.stdint cimport int32_t, int64_t, uint32_t

from fairk._core.geometry.distances cimport STRIP, Sites, site_distance
from fairk._core.geometry.metrics cimport SPHERE
from fairk._core.geometry.strips cimport StripView, Strips, lanes_within, lowest_bit, pivot_limit, strips_in_range
from fairk._core.runtime.control cimport INTERRUPTED, OK, Control, Run, check

import numpy as np

cdef enum:
    BLOCK = 16  # sites measured together, so that a strip is fetched once for all

cdef double SURELY_INSIDE = 0.999  # of the raw limit, which on the sphere is a hair too large

cdef struct Search:
    const StripView* view
    Sites sites
    double within
    const double* limits  # for each lane; 0 in the spare ones
    const double* pivot_limits


cdef inline int64_t list_strip(const Search* search, int64_t strip, int64_t site, int32_t* found,
                               int64_t end) noexcept nogil:
    """Write a strip's lanes that are within the distance of a site from `end` on, unless `found` is NULL. Returns
    where they end."""
    cdef const StripView* view = search.view
    cdef double[STRIP] raw
    cdef int64_t lane
    cdef uint32_t lanes = lanes_within(view, strip, &search.sites, site, search.limits, raw)
    while lanes:
        lane = strip * STRIP + lowest_bit(lanes)
        if (view.metric != SPHERE or raw[lowest_bit(lanes)] < SURELY_INSIDE * search.limits[lane]
                or site_distance(view.space, view.rows[lane], &search.sites, site) <= search.within):
            if found != NULL:
                found[end] = <int32_t>lane
            end += 1
        lanes &= lanes - 1
    return end


cdef int list_balls(const Search* search, int32_t* found, int64_t* ends, int64_t most, Control* control) noexcept nogil:
    """`list_strip` for all the strips in range of each site, with an end for each. It stops past `most` pairs."""
    cdef uint32_t[BLOCK] in_range
    cdef uint32_t strips
    cdef int64_t block, first, count, group, strip, j, end
    for block in range((search.sites.count + BLOCK - 1) // BLOCK):
        first, count = block * BLOCK, min(BLOCK, search.sites.count - block * BLOCK)
        for group in range(search.view.groups):
            strips = 0
            for j in range(count):
                in_range[j] = strips_in_range(search.view, group, &search.sites, first + j, search.pivot_limits)
                strips |= in_range[j]
            while strips:
                strip = group * STRIP + lowest_bit(strips)
                for j in range(count):
                    if in_range[j] & strips & -strips:
                        end = list_strip(search, strip, first + j, found, ends[first + j])
                        most, ends[first + j] = most - (end - ends[first + j]), end
                strips &= strips - 1
            if group % 8 == 0 and check(control) != OK:
                return INTERRUPTED
        if most < 0:
            break
    return OK


def balls(Strips strips, sites, double within, int64_t most, Run run):
    """The lanes at a finite distance of at most `within` from each site, as the `indices` and `indptr` of a CSC array.

    Returns None if there are over `most` such pairs. They are counted first, so that this takes no memory.
    """
    cdef const StripView* view = &strips.view
    cdef int64_t strip, n = len(strips.order)
    cdef double[::1] limits = strips.spread(strips.geometry.raw_limits(np.full(n, within)))
    cdef double[::1] pivot_limits = np.zeros(view.groups * STRIP)
    cdef int64_t[::1] ends = np.zeros(len(sites) + 1, np.int64)
    cdef Search search = Search(view=view, sites=strips.geometry.sites_of(sites), within=within, limits=&limits[0],
                                pivot_limits=&pivot_limits[0])
    cdef int status = OK
    strips.list_under(limits)
    with nogil:
        for strip in range(view.count):
            pivot_limits[strip] = pivot_limit(view, strip, &limits[0])
        status = list_balls(&search, NULL, &ends[0], most, &run.control)
    run.finish(status)
    starts = np.append(0, ends.base[:len(sites)].cumsum())
    if starts.max() > most:
        return None
    cdef int32_t[::1] lanes = np.empty(starts.max() + 1, np.int32)  # an empty list still needs an address
    ends = starts.copy()
    with nogil:
        status = list_balls(&search, &lanes[0], &ends[0], most, &run.control)
    run.finish(status)
    return lanes.base[:starts.max()], starts
