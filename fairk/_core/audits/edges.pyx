"""The edges of the shortfall's flows: which centres each point has within a radius, as a mask.

They are found from the root of the points' tree down, and only as far as they are asked for. A box decides most
centres for all its points, so only those near the edge of a centre's ball are measured. Masks are kept until the
radius changes.
"""

from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy, memset

from fairk._core.audits.flow cimport __builtin_ctzll, bit_of, words_for
from fairk._core.audits.radii cimport Span, lanes_between, lanes_within, span_of
from fairk._core.geometry.distances cimport STRIP, load_strip, site_distance
from fairk._core.geometry.metrics cimport greatest_distance, has_coordinates, is_sparse
from fairk._core.geometry.rows cimport Box, Rows, __builtin_prefetch, dense_rows, entry, prefetch_row, rows_from
from fairk._core.geometry.sparse cimport length_of_line, value_at
from fairk._core.geometry.tables cimport tabulate
from fairk._core.geometry.tree cimport Node, Tree, box_of
from fairk._core.runtime.arena cimport release, take
from fairk._core.runtime.control cimport NO_MEMORY, OK
from fairk._core.settings cimport CACHED_COORDINATES, PREFETCH_ROWS, SEVERAL, TABULATED_ROWS

cdef enum:
    LAST_CODE = 65535
    DROPPED_BITS = 41  # of a float64: the codes keep 11 bits of its fraction, and so span 32 powers of two


cdef inline int64_t bits_of(double value) noexcept nogil:
    cdef int64_t bits
    memcpy(&bits, &value, sizeof(double))
    return bits


cdef inline uint16_t code_of(const Edges* edges, double distance) noexcept nogil:
    """Sixteen bits that never fall as the distance grows. So two distances need comparing only if theirs are equal."""
    cdef int64_t steps = (bits_of(edges.top) - bits_of(max(distance, 0) + 0.0)) >> DROPPED_BITS
    return <uint16_t>(LAST_CODE - min(max(steps, 0), <int64_t>LAST_CODE))


cdef int code_distances(Edges* edges, Arena* arena, Control* control) noexcept nogil:
    """Fill in `codes`, a few rows at a time."""
    cdef int64_t j, start = 0, count = edges.centers.count, n = edges.space.points.count
    cdef Rows vectors = dense_rows(edges.centers.vectors, count, edges.space.points.width)
    cdef Arena scratch = Arena(newest=NULL, failed=False)
    cdef double* entries = <double*>take(&scratch, min(n, TABULATED_ROWS) * count, sizeof(double))
    cdef Space part = edges.space
    edges.codes = <uint16_t*>take(arena, n * count, sizeof(uint16_t))
    cdef int status = NO_MEMORY if arena.failed or scratch.failed else OK
    while count and start < n and status == OK:
        part.points = rows_from(&edges.space.points, start, TABULATED_ROWS)
        status = tabulate(&part, &vectors, entries, control)
        for j in range(part.points.count * count):
            edges.codes[start * count + j] = code_of(edges, entries[j])
        start += TABULATED_ROWS
    release(&scratch)
    return status


cdef int list_centers(Edges* edges, Arena* arena) noexcept nogil:
    """Fill in `stored`: the centres' columns of a sparse matrix, turned into rows."""
    cdef Compressed columns = edges.space.sparse.by_column
    cdef const int64_t* chosen = edges.centers.columns
    cdef int64_t center, stored, row, total = 0, n = edges.space.points.count
    for center in range(edges.centers.count):
        total += length_of_line(&columns, chosen[center])
    cdef int64_t* starts = <int64_t*>take(arena, n + 2, sizeof(int64_t))
    cdef int32_t* indices = <int32_t*>take(arena, total, sizeof(int32_t))
    cdef double* values = <double*>take(arena, total, sizeof(double))
    if arena.failed:
        return NO_MEMORY
    for center in range(edges.centers.count):
        for stored in range(columns.starts[chosen[center]], columns.starts[chosen[center] + 1]):
            starts[columns.indices[stored] + 2] += 1
    for row in range(n):  # starts[row + 1] becomes the row's start, and moves to its end as the row fills
        starts[row + 2] += starts[row + 1]
    for center in range(edges.centers.count):
        for stored in range(columns.starts[chosen[center]], columns.starts[chosen[center] + 1]):
            row = columns.indices[stored]
            indices[starts[row + 1]], values[starts[row + 1]] = <int32_t>center, value_at(&columns, stored)
            starts[row + 1] += 1
    edges.stored = Compressed(starts=starts, indices=indices, values=values, single=False)
    return OK


cdef int prepare_edges(Edges* edges, const Index* index, const Index* searched, const Sites* centers, Arena* arena,
                       Control* control) noexcept nogil:
    """Make room for the points of `searched`, which is `index` or its table. The caller sets the radius."""
    cdef const Tree* tree = &searched.points
    cdef int64_t j, words = words_for(centers.count), width = tree.rows.width
    edges.index, edges.space, edges.centers, edges.words = searched, index.space, centers[0], words
    edges.uses_boxes = 0 < width <= max(SEVERAL, centers.count)
    edges.codes, edges.slots = NULL, 1
    if searched.filter.blocks != NULL:
        edges.slots += min(tree.rows.count, CACHED_COORDINATES // width) // STRIP
    edges.sure = <uint64_t*>take(arena, tree.count * words, sizeof(uint64_t))
    edges.doubtful = <uint64_t*>take(arena, tree.count * words, sizeof(uint64_t))
    edges.of_point = <uint64_t*>take(arena, tree.rows.count * words, sizeof(uint64_t))
    edges.children_at = <double*>take(arena, tree.count, sizeof(double))
    edges.strips = <double*>take(arena, edges.slots * STRIP * width, sizeof(double))
    edges.held = <int64_t*>take(arena, edges.slots, sizeof(int64_t))
    if arena.failed:
        return NO_MEMORY
    for j in range(tree.count):
        edges.children_at[j] = -1
    for j in range(centers.count):
        edges.doubtful[j >> 6] |= bit_of(j)
    if is_sparse(&index.space):
        return list_centers(edges, arena)
    # Every radius compares the distances to the centres. Keep them where no boxes help, and they take little room.
    if has_coordinates(index.space.metric) and not edges.uses_boxes:
        edges.top = greatest_distance(&index.space, box_of(&index.points, 0), box_of(&index.candidates, 0))
        return code_distances(edges, arena, control)
    return OK


cdef const double* strip_at(Edges* edges, int64_t start) noexcept nogil:
    """The points from a position on, which is a multiple of STRIP, as the tiles read them."""
    cdef const Tree* tree = &edges.index.points
    cdef int64_t j, number = start // STRIP, slot = number % edges.slots, lanes = min(STRIP, tree.rows.count - start)
    cdef double* strip = edges.strips + slot * STRIP * tree.rows.width
    if edges.held[slot] != number + 1:
        for j in range(start, start + lanes):
            prefetch_row(&tree.rows, tree.order[j])
        load_strip(&tree.rows, tree.order + start, lanes, strip)
        edges.held[slot] = number + 1
    return strip


cdef void find_edges_of_node(Edges* edges, int64_t node, int64_t parent) noexcept nogil:
    cdef Box site, box = box_of(&edges.index.points, node)
    cdef int64_t word, words = edges.words, width = edges.index.points.rows.width
    cdef uint64_t bit, centers, sure, possible
    cdef Span span
    for word in range(words):
        centers, sure, possible = edges.doubtful[parent * words + word], 0, 0
        while centers:
            site.lower = site.upper = edges.centers.vectors + (64 * word + __builtin_ctzll(centers)) * width
            span, bit = span_of(edges.space.metric, width, box, site), centers & -centers
            sure |= bit & -<uint64_t>(span.far <= edges.radius.below)
            possible |= bit & -<uint64_t>(span.near <= edges.radius.above)
            centers ^= bit
        edges.sure[node * words + word] = edges.sure[parent * words + word] | sure
        edges.doubtful[node * words + word] = possible & ~sure


cdef void measure_strip(Edges* edges, int64_t leaf, int64_t start) noexcept nogil:
    """Find the masks of a leaf's points in the strip at a position. Only its doubtful centres are measured."""
    cdef const Node* here = &edges.index.points.nodes[leaf]
    cdef int64_t first = max(here.start - start, 0), stop = min(here.stop - start, STRIP)
    cdef const double* strip = strip_at(edges, start)
    cdef double[STRIP] raw
    cdef uint64_t[STRIP] masks
    cdef int64_t lane, word, center, words = edges.words
    cdef uint64_t centers
    cdef uint32_t near
    for word in range(words):
        centers = edges.doubtful[leaf * words + word]
        for lane in range(STRIP):
            masks[lane] = edges.sure[leaf * words + word]
        while centers:
            center, centers = 64 * word + __builtin_ctzll(centers), centers & (centers - 1)
            near = lanes_within(&edges.space, strip, edges.centers.vectors + center * edges.space.points.width,
                                &edges.radius, lanes_between(first, stop), raw)
            edges.radius.tiles.add(near, <int64_t>bit_of(center), <int64_t*>masks)
        for lane in range(first, stop):
            edges.of_point[(start + lane) * words + word] = masks[lane]


cdef void read_table(Edges* edges) noexcept nogil:
    """Find every point's mask from a dense matrix."""
    cdef Rows matrix = edges.space.points
    cdef const int64_t* rows = edges.index.points.order
    cdef int64_t position, word, center
    cdef double radius = edges.radius.distance
    cdef uint64_t mask
    for position in range(matrix.count):
        prefetch_row(&matrix, rows[min(position + PREFETCH_ROWS, matrix.count - 1)])
        for word in range(edges.words):
            mask = 0
            for center in range(min(64 * word + 64, edges.centers.count) - 1, 64 * word - 1, -1):
                mask = 2 * mask + (entry(&matrix, rows[position], edges.centers.columns[center]) <= radius)
            edges.of_point[position * edges.words + word] = mask


cdef void read_codes(Edges* edges) noexcept nogil:
    """Find every point's mask from the codes, and measure the few pairs that have the radius's own."""
    cdef const int64_t* rows = edges.index.points.order
    cdef int64_t position, word, center, n = edges.space.points.count, count = edges.centers.count
    cdef double radius = edges.radius.distance
    cdef uint16_t code = code_of(edges, radius)
    cdef const uint16_t* codes
    cdef uint64_t mask
    for position in range(n):
        __builtin_prefetch(edges.codes + rows[min(position + PREFETCH_ROWS, n - 1)] * count)
        codes = edges.codes + rows[position] * count
        for word in range(edges.words):
            mask = 0
            for center in range(min(64 * word + 64, count) - 1, 64 * word - 1, -1):
                mask = 2 * mask + (codes[center] < code)
                if codes[center] == code:
                    mask += site_distance(&edges.space, rows[position], &edges.centers, center) <= radius
            edges.of_point[position * edges.words + word] = mask


cdef void find_edges_under(Edges* edges, int64_t node) noexcept nogil:
    """Given a node's masks, find those of its children, or if it is a leaf those of its points."""
    cdef const Node* here = &edges.index.points.nodes[node]
    cdef int64_t number
    if edges.children_at[node] == edges.radius.distance:
        return
    edges.children_at[node] = edges.radius.distance
    if not is_leaf(edges, node):
        find_edges_of_node(edges, here.left, node)
        find_edges_of_node(edges, here.left + 1, node)
    elif edges.codes != NULL:
        read_codes(edges)
    elif not has_coordinates(edges.space.metric):
        read_table(edges)
    else:
        for number in range(here.start // STRIP, (here.stop + STRIP - 1) // STRIP):
            measure_strip(edges, node, number * STRIP)


cdef void find_edges_of_row(Edges* edges, int64_t row) noexcept nogil:
    """Find one point's mask from a sparse matrix, where positions are rows."""
    cdef Compressed centers = edges.stored
    cdef uint64_t* mask = edges.of_point + row * edges.words
    cdef int64_t stored, center
    memset(mask, 0, edges.words * sizeof(uint64_t))
    for stored in range(centers.starts[row], centers.starts[row + 1]):
        center = centers.indices[stored]
        mask[center >> 6] |= <uint64_t>(value_at(&centers, stored) <= edges.radius.distance) << (center & 63)
