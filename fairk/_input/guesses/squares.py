"""Recognise a square matrix that does not hold the distances that were meant."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from fairk._input.checks import AS_GIVEN
from fairk._input.sparse import SparseMatrix
from fairk._types import Array

ROUNDING = 1e-5  # the share by which a similarity may be over that of a point with itself
TELLING_ROWS = 5  # so many rows of distances all peak on the diagonal once in 3,000 times

STORE_DIAGONAL = "X = X.tocoo(); X.setdiag(0)"  # in LIL and DOK format, setdiag(0) stores nothing


def refuse_misread_square(X: Array | SparseMatrix) -> None:
    """Refuse similarities, half of a symmetric matrix, and a sparse matrix with no diagonal."""
    if X.shape[0] != X.shape[1] or len(X) < 2:
        return
    if isinstance(X, SparseMatrix):
        _refuse_neighbor_graph(X)
    if holds_similarities(X):
        cosines = "set X.data = 1 - X.data" if isinstance(X, SparseMatrix) else "pass 1 - X"
        raise ValueError(
            "X is largest on its diagonal, so it looks like similarities, but it would be read as distances. "
            f"If it holds cosines, {cosines}; if it holds distances with the diagonal masked, set the "
            f"diagonal to 0; if it is right as it is, pass {AS_GIVEN}"
        )
    if len(X) > 2:
        _refuse_half(X)


def _refuse_neighbor_graph(X: SparseMatrix) -> None:
    """`kneighbors_graph` stores no diagonal, and nor does SciPy when it is given a dense array."""
    if X.entries > len(X) and (X.by_row.values == 1).all():
        raise ValueError(
            "X is sparse and stores only 1s, so it says which points are neighbours and not how far apart. "
            f'Give kneighbors_graph mode="distance" and include_self=True; if X is right, pass {AS_GIVEN}'
        )
    if X.diagonal().min() == np.inf:
        raise ValueError(
            "X is sparse and square, and stores nothing on its diagonal, so no point could reach itself. If "
            f"the columns are the points, store those zeros with {STORE_DIAGONAL}; if they are other places, "
            f"pass {AS_GIVEN}"
        )


def _rows(X: Array | SparseMatrix) -> Iterator[tuple[int, Array, Array]]:
    """Each row's number, and the columns and values of what it stores. The tests here seldom read many."""
    if not isinstance(X, SparseMatrix):
        columns = np.arange(len(X))
        return ((i, columns, row) for i, row in enumerate(X))
    starts, indices, values = X.by_row
    spans = (slice(starts[i], starts[i + 1]) for i in range(len(X)))
    return ((i, indices[span], values[span]) for i, span in enumerate(spans))


def holds_similarities(X: Array | SparseMatrix) -> bool:
    """Whether a square matrix is largest on its diagonal, as cosines, kernels and inner products are.

    An entry may be over its row's diagonal one only up to the geometric mean of that and its column's. A few
    rows of distances may be so by chance, so they count only if the diagonal is constant.
    """
    own = X.diagonal()
    if not own.any() or (len(X) < TELLING_ROWS and not np.allclose(own, own[0], ROUNDING, 0)):
        return False
    if own.max() == np.inf and (isinstance(X, SparseMatrix) or own.min() < np.inf):  # gaps, and not a mask
        return False
    roots = np.sqrt(own)
    is_under = (
        (row * (1 - ROUNDING) <= roots[i] * np.maximum(roots[i], roots[at])).all() for i, at, row in _rows(X)
    )
    return all(is_under) and any((row < np.minimum(own[i], own[at])).any() for i, at, row in _rows(X))


def _refuse_half(X: Array | SparseMatrix) -> None:
    """Refuse a matrix with distances on one side of its diagonal, and only zeros or gaps on the other."""
    for gap, state in [(0, "all zero"), (np.inf, "all unreachable")]:
        for side in (np.greater, np.less):
            if not all((row[side(at, i)] == gap).all() for i, at, row in _rows(X)):
                continue
            counts = (np.count_nonzero((row > 0) & (row < np.inf) & (at != i)) for i, at, row in _rows(X))
            if sum(counts) < len(X):  # too few to be a half
                return
            if isinstance(X, SparseMatrix):
                state, cure = "empty", f"set X = X + X.T; {STORE_DIAGONAL}"
            else:  # a frame's own transpose would be aligned by its labels
                cure = f"pass np.{'minimum' if gap else 'maximum'}(X, np.asarray(X).T)"
            raise ValueError(
                f"one triangle of X is {state}. If X holds only half of a symmetric matrix, {cure}; if it is "
                f"right as it is, pass {AS_GIVEN}"
            )
