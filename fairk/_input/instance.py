"""The one gate for input. Below it nothing validates again."""

from __future__ import annotations

import numpy as np

from fairk._input import checks, metrics
from fairk._input.data import Data, Layout
from fairk._types import Array, ArrayLike, Floats


class Instance:
    """Points, candidates and weights, validated and indexed once for use in many calls.

    It owns a copy of the coordinates and weights, pickles, and may be shared between threads.
    A precomputed float32 or float64 matrix is read in place: do not change it while the instance is in use.

    Parameters
    ----------
    X : array-like of shape (n, d)
        The points, or with ``metric="precomputed"`` the (n, m) distances from points to candidates.
    metric : str, default "euclidean"
        Also "manhattan", "chebyshev", "angular", "great_circle", "haversine" or "precomputed".
    candidates : array-like of shape (m, d), optional
        Where a centre may open. By default, at the points.
    sample_weight : array-like of shape (n,), optional
        Finite weights, none negative and not all zero.

    Examples
    --------
    >>> import fairk
    >>> fairk.Instance([[0, 0], [0, 1], [5, 5]], metric="manhattan")
    Instance(3 points, 3 candidates, metric='manhattan')
    """

    def __init__(
        self,
        X: ArrayLike,
        *,
        metric: str = "euclidean",
        candidates: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> None:
        measure = metrics.metric_named(metric)
        if measure.kind != "matrix":
            points = np.array(checks.coordinates(X, "X"), order="C")
        elif candidates is None:
            points = checks.distance_matrix(X, "X")
        else:
            raise ValueError(
                'candidates cannot be given with metric="precomputed": they are the columns of X'
            )
        layout = Layout(measure, points.shape[1], checks.column_names(X))
        self._data = Data(
            layout,
            points,
            None if candidates is None else np.array(layout.rows(candidates, "candidates"), order="C"),
            None if sample_weight is None else checks.weights(sample_weight, len(points)),
        )

    def __repr__(self) -> str:
        return f"Instance({self.n_points:,} points, {self.n_candidates:,} candidates, metric={self.metric!r})"

    @property
    def metric(self) -> str:
        """The metric's name."""
        return self._data.metric.name

    @property
    def points(self) -> Array:
        """The coordinates or the precomputed matrix, read-only."""
        return self._data.points

    @property
    def candidates(self) -> Array | None:
        """The candidates' coordinates, read-only; None for a precomputed matrix."""
        return self._data.candidates

    @property
    def weights(self) -> Floats:
        """Each point's weight."""
        return self._data.weights

    @property
    def n_points(self) -> int:
        """n, the number of points."""
        return self._data.n_points

    @property
    def n_candidates(self) -> int:
        """m, the number of candidates."""
        return self._data.n_candidates


def read_data(
    X: ArrayLike | Instance,
    metric: str = "euclidean",
    candidates: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> Data:
    """X itself if it is an Instance, else a new one."""
    if not isinstance(X, Instance):
        return Instance(X, metric=metric, candidates=candidates, sample_weight=sample_weight)._data
    for name, clash in [
        ("metric", metrics.metric_named(metric).name not in ("euclidean", X.metric)),
        ("candidates", candidates is not None),
        ("sample_weight", sample_weight is not None),
    ]:
        if clash:
            raise ValueError(f"X is an Instance, which has its own {name}; pass {name} to Instance instead")
    return X._data
