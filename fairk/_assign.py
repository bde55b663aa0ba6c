"""`assign`: everyone to the nearest of centres that exist."""

from __future__ import annotations

import numpy as np

from fairk._core.runtime.control import Run
from fairk._input import checks
from fairk._input.centers import read_centers
from fairk._input.instance import Instance, read_data
from fairk._results.clustering import Clustering, clustering_of
from fairk._running import thread_count
from fairk._types import ArrayLike, MetricName


def assign(
    X: ArrayLike | Instance,
    centers: ArrayLike,
    k: int | None = None,
    *,
    metric: MetricName | None = None,
    candidates: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    workers: int = 1,
) -> Clustering:
    """Assign every point to the nearest of some centres, such as today's sites.

    It also restores a result from its saved ``centers``, with ``predict``, ``table`` and the report. Nothing
    is audited. Memory is linear in the input, and time is one pass over the points for each centre.

    Parameters
    ----------
    X : array-like of shape (n, d), or Instance
    centers : array-like
        Coordinates of shape (c, d), column indices for a precomputed matrix, or candidates' text ids.
    k : int, optional
        The k of the result, from which ``table`` reckons each group's due. By default, the number of centres.
    metric, candidates, sample_weight
        As for `Instance`.
    workers : int, default 1
        Threads; -1 is every core. It never changes the result.

    Returns
    -------
    Clustering
        In which every centre counts as fixed.

    Examples
    --------
    >>> import fairk
    >>> today = fairk.assign([[0], [1], [10]], [[0], [9]], sample_weight=[5, 3, 2])
    >>> today.labels.tolist(), today.table()["weight"].tolist()
    ([0, 0, 1], [8.0, 2.0])
    """
    data = read_data(X, metric, candidates, sample_weight)
    given = read_centers(data, centers, "centers")
    if k is None and not len(given.values):
        raise ValueError("centers is empty, so k cannot default to their number; pass k")
    k = len(given.values) if k is None else checks.whole_number(k, "k")
    assignment = data.nearest(given.values, Run(thread_count(workers)))
    return clustering_of(data, k, given.values, np.empty(0, np.int64), assignment, fixed=given)
