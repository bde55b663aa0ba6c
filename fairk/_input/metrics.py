"""The metrics, and how each turns coordinates into the vectors that the kernels measure."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from fairk._input import checks
from fairk._types import Array, Floats

EARTH_RADIUS_KM = 6371.0088


class Metric(NamedTuple):
    name: str
    kind: str  # what the kernels compute
    radius: float = 1.0
    unit: str = ""

    @property
    def is_euclidean(self) -> bool:
        """Whether a mean minimises the sum of squared distances."""
        return self.name == "euclidean"


_METRICS = {
    metric.name: metric
    for metric in [
        Metric("euclidean", "euclidean"),
        Metric("manhattan", "manhattan"),
        Metric("chebyshev", "chebyshev"),
        Metric("angular", "sphere", unit=" rad"),
        Metric("great_circle", "sphere", EARTH_RADIUS_KM, " km"),
        Metric("haversine", "sphere", unit=" rad"),
        Metric("precomputed", "matrix"),
    ]
}
_SPELLINGS = {
    "l2": "euclidean",
    "minkowski": "euclidean",
    "p": "euclidean",
    "l1": "manhattan",
    "cityblock": "manhattan",
    "infinity": "chebyshev",
}


def metric_named(name: Any) -> Metric:
    if isinstance(name, str):
        if name == "cosine":
            raise ValueError(
                'metric="cosine" breaks the triangle inequality, so it is no metric; '
                'use metric="angular", which ranks neighbours in the same order'
            )
        name = _SPELLINGS.get(name, name)
    return _METRICS[checks.one_of(name, "metric", _METRICS)]


def vectors(metric: Metric, rows: Array, name: str) -> Array:
    """Float64 unit vectors for the metrics on the sphere; the rows themselves for the others."""
    if metric.kind != "sphere":
        return rows
    rows = np.ascontiguousarray(rows, dtype=np.float64)
    return _directions(rows, name) if metric.name == "angular" else _on_globe(metric, rows, name)


def _directions(rows: Floats, name: str) -> Floats:
    largest = np.abs(rows).max(axis=1, keepdims=True)
    if not largest.all():
        raise ValueError(f"{name} is all zero in row {checks.first_row(largest == 0)}, which has no angle")
    scaled: Floats = np.ldexp(rows, -np.frexp(largest)[1])  # exact, and the squares cannot underflow
    scaled /= np.linalg.norm(scaled, axis=1, keepdims=True)
    return scaled


def _on_globe(metric: Metric, rows: Floats, name: str) -> Floats:
    if rows.shape[1] != 2:
        raise ValueError(
            f"{name} has {rows.shape[1]} columns, but metric={metric.name!r} takes two: latitude, longitude"
        )
    degrees = metric.name == "great_circle"
    outside = np.abs(rows[:, 0]) > (90 if degrees else float(np.float32(np.pi / 2)))
    if outside.any():
        row = checks.first_row(outside)
        unit = "degrees" if degrees else 'radians; metric="great_circle" takes degrees'
        raise ValueError(
            f"{name} has latitude {rows[row, 0]:g} in row {row}, which is out of range: the columns may be "
            f"swapped (latitude comes first), or in the wrong unit (metric={metric.name!r} takes {unit})"
        )
    latitude, longitude = (np.radians(rows) if degrees else rows).T
    ring = np.cos(latitude)
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])
