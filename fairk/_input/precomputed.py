"""Check a precomputed matrix of distances, dense or sparse."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from fairk._input import arrays, frames
from fairk._input.matrices import dense_rows, longest_distance, row_blocks, stored_entries
from fairk._input.sparse import SparseMatrix, sparse_matrix
from fairk._types import Array

# Computing distances leaves up to about 1e-6 in float32, or under the root of |x|² + |y|² - 2 x·y in float64.
NOISE = 1e-4


def distance_matrix(value: Any, name: str, as_given: bool) -> Array | SparseMatrix:
    """A matrix of distances, left where it is if it is float32 or float64 and holds no rounding noise.

    Negative entries, and a whole diagonal, count as 0 if none is further from it than the tolerance: `NOISE`,
    or that share of the largest finite entry if this is under 1. It does not grow with larger entries, which
    may stand for "unreachable".
    """
    matrix = _read(value, name)
    lowest = float(np.min([block.min(initial=np.inf) for block in stored_entries(matrix)]))
    own = matrix.diagonal() if matrix.shape[0] == matrix.shape[1] else np.zeros(1)
    on_diagonal = float(own.max())
    may_be_noisy = not as_given and (lowest < 0 or 0 < on_diagonal <= NOISE)
    tolerance = NOISE * min(longest_distance(matrix), 1) if may_be_noisy else 0.0
    if not lowest >= -tolerance:
        raise _bad_entry(value, matrix, name, lowest, tolerance)
    noisy_diagonal = 0 < on_diagonal <= tolerance
    return _without_noise(matrix, noisy_diagonal) if lowest < 0 or noisy_diagonal else matrix


def _without_noise(matrix: Array | SparseMatrix, noisy_diagonal: bool) -> Array | SparseMatrix:
    """A copy with 0 for the negative entries, and on the diagonal if that is noisy."""
    if isinstance(matrix, SparseMatrix):
        stored = matrix.to_scipy().tocoo()
        stored.data = np.where(noisy_diagonal & (stored.row == stored.col), 0, np.maximum(stored.data, 0))
        return SparseMatrix(stored.tocsr())
    cleared: Array = np.maximum(matrix, 0)
    if noisy_diagonal:
        np.fill_diagonal(cleared, 0)
    return cleared


def _read(value: Any, name: str) -> Array | SparseMatrix:
    if isinstance(value, SparseMatrix):
        return value
    if arrays.is_sparse(value):
        return sparse_matrix(value, name)
    matrix = arrays.real_array(value, name)
    if matrix.ndim == 1 and arrays.is_condensed(matrix):
        raise ValueError(
            f"{name} is 1-d, as from pdist, and must be a matrix: pass {arrays.SQUAREFORM}({name})"
        )
    if matrix.ndim == 1 and len(matrix):
        raise ValueError(
            f"{name} is 1-d, and must be a matrix with a row for each point and a column for each candidate. "
            f"Reshape your data with {frames.as_one_row(value, name)} if it is one point's distances"
        )
    return arrays.two_dimensional(matrix, name)


def _bad_entry(
    value: Any, matrix: Array | SparseMatrix, name: str, lowest: float, tolerance: float
) -> ValueError:
    """The refusal of a matrix whose least entry is NaN, or negative by more than noise."""
    is_sparse = isinstance(matrix, SparseMatrix)
    if np.isnan(lowest):
        where = frames.row_name(value, _first_row(matrix, np.isnan))
        half = (
            f". If {name} holds only half of a symmetric matrix, pass np.fmin({name}, np.asarray({name}).T)"
        )
        return ValueError(
            f"{name} has NaN in {where}; put inf for an unreachable pair, "
            f"and 0 for a point and itself{'' if is_sparse else half}"
        )
    row = _first_row(matrix, lambda block: block < np.float64(-tolerance))
    where = frames.row_name(value, row)
    cosines, clipped = f"1 - {name}", f"pass np.maximum({name}, 0)"
    if is_sparse:  # SciPy's own arithmetic would drop the zeros
        cosines, clipped = f"{name}.data = 1 - {name}.data", f"set {name}.data = np.maximum({name}.data, 0)"
    return ValueError(
        f"{name} has a negative distance in {where}: {dense_rows(matrix, [row]).min():g}. Negative values in "
        "data cannot be distances. "  # scikit-learn's estimator checks look for these words
        f"If that marks an unreachable pair, put inf; if {name} holds similarities, make them distances, as "
        f"{cosines} does for cosines; if it is only rounding error, {clipped}"
    )


def _first_row(matrix: Array | SparseMatrix, is_bad: Callable[[Array], Array]) -> int:
    if isinstance(matrix, SparseMatrix):
        return int(matrix.by_row.line_of(is_bad(matrix.by_row.values).argmax()))
    masks = ((start, is_bad(block)) for start, block in row_blocks(matrix))
    return next(start + arrays.first_row(mask) for start, mask in masks if mask.any())
