"""The arrays in which fairk returns centres, which remember the candidates that they stand for."""

from __future__ import annotations

from typing import Any

import numpy as np

from fairk._types import Array, Indices


class Chosen(np.ndarray[Any, np.dtype[Any]]):
    """Positions or coordinates of candidates, in an array that is ordinary in every other way.

    Plain numbers cannot say whether 2 is a position or an id, nor which of two candidates at one place is
    meant. These can, after slicing, copying, joining and pickling too. Arithmetic gives a plain array.
    """

    _rows: Indices = np.empty(0, np.int64)  # the candidates' positions, in the order that they were chosen
    _among: int = 0  # how many candidates there were

    def __array_finalize__(self, source: Any) -> None:
        if isinstance(source, Chosen):
            self._rows, self._among = source._rows, source._among

    def __getitem__(self, key: Any) -> Any:
        part = super().__getitem__(key)
        if not isinstance(part, Chosen):
            return part
        if self.ndim == 2 and len(self) == len(self._rows):
            rows = np.broadcast_to(self._rows[:, None], self.shape)[key]
            part._rows = rows[:, :1].ravel() if rows.ndim == 2 else rows.ravel()
        elif are_positions(self):
            part._rows = np.array(part).ravel()
        return part

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        if context is None and array.ndim == self.ndim:  # as from `np.delete`, and not from arithmetic
            return super().__array_wrap__(array, context, return_scalar)
        return array[()] if return_scalar else np.asarray(array)

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        result = super().__array_function__(function, types, arguments, keywords)
        if function is np.concatenate:  # which `np.append` and `np.vstack` call
            return chosen(result, np.concatenate([rows_of(part) for part in arguments[0]]), self._among)
        if function is np.delete and result.ndim == 2 and len(arguments) > 1 and len(result) < len(self):
            return self[np.delete(np.arange(len(self)), arguments[1])]
        return result

    def __reduce__(self) -> tuple[Any, ...]:
        return chosen, (np.asarray(self), self._rows, self._among)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def chosen(values: Array, rows: Indices, among: int) -> Array:
    """A view of the positions or coordinates of the candidates at these `rows`, of `among` in all."""
    view = np.asarray(values).view(Chosen)
    view._rows, view._among = np.array(rows), among
    return view


def rows_of(value: Any) -> Indices:
    """The candidates that an argument is known to be drawn from: none, unless fairk returned it."""
    return value._rows if isinstance(value, Chosen) else Chosen._rows


def are_positions(value: Any) -> bool:
    """Whether it holds positions that fairk returned, and nothing else."""
    return (
        isinstance(value, Chosen)
        and value.dtype.kind == "i"
        and value.ndim == 1
        and len(value) <= len(value._rows)
        and bool(np.isin(np.asarray(value), value._rows).all())
    )
