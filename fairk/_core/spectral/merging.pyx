"""The rounds in which `find_k` merges its nuclei: fit a mixture, then join neighbours that are clearly one cluster.

Label -1 is the mixture's uniform background.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

import numpy as np

from fairk._core.runtime.control cimport Run
from fairk._core.spectral.evidence cimport Test, test_groups
from fairk._core.spectral.fisher cimport Groups, Histograms
from fairk._core.spectral.settings cimport MERGE_AT_ONCE, NEIGHBOR_SHARE

from fairk._core.spectral.mixture import Mixture

CLEARLY_ONE = MERGE_AT_ONCE


cdef int renumber(int64_t[::1] labels, int64_t min_size) except -1:
    """Number the groups from 0 up, with -1 for the points of those under `min_size`. Returns how many there are."""
    cdef int64_t[::1] numbers = np.bincount(np.add(labels, 1))
    cdef int64_t i
    cdef int k = 0
    numbers[0] = -1
    for i in range(1, numbers.shape[0]):
        if numbers[i] < min_size:
            numbers[i] = -1
        else:
            numbers[i] = k
            k += 1
    for i in range(labels.shape[0]):
        labels[i] = numbers[labels[i] + 1]
    return k


cdef void group_by(const int64_t[::1] labels, int64_t[::1] starts, int64_t[::1] rows) noexcept nogil:
    """List the rows of label j at rows[starts[j]:starts[j + 1]]. `starts` comes as k + 2 zeros."""
    cdef int64_t i
    for i in range(labels.shape[0]):
        if labels[i] >= 0:
            starts[labels[i] + 2] += 1
    for i in range(2, starts.shape[0]):
        starts[i] += starts[i - 1]
    for i in range(labels.shape[0]):
        if labels[i] >= 0:
            rows[starts[labels[i] + 1]] = i
            starts[labels[i] + 1] += 1


@cython.final
cdef class Round:
    """The components of one fit, each with its members and with the points whose second choice it is."""

    cdef const double[:, ::1] points
    cdef const int64_t[::1] labels, seconds
    cdef int64_t[::1] member_starts, members, second_starts, second_rows
    cdef double[:, ::1] gathered
    cdef double[::1] positions
    cdef int k

    def __init__(self, const double[:, ::1] points):
        cdef int64_t n = points.shape[0]
        self.points, self.gathered, self.positions = points, np.empty((n, points.shape[1])), np.empty(n)
        self.members, self.second_rows = np.empty(n, np.int64), np.empty(n, np.int64)

    cdef int64_t start(self, const int64_t[::1] labels, const int64_t[::1] seconds, int k) except -1:
        """Take a fit's choices, and return the size of its smallest component."""
        cdef int64_t smallest = labels.shape[0]
        cdef int j
        self.labels, self.seconds, self.k = labels, seconds, k
        self.member_starts, self.second_starts = np.zeros(k + 2, np.int64), np.zeros(k + 2, np.int64)
        group_by(labels, self.member_starts, self.members)
        group_by(seconds, self.second_starts, self.second_rows)
        for j in range(k):
            smallest = min(smallest, self.size(j))
        return smallest

    cdef inline int64_t size(self, int j) noexcept nogil:
        return self.member_starts[j + 1] - self.member_starts[j]

    cdef list neighbors(self, const double[:, ::1] means):
        """(Ward's cost of merging, a, b) for the components that share a border, cheapest first."""
        cdef int[:, ::1] border = np.zeros((self.k, self.k), np.intc)
        cdef double square
        cdef int64_t i
        cdef int a, b, f
        for i in range(self.labels.shape[0]):
            if self.labels[i] >= 0:
                border[self.labels[i], self.seconds[i]] += 1
        found = []
        for a in range(self.k):
            for b in range(a + 1, self.k):
                if border[a, b] > NEIGHBOR_SHARE * self.size(a) or border[b, a] > NEIGHBOR_SHARE * self.size(b):
                    square = 0
                    for f in range(means.shape[1]):
                        square += (means[a, f] - means[b, f]) * (means[a, f] - means[b, f])
                    found.append((square / (1.0 / self.size(a) + 1.0 / self.size(b)), a, b))
        found.sort()
        return found

    cdef inline int64_t gather(self, int64_t row, int64_t count) noexcept nogil:
        """Copy a point to position `count` of `gathered`, and return the new count."""
        cdef int f
        for f in range(self.points.shape[1]):
            self.gathered[count, f] = self.points[row, f]
        return count + 1

    cdef Test test(self, int a, int b) noexcept nogil:
        """Test two components, beside the other points whose second choice is one of them."""
        cdef Groups groups = Groups(
            &self.gathered[0, 0], self.points.shape[1], self.size(a), self.size(a) + self.size(b), 0
        )
        cdef int[2] pair = [a, b]
        cdef Histograms histograms
        cdef int64_t at, row
        cdef int j
        for j in pair:
            for at in range(self.member_starts[j], self.member_starts[j + 1]):
                groups.count = self.gather(self.members[at], groups.count)
        for j in pair:
            for at in range(self.second_starts[j], self.second_starts[j + 1]):
                row = self.second_rows[at]
                if self.labels[row] != a and self.labels[row] != b:
                    groups.count = self.gather(row, groups.count)
        return test_groups(&groups, &self.positions[0], &histograms, False)

    cdef object merge(self, const double[:, ::1] means, double cost_range, dict tests):
        """The labels after merging cheap disjoint pairs that are clearly one cluster, or None if no pair is.

        The (evidence, gap) of each pair that stays apart goes into `tests`.
        """
        targets = np.arange(self.k + 1)
        cdef unsigned char[::1] taken = np.zeros(self.k, np.uint8)
        cdef double cost, limit = INFINITY
        cdef Test test
        cdef int a, b
        for cost, a, b in self.neighbors(means):
            if cost > limit:
                break
            if taken[a] or taken[b]:
                continue
            with nogil:
                test = self.test(a, b)
            if test.evidence < MERGE_AT_ONCE or test.gaussian_evidence < 0:
                targets[b], taken[a], taken[b] = a, True, True
                limit = min(limit, cost_range * cost)
            else:
                tests[a, b] = test.evidence, test.gap
        targets[self.k] = -1
        return None if limit == INFINITY else targets.take(self.labels)


def merge_clear_pairs(const double[:, ::1] points, labels, int64_t min_size, int steps, double cost_range, Run run):
    """Merge groups of points until no two neighbours are clearly one cluster. None if one group is left.

    Each round dissolves the groups under `min_size`, and takes `steps` of EM. Returns the last mixture, each
    point's first and second choice in it, and the (evidence, gap) of each pair of neighbours.
    """
    if len(labels) != points.shape[0] or min_size < 1:
        raise ValueError("not the labels of these points, or no least size")
    cdef Round state = Round(points)
    cdef int k
    labels = np.array(labels, np.int64)
    while True:
        k = renumber(labels, min_size)
        if k < 2:
            return None
        model = Mixture(points, labels)
        labels, seconds, _ = model.fit(steps, False, run)
        if state.start(labels, seconds, k) < min_size:
            continue
        tests = {}
        merged = state.merge(model.means, cost_range, tests)
        if merged is None:
            return model, labels, seconds, tests
        labels = merged
