"""The caution that an audit of centroids in many dimensions is too easy to pass."""

from __future__ import annotations

import numpy as np

from fairk._core.runtime.control import Run
from fairk._input.data import Data

MANY_FEATURES = 4
MOST_SAMPLED = 4096  # points
TRIED = 8  # of the most central points, and as many others

LENIENT = (
    "Caution: coalitions can move only to candidates, and in this many dimensions a centroid is nearer to "
    "nearly everyone than any point is. On a sample, even one centre at the grand mean passes. "
    "For an audit with force, put the centres on points (medoids=True)."
)


def grand_mean_passes(data: Data, k: int, run: Run) -> bool:
    """A heuristic for the reports: whether, in many dimensions, no large group prefers a point to the mean.

    It tries the most central points of a sample, which are the likeliest to be preferred, and a few others.
    """
    if data.is_matrix or data.given_candidates is not None or data.layout.width < MANY_FEATURES or k < 2:
        return False
    rows = np.arange(0, data.n_points, 1 + data.n_points // MOST_SAMPLED)
    sample, weights = data if len(rows) == data.n_points else data.subset(rows), data.weights[rows]
    if not weights.any():
        return False
    weights = weights / weights.max()
    mean = np.einsum("i,ij->j", weights / weights.sum(), sample.vectors)[None]
    if not mean.any() and data.metric.chart is not None:
        return False
    to_mean = sample.table(mean, run)[0]
    ranked = np.argsort(to_mean, kind="stable")
    tried = np.concatenate([ranked[:TRIED], ranked[:: 1 + len(ranked) // TRIED]])
    preferring = (sample.table(sample.points[tried], run) < to_mean) @ weights
    return bool(preferring.max() / weights.sum() < 1 / k)
