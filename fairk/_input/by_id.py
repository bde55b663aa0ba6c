"""Match an argument with one value for each candidate, centre or label to those, by id or by position."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np

from fairk._input import frames
from fairk._input.data import Data
from fairk._input.ids import ABSENT, Ids


class Column(tuple[Any, ...]):
    """A frozen copy of a column, with the row labels that pandas gave it."""

    labels: list[Any] | None = None
    is_numbered: bool = False  # whether those are the default 0, 1, 2..., which are seldom meant as ids

    @classmethod
    def of(cls, cells: Iterable[Any], source: Any) -> Self:
        """The `cells` that were read from the user's column `source`."""
        column = cls(cells)
        if frames.is_pandas(source):
            column.labels = frames.cells(source.index)
            column.is_numbered = frames.row_ids(source) is None and source.index.name is None
        return column


def for_each_candidate(data: Data, value: Any, name: str) -> list[Any]:
    """Each candidate's value, from a mapping or any column. None may be left out, and none is checked."""
    if not isinstance(value, Mapping):
        value = frames.plain(value, name)
        frames.require_column(value, name, "value per candidate")
        value = Column.of(frames.cells(value), value)
    ids = data.candidate_ids
    values = in_order(value, name, ids, "candidate", is_ordered=data.layout.is_ordered)
    if len(missing := np.flatnonzero(list(map(frames.is_missing, values)))):
        raise ValueError(f"{name} has no value for the candidate {ids.names(missing)}; give each one")
    return values


def in_order(
    value: Column | Mapping[Any, Any],
    name: str,
    ids: Ids,
    noun: str,
    *,
    is_ordered: bool,
    others: Ids | None = None,
    hint: str = "",
) -> list[Any]:
    """A value for each of the `ids`, or None where a mapping has none. `noun` says what they are the ids of.

    `is_ordered` says that the user chose their order, so that a column may go by position. If not, it must be
    a Series, and goes by id. `others` are ids that a mapping may name though they are none of these. `hint`
    ends the refusal of a column of the wrong length.
    """
    if isinstance(value, Mapping):
        return _by_id(list(value), list(value.values()), name, ids, noun, others)
    labels = value.labels
    if not is_ordered:
        if labels is None or (value.is_numbered and set(labels) != set(ids.values.tolist())):
            raise ValueError(
                f"{name} must give each {noun}'s value by its id, since fairk chose the order of the {noun}s "
                f"({ids.names(np.arange(ids.count))}). Pass dict(zip(ids, {name})), or a pandas Series that "
                "is indexed by id, as set_index makes one"
            )
        return _by_id(labels, list(value), name, ids, noun, others)
    if labels is not None and _disagree(labels, ids):
        raise ValueError(
            f"{name} is labelled with the ids of {noun}s, but not of each in their order. To match "
            f"them by id, pass {name}.to_dict(); to match them by position, pass {name}.to_numpy()"
        )
    if len(value) != ids.count:
        raise ValueError(
            f"{name} has {len(value):,} values, and must have one for each {noun}, of which there are "
            f"{ids.count:,}{hint}"
        )
    return list(value)


def _by_id(
    keys: list[Any], values: list[Any], name: str, ids: Ids, noun: str, others: Ids | None
) -> list[Any]:
    if (repeated := Ids.of(keys).first_repeated()) is not None:
        raise ValueError(
            f"{name} has the id {keys[repeated]!r} more than once; give one value for each {noun}"
        )
    # A key that is none of the ids may be a typing error, unless it is known or every id has a value.
    is_spare = ids.find(keys) == ABSENT
    if not names_each(keys, ids):
        is_spare &= others is not None and others.find(keys) != ABSENT
    used = np.flatnonzero(~is_spare)
    ordered = [None] * ids.count
    for row, entry in zip(ids.locate([keys[entry] for entry in used], name, noun), used, strict=True):
        ordered[row] = values[entry]
    return ordered


def names_each(keys: Iterable[Any], ids: Ids) -> bool:
    """Whether the ids are more than positions, and all are among the keys."""
    return not ids.are_positions and set(ids.values.tolist()) <= set(keys)


def _disagree(labels: list[Any], ids: Ids) -> bool:
    """Whether row labels say other than their positions do.

    The numbers 0, 1, 2... may be ids by chance, so they count only if the labels are all of the ids.
    """
    if labels == ids.values.tolist():
        return False
    rows = ids.find(labels)
    if ids.are_positions or labels == list(range(len(labels))):
        return np.array_equal(np.sort(rows), np.arange(ids.count))
    return bool((rows != ABSENT).any())
