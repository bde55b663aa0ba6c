"""Turn what users hold into arrays of coordinates, weights and indices."""

from __future__ import annotations

import datetime
import mmap
from collections.abc import Callable
from typing import Any

import numpy as np

from fairk._core.geometry.scale import LARGEST_COORDINATE
from fairk._input.frames import as_one_row, first_time_column, plain, row_name
from fairk._input.ids import number_spelled
from fairk._types import Array, Floats, Indices

SQUAREFORM = "scipy.spatial.distance.squareform"
TIME_CURE = "convert dates and durations to one unit first, as .dt.total_seconds() does a column of durations"
TIMES = (np.datetime64, np.timedelta64)


def first_row(bad: Array) -> int:
    """The first row of a boolean array that holds a True."""
    return int(bad.reshape(len(bad), -1).any(axis=1).argmax())


def read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


def _bases(value: Any) -> list[Any]:
    """It, what it is a view of, and so on to the owner of its memory."""
    if isinstance(value, memoryview):
        return [value, *_bases(value.obj)]
    is_view = isinstance(value, np.ndarray) and value.base is not None
    return [value, *_bases(value.base)] if is_view else [value]


def is_frozen(value: Any) -> bool:
    """Whether it is read-only, as is all that it is a view of. Another library's memory may change."""
    return all(
        not each.flags.writeable
        if isinstance(each, np.ndarray)
        else isinstance(each, memoryview | bytes | mmap.mmap) and memoryview(each).readonly
        for each in _bases(value)
    )


def hold_mapping(array: Array) -> memoryview | None:
    """What keeps its mapped file, if any, from being closed. NumPy does not, and a read would then crash."""
    owner = _bases(array)[-1]
    return memoryview(owner) if isinstance(owner, mmap.mmap) else None


def with_adjacent_entries(rows: Array) -> Array:
    """The rows themselves, unless each is scattered in memory, which would slow every pass over them."""
    return rows if rows.strides[1] == rows.itemsize else np.ascontiguousarray(rows)


def is_sparse(value: Any) -> bool:
    return hasattr(type(value), "toarray") or hasattr(type(value), "todense")


def is_condensed(array: Array) -> bool:
    """Whether a 1-d array could be what `pdist` returns for three or more points."""
    root = round((8 * len(array) + 1) ** 0.5)
    return len(array) >= 3 and root * root == 8 * len(array) + 1 and bool(array.min() >= 0)


def real_array(value: Any, name: str) -> Array:
    """`value` as aligned float32 or float64 of any shape, copied only if it is neither. NaN passes.

    One column of equal-length vectors gives a row for each vector.
    """
    if is_sparse(value):
        raise TypeError(f"{name} is sparse; it must be a plain array or list, with every value written out")
    value = plain(value, name)
    if (time := first_time_column(value)) is not None:
        raise TypeError(
            f"{name} must hold real numbers, but its column {time[0]!r} is {time[1]}; {TIME_CURE}"
        )
    try:
        array = np.asarray(value)
    except ValueError as error:
        lengths = [np.size(np.asarray(row, dtype=object)) for row in value]
        row = next((i for i, length in enumerate(lengths) if length != lengths[0]), 0)
        raise ValueError(f"{name} has rows of different lengths, first at row {row}") from error
    mask = _mask(value)
    if mask is not None and mask.any():
        raise ValueError(f"{name} has a masked value in row {first_row(np.atleast_1d(mask))}")
    if array.dtype.kind == "c":
        row = first_row(np.atleast_1d(array.imag != 0)) if array.size else 0
        raise TypeError(f"{name} is complex (see row {row}); it must hold real numbers")
    if array.dtype.kind in "OUST":
        return _from_objects(array if array.dtype.kind == "O" else np.asarray(value, dtype=object), name)
    if array.dtype.kind not in "biuf":
        cure = f"; {TIME_CURE}" if array.dtype.kind in "mM" else ""
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}{cure}")
    single = array.dtype.kind == "f" and array.itemsize == 4
    with np.errstate(over="ignore"):
        array = np.asarray(array, np.float32 if single else np.float64)
    return array if array.flags.aligned else array.copy()


def _mask(value: Any) -> Array | None:
    """The mask of a masked array or of a list of masked rows, which `np.asarray` would drop."""
    if isinstance(value, list | tuple) and any(hasattr(type(row), "filled") for row in value):
        value = np.ma.array(value)
    return np.ma.getmaskarray(value) if hasattr(type(value), "filled") else None


def _is_vector(cell: Any) -> bool:
    return isinstance(cell, list | tuple) or len(getattr(cell, "shape", ())) > 0


def holds_vectors(cells: Array) -> bool:
    """Whether NumPy read something as one column whose cells are vectors."""
    return cells.dtype == object and cells.shape[1:] in [(), (1,)] and any(map(_is_vector, cells.flat))


def holds_times(cells: Array) -> bool:
    """Whether any cell is one of NumPy's dates or durations, which convert to floats as their ticks."""
    return cells.dtype.kind in "mM" or (
        cells.dtype == object and any(isinstance(cell, TIMES) for cell in cells.flat)
    )


def _from_objects(cells: Array, name: str) -> Array:
    """Real numbers from an array of Python objects, which may be a column of vectors."""
    if cells.ndim == 0 and hasattr(cells.item(), "geom_type"):
        raise TypeError(f"{name} is one shape; pass geopandas.GeoSeries([{name}], crs=...)")
    if cells.ndim == 0:
        raise TypeError(f"{name} must be an array of real numbers, not {type(cells.item()).__name__}")
    if holds_vectors(cells):
        for row, cell in enumerate(cells.flat):
            if not _is_vector(cell):
                raise ValueError(f"{name} has a missing vector in row {row}: {cell!r:.40}")
        return real_array(list(cells.flat), name)
    out = np.empty(cells.size)
    for position, cell in enumerate(cells.flat):
        try:
            if isinstance(cell, (str, bytes, complex, np.complexfloating, np.ndarray, *TIMES)):
                raise TypeError
            out[position] = float(cell)
        except (TypeError, ValueError, OverflowError):
            raise _no_number(cells, position, name) from None
    return out.reshape(cells.shape)


def _no_number(cells: Array, position: int, name: str) -> TypeError:
    """The refusal of an array of objects, whose first cell that is no number has this flat position."""
    if isinstance(cells.flat[position], str):  # one word makes a file's whole column text, so name that word
        words = (
            at for at, cell in enumerate(cells.flat) if isinstance(cell, str) and number_spelled(cell) is None
        )
        position = next(words, position)
    cell, row = cells.flat[position], position // (cells.size // len(cells))
    if hasattr(cell, "geom_type"):
        return TypeError(f"{name} has a shape in row {row}; pass geopandas.GeoSeries({name}, crs=...)")
    if _is_vector(cell):
        return TypeError(f"{name} has a vector beside other columns in row {row}; pass its column alone")
    if isinstance(cell, (*TIMES, datetime.date, datetime.time, datetime.timedelta)):
        return TypeError(f"{name} has a date or duration in row {row}: {cell!r:.40}; {TIME_CURE}")
    if not isinstance(cell, str | bytes):
        return TypeError(
            f"{name} has a missing value or one that is no real number in row {row}: {cell!r:.40}"
        )
    cure = (
        'If it holds numbers, convert them, as pandas.read_csv(..., thousands=",") and pandas.to_numeric do'
    )
    if name == "X":
        cure += (
            "; if that column holds ids, make it the index or drop it; if X has a row for each pair of an "
            "origin and a destination, use fairk.Instance.from_pairs"
        )
    return TypeError(f"{name} has text in row {row}: {cell!r:.40}. {cure}")


def two_dimensional(array: Array, name: str) -> Array:
    """The array, if it is 2-d with at least one row and one column."""
    if array.ndim and len(array) == 0:
        raise ValueError(f"{name} has no rows")
    if array.ndim != 2:
        raise ValueError(f"{name} must be 2-d, but has shape {array.shape}")
    if array.shape[1] == 0:
        raise ValueError(f"{name} has no columns")
    return array


def coordinates(value: Any, name: str) -> Array:
    """A 2-d array of finite float32 or float64 coordinates. It may be the caller's own: never write to it."""
    if is_sparse(value):
        raise TypeError(
            f"{name} is sparse. Reduce it to a few dense columns first, as with "
            "sklearn.decomposition.TruncatedSVD, since a dense copy of it can take gigabytes"
        )
    array = real_array(value, name)
    if array.ndim == 1 and len(array):
        cures = (
            f"np.reshape({name}, (-1, 1)) if it holds one feature, "
            f"or {as_one_row(value, name)} if it is one row"
        )
        if is_condensed(array):
            cures += (
                f'. If it holds distances from pdist, pass {SQUAREFORM}({name}) with metric="precomputed"'
            )
        raise ValueError(f"{name} is 1-d, and must be 2-d: pass {cures}")
    two_dimensional(array, name)
    if not (float(array.min()) >= -LARGEST_COORDINATE and float(array.max()) <= LARGEST_COORDINATE):
        row = first_row(~(np.abs(array) <= np.float64(LARGEST_COORDINATE)))
        where = row_name(value, row)
        if np.isnan(array[row]).any():
            raise ValueError(f"{name} has NaN in {where}")
        if np.isinf(array[row]).any():
            raise ValueError(f"{name} has an infinite value (inf) in {where}")
        raise ValueError(
            f"{name} has a magnitude over 1e100 in {where}. Drop that row if it is a stray; if not, divide "
            "the points, and any centres and candidates, by one number"
        )
    return array


def _column(value: Any, name: str) -> Array:
    """As `real_array`, but a table of one column gives that column."""
    array = real_array(value, name)
    return array[:, 0] if array.ndim == 2 and array.shape[1] == 1 else array


def weights(value: Any, n: int, named: Callable[[int], str] | None = None) -> Floats:
    """A new array of n finite weights, none negative and not all zero. `named` words a row for a message."""
    array = np.array(_column(value, "sample_weight"), dtype=np.float64)
    if array.shape != (n,):
        raise ValueError(f"sample_weight has shape {array.shape}, but X has {n} rows: it must be ({n},)")
    bad = ~((array >= 0) & (array < np.inf))
    if bad.any():
        row = first_row(bad)
        cause = "negative" if array[row] < 0 else "infinite"
        if np.isnan(array[row]):
            cause = "NaN"
        where = named(row) if named else row_name(value, row)
        raise ValueError(f"sample_weight is {cause} in {where}; weights must be finite and at least 0")
    if not array.any():
        raise ValueError("sample_weight is all zero; at least one weight must be positive")
    return array


def indices(value: Any, name: str, lowest: int, stop: int, *, for_booleans: str) -> Indices:
    """A new 1-d array of whole numbers from `lowest` up to, but not including, `stop`.

    Booleans could be a mask or the numbers 0 and 1, so they are refused with the cure `for_booleans`.
    """
    value = plain(value, name)
    array = real_array(value, name)
    if array.ndim != 1:
        raise ValueError(f"{name} must be a 1-d list of indices, but has shape {array.shape}")
    if array.size and isinstance(np.asarray(value)[0], bool | np.bool_):
        raise TypeError(f"{name} must hold indices, not booleans; pass {for_booleans}")
    bad = ~((array >= lowest) & (array < np.float64(stop)) & (array == np.floor(array)))
    if bad.any():
        row = first_row(bad)
        raise ValueError(
            f"{name} has {array[row]:.15g} in row {row}; it must hold whole numbers "
            f"from {lowest} to {stop - 1}"
        )
    return array.astype(np.int64)
