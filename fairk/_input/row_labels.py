"""Arguments are matched by position, so the row labels that pandas gives them must not say otherwise."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fairk._input.frames import is_missing, is_pandas


def by_position(value: Any, like: Any = None) -> Any:
    """An argument whose pandas row labels, if any, are those of `like` or 0, 1, 2..., so cannot disagree."""
    if isinstance(value, Mapping):
        return {key: by_position(column, like) for key, column in value.items()}
    if not is_pandas(value):
        return value
    return value.set_axis(like.index if is_pandas(like) and len(like) == len(value) else range(len(value)))


class RowLabels(NamedTuple):
    """The index of a pandas argument, or an array of the ids of a table of pairs."""

    argument: str
    labels: Any
    is_sorted: bool = False  # whether fairk put them in this order, and not the user


def matched_rows(earlier: tuple[RowLabels, ...] = (), /, **arguments: Any) -> tuple[RowLabels, ...]:
    """Refuse arguments, each with a row for every point, that carry the same row labels in different orders.

    Rows match by position, and there position and label would disagree. A mapping counts as its columns.
    Returns the row labels met so far, which an Instance keeps as `earlier` for the arguments of later calls.
    """
    for name, value in arguments.items():
        if isinstance(value, Mapping):
            earlier = matched_rows(earlier, **{f"{name}[{key!r}]": column for key, column in value.items()})
        elif is_pandas(value):
            rows = RowLabels(name, value.index)
            for other in earlier:
                check = _refuse_other_ids if isinstance(other.labels, np.ndarray) else _refuse_reordering
                check(rows, other)
            earlier = (*earlier, rows)
    return earlier


def _refuse_other_ids(rows: RowLabels, pairs: RowLabels) -> None:
    """Beside a table of pairs, an index must hold its ids. Row numbers will do if the user set the order."""
    name, labels = rows.argument, rows.labels.to_flat_index()
    ids = sys.modules["pandas"].Index(pairs.labels)  # `rows` are pandas', so it is loaded
    if len(labels) != len(ids) or labels.equals(ids):
        return
    ours, theirs = labels.tolist(), ids.tolist()
    row = next((row for row, label in enumerate(ours) if is_missing(label) or label != theirs[row]), None)
    shared = labels.isin(ids).mean()
    is_numbering = labels.dtype.kind in "iu" and shared < (1 if ours == list(range(len(ours))) else 0.5)
    if row is None or (is_numbering and not pairs.is_sorted):
        return
    first = "" if shared == 1 else "index it by those ids, in their type, and "
    raise ValueError(
        f"the row labels of {name} are not the ids of {pairs.argument} in their order, first at row {row} "
        f"({ours[row]!r} against {theirs[row]!r}). To match rows by id, {first}pass "
        f"{name}.reindex(instance.point_ids); if they are in that order already, pass {name}.to_numpy()"
    )


def _refuse_reordering(rows: RowLabels, other: RowLabels) -> None:
    if len(rows.labels) != len(other.labels) or rows.labels.equals(other.labels):
        return
    codes = rows.labels.to_flat_index().append(other.labels.to_flat_index()).factorize()[0]
    ours, theirs = np.split(codes, 2)
    if np.array_equal(ours, theirs) or not np.array_equal(np.sort(ours), np.sort(theirs)):
        return
    name, row = rows.argument, int((ours != theirs).argmax())
    by_label = f"pass {name}.reindex({other.argument}.index)"
    if not rows.labels.is_unique:
        by_label = f"first give every row a label of its own, then {by_label}"
    raise ValueError(
        f"{name} has the row labels of {other.argument} in another order, first at row {row} "
        f"({rows.labels.tolist()[row]!r} against {other.labels.tolist()[row]!r}). To match rows by label, "
        f"{by_label}; to match them by position, pass {name}.to_numpy()"
    )
