"""The discrepancy and its witness: the ball round a candidate that lacks most centres, by branch and bound.

In few dimensions, boxes of candidates are bounded level by level (`ball_boxes`), and one candidate of each level's most
promising box is searched to raise the incumbent early. In many, and in a matrix, each candidate is bounded by float32
keys (`ball_keys`). Those that remain are counted exactly (`balls`), as is every column of a sparse matrix.

Each thread has its own incumbent, and they are compared whenever the threads are joined.
"""

from libc.float cimport DBL_MAX

from fairk._core.audits.ball_boxes cimport BoxScreen, Ring, allocate_box_screens, narrow_ring, search_by_boxes
from fairk._core.audits.ball_keys cimport KeyScreen, allocate_key_screen, search_by_keys
from fairk._core.audits.balls cimport Balls, allocate_balls, count_exactly, offer
from fairk._core.counting.counter cimport Counter, allocate_counters
from fairk._core.counting.index cimport Indexed, to_candidates
from fairk._core.counting.reaches cimport Reaches, allocate_reaches, load_distances, summarise_reaches
from fairk._core.counting.samples cimport Samples, draw_samples, follow_reaches
from fairk._core.geometry.metrics cimport is_sparse
from fairk._core.geometry.tree cimport Node, Tree, box_of, distinct_rows
from fairk._core.runtime.arena cimport Arena, release, take
from fairk._core.runtime.control cimport NO_MEMORY, OK, Run, parallel
from fairk._core.runtime.selection cimport Keyed, sort_keyed
from fairk._core.settings cimport FEW, SMALL_BOX

cdef struct DiscrepancySearch:
    Control* control
    const Tree* tree  # of the candidates
    Balls* balls  # for each worker
    BoxScreen* boxes  # for each worker; NULL unless there are few dimensions
    KeyScreen keys
    Ring* rings  # for each node
    Keyed* level  # (-promise, node) for the boxes that are being bounded
    Keyed* leaves  # (-promise, node) for those that are left to search
    int64_t leaf_count


cdef int box_task(void* context, int64_t item, int worker) noexcept nogil:
    cdef DiscrepancySearch* search = <DiscrepancySearch*>context
    cdef int64_t node = search.level[item].index
    cdef double promise
    search.rings[node] = narrow_ring(&search.boxes[worker], box_of(search.tree, node), search.rings[node], &promise)
    search.level[item].value = -promise
    return OK


cdef int64_t list_candidates(const Tree* tree, int64_t node, int64_t* positions) noexcept nogil:
    """List the positions under a node, without later copies of any row, and return how many."""
    cdef int64_t count, left = tree.nodes[node].left
    if not left:
        return distinct_rows(tree, node, positions)
    count = list_candidates(tree, left, positions)
    return count + list_candidates(tree, left + 1, positions + count)


cdef int leaf_task(void* context, int64_t item, int worker) noexcept nogil:
    cdef DiscrepancySearch* search = <DiscrepancySearch*>context
    cdef int64_t[SMALL_BOX] positions
    cdef int64_t j, leaf = search.leaves[item].index, count = list_candidates(search.tree, leaf, positions)
    if search.boxes != NULL:
        search_by_boxes(&search.boxes[worker], positions, count, search.rings[leaf])
    elif is_sparse(search.balls.space):
        for j in range(count):
            count_exactly(&search.balls[worker], positions[j], 0, DBL_MAX)
    else:
        search_by_keys(&search.keys, &search.balls[worker], worker, positions, count)
    if worker == 0:
        search.control.done = <double>item / search.leaf_count
    return OK


cdef void share_incumbent(DiscrepancySearch* search) noexcept nogil:
    """Give every worker the best of their incumbents."""
    cdef int worker
    for worker in range(1, search.control.workers):
        offer(&search.balls[0].best, search.balls[worker].best)
    for worker in range(1, search.control.workers):
        search.balls[worker].best = search.balls[0].best


cdef int descend(DiscrepancySearch* search) noexcept nogil:
    """Narrow the boxes' rings from the root down, and list the leaves under those that are not cleared."""
    cdef const Node* nodes = search.tree.nodes
    cdef int64_t j, node, child, likeliest, position, following, count = 1
    cdef int status
    search.level[0].index, search.rings[0] = 0, Ring(low=0, high=DBL_MAX)
    while count:
        status = parallel(search.control, box_task, search, count, 2e4 * count)
        if status:
            return status
        following, likeliest = 0, -1
        for j in range(count):
            node = search.level[j].index
            if search.rings[node].low > search.rings[node].high:
                continue
            if likeliest < 0 or search.level[j].value < search.level[likeliest].value:
                likeliest = j
            for child in range(nodes[node].left, nodes[node].left + 2):
                search.rings[child] = search.rings[node]
                if nodes[child].left and nodes[child].stop - nodes[child].start > SMALL_BOX:
                    search.level[count + following].index = child
                    following += 1
                else:
                    search.leaves[search.leaf_count] = Keyed(search.level[j].value, child)
                    search.leaf_count += 1
        if likeliest >= 0:
            node = search.level[likeliest].index
            position = (nodes[node].start + nodes[node].stop) // 2
            search_by_boxes(&search.boxes[0], &position, 1, search.rings[node])
            share_incumbent(search)
        search.level, count = search.level + count, following
    sort_keyed(search.leaves, search.leaf_count)
    return OK


cdef void list_all_leaves(DiscrepancySearch* search) noexcept nogil:
    cdef int64_t node
    for node in range(search.tree.count):
        if not search.tree.nodes[node].left:
            search.leaves[search.leaf_count], search.rings[node] = Keyed(0, node), Ring(low=0, high=DBL_MAX)
            search.leaf_count += 1


cdef int prepare(DiscrepancySearch* search, const Index* index, const Sites* centers, int64_t k, Reaches* reaches,
                 Samples* samples, Arena* arena) noexcept nogil:
    """Fill in a search whose `control` is set, with its reaches and samples."""
    cdef const Index* searched = to_candidates(index)
    cdef int worker, workers = search.control.workers
    search.tree, search.boxes, search.leaf_count = &searched.candidates, NULL, 0
    allocate_reaches(reaches, searched, k, arena)
    cdef Counter* counters = allocate_counters(reaches, search.tree, workers, arena)
    search.balls = <Balls*>take(arena, workers, sizeof(Balls))
    search.rings = <Ring*>take(arena, search.tree.count, sizeof(Ring))
    search.level = <Keyed*>take(arena, search.tree.count, sizeof(Keyed))
    search.leaves = <Keyed*>take(arena, search.tree.count, sizeof(Keyed))
    if arena.failed:
        return NO_MEMORY
    load_distances(searched, NULL, reaches.reach)
    summarise_reaches(reaches)
    for worker in range(workers):
        allocate_balls(&search.balls[worker], index, centers, &counters[worker], arena)
    cdef int status = draw_samples(samples, reaches, search.tree, 1, arena, search.control)
    if status:
        return status
    follow_reaches(samples)
    if 0 < searched.points.rows.width <= FEW:
        search.boxes = allocate_box_screens(searched, search.balls, workers, arena)
    elif not is_sparse(&index.space):
        allocate_key_screen(&search.keys, samples, k, centers.count, search.tree.rows.count, workers, arena)
    return NO_MEMORY if arena.failed else OK


cdef int largest_discrepancy(const Index* index, const Sites* centers, int64_t k, Discrepancy* found,
                             Control* control) noexcept nogil:
    """The ball that lacks most centres: the smallest, and then that round the lowest candidate. If none lacks any, its
    candidate is -1. k is at most MOST_QUOTAS. A matrix's centres are read as its rows."""
    cdef Arena arena = Arena(newest=NULL, failed=False)
    cdef DiscrepancySearch search
    cdef Reaches reaches
    cdef Samples samples
    search.control = control
    cdef int status = prepare(&search, index, centers, k, &reaches, &samples, &arena)
    if status == OK:
        if search.boxes != NULL and search.tree.nodes[0].left:
            status = descend(&search)
        else:
            list_all_leaves(&search)
        status = status or parallel(control, leaf_task, &search, search.leaf_count, 1e5 * search.leaf_count)
        share_incumbent(&search)
        found[0] = search.balls[0].best
    release(&arena)
    return status


def discrepancy(Indexed indexed, sites, int64_t k, Run run):
    """(discrepancy, candidate, radius, inside), as `largest_discrepancy` finds them."""
    cdef Sites centers = indexed.geometry.sites_of(sites)
    cdef Discrepancy found
    with nogil:
        status = largest_discrepancy(&indexed.index, &centers, k, &found, &run.control)
    run.finish(status)
    return found.lacking, found.candidate, found.radius, found.inside
