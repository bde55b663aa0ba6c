"""Where k-means adds centres and which it drops, to leave a local optimum (Fritzke, 2020).

Both take a fit: each point's weight and label, and its least squared distance `first` and the next, `second`.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t

import numpy as np


cdef int64_t take_least(double[::1] scores) noexcept nogil:
    """The first position of the least score, which is then made infinite."""
    cdef int64_t j, best = 0
    for j in range(scores.shape[0]):
        if scores[j] < scores[best]:
            best = j
    scores[best] = INFINITY
    return best


def costly_points(const double[::1] weights, const int64_t[::1] labels, const double[::1] first,
                  const double[:, ::1] draws, int64_t count):
    """A point in each of `count` clusters, most likely the costliest, drawn in proportion to its cost.

    `draws` has a row of two uniform numbers for each cluster. A cluster that costs nothing gives point 0.
    """
    cdef int64_t i, j, k = draws.shape[0]
    cdef double[::1] left = np.zeros(k), scores = np.empty(k)
    cdef int64_t[::1] drawn = np.zeros(k, np.int64), points = np.empty(count, np.int64)
    with nogil:
        for i in range(labels.shape[0]):
            left[labels[i]] += weights[i] * first[i]
        for j in range(k):
            scores[j] = -left[j] * (1 + draws[j, 0])
            left[j] *= 1 - draws[j, 1]
        for i in range(labels.shape[0]):
            j = labels[i]
            drawn[j] = i if left[j] > 0 else drawn[j]
            left[j] -= weights[i] * first[i]
        for j in range(count):
            points[j] = drawn[take_least(scores)]
    return points.base


cdef int64_t nearest_kept(const double[:, ::1] centers, const unsigned char[::1] kept, int64_t center) noexcept nogil:
    """The first of the kept centres that are nearest to this one."""
    cdef int64_t j, f, best = center
    cdef double square, least = INFINITY
    for j in range(centers.shape[0]):
        square = 0
        for f in range(centers.shape[1]):
            square += (centers[j, f] - centers[center, f]) * (centers[j, f] - centers[center, f])
        if kept[j] and square < least:
            best, least = j, square
    return best


def useful_centers(const double[::1] weights, const int64_t[::1] labels, const double[::1] first,
                   const double[::1] second, const double[:, ::1] centers, int64_t pinned, int64_t count):
    """A mask of the centres without the `count` least useful, sparing the neighbour that takes over from each.

    The first `pinned` are kept. At least twice `count` must be free.
    """
    cdef int64_t i, center, _turn
    cdef double[::1] uses = np.zeros(centers.shape[0])
    cdef unsigned char[::1] kept = np.ones(centers.shape[0], np.uint8)
    with nogil:
        for i in range(labels.shape[0]):
            uses[labels[i]] += weights[i] * (second[i] - first[i])
        uses[:pinned] = INFINITY
        for _turn in range(count):
            center = take_least(uses)
            kept[center] = False
            uses[nearest_kept(centers, kept, center)] = INFINITY
    return kept.base.view(bool)
