"""Sort the points of a region into *classes*: those that have the same centres within a radius.

A flow needs only each class's weight, and in few dimensions classes are few. The walk down the points' tree decides
each centre for a whole node where it can, so only the points near the edge of some ball are measured.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from fairk._core.audits.flow cimport __builtin_ctzll, bit_of, words_for
from fairk._core.counting.index cimport coarsen
from fairk._core.geometry.distances cimport STRIP, exact_tiles, load_strip, site_distance
from fairk._core.geometry.metrics cimport (
    EUCLIDEAN, greatest_length, has_coordinates, is_sparse, is_squared, least_length, length_above, length_below,
    matrix_space
)
from fairk._core.geometry.rows cimport Rows, dense_rows, load_row, prefetch_row
from fairk._core.geometry.sparse cimport length_of_line, value_at
from fairk._core.geometry.tables cimport tabulate
from fairk._core.geometry.tree cimport Node, box_of
from fairk._core.runtime.arena cimport take
from fairk._core.runtime.control cimport NO_MEMORY, OK, instruction_set
from fairk._core.settings cimport LIGHT_LEAF, MOST_LEAF_GRAINS, SEVERAL


cdef int tabulate_centers(Centers* centers, Arena* arena, Control* control) noexcept nogil:
    """Make the centres the columns of a matrix of their distances from the points."""
    cdef int64_t center, count = centers.sites.count, n = centers.space.points.count
    cdef Rows vectors = dense_rows(centers.sites.vectors, count, centers.space.points.width)
    cdef double* entries = <double*>take(arena, n * count, sizeof(double))
    cdef int64_t* columns = <int64_t*>take(arena, count, sizeof(int64_t))
    if arena.failed:
        return NO_MEMORY
    for center in range(count):
        columns[center] = center
    cdef int status = tabulate(&centers.space, &vectors, entries, control) if count else OK
    centers.space = matrix_space(dense_rows(entries, n, count))
    centers.sites = Sites(count=count, vectors=NULL, columns=columns)
    return status


cdef int list_centers(Centers* centers, Arena* arena) noexcept nogil:
    """Fill in `stored`: the centres' columns of a sparse matrix, turned into rows."""
    cdef Compressed columns = centers.space.sparse.by_column
    cdef const int64_t* chosen = centers.sites.columns
    cdef int64_t center, stored, row, total = 0, n = centers.space.points.count
    for center in range(centers.sites.count):
        total += length_of_line(&columns, chosen[center])
    cdef int64_t* starts = <int64_t*>take(arena, n + 2, sizeof(int64_t))
    cdef int32_t* indices = <int32_t*>take(arena, total, sizeof(int32_t))
    cdef double* values = <double*>take(arena, total, sizeof(double))
    if arena.failed:
        return NO_MEMORY
    for center in range(centers.sites.count):
        for stored in range(columns.starts[chosen[center]], columns.starts[chosen[center] + 1]):
            starts[columns.indices[stored] + 2] += 1
    for row in range(n):  # starts[row + 1] becomes the row's start, and moves to its end as the row fills
        starts[row + 2] += starts[row + 1]
    for center in range(centers.sites.count):
        for stored in range(columns.starts[chosen[center]], columns.starts[chosen[center] + 1]):
            row = columns.indices[stored]
            indices[starts[row + 1]], values[starts[row + 1]] = <int32_t>center, value_at(&columns, stored)
            starts[row + 1] += 1
    centers.stored = Compressed(starts=starts, indices=indices, values=values, single=False)
    return OK


cdef void allocate_classes(Classes* classes, const Index* index, const Centers* centers, Weight quota,
                           Arena* arena) noexcept nogil:
    """Make room for a class for every point, or for every set of the centres if those are fewer. The caller checks
    `arena.failed`."""
    cdef int64_t center, width = index.points.rows.width, words = words_for(centers.sites.count)
    cdef int64_t most = min(index.points.rows.count, <int64_t>1 << min(centers.sites.count, 62))
    classes.index, classes.centers, classes.words, classes.count, classes.bits = index, centers, words, 0, 1
    classes.quota, classes.comparisons = quota, 0
    while <int64_t>1 << classes.bits < 2 * most:
        classes.bits += 1
    classes.masks = <uint64_t*>take(arena, most * words, sizeof(uint64_t))
    classes.weights = <Weight*>take(arena, most, sizeof(Weight))
    classes.slots = <int64_t*>take(arena, <int64_t>1 << classes.bits, sizeof(int64_t))
    classes.slot_of = <int64_t*>take(arena, most, sizeof(int64_t))
    classes.undecided = <int64_t*>take(arena, centers.sites.count, sizeof(int64_t))
    classes.mask = <uint64_t*>take(arena, 2 * words, sizeof(uint64_t))
    classes.lanes_within = <uint32_t*>take(arena, centers.sites.count, sizeof(uint32_t))
    classes.strip = <double*>take(arena, STRIP * width, sizeof(double))
    classes.row = <double*>take(arena, width, sizeof(double))
    if not arena.failed:
        for center in range(centers.sites.count):
            classes.undecided[center] = center


cdef inline bint has_mask(const Classes* classes, int64_t which, const uint64_t* mask) noexcept nogil:
    cdef int64_t word
    for word in range(classes.words):
        if classes.masks[which * classes.words + word] != mask[word]:
            return False
    return True


cdef inline int64_t class_of(Classes* classes, const uint64_t* mask) noexcept nogil:
    """The class with this mask, which is added with no weight if it is new."""
    cdef uint64_t mixed = 0
    cdef int64_t word
    for word in range(classes.words):
        mixed = (mixed ^ (mixed >> 32) ^ mask[word]) * 11400714819323198485ULL
    cdef int64_t slot = ((mixed ^ (mixed >> 32)) * 11400714819323198485ULL) >> (64 - classes.bits)
    while classes.slots[slot]:
        if has_mask(classes, classes.slots[slot] - 1, mask):
            return classes.slots[slot] - 1
        slot = (slot + 1) & ((<int64_t>1 << classes.bits) - 1)
    memcpy(classes.masks + classes.count * classes.words, mask, classes.words * sizeof(uint64_t))
    classes.weights[classes.count], classes.slot_of[classes.count] = 0, slot
    classes.count += 1
    classes.slots[slot] = classes.count
    return classes.count - 1


# Point by point, a strip at a time. A set of a strip's points is a word with a bit for each lane.

cdef uint32_t lanes_near_site(Classes* classes, const int64_t* rows, int64_t lanes, const Space* space,
                              const Sites* sites, int64_t site, Radius radius) noexcept nogil:
    """The points of the strip whose exact distance to a site is within the radius."""
    cdef double[STRIP] lengths
    cdef uint32_t surely = 0, maybe = <uint32_t>((<uint64_t>1 << lanes) - 1)
    cdef int64_t lane, width = space.candidates.width
    if has_coordinates(space.metric):
        exact_tiles(instruction_set()).measure(space.metric, classes.strip, width, sites.vectors + site * width,
                                               lengths)
        maybe = 0
        for lane in range(lanes):
            surely |= <uint32_t>(lengths[lane] <= radius.below) << lane
            maybe |= <uint32_t>(lengths[lane] <= radius.above) << lane
        maybe &= ~surely
    while maybe:
        lane, maybe = __builtin_ctzll(maybe), maybe & (maybe - 1)
        surely |= <uint32_t>(site_distance(space, rows[lane], sites, site) <= radius.distance) << lane
    return surely


cdef uint32_t lanes_near_box(Classes* classes, int64_t lanes) noexcept nogil:
    """The points of the strip that may be within the region's radius of its box."""
    cdef const Space* space = &classes.index.space
    cdef int64_t lane, feature, width = space.candidates.width
    cdef uint32_t near = 0
    for lane in range(lanes):
        for feature in range(width):
            classes.row[feature] = classes.strip[feature * STRIP + lane]
        near |= <uint32_t>(least_length(space.metric, width, Box(classes.row, classes.row), classes.region.box)
                           <= classes.ball.above) << lane
    return near


cdef void add_lanes(Classes* classes, int64_t start, uint32_t lanes, int64_t in_doubt) noexcept nogil:
    """Add these points of the strip at a position to their classes, with one look-up for each class among them."""
    cdef uint64_t* mask = classes.mask + classes.words
    cdef uint32_t alike, has_center
    cdef int64_t j, lane, which, center
    while lanes:
        lane, alike = __builtin_ctzll(lanes), lanes
        memcpy(mask, classes.mask, classes.words * sizeof(uint64_t))
        for j in range(in_doubt):
            center, has_center = classes.undecided[j], classes.lanes_within[j] >> lane & 1
            mask[center >> 6] |= <uint64_t>has_center << (center & 63)
            alike &= classes.lanes_within[j] ^ (has_center - 1)
        which, lanes = class_of(classes, mask), lanes & ~alike
        while alike:
            lane, alike = __builtin_ctzll(alike), alike & (alike - 1)
            classes.weights[which] += classes.index.weights[start + lane]
            if classes.of_point != NULL:
                classes.of_point[start + lane] = which


cdef void add_points(Classes* classes, const Node* node, int64_t in_doubt, bint is_inside) noexcept nogil:
    """Classify a node's points a strip at a time, against the first centres of `classes.undecided`. `is_inside` says
    that the whole node is in the region."""
    cdef const Index* index = classes.index
    cdef const int64_t* rows
    cdef int64_t j, lanes, start = node.start
    cdef uint32_t inside
    cdef bint needs_strips = (has_coordinates(classes.centers.space.metric)
                              or (has_coordinates(index.space.metric) and not is_inside))
    while start < node.stop:
        rows, lanes = index.points.order + start, min(STRIP, node.stop - start)
        if needs_strips:
            load_strip(&index.space.points, rows, lanes, classes.strip)
            for j in range(start + lanes, min(start + lanes + STRIP, index.points.rows.count)):
                prefetch_row(&index.space.points, index.points.order[j])
        if is_inside:
            inside = <uint32_t>((<uint64_t>1 << lanes) - 1)
        elif classes.region.candidate >= 0:
            inside = lanes_near_site(classes, rows, lanes, &index.space, &classes.site, 0, classes.ball)
        else:
            inside = lanes_near_box(classes, lanes)
        if inside:
            classes.comparisons += in_doubt
            for j in range(in_doubt):
                classes.lanes_within[j] = lanes_near_site(classes, rows, lanes, &classes.centers.space,
                                                          &classes.centers.sites, classes.undecided[j], classes.edge)
            add_lanes(classes, start, inside, in_doubt)
        start += lanes


# From a sparse matrix, where positions are rows

cdef inline void add_row(Classes* classes, int64_t row) noexcept nogil:
    cdef Compressed centers = classes.centers.stored
    cdef uint64_t* mask = classes.mask + classes.words
    cdef int64_t stored, center
    memset(mask, 0, classes.words * sizeof(uint64_t))
    for stored in range(centers.starts[row], centers.starts[row + 1]):
        center = centers.indices[stored]
        mask[center >> 6] |= <uint64_t>(value_at(&centers, stored) <= classes.edge.distance) << (center & 63)
    cdef int64_t which = class_of(classes, mask)
    classes.weights[which] += classes.index.weights[row]
    if classes.of_point != NULL:
        classes.of_point[row] = which


cdef void add_rows(Classes* classes) noexcept nogil:
    """Classify the points of a region, which is a candidate's ball or all the points."""
    cdef Compressed columns = classes.index.space.sparse.by_column
    cdef int64_t row, stored, column = classes.region.candidate
    if column < 0:
        for row in range(classes.index.points.rows.count):
            add_row(classes, row)
        return
    for stored in range(columns.starts[column], columns.starts[column + 1]):
        if value_at(&columns, stored) <= classes.region.radius:
            add_row(classes, columns.indices[stored])


# Node by node

cdef void add_node(Classes* classes, int64_t node) noexcept nogil:
    """Put all of a node's points in the class of `mask`."""
    cdef const Node* here = &classes.index.points.nodes[node]
    cdef int64_t position, which = class_of(classes, classes.mask)
    classes.weights[which] += classes.index.node_weights[node]
    if classes.of_point != NULL:
        for position in range(here.start, here.stop):
            classes.of_point[position] = which


cdef inline int64_t decide_centers(Classes* classes, Box box, int64_t count, int64_t* near, int metric,
                                   int64_t width) noexcept nogil:
    """Reorder the first `count` centres: those that only some points of a box may have, those that all have, and
    those that none has. Returns how many come first, and sets `near` to how many come first or second."""
    cdef int64_t* centers = classes.undecided
    cdef int64_t j = 0, in_doubt = 0, center
    cdef Box site
    while j < count:
        center = centers[j]
        site.lower = site.upper = classes.centers.sites.vectors + center * width
        if least_length(metric, width, box, site) > classes.edge.above:
            count -= 1
            centers[j], centers[count] = centers[count], center
            continue
        if greatest_length(metric, width, box, site) > classes.edge.below:
            centers[j], centers[in_doubt] = centers[in_doubt], center
            in_doubt += 1
        j += 1
    near[0] = count
    return in_doubt


cdef inline void toggle(Classes* classes, int64_t start, int64_t stop) noexcept nogil:
    """Add the centres in this part of `undecided` to `mask`, or take them out again."""
    cdef int64_t j
    for j in range(start, stop):
        classes.mask[classes.undecided[j] >> 6] ^= bit_of(classes.undecided[j])


cdef inline bint is_small(const Classes* classes, int64_t node) noexcept nogil:
    """Whether a node is to be taken whole. A light leaf may be larger than the grain, since it adds little error and
    its points are slow to measure."""
    cdef const Node* here = &classes.index.points.nodes[node]
    if here.left:
        return here.size < classes.grain
    cdef double grains = LIGHT_LEAF * <double>coarsen(classes.quota) / max(coarsen(classes.index.node_weights[node]), 1)
    return here.size < classes.grain * min(max(grains, 1), MOST_LEAF_GRAINS)


cdef void visit(Classes* classes, int64_t node, int64_t in_doubt, bint is_inside) noexcept nogil:
    """Classify a node's points, given the centres that its parent left undecided, and whether that lay wholly inside
    the region."""
    cdef const Index* index = classes.index
    cdef const Node* here = &index.points.nodes[node]
    cdef Box box = box_of(&index.points, node), region = classes.region.box
    cdef int64_t near, width = index.points.rows.width
    cdef int metric = index.space.metric
    if not is_inside:
        if least_length(metric, width, box, region) > classes.ball.above:
            return
        # Swapped corners give the distance to the nearest side.
        is_inside = greatest_length(metric, width, box, Box(region.upper, region.lower)) <= classes.ball.below
    classes.comparisons += 1 + in_doubt
    if is_squared(metric) and width == 2:  # constants let the compiler unroll maps and the globe
        in_doubt = decide_centers(classes, box, in_doubt, &near, EUCLIDEAN, 2)
    elif is_squared(metric) and width == 3:
        in_doubt = decide_centers(classes, box, in_doubt, &near, EUCLIDEAN, 3)
    else:
        in_doubt = decide_centers(classes, box, in_doubt, &near, metric, width)
    toggle(classes, in_doubt, near)
    if (is_inside and not in_doubt) or is_small(classes, node):
        add_node(classes, node)
    elif here.left:
        visit(classes, here.left, in_doubt, is_inside)
        visit(classes, here.left + 1, in_doubt, is_inside)
    else:
        add_points(classes, here, in_doubt, is_inside)
    toggle(classes, in_doubt, near)


cdef inline Radius radius_of(const Space* space, double distance) noexcept nogil:
    return Radius(distance=distance, below=length_below(space, distance), above=length_above(space, distance))


cdef void classify(Classes* classes, Region region, double radius, double grain, int64_t* of_point) noexcept nogil:
    """Find the classes of a region's points, by the centres within `radius` of them.

    With a `grain` of 0 and a region that is no box, they are exact. Otherwise they err towards more unrouted weight:
    a node that is small beside the grain is taken whole, with only the centres that all its points have.
    `of_point` is NULL, or gets the class of each of the region's points, by position.
    """
    cdef const Index* index = classes.index
    cdef int64_t which
    for which in range(classes.count):
        classes.slots[classes.slot_of[which]] = 0
    classes.count, classes.region, classes.grain, classes.of_point = 0, region, grain, of_point
    classes.ball, classes.edge = radius_of(&index.space, region.radius), radius_of(&index.space, radius)
    if region.candidate >= 0:
        load_row(&index.space.candidates, region.candidate, classes.row)
        classes.region.box = Box(classes.row, classes.row)
        classes.site = Sites(count=1, vectors=classes.row, columns=&classes.region.candidate)
    if is_sparse(&index.space):
        add_rows(classes)
    elif 0 < index.points.rows.width <= SEVERAL:
        visit(classes, 0, classes.centers.sites.count, region.radius == INFINITY)
    else:
        add_points(classes, &index.points.nodes[0], classes.centers.sites.count, region.radius == INFINITY)
