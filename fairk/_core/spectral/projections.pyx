"""Scans over the intervals of a sorted projection: runs of consecutive values. Values must be finite and ascending."""

from libc.float cimport DBL_EPSILON, DBL_MIN
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int64_t

import numpy as np


def tightest_interval(const double[::1] values, int64_t size):
    """(Start, σ, bound) for the `size` consecutive values of least σ. The bound allows for rounding.

    No other subset of that size has a smaller σ. Each interval is summed outwards from a value inside it:
    differences of prefix sums would lose a tight interval to cancellation.
    """
    cdef int64_t n = values.shape[0], anchor = size - 1, start, end, best_start = 0
    if not 1 <= size <= n:
        raise ValueError("the interval does not fit")
    cdef double[:, ::1] left = np.empty((2, size))
    cdef double offset, total, squares, both, spread, best = INFINITY, bound = INFINITY
    with nogil:
        while anchor < n:  # every interval holds exactly one anchor
            total, squares = 0, 0
            for start in range(size):
                offset = values[anchor - start] - values[anchor]
                total, squares = total + offset, squares + offset * offset
                left[0, start], left[1, start] = total, squares
            total, squares = 0, 0
            for end in range(anchor, min(n, anchor + size)):
                offset = values[end] - values[anchor]
                total, squares = total + offset, squares + offset * offset
                start = end - size + 1
                both, offset = squares + left[1, anchor - start], total + left[0, anchor - start]
                spread = both - offset * offset / size
                bound = min(bound, spread - 4 * (size + 4) * DBL_EPSILON * both)
                if spread < best:
                    best, best_start = spread, start
            anchor += size
    # Squares under DBL_MIN have lost digits, and may have been rounded up.
    return best_start, sqrt(max(best, 0) / size), sqrt(max(bound / size - DBL_MIN, 0))


def densest_interval(const double[::1] values, double shortest, double width, double rate=0):
    """The most values per unit of length in any interval at least `shortest` long, which must be positive.

    Each value stands for a cell of the given width. Dinkelbach's iteration: a few passes, each linear.
    The result is at least `rate`, and if no interval is denser than that, two passes show it.
    """
    cdef int64_t n = values.shape[0], i, j, first, most
    cdef double better
    with nogil:
        i, most = 0, 0
        for j in range(n):
            while i < j and values[j] - values[i] + width > shortest:
                i += 1
            most = max(most, j - i + 1)
        rate = max(rate, most / max(shortest, width))
        while True:
            i, first, better = 0, 0, rate
            for j in range(n):
                while i <= j and values[j] - values[i] + width > shortest:
                    if rate * (values[i] - values[first]) > i - first:
                        first = i
                    i += 1
                if i > 0:
                    better = max(better, (j - first + 1) / (values[j] - values[first] + width))
            if better <= rate:
                break
            rate = better
    return rate
