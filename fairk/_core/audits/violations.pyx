"""The smallest violation of JR, by best-first search over boxes of candidates.

The heap holds every box with a proved lower bound on its violations' radii. The top box is refined: a clear
window raises its bound, and a doubtful one is narrowed or splits the box. In a leaf each candidate has its own
bound, raised by the tiles and at last made exact. Opening a centre only raises radii, so the heap survives it.
"""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, M_PI, nextafter

from fairk._core.runtime.control cimport NO_MEMORY, OK, parallel, take
from fairk._core.counting.counter cimport THROUGHOUT, allocate_counters, box_weight, compute_keys, survey
from fairk._core.counting.reaches cimport allocate_crowd, final_radius, load_distances, summarise
from fairk._core.runtime.heap cimport pop, push
from fairk._core.counting.index cimport distance_from, distance_under
from fairk._core.audits.histogram_bounds cimport cleared_radius, retire
from fairk._core.counting.float_filter cimport TILE
from fairk._core.audits.radius cimport Bracket, climb, leap, sweep
from fairk._core.runtime.selection cimport Pair, sort_pairs
from fairk._core.geometry.distances cimport MATRIX, SPHERE
from fairk._core.geometry.tree cimport LEAF, Node, Tree, box_of, distinct_rows, greatest_distance

cdef enum:
    BOX = -1  # the rank of a box, which goes before any candidate with the same bound
    DOUBTFUL = -2  # of one that boxes alone could not clear
    BOXES_A_THREAD = 12


cdef int start_search(Search* search, const Index* index, double k, const double* distances,
                      Control* control) noexcept nogil:
    """Distances may be NULL for no centres. Whatever this returns, `release(&search.arena)` ends the search."""
    cdef const Tree* tree = &index.candidates
    cdef Arena* arena = &search.arena
    arena[0] = Arena(NULL, False)
    allocate_crowd(&search.crowd, index, k, arena)
    search.counters = allocate_counters(&search.crowd, tree, control.workers, arena)
    search.guides = <Guide*>take(arena, control.workers, sizeof(Guide))
    search.heap = Heap(<Entry*>take(arena, tree.count, sizeof(Entry)), 0)
    search.round = <Entry*>take(arena, control.workers * BOXES_A_THREAD, sizeof(Entry))
    search.notes = <Notes*>take(arena, tree.count, sizeof(Notes))
    search.leads = <Lead*>take(arena, tree.rows.count, sizeof(Lead))
    search.ledger.histograms.bins, search.ledger.version = NULL, 0
    if arena.failed:
        return NO_MEMORY
    load_distances(index, distances, search.crowd.reach)
    summarise(&search.crowd)
    search.control, search.epoch, search.effort, search.effort_at_census = control, 0, 0, 0
    if index.space.metric == MATRIX:
        search.last = DBL_MAX
    elif index.space.metric == SPHERE:
        search.last = 1.001 * M_PI * index.space.radius
    else:
        search.last = greatest_distance(index.space.metric, tree.rows.width, box_of(tree, 0),
                                        box_of(&index.points, 0))
    search.notes[0].width = search.last
    push(&search.heap, Entry(0, BOX, 0))
    crowd_changed(search)
    return OK


cdef void crowd_changed(Search* search) noexcept nogil:
    """Reaches have fallen, so radii that were exact are now lower bounds."""
    cdef int worker
    search.epoch, search.ledger.reviewed = search.epoch + 1, -1
    for worker in range(search.control.workers):
        search.guides[worker].front = search.guides[worker].ripest = INFINITY


cdef inline double beyond(const Search* search, double radius) noexcept nogil:
    """The bound, once everything up to the radius is clear."""
    return INFINITY if radius >= search.last else distance_from(search.crowd.index, nextafter(radius, INFINITY))


cdef int64_t first_lead(const Search* search, int64_t leaf) noexcept nogil:
    """The position of the leaf's least bound, and on a tie of its lowest candidate."""
    cdef const Node* node = &search.crowd.index.candidates.nodes[leaf]
    cdef int64_t position, first = node.start
    for position in range(node.start + 1, min(node.stop, node.start + LEAF)):
        if search.leads[position].bound < search.leads[first].bound:
            first = position
    return first


cdef void list_leads(Search* search, Entry* entry) noexcept nogil:
    """Give a leaf's candidates its bound. A copy of a lower candidate can never win."""
    cdef const Node* node = &search.crowd.index.candidates.nodes[entry.node]
    cdef int64_t[LEAF] positions
    cdef int64_t j
    for j in range(node.start, min(node.stop, node.start + LEAF)):
        search.leads[j].bound = INFINITY
    for j in range(distinct_rows(&search.crowd.index.candidates, entry.node, positions)):
        search.leads[positions[j]].bound = entry.bound
    search.notes[entry.node].listed = True


cdef int64_t choose_leads(const Search* search, int64_t leaf, int64_t first, double high,
                          int64_t* positions) noexcept nogil:
    """The positions of the lowest bounds in a leaf: a tile's worth, or all that are tied. But a candidate that
    was ripe before goes alone, or a leaf of true ties would be screened whole for every centre."""
    cdef const Node* node = &search.crowd.index.candidates.nodes[leaf]
    cdef Pair[LEAF] due
    cdef int64_t j, waiting = 0, count = 0
    if search.leads[first].checked:
        positions[0] = first
        return 1
    for j in range(node.start, min(node.stop, node.start + LEAF)):
        if search.leads[j].bound <= high and search.leads[j].checked != search.epoch:
            due[waiting] = Pair(search.leads[j].bound, j)
            waiting += 1
    sort_pairs(due, waiting)
    while count < waiting and (count % TILE or due[count].value == search.leads[first].bound):
        due[count].value = due[count].weight
        count += 1
    sort_pairs(due, count)  # a matrix's columns are read fastest in order
    for j in range(count):
        positions[j] = due[j].weight
    return count


cdef int64_t leap_leads(Search* search, int64_t* positions, int64_t count, double high, double front,
                        int worker) noexcept nogil:
    """Raise the bounds that one count clears past the front. Keeps the other positions, and returns how many."""
    cdef double[LEAF] cleared
    cdef int64_t j, kept = 0
    cdef Lead* lead
    leap(&search.counters[worker], positions, count, high, front, cleared)
    for j in range(count):
        lead = &search.leads[positions[j]]
        if cleared[j] >= 0:
            lead.bound, lead.checked = max(lead.bound, beyond(search, cleared[j])), 0
        else:
            positions[kept] = positions[j]
            kept += 1
    return kept


cdef void climb_lead(Search* search, Lead* lead, int64_t row, double low, double high, int worker) noexcept nogil:
    """Raise a bound from its row of keys, until it is past the front or ripe."""
    cdef Guide* guide = &search.guides[worker]
    cdef Bracket bracket = Bracket(lead.bound, lead.step or guide.step or (high - low if high < DBL_MAX else 1), False)
    climb(&search.counters[worker], row, &bracket, high, guide.front)
    if not lead.step and bracket.low > lead.bound:
        guide.step = (bracket.low - (guide.front if guide.front < bracket.low else lead.bound)) / 2
    lead.bound, lead.step, lead.exact = distance_from(search.crowd.index, bracket.low), bracket.step, False
    lead.checked = search.epoch if bracket.ripe else 0
    if bracket.ripe:
        guide.front, guide.ripest = min(guide.front, lead.bound + lead.step), min(guide.ripest, lead.bound)
    elif bracket.low >= high:
        lead.bound = beyond(search, high)


cdef void screen_leaf(Search* search, int64_t leaf, int64_t first, double high, int worker) noexcept nogil:
    """Raise the lowest bounds in a leaf with the tiles."""
    cdef const Index* index = search.crowd.index
    cdef Counter* counter = &search.counters[worker]
    cdef const Guide* guide = &search.guides[worker]
    cdef int64_t[LEAF] positions
    cdef int64_t j, count = choose_leads(search, leaf, first, high, positions)
    cdef double low = search.leads[first].bound
    survey(counter, positions, count, low, high, THROUGHOUT)
    if counter.possible < search.crowd.quota:
        for j in range(count):
            search.leads[positions[j]].bound, search.leads[positions[j]].checked = beyond(search, high), 0
        return
    count = leap_leads(search, positions, count, high, guide.front, worker)
    if index.whole and low < guide.ripest <= high:  # those that tie with it need only be cleared up to it
        count = leap_leads(search, positions, count, high, distance_under(index, guide.ripest), worker)
    for j in range(count):
        if j % counter.batch == 0:
            compute_keys(counter, &counter.frontier, positions + j, min(count - j, counter.batch))
        climb_lead(search, &search.leads[positions[j]], j % counter.batch, low, high, worker)


cdef void settle(Search* search, int64_t position, double wider, int worker) noexcept nogil:
    """Make a ripe candidate exact. If its bracket was a false alarm, its count hovers about the quota, which
    the tiles would crawl through: sweep on to `wider` instead."""
    cdef Lead* lead = &search.leads[position]
    cdef double high = min(lead.bound + lead.step, search.last)
    cdef double radius = sweep(&search.counters[worker], position, lead.bound, high)
    if radius == INFINITY and wider > high:
        radius, high = sweep(&search.counters[worker], position, high, wider), wider
    if radius < INFINITY:
        lead.bound, lead.exact = radius, True
    else:
        lead.bound, lead.checked = beyond(search, high), 0


cdef void raise_leads(Search* search, int64_t leaf, double cleared) noexcept nogil:
    """Raise a leaf's bounds past a radius that is clear for all of it, and past what the ledger clears."""
    cdef const Node* node = &search.crowd.index.candidates.nodes[leaf]
    cdef int64_t position
    cdef double radius = cleared
    cdef Lead* lead
    for position in range(node.start, min(node.stop, node.start + LEAF)):
        lead = &search.leads[position]
        if search.notes[leaf].consulted != search.ledger.version and lead.bound < INFINITY:
            radius = max(cleared, cleared_radius(&search.ledger, position, lead.bound))
        if lead.bound <= radius:
            lead.bound, lead.checked = beyond(search, radius), 0
    search.notes[leaf].consulted = search.ledger.version


cdef inline double box_size(const Search* search, const Entry* entry) noexcept nogil:
    """Windows much narrower than this would teach nothing more about the box."""
    cdef const Index* index = search.crowd.index
    return max(index.candidates.nodes[entry.node].size * index.space.radius, 1e-6 * entry.bound,
               search.notes[entry.node].tile_width)


cdef double clear_window(Search* search, const Entry* entry, int worker) noexcept nogil:
    """The radius up to which boxes alone clear this one, narrowing its window as needed; -1 if they cannot."""
    cdef double* width = &search.notes[entry.node].width
    cdef double high, narrowest = box_size(search, entry) / 6
    cdef int narrowed = 0
    width[0] = max(width[0], narrowest)
    while True:
        high = min(entry.bound + width[0], search.last)
        if box_weight(&search.counters[worker], entry.node, entry.bound, high, False) < search.crowd.quota:
            width[0] = max(2 * width[0], 1e-300)
            return high
        if width[0] <= narrowest or (narrowed == 4 and not search.crowd.index.candidates.nodes[entry.node].left):
            return -1
        width[0], narrowed = max(narrowest, width[0] / 4), narrowed + 1


cdef void refine_leaf(Search* search, Entry* entry, int worker) noexcept nogil:
    """Take the cheapest step that can raise the least bound in a leaf, or make it exact."""
    cdef int64_t leaf = entry.node, first = first_lead(search, leaf)
    cdef Notes* notes = &search.notes[leaf]
    cdef const Lead* lead = &search.leads[first]
    cdef bint ripe = lead.checked == search.epoch
    cdef double width, high, cleared = -1
    if notes.consulted != search.ledger.version:
        raise_leads(search, leaf, -1)
    elif not (ripe and lead.exact):
        if not ripe and entry.rank != DOUBTFUL:
            cleared = clear_window(search, entry, worker)
        width = max(box_size(search, entry), notes.width)
        high = min(entry.bound + width, search.last)
        if cleared >= 0:
            raise_leads(search, leaf, cleared)
        elif ripe:
            settle(search, first, high, worker)
        else:
            screen_leaf(search, leaf, first, high, worker)
        if cleared < 0 and lead.bound > high:  # boxes may stay in doubt over a long stretch: do not crawl
            notes.tile_width = 2 * width
        elif cleared < 0 and (ripe or lead.checked != search.epoch):
            notes.tile_width /= 2
    first = first_lead(search, leaf)
    entry.bound, entry.rank = search.leads[first].bound, search.crowd.index.candidates.order[first]


cdef int refine(void* context, int64_t item, int worker) noexcept nogil:
    """Learn more about one box, and rewrite its entry."""
    cdef Search* search = <Search*>context
    cdef Entry* entry = &search.round[item]
    cdef double cleared
    if not search.notes[entry.node].listed:
        cleared = clear_window(search, entry, worker)
        if cleared >= 0:
            entry.bound = beyond(search, cleared)
            return OK
        entry.rank = DOUBTFUL
        if search.crowd.index.candidates.nodes[entry.node].left:
            return OK
        list_leads(search, entry)
    refine_leaf(search, entry, worker)
    return OK


cdef void take_census(Search* search) noexcept nogil:
    """Bring the last radius up to date, seldom enough that it is a small part of the work."""
    cdef Counter* counter = &search.counters[0]
    if counter.effort >= search.effort_at_census + 200.0 * search.crowd.index.points.rows.count:
        search.last = min(search.last, final_radius(&search.crowd, counter.pairs))
        search.effort_at_census = counter.effort


cdef int refine_top(Search* search) noexcept nogil:
    """Refine the top box, and with it the next few if there are threads and boxes are worth sharing out."""
    cdef int worker, workers = search.control.workers
    cdef int64_t j, child, count = 0, most = workers * BOXES_A_THREAD if workers > 1 and search.effort > 1e4 else 1
    cdef double front = INFINITY, effort = 0
    cdef Entry entry
    for worker in range(workers):
        effort -= search.counters[worker].effort
        if search.guides[worker].front >= search.heap.entries[0].bound:
            front = min(front, search.guides[worker].front)
    for worker in range(workers):
        search.guides[worker].front = front
    while count < most and search.heap.count and search.heap.entries[0].bound <= min(front, search.last):
        search.round[count] = pop(&search.heap)
        count += 1
    cdef int status = parallel(search.control, refine, search, count, count * search.effort)
    for j in range(count):
        entry = search.round[j]
        if entry.rank == DOUBTFUL:
            child = search.crowd.index.candidates.nodes[entry.node].left
            search.notes[child].width = search.notes[child + 1].width = search.notes[entry.node].width
            push(&search.heap, Entry(entry.bound, BOX, child))
            push(&search.heap, Entry(entry.bound, BOX, child + 1))
        elif entry.bound < INFINITY:
            push(&search.heap, entry)
    for worker in range(workers):
        effort += search.counters[worker].effort
    search.effort = 0.5 * (search.effort + effort / count)
    return status


cdef int next_violation(Search* search, double horizon, Violation* found) noexcept nogil:
    """The smallest violation, at its lowest candidate. If there is none up to the horizon, candidate -1 and a
    lower bound on the radius of any, which is inf if there is none at all."""
    cdef Entry top
    cdef const Lead* lead
    cdef int status = OK
    found[0] = Violation(-1, INFINITY)
    while status == OK and search.heap.count and search.heap.entries[0].bound <= search.last:
        top = search.heap.entries[0]
        if top.bound > horizon:
            found.radius = top.bound
            break
        if top.rank >= 0:
            lead = &search.leads[first_lead(search, top.node)]
            if lead.exact and lead.checked == search.epoch:
                found[0] = Violation(top.rank, top.bound)
                break
        if search.ledger.histograms.bins != NULL:
            status = retire(&search.ledger, top.bound, search.control)
        status = status or refine_top(search)
        take_census(search)
    return status
