"""Weighted quantiles of the rows of a table. Pass short tables: it does not look for Ctrl-C."""

from libc.stdint cimport int64_t

from fairk._core.runtime.selection cimport Weighted, weighted_least

import numpy as np


def weighted_quantiles(const double[:, ::1] table, const int64_t[::1] weights, int64_t quota):
    """For each row, the least value at or under which the columns' weights reach a positive quota."""
    cdef int64_t row, column, width = table.shape[1]
    cdef int64_t[:, ::1] store = np.empty((width, sizeof(Weighted) // sizeof(int64_t)), np.int64)
    cdef Weighted* pairs = <Weighted*>&store[0, 0]
    cdef double[::1] found = np.empty(table.shape[0])
    with nogil:
        for row in range(table.shape[0]):
            for column in range(width):
                pairs[column] = Weighted(table[row, column], weights[column])
            found[row] = weighted_least(pairs, width, quota)
    return found.base
