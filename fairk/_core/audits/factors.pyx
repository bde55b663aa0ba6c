"""The core factor and the individual factor, by branch and bound.

Each is a maximum over *sites*: candidates for the core, and points for the individual factor. With D[i] the distance
from point i to its centre, a site y can match the incumbent alpha only if a ball round it is large:

    core        of the points i with d(i, y) <= D[i] / alpha, which is their reach
    individual  of the points i with d(i, y) <= D[y] / alpha, which is the site's radius

Boxes of sites are screened from the root down, and one site of the heaviest is evaluated to raise the incumbent early.
The tiles screen the leaves that remain, and the few sites that survive are evaluated exactly.

Wide points that the filter does not store take longer to fetch than to measure against a leaf's few survivors. So the
survivors of many leaves are *pooled* into full batches before they meet such points.
"""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY

from fairk._core.audits.radius cimport exact_radius
from fairk._core.counting.counter cimport (
    NONE, Counter, allocate_counters, box_weight, effort_of_tiles, keep_possible, list_within, weigh_parts
)
from fairk._core.counting.fairness cimport gain
from fairk._core.counting.float_filter cimport BLOCK
from fairk._core.counting.index cimport Indexed, distance_under, to_candidates, to_points
from fairk._core.counting.reaches cimport Reaches, allocate_reaches, load_distances, summarise_reaches
from fairk._core.counting.samples cimport (
    Samples, counter_at, counter_for_boxes, draw_samples, follow_reaches, sampling_effort
)
from fairk._core.geometry.metrics cimport has_coordinates
from fairk._core.geometry.tree cimport LEAF, Node, Tree, distinct_rows
from fairk._core.runtime.arena cimport Arena, release, take
from fairk._core.runtime.control cimport NO_MEMORY, OK, Run, check, parallel
from fairk._core.runtime.selection cimport Keyed, Weighted, sort_keyed, weighted_least
from fairk._core.runtime.weight cimport Weight
from fairk._core.settings cimport DIVISION_SLACK, FEW, LEAVES_PER_THREAD, POOLED_LEAVES, RING_START, TINY

cdef struct FactorSearch:
    Reaches reaches
    Counter* counters  # for each worker
    Samples samples
    Control* control
    const Tree* tree  # of the sites
    bint individual  # rather than the core
    bint first_only  # whether any site that beats the first incumbent will do
    double* distances  # D, by position
    int64_t* farthest  # for the individual factor: in each box, the position with the largest D
    Weight* weights  # for each box, a bound that was found with a larger box's; else -1
    Keyed* boxes  # (-weight, node) for the boxes that are being screened, with 0 for one that is ruled out
    int leaf_levels  # how many levels a leaf is screened on by itself; its survivors are pooled for the rest
    Keyed* survivors  # (-surplus weight, position), with room for LEAF from each leaf or batch of a round
    int64_t* survivor_counts  # for each leaf or batch
    Factor best  # the incumbent

cdef struct Pool:  # a round's survivors, to be screened on one more level
    FactorSearch* search
    int level
    int64_t* positions
    int64_t count
    int64_t batch  # sites in a task


# What a site needs to match the incumbent

cdef inline double reach_for(double now, double alpha) noexcept nogil:
    """A distance above every one at which a point `now` from its centre gains alpha. Division rounds, so it is
    widened."""
    return now / min(alpha, DBL_MAX) * (1 + DIVISION_SLACK) + TINY if now > 0 else 0


cdef inline bint cannot_win(const FactorSearch* search, int64_t lowest) noexcept nogil:
    """Whether no site from this row up can replace the incumbent, whatever its value."""
    if search.best.witness < 0:
        return False
    return search.first_only or (search.best.alpha == INFINITY and lowest >= search.best.witness)


cdef inline double radius_to_match(const FactorSearch* search, int64_t position) noexcept nogil:
    """The radius within which a site's ball must be large to match the incumbent; negative if none would do."""
    if not search.individual:
        return INFINITY
    return reach_for(search.distances[position], search.best.alpha) if search.distances[position] > 0 else -1


cdef inline double radius_to_win(const FactorSearch* search, int64_t position) noexcept nogil:
    """As `radius_to_match`, but on whole-number data without a radius that would only tie with a lower point."""
    cdef double radius = radius_to_match(search, position)
    if search.individual and radius > 0:
        radius = distance_under(search.reaches.index, radius)
        if (radius > 0 and search.tree.order[position] > search.best.witness
                and gain(search.distances[position], radius) == search.best.alpha):
            radius = distance_under(search.reaches.index, radius)
    return radius


cdef void set_reaches(FactorSearch* search) noexcept nogil:
    """For the core: let each point reach the candidates at which it gains as much as the incumbent."""
    cdef int64_t i
    cdef double alpha = search.best.alpha
    for i in range(search.reaches.index.points.rows.count):
        search.reaches.reach[i] = search.distances[i] if alpha == 1 else reach_for(search.distances[i], alpha)
    summarise_reaches(&search.reaches)
    follow_reaches(&search.samples)


# Exact values

cdef void offer(FactorSearch* search, double alpha, int64_t position, double radius) noexcept nogil:
    """Make a site the incumbent if its value is larger, or equal and its row lower."""
    cdef int64_t row = search.tree.order[position]
    if alpha > search.best.alpha or (alpha == search.best.alpha and row < search.best.witness):
        search.best = Factor(alpha=alpha, witness=row, radius=radius)


cdef double own_radius(Counter* counter, int64_t position, double most) noexcept nogil:
    """The least radius at which a site's ball is large, or inf if that is over `most`. It is seldom far under, so in
    few dimensions a ring is tried first, which spares measuring the points inside it."""
    cdef double low = RING_START * most if 0 < counter.undecided.width <= FEW and most < INFINITY else 0
    cdef double radius = exact_radius(counter, position, low, most)
    return exact_radius(counter, position, 0, low) if 0 < low == radius else radius


cdef double coalition_gain(FactorSearch* search, int64_t position) noexcept nogil:
    """The greatest gain that a large set of the points within reach all have at a site; -inf if they are not large."""
    cdef Counter* counter = &search.counters[0]
    cdef const Weight* weights = search.reaches.index.weights
    cdef int64_t j, count = list_within(counter, position, 0, INFINITY, NONE)
    cdef Keyed point
    for j in range(count):
        point = counter.neighbors[j]
        counter.weighted[j] = Weighted(-gain(search.distances[point.index], point.value), weights[point.index])
    return -weighted_least(counter.weighted, count, search.reaches.quota)


cdef void evaluate(FactorSearch* search, int64_t position, double most) noexcept nogil:
    """Offer a site's exact value, given that it is of no use unless its ball is large within the radius `most`."""
    cdef double radius, before = search.best.alpha
    if search.individual:
        radius = own_radius(&search.counters[0], position, most)
        offer(search, gain(search.distances[position], radius), position, radius)
    else:
        offer(search, coalition_gain(search, position), position, 0)
        if search.best.alpha > before and not search.first_only:
            set_reaches(search)


# Screening

cdef int64_t screen_sites(FactorSearch* search, int worker, int first, int stop, int64_t* positions, int64_t count,
                          Keyed* survivors) noexcept nogil:
    """Of up to LEAF sites, list those that the tiles cannot rule out on the levels [first, stop), and return how many.
    It overwrites `positions`."""
    cdef double[LEAF] radii
    cdef int64_t[LEAF] surpluses
    cdef int64_t j, kept = 0
    cdef int level
    for j in range(count):
        radii[kept], positions[kept], surpluses[kept] = radius_to_win(search, positions[j]), positions[j], 0
        kept += radii[kept] >= 0 and not cannot_win(search, search.tree.order[positions[j]])
    for level in range(first, stop):
        kept = keep_possible(counter_at(&search.samples, &search.counters[worker], level, worker), positions, radii,
                             kept, surpluses)
    for j in range(kept):
        survivors[j] = Keyed(-surpluses[j], positions[j])
    return kept


cdef inline int64_t representative(const FactorSearch* search, int64_t box) noexcept nogil:
    """The position of one site in a box: for the individual factor, that with the largest radius to match."""
    return search.farthest[box] if search.individual else search.tree.nodes[box].start


cdef void try_box(FactorSearch* search, int64_t box) noexcept nogil:
    """Evaluate a box's representative, if it survives the tiles."""
    cdef int64_t position = representative(search, box)
    cdef Keyed survivor
    if screen_sites(search, 0, 0, search.samples.count + 1, &position, 1, &survivor):
        evaluate(search, position, radius_to_match(search, position))


cdef int box_task(void* context, int64_t item, int worker) noexcept nogil:
    """Bound the weight of any ball in one of `boxes`, and set its value."""
    cdef FactorSearch* search = <FactorSearch*>context
    cdef int64_t node = search.boxes[item].index
    cdef Weight weight = search.weights[node]
    cdef double radius = radius_to_match(search, representative(search, node))
    cdef Counter* counter = counter_for_boxes(&search.samples, search.counters, worker)
    if radius < 0 or cannot_win(search, search.tree.nodes[node].first):
        weight = 0
    elif weight < 0:
        weight = box_weight(counter, node, 0, radius, True)
        if weight >= counter.reaches.quota and not search.individual:
            weigh_parts(counter, node, search.weights)
    search.boxes[item].value = -<double>weight if weight >= counter.reaches.quota else 0
    return OK


cdef int leaf_task(void* context, int64_t item, int worker) noexcept nogil:
    """List the survivors in one of `boxes`, which is a leaf."""
    cdef FactorSearch* search = <FactorSearch*>context
    cdef int64_t leaf = search.boxes[item].index
    cdef const Node* node = &search.tree.nodes[leaf]
    cdef Keyed* survivors = search.survivors + item * LEAF
    cdef int64_t[LEAF] positions
    cdef int64_t j, distinct, count = node.stop - node.start
    if count > LEAF:  # copies of one row
        positions[0], count = representative(search, leaf), 1
    else:
        for j in range(count):
            positions[j] = node.start + j
    count = screen_sites(search, worker, 0, search.leaf_levels, positions, count, survivors)
    if count > 1 and not search.individual:  # a copy of a lower candidate would only tie with it
        distinct = distinct_rows(search.tree, leaf, positions)
        if distinct < node.stop - node.start:
            count = screen_sites(search, worker, 0, search.leaf_levels, positions, distinct, survivors)
    search.survivor_counts[item] = count
    return OK


cdef int pool_task(void* context, int64_t item, int worker) noexcept nogil:
    """List the survivors in one batch of a pool."""
    cdef Pool* pool = <Pool*>context
    cdef int64_t start = item * pool.batch
    pool.search.survivor_counts[item] = screen_sites(
        pool.search, worker, pool.level, pool.level + 1, pool.positions + start, min(pool.batch, pool.count - start),
        pool.search.survivors + item * LEAF)
    return OK


cdef int screen_pooled(FactorSearch* search, int level, int64_t* positions, int64_t* batches) noexcept nogil:
    """Screen the survivors of some leaves or batches on a level, in new batches, and set how many those are.
    `positions` has room for them all."""
    cdef Pool pool = Pool(search=search, level=level, positions=positions, count=0, batch=0)
    cdef const Index* index = counter_at(&search.samples, &search.counters[0], level, 0).reaches.index
    cdef int64_t item, j
    for item in range(batches[0]):
        for j in range(search.survivor_counts[item]):
            positions[pool.count] = search.survivors[item * LEAF + j].index
            pool.count += 1
    pool.batch = min(LEAF, 1 + pool.count // search.control.workers)
    batches[0] = (pool.count + pool.batch - 1) // pool.batch
    return parallel(search.control, pool_task, &pool, batches[0],
                    effort_of_tiles(pool.count, index.points.rows.count // BLOCK, index.filter.width))


cdef int stored_levels(const FactorSearch* search) noexcept nogil:
    """How many levels come before the first whose points must be packed whenever they are met."""
    cdef int level
    if has_coordinates(search.reaches.index.space.metric):
        for level in range(search.samples.count + 1):
            if counter_at(&search.samples, &search.counters[0], level, 0).undecided.points == NULL:
                return level
    return search.samples.count + 1


cdef int descend(FactorSearch* search, Keyed* queue, Keyed* leaves, int64_t* leaf_count) noexcept nogil:
    """Screen the boxes from the root down, and list the leaves under those that remain, as (-weight, node).
    `queue` and `leaves` each have room for every node."""
    cdef int64_t j, left, child, heaviest, count = 1, following
    cdef const Node* nodes = search.tree.nodes
    cdef int status
    queue[0] = leaves[0] = Keyed(0, 0)
    for j in range(search.tree.count):
        search.weights[j] = -1
    if not nodes[0].left:
        leaf_count[0] = 1
        return OK
    while count:
        search.boxes, following, heaviest = queue, 0, 0
        status = parallel(search.control, box_task, search, count, 2000.0 * count)
        if status:
            return status
        for j in range(count):
            if queue[j].value == 0:
                continue
            if queue[j].value < queue[heaviest].value:
                heaviest = j
            left = nodes[queue[j].index].left
            for child in range(left, left + 2):
                if nodes[child].left:
                    queue[count + following] = Keyed(0, child)
                    following += 1
                elif not 0 <= search.weights[child] < search.reaches.quota:
                    leaves[leaf_count[0]] = Keyed(queue[j].value, child)
                    leaf_count[0] += 1
        if queue[heaviest].value < 0:
            try_box(search, queue[heaviest].index)
        queue, count = queue + count, following
    return OK


cdef int evaluate_survivors(FactorSearch* search, Keyed* survivors, int64_t count, double alpha) noexcept nogil:
    """Evaluate a leaf's sites that survived at this alpha, the heaviest first. Whenever the incumbent rises, those
    that are left are screened again."""
    cdef int64_t[LEAF] positions
    cdef int64_t j, position
    cdef int status = OK
    while count and status == OK:
        if search.best.alpha != alpha:
            for j in range(count):
                positions[j] = survivors[j].index
            count = screen_sites(search, 0, 0, search.samples.count + 1, positions, count, survivors)
            alpha = search.best.alpha
            continue
        sort_keyed(survivors, count)
        position = survivors[0].index
        if not cannot_win(search, search.tree.order[position]):
            evaluate(search, position, radius_to_match(search, position))
        survivors, count, status = survivors + 1, count - 1, check(search.control)
    return status


cdef int search_leaves(FactorSearch* search, Keyed* leaves, int64_t total, Arena* arena) noexcept nogil:
    """Screen the leaves, the heaviest first, in rounds that threads share, and evaluate each round's survivors.
    The rounds start small, while the incumbent is still rising fast."""
    cdef int64_t item, count, done = 0
    cdef int level, workers = search.control.workers
    cdef int64_t most = 1 if workers == 1 else workers * LEAVES_PER_THREAD
    cdef double alpha, effort, spent = 0
    search.leaf_levels = stored_levels(search)
    if search.leaf_levels <= search.samples.count:
        most = max(min(POOLED_LEAVES, total), workers)
    search.survivors = <Keyed*>take(arena, most * LEAF, sizeof(Keyed))
    search.survivor_counts = <int64_t*>take(arena, most, sizeof(int64_t))
    cdef int64_t* pooled = <int64_t*>take(arena, most * LEAF, sizeof(int64_t))
    cdef int status = NO_MEMORY if arena.failed else OK
    sort_keyed(leaves, total)
    while done < total and status == OK:
        search.boxes, count, alpha = leaves + done, min(most, total - done, 1 + done), search.best.alpha
        effort = search.counters[0].effort + sampling_effort(&search.samples, 0) - spent  # of the round before
        spent += effort
        status = parallel(search.control, leaf_task, search, count, effort)
        done += count
        for level in range(search.leaf_levels, search.samples.count + 1):
            status = status or screen_pooled(search, level, pooled, &count)
        for item in range(count):
            status = status or evaluate_survivors(search, search.survivors + item * LEAF, search.survivor_counts[item],
                                                  alpha)
        search.control.done = <double>done / total
    return status


# What only the individual factor needs

cdef void find_farthest(FactorSearch* search) noexcept nogil:
    """Fill in `farthest`, from the leaves up."""
    cdef const Node* node
    cdef int64_t box, j, best
    for box in range(search.tree.count - 1, -1, -1):
        node = &search.tree.nodes[box]
        if node.left:
            best = search.farthest[node.left]
            if search.distances[search.farthest[node.left + 1]] > search.distances[best]:
                best = search.farthest[node.left + 1]
        else:
            best = node.start
            for j in range(node.start, node.stop):
                if search.distances[j] > search.distances[best]:
                    best = j
        search.farthest[box] = best


cdef void start_individual(FactorSearch* search) noexcept nogil:
    """Let every point reach everywhere, and make the lowest point of positive weight the first incumbent."""
    cdef const Index* index = search.reaches.index
    cdef int64_t i, first = -1
    for i in range(index.points.rows.count):
        if index.weights[i] and (first < 0 or index.points.order[i] < index.points.order[first]):
            first = i
    find_farthest(search)
    load_distances(index, NULL, search.reaches.reach)
    summarise_reaches(&search.reaches)
    follow_reaches(&search.samples)
    evaluate(search, first, INFINITY)


cdef void offer_copies(FactorSearch* search) noexcept nogil:
    """If the witness is in a leaf of copies, offer the others. Only the one farthest from its centre was evaluated,
    and a lower one's factor may round to the same value."""
    cdef const Node* node = search.tree.nodes
    cdef int64_t i, position = 0
    while search.tree.order[position] != search.best.witness:
        position += 1
    while node.left:
        node = &search.tree.nodes[node.left + (position >= search.tree.nodes[node.left].stop)]
    if node.stop - node.start <= LEAF:
        return
    for i in range(node.start, node.stop):
        if search.distances[i] > 0:
            offer(search, gain(search.distances[i], search.best.radius), i, search.best.radius)


cdef int maximise(FactorSearch* search, const Index* index, double k, const double* distances,
                  Control* control) noexcept nogil:
    """Run a search whose `tree`, `individual`, `first_only` and `best` are set. The result is left in `best`."""
    cdef Arena arena = Arena(newest=NULL, failed=False)
    cdef int64_t leaf_count = 0
    search.control = control
    allocate_reaches(&search.reaches, index, k, &arena)
    search.counters = allocate_counters(&search.reaches, search.tree, control.workers, &arena)
    search.distances = <double*>take(&arena, index.points.rows.count, sizeof(double))
    search.farthest = <int64_t*>take(&arena, search.tree.count, sizeof(int64_t))
    search.weights = <Weight*>take(&arena, search.tree.count, sizeof(Weight))
    cdef Keyed* queue = <Keyed*>take(&arena, search.tree.count, sizeof(Keyed))
    cdef Keyed* leaves = <Keyed*>take(&arena, search.tree.count, sizeof(Keyed))
    cdef int status = NO_MEMORY if arena.failed else draw_samples(&search.samples, &search.reaches, search.tree, 1,
                                                                  &arena, control)
    if status == OK:
        load_distances(index, distances, search.distances)
        if search.individual:
            start_individual(search)
        else:
            set_reaches(search)
        status = descend(search, queue, leaves, &leaf_count) or search_leaves(search, leaves, leaf_count, &arena)
        if search.individual:
            offer_copies(search)
    release(&arena)
    return status


cdef int core_factor(const Index* index, double k, const double* distances, double floor, bint first_only,
                     Factor* found, Control* control) noexcept nogil:
    """The core factor and its lowest candidate, if it is over the floor; else the floor and -1. `distances` are
    each point's to its centre. With `first_only`, the first value met that is over the floor."""
    cdef FactorSearch search
    index = to_candidates(index)
    search.tree, search.individual, search.first_only = &index.candidates, False, first_only
    search.best = Factor(alpha=floor, witness=-1, radius=0)
    cdef int status = OK if floor == INFINITY else maximise(&search, index, k, distances, control)
    found[0] = search.best
    return status


cdef int individual_factor(const Index* index, double k, const double* distances, Factor* found,
                           Control* control) noexcept nogil:
    """The individual factor, its lowest point and that point's radius. A matrix must be square: the ball round a
    point is read from its column."""
    cdef FactorSearch search
    index = to_points(index)
    search.tree = &index.points if has_coordinates(index.space.metric) else &index.candidates
    search.individual, search.first_only = True, False
    search.best = Factor(alpha=-1, witness=-1, radius=0)
    cdef int status = maximise(&search, index, k, distances, control)
    found[0] = search.best
    return status


def core(Indexed indexed, double k, const double[::1] distances, double floor, bint first_only, Run run):
    """(alpha, candidate), as `core_factor`."""
    cdef Factor found
    with nogil:
        status = core_factor(&indexed.index, k, &distances[0], floor, first_only, &found, &run.control)
    run.finish(status)
    return found.alpha, found.witness


def individual(Indexed indexed, double k, const double[::1] distances, Run run):
    """(alpha, point, radius), as `individual_factor`."""
    cdef Factor found
    with nogil:
        status = individual_factor(&indexed.index, k, &distances[0], &found, &run.control)
    run.finish(status)
    return found.alpha, found.witness, found.radius
