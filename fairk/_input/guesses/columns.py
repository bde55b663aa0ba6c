"""Recognise the columns of a frame that are not what they would be read as."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from fairk._input import frames
from fairk._input.checks import AS_GIVEN
from fairk._input.ids import number_spelled

# What pandas, polars, Arrow and Dask call an index that had no name, once it has been through a file.
MADE_NAME = re.compile(r"|Unnamed: \d+(\.\d+)?|__index_level_\d+__|__null_dask_index__")
# These could be real names, so they count only on a first column of distinct whole numbers.
RESET_NAME = re.compile(r"index|level_0|row_nr")
ID_NAME = re.compile(r"(.*[_. ])?id|geoid|from|origin", re.I)  # in a matrix


def refuse_index_column(table: Any, name: str, *, is_matrix: bool = False, noun: str = "feature") -> None:
    """Refuse a frame with its index among its columns, where it would be read as a candidate or a `noun`."""
    names = frames.column_names(table)
    if names is None or names == ("",):  # the latter comes of a polars Series
        return
    texts = [column for column in names if isinstance(column, str)]
    found = [*filter(MADE_NAME.fullmatch, texts), *filter(texts.__contains__, frames.index_columns(table))]
    if not found and isinstance(names[0], str) and _starts_with_index(table, names, is_matrix):
        found = [names[0]]
    if found:
        raise ValueError(
            f"the column {found[0]!r} of {name} seems to hold its row labels, but would be read as a "
            f"{'candidate' if is_matrix else noun}. In pandas, pass {name}.set_index({found[0]!r}), or "
            "read the file with index_col=0; in polars and Arrow, drop it. If it is no index, rename it"
        )


def _starts_with_index(table: Any, names: tuple[Any, ...], is_matrix: bool) -> bool:
    may_be = RESET_NAME.fullmatch(names[0]) or (is_matrix and ID_NAME.fullmatch(names[0]))
    if may_be and _could_be_ids(np.asarray(table[names[0]])):
        return True
    return is_matrix and _lists_other_columns(table, names)


def _could_be_ids(column: Any) -> bool:
    return column.dtype.kind in "iu" and len(np.unique(column)) == len(column)


def _lists_other_columns(table: Any, names: tuple[Any, ...]) -> bool:
    """Whether the first column holds the names of the rest, as that of a square matrix from a file does."""
    if len(names) < 3 or len(table) != len(names) - 1:
        return False
    first = np.asarray(table[names[0]])
    return first.dtype.kind in "iuf" and set(first.tolist()) == {number_spelled(each) for each in names[1:]}


def refuse_sparse_frame(X: Any) -> None:
    """Refuse as a matrix a pandas frame that holds 0 for every pair that it does not store."""
    types = set(frames.column_types(X)) if frames.is_pandas(X) else ()
    fills = [getattr(dtype, "fill_value", None) for dtype in types]
    if any(not frames.is_missing(fill) and fill == 0 for fill in fills):
        raise ValueError(
            "X is a sparse frame whose fill value is 0, so each pair that it leaves out would be the nearest "
            "of all. If those are unreachable, pass the SciPy matrix that it was made from, or "
            f"X.sparse.to_coo(); if they are at distance 0, pass X.sparse.to_dense() or {AS_GIVEN}"
        )
