"""The result of `find_k`, and what its report says of the evidence."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairk._core.runtime.control import Run
from fairk._input import checks
from fairk._input.instance import Instance
from fairk._input.points import read_rows_like
from fairk._results.frozen import Result
from fairk._results.notebook import MOST_ROWS, Table
from fairk._results.wording import counted
from fairk._running import thread_count
from fairk._spectral import settings
from fairk._spectral.conditions.boundaries import Boundary
from fairk._spectral.conditions.nice import Niceness
from fairk._spectral.find_k.labelling import Labeller
from fairk._spectral.find_k.support import Searched, Support, between_convex, niceness_of, support_for
from fairk._spectral.find_k.tree import ClusterTree
from fairk._types import Array, ArrayLike, Floats, Indices


@dataclass(frozen=True, eq=False, repr=False)
class ClusterCount(Result):
    """The number of clusters, the clusters, and the evidence for them.

    The evidence is measured when it is first read or printed, on a copy of the searched rows.

    Attributes
    ----------
    k : int
    labels : ndarray of shape (n,)
        From 0 to k - 1, numbered in order of first appearance. Not always the nearest centre.
    centers : ndarray of shape (k, d)
        The clusters' weighted means. On the globe they are places, in the columns and units of X.
    levels : tuple of ints
        The supported numbers of clusters, coarse to fine. They include `k`, and end with the finest pieces.
    tree : ClusterTree
        Those pieces, and the order in which they merge. `at` cuts it.
    convex : ndarray of shape (k,)
        False for each cluster that was found as a curved shape, whose mean may lie outside it.
    nuclei : tuple of k arrays
        The central rows of each cluster: the half nearest its mean, or with "sdp" the subset it grew from.
    method : str
    """

    k: int
    labels: Indices
    centers: Floats
    levels: tuple[int, ...]
    tree: ClusterTree
    convex: Array
    nuclei: tuple[Indices, ...]
    method: str
    _labeller: Labeller
    _searched: Searched

    @cached_property
    def _support(self) -> Support:
        return support_for(self._searched, self.labels, self.convex)

    @cached_property
    def niceness(self) -> Niceness:
        """What `check_nice` measures of these clusters.

        Where rows were sampled, for their number or their weights, all but `weight` comes from the sample,
        and `nlsc` is undecided. On the globe, lengths are those of an equal-area map.
        """
        return niceness_of(self._searched, self.labels, self.boundaries)

    @property
    def boundaries(self) -> tuple[Boundary, ...]:
        """The evidence between each cluster and its nearest neighbours, weakest first."""
        return self._support.boundaries

    @property
    def splits(self) -> Floats:
        """The evidence for cutting each cluster in two across a principal axis. Negative is against."""
        return self._support.splits

    @property
    def scores(self) -> Mapping[int, float]:
        """A curve over k.

        For "elbow", the k-means cost as a share of that at k = 1; for "gap", the gap statistic. Otherwise the
        evidence for a k-th cluster: up to `k`, that of the boundaries which keep the clusters apart,
        strongest first; beyond it, the `splits`, strongest first.
        """
        return self._support.scores

    @property
    def weak(self) -> bool:
        """Whether the answer is weakly supported. The printed report says why."""
        return bool(self._support.doubts)

    def predict(self, X: ArrayLike | Instance, *, workers: int = 1) -> Indices:
        """The cluster of each row of X, by the rules that gave `labels`, so it follows the clusters' shapes.

        Every row gets a cluster, however far out it lies.
        """
        rows = read_rows_like(X, self._labeller.space.layout, "the clustered data")
        return self._labeller.labels(rows, Run(thread_count(workers)))

    def at(self, k: int) -> Indices:
        """The labels at any k from 1 to the finest level. Each cluster lies within one of any smaller k."""
        k = checks.whole_number(k, "k")
        if k > self.levels[-1]:
            raise ValueError(
                f"k must be at most {self.levels[-1]:,}, the finest level that was found, not {k:,}; "
                "fairk.cluster(X, k) places any number of centres"
            )
        return self.tree.labels(k)

    def _table(self) -> Table:
        sizes = np.bincount(self.labels, minlength=self.k)
        rows = [
            [str(cluster), f"{sizes[cluster]:,}", "convex" if self.convex[cluster] else "curved"]
            for cluster in np.argsort(-sizes, kind="stable")[:MOST_ROWS]
        ]
        return Table(["cluster", "points", "shape"], rows, self.k, "These are the largest clusters.")

    def __str__(self) -> str:
        found = f"{counted(self.k, 'cluster')} among {counted(len(self.labels), 'point')}"
        lines = [f"{found} (k = {self.k:,}, method {self.method!r})."]
        if straight := between_convex(self.boundaries, self.convex):
            closest = min(straight, key=lambda boundary: boundary.gap)
            if closest.gap >= settings.WELL_SEPARATED_GAP:
                verdict = "The clusters are well separated"
            elif closest.gap >= settings.OVERLAPPING_GAP:
                verdict = "Some clusters touch"
            else:
                verdict = "Some clusters overlap"
            lines.append(
                f"{verdict}: the closest two, {closest.clusters[0]} and {closest.clusters[1]}, are "
                f"{closest.gap:.3g} standard deviations apart."
            )
        if self.k > 1:
            whole = self._searched.noun
            lines.append(f"The smallest holds {100 * self._searched.shares.min():.3g}% of the {whole}.")
        else:
            lines.append("All points are one cluster." if self.weak else "No separate clusters were found.")
        if curved := np.flatnonzero(~self.convex).tolist():
            lines.append(f"Curved, not convex: cluster{'s' * (len(curved) > 1)} {_listed(curved)}.")
        if others := [level for level in self.levels if level != self.k]:
            lines.append(f"The data also support k = {_listed(others)}; at(k) gives their labels.")
        if self.weak:
            lines.append(f"This answer is weakly supported: {'; '.join(self._support.doubts)}.")
        return "\n".join([*lines, *self._support.notes])


def _listed(numbers: list[int]) -> str:
    return ", ".join(map(str, numbers))
