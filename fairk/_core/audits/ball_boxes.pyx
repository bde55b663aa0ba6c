"""The discrepancy's search in few dimensions, where one count bounds all the balls round a box of candidates.

A point is in such a ball only from its least length to the box, and a centre is in it from its greatest. A histogram of
both bounds what the balls lack at every radius at once. The radii that it cannot clear form *rings*, and each ring is
searched in each half of the box. A narrower ring crosses fewer nodes of the points' tree, and gets finer bins.

Lengths are widened by LENGTH_SLACK wherever they are compared, which covers the sphere's arcs and the bins' edges.
"""

from libc.math cimport INFINITY, ldexp
from libc.string cimport memset

from fairk._core.audits.balls cimport count_exactly
from fairk._core.counting.counter cimport Counter
from fairk._core.counting.float_filter cimport (
    BLOCK, BoxBins, FloatFilter, ScreenTiles, finite_key, key_above, screen_tiles, store_box
)
from fairk._core.counting.index cimport COARSE_SHIFT, coarsen
from fairk._core.geometry.metrics cimport (
    EUCLIDEAN, distance_of_length, greatest_length, is_squared, least_length, length_above, length_of
)
from fairk._core.geometry.rows cimport enclose, entry
from fairk._core.geometry.tree cimport Node, Tree, box_of
from fairk._core.runtime.arena cimport take
from fairk._core.runtime.control cimport instruction_set
from fairk._core.settings cimport (
    FEW, KEY_ROUNDING, LENGTH_SLACK, MOST_QUOTAS, MOST_RINGS, RING_BINS, SMALL_BOX, TINY
)

cdef struct Undecided:  # the centres that may lie in a ring
    int64_t count  # they are the first of the screen's `centers`
    int64_t inside  # how many of the others are inside it

cdef struct Histogram:  # of a ring. Bin 0 is for what lies inside it, and bin count + 1 for what lies beyond
    int32_t* weights  # of the points, coarse, by their least length to the box; with BLOCK spare bins on each side
    int32_t* centers  # by their greatest
    int32_t* nearest_centers  # by their least
    int64_t count
    double low
    double high
    double scale  # bins in a unit of length


cdef inline int64_t bins_for(int64_t centers) noexcept nogil:
    """The bins for a ring with this many undecided centres. With few, there are still enough to tell rings apart."""
    return RING_BINS * (min(centers, MOST_QUOTAS) + MOST_RINGS)


cdef BoxScreen* allocate_box_screens(const Index* index, Balls* balls, int workers, Arena* arena) noexcept nogil:
    """A screen for each worker's `balls`. The caller checks `arena.failed`."""
    cdef const Tree* tree = &index.points
    cdef BoxScreen* screens = <BoxScreen*>take(arena, workers, sizeof(BoxScreen))
    cdef int64_t j, worker, centers = balls.centers.count
    for worker in range(0 if arena.failed else workers):
        screens[worker] = BoxScreen(
            balls=&balls[worker], centers=<int64_t*>take(arena, centers, sizeof(int64_t)),
            queue=<int64_t*>take(arena, max(tree.count + 2, SMALL_BOX), sizeof(int64_t)),
            bins=<int32_t*>take(arena, 3 * (bins_for(centers) + 2 * BLOCK + 1), sizeof(int32_t)))
        for j in range(0 if arena.failed else centers):
            screens[worker].centers[j] = j
    return screens


# Filling a histogram. These are inlined with a constant metric and width for maps and the globe.

cdef inline int64_t bin_of(Histogram histogram, double length) noexcept nogil:
    return <int64_t>min(max((length - histogram.low) * histogram.scale + 1, 0.0), histogram.count + 1.0)


cdef inline void bin_centers(const BoxScreen* screen, Histogram histogram, Box box, Undecided* centers, int metric,
                             int64_t width) noexcept nogil:
    """Bin the centres, and leave as undecided only those that may lie in this ring of this box."""
    cdef const double* row
    cdef int64_t j, center, kept = 0, inside = centers.inside
    cdef double near, far
    histogram.centers[0] = histogram.nearest_centers[0] = <int32_t>inside
    for j in range(centers.count):
        center = screen.centers[j]
        row = screen.balls.centers.vectors + center * width
        near = least_length(metric, width, Box(row, row), box)
        far = greatest_length(metric, width, Box(row, row), box) * (1 + LENGTH_SLACK)
        histogram.centers[bin_of(histogram, far)] += 1
        histogram.nearest_centers[bin_of(histogram, near)] += 1
        screen.centers[j], screen.centers[kept] = screen.centers[kept], center
        kept += (far >= histogram.low) & (near <= histogram.high)
        inside += far < histogram.low
    centers[0] = Undecided(count=kept, inside=inside)


cdef void bin_leaves(const BoxScreen* screen, Histogram histogram, Box box, int64_t count) noexcept nogil:
    """Bin the points of the leaves at the head of the queue, by their float32 keys.

    A point's length in float32 is at most `origin` plus `stretch` times what its own is over the ring's lower end:
    see `key_above`. So it goes into its own bin or an earlier one."""
    cdef const Counter* counter = screen.balls.counter
    cdef const Index* index = counter.reaches.index
    cdef const FloatFilter* filter = &index.filter
    cdef float* upper = counter.sites + filter.row
    cdef double norm = store_box(filter, box, counter.sites, upper)
    cdef double origin = length_of(filter.metric, key_above(filter, histogram.low, norm)) * (1 + KEY_ROUNDING)
    cdef double stretch = filter.scale * (1 + filter.storing) * (1 + filter.gamma) * (1 + KEY_ROUNDING)
    cdef BoxBins bins = BoxBins(lower=counter.sites, upper=upper, origin=finite_key(origin), bins=histogram.weights,
                                scale=finite_key(histogram.scale / stretch), last=<int32_t>histogram.count + 1)
    cdef const ScreenTiles* tiles = screen_tiles(instruction_set())
    cdef const Node* leaf
    cdef int64_t j
    for j in range(count):
        leaf = &index.points.nodes[screen.queue[j]]
        tiles.bin_by_box(&counter.undecided, index.coarse, leaf.start, leaf.stop, &bins)
    for j in range(1, BLOCK):
        histogram.weights[0] += histogram.weights[-j]


cdef inline void bin_points(const BoxScreen* screen, Histogram histogram, Box box, double grain, int metric,
                            int64_t width) noexcept nogil:
    """Bin the points. A node that is no larger than the grain goes whole into the bin of its nearest side.

    The walk goes level by level and without branches, because which way a node goes cannot be predicted."""
    cdef const Index* index = screen.balls.counter.reaches.index
    cdef const Node* here
    cdef const double* row
    cdef int64_t* queue = screen.queue
    cdef int64_t node, whole, head = 0, tail = 1, leaves = 0
    cdef double near
    queue[0] = 0
    while head < tail:
        node, head = queue[head], head + 1
        here, row = &index.points.nodes[node], index.points.boxes + 2 * node * width
        near = least_length(metric, width, Box(row, row + width), box) * (1 - LENGTH_SLACK)
        whole = (here.size <= grain) | (near > histogram.high) | (near + here.size < histogram.low)
        histogram.weights[bin_of(histogram, near)] += <int32_t>(coarsen(index.node_weights[node]) & -whole)
        queue[tail], queue[tail + 1] = here.left, here.left + 1
        tail += 2 * ((whole ^ 1) & (here.left != 0))
        queue[leaves] = node
        leaves += (whole | here.left) == 0
    bin_leaves(screen, histogram, box, leaves)


cdef inline void fill_as(const BoxScreen* screen, Histogram histogram, Box box, Undecided* centers, int metric,
                         int64_t width) noexcept nogil:
    cdef double[FEW] lower, upper  # copies, which the compiler can keep in registers
    cdef int64_t f
    for f in range(width):
        lower[f], upper[f] = box.lower[f], box.upper[f]
    box = Box(&lower[0], &upper[0])
    bin_centers(screen, histogram, box, centers, metric, width)
    cdef double grain = max(greatest_length(metric, width, box, box) / 2, 2 / histogram.scale)
    bin_points(screen, histogram, box, grain, metric, width)


cdef Histogram histogram_of(const BoxScreen* screen, Box box, Ring ring, Undecided* centers) noexcept nogil:
    """The histogram of a box's ring, which is not empty. It narrows `centers` to that ring."""
    cdef const Tree* points = &screen.balls.counter.reaches.index.points
    cdef int metric = screen.balls.space.metric
    cdef int64_t count = bins_for(centers.count), room = count + 2 * BLOCK + 1, width = points.rows.width
    cdef double high = min(ring.high, greatest_length(metric, width, box, box_of(points, 0)))
    high = max(high, ring.low) * (1 + LENGTH_SLACK) + TINY  # so that the ring ends within the last of its bins
    cdef Histogram histogram = Histogram(
        weights=screen.bins + BLOCK, centers=screen.bins + room, nearest_centers=screen.bins + 2 * room,
        count=count, low=ring.low, high=high, scale=min(count / (high - ring.low), 1 / TINY))
    memset(screen.bins, 0, 3 * room * sizeof(int32_t))
    if is_squared(metric) and width == 2:
        fill_as(screen, histogram, box, centers, EUCLIDEAN, 2)
    elif is_squared(metric) and width == 3:
        fill_as(screen, histogram, box, centers, EUCLIDEAN, 3)
    else:
        fill_as(screen, histogram, box, centers, metric, width)
    return histogram


# The rings that a histogram leaves

cdef int64_t list_rings(Histogram histogram, const Balls* balls, Ring whole, int64_t most, Ring* rings,
                        double* promise) noexcept nogil:
    """List the parts of a ring in which a ball may replace the incumbent, and return how many. Those that are near
    each other are joined, so that there are at most `most`.

    `promise` gets a guess at the most weight by which such a ball exceeds the quotas of its centres."""
    cdef int64_t j, count = 0, last = 0, tying = 0, gap = histogram.count // most + 2
    cdef int64_t weight = histogram.weights[0], inside = 0, nearest = histogram.nearest_centers[0]
    cdef double quota = ldexp(<double>balls.quota, -<int>COARSE_SHIFT) * (1 - LENGTH_SLACK)  # coarse, and a hair low
    if balls.best.candidate >= 0:
        tying = bin_of(histogram, length_above(balls.space, balls.best.radius))
    promise[0] = -INFINITY
    for j in range(1, histogram.count + 1):
        weight, inside = weight + histogram.weights[j], inside + histogram.centers[j - 1]
        nearest += histogram.nearest_centers[j]
        if weight < (inside + balls.best.lacking + (j > tying)) * quota:
            continue
        if not count or j - last >= gap:
            rings[count].low = max(whole.low, (histogram.low + (j - 1) / histogram.scale) * (1 - LENGTH_SLACK))
            count += 1
        rings[count - 1].high = min(whole.high, (histogram.low + j / histogram.scale) * (1 + LENGTH_SLACK))
        last, promise[0] = j, max(promise[0], weight - nearest * quota)
    return count


cdef Ring narrow_ring(const BoxScreen* screen, Box box, Ring ring, double* promise) noexcept nogil:
    """Drop from a ring, at either end, the radii at which no ball round a box of candidates replaces the incumbent.
    `promise` is as for `list_rings`."""
    cdef Undecided centers = Undecided(count=screen.balls.centers.count, inside=0)
    cdef Ring left = Ring(low=INFINITY, high=-INFINITY)
    list_rings(histogram_of(screen, box, ring, &centers), screen.balls, ring, 1, &left, promise)
    return left


cdef int64_t halve(const Tree* tree, int64_t* positions, int64_t count, Box box) noexcept nogil:
    """Move the candidates that are short of the middle of their box's longest side to the start, and return how many.
    If the box is a point, any half will do."""
    cdef int64_t j, f, position, longest = 0, under = 0
    for f in range(tree.rows.width):
        if box.upper[f] - box.lower[f] > box.upper[longest] - box.lower[longest]:
            longest = f
    cdef double middle = (box.lower[longest] + box.upper[longest]) / 2
    if middle == box.lower[longest]:  # the two sides may be neighbouring numbers
        middle = box.upper[longest]
    for j in range(count):
        position = positions[j]
        positions[j], positions[under] = positions[under], position
        under += entry(&tree.rows, tree.order[position], longest) < middle
    return under or count // 2


cdef void search_ring(const BoxScreen* screen, int64_t* positions, int64_t count, Ring ring,
                      Undecided centers) noexcept nogil:
    """`search_by_boxes`. One candidate's ring is narrowed for as long as that halves it, and then counted exactly."""
    cdef Balls* balls = screen.balls
    cdef const Tree* tree = balls.counter.tree
    cdef double[2 * FEW] corners
    cdef Ring[MOST_RINGS] rings
    cdef int64_t j
    cdef double unused
    for j in range(count):
        screen.queue[j] = tree.order[positions[j]]
    cdef Box box = enclose(&tree.rows, screen.queue, count, corners)
    cdef int64_t left = list_rings(histogram_of(screen, box, ring, &centers), balls, ring, MOST_RINGS, rings, &unused)
    cdef int64_t half = halve(tree, positions, count, box)
    for j in range(left):
        if count > 1:
            search_ring(screen, positions, half, rings[j], centers)
            search_ring(screen, positions + half, count - half, rings[j], centers)
        elif rings[j].high - rings[j].low < (ring.high - ring.low) / 2:
            search_ring(screen, positions, 1, rings[j], centers)
        else:
            count_exactly(balls, positions[0], distance_of_length(balls.space, rings[j].low * (1 - LENGTH_SLACK)),
                          distance_of_length(balls.space, rings[j].high * (1 + LENGTH_SLACK)))


cdef void search_by_boxes(const BoxScreen* screen, int64_t* positions, int64_t count, Ring ring) noexcept nogil:
    """Improve the incumbent as far as up to SMALL_BOX candidates can within a ring. It reorders them."""
    search_ring(screen, positions, count, ring, Undecided(count=screen.balls.centers.count, inside=0))
