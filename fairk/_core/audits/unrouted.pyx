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

from libc.string cimport memcpy, memset

from fairk._core.audits.residuals cimport TO_CHILDREN
from fairk._core.audits.flow cimport allocate_network, empty_network, free_network, route
from fairk._core.audits.atoms cimport (
    INNER, OUTER, RING, TIERS, ZONES, Atom, allocate_atoms, cover_balls, divide_doubtful, is_confined, is_doubtful,
    start_atoms
)
from fairk._core.counting.index cimport Index
from fairk._core.geometry.distances cimport Sites, site_distance
from fairk._core.geometry.tree cimport Node
from fairk._core.runtime.arena cimport release, take
from fairk._core.runtime.control cimport NO_MEMORY, OK
from fairk._core.runtime.selection cimport weighted_least
from fairk._core.settings cimport ATOM_SHRINKAGE, DOUBTS_PER_EXCESS

cdef struct Doubt:  # the doubtful nodes in some zones
    Weight weight
    Weight heaviest


cdef int allocate_flows(Flows* flows, Edges* edges, Weight quota) noexcept nogil:
    """Make room. Whatever this returns, `free_flows` frees it."""
    cdef int64_t n = edges.index.points.rows.count, most_atoms = n + edges.index.points.count
    cdef Arena* arena = &flows.arena
    flows.arena = Arena(newest=NULL, failed=False)
    allocate_network(&flows.network, edges.centers.count, quota, arena)
    allocate_atoms(&flows.atoms, edges, arena)
    flows.in_coalition = <uint8_t*>take(arena, flows.atoms.room, sizeof(uint8_t))
    flows.arrivals = <Weighted*>take(arena, most_atoms, sizeof(Weighted))  # a Weight and 8 bytes
    flows.left = <Weight*>flows.arrivals
    flows.by_tier = NULL if arena.failed else <int64_t*>(flows.left + most_atoms)
    flows.residuals = Residuals(index=edges.index, divisions=flows.atoms.divisions, needed=0,
                                of_node=<Weight*>take(arena, edges.index.points.count, sizeof(Weight)),
                                of_point=<Weight*>take(arena, n, sizeof(Weight)))
    return NO_MEMORY if arena.failed else OK


cdef void free_flows(Flows* flows) noexcept nogil:
    free_network(&flows.network)
    release(&flows.arena)


cdef Weight route_zones(Flows* flows, int first, int stop) noexcept nogil:
    """Add some zones to the flow together, and return what is left of them."""
    cdef const Atoms* atoms = &flows.atoms
    cdef Weight* left = flows.left
    cdef int64_t zone, which, classes = atoms.classes.count
    memcpy(left, atoms.supplies + first * atoms.room, classes * sizeof(Weight))
    for zone in range(first + 1, stop):
        for which in range(classes):
            left[which] += atoms.supplies[zone * atoms.room + which]
    return route(&flows.network, left, classes, 0)


cdef Doubt doubt_in(const Flows* flows, int stop_zone) noexcept nogil:
    cdef const Atoms* atoms = &flows.atoms
    cdef Doubt doubt = Doubt(weight=0, heaviest=0)
    cdef int64_t j
    cdef Weight weight
    for j in range(atoms.node_count):
        if atoms.nodes[j].zone < stop_zone and is_doubtful(atoms, &atoms.nodes[j], flows.network.overfull):
            weight = atoms.edges.index.node_weights[atoms.nodes[j].at]
            doubt = Doubt(weight=doubt.weight + weight, heaviest=max(doubt.heaviest, weight))
    return doubt


cdef void divide(Flows* flows, int stop_zone, Doubt doubt) noexcept nogil:
    """Divide the heaviest of the doubtful nodes. The next flow may have another coalition, so the rest can wait."""
    divide_doubtful(&flows.atoms, flows.network.overfull, stop_zone, doubt.heaviest // ATOM_SHRINKAGE)


cdef inline bint is_in_ring(const Flows* flows, const Atom* atom) noexcept nogil:
    """Whether an atom of the coalition begins between the window's two radii."""
    return (atom.zone == RING) & flows.in_coalition[atom.which]


cdef Weight weigh_ring(Flows* flows) noexcept nogil:
    """Set `in_coalition`, and return the coalition's weight that surely lies in the ring."""
    cdef const Atoms* atoms = &flows.atoms
    cdef int64_t j, which
    cdef Weight weight = 0
    for which in range(atoms.classes.count):
        flows.in_coalition[which] = is_confined(atoms, which, flows.network.overfull)
        weight += atoms.supplies[RING * atoms.room + which] & -<int64_t>flows.in_coalition[which]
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
        bounds.upper = route_zones(flows, INNER, RING)
        bounds.lower = bounds.upper - doubt_in(flows, RING).weight
        bounds.upper += route_zones(flows, RING, OUTER)
        bounds.ring, doubt = weigh_ring(flows), doubt_in(flows, OUTER)
        if bounds.lower >= needed or doubt.weight <= max(bounds.ring, needed - bounds.upper):
            return bounds
        divide(flows, OUTER, doubt)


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


cdef inline const Atom* atom_at(const Atoms* atoms, int64_t j) noexcept nogil:
    """The j-th of the points and then the nodes."""
    return &atoms.points[j] if j < atoms.point_count else &atoms.nodes[j - atoms.point_count]


cdef void sort_by_tier(Flows* flows, int64_t* ends) noexcept nogil:
    """Fill in `by_tier`, and where each tier ends in it."""
    cdef const Atoms* atoms = &flows.atoms
    cdef int64_t j, tier, total = 0
    memset(ends, 0, TIERS * sizeof(int64_t))
    for j in range(atoms.point_count + atoms.node_count):
        ends[atom_at(atoms, j).tier] += 1
    for tier in range(TIERS):
        ends[tier], total = total, total + ends[tier]
    for j in range(atoms.point_count + atoms.node_count):
        tier = atom_at(atoms, j).tier
        flows.by_tier[ends[tier]] = j
        ends[tier] += 1


cdef void route_tier(Flows* flows, const int64_t* members, int64_t count) noexcept nogil:
    """Add some atoms to the flow, and share out what is left of each class among them. `left` starts and ends as 0s."""
    cdef const Atoms* atoms = &flows.atoms
    cdef const Index* index = atoms.edges.index
    cdef const Atom* atom
    cdef Weight* left = flows.left
    cdef int64_t j
    cdef Weight amount
    for j in range(count):
        atom = atom_at(atoms, members[j])
        left[atom.which] += (index.weights if members[j] < atoms.point_count else index.node_weights)[atom.at]
    route(&flows.network, left, atoms.classes.count, 0)
    for j in range(count):
        atom = atom_at(atoms, members[j])
        if members[j] < atoms.point_count:
            flows.residuals.of_point[atom.at] = amount = min(left[atom.which], index.weights[atom.at])
        else:
            flows.residuals.of_node[atom.at] = amount = min(left[atom.which], index.node_weights[atom.at])
        left[atom.which] -= amount


cdef void place_residuals(Flows* flows) noexcept nogil:
    """Route the tiers in turn, and add up what is left of the atoms for the nodes above them."""
    cdef const Atoms* atoms = &flows.atoms
    cdef const Index* index = atoms.edges.index
    cdef Weight* of_node = flows.residuals.of_node
    cdef Weight* of_point = flows.residuals.of_point
    cdef const Node* here
    cdef int64_t j, position, start = 0
    cdef int64_t[TIERS] ends
    cdef Weight total
    for j in range(atoms.divided_count):  # a child that no ball reaches is no atom
        here = &index.points.nodes[atoms.divided[j]]
        if here.left:
            of_node[here.left] = of_node[here.left + 1] = 0
    sort_by_tier(flows, ends)
    empty_network(&flows.network, atoms.classes.masks)
    memset(flows.left, 0, atoms.classes.count * sizeof(Weight))
    for j in range(TIERS):
        route_tier(flows, flows.by_tier + start, ends[j] - start)
        start = ends[j]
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
    cdef Weight total
    cdef Doubt doubt
    cover_balls(atoms, listed)
    while True:
        empty_network(&flows.network, atoms.classes.masks)
        total = route_zones(flows, INNER, ZONES)
        if total < needed:
            return total
        doubt = doubt_in(flows, ZONES)
        if doubt.weight <= (total - needed) // DOUBTS_PER_EXCESS:
            break
        divide(flows, ZONES, doubt)
    place_residuals(flows)
    flows.residuals.needed = needed
    return total


cdef inline bint is_member(const Flows* flows, const Atom* atom) noexcept nogil:
    return atom.zone < OUTER and is_confined(&flows.atoms, atom.which, flows.network.overfull)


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
        unrouted = route_zones(flows, INNER, OUTER)
        doubt = doubt_in(flows, OUTER)
        if not doubt.weight:
            break
        divide(flows, OUTER, doubt)
    if members != NULL:
        flag_members(flows, members)
    return unrouted
