"""`tight_partition`: the analogue of k-means for the spectral norm."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairk._core.runtime.control import Run
from fairk._core.spectral.centering import centered_clusters
from fairk._input import checks
from fairk._input.data import Data
from fairk._input.instance import Instance
from fairk._input.points import read_euclidean
from fairk._objectives.k_means import kmeans
from fairk._results.frozen import Result
from fairk._results.wording import counted, number
from fairk._running import progress_bar, thread_count
from fairk._spectral import settings
from fairk._spectral.labels import rows_by_label
from fairk._spectral.linear import (
    blocks,
    centered,
    origin_and_unit,
    principal_axes,
    spectra,
    spread,
    squared_norms,
    squared_spectral_norms,
)
from fairk._spectral.subsets.local_search import scores_along
from fairk._types import ArrayLike, Floats, Indices, Seed


@dataclass(frozen=True, eq=False, repr=False)
class TightPartition(Result):
    """A partition of low Σ |C|·σ(C)².

    Attributes
    ----------
    labels : ndarray of shape (n,)
        From 0 to k - 1, each one used.
    cost : float
        Σ |C|·σ(C)², which is the sum of the clusters' squared spectral norms.
    """

    labels: Indices
    cost: float

    def __str__(self) -> str:
        return (
            f"{counted(int(self.labels.max()) + 1, 'cluster')} of {counted(len(self.labels), 'point')}, "
            f"with a sum of size x sigma^2 of {number(self.cost)}."
        )


def _filled(labels: Indices, k: int) -> Indices:
    """The labels with a point moved into each empty cluster, which raises no cost."""
    sizes = np.bincount(labels, minlength=k)
    if sizes.all():
        return labels
    labels, empty = labels.copy(), np.flatnonzero(sizes == 0)
    spare = np.concatenate([rows[1:] for rows in rows_by_label(labels, k)])
    labels[spare[: len(empty)]] = empty
    return labels


def _cost(points: Floats, labels: Indices, k: int) -> float:
    return float(squared_spectral_norms(centered_clusters(points, rows_by_label(labels, k))[1]).sum())


class _Shape(NamedTuple):
    """A cluster's cost and the leading part of its spectrum, which are kept until it changes."""

    cost: float
    variances: Floats
    axes: Floats


def _shapes(points: Floats, clusters: list[Indices]) -> list[_Shape]:
    found = zip(clusters, spectra(centered_clusters(points, clusters)[1]), strict=True)
    return [
        _Shape(len(rows) * variances[:1].sum(), variances, axes[:, : settings.SCORED_AXES].copy())
        for rows, (variances, axes) in found
    ]


def _total(shapes: list[_Shape]) -> float:
    return math.fsum(shape.cost for shape in shapes)


def _near_borders(means: Floats, offsets: list[Floats], clusters: list[Indices]) -> list[Indices]:
    """For each cluster, the rows of the others that are near their border with it."""
    sigmas = np.sqrt([np.vdot(members, members) / members.size for members in offsets])
    found_rows, found_labels = [], []
    for label, (members, rows) in enumerate(zip(offsets, clusters, strict=True)):
        steps = means - means[label]
        apart = np.sqrt(squared_norms(steps))
        borders = apart * (apart / 2 - settings.PARTITION_BORDER * np.maximum(sigmas, sigmas[label]))
        borders[label] = np.inf
        for block in blocks(len(rows), len(means)):
            member, other = np.divmod(np.flatnonzero(members[block] @ steps.T >= borders), len(means))
            found_rows.append(rows[block][member])
            found_labels.append(other)
    near = np.concatenate(found_rows)
    return [near[pairs] for pairs in rows_by_label(np.concatenate(found_labels), len(means))]


def _moves(points: Floats, labels: Indices, shapes: list[_Shape], power: float) -> tuple[Indices, Indices]:
    """The rows that would add less along another cluster's widest axes, by gain, and their new labels.

    Only points near a border may move: the spectral norm alone would let a far point fill a narrow axis.
    """
    clusters = rows_by_label(labels, len(shapes))
    means, offsets = centered_clusters(points, clusters)
    near = _near_borders(means, offsets, clusters)
    own_scores, lowest, targets = np.empty(len(points)), np.full(len(points), np.inf), labels.copy()
    for label, members in enumerate(clusters):
        rows = np.concatenate([members, near[label]])
        scores = scores_along(points.take(rows, axis=0), means[label], *shapes[label][1:], power)
        own_scores[members] = scores[: len(members)]
        is_lower = scores < lowest[rows]
        targets[rows[is_lower]], lowest[rows[is_lower]] = label, scores[is_lower]
    movers = np.flatnonzero(lowest < own_scores)
    movers = movers[np.argsort((lowest - own_scores)[movers], kind="stable")]
    return movers, targets[movers]


def _step(
    points: Floats, labels: Indices, shapes: list[_Shape], power: float
) -> tuple[list[_Shape], Indices]:
    """The shapes and labels after all the moves, or the best third, ninth... whichever first costs less."""
    k = len(shapes)
    movers, targets = _moves(points, labels, shapes, power)
    count = len(movers)
    while count > len(movers) // 100:
        trial, trial_shapes = labels.copy(), shapes.copy()
        trial[movers[:count]] = targets[:count]
        trial = _filled(trial, k)
        moved = np.flatnonzero(labels != trial)
        if changed := np.union1d(labels[moved], trial[moved]).tolist():
            clusters = rows_by_label(trial, k)
            for label, shape in zip(changed, _shapes(points, [clusters[j] for j in changed]), strict=True):
                trial_shapes[label] = shape
        if _total(trial_shapes) < _total(shapes):
            return trial_shapes, trial
        count //= 3
    return shapes, labels


def _descend(points: Floats, labels: Indices, k: int) -> tuple[float, Indices]:
    """The cost and labels after a local search, whose scores come ever closer to the spectral norm."""
    shapes = _shapes(points, rows_by_label(labels, k))
    for power in settings.PARTITION_POWERS:
        for _ in range(settings.PARTITION_STEPS):
            before = _total(shapes)
            shapes, labels = _step(points, labels, shapes, power)
            if _total(shapes) >= before * (1 - settings.PARTITION_LEAST_SAVING):
                break
    return _total(shapes), labels


def _starts(points: Floats, k: int, rng: np.random.Generator, run: Run) -> list[Indices]:
    """Labels from several runs of k-means, one of them on the k leading axes. No cluster is empty."""
    data = Data.euclidean(points)
    fits = [kmeans(data, k, rng, run)]
    if k < points.shape[1] and points.any():
        projected = points @ principal_axes(centered(points)[0], k)
        fits.append(kmeans(Data.euclidean(projected), k, rng, run))
    fits += [kmeans(data, k, rng, run, starts=1) for _ in range(settings.PARTITION_EXTRA_STARTS)]
    return [_filled(fit.labels, k) for fit in fits]


def tight_partition(
    X: ArrayLike | Instance, k: int, *, rng: Seed = 0, workers: int = 1, progress: bool = False
) -> TightPartition:
    """Partition the points into k clusters of low Σ |C|·σ(C)². A heuristic.

    It starts from k-means, on the points and on their k leading axes, and never costs more than those
    partitions. A step takes O(n·k·d + n·d²) time, and it holds about three float64 copies of X.

    Parameters
    ----------
    X : array-like of shape (n, d)
    k : int
        From 1 to n.
    rng : int or Generator, default 0
    workers : int, default 1
    progress : bool, default False

    Returns
    -------
    TightPartition

    Examples
    --------
    >>> import fairk
    >>> fairk.tight_partition([[0, 0], [0, 2], [9, 0], [9, 2]], 2)
    2 clusters of 4 points, with a sum of size x sigma^2 of 4.
    """
    X = read_euclidean(X)
    k, generator, run = checks.whole_number(k, "k"), checks.generator(rng), Run(thread_count(workers))
    if k > len(X):
        raise ValueError(f"k is {k:,}, but X has only {counted(len(X), 'row')}")
    with progress_bar(progress, "tight partition") as report:
        origin, unit = origin_and_unit(X)
        points = np.subtract(X, origin, order="C")
        points /= unit
        distinct = {_cost(points, labels, k): labels for labels in _starts(points, k, generator, run)}
        found: list[tuple[float, Indices]] = []
        for cost in sorted(distinct)[: settings.PARTITION_DESCENTS]:
            report((len(found) + 1) / (settings.PARTITION_DESCENTS + 1))
            found.append(_descend(points, distinct[cost], k))
    labels = min(found, key=lambda pair: pair[0])[1]
    cost = sum(len(rows) * spread(X, rows) ** 2 for rows in rows_by_label(labels, k))
    return TightPartition(labels=labels, cost=cost)
