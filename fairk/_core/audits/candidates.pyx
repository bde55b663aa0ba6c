"""Lists of the candidates that the shortfall's search still has to clear.

A list holds ascending positions in the candidates' tree, so neighbours in it lie near each other. Candidates on which a
centre stands are *occupied*, and are no witnesses. They are never listed. Most later copies of a row are not, either.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint8_t

from fairk._core.geometry.metrics cimport accumulate, has_coordinates, length_of
from fairk._core.geometry.rows cimport Rows, entry
from fairk._core.geometry.tree cimport LEAF, Node, box_of, distinct_rows, distinct_stop
from fairk._core.runtime.arena cimport take
from fairk._core.settings cimport FLAT, PIVOT_SAMPLE


cdef bint is_at(const Tree* tree, int64_t position, const double* site) noexcept nogil:
    cdef int64_t feature
    for feature in range(tree.rows.width):
        if entry(&tree.rows, tree.order[position], feature) != site[feature]:
            return False
    return True


cdef void occupy(const Tree* tree, int64_t node, const double* site, uint8_t* occupied) noexcept nogil:
    """Flag the candidates under a node that are at a site."""
    cdef const Node* here = &tree.nodes[node]
    cdef Box box = box_of(tree, node)
    cdef int64_t feature, position
    for feature in range(tree.rows.width):
        if not box.lower[feature] <= site[feature] <= box.upper[feature]:
            return
    if here.left:
        occupy(tree, here.left, site, occupied)
        occupy(tree, here.left + 1, site, occupied)
        return
    for position in range(here.start, here.stop):
        occupied[tree.order[position]] |= is_at(tree, position, site)


cdef void find_occupied(const Index* index, const Sites* centers, uint8_t* occupied) noexcept nogil:
    """Set the flag, by row, of each candidate on which a centre stands."""
    cdef int64_t center
    for center in range(centers.count):
        if has_coordinates(index.space.metric):
            occupy(&index.candidates, 0, centers.vectors + center * index.candidates.rows.width, occupied)
        else:
            occupied[centers.columns[center]] = True


cdef void append_vacant(const Tree* tree, int64_t node, const uint8_t* occupied, Candidates* listed) noexcept nogil:
    cdef int64_t[LEAF] positions
    cdef int64_t j, left = tree.nodes[node].left
    if left:
        append_vacant(tree, left, occupied, listed)
        append_vacant(tree, left + 1, occupied, listed)
        return
    cdef int64_t count = distinct_stop(&tree.nodes[node]) - tree.nodes[node].start
    for j in range(count):
        positions[j] = tree.nodes[node].start + j
    if tree.rows.width > FLAT:  # in fewer dimensions, boxes clear copies together
        count = distinct_rows(tree, node, positions)
    for j in range(count):
        listed.positions[listed.count] = positions[j]
        listed.count += not occupied[tree.order[positions[j]]]


cdef Candidates all_candidates(const Index* index, const Tree* tree, const Sites* centers, Arena* arena) noexcept nogil:
    """All that could be witnesses, in `tree`, which is that of the index or of its table. The arena owns the list, and
    the caller checks `arena.failed`."""
    cdef uint8_t* occupied = <uint8_t*>take(arena, tree.rows.count, sizeof(uint8_t))
    cdef Candidates listed = Candidates(positions=<int64_t*>take(arena, tree.rows.count, sizeof(int64_t)), count=0)
    if not arena.failed:
        find_occupied(index, centers, occupied)
        append_vacant(tree, 0, occupied, &listed)
    return listed


cdef void drop_cleared(Candidates* listed) noexcept nogil:
    cdef int64_t j, kept = 0
    for j in range(listed.count):
        listed.positions[kept] = listed.positions[j]
        kept += listed.positions[j] != CLEARED
    listed.count = kept


cdef int64_t common_node(const Tree* tree, int64_t node, Candidates listed) noexcept nogil:
    """The lowest node, from this one down, that holds all of a list."""
    cdef int64_t left = tree.nodes[node].left
    if left and listed.positions[listed.count - 1] < tree.nodes[left].stop:
        return common_node(tree, left, listed)
    if left and listed.positions[0] >= tree.nodes[left].stop:
        return common_node(tree, left + 1, listed)
    return node


cdef Candidates take_left_part(const Tree* tree, int64_t node, Candidates* listed) noexcept nogil:
    """Take from a list, all of which is under a node, those in its left child."""
    cdef int64_t middle, low = 0, high = listed.count, left = tree.nodes[node].left
    while low < high:
        middle = (low + high) // 2
        if listed.positions[middle] < tree.nodes[left].stop:
            low = middle + 1
        else:
            high = middle
    listed[0] = Candidates(positions=listed.positions + low, count=listed.count - low)
    return Candidates(positions=listed.positions - low, count=low)


cdef void widen(const Tree* tree, int64_t node, Candidates listed, double* corners) noexcept nogil:
    node = common_node(tree, node, listed)
    cdef const Node* here = &tree.nodes[node]
    cdef Box box = box_of(tree, node)
    cdef int64_t feature, width = tree.rows.width
    cdef Candidates first
    if here.left and 2 * listed.count < here.stop - here.start:
        first = take_left_part(tree, node, &listed)
        widen(tree, node, first, corners)
        widen(tree, node, listed, corners)
        return
    for feature in range(width):
        corners[feature] = min(corners[feature], box.lower[feature])
        corners[width + feature] = max(corners[width + feature], box.upper[feature])


cdef Box box_round(const Tree* tree, Candidates listed, double* corners) noexcept nogil:
    """A box that holds a list: the least round its leaves, and round the nodes that it half fills. `corners` has room
    for two rows."""
    cdef int64_t feature, width = tree.rows.width
    for feature in range(width):
        corners[feature], corners[width + feature] = INFINITY, -INFINITY
    widen(tree, 0, listed, corners)
    return Box(corners, corners + width)


cdef double spread_from(const Index* index, int64_t row, const int64_t* rows) noexcept nogil:
    """The total length from one candidate to PIVOT_SAMPLE others."""
    cdef const Rows* candidates = &index.candidates.rows
    cdef int64_t j, feature
    cdef double raw, total = 0
    for j in range(PIVOT_SAMPLE):
        raw = 0
        for feature in range(candidates.width):
            raw = accumulate(index.space.metric, raw,
                             entry(candidates, row, feature) - entry(candidates, rows[j], feature))
        total += length_of(index.space.metric, raw)
    return total


cdef int64_t choose_pivot(const Index* index, Candidates listed, uint64_t* turn) noexcept nogil:
    """The place in a list of a typical candidate, from a sequence of multiples of the golden ratio that `turn` counts.

    In many dimensions a typical candidate lies at the fringe, and its ball says little about the heavy ones. There it
    is the most central of a few.
    """
    cdef int64_t[PIVOT_SAMPLE] places, rows
    cdef int64_t j, best = 0, count = PIVOT_SAMPLE if index.candidates.rows.width > FLAT else 1
    cdef double spread, least = INFINITY
    for j in range(count):
        turn[0] += 11400714819323198485ULL
        places[j] = <int64_t>((turn[0] >> 32) * 0.5 ** 32 * listed.count)
        rows[j] = index.candidates.order[listed.positions[places[j]]]
    for j in range(count if count > 1 else 0):
        spread = spread_from(index, rows[j], rows)
        if spread < least:
            least, best = spread, j
    return places[best]
