"""A heuristic search for groups that would do better at their own mean.

In many dimensions a group's mean is nearer to its members than any member is, by up to √2. So centres can
neglect a group, and still pass an audit whose candidates are the points.
"""

from __future__ import annotations

import numpy as np

from fairk._core.counting.fairness import LARGE_SHARE, gains
from fairk._core.runtime.control import Run
from fairk._input.data import Data
from fairk._objectives.sampling import draw, evenly_spaced, relative_weights
from fairk._proportional.audits.kernels import FEW_DIMENSIONS
from fairk._types import Array, Floats

STARTS = 32  # points, spread over the worse-served half of the weight
STEPS = 3  # from each start; more seldom raise the gain
SAMPLED_PER_QUOTA = 128  # points: the mean of so many is off by under 1% of a squared distance
FAR = 1e150  # stands for the distance of a point with no centre, so that its gain still falls with distance


def has_means(data: Data) -> bool:
    """Whether `audit` tries groups' means: among Euclidean or angular points that are their own candidates,
    in many dimensions."""
    is_free = data.metric.name in ("euclidean", "angular") and data.given_candidates is None
    return is_free and data.layout.width > FEW_DIMENSIONS


def group_means(data: Data, k: int, distances: Floats, run: Run) -> Floats:
    """Distinct means of large groups that gain much there, given each point's distance to its centre.

    From each start it takes the quota that gains most, moves to its mean, and repeats. It keeps the mean at
    which such a quota gained most. The sample has a fixed seed, so the result repeats.
    """
    weights = relative_weights(data)
    rows, multiples = draw(weights, SAMPLED_PER_QUOTA * k, np.random.default_rng(0))
    sample, weights = Data.euclidean(data.vectors[rows]), weights[rows] * multiples
    now, quota = np.minimum(distances[rows], FAR), LARGE_SHARE * weights.sum() / min(k, 2**1000)
    is_angular = data.metric.name == "angular"

    def best_groups(sites: Floats) -> tuple[list[Array], Floats]:
        """At each site, the quota of points that gain most, and the least of their gains."""
        there = sample.table(sites, run)
        gain = gains(now, 2 * np.arcsin(np.minimum(there / 2, 1)) if is_angular else there)
        order = np.argsort(-gain, axis=1, kind="stable")
        sizes = (np.cumsum(weights[order[:, :-1]], axis=1) < quota).sum(axis=1) + 1
        groups = [each[:size] for each, size in zip(order, sizes, strict=True)]
        return groups, gain[np.arange(len(sites)), [group[-1] for group in groups]]

    starts = evenly_spaced(np.argsort(-now, kind="stable"), weights, 2 * STARTS)[:STARTS]
    best = sample.points[np.unique(starts)].astype(np.float64)
    groups, best_gains = best_groups(best)[0], np.full(len(best), -np.inf)
    for _ in range(STEPS):
        means = np.array([_mean(sample.points[group], weights[group], is_angular) for group in groups])
        groups, least_gains = best_groups(means)
        is_better = least_gains > best_gains
        best[is_better], best_gains[is_better] = means[is_better], least_gains[is_better]
    distinct = {mean.tobytes(): mean for mean in best[np.argsort(-best_gains, kind="stable")]}
    return np.array(list(distinct.values()))


def _mean(rows: Array, weights: Floats, is_angular: bool) -> Floats:
    """The weighted mean, or its direction. It is summed from the first row, so that copies of a row give
    that very row: a rounding error away from a centre would count as a place with no centre."""
    first: Floats = rows[0].astype(np.float64)
    mean: Floats = first + np.einsum("i,ij->j", weights / weights.sum(), rows - first)
    if not is_angular:
        return mean
    norm = float(np.sqrt(np.square(mean).sum()))
    return mean / norm if norm > 0 else first
