"""The core factor and the individual factor, by branch and bound.

Each is a maximum over sites (candidates for the core, points for the individual factor), and a site can match
the best value so far only if a ball round it is large:

    core        of the points i with d(i, y) <= D[i] / alpha
    individual  of the points i with d(i, y) <= D[y] / alpha

Boxes of sites are screened level by level, and the most promising is probed to raise alpha early. The tiles
screen the leaves that remain, and the few survivors are evaluated exactly.
"""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from fairk._core.runtime.control cimport NO_MEMORY, OK, Arena, Run, check, parallel, release, take
from fairk._core.counting.counter cimport (
    FEW, NONE, SOMEWHERE, THROUGHOUT, Counter, allocate_counters, box_weight, count_within, list_within, shortfall,
    survey, weigh_parts
)
from fairk._core.counting.reaches cimport Crowd, allocate_crowd, load_distances, summarise
from fairk._core.counting.index cimport Indexed, distance_under
from fairk._core.audits.radius cimport sweep
from fairk._core.runtime.selection cimport Pair, sort_pairs, weighted_least
from fairk._core.geometry.distances cimport MATRIX
from fairk._core.geometry.tree cimport LEAF, Node, Tree, distinct_rows

cdef enum:
    LEAVES_A_THREAD = 16

cdef struct Audit:
    Crowd crowd
    Counter* counters
    Control* control
    const Tree* tree
    bint individual
    bint first_only
    double* distances  # D, in tree order
    int64_t* neediest  # individual: for each box, the position with the largest D
    int64_t* weights  # for each box, a bound that came with a larger box's; else -1
    Pair* boxes  # (-weight, node) for those being screened
    Pair* survivors  # (-weight, position), with room for LEAF from each leaf of a round
    Factor best


cdef inline double gain(double now, double there) noexcept nogil:
    return 0 if now == 0 or there == INFINITY else INFINITY if there == 0 else now / there


cdef inline double matching(double now, double alpha) noexcept nogil:
    """A distance above every one whose gain is at least alpha. Division rounds, so it is widened."""
    return now / min(alpha, DBL_MAX) * (1 + 1e-15) + 1e-300 if now > 0 else 0


cdef inline bint outranked(const Audit* audit, int64_t lowest) noexcept nogil:
    """Whether no site from this index up can be of use any more."""
    if audit.best.witness < 0:
        return False
    return audit.first_only or (audit.best.alpha == INFINITY and lowest >= audit.best.witness)


cdef inline double radius_to_match(const Audit* audit, int64_t position) noexcept nogil:
    """For a site, the radius within which a large ball must lie; negative if none would do."""
    if not audit.individual:
        return INFINITY
    return matching(audit.distances[position], audit.best.alpha) if audit.distances[position] > 0 else -1


cdef inline double radius_for_site(const Audit* audit, int64_t position) noexcept nogil:
    """As `radius_to_match`, but without a radius that would only tie with a lower point."""
    cdef double radius = radius_to_match(audit, position)
    if audit.individual and radius > 0:
        radius = distance_under(audit.crowd.index, radius)
        if (radius > 0 and audit.tree.order[position] > audit.best.witness
                and gain(audit.distances[position], radius) == audit.best.alpha):
            radius = distance_under(audit.crowd.index, radius)
    return radius


cdef void set_reaches(Audit* audit) noexcept nogil:
    cdef int64_t i
    cdef double alpha = audit.best.alpha
    for i in range(audit.crowd.index.points.rows.count):
        audit.crowd.reach[i] = audit.distances[i] if alpha == 1 else matching(audit.distances[i], alpha)
    summarise(&audit.crowd)


cdef void offer(Audit* audit, Factor factor) noexcept nogil:
    if factor.alpha > audit.best.alpha or (factor.alpha == audit.best.alpha
                                           and factor.witness < audit.best.witness):
        audit.best = factor


cdef double own_radius(Counter* counter, int64_t position, double most) noexcept nogil:
    """The least radius at which a site's ball is large, or inf if that is over `most`. It is seldom far under, and
    in few dimensions boxes leave only a ring of points to be measured."""
    cdef double low = 0.92 * most if 0 < counter.frontier.width <= FEW and most < INFINITY else 0
    cdef double radius = sweep(counter, position, low, most)
    return sweep(counter, position, 0, low) if 0 < low == radius else radius


cdef double least_gain(Audit* audit, int64_t position) noexcept nogil:
    """The greatest gain that a large set of the points within reach all have at a site."""
    cdef Counter* counter = &audit.counters[0]
    cdef const int64_t* weights = audit.crowd.index.weights
    cdef int64_t j, point, count = list_within(counter, position, 0, INFINITY, NONE)
    for j in range(count):
        point = counter.pairs[j].weight
        counter.pairs[j] = Pair(-gain(audit.distances[point], counter.pairs[j].value), weights[point])
    return -weighted_least(counter.pairs, count, audit.crowd.quota)


cdef void evaluate(Audit* audit, int64_t position, double most) noexcept nogil:
    """Offer a site's exact value, given that it is of no use unless its ball lies within `most`."""
    cdef double radius, alpha = audit.best.alpha
    if audit.individual:
        radius = own_radius(&audit.counters[0], position, most)
        offer(audit, Factor(gain(audit.distances[position], radius), audit.tree.order[position], radius))
    else:
        offer(audit, Factor(least_gain(audit, position), audit.tree.order[position], 0))
        if audit.best.alpha > alpha and not audit.first_only:
            set_reaches(audit)


cdef int64_t screen_sites(Audit* audit, Counter* counter, int64_t* positions, int64_t count,
                          Pair* survivors) noexcept nogil:
    """Of up to LEAF sites, list those that the tiles cannot rule out. Returns how many."""
    cdef double[LEAF] radii
    cdef int32_t[LEAF] totals
    cdef int64_t j, asked = 0, kept = 0
    cdef double least = INFINITY, most = 0
    for j in range(count):
        radii[asked], positions[asked] = radius_for_site(audit, positions[j]), positions[j]
        if radii[asked] >= 0 and not outranked(audit, audit.tree.order[positions[j]]):
            least, most = min(least, radii[asked]), max(most, radii[asked])
            asked += 1
    if not asked:
        return 0
    if audit.individual:
        survey(counter, positions, asked, min(least, DBL_MAX), most, THROUGHOUT)
    else:
        survey(counter, positions, asked, 0, INFINITY, SOMEWHERE)
    if counter.possible < audit.crowd.quota:
        return 0
    count_within(counter, positions, asked, radii, totals)
    for j in range(asked):
        survivors[kept] = Pair(shortfall(counter) - totals[j], positions[j])
        kept += survivors[kept].value <= 0
    return kept


cdef void try_site(Audit* audit, int64_t position) noexcept nogil:
    cdef Pair survivor
    if screen_sites(audit, &audit.counters[0], &position, 1, &survivor):
        evaluate(audit, position, radius_to_match(audit, position))


cdef inline int64_t representative(const Audit* audit, int64_t box) noexcept nogil:
    return audit.neediest[box] if audit.individual else audit.tree.nodes[box].start


cdef int box_task(void* context, int64_t item, int worker) noexcept nogil:
    cdef Audit* audit = <Audit*>context
    cdef Pair* box = &audit.boxes[item]
    cdef double radius = radius_to_match(audit, representative(audit, box.weight))
    cdef int64_t weight = audit.weights[box.weight]
    if radius < 0 or outranked(audit, audit.tree.nodes[box.weight].first):
        weight = 0
    elif weight < 0:
        weight = box_weight(&audit.counters[worker], box.weight, 0, radius, True)
        if weight >= audit.crowd.quota and not audit.individual:
            weigh_parts(&audit.counters[worker], box.weight, audit.weights)
    box.value = -<double>weight if weight >= audit.crowd.quota else 0
    return OK


cdef int leaf_task(void* context, int64_t item, int worker) noexcept nogil:
    """List a leaf's survivors, and leave their number in its entry."""
    cdef Audit* audit = <Audit*>context
    cdef int64_t leaf = audit.boxes[item].weight
    cdef const Node* node = &audit.tree.nodes[leaf]
    cdef Pair* survivors = audit.survivors + item * LEAF
    cdef int64_t[LEAF] positions
    cdef int64_t j, distinct, count = node.stop - node.start
    positions[0] = representative(audit, leaf)
    if count > LEAF:  # copies of one row
        count = 1
    else:
        for j in range(count):
            positions[j] = node.start + j
    count = screen_sites(audit, &audit.counters[worker], positions, count, survivors)
    if count > 1 and not audit.individual:  # a copy of a lower candidate would only tie with it
        distinct = distinct_rows(audit.tree, leaf, positions)
        if distinct < node.stop - node.start:
            count = screen_sites(audit, &audit.counters[worker], positions, distinct, survivors)
    audit.boxes[item].value = count
    return OK


cdef int descend(Audit* audit, Pair* level, Pair* leaves, int64_t* leaf_count) noexcept nogil:
    """Screen boxes from the root down, and list the leaves under those that remain."""
    cdef int64_t j, child, best, count = 1, following
    cdef const Node* nodes = audit.tree.nodes
    cdef int status = OK
    level[0] = leaves[0] = Pair(0, 0)
    for j in range(audit.tree.count):
        audit.weights[j] = -1
    if not nodes[0].left:
        count, leaf_count[0] = 0, 1
    while count and status == OK:
        audit.boxes, following, best = level, 0, 0
        status = parallel(audit.control, box_task, audit, count, 2000.0 * count)
        for j in range(0 if status else count):
            if level[j].value < level[best].value:
                best = j
            for child in range(nodes[level[j].weight].left, nodes[level[j].weight].left + 2 * (level[j].value < 0)):
                if nodes[child].left:
                    level[count + following] = Pair(0, child)
                    following += 1
                elif not 0 <= audit.weights[child] < audit.crowd.quota:
                    leaves[leaf_count[0]] = Pair(level[j].value, child)
                    leaf_count[0] += 1
        if status == OK and level[best].value < 0:
            try_site(audit, representative(audit, level[best].weight))
        level, count = level + count, following
    return status


cdef int evaluate_survivors(Audit* audit, Pair* survivors, int64_t count, double alpha) noexcept nogil:
    """Evaluate a leaf's sites that survived at this alpha, the heaviest first. When it rises, screen the rest again."""
    cdef int64_t[LEAF] positions
    cdef int64_t j
    cdef int status = OK
    while count and status == OK:
        if audit.best.alpha != alpha:
            for j in range(count):
                positions[j] = survivors[j].weight
            count, alpha = screen_sites(audit, &audit.counters[0], positions, count, survivors), audit.best.alpha
            continue
        sort_pairs(survivors, count)
        if not outranked(audit, audit.tree.order[survivors.weight]):
            evaluate(audit, survivors.weight, radius_to_match(audit, survivors.weight))
        survivors, count, status = survivors + 1, count - 1, check(audit.control)
    return status


cdef int search_leaves(Audit* audit, Pair* leaves, int64_t total) noexcept nogil:
    cdef int64_t item, count, done = 0
    cdef int64_t most = 1 if audit.control.workers == 1 else audit.control.workers * LEAVES_A_THREAD
    cdef double alpha, effort = 0
    cdef int status = OK
    sort_pairs(leaves, total)
    while done < total and status == OK:
        audit.boxes, count, alpha = leaves + done, min(most, total - done, 1 + done), audit.best.alpha
        effort, audit.counters[0].effort = audit.counters[0].effort, 0
        status = parallel(audit.control, leaf_task, audit, count, effort)
        for item in range(count):
            status = status or evaluate_survivors(audit, audit.survivors + item * LEAF,
                                                  <int64_t>audit.boxes[item].value, alpha)
        done += count
        audit.control.done = <double>done / total
    return status


cdef void find_neediest(Audit* audit) noexcept nogil:
    cdef const Node* node
    cdef int64_t box, j, best
    for box in range(audit.tree.count - 1, -1, -1):
        node = &audit.tree.nodes[box]
        best = audit.neediest[node.left] if node.left else node.start
        if node.left and audit.distances[audit.neediest[node.left + 1]] > audit.distances[best]:
            best = audit.neediest[node.left + 1]
        for j in range(node.start, node.start if node.left else node.stop):
            if audit.distances[j] > audit.distances[best]:
                best = j
        audit.neediest[box] = best


cdef void start_individual(Audit* audit) noexcept nogil:
    """The lowest point of positive weight is the witness until another beats it."""
    cdef const Index* index = audit.crowd.index
    cdef int64_t i, first = -1
    for i in range(index.points.rows.count):
        if index.weights[i] and (first < 0 or index.points.order[i] < index.points.order[first]):
            first = i
    find_neediest(audit)
    load_distances(index, NULL, audit.crowd.reach)
    summarise(&audit.crowd)
    evaluate(audit, first, INFINITY)


cdef void offer_copies(Audit* audit) noexcept nogil:
    """Only the neediest of a leaf of copies was tried, and a lower copy may round to the same factor."""
    cdef const Node* node = audit.tree.nodes
    cdef int64_t i, position = 0
    while audit.tree.order[position] != audit.best.witness:
        position += 1
    while node.left:
        node = &audit.tree.nodes[node.left + (position >= audit.tree.nodes[node.left].stop)]
    for i in range(node.start, node.stop if node.stop - node.start > LEAF else node.start):
        if audit.distances[i] > 0:
            offer(audit, Factor(gain(audit.distances[i], audit.best.radius), audit.tree.order[i], audit.best.radius))


cdef int run_audit(Audit* audit, const Index* index, double k, const double* distances,
                   Control* control) noexcept nogil:
    cdef Arena arena = Arena(NULL, False)
    cdef int64_t leaf_count = 0
    cdef int status = NO_MEMORY
    audit.control = control
    allocate_crowd(&audit.crowd, index, k, &arena)
    audit.counters = allocate_counters(&audit.crowd, audit.tree, control.workers, &arena)
    audit.distances = <double*>take(&arena, index.points.rows.count, sizeof(double))
    audit.neediest = <int64_t*>take(&arena, audit.tree.count, sizeof(int64_t))
    audit.weights = <int64_t*>take(&arena, audit.tree.count, sizeof(int64_t))
    audit.survivors = <Pair*>take(&arena, control.workers * LEAVES_A_THREAD * LEAF, sizeof(Pair))
    cdef Pair* levels = <Pair*>take(&arena, audit.tree.count, sizeof(Pair))
    cdef Pair* leaves = <Pair*>take(&arena, audit.tree.count, sizeof(Pair))
    if not arena.failed:
        load_distances(index, distances, audit.distances)
        if audit.individual:
            start_individual(audit)
        else:
            set_reaches(audit)
        status = descend(audit, levels, leaves, &leaf_count) or search_leaves(audit, leaves, leaf_count)
        if audit.individual:
            offer_copies(audit)
    release(&arena)
    return status


cdef int core_factor(const Index* index, double k, const double* distances, double floor, bint first_only,
                     Factor* found, Control* control) noexcept nogil:
    """The core factor and its lowest candidate, if it is over the floor; else the floor and -1.
    With `first_only`, the first value met that is over the floor."""
    cdef Audit audit
    audit.tree, audit.individual, audit.first_only = &index.candidates, False, first_only
    audit.best = Factor(floor, -1, 0)
    cdef int status = run_audit(&audit, index, k, distances, control)
    found[0] = audit.best
    return status


cdef int individual_factor(const Index* index, double k, const double* distances, Factor* found,
                           Control* control) noexcept nogil:
    """The individual factor, its lowest point and that point's radius. A matrix must be square."""
    cdef Audit audit
    audit.tree = &index.candidates if index.space.metric == MATRIX else &index.points
    audit.individual, audit.first_only, audit.best = True, False, Factor(-1, -1, 0)
    cdef int status = run_audit(&audit, index, k, distances, control)
    found[0] = audit.best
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
