"""Copies of a row, or of a column's number, are one place."""

from __future__ import annotations

import numpy as np

from fairk._types import Array, Indices


def _keys(sites: Array) -> Array:
    """Each row or number as one item, which `np.unique` can sort."""
    if sites.ndim == 1:
        return sites
    rows = np.ascontiguousarray(sites + 0.0)  # the sum turns -0.0 into 0.0
    return rows.view(np.dtype((np.void, rows.itemsize * rows.shape[1]))).ravel()


def first_of_each(sites: Array) -> Indices:
    """The position of the first copy of each distinct row or number, ascending."""
    return np.sort(np.unique(_keys(sites), return_index=True)[1])


def places_of(sites: Array) -> Indices:
    """A number for each row or number, which its copies share."""
    return np.unique(_keys(sites), return_inverse=True)[1]
