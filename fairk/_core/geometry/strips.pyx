"""Points laid out for the scan tiles, in strips of near neighbours that a far site can skip whole."""

from fairk._core.geometry.distances cimport load_strip
from fairk._core.geometry.metrics cimport is_sparse
from fairk._core.geometry.rows cimport Rows
from fairk._core.geometry.splits cimport split_at_rank
from fairk._core.runtime.arena cimport CACHE_LINE
from fairk._core.runtime.control cimport OK, Control, Run, check, instruction_set
from fairk._core.settings cimport MOST_FEATURES_TO_SORT, NODES_PER_POLL, ROWS_PER_POLL

import numpy as np


cdef int sort_in_space(const Rows* points, const int64_t* rows, int64_t* order, int64_t count, double* keys,
                       Control* control) noexcept nogil:
    """Halve `order` again and again, at multiples of STRIP, so that each strip holds near points."""
    if count <= STRIP:
        return OK
    cdef int64_t middle = (count + STRIP) // (2 * STRIP) * STRIP
    split_at_rank(points, rows, order, count, middle, keys)
    cdef int status = check(control) if count > ROWS_PER_POLL else OK
    return (status or sort_in_space(points, rows, order, middle, keys, control)
            or sort_in_space(points, rows, order + middle, count - middle, keys, control))


def spatial_order(Geometry geometry, const int64_t[::1] rows, Run run):
    """Positions in `rows` in an order that keeps near points together: the leaves of a k-d tree."""
    cdef int64_t[::1] order = np.arange(rows.shape[0])
    cdef double[::1] keys = np.empty(rows.shape[0])
    with nogil:
        status = sort_in_space(&geometry.space.points, &rows[0], &order[0], rows.shape[0], &keys[0],
                               &run.control)
    run.finish(status)
    return order.base


cdef void lay_out(StripView* view, int64_t strip, double* pivot) noexcept nogil:
    """Copy a strip's points, and find its pivot and radius. `pivot` is scratch for one row."""
    cdef double* values = view.values + strip * STRIP * view.width
    cdef double[STRIP] raw
    cdef double total, farthest = 0
    cdef int64_t feature, lane
    load_strip(&view.space.points, view.rows + strip * STRIP, STRIP, values)
    for feature in range(view.width):
        total = 0
        for lane in range(STRIP):
            total += values[feature * STRIP + lane]
        pivot[feature] = total / <double>STRIP
        view.pivots[(strip // STRIP * view.width + feature) * STRIP + strip % STRIP] = pivot[feature]
    view.tiles.within(view.metric, values, view.width, pivot, values, raw)  # only `raw` is wanted: any limits will do
    for lane in range(STRIP):
        farthest = max(farthest, raw[lane])
    view.radii[strip] = length_of(view.metric, farthest)


cdef void list_lanes(const StripView* view, const double* limits, int64_t* ends, int32_t* lanes) noexcept nogil:
    """For each entry of a sparse matrix that is under its lane's limit, write the lane at its column's end, and move
    that end on. `lanes` is NULL to count them only."""
    cdef Compressed rows = view.space.sparse.by_row
    cdef int64_t lane, stored, column
    for lane in range(view.count * STRIP):
        for stored in range(rows.starts[view.rows[lane]], rows.starts[view.rows[lane] + 1]):
            if value_at(&rows, stored) < limits[lane]:
                column = rows.indices[stored]
                if lanes != NULL:
                    lanes[ends[column]] = <int32_t>lane
                ends[column] += 1


cdef class Strips:
    """Some rows (at least one) of a geometry's points. With `sort`, near neighbours share a strip.

    Lane i holds `rows[order[i]]`. The lanes past the last of `order` repeat a point, and must not count.
    """

    def __cinit__(self, Geometry geometry, const int64_t[::1] rows, Run run, bint sort=True):
        cdef const Space* space = &geometry.space
        cdef int64_t strip, n = rows.shape[0], count = (n + STRIP - 1) // STRIP
        cdef int64_t width = space.candidates.width, groups = (count + STRIP - 1) // STRIP
        cdef double[::1] scratch = np.empty(width + 1)
        cdef int status = OK
        sort = sort and 0 < width <= MOST_FEATURES_TO_SORT
        self.geometry, self.order = geometry, spatial_order(geometry, rows, run) if sort else np.arange(n)
        cdef int64_t[::1] lanes = np.full(count * STRIP, rows[<int64_t>self.order[n - 1]])
        lanes.base[:n] = np.asarray(rows)[self.order]
        cdef double[::1] store = np.zeros((count + groups) * STRIP * width + count + CACHE_LINE // sizeof(double))
        cdef double* values = <double*>((<size_t>&store[0] + CACHE_LINE - 1) & ~<size_t>(CACHE_LINE - 1))
        self.owners = lanes, store
        self.view = StripView(
            space=space, tiles=scan_tiles(instruction_set()), metric=space.metric, width=width, count=count,
            groups=groups, rows=&lanes[0], values=values, pivots=values + count * STRIP * width,
            radii=values + (count + groups) * STRIP * width, lane_of=NULL,
            listed=Compressed(starts=NULL, indices=NULL, values=NULL, single=False))
        cdef int32_t[::1] lane_of
        if is_sparse(space):
            lane_of = np.full(space.points.count, -1, np.int32)
            lane_of.base[rows] = np.arange(n)
            self.owners, self.view.lane_of = (*self.owners, lane_of), &lane_of[0]
        if not has_coordinates(space.metric):
            return
        with nogil:
            for strip in range(count):
                lay_out(&self.view, strip, &scratch[0])
                if (strip + 1) % NODES_PER_POLL == 0:
                    status = check(&run.control)
                    if status:
                        break
        run.finish(status)

    def list_under(self, const double[::1] limits):
        """Say that these raw limits, one for each lane, are the only ones that will be asked about. For a sparse
        matrix that makes `strips_in_range` and `lanes_within` fast."""
        if not is_sparse(self.view.space):
            return
        cdef int64_t[::1] ends = np.zeros(self.view.space.candidates.count, np.int64)
        with nogil:
            list_lanes(&self.view, &limits[0], &ends[0], NULL)
        cdef int64_t[::1] starts = np.append(0, np.cumsum(ends))
        cdef int32_t[::1] lanes = np.empty(starts[ends.shape[0]] + 1, np.int32)
        ends[:] = starts[:ends.shape[0]]
        with nogil:
            list_lanes(&self.view, &limits[0], &ends[0], &lanes[0])
        self.lists = starts, lanes
        self.view.listed = Compressed(starts=&starts[0], indices=&lanes[0], values=NULL, single=False)

    def spread(self, values, spare=0):
        """Rearrange one value for each of the rows into one for each lane, with `spare` in the lanes left over."""
        lanes = np.full(self.view.count * STRIP, spare, values.dtype)
        lanes[:len(self.order)] = values[self.order]
        return lanes
