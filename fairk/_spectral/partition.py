"""`tight_partition`: the analogue of k-means for the spectral norm."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fairk._core.runtime.control import Run
from fairk._input import checks
from fairk._input.data import Data
from fairk._input.instance import Instance
from fairk._objectives import kmeans
from fairk._results import Result, counted, number
from fairk._running import progress_bar, thread_count
from fairk._spectral.concentrate import strain
from fairk._spectral.labels import rows_by_label
from fairk._spectral.linear import centred, origin_and_unit, principal_axes, spread, squared_norms
from fairk._spectral.points import read_points
from fairk._types import Array, ArrayLike, Floats, Indices, Seed

STEPS = 20
SETTLED = 1e-4  # a step that saves less than this share of the cost ends a stage
SHARPNESS = (2, 8, 64)
BORDER = 0.5  # in standard deviations: how far inside the bisector of two means a point may still move
FRESH_STARTS = 2
DESCENTS = 2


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
            f"with Σ |C|·σ(C)² = {number(self.cost)}."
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


def _cost(points: Array, labels: Indices, k: int) -> float:
    return sum(len(rows) * spread(points, rows) ** 2 for rows in rows_by_label(labels, k))


def _moves(points: Floats, labels: Indices, k: int, sharpness: float) -> tuple[Indices, Indices]:
    """The rows that would add less along another cluster's widest axes, keenest first, and where each goes.

    Only points near a border may move: the spectral norm alone would let a far point fill a narrow axis.
    """
    clusters = rows_by_label(labels, k)
    means = np.array([points[rows].mean(axis=0) for rows in clusters])
    own_squares, own_scores = squared_norms(points - means[labels]), np.empty(len(points))
    sigmas = np.sqrt([own_squares[rows].mean() / points.shape[1] for rows in clusters])
    lowest, targets = np.full(len(points), np.inf), labels.copy()
    for label, rows in enumerate(clusters):
        allowed = (
            2 * BORDER * np.maximum(sigmas, sigmas[label]) * np.sqrt(squared_norms(means - means[label]))
        )
        near = (squared_norms(points - means[label]) - own_squares <= allowed[labels]) | (labels == label)
        scores = np.full(len(points), np.inf)
        scores[near] = strain(points[near], np.flatnonzero(labels[near] == label), sharpness)[1]
        own_scores[rows] = scores[rows]
        targets[scores < lowest] = label
        np.minimum(lowest, scores, out=lowest)
    movers = np.argsort(lowest - own_scores, kind="stable")[: np.count_nonzero(lowest < own_scores)]
    return movers, targets[movers]


def _descend(points: Floats, labels: Indices, cost: float, k: int) -> tuple[float, Indices]:
    """Make as many of the moves as lowers the cost, under an ever sharper stand-in for the spectral norm."""
    for sharpness in SHARPNESS:
        for _ in range(STEPS):
            movers, targets = _moves(points, labels, k, sharpness)
            before, count = cost, len(movers)
            while count > len(movers) // 100 and cost == before:
                trial = labels.copy()
                trial[movers[:count]] = targets[:count]
                trial, count = _filled(trial, k), count // 3
                cost, labels = min((cost, labels), (_cost(points, trial, k), trial), key=lambda pair: pair[0])
            if cost >= before * (1 - SETTLED):
                break
    return cost, labels


def tight_partition(
    X: ArrayLike | Instance, k: int, *, rng: Seed = 0, workers: int = 1, progress: bool = False
) -> TightPartition:
    """Partition the points into k clusters of low Σ |C|·σ(C)². A heuristic.

    It starts from k-means, on the points and on their k leading axes, and never costs more than those
    partitions.
    A step takes O(n·k·d²) time, and it holds about three float64 copies of X.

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
    2 clusters of 4 points, with Σ |C|·σ(C)² = 4.
    """
    X = read_points(X)
    k, generator, run = checks.whole_number(k, "k"), checks.generator(rng), Run(thread_count(workers))
    if k > len(X):
        raise ValueError(f"k is {k:,}, but X has only {counted(len(X), 'row')}")
    with progress_bar(progress, "tight partition") as report:
        origin, unit = origin_and_unit(X)
        points = np.subtract(X, origin, order="C")
        points /= unit
        starts = [kmeans(Data.euclidean(points), k, generator, run).labels]
        if k < X.shape[1] and points.any():
            projected = points @ principal_axes(centred(points)[0], k, generator)
            starts.append(kmeans(Data.euclidean(projected), k, generator, run).labels)
        starts += [
            kmeans(Data.euclidean(points), k, generator, run, starts=1).labels for _ in range(FRESH_STARTS)
        ]
        distinct = {_cost(points, filled, k): filled for filled in (_filled(labels, k) for labels in starts)}
        found: list[tuple[float, Indices]] = []
        for cost in sorted(distinct)[:DESCENTS]:
            report((len(found) + 1) / (DESCENTS + 1))
            found.append(_descend(points, distinct[cost], cost, k))
    labels = min(found, key=lambda pair: pair[0])[1]
    return TightPartition(labels, _cost(X, labels, k))
