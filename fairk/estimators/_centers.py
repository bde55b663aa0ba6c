"""The estimators whose clusters are those of their centres."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sized
from typing import Any, Literal, Self

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

import fairk
from fairk._balance.bounds.groups import GroupsLike
from fairk._balance.bounds.head_counts import HeadCounts
from fairk._balance.bounds.terms import Bounds
from fairk._core.runtime.control import Run
from fairk._input import arrays, checks, frames, geoframes
from fairk._input.data import Data
from fairk._input.instance import read_like
from fairk._input.row_labels import by_position
from fairk._objectives.catalog import OBJECTIVES
from fairk._results.clustering import Clustering, cost_of
from fairk._running import DEFAULT_RISK, Client, is_client, local_threads
from fairk._types import ArrayLike, Indices, MetricName, ObjectiveName
from fairk.estimators._base import Clusterer, seed_of

Count = int | Literal["auto"]
Bound = float | Literal["best"] | None


class _Centers(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Clusterer):  # type: ignore[misc]
    """What the estimators do once they have centres."""

    workers: int | Client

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
        "auto" takes k from `fairk.find_k`. For its clusters too, use `AutoCluster`.
    n_init : int or "auto", default "auto"
        The effort spent on cost, as `starts` in `fairk.cluster`. 1 is the quickest.
    init : array-like of shape (n_clusters, n_features), optional
        Centres to start from, as in `fairk.cluster`. "k-means++" is the same as None.
    candidates : array-like of shape (n_candidates, n_features), optional
        The only places where a centre may lie. `center_indices_` then has their rows.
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
        n_init: int | Literal["auto"] = "auto",
        init: ArrayLike | None = None,
        candidates: ArrayLike | None = None,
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
        self.n_init = n_init
        self.init = init
        self.candidates = candidates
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
    n_init, init, candidates
        As for `FairKMeans`. With a precomputed matrix, `init` is column indices.
    metric, proportional, jr, shortfall, core, individual, risk, workers, progress
        As for `fairk.cluster`.
    random_state : int, Generator, RandomState or None, default 0

    Attributes
    ----------
    cluster_centers_, labels_, n_clusters_, result_
        As for `FairKMeans`. With a precomputed matrix, the centres are column indices.
    center_indices_, medoid_indices_ : ndarray of shape (n_clusters_,)
        The rows that are centres: of `candidates` if there are any, and else of X.
    inertia_ : float
        The cost in `objective`.
    """

    def __init__(
        self,
        n_clusters: Count = 8,
        *,
        objective: ObjectiveName = "median",
        metric: MetricName | None = None,
        n_init: int | Literal["auto"] = "auto",
        init: ArrayLike | None = None,
        candidates: ArrayLike | None = None,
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
        self.n_init = n_init
        self.init = init
        self.candidates = candidates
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
    is_auto = isinstance(model.n_init, str) and model.n_init == "auto"
    if isinstance(model.init, str) and model.init != "k-means++":
        raise ValueError(f'init must be centres, "k-means++" or None, not {model.init!r}')
    return fairk.cluster(
        rows,
        model.n_clusters,
        starts=None if is_auto or model.n_init is None else checks.whole_number(model.n_init, "n_init"),
        init=None if isinstance(model.init, str) else model.init,
        candidates=model.candidates,
        sample_weight=by_position(weights, rows),
        rng=seed_of(model.random_state),
        **options,
    )


class GreedyCapture(_Centers):
    """At most `n_clusters` centres on the points, and often fewer. See `fairk.greedy_capture`.

    Parameters
    ----------
    n_clusters : int, default 8
        k: a group is large if it holds 1/k of the weight.
    metric, candidates, risk, workers, progress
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
        metric: MetricName | None = None,
        candidates: ArrayLike | None = None,
        risk: float = DEFAULT_RISK,
        workers: int = 1,
        progress: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.candidates = candidates
        self.risk = risk
        self.workers = workers
        self.progress = progress

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Open the centres. `y` is ignored."""
        rows = self._read(X, reset=True)
        result = fairk.greedy_capture(
            rows,
            self.n_clusters,
            metric=self.metric,
            candidates=self.candidates,
            sample_weight=by_position(sample_weight, rows),
            risk=self.risk,
            workers=self.workers,
            progress=self.progress,
        )
        return self._keep(result, "median", rows)


def _groups_of(groups: GroupsLike | None, rows: Any) -> Any:
    """The groups of these rows, by position.

    Cross-validation splits X but passes a dict on whole. Only pandas' labels then show which rows are meant.
    """
    if isinstance(groups, HeadCounts):
        return groups._by_position()
    if isinstance(groups, Mapping) and any(
        isinstance(each, Sized) and len(each) > len(rows) for each in groups.values()
    ):
        columns = groups.values()
        if not (
            frames.is_pandas(rows)
            and all(
                frames.is_pandas(each) and each.index.is_unique and rows.index.isin(each.index).all()
                for each in columns
            )
        ):
            raise ValueError(
                f"sensitive_features is a dict of columns with more rows than the {len(rows):,} of X. "
                "Cross-validation does not split a dict: pass pandas.DataFrame(sensitive_features)"
            )
        groups = {name: column.loc[rows.index] for name, column in groups.items()}
    return by_position(groups, rows)


class BalancedKMeans(_Centers):
    """k-means with equal sizes, or within bounds on loads and make-up. See `fairk.balanced_cluster`.

    `labels_` and `fit_predict` are balanced. `predict` gives the nearest centre, and promises no balance.

    Parameters
    ----------
    n_clusters : int or "auto", default 8
    bounds : Parity, Shares, Counts, Balance or Load, or a list of them, optional
        By default ``Parity(0.8)`` with `sensitive_features`. Without them, sizes that differ by at most one,
        or with `sample_weight`, loads within the heaviest row's weight of their mean.
    candidates, proportional, partial, slack, workers, progress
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
        candidates: ArrayLike | None = None,
        proportional: bool | float = False,
        partial: bool = False,
        slack: float = 0,
        random_state: Any = 0,
        workers: int = 1,
        progress: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.bounds = bounds
        self.candidates = candidates
        self.proportional = proportional
        self.partial = partial
        self.slack = slack
        self.random_state = random_state
        self.workers = workers
        self.progress = progress

    def fit(
        self,
        X: ArrayLike,
        y: Any = None,
        sensitive_features: GroupsLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Find the clusters. `y` is ignored.

        `sensitive_features` is a label for each row, a table with a column for each attribute, or
        `HeadCounts`. A row counts as `sample_weight` people.
        """
        rows = self._read(X, reset=True)
        result = fairk.balanced_cluster(
            rows,
            self.n_clusters,
            _groups_of(sensitive_features, rows),
            bounds=self.bounds,
            objective="means",
            candidates=self.candidates,
            sample_weight=by_position(sample_weight, rows),
            proportional=self.proportional,
            partial=self.partial,
            slack=self.slack,
            rng=seed_of(self.random_state),
            workers=self.workers,
            progress=self.progress,
        )
        return self._keep(result, "means", rows)
