"""A k-d tree that splits by value, so that copies of a row end in one leaf however many they are.

The rows and columns of a matrix have no coordinates: their tree has width 0 and is split by position.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memchr, memcpy, memset

from fairk._core.geometry.metrics cimport greatest_length, has_coordinates
from fairk._core.geometry.rows cimport enclose, entry
from fairk._core.geometry.splits cimport skew_position, split_by_value
from fairk._core.runtime.arena cimport release, take
from fairk._core.runtime.control cimport NO_MEMORY, OK, check, parallel
from fairk._core.settings cimport FEATURE_DEPTH, NODES_PER_POLL, ROWS_PER_POLL, VALUE_DEPTH

cdef enum:
    HASH_BITS = 10  # a leaf's rows fill an eighth of such a table

cdef struct Part:  # of the tree's order, and a node to be
    int64_t start
    int64_t count
    int depth

cdef struct Builder:
    Rows rows
    int64_t capacity  # of a leaf
    int64_t* order
    int64_t* spare  # scratch for the splits
    uint8_t* cuts  # by position: 1 + the depth of the node whose right child starts there, or 0
    Part* parts  # those of this round
    Part* halves  # two for each, which are left empty if it is finished


cdef void split(const Builder* builder, Part part, Part* halves) noexcept nogil:
    """Divide a part, unless it is within capacity or holds copies of one row. The halves of a large one are left for
    the next round, and those of a small one are divided in turn."""
    cdef int64_t under = part.count // 2
    if part.count <= builder.capacity:
        return
    if builder.rows.width and part.depth < VALUE_DEPTH:
        under = split_by_value(&builder.rows, builder.order + part.start, part.count, part.depth >= FEATURE_DEPTH,
                               builder.spare + part.start)
        if under == 0:
            return
    builder.cuts[part.start + under] = part.depth + 1
    cdef Part left = Part(start=part.start, count=under, depth=part.depth + 1)
    cdef Part right = Part(start=part.start + under, count=part.count - under, depth=part.depth + 1)
    if part.count > ROWS_PER_POLL:
        halves[0], halves[1] = left, right
    else:
        split(builder, left, NULL)
        split(builder, right, NULL)


cdef int split_task(void* context, int64_t item, int worker) noexcept nogil:
    cdef const Builder* builder = <Builder*>context
    builder.halves[2 * item].count = builder.halves[2 * item + 1].count = 0
    split(builder, builder.parts[item], builder.halves + 2 * item)
    return OK


cdef int split_all(Builder* builder, Control* control) noexcept nogil:
    """Fill in the order and the cuts. Threads share out the parts of each round."""
    cdef int64_t j, listed, count = 1
    cdef int status = OK
    for j in range(builder.rows.count):
        builder.order[j] = j
    builder.parts[0] = Part(start=0, count=builder.rows.count, depth=0)
    while count:
        status = parallel(control, split_task, builder, count, 4.0 * count * builder.parts[0].count)
        if status:  # some halves are then an earlier round's, and all might not fit in `parts`
            break
        listed, count = 2 * count, 0
        for j in range(listed):
            if builder.halves[j].count:
                builder.parts[count] = builder.halves[j]
                count += 1
    return status


cdef void add_children(Tree* tree, const uint8_t* cuts, int64_t node, int depth) noexcept nogil:
    """Add the nodes that the cuts make under this one."""
    cdef Node* here = &tree.nodes[node]
    cdef const uint8_t* cut = <const uint8_t*>memchr(cuts + here.start, depth + 1, here.stop - here.start)
    if cut == NULL:
        return
    here.left = tree.count
    tree.count += 2
    tree.nodes[here.left] = Node(start=here.start, stop=cut - cuts, left=0, first=0, size=0)
    tree.nodes[here.left + 1] = Node(start=cut - cuts, stop=here.stop, left=0, first=0, size=0)
    add_children(tree, cuts, here.left, depth + 1)
    add_children(tree, cuts, here.left + 1, depth + 1)


cdef int measure_nodes(Tree* tree, int metric, Control* control) noexcept nogil:
    """Fill in each node's box, size and lowest row, from the leaves up."""
    cdef int64_t node, f, width = tree.rows.width
    cdef Node* here
    cdef double* corners
    cdef Box left, right
    cdef int status = OK
    for node in range(tree.count - 1, -1, -1):
        here, corners = &tree.nodes[node], tree.boxes + 2 * node * width
        if here.left:
            left, right = box_of(tree, here.left), box_of(tree, here.left + 1)
            for f in range(width):
                corners[f] = min(left.lower[f], right.lower[f])
                corners[width + f] = max(left.upper[f], right.upper[f])
            here.first = min(tree.nodes[here.left].first, tree.nodes[here.left + 1].first)
        else:
            enclose(&tree.rows, tree.order + here.start, here.stop - here.start, corners)
            here.first = tree.order[here.start]
        here.size = INFINITY
        if has_coordinates(metric):
            here.size = greatest_length(metric, width, box_of(tree, node), box_of(tree, node))
        if (node + 1) % NODES_PER_POLL == 0:
            status = check(control)
            if status:
                break
    return status


cdef int build_tree(Tree* tree, const Rows* rows, int metric, int64_t capacity, Arena* arena,
                    Control* control) noexcept nogil:
    """Build a tree whose leaves hold at most `capacity` rows, or any number of copies of one. The arena owns it."""
    cdef Arena scratch = Arena(newest=NULL, failed=False)
    cdef int64_t i, nodes = 1, most_parts = 2 * (rows.count // ROWS_PER_POLL + 1)
    cdef Builder builder = Builder(
        rows=rows[0], capacity=capacity, order=<int64_t*>take(arena, rows.count, sizeof(int64_t)),
        spare=<int64_t*>take(&scratch, rows.count, sizeof(int64_t)), cuts=<uint8_t*>take(&scratch, rows.count, 1),
        parts=<Part*>take(&scratch, most_parts, sizeof(Part)),
        halves=<Part*>take(&scratch, 2 * most_parts, sizeof(Part)))
    cdef int status = NO_MEMORY if arena.failed or scratch.failed else split_all(&builder, control)
    if status == OK:
        for i in range(rows.count):
            nodes += 2 * (builder.cuts[i] > 0)
        tree[0] = Tree(rows=rows[0], count=1, nodes=<Node*>take(arena, nodes, sizeof(Node)),
                       boxes=<double*>take(arena, 2 * nodes * rows.width, sizeof(double)), order=builder.order)
        status = NO_MEMORY if arena.failed else OK
    if status == OK:
        tree.nodes[0].stop = rows.count
        add_children(tree, builder.cuts, 0, 0)
    release(&scratch)
    return status or measure_nodes(tree, metric, control)


cdef int64_t narrow_node(Tree* tree, const Tree* whole, int64_t node, const int64_t* sources,
                         int64_t start) noexcept nogil:
    """Give a node and those under it their positions in a narrowed tree, from `start` on. Returns where they stop."""
    cdef const Node* here = &whole.nodes[node]
    cdef int64_t stop = start
    if here.left:
        stop = narrow_node(tree, whole, here.left + 1, sources, narrow_node(tree, whole, here.left, sources, start))
    while stop < tree.rows.count and sources[stop] < here.stop:
        tree.order[stop] = whole.order[sources[stop]]
        stop += 1
    tree.nodes[node] = Node(start=start, stop=stop, left=here.left, first=here.first, size=here.size)
    return stop


cdef void narrow_tree(Tree* tree, const int64_t* sources, int64_t count, Arena* arena) noexcept nogil:
    """Turn a copy of a tree into that of its rows at these ascending positions. Rows keep their numbers and nodes
    their boxes, so some nodes may be empty. The caller checks `arena.failed`."""
    cdef Tree whole = tree[0]
    tree.rows.count = count
    tree.order = <int64_t*>take(arena, count, sizeof(int64_t))
    tree.nodes = <Node*>take(arena, tree.count, sizeof(Node))
    if not arena.failed:
        narrow_node(tree, &whole, 0, sources, 0)


cdef inline bint are_equal(const Rows* rows, int64_t a, int64_t b) noexcept nogil:
    cdef int64_t f
    for f in range(rows.width):
        if entry(rows, a, f) != entry(rows, b, f):
            return False
    return True


cdef inline size_t hash_of(const Rows* rows, int64_t row) noexcept nogil:
    """A slot in a table of 2^HASH_BITS, the same for equal rows."""
    cdef double position = skew_position(rows, row) + 0.0  # which makes -0 into 0
    cdef uint64_t bits
    memcpy(&bits, &position, sizeof(double))
    return ((bits ^ (bits >> 32)) * 11400714819323198485ULL) >> (64 - HASH_BITS)


cdef int64_t distinct_rows(const Tree* tree, int64_t leaf, int64_t* positions) noexcept nogil:
    """List the positions of a leaf's rows, without later copies of any. Returns how many, at most LEAF.
    The columns of a matrix all count as distinct."""
    cdef const Node* node = &tree.nodes[leaf]
    cdef uint8_t[1 << HASH_BITS] slots  # 1 + a place in `positions`, or 0
    cdef int64_t position, row, count = 0
    cdef size_t slot
    memset(slots, 0, sizeof(slots))
    for position in range(node.start, distinct_stop(node)):
        if tree.rows.width:
            row = tree.order[position]
            slot = hash_of(&tree.rows, row)
            while slots[slot] and not are_equal(&tree.rows, row, tree.order[positions[slots[slot] - 1]]):
                slot = (slot + 1) % sizeof(slots)
            if slots[slot]:
                continue
            slots[slot] = count + 1
        positions[count] = position
        count += 1
    return count
