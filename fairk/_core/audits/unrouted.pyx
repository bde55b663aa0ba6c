"""The weight that a maximum flow leaves unrouted in a ball, bounded over a window of radii.

More points can only raise it, and more edges only lower it. So over a window [low, high] it is at most that of the
ball of radius `high`, with the centres within `low` of each point. One flow with those edges gives two things:

    bound_ball       that bound for one candidate, the pivot
    leave_unrouted   a bound for any other. Whatever part of a flow starts in its ball is a flow for that ball, so the
                     weight that is left within it is at least what its own maximum flow would leave

The second routes the points nearest the pivot first. What is left then lies at the rim of the pivot's ball or outside
it, so that the bound is exact for the pivot, and nearly so for its neighbours.

A flow's *coalition* is the atoms that have only overfull centres. Its weight, less those centres' capacity, is what
the flow leaves, so dividing the nodes can take away no more than the weight of its doubtful ones.
"""

from libc.string cimport memcpy

from fairk._core.audits.residuals cimport TO_CHILDREN
from fairk._core.audits.flow cimport allocate_network, empty_network, route
from fairk._core.audits.atoms cimport (
    FIRST_OUTER_TIER, TIERS, Atom, allocate_atoms, cover_balls, divide_doubtful, is_confined, is_doubtful,
    start_atoms
)
from fairk._core.counting.index cimport Index
from fairk._core.geometry.distances cimport Sites, site_distance
from fairk._core.geometry.tree cimport Node
from fairk._core.runtime.arena cimport take
from fairk._core.runtime.selection cimport weighted_least
from fairk._core.settings cimport ATOM_SHRINKAGE, DOUBTS_PER_EXCESS

cdef struct Doubt:  # the doubtful nodes in some tiers
    Weight weight
    Weight heaviest


cdef void allocate_flows(Flows* flows, Edges* edges, Weight quota, Arena* arena) noexcept nogil:
    """Make room. The caller checks `arena.failed`, and in the end frees the network."""
    cdef int64_t n = edges.index.points.rows.count
    allocate_network(&flows.network, edges.centers.count, quota, arena)
    allocate_atoms(&flows.atoms, edges, arena)
    flows.left = <Weight*>take(arena, flows.atoms.room, sizeof(Weight))
    flows.in_coalition = <uint8_t*>take(arena, flows.atoms.room, sizeof(uint8_t))
    flows.arrivals = <Weighted*>take(arena, n, sizeof(Weighted))
    flows.residuals = Residuals(index=edges.index, divisions=flows.atoms.divisions, needed=0,
                                of_node=<Weight*>take(arena, edges.index.points.count, sizeof(Weight)),
                                of_point=<Weight*>take(arena, n, sizeof(Weight)))


cdef Weight route_tiers(Flows* flows, int first, int stop) noexcept nogil:
    """Add some tiers to the flow together, and return what is left of them."""
    cdef const Atoms* atoms = &flows.atoms
    cdef Weight* left = flows.left
    cdef int64_t tier, which, classes = atoms.classes.count
    memcpy(left, atoms.supplies + first * atoms.room, classes * sizeof(Weight))
    for tier in range(first + 1, stop):
        for which in range(classes):
            left[which] += atoms.supplies[tier * atoms.room + which]
    return route(&flows.network, left, classes, 0)


cdef Doubt doubt_in(const Flows* flows, int stop_tier) noexcept nogil:
    cdef const Atoms* atoms = &flows.atoms
    cdef Doubt doubt = Doubt(weight=0, heaviest=0)
    cdef int64_t j
    cdef Weight weight
    for j in range(atoms.node_count):
        if atoms.nodes[j].tier < stop_tier and is_doubtful(atoms, &atoms.nodes[j], flows.network.overfull):
            weight = atoms.edges.index.node_weights[atoms.nodes[j].at]
            doubt = Doubt(weight=doubt.weight + weight, heaviest=max(doubt.heaviest, weight))
    return doubt


cdef void divide(Flows* flows, int stop_tier, Doubt doubt) noexcept nogil:
    """Divide the heaviest of the doubtful nodes. The next flow may have another coalition, so the rest can wait."""
    divide_doubtful(&flows.atoms, flows.network.overfull, stop_tier, doubt.heaviest // ATOM_SHRINKAGE)


cdef inline bint is_in_ring(const Flows* flows, const Atom* atom) noexcept nogil:
    """Whether an atom of the coalition begins between the window's two radii."""
    return ((flows.atoms.first_ring_tier <= atom.tier) & (atom.tier < FIRST_OUTER_TIER)
            & flows.in_coalition[atom.which])


cdef Weight weigh_ring(Flows* flows) noexcept nogil:
    """Set `in_coalition`, and return the coalition's weight that surely lies in the ring."""
    cdef const Atoms* atoms = &flows.atoms
    cdef int64_t j, tier, which
    cdef Weight weight = 0
    for which in range(atoms.classes.count):
        flows.in_coalition[which] = is_confined(atoms, which, flows.network.overfull)
    for tier in range(atoms.first_ring_tier, FIRST_OUTER_TIER):
        for which in range(atoms.classes.count):
            weight += atoms.supplies[tier * atoms.room + which] & -<int64_t>flows.in_coalition[which]
    for j in range(atoms.node_count):
        if atoms.nodes[j].straddles and is_in_ring(flows, &atoms.nodes[j]):
            weight -= atoms.edges.index.node_weights[atoms.nodes[j].at]
    return weight


cdef Bounds bound_ball(Flows* flows, int64_t pivot, Window window, Weight needed) noexcept nogil:
    """Bound the candidate in a row, until finer atoms would tell little more about whether it can leave `needed`.
    If `needed` is then over the lower bound but not the upper, the ring has weight."""
    cdef Atoms* atoms = &flows.atoms
    cdef Bounds bounds
    cdef Doubt doubt
    start_atoms(atoms, pivot, window)
    while True:
        empty_network(&flows.network, atoms.classes.masks)
        bounds.upper = route_tiers(flows, 0, atoms.first_ring_tier)
        bounds.lower = bounds.upper - doubt_in(flows, atoms.first_ring_tier).weight
        bounds.upper += route_tiers(flows, atoms.first_ring_tier, FIRST_OUTER_TIER)
        bounds.ring, doubt = weigh_ring(flows), doubt_in(flows, FIRST_OUTER_TIER)
        if bounds.lower >= needed or doubt.weight <= max(bounds.ring, needed - bounds.upper):
            return bounds
        divide(flows, FIRST_OUTER_TIER, doubt)


cdef double middle_arrival(Flows* flows, Weight ring) noexcept nogil:
    """After `bound_ball`, the distance from the pivot to a point that about halves the weight of the ring."""
    cdef const Atoms* atoms = &flows.atoms
    cdef const Index* index = atoms.edges.index
    cdef Sites site = Sites(count=1, vectors=atoms.site, columns=&atoms.pivot)
    cdef const Atom* atom
    cdef int64_t j, count = 0, position = -1
    for j in range(atoms.point_count):
        atom = &atoms.points[j]
        flows.arrivals[count] = Weighted(atom.raw, index.weights[atom.at])
        count += is_in_ring(flows, atom)
    for j in range(atoms.node_count):
        atom = &atoms.nodes[j]
        flows.arrivals[count] = Weighted(atom.raw, index.node_weights[atom.at])
        count += is_in_ring(flows, atom) and not atom.straddles
    cdef double middle = weighted_least(flows.arrivals, count, ring // 2 + 1)
    for j in range(atoms.point_count):
        if atoms.points[j].raw == middle and is_in_ring(flows, &atoms.points[j]):
            position = atoms.points[j].at
    for j in range(atoms.node_count):
        if atoms.nodes[j].raw == middle and is_in_ring(flows, &atoms.nodes[j]) and not atoms.nodes[j].straddles:
            position = index.points.nodes[atoms.nodes[j].at].start
    return site_distance(&index.space, index.points.order[position], &site, 0)


cdef inline Weight take_residual(Flows* flows, const Atom* atom, Weight weight) noexcept nogil:
    """As much as an atom can bear of the weight that is left of its class in its tier."""
    cdef Weight* left = &flows.atoms.supplies[atom.tier * flows.atoms.room + atom.which]
    cdef Weight amount = min(left[0], weight)
    left[0] -= amount
    return amount


cdef void place_residuals(Flows* flows) noexcept nogil:
    """Share out what is left of each tier among the atoms, and add it up for the nodes above them."""
    cdef const Atoms* atoms = &flows.atoms
    cdef const Index* index = atoms.edges.index
    cdef Weight* of_node = flows.residuals.of_node
    cdef Weight* of_point = flows.residuals.of_point
    cdef const Node* here
    cdef int64_t j, at, position
    cdef Weight total
    for j in range(atoms.divided_count):  # a child that no ball reaches is no atom
        here = &index.points.nodes[atoms.divided[j]]
        if here.left:
            of_node[here.left] = of_node[here.left + 1] = 0
    for j in range(atoms.point_count):
        at = atoms.points[j].at
        of_point[at] = take_residual(flows, &atoms.points[j], index.weights[at])
    for j in range(atoms.node_count):
        at = atoms.nodes[j].at
        of_node[at] = take_residual(flows, &atoms.nodes[j], index.node_weights[at])
    for j in range(atoms.divided_count - 1, -1, -1):
        here, total = &index.points.nodes[atoms.divided[j]], 0
        if atoms.divisions[atoms.divided[j]] == TO_CHILDREN:
            total = of_node[here.left] + of_node[here.left + 1]
        else:
            for position in range(here.start, here.stop):
                total += of_point[position]
        of_node[atoms.divided[j]] = total


cdef Weight leave_unrouted(Flows* flows, Candidates listed, Weight needed) noexcept nogil:
    """After `bound_ball`, route the balls of these candidates too, and return the weight that is left. If that is
    `needed` or more, `residuals` says where it lies."""
    cdef Atoms* atoms = &flows.atoms
    cdef int tier
    cdef Weight total
    cdef Doubt doubt
    cover_balls(atoms, listed)
    while True:
        empty_network(&flows.network, atoms.classes.masks)
        total = route_tiers(flows, 0, TIERS)
        if total < needed:
            return total
        doubt = doubt_in(flows, TIERS)
        if doubt.weight <= (total - needed) // DOUBTS_PER_EXCESS:
            break
        divide(flows, TIERS, doubt)
    empty_network(&flows.network, atoms.classes.masks)
    for tier in range(TIERS):  # in place, so that the supplies become what is left
        route(&flows.network, atoms.supplies + tier * atoms.room, atoms.classes.count, 0)
    place_residuals(flows)
    flows.residuals.needed = needed
    return total


cdef inline bint is_member(const Flows* flows, const Atom* atom) noexcept nogil:
    return atom.tier < FIRST_OUTER_TIER and is_confined(&flows.atoms, atom.which, flows.network.overfull)


cdef void flag_members(const Flows* flows, uint8_t* members) noexcept nogil:
    cdef const Atoms* atoms = &flows.atoms
    cdef const Index* index = atoms.edges.index
    cdef const Node* node
    cdef int64_t j, position
    for j in range(atoms.point_count):
        members[index.points.order[atoms.points[j].at]] = is_member(flows, &atoms.points[j])
    for j in range(atoms.node_count):
        node = &index.points.nodes[atoms.nodes[j].at]
        if is_member(flows, &atoms.nodes[j]):
            for position in range(node.start, node.stop):
                members[index.points.order[position]] = index.weights[position] > 0


cdef Weight find_coalition(Flows* flows, int64_t pivot, double radius, uint8_t* members) noexcept nogil:
    """The exact unrouted weight in a ball. The network is left with the centres that its coalition receives as
    `overfull`. `members` is NULL, or a flag for each row, which is set for the coalition's points."""
    cdef Atoms* atoms = &flows.atoms
    cdef Weight unrouted
    cdef Doubt doubt
    start_atoms(atoms, pivot, Window(low=radius, high=radius))
    while True:
        empty_network(&flows.network, atoms.classes.masks)
        unrouted = route_tiers(flows, 0, FIRST_OUTER_TIER)
        doubt = doubt_in(flows, FIRST_OUTER_TIER)
        if not doubt.weight:
            break
        divide(flows, FIRST_OUTER_TIER, doubt)
    if members != NULL:
        flag_members(flows, members)
    return unrouted
