"""The cheapest subset whose sizes add up to within a range, by dynamic programming over the sums."""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t

import numpy as np


def cheapest_subset(const int64_t[::1] sizes, const double[::1] costs, double lowest, double highest, int64_t span):
    """A mask of the items, or None. Sizes may be negative.

    Sums on the way are kept within `span` of 0, so some subsets are missed. It takes O(items × span) time and memory.
    """
    cdef int64_t width = 2 * span + 1, item, place, best = -1
    cdef double[::1] least = np.full(width, np.inf), before = np.empty(width)
    cdef unsigned char[:, ::1] is_taken = np.zeros((sizes.shape[0], width), np.uint8)
    cdef unsigned char[::1] chosen = np.zeros(sizes.shape[0], np.uint8)
    cdef double cost, best_cost = INFINITY
    with nogil:
        least[span] = 0
        for item in range(sizes.shape[0]):
            before[:] = least
            for place in range(max(sizes[item], 0), width + min(sizes[item], 0)):
                cost = before[place - sizes[item]] + costs[item]
                if cost < least[place]:
                    least[place], is_taken[item, place] = cost, True
        for place in range(width):
            if lowest <= place - span <= highest and least[place] < best_cost:
                best, best_cost = place, least[place]
    if best < 0:
        return None
    for item in range(sizes.shape[0] - 1, -1, -1):
        chosen[item] = is_taken[item, best]
        best -= sizes[item] * chosen[item]
    return np.asarray(chosen).view(bool)
