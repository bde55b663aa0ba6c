"""Sparse matrices of distances: a stored entry, 0 included, is a distance, and an absent one is unreachable.

SciPy takes an absent entry for 0 and adds up repeated ones, so the rest of fairk gets a `SparseMatrix`.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from fairk._input import arrays
from fairk._types import Array, Floats, Indices

MOST_LINES = 2**31 - 1  # rows or columns, which the kernels number in int32


class Lines(NamedTuple):
    """The rows of a sparse matrix, or its columns: line i has the entries from starts[i] to starts[i + 1]."""

    starts: Indices
    indices: Array  # int32, ascending within a line
    values: Array  # float32 or float64

    @classmethod
    def of(cls, compressed: Any) -> Lines:
        """Read-only views of a SciPy CSR or CSC matrix, or copies where the kernels need another type."""
        kinds: Any = (compressed.indptr, np.int64), (compressed.indices, np.int32), (compressed.data, None)
        return cls(*(arrays.read_only(np.require(array, kind, ["C", "A"])) for array, kind in kinds))

    def line_of(self, entries: Any) -> Any:
        """The line of an entry, or of each of an array of them."""
        return np.searchsorted(self.starts, entries, side="right") - 1

    def first_repeat(self) -> tuple[int, int] | None:
        """The line and index of the first entry that is stored twice."""
        repeats = np.flatnonzero(self.indices[1:] == self.indices[:-1]) + 1
        lines = self.line_of(repeats)
        inside = np.flatnonzero(self.starts[lines] != repeats)
        return (int(lines[inside[0]]), int(self.indices[repeats[inside[0]]])) if len(inside) else None


class SparseMatrix:
    """An n × m matrix, held by row and by column. `sparse_matrix` makes one from what a user gives.

    It is built from a valid SciPy CSR or CSC array of float32 or float64, whose memory it shares if its
    indices are sorted and it stores no inf. Such entries are dropped.
    """

    def __init__(self, compressed: Any) -> None:
        if compressed.data.max(initial=0) == np.inf:
            compressed = _without(compressed, np.flatnonzero(compressed.data == np.inf))
        is_by_row = compressed.format == "csr"
        other = compressed.tocsc() if is_by_row else compressed.tocsr()  # a conversion sorts
        if not compressed.has_sorted_indices:
            compressed = other.asformat(compressed.format)
        self.by_row, self.by_column = map(Lines.of, (compressed, other) if is_by_row else (other, compressed))
        self.shape: tuple[int, int] = compressed.shape
        self.dtype, self.entries = self.by_row.values.dtype, len(self.by_row.values)

    def __reduce__(self) -> tuple[Any, ...]:
        return SparseMatrix, (self.to_scipy(),)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> SparseMatrix:
        """`matrix[rows]` or `matrix[:, columns]`, for a slice or an array of indices."""
        if not isinstance(key, tuple):
            return SparseMatrix(self.to_scipy()[key])
        return SparseMatrix(self.take_columns(key[1]))

    def to_scipy(self) -> Any:
        """A CSR array over the same memory, which is read-only."""
        return _scipy_array(self.by_row, self.shape[1])

    def take_columns(self, chosen: Indices) -> Any:
        """Some columns as a new SciPy CSC array, in time that follows their entries."""
        return _scipy_array(self.by_column, self.shape[0])[chosen].T

    def dense_rows(self, rows: Any) -> Floats:
        """A few rows, with inf for the absent entries."""
        starts, indices, values = self.by_row
        dense = np.full((len(rows), self.shape[1]), np.inf)
        for line, row in zip(dense, rows, strict=True):
            line[indices[starts[row] : starts[row + 1]]] = values[starts[row] : starts[row + 1]]
        return dense

    def diagonal(self) -> Array:
        """With inf for the absent entries."""
        starts, indices, values = self.by_row
        rows = np.repeat(np.arange(len(self), dtype=np.int32), np.diff(starts))
        on_diagonal = np.flatnonzero(indices == rows)
        diagonal = np.full(min(self.shape), np.inf, self.dtype)
        diagonal[indices[on_diagonal]] = values[on_diagonal]
        return diagonal


def _without(compressed: Any, entries: Indices) -> Any:
    """A copy of a CSR or CSC array, less some entries, which are given in order."""
    values, indices = np.delete(compressed.data, entries), np.delete(compressed.indices, entries)
    starts = compressed.indptr - np.searchsorted(entries, compressed.indptr).astype(compressed.indptr.dtype)
    return type(compressed)((values, indices, starts), compressed.shape)


def _scipy_array(lines: Lines, width: int) -> Any:
    """The lines as the rows of a CSR array. SciPy would copy the indices to match wider `starts`."""
    from scipy.sparse import csr_array

    starts = lines.starts.astype(np.int32) if lines.starts[-1] <= MOST_LINES else lines.starts
    return csr_array((lines.values, lines.indices, starts), (len(starts) - 1, width))


def finite_entries(dense: Array) -> Any:
    """A SciPy CSR array of a dense matrix's finite entries, zeros included."""
    is_finite = dense < np.inf
    starts = np.append(0, np.cumsum(np.count_nonzero(is_finite, axis=1)))
    columns = np.broadcast_to(np.arange(dense.shape[1], dtype=np.int32), dense.shape)[is_finite]
    return _scipy_array(Lines(starts, columns, dense[is_finite]), dense.shape[1])


def sparse_matrix(value: Any, name: str) -> SparseMatrix:
    """A SciPy sparse matrix of any format and real type. Its values are left for `precomputed`."""
    from scipy import sparse

    if not bool(sparse.issparse(value)):
        raise TypeError(
            f"{name} is sparse, but not SciPy's. Pass scipy.sparse.coo_array((distances, (rows, columns)), "
            "shape), in which a pair that is left out is unreachable"
        )
    if value.ndim != 2:
        raise ValueError(f"{name} must be 2-d, but has shape {value.shape}")
    if 0 in value.shape:
        raise ValueError(f"{name} has no {'columns' if value.shape[0] else 'rows'}")
    if max(value.shape) > MOST_LINES:
        raise ValueError(
            f"{name} has shape {value.shape}; it may have {MOST_LINES:,} rows and columns at most"
        )
    if value.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {value.dtype}")
    _refuse_padding(value, name)
    matrix = SparseMatrix(_compressed(value, name))
    if (repeat := matrix.by_row.first_repeat()) is not None:
        raise ValueError(
            f"{name} stores more than one distance in row {repeat[0]}, column {repeat[1]}. Keep one entry "
            f"for each pair; or if they are legs of one journey, add them up with {name}.sum_duplicates()"
        )
    return matrix


def _refuse_padding(value: Any, name: str) -> None:
    """Two formats fill out what they store with zeros, which cannot be told from distances of 0."""
    if value.format == "bsr" and value.blocksize != (1, 1) and not value.data.all():
        as_distances = f"pass {name}.tocsr()"
    elif value.format == "dia" and value.count_nonzero() < value.nnz:
        as_distances = "build it as scipy.sparse.coo_array((distances, (rows, columns)), shape)"
    else:
        return
    raise ValueError(
        f"{name} is sparse in {value.format.upper()} format and holds zeros, which may be padding. If so, "
        f"pass C after C = {name}.tocsr(); C.eliminate_zeros(). If they are distances, {as_distances}"
    )


def _compressed(value: Any, name: str) -> Any:
    """A valid CSR or CSC array of floats with the same entries, repeats included.

    It is a new object, since SciPy's checks change the one that they are given, and trust its flags.
    """
    from scipy import sparse

    if value.format not in ("csr", "csc", "coo"):
        value = value.tocoo()
    dtype = np.float32 if np.can_cast(value.dtype, np.float32) else np.float64
    with np.errstate(over="ignore"):
        values: Array = np.asarray(value.data, dtype)
    try:
        if value.format == "coo":
            entries = sparse.coo_array((values, value.coords), value.shape)
            entries.has_canonical_format = True  # or the conversion would add up the repeats
            value = entries.tocsr()
            values = value.data
        kind = sparse.csr_array if value.format == "csr" else sparse.csc_array
        compressed = kind((values, value.indices, value.indptr), value.shape)
        compressed.check_format(full_check=True)
    except ValueError as error:
        raise ValueError(f"{name} is not a valid sparse matrix: {error}") from None
    if compressed.nnz <= MOST_LINES:
        compressed.indices, compressed.indptr = sparse.safely_cast_index_arrays(compressed, np.int32)
    return compressed
