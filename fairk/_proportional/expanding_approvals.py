"""Expanding approvals."""

from __future__ import annotations

from fairk._input import checks
from fairk._input.instance import Instance, read_data
from fairk._proportional.audits.kernels import MOST_QUOTAS, opened_by_approvals
from fairk._results.clustering import Clustering, clustering_of
from fairk._running import DEFAULT_RISK, risk_taken, running
from fairk._types import ArrayLike, MetricName


def expanding_approvals(
    X: ArrayLike | Instance,
    k: int,
    *,
    metric: MetricName | None = None,
    candidates: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    risk: float = DEFAULT_RISK,
    workers: int = 1,
    progress: bool = False,
) -> Clustering:
    """Open k centres so that every group has its share of them: a shortfall of 0, for any distances.

    Each point's budget is its weight. k times, open the unopened place whose smallest ball holds a large
    budget, the lowest index on a tie, and charge a k-th of the total weight to the ball's points: the nearest
    first, and among equally near ones the lowest row. It pays no heed to cost: ``cluster(X, k, shortfall=0)``
    gives cheaper centres with the same guarantee.

    Memory is linear in the input, and time is that of a few runs of `greedy_capture`.

    Parameters
    ----------
    X : array-like of shape (n, d), or Instance
    k : int
        At most a million.
    metric, candidates, sample_weight, risk, workers, progress
        As for `greedy_capture`.

    Returns
    -------
    Clustering
        The centres in opening order: k, unless the places, or the budget that can reach one, run out.

    References
    ----------
    Aziz, Lee, Morota Chu and Vollen, "Proportionally Representative Clustering", 2023.

    Examples
    --------
    >>> import fairk
    >>> fairk.expanding_approvals([[0], [1], [2], [3], [4], [5], [100], [200]], 4).center_indices
    array([0, 2, 4, 6])
    """
    k = checks.whole_number(k, "k")
    if k > MOST_QUOTAS:
        raise ValueError(f"k must be at most {MOST_QUOTAS:,}, not {k:,}")
    data = read_data(X, metric, candidates, sample_weight)
    with running(workers, progress, "Expanding approvals", risk) as run:
        opened = opened_by_approvals(data, k, run)
        centers = data.centers_at(opened)
        assignment = data.nearest(centers, run)
    return clustering_of(data, k, centers, opened, assignment, risk=risk_taken(run))
