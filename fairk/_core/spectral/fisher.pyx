"""Two groups of points on Fisher's line, the one that best separates them."""

from libc.math cimport INFINITY, hypot, sqrt
from libc.stdint cimport int64_t

import numpy as np

from fairk._core.spectral.settings cimport MOST_DIMENSIONS, NEAR_LINE, TAIL
from fairk._core.spectral.triangular cimport add_outer, make_whitener, whitened_square


cdef struct Line:
    int d
    double[MOST_DIMENSIONS] center, direction
    double[MOST_DIMENSIONS * MOST_DIMENSIONS] whitener  # of the two groups' joint scatter
    double length  # the squared whitened length of the direction
    double[2] fitted  # the positions of the two means


cdef void fit_line(Line* line, const double[:, ::1] points, int64_t split) noexcept nogil:
    """Fill in Fisher's line between the rows before `split` and the rest.

    It is the regression of each point's side, as a number of mean 0, on its coordinates.
    """
    cdef int d = points.shape[1], a, b
    cdef int64_t i
    cdef double n = points.shape[0], total = 0, explained = 0, side, entry
    cdef double[MOST_DIMENSIONS] offset, between
    line.d, line.length = d, 1e-200
    for a in range(d):
        line.center[a], line.direction[a], between[a] = 0, 0, 0
        for b in range(d):
            line.whitener[a * d + b] = 0
    for i in range(points.shape[0]):
        for a in range(d):
            line.center[a] += points[i, a]
    for a in range(d):
        line.center[a] /= n
    for i in range(points.shape[0]):
        side = split / n - (i < split)
        for a in range(d):
            offset[a] = points[i, a] - line.center[a]
            between[a] += side * offset[a]
        add_outer(line.whitener, offset, 1, d)
    for a in range(d):
        total += line.whitener[a * d + a]
        explained += between[a] * between[a] * n / (split * (n - split))
    for a in range(d):  # a ridge, which matters where the points are few for their dimensions
        line.whitener[a * d + a] += max(total - explained, 0) * d / (n * n) + 1e-12 * total + 1e-200
    make_whitener(line.whitener, d)
    for a in range(d):
        entry = 0
        for b in range(a + 1):
            entry += line.whitener[a * d + b] * between[b]
        for b in range(a + 1):
            line.direction[b] += line.whitener[a * d + b] * entry
        line.length += entry * entry
    line.fitted[0], line.fitted[1] = -line.length / split, line.length / (n - split)


cdef inline double position(const Line* line, const double* point, double* across) noexcept nogil:
    """Where a point lies along the line. Sets `across` to its squared whitened distance from the line."""
    cdef double[MOST_DIMENSIONS] offset
    cdef double along = 0
    cdef int a
    for a in range(line.d):
        offset[a] = point[a] - line.center[a]
        along += offset[a] * line.direction[a]
    across[0] = whitened_square(line.whitener, offset, line.d) - along * along / line.length
    return along


cdef struct Summary:
    double mean, spread, low, high


cdef Summary summarise(const double* values, int64_t count) noexcept nogil:
    cdef Summary found = Summary(mean=0, spread=0, low=INFINITY, high=-INFINITY)
    cdef int64_t i
    for i in range(count):
        found.mean += values[i]
        found.low, found.high = min(found.low, values[i]), max(found.high, values[i])
    found.mean /= count
    for i in range(count):
        found.spread += (values[i] - found.mean) * (values[i] - found.mean)
    found.spread = sqrt(found.spread / count)
    return found


cdef inline void count_in(double[:, ::1] counts, int row, double place) noexcept nogil:
    """Add one to the bin that holds `place` in a row of histograms, if any does."""
    if 0 <= place < counts.shape[1]:
        counts[row, <int>place] += 1


def histograms(const double[:, ::1] points, int64_t split, int64_t stop, int bins):
    """Histograms of two groups, `points[:split]` and `points[split:stop]`, on the line between them.

    A third counts those of the other rows that lie between the groups and near the line. Returns the counts,
    of shape (3, bins); the positions, in bins, of the first mean, the border and the second mean; and the
    width of a bin in the groups' root-mean-square spread. Returns None if the line does not tell the means apart.
    """
    if not (0 < split < stop <= points.shape[0] and 0 < points.shape[1] <= MOST_DIMENSIONS):
        raise ValueError("an empty group, or too many dimensions")
    result = np.zeros((3, bins))
    cdef double[:, ::1] counts = result
    cdef double[::1] positions = np.empty(stop)
    cdef double n = stop, along, across, distance, low, high, scale
    cdef Summary left, right
    cdef Line line
    cdef int64_t i
    with nogil:
        fit_line(&line, points[:stop], split)
        for i in range(stop):
            # A line fitted to the points would open a gap by itself, so each is placed by the fit without it.
            along = position(&line, &points[i, 0], &across)
            positions[i] = along - across * (split / n - (i < split) - along) / max(1 - across - 1 / n, 1e-3)
        left, right = summarise(&positions[0], split), summarise(&positions[split], stop - split)
    distance = right.mean - left.mean
    if not distance > 1e-12:
        return None
    with nogil:
        left.spread, right.spread = max(left.spread, 1e-9 * distance), max(right.spread, 1e-9 * distance)
        low = min(left.mean - TAIL * left.spread, right.mean - TAIL * right.spread)
        high = max(left.mean + TAIL * left.spread, right.mean + TAIL * right.spread)
        low = max(low, min(left.low, right.low)) - 1e-9 * distance
        high = min(high, max(left.high, right.high)) + 1e-9 * distance
        scale = bins / (high - low)
        for i in range(stop):
            count_in(counts, i >= split, (positions[i] - low) * scale)
        for i in range(stop, points.shape[0]):
            along = position(&line, &points[i, 0], &across)
            if line.fitted[0] < along < line.fitted[1] and across < NEAR_LINE * (line.d - 1) / n:
                count_in(counts, 2, (along - low) * scale)
    along = left.mean + distance * left.spread / (left.spread + right.spread)
    marks = (left.mean - low) * scale, (along - low) * scale, (right.mean - low) * scale
    return result, marks, sqrt(2) / (scale * hypot(left.spread, right.spread))
