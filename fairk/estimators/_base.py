"""What all the estimators share: reading X and `random_state`."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from fairk._input import arrays, frames, geoframes, precomputed
from fairk._input.guesses.long_tables import refuse_long_table
from fairk._input.instance import Instance
from fairk._input.sparse import SparseMatrix


def seed_of(random_state: Any) -> Any:
    """A seed or Generator means what it does as `rng`; None and RandomState, what they do in scikit-learn."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return check_random_state(random_state).randint(2**31)
    return random_state


class Clusterer(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """A clusterer that keeps what fairk returned as `result_`."""

    @property
    def _precomputed(self) -> bool:
        return getattr(self, "metric", None) == "precomputed"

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
