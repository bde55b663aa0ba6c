"""Small cells of the points that take no random draw, and follow any rotation or reordering of the points.

The cell with the largest sum of squares is cut through its mean, across its principal axis, again and again
(Su and Dy, "In search of deterministic methods for initializing K-means and Gaussian mixture clustering", 2007).
"""

from libc.math cimport sqrt
from libc.stdint cimport int64_t

import numpy as np

from fairk._core.spectral.settings cimport AXIS_STEPS, MOST_DIMENSIONS
from fairk._core.spectral.triangular cimport add_outer


cdef double measure(const double[:, ::1] cell, double* mean) noexcept nogil:
    """Write the cell's mean, and return its sum of squares about it."""
    cdef double total = 0
    cdef int64_t i
    cdef int a
    for a in range(cell.shape[1]):
        mean[a] = 0
        for i in range(cell.shape[0]):
            mean[a] += cell[i, a]
        mean[a] /= cell.shape[0]
        for i in range(cell.shape[0]):
            total += (cell[i, a] - mean[a]) * (cell[i, a] - mean[a])
    return total


cdef void principal_axis(const double[:, ::1] cell, const double* mean, double* axis) noexcept nogil:
    """Write roughly the cell's principal axis, by power iteration from its farthest point."""
    cdef int d = cell.shape[1], a, b, _step
    cdef double[MOST_DIMENSIONS * MOST_DIMENSIONS] scatter
    cdef double[MOST_DIMENSIONS] offset, product
    cdef double square, farthest = -1
    cdef int64_t i
    for a in range(d * d):
        scatter[a] = 0
    for i in range(cell.shape[0]):
        square = 0
        for a in range(d):
            offset[a] = cell[i, a] - mean[a]
            square += offset[a] * offset[a]
        add_outer(scatter, offset, 1, d)
        if square > farthest:
            farthest = square
            for a in range(d):
                axis[a] = offset[a]
    for _step in range(AXIS_STEPS):
        square = 1e-300
        for a in range(d):
            product[a] = 0
            for b in range(d):
                product[a] += scatter[max(a, b) * d + min(a, b)] * axis[b]
            square += product[a] * product[a]
        for a in range(d):
            axis[a] = product[a] / sqrt(square)


cdef int64_t cut(double[:, ::1] cell, int64_t* rows, const double* mean) noexcept nogil:
    """Move the points on one side of the mean to the front of the cell, with their `rows`, and return their number."""
    cdef double[MOST_DIMENSIONS] axis
    cdef double along
    cdef int64_t i, front = 0
    cdef int a
    principal_axis(cell, mean, axis)
    for i in range(cell.shape[0]):
        along = 0
        for a in range(cell.shape[1]):
            along += (cell[i, a] - mean[a]) * axis[a]
        if along > 0:
            for a in range(cell.shape[1]):
                cell[i, a], cell[front, a] = cell[front, a], cell[i, a]
            rows[i], rows[front] = rows[front], rows[i]
            front += 1
    return front


def bisect(points, int count):
    """Each point's cell, among `count` of them, or fewer if no more can be cut."""
    cdef double[:, ::1] moved = np.array(points, np.float64, order="C")
    if not (count > 0 and moved.shape[0] > 0 and 0 < moved.shape[1] <= MOST_DIMENSIONS):
        raise ValueError("no cells, no points, or too many dimensions")
    cdef double[:, ::1] means = np.empty((count, moved.shape[1]))
    cdef double[::1] costs = np.empty(count)
    cdef int64_t[::1] starts = np.zeros(count, np.int64), stops = np.full(count, moved.shape[0], np.int64)
    cdef int64_t[::1] rows = np.arange(moved.shape[0], dtype=np.int64), labels = np.empty(moved.shape[0], np.int64)
    cdef int64_t middle, i
    cdef int cells = 1, widest, j
    with nogil:
        costs[0] = measure(moved, &means[0, 0])
        while cells < count:
            widest = 0
            for j in range(cells):
                if costs[j] > costs[widest]:
                    widest = j
            if not costs[widest] > 0:
                break
            middle = starts[widest]
            middle += cut(moved[middle:stops[widest]], &rows[middle], &means[widest, 0])
            if not starts[widest] < middle < stops[widest]:  # its points differ only by rounding
                costs[widest] = 0
                continue
            starts[cells], stops[cells] = middle, stops[widest]
            stops[widest] = middle
            costs[widest] = measure(moved[starts[widest]:middle], &means[widest, 0])
            costs[cells] = measure(moved[middle:stops[cells]], &means[cells, 0])
            cells += 1
        for j in range(cells):
            for i in range(starts[j], stops[j]):
                labels[rows[i]] = j
    return np.asarray(labels)
