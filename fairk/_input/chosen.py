"""The arrays in which fairk returns centres, which remember the candidates that they stand for."""

from __future__ import annotations

from typing import Any

import numpy as np

from fairk._input.ids import Ids, id_array
from fairk._types import Array, Indices

Pairs = tuple[tuple[Any, Any], ...]


class Chosen(np.ndarray[Any, np.dtype[Any]]):
    """Positions or coordinates of candidates, in an array that is ordinary in every other way.

    Plain numbers cannot say whether 2 is a position or an id, nor which of two candidates at one place is
    meant. These can, after slicing, copying, joining and pickling too. Arithmetic gives a plain array.
    """

    _rows: Indices = np.empty(0, np.int64)  # the candidates' positions, in the order that they were chosen
    _among: int = 0  # how many candidates there were
    _ids: tuple[tuple[int, Any], ...] = ()  # the position and id of each that had an id
    _names: tuple[tuple[bytes, Any], ...] = ()  # a result's centres, by their coordinates, with their ids

    def __array_finalize__(self, source: Any) -> None:
        if isinstance(source, Chosen):
            self._rows, self._among, self._ids = source._rows, source._among, source._ids
            self._names = source._names

    def __getitem__(self, key: Any) -> Any:
        part = super().__getitem__(key)
        if not isinstance(part, Chosen):
            return part
        along_rows = key[0] if isinstance(key, tuple) and key else key
        if self.ndim == 2 and len(self) == len(self._rows) and np.ndim(along_rows) <= 1:
            part._rows = self._rows[along_rows].ravel()
        elif are_positions(self):
            part._rows = np.array(part).ravel()
        return part

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        if context is None and array.ndim == self.ndim:  # as from `np.unique`, and not from arithmetic
            return super().__array_wrap__(array, context, return_scalar)
        return array[()] if return_scalar else np.asarray(array)

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        result = super().__array_function__(function, types, arguments, keywords)
        # `np.append` and `np.vstack` concatenate too. Masked and Dask arrays keep their own kind.
        if function is np.concatenate and type(result) is np.ndarray:
            parts = [part for part in arguments[0] if isinstance(part, Chosen)]
            ids = tuple(pair for part in parts for pair in part._ids)
            names = tuple(pair for part in parts for pair in part._names)
            return _view(result, np.concatenate([part._rows for part in parts]), self._among, ids, names)
        is_deletion = function is np.delete and len(arguments) > 1 and arguments[0] is self
        if is_deletion and result.shape[1:] == self.shape[1:]:
            return self[np.delete(np.arange(len(self)), arguments[1])]
        return result

    def __reduce__(self) -> tuple[Any, ...]:
        return _view, (np.asarray(self), self._rows, self._among, self._ids, self._names)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def _view(values: Array, rows: Indices, among: int, ids: Pairs, names: Pairs = ()) -> Array:
    view = np.asarray(values).view(Chosen)
    view._rows, view._among, view._ids, view._names = rows, among, ids, names
    return view


def chosen(values: Array, rows: Indices, candidates: Ids) -> Array:
    """A view of the positions or coordinates of the candidates at these `rows`, which may run past them."""
    named = rows[:0] if candidates.are_positions else rows[rows < candidates.count]
    ids = candidates.take(named).tolist() if len(named) else []
    return _view(values, np.array(rows), candidates.count, tuple(zip(named.tolist(), ids, strict=True)))


def named(coordinates: Array, ids: Array) -> Array:
    """A view of a result's centres that keeps their ids for the audits, whatever candidates those have."""
    view = coordinates.view(Chosen)
    view._names = tuple(zip((row.tobytes() for row in np.asarray(coordinates)), ids.tolist(), strict=True))
    return view


def names_of(value: Any) -> Array | None:
    """The id that each row had in a result, or None for one that is not as it was there."""
    if not isinstance(value, Chosen) or value.ndim != 2:
        return None
    waiting: dict[bytes, list[Any]] = {}
    for place, name in reversed(value._names):
        waiting.setdefault(place, []).append(name)
    names = [(waiting.get(row.tobytes()) or [None]).pop() for row in np.asarray(value)]
    return None if all(name is None for name in names) else id_array(names)


def first_moved(value: Chosen, rows: Indices, candidates: Ids) -> tuple[int, Any] | None:
    """The first of these rows whose id among the `candidates` is not the one that it had, and the latter."""
    if candidates.are_positions:
        return None
    rows = np.unique(rows[rows < candidates.count])
    here = dict(zip(rows.tolist(), map(str, candidates.take(rows).tolist()), strict=True))
    # They are compared as text, which a file may have made of numbers.
    return next(((row, had) for row, had in value._ids if here.get(row, str(had)) != str(had)), None)


def rows_among(value: Chosen, candidates: Ids) -> Indices:
    """The rows among these candidates of those that it stands for: by id, if it came of other data."""
    rows, had = value._rows, dict(value._ids)
    is_other = value._among != candidates.count or first_moved(value, rows, candidates)
    if is_other and had and not candidates.are_positions:
        rows = candidates.find(had[row] for row in rows.tolist() if row in had)
    return rows[(rows >= 0) & (rows < candidates.count)]


def are_positions(value: Any) -> bool:
    """Whether it holds positions that fairk returned, and nothing else."""
    return (
        isinstance(value, Chosen)
        and value.dtype.kind == "i"
        and value.ndim == 1
        and len(value) <= len(value._rows)
        and bool(np.isin(np.asarray(value), value._rows).all())
    )
