"""Read X for the calls that take only coordinates, and need no copy or index of them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from fairk._input import arrays, frames, geoframes
from fairk._input.data import Data
from fairk._input.guesses.columns import refuse_index_column
from fairk._input.instance import Instance, read_data, read_like
from fairk._input.layout import Layout, read_points
from fairk._input.metrics import EUCLIDEAN, Metric
from fairk._input.row_labels import matched_rows
from fairk._types import Array, ArrayLike, Floats, MetricName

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


class Table(NamedTuple):
    """Checked coordinates, which may be the caller's own array, with their layout and any weights."""

    rows: Array
    layout: Layout
    weights: Floats | None


def table_of(data: Data) -> Table:
    return Table(data.points, data.layout, data.given_weights)


def read_table(X: ArrayLike | Instance, named: MetricName | None, sample_weight: ArrayLike | None) -> Table:
    """X for `find_k`, read in place under the metric that the user `named`, if any."""
    if isinstance(X, Instance):
        data = read_data(X, named, None, sample_weight)
        _check_can_find_k(data.metric)
        return table_of(data)
    X, weights = frames.plain(X, "X"), frames.plain(sample_weight, "sample_weight")
    metric = geoframes.metric_of(X, named, as_given=False)
    _check_can_find_k(metric)
    rows, layout = read_points(X, metric, as_given=False)
    if named is None:
        geoframes.refuse_distortion(X, rows, "X", takes_degrees=True)
    matched_rows(X=X, sample_weight=weights)
    return Table(rows, layout, None if weights is None else arrays.weights(weights, len(rows)))


def read_rows_like(X: ArrayLike | Instance, layout: Layout, like: str) -> Array:
    """Checked coordinates, read in place, to go with data of this layout, which `like` names."""
    if isinstance(X, Instance):
        return read_like(X, layout, like).points
    return layout.rows(frames.plain(X, "X"), "X", like)


def _check_can_find_k(metric: Metric) -> None:
    if not metric.can_find_k:
        raise ValueError(
            'metric must be "euclidean", "angular", "great_circle" or "haversine" to find k, '
            f"not {metric.name!r}"
        )


def _refuse_degrees(X: Any) -> None:
    crs = geoframes.crs_of(X)
    if crs is not None and crs.is_geographic:
        raise ValueError(f"X is in degrees, and this call measures only on a plane; {PROJECT}")


def _unweighted(data: Data) -> Data:
    if np.ptp(data.weights) > 0:
        raise ValueError("X must hold unweighted points, but this Instance has a sample_weight")
    return data
