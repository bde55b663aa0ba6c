"""The local search over whole points: first to meet the bounds, then to lower the cost.

A move is an ejection chain (Yagiura, Ibaraki and Glover, INFORMS Journal on Computing, 2004). A cluster sends a point
to a second, which may send one of its own to a third, and so on, perhaps back to the first. Read the other way, the
first cluster takes a point in. Chains are grown cheapest first, as in Dijkstra's search.

A chain is judged by a Lagrangian of the linear program. Each point pays its reduced cost. Each cluster pays the
multiplier of a row for the room that it leaves under it, and a weight for what it misses it by. While every row is
met, that is the cost less a constant, and since no term is negative most chains can be dismissed unseen. Where no
chain lowers it, the missed rows gain weight, as in Morris's breakout method (AAAI 1993).

The search is a heuristic: its failure proves nothing. Its random choices have a fixed seed, so its results repeat.
"""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport free, malloc

from fairk._core.balance.settings cimport (
    HEAVIEST, LEAST_GROWTH, LEAST_MISS, LEAST_SAVING, LONGER_CHAINS, MOST_TRIAL_STEPS, TRIAL_PATIENCE,
    TRIALS_PER_ROUTE,
)
from fairk._core.runtime.control cimport NO_MEMORY, OK, Run, check
from fairk._core.runtime.heap cimport Entry, Heap, pop, push

import numpy as np

cdef enum:
    NONE = -1  # in place of a point, a route or a link


cdef struct Link:  # the last move of a chain
    int64_t route
    int64_t parent  # the link before it
    int64_t first  # the route of the chain's first move
    double length  # the change in the Lagrangian, but for the charges of the clusters at the chain's two ends


cdef class ChainSearch:
    """Moves some points along `routes`, so that the clusters' tallies meet `rows`. See `search.Routes` and `Rows`.

    `weight` is what missing a row by one costs at first, beyond its multiplier.
    """

    cdef Run run
    cdef uint64_t state
    cdef int64_t k, effort
    cdef double first_weight, tolerance
    # The points, and their routes by point and by end. A cell is the routes that change one cluster alike.
    cdef bint is_by_count
    cdef int64_t families
    cdef const double[:, ::1] make_ups
    cdef const int64_t[::1] kind, point, end, cell, point_starts, by_end, end_starts
    cdef const double[::1] mass, cost, reduced
    cdef int64_t[::1] taken
    # The rows.
    cdef const int64_t[::1] row_tally, first, last
    cdef const double[::1] sign, factor
    cdef const double[:, ::1] limit, multiplier
    cdef double[:, ::1] tally, weight
    cdef double[::1] charge, trial_tally
    cdef unsigned char[::1] is_missed
    cdef int64_t unmet
    # What a cell's cluster would be charged with a point fewer or more, as of a version of that cluster.
    cdef double[:, ::1] charged
    cdef int64_t[:, ::1] charged_at
    cdef int64_t[::1] version
    # The clusters whose chains are still to be looked at.
    cdef int64_t[::1] queue
    cdef unsigned char[::1] is_queued
    cdef int64_t queued
    cdef bint only_repairs  # whether those that meet their rows are passed over
    # One search for a chain. It keeps the shortest into each cell, and marks the clusters of the one being grown.
    cdef int64_t start, searches, extensions
    cdef bint outward
    cdef Link* links
    cdef int64_t link_count, link_room
    cdef Heap frontier
    cdef double[::1] shortest
    cdef int64_t[::1] reached_in, passed_in
    cdef Link best  # with the whole change as its length
    # One trial: the point that it forces, the routes that it has left, and its change in cost.
    cdef int64_t frozen, recorded
    cdef int64_t[::1] undo_log
    cdef double trial_cost

    def __cinit__(self, routes, rows, double weight, Run run):
        self.run, self.state, self.k, self.frozen = run, 1, len(rows.tallies), NONE
        self.make_ups, self.kind, self.mass = routes.make_ups, routes.kinds, routes.masses
        self.point, self.end, self.taken = routes.points, routes.ends, np.array(routes.taken)
        self.cost, self.reduced, self.is_by_count = routes.costs, routes.reduced, routes.is_by_count
        # Where points of one type are alike, a chain keeps to one type, so that it changes only its two ends.
        self.families = len(routes.make_ups) if routes.is_by_count else 1
        keys = routes.ends * self.families + (routes.kinds[routes.points] if routes.is_by_count else 0)
        self.cell = keys if routes.is_by_count else np.arange(len(keys))
        cells = self.k * self.families if routes.is_by_count else len(keys)
        self.point_starts = np.searchsorted(routes.points, np.arange(len(routes.taken) + 1))
        self.by_end = np.argsort(keys, kind="stable")
        self.end_starts = np.append(0, np.bincount(keys, minlength=self.k * self.families).cumsum())

        self.row_tally, self.sign, self.factor = rows.columns, rows.signs, rows.factors
        self.first, self.last, self.limit, self.multiplier = rows.first, rows.last, rows.limits, rows.multipliers
        self.tally, self.tolerance = np.array(rows.tallies, order="C"), rows.tolerance
        self.first_weight, self.weight = weight, np.empty(rows.limits.shape)
        self.charge, self.trial_tally = np.zeros(self.k), np.empty(self.tally.shape[1])
        self.is_missed, self.is_queued = np.zeros((2, self.k), np.uint8)
        self.charged, self.charged_at = np.empty((cells, 2)), np.zeros((cells, 2), np.int64)
        self.version, self.queue, self.passed_in = np.zeros((3, self.k), np.int64)
        self.shortest, self.reached_in = np.empty(cells), np.zeros(cells, np.int64)
        self.undo_log = np.empty(MOST_TRIAL_STEPS + self.k, np.int64)
        self.link_room = 4 * len(keys) + 1
        self.links = <Link*>malloc(self.link_room * sizeof(Link))
        self.frontier.entries = <Entry*>malloc(self.link_room * sizeof(Entry))
        if self.links == NULL or self.frontier.entries == NULL:
            run.finish(NO_MEMORY)
        self.reset_weights(weight)

    def __dealloc__(self):
        free(self.links)
        free(self.frontier.entries)

    @property
    def ends(self):
        """The cluster of each point that has routes."""
        return np.asarray(self.end)[self.taken]

    def repair(self, int64_t patience, int64_t effort):
        """Try to meet the rows, and return whether they are met.

        It gives up after `patience` dead ends with no new low in clusters unmet. It also does when `effort`, which
        counts the rows and the routes that are looked at, is spent.
        """
        self.effort, self.only_repairs = effort, True
        with nogil:
            status = self.run_repair(patience)
        self.run.finish(status)
        return not self.unmet

    def improve(self, int64_t effort, int64_t trial_effort):
        """With the rows met, take the chains that keep them so and save cost, within `effort`.

        Then, within `trial_effort`: force a route and repair, and keep the outcome only if it costs no more.
        """
        cdef int64_t trials = TRIALS_PER_ROUTE * self.end.shape[0]
        self.effort, self.only_repairs = effort, False
        with nogil:
            self.reset_weights(INFINITY)
            status = self.descend()
            self.reset_weights(self.first_weight)
            self.clear_queue()
            self.effort = trial_effort
            while status == OK and trials > 0 and self.effort > 0:
                status = self.trial()
                trials -= 1
        self.run.finish(status)

    cdef inline int64_t draw(self, int64_t count) noexcept nogil:
        """A number under `count`."""
        self.state = self.state * 6364136223846793005ULL + 1442695040888963407ULL
        return (self.state >> 33) % count

    cdef inline double excess(self, int64_t cluster, int64_t row, const double* tally) noexcept nogil:
        """By how much these tallies are over one of a cluster's rows."""
        cdef double reference = 0
        cdef int64_t column
        for column in range(self.first[row], self.last[row]):
            reference = max(reference, tally[column])
        return self.sign[row] * tally[self.row_tally[row]] + self.factor[row] * reference - self.limit[cluster, row]

    cdef inline void add(self, double* tally, int64_t point, double times) noexcept nogil:
        """Add a point to some tallies, the last of which counts points."""
        cdef int64_t column, width = self.make_ups.shape[1]
        cdef const double* make_up = &self.make_ups[self.kind[point], 0]
        cdef double mass = times * self.mass[point]
        for column in range(width):
            tally[column] += mass * make_up[column]
        tally[width] += times

    cdef double charge_with(self, int64_t cluster, int64_t gained, int64_t lost) noexcept nogil:
        """What a cluster would pay for its rows with one point more and another less."""
        cdef double* tally = &self.trial_tally[0]
        cdef int64_t column, row
        cdef double over, total = 0
        for column in range(self.tally.shape[1]):
            tally[column] = self.tally[cluster, column]
        if gained != NONE:
            self.add(tally, gained, 1)
        if lost != NONE:
            self.add(tally, lost, -1)
        for row in range(self.sign.shape[0]):
            over = self.excess(cluster, row, tally)
            if over > self.tolerance:
                total += self.weight[cluster, row] * (over + LEAST_MISS)
            else:
                total -= self.multiplier[cluster, row] * over
        self.effort -= self.sign.shape[0] + self.tally.shape[1]
        return total

    cdef inline double relief(self, int64_t cluster) noexcept nogil:
        """What a chain saves by ending a cluster's present charge, less an allowance for rounding.

        Weights grow without limit, and the last bits of a huge charge would let a chain and its reverse both gain.
        """
        return self.charge[cluster] - LEAST_SAVING * fabs(self.charge[cluster])

    cdef inline double rise(self, int64_t route, bint arrives) noexcept nogil:
        """The rise in one cluster's charge if a point takes this route: that of its end, or else of its home."""
        cdef int64_t point = self.point[route], at = route if arrives else self.taken[point]
        cdef int64_t cluster = self.end[at], cell = self.cell[at], side = arrives
        if self.charged_at[cell, side] != self.version[cluster]:
            self.charged_at[cell, side] = self.version[cluster]
            self.charged[cell, side] = self.charge_with(cluster, point if arrives else NONE, NONE if arrives else point)
        return self.charged[cell, side] - self.relief(cluster)

    cdef inline double rise_between(self, int64_t cluster, int64_t earlier, int64_t later) noexcept nogil:
        """The rise in the charge of a cluster at which one route of the chain ends and the next begins."""
        if self.is_by_count:
            return 0
        if self.outward:
            return self.charge_with(cluster, self.point[earlier], self.point[later]) - self.relief(cluster)
        return self.charge_with(cluster, self.point[later], self.point[earlier]) - self.relief(cluster)

    cdef void update(self, int64_t cluster) noexcept nogil:
        """Recompute a cluster's charge after its tallies or weights changed, and queue it to be looked at."""
        cdef int64_t row
        cdef bint is_missed = False
        for row in range(self.sign.shape[0]):
            is_missed |= self.excess(cluster, row, &self.tally[cluster, 0]) > self.tolerance
        self.unmet += is_missed - self.is_missed[cluster]
        self.is_missed[cluster], self.charge[cluster] = is_missed, self.charge_with(cluster, NONE, NONE)
        self.version[cluster] += 1
        if not self.is_queued[cluster]:
            self.is_queued[cluster], self.queue[self.queued] = True, cluster
            self.queued += 1

    cdef void reset_weights(self, double weight) noexcept nogil:
        cdef int64_t cluster
        self.weight[:, :] = weight
        for cluster in range(self.k):
            self.update(cluster)

    cdef void clear_queue(self) noexcept nogil:
        while self.queued:
            self.queued -= 1
            self.is_queued[self.queue[self.queued]] = False

    cdef void take(self, int64_t route) noexcept nogil:
        """Move a route's point to its end."""
        cdef int64_t point = self.point[route], before = self.taken[point]
        self.add(&self.tally[self.end[before], 0], point, -1)
        self.add(&self.tally[self.end[route], 0], point, 1)
        self.taken[point] = route
        self.trial_cost += self.cost[route] - self.cost[before]
        self.update(self.end[before])
        self.update(self.end[route])
        if self.frozen != NONE:
            self.undo_log[self.recorded] = before
            self.recorded += 1

    cdef inline int64_t far_side(self, int64_t route) noexcept nogil:
        """The route that a point takes or leaves at the cluster to which this route leads the chain."""
        return route if self.outward else self.taken[self.point[route]]

    cdef inline double hope(self, int64_t first) noexcept nogil:
        """The least that the starting cluster's charge can rise by, in a chain that has this first route."""
        return self.rise(first, not self.outward) if self.is_by_count else -self.relief(self.start)

    cdef inline void try_link(self, int64_t parent, int64_t cluster, int64_t route) noexcept nogil:
        """Consider the chain that goes on along a route from `cluster`: as it is, and to be grown further."""
        cdef int64_t point = self.point[route], far = self.far_side(route), cell = self.cell[far]
        cdef double taken = self.reduced[self.taken[point]], change, hoped
        cdef Link link = Link(route=route, parent=parent, first=route, length=self.reduced[route] - taken)
        self.effort -= 1
        if point == self.frozen or self.passed_in[self.end[far]] == self.extensions:
            return
        link.length += LEAST_SAVING * taken
        if parent != NONE:
            link.first = self.links[parent].first
            link.length += self.links[parent].length
        hoped = self.hope(link.first)
        if parent != NONE:
            if link.length + hoped - (0 if self.is_by_count else self.relief(cluster)) >= self.best.length:
                return
            link.length += self.rise_between(cluster, self.links[parent].route, route)
            if link.length + hoped >= self.best.length:
                return
        if self.end[far] == self.start:
            change = link.length + self.rise_between(self.start, route, link.first)
        else:
            change = link.length + self.rise(link.first, not self.outward) + self.rise(route, self.outward)
        if change < self.best.length:
            self.best = Link(route=route, parent=parent, first=link.first, length=change)
        if self.end[far] == self.start or link.length + hoped >= self.best.length or self.link_count == self.link_room:
            return
        if self.reached_in[cell] != self.searches or link.length < self.shortest[cell]:
            self.reached_in[cell], self.shortest[cell], self.links[self.link_count] = self.searches, link.length, link
            push(&self.frontier, Entry(bound=link.length + hoped, rank=self.link_count, node=self.link_count))
            self.link_count += 1

    cdef void extend(self, int64_t parent) noexcept nogil:
        """Try every route by which a chain can go on, or with no `parent` begin."""
        cdef int64_t cluster = self.start, first_family = 0, families = self.families, link = parent
        cdef int64_t place, route, point
        self.extensions += 1
        while link != NONE:  # a chain passes through no cluster twice
            self.passed_in[self.end[self.far_side(self.links[link].route)]] = self.extensions
            link = self.links[link].parent
        if parent != NONE:
            route = self.links[parent].route
            cluster, families = self.end[self.far_side(route)], 1
            first_family = self.kind[self.point[route]] if self.is_by_count else 0
        first_family += cluster * self.families
        for place in range(self.end_starts[first_family], self.end_starts[first_family + families]):
            route = self.by_end[place]
            point = self.point[route]
            if self.taken[point] != route:
                if not self.outward:
                    self.try_link(parent, cluster, route)
            elif self.outward:
                for route in range(self.point_starts[point], self.point_starts[point + 1]):
                    if route != self.taken[point]:
                        self.try_link(parent, cluster, route)

    cdef void take_best_chain(self, int64_t start, bint outward) noexcept nogil:
        """Of the chains that leave a cluster, or else enter it, take the one found to lower the Lagrangian most.

        Every chain of one or two moves is looked at, and the `LONGER_CHAINS` cheapest are grown beyond that.
        """
        cdef int64_t left = LONGER_CHAINS
        cdef Entry entry
        cdef Link link
        self.start, self.outward, self.searches = start, outward, self.searches + 1
        self.link_count = self.frontier.count = 0
        self.best = Link(route=NONE, parent=NONE, first=NONE, length=-LEAST_SAVING * self.first_weight)
        self.extend(NONE)
        while self.frontier.count and self.frontier.entries[0].bound < self.best.length:
            entry = pop(&self.frontier)
            link = self.links[entry.node]
            if link.length == self.shortest[self.cell[self.far_side(link.route)]] and (left or link.parent == NONE):
                left -= link.parent != NONE
                self.extend(entry.node)
        link = self.best
        while link.route != NONE:
            self.take(link.route)
            if link.parent == NONE:
                break
            link = self.links[link.parent]

    cdef inline bint can_go_on(self) noexcept nogil:
        return self.effort > 0 and self.recorded < MOST_TRIAL_STEPS

    cdef int descend(self) noexcept nogil:
        """Take the best chains of the queued clusters, until none is left. Returns a status."""
        cdef int64_t cluster, place
        cdef int status = OK
        cdef bint outward
        while status == OK and self.queued and self.can_go_on():
            place, outward = self.draw(self.queued), self.draw(2)
            self.queued -= 1
            cluster, self.queue[place] = self.queue[place], self.queue[self.queued]
            self.is_queued[cluster] = False
            if self.only_repairs and not self.is_missed[cluster]:
                continue
            self.take_best_chain(cluster, outward)
            if not self.is_queued[cluster]:
                self.take_best_chain(cluster, not outward)
            status = check(&self.run.control)
        return status

    cdef int run_repair(self, int64_t patience) noexcept nogil:
        """The loop of `repair`. Returns a status."""
        cdef int64_t cluster, row, left = patience, fewest = self.k + 1
        cdef int status = self.descend()
        while status == OK and self.unmet and left and self.can_go_on():
            left = patience if self.unmet < fewest else left - 1
            fewest = min(fewest, self.unmet)
            for cluster in range(self.k):
                if not self.is_missed[cluster]:
                    continue
                for row in range(self.sign.shape[0]):
                    if self.excess(cluster, row, &self.tally[cluster, 0]) > self.tolerance:
                        self.weight[cluster, row] *= LEAST_GROWTH + self.draw(64) / 64.0  # so that no cycle repeats
                        left = 0 if self.weight[cluster, row] > HEAVIEST else left
                self.update(cluster)
            status = self.descend()
        return status

    cdef int trial(self) noexcept nogil:
        """One trial of `improve`. Its moves are recorded, to be undone if it fails. Returns a status."""
        cdef int64_t route = self.draw(self.end.shape[0]), position, before, cluster
        cdef bint failed
        cdef int status
        if self.taken[self.point[route]] == route:
            return OK
        self.frozen, self.trial_cost = self.point[route], 0
        self.take(route)
        status = self.run_repair(TRIAL_PATIENCE)
        self.frozen, failed = NONE, self.unmet or not self.trial_cost <= 0
        for position in range(self.recorded - 1, -1, -1):
            before = self.undo_log[position]
            cluster = self.end[self.taken[self.point[before]]]
            self.weight[cluster, :] = self.first_weight
            self.weight[self.end[before], :] = self.first_weight
            if failed:
                self.take(before)
            else:
                self.update(cluster)
                self.update(self.end[before])
        self.clear_queue()
        self.recorded = 0
        return status
