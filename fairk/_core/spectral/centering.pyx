"""Many clusters, each measured from its own mean, without the copies that NumPy would make on the way."""

from cython cimport floating
from libc.stdint cimport int64_t

import numpy as np


cdef void center(const double[:, ::1] points, const int64_t* rows, int64_t count, double* mean,
                 double* out) noexcept nogil:
    """Write the rows' mean, which starts as zeros, and their offsets from it. Equal rows give exact zeros."""
    cdef int64_t i, f, width = points.shape[1]
    cdef const double* origin = &points[rows[0], 0]
    for i in range(count):
        for f in range(width):
            out[i * width + f] = points[rows[i], f] - origin[f]
            mean[f] += out[i * width + f]
    for f in range(width):
        mean[f] /= count
    for i in range(count):
        for f in range(width):
            out[i * width + f] -= mean[f]
    for f in range(width):
        mean[f] += origin[f]


def centered_clusters(const double[:, ::1] points, clusters):
    """The mean of each cluster, which is an array of at least one row, and a list of its members' offsets."""
    cdef double[:, ::1] means = np.zeros((len(clusters), points.shape[1])), offsets
    cdef const int64_t[::1] rows
    cdef int64_t j
    found = []
    for j in range(len(clusters)):
        rows = clusters[j]
        offsets = np.empty((rows.shape[0], points.shape[1]))
        with nogil:
            center(points, &rows[0], rows.shape[0], &means[j, 0], &offsets[0, 0])
        found.append(offsets.base)
    return means.base, found


def add_offsets(const floating[:, ::1] points, const int64_t[::1] labels, const double[::1] weights,
                const double[:, ::1] centers, double unit, double[:, ::1] sums):
    """Add each point's weighted offset from its label's centre to that row of `sums`.

    Returns the squares of the offsets' lengths, in the `unit`.
    """
    cdef double[::1] squares = np.zeros(points.shape[0])
    cdef double offset, square
    cdef int64_t i, f
    with nogil:
        for i in range(points.shape[0]):
            square = 0
            for f in range(points.shape[1]):
                offset = points[i, f] - centers[labels[i], f]
                sums[labels[i], f] += weights[i] * offset
                square += (offset / unit) * (offset / unit)
            squares[i] = square
    return squares.base
