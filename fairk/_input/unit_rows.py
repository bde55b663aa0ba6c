"""The unit vectors of angular points, which are read from the rows themselves and never stored."""

from __future__ import annotations

from typing import Any

import numpy as np

from fairk._core.geometry import sphere
from fairk._types import Array, Floats, Indices


class UnitRows:
    """Stands for the array that `sphere.unit_vectors` would give, to the last bit.

    The kernels take it as they take an array. Indexing it by rows, or by rows and one column, gives a new
    float64 array. `np.asarray` gives all of it, which takes the memory that this class is there to save.
    """

    def __init__(self, source: Array, directions: Array | None = None) -> None:
        self.source = source
        self.directions = sphere.directions_of(source) if directions is None else directions

    def __len__(self) -> int:
        return len(self.directions)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.source.shape[1]

    def subset(self, rows: Indices) -> UnitRows:
        """Some of the rows, still read in place."""
        return UnitRows(self.source, self.directions[rows])

    def __getitem__(self, key: Any) -> Floats:
        rows, *column = key if isinstance(key, tuple) else (key,)
        directions = np.asarray(self.directions[rows])
        values: Floats = np.array(self.source[directions["row"], *column], np.float64)
        if not column:
            directions = directions[..., None]
        values *= directions["scale"]
        values /= directions["length"]
        return values

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)
