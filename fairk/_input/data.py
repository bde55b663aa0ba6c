"""Checked points, candidates and weights: what all the code below the gate works on."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from fairk._core.counting.index import Indexed
from fairk._core.geometry.distances import Geometry
from fairk._core.geometry.snapping import Snapper
from fairk._core.runtime.control import Run
from fairk._input import checks, metrics
from fairk._types import Array, ArrayLike, Floats, Indices


class Layout(NamedTuple):
    """What further rows must look like to be measured against an instance's."""

    metric: metrics.Metric
    width: int
    columns: tuple[Any, ...] | None

    def rows(self, value: Any, name: str, like: str = "X") -> Array:
        """Checked coordinates, or a checked matrix, with this layout's columns."""
        read = checks.distance_matrix if self.metric.kind == "matrix" else checks.coordinates
        array = read(value, name)
        if array.shape[1] != self.width:
            raise ValueError(f"{name} has {array.shape[1]} columns, but {like} has {self.width}")
        columns = checks.column_names(value)
        if columns and self.columns and columns != self.columns:
            raise ValueError(
                f"the column names of {name}, {list(columns)}, differ from those of {like}, "
                f"{list(self.columns)}; give the same columns in the same order"
            )
        return array

    def sites(self, centers: Array, name: str = "centers") -> Array:
        """Centres as the kernels take them: C-contiguous float64 vectors, or int64 columns of the matrix."""
        if self.metric.kind == "matrix":
            return np.ascontiguousarray(centers, dtype=np.int64)
        return np.ascontiguousarray(metrics.vectors(self.metric, centers, name), dtype=np.float64)


class Centers(NamedTuple):
    """Centres that a user gave, checked."""

    values: Array  # float64 coordinates, or column indices
    snapped: Indices  # which of them were within rounding of a point, and now lie on it
    on_candidates: bool = True  # whether every one is a candidate

    @property
    def notes(self) -> tuple[str, ...]:
        """What a report must say of them."""
        if not len(self.snapped):
            return ()
        which = ", ".join(map(str, self.snapped[:8])) + (", ..." if len(self.snapped) > 8 else "")
        return (f"Centres within rounding of a point count as lying on it: {which}.",)


def _read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


class Data:
    """The inside of an `Instance`. It validates nothing and copies nothing."""

    def __init__(
        self, layout: Layout, points: Array, candidates: Array | None = None, weights: Floats | None = None
    ) -> None:
        metric = self.metric = layout.metric
        self.layout, self.points = layout, _read_only(points)
        self.given_candidates = None if candidates is None else _read_only(candidates)
        self.given_weights: Floats | None = None if weights is None else _read_only(weights)
        self.vectors = metrics.vectors(metric, self.points, "X")
        self.candidate_vectors = (
            self.vectors if candidates is None else metrics.vectors(metric, candidates, "candidates")
        )
        self.geometry = Geometry(metric.kind, self.vectors, self.candidate_vectors, metric.radius)
        self._indexed: Indexed | None = None
        self._snapper: Snapper | None = None

    @classmethod
    def euclidean(cls, points: Array) -> Data:
        """Unweighted Euclidean points, from finite float32 or float64 rows."""
        layout = Layout(metrics.metric_named("euclidean"), points.shape[1], None)
        return cls(layout, np.ascontiguousarray(points))

    def __reduce__(self) -> tuple[Any, ...]:
        return Data, (self.layout, self.points, self.given_candidates, self.given_weights)

    @property
    def candidates(self) -> Array | None:
        """The candidates' coordinates; None for a matrix."""
        if self.is_matrix:
            return None
        return self.points if self.given_candidates is None else self.given_candidates

    @property
    def weights(self) -> Floats:
        return np.ones(self.n_points) if self.given_weights is None else self.given_weights

    @property
    def n_points(self) -> int:
        return len(self.points)

    @property
    def n_candidates(self) -> int:
        return self.layout.width if self.is_matrix else len(self.candidate_vectors)

    @property
    def no_centers(self) -> Array:
        return self.centers_at(np.empty(0, np.int64))

    @property
    def is_matrix(self) -> bool:
        return self.layout.metric.kind == "matrix"

    @property
    def has_point_distances(self) -> bool:
        """Whether distances between points are known, as the individual factor needs."""
        return not self.is_matrix or (self.n_points == self.n_candidates and not self.points.diagonal().any())

    def centers_at(self, indices: Indices) -> Array:
        """Candidates as centres, in the form that users give and get."""
        candidates = self.candidates
        return indices.astype(np.int64) if candidates is None else candidates[indices].astype(np.float64)

    def read_centers(self, value: ArrayLike | None, name: str) -> Centers:
        """Check centres that a user gave, of which there may be none."""
        none = np.empty(0, np.int64)
        if value is None:
            return Centers(self.centers_at(none), none)
        if self.is_matrix:
            return Centers(checks.indices(value, f"{name} (columns of X)", 0, self.n_candidates), none)
        if checks.real_array(value, name).shape[:1] == (0,):
            return Centers(self.centers_at(none), none)
        given = self.layout.rows(value, name)
        self.layout.sites(given, name)
        return self.snap(given, 1e-5 if given.dtype == np.float32 else 1e-12)

    def snap(self, given: Array, tolerance: float) -> Centers:
        """Move each centre that is no candidate, but within rounding of a point, onto the nearest such."""
        if self._snapper is None:
            self._snapper = Snapper(
                self.points, self.points if self.given_candidates is None else self.given_candidates
            )
        centers = given.astype(np.float64, order="C")
        return Centers(centers, *self._snapper.snap(centers, tolerance, Run()))

    def index(self, run: Run) -> Indexed:
        """The search structures, built on first use. Two threads may both build them, to the same effect."""
        if self._indexed is None:
            self._indexed = Indexed(self.geometry, self.given_weights, run)
        return self._indexed

    def nearest(self, centers: Array, run: Run) -> tuple[Indices, Floats]:
        """Each point's nearest centre (the earliest on a tie, -1 if none is reachable) and distance."""
        return (self._indexed or self.geometry).nearest(self.layout.sites(centers), run)

    def assigned(self, centers: Array, labels: Indices) -> Floats:
        """Each point's distance to the centre that its label names."""
        return self.geometry.assigned(self.layout.sites(centers), labels)

    def table(self, centers: Array, run: Run) -> Floats:
        """Every distance, of shape (centres, n)."""
        return self.geometry.table(self.layout.sites(centers), run)
