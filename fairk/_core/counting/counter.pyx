"""The weight that counts for candidates in a window of radii: bounded by boxes, bounded by float32 keys, and listed
exactly. The package's docstring explains the terms. Candidates are named by their positions in the counter's tree.
"""

from libc.math cimport INFINITY
from libc.string cimport memcpy

from fairk._core.counting.float_filter cimport (
    BLOCK, PACKED_BLOCKS, TILE, FloatFilter, ScreenTiles, key_above, key_plain, screen_tiles, store_box, store_site
)
from fairk._core.counting.index cimport COARSE_SHIFT, Index, coarsen
from fairk._core.counting.matrix_filter cimport Reading, count_entries, read_keys
from fairk._core.counting.sparse_columns cimport count_stored, list_stored
from fairk._core.geometry.distances cimport STRIP, Sites, exact_tiles, load_strip, site_distance
from fairk._core.geometry.metrics cimport (
    EUCLIDEAN, greatest_length, has_coordinates, is_sparse, is_squared, is_straight, least_length, length_above,
    length_below
)
from fairk._core.geometry.rows cimport Box, enclose, load_row
from fairk._core.geometry.tree cimport LEAF, Node, box_of
from fairk._core.runtime.arena cimport take
from fairk._core.runtime.control cimport instruction_set
from fairk._core.settings cimport (
    FEATURES_PER_TILE, FEW, MOST_KEYS, MOST_TILES, NODE_COST, PRUNED_BATCH, SAMPLE_GRAIN, SMALL_BOX, TREE_SKIPS,
    UNPRUNED_LEAVES, UNPRUNED_SHARE
)


cdef void allocate_blocks(BlockList* points, const FloatFilter* filter, int64_t blocks, Arena* arena) noexcept nogil:
    points[0] = BlockList(
        points=filter.blocks, width=filter.width, row=filter.row, form=filter.form, count=0,
        blocks=<int64_t*>take(arena, blocks, sizeof(int64_t)),
        weights=<int32_t*>take(arena, blocks * BLOCK, sizeof(int32_t)),
        limits=<float*>take(arena, blocks * BLOCK, sizeof(float)), unpacked=&filter.unpacked,
        in_hand=<float*>take(arena, PACKED_BLOCKS * BLOCK * filter.row * (filter.blocks == NULL), sizeof(float)))


cdef Counter* bare_counters(const Reaches* reaches, const Tree* tree, int workers, Arena* arena) noexcept nogil:
    """`allocate_counters`, with only the room that `keep_possible` needs on coordinates."""
    cdef const Index* index = reaches.index
    cdef int64_t n = index.points.rows.count, width = index.points.rows.width
    cdef int64_t blocks = n // BLOCK + 4 | 1  # an odd number of cache lines keeps rows of keys from colliding
    cdef int64_t most_sites = min(LEAF, tree.rows.count + TILE)
    # Wide points and matrix rows are slow to fetch, so more candidates share each fetch.
    cdef int64_t least = 2 * TILE, wanted = LEAF
    if has_coordinates(index.space.metric):
        least, wanted = TILE, TILE * min(1 + width // FEATURES_PER_TILE, MOST_TILES)
    cdef Counter* counters = <Counter*>take(arena, workers, sizeof(Counter))
    cdef Counter* counter
    cdef int worker
    for worker in range(workers):
        if arena.failed:
            break
        counter = &counters[worker]
        counter.reaches, counter.tree, counter.stride = reaches, tree, blocks * BLOCK
        counter.batch = max(least, min(wanted, MOST_KEYS // counter.stride // TILE * TILE))
        allocate_blocks(&counter.undecided, &index.filter, blocks, arena)
        allocate_blocks(&counter.sample, &index.filter, blocks // 2 + 2, arena)
        counter.norms = <double*>take(arena, LEAF, sizeof(double))
        counter.queue = <int64_t*>take(arena, 2 * (index.points.count + 2), sizeof(int64_t))
        counter.corners = <double*>take(arena, 2 * width, sizeof(double))
        counter.strip = <double*>take(arena, STRIP * width, sizeof(double))
        counter.sites = <float*>take(arena, most_sites * index.filter.row, sizeof(float))
    return counters


cdef void complete_counters(Counter* counters, int workers, Arena* arena) noexcept nogil:
    """Give bare counters room for keys and lists of points. The caller checks `arena.failed`."""
    cdef int64_t worker, n = counters.reaches.index.points.rows.count
    for worker in range(workers):
        counters[worker].keys = <float*>take(arena, counters.batch * counters.stride, sizeof(float))
        counters[worker].neighbors = <Keyed*>take(arena, n + 1, sizeof(Keyed))
        counters[worker].weighted = <Weighted*>take(arena, 2 * n + 1, sizeof(Weighted))


cdef Counter* allocate_counters(const Reaches* reaches, const Tree* tree, int workers, Arena* arena) noexcept nogil:
    """A counter for each worker, for questions about the rows of `tree`. The caller checks `arena.failed`."""
    cdef Counter* counters = bare_counters(reaches, tree, workers, arena)
    if not arena.failed:
        complete_counters(counters, workers, arena)
    return counters


# Boxes against boxes. The two walks go level by level and without branches, because which way a node goes cannot be
# predicted. They take lengths, not distances, and are inlined with a constant metric and width for maps and the globe.

cdef inline Weight walk_for_weight(Counter* counter, int64_t box, double low, double high, bint tight, int metric,
                                   int64_t width) noexcept nogil:
    """`box_weight`: the total weight, less that of the boxes of points that cannot count."""
    cdef const Reaches* reaches = counter.reaches
    cdef const Index* index = reaches.index
    cdef const Node* nodes = index.points.nodes
    cdef int64_t* queue = counter.queue
    cdef int64_t node, out, final, head = 0, tail = 1
    cdef Weight weight, kept = 0, possible = index.node_weights[0]
    cdef Weight quota = reaches.quota, enough = possible + 1 if tight else quota
    cdef Box theirs, ours = box_of(counter.tree, box)
    cdef Box inside = Box(ours.upper, ours.lower)  # swapped corners give the distance to the nearest side
    cdef double near, far, fine = counter.tree.nodes[box].size / 2
    queue[0] = 0
    while head < tail and possible >= quota and kept < enough:
        node = queue[head]
        head += 1
        theirs = Box(index.points.boxes + 2 * node * width, index.points.boxes + (2 * node + 1) * width)
        near, far = least_length(metric, width, theirs, ours), greatest_length(metric, width, theirs, inside)
        out = (near > high) | (near >= reaches.longest[node]) | (low >= reaches.longest[node])
        # Dividing a node gains little if it is small beside our box, and nothing if all of it may count.
        final = ((nodes[node].left == 0) | (nodes[node].size <= fine)
                 | ((far < high) & (far < reaches.shortest[node]) & (low < reaches.shortest[node])))
        weight = index.node_weights[node]
        possible -= weight & -out
        kept += weight & -(final & ~out)
        queue[tail], queue[tail + 1] = nodes[node].left, nodes[node].left + 1
        tail += 2 - 2 * (out | final)
    counter.effort += head * (4 + width)
    return possible


cdef inline int64_t walk_for_leaves(Counter* counter, Box ours, double low, double high, Bulk bulk, int64_t grain,
                                    int metric, int64_t width) noexcept nogil:
    """Put the undecided leaves at the head of the queue, in order of position, and return how many. Sets `sure`.

    A node of at most `grain` points is a leaf here. A leaf is carried down to the next level as its bitwise
    complement, so that it keeps its place and is not tested again.
    """
    cdef const Reaches* reaches = counter.reaches
    cdef const Index* index = reaches.index
    cdef int64_t* level = counter.queue
    cdef int64_t* following = counter.queue + index.points.count + 2
    cdef int64_t j, node, left, out, sure, count = 1, written, deeper = 1
    cdef Weight weight = 0
    cdef const Node* here
    cdef Box theirs
    cdef double near, far, within = high if bulk == SOMEWHERE else low
    level[0] = 0
    while deeper:
        written = deeper = 0
        for j in range(count):
            node = level[j]
            if node < 0:
                following[written] = node
                written += 1
                continue
            theirs = Box(index.points.boxes + 2 * node * width, index.points.boxes + (2 * node + 1) * width)
            near, far = least_length(metric, width, theirs, ours), greatest_length(metric, width, theirs, ours)
            out = (near > high) | (near >= reaches.longest[node]) | (low >= reaches.longest[node])
            sure = ((bulk != NONE) & (far <= within) & (reaches.shortest[node] > (far if bulk == SOMEWHERE else high))
                    & (reaches.shortest[node] > low))
            weight += index.node_weights[node] & -sure
            here = &index.points.nodes[node]
            left = here.left & -(here.stop - here.start > grain)
            following[written], following[written + 1] = left | (~node & -(left == 0)), left + 1
            written += (1 + (left > 0)) & ((out | sure) - 1)
            deeper |= left & ((out | sure) - 1)
        counter.effort += count * (4 + width)
        level, following, count = following, level, written
    for j in range(count):
        counter.queue[j] = ~level[j]
    counter.sure = weight
    return count


cdef inline bint is_small(const Counter* counter, int64_t box) noexcept nogil:
    """Whether a box of candidates is so small beside the points' leaves that the tiles should weigh it, point by
    point. Where candidates are fewer than points, each stands for more room."""
    cdef double spacing = max(1.0, <double>counter.reaches.index.points.rows.count / counter.tree.rows.count)
    return (0 < counter.undecided.width <= FEW
            and (counter.tree.nodes[box].stop - counter.tree.nodes[box].start) * spacing <= SMALL_BOX)


cdef Weight box_weight(Counter* counter, int64_t box, double low, double high, bint tight) noexcept nogil:
    """An upper bound on the weight that counts, in the window [low, high], for any one candidate in a box (a node of
    the counter's tree). Unless `tight`, it stops refining once it knows which side of the quota it will end on.

    A sample's leaves are too wide to decide much, so the tiles weigh a box against its points one by one.
    """
    cdef const Index* index = counter.reaches.index
    cdef int64_t width = index.points.rows.width
    cdef int64_t size = counter.tree.nodes[box].stop - counter.tree.nodes[box].start
    if counter.tree_skips and (size <= LEAF or counter.is_sampled):
        counter.tree_skips -= counter.is_sampled
        return index.node_weights[0]
    if is_small(counter, box) or counter.is_sampled:
        find_undecided_for_box(counter, box_of(counter.tree, box), 0, low, high, SOMEWHERE)
        return counter.possible
    low, high = length_below(&index.space, low), length_above(&index.space, high)
    if is_squared(index.space.metric) and width == 2:
        return walk_for_weight(counter, box, low, high, tight, EUCLIDEAN, 2)
    if is_squared(index.space.metric) and width == 3:
        return walk_for_weight(counter, box, low, high, tight, EUCLIDEAN, 3)
    return walk_for_weight(counter, box, low, high, tight, index.space.metric, width)


cdef Weight weigh_undecided(Counter* counter, Box box, double length) noexcept nogil:
    """The sure weight, and that of the undecided points that may count within a length of the box."""
    cdef const FloatFilter* filter = &counter.reaches.index.filter
    cdef float* upper = counter.sites + filter.row
    cdef double norm = store_box(filter, box, counter.sites, upper)
    counter.effort += 2 * counter.undecided.count
    return counter.sure + (<Weight>screen_tiles(instruction_set()).count_box(
        &counter.undecided, counter.sites, upper, key_above(filter, length, norm)) << COARSE_SHIFT)


cdef void weigh_parts(Counter* counter, int64_t box, Weight* weights) noexcept nogil:
    """Set weights[node] to a bound at any radius, for the nodes under a box that `box_weight` has just found may be
    large. This reuses its undecided points, so it sets nothing unless the box is small, and it sets nothing under
    a node that is not large."""
    cdef int64_t part, left = counter.tree.nodes[box].left
    if not left or not is_small(counter, box):
        return
    for part in range(left, left + 2):
        weights[part] = weigh_undecided(counter, box_of(counter.tree, part), INFINITY)
        if weights[part] >= counter.reaches.quota:
            weigh_parts(counter, part, weights)


cdef void prune_undecided(Counter* counter, Box box, double length) noexcept nogil:
    """Set `possible` to what `weigh_undecided` gives, and drop the blocks of points that add nothing to it."""
    cdef const FloatFilter* filter = &counter.reaches.index.filter
    cdef float* upper = counter.sites + filter.row
    cdef double norm = store_box(filter, box, counter.sites, upper)
    counter.effort += effort_of_tiles(TILE // 2, counter.undecided.count, filter.width)
    counter.possible = counter.sure + (<Weight>screen_tiles(instruction_set()).prune_by_box(
        &counter.undecided, counter.sites, upper, key_above(filter, length, norm)) << COARSE_SHIFT)
    pad_to_even(&counter.undecided)


# The undecided points

cdef int64_t list_leaves(Counter* counter, Box ours, double low, double high, Bulk bulk, int64_t grain) noexcept nogil:
    cdef int metric = counter.reaches.index.space.metric
    cdef int64_t width = counter.undecided.width
    if is_squared(metric) and width == 2:
        return walk_for_leaves(counter, ours, low, high, bulk, grain, EUCLIDEAN, 2)
    if is_squared(metric) and width == 3:
        return walk_for_leaves(counter, ours, low, high, bulk, grain, EUCLIDEAN, 3)
    return walk_for_leaves(counter, ours, low, high, bulk, grain, metric, width)


cdef void append_leaves(Counter* counter, int64_t leaves, float floor) noexcept nogil:
    """Add the points of the leaves in the queue to `undecided`, each run of adjacent leaves at once."""
    cdef const Reaches* reaches = counter.reaches
    cdef const ScreenTiles* tiles = screen_tiles(instruction_set())
    cdef const Node* leaf
    cdef int64_t j, start = 0, stop = 0
    for j in range(leaves):
        leaf = &reaches.index.points.nodes[counter.queue[j]]
        if leaf.start != stop:
            tiles.append(&counter.undecided, reaches.index.coarse, reaches.limits, start, stop, floor)
            start = leaf.start
        stop = leaf.stop
    tiles.append(&counter.undecided, reaches.index.coarse, reaches.limits, start, stop, floor)
    pad_to_even(&counter.undecided)


cdef void pad_to_even(BlockList* points) noexcept nogil:
    """The tiles take two blocks at a time, so add one of no weight to an odd number."""
    cdef int64_t lane
    if points.count % 2:
        points.blocks[points.count] = points.blocks[points.count - 1]
        for lane in range(points.count * BLOCK, (points.count + 1) * BLOCK):
            points.weights[lane], points.limits[lane] = 0, -INFINITY
        points.count += 1


cdef void find_undecided_for_box(Counter* counter, Box ours, int64_t count, double low, double high,
                                 Bulk bulk) noexcept nogil:
    """`find_undecided` for `count` candidates in a box; a count of 0 says that only `possible` is wanted."""
    cdef const Index* index = counter.reaches.index
    cdef int64_t j, leaves = 1, width = index.points.rows.width
    cdef Weight quota = counter.reaches.quota
    cdef int64_t grain = SAMPLE_GRAIN if counter.is_sampled else NODE_COST // (2 + count * width // 4)
    cdef bint has_box = has_coordinates(index.space.metric) and not counter.tree_skips
    # One count for the box may rule out all its candidates. In few dimensions it costs as much as counting two.
    cdef bint tests_points = has_box and (count == 0 or count > (2 if width <= FEW else PRUNED_BATCH))
    counter.low, counter.sure, counter.undecided.count = low, 0, 0
    if is_sparse(&index.space):  # each column lists its own points
        counter.possible = index.node_weights[0]
        return
    low, high = length_below(&index.space, low), length_above(&index.space, high)
    if has_box:
        leaves = list_leaves(counter, ours, low, high, bulk, grain)
    else:
        counter.queue[0] = 0  # the root: every point is undecided
    counter.possible = counter.sure
    for j in range(leaves):
        counter.possible += index.node_weights[counter.queue[j]]
    if counter.possible >= quota:
        append_leaves(counter, leaves, key_plain(&index.filter, low))
    if tests_points and counter.undecided.count:
        prune_undecided(counter, ours, high)
        if counter.possible < quota:
            counter.undecided.count = 0
    if counter.tree_skips:
        counter.tree_skips -= 1
    elif (width > FEW and (tests_points or leaves > UNPRUNED_LEAVES)
          and counter.undecided.count * BLOCK > UNPRUNED_SHARE * index.points.rows.count):
        counter.tree_skips, counter.wasted_walks = TREE_SKIPS + counter.wasted_walks, counter.wasted_walks + 1
    else:
        counter.wasted_walks = 0


cdef void find_undecided(Counter* counter, const int64_t* positions, int64_t count, double low, double high,
                         Bulk bulk) noexcept nogil:
    """Let boxes decide what they can, for up to LEAF candidates and the window [low, high].

    Sets `sure`, `possible` and `undecided`, which is left empty if no ball round them can be large.
    """
    cdef int64_t[LEAF] rows
    cdef int64_t j
    cdef Box ours = Box(NULL, NULL)
    if not counter.tree_skips:
        for j in range(count):
            rows[j] = counter.tree.order[positions[j]]
        ours = enclose(&counter.tree.rows, rows, count, counter.corners)
    find_undecided_for_box(counter, ours, count, low, high, bulk)


cdef int64_t weight_needed(const Counter* counter) noexcept nogil:
    """The coarse weight that the undecided points must add to the sure weight for a ball to be large."""
    return coarsen(counter.reaches.quota - counter.sure)


cdef void sample_undecided(Counter* counter, int64_t stride) noexcept nogil:
    """Put one block of the undecided points in every `stride` (2 or more) into `sample`."""
    cdef const BlockList* undecided = &counter.undecided
    cdef BlockList* sample = &counter.sample
    cdef int64_t j, source
    sample.count = undecided.count // stride
    for j in range(sample.count):
        source = j * stride + stride // 2
        sample.blocks[j] = undecided.blocks[source]
        memcpy(sample.weights + j * BLOCK, undecided.weights + source * BLOCK, BLOCK * sizeof(int32_t))
        memcpy(sample.limits + j * BLOCK, undecided.limits + source * BLOCK, BLOCK * sizeof(float))
    pad_to_even(sample)


# Float32 keys

cdef void store_sites(Counter* counter, const BlockList* points, const int64_t* positions,
                      int64_t count) noexcept nogil:
    """Fill `sites` and `norms` with candidates that the tiles are about to measure against `points`."""
    cdef int64_t j
    for j in range(count):
        counter.norms[j] = store_site(&counter.reaches.index.filter, counter.tree, positions[j],
                                      counter.sites + j * points.row)
    counter.effort += effort_of_tiles(count, points.count, points.width)


cdef inline Reading columns_of(Counter* counter, const BlockList* points, const int64_t* positions,
                               int64_t count) noexcept nogil:
    """The same for a matrix, whose trees keep the original order, so that positions are columns."""
    counter.effort += count * points.count * BLOCK
    return Reading(matrix=counter.reaches.index.space.points, reach=counter.reaches.reach, low=counter.low,
                   columns=positions, count=count)


cdef void compute_keys(Counter* counter, const BlockList* points, const int64_t* positions,
                       int64_t count) noexcept nogil:
    """Fill a row of `keys`, and an entry of `norms`, for each of up to `batch` candidates. `points` is the counter's
    `undecided` or its `sample`. A key is inf where the candidate is surely out of the point's reach."""
    cdef Reading reading
    if has_coordinates(counter.reaches.index.space.metric):
        store_sites(counter, points, positions, count)
        screen_tiles(instruction_set()).keys(points, counter.sites, count, counter.keys, counter.stride)
    else:
        reading = columns_of(counter, points, positions, count)
        read_keys(&reading, points, counter.keys, counter.stride)


cdef void count_within(Counter* counter, const int64_t* positions, int64_t count, const double* radii,
                       int32_t* totals) noexcept nogil:
    """For up to LEAF candidates, set totals[j] to the coarse weight of the undecided points that may count within
    radii[j]. If that is under `weight_needed`, the candidate's ball is not large. `totals` has room for LEAF."""
    cdef const Index* index = counter.reaches.index
    cdef float[LEAF] caps
    cdef Reading reading
    cdef int64_t j
    if is_sparse(&index.space):
        for j in range(count):
            totals[j] = count_stored(counter.reaches, positions[j], counter.low, radii[j], &counter.effort)
        return
    if has_coordinates(index.space.metric):
        store_sites(counter, &counter.undecided, positions, count)
    for j in range(count):
        caps[j] = key_above(&index.filter, length_above(&index.space, radii[j]), counter.norms[j])
    for j in range(count, LEAF):
        caps[j] = 0
    if has_coordinates(index.space.metric):
        screen_tiles(instruction_set()).count(&counter.undecided, counter.sites, count, caps, totals)
    else:
        reading = columns_of(counter, &counter.undecided, positions, count)
        count_entries(&reading, &counter.undecided, caps, totals)


cdef int64_t keep_possible(Counter* counter, int64_t* positions, double* radii, int64_t count,
                           int64_t* surpluses) noexcept nogil:
    """Of up to LEAF candidates, keep those for which the points that count within their own radius may be large, and
    return how many. Either every radius is inf, or no reach is finite but 0. `surpluses` is NULL, or gets the coarse
    weight that each has to spare."""
    cdef int32_t[LEAF] totals
    cdef int64_t j, kept = 0
    cdef double least = INFINITY, most = 0
    if not count:
        return 0
    for j in range(count):
        least, most = min(least, radii[j]), max(most, radii[j])
    if least == INFINITY:
        find_undecided(counter, positions, count, 0, INFINITY, SOMEWHERE)
    else:
        find_undecided(counter, positions, count, least, most, THROUGHOUT)
    if counter.possible < counter.reaches.quota:
        return 0
    count_within(counter, positions, count, radii, totals)
    for j in range(count):
        if totals[j] >= weight_needed(counter):
            positions[kept], radii[kept] = positions[j], radii[j]
            if surpluses != NULL:
                surpluses[kept] = totals[j] - weight_needed(counter)
            kept += 1
    return kept


# Float64 distances

cdef void measure_neighbors(Counter* counter, int64_t row, int64_t count) noexcept nogil:
    """Set the value of the first `count` neighbours to their exact distance from a row of the counter's tree."""
    cdef const Index* index = counter.reaches.index
    cdef Keyed* neighbors = counter.neighbors
    cdef Sites site = Sites(count=1, vectors=counter.corners, columns=&row)
    cdef int64_t i, lanes, start = 0, width = counter.undecided.width
    cdef int64_t[STRIP] chosen
    cdef double[STRIP] found
    load_row(&counter.tree.rows, row, counter.corners)
    counter.effort += count * (4 + width)
    while width > FEW and is_straight(index.space.metric) and count - start > STRIP // 4:  # enough to repay a strip
        lanes = min(STRIP, count - start)
        for i in range(lanes):
            chosen[i] = index.points.order[neighbors[start + i].index]
        load_strip(&index.space.points, chosen, lanes, counter.strip)
        exact_tiles(instruction_set()).measure(index.space.metric, counter.strip, width, site.vectors, found)
        for i in range(lanes):
            neighbors[start + i].value = found[i]
        start += lanes
    for i in range(start, count):
        neighbors[i].value = site_distance(&index.space, index.points.order[neighbors[i].index], &site, 0)


cdef int64_t list_within(Counter* counter, int64_t position, double low, double high, Bulk bulk) noexcept nogil:
    """Fill `neighbors` with (exact distance, position) for every point that counts for one candidate somewhere in
    the window [low, high], but for those that are counted in `sure`. Returns how many. It may list none if the ball
    cannot be large."""
    cdef const Index* index = counter.reaches.index
    cdef const double* reach = counter.reaches.reach
    cdef Keyed* neighbors = counter.neighbors
    cdef Keyed point
    cdef int64_t i, passed = 0, count = 0
    find_undecided(counter, &position, 1, low, high, bulk)
    if is_sparse(&index.space):
        return list_stored(counter.reaches, position, low, high, neighbors, &counter.effort)
    compute_keys(counter, &counter.undecided, &position, 1)
    cdef float cap = key_above(&index.filter, length_above(&index.space, high), counter.norms[0])
    for i in range(counter.undecided.count * BLOCK):
        neighbors[passed].index = counter.undecided.blocks[<size_t>i // BLOCK] * BLOCK + <size_t>i % BLOCK
        passed += (counter.keys[i] <= cap) & (counter.undecided.weights[i] > 0)
    measure_neighbors(counter, counter.tree.order[position], passed)
    for i in range(passed):
        point = neighbors[i]
        neighbors[count] = point
        count += (point.value <= high) & (point.value < reach[point.index]) & (low < reach[point.index])
    return count
