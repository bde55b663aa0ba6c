"""The columns of a sparse matrix that are worth opening to reach points: those that no other reaches all of."""

from libc.math cimport INFINITY
from libc.stdint cimport INT64_MAX, int64_t, uint8_t

from fairk._core.geometry.distances cimport compressed_of
from fairk._core.geometry.sparse cimport Compressed, length_of_line, look_up
from fairk._core.runtime.control cimport OK, Run, check

import numpy as np

cdef enum:
    REMEMBERED = 4  # rows that told a column from its latest rivals, and are tried first on the next

cdef struct Pattern:
    Compressed rows
    Compressed columns
    const uint8_t* counts  # for each row, whether it is to be reached


cdef int64_t rarest_row(const Pattern* pattern, int64_t column) noexcept nogil:
    """Of a column's rows that count, the one with the fewest entries. There must be one."""
    cdef int64_t stored, row, rarest = -1, fewest = INT64_MAX
    for stored in range(pattern.columns.starts[column], pattern.columns.starts[column + 1]):
        row = pattern.columns.indices[stored]
        if pattern.counts[row] and length_of_line(&pattern.rows, row) < fewest:
            rarest, fewest = row, length_of_line(&pattern.rows, row)
    return rarest


cdef int64_t row_left_out(const Pattern* pattern, int64_t column, int64_t rival) noexcept nogil:
    """A row that counts, which a column has and its rival lacks; -1 if there is none."""
    cdef Compressed columns = pattern.columns
    cdef int64_t ours, row, theirs = columns.starts[rival], stop = columns.starts[rival + 1]
    for ours in range(columns.starts[column], columns.starts[column + 1]):
        row = columns.indices[ours]
        while theirs < stop and columns.indices[theirs] < row:
            theirs += 1
        if pattern.counts[row] and (theirs == stop or columns.indices[theirs] != row):
            return row
    return -1


cdef bint has_all(const Pattern* pattern, int64_t column, const int64_t* rows, int64_t count) noexcept nogil:
    cdef int64_t j
    for j in range(count):
        if look_up(&pattern.columns, column, rows[j]) == INFINITY:
            return False
    return True


cdef bint is_dominated(const Pattern* pattern, int64_t column, const uint8_t* kept) noexcept nogil:
    """Whether a kept column has all the rows of this one that count."""
    cdef int64_t[REMEMBERED] telling
    cdef int64_t stored, rival, row, told = 0, rarest = rarest_row(pattern, column)
    for stored in range(pattern.rows.starts[rarest], pattern.rows.starts[rarest + 1]):
        rival = pattern.rows.indices[stored]
        if not kept[rival] or not has_all(pattern, rival, telling, min(told, REMEMBERED)):
            continue
        row = row_left_out(pattern, column, rival)
        if row < 0:
            return True
        telling[told % REMEMBERED], told = row, told + 1
    return False


def undominated(matrix, const uint8_t[::1] counts, Run run):
    """The columns of a `SparseMatrix`, ascending, that have some row that `counts`, and whose such rows no other
    column has all of. Of equal columns, the first."""
    cdef Pattern pattern = Pattern(rows=compressed_of(matrix.by_row), columns=compressed_of(matrix.by_column),
                                   counts=&counts[0])
    cdef int64_t[::1] sizes = np.zeros(matrix.shape[1], np.int64)
    cdef uint8_t[::1] kept = np.zeros(matrix.shape[1], np.uint8)
    cdef int64_t j, stored
    cdef int status = OK
    with nogil:
        for j in range(sizes.shape[0]):
            for stored in range(pattern.columns.starts[j], pattern.columns.starts[j + 1]):
                sizes[j] += counts[pattern.columns.indices[stored]]
    cdef int64_t[::1] largest_first = np.argsort(-sizes.base, kind="stable")[:np.count_nonzero(sizes)]
    with nogil:
        for j in range(largest_first.shape[0]):
            kept[largest_first[j]] = not is_dominated(&pattern, largest_first[j], &kept[0])
            status = check(&run.control)
            if status:
                break
    run.finish(status)
    return np.flatnonzero(kept)
