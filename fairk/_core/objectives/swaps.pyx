"""Swap search over a pool of sites, after FasterPAM (Schubert and Rousseeuw, 2021), with no distance matrix.

Each point knows its two nearest centres, so one pass over the points evaluates a site in every slot at once.
A point costs weight x min(cap, max(0, scale x distance - floor)), or that with the squared distance; `clip_costs` sets
another rule. With `Penalties`, those of the cuts are added to the cost. With regions, no swap breaks their bounds.
With groups, the largest of their mean costs is added too.

In a sparse matrix that pass covers only the site's column, and the rows of the strips must be distinct.
"""

from libc.float cimport DBL_MIN
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from fairk._core.runtime.control cimport INTERRUPTED, OK, Control, Run, check, parallel
from fairk._core.runtime.selection cimport Keyed
from fairk._core.objectives.groups cimport Groups, Tally, add_changes, clear_means, count_lane, set_cost, tally_lane
from fairk._core.objectives.nearby cimport list_nearby
from fairk._core.objectives.penalties cimport (
    Penalties, PenaltyState, closing_penalty, relief_of, spread_supports, update_penalties
)
from fairk._core.geometry.distances cimport STRIP, Sites, load_strip, site_distance
from fairk._core.geometry.metrics cimport MATRIX, has_coordinates, is_sparse, is_squared, is_straight
from fairk._core.geometry.sparse cimport Compressed, length_of_line, value_at
from fairk._core.geometry.strips cimport (
    StripView, Strips, distance_of, lane_within, lanes_within, lowest_bit, pivot_limit, strips_in_range
)

import numpy as np

cdef enum:
    BLOCK = 16  # sites evaluated together, so that a strip or a matrix's cache line is fetched once for all
    BATCH = 8 * BLOCK  # sites evaluated between swaps. It is fixed, so that the thread count changes nothing
    RANKING_COST = 3  # entries of a sparse row that are passed over in the time that one centre is ranked

cdef double COST_ROUNDING = 1e-10  # as shares of the sums that a change is the difference of
cdef double LOSS_ROUNDING = 1e-13

cdef struct Clip:  # a point's cost is its change from the distance `origin`, clipped to [-1, 1]
    double scale
    double origin

cdef struct CostRule:  # what a distance costs
    bint squared
    double floor
    double cap
    const double* scales  # for each lane, what multiplies its distances
    const Clip* clips  # NULL, or one for each lane, in place of the three above

cdef struct Lane:  # a point, with its costs at its two nearest centres and the slot of the nearest
    double weight
    double first_cost
    double second_cost
    int64_t label

cdef struct Proposal:  # a site, the best slot for it, and what that swap would add to cost plus penalties
    int64_t site
    int64_t slot
    double change

cdef struct Regions:  # each site is in one, and each has bounds on its number of centres
    int64_t count  # 0 without any
    const int64_t* of_site
    const int64_t* lower
    const int64_t* upper
    int64_t* hosted

cdef struct SwapState:
    const StripView* view
    Sites pool
    CostRule rule
    PenaltyState* cuts  # NULL without cuts
    bint repairing  # whether a swap must lower the penalties
    Regions regions
    Groups groups
    int64_t n  # lanes in use
    int64_t k
    const uint8_t* locked  # the slots that no swap may empty
    int64_t* chosen  # the site in each slot
    uint8_t* taken  # for each site
    int32_t* slot_at  # for each column of a sparse matrix, the slot that holds it or -1
    double* centers  # the chosen sites' vectors
    Lane* lanes
    double* first  # raw distances
    double* second
    double* limits  # just over `second`; 0 in spare lanes
    double* pivot_limits
    double* losses  # what emptying each slot would cost
    double cost
    double stranding  # the part of it that the points with no centre in reach pay
    double penalty
    int64_t* listed  # room for every lane
    double* strip
    double* scratch  # for each worker, BLOCK x k and then one for each cut
    int64_t scratch_size  # of each worker
    double* tallies  # with groups, for each worker, a `Tally` and then a `Keyed` for every lane
    int64_t tally_size
    Proposal* proposals
    int64_t proposal_count


cdef double clipped_cost(const Clip* clip, bint squared, double distance) noexcept nogil:
    cdef double change = 0 if distance == clip.origin else (distance - clip.origin) * clip.scale
    if squared and change != 0:
        change *= (distance + clip.origin) * clip.scale
    return max(-1.0, min(change, 1.0)) + (clip.origin > 0)  # the last term keeps costs from being negative


cdef inline double cost_of(const StripView* view, CostRule rule, int64_t lane, double raw) noexcept nogil:
    if rule.clips != NULL:
        return clipped_cost(&rule.clips[lane], rule.squared, distance_of(view, raw))
    cdef double scale = rule.scales[lane]
    if rule.squared and is_squared(view.metric) and is_straight(view.metric):
        return min(raw * scale * scale, rule.cap)
    cdef double distance = max(distance_of(view, raw) * scale - rule.floor, 0.0)
    return min(distance * distance if rule.squared else distance, rule.cap)


cdef inline void update_costs(SwapState* state, int64_t i) noexcept nogil:
    state.lanes[i].first_cost = cost_of(state.view, state.rule, i, state.first[i])
    state.lanes[i].second_cost = cost_of(state.view, state.rule, i, state.second[i])
    state.limits[i] = state.second[i] * (1 + 1e-15) + DBL_MIN


cdef inline void rank_center(SwapState* state, int64_t i, int64_t slot, double raw) noexcept nogil:
    """Count a slot's centre, at this raw distance, among lane i's two nearest if it is one."""
    state.second[i] = min(state.second[i], max(state.first[i], raw))
    if raw < state.first[i]:
        state.first[i], state.lanes[i].label = raw, slot


cdef inline void forget_centers(SwapState* state, int64_t i) noexcept nogil:
    state.first[i], state.second[i], state.lanes[i].label = INFINITY, INFINITY, 0


cdef void measure_listed(SwapState* state, int64_t start, int64_t count) noexcept nogil:
    """Find the two nearest centres afresh for up to STRIP of the listed lanes."""
    cdef const StripView* view = state.view
    cdef int64_t[STRIP] rows, label
    cdef double[STRIP] first, second
    cdef int64_t j, i, slot
    for j in range(count):
        rows[j] = view.rows[state.listed[start + j]]
    if has_coordinates(view.metric):
        load_strip(&view.space.points, rows, count, state.strip)
        view.tiles.two_nearest(view.metric, state.strip, view.width, state.centers, state.k, label, first,
                               second)
    for j in range(count):
        i = state.listed[start + j]
        if not has_coordinates(view.metric):
            forget_centers(state, i)
            for slot in range(state.k):
                rank_center(state, i, slot, site_distance(view.space, rows[j], &state.pool, state.chosen[slot]))
        else:
            state.first[i], state.second[i], state.lanes[i].label = first[j], second[j], label[j]
        update_costs(state, i)


cdef void measure_by_columns(SwapState* state) noexcept nogil:
    """Find every lane's two nearest centres afresh, down the centres' columns of a sparse matrix."""
    cdef Compressed columns = state.view.space.sparse.by_column
    cdef int64_t i, slot, column, stored
    for i in range(state.n):
        forget_centers(state, i)
    for slot in range(state.k):
        column = state.pool.columns[state.chosen[slot]]
        for stored in range(columns.starts[column], columns.starts[column + 1]):
            i = state.view.lane_of[columns.indices[stored]]
            if i >= 0:
                rank_center(state, i, slot, value_at(&columns, stored))
    for i in range(state.n):
        update_costs(state, i)


cdef void measure_by_row(SwapState* state, int64_t i) noexcept nogil:
    """The same for one lane, along its row."""
    cdef Compressed rows = state.view.space.sparse.by_row
    cdef int64_t stored, row = state.view.rows[i]
    forget_centers(state, i)
    for stored in range(rows.starts[row], rows.starts[row + 1]):
        if state.slot_at[rows.indices[stored]] >= 0:
            rank_center(state, i, state.slot_at[rows.indices[stored]], value_at(&rows, stored))
    update_costs(state, i)


cdef void add_up(SwapState* state) noexcept nogil:
    """Work out the cost, what emptying each slot would add to it, the penalty and the regions' counts."""
    cdef int64_t i
    cdef const Lane* lane
    cdef double cost = 0, stranding = 0
    memset(state.losses, 0, state.k * sizeof(double))
    for i in range(state.n):
        lane = &state.lanes[i]
        if state.first[i] < INFINITY:
            cost += lane.weight * lane.first_cost
        else:
            stranding += lane.weight * lane.first_cost
        state.losses[lane.label] += lane.weight * (lane.second_cost - lane.first_cost)
    if state.groups.count:
        clear_means(&state.groups, state.k)
        for i in range(state.n):
            count_lane(&state.groups, i, state.lanes[i].label, state.lanes[i].first_cost, state.lanes[i].second_cost)
        set_cost(&state.groups)
    state.cost, state.stranding = cost + stranding + state.groups.cost, stranding
    if state.cuts != NULL:
        state.penalty = update_penalties(state.cuts, state.chosen, state.k)
    if state.regions.count:
        memset(state.regions.hosted, 0, state.regions.count * sizeof(int64_t))
        for i in range(state.k):
            state.regions.hosted[state.regions.of_site[state.chosen[i]]] += 1


cdef void open_site(SwapState* state, int64_t slot, int64_t site) noexcept nogil:
    cdef int64_t width = state.view.width
    state.chosen[slot], state.taken[site] = site, True
    if is_sparse(state.view.space):
        state.slot_at[state.pool.columns[site]] = <int32_t>slot
    if width:
        memcpy(state.centers + slot * width, state.pool.vectors + site * width, width * sizeof(double))


cdef int start_over(SwapState* state, Control* control) noexcept nogil:
    """Open the `chosen` sites, and measure every lane against them."""
    cdef int64_t i, strip
    memset(state.taken, 0, state.pool.count)
    if is_sparse(state.view.space):
        memset(state.slot_at, -1, state.view.space.candidates.count * sizeof(int32_t))
    for i in range(state.k):
        open_site(state, i, state.chosen[i])
    if is_sparse(state.view.space):
        measure_by_columns(state)
        add_up(state)
        return check(control)
    for i in range(state.n):
        state.listed[i] = i
    for strip in range(state.view.count):
        measure_listed(state, strip * STRIP, min(state.n - strip * STRIP, STRIP))
        state.pivot_limits[strip] = pivot_limit(state.view, strip, state.limits)
        if strip % 32 == 31 and check(control) != OK:
            return INTERRUPTED
    add_up(state)
    return OK


cdef void update_stored(SwapState* state, int64_t slot, int64_t closed) noexcept nogil:
    """`update_lanes` in a sparse matrix. Where rows are long and centres few, it is faster to start over."""
    cdef const StripView* view = state.view
    cdef Compressed columns = view.space.sparse.by_column
    cdef int64_t i, stored, count = 0, by_rows = 0, by_columns = state.n, column = state.pool.columns[closed]
    state.slot_at[column] = -1
    for stored in range(columns.starts[column], columns.starts[column + 1]):
        state.listed[count] = i = lane_within(view, &columns, stored, state.limits)
        if i >= 0:
            count, by_rows = count + 1, by_rows + length_of_line(&view.space.sparse.by_row, view.rows[i])
    for i in range(state.k):
        by_columns += length_of_line(&columns, state.pool.columns[state.chosen[i]])
    if RANKING_COST * by_columns < by_rows:
        measure_by_columns(state)
        return
    column = state.pool.columns[state.chosen[slot]]
    for stored in range(columns.starts[column], columns.starts[column + 1]):
        i = lane_within(view, &columns, stored, state.limits)
        if i >= 0:
            rank_center(state, i, slot, value_at(&columns, stored))
            update_costs(state, i)
    for i in range(count):
        measure_by_row(state, state.listed[i])


cdef void update_lanes(SwapState* state, int64_t slot, int64_t closed) noexcept nogil:
    """Bring the lanes up to date with a slot's new centre. Only those that had the site `closed` among their two
    nearest are measured afresh."""
    cdef const StripView* view = state.view
    cdef double[STRIP] raw
    cdef int64_t group, strip, i, count = 0, site = state.chosen[slot]
    cdef uint32_t strips, displaced, lanes
    for group in range(view.groups):
        strips = (strips_in_range(view, group, &state.pool, closed, state.pivot_limits)
                  | strips_in_range(view, group, &state.pool, site, state.pivot_limits))
        while strips:
            strip = group * STRIP + lowest_bit(strips)
            strips &= strips - 1
            displaced = lanes_within(view, strip, &state.pool, closed, state.limits, raw)
            lanes = lanes_within(view, strip, &state.pool, site, state.limits, raw) | displaced
            while lanes:
                i = strip * STRIP + lowest_bit(lanes)
                if displaced & lanes & -lanes:
                    state.listed[count] = i
                    count += 1
                else:
                    rank_center(state, i, slot, raw[lowest_bit(lanes)])
                    update_costs(state, i)
                lanes &= lanes - 1
    for i in range((count + STRIP - 1) // STRIP):
        measure_listed(state, i * STRIP, min(count - i * STRIP, STRIP))
    for i in range(count):
        strip = state.listed[i] // STRIP
        if i == 0 or strip != state.listed[i - 1] // STRIP:
            state.pivot_limits[strip] = pivot_limit(view, strip, state.limits)


cdef void swap(SwapState* state, int64_t slot, int64_t site) noexcept nogil:
    """Put a site in a slot."""
    cdef int64_t closed = state.chosen[slot]
    state.taken[closed] = False
    open_site(state, slot, site)
    if is_sparse(state.view.space):
        update_stored(state, slot, closed)
    else:
        update_lanes(state, slot, closed)
    add_up(state)


cdef inline double add_lane(const Lane* lane, double cost, double* changes) noexcept nogil:
    """Returns what a point saves if a site opens at this cost to it, whichever centre closes.

    `changes[slot]`, the cost of emptying the point's slot, is lowered by what the site would spare it then.
    """
    cdef double kept = max(cost, lane.first_cost)
    changes[lane.label] += lane.weight * (kept - lane.second_cost)
    return lane.weight * (kept - cost)


cdef double add_column(const SwapState* state, int64_t site, double* changes) noexcept nogil:
    """`add_lane` for the points that a site of a sparse matrix can interest."""
    cdef Compressed columns = state.view.space.sparse.by_column
    cdef StripView view = state.view[0]
    cdef CostRule rule = state.rule
    cdef const double* limits = state.limits
    cdef int64_t stored, i, column = state.pool.columns[site]
    cdef double gain = 0
    view.metric = MATRIX  # as a constant, for the compiler
    for stored in range(columns.starts[column], columns.starts[column + 1]):
        i = lane_within(&view, &columns, stored, limits)
        if i >= 0:
            gain += add_lane(&state.lanes[i], cost_of(&view, rule, i, value_at(&columns, stored)), changes)
    return gain


cdef inline double add_strip(const SwapState* state, int64_t strip, int64_t site, double* changes) noexcept nogil:
    """`add_lane` for a strip's points."""
    cdef double[STRIP] raw
    cdef uint32_t lanes = lanes_within(state.view, strip, &state.pool, site, state.limits, raw)
    cdef StripView view = state.view[0]
    cdef CostRule rule = state.rule
    cdef int64_t i
    cdef double gain = 0
    while lanes:
        i = strip * STRIP + lowest_bit(lanes)
        gain += add_lane(&state.lanes[i], cost_of(&view, rule, i, raw[lowest_bit(lanes)]), changes)
        lanes &= lanes - 1
    return gain


cdef inline void add_strips(const SwapState* state, const Proposal* proposals, int64_t count, double* gains,
                            double* changes) noexcept nogil:
    """`add_strip` for every strip in range of up to BLOCK sites, with a gain and k changes for each site."""
    cdef uint32_t[BLOCK] in_range
    cdef int64_t j, group, strip
    cdef uint32_t strips
    for group in range(state.view.groups):
        strips = 0
        for j in range(count):
            in_range[j] = strips_in_range(state.view, group, &state.pool, proposals[j].site, state.pivot_limits)
            strips |= in_range[j]
        while strips:
            strip = group * STRIP + lowest_bit(strips)
            for j in range(count):
                if in_range[j] & strips & -strips:
                    gains[j] += add_strip(state, strip, proposals[j].site, changes + j * state.k)
            strips &= strips - 1


cdef void add_groups(const SwapState* state, int64_t site, double* changes, double* room) noexcept nogil:
    """Add to each slot's change what a site there would do to the largest of the groups' means."""
    cdef int64_t j, i, cells = state.k * state.groups.count
    cdef Tally tally = Tally(spared=room, raised=room + cells, gains=room + cells + state.k)
    cdef Keyed* found = <Keyed*>(tally.gains + state.groups.count)
    for j in range(list_nearby(state.view, &state.pool, site, state.limits, state.pivot_limits, found)):
        i = found[j].index
        tally_lane(&state.groups, tally, i, state.lanes[i].label, state.lanes[i].first_cost,
                   state.lanes[i].second_cost, cost_of(state.view, state.rule, i, found[j].value))
    add_changes(&state.groups, tally, state.k, changes)


cdef inline double rounding(const SwapState* state, int64_t slot) noexcept nogil:
    """Changes that differ by less are tied. Rounding depends on the units, so it must not break a tie."""
    cdef double loss = state.losses[slot] + (state.groups.largest_losses[slot] if state.groups.count else 0)
    return (COST_ROUNDING * (state.cost - state.stranding + state.penalty)
            + LOSS_ROUNDING * (state.stranding + loss))


cdef inline bint may_swap(const SwapState* state, int64_t slot, int64_t site) noexcept nogil:
    """Whether the slot is not locked, and the regions stay within their bounds."""
    cdef const Regions* regions = &state.regions
    if state.locked[slot] or not regions.count:
        return not state.locked[slot]
    cdef int64_t left = regions.of_site[state.chosen[slot]], entered = regions.of_site[site]
    return left == entered or (regions.hosted[left] > regions.lower[left]
                               and regions.hosted[entered] < regions.upper[entered])


cdef inline void pick_slot(const SwapState* state, Proposal* proposal, const double* changes,
                           double gain) noexcept nogil:
    """Fill in the slot with the least change, the earliest on a tie."""
    cdef int64_t slot
    cdef double least = INFINITY
    proposal.slot = 0
    for slot in range(state.k):
        if changes[slot] >= least or not may_swap(state, slot, proposal.site):
            continue
        if changes[slot] < least - rounding(state, slot):
            proposal.slot, least = slot, changes[slot]
    proposal.change = least - gain


cdef void pick_slot_under_cuts(const SwapState* state, Proposal* proposal, const double* changes, double gain,
                               double* lent) noexcept nogil:
    """`pick_slot` with the penalties, among the swaps that save. `lent` is zeros, one for each cut."""
    cdef int64_t slot
    cdef double added, most, relief = relief_of(state.cuts, proposal.site), least = gain + relief
    proposal.slot = 0
    spread_supports(state.cuts, proposal.site, 1, lent)
    for slot in range(state.k):
        if changes[slot] >= least or not may_swap(state, slot, proposal.site):
            continue
        most = least - changes[slot] - rounding(state, slot)
        if state.repairing:
            most = min(most, relief * (1 - COST_ROUNDING))
        added = closing_penalty(state.cuts, state.chosen[slot], lent, most)
        if added < most:
            proposal.slot, least = slot, changes[slot] + added
    spread_supports(state.cuts, proposal.site, 0, lent)
    proposal.change = least - (gain + relief)


cdef void evaluate(const SwapState* state, Proposal* proposals, int64_t count, int worker) noexcept nogil:
    """For up to BLOCK sites, the best slot and the change in cost plus penalties, exact if negative."""
    cdef double[BLOCK] gains
    cdef double* scratch = state.scratch + worker * state.scratch_size
    cdef int64_t j, k = state.k
    for j in range(count):
        gains[j] = 0
        memcpy(scratch + j * k, state.losses, k * sizeof(double))
    if is_sparse(state.view.space):
        for j in range(count):
            gains[j] = add_column(state, proposals[j].site, scratch + j * k)
    else:
        add_strips(state, proposals, count, gains, scratch)
    for j in range(count):
        if state.groups.count:
            add_groups(state, proposals[j].site, scratch + j * k, state.tallies + worker * state.tally_size)
        if state.cuts == NULL:
            pick_slot(state, &proposals[j], scratch + j * k, gains[j])
        else:
            pick_slot_under_cuts(state, &proposals[j], scratch + j * k, gains[j], scratch + BLOCK * k)


cdef int evaluate_block(void* context, int64_t item, int worker) noexcept nogil:
    cdef SwapState* state = <SwapState*>context
    evaluate(state, state.proposals + item * BLOCK, min(state.proposal_count - item * BLOCK, BLOCK), worker)
    return OK


cdef inline bint is_a_saving(const SwapState* state, const Proposal* proposal) noexcept nogil:
    """Whether the change is more than the rounding of the sums behind it, so that swaps cannot cycle."""
    return not state.taken[proposal.site] and proposal.change < -rounding(state, proposal.slot)


cdef int descend(SwapState* state, const int64_t* order, int64_t count, int64_t most, int64_t* tried,
                 Control* control) noexcept nogil:
    """Go round the sites in `order` until a whole round saves nothing, or `most` have been tried."""
    cdef Proposal[BATCH] proposals
    cdef Proposal* best
    cdef int64_t j, site, quiet = 0
    cdef int status = OK
    state.proposals = proposals
    while quiet < count and tried[0] < most and status == OK:
        state.proposal_count = 0
        while quiet < count and state.proposal_count < BATCH:
            site = order[tried[0] % count]
            if not state.repairing or relief_of(state.cuts, site) > 0:
                proposals[state.proposal_count].site = site
                state.proposal_count += 1
            tried[0], quiet = tried[0] + 1, quiet + 1
        status = parallel(control, evaluate_block, state, (state.proposal_count + BLOCK - 1) // BLOCK,
                          state.proposal_count * state.n * (0.3 + 0.03 * state.view.width))
        while status == OK:
            best = NULL
            for j in range(state.proposal_count):
                if is_a_saving(state, &proposals[j]) and (
                        best == NULL or proposals[j].change < best.change - rounding(state, proposals[j].slot)):
                    best = &proposals[j]
            if best == NULL:
                break
            if quiet == 0:  # an earlier swap has made the proposal stale
                evaluate(state, best, 1, 0)
            if is_a_saving(state, best):
                swap(state, best.slot, best.site)
                quiet = 0
            best.change = 0
            status = check(control)
    return status


cdef class Swaps:
    """Centres in k slots, each a site of the pool. No swap empties a slot that is set in `locked`.

    Call `set_costs` and `place` first.
    """

    cdef SwapState state
    cdef Strips strips
    cdef Run run
    cdef readonly Penalties penalties
    cdef readonly object locked
    cdef object owners, slots, costs, regions, groups

    def __cinit__(self, Strips strips, pool, int64_t k, Penalties penalties, Run run):
        cdef const StripView* view = &strips.view
        cdef SwapState* state = &self.state
        cdef int64_t size = view.count * STRIP
        cdef double[:, ::1] by_lane = np.zeros((3, size)), lanes = np.zeros((size, sizeof(Lane) // 8))
        cdef double[::1] pivot_limits = np.zeros(view.groups * STRIP), losses = np.zeros(k)
        cdef double[::1] vectors = np.zeros((k + STRIP) * view.width + 1)
        state.scratch_size = BLOCK * k + (0 if penalties is None else penalties.state.count)
        cdef double[::1] scratch = np.zeros(run.workers * state.scratch_size)
        cdef int64_t[::1] chosen = np.zeros(k, np.int64), listed = np.empty(size + 1, np.int64)
        cdef int32_t[::1] slot_at = np.empty(view.space.candidates.count if is_sparse(view.space) else 1, np.int32)
        cdef uint8_t[::1] taken = np.zeros(len(pool), np.uint8), locked = np.zeros(k, np.uint8)
        self.strips, self.run, self.penalties = strips, run, penalties
        self.slots, self.locked = chosen.base, locked.base.view(bool)
        self.owners = pool, by_lane, lanes, pivot_limits, losses, vectors, scratch, listed, taken, slot_at
        state.view, state.pool = view, strips.geometry.sites_of(pool)
        state.cuts = NULL if penalties is None else &penalties.state
        state.n, state.k, state.locked = len(strips.order), k, &locked[0]
        state.chosen, state.taken, state.listed, state.slot_at = &chosen[0], &taken[0], &listed[0], &slot_at[0]
        state.centers, state.strip = &vectors[0], &vectors[k * view.width]
        state.first, state.second, state.limits = &by_lane[0, 0], &by_lane[1, 0], &by_lane[2, 0]
        state.lanes, state.pivot_limits = <Lane*>&lanes[0, 0], &pivot_limits[0]
        state.losses, state.scratch = &losses[0], &scratch[0]

    def set_regions(self, const int64_t[::1] of_site, const int64_t[::1] lower, const int64_t[::1] upper):
        """Give each site's region, and each region's bounds. Centres that are placed must be within those."""
        cdef int64_t[::1] hosted = np.zeros(lower.shape[0], np.int64)
        self.regions = of_site, lower, upper, hosted
        self.state.regions = Regions(count=lower.shape[0], of_site=&of_site[0], lower=&lower[0], upper=&upper[0],
                                     hosted=&hosted[0])

    def set_groups(self, shares, double longest):
        """Give each row's share of each group, as a SciPy CSR array, and the most that a row costs in their means."""
        shares = shares[self.strips.order]
        cdef int64_t k = self.state.k, count = shares.shape[1]
        cdef const int64_t[::1] starts = shares.indptr.astype(np.int64), indices = shares.indices.astype(np.int64)
        cdef const double[::1] values = shares.data
        cdef int64_t[::1] cells = np.empty(shares.nnz, np.int64)
        cdef double[::1] means = np.zeros(count), losses = np.zeros(k * count), largest = np.zeros(k)
        self.state.tally_size = k * count + k + count + self.state.n * sizeof(Keyed) // sizeof(double)
        cdef double[::1] tallies = np.zeros(self.run.workers * self.state.tally_size)
        self.groups, self.state.tallies = (starts, indices, values, cells, means, losses, largest, tallies), &tallies[0]
        self.state.groups = Groups(count=count, starts=&starts[0], indices=&indices[0], shares=&values[0],
                                   longest=longest, squarings=0, means=&means[0], worst=0, cost=0, losses=&losses[0],
                                   largest_losses=&largest[0], cells=&cells[0], cell_count=0)

    def set_norm(self, int squarings):
        """Count the p-norm of the groups' means, where p = 2 ** `squarings`; or with 0, the largest again."""
        self.state.groups.squarings = squarings
        add_up(&self.state)

    def set_costs(self, const double[::1] weights, scales, bint squared, double floor, double cap):
        """Set the weight and the scale of each of the strips' rows, and what a scaled distance costs."""
        cdef const int64_t[::1] order = self.strips.order
        cdef double[::1] lane_scales = scales[self.strips.order]
        cdef int64_t i
        self.costs = lane_scales
        self.state.rule = CostRule(squared=squared, floor=floor, cap=cap, scales=&lane_scales[0], clips=NULL)
        for i in range(self.state.n):
            self.state.lanes[i].weight = weights[order[i]]
            update_costs(&self.state, i)
        add_up(&self.state)

    def clip_costs(self, bint squared, scales, origins):
        """Charge each row the change in its scaled distance (or its square) from its origin, up to ±1."""
        cdef double[:, ::1] clips = np.column_stack([scales, origins])[self.strips.order]
        cdef int64_t i
        self.costs = clips
        self.state.rule = CostRule(squared=squared, floor=0, cap=1, scales=NULL, clips=<Clip*>&clips[0, 0])
        for i in range(self.state.n):
            self.state.lanes[i].weight = 1
            update_costs(&self.state, i)
        add_up(&self.state)

    def place(self, chosen):
        """Put these sites in the slots."""
        self.slots[:] = chosen
        with nogil:
            status = start_over(&self.state, &self.run.control)
        self.run.finish(status)

    def descend(self, const int64_t[::1] order, int64_t most, bint repairing=False):
        """Swap in sites from `order` while that saves, up to about `most`. Returns how many it tried.

        If `repairing`, which needs penalties, it makes only swaps that lower those.
        """
        self.state.repairing = repairing
        cdef int64_t tried = 0
        cdef int status = OK
        if order.shape[0]:
            with nogil:
                add_up(&self.state)
                status = descend(&self.state, &order[0], order.shape[0], most, &tried, &self.run.control)
        self.run.finish(status)
        return tried

    def distances(self, bint second=False):
        """From each of the strips' rows to its nearest centre, or to its second nearest."""
        cdef const double* raw = self.state.second if second else self.state.first
        cdef const int64_t[::1] order = self.strips.order
        cdef double[::1] out = np.empty(self.state.n)
        cdef int64_t i
        for i in range(self.state.n):
            out[order[i]] = distance_of(self.state.view, raw[i])
        return out.base

    def labels(self):
        """The slot of each row's nearest centre; 0 if it reaches none."""
        cdef const int64_t[::1] order = self.strips.order
        cdef int64_t[::1] out = np.empty(self.state.n, np.int64)
        cdef int64_t i
        for i in range(self.state.n):
            out[order[i]] = self.state.lanes[i].label
        return out.base

    def distances_from(self, int64_t point):
        """From a point of the geometry to every site of the pool."""
        cdef double[::1] out = np.empty(self.state.pool.count)
        cdef int64_t site
        with nogil:
            for site in range(out.shape[0]):
                out[site] = site_distance(self.state.view.space, point, &self.state.pool, site)
        return out.base

    @property
    def chosen(self):
        return self.slots.copy()

    @property
    def cost(self):
        return self.state.cost

    def cost_to_beat(self, double share):
        """The cost less this share of it; but of what the unreached pay, which dwarfs the rest, less only rounding."""
        return self.state.cost - share * (self.state.cost - self.state.stranding) - LOSS_ROUNDING * self.state.stranding

    @property
    def penalty(self):
        return self.state.penalty
