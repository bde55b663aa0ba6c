"""Tell the rounding noise that computing a matrix of distances can leave from entries that are meant."""

from __future__ import annotations

import numpy as np

from fairk._input.matrices import dense_rows
from fairk._input.sparse import SparseMatrix
from fairk._types import Array

SAMPLED_ROWS = 64  # from which the typical entry is taken

# How small an entry must be to count as noise, as a share of the typical entry.
LAST_PLACES = 32  # times the precision of the type: noise, whatever else the matrix holds
NEGATIVE_NOISE = 1e-9  # what cancellation leaves in float64
COARSE_NOISE = 1e-4  # what it leaves in float32, or under the root of |x|² + |y|² - 2 x·y on a diagonal
ROOT_NOISE = 1e-2  # on a diagonal whose digits show it to be that root; the data's offset sets its size
NEGLIGIBLE = 1e-2  # those three must also be under this share of the distance to a nearest neighbour

SMALLEST_MEASUREMENT = 1e-4  # an entry of this size may be real however huge the rest, which may be stand-ins
CANCELLED_BITS = 8  # the most that cancellation leaves of a square


def is_noise(size: float, matrix: Array | SparseMatrix, *, is_root: bool) -> bool:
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
    if is_cancelled:
        allowance = ROOT_NOISE
    elif is_single or is_root:
        allowance = COARSE_NOISE
    else:
        allowance = NEGATIVE_NOISE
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


def without_noise(matrix: Array | SparseMatrix, noisy_diagonal: bool) -> Array | SparseMatrix:
    """A copy with 0 for the negative entries, and on the diagonal if that is noisy."""
    if isinstance(matrix, SparseMatrix):
        stored = matrix.to_scipy().tocoo()
        stored.data = np.where(noisy_diagonal & (stored.row == stored.col), 0, np.maximum(stored.data, 0))
        return SparseMatrix(stored.tocsr())
    cleared: Array = np.maximum(matrix, 0)
    if noisy_diagonal:
        np.fill_diagonal(cleared, 0)
    return cleared
