"""Recognise a table of pairs that was passed as a matrix, where its ids would be read as distances."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from fairk._input import arrays, frames
from fairk._input.checks import AS_GIVEN
from fairk._input.ids import number_spelled
from fairk._input.sparse import SparseMatrix
from fairk._types import Indices

ORIGIN_NAME = re.compile(r"(?:from|origin|orig|source|src)(.*)", re.I)
DESTINATION_NAME = re.compile(r"(?:to|destination|dest|target|dst)(.*)", re.I)
ID_ENDING = re.compile(r"s?([_. ]?(id|index|idx|name|code|zone|node|tract|block|site|geoid)){0,2}")
DISTANCE_NAME = re.compile(r"(.*[_. ])?(time|minutes|seconds|duration|dist|distance|cost|km)([_.].*)?", re.I)
TELLING_REPEATS = 10  # so many would be expected of distances, whose chance of showing none is about e⁻¹⁰
FIRST_ROWS = 1024  # looked at first, as they are enough to clear most matrices


def refuse_long_table(X: Any) -> None:
    """Refuse what was passed as a matrix, if its columns' names or values show it to be a table of pairs."""
    if arrays.is_sparse(X) or isinstance(X, SparseMatrix):
        return
    names = frames.column_names(X) or ()
    if (ends := _id_columns(names)) is not None:
        origin, destination = ends
        others = [name for name in names if name not in (origin, destination)]
        distances = [name for name in others if DISTANCE_NAME.fullmatch(str(name))] or others
        distance = f"X[{distances[0]!r}]" if len(distances) == 1 else "X[the column of distances]"
        columns = [f"X[{origin!r}]", f"X[{destination!r}]", distance]
    elif frames.is_pandas(X) and X.shape[1:] in [(), (1,)] and X.index.nlevels == 2:  # as `stack` leaves one
        distance = "X" if X.ndim == 1 else "X.iloc[:, 0]"
        columns = ["X.index.get_level_values(0)", "X.index.get_level_values(1)", distance]
    elif _starts_with_pairs(X, names):
        columns = [f"X[{name!r}]" for name in names] or ["*zip(*np.asarray(X, object))"]
    else:
        return
    raise ValueError(
        "X looks like a long table, with a row for each pair of an origin and a destination, but a matrix "
        "has a row for each point and a column for each candidate. In its place pass "
        f"fairk.Instance.from_pairs({', '.join(columns)}), with any sample_weight by id. If it is such a "
        f"matrix, pass {AS_GIVEN}"
    )


def _id_columns(names: tuple[Any, ...]) -> tuple[Any, Any] | None:
    """The columns of origins and destinations, if both have such names.

    The rest of each whole name is as in from_id, or is the same in both, as in from_zip and to_zip.
    """
    texts = [name for name in names if isinstance(name, str)]
    origins, destinations = (
        {match[1].lower(): match.string for match in map(side.fullmatch, texts) if match}
        for side in (ORIGIN_NAME, DESTINATION_NAME)
    )
    ours, theirs = (next(filter(ID_ENDING.fullmatch, side), None) for side in (origins, destinations))
    if ours is not None and theirs is not None:
        return origins[ours], destinations[theirs]
    shared = next((ending for ending in origins if ending in destinations and ending.startswith("_")), None)
    return None if shared is None else (origins[shared], destinations[shared])


def _starts_with_pairs(X: Any, names: tuple[Any, ...]) -> bool:
    """Whether it has three columns, of which the first two hold ids."""
    is_list = isinstance(X, list)
    if (np.asarray(X[:1], object).shape if is_list else getattr(X, "shape", ()))[1:] != (3,):
        return False
    if frames.first_time_column(X) is not None:  # which is refused anyway, and which NumPy may fail to read
        return False
    head = np.asarray(
        X.iloc[:FIRST_ROWS] if frames.is_pandas(X) else X[:FIRST_ROWS], object if is_list else None
    )
    if head.ndim != 2 or not len(head):
        return False
    if isinstance(head[0, 0], str) or isinstance(head[0, 1], str):
        are_words = [{number_spelled(cell) is None for cell in column} for column in head.T]
        # A stray word has made a column of numbers text, and is refused as such.
        if any(len(kinds) == 2 for kinds in are_words):
            return False
        return isinstance(head[0, 1], str) or len(set(map(str, head[:, 0]))) < len(head)  # else a wide table
    codes = None if _distinct_pairs(head) is None else _distinct_pairs(X)
    if codes is None:
        return False
    only_last_is_distance = [i for i, name in enumerate(names) if DISTANCE_NAME.fullmatch(str(name))] == [2]
    repeats = all(side.max() + 1 < len(side) for side in codes)
    return (only_last_is_distance and repeats) or _repeat_as_ids_do(codes[0], codes[1], bool(names))


def _distinct_pairs(table: Any) -> list[Indices] | None:
    """The first two columns, each numbered from 0, if they are whole numbers that never repeat as a pair."""
    try:
        numbers = np.asarray(table, np.float64)[:, :2]
    except (TypeError, ValueError):
        return None
    if not (np.isfinite(numbers) & (numbers == np.floor(numbers))).all():
        return None
    left, right = (np.unique(column, return_inverse=True)[1] for column in numbers.T)
    return [left, right] if np.diff(np.sort(left * len(left) + right)).all() else None


def _repeat_as_ids_do(left: Indices, right: Indices, is_named: bool) -> bool:
    """Whether each side of distinct pairs repeats so often that distances would have repeated a pair.

    Distances from a lattice need not, so columns with no names must also be laid out as pairs are: with every
    pair present, or with the rows of each origin, or of each destination, together.
    """
    n, counts = len(left), [np.bincount(left), np.bincount(right)]
    if min(map(len, counts)) < 2:
        return False
    expected = np.prod([np.square(count / n).sum() for count in counts]) * n * n / 2
    is_complete = n == len(counts[0]) * len(counts[1])
    is_grouped = any(np.count_nonzero(np.diff(codes)) == codes.max() for codes in (left, right))
    return bool(expected >= TELLING_REPEATS and (is_named or is_complete or is_grouped))
