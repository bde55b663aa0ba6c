"""Turn what users pass into clean arrays and numbers, or refuse it and name the cause."""

from __future__ import annotations

import math
import numbers
from collections.abc import Collection, Hashable, Mapping, Set
from typing import Any

import numpy as np

from fairk._types import Array, Floats, Indices, Seed

LARGEST_COORDINATE = 1e100


def first_row(bad: Array) -> int:
    """The first row of a boolean array that holds a True."""
    return int(bad.reshape(len(bad), -1).any(axis=1).argmax())


def real_array(value: Any, name: str) -> Array:
    """`value` as aligned float32 or float64 of any shape, copied only if it is neither. NaN passes."""
    if hasattr(type(value), "toarray") or hasattr(type(value), "todense"):
        raise TypeError(f"{name} is sparse; pass a dense array, such as {name}.toarray()")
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
        return _from_objects(np.asarray(value, dtype=object), name)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    single = array.dtype.kind == "f" and array.itemsize == 4
    with np.errstate(over="ignore"):
        array = np.asarray(array, np.float32 if single else np.float64)
    return array if array.flags.aligned else array.copy()


def _mask(value: Any) -> Array | None:
    """The mask of a masked array or of a list of masked rows, which `np.asarray` would drop."""
    if isinstance(value, list | tuple) and any(hasattr(row, "filled") for row in value):
        value = np.ma.array(value)
    return np.ma.getmaskarray(value) if hasattr(value, "filled") else None


def _from_objects(cells: Array, name: str) -> Floats:
    if cells.ndim == 0:
        raise TypeError(f"{name} must be an array of real numbers, not {type(cells.item()).__name__}")
    out = np.empty(cells.size)
    for position, cell in enumerate(cells.flat):
        text = isinstance(cell, str | bytes)
        try:
            if text or isinstance(cell, complex | np.complexfloating):
                raise TypeError
            out[position] = float(cell)
        except (TypeError, ValueError, OverflowError):
            row = position // (cells.size // len(cells))
            cause = "text" if text else "a missing value or one that is no real number"
            raise TypeError(f"{name} has {cause} in row {row}: {cell!r:.40}") from None
    return out.reshape(cells.shape)


def table(value: Any, name: str) -> Array:
    """A 2-d real array with at least one row and one column."""
    array = real_array(value, name)
    if array.ndim and len(array) == 0:
        raise ValueError(f"{name} has no rows")
    if array.ndim == 1:
        raise ValueError(
            f"{name} is 1-d, and must be 2-d: use np.reshape({name}, (-1, 1)) if it holds one feature, "
            f"or np.reshape({name}, (1, -1)) if it is one row"
        )
    if array.ndim != 2:
        raise ValueError(f"{name} must be 2-d, but has shape {array.shape}")
    if array.shape[1] == 0:
        raise ValueError(f"{name} has no columns")
    return array


def coordinates(value: Any, name: str) -> Array:
    """A 2-d array of finite float32 or float64 coordinates. It may be the caller's own: never write to it."""
    array = table(value, name)
    if not (float(array.min()) >= -LARGEST_COORDINATE and float(array.max()) <= LARGEST_COORDINATE):
        row = first_row(~(np.abs(array) <= np.float64(LARGEST_COORDINATE)))
        if np.isnan(array[row]).any():
            raise ValueError(f"{name} has NaN in row {row}")
        if np.isinf(array[row]).any():
            raise ValueError(f"{name} has an infinite value (inf) in row {row}")
        raise ValueError(f"{name} has a magnitude over 1e100 in row {row}; rescale it")
    return array


def distance_matrix(value: Any, name: str) -> Array:
    """A matrix of distances, left where it is if it is float32 or float64."""
    array = table(value, name)
    step = max(1, 2**22 // array.shape[1])  # in blocks, so that Ctrl-C is seen and no n × m mask is made
    for start in range(0, len(array), step):
        block = array[start : start + step]
        if not block.min() >= 0:
            row = start + first_row(~(block >= 0))
            cause = "NaN" if np.isnan(array[row]).any() else "a negative distance"
            raise ValueError(f"{name} has {cause} in row {row}; use inf for an unreachable pair")
    return array


def column_names(value: Any) -> tuple[Any, ...] | None:
    """A frame's column names. None for arrays, and for the 0, 1, 2... of a frame that was given none."""
    names = tuple(getattr(value, "columns", ()))
    return None if names == tuple(range(len(names))) else names


def weights(value: Any, n: int) -> Floats:
    """A new array of n finite weights, none negative and not all zero."""
    array = np.array(real_array(value, "sample_weight"), dtype=np.float64)
    if array.shape != (n,):
        raise ValueError(f"sample_weight has shape {array.shape}, but X has {n} rows: it must be ({n},)")
    bad = ~((array >= 0) & (array < np.inf))
    if bad.any():
        row = first_row(bad)
        cause = "NaN" if np.isnan(array[row]) else "negative" if array[row] < 0 else "infinite"
        raise ValueError(f"sample_weight is {cause} in row {row}; weights must be finite and at least 0")
    if not array.any():
        raise ValueError("sample_weight is all zero; at least one weight must be positive")
    return array


def indices(value: Any, name: str, lowest: int, stop: int) -> Indices:
    """A new 1-d array of whole numbers from `lowest` up to, but not including, `stop`."""
    array = real_array(value, name)
    if array.ndim != 1:
        raise ValueError(f"{name} must be a 1-d list of indices, but has shape {array.shape}")
    if array.size and np.asarray(value).dtype.kind == "b":
        raise TypeError(f"{name} must hold indices, not booleans; use np.flatnonzero({name})")
    bad = ~((array >= lowest) & (array < np.float64(stop)) & (array == np.floor(array)))
    if bad.any():
        row = first_row(bad)
        raise ValueError(
            f"{name} has {array[row]:.15g} in row {row}; it must hold whole numbers "
            f"from {lowest} to {stop - 1}"
        )
    return array.astype(np.int64)


def cluster_labels(value: Any) -> tuple[tuple[Hashable, ...], Indices]:
    """As `categories`, for `labels`. The number -1 is in no cluster, and stays -1."""
    distinct, codes = categories(value, "labels")
    if not len(codes):
        raise ValueError("labels has no rows")
    named = np.array([label != -1 for label in distinct])
    if not named.any():
        raise ValueError("labels is -1 in every row, so there is no cluster to check")
    return tuple(label for label in distinct if label != -1), np.where(named, named.cumsum() - 1, -1)[codes]


def categories(column: Any, name: str) -> tuple[tuple[Hashable, ...], Indices]:
    """The distinct labels, sorted if they can be, and each row's place among them."""
    if isinstance(column, str | bytes | Set | Mapping) or not hasattr(column, "__len__"):
        raise TypeError(f"{name} must hold one label per point, not {column!r:.40}")
    if hasattr(column, "__array__"):
        if hasattr(column, "filled") and np.ma.is_masked(column):
            raise ValueError(f"{name} has a missing (masked) label in row {first_row(column.mask)}")
        array = np.asarray(column)
        if array.ndim != 1:
            raise ValueError(f"{name} must hold one label per point, but has shape {array.shape}")
        if array.dtype.kind in "biufSUmM":
            if (missing := array != array).any():
                raise ValueError(f"{name} has a missing label in row {first_row(missing)}")
            distinct = np.unique(array)
            labels = distinct if array.dtype.kind in "mM" else distinct.tolist()
            return tuple(labels), np.searchsorted(distinct, array)
        column = array.tolist()
    return _object_categories(column, name)


def _object_categories(column: Any, name: str) -> tuple[tuple[Hashable, ...], Indices]:
    try:
        seen = list(dict.fromkeys(column))
    except TypeError:
        row = next((row for row, label in enumerate(column) if not _can_hash(label)), 0)
        raise TypeError(f"{name} has a label that cannot be hashed in row {row}") from None
    for label in seen:
        if _is_missing(label):
            row = next(row for row, other in enumerate(column) if _is_missing(other))
            raise ValueError(f"{name} has a missing label in row {row}: {label!r}")
    try:
        seen = sorted(seen)
    except TypeError:
        seen = list(seen)  # labels of mixed types stay in order of first appearance
    place = {label: position for position, label in enumerate(seen)}
    plain = (
        label.item() if isinstance(label, np.number | np.character | np.bool_) else label for label in seen
    )
    return tuple(plain), np.fromiter(map(place.__getitem__, column), np.int64, len(column))


def _can_hash(label: Any) -> bool:
    try:
        hash(label)
    except TypeError:
        return False
    return True


def _is_missing(label: Any) -> bool:
    if isinstance(label, tuple):
        return any(map(_is_missing, label))
    try:
        return label is None or bool(label != label)
    except TypeError:  # pandas.NA has no truth value
        return True


def whole_number(value: Any, name: str, lowest: int = 1) -> int:
    """An int from any whole number, 3.0 included, but not from a bool."""
    message = f"{name} must be a whole number, at least {lowest}, not {value!r}"
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(message)
    number: Any = value
    if not lowest <= number < math.inf or number != int(number):
        raise ValueError(message)
    return int(number)


def real_number(value: Any, name: str, lowest: float, highest: float = math.inf) -> float:
    """A float from `lowest` to `highest`, both included."""
    span = f"at least {lowest:g}" if highest == math.inf else f"from {lowest:g} to {highest:g}"
    message = f"{name} must be a number, {span}, not {value!r}"
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(message)
    try:
        number = float(value)
    except OverflowError:
        raise ValueError(f"{name} is too large for a float") from None
    if not lowest <= number <= highest:
        raise ValueError(message)
    return number


def flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def one_of(value: Any, name: str, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return value


def generator(rng: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise type(error)(f"rng must be a seed of at least 0 or a numpy Generator, not {rng!r}") from error
