"""Check a precomputed matrix of distances, dense or sparse."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from fairk._input import arrays, checks, frames
from fairk._input.matrices import dense_rows, row_blocks, stored_entries
from fairk._input.noise import COARSE_NOISE, is_noise, without_noise
from fairk._input.sparse import SparseMatrix, sparse_matrix
from fairk._types import Array

TELLING_ENTRIES = 4  # for each row: a sparse matrix with so many seldom has none on its diagonal by chance
PEAK_ROUNDING = 1e-5  # the share by which a similarity may be over that of a point with itself


def distance_matrix(value: Any, name: str) -> Array | SparseMatrix:
    """A matrix of distances, left where it is if it is float32 or float64 and holds no rounding noise."""
    matrix = _read(value, name)
    lowest = float(np.min([block.min(initial=np.inf) for block in stored_entries(matrix)]))
    if not lowest >= 0 and not is_noise(-lowest, matrix, is_root=False):
        raise _bad_entry(value, matrix, name, lowest)
    on_diagonal = float(matrix.diagonal().max()) if _is_square(matrix) else 0
    noisy_diagonal = on_diagonal > 0 and is_noise(on_diagonal, matrix, is_root=True)
    return without_noise(matrix, noisy_diagonal) if lowest < 0 or noisy_diagonal else matrix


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
            f"{name} is 1-d, and must be a matrix with a row for each point and a column for each candidate"
        )
    return arrays.two_dimensional(matrix, name)


def _is_square(matrix: Array | SparseMatrix) -> bool:
    return bool(matrix.shape[0] == matrix.shape[1])


def _bad_entry(value: Any, matrix: Array | SparseMatrix, name: str, lowest: float) -> ValueError:
    """The refusal of a matrix whose least entry is NaN, or negative by more than noise."""
    is_sparse = isinstance(matrix, SparseMatrix)
    if np.isnan(lowest):
        where = frames.row_name(value, _first_row(matrix, np.isnan))
        half = f". If {name} holds only half of a symmetric matrix, pass np.fmin({name}, {name}.T)"
        return ValueError(
            f"{name} has NaN in {where}; put inf for an unreachable pair, "
            f"and 0 for a point and itself{'' if is_sparse else half}"
        )
    bar = np.float64(COARSE_NOISE * lowest)  # rows that hold only noise are not at fault
    row = _first_row(matrix, lambda block: (block <= bar) & (block < 0))
    where = frames.row_name(value, row)
    cosines, clipped = f"1 - {name}", f"pass np.maximum({name}, 0)"
    if is_sparse:  # SciPy's own arithmetic would drop the zeros
        cosines, clipped = f"{name}.data = 1 - {name}.data", f"set {name}.data = np.maximum({name}.data, 0)"
    return ValueError(
        f"{name} has a negative distance in {where}: {dense_rows(matrix, [row]).min():g}. If that marks an "
        f"unreachable pair, put inf; if {name} holds similarities, make them distances, as {cosines} does "
        f"for cosines; if it is only rounding error, {clipped}"
    )


def _first_row(matrix: Array | SparseMatrix, is_bad: Callable[[Array], Array]) -> int:
    if isinstance(matrix, SparseMatrix):
        return int(matrix.by_row.line_of(is_bad(matrix.by_row.values).argmax()))
    masks = ((start, is_bad(block)) for start, block in row_blocks(matrix))
    return next(start + arrays.first_row(mask) for start, mask in masks if mask.any())


def warn_if_misread(matrix: Array | SparseMatrix, name: str) -> None:
    """Warn of a square matrix that is valid, but probably does not hold the distances that were meant."""
    if not _is_square(matrix) or len(matrix) < 2:
        return
    if isinstance(matrix, SparseMatrix):
        _warn_if_no_diagonal(matrix, name)
    elif _peaks_on_diagonal(matrix):
        checks.warn(
            f"each diagonal entry of {name} is the largest in its row, so {name} looks like similarities, "
            f"but it is read as distances. If it holds cosines, pass 1 - {name}; if it holds distances with "
            "the diagonal masked, set the diagonal to 0"
        )
    elif len(matrix) > 2 and _is_zero_above_diagonal(matrix) != _is_zero_above_diagonal(matrix.T):
        checks.warn(
            f"one triangle of {name} is all zero, and is read as distances of 0. If {name} holds only half "
            f"of a symmetric matrix, pass {name} + {name}.T"
        )


def _warn_if_no_diagonal(matrix: SparseMatrix, name: str) -> None:
    """Neighbour graphs leave it out, and so does SciPy when it is given a dense array."""
    if matrix.entries >= TELLING_ENTRIES * len(matrix) and matrix.diagonal().min() == np.inf:
        checks.warn(
            f"{name} is square and stores nothing on its diagonal, so no point can reach the candidate of "
            f"its own number. If the columns are the points themselves, store zeros with {name}.setdiag(0)"
        )


def _peaks_on_diagonal(matrix: Array) -> bool:
    """Whether no entry is over its row's diagonal one by more than rounding, and the rows are not flat."""
    peaks = (row[i] >= row.max() * (1 - PEAK_ROUNDING) for i, row in enumerate(matrix))
    return all(peaks) and any(row.min() < row[i] for i, row in enumerate(matrix))


def _is_zero_above_diagonal(matrix: Array) -> bool:
    return not any(row[i + 1 :].any() for i, row in enumerate(matrix))
