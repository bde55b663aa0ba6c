"""The points, as one flow of the shortfall sees them: in *atoms*, each a node of their tree or a single point.

A node is given only the centres that all its points have, and the distance from the *pivot*, the candidate that the
flow is for, of its nearest corner. Both err towards more unrouted weight. The atoms begin as the root alone, and are
divided only where that error can matter, which in few dimensions is along the border of one coalition.

An atom's *zone*, and more finely its *tier*, rank its distance from the pivot. A bound needs only the weight of each
class in each zone.
"""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport uint32_t
from libc.string cimport memcpy, memset

from fairk._core.audits.residuals cimport TO_CHILDREN, TO_POINTS, WHOLE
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


cdef void allocate_atoms(Atoms* atoms, Edges* edges, Arena* arena) noexcept nogil:
    """Make room. The caller checks `arena.failed`."""
    cdef const Index* index = edges.index
    cdef int64_t n = index.points.rows.count, width = index.points.rows.width
    atoms.edges, atoms.node_count, atoms.point_count, atoms.divided_count = edges, 0, 0, 0
    atoms.room = min(n + index.points.count, <int64_t>1 << min(edges.centers.count, 62))
    allocate_classes(&atoms.classes, atoms.room, edges.words, arena)
    atoms.nodes = <Atom*>take(arena, index.points.count, sizeof(Atom))
    atoms.points = <Atom*>take(arena, n, sizeof(Atom))
    atoms.divisions = <uint8_t*>take(arena, index.points.count, sizeof(uint8_t))
    atoms.divided = <int64_t*>take(arena, index.points.count, sizeof(int64_t))
    atoms.supplies = <Weight*>take(arena, ZONES * atoms.room, sizeof(Weight))
    atoms.site = <double*>take(arena, width, sizeof(double))
    atoms.corners = <double*>take(arena, 2 * width, sizeof(double))
    atoms.is_listed = <char*>take(arena, n, sizeof(char))


cdef inline int level_of(const Atoms* atoms, double raw) noexcept nogil:
    """About how often the highest radius must be halved to give a raw length's difference from it."""
    cdef double difference = fabs(raw - atoms.raw_high)
    cdef int64_t ours, theirs
    memcpy(&ours, &difference, sizeof(double))
    memcpy(&theirs, &atoms.raw_high, sizeof(double))
    return <int>min(max((theirs - ours) >> 52, 0), LEVELS - 1)  # the 52 lowest bits are the fraction


cdef inline int tier_of(const Atoms* atoms, double raw, int zone) noexcept nogil:
    cdef int level = level_of(atoms, raw), ring = atoms.first_ring_tier
    cdef int[3] tiers = [min(level, ring - 1), max(level + 1, ring), TIERS - 1 - level]  # no branch can be predicted
    return tiers[zone]


cdef inline void add_point(Atoms* atoms, int64_t position, double raw, int zone) noexcept nogil:
    cdef const Edges* edges = atoms.edges
    cdef Weight weight = edges.index.weights[position]
    if not weight:
        return
    cdef int64_t which = class_of(&atoms.classes, edges.of_point + position * edges.words)
    atoms.supplies[zone * atoms.room + which] += weight
    atoms.points[atoms.point_count] = Atom(at=position, raw=raw, which=which, zone=zone,
                                           tier=tier_of(atoms, raw, zone), straddles=False)
    atoms.point_count += 1


cdef inline void add_entry(Atoms* atoms, int64_t row, double distance) noexcept nogil:
    """Add a point of a matrix."""
    add_point(atoms, row, distance, (distance > atoms.edges.radius.distance) + (distance > atoms.high.distance))


cdef void add_points(Atoms* atoms, int64_t leaf) noexcept nogil:
    cdef Edges* edges = atoms.edges
    cdef const Index* index = edges.index
    cdef const Node* here = &index.points.nodes[leaf]
    cdef int64_t position, lane, start = here.start // STRIP * STRIP
    cdef const double* strip
    cdef double[STRIP] raw
    cdef uint32_t inner, ball
    if not has_coordinates(index.space.metric):
        for position in range(here.stop):
            add_entry(atoms, position, entry(&index.space.points, position, atoms.pivot) + 0.0)
        return
    while start < here.stop:
        strip, ball = strip_at(edges, start), lanes_between(here.start - start, here.stop - start)
        ball = lanes_within(&index.space, strip, atoms.site, &atoms.high, ball, raw)
        inner = lanes_within_again(&index.space, strip, atoms.site, &edges.radius, ball, raw)
        for lane in range(max(here.start - start, 0), min(here.stop - start, STRIP)):
            add_point(atoms, start + lane, raw[lane], OUTER - (ball >> lane & 1) - (inner >> lane & 1))
        start += STRIP


cdef void add_column(Atoms* atoms, int64_t column) noexcept nogil:
    """Add the points of a candidate's ball in a sparse matrix, unless they are atoms already."""
    cdef Compressed columns = atoms.edges.index.space.sparse.by_column
    cdef int64_t stored, row
    cdef double distance
    for stored in range(columns.starts[column], columns.starts[column + 1]):
        row, distance = columns.indices[stored], value_at(&columns, stored)
        if not atoms.is_listed[row] and (distance <= atoms.high.distance or column == atoms.pivot):
            atoms.is_listed[row] = True
            find_edges_of_row(atoms.edges, row)
            add_entry(atoms, row, distance if column == atoms.pivot else INFINITY)


cdef inline bint is_beyond_extent(const Atoms* atoms, int64_t node) noexcept nogil:
    cdef const Index* index = atoms.edges.index
    return atoms.extent.lower != NULL and atoms.high.above < span_of(
        index.space.metric, index.points.rows.width, box_of(&index.points, node), atoms.extent).near


cdef Atom atom_of(Atoms* atoms, int64_t node) noexcept nogil:
    cdef const Edges* edges = atoms.edges
    cdef const Index* index = edges.index
    cdef Span span = span_of(index.space.metric, index.points.rows.width, box_of(&index.points, node),
                             Box(atoms.site, atoms.site))
    cdef int nearest = (span.near > edges.radius.above) + (span.near > atoms.high.above)
    cdef int farthest = (span.far > edges.radius.below) + (span.far > atoms.high.below)
    cdef double raw = raw_of(index.space.metric, span.near)
    return Atom(at=node, raw=raw, which=class_of(&atoms.classes, edges.sure + node * edges.words),
                zone=nearest, tier=tier_of(atoms, raw, nearest), straddles=nearest != farthest)


cdef inline void supply(Atoms* atoms, const Atom* node, int sign) noexcept nogil:
    atoms.supplies[node.zone * atoms.room + node.which] += sign * atoms.edges.index.node_weights[node.at]


cdef void add_node(Atoms* atoms, Atom node) noexcept nogil:
    atoms.nodes[atoms.node_count] = node
    atoms.node_count += 1
    supply(atoms, &node, 1)


cdef void remove_node(Atoms* atoms, int64_t j) noexcept nogil:
    """Put the last node in the place of the j-th."""
    supply(atoms, &atoms.nodes[j], -1)
    atoms.node_count -= 1
    atoms.nodes[j] = atoms.nodes[atoms.node_count]


cdef void divide(Atoms* atoms, int64_t node) noexcept nogil:
    """Add a node's children as atoms, or if it is a leaf its points."""
    cdef const Index* index = atoms.edges.index
    cdef int64_t child, left = index.points.nodes[node].left
    atoms.divided[atoms.divided_count] = node
    atoms.divided_count += 1
    atoms.divisions[node] = TO_POINTS if is_leaf(atoms.edges, node) else TO_CHILDREN
    find_edges_under(atoms.edges, node)
    if is_leaf(atoms.edges, node):
        add_points(atoms, node)
        return
    for child in range(left, left + 2):
        if index.node_weights[child] and not is_beyond_extent(atoms, child):
            add_node(atoms, atom_of(atoms, child))


cdef void start_atoms(Atoms* atoms, int64_t pivot, Window window) noexcept nogil:
    """Begin again, for the candidate in a row and a window. The atoms then hold all of its ball."""
    cdef Edges* edges = atoms.edges
    cdef const Index* index = edges.index
    cdef int64_t j
    for j in range(ZONES):
        memset(atoms.supplies + j * atoms.room, 0, atoms.classes.count * sizeof(Weight))
    empty_classes(&atoms.classes)
    set_radius(&edges.radius, &index.space, window.low)
    set_radius(&atoms.high, &index.space, window.high)
    atoms.pivot, atoms.extent, atoms.raw_high = pivot, Box(NULL, NULL), raw_of(index.space.metric, atoms.high.below)
    atoms.first_ring_tier = 1 + level_of(atoms, edges.radius.raw_below)
    load_row(&index.space.candidates, pivot, atoms.site)
    if is_sparse(&index.space):
        for j in range(atoms.point_count):
            atoms.is_listed[atoms.points[j].at] = False
    for j in range(atoms.divided_count):
        atoms.divisions[atoms.divided[j]] = WHOLE
    atoms.node_count = atoms.point_count = atoms.divided_count = 0
    if is_sparse(&index.space):
        add_column(atoms, pivot)
    elif edges.uses_boxes:
        add_node(atoms, atom_of(atoms, 0))
    else:
        divide(atoms, 0)


cdef void cover_balls(Atoms* atoms, Candidates listed) noexcept nogil:
    """Make the atoms hold the balls of these candidates too, and from now on leave out nodes that none reaches."""
    cdef const Index* index = atoms.edges.index
    cdef int64_t j
    if is_sparse(&index.space):
        for j in range(listed.count):
            add_column(atoms, listed.positions[j])
    elif atoms.edges.uses_boxes:
        atoms.extent = box_round(&index.candidates, listed, atoms.corners)
        for j in range(atoms.node_count - 1, -1, -1):
            if is_beyond_extent(atoms, atoms.nodes[j].at):
                remove_node(atoms, j)


cdef bint is_doubtful(const Atoms* atoms, const Atom* node, const uint64_t* overfull) noexcept nogil:
    """Whether a node is in the coalition that has only the overfull centres, though some of its points may not be."""
    cdef int64_t words = atoms.edges.words
    return is_confined(atoms, node.which, overfull) and (
        node.straddles or not is_subset(atoms.edges.doubtful + node.at * words, overfull, words))


cdef inline bint is_to_divide(const Atoms* atoms, const Atom* node, const uint64_t* overfull, int stop_zone,
                              Weight lightest) noexcept nogil:
    return (node.zone < stop_zone and atoms.edges.index.node_weights[node.at] >= lightest
            and is_doubtful(atoms, node, overfull))


cdef void divide_doubtful(Atoms* atoms, const uint64_t* overfull, int stop_zone, Weight lightest) noexcept nogil:
    """Divide the doubtful nodes in the zones before `stop_zone`, and then their parts, if they weigh `lightest`."""
    cdef int64_t node, j = 0
    while j < atoms.node_count:
        if not is_to_divide(atoms, &atoms.nodes[j], overfull, stop_zone, lightest):
            j += 1
            continue
        node = atoms.nodes[j].at
        remove_node(atoms, j)
        divide(atoms, node)
