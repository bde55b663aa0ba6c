"""The smallest violation of JR, by best-first search over boxes of candidates.

A heap holds boxes, each with a proved lower bound on the radius of any violation at its candidates. The search
refines the top box again and again, by trying a *window* of radii that starts at its bound. A window that is proved
free of violations is *clear*, and raises the bound. Otherwise the window is narrowed, or the box is split.

In a leaf each candidate has its own bound, which goes through three stages:

    raised      by the float32 tiles, on samples first, until it passes the *target*, a guess at the smallest
                violation
    bracketed   the tiles cannot clear a narrow window at the bound, so a violation probably lies in it
    exact       float64 distances confirm one at the bound. If they find none, that was a false alarm

A sparse matrix has no tiles, and its candidates become exact in one step.

The search ends when the top of the heap is exact. Opening a centre only raises radii, so the heap survives it: a new
*epoch* begins, in which the old brackets and exact radii are mere bounds.
"""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, nextafter

from fairk._core.audits.histogram_bounds cimport cleared_radius, last_radius, leave_unused, start_bounds, update_bounds
from fairk._core.audits.intervals cimport Stretch, clear_by_intervals
from fairk._core.audits.radius cimport Bracket, clear_by_count, exact_radius, raise_bound
from fairk._core.counting.counter cimport THROUGHOUT, allocate_counters, box_weight, compute_keys, find_undecided
from fairk._core.counting.float_filter cimport TILE
from fairk._core.counting.index cimport distance_from, distance_under, to_candidates
from fairk._core.counting.reaches cimport allocate_reaches, final_radius, load_distances, summarise_reaches
from fairk._core.counting.samples cimport counter_at, counter_for_boxes, draw_samples, follow_reaches, sampling_effort
from fairk._core.geometry.metrics cimport greatest_distance, is_sparse
from fairk._core.geometry.tree cimport LEAF, Node, Tree, box_of, distinct_rows, distinct_stop
from fairk._core.runtime.arena cimport take
from fairk._core.runtime.control cimport NO_MEMORY, OK, parallel
from fairk._core.runtime.heap cimport pop, push
from fairk._core.runtime.selection cimport Keyed, sort_keyed
from fairk._core.settings cimport (
    BIG_BOX, BINS, BOXES_PER_THREAD, LAST_RADIUS_NANOSECONDS, LOOK_AHEAD, MOST_FALSE_ALARMS, NARROWEST_BOX_WINDOW,
    NARROWINGS, TINY, WINDOWS_PER_BOX
)

# A listed leaf's rank in the heap is the row of its best candidate, which breaks ties. Other boxes rank before all.
cdef enum:
    BOX = -1
    DOUBTFUL = -2  # one that boxes alone have just failed to clear


cdef int start_search(ViolationSearch* search, const Index* index, double k, const double* distances,
                      double witnesses, Control* control) noexcept nogil:
    """Begin a search, given each point's distance to its centre, or NULL for no centres. `witnesses` is the most
    violations that it will be asked for. Whatever this returns, `release(&search.arena)` ends it."""
    index = to_candidates(index)
    cdef const Tree* tree = &index.candidates
    cdef Arena* arena = &search.arena
    arena[0] = Arena(newest=NULL, failed=False)
    allocate_reaches(&search.reaches, index, k, arena)
    search.counters = allocate_counters(&search.reaches, tree, control.workers, arena)
    search.estimates = <Estimates*>take(arena, control.workers, sizeof(Estimates))
    search.heap = Heap(entries=<Entry*>take(arena, tree.count, sizeof(Entry)), count=0)
    search.bins = <int32_t*>take(arena, control.workers * LEAF * BINS, sizeof(int32_t))
    search.round = <Entry*>take(arena, control.workers * BOXES_PER_THREAD, sizeof(Entry))
    search.boxes = <BoxState*>take(arena, tree.count, sizeof(BoxState))
    search.candidates = <CandidateBound*>take(arena, tree.rows.count, sizeof(CandidateBound))
    leave_unused(&search.bounds)
    cdef int status = NO_MEMORY if arena.failed else draw_samples(&search.samples, &search.reaches, tree, witnesses,
                                                                  arena, control)
    if status:
        return status
    load_distances(index, distances, search.reaches.reach)
    summarise_reaches(&search.reaches)
    search.control, search.epoch, search.effort, search.effort_at_last = control, 0, 0, 0
    search.last = greatest_distance(&index.space, box_of(&index.points, 0), box_of(tree, 0))
    search.boxes[0].width = search.last
    push(&search.heap, Entry(bound=0, rank=BOX, node=0))
    reaches_changed(search)
    return OK


cdef int use_histograms(ViolationSearch* search, double k) noexcept nogil:
    """Add the histogram bounds to a search that has just begun, if they are likely to pay."""
    if is_sparse(&search.reaches.index.space):
        return OK
    return start_bounds(&search.bounds, search.counters, &search.samples, k, &search.arena, search.control)


cdef void reaches_changed(ViolationSearch* search) noexcept nogil:
    """Begin a new epoch. Call it after shortening reaches, which turns exact radii into lower bounds."""
    cdef int worker
    follow_reaches(&search.samples)
    search.epoch, search.refined, search.bounds.current_to = search.epoch + 1, 0, -1
    for worker in range(search.control.workers):
        search.estimates[worker].target = search.estimates[worker].least_bracketed = INFINITY


cdef inline const Node* node_at(const ViolationSearch* search, int64_t node) noexcept nogil:
    return &search.reaches.index.candidates.nodes[node]


cdef inline bint is_bracketed(const ViolationSearch* search, const CandidateBound* candidate) noexcept nogil:
    """Whether it is bracketed or exact, for the reaches as they are now."""
    return candidate.bracketed_in == search.epoch


cdef inline double beyond(const ViolationSearch* search, double radius) noexcept nogil:
    """The lower bound that follows once everything up to the radius is clear."""
    return INFINITY if radius >= search.last else distance_from(search.reaches.index, nextafter(radius, INFINITY))


cdef inline void clear_to(const ViolationSearch* search, CandidateBound* candidate, double radius) noexcept nogil:
    """Record that a candidate has no violation up to the radius."""
    candidate.bound, candidate.bracketed_in = max(candidate.bound, beyond(search, radius)), 0


# The candidates of one leaf

cdef void list_candidates(ViolationSearch* search, const Entry* entry) noexcept nogil:
    """Give a leaf's bound to each of its candidates, but inf to a copy of a lower one, which can never win."""
    cdef const Node* node = node_at(search, entry.node)
    cdef int64_t[LEAF] positions
    cdef int64_t j, distinct = distinct_rows(&search.reaches.index.candidates, entry.node, positions)
    for j in range(node.start, distinct_stop(node)):
        search.candidates[j].bound = INFINITY
    for j in range(distinct):
        search.candidates[positions[j]].bound = entry.bound
    search.boxes[entry.node].listed = True


cdef int64_t best_candidate(const ViolationSearch* search, int64_t leaf) noexcept nogil:
    """The position of the candidate with the least bound in a leaf; on a tie, of the lowest."""
    cdef const Node* node = node_at(search, leaf)
    cdef int64_t position, best = node.start
    for position in range(node.start + 1, distinct_stop(node)):
        if search.candidates[position].bound < search.candidates[best].bound:
            best = position
    return best


cdef int64_t choose_batch(const ViolationSearch* search, int64_t leaf, int64_t best, double high,
                          double enough, int64_t* positions) noexcept nogil:
    """List the positions of the candidates in a leaf that the tiles should raise next, and return how many.

    They are those with the least bounds, up to `high`: all up to `enough`, and a few more to fill a tile.
    But if the best was bracketed in an earlier epoch, it is listed alone. It probably still has its violation, and
    where a whole leaf truly ties, the others would be screened again after every centre for nothing.
    """
    cdef const Node* node = node_at(search, leaf)
    cdef Keyed[LEAF] due
    cdef int64_t j, waiting = 0, count = 0
    if search.candidates[best].bracketed_in:
        positions[0] = best
        return 1
    for j in range(node.start, distinct_stop(node)):
        if search.candidates[j].bound <= high and not is_bracketed(search, &search.candidates[j]):
            due[waiting] = Keyed(search.candidates[j].bound, j)
            waiting += 1
    sort_keyed(due, waiting)
    while count < waiting and (count % TILE or due[count].value <= enough):
        due[count].value = due[count].index
        count += 1
    sort_keyed(due, count)  # by position, since a matrix's columns are read fastest in order
    for j in range(count):
        positions[j] = due[j].index
    return count


cdef int64_t raise_by_count(ViolationSearch* search, Counter* counter, int64_t* positions, int64_t count, double high,
                            double target) noexcept nogil:
    """Raise the bounds that a single count can put past the target. Keeps the other positions, and returns how many."""
    cdef double[LEAF] cleared
    cdef int64_t j, kept = 0
    clear_by_count(counter, positions, count, high, target, cleared)
    for j in range(count):
        if cleared[j] >= 0:
            clear_to(search, &search.candidates[positions[j]], cleared[j])
        else:
            positions[kept] = positions[j]
            kept += 1
    return kept


cdef void raise_by_keys(ViolationSearch* search, Counter* counter, CandidateBound* candidate, int64_t row, double low,
                        double high, int worker) noexcept nogil:
    """Raise a bound from its row of the counter's keys, until it is bracketed, or past the target or `high`."""
    cdef Estimates* estimates = &search.estimates[worker]
    cdef double step = candidate.step or estimates.step or (high - low if high < DBL_MAX else 1)
    cdef Bracket bracket = Bracket(low=candidate.bound, step=step, closed=False)
    cdef bint is_clear = raise_bound(counter, row, &bracket, high, estimates.target)
    if not candidate.step and bracket.low > candidate.bound:
        estimates.step = (bracket.low - (estimates.target if estimates.target < bracket.low else candidate.bound)) / 2
    candidate.bound, candidate.step = distance_from(search.reaches.index, bracket.low), bracket.step
    candidate.bracketed_in, candidate.exact = search.epoch if bracket.closed else 0, False
    if bracket.closed:
        estimates.target = min(estimates.target, candidate.bound + candidate.step)
        estimates.least_bracketed = min(estimates.least_bracketed, candidate.bound)
    elif is_clear:
        candidate.bound = beyond(search, high)


cdef int64_t raise_on_samples(ViolationSearch* search, int64_t* positions, int64_t count, double high,
                              int worker) noexcept nogil:
    """Raise these candidates' bounds towards `high` until they are past the target: on each sample in turn, and then in
    the same way on all the points. Keeps the positions of those that do not get so far, and returns how many."""
    cdef double target = search.estimates[worker].target
    cdef Stretch[LEAF] stretches
    cdef double[LEAF] cleared
    cdef CandidateBound* candidate
    cdef int64_t j, kept
    cdef int level
    for j in range(count):
        stretches[j] = Stretch(low=search.candidates[positions[j]].bound, high=high)
    for level in range(search.samples.count + 1):
        if not count:
            break
        clear_by_intervals(counter_at(&search.samples, &search.counters[worker], level, worker), positions, count,
                           stretches, target, search.bins + worker * LEAF * BINS, cleared)
        kept = 0
        for j in range(count):
            candidate = &search.candidates[positions[j]]
            if cleared[j] >= candidate.bound:
                clear_to(search, candidate, cleared[j])
            if candidate.bound > stretches[j].high:  # the ball that cut the stretch short was not large after all
                stretches[j].high = high
            positions[kept], stretches[kept] = positions[j], Stretch(low=candidate.bound, high=stretches[j].high)
            kept += candidate.bound <= min(target, high)
        count = kept
    return count


cdef void raise_on_all(ViolationSearch* search, int64_t* positions, int64_t count, double high,
                       int worker) noexcept nogil:
    """Raise these candidates' bounds towards `high` on all the points, by the cheapest means that works for each."""
    cdef const Index* index = search.reaches.index
    cdef const Estimates* estimates = &search.estimates[worker]
    cdef Counter* counter = &search.counters[worker]
    cdef double low = INFINITY
    cdef int64_t j
    for j in range(count):
        low = min(low, search.candidates[positions[j]].bound)
    find_undecided(counter, positions, count, low, high, THROUGHOUT)
    if counter.possible < counter.reaches.quota:
        for j in range(count):
            clear_to(search, &search.candidates[positions[j]], high)
        return
    count = raise_by_count(search, counter, positions, count, high, estimates.target)
    if index.whole and low < estimates.least_bracketed <= high:  # those that tie with it need only reach it
        count = raise_by_count(search, counter, positions, count, high,
                               distance_under(index, estimates.least_bracketed))
    for j in range(count):
        if j % counter.batch == 0:
            compute_keys(counter, &counter.undecided, positions + j, min(count - j, counter.batch))
        raise_by_keys(search, counter, &search.candidates[positions[j]], j % counter.batch, low, high, worker)


cdef void screen_leaf(ViolationSearch* search, int64_t leaf, int64_t best, double high, int worker) noexcept nogil:
    """Raise the least bounds in a leaf towards `high`: on the samples, and what is left on all the points. At the radii
    that the histogram bounds cover, those have tried the samples already."""
    cdef int64_t[LEAF] positions
    cdef double enough = search.candidates[best].bound
    cdef int64_t count
    if search.samples.count and enough > last_radius(&search.bounds):
        enough = max(enough, search.estimates[worker].target)
        high = min(high, LOOK_AHEAD * enough)
        count = raise_on_samples(search, positions, choose_batch(search, leaf, best, high, enough, positions), high,
                                 worker)
    else:
        count = choose_batch(search, leaf, best, high, enough, positions)
    if count:
        raise_on_all(search, positions, count, high, worker)


cdef void make_exact(ViolationSearch* search, int64_t position, double wider, int worker) noexcept nogil:
    """Look for a bracketed candidate's violation with float64 distances, and set its bound to what is found.

    A false alarm means that the tiles are blind here: the count hovers about the quota, or keys cannot resolve
    these radii, as with an outlier that the filter clamps. They would raise the same alarm in each narrow window
    that follows. So the exact search goes on to `wider`, and after a few false alarms to the last radius.
    """
    cdef Counter* counter = &search.counters[worker]
    cdef CandidateBound* candidate = &search.candidates[position]
    cdef double high = min(candidate.bound + candidate.step, search.last)
    cdef double radius = exact_radius(counter, position, candidate.bound, high)
    if candidate.false_alarms >= MOST_FALSE_ALARMS:
        wider = search.last
    if radius == INFINITY and wider > high:
        radius, high = exact_radius(counter, position, high, wider), wider
    if radius < INFINITY:
        candidate.bound, candidate.exact, candidate.false_alarms = radius, True, 0
    else:
        clear_to(search, candidate, high)
        candidate.false_alarms += 1


cdef void read_exact(ViolationSearch* search, int64_t position, int worker) noexcept nogil:
    """Set a candidate's bound to its smallest violation, or inf, from its column of a sparse matrix."""
    cdef CandidateBound* candidate = &search.candidates[position]
    candidate.bound = exact_radius(&search.counters[worker], position, candidate.bound, search.last)
    candidate.bracketed_in, candidate.exact = search.epoch, True


cdef void raise_leaf(ViolationSearch* search, int64_t leaf, double cleared) noexcept nogil:
    """Raise a leaf's bounds past a radius that is clear for all of it (or -1), and past what the histograms clear."""
    cdef const Node* node = node_at(search, leaf)
    cdef bint has_news = search.boxes[leaf].histogram_version != search.bounds.version
    cdef int64_t position
    cdef double radius
    cdef CandidateBound* candidate
    for position in range(node.start, distinct_stop(node)):
        candidate, radius = &search.candidates[position], cleared
        if has_news and candidate.bound < INFINITY:
            radius = max(cleared, cleared_radius(&search.bounds, position, candidate.bound))
        if candidate.bound <= radius:
            clear_to(search, candidate, radius)
    search.boxes[leaf].histogram_version = search.bounds.version


# One box

cdef inline double box_size(const ViolationSearch* search, const Entry* entry) noexcept nogil:
    """A box's scale, as a distance: windows much narrower than this would teach nothing more about it."""
    return max(node_at(search, entry.node).size * search.reaches.index.space.radius,
               NARROWEST_BOX_WINDOW * entry.bound, search.boxes[entry.node].tile_width)


cdef inline Counter* counter_for_box(const ViolationSearch* search, int64_t box, int worker) noexcept nogil:
    """The counter on which to weigh a box. A big one gets all the points, whose boxes can show that a cluster is just
    short of a quota, as no sample can. There are only some multiple of k such boxes, so time stays linear in n."""
    cdef const Index* index = search.reaches.index
    cdef double share = <double>(node_at(search, box).stop - node_at(search, box).start) / index.candidates.rows.count
    if share * index.node_weights[0] >= BIG_BOX * search.reaches.quota:
        return &search.counters[worker]
    return counter_for_boxes(&search.samples, search.counters, worker)


cdef double clear_window(ViolationSearch* search, const Entry* entry, int worker) noexcept nogil:
    """The radius up to which boxes alone clear this one, narrowing its window as needed; -1 if they cannot."""
    cdef BoxState* box = &search.boxes[entry.node]
    cdef double high, narrowest = box_size(search, entry) / WINDOWS_PER_BOX
    cdef Counter* counter = counter_for_box(search, entry.node, worker)
    cdef int narrowed = 0
    box.width = max(box.width, narrowest)
    while True:
        high = min(entry.bound + box.width, search.last)
        if box_weight(counter, entry.node, entry.bound, high, False) < counter.reaches.quota:
            box.width = max(2 * box.width, TINY)
            return high
        if box.width <= narrowest or (narrowed == NARROWINGS and not node_at(search, entry.node).left):
            return -1
        box.width, narrowed = max(narrowest, box.width / 4), narrowed + 1


cdef void advance_best(ViolationSearch* search, const Entry* entry, int worker) noexcept nogil:
    """Take the cheapest step that raises the least bound in a leaf, or brings it to its next stage."""
    cdef int64_t leaf = entry.node, best = best_candidate(search, leaf)
    cdef BoxState* box = &search.boxes[leaf]
    cdef const CandidateBound* candidate = &search.candidates[best]
    cdef bint was_bracketed = is_bracketed(search, candidate)
    cdef double cleared
    if was_bracketed and candidate.exact:
        return
    if is_sparse(&search.reaches.index.space):
        read_exact(search, best, worker)
        return
    # With samples, `screen_leaf` begins by testing the box round its batch, so a test of the leaf's would add little.
    if not was_bracketed and entry.rank != DOUBTFUL and not search.samples.count:
        cleared = clear_window(search, entry, worker)
        if cleared >= 0:
            raise_leaf(search, leaf, cleared)
            return
    cdef double width = max(box_size(search, entry), box.width), high = min(entry.bound + width, search.last)
    if was_bracketed:
        make_exact(search, best, high, worker)
    else:
        screen_leaf(search, leaf, best, high, worker)
    if candidate.bound > high:  # boxes may stay in doubt over a long stretch, so take longer steps through it
        box.tile_width = 2 * width
    elif was_bracketed or not is_bracketed(search, candidate):
        box.tile_width /= 2


cdef int refine(void* context, int64_t item, int worker) noexcept nogil:
    """Learn more about one box of the round, and rewrite its entry. It is left DOUBTFUL if it should be split."""
    cdef ViolationSearch* search = <ViolationSearch*>context
    cdef Entry* entry = &search.round[item]
    cdef double cleared
    if not search.boxes[entry.node].listed:
        cleared = clear_window(search, entry, worker)
        if cleared >= 0:
            entry.bound = beyond(search, cleared)
            return OK
        entry.rank = DOUBTFUL
        if node_at(search, entry.node).left:
            return OK
        list_candidates(search, entry)
    if search.boxes[entry.node].histogram_version != search.bounds.version:
        raise_leaf(search, entry.node, -1)
    else:
        advance_best(search, entry, worker)
    cdef int64_t best = best_candidate(search, entry.node)
    entry.bound, entry.rank = search.candidates[best].bound, search.reaches.index.candidates.order[best]
    return OK


# The heap

cdef double share_target(ViolationSearch* search) noexcept nogil:
    """Give every worker the least of their targets that the search has not yet passed, and return it."""
    cdef int worker
    cdef double target = INFINITY
    for worker in range(search.control.workers):
        if search.estimates[worker].target >= search.heap.entries[0].bound:
            target = min(target, search.estimates[worker].target)
    for worker in range(search.control.workers):
        search.estimates[worker].target = target
    return target


cdef double total_effort(const ViolationSearch* search) noexcept nogil:
    cdef int worker
    cdef double effort = 0
    for worker in range(search.control.workers):
        effort += search.counters[worker].effort + sampling_effort(&search.samples, worker)
    return effort


cdef void put_back(ViolationSearch* search, Entry entry) noexcept nogil:
    """Return a refined box to the heap: as its two halves if it is doubtful, and not at all if it is ruled out."""
    cdef int64_t child, left = node_at(search, entry.node).left
    if entry.rank == DOUBTFUL:
        for child in range(left, left + 2):
            search.boxes[child].width = search.boxes[entry.node].width
            push(&search.heap, Entry(bound=entry.bound, rank=BOX, node=child))
    elif entry.bound < INFINITY:
        push(&search.heap, entry)


cdef int refine_top(ViolationSearch* search) noexcept nogil:
    """Refine the top box, and with it the next ones if there are threads. Those may turn out not to have needed it, so
    they number at most a quarter of the boxes that this epoch has refined."""
    cdef int64_t j, count = 0, most = 1
    cdef double limit = min(share_target(search), search.last), effort_before = total_effort(search)
    if search.control.workers > 1:
        most = min(1 + search.refined // 4, search.control.workers * BOXES_PER_THREAD)
    while count < most and search.heap.count and search.heap.entries[0].bound <= limit:
        search.round[count] = pop(&search.heap)
        count += 1
    cdef int status = parallel(search.control, refine, search, count, count * search.effort)
    for j in range(count):
        put_back(search, search.round[j])
    search.refined += count
    search.effort = 0.5 * (search.effort + (total_effort(search) - effort_before) / count)
    return status


cdef void update_last_radius(ViolationSearch* search) noexcept nogil:
    """Lower `last` to what the reaches now allow. It takes a pass over the points, so it is done seldom."""
    cdef double effort = total_effort(search)
    if effort >= search.effort_at_last + LAST_RADIUS_NANOSECONDS * search.reaches.index.points.rows.count:
        search.last = min(search.last, final_radius(&search.reaches, search.counters[0].weighted))
        search.effort_at_last = effort


cdef inline bint is_exact(const ViolationSearch* search, Entry entry) noexcept nogil:
    """Whether a box's bound is the radius of a violation at the candidate that its rank names."""
    if entry.rank < 0:
        return False
    cdef const CandidateBound* candidate = &search.candidates[best_candidate(search, entry.node)]
    return candidate.exact and is_bracketed(search, candidate)


cdef int next_violation(ViolationSearch* search, double horizon, Violation* found) noexcept nogil:
    """Find the smallest violation, at its lowest candidate. If there is none up to the radius `horizon`, the
    candidate is -1 and the radius a lower bound for any, which is inf if there is none at all."""
    cdef Entry top
    cdef int status = OK
    found[0] = Violation(candidate=-1, radius=INFINITY)
    while status == OK and search.heap.count and search.heap.entries[0].bound <= search.last:
        top = search.heap.entries[0]
        if top.bound > horizon:
            found.radius = top.bound
            break
        if is_exact(search, top):
            found[0] = Violation(candidate=top.rank, radius=top.bound)
            break
        status = update_bounds(&search.bounds, top.bound, search.control) or refine_top(search)
        update_last_radius(search)
    return status


cdef int64_t exclude_found(ViolationSearch* search) noexcept nogil:
    """Leave the candidate that `next_violation` has just found out of the search, and return its position."""
    cdef Entry entry = pop(&search.heap)
    cdef int64_t position = best_candidate(search, entry.node)
    clear_to(search, &search.candidates[position], INFINITY)
    cdef int64_t best = best_candidate(search, entry.node)
    entry.bound, entry.rank = search.candidates[best].bound, search.reaches.index.candidates.order[best]
    put_back(search, entry)
    return position
