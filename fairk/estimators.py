"""scikit-learn estimators. They need the `sklearn` extra."""

from __future__ import annotations

import copy
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

import fairk
from fairk._balance.bounds.head_counts import HeadCounts
from fairk._balance.bounds.terms import Bounds
from fairk._core.runtime.control import Run
from fairk._input import arrays, checks, frames, geoframes, precomputed
from fairk._input.data import Data
from fairk._input.guesses.long_tables import refuse_long_table
from fairk._input.instance import Instance, read_like
from fairk._input.row_labels import by_position
from fairk._input.sparse import SparseMatrix
from fairk._objectives.catalog import OBJECTIVES
from fairk._results.clustering import Clustering, cost_of
from fairk._running import DEFAULT_RISK, Client, is_client, local_threads
from fairk._types import ArrayLike, Indices

__all__ = ["BalancedKMeans", "FairKMeans", "FairKMedoids", "GreedyCapture"]

Count = int | Literal["auto"]
Bound = float | Literal["best"] | None


def _seed(random_state: Any) -> Any:
    """A seed or Generator means what it does as `rng`; None and RandomState, what they do in scikit-learn."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return check_random_state(random_state).randint(2**31)
    return random_state


class _Centers(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """What the estimators do once they have centres."""

    workers: int | Client

    @property
    def _precomputed(self) -> bool:
        return getattr(self, "metric", None) == "precomputed"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._precomputed  # so that no held-out point is a candidate
        tags.input_tags.positive_only = self._precomputed
        # The sparse tag stays off: it promises to read an absent entry as 0, and here that is unreachable.
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """A Dask client is a live connection, so a pickle or a copy has one thread in its place."""
        state: dict[str, Any] = super().__getstate__()
        return state | {"workers": 1} if is_client(self.workers) else state

    def __sklearn_clone__(self) -> Any:
        """A clone shares the Dask client, if there is one."""
        if not is_client(self.workers):
            return super().__sklearn_clone__()
        return copy.copy(self).__sklearn_clone__().set_params(workers=self.workers)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "result_")

    def _read(self, X: Any, *, reset: bool) -> Any:
        """X as an array, or itself where it has a mask, ids or column names, which scikit-learn would drop.

        `reset` starts a fit. It forgets the last, so that a fit which fails leaves the estimator unfitted.
        """
        if reset:
            for name in [name for name in vars(self) if name.endswith("_")]:
                delattr(self, name)
        if isinstance(X, Instance):
            raise TypeError(
                "X is an Instance, which estimators do not take; pass it to fairk.cluster instead"
            )
        X = frames.plain(X, "X")
        if reset and self._precomputed:
            refuse_long_table(X)
        table = geoframes.xy_of(X, "X") if geoframes.is_geometry(X) else self._as_table(X)
        rows = validate_data(
            self,
            table,
            reset=reset,
            skip_check_array=frames.is_table(table) or isinstance(table, SparseMatrix),
            dtype=[np.float64, np.float32],
            ensure_all_finite=reset and not self._precomputed,  # fairk's gate reads every entry anyway
        )
        return X if geoframes.is_geometry(X) or np.ma.is_masked(X) or frames.field_names(X) else rows

    def _as_table(self, X: Any) -> Any:
        """Let fairk's gate read what scikit-learn would misread, or refuse with a cure that is wrong here."""
        if frames.is_table(X) and X.shape[1] > 1:
            return X
        if not (arrays.is_sparse(X) or frames.first_time_column(X)):
            cells = np.asarray(X)
            is_condensed = self._precomputed and cells.ndim == 1
            if not (is_condensed or arrays.holds_vectors(cells) or arrays.holds_times(cells)):
                return X
        return precomputed.distance_matrix(X, "X", False) if self._precomputed else arrays.coordinates(X, "X")

    def _keep(self, result: Clustering, objective: str, rows: Any) -> Self:
        """Store the result of a fit to these rows, as `_read` gave them."""
        self.result_, self._objective = result, objective
        has_precision = not (self._precomputed or geoframes.is_geometry(rows))
        dtype = arrays.real_array(rows, "X").dtype if has_precision else result.centers.dtype
        self.cluster_centers_, self.labels_ = result.centers.astype(dtype), result.labels.copy()
        self.center_indices_ = result.center_indices
        self.inertia_ = getattr(result.cost, objective)
        self.n_clusters_ = self._n_features_out = len(result.centers)
        return self

    def _new_points(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> Data:
        check_is_fitted(self)
        rows = self._read(X, reset=False)
        weights = by_position(sample_weight, rows)
        return read_like(rows, self.result_._layout, "the fitted data", sample_weight=weights)

    def predict(self, X: ArrayLike) -> Indices:
        """The nearest centre of each row."""
        check_is_fitted(self)
        return self.result_.predict(self._read(X, reset=False), workers=local_threads(self.workers))

    def transform(self, X: ArrayLike) -> Any:
        """The distance from each row to each centre, rounded to float32 if X is float32.

        For a sparse X it is a CSR array in which, as in X, an absent entry is unreachable.
        """
        data, centers, run = self._new_points(X), self.result_.centers, Run(local_threads(self.workers))
        table = data.table(centers, run).T if data.sparse is None else data.reachable(centers, run)
        return table.astype(data.points.dtype, copy=False)

    def score(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the cost of serving X from its nearest centres, so that higher is better."""
        data = self._new_points(X, sample_weight)
        distances = data.nearest(self.result_.centers, Run(local_threads(self.workers)))[1]
        return -float(getattr(cost_of(data, distances), self._objective))


class FairKMeans(_Centers):
    """k-means whose centres pass a fairness audit. See `fairk.cluster`.

    GeoPandas points in degrees are measured on the globe, and the centres then lie on them.

    Parameters
    ----------
    n_clusters : int or "auto", default 8
        "auto" asks `fairk.find_k`, and takes no `sample_weight`.
    proportional, jr, shortfall, core, individual, risk, workers, progress
        As for `fairk.cluster`.
    random_state : int, Generator, RandomState or None, default 0

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters_, n_features)
        Rounded to float32 if X is float32. `result_` keeps the float64 centres, which are the audited ones.
    labels_ : ndarray of shape (n_samples,)
    inertia_ : float
        The weighted sum of squared distances.
    n_clusters_ : int
    result_ : fairk.Clustering

    Examples
    --------
    >>> from fairk.estimators import FairKMeans
    >>> FairKMeans(2).fit([[0], [1], [100], [101]]).result_.verified
    {'jr': True}
    """

    def __init__(
        self,
        n_clusters: Count = 8,
        *,
        proportional: bool | float = False,
        jr: bool = True,
        shortfall: int | Literal["best"] | None = None,
        core: Bound = None,
        individual: Bound = None,
        risk: float = DEFAULT_RISK,
        random_state: Any = 0,
        workers: int | Client = 1,
        progress: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.proportional = proportional
        self.jr = jr
        self.shortfall = shortfall
        self.core = core
        self.individual = individual
        self.random_state = random_state
        self.risk = risk
        self.workers = workers
        self.progress = progress

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the centres. `y` is ignored."""
        rows = self._read(X, reset=True)
        return self._keep(_cluster(self, rows, sample_weight, objective="means"), "means", rows)


class FairKMedoids(_Centers):
    """Centres on the points, for any metric, that pass a fairness audit. See `fairk.cluster`.

    Parameters
    ----------
    n_clusters : int or "auto", default 8
    objective : {"median", "means", "center"}, default "median"
    metric, proportional, jr, shortfall, core, individual, risk, workers, progress
        As for `fairk.cluster`.
    random_state : int, Generator, RandomState or None, default 0

    Attributes
    ----------
    cluster_centers_, labels_, n_clusters_, result_
        As for `FairKMeans`. With a precomputed matrix, the centres are column indices.
    center_indices_, medoid_indices_ : ndarray of shape (n_clusters_,)
        The rows that are centres.
    inertia_ : float
        The cost in `objective`.
    """

    def __init__(
        self,
        n_clusters: Count = 8,
        *,
        objective: str = "median",
        metric: str | None = None,
        proportional: bool | float = False,
        jr: bool = True,
        shortfall: int | Literal["best"] | None = None,
        core: Bound = None,
        individual: Bound = None,
        risk: float = DEFAULT_RISK,
        random_state: Any = 0,
        workers: int | Client = 1,
        progress: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.objective = objective
        self.metric = metric
        self.proportional = proportional
        self.jr = jr
        self.shortfall = shortfall
        self.core = core
        self.individual = individual
        self.random_state = random_state
        self.risk = risk
        self.workers = workers
        self.progress = progress

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the centres. `y` is ignored."""
        objective = checks.one_of(self.objective, "objective", OBJECTIVES)
        rows = self._read(X, reset=True)
        result = _cluster(self, rows, sample_weight, objective=objective, metric=self.metric, medoids=True)
        self.medoid_indices_ = result.center_indices
        return self._keep(result, objective, rows)


def _cluster(
    model: FairKMeans | FairKMedoids, rows: Any, weights: ArrayLike | None, **options: Any
) -> Clustering:
    shared = "proportional", "jr", "shortfall", "core", "individual", "risk", "workers", "progress"
    options |= {name: getattr(model, name) for name in shared}
    return fairk.cluster(
        rows,
        model.n_clusters,
        sample_weight=by_position(weights, rows),
        rng=_seed(model.random_state),
        **options,
    )


class GreedyCapture(_Centers):
    """At most `n_clusters` centres on the points, and often fewer. See `fairk.greedy_capture`.

    Parameters
    ----------
    n_clusters : int, default 8
        k: a group is large if it holds 1/k of the weight.
    metric, risk, workers, progress
        As for `fairk.greedy_capture`.

    Attributes
    ----------
    cluster_centers_, center_indices_, labels_, n_clusters_, result_
        As for `FairKMedoids`.
    inertia_ : float
        The weighted sum of distances.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: str | None = None,
        risk: float = DEFAULT_RISK,
        workers: int = 1,
        progress: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.risk = risk
        self.workers = workers
        self.progress = progress

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Open the centres. `y` is ignored."""
        rows = self._read(X, reset=True)
        data = Instance(rows, metric=self.metric, sample_weight=by_position(sample_weight, rows))
        result = fairk.greedy_capture(
            data, self.n_clusters, risk=self.risk, workers=self.workers, progress=self.progress
        )
        return self._keep(result, "median", rows)


class BalancedKMeans(_Centers):
    """k-means with equal sizes, or within bounds on loads and make-up. See `fairk.balanced_cluster`.

    `labels_` and `fit_predict` are balanced. `predict` gives the nearest centre, and promises no balance.

    Parameters
    ----------
    n_clusters : int or "auto", default 8
    bounds : Parity, Shares, Counts, Balance or Load, or a list of them, optional
        By default ``Parity(0.8)`` with `sensitive_features`. Without them, sizes that differ by at most one,
        or with `sample_weight`, loads within the heaviest row's weight of their mean.
    slack, workers, progress
        As for `fairk.balanced_cluster`.
    random_state : int, Generator, RandomState or None, default 0

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_clusters_, result_
        As for `FairKMeans`.
    """

    def __init__(
        self,
        n_clusters: Count = 8,
        *,
        bounds: Bounds | None = None,
        slack: float = 0,
        random_state: Any = 0,
        workers: int = 1,
        progress: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.bounds = bounds
        self.slack = slack
        self.random_state = random_state
        self.workers = workers
        self.progress = progress

    def fit(
        self,
        X: ArrayLike,
        y: Any = None,
        sensitive_features: Any = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Find the clusters. `y` is ignored.

        `sensitive_features` is a label for each row, a table with a column for each attribute, or
        `HeadCounts`. A row counts as `sample_weight` people.
        """
        rows, groups = self._read(X, reset=True), sensitive_features
        result = fairk.balanced_cluster(
            rows,
            self.n_clusters,
            groups._by_position() if isinstance(groups, HeadCounts) else by_position(groups, rows),
            bounds=self.bounds,
            objective="means",
            sample_weight=by_position(sample_weight, rows),
            slack=self.slack,
            rng=_seed(self.random_state),
            workers=self.workers,
            progress=self.progress,
        )
        return self._keep(result, "means", rows)
