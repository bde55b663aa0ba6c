"""A k-d tree that splits by value, so that copies of a row end in one leaf however many they are.

The rows and columns of a matrix have no coordinates: their tree has width 0 and is split by position.
"""

from libc.math cimport INFINITY, fabs, nextafter
from libc.stdlib cimport free, malloc, realloc
from libc.string cimport memcpy

from fairk._core.runtime.control cimport NO_MEMORY, OK, check, take
from fairk._core.runtime.selection cimport Pair, sort_pairs
from fairk._core.geometry.distances cimport MATRIX, entry

cdef enum:
    SAMPLE = 31
    FEATURE_DEPTH = 32  # sparse data sheds few rows a split: below this depth, split along a skew line
    VALUE_DEPTH = 128  # and below this, by position

cdef struct Builder:
    Rows rows
    int64_t capacity
    int64_t* order
    int64_t* spare
    Node* nodes
    int64_t count
    int64_t room
    Control* control


cdef inline void enclose(const Rows* rows, const int64_t* chosen, int64_t count, double* lower,
                         double* upper) noexcept nogil:
    cdef int64_t i, f
    cdef double value
    cdef Rows source = rows[0]
    for f in range(source.width):
        lower[f], upper[f] = INFINITY, -INFINITY
    for i in range(count):
        for f in range(source.width):
            value = entry(&source, chosen[i], f)
            lower[f], upper[f] = min(value, lower[f]), max(value, upper[f])


cdef inline double coordinate(const Rows* rows, int64_t row, int64_t feature) noexcept nogil:
    """The feature after the last is the position on a skew line, where few distinct rows coincide."""
    if feature < rows.width:
        return entry(rows, row, feature)
    cdef double total = 0
    cdef int64_t f
    for f in range(rows.width):
        total += entry(rows, row, f) * (1 + 0.618 * f + 0.0414 * (f * f % 101))
    return total


cdef int64_t choose_cut(const Rows* rows, const int64_t* chosen, int64_t count, bint skew,
                        double* cut) noexcept nogil:
    """A feature, and a value that some rows are under and some are not; -1 if all the rows are equal."""
    cdef Pair[SAMPLE] sample
    cdef int64_t j, f, feature = -1, size = min(count, SAMPLE if count > 512 else 11), balance = 0
    cdef double spread, widest = 0, value
    for j in range(size):
        sample[j].weight = chosen[(2 * j + 1) * count // (2 * size)]
    for f in range(rows.width if skew else 0, rows.width + skew):
        spread = 0
        for j in range(size):
            spread += fabs(coordinate(rows, sample[j].weight, f)
                           - coordinate(rows, sample[(j + size // 2) % size].weight, f))
        if spread > widest:
            feature, widest = f, spread
    if feature < 0:
        for j in range(count):
            for f in range(rows.width):
                if entry(rows, chosen[j], f) != entry(rows, chosen[0], f):
                    cut[0] = max(entry(rows, chosen[j], f), entry(rows, chosen[0], f))
                    return f
        return -1
    for j in range(size):
        sample[j].value = coordinate(rows, sample[j].weight, feature)
    sort_pairs(sample, size)
    value = sample[size // 2].value
    for j in range(size):
        balance += (sample[j].value < value) - (sample[j].value > value)
    cut[0] = value if balance >= 0 else nextafter(value, INFINITY)
    return feature


cdef int64_t partition(Builder* builder, int64_t* chosen, int64_t count, int64_t feature,
                       double cut) noexcept nogil:
    """Stable, so that memory is read in ascending order at every depth."""
    cdef Rows rows = builder.rows
    cdef int64_t* spare = builder.spare
    cdef int64_t i, row, under = 0
    for i in range(count):
        row = chosen[i]
        chosen[under] = spare[i - under] = row
        under += coordinate(&rows, row, feature) < cut
    memcpy(chosen + under, spare, (count - under) * sizeof(int64_t))
    return under


cdef int split(Builder* builder, int64_t node, int depth) noexcept nogil:
    cdef int64_t start = builder.nodes[node].start, count = builder.nodes[node].stop - start
    cdef int64_t feature, under = count // 2, left = builder.count
    cdef double cut
    cdef Node* nodes
    if count <= builder.capacity:
        return OK
    if builder.rows.width and depth < VALUE_DEPTH:
        feature = choose_cut(&builder.rows, builder.order + start, count, depth >= FEATURE_DEPTH, &cut)
        if feature < 0:
            return OK
        under = partition(builder, builder.order + start, count, feature, cut)
    if left + 2 > builder.room:
        nodes = <Node*>realloc(builder.nodes, 2 * builder.room * sizeof(Node))
        if nodes == NULL:
            return NO_MEMORY
        builder.nodes, builder.room = nodes, 2 * builder.room
    builder.count += 2
    builder.nodes[node].left = left
    builder.nodes[left] = Node(start, start + under, 0, 0, 0)
    builder.nodes[left + 1] = Node(start + under, start + count, 0, 0, 0)
    return ((check(builder.control) if count > 4096 else OK)
            or split(builder, left, depth + 1) or split(builder, left + 1, depth + 1))


cdef int measure_nodes(Tree* tree, int metric, Control* control) noexcept nogil:
    cdef int64_t node, f, width = tree.rows.width
    cdef Node* here
    cdef double* lower
    cdef Box left, right
    cdef int status = OK
    for node in range(tree.count - 1, -1, -1):
        here, lower = &tree.nodes[node], tree.boxes + 2 * node * width
        if here.left:
            left, right = box_of(tree, here.left), box_of(tree, here.left + 1)
            for f in range(width):
                lower[f] = min(left.lower[f], right.lower[f])
                lower[width + f] = max(left.upper[f], right.upper[f])
            here.first = min(tree.nodes[here.left].first, tree.nodes[here.left + 1].first)
        else:
            enclose(&tree.rows, tree.order + here.start, here.stop - here.start, lower, lower + width)
            here.first = tree.order[here.start]
        here.size = INFINITY if metric == MATRIX else greatest_distance(
            metric, width, box_of(tree, node), box_of(tree, node))
        if node % 256 == 255:
            status = check(control)
            if status:
                break
    return status


cdef int build_tree(Tree* tree, const Rows* rows, int metric, int64_t capacity, Arena* arena,
                    Control* control) noexcept nogil:
    """Leaves hold at most `capacity` rows, or any number of copies of one. The arena owns the tree."""
    cdef Builder builder = Builder(rows[0], capacity, NULL, NULL, NULL, 1, 16, control)
    cdef int64_t i
    cdef int status = NO_MEMORY
    tree.rows = rows[0]
    tree.order = builder.order = <int64_t*>take(arena, rows.count, sizeof(int64_t))
    builder.spare = <int64_t*>malloc(rows.count * sizeof(int64_t))
    builder.nodes = <Node*>malloc(builder.room * sizeof(Node))
    if not arena.failed and builder.spare != NULL and builder.nodes != NULL:
        for i in range(rows.count):
            tree.order[i] = i
        builder.nodes[0] = Node(0, rows.count, 0, 0, 0)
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


cdef inline bint same_row(const Rows* rows, int64_t a, int64_t b) noexcept nogil:
    cdef int64_t f
    for f in range(rows.width):
        if entry(rows, a, f) != entry(rows, b, f):
            return False
    return True


cdef int64_t distinct_rows(const Tree* tree, int64_t leaf, int64_t* positions) noexcept nogil:
    """The positions of a leaf's rows, without later copies of any. Returns how many, at most LEAF."""
    cdef const Node* node = &tree.nodes[leaf]
    cdef double[LEAF] sums
    cdef double total
    cdef int64_t position, row, j, count = 0
    for position in range(node.start, min(node.stop, node.start + LEAF)):
        row = tree.order[position]
        total = coordinate(&tree.rows, row, tree.rows.width)
        for j in range(count if tree.rows.width else 0):
            if sums[j] == total and same_row(&tree.rows, row, tree.order[positions[j]]):
                break
        else:
            positions[count], sums[count] = position, total
            count += 1
    return count
