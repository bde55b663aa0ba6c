"""The counting engine. Greedy Capture and the three audits all ask it one question:

    Can the ball round a candidate, at some radius in a window [low, high], hold a large set of points
    that are nearer to it than their reach, and whose reach is over that radius?

It answers at three prices, and the first two can only err towards "maybe":

- `box_weight` asks for a whole box of candidates, against boxes of points.
- `survey` lets boxes decide what they can for a few candidates, and hands the other points (the frontier)
  to the float32 tiles, through `count_within` or `compute_keys`.
- `list_within` gives one candidate's float64 distances to the points that pass both.

So nothing chooses between tree and tile. In few dimensions the frontier is a thin ring; where boxes decide
nothing it is every point, and the tiles do the work. A matrix has no boxes, and its entries are its keys.
"""

from libc.math cimport INFINITY
from libc.stdint cimport INT64_MAX
from libc.string cimport memcpy

from fairk._core.runtime.control cimport instruction_set, take
from fairk._core.counting.matrix_filter cimport Reading, count_entries, read_keys
from fairk._core.counting.index cimport COARSE_SHIFT, Index, length_above, length_below
from fairk._core.counting.float_filter cimport (
    BLOCK, SQUARES, TILE, Panel, ScreenTiles, key_above, key_plain, screen_tiles, store_box, store_site
)
from fairk._core.geometry.distances cimport (
    EUCLIDEAN, MATRIX, SPHERE, STRIP, Sites, entry, exact_tiles, load_row, load_strip, site_distance
)
from fairk._core.geometry.tree cimport LEAF, Box, Node, box_of, greatest_distance, least_distance

cdef enum:
    MOST_KEYS = 1 << 22  # floats a thread, unless one tile's rows alone are more
    SMALL = 512  # candidates
    GRAIN = 600  # a node costs as much to test as this many points cost a tile, for each unit of its work
    REST = 7  # surveys that skip the tree after one in which it pruned next to nothing


cdef Counter* allocate_counters(const Crowd* crowd, const Tree* tree, int workers, Arena* arena) noexcept nogil:
    """One for each worker. Check `arena.failed`."""
    cdef const Index* index = crowd.index
    cdef int64_t n = index.points.rows.count, width = index.points.rows.width
    cdef int64_t room = (n // BLOCK + 4 | 1) * BLOCK  # an odd number of cache lines keeps rows from colliding
    # Wide points and matrix rows are slow to fetch, so more candidates share each fetch.
    cdef int64_t batch = LEAF if width == 0 else TILE * min(1 + width // 24, 8)
    cdef Counter* counters = <Counter*>take(arena, workers, sizeof(Counter))
    cdef Counter* counter
    cdef int worker
    for worker in range(workers):
        if arena.failed:
            break
        counter = &counters[worker]
        counter.crowd, counter.tree, counter.stride = crowd, tree, room
        counter.batch = max(TILE if width else 2 * TILE, min(batch, MOST_KEYS // room // TILE * TILE))
        counter.frontier.panel, counter.frontier.width = index.panel.blocks, width
        counter.frontier.row, counter.frontier.form = index.panel.row, index.panel.form
        counter.frontier.blocks = <int64_t*>take(arena, room // BLOCK, sizeof(int64_t))
        counter.frontier.weights = <int32_t*>take(arena, room, sizeof(int32_t))
        counter.frontier.limits = <float*>take(arena, room, sizeof(float))
        counter.sample = counter.frontier
        counter.sample.blocks = <int64_t*>take(arena, room // BLOCK // 2 + 2, sizeof(int64_t))
        counter.sample.weights = <int32_t*>take(arena, room // 2 + 2 * BLOCK, sizeof(int32_t))
        counter.sample.limits = <float*>take(arena, room // 2 + 2 * BLOCK, sizeof(float))
        counter.queue = <int64_t*>take(arena, 2 * (index.points.count + 2), sizeof(int64_t))
        counter.corners = <double*>take(arena, 2 * width, sizeof(double))
        counter.strip = <double*>take(arena, STRIP * width, sizeof(double))
        counter.sites = <float*>take(arena, LEAF * index.panel.row, sizeof(float))
        counter.norms = <double*>take(arena, LEAF, sizeof(double))
        counter.keys = <float*>take(arena, counter.batch * room, sizeof(float))
        counter.pairs = <Pair*>take(arena, 2 * n + 1, sizeof(Pair))
    return counters


cdef inline int64_t weigh_box(Counter* counter, int64_t box, double low, double high, bint whole, int metric,
                              int64_t width) noexcept nogil:
    """Level by level, and without branches: which way a node goes cannot be predicted."""
    cdef const Crowd* crowd = counter.crowd
    cdef const Index* index = crowd.index
    cdef const Node* nodes = index.points.nodes
    cdef int64_t* queue = counter.queue
    cdef int64_t node, weight, out, settled, head = 0, tail = 1, kept = 0, possible = index.node_weights[0]
    cdef int64_t quota = crowd.quota, enough = INT64_MAX if whole else quota
    cdef Box theirs, ours = box_of(counter.tree, box)
    cdef Box inside = Box(ours.upper, ours.lower)  # swapped corners give the distance to the nearest side
    cdef double near, far, fine = counter.tree.nodes[box].size / 2
    queue[0] = 0
    while head < tail and possible >= quota and kept < enough:
        node = queue[head]
        head += 1
        theirs = Box(index.points.boxes + 2 * node * width, index.points.boxes + (2 * node + 1) * width)
        near, far = least_distance(metric, width, theirs, ours), greatest_distance(metric, width, theirs, inside)
        out = (near > high) | (near >= crowd.most[node]) | (low >= crowd.most[node])
        settled = ((nodes[node].left == 0) | (nodes[node].size <= fine)
                   | ((far < high) & (far < crowd.least[node]) & (low < crowd.least[node])))
        weight = index.node_weights[node]
        possible -= weight & -out
        kept += weight & -(settled & ~out)
        queue[tail], queue[tail + 1] = nodes[node].left, nodes[node].left + 1
        tail += 2 - 2 * (out | settled)
    counter.effort += head * (4 + width)
    return possible


cdef inline bint is_small(const Counter* counter, int64_t box) noexcept nogil:
    """Whether the points' leaves are too coarse beside this box, so that the tiles weigh it. Where candidates are
    fewer than points, each stands for more room."""
    cdef double spacing = max(1.0, <double>counter.crowd.index.points.rows.count / counter.tree.rows.count)
    return (0 < counter.frontier.width <= FEW
            and (counter.tree.nodes[box].stop - counter.tree.nodes[box].start) * spacing <= SMALL)


cdef int64_t weigh_on_frontier(Counter* counter, Box box, double length) noexcept nogil:
    cdef const Panel* panel = &counter.crowd.index.panel
    cdef double norm = store_box(panel, box, counter.sites, counter.sites + panel.row)
    counter.effort += 2 * counter.frontier.count
    return counter.sure + (<int64_t>screen_tiles(instruction_set()).count_box(
        &counter.frontier, counter.sites, counter.sites + panel.row, key_above(panel, length, norm)) << COARSE_SHIFT)


cdef void weigh_parts(Counter* counter, int64_t box, int64_t* weights) noexcept nogil:
    """Straight after `box_weight` found that a box may be large, bound the boxes within it at any radius, if its
    frontier is at hand. Those under a part that is not large, and all if there is no frontier, are left unset."""
    cdef int64_t part, left = counter.tree.nodes[box].left
    for part in range(left, left + 2 if left and is_small(counter, box) else left):
        weights[part] = weigh_on_frontier(counter, box_of(counter.tree, part), INFINITY)
        if weights[part] >= counter.crowd.quota:
            weigh_parts(counter, part, weights)


cdef int64_t box_weight(Counter* counter, int64_t box, double low, double high, bint whole) noexcept nogil:
    """A bound on the weight that counts for any candidate in the box. Unless `whole`, it stops refining as
    soon as it knows which side of the quota it will end on."""
    cdef const Index* index = counter.crowd.index
    cdef int64_t width = index.points.rows.width
    cdef int64_t size = counter.tree.nodes[box].stop - counter.tree.nodes[box].start
    if counter.resting and size <= LEAF:
        return index.node_weights[0]
    if is_small(counter, box):
        survey_box(counter, box_of(counter.tree, box), 0, low, high, SOMEWHERE)
        return counter.possible
    low, high = length_below(&index.space, low), length_above(&index.space, high)
    if index.panel.form == SQUARES and width == 2:  # constants let the compiler unroll maps and the globe
        return weigh_box(counter, box, low, high, whole, EUCLIDEAN, 2)
    if index.panel.form == SQUARES and width == 3:
        return weigh_box(counter, box, low, high, whole, EUCLIDEAN, 3)
    return weigh_box(counter, box, low, high, whole, index.space.metric, width)


cdef Box enclose(Counter* counter, const int64_t* positions, int64_t count) noexcept nogil:
    cdef const Tree* tree = counter.tree
    cdef int64_t j, f, width = tree.rows.width
    cdef double* corners = counter.corners
    cdef double value
    for f in range(width):
        corners[f], corners[width + f] = INFINITY, -INFINITY
    for j in range(count):
        for f in range(width):
            value = entry(&tree.rows, tree.order[positions[j]], f)
            corners[f], corners[width + f] = min(value, corners[f]), max(value, corners[width + f])
    return Box(corners, corners + width)


cdef inline int64_t list_leaves(Counter* counter, Box ours, double low, double high, Lump lump, int64_t grain,
                                int metric, int64_t width) noexcept nogil:
    """Put the undecided leaves at the head of the queue, in order of position, and return how many.
    A node of at most `grain` points is a leaf here.

    Each level is rewritten without branches. A leaf is carried down as its complement, not to be tested again.
    """
    cdef const Crowd* crowd = counter.crowd
    cdef const Index* index = crowd.index
    cdef int64_t* level = counter.queue
    cdef int64_t* following = counter.queue + index.points.count + 2
    cdef int64_t j, node, left, out, sure, count = 1, written, deeper = 1, weight = 0
    cdef const Node* here
    cdef Box theirs
    cdef double near, far, within = high if lump == SOMEWHERE else low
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
            near, far = least_distance(metric, width, theirs, ours), greatest_distance(metric, width, theirs, ours)
            out = (near > high) | (near >= crowd.most[node]) | (low >= crowd.most[node])
            sure = ((lump != NONE) & (far <= within) & (crowd.least[node] > (far if lump == SOMEWHERE else high))
                    & (crowd.least[node] > low))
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


cdef void close_frontier(Frontier* frontier) noexcept nogil:
    """Make the number of blocks even."""
    cdef int64_t lane
    if frontier.count % 2:
        frontier.blocks[frontier.count] = frontier.blocks[frontier.count - 1]
        for lane in range(frontier.count * BLOCK, (frontier.count + 1) * BLOCK):
            frontier.weights[lane], frontier.limits[lane] = 0, -INFINITY
        frontier.count += 1


cdef void survey_box(Counter* counter, Box ours, int64_t count, double low, double high, Lump lump) noexcept nogil:
    """As `survey`, for `count` candidates in a box; 0 if only `possible` is wanted."""
    cdef const Crowd* crowd = counter.crowd
    cdef const Index* index = crowd.index
    cdef const Node* leaf
    cdef const ScreenTiles* tiles = screen_tiles(instruction_set())
    cdef int64_t j, leaves = 0, start = 0, stop = 0, n = index.points.rows.count, width = index.points.rows.width
    counter.low, counter.sure, counter.frontier.count = low, 0, 0
    low, high = length_below(&index.space, low), length_above(&index.space, high)
    cdef int64_t grain = GRAIN // (2 + count * width // 4)
    cdef float floor = key_plain(&index.panel, low)
    if counter.resting or index.space.metric == MATRIX:
        stop = n
    else:
        if index.panel.form == SQUARES and width == 2:
            leaves = list_leaves(counter, ours, low, high, lump, grain, EUCLIDEAN, 2)
        elif index.panel.form == SQUARES and width == 3:
            leaves = list_leaves(counter, ours, low, high, lump, grain, EUCLIDEAN, 3)
        else:
            leaves = list_leaves(counter, ours, low, high, lump, grain, index.space.metric, width)
    counter.possible = index.node_weights[0] if stop else counter.sure
    for j in range(leaves):
        counter.possible += index.node_weights[counter.queue[j]]
    for j in range(leaves if counter.possible >= crowd.quota else 0):
        leaf = &index.points.nodes[counter.queue[j]]
        if leaf.start != stop:
            tiles.append(&counter.frontier, index.coarse, crowd.limits, start, stop, floor)
            start = leaf.start
        stop = leaf.stop
    tiles.append(&counter.frontier, index.coarse, crowd.limits, start, stop, floor)
    close_frontier(&counter.frontier)
    if counter.resting:
        counter.resting -= 1
    elif width > FEW and leaves > 64 and counter.frontier.count * BLOCK > 0.9 * n:
        counter.resting = REST
    if not 0 < count <= 2 and 0 < width <= FEW and counter.frontier.count:
        counter.possible = weigh_on_frontier(counter, ours, high)
        if counter.possible < crowd.quota:
            counter.frontier.count = 0


cdef void survey(Counter* counter, const int64_t* positions, int64_t count, double low, double high,
                 Lump lump) noexcept nogil:
    """Find the frontier for up to LEAF candidates. It is left empty if no ball round them can be large."""
    cdef Box ours = Box(NULL, NULL) if counter.resting else enclose(counter, positions, count)
    survey_box(counter, ours, count, low, high, lump)


cdef int64_t shortfall(const Counter* counter) noexcept nogil:
    """The coarse weight that the frontier must hold for a ball to be large."""
    return ((counter.crowd.quota - counter.sure - 1) >> COARSE_SHIFT) + 1


cdef void store_sites(Counter* counter, const Frontier* frontier, const int64_t* positions,
                      int64_t count) noexcept nogil:
    cdef int64_t j, width = counter.frontier.width
    for j in range(count):
        counter.norms[j] = store_site(&counter.crowd.index.panel, counter.tree, positions[j],
                                      counter.sites + j * frontier.row)
    counter.effort += count * frontier.count * (1 + 0.15 * width)


cdef void thin(Counter* counter, int64_t stride) noexcept nogil:
    """Put one block of the frontier in every `stride` (2 or more) into `sample`."""
    cdef const Frontier* frontier = &counter.frontier
    cdef Frontier* sample = &counter.sample
    cdef int64_t j, source
    sample.count = frontier.count // stride
    for j in range(sample.count):
        source = j * stride + stride // 2
        sample.blocks[j] = frontier.blocks[source]
        memcpy(sample.weights + j * BLOCK, frontier.weights + source * BLOCK, BLOCK * sizeof(int32_t))
        memcpy(sample.limits + j * BLOCK, frontier.limits + source * BLOCK, BLOCK * sizeof(float))
    close_frontier(sample)


cdef inline Reading columns_of(Counter* counter, const Frontier* frontier, const int64_t* positions,
                               int64_t count) noexcept nogil:
    """A matrix's trees keep the original order, so positions are columns."""
    counter.effort += count * frontier.count * BLOCK
    return Reading(counter.crowd.index.space.points, counter.crowd.reach, counter.low, positions, count)


cdef void compute_keys(Counter* counter, const Frontier* frontier, const int64_t* positions,
                       int64_t count) noexcept nogil:
    """Fill a row of `keys`, and an entry of `norms`, for each of up to `batch` candidates."""
    cdef Reading reading
    if counter.crowd.index.space.metric == MATRIX:
        reading = columns_of(counter, frontier, positions, count)
        read_keys(&reading, frontier, counter.keys, counter.stride)
    else:
        store_sites(counter, frontier, positions, count)
        screen_tiles(instruction_set()).keys(frontier, counter.sites, count, counter.keys, counter.stride)


cdef void count_within(Counter* counter, const int64_t* positions, int64_t count, const double* radii,
                       int32_t* totals) noexcept nogil:
    """For up to LEAF candidates, the coarse weight on the frontier that may count within each one's radius."""
    cdef const Index* index = counter.crowd.index
    cdef float[LEAF] caps
    cdef Reading reading
    cdef int64_t j
    if index.space.metric != MATRIX:
        store_sites(counter, &counter.frontier, positions, count)
    for j in range(LEAF):
        caps[j] = key_above(&index.panel, length_above(&index.space, radii[j]), counter.norms[j]) if j < count else 0
    if index.space.metric == MATRIX:
        reading = columns_of(counter, &counter.frontier, positions, count)
        count_entries(&reading, &counter.frontier, caps, totals)
    else:
        screen_tiles(instruction_set()).count(&counter.frontier, counter.sites, count, caps, totals)


cdef int64_t list_within(Counter* counter, int64_t position, double low, double high, Lump lump) noexcept nogil:
    """Fill `pairs` with (exact distance, position), for every point that counts for one candidate somewhere in
    the window and is not in `sure`. Returns how many."""
    cdef const Index* index = counter.crowd.index
    cdef const double* reach = counter.crowd.reach
    cdef Pair* pairs = counter.pairs
    cdef int64_t i, point, passed = 0, count = 0, row = counter.tree.order[position]
    cdef Sites site = Sites(1, counter.corners, &row)
    cdef int64_t width = counter.frontier.width
    cdef bint tiled = width > FEW and index.space.metric != SPHERE
    cdef int64_t[STRIP] chosen
    cdef double[STRIP] found
    cdef double distance
    survey(counter, &position, 1, low, high, lump)
    compute_keys(counter, &counter.frontier, &position, 1)
    load_row(&counter.tree.rows, row, counter.corners)
    cdef float cap = key_above(&index.panel, length_above(&index.space, high), counter.norms[0])
    for i in range(counter.frontier.count * BLOCK):
        pairs[passed].weight = counter.frontier.blocks[<size_t>i // BLOCK] * BLOCK + <size_t>i % BLOCK
        passed += (counter.keys[i] <= cap) & (counter.frontier.weights[i] > 0)
    for i in range(passed):
        if tiled and i % STRIP == 0:
            for point in range(min(STRIP, passed - i)):
                chosen[point] = index.points.order[pairs[i + point].weight]
            load_strip(&index.space.points, chosen, min(STRIP, passed - i), counter.strip)
            exact_tiles(instruction_set()).measure(index.space.metric, counter.strip, width, site.vectors, found)
        point = pairs[i].weight
        distance = found[i % STRIP] if tiled else site_distance(&index.space, index.points.order[point], &site, 0)
        pairs[count] = Pair(distance, point)
        count += (distance <= high) & (distance < reach[point]) & (low < reach[point])
    counter.effort += passed * (4 + width)
    return count
