"""Passes over a matrix of distances that read dense and sparse ones alike."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from fairk._input.sparse import SparseMatrix, finite_entries
from fairk._types import Array, Floats, Indices

BLOCK_ENTRIES = 2**22  # read at a time, so that Ctrl-C is seen and no n × m mask is made


def longest_distance(matrix: Array | SparseMatrix) -> float:
    """The largest finite entry, or 0 if there is none."""
    longest = 0.0
    for block in stored_entries(matrix):
        largest = block.max(initial=0)
        longest = max(longest, float(largest if largest < np.inf else block[block < np.inf].max(initial=0)))
    return longest


def dense_rows(matrix: Array | SparseMatrix, rows: Any) -> Floats:
    """A new float64 array of a few rows, with inf for the unreachable pairs."""
    return matrix.dense_rows(rows) if isinstance(matrix, SparseMatrix) else matrix[rows].astype(np.float64)


def count_finite(matrix: Array | SparseMatrix) -> Indices:
    """The number of finite entries in each row."""
    if isinstance(matrix, SparseMatrix):
        return np.diff(matrix.by_row.starts)
    return np.concatenate([np.count_nonzero(block < np.inf, axis=1) for _, block in row_blocks(matrix)])


def finite_rows(matrix: Array, rows: Indices) -> SparseMatrix:
    """Some rows of a dense matrix, at least one, as a sparse one."""
    from scipy import sparse

    runs = np.array_split(rows, min(len(rows), 1 + len(rows) * matrix.shape[1] // BLOCK_ENTRIES))
    return SparseMatrix(sparse.vstack([finite_entries(matrix[run]) for run in runs], format="csr"))


def row_blocks(matrix: Array) -> Iterator[tuple[int, Array]]:
    """Runs of whole rows, each with the number of its first row."""
    step = max(1, BLOCK_ENTRIES // matrix.shape[1])
    return ((start, matrix[start : start + step]) for start in range(0, len(matrix), step))


def stored_entries(matrix: Array | SparseMatrix) -> Iterator[Array]:
    """All the stored entries, a block at a time and in the order that they lie in memory."""
    if isinstance(matrix, SparseMatrix):
        values = matrix.by_row.values
        return iter(np.array_split(values, 1 + len(values) // BLOCK_ENTRIES))
    return (block for _, block in row_blocks(matrix.T if matrix.flags.f_contiguous else matrix))
