"""A local search over whole cluster x type counts: first to meet the bounds, then to lower the cost.

A step takes one point of a type from one cluster and gives one to another, at the exact cost of the shortest
path between them. `repair` takes the step that removes violation most cheaply. Where none removes any, the
bounds still missed gain weight, as in Morris's breakout method (AAAI 1993), until the violation moves on to a
cluster that can absorb it. The search is a heuristic: its failure proves nothing.
"""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t, uint64_t

from fairk._core.balance.breakout cimport draw, uneven_growth
from fairk._core.balance.settings cimport (
    FORCED_RANGE, FREE_STEP, HEAVIEST, LEAST_REPAIR, LEAST_SAVING, MOST_TRIAL_STEPS, NEARBY, PRICE_TIE,
    TRIAL_PATIENCE,
)
from fairk._core.balance.transport cimport Transport
from fairk._core.runtime.control cimport OK, Run, check

import numpy as np


cdef struct Step:  # one point fewer of a type at `source`, and one more at `end`
    int64_t type_
    int64_t source
    int64_t end
    double score  # lower is better


cdef inline double weighted_miss(double* weights, double short, double over, double tolerance,
                                 double growth) noexcept nogil:
    """What a count misses its lower or upper bound by, times that bound's weight, which first grows."""
    if short <= tolerance and over <= tolerance:
        return 0
    weights[<int>(over > short)] *= growth
    return weights[<int>(over > short)] * max(short, over)


cdef class Rebalancer:
    """Changes (k, types) `counts` under a Rule. A transport, if given, must have them: it prices and follows each step.

    `boxes`, of shape (clusters, 2, groups + 1), are the fewest and most of each group and then of all points.
    The first clusters are held to them in place of the Rule. Bounds that do not move with the counts leave the
    search no local minimum to speak of.
    """

    cdef Transport transport
    cdef Run run
    cdef bint priced, recording
    cdef int64_t k, type_count, group_count, boxed, recorded
    cdef int64_t unmet  # how many clusters miss a bound
    cdef double balance, least_size, slack, tolerance
    cdef uint64_t state
    cdef const int64_t[:, ::1] groups_of
    cdef const int64_t[::1] starts
    cdef const int64_t[:, :, ::1] boxes
    cdef const double[::1] lower, upper, fewest, most, least, lightest, heaviest
    cdef int64_t[:, ::1] count, tally
    cdef int64_t[::1] size
    cdef double[:, ::1] weight  # of the lower and upper bound on each group, and last on the cluster's size
    cdef double[::1] missed
    cdef double[:, :, ::1] after  # [0 or 1, type, cluster]: `missed` with a point fewer or more; -1 if stale
    cdef Step[MOST_TRIAL_STEPS] undo_log

    def __cinit__(self, rule, counts, Transport transport, Run run, boxes=None):
        self.boxed, self.boxes = 0 if boxes is None else len(boxes), boxes
        self.transport, self.priced, self.run, self.state = transport, transport is not None, run, 1
        self.groups_of, self.starts = rule.groups.of_type, rule.groups.starts
        self.lower, self.upper = rule.shares
        self.fewest, self.most = rule.counts
        self.lightest, self.heaviest = map(np.array, rule.loads.repeated(len(counts)))
        self.balance, self.slack = rule.balance, rule.slack
        self.least, self.least_size, self.tolerance = rule.least, rule.least_size, rule.tolerance
        self.k, self.type_count, self.group_count = len(counts), counts.shape[1], len(rule.least)
        self.count = np.array(counts, dtype=np.int64, order="C")
        self.tally, self.size = np.ascontiguousarray(rule.groups.tally(counts)), counts.sum(axis=1)
        self.weight = np.ones((self.k, 2 * self.group_count + 2))
        self.missed, self.after = np.zeros(self.k), np.empty((2, self.type_count, self.k))
        for cluster in range(self.k):
            self.update_violation(cluster)

    @property
    def counts(self):
        return np.array(self.count)

    def repair(self, int64_t patience):
        """Try to meet the bounds, giving up after `patience` dead ends with no new low in clusters unmet."""
        with nogil:
            status = self.run_repair(patience, -1)
        self.run.finish(status)
        return not self.unmet

    def descend(self):
        """From counts that meet the bounds, take every step that keeps them met and saves cost."""
        with nogil:
            status = self.run_descent()
        self.run.finish(status)

    def perturb(self, int64_t trials):
        """`trials` times: force a random short step, repair and descend; keep the outcome only if it is cheaper."""
        cdef int status = OK
        with nogil:
            while status == OK and trials > 0:
                status = self.trial()
                trials -= 1
        self.run.finish(status)

    cdef double violation(self, int64_t cluster, double growth) noexcept nogil:
        """The weighted sum of what a cluster misses its bounds by. Those bounds' weights grow by `growth`."""
        cdef const int64_t* tally = &self.tally[cluster, 0]
        cdef double* weight = &self.weight[cluster, 0]
        cdef int64_t attribute, group, last = self.group_count, size = self.size[cluster]
        cdef double total = 0, largest = 0, short, over
        if cluster < self.boxed:
            for group in range(last + 1):
                over = tally[group] if group < last else size
                short, over = self.boxes[cluster, 0, group] - over, over - self.boxes[cluster, 1, group]
                total += weighted_miss(weight + 2 * group, short, over, 0, growth)
            return total
        for attribute in range(self.starts.shape[0] - 1):
            if self.balance:
                largest = 0
                for group in range(self.starts[attribute], self.starts[attribute + 1]):
                    largest = max(largest, <double>tally[group])
            for group in range(self.starts[attribute], self.starts[attribute + 1]):
                short = max(self.lower[group] * size, self.fewest[group], self.balance * largest) - self.slack
                short = max(short, self.least[group]) - tally[group]
                over = tally[group] - min(self.upper[group] * size, self.most[group]) - self.slack
                total += weighted_miss(weight + 2 * group, short, over, self.tolerance, growth)
        short = max(self.lightest[cluster] - self.slack, self.least_size) - size
        over = size - self.heaviest[cluster] - self.slack
        return total + weighted_miss(weight + 2 * last, short, over, self.tolerance, growth)

    cdef void update_violation(self, int64_t cluster) noexcept nogil:
        """Recompute a cluster's violation, after its counts or weights changed."""
        cdef int64_t type_
        self.unmet -= self.missed[cluster] > 0
        self.missed[cluster] = self.violation(cluster, 1)
        self.unmet += self.missed[cluster] > 0
        for type_ in range(self.type_count):
            self.after[0, type_, cluster] = self.after[1, type_, cluster] = -1

    cdef inline void add(self, int64_t cluster, int64_t type_, int64_t change) noexcept nogil:
        """Change a cluster's count of one type, with its size and tally."""
        cdef int64_t attribute
        self.count[cluster, type_] += change
        self.size[cluster] += change
        for attribute in range(self.groups_of.shape[1]):
            self.tally[cluster, self.groups_of[type_, attribute]] += change

    cdef inline double violation_rise(self, int64_t cluster, int64_t type_, bint gains) noexcept nogil:
        """How much a cluster's violation rises if it gains, or loses, a point of this type."""
        if not gains and self.count[cluster, type_] == 0:
            return INFINITY
        if self.after[<int>gains, type_, cluster] < 0:
            self.add(cluster, type_, 1 if gains else -1)
            self.after[<int>gains, type_, cluster] = self.violation(cluster, 1)
            self.add(cluster, type_, -1 if gains else 1)
        return self.after[<int>gains, type_, cluster] - self.missed[cluster]

    cdef int take(self, Step step) noexcept nogil:
        """Apply a step to the counts and to any transport. Returns a status."""
        self.add(step.source, step.type_, -1)
        self.add(step.end, step.type_, 1)
        self.update_violation(step.source)
        self.update_violation(step.end)
        if self.recording:
            self.undo_log[self.recorded] = step
            self.recorded += 1
        if self.priced:
            return self.transport.shift(step.type_, step.source, step.end)
        return check(&self.run.control)

    cdef void consider(self, Step* best, int64_t cluster, int64_t type_, bint gains,
                       int64_t tries) noexcept nogil:
        """Replace `best` by any better step in which this cluster gains, or loses, a point of this type.

        Up to `tries` clusters are tried as the other end. A step scores its cost over the violation it removes.
        """
        cdef double removed, score, cost = 0, own = -self.violation_rise(cluster, type_, gains)
        cdef int64_t position, other, source, end, first = draw(&self.state, self.k)
        if own <= LEAST_REPAIR * self.missed[cluster]:
            return
        if self.priced:
            self.transport.begin_paths(cluster)
        for position in range(min(tries, self.k)):
            other = self.transport.scan(type_, gains) if self.priced else (first + position) % self.k
            if other < 0:
                return
            removed = own - self.violation_rise(other, type_, not gains)
            if other == cluster or removed <= LEAST_REPAIR * (self.missed[cluster] + self.missed[other]):
                continue
            if self.priced:
                cost = self.transport.price[type_, other] - self.transport.price[type_, cluster]
                cost = self.transport.length[other] + (cost if gains else -cost)
            score = (cost + FREE_STEP) / removed
            if score < best.score:
                source, end = (other, cluster) if gains else (cluster, other)
                best[0] = Step(type_=type_, source=source, end=end, score=score)

    cdef int run_repair(self, int64_t patience, int64_t frozen) noexcept nogil:
        """The loop of `repair`, with no step of type `frozen` before the first dead end. Returns a status."""
        cdef int64_t cluster = 0, type_, tries = NEARBY, left = patience, fewest = self.unmet
        cdef int status = OK
        cdef Step best
        while status == OK and self.unmet and self.recorded < MOST_TRIAL_STEPS:
            if self.missed[cluster] == 0:
                cluster = (cluster + 1) % self.k
                continue
            best.score = INFINITY
            for type_ in range(self.type_count):
                if type_ != frozen:
                    self.consider(&best, cluster, type_, True, tries)
                    self.consider(&best, cluster, type_, False, tries)
            if best.score < INFINITY:
                status = self.take(best)
                if self.unmet < fewest:
                    fewest, left = self.unmet, patience
            elif tries < self.k and not self.recording:
                tries = self.k
                continue
            elif left == 0 or self.missed[cluster] > HEAVIEST:
                break
            else:
                left, frozen = left - 1, -1
                self.violation(cluster, uneven_growth(&self.state))
                self.update_violation(cluster)
                status = check(&self.run.control)
            tries, cluster = NEARBY, (cluster + 1) % self.k
        return status

    cdef Step saving_step(self, int64_t type_) noexcept nogil:
        """The cheapest step of this type that breaks no bound, if its score, the cost, is under 0."""
        cdef const double* price = &self.transport.price[type_, 0]
        cdef Step best = Step(type_=type_, source=-1, end=-1, score=0)
        cdef double cost, highest = -INFINITY
        cdef int64_t cluster
        self.transport.begin_paths(-1)
        for cluster in range(self.k):
            if self.violation_rise(cluster, type_, False) == 0:
                self.transport.length[cluster] = price[cluster]
            if self.violation_rise(cluster, type_, True) == 0:
                highest = max(highest, price[cluster])
        cluster = self.transport.scan(type_, False)
        while cluster >= 0 and self.transport.length[cluster] - highest < best.score:
            cost = self.transport.length[cluster] - price[cluster]
            if cost < best.score and cost < -LEAST_SAVING * fabs(price[cluster]) - PRICE_TIE:
                if self.violation_rise(cluster, type_, True) == 0:
                    best.end, best.score = cluster, cost
            cluster = self.transport.scan(type_, False)
        best.source = best.end
        while best.source >= 0 and self.transport.previous[best.source] >= 0:
            best.source = self.transport.previous[best.source]
        return best

    cdef int run_descent(self) noexcept nogil:
        """The loop of `descend`: the types take turns until none has a saving step. Returns a status."""
        cdef int64_t type_ = 0, idle = 0
        cdef int status = OK
        cdef double before
        cdef Step step
        while status == OK and idle < self.type_count and self.recorded < MOST_TRIAL_STEPS:
            step, before = self.saving_step(type_), self.transport.total
            status = self.take(step) if step.score < 0 else check(&self.run.control)
            idle = 0 if self.transport.total < before else idle + 1
            type_ = (type_ + 1) % self.type_count
        return status

    cdef int trial(self) noexcept nogil:
        """One trial of `perturb`. Its steps are recorded, to be undone if it fails. Returns a status."""
        cdef int64_t type_ = draw(&self.state, self.type_count)
        cdef Step step = Step(type_=type_, source=draw(&self.state, self.k), end=-1, score=0)
        cdef double before = self.transport.total
        cdef int64_t position, cluster, _
        cdef int status
        self.transport.begin_paths(step.source)
        for _ in range(2 + draw(&self.state, min(self.k, FORCED_RANGE))):
            cluster = self.transport.scan(step.type_, False)
            if cluster < 0:
                break
            step.end = cluster
        if step.end == step.source:
            return OK
        self.recording = True
        status = self.take(step)
        if status == OK:
            status = self.run_repair(TRIAL_PATIENCE, step.type_ if draw(&self.state, 4) else -1)
        if status == OK and not self.unmet:
            status = self.run_descent()
        self.recording = False
        if self.unmet or not self.transport.total <= before:
            for position in range(self.recorded - 1, -1, -1):
                step = self.undo_log[position]
                if status == OK:
                    status = self.take(Step(type_=step.type_, source=step.end, end=step.source, score=0))
        for position in range(self.recorded):  # the weights that this trial raised
            self.weight[self.undo_log[position].source, :] = 1
            self.weight[self.undo_log[position].end, :] = 1
            self.update_violation(self.undo_log[position].source)
            self.update_violation(self.undo_log[position].end)
        self.recorded = 0
        return status
