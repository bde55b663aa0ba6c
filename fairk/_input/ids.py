"""The ids of points and candidates: from a pandas index, a matrix's column labels, a table of pairs."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from fairk._input import frames
from fairk._types import Array, Indices

MOST_LISTED = 5  # ids, in a message
ABSENT, REPEATED = -1, -2  # in place of the row of an id that no row has, or that several have


def plain_value(value: Any) -> Any:
    """Python's own number, text or bool in place of NumPy's."""
    return value.item() if isinstance(value, np.generic) and value.dtype.kind in "biufcSU" else value


def id_array(ids: Iterable[Any]) -> Array:
    """Ids as bool, int64 or float64 if that holds them all as they are, and else as Python objects."""
    values = list(ids)
    if any(issubclass(kind, np.generic) for kind in set(map(type, values))):
        values = list(map(plain_value, values))
    kinds = set(map(type, values))
    if kinds in ({float}, {bool}) or (kinds == {int} and min(values) >= -(2**63) and max(values) < 2**63):
        return np.array(values)
    return np.fromiter(values, object, len(values))


def id_column(ids: Array) -> Array | list[Any]:
    """A new column that pandas and polars both read. Of an array of objects, polars reads only text."""
    kinds = set(map(type, ids.tolist()))
    if ids.dtype != object or kinds <= {str}:
        return ids.copy()
    as_text = str in kinds or tuple in kinds
    return [str(each) if as_text and each is not None else each for each in ids.tolist()]


def read_ids(value: Any, name: str) -> list[Any]:
    """A user's list, array or column of ids."""
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        raise TypeError(f"{name} must be a list of ids, not {value!r:.40}; for one id, pass [{name}]")
    if len(shape := getattr(value, "shape", ())) > 1:
        raise ValueError(f"{name} must be a list of ids, but has shape {shape}")
    return list(id_array(frames.cells(frames.plain(value, name))).tolist())


def number_spelled(value: Any) -> Any:
    """The number that an id is, or that its text spells, as "07" does 7; or else None."""
    if not isinstance(value, str):
        return value if isinstance(value, numbers.Number) else None
    try:
        return int(value) if value.strip().isdigit() else float(value)
    except ValueError:
        return None


def type_clash(ours: Any, name: str, theirs: Any, other: str) -> str:
    """If one of two ids is text and the other is not, a sentence that says so and gives the cure."""
    if isinstance(ours, str) == isinstance(theirs, str):
        return ""
    return (
        f"The ids are of different types: {type(ours).__name__} in {name} ({ours!r}), and "
        f"{type(theirs).__name__} in {other} ({theirs!r}). Give them one type; reading both as text, as "
        "pandas.read_csv(..., dtype={column: str}) does, keeps leading zeros"
    )


class Ids:
    """The ids of `count` rows, which are their positions if `given` is None.

    `given` is a pandas index, a tuple or an array. It is converted on first use, as most calls never need it.
    """

    def __init__(self, count: int, given: Any = None) -> None:
        self.count, self.given = count, given

    @classmethod
    def of(cls, values: Iterable[Any]) -> Ids:
        given = id_array(values)
        return cls(len(given), given)

    def __reduce__(self) -> tuple[Any, ...]:
        return Ids, (self.count, self.given)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ids) and np.array_equal(self.values, other.values)

    def is_shuffle_of(self, other: Ids) -> bool:
        """Whether they are the same ids in another order."""
        if self is other or self.are_positions or other.are_positions:
            return False
        return self != other and set(self.values.tolist()) == set(other.values.tolist())

    @property
    def are_positions(self) -> bool:
        return self.given is None

    @cached_property
    def values(self) -> Array:
        """Every id, read-only."""
        values = np.arange(self.count) if self.given is None else id_array(frames.cells(self.given))
        values.flags.writeable = False
        return values

    def at(self, row: int) -> Any:
        """One id, as a plain Python value."""
        return int(row) if self.given is None else id_array([self.given[row]]).item(0)

    def take(self, rows: Indices) -> Array:
        """Some of the ids, without converting the rest."""
        if self.given is None or isinstance(self.given, tuple):
            return self.values[rows]
        return id_array(frames.cells(self.given[rows]))

    def name(self, row: int) -> str:
        """One id as messages print it: 7, or 'Reno'."""
        return repr(self.at(row))

    def names(self, rows: Indices) -> str:
        """The first few of some ids, for a message."""
        more = f" and {len(rows) - MOST_LISTED:,} more" if len(rows) > MOST_LISTED else ""
        return ", ".join(map(self.name, rows[:MOST_LISTED])) + more

    @cached_property
    def _rows(self) -> dict[Any, int]:
        values = self.values.tolist()
        rows = dict(zip(values, range(self.count), strict=True))
        if len(rows) < self.count:
            rows |= {value: REPEATED for row, value in enumerate(values) if rows[value] != row}
        return rows

    @cached_property
    def misleading_numbers(self) -> dict[Any, int]:
        """The row of each id that is a number, or spells one, other than its own position."""
        spelled = enumerate(map(number_spelled, self.values.tolist()))
        return {number: row for row, number in spelled if number is not None and number != row}

    def first_repeated(self) -> int | None:
        """The first row whose id another has too."""
        return None if len(self._rows) == self.count else int(self.find(self.values.tolist()).argmin())

    def find(self, ids: Iterable[Any]) -> Indices:
        """The row of each of these ids, or ABSENT, or REPEATED."""
        return np.array([self._rows.get(value, ABSENT) for value in ids], np.int64)

    def locate(self, value: Any, name: str, noun: str) -> Indices:
        """The rows that a user's ids name. `noun` says what the rows are, such as "candidate"."""
        ids = read_ids(value, name)
        if any(isinstance(each, bool | np.bool_) for each in ids) and self.values.dtype != bool:
            raise TypeError(f"{name} must hold ids, not booleans; pass the ids that the mask selects")
        rows = self.find(ids)
        if (rows >= 0).all():
            return rows
        wanted, row = ids[(rows < 0).argmax()], rows[(rows < 0).argmax()]
        if row == REPEATED:
            raise ValueError(f"{name} has {wanted!r}, the id of several {noun}s; give each an id of its own")
        if self.are_positions:
            cause = f"The {noun}s came with no ids, so theirs are 0 to {self.count - 1}"
        else:
            cause = type_clash(wanted, name, self.at(0), f"the {noun}s")
        cause = cause or f"Theirs are {self.names(np.arange(self.count))}"
        raise ValueError(f"{name} has {wanted!r}, which is no {noun}'s id. {cause}")
