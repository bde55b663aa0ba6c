"""A maximum flow from classes of points to centres of equal capacity, by Dinic's algorithm on bit masks.

Each class supplies its weight and may send it to the centres in its mask. By Hall's theorem, the weight that cannot
be routed is the largest value, over all sets S of classes, of weight(S) - capacity x (the centres that S may send to).
The smallest S that attains it consists of the classes whose masks lie within `overfull`.
"""

from libc.stdlib cimport free, realloc
from libc.string cimport memcpy, memset

from fairk._core.runtime.arena cimport take


cdef void allocate_network(Network* network, int64_t centers, Weight capacity, Arena* arena) noexcept nogil:
    """Make room. The caller checks `arena.failed`, and in the end calls `free_network`."""
    cdef int64_t words = words_for(centers)
    network[0] = Network(
        centers=centers, words=words, capacity=capacity, masks=NULL,
        spare=<Weight*>take(arena, centers, sizeof(Weight)),
        first_arc=<int64_t*>take(arena, centers, sizeof(int64_t)),
        next_arc=<int64_t*>take(arena, centers, sizeof(int64_t)),
        layers=<uint64_t*>take(arena, (centers + 1) * words, sizeof(uint64_t)),
        seen=<uint64_t*>take(arena, words, sizeof(uint64_t)),
        overfull=<uint64_t*>take(arena, words, sizeof(uint64_t)),
        arcs=NULL, arc_count=0, arc_room=0, free_arc=-1, failed=False)


cdef void free_network(Network* network) noexcept nogil:
    free(network.arcs)


cdef void empty_network(Network* network, const uint64_t* masks) noexcept nogil:
    """Start a new flow, for classes with these masks."""
    cdef int64_t center
    network.masks, network.arc_count, network.free_arc = masks, 0, -1
    for center in range(network.centers):
        network.spare[center], network.first_arc[center] = network.capacity, -1
    memset(network.overfull, 0, network.words * sizeof(uint64_t))


cdef void add_arc(Network* network, int64_t source, int64_t center, Weight amount) noexcept nogil:
    cdef int64_t arc = network.free_arc
    cdef Arc* arcs
    if arc >= 0:
        network.free_arc = network.arcs[arc].next
    else:
        if network.arc_count == network.arc_room:
            arcs = <Arc*>realloc(network.arcs, (2 * network.arc_room + network.centers) * sizeof(Arc))
            if arcs == NULL:
                network.failed = True
                return
            network.arcs, network.arc_room = arcs, 2 * network.arc_room + network.centers
        arc = network.arc_count
        network.arc_count += 1
    network.arcs[arc] = Arc(amount=amount, source=source, next=network.first_arc[center])
    network.first_arc[center] = arc


cdef inline void add_mask(const Network* network, int64_t source, uint64_t* mask) noexcept nogil:
    """Add the centres that a class may send to to a mask."""
    cdef int64_t word
    for word in range(network.words):
        mask[word] |= network.masks[source * network.words + word]


cdef void follow_arcs(Network* network, int64_t center, uint64_t* onward) noexcept nogil:
    """Add to `onward` the centres that could take over some of this one's load, and free its empty arcs."""
    cdef int64_t* link = &network.first_arc[center]
    cdef int64_t arc
    while link[0] >= 0:
        arc = link[0]
        if network.arcs[arc].amount:
            add_mask(network, network.arcs[arc].source, onward)
            link = &network.arcs[arc].next
        else:
            link[0] = network.arcs[arc].next
            network.arcs[arc].next, network.free_arc = network.free_arc, arc
    network.next_arc[center] = network.first_arc[center]


cdef bint build_layers(Network* network) noexcept nogil:
    """Search breadth first from the first layer, until one is empty. Returns whether any centre met has room."""
    cdef uint64_t* layer = network.layers
    cdef uint64_t bits, members
    cdef int64_t word, center, words = network.words
    cdef bint has_room = False
    memcpy(network.seen, network.overfull, words * sizeof(uint64_t))  # no path leads out of those
    while True:
        members = 0
        for word in range(words):
            layer[word] &= ~network.seen[word]
            network.seen[word] |= layer[word]
            members |= layer[word]
        if not members:
            return has_room
        memset(layer + words, 0, words * sizeof(uint64_t))
        for word in range(words):
            bits = layer[word]
            while bits:
                center, bits = 64 * word + __builtin_ctzll(bits), bits & (bits - 1)
                has_room |= network.spare[center] > 0
                follow_arcs(network, center, layer + words)
        layer += words


cdef Weight make_room(Network* network, int64_t center, Weight amount, uint64_t* onward) noexcept nogil:
    """Take up to `amount` of a centre's capacity: what is spare, and then what it can pass to the layer `onward`.
    Returns how much."""
    cdef int64_t arc
    cdef Weight moved, room = min(amount, network.spare[center])
    network.spare[center] -= room
    while room < amount and network.next_arc[center] >= 0:
        arc = network.next_arc[center]
        moved = send(network, network.arcs[arc].source, min(amount - room, network.arcs[arc].amount), onward)
        network.arcs[arc].amount -= moved
        room += moved
        if room < amount:
            network.next_arc[center] = network.arcs[arc].next
    return room


cdef Weight send(Network* network, int64_t source, Weight amount, uint64_t* layer) noexcept nogil:
    """Send up to `amount` from a class to centres of a layer, and return how much. Blocked centres leave the layer."""
    cdef int64_t word, center
    cdef Weight room, sent = 0
    cdef uint64_t bits
    for word in range(network.words):
        bits = network.masks[source * network.words + word] & layer[word]
        while bits and sent < amount:
            center, bits = 64 * word + __builtin_ctzll(bits), bits & (bits - 1)
            room = make_room(network, center, amount - sent, layer + network.words)
            if room:
                add_arc(network, source, center, room)
                sent += room
            if sent < amount:
                layer[word] &= ~bit_of(center)
    return sent


cdef Weight route(Network* network, Weight* supplies, int64_t classes, Weight negligible) noexcept nogil:
    """Add as much as possible of each class's supply to the flow, and leave in `supplies` what is left. Returns that
    in total. Weight that an earlier call routed may be moved, but stays routed.

    It stops early once no more than `negligible` is left; otherwise `overfull` is then up to date. The caller checks
    `network.failed`.
    """
    cdef int64_t source
    cdef Weight left
    while True:
        left = 0
        memset(network.layers, 0, network.words * sizeof(uint64_t))
        for source in range(classes):
            if supplies[source]:
                left += supplies[source]
                add_mask(network, source, network.layers)
        if left <= negligible or network.failed:
            return left
        if not build_layers(network):
            memcpy(network.overfull, network.seen, network.words * sizeof(uint64_t))
            return left
        for source in range(classes):
            if supplies[source]:
                supplies[source] -= send(network, source, supplies[source], network.layers)
