"""What a map is of, with coordinates for a matrix, which has none of its own."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from fairk._input import frames, geoframes
from fairk._input.data import Data
from fairk._input.ids import Ids
from fairk._input.instance import read_data, read_like
from fairk._input.layout import names_latitude
from fairk._results.clustering import Clustering
from fairk._types import MetricName


def read_clustered(
    X: Any, result: Clustering, coordinates: Any, candidates: Any, metric: MetricName | None, weights: Any
) -> tuple[Data, Data]:
    """What was clustered, and its points and candidates with coordinates: itself, unless it is a matrix."""
    is_matrix = result._layout.metric.is_matrix
    if not is_matrix and (coordinates is not None or metric is not None):
        raise ValueError("coordinates and metric are for a precomputed matrix; this X is drawn at its own")
    data = read_like(
        X, result._layout, "the X that was clustered", None if is_matrix else candidates, weights
    )
    if len(result.labels) != data.n_points:
        raise ValueError(f"result is for {len(result.labels)} points, but X has {data.n_points} rows")
    if data.point_ids.is_shuffle_of(result._point_ids):
        raise ValueError("X has the points of result in another order; pass X as it was clustered")
    if data.given_weights is None and result._weights is not None:
        data = data.with_weights(result._weights)
    return data, _read_places(data, coordinates, candidates, metric) if is_matrix else data


def _read_places(matrix: Data, coordinates: Any, candidates: Any, metric: MetricName | None) -> Data:
    """The matrix's points and candidates at the coordinates given for them."""
    if coordinates is None:
        raise ValueError(
            "a precomputed matrix has no coordinates to draw; pass coordinates= for its points, and "
            "candidates= for its candidates"
        )
    by_id = matrix.layout.from_pairs
    if by_id and matrix.row_labels[0].is_sorted:
        _refuse_frame_without_ids(coordinates, "coordinates", "point")
    if by_id and not _are_the_points(matrix):
        _refuse_frame_without_ids(candidates, "candidates", "candidate")
    points = _rows(coordinates, "coordinates", matrix.point_ids, "point", by_id)
    if candidates is not None:
        candidates = _rows(candidates, "candidates", matrix.candidate_ids, "candidate", by_id)
    elif not _are_the_points(matrix):
        given = _ids(coordinates)
        if given is None or (given.find(matrix.candidate_ids.values.tolist()) < 0).any():
            raise ValueError("the candidates of X are not its points; pass their coordinates as candidates=")
        candidates = _rows(coordinates, "coordinates", matrix.candidate_ids, "candidate", True)
    if metric is None and names_latitude(points, "coordinates"):
        metric = "great_circle"
    elif metric is None and getattr(geoframes.crs_of(points), "is_projected", False):
        metric = "euclidean"  # nothing is measured here, so any projection will do
    try:
        return read_data(points, metric, candidates)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{error} (here X means coordinates)") from None


def _refuse_frame_without_ids(table: Any, name: str, noun: str) -> None:
    """A polars or Arrow table has the order of its file, and not that of the sorted ids."""
    if frames.column_names(table) and not frames.is_pandas(table):
        raise ValueError(
            f"{name} has no ids, and the {noun}s of a table of pairs are sorted by theirs. Pass "
            f"dict(zip(ids, np.asarray({name}))), or np.asarray({name}) if its rows are in the order of "
            f'instance.{noun}_ids; for (latitude, longitude), add metric="great_circle"'
        )


def _are_the_points(matrix: Data) -> bool:
    points, candidates = matrix.point_ids, matrix.candidate_ids
    if points.are_positions or candidates.are_positions:
        return matrix.has_point_distances
    return np.array_equal(points.values, candidates.values)


def _ids(table: Any) -> Ids | None:
    if isinstance(table, Mapping):
        return Ids.of(table)
    index = frames.row_ids(table)
    return None if index is None else Ids(len(table), index)


def _rows(table: Any, name: str, wanted: Ids, noun: str, by_id: bool) -> Any:
    """A row for each of the wanted. A mapping goes by id, as does a pandas object where both have ids, or
    where `by_id` says that the wanted are in no order that the user chose. Anything else goes by position.
    """
    given = _ids(table)
    if isinstance(table, Mapping):
        by_id, table = True, np.array(list(table.values()))
    elif frames.is_pandas(table):
        is_aligned = given is not None and np.array_equal(given.values, wanted.values)
        by_id = not is_aligned and (by_id or (given is not None and not wanted.are_positions))
    else:
        by_id = False
    if not by_id:
        if len(table) != wanted.count:
            raise ValueError(f"{name} has {len(table):,} rows, but X has {wanted.count:,} {noun}s")
        return table
    rows = (given or Ids(len(table))).find(wanted.values.tolist())
    if (rows < 0).any():
        raise ValueError(
            f"{name} must have one row for each {noun}'s id, and has none, or several, for "
            f"{wanted.names(np.flatnonzero(rows < 0))}; index it by those ids, as set_index does"
        )
    return table.iloc[rows] if frames.is_pandas(table) else table[rows]
