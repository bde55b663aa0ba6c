"""Two groups of points on Fisher's line, the one that best separates them."""

from libc.math cimport INFINITY, hypot, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memset

from fairk._core.spectral.settings cimport BINS, MOST_DIMENSIONS, NEAR_LINE, TAIL, USUAL_DIMENSIONS
from fairk._core.spectral.triangular cimport add_outer, make_whitener, whitened_square


cdef struct Line:
    double[MOST_DIMENSIONS] center, direction
    double[MOST_DIMENSIONS * MOST_DIMENSIONS] whitener  # of the two groups' joint scatter
    double length  # the squared whitened length of the direction
    double[2] fitted  # the positions of the two means


cdef inline void fit_line(Line* line, const Groups* groups, int d) noexcept nogil:
    """Fill in Fisher's line between the two groups.

    It is the regression of each point's side, as a number of mean 0, on its coordinates.
    """
    cdef const double* points = groups.points
    cdef int a, b
    cdef int64_t split = groups.split, i
    cdef double n = groups.stop, total = 0, explained = 0, side, entry
    cdef double[MOST_DIMENSIONS] offset, between
    line.length = 1e-200
    for a in range(d):
        line.center[a], line.direction[a], between[a] = 0, 0, 0
        for b in range(d):
            line.whitener[a * d + b] = 0
    for i in range(groups.stop):
        for a in range(d):
            line.center[a] += points[i * d + a]
    for a in range(d):
        line.center[a] /= n
    for i in range(groups.stop):
        side = split / n - (i < split)
        for a in range(d):
            offset[a] = points[i * d + a] - line.center[a]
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


cdef inline double position(const Line* line, const double* point, int d, double* across) noexcept nogil:
    """Where a point lies along the line. Sets `across` to its squared whitened distance from the line."""
    cdef double[MOST_DIMENSIONS] offset
    cdef double along = 0
    cdef int a
    for a in range(d):
        offset[a] = point[a] - line.center[a]
        along += offset[a] * line.direction[a]
    across[0] = whitened_square(line.whitener, offset, d) - along * along / line.length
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


cdef inline void count_in(double* counts, double place) noexcept nogil:
    """Add one to the bin that holds `place`, if any does."""
    if 0 <= place < BINS:
        counts[<int>place] += 1


cdef inline bint fill(const Groups* groups, int d, double* positions, Histograms* found) noexcept nogil:
    cdef int64_t split = groups.split, stop = groups.stop, i
    cdef double n = stop, along, across, distance, low, high, scale
    cdef Line line
    fit_line(&line, groups, d)
    for i in range(stop):
        # A line fitted to the points would open a gap by itself, so each is placed by the fit without it.
        along = position(&line, groups.points + i * d, d, &across)
        positions[i] = along - across * (split / n - (i < split) - along) / max(1 - across - 1 / n, 1e-3)
    cdef Summary left = summarise(positions, split), right = summarise(positions + split, stop - split)
    distance = right.mean - left.mean
    if not distance > 1e-12:
        return False
    left.spread, right.spread = max(left.spread, 1e-9 * distance), max(right.spread, 1e-9 * distance)
    low = min(left.mean - TAIL * left.spread, right.mean - TAIL * right.spread)
    high = max(left.mean + TAIL * left.spread, right.mean + TAIL * right.spread)
    low = max(low, min(left.low, right.low)) - 1e-9 * distance
    high = min(high, max(left.high, right.high)) + 1e-9 * distance
    scale = BINS / (high - low)
    for i in range(stop):
        count_in(found.counts[i >= split], (positions[i] - low) * scale)
    for i in range(stop, groups.count):
        along = position(&line, groups.points + i * d, d, &across)
        if line.fitted[0] < along < line.fitted[1] and across < NEAR_LINE * (d - 1) / n:
            count_in(found.counts[2], (along - low) * scale)
    found.left, found.right = (left.mean - low) * scale, (right.mean - low) * scale
    found.border = found.left + scale * distance * left.spread / (left.spread + right.spread)
    found.width = sqrt(2) / (scale * hypot(left.spread, right.spread))
    return True


cdef bint fill_histograms(const Groups* groups, double* positions, Histograms* found) noexcept nogil:
    """Count the groups on the line between them. False, with no counts, if it does not tell their means apart.

    `positions` has room for a number for each point of the two groups.
    """
    memset(found, 0, sizeof(Histograms))
    found.left, found.width = BINS / 2, 2.0 / BINS
    if groups.d == 2:  # a constant, so that the compiler unrolls the loops
        return fill(groups, 2, positions, found)
    if groups.d == USUAL_DIMENSIONS:
        return fill(groups, USUAL_DIMENSIONS, positions, found)
    return fill(groups, groups.d, positions, found)
