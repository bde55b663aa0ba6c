"""Centre, scale and round the points for the float32 tiles. float_filter.pxd derives the error bound."""

from libc.math cimport expm1, frexp, ldexp
from libc.string cimport memset

from fairk._core.geometry.metrics cimport accumulate, has_coordinates, key_form, length_of
from fairk._core.geometry.rows cimport entry, has_dense_rows, prefetch_row
from fairk._core.geometry.tree cimport box_of
from fairk._core.runtime.arena cimport take
from fairk._core.runtime.control cimport NO_MEMORY, OK, parallel
from fairk._core.runtime.selection cimport Keyed, sort_keyed
from fairk._core.settings cimport (
    DOTS_RATIO, DOTS_SHARE, FEW, ORIGIN_SAMPLE, ORIGIN_SHARE, POINTS_PER_PACKING, PREFETCH_ROWS, REMAINDER_RATIO,
    REMAINDER_SHARE, STORED_FEATURES, STORED_SHARE
)


cdef inline double framed(const FloatFilter* filter, double value, int64_t feature) noexcept nogil:
    """A coordinate, moved to the filter's origin, scaled and clamped."""
    return min(max((value - filter.origin[feature]) * filter.scale, -WIDEST), WIDEST)


cdef inline double store(const FloatFilter* filter, const Rows* rows, int64_t row, float* out, int64_t stride,
                         float factor) noexcept nogil:
    """Round a row x to x', and write factor * x', then |x'|^2, then any remainders, `stride` floats apart.
    Returns the norm of x' in the metric."""
    cdef double value, total = 0
    cdef int64_t f
    for f in range(filter.width):
        value = framed(filter, entry(rows, row, f), f)
        out[f * stride] = factor * <float>value
        total = accumulate(filter.metric, total, <float>value)
        if filter.row > filter.width + 1:
            out[(filter.width + 1 + f) * stride] = <float>(value - <float>value)
    out[filter.width * stride] = <float>total
    return length_of(filter.metric, total)


cdef double store_site(const FloatFilter* filter, const Tree* tree, int64_t position, float* out) noexcept nogil:
    """Write the row at a position of the tree as one of the tiles' `sites`, and return its norm."""
    cdef float factor = -2 if filter.form == DOTS else 1
    if tree.order != filter.all_order or filter.all_blocks == NULL:
        return store(filter, &tree.rows, tree.order[position], out, 1, factor)
    cdef const float* stored = filter.all_blocks + offset_of(filter, position)
    cdef int64_t f
    for f in range(filter.width):
        out[f] = factor * stored[f * BLOCK]
    for f in range(filter.width, filter.row):
        out[f] = stored[f * BLOCK]
    return filter.all_norms[position]


cdef void store_point(const FloatFilter* filter, int64_t position, float* out) noexcept nogil:
    """Write the point at a position to a lane of some other block."""
    if filter.blocks == NULL:
        store(filter, &filter.unpacked.rows, filter.unpacked.order[position], out, BLOCK, 1)
        return
    cdef const float* stored = filter.blocks + offset_of(filter, position)
    cdef int64_t f
    for f in range(filter.row):
        out[f * BLOCK] = stored[f * BLOCK]


cdef double store_box(const FloatFilter* filter, Box box, float* lower, float* upper) noexcept nogil:
    """Write a box's corners as rows of sites, and return the largest norm in it. With that norm, `key_above`
    holds for the box's nearest side as it does for a row."""
    cdef Rows corners = Rows(data=<const char*>box.lower, count=2, width=filter.width,
                             row_stride=<const char*>box.upper - <const char*>box.lower, column_stride=sizeof(double),
                             single=False, directions=NULL)
    cdef double total = 0
    cdef int64_t f
    store(filter, &corners, 0, lower, 1, 1)
    store(filter, &corners, 1, upper, 1, 1)
    for f in range(filter.width):
        total = accumulate(filter.metric, total, max(upper[f], -lower[f]))
    return length_of(filter.metric, total)


cdef void choose_frame(FloatFilter* filter, const Tree* points, const Tree* candidates) noexcept nogil:
    """Set the origin and the scale. The origin is a sample's median, which no outlier moves. The largest coordinate
    becomes about 2^40, unless that would make the sample's spread less than 1: then outliers are clamped instead."""
    cdef Keyed[ORIGIN_SAMPLE] sample
    cdef int64_t f, j, n = points.rows.count, size = min(n, ORIGIN_SAMPLE, max(5, n // ORIGIN_SHARE))
    cdef Box ours = box_of(points, 0), theirs = box_of(candidates, 0)
    cdef double largest = 0, spread = 0, middle
    cdef int exponent
    for f in range(filter.width):
        for j in range(size):
            sample[j] = Keyed(entry(&points.rows, points.order[(2 * j + 1) * n // (2 * size)], f), 0)
        sort_keyed(sample, size)
        filter.origin[f] = middle = sample[size // 2].value
        largest = max(largest, max(ours.upper[f], theirs.upper[f]) - middle,
                      middle - min(ours.lower[f], theirs.lower[f]))
        spread = max(spread, sample[3 * size // 4].value - sample[size // 4].value)
    frexp(min(largest, ldexp(spread, 40)) if spread else largest, &exponent)
    filter.scale = ldexp(1, min(40 - exponent, 900))
    filter.floor = ldexp(1, -50) + (1e-150 * filter.scale if filter.form == SQUARES else 0)


cdef double blurred_share(const FloatFilter* filter, const Tree* points, double ratio) noexcept nogil:
    """The share of the points whose leaf is over `ratio` times its own size from the origin."""
    cdef int64_t node, f, blurred = 0
    cdef double far
    for node in range(points.count):
        if not points.nodes[node].left and points.nodes[node].size > 0:
            far = 0
            for f in range(filter.width):
                far = accumulate(filter.metric, far, box_of(points, node).lower[f] - filter.origin[f])
            if length_of(filter.metric, far) > ratio * points.nodes[node].size:
                blurred += points.nodes[node].stop - points.nodes[node].start
    return <double>blurred / points.rows.count


cdef void choose_precision(FloatFilter* filter, const Tree* points) noexcept nogil:
    """Choose how keys are summed. Dot products take half the work of differences, and split differences twice that
    work. Take the cheapest whose error is small beside nearly every leaf."""
    cdef bint split = blurred_share(filter, points, REMAINDER_RATIO) > REMAINDER_SHARE
    filter.row = (1 + split) * filter.width + 1
    filter.storing = ldexp(1, -45 if split else -23)
    filter.gamma = expm1(ldexp(filter.width + (12 if split else 6), -24))
    if (not split and filter.form == SQUARES and filter.width > FEW
            and blurred_share(filter, points, DOTS_RATIO) <= DOTS_SHARE):
        filter.form = DOTS


cdef struct Packing:
    FloatFilter* filter
    float* squares  # NULL if the blocks are stored
    float* scratch  # a row for each worker


cdef int pack_task(void* context, int64_t item, int worker) noexcept nogil:
    """Find some points' norms, and store either the points or their squared norms."""
    cdef Packing packing = (<Packing*>context)[0]
    cdef FloatFilter filter = packing.filter[0]
    cdef Rows rows = filter.unpacked.rows
    cdef const int64_t* order = filter.unpacked.order
    cdef float* rounded = packing.scratch + worker * (filter.row + BLOCK)
    cdef int64_t position
    for position in range(item * POINTS_PER_PACKING, min((item + 1) * POINTS_PER_PACKING, rows.count)):
        prefetch_row(&rows, order[min(position + PREFETCH_ROWS, rows.count - 1)])
        if filter.blocks == NULL:
            filter.norms[position] = <float>store(&filter, &rows, order[position], rounded, 1, 1)
            packing.squares[position] = rounded[filter.width]
        else:
            filter.norms[position] = <float>store(&filter, &rows, order[position],
                                                  filter.blocks + offset_of(&filter, position), BLOCK, 1)
    return OK


cdef float* allocate_points(FloatFilter* filter, const Tree* points, Arena* arena) noexcept nogil:
    """Make room for the points' norms, and for their blocks if they are few enough. If not, returns room for their
    squared norms."""
    cdef int64_t n = points.rows.count
    cdef bint is_stored = n <= filter.most_stored
    cdef float* squares = NULL if is_stored else <float*>take(arena, n, sizeof(float))
    filter.norms = <float*>take(arena, n, sizeof(float))
    filter.blocks = <float*>take(arena, (n + BLOCK) * filter.row, sizeof(float)) if is_stored else NULL
    filter.unpacked = Unpacked(rows=points.rows, order=points.order, origin=filter.origin, scale=filter.scale,
                               squares=squares)
    return squares


cdef int build_filter(FloatFilter* filter, int metric, const Tree* points, const Tree* candidates,
                      int64_t stored_floats, Arena* arena, Control* control) noexcept nogil:
    """Prepare the points for the float32 tiles, in a frame that suits the candidates too. The arena owns it all.
    A copy of wide points is stored only if it takes no more than `stored_floats`, or is of a small sample."""
    cdef int64_t n = points.rows.count, width = points.rows.width
    memset(filter, 0, sizeof(FloatFilter))
    filter.metric, filter.form, filter.width, filter.row, filter.scale = metric, key_form(metric), width, 1, 1
    filter.most_stored, filter.all_order = n, points.order
    filter.origin = <double*>take(arena, width, sizeof(double))
    if arena.failed:
        return NO_MEMORY
    if not has_coordinates(metric):
        filter.norms = <float*>take(arena, n, sizeof(float))
        return NO_MEMORY if arena.failed else OK
    choose_frame(filter, points, candidates)
    choose_precision(filter, points)
    if width > STORED_FEATURES and has_dense_rows(&points.rows):
        filter.most_stored = max(stored_floats // filter.row, n // STORED_SHARE)
    cdef Packing packing = Packing(filter=filter, squares=allocate_points(filter, points, arena),
                                   scratch=<float*>take(arena, control.workers * (filter.row + BLOCK), sizeof(float)))
    if arena.failed:
        return NO_MEMORY
    filter.all_blocks, filter.all_norms = filter.blocks, filter.norms
    return parallel(control, pack_task, &packing, (n + POINTS_PER_PACKING - 1) // POINTS_PER_PACKING, 2.0 * n * width)


cdef void narrow_filter(FloatFilter* filter, const Tree* points, const int64_t* sources, Arena* arena) noexcept nogil:
    """Turn a copy of a filter into that of its points at these positions, whose tree is `points`. The caller checks
    `arena.failed`."""
    cdef FloatFilter whole = filter[0]
    cdef float* squares = allocate_points(filter, points, arena)
    cdef int64_t position
    if arena.failed:
        return
    for position in range(points.rows.count):
        filter.norms[position] = whole.norms[sources[position]]
        if filter.blocks == NULL:
            squares[position] = whole.unpacked.squares[sources[position]]
        else:
            store_point(&whole, sources[position], filter.blocks + offset_of(&whole, position))
