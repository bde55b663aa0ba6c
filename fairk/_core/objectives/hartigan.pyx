"""Hartigan's method for k-means: move one point to another cluster if that saves once both means have followed.

A point of weight w at squared distance D from the mean of a cluster of weight m costs w D m / (m - w) to keep, and
would cost w D m / (m + w) to add. Lloyd's iteration leaves out those factors, so it stops where this goes on, and
the more so the smaller the clusters.
"""

from libc.stdint cimport int64_t

from fairk._core.geometry.distances cimport Geometry
from fairk._core.geometry.rows cimport Rows, load_row

import numpy as np


cdef struct Clusters:
    const Rows* points
    const double* weights
    int64_t k
    int64_t pinned  # the first centres, which do not move
    int64_t* labels
    double* centers
    double* masses
    double* row  # the point in hand


cdef inline double square_to(const Clusters* clusters, int64_t center) noexcept nogil:
    cdef const double* place = clusters.centers + center * clusters.points.width
    cdef double total = 0
    cdef int64_t f
    for f in range(clusters.points.width):
        total += (clusters.row[f] - place[f]) * (clusters.row[f] - place[f])
    return total


cdef inline double factor(const Clusters* clusters, int64_t center, double weight) noexcept nogil:
    """m / (m + weight), or 1 for a centre that will not follow."""
    return 1 if center < clusters.pinned else clusters.masses[center] / (clusters.masses[center] + weight)


cdef inline double attach(Clusters* clusters, int64_t center, double weight) noexcept nogil:
    """Add the point in hand to a cluster, or with a negative weight take it out. Returns the change in cost."""
    cdef double change = weight * factor(clusters, center, weight) * square_to(clusters, center)
    cdef double* place = clusters.centers + center * clusters.points.width
    cdef int64_t f
    clusters.masses[center] += weight
    if center >= clusters.pinned:
        for f in range(clusters.points.width):
            place[f] += (clusters.row[f] - place[f]) * (weight / clusters.masses[center])
    return change


cdef double transfer(Clusters* clusters, int64_t point) noexcept nogil:
    """Move a point to the cluster where it costs least. Returns the saving."""
    cdef int64_t center, home = clusters.labels[point], best = home
    cdef double cost, least, weight = clusters.weights[point]
    if weight == 0 or weight > 0.75 * clusters.masses[home]:  # the mean of what is left might be rounding
        return 0
    load_row(clusters.points, point, clusters.row)
    least = factor(clusters, home, -weight) * square_to(clusters, home) * (1 - 1e-9)
    for center in range(clusters.k):
        cost = factor(clusters, center, weight) * square_to(clusters, center)
        if cost < least and center != home:
            best, least = center, cost
    if best == home:
        return 0
    clusters.labels[point] = best
    return -attach(clusters, home, -weight) - attach(clusters, best, weight)


cdef double center_on_means(Clusters* clusters, double* offsets) noexcept nogil:
    """Weigh the clusters, and move each free centre to its mean. Returns the saving. `offsets` starts as zeros."""
    cdef int64_t i, f, center, width = clusters.points.width
    cdef double step, saving = 0
    for i in range(clusters.points.count):
        center = clusters.labels[i]
        clusters.masses[center] += clusters.weights[i]
        load_row(clusters.points, i, clusters.row)
        for f in range(width):
            step = clusters.row[f] - clusters.centers[center * width + f]
            offsets[center * width + f] += clusters.weights[i] * step
    for center in range(clusters.pinned, clusters.k):
        if clusters.masses[center] == 0:
            continue
        for f in range(center * width, (center + 1) * width):
            step = offsets[f] / clusters.masses[center]
            clusters.centers[f] += step
            saving += clusters.masses[center] * step * step
    return saving


def transfers(Geometry geometry, const double[::1] weights, centers, labels, const int64_t[::1] tried,
              int64_t pinned, int sweeps):
    """New centres, and the least that they save, from up to `sweeps` passes over the `tried` points.

    `labels` gives every point's cluster. It does not look for Ctrl-C, being meant for small inputs.
    """
    cdef double[:, ::1] moved = np.array(centers, np.float64, order="C")
    cdef int64_t[::1] members = labels.copy()
    cdef int64_t j, k = moved.shape[0], width = moved.shape[1]
    cdef double[::1] scratch = np.zeros(k + width + k * width)
    cdef Clusters clusters = Clusters(points=&geometry.space.points, weights=&weights[0], k=k, pinned=pinned,
                                      labels=&members[0], centers=&moved[0, 0], masses=&scratch[0], row=&scratch[k])
    cdef double saving, before
    cdef int _sweep
    with nogil:
        saving = center_on_means(&clusters, &scratch[k + width])
        for _sweep in range(sweeps):
            before = saving
            for j in range(tried.shape[0]):
                saving += transfer(&clusters, tried[j])
            if saving == before:
                break
    return moved.base, saving
