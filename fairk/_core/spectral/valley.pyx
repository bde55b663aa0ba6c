"""One cluster or two? Log-likelihood ratios on a histogram of points projected onto a line."""

from libc.math cimport exp, fabs, log, sqrt

cdef enum:
    MOST_BINS = 128

cdef double MOST_STRAYS = 0.002  # with more, two bells on a background could mimic one flat cluster


cdef double poisson_fit(const double* counts, const double* height, int bins) noexcept nogil:
    cdef double total = 0
    cdef int b
    for b in range(bins):
        total += counts[b] * height[b] - exp(height[b])
    return total


cdef void newton_step(
    const double* counts, const double* height, const int* knots, int size, double* step
) noexcept nogil:
    """Newton's step among the functions that are linear between knots: a tridiagonal system."""
    cdef double[MOST_BINS] gradient, diagonal, beside
    cdef double share, rate
    cdef int j, b
    for j in range(size):
        gradient[j], diagonal[j], beside[j] = 0, 1e-9, 0
    for j in range(size - 1):
        for b in range(knots[j], knots[j + 1] + (j == size - 2)):
            share, rate = <double>(b - knots[j]) / (knots[j + 1] - knots[j]), exp(height[b])
            gradient[j] += (1 - share) * (counts[b] - rate)
            gradient[j + 1] += share * (counts[b] - rate)
            diagonal[j] += (1 - share) * (1 - share) * rate
            diagonal[j + 1] += share * share * rate
            beside[j] += share * (1 - share) * rate
    for j in range(1, size):
        share = beside[j - 1] / diagonal[j - 1]
        diagonal[j] -= share * beside[j - 1]
        gradient[j] -= share * gradient[j - 1]
    gradient[size - 1] /= diagonal[size - 1]
    for j in range(size - 2, -1, -1):
        gradient[j] = (gradient[j] - beside[j] * gradient[j + 1]) / diagonal[j]
        for b in range(knots[j], knots[j + 1] + 1):
            share = <double>(b - knots[j]) / (knots[j + 1] - knots[j])
            step[b] = (1 - share) * gradient[j] + share * gradient[j + 1]


cdef inline double bend(const double* values, int b) noexcept nogil:
    return values[b - 1] - 2 * values[b] + values[b + 1]


cdef double log_concave(const double* counts, int bins) noexcept nogil:
    """The greatest log-likelihood of a log-concave histogram. The end bins must not be empty.

    An active-set method (Dümbgen, Hüsler and Rufibach, arXiv:0707.4643): the log-density is linear
    between knots.
    """
    cdef double[MOST_BINS] height, step, trial
    cdef int[MOST_BINS] knots
    cdef double total = 0, fit, gain, length, excess, pull, strongest
    cdef int b, j, blocked, size = 2, _round
    for b in range(bins):
        total += counts[b]
    for b in range(bins):
        height[b] = log(total / bins)
    knots[0], knots[1] = 0, bins - 1
    fit = poisson_fit(counts, height, bins)
    for _round in range(10 * bins + 50):
        newton_step(counts, height, knots, size, step)
        length, blocked = 1, 0
        for j in range(1, size - 1):
            b = knots[j]
            if bend(step, b) > 0 and bend(height, b) + length * bend(step, b) > 0:
                length, blocked = max(0, -bend(height, b) / bend(step, b)), j
        while True:
            for b in range(bins):
                trial[b] = height[b] + length * step[b]
            gain = poisson_fit(counts, trial, bins) - fit
            if gain >= -1e-9 or length < 1e-12:
                break
            length, blocked = length / 2, 0
        height, fit = trial, fit + gain
        if blocked:
            size -= 1
            for j in range(blocked, size):
                knots[j] = knots[j + 1]
        elif gain < 1e-4:
            # The best fit on these knots: add the one whose bending would gain most.
            excess, pull, strongest = 0, 0, 1e-2
            j = 1
            for b in range(1, bins - 1):
                excess += exp(height[b - 1]) - counts[b - 1]
                pull += excess
                if b == knots[j]:
                    j += 1
                elif pull > strongest:
                    strongest, blocked = pull, b
            if not blocked:
                break
            j = size
            while knots[j - 1] > blocked:
                knots[j] = knots[j - 1]
                j -= 1
            knots[j], size = blocked, size + 1
    return fit + total - total * log(total)


cdef double two_bells(const double* counts, int bins, double cut, double* gap) noexcept nogil:
    """The log-likelihood of two Gaussians and a flat background, and their gap. EM starts from `cut`."""
    cdef double[2][MOST_BINS] density
    cdef double[MOST_BINS] both
    cdef double[2] mean, variance
    cdef double mass, first, second, share, scale, total = 0, fit = -1e300, before, strays
    cdef int b, side, _round
    for b in range(bins):
        total += counts[b]
        density[0][b], density[1][b] = b < cut, b >= cut
        both[b] = 1 + MOST_STRAYS
    for _round in range(60):
        strays = 1
        for side in range(2):
            mass, first, second = 1e-9, 0, 0
            for b in range(bins):
                share = counts[b] * density[side][b] / both[b]
                mass, first, second = mass + share, first + share * b, second + share * b * b
            mean[side], strays = first / mass, strays - mass / total
            variance[side] = max(second / mass - mean[side] * mean[side], 0.25)
            scale = 0
            for b in range(bins):
                density[side][b] = exp(-0.5 * (b - mean[side]) * (b - mean[side]) / variance[side])
                scale += density[side][b]
            for b in range(bins):
                density[side][b] *= mass / (total * scale)
        strays = min(max(strays, 0.01 / total), MOST_STRAYS)
        before, fit = fit, 0
        for b in range(bins):
            both[b] = density[0][b] + density[1][b] + strays / bins
            fit += counts[b] * log(both[b])
        if fabs(fit - before) < 0.01:
            break
    gap[0] = 2 * fabs(mean[1] - mean[0]) / (sqrt(variance[0]) + sqrt(variance[1]))
    return fit


cdef double one_bell(const double* counts, int bins) noexcept nogil:
    """The log-likelihood of one Gaussian with the histogram's mean and variance."""
    cdef double total = 0, mean = 0, variance = 0, scale = 0
    cdef int b
    for b in range(bins):
        total, mean = total + counts[b], mean + counts[b] * b
    mean /= total
    for b in range(bins):
        variance += counts[b] * (b - mean) * (b - mean) / total
    for b in range(bins):
        scale += exp(-0.5 * (b - mean) * (b - mean) / variance)
    return -total * (0.5 + log(scale))


cdef inline double contrast(double low, int low_bins, double high, int high_bins) noexcept nogil:
    """The log-likelihood ratio of two rates against one, or 0 unless the second is the higher."""
    if high * low_bins <= low * high_bins:
        return 0
    cdef double rate = (low + high) / (low_bins + high_bins)
    return high * log(high / (high_bins * rate)) + (low * log(low / (low_bins * rate)) if low > 0 else 0)


cdef double deepest_valley(const double* counts, int bins, double left, double right) noexcept nogil:
    """Over windows centred between left and right, the greatest contrast with their weaker side."""
    cdef double[MOST_BINS + 1] below
    cdef double inside, rise, other, best = 0
    cdef int b, start, stop, reach, width = 1
    below[0] = 0
    for b in range(bins):
        below[b + 1] = below[b] + counts[b]
    while width < bins:
        for start in range(1, bins - width):
            stop = start + width
            if not left <= 0.5 * (start + stop) <= right:
                continue
            inside, rise, other, reach = below[stop] - below[start], 0, 0, 1
            while reach < 2 * start:
                b = min(reach, start)
                rise = max(rise, contrast(inside, width, below[start] - below[start - b], b))
                reach += 1 + reach // 2
            reach = 1
            while rise > best and reach < 2 * (bins - stop):
                b = min(reach, bins - stop)
                other = max(other, contrast(inside, width, below[stop + b] - below[stop], b))
                reach += 1 + reach // 2
            best = max(best, min(rise, other))
        width += 1 + width // 4
    return best


cdef int bins_of(const double[::1] counts) except -1:
    if not 0 < counts.shape[0] <= MOST_BINS:
        raise ValueError(f"1 to {MOST_BINS} bins")
    return counts.shape[0]


cdef (int, int) occupied(const double[::1] counts) noexcept:
    """The span of bins from the first that is not empty to the last."""
    cdef int start = 0, stop = counts.shape[0]
    while start < stop and counts[start] == 0:
        start += 1
    while start < stop and counts[stop - 1] == 0:
        stop -= 1
    return start, stop


def weigh(const double[::1] counts, double left, double cut, double right):
    """Four measures of a histogram of two groups, given where their means and their border lie in it.

    They are the log-likelihood of two Gaussians, its excess over that of one, the distance between the two in
    their mean standard deviation, and the log-likelihood ratio for the deepest valley.
    """
    cdef int bins = bins_of(counts), start, stop
    cdef double gap = 0, bells
    start, stop = occupied(counts)
    if stop - start < 3:
        return 0.0, 0.0, 0.0, 0.0
    bells = two_bells(&counts[0], bins, cut - 0.5, &gap)  # bin b spans b to b + 1, and counts as lying at b
    return bells, bells - one_bell(&counts[0], bins), gap, deepest_valley(&counts[0], bins, left, right)


def log_concave_likelihood(const double[::1] counts):
    """The greatest Σ counts · log p over log-concave p."""
    cdef int start, stop
    bins_of(counts)
    start, stop = occupied(counts)
    return log_concave(&counts[start], stop - start) if stop - start > 1 else 0.0
