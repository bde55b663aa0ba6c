"""What cuts ask of centres that may lie anywhere.

A member's *room* is its reach less its distance to the centres. Let a cut give up all that it may of the
members with least room: the least room that remains is the cut's own, and the cut is met if that is not
negative. Small moves of the centres change it about as they change the rooms of the members near that edge,
which makes each cut a linear constraint on the moves.
"""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t

from fairk._core.runtime.selection cimport Weighted, weighted_least

import numpy as np

cdef enum:
    MOST_SERVERS = 8  # centres that one cut can move
    SWEEPS = 20

cdef double UNIT = 2.0 ** 36  # a weight of 1, as a whole number
cdef double EDGE = 0.1  # members count as near the edge up to this share of their distance from it
cdef double SPARE = 0.002  # the share of their distance that is kept as room, since the true edge is curved
cdef double SOFTNESS = 0.01  # lets cuts that contradict each other reach a compromise

cdef struct HalfSpace:  # the sum over its servers of slope . move is at most `room`
    int64_t count
    int64_t[MOST_SERVERS] servers
    double* slopes
    double room
    double norm  # of the slopes, squared
    double multiplier  # its dual variable


cdef void ascend(HalfSpace* half, double* moves, int64_t width) noexcept nogil:
    """One step of dual ascent: shift the moves into the half-space, or undo what is not needed of past shifts."""
    cdef double step, overshoot = -half.room - SOFTNESS * half.multiplier
    cdef int64_t j, feature
    for j in range(half.count):
        for feature in range(width):
            overshoot += (half.slopes[j * width + feature]
                          * moves[half.servers[j] * width + feature])
    step = max(overshoot / (half.norm + SOFTNESS), -half.multiplier)
    half.multiplier += step
    if step == 0:
        return
    for j in range(half.count):
        for feature in range(width):
            moves[half.servers[j] * width + feature] -= step * half.slopes[j * width + feature]


cdef inline int64_t place_of(HalfSpace* half, int64_t center) noexcept nogil:
    """A centre's place among the servers, which it joins if it can. MOST_SERVERS if it cannot."""
    cdef int64_t j = 0
    while j < half.count and half.servers[j] != center:
        j += 1
    if j == half.count < MOST_SERVERS:
        half.servers[j], half.count = center, j + 1
    return j


cdef class Members:
    """Cuts end to end: cut c's members begin at `starts[c]`, and member i is at `places[point_of[i]]`.

    The methods take each place's distance to its centre, and a margin by which to tighten the cuts.
    """

    cdef const double[:, ::1] places
    cdef const int64_t[::1] point_of, starts
    cdef const double[::1] reaches, weights, allowed
    cdef int64_t[:, ::1] pairs

    def __cinit__(self, places, point_of, reaches, weights, starts, allowed):
        self.places, self.point_of, self.reaches, self.weights = places, point_of, reaches, weights
        self.starts, self.allowed = starts, allowed
        self.pairs = np.empty((np.diff(starts).max(), sizeof(Weighted) // sizeof(int64_t)), np.int64)

    cdef double room_of(self, int64_t cut, const double* distances, double margin) noexcept nogil:
        """The cut's own room: negative if it is missed."""
        cdef Weighted* pairs = <Weighted*>&self.pairs[0, 0]
        cdef int64_t i, start = self.starts[cut], stop = self.starts[cut + 1]
        for i in range(start, stop):
            pairs[i - start] = Weighted(self.reaches[i] - distances[self.point_of[i]],
                                        1 + <int64_t>(self.weights[i] * UNIT))
        return weighted_least(pairs, stop - start, 1 + <int64_t>(self.allowed[cut] * (1 - margin) * UNIT))

    cdef void linearize(self, int64_t cut, const double* centers, const int64_t* labels,
                        const double* distances, double margin, HalfSpace* half) noexcept nogil:
        """Fill in the moves that meet a cut to first order, from the members near its edge."""
        cdef int64_t i, j, feature, point, width = self.places.shape[1]
        cdef double distance, weight, total = 0, length = 0, room = self.room_of(cut, distances, margin)
        for i in range(self.starts[cut], self.starts[cut + 1]):
            point, distance = self.point_of[i], distances[self.point_of[i]]
            weight = self.weights[i] * (EDGE - fabs(self.reaches[i] - distance - room) / distance)
            j = place_of(half, labels[point]) if weight > 0 else MOST_SERVERS
            if j == MOST_SERVERS:
                continue
            total, length = total + weight, length + weight * distance
            for feature in range(width):
                half.slopes[j * width + feature] += weight / distance * (
                    centers[labels[point] * width + feature] - self.places[point, feature])
        for j in range(half.count * width):
            half.slopes[j] /= total
            half.norm += half.slopes[j] * half.slopes[j]
        half.room = room - SPARE * length / total if half.count else 0

    def excesses(self, const double[::1] distances, double margin):
        """By how much each cut is missed."""
        cdef double[::1] excesses = np.empty(self.allowed.shape[0])
        cdef int64_t cut, i
        cdef double missed
        with nogil:
            for cut in range(excesses.shape[0]):
                missed = 0
                for i in range(self.starts[cut], self.starts[cut + 1]):
                    missed += self.weights[i] * <int>(distances[self.point_of[i]] > self.reaches[i])
                excesses[cut] = missed - self.allowed[cut] * (1 - margin)
        return excesses.base

    def held(self, const double[::1] distances, double margin):
        """Each place's shortest reach in the cuts that do not give it up; inf if they all do."""
        cdef double[::1] held = np.full(distances.shape[0], INFINITY)
        cdef int64_t cut, i, point
        cdef double room, reach
        with nogil:
            for cut in range(self.allowed.shape[0]):
                room = self.room_of(cut, &distances[0], margin)
                for i in range(self.starts[cut], self.starts[cut + 1]):
                    point, reach = self.point_of[i], self.reaches[i]
                    held[point] = min(held[point], reach if reach - distances[point] >= room else INFINITY)
        return held.base

    def linearized_step(self, const double[:, ::1] centers, targets, const int64_t[::1] labels,
                        const double[::1] distances, double margin):
        """The places nearest to the targets at which the centres meet the cuts, to first order.

        A cut that can give nobody up has no edge to average over, and is left out.
        """
        cdef int64_t cut, count = self.allowed.shape[0], width = centers.shape[1]
        cdef double[:, ::1] moves = np.subtract(targets, centers)
        cdef double[:, ::1] slopes = np.zeros((count, MOST_SERVERS * width))
        cdef double[:, ::1] store = np.zeros((count, sizeof(HalfSpace) // sizeof(double)))
        cdef HalfSpace* halves = <HalfSpace*>&store[0, 0]
        with nogil:
            for cut in range(count):
                halves[cut].slopes = &slopes[cut, 0]
                if self.allowed[cut] > 0:
                    self.linearize(cut, &centers[0, 0], &labels[0], &distances[0], margin, &halves[cut])
            for _ in range(SWEEPS):
                for cut in range(count):
                    ascend(&halves[cut], &moves[0, 0], width)
        return np.add(centers, moves)
