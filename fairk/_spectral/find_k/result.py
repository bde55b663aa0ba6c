"""The result of `find_k`, and what its report says of the evidence."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from fairk._input import checks
from fairk._results.frozen import Result
from fairk._results.wording import counted
from fairk._spectral import settings
from fairk._spectral.conditions.boundaries import Boundary
from fairk._spectral.conditions.nice import Niceness
from fairk._spectral.find_k.tree import ClusterTree
from fairk._spectral.labels import spanning_forest
from fairk._spectral.sampler import Sampler
from fairk._types import Array, Floats, Indices


@dataclass(frozen=True, eq=False, repr=False)
class ClusterCount(Result):
    """The number of clusters, the clusters, and the evidence for them.

    Attributes
    ----------
    k : int
    labels : ndarray of shape (n,)
        From 0 to k - 1, numbered in order of first appearance. Not always the nearest centre.
    centers : ndarray of shape (k, d)
        The clusters' means.
    levels : tuple of ints
        The supported numbers of clusters, coarse to fine. They include `k`, and end with the finest pieces.
    tree : ClusterTree
        Those pieces, and the order in which they merge. `at` cuts it.
    convex : ndarray of shape (k,)
        False for each cluster that was found as a curved shape, whose mean may lie outside it.
    nuclei : tuple of k arrays
        The central rows of each cluster: the half nearest its mean, or with "sdp" the subset it grew from.
    niceness : Niceness
        What `check_nice` measures of these clusters.
    boundaries : tuple of Boundary
        The evidence between each cluster and its nearest neighbours, weakest first.
    splits : ndarray of shape (k,)
        The evidence for cutting each cluster in two across a principal axis. Negative is against.
    scores : mapping
        A curve over k. For "elbow", the k-means cost as a share of that at k = 1; for "gap", the gap
        statistic. Otherwise the evidence for a k-th cluster: up to `k`, that of the boundaries which keep
        the clusters apart, strongest first; beyond it, the `splits`, strongest first.
    weak : bool
        Whether the answer is weakly supported. The printed report says why.
    method : str
    """

    k: int
    labels: Indices
    centers: Floats
    levels: tuple[int, ...]
    tree: ClusterTree
    convex: Array
    nuclei: tuple[Indices, ...]
    niceness: Niceness
    boundaries: tuple[Boundary, ...]
    splits: Floats
    scores: Mapping[int, float]
    weak: bool
    method: str
    _notes: tuple[str, ...]

    def at(self, k: int) -> Indices:
        """The labels at any k from 1 to the finest level. Each cluster lies within one of any smaller k."""
        k = checks.whole_number(k, "k")
        if k > self.levels[-1]:
            raise ValueError(
                f"k must be at most {self.levels[-1]:,}, the finest level that was found, not {k:,}; "
                "fairk.cluster(X, k) places any number of centres"
            )
        return self.tree.labels(k)

    def __str__(self) -> str:
        lines = [f"k = {self.k:,} for {counted(len(self.labels), 'point')} (method {self.method!r})."]
        if straight := _between_convex(self.boundaries, self.convex):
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
            lines.append(f"The smallest holds {100 * self.niceness.weight.min():.3g}% of the points.")
        else:
            lines.append("All points are one cluster." if self.weak else "No separate clusters were found.")
        if curved := np.flatnonzero(~self.convex).tolist():
            lines.append(f"Curved, not convex: cluster{'s' * (len(curved) > 1)} {_listed(curved)}.")
        if others := [level for level in self.levels if level != self.k]:
            lines.append(f"Other supported levels: k = {_listed(others)}; at(k) gives their labels.")
        return "\n".join([*lines, *self._notes])


def _listed(numbers: list[int]) -> str:
    return ", ".join(map(str, numbers))


def _between_convex(boundaries: Iterable[Boundary], convex: Array) -> list[Boundary]:
    """The boundaries that mean something: no line need part a curved cluster from its neighbour."""
    return [boundary for boundary in boundaries if convex[list(boundary.clusters)].all()]


def evidence_curve(boundaries: list[Boundary], splits: Floats) -> dict[int, float]:
    """`ClusterCount.scores`, from boundaries that come weakest first and each cluster's split evidence."""
    evidence = {boundary.clusters: boundary.evidence for boundary in boundaries}
    tree = [evidence[pair] for pair in spanning_forest(evidence, len(splits))[0]]
    # Groups of clusters so far apart that no boundary joins them take the strongest figure that was met.
    tree += [boundaries[-1].evidence for _ in range(len(splits) - 1 - len(tree))]
    return dict(enumerate(tree[::-1] + sorted(splits.tolist(), reverse=True), 2))


def doubts_about(boundaries: list[Boundary], splits: Floats, convex: Array, n: int) -> list[str]:
    """The reasons, if any, to call the answer for n points weakly supported."""
    doubts = []
    straight, splits = _between_convex(boundaries, convex), np.where(convex, splits, -np.inf)
    if straight and straight[0].evidence < settings.WEAK_EVIDENCE:
        doubts.append("clusters {} and {} may be one".format(*straight[0].clusters))
    if splits.max() > settings.WEAK_SPLIT + math.log(len(splits)):  # each cluster is a chance to err
        doubts.append(f"cluster {splits.argmax()} may be more than one")
    if not boundaries and not convex[0]:
        doubts.append("its one shape may be several clusters that touch")
    if not boundaries and n < settings.FEW_POINTS:
        doubts.append("so few points could hide clusters")
    return doubts


def column_note(sampler: Sampler, names: tuple[object, ...] | None) -> list[str]:
    """A sentence for the report if one column dominates, as unscaled columns do; otherwise none."""
    variances = sampler.draw(sampler.rows, settings.COLUMN_SAMPLE).var(axis=0)
    varying, column = np.count_nonzero(variances), int(variances.argmax())
    if varying < 2:
        return []
    share = variances[column] / variances.sum()
    if share <= max(settings.DOMINANT_SHARE, settings.DOMINANT_FACTOR / varying):
        return []
    return [
        f"Column {names[column] if names else column!r} holds {share:.0%} of the variance. "
        "If the columns are in different units, standardise them first."
    ]
