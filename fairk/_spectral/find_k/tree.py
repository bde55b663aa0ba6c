"""The tree above the pieces: its merges, and how well each cut of it separates the points."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from fairk._results.frozen import Result
from fairk._results.wording import counted
from fairk._spectral.linear import blocks, squared_norms
from fairk._types import Floats, Indices


class Moments:
    """All that the tree needs of some clusters."""

    def __init__(self, sizes: Floats, means: Floats, variances: Floats) -> None:
        self.sizes, self.means = sizes, means
        self.variances = variances  # summed over the columns

    def costs(self, j: int, others: Indices) -> Floats:
        """What merging cluster j with each of the others adds to the k-means cost, as in Ward's method."""
        squares = squared_norms(self.means[others] - self.means[j])
        costs: Floats = squares / (1 / self.sizes[others] + 1 / self.sizes[j])
        return costs

    def merge(self, a: int, b: int) -> None:
        """Add cluster b to cluster a, in place. b is left with size 0 and an infinite variance."""
        share = self.sizes[b] / (self.sizes[a] + self.sizes[b])
        offset = self.means[b] - self.means[a]
        within = (1 - share) * self.variances[a] + share * self.variances[b]
        self.variances[a] = within + share * (1 - share) * (offset @ offset)
        self.means[a] += share * offset
        self.sizes[a] += self.sizes[b]
        self.sizes[b], self.variances[b] = 0, np.inf


def cheapest_merges(leaves: Moments, groups: Indices | None = None) -> Indices:
    """The pairs (a, b), a < b, whose merging costs least, in turn. a then stands for both.

    `groups` has a label for each leaf. Each group is completed before any merge goes across two.
    """
    k, merges = len(leaves.sizes), []
    clusters = deepcopy(leaves)
    sizes = clusters.sizes
    partners, cheapest = np.zeros(k, np.int64), np.full(k, np.inf)
    everything = np.zeros(k, np.int64)
    for tier in [everything] if groups is None else [groups, everything]:
        stale = np.flatnonzero(sizes)
        while True:
            for j in stale.tolist():
                others = np.flatnonzero((tier == tier[j]) & (sizes > 0))
                costs = clusters.costs(j, others)
                costs[others == j] = np.inf
                partners[j], cheapest[j] = others[costs.argmin()], costs.min()
            first = int(cheapest.argmin())
            if cheapest[first] == np.inf:
                break
            a, b = sorted((first, int(partners[first])))
            merges.append((a, b))
            clusters.merge(a, b)
            cheapest[b], partners[a] = np.inf, b
            # A merged cluster is no closer to a third than its nearer part was, so few partners change.
            stale = np.flatnonzero(((partners == a) | (partners == b)) & (sizes > 0))
    return np.array(merges, np.int64).reshape(-1, 2)


def cut(merges: Indices, k: int) -> Indices:
    """Each leaf's cluster when k are left, numbered in the order of their first leaves."""
    roots = np.arange(len(merges) + 1)
    for a, b in merges[: len(roots) - k][::-1].tolist():
        roots[b] = roots[a]
    return np.unique(roots, return_inverse=True)[1]


def cut_scores(leaves: Moments, merges: Indices) -> tuple[Floats, Floats]:
    """The silhouette and the score of the cut into k clusters, at index k. Both are 0 for k under 2.

    The silhouette is Rousseeuw's, with a leaf's root-mean-square distance to a cluster in place of a point's
    mean one. The score leaves out √n points of each cluster, so that small ones add nothing. It is
    multiplied by the root of the labels' entropy, so that one far group against the rest does not win.
    """
    from scipy.spatial.distance import cdist

    k, n = len(leaves.sizes), leaves.sizes.sum()
    silhouettes, scores = np.zeros(k + 1), np.zeros(k + 1)
    clusters, own = deepcopy(leaves), np.arange(k)
    inside, outside, nearest = 2 * leaves.variances, np.empty(k), np.empty(k, np.int64)  # mean squares
    stale = np.arange(k)
    for count, (a, b) in zip(range(k, 1, -1), merges.tolist(), strict=True):
        left = np.flatnonzero(clusters.sizes)
        for block in blocks(len(stale), len(left)):
            rows = stale[block]
            squares = (
                cdist(leaves.means[rows], clusters.means[left], "sqeuclidean") + clusters.variances[left]
            )
            squares[own[rows, None] == left] = np.inf
            nearest[rows], outside[rows] = (
                left[squares.argmin(axis=1)],
                squares.min(axis=1) + leaves.variances[rows],
            )
        near, far = np.sqrt(inside), np.sqrt(outside)
        terms = leaves.sizes / n * (far - near) / np.maximum(np.maximum(far, near), np.finfo(float).tiny)
        shares = clusters.sizes[left] / n
        silhouettes[count] = terms.sum()
        scores[count] = (
            terms @ np.maximum(1 - np.sqrt(n) / clusters.sizes[own], 0) * np.sqrt(-shares @ np.log(shares))
        )
        clusters.merge(a, b)
        own[own == b] = a
        rows = np.flatnonzero(own == a)
        inside[rows] = (
            squared_norms(leaves.means[rows] - clusters.means[a])
            + leaves.variances[rows]
            + clusters.variances[a]
        )
        stale = np.flatnonzero((nearest == a) | (nearest == b))  # a union is no nearer than both its parts
    return silhouettes, scores


@dataclass(frozen=True, eq=False, repr=False)
class ClusterTree(Result):
    """The finest clusters that `find_k` found, and the order in which they merge.

    Attributes
    ----------
    leaves : ndarray of shape (n,)
        Each point's leaf, numbered in order of first appearance.
    merges : ndarray of shape (leaves - 1, 2)
        Each row (a, b) joins the cluster whose first leaf is b to the one whose first leaf is a.
    """

    leaves: Indices
    merges: Indices

    def labels(self, k: int) -> Indices:
        """Each point's cluster when k are left, numbered in order of first appearance."""
        return cut(self.merges, k)[self.leaves]

    def __str__(self) -> str:
        return (
            f"A tree of {counted(len(self.merges) + 1, 'piece')} over {counted(len(self.leaves), 'point')}."
        )
