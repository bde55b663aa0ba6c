"""Agglomerate clusters that are known by their sizes, means and variances, and score each cut of the tree.

A variance is summed over the columns. Without links, memory is linear in the number of clusters.
"""

cimport cython
from libc.math cimport INFINITY, log, sqrt
from libc.stdint cimport int64_t

import numpy as np

from fairk._core.runtime.control cimport OK, Run, check


cdef inline double squared_distance(const double* first, const double* second, int64_t d) noexcept nogil:
    cdef double[4] sums = [0, 0, 0, 0]  # several, so that the compiler can use vectors
    cdef int64_t block, f
    for block in range(d // 4):
        for f in range(4):
            sums[f] += (first[4 * block + f] - second[4 * block + f]) ** 2
    for f in range(d - d % 4, d):
        sums[0] += (first[f] - second[f]) ** 2
    return sums[0] + sums[1] + sums[2] + sums[3]


@cython.final
cdef class Clusters:
    """Clusters while they merge. One that was absorbed has size 0."""

    cdef double[::1] sizes, variances, degrees
    cdef double[:, ::1] means, links
    cdef int64_t k, d
    cdef bint are_linked

    def __init__(self, moments, links=None):
        self.sizes, self.means, self.variances = [np.array(array, np.float64, order="C") for array in moments]
        self.k, self.d, self.are_linked = self.means.shape[0], self.means.shape[1], links is not None
        if not (self.sizes.shape[0] == self.variances.shape[0] == self.k and np.min(self.sizes) > 0):
            raise ValueError("not the moments of the same clusters, or an empty one")
        if self.are_linked:
            self.links = np.ascontiguousarray(links + links.T, np.float64).reshape(self.k, self.k)
            self.degrees = np.sum(self.links, axis=0)

    cdef double cost(self, int64_t a, int64_t b) noexcept nogil:
        """Minus the links over the product of the degrees; without a link, what merging adds to the k-means cost."""
        if self.are_linked and self.links[a, b] > 0:
            return -self.links[a, b] / (self.degrees[a] * self.degrees[b])
        return squared_distance(&self.means[a, 0], &self.means[b, 0], self.d) / (1 / self.sizes[a] + 1 / self.sizes[b])

    cdef void merge(self, int64_t a, int64_t b) noexcept nogil:
        """Add cluster b to cluster a."""
        cdef double share = self.sizes[b] / (self.sizes[a] + self.sizes[b])
        cdef double between = share * (1 - share) * squared_distance(&self.means[a, 0], &self.means[b, 0], self.d)
        cdef int64_t j
        self.variances[a] = (1 - share) * self.variances[a] + share * self.variances[b] + between
        for j in range(self.d):
            self.means[a, j] += share * (self.means[b, j] - self.means[a, j])
        self.sizes[a], self.sizes[b] = self.sizes[a] + self.sizes[b], 0
        if self.are_linked:
            self.degrees[a] += self.degrees[b]
            for j in range(self.k):
                self.links[a, j] = self.links[j, a] = self.links[a, j] + self.links[b, j]

    cdef (int64_t, double) partner(self, int64_t a, const int64_t[::1] groups) noexcept nogil:
        """The cluster of a's group that is cheapest to merge with it, and that cost, which is inf if it is alone."""
        cdef double cost, least = INFINITY
        cdef int64_t b, best = a
        for b in range(self.k):
            if b != a and self.sizes[b] > 0 and groups[b] == groups[a]:
                cost = self.cost(a, b)
                if cost < least:
                    best, least = b, cost
        return best, least

    cdef inline double mean_square(self, Clusters leaves, int64_t leaf, int64_t j) noexcept nogil:
        """The mean squared distance between the points of a leaf and those of cluster j."""
        cdef double square = squared_distance(&leaves.means[leaf, 0], &self.means[j, 0], self.d)
        return square + leaves.variances[leaf] + self.variances[j]

    cdef (int64_t, double) nearest_other(self, Clusters leaves, int64_t leaf, int64_t own) noexcept nogil:
        """The cluster, other than the leaf's `own`, with the least `mean_square`, and that square."""
        cdef double square, least = INFINITY
        cdef int64_t j, best = own
        for j in range(self.k):
            if j != own and self.sizes[j] > 0:
                square = self.mean_square(leaves, leaf, j)
                if square < least:
                    best, least = j, square
        return best, least


def cheapest_merges(moments, groups, links, Run run):
    """The pairs (a, b), a < b, whose merging costs least, in turn. a then stands for both.

    `moments` are the leaves' sizes, means and variances, and `groups` has a label for each. Each group is
    completed before any merge goes across two. The cost is Ward's. With a table of `links`, linked clusters come
    first, as in Bonald et al., "Hierarchical graph clustering using node pair sampling" (2018).
    """
    cdef Clusters clusters = Clusters(moments, links)
    cdef int64_t k = clusters.k, done = 0, a = -1, b = -1, first, j
    cdef int64_t[::1] tier = np.array(groups, np.int64).reshape(k), partners = np.full(k, -1, np.int64)
    cdef double[::1] costs = np.empty(k)
    cdef int64_t[:, ::1] merges = np.zeros((k, 2), np.int64)
    cdef int status = OK
    with nogil:
        while done < k - 1 and status == OK:
            first = 0
            for j in range(k):
                # A merged cluster is no closer to a third than its nearer part was, so few partners change.
                if clusters.sizes[j] > 0 and (a < 0 or j == a or partners[j] == a or partners[j] == b):
                    partners[j], costs[j] = clusters.partner(j, tier)
                if costs[j] < costs[first]:
                    first = j
            if costs[first] == INFINITY:  # every group is complete
                tier[:] = 0
                a = -1
            else:
                a, b = min(first, partners[first]), max(first, partners[first])
                clusters.merge(a, b)
                merges[done, 0], merges[done, 1], costs[b] = a, b, INFINITY
                done += 1
            status = check(&run.control)
    run.finish(status)
    return np.array(merges[:done])


def cut_scores(moments, const int64_t[:, ::1] merges, Run run):
    """The silhouette and the score of the cut into k clusters, at index k. Both are 0 for k under 2.

    The silhouette is Rousseeuw's, with a leaf's root-mean-square distance to a cluster in place of a point's
    mean one. The score leaves out √n points of each cluster, so that small ones add nothing. It is
    multiplied by the root of the labels' entropy, so that one far group against the rest does not win.
    """
    cdef Clusters leaves = Clusters(moments), clusters = Clusters(moments)
    cdef int64_t k = leaves.k, a = -1, b = -1, count, leaf
    if merges.shape[0] != k - 1:
        raise ValueError("not the merges of these leaves")
    cdef double[::1] silhouettes = np.zeros(k + 1), scores = np.zeros(k + 1)
    cdef double[::1] inside = np.empty(k), outside = np.empty(k)  # each leaf's mean squares
    cdef int64_t[::1] own = np.arange(k, dtype=np.int64), nearest = np.full(k, -1, np.int64)
    cdef double n = np.sum(leaves.sizes), near, far, term, entropy
    cdef int status = OK
    with nogil:
        for count in range(k, 1, -1):
            entropy = 0
            for leaf in range(k):
                if own[leaf] == b:
                    own[leaf] = a
                if a < 0 or own[leaf] == a:
                    inside[leaf] = clusters.mean_square(leaves, leaf, own[leaf])
                if nearest[leaf] == a or nearest[leaf] == b:  # a union is no nearer than both its parts
                    nearest[leaf], outside[leaf] = clusters.nearest_other(leaves, leaf, own[leaf])
                near, far = sqrt(inside[leaf]), sqrt(outside[leaf])
                term = leaves.sizes[leaf] / n * (far - near) / max(far, near, 1e-300)
                silhouettes[count] += term
                scores[count] += term * max(1 - sqrt(n) / clusters.sizes[own[leaf]], 0)
                if clusters.sizes[leaf] > 0:
                    entropy -= clusters.sizes[leaf] / n * log(clusters.sizes[leaf] / n)
            scores[count] *= sqrt(max(entropy, 0))
            a, b = merges[k - count, 0], merges[k - count, 1]
            clusters.merge(a, b)
            status = check(&run.control)
            if status != OK:
                break
    run.finish(status)
    return np.asarray(silhouettes), np.asarray(scores)
