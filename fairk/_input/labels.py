"""Turn a label for each point, of any hashable type, into numbers."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from fairk._input.arrays import first_row
from fairk._input.frames import encoded, is_missing, plain, require_column, row_name
from fairk._input.ids import Ids, id_array, plain_value, type_clash
from fairk._input.row_labels import RowLabels, matched_rows
from fairk._types import Array, Floats, Indices

SAME_WEIGHT = 1e-6  # the relative difference within which two weights agree, as after a trip through float32


class CountsByGroup:
    """What tables need of `HeadCounts`."""

    counts: Floats
    groups: tuple[Hashable, ...]
    _labelled: Any  # a pandas object with the row labels that the counts came with, or None


class Members(NamedTuple):
    """Groups' members: an entry for each point and each group that it has a part in."""

    names: Array  # of the groups
    rows: Indices
    groups: Indices
    weights: Floats | None


def cluster_labels(value: Any) -> tuple[tuple[Hashable, ...], Indices]:
    """As `categories`, for `labels`. The number -1 is in no cluster, and stays -1."""
    distinct, codes = categories(value, "labels")
    if not len(codes):
        raise ValueError("labels has no rows")
    named = np.array([label != -1 for label in distinct])
    if not named.any():
        raise ValueError("labels is -1 in every row, so there is no cluster to check")
    return tuple(label for label in distinct if label != -1), np.where(named, named.cumsum() - 1, -1)[codes]


def read_members(by: Any, ids: Ids, weights: Floats | None, row_labels: tuple[RowLabels, ...]) -> Members:
    """The groups of a table, from a label for each point or from head counts."""
    if not isinstance(by, CountsByGroup):
        names, codes = read_by(by, ids, np.ones(ids.count) if weights is None else weights, row_labels)
        rows = np.flatnonzero(codes >= 0)
        return Members(names, rows, codes[rows], None if weights is None else weights[rows])
    if len(by.counts) != ids.count:
        raise ValueError(f"by has {len(by.counts):,} rows, but there are {ids.count:,} points")
    if not by.counts.any():
        raise ValueError("by holds no people; at least one count must be positive")
    matched_rows(row_labels, table=by._labelled)
    sums = by.counts.sum(axis=1)
    if weights is not None and (apart := ~np.isclose(weights, sums, SAME_WEIGHT, 0)).any():
        row = first_row(apart)
        raise ValueError(
            f"point {ids.name(row)} weighs {weights[row]:g}, but its head counts in by add up to "
            f"{sums[row]:g}; count everyone once, with a column for the rest if need be"
        )
    rows, groups = np.nonzero(by.counts)
    return Members(id_array(by.groups), rows, groups, by.counts[rows, groups])


def read_by(
    by: Any, ids: Ids, weights: Floats, row_labels: tuple[RowLabels, ...], name: str = "by"
) -> tuple[Array, Indices]:
    """The groups of a table, and each point's. A point of no weight may have no label, and is then in -1."""
    by = _in_order(by, ids, name) if isinstance(by, Mapping) else plain(by, name)
    matched_rows(row_labels, **{name: by})
    distinct, codes = factorized(by, name, keep_order=True)
    if len(codes) != ids.count:
        cure = "" if ids.are_positions else f"; to match a Series by id, pass {name}.to_dict()"
        raise ValueError(f"{name} has {len(codes):,} labels, but there are {ids.count:,} points{cure}")
    if (missing := (codes < 0) & (weights > 0)).any():
        raise ValueError(
            f"{name} has no label for point {ids.name(first_row(missing))}, which has weight; give it one, "
            'such as "unknown"'
        )
    return id_array(distinct), codes


def _in_order(by: Mapping[Any, Any], ids: Ids, name: str) -> list[Any]:
    """Each point's label, or None."""
    labels = list(map(by.get, ids.values.tolist()))
    if by and labels[0] is None and (clash := type_clash(next(iter(by)), name, ids.at(0), "the points")):
        raise TypeError(f"{name} has no label for point {ids.name(0)}. {clash}")
    return labels


def categories(column: Any, name: str) -> tuple[tuple[Hashable, ...], Indices]:
    """As `factorized`, where every row must have a label. Dates are NumPy's, whatever library held them."""
    if hasattr(column, "filled") and np.ma.is_masked(column):
        raise ValueError(f"{name} has a missing (masked) label in row {first_row(column.mask)}")
    column = plain(column, name)
    distinct, codes = factorized(np.asarray(column) if hasattr(column, "__array__") else column, name)
    if (codes < 0).any():
        raise ValueError(f"{name} has a missing label in {row_name(column, first_row(codes < 0))}")
    return tuple(map(plain_value, distinct)), codes


def factorized(
    column: Any, name: str, *, per: str = "point", keep_order: bool = False
) -> tuple[list[Any], Indices]:
    """The distinct labels, sorted if they can be, and each row's place among them, or -1 if it has none.

    With `keep_order`, a frame library's ordered categories keep their own order. `per` is what a row is.
    The column must have been through `plain`.
    """
    require_column(column, name, f"label per {per}")
    seen, codes, is_ordered = encoded(column, name)
    is_used = np.zeros(len(seen) + 1, bool)  # a filtered column may still list the labels that it has lost
    is_used[codes] = True
    used = np.flatnonzero(is_used[:-1]).tolist()
    present = [place for place in used if type(seen[place]) is str or not is_missing(seen[place])]
    if not (is_ordered and keep_order):
        with suppress(TypeError):  # labels of mixed types stay in order of first appearance
            present = sorted(present, key=seen.__getitem__)
    places = np.full(len(seen) + 1, -1)  # the last is for the code -1
    places[present] = np.arange(len(present))
    return [seen[position] for position in present], places[codes]
