"""The table of metrics. What the kernels know of each `kind` is in `_core/geometry`."""

from __future__ import annotations

from typing import Any, NamedTuple

from fairk._core.geometry import sphere
from fairk._input import checks


class Metric(NamedTuple):
    name: str
    kind: str  # what the kernels compute
    unit: str = ""  # as reports print it after a distance
    chart: int | None = None  # on the sphere, how a row becomes a unit vector
    radius: float = 1.0  # of the sphere

    @property
    def is_euclidean(self) -> bool:
        """Whether a mean minimises the sum of squared distances."""
        return self.kind == "euclidean"

    @property
    def can_find_k(self) -> bool:
        return self.kind in ("euclidean", "sphere")

    @property
    def is_matrix(self) -> bool:
        return self.kind == "matrix"

    @property
    def is_geographic(self) -> bool:
        """Whether a row is a latitude and a longitude."""
        return self.chart in (sphere.Chart.DEGREES, sphere.Chart.RADIANS)


EUCLIDEAN = Metric("euclidean", "euclidean")

_METRICS = {
    metric.name: metric
    for metric in [
        EUCLIDEAN,
        Metric("manhattan", "manhattan"),
        Metric("chebyshev", "chebyshev"),
        Metric("angular", "sphere", " rad", sphere.Chart.DIRECTIONS),
        Metric("great_circle", "sphere", " km", sphere.Chart.DEGREES, sphere.EARTH_RADIUS_KM),
        Metric("haversine", "sphere", " rad", sphere.Chart.RADIANS),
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
    """The metric that a user named. None is Euclidean."""
    if name is None:
        return EUCLIDEAN
    if isinstance(name, str):
        if name == "cosine":
            raise ValueError(
                'metric="cosine" breaks the triangle inequality, so it is no metric; '
                'use metric="angular", which ranks neighbours in the same order'
            )
        name = _SPELLINGS.get(name, name)
    return _METRICS[checks.one_of(name, "metric", _METRICS)]
