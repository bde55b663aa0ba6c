"""`find_k` as a scikit-learn clusterer."""

from __future__ import annotations

from typing import Any, Self

from sklearn.utils.validation import check_is_fitted

import fairk
from fairk._input.row_labels import by_position
from fairk._types import ArrayLike, FindKMethod, Indices, MetricName
from fairk.estimators._base import Clusterer, seed_of


class AutoCluster(Clusterer):
    """Clusters of any shape, whose number it finds. See `fairk.find_k`.

    It has `fit`, `predict` and `labels_`, so BERTopic takes it as its `hdbscan_model`. No row is noise.

    Parameters
    ----------
    min_weight, max_k, method, metric, workers, progress
        As for `fairk.find_k`.
    random_state : int, Generator, RandomState or None, default 0

    Attributes
    ----------
    n_clusters_ : int
    labels_ : ndarray of shape (n_samples,)
    cluster_centers_ : ndarray of shape (n_clusters_, n_features)
        The clusters' means. A row's cluster is not always that of its nearest mean.
    result_ : fairk.ClusterCount

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from fairk.estimators import AutoCluster
    >>> model = AutoCluster().fit(make_moons(600, noise=0.05, shuffle=False, random_state=0)[0])
    >>> model.n_clusters_, model.predict([[1, 0], [0, 0.5]]).tolist()
    (2, [0, 1])
    """

    def __init__(
        self,
        *,
        min_weight: float | None = None,
        max_k: int | None = None,
        method: FindKMethod = "nuclei",
        metric: MetricName | None = None,
        random_state: Any = 0,
        workers: int = 1,
        progress: bool = False,
    ) -> None:
        self.min_weight = min_weight
        self.max_k = max_k
        self.method = method
        self.metric = metric
        self.random_state = random_state
        self.workers = workers
        self.progress = progress

    @property
    def _precomputed(self) -> bool:
        return False  # so that `find_k` refuses that metric, whatever X holds

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the clusters. `y` is ignored."""
        rows = self._read(X, reset=True)
        self.result_ = fairk.find_k(
            rows,
            min_weight=self.min_weight,
            max_k=self.max_k,
            method=self.method,
            metric=self.metric,
            sample_weight=by_position(sample_weight, rows),
            rng=seed_of(self.random_state),
            workers=self.workers,
            progress=self.progress,
        )
        self.n_clusters_, self.labels_ = self.result_.k, self.result_.labels.copy()
        self.cluster_centers_ = self.result_.centers.copy()
        return self

    def predict(self, X: ArrayLike) -> Indices:
        """The cluster of each row, by the clusters' shapes. On the fitted rows it gives `labels_`."""
        check_is_fitted(self)
        return self.result_.predict(self._read(X, reset=False), workers=self.workers)
