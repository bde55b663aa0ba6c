"""Greedy Capture."""

from __future__ import annotations

import numpy as np

from fairk._input import checks
from fairk._input.centers import read_centers
from fairk._input.instance import Instance, read_data
from fairk._proportional.audits.kernels import opened_by_capture
from fairk._results.clustering import Clustering, clustering_of
from fairk._running import DEFAULT_RISK, risk_taken, running
from fairk._types import ArrayLike, MetricName


def greedy_capture(
    X: ArrayLike | Instance,
    k: int,
    *,
    fixed: ArrayLike | None = None,
    metric: MetricName | None = None,
    candidates: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    risk: float = DEFAULT_RISK,
    workers: int = 1,
    progress: bool = False,
) -> Clustering:
    """Open centres until no large group is passed over.

    While justified representation (JR) is violated, open the candidate of the violation with the smallest
    radius, the lowest index on a tie. The result satisfies JR with at most k centres besides `fixed`, and for
    a metric its core factor is at most 1 + √2. It often opens fewer than k and pays no heed to cost:
    `cluster` gives k cheap centres that satisfy JR.

    Memory is linear in the input. Time is that of a few k-means fits in few dimensions. In many it grows
    towards n·m·d if `risk` is 0 or most candidates nearly tie, and is otherwise about linear in n.

    Parameters
    ----------
    X : array-like of shape (n, d), or Instance
    k : int
        A group is large if it holds 1/k of the weight.
    fixed : array-like, optional
        Centres that are open already: coordinates, column indices for a precomputed matrix, or text ids.
    metric, candidates, sample_weight
        As for `Instance`.
    risk : float, default 1e-15
        A proved bound on the chance that the result differs from the exact one. In over four dimensions, a
        large search passes over candidates on the evidence of random samples of the points. Every figure and
        witness that is reported is still computed in full. 0 samples nothing.
    workers : int, default 1
        Threads; -1 is every core. It never changes the result.
    progress : bool, default False
        Show a progress bar.

    Returns
    -------
    Clustering
        The fixed centres, then the others in opening order.

    References
    ----------
    Chen, Fain, Lyu and Munagala, "Proportionally Fair Clustering", ICML 2019.

    Examples
    --------
    >>> import fairk
    >>> fairk.greedy_capture([[0], [1], [100], [101], [200], [201]], 3).center_indices
    array([0, 2, 4])
    """
    k = checks.whole_number(k, "k")
    data = read_data(X, metric, candidates, sample_weight)
    given = read_centers(data, fixed, "fixed")
    with running(workers, progress, "Greedy Capture", risk) as run:
        data.index(run)
        distances = data.nearest(given.values, run)[1] if len(given.values) else None
        opened = opened_by_capture(data, k, distances, run)
        centers = np.concatenate([given.values, data.centers_at(opened)])
        assignment = data.nearest(centers, run)
    return clustering_of(data, k, centers, opened, assignment, fixed=given, risk=risk_taken(run))
