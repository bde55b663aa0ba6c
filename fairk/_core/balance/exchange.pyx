"""A local search over whole points that differ in their people: first to meet the bounds, then to lower the cost.

A move is a short ejection chain (Yagiura, Ibaraki and Glover, INFORMS Journal on Computing, 2004): a cluster takes
in one point and sends out another, and either may be left out. It is judged by a Lagrangian of the linear program.
Each point pays its reduced cost; each cluster pays the multiplier of a row for the room that it leaves under it, and
a weight for what it misses it by. While every row is met, that is the cost less a constant, and since no term is
negative most moves can be dismissed unseen. At a dead end the missed rows gain weight, as in `rebalance`.
The search is a heuristic: its failure proves nothing.
"""

from libc.math cimport fabs
from libc.stdint cimport int64_t, uint64_t

from fairk._core.balance.breakout cimport draw, uneven_growth
from fairk._core.balance.settings cimport EXCHANGE_PATIENCE, HEAVIEST, LEAST_MISS, LEAST_SAVING, MOST_TRIAL_STEPS
from fairk._core.runtime.control cimport OK, Run, check

import numpy as np

cdef enum:
    NONE = -1  # in place of a point or a route


cdef struct Move:  # two routes that are taken together
    int64_t arriving
    int64_t leaving
    double change  # in the Lagrangian


cdef class Exchanger:
    """Moves some points along `routes`, so that the clusters' tallies meet `rows`. See `packing.Routes` and `Rows`.

    `weight` is what missing a row by one costs at first, beyond its multiplier.
    """

    cdef Run run
    cdef uint64_t state
    cdef int64_t k, frozen, recorded, queued
    cdef readonly int64_t effort  # what is left of it
    cdef bint recording
    cdef double first_weight, tolerance, total
    # The routes, by point and by end.
    cdef const double[:, ::1] people
    cdef const int64_t[::1] point, end, point_starts, by_end, end_starts
    cdef const double[::1] cost, reduced
    cdef int64_t[::1] taken
    # The rows.
    cdef const int64_t[::1] row_tally, first, last
    cdef const double[::1] sign, factor
    cdef const double[:, ::1] limit, multiplier
    cdef double[:, ::1] tally, weight
    cdef double[::1] charge, trial_tally
    cdef unsigned char[::1] is_missed, is_queued
    cdef int64_t unmet
    # Scratch: the clusters to look at, the routes into and out of one of them, and a trial's earlier routes.
    cdef int64_t[::1] queue, arrivals, departures
    cdef double[::1] arrival_changes, departure_changes
    cdef int64_t[MOST_TRIAL_STEPS + 2] undo_log

    def __cinit__(self, routes, rows, double weight, Run run):
        self.run, self.state, self.k, self.frozen = run, 1, len(rows.tallies), NONE
        self.people, self.point, self.end = routes.people, routes.points, routes.ends
        self.cost, self.reduced, self.taken = routes.costs, routes.reduced, np.array(routes.taken)
        self.point_starts = np.searchsorted(routes.points, np.arange(len(routes.taken) + 1))
        self.by_end = np.argsort(routes.ends, kind="stable")
        self.end_starts = np.append(0, np.bincount(routes.ends, minlength=self.k).cumsum())
        self.row_tally, self.sign, self.factor = rows.columns, rows.signs, rows.factors
        self.first, self.last, self.limit, self.multiplier = rows.first, rows.last, rows.limits, rows.multipliers
        self.tally, self.tolerance = np.array(rows.tallies, order="C"), rows.tolerance
        self.first_weight, self.weight = weight, np.full(rows.limits.shape, weight)
        self.charge, self.trial_tally = np.zeros(self.k), np.empty(self.tally.shape[1])
        self.is_missed, self.is_queued = np.zeros((2, self.k), np.uint8)
        self.queue = np.empty(self.k, np.int64)
        self.arrivals, self.departures = np.empty((2, len(routes.ends)), np.int64)
        self.arrival_changes, self.departure_changes = np.empty((2, len(routes.ends)))
        for cluster in range(self.k):
            self.update(cluster)

    @property
    def ends(self):
        """The cluster of each point that has routes."""
        return np.asarray(self.end)[self.taken]

    def repair(self, int64_t patience, int64_t effort):
        """Try to meet the rows. It gives up after `patience` dead ends with no new low in clusters unmet.

        It also does when `effort`, which counts the rows and the pairs of routes that are looked at, is spent.
        """
        self.effort = effort
        with nogil:
            status = self.run_repair(patience)
        self.run.finish(status)
        return not self.unmet

    def perturb(self, int64_t trials, int64_t effort):
        """With the rows met, `trials` times: force a route and repair; keep the outcome only if it costs no more."""
        cdef int status = OK
        self.effort = effort
        self.weight[:, :] = self.first_weight
        with nogil:
            while status == OK and trials > 0 and self.effort > 0:
                status = self.trial()
                trials -= 1
        self.run.finish(status)

    cdef inline double excess(self, int64_t cluster, int64_t row, const double* tally) noexcept nogil:
        """By how much these tallies are over one of a cluster's rows."""
        cdef double reference = 0
        cdef int64_t column
        for column in range(self.first[row], self.last[row]):
            reference = max(reference, tally[column])
        return self.sign[row] * tally[self.row_tally[row]] + self.factor[row] * reference - self.limit[cluster, row]

    cdef double charge_with(self, int64_t cluster, int64_t gained, int64_t lost) noexcept nogil:
        """What a cluster would pay for its rows with one point more and another less."""
        cdef double* tally = &self.trial_tally[0]
        cdef int64_t column, row
        cdef double over, total = 0
        for column in range(self.tally.shape[1]):
            tally[column] = self.tally[cluster, column]
            if gained != NONE:
                tally[column] += self.people[gained, column]
            if lost != NONE:
                tally[column] -= self.people[lost, column]
        for row in range(self.sign.shape[0]):
            over = self.excess(cluster, row, tally)
            if over > self.tolerance:
                total += self.weight[cluster, row] * (over + LEAST_MISS)
            else:
                total -= self.multiplier[cluster, row] * over
        self.effort -= self.sign.shape[0] + self.tally.shape[1]
        return total

    cdef void update(self, int64_t cluster) noexcept nogil:
        """Recompute a cluster's charge after its tallies or weights changed, and queue it to be looked at."""
        cdef int64_t row
        cdef bint is_missed = False
        for row in range(self.sign.shape[0]):
            is_missed |= self.excess(cluster, row, &self.tally[cluster, 0]) > self.tolerance
        self.unmet += is_missed - self.is_missed[cluster]
        self.is_missed[cluster], self.charge[cluster] = is_missed, self.charge_with(cluster, NONE, NONE)
        if not self.is_queued[cluster]:
            self.is_queued[cluster], self.queue[self.queued] = True, cluster
            self.queued += 1

    cdef void take(self, int64_t route) noexcept nogil:
        """Move a route's point to its end."""
        cdef int64_t point = self.point[route], before = self.taken[point], column
        for column in range(self.tally.shape[1]):
            self.tally[self.end[before], column] -= self.people[point, column]
            self.tally[self.end[route], column] += self.people[point, column]
        self.taken[point] = route
        self.total += self.cost[route] - self.cost[before]
        self.update(self.end[before])
        self.update(self.end[route])
        if self.recording:
            self.undo_log[self.recorded] = before
            self.recorded += 1

    cdef inline double loss(self, int64_t route) noexcept nogil:
        """The rise in its point's reduced cost."""
        return self.reduced[route] - self.reduced[self.taken[self.point[route]]]

    cdef inline double relief(self, int64_t cluster) noexcept nogil:
        """What a move saves by ending a cluster's present charge, less an allowance for rounding.

        Weights grow without limit, and the last bits of a huge charge would let a move and its reverse both gain.
        """
        return self.charge[cluster] - LEAST_SAVING * fabs(self.charge[cluster])

    cdef Move best_move(self, int64_t cluster) noexcept nogil:
        """The best move through a cluster, or one with no routes if none lowers the Lagrangian."""
        cdef double own = self.relief(cluster), change
        cdef Move best = Move(arriving=NONE, leaving=NONE, change=-LEAST_SAVING * self.first_weight)
        cdef int64_t place, route, point, other, arriving = 0, leaving = 0, one, two, source
        # Each route by itself, noting what it changes outside this cluster.
        for place in range(self.end_starts[cluster], self.end_starts[cluster + 1]):
            route = self.by_end[place]
            point = self.point[route]
            if point == self.frozen:
                continue
            if self.taken[point] != route:
                other = self.end[self.taken[point]]
                change = self.loss(route) + self.charge_with(other, NONE, point) - self.relief(other)
                self.arrivals[arriving], self.arrival_changes[arriving] = route, change
                arriving += 1
                self.consider(&best, route, NONE, change - own, cluster)
                continue
            for route in range(self.point_starts[point], self.point_starts[point + 1]):
                other = self.end[route]
                if other != cluster:
                    change = self.loss(route) + self.charge_with(other, point, NONE) - self.relief(other)
                    self.departures[leaving], self.departure_changes[leaving] = route, change
                    leaving += 1
                    self.consider(&best, NONE, route, change - own, cluster)
        for one in range(arriving):
            point = self.point[self.arrivals[one]]
            source = self.end[self.taken[point]]
            for two in range(leaving):
                route = self.departures[two]
                change = self.arrival_changes[one] + self.departure_changes[two] - own
                if self.end[route] == source:  # a swap
                    change = self.loss(self.arrivals[one]) + self.loss(route) - self.relief(source) - own
                    if change < best.change:
                        change += self.charge_with(source, self.point[route], point)
                if change < best.change:
                    self.consider(&best, self.arrivals[one], route, change, cluster)
        self.effort -= arriving * leaving
        return best

    cdef inline void consider(self, Move* best, int64_t arriving, int64_t leaving, double change,
                              int64_t cluster) noexcept nogil:
        """Keep a move if it is the best so far. `change` leaves out what the cluster will pay afterwards."""
        if change >= best.change:
            return
        change += self.charge_with(cluster, NONE if arriving == NONE else self.point[arriving],
                                   NONE if leaving == NONE else self.point[leaving])
        if change < best.change:
            best[0] = Move(arriving=arriving, leaving=leaving, change=change)

    cdef inline bint can_go_on(self) noexcept nogil:
        return self.effort > 0 and self.recorded < MOST_TRIAL_STEPS

    cdef int descend(self) noexcept nogil:
        """Take the best move through each queued cluster, until none is left. Returns a status."""
        cdef int64_t cluster, place
        cdef int status = OK
        cdef Move move
        while status == OK and self.queued and self.can_go_on():
            place = draw(&self.state, self.queued)
            self.queued -= 1
            cluster, self.queue[place] = self.queue[place], self.queue[self.queued]
            self.is_queued[cluster] = False
            move = self.best_move(cluster)
            if move.arriving != NONE:
                self.take(move.arriving)
            if move.leaving != NONE:
                self.take(move.leaving)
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
                        self.weight[cluster, row] *= uneven_growth(&self.state)
                        left = 0 if self.weight[cluster, row] > HEAVIEST else left
                self.update(cluster)
            status = self.descend()
        return status

    cdef int trial(self) noexcept nogil:
        """One trial of `perturb`. Its moves are recorded, to be undone if it fails. Returns a status."""
        cdef int64_t route = draw(&self.state, self.end.shape[0]), position, before
        cdef bint failed
        cdef int status
        if self.taken[self.point[route]] == route:
            return OK
        self.recording, self.frozen, self.total = True, self.point[route], 0
        self.take(route)
        status = self.run_repair(EXCHANGE_PATIENCE)
        self.recording, self.frozen, failed = False, NONE, self.unmet or not self.total <= 0
        for position in range(self.recorded - 1, -1, -1):
            before = self.undo_log[position]
            self.weight[self.end[before], :] = self.first_weight
            self.weight[self.end[self.taken[self.point[before]]], :] = self.first_weight
            if failed:
                self.take(before)
        while self.queued:
            self.queued -= 1
            self.is_queued[self.queue[self.queued]] = False
        self.recorded = 0
        return status
