"""Check the centres that a user gives, as `centers` or `fixed`, and the labels that assign points to them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from fairk._input import arrays, frames
from fairk._input.data import Data
from fairk._types import Array, Indices

MOST_NAMED = 8  # centres, in a note


class Centers(NamedTuple):
    """Checked centres."""

    values: Array  # float64 coordinates, or column indices
    snapped: Indices  # which of them were within rounding of a point, and now lie on it
    on_candidates: bool = True  # whether every one is a candidate

    @property
    def notes(self) -> tuple[str, ...]:
        """What a report must say of them."""
        if not len(self.snapped):
            return ()
        which = ", ".join(map(str, self.snapped[:MOST_NAMED])) + (
            ", ..." if len(self.snapped) > MOST_NAMED else ""
        )
        return (f"Centres within rounding of a point count as lying on it: {which}.",)


def read_centers(data: Data, value: Any, name: str) -> Centers:
    """Coordinates, or columns of a matrix. There may be none."""
    none = np.empty(0, np.int64)
    if value is None:
        return Centers(data.no_centers, none)
    if hasattr(value, "center_indices"):
        raise TypeError(f"{name} is a whole result; pass its .centers")
    if data.is_matrix:
        cure = f"np.flatnonzero({name})"
        columns = arrays.indices(value, f"{name} (columns of X)", 0, data.n_candidates, for_booleans=cure)
        return Centers(columns, none)
    array = arrays.real_array(value, name)
    if array.shape[:1] == (0,):
        return Centers(data.no_centers, none)
    if array.ndim == 1:
        raise _one_dimensional(data, value, array, name)
    return Centers(*data.snap(data.layout.rows(value, name)))


def _one_dimensional(data: Data, value: Any, array: Array, name: str) -> ValueError:
    """A refusal with a cure for each thing that these numbers could be, and for nothing else."""
    table, cures = "X" if data.given_candidates is None else "candidates", []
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
    if data.layout.width == 1:
        cures.append(f"if it holds a coordinate for each centre, pass np.reshape({name}, (-1, 1))")
    elif len(array) == data.layout.width:
        cures.append(f"if it is the coordinates of one centre, pass {frames.as_one_row(value, name)}")
    return ValueError(
        "; ".join([f"{name} is 1-d, and must hold a row of coordinates for each centre", *cures])
    )


def read_assignment(data: Data, labels: Any, count: int) -> Indices:
    """Each point's centre, of `count`, or -1 for none."""
    frames.matched_rows(data.row_labels, labels=labels)
    assigned = arrays.indices(labels, "labels", -1, count, for_booleans="np.asarray(labels, int)")
    if len(assigned) != data.n_points:
        raise ValueError(f"labels has {len(assigned)} entries, but X has {data.n_points} rows")
    return assigned
