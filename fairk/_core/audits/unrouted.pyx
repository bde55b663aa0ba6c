"""The weight that a maximum flow leaves unrouted in a candidate's ball: bounded over a window of radii, and exact.

More points can only raise it, and more edges only lower it. So over a window [low, high] it is at most that of the
ball of radius `high`, with the centres within `low` of each point. There are three such bounds:

    bound_by_boxes      one flow for the points near a whole box of candidates. It becomes exact as the box and the
                        window shrink
    bound_by_keys       in many dimensions, a flow for one candidate's ball, as the float32 filter sees it
    clear_by_one_flow   in many, one flow for all points. What it leaves unrouted within a ball is at least what that
                        ball's own flow would, and the counting engine counts it for many candidates at once
"""

from libc.math cimport INFINITY
from libc.string cimport memcpy, memset

from fairk._core.audits.classes cimport Region, allocate_classes, classify
from fairk._core.audits.flow cimport allocate_network, empty_network, free_network, route
from fairk._core.counting.counter cimport (
    NONE, allocate_counters, compute_keys, find_undecided, keep_possible, list_within
)
from fairk._core.counting.float_filter cimport BLOCK, finite_key, key_above
from fairk._core.counting.index cimport COARSE_SHIFT
from fairk._core.counting.reaches cimport allocate_reaches, load_distances, summarise_reaches
from fairk._core.counting.samples cimport Sample, Samples, can_sample, draw_samples, follow_reaches, gather_reaching
from fairk._core.geometry.distances cimport Sites, site_distance
from fairk._core.geometry.metrics cimport has_coordinates, is_sparse, length_above
from fairk._core.geometry.rows cimport Box, enclose, load_row
from fairk._core.geometry.tree cimport LEAF, Tree, box_of
from fairk._core.runtime.arena cimport release, take
from fairk._core.runtime.control cimport NO_MEMORY, OK, parallel
from fairk._core.settings cimport COUNTING_NANOSECONDS, GRAINS_PER_BOX, OUTLYING_SCALES, SAMPLE_GROWTH, SAMPLED_BALLS

cdef enum:
    IN_NO_BALL = 255  # in `balls`: an outlier that is in none of a run's balls, sampled or not

cdef struct BoundJob:
    FlowBounds* bounds
    Cell* cells
    Window window
    bint by_keys

cdef struct CountJob:
    Cell** doubtful
    int64_t count
    double radius
    const Reaches* reaches  # of the unrouted points, or of a sample of them
    Counter* counters  # for those


cdef void allocate_bounds(FlowBounds* bounds, const Index* index, const Centers* centers, double k, Control* control,
                          Arena* arena) noexcept nogil:
    """Make room for bounds by boxes. The caller checks `arena.failed`, fills in `order`, and in the end calls
    `free_bounds`."""
    cdef int64_t n = index.points.rows.count
    cdef Workspace* workspace
    bounds.index, bounds.control, bounds.workers, bounds.shared_radius = index, control, 0, -1
    bounds.uses_boxes = True
    allocate_reaches(&bounds.everyone, index, k, arena)
    bounds.counters = allocate_counters(&bounds.everyone, &index.candidates, control.workers, arena)
    bounds.workspaces = <Workspace*>take(arena, control.workers, sizeof(Workspace))
    bounds.order = <int64_t*>take(arena, index.candidates.rows.count, sizeof(int64_t))
    bounds.class_of_point = <int64_t*>take(arena, n, sizeof(int64_t))
    while bounds.workers < control.workers and not arena.failed:
        workspace = &bounds.workspaces[bounds.workers]
        allocate_classes(&workspace.classes, index, centers, bounds.everyone.quota, arena)
        allocate_network(&workspace.network, centers.sites.count, bounds.everyone.quota, arena)
        workspace.supplies = <Weight*>take(arena, n, sizeof(Weight))
        workspace.corners = <double*>take(arena, 2 * index.points.rows.width, sizeof(double))
        bounds.workers += 1
    if not arena.failed:
        load_distances(index, NULL, bounds.everyone.reach)
        summarise_reaches(&bounds.everyone)


cdef void switch_to_keys(FlowBounds* bounds, double k, double scale, Arena* arena) noexcept nogil:
    """Do without boxes from now on. `scale` is a typical distance. The caller checks `arena.failed`."""
    cdef const Index* index = bounds.index
    cdef const Classes* classes = &bounds.workspaces[0].classes
    cdef int64_t position, n = index.points.rows.count
    bounds.uses_boxes, bounds.outlier_count = False, 0
    bounds.outlying_norm = finite_key(OUTLYING_SCALES * scale / index.space.radius * index.filter.scale)
    allocate_classes(&bounds.shared, index, classes.centers, classes.quota, arena)
    allocate_reaches(&bounds.unrouted, index, k, arena)
    bounds.unrouted.quota = bounds.needed
    bounds.balls = <uint8_t*>take(arena, n, sizeof(uint8_t))
    bounds.by_priority = <int64_t*>take(arena, n, sizeof(int64_t))
    bounds.outliers = <int64_t*>take(arena, n, sizeof(int64_t))
    if arena.failed or not has_coordinates(index.space.metric):
        return
    for position in range(n):
        bounds.outliers[bounds.outlier_count] = position
        bounds.outlier_count += index.filter.norms[position] > bounds.outlying_norm


cdef int64_t count_comparisons(const FlowBounds* bounds) noexcept nogil:
    """The work that the workspaces' classes have done."""
    cdef int64_t total = 0
    cdef int worker
    for worker in range(bounds.workers):
        total += bounds.workspaces[worker].classes.comparisons
    return total


cdef void free_bounds(FlowBounds* bounds) noexcept nogil:
    cdef int worker
    for worker in range(bounds.workers):
        free_network(&bounds.workspaces[worker].network)


cdef bint ran_out_of_memory(const FlowBounds* bounds) noexcept nogil:
    """Whether some flow could not grow, so that no figure since can be trusted."""
    cdef int worker
    for worker in range(bounds.workers):
        if bounds.workspaces[worker].network.failed:
            return True
    return False


cdef void set_needed(FlowBounds* bounds, Weight needed) noexcept nogil:
    bounds.needed = bounds.everyone.quota = bounds.unrouted.quota = needed


cdef inline Weight unrouted_of(const FlowBounds* bounds, Workspace* workspace, const Classes* classes,
                               Weight* supplies) noexcept nogil:
    """What a maximum flow leaves of these supplies for the classes, or else some figure under `needed`."""
    empty_network(&workspace.network, classes.masks)
    return route(&workspace.network, supplies, classes.count, bounds.needed - 1)


cdef Weight exact_unrouted(FlowBounds* bounds, int64_t row, double radius, int64_t* class_of_point) noexcept nogil:
    """The unrouted weight in a candidate's ball, or else some figure under `needed`. The first workspace is left with
    its classes and flow. `class_of_point` is as `classify`'s `of_point`."""
    cdef Workspace* workspace = &bounds.workspaces[0]
    classify(&workspace.classes, Region(radius=radius, box=Box(NULL, NULL), candidate=row), radius, 0, class_of_point)
    return unrouted_of(bounds, workspace, &workspace.classes, workspace.classes.weights)


cdef Weight bound_by_boxes(FlowBounds* bounds, const Cell* cell, Window window, int worker) noexcept nogil:
    """Points are taken in whole nodes where those are small beside the cell and the window."""
    cdef const Tree* tree = &bounds.index.candidates
    cdef Workspace* workspace = &bounds.workspaces[worker]
    cdef Region region = Region(radius=window.high, box=Box(NULL, NULL), candidate=-1)
    cdef int64_t[LEAF] rows
    cdef int64_t j
    if cell.size == 0:
        region.candidate = tree.order[cell.position]
    elif cell.node >= 0:
        region.box = box_of(tree, cell.node)
    else:
        for j in range(cell.stop - cell.start):
            rows[j] = tree.order[bounds.order[cell.start + j]]
        region.box = enclose(&tree.rows, rows, cell.stop - cell.start, workspace.corners)
    cdef double grain = max(cell.size, (window.high - window.low) / bounds.index.space.radius) / GRAINS_PER_BOX
    classify(&workspace.classes, region, window.low, grain, NULL)
    return unrouted_of(bounds, workspace, &workspace.classes, workspace.classes.weights)


# Without boxes

cdef bint open_window(FlowBounds* bounds, Window window) noexcept nogil:
    """Prepare for bounds in a window. Returns False if that shows that no ball there can leave `needed` unrouted."""
    cdef Workspace* workspace = &bounds.workspaces[0]
    if bounds.uses_boxes:
        return True
    if bounds.shared_radius != window.low:
        classify(&bounds.shared, Region(radius=INFINITY, box=Box(NULL, NULL), candidate=-1), window.low, 0,
                 bounds.class_of_point)
        bounds.shared_radius = window.low
    memcpy(workspace.supplies, bounds.shared.weights, bounds.shared.count * sizeof(Weight))
    return unrouted_of(bounds, workspace, &bounds.shared, workspace.supplies) >= bounds.needed


cdef Sites site_at(FlowBounds* bounds, int64_t position, int worker) noexcept nogil:
    """A candidate with coordinates, loaded into the worker's `corners`."""
    cdef double* site = bounds.workspaces[worker].corners
    load_row(&bounds.index.space.candidates, bounds.index.candidates.order[position], site)
    return Sites(count=1, vectors=site, columns=NULL)


cdef int64_t drop_outliers(FlowBounds* bounds, int64_t position, double radius, int64_t count,
                           int worker) noexcept nogil:
    """Take the outliers that are not in a candidate's ball out of the worker's `neighbors`. Returns how many stay."""
    cdef const Index* index = bounds.index
    cdef Sites site = site_at(bounds, position, worker)
    cdef int64_t j, point, kept = 0
    for j in range(count):
        point = bounds.counters[worker].neighbors[j].index
        bounds.counters[worker].neighbors[kept].index = point
        kept += (index.filter.norms[point] <= bounds.outlying_norm
                 or site_distance(&index.space, index.points.order[point], &site, 0) <= radius)
    return kept


cdef int64_t list_ball(FlowBounds* bounds, int64_t position, double radius, int worker) noexcept nogil:
    """Put the positions of the weighted points that may be in a candidate's ball in the worker's `neighbors`, and
    return how many. It may list none if they weigh less than `needed`."""
    cdef Counter* counter = &bounds.counters[worker]
    cdef int64_t lane, count = 0
    counter.reaches = &bounds.everyone
    if is_sparse(&bounds.index.space):
        return list_within(counter, position, 0, radius, NONE)
    find_undecided(counter, &position, 1, 0, radius, NONE)
    compute_keys(counter, &counter.undecided, &position, 1)
    cdef float cap = key_above(&bounds.index.filter, length_above(&bounds.index.space, radius), counter.norms[0])
    for lane in range(counter.undecided.count * BLOCK):
        counter.neighbors[count].index = counter.undecided.blocks[<size_t>lane // BLOCK] * BLOCK + <size_t>lane % BLOCK
        count += (counter.keys[lane] <= cap) & (counter.undecided.weights[lane] > 0)
    return drop_outliers(bounds, position, radius, count, worker) if bounds.outlier_count else count


cdef Weight bound_by_keys(FlowBounds* bounds, const Cell* cell, Window window, int worker) noexcept nogil:
    cdef Workspace* workspace = &bounds.workspaces[worker]
    cdef int64_t j, point
    memset(workspace.supplies, 0, bounds.shared.count * sizeof(Weight))
    for j in range(list_ball(bounds, cell.position, window.high, worker)):
        point = bounds.counters[worker].neighbors[j].index
        workspace.supplies[bounds.class_of_point[point]] += bounds.index.weights[point]
    return unrouted_of(bounds, workspace, &bounds.shared, workspace.supplies)


cdef bint may_reach_needed(FlowBounds* bounds, const Cell* cell, double radius) noexcept nogil:
    """A quick test before `exact_unrouted`, at the lower end of the open window."""
    return bounds.uses_boxes or bound_by_keys(bounds, cell, Window(low=radius, high=radius), 0) >= bounds.needed


cdef int bound_task(void* context, int64_t item, int worker) noexcept nogil:
    cdef BoundJob* job = <BoundJob*>context
    cdef Cell* cell = &job.cells[item]
    if cell.bound >= 0:
        return OK
    if job.by_keys:
        cell.bound = bound_by_keys(job.bounds, cell, job.window, worker)
    else:
        cell.bound = bound_by_boxes(job.bounds, cell, job.window, worker)
    return OK


cdef int bound_each(FlowBounds* bounds, Cell* cells, int64_t count, Window window, bint by_keys) noexcept nogil:
    """Give a bound, from a flow of its own, to each cell that has none. Keys serve only where boxes are not used."""
    cdef BoundJob job = BoundJob(bounds=bounds, cells=cells, window=window, by_keys=by_keys)
    return parallel(bounds.control, bound_task, &job, count, count * min(bounds.index.points.rows.count, 50_000.0))


cdef bint is_in_some_ball(FlowBounds* bounds, int64_t point, const Cell* cells, int64_t count,
                          double radius) noexcept nogil:
    cdef Sites site
    cdef int64_t j
    for j in range(count):
        site = site_at(bounds, cells[j].position, 0)
        if site_distance(&bounds.index.space, bounds.index.points.order[point], &site, 0) <= radius:
            return True
    return False


cdef void rank_points(FlowBounds* bounds, const Cell* cells, int64_t count, double radius,
                      int64_t* stops) noexcept nogil:
    """Fill `by_priority`: first the points that lie in all of a sample of these candidates' balls, and last those in
    none. Those that t of the balls miss end at stops[t]. Outliers that no ball holds are left out, and lose their
    reach: the keys, which clamp and blur them, would count them."""
    cdef int64_t j, i, missed, start = 0, n = bounds.index.points.rows.count
    memset(bounds.balls, 0, n)
    for j in range(SAMPLED_BALLS):
        for i in range(list_ball(bounds, cells[(2 * j + 1) * count // (2 * SAMPLED_BALLS)].position, radius, 0)):
            bounds.balls[bounds.counters[0].neighbors[i].index] += 1
    for j in range(bounds.outlier_count):
        i = bounds.outliers[j]
        if not bounds.balls[i] and not is_in_some_ball(bounds, i, cells, count, radius):
            bounds.balls[i], bounds.unrouted.reach[i] = IN_NO_BALL, 0
    memset(stops, 0, (SAMPLED_BALLS + 1) * sizeof(int64_t))
    for i in range(n):
        if bounds.balls[i] != IN_NO_BALL:
            stops[SAMPLED_BALLS - bounds.balls[i]] += 1
    for missed in range(SAMPLED_BALLS + 1):
        stops[missed], start = start, start + stops[missed]
    for i in range(n):
        if bounds.balls[i] != IN_NO_BALL:
            missed = SAMPLED_BALLS - bounds.balls[i]
            bounds.by_priority[stops[missed]] = i
            stops[missed] += 1


cdef void route_in_turn(FlowBounds* bounds, const int64_t* points, int64_t count) noexcept nogil:
    """Add these points to the first workspace's flow, and give a reach to enough of them to cover what it leaves."""
    cdef Workspace* workspace = &bounds.workspaces[0]
    cdef const Weight* weights = bounds.index.weights
    cdef Weight* supply
    cdef int64_t j
    memset(workspace.supplies, 0, bounds.shared.count * sizeof(Weight))
    for j in range(count):
        workspace.supplies[bounds.class_of_point[points[j]]] += weights[points[j]]
    route(&workspace.network, workspace.supplies, bounds.shared.count, 0)
    for j in range(count):
        supply = &workspace.supplies[bounds.class_of_point[points[j]]]
        bounds.unrouted.reach[points[j]] = INFINITY if supply[0] > 0 and weights[points[j]] else 0
        supply[0] -= weights[points[j]]


cdef int count_task(void* context, int64_t item, int worker) noexcept nogil:
    """Clear those of a leaf's worth of the doubtful cells whose balls hold too little of the counters' points. They
    become NULL in the list, as do those that are plainly large, since more points would not clear them."""
    cdef CountJob* job = <CountJob*>context
    cdef Counter* counter = &job.counters[worker]
    cdef Cell** cells = job.doubtful + item * LEAF
    cdef int64_t[LEAF] positions, surpluses
    cdef double[LEAF] radii
    cdef int64_t j, found = 0, count = min(LEAF, job.count - item * LEAF)
    for j in range(count):
        positions[j], radii[j] = cells[j].position, job.radius
    counter.reaches = job.reaches
    cdef int64_t possible = keep_possible(counter, positions, radii, count, surpluses)
    for j in range(count):
        if found == possible or positions[found] != cells[j].position:
            cells[j].bound, cells[j] = 0, NULL
            continue
        if surpluses[found] >= (counter.plainly_large - counter.reaches.quota) >> COARSE_SHIFT:
            cells[j] = NULL
        found += 1
    return OK


cdef int count_on(CountJob* job, const Reaches* reaches, Counter* counters, Control* control) noexcept nogil:
    """Run a job on these points, and keep the cells that are still doubtful."""
    cdef int64_t j, kept = 0
    job.reaches, job.counters = reaches, counters
    cdef int status = parallel(control, count_task, job, (job.count + LEAF - 1) // LEAF,
                               0.1 * job.count * reaches.index.points.rows.count)
    for j in range(job.count):
        job.doubtful[kept] = job.doubtful[j]
        kept += job.doubtful[j] != NULL
    job.count = kept
    return status


cdef int count_on_samples(FlowBounds* bounds, CountJob* job, const Reaches* reaches, Counter* counters,
                          Arena* arena) noexcept nogil:
    """Run a job on growing samples of the unrouted points, and then on all of them. The samples are drawn afresh, since
    this flow depends on what earlier ones left.

    It stops once the next step would cost much more than a flow: a narrower window, or a flow for fewer candidates,
    would then clear the rest on a smaller sample.
    """
    cdef Samples samples = Samples(reaches=NULL, items=NULL, count=0)
    cdef double affordable = COUNTING_NANOSECONDS * bounds.index.points.rows.count
    cdef double effort, counted
    cdef int j, worker, status = OK
    if can_sample(reaches, job.count, bounds.control):
        status = draw_samples(&samples, reaches, &bounds.index.candidates, 1, arena, bounds.control)
    if status:
        return status
    follow_reaches(&samples)
    for j in range(samples.count):
        counted, effort = job.count, 0
        status = count_on(job, &samples.items[j].reaches, samples.items[j].counters, bounds.control)
        for worker in range(bounds.workers):
            effort += samples.items[j].counters[worker].effort
        if status or SAMPLE_GROWTH * effort * job.count > affordable * counted:
            return status
    return count_on(job, reaches, counters, bounds.control)


cdef int count_unrouted(FlowBounds* bounds, Cell* cells, int64_t count, double radius, Arena* arena) noexcept nogil:
    """Clear the cells whose balls hold too little of the points that `bounds.unrouted` gives a reach. If those are few,
    they are copied."""
    cdef const Index* index = bounds.index
    cdef Sample* subset = <Sample*>take(arena, 1, sizeof(Sample))
    cdef CountJob job = CountJob(doubtful=<Cell**>take(arena, count, sizeof(Cell*)), count=count, radius=radius,
                                 reaches=NULL, counters=NULL)
    cdef int64_t j, points = 0, n = index.points.rows.count
    cdef Weight weight = 0
    if arena.failed:
        return NO_MEMORY
    for j in range(count):
        job.doubtful[j] = &cells[j]
    for j in range(n):
        if bounds.unrouted.reach[j] > 0:
            points, weight = points + 1, weight + index.weights[j]
    if weight >= bounds.needed and 2 * points < n and count >= 2 * LEAF and has_coordinates(index.space.metric):
        return (gather_reaching(subset, &bounds.unrouted, &index.candidates, arena, bounds.control)
                or count_on_samples(bounds, &job, &subset.reaches, subset.counters, arena))
    summarise_reaches(&bounds.unrouted)
    return count_on_samples(bounds, &job, &bounds.unrouted, bounds.counters, arena)


cdef int clear_by_one_flow(FlowBounds* bounds, Cell* cells, int64_t count, Window window) noexcept nogil:
    """Set the bound to 0 for each of these single candidates that one flow clears. It routes first the points that
    most of their balls hold, so it clears more the nearer they are to each other."""
    cdef int64_t[SAMPLED_BALLS + 1] stops
    cdef int64_t missed, start = 0
    rank_points(bounds, cells, count, window.high, stops)
    empty_network(&bounds.workspaces[0].network, bounds.shared.masks)
    for missed in range(SAMPLED_BALLS + 1):
        route_in_turn(bounds, bounds.by_priority + start, stops[missed] - start)
        start = stops[missed]
    cdef Arena arena = Arena(newest=NULL, failed=False)
    cdef int status = count_unrouted(bounds, cells, count, window.high, &arena)
    release(&arena)
    return status
