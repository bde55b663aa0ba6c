"""A k-d tree that splits by value, so that copies of a row end in one leaf however many they are.

The rows and columns of a matrix have no coordinates: their tree has width 0 and is split by position.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint8_t, uint64_t
from libc.stdlib cimport free, malloc, realloc
from libc.string cimport memcpy, memset

from fairk._core.geometry.metrics cimport greatest_length, has_coordinates
from fairk._core.geometry.rows cimport enclose, entry
from fairk._core.geometry.splits cimport skew_position, split_by_value
from fairk._core.runtime.arena cimport take
from fairk._core.runtime.control cimport NO_MEMORY, OK, check
from fairk._core.settings cimport FEATURE_DEPTH, NODES_PER_POLL, ROWS_PER_POLL, VALUE_DEPTH

cdef enum:
    HASH_BITS = 10  # a leaf's rows fill an eighth of such a table

cdef struct Builder:
    Rows rows
    int64_t capacity  # of a leaf
    int64_t* order
    int64_t* spare  # scratch for a split
    Node* nodes
    int64_t count
    int64_t room  # for nodes
    Control* control


cdef inline Node new_leaf(int64_t start, int64_t stop) noexcept nogil:
    return Node(start=start, stop=stop, left=0, first=0, size=0)


cdef int split(Builder* builder, int64_t node, int depth) noexcept nogil:
    """Divide a node, and its children in turn, until each leaf is within capacity or holds copies of one row."""
    cdef int64_t start = builder.nodes[node].start, count = builder.nodes[node].stop - start
    cdef int64_t under = count // 2, left = builder.count
    cdef Node* nodes
    if count <= builder.capacity:
        return OK
    if builder.rows.width and depth < VALUE_DEPTH:
        under = split_by_value(&builder.rows, builder.order + start, count, depth >= FEATURE_DEPTH, builder.spare)
        if under == 0:
            return OK
    if left + 2 > builder.room:
        nodes = <Node*>realloc(builder.nodes, 2 * builder.room * sizeof(Node))
        if nodes == NULL:
            return NO_MEMORY
        builder.nodes, builder.room = nodes, 2 * builder.room
    builder.count += 2
    builder.nodes[node].left = left
    builder.nodes[left] = new_leaf(start, start + under)
    builder.nodes[left + 1] = new_leaf(start + under, start + count)
    cdef int status = check(builder.control) if count > ROWS_PER_POLL else OK
    return status or split(builder, left, depth + 1) or split(builder, left + 1, depth + 1)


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
    cdef Builder builder = Builder(rows=rows[0], capacity=capacity, order=NULL, spare=NULL, nodes=NULL, count=1,
                                   room=16, control=control)
    cdef int64_t i
    cdef int status = NO_MEMORY
    tree.rows = rows[0]
    tree.order = builder.order = <int64_t*>take(arena, rows.count, sizeof(int64_t))
    builder.spare = <int64_t*>malloc(rows.count * sizeof(int64_t))
    builder.nodes = <Node*>malloc(builder.room * sizeof(Node))
    if not arena.failed and builder.spare != NULL and builder.nodes != NULL:
        for i in range(rows.count):
            tree.order[i] = i
        builder.nodes[0] = new_leaf(0, rows.count)
        status = split(&builder, 0, 0)
    free(builder.spare)
    if status == OK:
        tree.count = builder.count
        tree.nodes = <Node*>take(arena, tree.count, sizeof(Node))
        tree.boxes = <double*>take(arena, 2 * tree.count * rows.width, sizeof(double))
        if arena.failed:
            status = NO_MEMORY
        else:
            memcpy(tree.nodes, builder.nodes, tree.count * sizeof(Node))
            status = measure_nodes(tree, metric, control)
    free(builder.nodes)
    return status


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
