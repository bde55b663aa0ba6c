"""Read X for the calls that take only evenly weighted Euclidean points, and need no index of them."""

from __future__ import annotations

from typing import Any

import numpy as np

from fairk._input import arrays, frames, geoframes
from fairk._input.data import Data
from fairk._input.guesses.columns import refuse_index_column
from fairk._input.instance import Instance, read_data
from fairk._input.metrics import EUCLIDEAN
from fairk._input.row_labels import matched_rows
from fairk._types import Array, ArrayLike

PROJECT = "project the points first, as X.to_crs(X.estimate_utm_crs()) does in GeoPandas"


def read_euclidean(X: ArrayLike | Instance, **by_row: Any) -> Array:
    """Checked coordinates. They may be the caller's own array: never write to them.

    `by_row` are the call's other arguments with a row for each point, whose row labels must agree with X's.
    """
    if isinstance(X, Instance):
        data = read_data(X)
        matched_rows(data.row_labels, **by_row)
        if not data.metric.is_euclidean:
            raise ValueError(f"X must hold Euclidean points, but this Instance has metric {X.metric!r}")
        return _unweighted(data).points
    X = frames.plain(X, "X")
    matched_rows(X=X, **by_row)
    if not geoframes.is_geometry(X):
        refuse_index_column(X, "X")
        return arrays.coordinates(X, "X")
    _refuse_degrees(X)
    xy = arrays.two_dimensional(geoframes.coordinates(X, "X", EUCLIDEAN), "X")
    geoframes.refuse_distortion(X, xy, "X", takes_degrees=False)
    return xy


def read_vectors(X: ArrayLike | Instance, metric: str | None) -> Array:
    """As `read_euclidean`, but under the angular metric each row is scaled to length 1."""
    if metric is None and not isinstance(X, Instance):
        return read_euclidean(X)
    _refuse_degrees(X)
    data = read_data(X, metric)
    if not data.metric.can_find_k:
        cure = f". For latitudes and longitudes, {PROJECT}" if data.metric.is_geographic else ""
        raise ValueError(f'metric must be "euclidean" or "angular" to find k, not {data.metric.name!r}{cure}')
    return _unweighted(data).vectors


def _refuse_degrees(X: Any) -> None:
    crs = geoframes.crs_of(X)
    if crs is not None and crs.is_geographic:
        raise ValueError(f"X is in degrees, and this call measures only on a plane; {PROJECT}")


def _unweighted(data: Data) -> Data:
    if np.ptp(data.weights) > 0:
        raise ValueError("X must hold unweighted points, but this Instance has a sample_weight")
    return data


def feature_names(X: ArrayLike | Instance) -> tuple[Any, ...] | None:
    """The names that X's columns came with, if any."""
    if geoframes.is_geometry(X):
        return "x", "y"
    return read_data(X).layout.columns if isinstance(X, Instance) else frames.column_names(X)
