"""The points, as one flow of the shortfall sees them: in *pieces*, each a node of their tree or a single point.

A node is given only the centres that all its points have, and the distance from the *pivot*, the candidate that the
flow is for, of its nearest corner. Both err towards more unrouted weight. The pieces begin as the root alone, and are
divided only where that error can matter, which in few dimensions is along the border of one coalition.

A piece's *tier* ranks its distance from the pivot. A flow needs only the weight of each class in each tier.
"""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport uint32_t
from libc.string cimport memcpy, memset

from fairk._core.audits.loads cimport TO_CHILDREN, TO_POINTS, WHOLE
from fairk._core.audits.candidates cimport box_round
from fairk._core.audits.classes cimport allocate_classes, class_of, empty_classes
from fairk._core.audits.edges cimport find_edges_of_row, find_edges_under, is_leaf, strip_at
from fairk._core.audits.radii cimport Span, lanes_between, lanes_within, lanes_within_again, set_radius, span_of
from fairk._core.counting.index cimport Index
from fairk._core.geometry.distances cimport STRIP
from fairk._core.geometry.metrics cimport has_coordinates, is_sparse, raw_of
from fairk._core.geometry.rows cimport entry, load_row
from fairk._core.geometry.sparse cimport Compressed, value_at
from fairk._core.geometry.tree cimport Node, box_of
from fairk._core.runtime.arena cimport take


cdef void allocate_pieces(Pieces* pieces, Edges* edges, Arena* arena) noexcept nogil:
    """Make room. The caller checks `arena.failed`."""
    cdef const Index* index = edges.index
    cdef int64_t n = index.points.rows.count, width = index.points.rows.width
    pieces.edges, pieces.node_count, pieces.point_count, pieces.divided_count = edges, 0, 0, 0
    pieces.room = min(n + index.points.count, <int64_t>1 << min(edges.centers.count, 62))
    allocate_classes(&pieces.classes, pieces.room, edges.words, arena)
    pieces.nodes = <Piece*>take(arena, index.points.count, sizeof(Piece))
    pieces.points = <Piece*>take(arena, n, sizeof(Piece))
    pieces.divisions = <uint8_t*>take(arena, index.points.count, sizeof(uint8_t))
    pieces.divided = <int64_t*>take(arena, index.points.count, sizeof(int64_t))
    pieces.supplies = <Weight*>take(arena, TIERS * pieces.room, sizeof(Weight))
    pieces.site = <double*>take(arena, width, sizeof(double))
    pieces.corners = <double*>take(arena, 2 * width, sizeof(double))
    pieces.is_listed = <char*>take(arena, n, sizeof(char))


cdef inline int level_of(const Pieces* pieces, double raw) noexcept nogil:
    """About how often the highest radius must be halved to give a raw length's difference from it."""
    cdef double difference = fabs(raw - pieces.raw_high)
    cdef int64_t ours, theirs
    memcpy(&ours, &difference, sizeof(double))
    memcpy(&theirs, &pieces.raw_high, sizeof(double))
    return <int>min(max((theirs - ours) >> 52, 0), LEVELS - 1)  # the 52 lowest bits are the fraction


cdef inline int tier_of(const Pieces* pieces, double raw, int zone) noexcept nogil:
    cdef int level = level_of(pieces, raw), ring = pieces.first_ring_tier
    cdef int[3] tiers = [min(level, ring - 1), max(level + 1, ring), TIERS - 1 - level]  # no branch can be predicted
    return tiers[zone]


cdef inline void add_point(Pieces* pieces, int64_t position, double raw, int zone) noexcept nogil:
    cdef const Edges* edges = pieces.edges
    cdef Weight weight = edges.index.weights[position]
    if not weight:
        return
    cdef int64_t which = class_of(&pieces.classes, edges.of_point + position * edges.words)
    cdef int tier = tier_of(pieces, raw, zone)
    pieces.supplies[tier * pieces.room + which] += weight
    pieces.points[pieces.point_count] = Piece(at=position, raw=raw, which=which, tier=tier, straddles=False)
    pieces.point_count += 1


cdef inline void add_entry(Pieces* pieces, int64_t row, double distance) noexcept nogil:
    """Add a point of a matrix."""
    add_point(pieces, row, distance, (distance > pieces.edges.radius.distance) + (distance > pieces.high.distance))


cdef void add_points(Pieces* pieces, int64_t leaf) noexcept nogil:
    cdef Edges* edges = pieces.edges
    cdef const Index* index = edges.index
    cdef const Node* here = &index.points.nodes[leaf]
    cdef int64_t position, lane, start = here.start // STRIP * STRIP
    cdef const double* strip
    cdef double[STRIP] raw
    cdef uint32_t inner, ball
    if not has_coordinates(index.space.metric):
        for position in range(here.stop):
            add_entry(pieces, position, entry(&index.space.points, position, pieces.pivot) + 0.0)
        return
    while start < here.stop:
        strip, ball = strip_at(edges, start), lanes_between(here.start - start, here.stop - start)
        ball = lanes_within(&index.space, strip, pieces.site, &pieces.high, ball, raw)
        inner = lanes_within_again(&index.space, strip, pieces.site, &edges.radius, ball, raw)
        for lane in range(max(here.start - start, 0), min(here.stop - start, STRIP)):
            add_point(pieces, start + lane, raw[lane], OUTER - (ball >> lane & 1) - (inner >> lane & 1))
        start += STRIP


cdef void add_column(Pieces* pieces, int64_t column) noexcept nogil:
    """Add the points of a candidate's ball in a sparse matrix, unless they are pieces already."""
    cdef Compressed columns = pieces.edges.index.space.sparse.by_column
    cdef int64_t stored, row
    cdef double distance
    for stored in range(columns.starts[column], columns.starts[column + 1]):
        row, distance = columns.indices[stored], value_at(&columns, stored)
        if not pieces.is_listed[row] and (distance <= pieces.high.distance or column == pieces.pivot):
            pieces.is_listed[row] = True
            find_edges_of_row(pieces.edges, row)
            add_entry(pieces, row, distance if column == pieces.pivot else INFINITY)


cdef inline bint is_beyond_region(const Pieces* pieces, int64_t node) noexcept nogil:
    cdef const Index* index = pieces.edges.index
    return pieces.region.lower != NULL and pieces.high.above < span_of(
        index.space.metric, index.points.rows.width, box_of(&index.points, node), pieces.region).near


cdef Piece piece_of(Pieces* pieces, int64_t node) noexcept nogil:
    cdef const Edges* edges = pieces.edges
    cdef const Index* index = edges.index
    cdef Span span = span_of(index.space.metric, index.points.rows.width, box_of(&index.points, node),
                             Box(pieces.site, pieces.site))
    cdef int nearest = (span.near > edges.radius.above) + (span.near > pieces.high.above)
    cdef int farthest = (span.far > edges.radius.below) + (span.far > pieces.high.below)
    cdef double raw = raw_of(index.space.metric, span.near)
    return Piece(at=node, raw=raw, which=class_of(&pieces.classes, edges.sure + node * edges.words),
                 tier=tier_of(pieces, raw, nearest), straddles=nearest != farthest)


cdef inline void supply(Pieces* pieces, const Piece* node, int sign) noexcept nogil:
    pieces.supplies[node.tier * pieces.room + node.which] += sign * pieces.edges.index.node_weights[node.at]


cdef void add_node(Pieces* pieces, Piece node) noexcept nogil:
    pieces.nodes[pieces.node_count] = node
    pieces.node_count += 1
    supply(pieces, &node, 1)


cdef void remove_node(Pieces* pieces, int64_t j) noexcept nogil:
    """Put the last node in the place of the j-th."""
    supply(pieces, &pieces.nodes[j], -1)
    pieces.node_count -= 1
    pieces.nodes[j] = pieces.nodes[pieces.node_count]


cdef void divide(Pieces* pieces, int64_t node) noexcept nogil:
    """Add a node's children as pieces, or if it is a leaf its points."""
    cdef const Index* index = pieces.edges.index
    cdef int64_t child, left = index.points.nodes[node].left
    pieces.divided[pieces.divided_count] = node
    pieces.divided_count += 1
    pieces.divisions[node] = TO_POINTS if is_leaf(pieces.edges, node) else TO_CHILDREN
    find_edges_under(pieces.edges, node)
    if is_leaf(pieces.edges, node):
        add_points(pieces, node)
        return
    for child in range(left, left + 2):
        if index.node_weights[child] and not is_beyond_region(pieces, child):
            add_node(pieces, piece_of(pieces, child))


cdef void start_pieces(Pieces* pieces, int64_t pivot, Window window) noexcept nogil:
    """Begin again, for the candidate in a row and a window. The pieces then hold all of its ball."""
    cdef Edges* edges = pieces.edges
    cdef const Index* index = edges.index
    cdef int64_t j
    for j in range(TIERS):
        memset(pieces.supplies + j * pieces.room, 0, pieces.classes.count * sizeof(Weight))
    empty_classes(&pieces.classes)
    set_radius(&edges.radius, &index.space, window.low)
    set_radius(&pieces.high, &index.space, window.high)
    pieces.pivot, pieces.region, pieces.raw_high = pivot, Box(NULL, NULL), raw_of(index.space.metric, pieces.high.below)
    pieces.first_ring_tier = 1 + level_of(pieces, edges.radius.raw_below)
    load_row(&index.space.candidates, pivot, pieces.site)
    if is_sparse(&index.space):
        for j in range(pieces.point_count):
            pieces.is_listed[pieces.points[j].at] = False
    for j in range(pieces.divided_count):
        pieces.divisions[pieces.divided[j]] = WHOLE
    pieces.node_count = pieces.point_count = pieces.divided_count = 0
    if is_sparse(&index.space):
        add_column(pieces, pivot)
    elif edges.uses_boxes:
        add_node(pieces, piece_of(pieces, 0))
    else:
        divide(pieces, 0)


cdef void cover_balls(Pieces* pieces, Candidates listed) noexcept nogil:
    """Make the pieces hold the balls of these candidates too, and from now on leave out nodes that none reaches."""
    cdef const Index* index = pieces.edges.index
    cdef int64_t j
    if is_sparse(&index.space):
        for j in range(listed.count):
            add_column(pieces, listed.positions[j])
    elif pieces.edges.uses_boxes:
        pieces.region = box_round(&index.candidates, listed, pieces.corners)
        for j in range(pieces.node_count - 1, -1, -1):
            if is_beyond_region(pieces, pieces.nodes[j].at):
                remove_node(pieces, j)


cdef bint is_doubtful(const Pieces* pieces, const Piece* node, const uint64_t* overfull) noexcept nogil:
    """Whether a node is in the coalition that has only the overfull centres, though some of its points may not be."""
    cdef int64_t words = pieces.edges.words
    return is_confined(pieces, node.which, overfull) and (
        node.straddles or not is_subset(pieces.edges.doubtful + node.at * words, overfull, words))


cdef inline bint is_to_divide(const Pieces* pieces, const Piece* node, const uint64_t* overfull, int stop_tier,
                              Weight lightest) noexcept nogil:
    return (node.tier < stop_tier and pieces.edges.index.node_weights[node.at] >= lightest
            and is_doubtful(pieces, node, overfull))


cdef void divide_doubtful(Pieces* pieces, const uint64_t* overfull, int stop_tier, Weight lightest) noexcept nogil:
    """Divide the doubtful nodes in the tiers before `stop_tier`, and then their parts, if they weigh `lightest`."""
    cdef int64_t node, j = 0
    while j < pieces.node_count:
        if not is_to_divide(pieces, &pieces.nodes[j], overfull, stop_tier, lightest):
            j += 1
            continue
        node = pieces.nodes[j].at
        remove_node(pieces, j)
        divide(pieces, node)
