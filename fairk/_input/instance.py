"""The public `Instance`, and the functions through which every call reads its X."""

from __future__ import annotations

import math
import sys
from typing import Any

import numpy as np

from fairk._core.geometry import scale
from fairk._input import arrays, checks, frames, geoframes, metrics, network, pairs
from fairk._input.chosen import chosen
from fairk._input.data import Data
from fairk._input.guesses.places import refuse_padded_ids
from fairk._input.layout import Layout, read_points
from fairk._input.row_labels import RowLabels, matched_rows
from fairk._types import Array, ArrayLike, Floats, MetricName


class Instance:
    """Points, candidates and weights, validated and indexed once for use in many calls.

    It owns a copy of the coordinates and weights, pickles, and may be shared between threads. But it reads in
    place a float32 or float64 array that is read-only, such as a file mapped with ``mmap_mode="r"``, or that
    is a precomputed matrix: do not change those while the instance is in use.

    Parameters
    ----------
    X : array-like of shape (n, d)
        The points, or with ``metric="precomputed"`` the (n, m) distances from points to candidates.
        These may be a SciPy sparse matrix, in which a stored 0 is a distance and an absent pair unreachable.
    metric : str, optional
        "euclidean", the default, or "manhattan", "chebyshev", "angular", "great_circle", "haversine" or
        "precomputed". In a call that is given an Instance, the default is the Instance's own. For GeoPandas
        points in a geographic CRS it is "great_circle", with centres in (x, y) order.
    candidates : array-like of shape (m, d), optional
        Where a centre may open. By default, at the points.
    sample_weight : array-like of shape (n,), optional
        Finite weights, none negative and not all zero.
    as_given : bool, default False
        Turn off every guess at what was meant: the refusal of a matrix that looks like similarities, for one,
        and the clearing of its rounding noise.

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
        metric: MetricName | None = None,
        candidates: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        as_given: bool = False,
    ) -> None:
        as_given = checks.flag(as_given, "as_given")
        self._data = _checked(X, metric, candidates, sample_weight, as_given, copies=not arrays.is_frozen(X))
        self._data.held_mapping = arrays.hold_mapping(self._data.points)

    @classmethod
    def from_pairs(
        cls,
        origins: ArrayLike,
        destinations: ArrayLike,
        distances: ArrayLike,
        *,
        sample_weight: Any = None,
        symmetric: bool = False,
        as_given: bool = False,
    ) -> Instance:
        """An instance from three columns of a travel-time table, which has a row for each pair.

        A missing pair is unreachable, as is a NaN or inf. But if the same places are on both sides, and none
        has a distance to itself, those are 0. A null counts as NaN. A repeated pair, a negative distance and
        a missing id are refused. Memory follows the number of rows, and their order changes nothing.

        Parameters
        ----------
        origins, destinations : array-like
            The ids of the points and of the candidates, as text or numbers. They are kept sorted, but
            candidates that are the points themselves take the points' order.
        distances : array-like
            From the origin to the destination.
        sample_weight : mapping or pandas Series, optional
            Each point's weight, by id. It sets the points and their order: an id with no row reaches nothing,
            and an origin with no weight is refused.
        symmetric : bool, default False
            Whether each distance holds in both directions. Every id is then both an origin and a destination.
            A pair whose two directions differ is then refused. Without it, a table that lists each pair in
            one direction only is refused.
        as_given : bool, default False
            Take the table as it is: add no distance from a place to itself, and refuse nothing on a guess.

        Examples
        --------
        >>> import fairk
        >>> town = fairk.Instance.from_pairs(
        ...     ["01", "01", "02"], ["mill", "quay", "quay"], [5, 9, 4], sample_weight={"01": 80, "02": 20}
        ... )
        >>> fairk.cluster(town, 1).center_ids.tolist(), fairk.assign(town, ["mill"]).unreached
        (['quay'], 20.0)
        """
        symmetric, as_given = checks.flag(symmetric, "symmetric"), checks.flag(as_given, "as_given")
        table = pairs.read_pairs(origins, destinations, distances, sample_weight, symmetric, as_given)
        return cls._of_table(table, as_given=as_given, is_ordered=False)

    @classmethod
    def from_network(
        cls,
        from_nodes: ArrayLike,
        to_nodes: ArrayLike,
        lengths: ArrayLike,
        *,
        sample_weight: Any,
        candidates: ArrayLike | None = None,
        directed: bool = True,
        within: float | None = None,
    ) -> Instance:
        """An instance from three columns of a table of links, such as roads.

        Distances are shortest paths from points to candidates, and a pair with no path is unreachable. It
        takes one run of Dijkstra's algorithm for each point or for each candidate, whichever are fewer.
        A negative or missing length is refused, and so is a point or candidate that is on no link.

        Parameters
        ----------
        from_nodes, to_nodes : array-like
            The ids of each link's ends, as text or numbers.
        lengths : array-like
            Each link's length or time: at least 0, or inf if it is closed. Of parallel links the shortest
            counts.
        sample_weight : mapping or pandas Series
            Each point's weight, by node. It sets the points and their order. Paths may cross any node.
        candidates : array-like, optional
            The nodes at which a centre may open, in the order that they are to have; a set is sorted. By
            default, the points.
        directed : bool, default True
            Whether a link leads only from its first node to its second.
        within : float, optional
            Pairs that are farther apart are unreachable, and memory follows the pairs that are left. Without
            it, there may be up to 1e9 pairs.

        Examples
        --------
        >>> import fairk
        >>> links = ["farm", "mill"], ["mill", "quay"], [5, 4]
        >>> people = {"farm": 10, "quay": 80}
        >>> roads = fairk.Instance.from_network(*links, sample_weight=people, directed=False)
        >>> plan = fairk.cluster(roads, 1)
        >>> plan.center_ids.tolist(), plan.distances.tolist()
        (['quay'], [9.0, 0.0])
        """
        directed = checks.flag(directed, "directed")
        table = network.read_network(
            from_nodes, to_nodes, lengths, sample_weight, candidates, directed, within
        )
        return cls._of_table(table, from_network=True, is_ordered=network.is_in_order(candidates))

    @classmethod
    def _of_table(cls, table: pairs.Pairs, **flags: Any) -> Instance:
        """The instance of a matrix that fairk made. `flags` are those of its `Layout`."""
        points, places = table.points.values, table.candidates.values
        names = None if np.array_equal(places, np.arange(len(places))) else tuple(places.tolist())
        layout = Layout(metrics.metric_named("precomputed"), len(places), names, from_pairs=True, **flags)
        row_labels = (RowLabels("the instance", points, is_sorted=table.weights is None),)
        instance = cls.__new__(cls)
        instance._data = Data(layout, table.matrix, None, table.weights, row_labels, (points, places))
        return instance

    def __repr__(self) -> str:
        return f"Instance({self.n_points:,} points, {self.n_candidates:,} candidates, metric={self.metric!r})"

    @property
    def metric(self) -> str:
        """The metric's name."""
        return self._data.metric.name

    @property
    def points(self) -> Any:
        """The coordinates or the precomputed matrix, read-only. A sparse matrix is given as a CSR array."""
        return self._data.points if self._data.sparse is None else self._data.sparse.to_scipy()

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

    @property
    def point_ids(self) -> Array:
        """Each point's id, from a pandas index or a table of pairs; its position if it came with none."""
        return self._data.point_ids.values

    @property
    def candidate_ids(self) -> Array:
        """Each candidate's id, which may also come from a matrix's column labels."""
        return self._data.candidate_ids.values

    def locate(self, ids: ArrayLike) -> Array:
        """The candidates with these ids, in the form that `centers` and `fixed` take.

        It names these very candidates, even where others share their coordinates. Text ids can be passed to
        `centers` and `fixed` directly. Whole numbers cannot, since there they would be positions.
        """
        rows = self._data.candidate_ids.locate(ids, "ids", "candidate")
        return chosen(self._data.centers_at(rows), rows, self._data.candidate_ids)


def read_data(
    X: ArrayLike | Instance,
    metric: MetricName | None = None,
    candidates: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> Data:
    """The inside of X if it is an Instance, with which no keyword may disagree.

    Otherwise the result is for one call: it may share memory with X.
    """
    if not isinstance(X, Instance):
        return _checked(X, metric, candidates, sample_weight, as_given=False, copies=False)
    if metric is not None and metrics.metric_named(metric) != X._data.metric:
        raise ValueError(
            f"X is an Instance, which has its own metric, {X.metric!r}; leave out metric={metric!r}, or make "
            "an Instance with it"
        )
    for name, value in [("candidates", candidates), ("sample_weight", sample_weight)]:
        if value is not None:
            raise ValueError(f"X is an Instance, which has its own {name}; pass {name} to Instance instead")
    return X._data


def read_like(
    X: ArrayLike | Instance,
    layout: Layout,
    like: str,
    candidates: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> Data:
    """As `read_data`, for points to be measured against centres from data of this layout, named `like`."""
    if not isinstance(X, Instance):
        X, candidates = frames.plain(X, "X"), frames.plain(candidates, "candidates")
        return _completed(X, layout.rows(X, "X", like), layout, candidates, sample_weight)
    data = read_data(X, None, candidates, sample_weight)
    if data.metric != layout.metric:
        raise ValueError(f"X has metric {X.metric!r}, but {like} has {layout.metric.name!r}")
    if data.layout.crs is not None:
        geoframes.refuse_other_crs(data.layout.crs, "X", layout.crs, like)
    layout.conformed(data.points, data.layout, "X", like)
    if data.layout.latitude == layout.latitude:
        return data
    places = None if data.given_candidates is None else data.given_candidates[:, ::-1]
    return Data(layout, data.points[:, ::-1], places, data.given_weights, data.row_labels, data.given_ids)


def _checked(
    X: Any, named: str | None, candidates: Any, weights: ArrayLike | None, as_given: bool, copies: bool
) -> Data:
    """New `Data`, under the metric that the user `named`, if any. If it `copies`, it owns its coordinates."""
    X, candidates = frames.plain(X, "X"), frames.plain(candidates, "candidates")
    metric = geoframes.metric_of(X, named, as_given)
    points, layout = read_points(X, metric, as_given)
    if layout.crs is None:  # centres must then be in the candidates' CRS
        layout = layout._replace(crs=geoframes.crs_of(candidates))
    if not metric.is_matrix:
        points = np.array(points, order="C") if copies else arrays.with_adjacent_entries(points)
    data = _completed(X, points, layout, candidates, weights)
    if not as_given:
        point_ids, candidate_ids = data.given_ids
        others = None if candidate_ids is point_ids else candidate_ids
        refuse_padded_ids(**{"X": point_ids, "the candidates": others})
        if named is None or not metric.is_euclidean:
            geoframes.refuse_distortion(X, data.points, "X", takes_degrees=named is None)
            geoframes.refuse_distortion(candidates, data.candidate_vectors, "candidates", takes_degrees=False)
    if metric.is_euclidean:
        _refuse_underflow(data.vectors, data.candidate_vectors)
    return data


def _completed(
    X: ArrayLike, points: Array, layout: Layout, candidates: ArrayLike | None, weights: ArrayLike | None
) -> Data:
    """The checked `points` of X, with checked copies of the candidates and weights."""
    if layout.metric.is_matrix and candidates is not None:
        raise ValueError('candidates cannot be given with metric="precomputed": they are the columns of X')
    point_ids, weights = frames.row_ids(X), frames.plain(weights, "sample_weight")
    if layout.metric.is_matrix:
        candidate_ids = layout.columns
    else:
        candidate_ids = point_ids if candidates is None else frames.row_ids(candidates)
    return Data(
        layout,
        points,
        None if candidates is None else np.array(layout.rows(candidates, "candidates"), order="C"),
        None if weights is None else arrays.weights(weights, len(points)),
        matched_rows(X=X, sample_weight=weights),
        (point_ids, candidate_ids),
    )


def _refuse_underflow(points: Array, candidates: Array) -> None:
    """Squares that underflow would put distinct points at distance 0, where any centres are fair."""
    step = scale.typical_step(points, candidates)
    if not 0 < step < scale.SMALLEST_STEP:
        return
    largest = max(float(np.abs(points).max()), float(np.abs(candidates).max()))
    headroom = math.floor(math.log10(scale.LARGEST_COORDINATE) - math.log10(largest)) - 1
    exponent = min(-math.floor(math.log10(step)), headroom, sys.float_info.max_10_exp)
    if step * 10.0**exponent >= scale.SMALLEST_STEP:
        cure = f"multiply X, and any centres and candidates, by 1e{exponent}"
    else:
        cure = (
            f"no scale suits both them and its largest value, {largest:.0e}, so drop the far rows and rescale"
        )
    raise ValueError(f"the rows of X differ by only about {step:.0e}, and squares so small underflow; {cure}")
