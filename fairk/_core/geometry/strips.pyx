"""Points laid out for the scan tiles, in strips of near neighbours that a far site can skip whole."""

from fairk._core.runtime.control cimport OK, Control, Run, check, instruction_set
from fairk._core.geometry.distances cimport Rows, load_strip

import numpy as np

LANES = STRIP
cdef int64_t MOST_FEATURES_TO_SORT = 24  # with more, no order makes a strip small enough to skip


cdef int64_t widest_feature(const Rows* points, const int64_t* rows, const int64_t* order,
                            int64_t count) noexcept nogil:
    cdef int64_t feature, i, widest = 0, step = 1 + count // 64
    cdef double value, low, high, span = -1
    for feature in range(points.width):
        low, high = INFINITY, -INFINITY
        for i in range(count // step):
            value = entry(points, rows[order[i * step]], feature)
            low, high = min(low, value), max(high, value)
        if high - low > span:
            widest, span = feature, high - low
    return widest


cdef void split_at(double* keys, int64_t* order, int64_t count, int64_t middle) noexcept nogil:
    """Hoare's selection, which repeated keys do not slow."""
    cdef int64_t i, j, low = 0, high = count - 1
    cdef size_t state = count
    cdef double pivot
    while low < high:
        state = state * 6364136223846793005ULL + 1
        pivot, i, j = keys[low + (state >> 24) % <size_t>(high - low + 1)], low, high
        while i <= j:
            while keys[i] < pivot:
                i += 1
            while keys[j] > pivot:
                j -= 1
            if i <= j:
                keys[i], keys[j], order[i], order[j] = keys[j], keys[i], order[j], order[i]
                i, j = i + 1, j - 1
        if j < middle:
            low = i
        if middle < i:
            high = j


cdef int sort_in_space(const Rows* points, const int64_t* rows, int64_t* order, int64_t count, double* keys,
                       Control* control) noexcept nogil:
    if count <= STRIP:
        return OK
    cdef int64_t i, feature = widest_feature(points, rows, order, count)
    cdef int64_t middle = (count + STRIP) // (2 * STRIP) * STRIP
    for i in range(count):
        keys[i] = entry(points, rows[order[i]], feature)
    split_at(keys, order, count, middle)
    return ((count > 4096 and check(control)) or sort_in_space(points, rows, order, middle, keys, control)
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


cdef void lay_out(Laid* laid, int64_t strip, double* pivot) noexcept nogil:
    cdef double* values = laid.values + strip * STRIP * laid.width
    cdef double[STRIP] raw
    cdef double total, farthest = 0
    cdef int64_t feature, lane
    load_strip(&laid.space.points, laid.rows + strip * STRIP, STRIP, values)
    for feature in range(laid.width):
        total = 0
        for lane in range(STRIP):
            total += values[feature * STRIP + lane]
        pivot[feature] = total / <double>STRIP
        laid.pivots[(strip // STRIP * laid.width + feature) * STRIP + strip % STRIP] = pivot[feature]
    laid.tiles.within(laid.metric, values, laid.width, pivot, values, raw)
    for lane in range(STRIP):
        farthest = max(farthest, raw[lane])
    laid.radii[strip] = sqrt(farthest) if is_squared(laid) else farthest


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
        cdef int64_t[::1] lanes = np.full(count * STRIP, rows[self.order[n - 1]])
        lanes.base[:n] = np.asarray(rows)[self.order]
        cdef double[::1] store = np.zeros((count + groups) * STRIP * width + count + 8)
        cdef double* values = <double*>((<size_t>&store[0] + 63) & ~<size_t>63)
        self.owners = lanes, store
        self.laid = Laid(space, scan_tiles(instruction_set()), space.metric, width, count, groups, &lanes[0],
                         values, values + count * STRIP * width, values + (count + groups) * STRIP * width)
        with nogil:
            for strip in range(count if width else 0):
                lay_out(&self.laid, strip, &scratch[0])
                if strip % 256 == 255 and status == OK:
                    status = check(&run.control)
                if status != OK:
                    break
        run.finish(status)

    def spread(self, values, spare=0):
        """One value for each of the rows, as one for each lane."""
        lanes = np.full(self.laid.count * STRIP, spare, values.dtype)
        lanes[:len(self.order)] = values[self.order]
        return lanes
