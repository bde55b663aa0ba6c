"""Check the centres that a user gives, as `centers` or `fixed`, and the labels that assign points to them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fairk._input import arrays, chosen, frames, geoframes
from fairk._input.data import Data
from fairk._input.ids import ABSENT, Ids, id_array
from fairk._input.row_labels import matched_rows
from fairk._types import Array, Indices

MOST_NAMED = 8  # centres, in a note


class Centers(NamedTuple):
    """Checked centres."""

    values: Array  # float64 coordinates, or column indices
    snapped: Indices  # which of them were within rounding of a point, and now lie on it
    ids: Array | None = None  # those that they came with, if they are coordinates
    rows: Indices | None = None  # as `indices_of` gives them, if the user named those very candidates

    @property
    def notes(self) -> tuple[str, ...]:
        """What a report must say of them."""
        if not len(self.snapped):
            return ()
        which = ", ".join(map(str, self.snapped[:MOST_NAMED]))
        more = ", ..." if len(self.snapped) > MOST_NAMED else ""
        return (f"Centres within rounding of a point count as lying on it: {which}{more}.",)


def read_centers(data: Data, value: Any, name: str) -> Centers:
    """Coordinates, columns of a matrix, or candidates' text ids. There may be none."""
    none = np.empty(0, np.int64)
    if value is None:
        return Centers(data.no_centers, none)
    if hasattr(value, "center_indices"):
        raise TypeError(f"{name} is a whole result; pass its .centers")
    # Looking at an iterator's first entry would use that up.
    value = list(value) if isinstance(value, Iterator) else frames.plain(value, name)
    if _holds_text(value):
        return _at_candidates(data, data.candidate_ids.locate(value, name, "candidate"))
    if data.is_matrix:
        return Centers(_columns(data, value, name), none)
    if chosen.are_positions(value):
        return _at_candidates(data, _returned_rows(data, value, name))
    rows = value if geoframes.is_geometry(value) else arrays.real_array(value, name)
    if rows.shape[:1] == (0,):
        return Centers(data.no_centers, none)
    if rows.ndim == 1 and not geoframes.is_geometry(value):
        raise _one_dimensional(data, value, rows, name)
    index = frames.row_ids(value)
    values, snapped = data.snap(data.layout.rows(value, name))
    centers = Centers(values, snapped, ids=None if index is None else id_array(index))
    if isinstance(value, chosen.Chosen):
        return _as_chosen(data, centers, chosen.rows_among(value, data.candidate_ids))
    return centers


def _at_candidates(data: Data, rows: Indices) -> Centers:
    ids = None if data.candidate_ids.are_positions else data.candidate_ids.take(rows)
    return Centers(data.centers_at(rows), np.empty(0, np.int64), ids=ids, rows=rows)


def _returned_rows(data: Data, value: Any, name: str) -> Indices:
    """A result's `center_indices`, as rows among the coordinates of these candidates."""
    rows = np.array(value, np.int64)
    if value._among != data.n_candidates or (rows >= data.n_candidates).any():
        raise ValueError(
            f"{name} holds a result's center_indices, but not all are rows among this call's "
            f"{data.n_candidates:,} candidates; pass the result's .centers"
        )
    _refuse_if_moved(data.candidate_ids, value, name)
    return rows


def _refuse_if_moved(ids: Ids, value: Any, name: str) -> None:
    """Positions that fairk returned for other data may be those of other candidates here."""
    if (moved := chosen.first_moved(value, np.asarray(value), ids)) is not None:
        row, theirs = moved
        raise ValueError(
            f"{name} has the position of the candidate {theirs!r} in other data, but here {ids.name(row)} "
            "is at that position. To match them by id, pass instance.locate(result.center_ids), where "
            f"instance is X's Instance; to go by position, pass np.array({name})"
        )


def _as_chosen(data: Data, centers: Centers, known: Indices) -> Centers:
    """Coordinates that fairk returned, as those of the `known` candidates that lie there, in their order."""
    waiting: dict[tuple[float, ...], list[int]] = {}
    for row in known[::-1].tolist():
        waiting.setdefault(tuple(data.candidate_vectors[row].tolist()), []).append(row)
    rows = indices_of(data, centers)
    for center, site in enumerate(data.sites(centers.values).tolist()):
        if here := waiting.get(tuple(site)):
            rows[center] = here.pop()
    has_ids = not data.candidate_ids.are_positions and rows.max() < data.n_candidates
    return centers._replace(rows=rows, ids=data.candidate_ids.take(rows) if has_ids else None)


def _holds_text(value: Any) -> bool:
    """Whether it is text, or one column that starts with text."""
    if not isinstance(value, Iterable) or len(getattr(value, "shape", (0,))) != 1:
        return False
    first: Any = next(iter(value), None)
    return isinstance(first.as_py() if hasattr(first, "as_py") else first, str)


def _columns(data: Data, value: Any, name: str) -> Indices:
    """Positions among the columns of a matrix."""
    if geoframes.is_geometry(value):
        raise TypeError(
            f"{name} is a geometry, but X is a matrix; pass instance.locate({name}.index), or columns"
        )
    cure = f"np.flatnonzero({name})"
    try:
        columns = arrays.indices(value, f"{name} (columns of X)", 0, data.n_candidates, for_booleans=cure)
    except ValueError as error:
        if data.candidate_ids.are_positions:
            raise
        as_text = isinstance(data.candidate_ids.at(0), str)
        as_ids = "give them as text" if as_text else f"pass instance.locate({name}), of X's Instance"
        raise ValueError(f"{error}. If it holds ids, {as_ids}") from None
    if chosen.are_positions(value):
        _refuse_if_moved(data.candidate_ids, value, name)
    elif not data.candidate_ids.are_positions:
        _refuse_if_ids(data.candidate_ids, columns, name)
    return columns


def _refuse_if_ids(ids: Ids, columns: Indices, name: str) -> None:
    """Column positions that are also the ids of other candidates may have been meant as those."""
    for column in columns.tolist():
        if (row := ids.misleading_numbers.get(column)) is not None:
            each = ids.at(row)
            as_ids = (
                f"give them as text, such as {each!r}"
                if isinstance(each, str)
                else f"pass instance.locate({name})"
            )
            raise ValueError(
                f"{name} has {column}, which could be the candidate with the id {each!r}, or the column at "
                f"that position, whose id is {ids.name(column)}. If it holds ids, {as_ids}; if positions, "
                f"pass instance.locate(instance.candidate_ids.take({name})). Here instance is X's Instance"
            )


def _one_dimensional(data: Data, value: Any, array: Array, name: str) -> ValueError:
    """A refusal with a cure for each thing that these numbers could be, and for nothing else."""
    table = "X" if data.given_candidates is None else "candidates"
    cures = []
    if isinstance(np.asarray(value)[0], bool | np.bool_) and len(array) == data.n_candidates:
        cures.append(
            f"if it is a mask of rows, pass {table}[{name}] ({table}.filter({name}) for polars and Arrow, "
            f"and X.candidates[{name}] for an Instance)"
        )
    elif ((array >= 0) & (array < data.n_candidates) & (array == np.floor(array))).all():
        cures.append(
            f"if it holds row numbers, pass {table}[rows] ({table}.iloc[rows] for pandas, "
            f"{table}.take(rows) for Arrow, and X.candidates[rows] for an Instance)"
        )
    if not data.candidate_ids.are_positions and (data.candidate_ids.find(array.tolist()) >= 0).all():
        cures.append(f"if it holds ids, pass {table}.loc[{name}] (X.locate({name}) for an Instance)")
    if data.layout.width == 1:
        cures.append(f"if it holds a coordinate for each centre, pass np.reshape({name}, (-1, 1))")
    elif len(array) == data.layout.width:
        cures.append(f"if it is the coordinates of one centre, pass {frames.as_one_row(value, name)}")
    return ValueError(
        "; ".join([f"{name} is 1-d, and must hold a row of coordinates for each centre", *cures])
    )


def indices_of(data: Data, centers: Centers) -> Indices:
    """Each centre's row among the candidates, and m + j for the j-th if it is no candidate.

    Of several candidates at its place, it is the one that was named, by `rows` or `ids`, or else the first.
    """
    if centers.rows is not None:
        return centers.rows
    if data.is_matrix or not len(centers.values):
        return centers.values.astype(np.int64).ravel()
    sites, vectors = data.sites(centers.values), data.candidate_vectors
    alike = np.flatnonzero(np.isin(vectors[:, 0], sites[:, 0]))
    for column in range(1, sites.shape[1]):
        if len(alike) <= len(sites):  # few enough to compare whole
            break
        alike = alike[np.isin(vectors[alike, column], sites[:, column])]
    first_at = {tuple(vectors[row].tolist()): row for row in alike[::-1]}
    rows = np.array([first_at.get(tuple(site), len(vectors) + j) for j, site in enumerate(sites.tolist())])
    if centers.ids is None or data.candidate_ids.are_positions:
        return rows
    found = Ids(len(alike), data.candidate_ids.take(alike)).find(centers.ids.tolist())
    named = np.append(alike, ABSENT)[np.maximum(found, ABSENT)]
    return np.where((named >= 0) & (vectors[np.maximum(named, 0)] == sites).all(axis=1), named, rows)


def ids_of(data: Data, indices: Indices, own: Array | None) -> Array:
    """The ids of centres with these `center_indices`. `own` are those that the first of them came with.

    A centre that is no candidate keeps its own id, unless a candidate has that. Otherwise it has its index,
    if the candidates go by theirs too, and else None.
    """
    ids = data.candidate_ids
    if ids.are_positions and own is None:
        return indices.copy()
    found = ids.take(np.minimum(indices, ids.count - 1)).tolist()
    for position in np.flatnonzero(indices >= ids.count):
        if own is not None and ids.find([own[position]])[0] == ABSENT:
            found[position] = own[position]
        else:
            found[position] = indices[position] if ids.are_positions else None
    return id_array(found)


def read_assignment(data: Data, labels: Any, count: int) -> Indices:
    """Each point's centre, of `count`, or -1 for none."""
    labels = frames.plain(labels, "labels")
    matched_rows(data.row_labels, labels=labels)
    assigned = arrays.indices(labels, "labels", -1, count, for_booleans="np.asarray(labels, int)")
    if len(assigned) != data.n_points:
        raise ValueError(f"labels has {len(assigned)} entries, but X has {data.n_points} rows")
    return assigned
