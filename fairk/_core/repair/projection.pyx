"""Project each mean on an intersection of balls: move it the least distance that brings some points in reach.

The nearest point to a mean in an intersection of balls is the mean of it and the balls' middles under some
extra weights, which are the problem's dual variables. Ascent in one of them at a time has a closed form.
"""

from libc.math cimport sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from fairk._core.runtime.control cimport OK, Run, check

import numpy as np

cdef enum:
    MOST_ACTIVE = 24
    SWEEPS = 12
    MOST_REPEATS = 4  # a ball that stays out of reach is a sign that the balls share no point

cdef double HEAVIEST = 1e9  # where the balls share no point, the weights would grow for ever


cdef inline double between(const double* one, const double* other, int64_t width) noexcept nogil:
    cdef double square = 0
    cdef int64_t feature
    for feature in range(width):
        square += (one[feature] - other[feature]) * (one[feature] - other[feature])
    return sqrt(square)


cdef double reweigh(double* center, double mass, const double* middle, double reach, double* weight,
                    int64_t width) noexcept nogil:
    """Give one ball the weight that puts the centre just in its reach, or none. Returns the new mass."""
    cdef double rest = max(mass - weight[0], 1.0), distance = between(center, middle, width)
    cdef int64_t feature
    weight[0] = min(max(mass * distance / reach - rest, 0.0), HEAVIEST)
    for feature in range(width):
        center[feature] = middle[feature] + (center[feature] - middle[feature]) * (mass / (rest + weight[0]))
    return rest + weight[0]


cdef struct Ball:
    const double* place
    double reach
    double room  # how far the centre can go from its mean, in any direction, and stay within reach


cdef void project(double* center, const double* mean, Ball* balls, int64_t count, int64_t width,
                  double tolerance) noexcept nogil:
    """Move `center`, which starts at `mean`, into the balls, adding the one that it misses most at each turn."""
    cdef Ball* active[MOST_ACTIVE]
    cdef double[MOST_ACTIVE] weights
    cdef Ball* worst
    cdef int64_t i, j, updates, size = 0, repeats = 0
    cdef double overshoot, largest, moved, mass = 1
    for i in range(count):
        balls[i].room = balls[i].reach - between(mean, balls[i].place, width)
    for _ in range(MOST_ACTIVE):
        worst, largest, moved = NULL, 0, between(center, mean, width)
        for i in range(count):
            if moved - balls[i].room > largest:
                overshoot = between(center, balls[i].place, width) - balls[i].reach * (1 + tolerance)
                if overshoot > largest:
                    worst, largest = &balls[i], overshoot
        if worst == NULL:
            return
        if worst.reach == 0:
            memcpy(center, worst.place, width * sizeof(double))
            return
        j = 0
        while j < size and active[j] != worst:
            j += 1
        if j == size:
            active[j], weights[j], size = worst, 0, size + 1
        elif repeats == MOST_REPEATS:
            return
        else:
            repeats += 1
        updates = SWEEPS * size if size > 1 else 1  # one ball takes one update
        for i in range(updates):
            j = size - 1 - i % size
            mass = reweigh(center, mass, active[j].place, active[j].reach, &weights[j], width)


def projected(const double[:, ::1] means, const double[:, ::1] places, const double[::1] reaches,
              const int64_t[::1] owners, double tolerance, Run run):
    """Each mean moved to within reach of the places that it owns, if they allow it. An owner may be -1.

    A reach may be overshot by `tolerance` of itself.
    """
    cdef double[:, ::1] centers = np.array(means)
    cdef int64_t[::1] ends = np.cumsum(np.bincount(np.asarray(owners) + 1, minlength=means.shape[0] + 1))
    cdef double[:, ::1] store = np.empty((owners.shape[0] + 1, sizeof(Ball) // sizeof(double)))
    cdef Ball* balls = <Ball*>&store[0, 0]
    cdef int64_t i, j, start = ends[0]
    cdef int status = OK
    with nogil:
        for i in range(owners.shape[0]):
            if owners[i] >= 0:
                balls[ends[owners[i]]] = Ball(place=&places[i, 0], reach=reaches[i], room=0)
                ends[owners[i]] += 1
        for j in range(means.shape[0]):
            project(&centers[j, 0], &means[j, 0], balls + start, ends[j] - start, means.shape[1], tolerance)
            start, status = ends[j], check(&run.control)
            if status != OK:
                break
    run.finish(status)
    return centers.base
