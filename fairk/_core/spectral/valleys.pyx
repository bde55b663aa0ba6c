"""Join groups of points, closest first, unless the density has a valley along their border, however it bends.

A point's *margin* is half of what its distance to the other group exceeds that to the rest of its own: about
its distance from the border. A valley is a band round the border that holds far fewer points than the band of
the same width on each side of it. Two groups' *link* is the least, over a point of either, of the larger of
its radius and its distance to the other group.
"""

from libc.math cimport INFINITY, log, pow, sqrt
from libc.stdint cimport int64_t

import numpy as np

from fairk._core.runtime.control cimport OK, Run, check
from fairk._core.spectral.settings cimport BAND_STEPS, BANDS


cdef void lower_to_point(const double[:, ::1] columns, int64_t p, double* squares, double* least) noexcept nogil:
    """Lower each entry of `least` to that point's squared distance from point p, leaving out p itself."""
    cdef int64_t i, n = columns.shape[1]
    cdef const double* column
    cdef double at
    cdef int a
    for i in range(n):
        squares[i] = 0
    for a in range(columns.shape[0]):
        column, at = &columns[a, 0], columns[a, p]
        for i in range(n):
            squares[i] += (column[i] - at) * (column[i] - at)
    squares[p] = INFINITY
    for i in range(n):
        least[i] = min(least[i], squares[i])


cdef double border_radius(const double[:, ::1] distances, const int64_t[::1] groups, const double[::1] radii,
                          int a, int b, double link) noexcept nogil:
    """The mean radius of the points of groups a and b that lie within two links of the other group."""
    cdef double total = 0
    cdef int64_t i, count = 0
    for i in range(groups.shape[0]):
        if (groups[i] == a or groups[i] == b) and distances[a + b - groups[i], i] <= 2 * link:
            total, count = total + radii[i], count + 1
    return total / count


cdef double valley_evidence(const double[:, ::1] distances, const int64_t[::1] groups, int a, int b,
                            double width, double depth) noexcept nogil:
    """The best log-likelihood ratio, for bands from `width` up, against a valley no deeper than `depth`."""
    cdef double[2][BANDS] within  # for each side, the points with a margin under each half-width
    cdef double[BANDS] half_widths
    cdef double margin, inner, outer, expected, ratio, best = 0
    cdef int64_t i
    cdef int band, side
    for band in range(BANDS):
        half_widths[band] = 0.5 * width * pow(3, <double>band / BAND_STEPS)
        within[0][band], within[1][band] = 0, 0
    for i in range(groups.shape[0]):
        if groups[i] != a and groups[i] != b:
            continue
        side = groups[i] == b
        margin = (distances[a, i] - distances[b, i]) * (side - 0.5)
        for band in range(BANDS):
            within[side][band] += margin < half_widths[band]
    for band in range(BANDS - BAND_STEPS):
        inner = within[0][band] + within[1][band]
        outer = min(
            within[0][band + BAND_STEPS] - within[0][band], within[1][band + BAND_STEPS] - within[1][band]
        )
        expected = (inner + outer) / (1 + depth)
        if inner < expected:
            ratio = outer * log(outer / (depth * expected))
            if inner > 0:
                ratio += inner * log(inner / expected)
            best = max(best, ratio)
    return best


cdef class Groups:
    """Groups of points while they are joined. One that was absorbed has only infinite links."""

    cdef int64_t[::1] groups
    cdef const double[::1] radii
    cdef double[:, ::1] distances  # from each group to each point, that point itself left out
    cdef double[:, ::1] links, untested  # between groups; the second is infinite where a valley was found
    cdef int64_t[::1] closest  # for each group, the other with its least untested link

    cdef void find_closest(self, int a) noexcept nogil:
        cdef int b
        for b in range(self.links.shape[0]):
            if self.untested[a, b] < self.untested[a, self.closest[a]]:
                self.closest[a] = b

    cdef void set_link(self, int a, int b, double link) noexcept nogil:
        self.links[a, b] = self.links[b, a] = self.untested[a, b] = self.untested[b, a] = link

    cdef void absorb(self, int a, int b) noexcept nogil:
        """Move the points of group b to group a, whose borders are then all untested."""
        cdef int64_t i
        cdef int c
        for i in range(self.groups.shape[0]):
            self.distances[a, i] = min(self.distances[a, i], self.distances[b, i])
            if self.groups[i] == b:
                self.groups[i] = a
        for c in range(self.links.shape[0]):
            if c != a and c != b:
                self.set_link(a, c, min(self.links[a, c], self.links[b, c]))
            self.set_link(b, c, INFINITY)
        for c in range(self.links.shape[0]):
            if self.closest[c] == b or self.untested[c, a] < self.untested[c, self.closest[c]]:
                self.closest[c] = a
                self.find_closest(c)

    cdef bint test_closest(self, double depth, double needed) noexcept nogil:
        """Join the closest untested pair, or mark its valley. False if no pair was left."""
        cdef int a = 0, b, c
        for c in range(self.links.shape[0]):
            if self.untested[c, self.closest[c]] < self.untested[a, self.closest[a]]:
                a = c
        b = self.closest[a]
        if self.untested[a, b] == INFINITY:
            return False
        cdef double width = border_radius(self.distances, self.groups, self.radii, a, b, self.links[a, b])
        width = max(width, self.links[a, b] / 3)  # so that the bands span even a very wide gap
        if valley_evidence(self.distances, self.groups, a, b, width, depth) < needed:
            self.absorb(a, b)
        else:
            self.untested[a, b] = self.untested[b, a] = INFINITY
        self.find_closest(a)
        self.find_closest(b)
        return True


def joined_groups(points, labels, const double[::1] radii, double depth, double needed, Run run):
    """Each point's group once every two have a valley between them. A joined group keeps one of its labels.

    A valley is `depth` times less dense than both sides, with the `needed` log-likelihood ratio.
    `labels` run from 0 up, and `radii` say how far each point's neighbours are. It takes O(n²·d) time, and
    memory for n times the number of labels.
    """
    cdef const double[:, ::1] columns = np.ascontiguousarray(np.transpose(points), np.float64)
    cdef int64_t n = columns.shape[1], i
    if not (len(labels) == radii.shape[0] == n > 0 and np.min(labels) >= 0):
        raise ValueError("not the labels and radii of these points")
    cdef int count = np.max(labels) + 1, status = OK, a, b
    cdef double[::1] squares = np.empty(n)
    cdef Groups state = Groups()
    state.groups, state.closest = np.array(labels, np.int64), np.zeros(count, np.int64)
    state.radii = radii
    state.distances = np.full((count, n), INFINITY)
    state.links, state.untested = np.full((count, count), INFINITY), np.full((count, count), INFINITY)
    with nogil:
        for i in range(n):
            lower_to_point(columns, i, &squares[0], &state.distances[state.groups[i], 0])
        for a in range(count):
            for i in range(n):
                state.distances[a, i], b = sqrt(state.distances[a, i]), state.groups[i]
                if b != a and max(state.distances[a, i], radii[i]) < state.links[a, b]:
                    state.set_link(a, b, max(state.distances[a, i], radii[i]))
        for a in range(count):
            state.find_closest(a)
        while status == OK and state.test_closest(depth, needed):
            status = check(&run.control)
    run.finish(status)
    return np.asarray(state.groups)
