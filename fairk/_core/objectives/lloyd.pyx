"""Lloyd's iteration for Euclidean points, measuring only the points that might change their centre.

A point keeps its centre until that centre's moves, plus at each step the longest move of any other, add up to
the gap between its two least distances (Hamerly, 2010). Each centre keeps that sum, its *drift*, and each point
the drift at which it must be measured again, its *threshold*. So most points cost one comparison a step.

With many centres, the points are visited in an order that keeps neighbours together, and each strip of them
is measured against a shortlist of the centres. Wide points are measured only against the centres that the site
filter leaves, and most against none: its bounds give their label and their gap.
"""

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memcpy, memset

from fairk._core.runtime.arena cimport Arena, release, take
from fairk._core.runtime.control cimport NO_MEMORY, OK, Control, Run, check, instruction_set, parallel
from fairk._core.geometry.distances cimport STRIP, Geometry, load_strip
from fairk._core.geometry.metrics cimport EUCLIDEAN
from fairk._core.geometry.rows cimport Direction, Rows, entry, has_dense_rows, row_start
from fairk._core.geometry.site_filter cimport (
    LABEL, TWO_DISTANCES, Contenders, SiteFilter, find_contenders, measure_contenders, site_filter, store_sites)
from fairk._core.geometry.strips cimport ScanTiles, lowest_bit, scan_tiles
from fairk._core.settings cimport LENGTH_SLACK

import numpy as np

cdef enum:
    LONGEST_BATCH = 4096
    RUN = 4  # features whose squares are summed apart, so that no sum waits for another

ctypedef fused real:
    float
    double

cdef struct LloydState:
    const Rows* points
    const double* weights  # NULL for unit weights
    int64_t k
    int64_t pinned  # the first centres, which do not move
    int64_t batch
    double* centers
    double* offsets  # for each centre, the sum of weight x (point - centre)
    double* masses
    double* departed  # the weight that has left each centre since its sums were fresh
    double* drifts
    double* moves
    double* thresholds
    int32_t* labels
    int32_t* former  # for each batch, the labels that its movers had
    int32_t* movers  # for each batch, the points that changed centre, by their place in it
    int64_t* mover_counts
    const int64_t* order  # NULL to visit the points as they come, with no shortlists
    double* center_strips
    int64_t* shortlists  # k for each worker
    double* scratch  # for each worker, a strip and room for k + 1 centres
    double* firsts  # if not NULL, every point is measured, and its two least squared distances kept
    double* seconds
    SiteFilter filter


cdef inline int64_t point_at(const LloydState* state, int64_t place) noexcept nogil:
    return place if state.order == NULL else state.order[place]


cdef int64_t shortlist(const LloydState* state, const double* strip, int64_t lanes, double* vectors,
                       int64_t* chosen) noexcept nogil:
    """List, and copy to `vectors`, every centre that could be among the two nearest of any lane."""
    cdef const ScanTiles* tiles = scan_tiles(instruction_set())
    cdef double[STRIP] raw, limits
    cdef int64_t j, group, count = 0, kept = 0, width = state.points.width
    cdef double* pivot = vectors + state.k * width
    cdef double spread = 0, first = INFINITY, second = INFINITY
    cdef uint32_t near
    for j in range(width):
        pivot[j] = strip[j * STRIP + lanes // 2]
    for j in range(STRIP):
        limits[j] = INFINITY
    tiles.within(EUCLIDEAN, strip, width, pivot, limits, raw)
    for j in range(lanes):
        spread = max(spread, raw[j])
    for group in range((state.k + STRIP - 1) // STRIP):
        near = tiles.within(EUCLIDEAN, state.center_strips + group * STRIP * width, width, pivot, limits, raw)
        near &= (<uint32_t>-1) >> max(0, (group + 1) * STRIP - state.k)
        if not near:
            continue
        while near:
            j = lowest_bit(near)
            chosen[count], vectors[count] = group * STRIP + j, raw[j]
            first, second = min(first, raw[j]), min(second, max(first, raw[j]))
            count, near = count + 1, near & (near - 1)
        limits[0] = (sqrt(second) + 2 * sqrt(spread)) ** 2 * (1 + 1e-9) + 1e-300
        for j in range(STRIP):
            limits[j] = limits[0]
    for j in range(count):
        chosen[kept] = chosen[j]
        kept += vectors[j] < limits[0]
    for j in range(kept):
        memcpy(vectors + j * width, state.centers + chosen[j] * width, width * sizeof(double))
    return kept


cdef bint measure_by_filter(const LloydState* state, const int64_t* points, int64_t lanes, int worker,
                            int64_t* label, double* first, double* second) noexcept nogil:
    """As `measure`, through the site filter. False if that cannot serve."""
    cdef Contenders found
    cdef double[STRIP] least
    cdef int64_t j, lane
    cdef bint exactly = state.firsts != NULL
    if not find_contenders(&state.filter, points, lanes, TWO_DISTANCES if exactly else LABEL, worker, &found):
        return False
    measure_contenders(&state.filter, points, &found)
    for lane in range(STRIP):
        label[lane], least[lane] = found.label[lane], INFINITY
        first[lane] = found.above_first[lane]
        second[lane] = INFINITY if exactly else found.below_second[lane]
    for j in range(found.count):
        lane = found.pairs[j] % STRIP
        second[lane] = min(second[lane], max(least[lane], found.squares[j]))
        if found.squares[j] < least[lane]:
            label[lane] = found.pairs[j] // STRIP
            first[lane] = least[lane] = found.squares[j]
    return True


cdef void measure(const LloydState* state, const int64_t* points, int64_t lanes, int worker, int64_t* label,
                  double* first, double* second) noexcept nogil:
    """Write the nearest centre, and the two least squared distances, of up to STRIP points.

    Unless the state keeps them, the first distance may be too long and the second too short.
    """
    if measure_by_filter(state, points, lanes, worker, label, first, second):
        return
    cdef int64_t lane, count = state.k, width = state.points.width
    cdef double* strip = state.scratch + worker * (STRIP + state.k + 1) * width
    cdef double* vectors = state.centers if state.order == NULL else strip + STRIP * width
    cdef int64_t* chosen = state.shortlists + worker * state.k
    load_strip(state.points, points, lanes, strip)
    if state.order != NULL:
        count = shortlist(state, strip, lanes, vectors, chosen)
    scan_tiles(instruction_set()).two_nearest(EUCLIDEAN, strip, width, vectors, count, label, first, second)
    if state.order != NULL:
        for lane in range(lanes):
            label[lane] = chosen[label[lane]]


cdef int assign_batch(void* context, int64_t item, int worker) noexcept nogil:
    """Measure the points of one batch that have passed their thresholds, and list those that change centre."""
    cdef LloydState* state = <LloydState*>context
    cdef int64_t[LONGEST_BATCH + 1] listed
    cdef int64_t[STRIP] points, label
    cdef double[STRIP] first, second, gap
    cdef int64_t i, place, lane, lanes, count = 0, done = 0, moved = 0, start = item * state.batch
    cdef const double* thresholds = state.thresholds
    cdef const double* drifts = state.drifts
    cdef int32_t* labels = state.labels
    cdef bint everyone = state.firsts != NULL
    for place in range(start, min(start + state.batch, state.points.count)):
        listed[count], i = place, point_at(state, place)
        count += everyone | (thresholds[i] <= drifts[labels[i]])
    while done < count:
        lanes = min(count - done, STRIP)
        for lane in range(lanes):
            points[lane] = point_at(state, listed[done + lane])
        measure(state, points, lanes, worker, label, first, second)
        scan_tiles(instruction_set()).gaps(first, second, 1 - LENGTH_SLACK, gap)
        for lane in range(lanes):
            i = points[lane]
            state.thresholds[i] = drifts[label[lane]] + gap[lane]
            state.movers[start + moved], state.former[start + moved] = listed[done + lane] - start, labels[i]
            moved += labels[i] != label[lane]
            labels[i] = label[lane]
            if everyone:
                state.firsts[i], state.seconds[i] = first[lane], second[lane]
        done += lanes
    state.mover_counts[item] = moved
    return OK


cdef int assign(LloydState* state, Control* control) noexcept nogil:
    """Give every point its nearest centre. The centres' sums are left for `update_sums`."""
    cdef int64_t j, feature, n = state.points.count, width = state.points.width
    if state.order != NULL:
        for j in range(state.k):
            for feature in range(width):
                state.center_strips[(j // STRIP * width + feature) * STRIP + j % STRIP] = (
                    state.centers[j * width + feature])
    store_sites(&state.filter, state.centers)
    return parallel(control, assign_batch, state, (n + state.batch - 1) // state.batch,
                    n * (1 + 0.01 * state.k * width))


cdef inline double add_runs(const real* row, const Direction* direction, const double* place, int64_t runs,
                            double weight, double* offset) noexcept nogil:
    """Add weight x (row - place) to `offset`, for so many runs of features. Returns the squared distance in them.
    `direction` is the row's, or NULL."""
    cdef double scale = 1 if direction == NULL else direction.scale
    cdef double length = 1 if direction == NULL else direction.length
    cdef double[RUN] steps, squares
    cdef int64_t run, j
    for j in range(RUN):
        squares[j] = 0
    for run in range(runs):
        for j in range(RUN):
            steps[j] = row[run * RUN + j] if direction == NULL else row[run * RUN + j] * scale / length
            steps[j] -= place[run * RUN + j]
        for j in range(RUN):
            offset[run * RUN + j] += weight * steps[j]
            squares[j] += steps[j] * steps[j]
    return (squares[0] + squares[1]) + (squares[2] + squares[3])


cdef inline double attach(LloydState* state, int64_t point, int64_t center, double sign) noexcept nogil:
    """Add a point to a centre's sums, or with sign -1 take it out. Returns the change in cost."""
    cdef Rows points = state.points[0]
    cdef double step, square = 0, weight = sign if state.weights == NULL else sign * state.weights[point]
    cdef double* offset = state.offsets + center * points.width
    cdef const double* place = state.centers + center * points.width
    cdef const char* row = row_start(&points, point)
    cdef const Direction* direction = NULL
    cdef int64_t feature, runs = points.width // RUN if has_dense_rows(&points) else 0
    if points.directions != NULL:
        direction = points.directions + point
    if runs and points.single:
        square = add_runs(<const float*>row, direction, place, runs, weight, offset)
    elif runs:
        square = add_runs(<const double*>row, direction, place, runs, weight, offset)
    for feature in range(runs * RUN, points.width):
        step = entry(&points, point, feature) - place[feature]
        offset[feature] += weight * step
        square += step * step
    state.masses[center] += weight
    if sign < 0:
        state.departed[center] -= weight
    return weight * square


cdef double fresh_sums(LloydState* state) noexcept nogil:
    """Add up every centre's sums from nothing. Returns the cost."""
    cdef double cost = 0
    cdef int64_t i
    memset(state.offsets, 0, state.k * state.points.width * sizeof(double))
    memset(state.masses, 0, state.k * sizeof(double))
    memset(state.departed, 0, state.k * sizeof(double))
    for i in range(state.points.count):
        cost += attach(state, i, state.labels[i], 1)
    return cost


cdef double update_sums(LloydState* state) noexcept nogil:
    """Bring the sums up to date, in the order of the points whatever the threads did. Returns the saving."""
    cdef int64_t item, j, start, point
    cdef double change = 0
    for item in range((state.points.count + state.batch - 1) // state.batch):
        start = item * state.batch
        for j in range(start, start + state.mover_counts[item]):
            point = point_at(state, start + state.movers[j])
            change += attach(state, point, state.former[j], -1)
            change += attach(state, point, state.labels[point], 1)
    return -change


cdef bint sums_may_be_rounding(LloydState* state) noexcept nogil:
    """Whether a centre has lost so much of its weight that what is left of its sums may be rounding."""
    cdef int64_t j
    for j in range(state.pinned, state.k):
        if state.masses[j] < 1e-6 * state.departed[j]:
            return True
    return False


cdef double move_centers(LloydState* state) noexcept nogil:
    """Move each free centre to the mean of its points, and advance the drifts. Returns the saving."""
    cdef int64_t j, at, width = state.points.width
    cdef double step, square, saving = 0, longest = 0, runner_up = 0
    for j in range(state.pinned, state.k):
        square = state.moves[j] = 0
        if state.masses[j] <= 0:
            continue
        for at in range(j * width, (j + 1) * width):
            step = (state.centers[at] + state.offsets[at] / state.masses[j]) - state.centers[at]
            state.centers[at] += step
            state.offsets[at] -= step * state.masses[j]
            square += step * step
        saving += state.masses[j] * square
        state.moves[j] = sqrt(square)
        longest, runner_up = max(longest, state.moves[j]), max(runner_up, min(longest, state.moves[j]))
    for j in range(state.k):
        state.drifts[j] += state.moves[j] + (runner_up if state.moves[j] == longest else longest)
    return saving


cdef int iterate(LloydState* state, int64_t steps, double tolerance, bint relabel,
                 Control* control) noexcept nogil:
    """The loop of `lloyd_steps`. The cost is kept by differences, and added afresh before rounding matters."""
    cdef double* firsts = state.firsts
    cdef double saving, cost, fresh_cost
    if steps > 0 and relabel:
        state.firsts = NULL
    cdef int status = assign(state, control)
    if steps == 0 or status != OK:
        return status
    cost = fresh_cost = fresh_sums(state)
    state.firsts = NULL
    saving = move_centers(state)
    while steps > 1 and saving > tolerance * cost:
        status = assign(state, control) or check(control)
        if status != OK:
            return status
        cost -= saving
        saving = update_sums(state)
        if cost - saving < 1e-6 * fresh_cost or sums_may_be_rounding(state):
            fresh_cost = fresh_sums(state)
            cost = fresh_cost + saving
        saving += move_centers(state)
        steps -= 1
    state.firsts = firsts
    return assign(state, control) if relabel else OK


cdef inline double* doubles(Arena* arena, int64_t count) noexcept nogil:
    return <double*>take(arena, count, sizeof(double))


def lloyd_steps(Geometry geometry, const double[::1] weights, const int64_t[::1] order, centers,
                int64_t pinned, int64_t steps, double tolerance, bint relabel, Run run):
    """Take up to `steps` steps, stopping after one that saves no more than `tolerance` of the cost.

    Returns new centres, each point's nearest, and its two least squared distances. A centre with no weight
    stays. Without `relabel`, one step leaves the labels and distances of the centres that were given.
    `weights` and `order` may be None.
    """
    cdef const Rows* points = &geometry.space.points
    cdef int64_t n = points.count, k = len(centers), width = points.width
    cdef int64_t batch = STRIP * max(1, min(LONGEST_BATCH // STRIP, 2_000_000 // (k * width)))
    cdef double[:, ::1] moved = np.array(centers, np.float64, order="C"), least = np.empty((2, n))
    cdef int64_t[::1] labels = np.empty(n, np.int64)
    cdef int64_t i, workers = run.control.workers
    cdef int status = NO_MEMORY
    cdef Arena arena = Arena(newest=NULL, failed=False)
    cdef LloydState state = LloydState(
        points=points, weights=NULL, k=k, pinned=pinned, batch=batch, centers=&moved[0, 0],
        offsets=doubles(&arena, k * width), masses=doubles(&arena, k), departed=doubles(&arena, k),
        drifts=doubles(&arena, k), moves=doubles(&arena, k), thresholds=doubles(&arena, n),
        labels=<int32_t*>take(&arena, n, sizeof(int32_t)), former=<int32_t*>take(&arena, n, sizeof(int32_t)),
        movers=<int32_t*>take(&arena, n, sizeof(int32_t)),
        mover_counts=<int64_t*>take(&arena, n // batch + 1, sizeof(int64_t)), order=NULL,
        center_strips=doubles(&arena, (k + STRIP) * width),
        shortlists=<int64_t*>take(&arena, workers * k, sizeof(int64_t)),
        scratch=doubles(&arena, workers * (STRIP + k + 1) * width), firsts=&least[0, 0], seconds=&least[1, 0],
        filter=site_filter(EUCLIDEAN, points, k, workers, &arena))
    if weights is not None:
        state.weights = &weights[0]
    if order is not None:
        state.order = &order[0]
    with nogil:
        if not arena.failed:
            status = iterate(&state, steps, tolerance, relabel, &run.control)
            for i in range(n):
                labels[i] = state.labels[i]
        release(&arena)
    run.finish(status)
    return moved.base, labels.base, least.base[0], least.base[1]
