"""The swap search for covering, with simulated annealing as its way out of a local optimum.

A step takes a site, half the time one that an uncovered point could use, and finds the open sites that are best closed
to pay for it: with equal costs, one. The swap is made unless it loses more than a random allowance, which shrinks as
the temperature falls. Each point keeps only a count of the open sites that cover it, so a step costs one column.

Whenever a plan leaves no more than can be spared, it is kept, and the budget falls to just under its cost.

Weights must be whole numbers that add up to less than 2^53, so that their sums are exact.
"""

from libc.math cimport INFINITY, ldexp, log
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from fairk._core.coverage.lists cimport lists_of
from fairk._core.geometry.sparse cimport Compressed, length_of_line
from fairk._core.runtime.control cimport OK, Run, check
from fairk._core.runtime.random cimport Random, next_below, next_word

import numpy as np

cdef enum:
    BATCH = 64  # steps at one temperature

cdef double JUST_UNDER = 1 - 1e-9

cdef enum:  # the two entries before the sites' in a table of losses
    UNCOVERED = -1  # the weight that no open site covers
    SHARED = -2  # and that several do

cdef struct Point:
    int64_t weight
    int32_t covers  # how many open sites cover it
    int32_t owners  # the exclusive or of those sites, which for one is that site
    int32_t account  # where its weight is counted in a table of losses
    int32_t is_listed

cdef struct State:
    Compressed by_point
    Compressed by_site
    int64_t sites
    const double* costs
    double budget
    double spare  # negative if the budget is to stay as it is
    double price  # the weight that a unit of cost is taken to be worth
    int64_t* plan  # the open sites, in no order
    int64_t size
    double spent
    uint8_t* is_open
    Point* points
    int64_t* listed  # the uncovered points, among others that were so once
    int64_t listed_count
    int64_t* losses  # for each open site, the weight that only it covers
    int64_t* changes  # the same if the site of a step were open too
    int64_t* best  # the best plan so far
    int64_t best_size
    double least_left
    Random random


cdef inline void count_site(State* state, int64_t site, int sign) noexcept nogil:
    """Count a site as open, or with sign -1 as closed. The loop has no branch, since none could be predicted."""
    cdef int64_t stored, row, count = state.listed_count
    cdef int64_t* losses = state.losses
    cdef int64_t* listed = state.listed
    cdef const int32_t* rows = state.by_site.indices
    cdef Point* points = state.points
    cdef Point point
    state.is_open[site] = sign > 0
    state.spent += sign * state.costs[site]
    for stored in range(state.by_site.starts[site], state.by_site.starts[site + 1]):
        row = rows[stored]
        point = points[row]
        losses[point.account] -= point.weight
        point.covers, point.owners = point.covers + sign, point.owners ^ <int32_t>site
        point.account = (point.covers == 1) * (point.owners - SHARED) + (point.covers == 0) + SHARED
        losses[point.account] += point.weight
        if sign < 0:
            listed[count] = row
            count += (point.covers == 0) & (1 - point.is_listed)
            point.is_listed |= point.covers == 0
        points[row] = point
    state.listed_count = count


cdef void open_site(State* state, int64_t site) noexcept nogil:
    state.plan[state.size] = site
    state.size += 1
    count_site(state, site, 1)


cdef void close_from(State* state, int64_t kept) noexcept nogil:
    """Close all but the first `kept` sites of the plan."""
    while state.size > kept:
        state.size -= 1
        count_site(state, state.plan[state.size], -1)


cdef int64_t make_room(State* state, const int64_t* losses, double cost) noexcept nogil:
    """Move to the end of the plan the sites that lose least for what they free, until the others leave room for this
    cost. Returns how many those others are."""
    cdef int64_t slot, site, worst, kept = state.size
    cdef double least, excess = state.spent + cost - state.budget
    while excess > 0 and kept:
        worst, least = 0, INFINITY
        for slot in range(kept):
            site = state.plan[slot]
            if losses[site] < least * state.costs[site]:
                worst, least = slot, losses[site] / state.costs[site]
        kept -= 1
        state.plan[worst], state.plan[kept] = state.plan[kept], state.plan[worst]
        excess -= state.costs[state.plan[kept]]
    return kept


cdef int64_t uncovered_point(State* state) noexcept nogil:
    """One at random. There must be one. The covered points that are drawn on the way leave the list."""
    cdef int64_t place, point
    while True:
        place = next_below(&state.random, state.listed_count)
        point = state.listed[place]
        if not state.points[point].covers:
            return point
        state.listed_count -= 1
        state.listed[place], state.points[point].is_listed = state.listed[state.listed_count], False


cdef int64_t next_site(State* state) noexcept nogil:
    """A site that an uncovered point could use, or any site: moving the other centres makes room for it."""
    if not state.losses[UNCOVERED] or next_word(&state.random) & 1:
        return next_below(&state.random, state.sites)
    cdef int64_t point = uncovered_point(state)
    cdef int64_t choice = next_below(&state.random, length_of_line(&state.by_point, point))
    return state.by_point.indices[state.by_point.starts[point] + choice]


cdef void step(State* state, double temperature) noexcept nogil:
    cdef int64_t slot, stored, kept, site = next_site(state)
    cdef const Point* point
    cdef int64_t* changes = state.changes
    if state.is_open[site] or state.costs[site] > state.budget:
        return
    changes[UNCOVERED] = changes[SHARED] = 0
    for slot in range(state.size):
        changes[state.plan[slot]] = state.losses[state.plan[slot]]
    for stored in range(state.by_site.starts[site], state.by_site.starts[site + 1]):
        point = &state.points[state.by_site.indices[stored]]
        changes[point.account] -= point.weight
    cdef double gain = -changes[UNCOVERED] - state.price * state.costs[site]
    kept = make_room(state, changes, state.costs[site])
    for slot in range(kept, state.size):  # an estimate, if they are several and share points
        gain += state.price * state.costs[state.plan[slot]] - changes[state.plan[slot]]
    if gain > temperature * log(ldexp((next_word(&state.random) >> 11) + 1, -53)):
        close_from(state, kept)
        open_site(state, site)


cdef void keep_if_best(State* state) noexcept nogil:
    cdef double left = state.losses[UNCOVERED]
    if left <= state.spare or (state.spare < 0 and left < state.least_left):
        state.best_size, state.least_left = state.size, left
        memcpy(state.best, state.plan, state.size * sizeof(int64_t))
    if left <= state.spare:
        state.budget = state.spent * JUST_UNDER
        close_from(state, make_room(state, state.losses, 0))


cdef class Annealing:
    """A plan among the columns of a CSC array `by_site` with no empty row, which is also given as a CSR array.

    The indices are int32. The plan starts as the distinct columns `start`.
    """

    cdef State state
    cdef Run run
    cdef object owners, plans, of_sites

    def __cinit__(self, by_site, by_point, weights, const double[::1] costs, start, const uint64_t[::1] seed, Run run):
        cdef State* state = &self.state
        cdef int64_t point, n = len(weights), m = costs.shape[0]
        cdef int64_t[:, ::1] points = np.empty((n, sizeof(Point) // 8), np.int64), plans = np.empty((2, m), np.int64)
        cdef int64_t[:, ::1] of_sites = np.zeros((2, m - SHARED), np.int64)
        cdef int64_t[::1] listed = np.arange(n + 1, dtype=np.int64), whole = np.asarray(weights, np.int64)
        cdef uint8_t[::1] is_open = np.zeros(m, np.uint8)
        site_starts, point_starts = by_site.indptr.astype(np.int64), by_point.indptr.astype(np.int64)
        self.run, self.plans, self.of_sites = run, plans.base, of_sites.base
        self.owners = by_site, by_point, site_starts, point_starts, costs, points, listed, is_open
        state.by_site, state.by_point = lists_of(site_starts, by_site.indices), lists_of(point_starts, by_point.indices)
        state.sites, state.costs, state.is_open = m, &costs[0], &is_open[0]
        state.plan, state.best = &plans[0, 0], &plans[1, 0]
        state.points, state.listed, state.listed_count = <Point*>&points[0, 0], &listed[0], n
        state.losses, state.changes = &of_sites[0, -SHARED], &of_sites[1, -SHARED]
        memcpy(state.random.state, &seed[0], sizeof(Random))
        for point in range(n):
            state.points[point] = Point(weight=whole[point], covers=0, owners=0, account=UNCOVERED, is_listed=True)
            state.losses[UNCOVERED] += whole[point]
        for site in start:
            open_site(state, site)

    @property
    def losses(self):
        """For each site, the weight that it alone covers: 0 if it is closed."""
        return self.of_sites[0, -SHARED:].astype(np.float64)

    def cool(self, double budget, double spare, double price, double hottest, double coldest, int64_t steps):
        """Anneal, and return the best plan met: the cheapest that leaves at most `spare` uncovered, or if that is
        negative, the one within the budget that leaves least."""
        cdef State* state = &self.state
        cdef int64_t batch, _step, batches = steps // BATCH + 1
        cdef double temperature
        cdef int status = OK
        state.budget, state.spare, state.price, state.least_left = budget, spare, price, INFINITY
        with nogil:
            for batch in range(batches):
                temperature = hottest * (coldest / hottest) ** (<double>batch / batches)
                for _step in range(BATCH):
                    keep_if_best(state)
                    step(state, temperature)
                status = check(&self.run.control)
                if status or (spare < 0 and state.least_left == 0):
                    break
        self.run.finish(status)
        return self.plans[1, :state.best_size].copy()
