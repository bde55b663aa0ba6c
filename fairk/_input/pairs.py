"""A long table, as routing engines write: a row for each pair of a point and a candidate."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fairk._input import arrays, frames, precomputed
from fairk._input.guesses import places, squares
from fairk._input.ids import Ids, type_clash
from fairk._input.labels import factorized
from fairk._input.row_labels import matched_rows
from fairk._types import Array, Floats, Indices

DENSE_SHARE = 0.3  # of all pairs: with so many reachable, a dense matrix is no larger than a sparse one


class Pairs(NamedTuple):
    """A long table as a matrix."""

    matrix: Any  # an array with inf for the unreachable pairs, or a SparseMatrix without them
    points: Ids
    candidates: Ids
    weights: Floats | None


def read_pairs(
    origins: Any, destinations: Any, distances: Any, sample_weight: Any, symmetric: bool, as_given: bool
) -> Pairs:
    """Nothing in the result depends on the order of the table's rows."""
    points, rows, candidates, columns, values = _reachable_pairs(origins, destinations, distances)
    everyone, weights = (None, None) if sample_weight is None else weights_by_id(sample_weight)
    if not as_given:
        weighted = None if everyone is None else everyone.values
        places.refuse_padded_ids(
            origins=points.values, destinations=candidates.values, sample_weight=weighted
        )
        places.refuse_ids_in_two_types(points, candidates)
    if symmetric:
        points, rows, columns, values = _both_ways(points, rows, candidates, columns, values)
        candidates = points
    elif not as_given:
        places.refuse_one_direction(points, rows, candidates, columns)
    is_same = _positions_if_same(candidates, points) is not None
    if everyone is not None:
        points, rows = everyone, _rows_among(everyone, points)[rows]
    if (positions := _positions_if_same(candidates, points)) is not None:
        candidates, columns = points, positions[columns]  # so that a point and itself meet on the diagonal
    if not as_given:
        own = places.unlisted_own_pairs(points, rows, candidates, columns, is_same or candidates is points)
        if len(own[0]):
            rows, columns = np.append(rows, own[0]), np.append(columns, own[1])
            values = np.append(values, np.zeros(len(own[0]), values.dtype))
    matrix = _matrix(rows, columns, values, (points.count, candidates.count))
    matrix = precomputed.distance_matrix(matrix, "distances", as_given)
    if not as_given and candidates is points and squares.holds_similarities(matrix):
        raise ValueError(
            "distances is largest from each place to itself, so it looks like similarities. If it holds "
            "cosines, pass 1 - distances; if it is right as it is, pass as_given=True"
        )
    return Pairs(matrix, points, candidates, weights)


def _reachable_pairs(
    origins: Any, destinations: Any, distances: Any
) -> tuple[Ids, Indices, Ids, Indices, Array]:
    """The ids of each side, each followed by the reachable pairs' places among them; and their distances."""
    origins, destinations = frames.plain(origins, "origins"), frames.plain(destinations, "destinations")
    distances = frames.plain(distances, "distances")
    matched_rows(origins=origins, destinations=destinations, distances=distances)
    points, rows = id_codes(origins, "origins")
    candidates, columns = id_codes(destinations, "destinations")
    values = distance_column(distances, "distances")
    if not len(rows) == len(columns) == len(values):
        raise ValueError(
            f"origins, destinations and distances have {len(rows):,}, {len(columns):,} and {len(values):,} "
            "rows; they must be columns of one table"
        )
    _refuse_bad_pairs(points, rows, candidates, columns, values)
    if not (reachable := values < np.inf).all():
        rows, columns, values = rows[reachable], columns[reachable], values[reachable]
    return points, rows, candidates, columns, values


def _positions_if_same(candidates: Ids, points: Ids) -> Indices | None:
    """Each candidate's row among the points, if they are the same ids."""
    if candidates.count != points.count:
        return None
    positions = points.find(candidates.values.tolist())
    return positions if positions.min() >= 0 else None


def _both_ways(
    origins: Ids, rows: Indices, destinations: Ids, columns: Indices, values: Array
) -> tuple[Ids, Indices, Indices, Array]:
    """The ids of both sides together, and every pair in each direction once: rows, columns and distances."""
    if clash := type_clash(origins.at(0), "origins", destinations.at(0), "destinations"):
        raise TypeError(f"with symmetric=True, origins and destinations name the same places. {clash}")
    ids, positions = id_codes([*origins.values.tolist(), *destinations.values.tolist()], "origins")
    rows, columns = positions[rows], positions[origins.count + columns]
    keys = np.minimum(rows, columns) * ids.count + np.maximum(rows, columns)
    _, first, pair = np.unique(keys, return_index=True, return_inverse=True)
    if (differs := values != values[first][pair]).any():
        row = arrays.first_row(differs)
        raise ValueError(
            f"symmetric=True, but the distance from {ids.name(rows[row])} to {ids.name(columns[row])} is "
            f"{values[row]}, and {values[first[pair[row]]]} back. Keep one of them, or leave out symmetric"
        )
    back = first[rows[first] != columns[first]]
    starts, stops = np.append(rows[first], columns[back]), np.append(columns[first], rows[back])
    return ids, starts, stops, np.append(values[first], values[back])


def id_codes(column: Any, name: str, per: str = "pair") -> tuple[Ids, Indices]:
    """The distinct ids, sorted, and each row's place among them."""
    distinct, codes = factorized(column, name, per=per)
    if not len(codes):
        raise ValueError(f"{name} has no rows")
    if codes.min() < 0:
        raise ValueError(f"{name} has a missing id in row {arrays.first_row(codes < 0)}; drop that row")
    is_text = np.array([isinstance(value, str) for value in distinct])
    if is_text.any() and not is_text.all():
        text, other = is_text.argmax(), is_text.argmin()
        rows = [f"row {arrays.first_row(codes == code)}" for code in (text, other)]
        raise TypeError(f"{name} is mixed. {type_clash(distinct[text], rows[0], distinct[other], rows[1])}")
    return Ids.of(distinct), codes


def distance_column(column: Any, name: str) -> Array:
    """A column of real numbers, with NaN for every way of saying that one is missing."""
    if hasattr(type(column), "filled"):
        column = column.astype(np.float64).filled(np.nan)
    values = np.asarray(column)
    if values.dtype.kind == "m":
        raise TypeError(
            f'{name} holds time spans; for minutes, pass np.asarray({name}) / np.timedelta64(1, "m")'
        )
    if values.dtype == object and values.ndim == 1:
        values = np.where([frames.is_missing(value) for value in values], np.nan, values)
    values = arrays.real_array(values, name)
    if values.ndim != 1:
        raise ValueError(f"{name} must be one column, but has shape {values.shape}")
    return values


def weights_by_id(sample_weight: Any) -> tuple[Ids, Floats]:
    sample_weight = frames.plain(sample_weight, "sample_weight")
    if not (isinstance(sample_weight, Mapping) or frames.is_pandas(sample_weight)):
        raise TypeError(
            "sample_weight must give each point's weight by its id, since the table has no order of "
            "points: pass a pandas Series indexed by id, or dict(zip(ids, weights))"
        )
    is_mapping = isinstance(sample_weight, Mapping)
    keys = frames.cells(sample_weight if is_mapping else sample_weight.index)
    if set(map(type, keys)) - {str, int} and any(map(frames.is_missing, keys)):
        raise ValueError("sample_weight has a weight whose id is missing; drop it, or give it an id")
    ids = Ids.of(keys)
    if (repeated := ids.first_repeated()) is not None:
        raise ValueError(
            f"sample_weight has the id {ids.name(repeated)} more than once; give one weight for each point"
        )
    values = list(sample_weight.values()) if is_mapping else sample_weight
    return ids, arrays.weights(values, ids.count, lambda row: f"row {row} (id {ids.name(row)})")


def _rows_among(points: Ids, origins: Ids) -> Indices:
    """Each origin's row among the points that have a weight."""
    rows = points.find(origins.values.tolist())
    if len(absent := np.flatnonzero(rows < 0)):
        cure = type_clash(origins.at(absent[0]), "origins", points.at(0), "sample_weight")
        cure = cure or (
            f"Its ids are {points.names(np.arange(points.count))}. Give every origin a weight, which may be "
            "0, or drop its pairs"
        )
        if np.array_equal(points.values, np.arange(points.count)):
            cure += ". If sample_weight is a column of a frame, first index that by id, with set_index"
        raise ValueError(f"sample_weight has no weight for the origin {origins.names(absent)}. {cure}")
    return rows


def _refuse_bad_pairs(points: Ids, rows: Indices, candidates: Ids, columns: Indices, values: Array) -> None:
    def pair(row: int) -> str:
        return f"from {points.name(rows[row])} to {candidates.name(columns[row])}"

    if (negative := values < 0).any():
        row = arrays.first_row(negative)
        raise ValueError(
            f"distances is negative in row {row}, {pair(row)}: {values[row]:g}. If that marks an unreachable "
            "pair, drop the row or put NaN"
        )
    keys = rows * candidates.count + columns
    ordered = np.sort(keys)
    if len(repeated := ordered[1:][ordered[1:] == ordered[:-1]]):
        first, second = np.flatnonzero(keys == keys[arrays.first_row(np.isin(keys, repeated))])[:2]
        raise ValueError(
            f"the pair {pair(first)} is repeated, in rows {first} and {second}. Keep one distance for each "
            "pair: in pandas, table.groupby([origin, destination], as_index=False)[distance].min() keeps "
            "the least"
        )


def _matrix(rows: Indices, columns: Indices, values: Array, shape: tuple[int, int]) -> Any:
    if len(values) < DENSE_SHARE * shape[0] * shape[1]:
        from scipy.sparse import csr_array

        return csr_array((values, (rows, columns)), shape)
    matrix = np.full(shape, np.inf, values.dtype)
    matrix[rows, columns] = values
    return matrix
