"""The shortfall and its witness, by branch and bound over windows of radii and cells of candidates.

At a candidate y and a radius r, let each point within r of y supply its weight, and each centre take up to a quota
from points within r of it. The shortfall there is the number of whole quotas that a maximum flow leaves unrouted.

A window keeps the cells of candidates that `unrouted` cannot clear in it, and passes them on to its two halves. In
few dimensions a cell is a box, split as the windows narrow; in many, or once boxes have proved slow, it is one
candidate. Each window also computes one exact flow, at its most promising candidate, to raise the incumbent. The
search runs twice:

    1. for the shortfall, asking for a quota more than the incumbent, with the higher half of each window first;
    2. for the witness, asking for as much as the incumbent, with the lower half first, up to the incumbent's radius.
"""

from libc.math cimport INFINITY, nextafter, sqrt
from libc.stdint cimport uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from fairk._core.audits.classes cimport Centers, Classes, list_centers, tabulate_centers
from fairk._core.audits.flow cimport bit_of
from fairk._core.audits.cells cimport (
    CellList, all_cells, copy_cells, drop_cleared, find_occupied, is_single, split_wide
)
from fairk._core.audits.unrouted cimport (
    FlowBounds, Cell, Window, allocate_bounds, bound_each, clear_by_one_flow, count_comparisons, exact_unrouted,
    free_bounds, may_reach_needed, open_window, ran_out_of_memory, set_needed, switch_to_keys
)
from fairk._core.counting.counter cimport THROUGHOUT, Counter, list_within
from fairk._core.counting.index cimport Indexed, distance_from, quota_for, to_candidates
from fairk._core.counting.samples cimport can_sample
from fairk._core.geometry.distances cimport site_distance
from fairk._core.geometry.metrics cimport greatest_distance, is_sparse
from fairk._core.geometry.rows cimport load_row
from fairk._core.geometry.tree cimport box_of
from fairk._core.runtime.arena cimport Arena, release, take
from fairk._core.runtime.control cimport NO_MEMORY, OK, Run, check
from fairk._core.runtime.selection cimport Keyed, sort_keyed
from fairk._core.runtime.weight cimport Weight
from fairk._core.settings cimport (
    BOX_COMPARISONS, FEW, FEWEST_PER_FLOW, MOST_CENTERS, MOST_QUOTAS, RUN_SHRINKAGE, SCALE_SAMPLE, SEVERAL, TRIAL_CELLS,
    TRIAL_SURVIVORS, WIDE_WINDOW, WINDOWS_PER_CELL
)

K_LIMIT, CENTER_LIMIT = MOST_QUOTAS, MOST_CENTERS  # for Python

import numpy as np

cdef enum:
    OVER_BUDGET = 1  # a status

cdef struct ShortfallSearch:
    FlowBounds bounds
    Control* control
    Arena* arena
    double k
    double budget  # of comparisons, for the boxes
    Weight quota
    uint8_t* occupied  # by row, whether a centre stands on the candidate
    double scale  # a typical distance, round which windows are cut
    bint seeks_witness  # whether this is the second run
    Shortfall best


cdef void try_candidate(ShortfallSearch* search, Cell cell, double radius) noexcept nogil:
    """Make the exact shortfall at a cell's representative the incumbent, if it is better. The radius is the lower end
    of the open window."""
    cdef Shortfall* best = &search.best
    cdef int64_t row = search.bounds.index.candidates.order[cell.position]
    if search.seeks_witness and (radius > best.radius or (radius == best.radius and row >= best.candidate)):
        return
    if not may_reach_needed(&search.bounds, &cell, radius):
        return
    cdef Weight unrouted = exact_unrouted(&search.bounds, row, radius, NULL)
    if unrouted >= search.bounds.needed:
        best[0] = Shortfall(shortfall=unrouted // search.quota, candidate=row, radius=radius, received=0)
        if not search.seeks_witness:
            set_needed(&search.bounds, (best.shortfall + 1) * search.quota)


# Clearing cells in one window. Each of these steps drops cells from a list of the window's own.

cdef struct Survivors:
    CellList cells
    Cell likeliest  # the one with the highest bound that was computed


cdef Cell highest_bound(const Cell* cells, int64_t count) noexcept nogil:
    cdef int64_t j, best = 0
    for j in range(count):
        if cells[j].bound > cells[best].bound:
            best = j
    return cells[best]


cdef inline bint is_wide(Window window, double scale) noexcept nogil:
    """Whether a window spans a good part of the usual radii. Few can, so halving them regardless costs little."""
    return window.low < scale and window.high - window.low > WIDE_WINDOW * scale


cdef int bound_sample(ShortfallSearch* search, Survivors* left, Window window, bint* many_survive) noexcept nogil:
    """Bound a sample of many single candidates. If many survive, a narrower window is a better use of time than
    bounding the rest."""
    cdef Cell[TRIAL_CELLS] sample
    cdef CellList cells = left.cells
    cdef int64_t j, surviving = 0
    many_survive[0] = False
    if cells.count <= 2 * TRIAL_CELLS or window.low == window.high or not is_single(cells):
        return OK
    for j in range(TRIAL_CELLS):
        sample[j] = cells.items[(2 * j + 1) * cells.count // (2 * TRIAL_CELLS)]
        sample[j].bound = -1
    cdef int status = bound_each(&search.bounds, sample, TRIAL_CELLS, window, not search.bounds.uses_boxes)
    left.likeliest = highest_bound(sample, TRIAL_CELLS)
    cdef Weight bar = search.bounds.needed
    if is_wide(window, search.scale) and can_sample(&search.bounds.everyone, cells.count, search.control):
        bar //= 2  # samples clear a candidate cheaply only if it is far from the bar
    for j in range(TRIAL_CELLS):
        surviving += sample[j].bound >= bar
    many_survive[0] = surviving > TRIAL_SURVIVORS
    return status


cdef int clear_together(ShortfallSearch* search, CellList* cells, Window window, int64_t length) noexcept nogil:
    """Clear single candidates with one flow for each run of about `length` neighbours in the list."""
    cdef int64_t start, j, runs = (cells.count + length - 1) // length
    cdef int status = OK
    for j in range(runs):
        start = j * cells.count // runs
        status = status or clear_by_one_flow(&search.bounds, cells.items + start,
                                             (j + 1) * cells.count // runs - start, window)
    drop_cleared(cells, search.bounds.needed)
    return status


cdef int clear_each(ShortfallSearch* search, Survivors* left, Window window, bint by_keys) noexcept nogil:
    """Bound each cell, and split the survivors, until none is wide beside the window."""
    cdef double widest = (window.high - window.low) * WINDOWS_PER_CELL / search.bounds.index.space.radius
    cdef int64_t j
    cdef bint is_split = True
    cdef int status = OK
    for j in range(left.cells.count):
        left.cells.items[j].bound = -1
    while is_split and status == OK:
        status = bound_each(&search.bounds, left.cells.items, left.cells.count, window, by_keys)
        drop_cleared(&left.cells, search.bounds.needed)
        status = status or split_wide(&search.bounds, search.occupied, &left.cells, widest, &is_split)
    if left.cells.count:
        left.likeliest = highest_bound(left.cells.items, left.cells.count)
    return status


cdef int clear_by_keys(ShortfallSearch* search, Survivors* left, Window window) noexcept nogil:
    """Go from fast bounds to slow ones, for as long as nearly all that is left can be cleared in this window: one flow
    for all, flows for ever shorter runs of candidates, and a flow for each."""
    cdef int64_t length = left.cells.count
    cdef bint many_survive = False
    cdef int status = OK
    while status == OK and not many_survive and length >= FEWEST_PER_FLOW:
        status = (clear_together(search, &left.cells, window, length)
                  or bound_sample(search, left, window, &many_survive))
        length = min(length // RUN_SHRINKAGE, left.cells.count)
    if status or many_survive:
        return status
    return clear_each(search, left, window, True)


cdef int clear_cells(ShortfallSearch* search, CellList cells, Window window, Survivors* left) noexcept nogil:
    """Set `left` to the cells that a window may not clear: `cells` itself, or a new list that the caller frees.

    Float32 keys are blind to some distances, and would then keep a candidate in every window however narrow. So the
    likeliest survivor is bounded again in float64, and if that clears it, so are all.
    """
    cdef bint many_survive, by_keys = not search.bounds.uses_boxes
    left.cells = cells
    cdef int status = bound_sample(search, left, window, &many_survive)
    if status == OK and not many_survive:
        status = copy_cells(cells, &left.cells) or (
            clear_by_keys(search, left, window) if by_keys else clear_each(search, left, window, False))
    if status or not by_keys or not left.cells.count or left.likeliest.bound < search.bounds.needed:
        return status
    left.likeliest.bound = -1
    status = bound_each(&search.bounds, &left.likeliest, 1, window, False)
    if status or left.likeliest.bound >= search.bounds.needed:
        return status
    if many_survive:
        status = copy_cells(cells, &left.cells)
    return status or clear_each(search, left, window, False)


# The windows

cdef Window arrivals_in(ShortfallSearch* search, CellList cells, Window window) noexcept nogil:
    """The part of a window from the first radius to the last at which a point enters one of these candidates' balls.
    Only there can the unrouted weight rise."""
    cdef Counter* counter = &search.bounds.counters[0]
    cdef Window part = Window(low=INFINITY, high=-INFINITY)
    cdef int64_t j, i
    cdef double distance, before = nextafter(window.low, 0)
    if window.low == 0:  # copies of a candidate are inside every ball, and would not be listed
        return window
    counter.reaches = &search.bounds.everyone
    for j in range(cells.count):
        for i in range(list_within(counter, cells.items[j].position, before, window.high, THROUGHOUT)):
            distance = counter.neighbors[i].value
            if distance >= window.low:
                part = Window(low=min(part.low, distance), high=max(part.high, distance))
    return part


cdef double cut_of(Window window, double scale) noexcept nogil:
    """Where to cut a window: at its geometric mean, but by ever longer steps away from the scale, so that neither an
    outlier nor a radius of 0 takes many cuts to reach."""
    cdef double cut = scale, middle = sqrt(window.low) * sqrt(window.high)
    if scale < window.low:
        cut = min(middle, 2 * window.low * (window.low / scale))
    elif scale >= window.high:
        cut = max(middle, window.high / 2 * (window.high / scale))
    return min(max(cut, window.low), nextafter(window.high, 0))


cdef int search_halves(ShortfallSearch* search, CellList cells, Window window) noexcept nogil:
    if cells.count <= TRIAL_CELLS and is_single(cells):
        window = arrivals_in(search, cells, window)
        if window.low >= window.high:
            return search_window(search, cells, window)
    cdef double cut = cut_of(window, search.scale)
    cdef Window lower = Window(low=window.low, high=cut)
    cdef Window upper = Window(low=distance_from(search.bounds.index, nextafter(cut, INFINITY)), high=window.high)
    if search.seeks_witness:
        return search_window(search, cells, lower) or search_window(search, cells, upper)
    return search_window(search, cells, upper) or search_window(search, cells, lower)


cdef int search_survivors(ShortfallSearch* search, const Survivors* left, Window window) noexcept nogil:
    """Go on with the cells that a window did not clear: exactly if it is one radius, and else in its halves."""
    cdef int64_t j
    cdef int status = OK
    if window.low < window.high:
        try_candidate(search, left.likeliest, window.low)
        return search_halves(search, left.cells, window)
    for j in range(left.cells.count):
        if status == OK and left.cells.items[j].bound >= search.bounds.needed:
            try_candidate(search, left.cells.items[j], window.low)
            status = check(search.control)
    return status


cdef int search_window(ShortfallSearch* search, CellList cells, Window window) noexcept nogil:
    """Improve the incumbent as far as these cells can, at the radii of a window. The list is not changed."""
    if search.seeks_witness:
        window.high = min(window.high, search.best.radius)
    if window.low > window.high or not cells.count or not open_window(&search.bounds, window):
        return check(search.control)
    if search.bounds.uses_boxes and count_comparisons(&search.bounds) >= search.budget:
        return OVER_BUDGET
    cdef Survivors left
    cdef int status = clear_cells(search, cells, window, &left)
    if status == OK and ran_out_of_memory(&search.bounds):
        status = NO_MEMORY
    if status == OK and left.cells.count:
        status = search_survivors(search, &left, window)
    if left.cells.items != cells.items:
        free(left.cells.items)
    return status


cdef double typical_distance(const Index* index, double* site) noexcept nogil:
    """The median of a few positive, finite distances from points to candidates; 1 if it meets none. `site` is scratch
    for one row."""
    cdef Keyed[SCALE_SAMPLE] sample
    cdef int64_t j, candidate, found = 0
    cdef Sites sites = Sites(count=1, vectors=site, columns=&candidate)
    for j in range(SCALE_SAMPLE):
        candidate = (7 * j + 3) % SCALE_SAMPLE * index.space.candidates.count // SCALE_SAMPLE
        load_row(&index.space.candidates, candidate, site)
        sample[found].value = site_distance(&index.space, j * index.space.points.count // SCALE_SAMPLE, &sites, 0)
        found += 0 < sample[found].value < INFINITY
    sort_keyed(sample, found)
    return sample[found // 2].value if found else 1


cdef int search_all_radii(ShortfallSearch* search) noexcept nogil:
    """Search with boxes while their budget lasts, and then afresh without them, from the incumbent."""
    cdef const Index* index = search.bounds.index
    cdef double last = greatest_distance(&index.space, box_of(&index.points, 0), box_of(&index.candidates, 0))
    cdef CellList cells
    cdef int status = (all_cells(&search.bounds, search.occupied, &cells)
                       or search_window(search, cells, Window(low=0, high=last)))
    free(cells.items)
    if status != OVER_BUDGET:
        return status
    switch_to_keys(&search.bounds, search.k, search.scale, search.arena)
    return NO_MEMORY if search.arena.failed else search_all_radii(search)


cdef void describe_witness(ShortfallSearch* search, uint8_t* members) noexcept nogil:
    """Count the centres that the incumbent's coalition receives, and flag its members if `members` is not NULL."""
    cdef FlowBounds* bounds = &search.bounds
    cdef const Classes* classes = &bounds.workspaces[0].classes
    cdef const uint64_t* overfull = bounds.workspaces[0].network.overfull
    cdef int64_t center, position, word, n = bounds.index.points.rows.count
    cdef uint64_t others
    memset(bounds.class_of_point, -1, n * sizeof(int64_t))
    exact_unrouted(bounds, search.best.candidate, search.best.radius, bounds.class_of_point)
    for center in range(classes.centers.sites.count):
        search.best.received += (overfull[center >> 6] & bit_of(center)) != 0
    if members == NULL:
        return
    for position in range(n):
        if bounds.class_of_point[position] >= 0 and bounds.index.weights[position]:
            others = 0
            for word in range(classes.words):
                others |= classes.masks[bounds.class_of_point[position] * classes.words + word] & ~overfull[word]
            members[bounds.index.points.order[position]] = not others


cdef int run_search(ShortfallSearch* search, bint first_only, uint8_t* members) noexcept nogil:
    search.scale = typical_distance(search.bounds.index, search.bounds.workspaces[0].corners)
    set_needed(&search.bounds, (search.best.shortfall + 1) * search.quota)
    search.seeks_witness = first_only
    cdef int status = search_all_radii(search)
    if status == OK and search.best.candidate >= 0 and not first_only:
        search.seeks_witness, search.control.done = True, 0.5
        set_needed(&search.bounds, search.best.shortfall * search.quota)
        status = search_all_radii(search)
    if status == OK and search.best.candidate >= 0:
        describe_witness(search, members)
    return status or (NO_MEMORY if ran_out_of_memory(&search.bounds) else OK)


cdef int largest_shortfall(const Index* index, const Sites* centers, double k, int64_t floor, bint first_only,
                           Shortfall* found, uint8_t* members, Control* control) noexcept nogil:
    """The shortfall of some centres, with the smallest radius and then the lowest candidate at which it is reached.
    If it is not over `floor`, which is from 0 to k: the floor, and candidate -1. With `first_only`, the first
    ball in that order whose own shortfall is over the floor.

    `members` is NULL, or n flags that are set for the smallest set that is that far short.
    """
    cdef Arena arena = Arena(newest=NULL, failed=False)
    cdef Centers measured
    cdef ShortfallSearch search
    measured.space, measured.sites = index.space, centers[0]
    search.control, search.quota, search.seeks_witness = control, quota_for(index, k), False
    search.arena, search.k, search.budget = &arena, k, 0
    if 0 < to_candidates(index).points.rows.width <= FEW:
        search.budget = BOX_COMPARISONS * (centers.count + 1.0) * index.points.rows.count
    search.best = Shortfall(shortfall=floor, candidate=-1, radius=INFINITY, received=0)
    search.occupied = <uint8_t*>take(&arena, index.candidates.rows.count, sizeof(uint8_t))
    allocate_bounds(&search.bounds, to_candidates(index), &measured, k, control, &arena)
    if members != NULL:
        memset(members, 0, index.points.rows.count)
    cdef int status = NO_MEMORY if arena.failed else OK
    # Every window compares the distances to the centres. Keep them where no boxes help, and they take little room.
    if status == OK and (index.candidate_table != NULL or index.points.rows.width > max(SEVERAL, centers.count)):
        status = tabulate_centers(&measured, &arena, control)
    if status == OK and is_sparse(&index.space):
        status = list_centers(&measured, &arena)
    if status == OK:
        find_occupied(index, centers, search.occupied)
        status = run_search(&search, first_only, members)
    found[0] = search.best
    free_bounds(&search.bounds)
    release(&arena)
    return status


def shortfall(Indexed indexed, sites, double k, int64_t floor, bint first_only, Run run):
    """(shortfall, candidate, radius, received, members) as `largest_shortfall` finds them. `members` is a mask."""
    cdef Sites centers = indexed.geometry.sites_of(sites)
    cdef uint8_t[::1] members = np.empty(indexed.index.space.points.count, np.uint8)
    cdef Shortfall found
    with nogil:
        status = largest_shortfall(&indexed.index, &centers, k, floor, first_only, &found, &members[0], &run.control)
    run.finish(status)
    return found.shortfall, found.candidate, found.radius, found.received, members.base.view(bool)
