"""Checked points, candidates and weights: what all the code below the gate works on."""

from __future__ import annotations

from typing import Any

import numpy as np

from fairk._core.counting.index import Indexed
from fairk._core.geometry.distances import Geometry
from fairk._core.geometry.snapping import Snapper
from fairk._core.geometry.sphere import Chart, PlaceTable
from fairk._core.runtime.control import Run
from fairk._input import arrays, matrices, metrics
from fairk._input.ids import Ids
from fairk._input.layout import Layout
from fairk._input.row_labels import RowLabels
from fairk._input.sparse import SparseMatrix, finite_entries
from fairk._input.unit_rows import UnitRows
from fairk._types import Array, Floats, Indices

LOOK_UP_COST = 16  # entries of a table that are filled in the time that one of a sparse matrix is looked up


def _read_only(array: Any) -> Any:
    return array if isinstance(array, SparseMatrix | UnitRows) else arrays.read_only(array)


class Data:
    """The inside of an `Instance`. It validates nothing and copies nothing, and threads may share it.

    Users' coordinates are `points` and `candidates`. The kernels measure `vectors` and `candidate_vectors`,
    which differ from those only on the sphere. Likewise they take centres as `sites`. Angular points' vectors
    are `UnitRows`: index them for the rows in hand.

    With a matrix, `points` is that matrix: an array or a `SparseMatrix`. The methods here read both alike,
    with inf for an absent entry, so other code has no need to index it.
    """

    def __init__(
        self,
        layout: Layout,
        points: Array,
        candidates: Array | None = None,
        weights: Floats | None = None,
        row_labels: tuple[RowLabels, ...] = (),
        ids: tuple[Any, Any] = (None, None),  # of the points and the candidates, as `Ids` takes them
        unit_rows: UnitRows | None = None,  # of angular points, if another `Data` has them already
    ) -> None:
        is_angular = layout.metric.chart == Chart.DIRECTIONS
        vectors: Any = (unit_rows or UnitRows(points)) if is_angular else layout.vectors(points)
        candidate_vectors = vectors if candidates is None else layout.vectors(candidates)
        places = None if layout.metric.chart is None else PlaceTable(vectors, candidate_vectors, Run())
        self._assemble(layout, points, candidates, weights, vectors, candidate_vectors, places)
        self.row_labels = row_labels
        self.point_ids, self.candidate_ids = Ids(self.n_points, ids[0]), Ids(self.n_candidates, ids[1])

    def _assemble(
        self,
        layout: Layout,
        points: Array,
        candidates: Array | None,
        weights: Floats | None,
        vectors: Array,
        candidate_vectors: Array,
        places: PlaceTable | None,
    ) -> None:
        self.layout, self.metric = layout, layout.metric
        self.points: Array = _read_only(points)
        self.given_candidates: Array | None = None if candidates is None else _read_only(candidates)
        self.given_weights: Floats | None = None if weights is None else _read_only(weights)
        self.vectors, self.candidate_vectors = _read_only(vectors), _read_only(candidate_vectors)
        self.geometry = Geometry(self.metric.kind, vectors, candidate_vectors, self.metric.radius)
        self.row_labels, self._places = (), places
        self.point_ids, self.candidate_ids = Ids(self.n_points), Ids(self.n_candidates)
        self._indexed: Indexed | None = None
        self._snapper: Snapper | None = None
        self.held_mapping: memoryview | None = None  # an `Instance` sets it, since it outlives the call

    @classmethod
    def euclidean(cls, points: Array) -> Data:
        """Unweighted Euclidean points, from finite float32 or float64 rows."""
        return cls(Layout(metrics.EUCLIDEAN, points.shape[1]), np.ascontiguousarray(points))

    @property
    def straight(self) -> Geometry:
        """The points' vectors under straight lines, which on the sphere rank sites as arcs do, and sooner."""
        return Geometry("euclidean", self.vectors, self.vectors)

    def subset(self, rows: Indices, weights: Floats | None = None) -> Data:
        """Some of the points, with new weights, as their own candidates; or those rows of a matrix."""
        points = self.points[rows]
        if isinstance(self.vectors, UnitRows):
            return self._derived(points, self.vectors.subset(rows), weights)
        return self._derived(points, points if self._places is None else self.vectors[rows], weights)

    def reweighted(self, weights: Floats) -> Data:
        """The same points, not copied, with new weights and as their own candidates."""
        return self._derived(self.points, self.vectors, weights)

    def with_weights(self, weights: Floats | None) -> Data:
        """The same points, candidates and ids, with these weights."""
        return Data(self.layout, self.points, self.given_candidates, weights, self.row_labels, self.given_ids)

    def with_candidates(self, candidates: Array) -> Data:
        """The same points, with their weights and ids, and these candidates. Not for a matrix."""
        unit_rows = self.vectors if isinstance(self.vectors, UnitRows) else None
        ids = self.point_ids.given, None
        return Data(self.layout, self.points, candidates, self.given_weights, ids=ids, unit_rows=unit_rows)

    def candidates_as_points(self) -> Data:
        """The candidates, unweighted. Not for a matrix."""
        if self.given_candidates is None:
            return self
        return self._derived(self.given_candidates, self.candidate_vectors, None)

    def _derived(self, points: Array, vectors: Any, weights: Floats | None) -> Data:
        """Other points that are measured to the last bit as these are."""
        derived = Data.__new__(Data)
        derived._assemble(self.layout, points, None, weights, vectors, vectors, self._places)
        return derived

    def __reduce__(self) -> tuple[Any, ...]:
        arrays = self.points, self.given_candidates, self.given_weights
        return Data, (self.layout, *arrays, self.row_labels, self.given_ids)

    @property
    def given_ids(self) -> tuple[Any, Any]:
        return self.point_ids.given, self.candidate_ids.given

    @property
    def is_matrix(self) -> bool:
        return self.metric.is_matrix

    @property
    def sparse(self) -> SparseMatrix | None:
        """The matrix, if it is sparse. Memory should then follow its entries: see `reachable`."""
        return self.points if isinstance(self.points, SparseMatrix) else None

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
    def has_point_distances(self) -> bool:
        """Whether distances between points are known, as the individual factor needs."""
        return not self.is_matrix or (self.n_points == self.n_candidates and not self.points.diagonal().any())

    @property
    def has_own_candidates(self) -> bool:
        """Whether the candidates are the points."""
        return self.has_point_distances if self.is_matrix else self.given_candidates is None

    @property
    def no_centers(self) -> Array:
        return self.centers_at(np.empty(0, np.int64))

    def centers_at(self, indices: Indices) -> Array:
        """Candidates as centres, in the form that users give and get."""
        candidates = self.candidates
        return indices.astype(np.int64) if candidates is None else candidates[indices].astype(np.float64)

    def sites(self, centers: Array) -> Array:
        """Centres as the kernels take them: C-contiguous float64 vectors, or int64 columns of the matrix."""
        sites: Array = np.ascontiguousarray(
            self.layout.vectors(centers), np.int64 if self.is_matrix else np.float64
        )
        if self._places is not None:
            self._places.align(sites)
        return sites

    def snap(self, centers: Array) -> tuple[Floats, Indices]:
        """The rounding rule, for one or more float32 or float64 centres. Not for a matrix.

        Returns new float64 centres, in which those within rounding of a point lie on it, and which of them
        were moved.
        """
        if self._snapper is None:
            self._snapper = Snapper(self.geometry)
        single = centers.dtype == np.float32
        targets, is_candidate = self._snapper.match(self.sites(centers), single, False, Run())
        if single and self.metric.is_geographic:  # the last place of a longitude is coarser than a vector's
            as_given = Snapper(Geometry("chebyshev", self.points, self.candidates))
            also = as_given.match(centers.astype(np.float64, order="C"), single, True, Run())[0]
            targets = np.where((targets < 0) & ~is_candidate, also, targets)
        moved, snapped = np.flatnonzero(targets >= 0), centers.astype(np.float64, order="C")
        snapped[moved] = self.points[targets[moved]]
        return snapped, moved

    def index(self, run: Run) -> Indexed:
        """The search structures, built on first use. Two threads may both build them, to the same effect."""
        if self._indexed is None:
            self._indexed = Indexed(self.geometry, self.given_weights, run)
        return self._indexed

    def nearest(self, centers: Array, run: Run) -> tuple[Indices, Floats]:
        """Each point's nearest centre (the earliest on a tie, -1 if none is reachable) and distance."""
        return (self._indexed or self.geometry).nearest(self.sites(centers), run)

    def labels(self, centers: Array, run: Run) -> Indices:
        """The labels of `nearest`, without the work of its distances."""
        if self._indexed:
            return self.nearest(centers, run)[0]
        return self.geometry.labels(self.sites(centers), run)

    def assigned(self, centers: Array, labels: Indices) -> Floats:
        """Each point's distance to the centre that its label names."""
        return self.geometry.assigned(self.sites(centers), labels)

    def table(self, centers: Array, run: Run) -> Floats:
        """Every distance, of shape (centres, n). It is dense whatever the data, unlike `reachable`."""
        return self.geometry.table(self.sites(centers), run)

    def reachable(self, centers: Array, run: Run) -> Any:
        """Each point's finite distances to these centres, as a new SciPy CSR array of shape (n, centres).

        Its indices are sorted and its values float64. A stored 0 is a distance, so read `indptr`, `indices`
        and `data` and avoid SciPy's arithmetic. For a sparse matrix, time and memory follow the centres'
        entries.
        """
        if self.sparse is None:
            return finite_entries(self.table(centers, run).T)
        stored = self.sparse.take_columns(centers).tocsr()
        stored.data = stored.data + np.float64(0)  # the sum turns -0.0 into 0.0
        return stored

    def block(self, columns: Indices, rows: Indices, run: Run) -> Floats:
        """Part of a matrix, laid out as `table` is: a new array of shape (columns, rows)."""
        if self.sparse is None:
            return np.array(self.points[np.ix_(rows, columns)].T, np.float64, order="C")
        if LOOK_UP_COST * len(rows) > self.n_points:
            return self.table(columns, run).take(rows, axis=1)
        return self.geometry.block(self.sites(columns), np.ascontiguousarray(rows, np.int64))

    def column(self, candidate: int) -> tuple[Array | slice, Array]:
        """The points that may reach a candidate of a matrix, as an index, and their distances to it."""
        if self.sparse is None:
            return slice(None), self.points[:, candidate]
        starts, rows, distances = self.sparse.by_column
        stored = slice(starts[candidate], starts[candidate + 1])
        return rows[stored], distances[stored]

    def row(self, point: int) -> Floats:
        """A point's distance to each candidate of a matrix, as a new array."""
        distances: Floats = matrices.dense_rows(self.points, [point])[0]
        return distances
