# The raw lengths (see geometry/metrics.pxd) from one site to the lanes of some strips.
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from fairk._core.geometry.distances cimport STRIP, Sites
from fairk._core.geometry.metrics cimport is_sparse
from fairk._core.geometry.sparse cimport Compressed, value_at
from fairk._core.geometry.strips cimport StripView, lanes_within


cdef inline void measure_strip(const StripView* view, int64_t strip, const Sites* sites, int64_t site,
                               double* lengths) noexcept nogil:
    """Write one strip's part of `lengths`, which has room for every lane."""
    lanes_within(view, strip, sites, site, lengths, lengths + strip * STRIP)  # no bits are wanted: any limits will do


cdef inline void measure_pivots(const StripView* view, const Sites* sites, int64_t site,
                                double* lengths) noexcept nogil:
    """Write the raw length to each strip's pivot, in whole groups. It needs coordinates."""
    cdef int64_t group, width = view.width
    for group in range(view.groups):
        view.tiles.within(view.metric, view.pivots + group * STRIP * width, width, sites.vectors + site * width,
                          lengths, lengths + group * STRIP)


cdef inline void measure_lanes(const StripView* view, const Sites* sites, int64_t site, double* lengths) noexcept nogil:
    """Write all of `lengths`. In a sparse matrix, the strips' rows must be distinct."""
    cdef Compressed columns
    cdef int64_t strip, lane, stored
    if not is_sparse(view.space):
        for strip in range(view.count):
            measure_strip(view, strip, sites, site, lengths)
        return
    columns = view.space.sparse.by_column
    for lane in range(view.count * STRIP):
        lengths[lane] = INFINITY
    for stored in range(columns.starts[sites.columns[site]], columns.starts[sites.columns[site] + 1]):
        lane = view.lane_of[columns.indices[stored]]
        if lane >= 0:
            lengths[lane] = value_at(&columns, stored)
