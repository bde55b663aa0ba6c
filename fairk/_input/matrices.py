"""Check a precomputed matrix of distances, and clear the rounding noise that computing it can leave."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fairk._input import arrays, checks, frames
from fairk._input.sparse import SparseMatrix, finite_entries, sparse_matrix
from fairk._types import Array, Floats, Indices

BLOCK_ENTRIES = 2**22  # read at a time, so that Ctrl-C is seen and no n × m mask is made
SAMPLED_ROWS = 64  # from which the typical entry is taken
TELLING_ENTRIES = 4  # for each row: a sparse matrix with so many seldom has none on its diagonal by chance

# How small an entry must be to count as noise, as a share of the typical entry.
LAST_PLACES = 32  # times the precision of the type: noise, whatever else the matrix holds
NEGATIVE_NOISE = 1e-9  # what cancellation leaves in float64
COARSE_NOISE = 1e-4  # what it leaves in float32, or under the root of |x|² + |y|² - 2 x·y on a diagonal
ROOT_NOISE = 1e-2  # on a diagonal whose digits show it to be that root; the data's offset sets its size
NEGLIGIBLE = 1e-2  # those three must also be under this share of the distance to a nearest neighbour

SMALLEST_MEASUREMENT = 1e-4  # an entry of this size may be real however huge the rest, which may be stand-ins
CANCELLED_BITS = 8  # the most that cancellation leaves of a square


def distance_matrix(value: Any, name: str) -> Array | SparseMatrix:
    """A matrix of distances, left where it is if it is float32 or float64 and holds no rounding noise."""
    matrix = _read(value, name)
    lowest = float(np.min([block.min(initial=np.inf) for block in _stored(matrix)]))
    if not lowest >= 0 and not _is_noise(-lowest, matrix, is_root=False):
        raise _bad_entry(value, matrix, name, lowest)
    on_diagonal = float(matrix.diagonal().max()) if _is_square(matrix) else 0
    noisy_diagonal = on_diagonal > 0 and _is_noise(on_diagonal, matrix, is_root=True)
    return _cleared(matrix, noisy_diagonal) if lowest < 0 or noisy_diagonal else matrix


def longest_distance(matrix: Array | SparseMatrix) -> float:
    """The largest finite entry, or 0 if there is none."""
    longest = 0.0
    for block in _stored(matrix):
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
    return np.concatenate([np.count_nonzero(block < np.inf, axis=1) for _, block in _blocks(matrix)])


def finite_rows(matrix: Array, rows: Indices) -> SparseMatrix:
    """Some rows of a dense matrix, at least one, as a sparse one."""
    from scipy import sparse

    runs = np.array_split(rows, min(len(rows), 1 + len(rows) * matrix.shape[1] // BLOCK_ENTRIES))
    return SparseMatrix(sparse.vstack([finite_entries(matrix[run]) for run in runs], format="csr"))


def _cleared(matrix: Array | SparseMatrix, noisy_diagonal: bool) -> Array | SparseMatrix:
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
            f"{name} is 1-d, and must be a matrix with a row for each point and a column for each candidate"
        )
    return arrays.two_dimensional(matrix, name)


def _is_square(matrix: Array | SparseMatrix) -> bool:
    return bool(matrix.shape[0] == matrix.shape[1])


def _blocks(matrix: Array) -> Iterator[tuple[int, Array]]:
    """Runs of whole rows, each with the number of its first row."""
    step = max(1, BLOCK_ENTRIES // matrix.shape[1])
    return ((start, matrix[start : start + step]) for start in range(0, len(matrix), step))


def _stored(matrix: Array | SparseMatrix) -> Iterator[Array]:
    """All the stored entries, a block at a time and in the order that they lie in memory."""
    if isinstance(matrix, SparseMatrix):
        values = matrix.by_row.values
        return iter(np.array_split(values, 1 + len(values) // BLOCK_ENTRIES))
    return (block for _, block in _blocks(matrix.T if matrix.flags.f_contiguous else matrix))


def _is_noise(size: float, matrix: Array | SparseMatrix, *, is_root: bool) -> bool:
    """Whether an entry of this size is rounding noise beside the typical entry. `is_root` if it is the
    largest on the diagonal, and so may be the square root of such noise.

    The typical entry is the median of the distinct values that stand clear of this size. So neither copies
    of a row nor one huge stand-in for "unreachable" can move it, however many entries they fill. A lone
    value may be such a stand-in, and counts as at most 1. Stand-ins that vary do move it, but not the
    distance to a nearest neighbour.
    """
    is_cancelled = is_root and size < np.inf and _is_root_of_cancellation(size, matrix)
    if not size < np.inf or (size.is_integer() and not is_cancelled):
        return False
    is_tiny = size < SMALLEST_MEASUREMENT
    # A float32 result keeps its noise when it is widened, and is then known by that noise's last place.
    is_single = matrix.dtype == np.float32 or (is_tiny and (size * 2**24).is_integer())
    precision = float(np.finfo(np.float32 if is_single else np.float64).eps)
    allowance = ROOT_NOISE if is_cancelled else COARSE_NOISE if is_single or is_root else NEGATIVE_NOISE
    sample = dense_rows(matrix, np.arange(0, len(matrix), 1 + len(matrix) // SAMPLED_ROWS))
    # The noise between copies of a row can be a few times this size.
    clear = (sample > (4 * size if is_tiny or is_cancelled else size)) & (sample < np.inf)
    # Subtracting a similarity from 1 leaves a few of 1's last places, however small the typical entry is.
    is_left_from_one = size <= LAST_PLACES * precision and (2 * size / precision).is_integer()
    if not clear.any():  # every point is at one place
        return is_left_from_one
    values = np.unique(sample[clear])
    typical = values[(len(values) - 1) // 2] if len(values) > 1 else min(values[0], 1)
    if is_tiny and size <= typical * (NEGLIGIBLE if is_left_from_one else LAST_PLACES * precision):
        return True
    neighbors = np.sort(sample.min(axis=1, where=clear, initial=np.inf)[clear.any(axis=1)])
    neighbor = neighbors[(len(neighbors) - 1) // (2 if is_tiny or is_cancelled else 4)]
    return bool(size <= min(allowance * typical, NEGLIGIBLE * neighbor))


def _is_root_of_cancellation(size: float, matrix: Array | SparseMatrix) -> bool:
    """Whether a diagonal with this largest entry has the digits of the root of |x|² + |y|² - 2 x·y.

    Far from the origin that difference is a whole number of last places of |x|², and on the diagonal only a
    few, or none. So the squares of the entries lie on a coarse binary grid, though the entries do not.
    """
    entries = np.concatenate([matrix.diagonal(), dense_rows(matrix, [0])[0]])
    error = 4 * float(np.finfo(matrix.dtype).eps)
    with np.errstate(over="ignore"):
        steps = np.ldexp(entries, CANCELLED_BITS - np.frexp(size)[1])
    steps = steps[np.abs(steps) < np.sqrt(1 / error)]  # the squares of larger ones are too rough to tell
    squares = steps**2 / 2**CANCELLED_BITS
    is_on_grid = np.allclose(squares, squares.round(), rtol=error, atol=0)
    return bool(is_on_grid and (steps != steps.round()).any() and not matrix.diagonal().all())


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
    masks = ((start, is_bad(block)) for start, block in _blocks(matrix))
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
    peaks = (row[i] >= row.max() * (1 - 1e-5) for i, row in enumerate(matrix))
    return all(peaks) and any(row.min() < row[i] for i, row in enumerate(matrix))


def _is_zero_above_diagonal(matrix: Array) -> bool:
    return not any(row[i + 1 :].any() for i, row in enumerate(matrix))
