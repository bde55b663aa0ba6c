"""The shortfall and its witness, by branch and bound over windows of radii and lists of candidates.

At a candidate y and a radius r, let each point within r of y supply its weight, and each centre take up to a quota
from points within r of it. The shortfall there is the number of whole quotas that a maximum flow leaves unrouted.

Given a list and a window, the search takes one of the candidates as the *pivot*, and bounds its ball with a flow.

    If the ball is short enough at the window's lowest radius, it becomes the incumbent.
    If it may be at some other radius, the window is halved.
    If not, the same flow clears every candidate whose ball holds too little of the weight that it leaves unrouted.
    A list that such flows shorten only slowly is halved too.

The search runs for the largest shortfall, and again for the first ball that has it, by radius and then by candidate.
Pivots change the work, and never the result.
"""

from libc.math cimport INFINITY, nextafter
from libc.stdint cimport uint64_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memcpy, memset

from fairk._core.audits.residuals cimport Residuals, clear_by_boxes, clear_exactly, spread_residuals
from fairk._core.audits.candidates cimport CLEARED, Candidates, all_candidates, choose_pivot, drop_cleared
from fairk._core.audits.edges cimport Edges, prepare_edges
from fairk._core.audits.flow cimport bit_of
from fairk._core.audits.residual_keys cimport clear_by_keys
from fairk._core.audits.radii cimport Window
from fairk._core.audits.unrouted cimport (
    Bounds, Flows, allocate_flows, bound_ball, find_coalition, free_flows, leave_unrouted, middle_arrival
)
from fairk._core.counting.index cimport Indexed, distance_under, quota_for, to_candidates
from fairk._core.geometry.metrics cimport greatest_distance, has_coordinates
from fairk._core.geometry.tree cimport box_of
from fairk._core.runtime.arena cimport Arena, release
from fairk._core.runtime.control cimport NO_MEMORY, OK, Run, check
from fairk._core.runtime.weight cimport Weight
from fairk._core.settings cimport FEW_CANDIDATES, LEAP, MOST_CENTERS, MOST_QUOTAS, SEVERAL, STALLS

K_LIMIT, CENTER_LIMIT = MOST_QUOTAS, MOST_CENTERS  # for Python

import numpy as np

cdef struct ShortfallSearch:
    const Index* index
    Flows flows
    Control* control
    Weight quota
    uint64_t turn  # for `choose_pivot`
    bint seeks_first  # whether this run seeks the first ball that has the incumbent's shortfall, or else a larger one
    double leap  # the share of the incumbent's shortfall by which a larger one must be larger still
    Shortfall best  # the incumbent

cdef struct Progress:  # of the flows that clear one list in one window
    int64_t count  # of the list, when it was last halved
    int stalls  # flows since then
    int attempts  # counts that were cut short


cdef inline Weight weight_needed(const ShortfallSearch* search) noexcept nogil:
    """Less unrouted weight than this is of no interest."""
    if search.seeks_first:
        return search.best.shortfall * search.quota
    return (search.best.shortfall + 1 + <int64_t>(search.leap * search.best.shortfall)) * search.quota


cdef int count_by_keys(ShortfallSearch* search, Candidates* listed, int64_t pivot, double radius, int attempts,
                       bint* is_cut_short) noexcept nogil:
    """`clear_by_keys`, for the last flow. The flows give up their memory meanwhile, since its samples take as much."""
    cdef Edges* edges = search.flows.atoms.edges
    cdef Weight needed = search.flows.residuals.needed
    cdef Weight* amounts = <Weight*>calloc(search.index.points.rows.count, sizeof(Weight))
    if amounts == NULL:
        return NO_MEMORY
    spread_residuals(&search.flows.residuals, 0, search.flows.residuals.of_node[0], amounts)
    free_flows(&search.flows)
    cdef int status = clear_by_keys(search.index, amounts, needed, radius, pivot, attempts, listed, is_cut_short,
                                    search.control)
    return allocate_flows(&search.flows, edges, search.quota) or status


cdef int count_balls(ShortfallSearch* search, Candidates* listed, int64_t pivot, double radius, int attempts,
                     bint* is_cut_short) noexcept nogil:
    """Drop from a list candidates that the last flow clears. If boxes drop most, the rest wait for a flow that is
    routed for them."""
    cdef const Residuals* residuals = &search.flows.residuals
    cdef int64_t count = listed.count
    cdef int status = OK
    if count <= FEW_CANDIDATES or not has_coordinates(search.index.space.metric):
        return clear_exactly(residuals, radius, listed, search.control)
    if search.index.points.rows.width <= SEVERAL:
        status = clear_by_boxes(residuals, radius, listed, search.control)
    if status or 2 * listed.count <= count:
        return status
    return count_by_keys(search, listed, pivot, radius, attempts, is_cut_short)


cdef int clear_with_pivot(ShortfallSearch* search, Candidates* listed, int64_t place, Window window,
                          Progress* progress) noexcept nogil:
    """Drop from a list the pivot, at a place in it, and others that its flow clears."""
    cdef int64_t pivot = listed.positions[place]
    cdef Weight needed = weight_needed(search)
    cdef bint is_cut_short = False
    listed.positions[place] = CLEARED
    drop_cleared(listed)
    if not listed.count or leave_unrouted(&search.flows, listed[0], needed) < needed:
        listed.count = 0
        return OK
    if search.flows.network.failed:
        return NO_MEMORY
    cdef int status = count_balls(search, listed, pivot, window.high, progress.attempts, &is_cut_short)
    progress.attempts += is_cut_short
    progress.stalls += not is_cut_short
    if 2 * listed.count <= progress.count:
        progress.count, progress.stalls = listed.count, 0
    return status


cdef void keep_earlier(const ShortfallSearch* search, Candidates* listed, Window* window) noexcept nogil:
    """Leave out the balls that come after the incumbent, by radius and then by candidate."""
    cdef int64_t j
    window.high = min(window.high, search.best.radius)
    if window.low > window.high:
        listed.count = 0
    elif window.low == search.best.radius:
        for j in range(listed.count):
            if search.index.candidates.order[listed.positions[j]] >= search.best.candidate:
                listed.positions[j] = CLEARED
        drop_cleared(listed)


cdef inline bint is_too_wide(Bounds bounds, Weight needed, int64_t candidates) noexcept nogil:
    """Whether the pivot's bounds call for a narrower window. Counting many candidates is fast only if they are cleared
    with room to spare, so then the pivot must be, by as much as the window blurs its bound."""
    cdef Weight blur = min(bounds.ring, bounds.upper - bounds.lower) if candidates > FEW_CANDIDATES else 0
    return bounds.ring > 0 and bounds.upper + blur >= needed


cdef int search_half_of_window(ShortfallSearch* search, Candidates listed, Window* window, double cut) noexcept nogil:
    """Search one half of a window, and leave it as the other. The upper begins at the cut."""
    cdef Window lower = Window(low=window.low, high=min(distance_under(search.index, cut), nextafter(cut, 0)))
    cdef Window upper = Window(low=cut, high=window.high)
    window[0] = upper if search.seeks_first else lower
    return search_copy(search, listed, lower if search.seeks_first else upper)


cdef int search_half_of_list(ShortfallSearch* search, Candidates* listed, Window window) noexcept nogil:
    """Search the first half of a list, and leave it as the other."""
    cdef Candidates first = Candidates(positions=listed.positions, count=listed.count // 2)
    listed[0] = Candidates(positions=listed.positions + first.count, count=listed.count - first.count)
    return search_window(search, first, window)


cdef int search_window(ShortfallSearch* search, Candidates listed, Window window) noexcept nogil:
    """Improve the incumbent as far as these candidates can, at the radii of a window. This overwrites the list."""
    cdef Progress progress = Progress(count=listed.count, stalls=0, attempts=0)
    cdef int64_t place, row
    cdef Weight needed
    cdef Bounds bounds
    cdef int status = OK
    while status == OK:
        if progress.stalls == STALLS:
            status = search_half_of_list(search, &listed, window)
            progress.count, progress.stalls = listed.count, 0
        if search.seeks_first:
            keep_earlier(search, &listed, &window)
        if status or not listed.count:
            break
        place, needed = choose_pivot(search.index, listed, &search.turn), weight_needed(search)
        row = search.index.candidates.order[listed.positions[place]]
        bounds = bound_ball(&search.flows, row, window, needed)
        if search.flows.network.failed:
            status = NO_MEMORY
        elif bounds.lower >= needed:
            search.best = Shortfall(shortfall=(needed if search.seeks_first else bounds.lower) // search.quota,
                                    candidate=row, radius=window.low, received=0)
        elif is_too_wide(bounds, needed, listed.count):
            status = search_half_of_window(search, listed, &window, middle_arrival(&search.flows, bounds.ring))
            progress.attempts = 0
        else:
            status = clear_with_pivot(search, &listed, place, window, &progress)
        status = status or check(search.control)
    return status


cdef int search_copy(ShortfallSearch* search, Candidates listed, Window window) noexcept nogil:
    """`search_window`, which leaves the list as it is."""
    cdef Candidates copy = Candidates(positions=<int64_t*>malloc((listed.count + 1) * sizeof(int64_t)),
                                      count=listed.count)
    if copy.positions == NULL:
        return NO_MEMORY
    memcpy(copy.positions, listed.positions, listed.count * sizeof(int64_t))
    cdef int status = search_window(search, copy, window)
    free(copy.positions)
    return status


cdef int raise_shortfall(ShortfallSearch* search, Candidates listed, Window radii) noexcept nogil:
    """Make the incumbent a ball with the largest shortfall. To ask for only one more than a poor incumbent has would be
    slow, as very many balls are nearly that short. So it first asks for much more, and then for less and less."""
    search.seeks_first, search.leap = False, LEAP
    cdef int status = search_copy(search, listed, radii)
    while status == OK and search.leap * search.best.shortfall >= 1:
        search.leap *= LEAP
        status = search_copy(search, listed, radii)
    return status


cdef int search_all(ShortfallSearch* search, Candidates listed, bint first_only, double start) noexcept nogil:
    cdef const Index* index = search.index
    cdef double last = greatest_distance(&index.space, box_of(&index.points, 0), box_of(&index.candidates, 0))
    cdef int status = OK
    if first_only:
        search.best.shortfall += 1
    else:
        status = raise_shortfall(search, listed, Window(low=0, high=last))
        if status or search.best.candidate < 0:
            return status
        search.control.done = 0.5
    search.seeks_first = True
    status = search_copy(search, listed, Window(low=start, high=max(start, last)))
    if status or search.best.candidate >= 0 or start == 0:
        return status
    return search_window(search, listed, Window(low=0, high=nextafter(start, 0)))


cdef void describe_witness(ShortfallSearch* search, uint8_t* members) noexcept nogil:
    cdef Shortfall* best = &search.best
    cdef int64_t center
    best.shortfall = find_coalition(&search.flows, best.candidate, best.radius, members) // search.quota
    for center in range(search.flows.network.centers):
        best.received += (search.flows.network.overfull[center >> 6] & bit_of(center)) != 0


cdef int largest_shortfall(const Index* index, const Sites* centers, double k, int64_t floor, bint first_only,
                           double start, Shortfall* found, uint8_t* members, Control* control) noexcept nogil:
    """The shortfall of some centres, with the smallest radius and then the lowest candidate at which it is reached.
    If it is not over `floor`, which is from 0 to k: the floor, and candidate -1. With `first_only`, the first
    ball in that order whose own shortfall is over the floor; the radii then run up from `start`, and on from 0.
    Otherwise `start` is 0.

    `members` is NULL, or n flags that are set for the smallest set that is that far short.
    """
    cdef Arena arena = Arena(newest=NULL, failed=False)
    cdef Edges edges
    cdef ShortfallSearch search
    search.index, search.control, search.quota = to_candidates(index), control, quota_for(index, k)
    search.best = found[0] = Shortfall(shortfall=floor, candidate=-1, radius=INFINITY, received=0)
    search.turn = 0
    if members != NULL:
        memset(members, 0, index.points.rows.count)
    cdef int status = prepare_edges(&edges, index, search.index, centers, &arena, control)
    cdef Candidates listed = all_candidates(index, &search.index.candidates, centers, &arena)
    status = allocate_flows(&search.flows, &edges, search.quota) or status
    status = status or (NO_MEMORY if arena.failed else search_all(&search, listed, first_only, start))
    if status == OK and search.best.candidate >= 0:
        describe_witness(&search, members)
        found[0] = search.best
    free_flows(&search.flows)
    release(&arena)
    return status or (NO_MEMORY if search.flows.network.failed else OK)


def shortfall(Indexed indexed, sites, double k, int64_t floor, bint first_only, double start, Run run):
    """(shortfall, candidate, radius, received, members) as `largest_shortfall` finds them. `members` is a mask."""
    cdef Sites centers = indexed.geometry.sites_of(sites)
    cdef uint8_t[::1] members = np.empty(indexed.index.space.points.count, np.uint8)
    cdef Shortfall found
    with nogil:
        status = largest_shortfall(&indexed.index, &centers, k, floor, first_only, start, &found, &members[0],
                                   &run.control)
    run.finish(status)
    return found.shortfall, found.candidate, found.radius, found.received, members.base.view(bool)
