# The points that one site can interest, listed alike for coordinates and for dense and sparse matrices.
from libc.stdint cimport int64_t, uint32_t

from fairk._core.geometry.distances cimport STRIP, Sites
from fairk._core.geometry.metrics cimport is_sparse
from fairk._core.geometry.sparse cimport Compressed, value_at
from fairk._core.geometry.strips cimport StripView, lane_within, lanes_within, lowest_bit, strips_in_range
from fairk._core.runtime.selection cimport Keyed


cdef inline int64_t list_nearby(const StripView* view, const Sites* sites, int64_t site, const double* limits,
                                const double* pivot_limits, Keyed* found) noexcept nogil:
    """Write the lanes that a site is under the limit of, each with its raw length, and return their number."""
    cdef double[STRIP] raw
    cdef Compressed columns
    cdef int64_t group, strip, stored, lane, count = 0
    cdef uint32_t strips, lanes
    if is_sparse(view.space):
        columns = view.space.sparse.by_column
        for stored in range(columns.starts[sites.columns[site]], columns.starts[sites.columns[site] + 1]):
            lane = lane_within(view, &columns, stored, limits)
            if lane >= 0:
                found[count].value, found[count].index = value_at(&columns, stored), lane
                count += 1
        return count
    for group in range(view.groups):
        strips = strips_in_range(view, group, sites, site, pivot_limits)
        while strips:
            strip = group * STRIP + lowest_bit(strips)
            strips &= strips - 1
            lanes = lanes_within(view, strip, sites, site, limits, raw)
            while lanes:
                lane = lowest_bit(lanes)
                lanes &= lanes - 1
                found[count].value, found[count].index = raw[lane], strip * STRIP + lane
                count += 1
    return count
