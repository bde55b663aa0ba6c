"""A local search over whole cluster x type counts: first to meet the bounds, then to lower the cost.

A step takes one point of a type from one cluster and gives one to another, at the exact cost of the shortest
path between them. `repair` takes the step that removes violation most cheaply. Where none removes any, the
bounds still missed gain weight, as in Morris's breakout method (AAAI 1993), until the violation moves on to a
cluster that can absorb it. The search is a heuristic: its failure proves nothing.
"""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t, uint64_t

from fairk._core.runtime.control cimport OK, Run, check
from fairk._core.balance.transport cimport Transport

import numpy as np

cdef enum:
    NEARBY = 24  # clusters tried as the other end of a step, until that proves too few
    JOURNAL = 256  # steps that one trial of `shake` may take

cdef struct Step:
    int64_t kind
    int64_t source
    int64_t end
    double score


cdef inline double weighed(double* weights, double short, double over, double tolerance,
                           double growth) noexcept nogil:
    """What a count misses its lower or upper bound by, times that bound's weight, which first grows."""
    if short <= tolerance and over <= tolerance:
        return 0
    weights[<int>(over > short)] *= growth
    return weights[<int>(over > short)] * max(short, over)


cdef class Rebalancer:
    """`counts` under a Rule. With a transport, which must have those counts, steps cost and move points.

    `boxes`, of shape (clusters, 2, groups + 1), are the fewest and most of each group and then of all points.
    The first clusters are held to them in place of the Rule. Bounds that do not move with the counts leave the
    search no local minimum to speak of.
    """

    cdef Transport transport
    cdef Run run
    cdef bint priced, by_size, by_largest, recording
    cdef int64_t k, type_count, group_count, least_size, boxed, recorded
    cdef int64_t unmet  # how many clusters miss a bound
    cdef double slack, tolerance
    cdef uint64_t state
    cdef const int64_t[:, ::1] groups_of
    cdef const int64_t[::1] starts, least
    cdef const int64_t[:, :, ::1] boxes
    cdef const double[::1] lower, upper
    cdef int64_t[:, ::1] count, tally
    cdef int64_t[::1] size
    cdef double[:, ::1] weight  # of the lower and upper bound on each group, and last on the cluster's size
    cdef double[::1] missed
    cdef double[:, :, ::1] after  # [0 or 1, type, cluster]: `missed` with a point fewer or more; -1 if stale
    cdef Step[JOURNAL] journal

    def __cinit__(self, rule, counts, Transport transport, Run run, boxes=None):
        self.boxed, self.boxes = 0 if boxes is None else len(boxes), boxes
        self.transport, self.priced, self.run, self.state = transport, transport is not None, run, 1
        self.by_size, self.by_largest = rule.scale == "size", rule.scale == "largest"
        self.groups_of, self.starts = rule.groups.of_type, rule.groups.starts
        self.lower, self.upper, self.slack = rule.lower, rule.upper, rule.slack
        self.least, self.least_size, self.tolerance = rule.least, rule.least_size, rule.tolerance
        self.k, self.type_count, self.group_count = len(counts), counts.shape[1], len(rule.lower)
        self.count = np.array(counts, dtype=np.int64, order="C")
        self.tally, self.size = np.ascontiguousarray(rule.groups.tally(counts)), counts.sum(axis=1)
        self.weight = np.ones((self.k, 2 * self.group_count + 2))
        self.missed, self.after = np.zeros(self.k), np.empty((2, self.type_count, self.k))
        for cluster in range(self.k):
            self.review(cluster)

    @property
    def counts(self):
        return np.array(self.count)

    def repair(self, int64_t patience):
        """Try to meet the bounds, giving up after `patience` dead ends with no new low in clusters unmet."""
        with nogil:
            status = self.mend(patience, -1)
        self.run.finish(status)
        return not self.unmet

    def descend(self):
        """From counts that meet the bounds, take every step that keeps them met and saves cost."""
        with nogil:
            status = self.improve()
        self.run.finish(status)

    def shake(self, int64_t trials):
        """Force a random short step, repair and descend; keep the outcome only if it is cheaper."""
        cdef int status = OK
        with nogil:
            while status == OK and trials > 0:
                status = self.trial()
                trials -= 1
        self.run.finish(status)

    cdef inline int64_t draw(self, int64_t count) noexcept nogil:
        self.state = self.state * 6364136223846793005ULL + 1442695040888963407ULL
        return (self.state >> 33) % count

    cdef double violation(self, int64_t cluster, double growth) noexcept nogil:
        """The weighted sum of what a cluster misses its bounds by. Those bounds' weights grow by `growth`."""
        cdef const int64_t* tally = &self.tally[cluster, 0]
        cdef double* weight = &self.weight[cluster, 0]
        cdef int64_t attribute, group, last = self.group_count, size = self.size[cluster]
        cdef double total = 0, reference = size if self.by_size else 1, short, over
        if cluster < self.boxed:
            for group in range(last + 1):
                over = tally[group] if group < last else size
                short, over = self.boxes[cluster, 0, group] - over, over - self.boxes[cluster, 1, group]
                total += weighed(weight + 2 * group, short, over, 0, growth)
            return total
        for attribute in range(self.starts.shape[0] - 1):
            if self.by_largest:
                reference = 0
                for group in range(self.starts[attribute], self.starts[attribute + 1]):
                    reference = max(reference, <double>tally[group])
            for group in range(self.starts[attribute], self.starts[attribute + 1]):
                short = max(self.lower[group] * reference - self.slack, <double>self.least[group])
                over = tally[group] - self.upper[group] * reference - self.slack
                total += weighed(weight + 2 * group, short - tally[group], over, self.tolerance, growth)
        return total + weighed(weight + 2 * last, self.least_size - size, 0, 0, growth)

    cdef void review(self, int64_t cluster) noexcept nogil:
        cdef int64_t kind
        self.unmet -= self.missed[cluster] > 0
        self.missed[cluster] = self.violation(cluster, 1)
        self.unmet += self.missed[cluster] > 0
        for kind in range(self.type_count):
            self.after[0, kind, cluster] = self.after[1, kind, cluster] = -1

    cdef inline void add(self, int64_t cluster, int64_t kind, int64_t change) noexcept nogil:
        cdef int64_t attribute
        self.count[cluster, kind] += change
        self.size[cluster] += change
        for attribute in range(self.groups_of.shape[1]):
            self.tally[cluster, self.groups_of[kind, attribute]] += change

    cdef inline double harm(self, int64_t cluster, int64_t kind, bint gains) noexcept nogil:
        """How much a cluster's violation rises if it gains, or loses, a point of this type."""
        if not gains and self.count[cluster, kind] == 0:
            return INFINITY
        if self.after[<int>gains, kind, cluster] < 0:
            self.add(cluster, kind, 1 if gains else -1)
            self.after[<int>gains, kind, cluster] = self.violation(cluster, 1)
            self.add(cluster, kind, -1 if gains else 1)
        return self.after[<int>gains, kind, cluster] - self.missed[cluster]

    cdef int take(self, Step step) noexcept nogil:
        self.add(step.source, step.kind, -1)
        self.add(step.end, step.kind, 1)
        self.review(step.source)
        self.review(step.end)
        if self.recording:
            self.journal[self.recorded] = step
            self.recorded += 1
        if self.priced:
            return self.transport.shift(step.kind, step.source, step.end)
        return check(&self.run.control)

    cdef void offer(self, Step* best, int64_t cluster, int64_t kind, bint gains,
                    int64_t tries) noexcept nogil:
        """Improve `best` with the steps in which this cluster gains, or loses, a point of this type."""
        cdef double relief, score, cost = 0, own = -self.harm(cluster, kind, gains)
        cdef int64_t position, other, first = self.draw(self.k)
        if own <= 1e-9 * self.missed[cluster]:
            return
        if self.priced:
            self.transport.begin(cluster)
        for position in range(min(tries, self.k)):
            other = self.transport.settle(kind, gains) if self.priced else (first + position) % self.k
            if other < 0:
                return
            relief = own - self.harm(other, kind, not gains)
            if other == cluster or relief <= 1e-9 * (self.missed[cluster] + self.missed[other]):
                continue
            if self.priced:
                cost = self.transport.price[kind, other] - self.transport.price[kind, cluster]
                cost = self.transport.length[other] + (cost if gains else -cost)
            score = (cost + 1e-12) / relief  # among free steps, the greatest relief
            if score < best.score:
                best[0] = Step(kind, other, cluster, score) if gains else Step(kind, cluster, other, score)

    cdef int mend(self, int64_t patience, int64_t frozen) noexcept nogil:
        """Repair, with no step of type `frozen` before the first dead end."""
        cdef int64_t cluster = 0, kind, tries = NEARBY, left = patience, fewest = self.unmet
        cdef int status = OK
        cdef Step best
        while status == OK and self.unmet and self.recorded < JOURNAL:
            if self.missed[cluster] == 0:
                cluster = (cluster + 1) % self.k
                continue
            best.score = INFINITY
            for kind in range(self.type_count):
                if kind != frozen:
                    self.offer(&best, cluster, kind, True, tries)
                    self.offer(&best, cluster, kind, False, tries)
            if best.score < INFINITY:
                status = self.take(best)
                if self.unmet < fewest:
                    fewest, left = self.unmet, patience
            elif tries < self.k and not self.recording:
                tries = self.k
                continue
            elif left == 0 or self.missed[cluster] > 1e200:
                break
            else:
                left, frozen = left - 1, -1
                self.violation(cluster, 1.25 + self.draw(64) / 64.0)  # uneven, so that no cycle repeats
                self.review(cluster)
                status = check(&self.run.control)
            tries, cluster = NEARBY, (cluster + 1) % self.k
        return status

    cdef Step saving_step(self, int64_t kind) noexcept nogil:
        """The cheapest step of this type that breaks no bound, if its score, the cost, is under 0."""
        cdef const double* price = &self.transport.price[kind, 0]
        cdef Step best = Step(kind, -1, -1, 0)
        cdef double cost, highest = -INFINITY
        cdef int64_t cluster
        self.transport.begin(-1)
        for cluster in range(self.k):
            if self.harm(cluster, kind, False) == 0:
                self.transport.length[cluster] = price[cluster]
            if self.harm(cluster, kind, True) == 0:
                highest = max(highest, price[cluster])
        cluster = self.transport.settle(kind, False)
        while cluster >= 0 and self.transport.length[cluster] - highest < best.score:
            cost = self.transport.length[cluster] - price[cluster]
            if cost < best.score and cost < -1e-10 * fabs(price[cluster]) - 1e-14:
                if self.harm(cluster, kind, True) == 0:
                    best.end, best.score = cluster, cost
            cluster = self.transport.settle(kind, False)
        best.source = best.end
        while best.source >= 0 and self.transport.previous[best.source] >= 0:
            best.source = self.transport.previous[best.source]
        return best

    cdef int improve(self) noexcept nogil:
        cdef int64_t kind = 0, idle = 0
        cdef int status = OK
        cdef double before
        cdef Step step
        while status == OK and idle < self.type_count and self.recorded < JOURNAL:
            step, before = self.saving_step(kind), self.transport.total
            status = self.take(step) if step.score < 0 else check(&self.run.control)
            idle = 0 if self.transport.total < before else idle + 1
            kind = (kind + 1) % self.type_count
        return status

    cdef int trial(self) noexcept nogil:
        cdef Step step = Step(self.draw(self.type_count), self.draw(self.k), -1, 0)
        cdef double before = self.transport.total
        cdef int64_t position, cluster, _
        cdef int status
        self.transport.begin(step.source)
        for _ in range(2 + self.draw(min(self.k, 8))):
            cluster = self.transport.settle(step.kind, False)
            if cluster < 0:
                break
            step.end = cluster
        if step.end == step.source:
            return OK
        self.recording = True
        status = self.take(step)
        if status == OK:
            status = self.mend(4, step.kind if self.draw(4) else -1)
        if status == OK and not self.unmet:
            status = self.improve()
        self.recording = False
        if self.unmet or not self.transport.total <= before:
            for position in range(self.recorded - 1, -1, -1):
                step = self.journal[position]
                if status == OK:
                    status = self.take(Step(step.kind, step.end, step.source, 0))
        for position in range(self.recorded):  # the weights that this trial raised
            self.weight[self.journal[position].source, :] = 1
            self.weight[self.journal[position].end, :] = 1
            self.review(self.journal[position].source)
            self.review(self.journal[position].end)
        self.recorded = 0
        return status
