"""Turn a label for each point, of any hashable type, into numbers."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Set
from typing import Any

import numpy as np

from fairk._input.arrays import first_row
from fairk._input.frames import decoded
from fairk._types import Indices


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
        array = np.asarray(decoded(column))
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
