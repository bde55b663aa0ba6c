"""Centre, scale and round the points for the float32 tiles. panel.pxd derives the error bound."""

from libc.math cimport expm1, frexp, ldexp

from fairk._core.runtime.control cimport NO_MEMORY, OK, parallel, take
from fairk._core.runtime.selection cimport Pair, sort_pairs
from fairk._core.geometry.distances cimport CHEBYSHEV, MANHATTAN, MATRIX, Rows, accumulate, conclude, entry, prefetch_row
from fairk._core.geometry.tree cimport box_of

cdef enum:
    SAMPLE = 63
    BATCH = 2048  # points packed between looks for Ctrl-C

cdef double WIDEST = 2.0 ** 41  # of a stored coordinate, so that keys are finite


cdef inline double framed(const Panel* panel, double value, int64_t feature) noexcept nogil:
    return min(max((value - panel.origin[feature]) * panel.scale, -WIDEST), WIDEST)


cdef inline double store(const Panel* panel, const Rows* rows, int64_t row, float* out, int64_t stride,
                         float factor) noexcept nogil:
    """Write factor * x', then |x'|^2, then any remainders. Returns the norm of x' in the metric."""
    cdef double value, total = 0
    cdef int64_t f
    for f in range(panel.width):
        value = framed(panel, entry(rows, row, f), f)
        out[f * stride] = factor * <float>value
        total = accumulate(panel.metric, total, <float>value)
        if panel.row > panel.width + 1:
            out[(panel.width + 1 + f) * stride] = <float>(value - <float>value)
    out[panel.width * stride] = <float>total
    return conclude(panel.metric, total)


cdef double store_site(const Panel* panel, const Tree* tree, int64_t position, float* out) noexcept nogil:
    """Write a row of the tiles' `sites`, and return its norm."""
    return store(panel, &tree.rows, tree.order[position], out, 1, -2 if panel.form == DOTS else 1)


cdef double store_box(const Panel* panel, Box box, float* lower, float* upper) noexcept nogil:
    """Write a box's corners as rows of sites, and return the largest norm in it. With that norm, `key_above`
    holds for the box's nearest side as it does for a row."""
    cdef Rows corners = Rows(<const char*>box.lower, 2, panel.width, <const char*>box.upper - <const char*>box.lower,
                             sizeof(double), False)
    cdef double total = 0
    cdef int64_t f
    store(panel, &corners, 0, lower, 1, 1)
    store(panel, &corners, 1, upper, 1, 1)
    for f in range(panel.width):
        total = accumulate(panel.metric, total, max(upper[f], -lower[f]))
    return conclude(panel.metric, total)


cdef void choose_frame(Panel* panel, const Tree* points, const Tree* candidates) noexcept nogil:
    """The origin is a sample's median, which no outlier moves. The largest coordinate becomes about 2^40,
    unless that would make the sample's spread less than 1: then outliers are clamped instead."""
    cdef Pair[SAMPLE] sample
    cdef int64_t f, j, n = points.rows.count, size = min(n, SAMPLE)
    cdef Box ours = box_of(points, 0), theirs = box_of(candidates, 0)
    cdef double largest = 0, spread = 0, middle
    cdef int exponent
    for f in range(panel.width):
        for j in range(size):
            sample[j] = Pair(entry(&points.rows, points.order[(2 * j + 1) * n // (2 * size)], f), 0)
        sort_pairs(sample, size)
        panel.origin[f] = middle = sample[size // 2].value
        largest = max(largest, max(ours.upper[f], theirs.upper[f]) - middle,
                      middle - min(ours.lower[f], theirs.lower[f]))
        spread = max(spread, sample[3 * size // 4].value - sample[size // 4].value)
    frexp(min(largest, ldexp(spread, 40)) if spread else largest, &exponent)
    panel.scale = ldexp(1, min(40 - exponent, 900))
    panel.floor = ldexp(1, -50) + (1e-150 * panel.scale if panel.form == SQUARES else 0)


cdef double blurred_share(const Panel* panel, const Tree* points, double ratio) noexcept nogil:
    """The share of the points whose leaf is over `ratio` times its own size from the origin."""
    cdef int64_t node, f, blurred = 0
    cdef double far
    for node in range(points.count):
        if not points.nodes[node].left and points.nodes[node].size > 0:
            far = 0
            for f in range(panel.width):
                far = accumulate(panel.metric, far, box_of(points, node).lower[f] - panel.origin[f])
            if conclude(panel.metric, far) > ratio * points.nodes[node].size:
                blurred += points.nodes[node].stop - points.nodes[node].start
    return <double>blurred / points.rows.count


cdef void choose_precision(Panel* panel, const Tree* points) noexcept nogil:
    """Dot products take half the work of differences, and split differences twice that work. Take the cheapest
    that keeps nearly every leaf sharp."""
    cdef bint split = blurred_share(panel, points, 1 << 15) > 1.0 / 32
    panel.row = (1 + split) * panel.width + 1
    panel.storing = ldexp(1, -45 if split else -23)
    panel.gamma = expm1(ldexp(panel.width + (12 if split else 6), -24))
    if not split and panel.form == SQUARES and panel.width >= 5 and blurred_share(panel, points, 8) <= 1.0 / 16:
        panel.form = DOTS


cdef struct Packing:
    Panel* panel
    const Tree* points


cdef int pack_task(void* context, int64_t item, int worker) noexcept nogil:
    cdef Panel panel = (<Packing*>context).panel[0]
    cdef Tree points = (<Packing*>context).points[0]
    cdef int64_t position
    for position in range(item * BATCH, min((item + 1) * BATCH, points.rows.count)):
        prefetch_row(&points.rows, points.order[min(position + 24, points.rows.count - 1)])
        panel.norms[position] = <float>store(
            &panel, &points.rows, points.order[position],
            panel.blocks + position // BLOCK * BLOCK * panel.row + position % BLOCK, BLOCK, 1)
    return OK


cdef int build_panel(Panel* panel, int metric, const Tree* points, const Tree* candidates, Arena* arena,
                     Control* control) noexcept nogil:
    cdef int64_t n = points.rows.count, width = points.rows.width
    cdef Packing packing = Packing(panel, points)
    panel[0] = Panel(metric, SQUARES, width, 1, NULL, 1, 0, 0, 0, NULL, NULL)
    if metric == MANHATTAN or metric == MATRIX:
        panel.form = SUMS
    elif metric == CHEBYSHEV:
        panel.form = MAXIMA
    panel.origin = <double*>take(arena, width, sizeof(double))
    panel.norms = <float*>take(arena, n, sizeof(float))
    if arena.failed or metric == MATRIX:
        return NO_MEMORY if arena.failed else OK
    choose_frame(panel, points, candidates)
    choose_precision(panel, points)
    panel.blocks = <float*>take(arena, (n + BLOCK) * panel.row, sizeof(float))
    if arena.failed:
        return NO_MEMORY
    return parallel(control, pack_task, &packing, (n + BATCH - 1) // BATCH, 2.0 * n * width)
