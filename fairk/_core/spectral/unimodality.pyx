"""One cluster or two? Log-likelihood ratios on a histogram of points projected onto a line."""

from libc.math cimport exp, fabs, log, sqrt

from fairk._core.spectral.settings cimport (
    BINS,
    KNOT_STEPS,
    KNOT_TOLERANCE,
    LEAST_BIN_VARIANCE,
    LOGARITHMS,
    MOST_HISTOGRAM_BACKGROUND,
    NEWTON_TOLERANCE,
    STEPS_PER_CHECK,
    TWO_GAUSSIANS_STEPS,
    TWO_GAUSSIANS_TOLERANCE,
)

cdef double[LOGARITHMS] logarithms  # that of 0 stays 0, since it is only ever multiplied by 0
cdef int number
for number in range(1, LOGARITHMS):
    logarithms[number] = log(number)


cdef inline double count_log(double count, int bins) noexcept nogil:
    """count · log(count / bins), for a whole count."""
    return count * ((logarithms[<int>count] if count < LOGARITHMS else log(count)) - logarithms[bins])


cdef double poisson_fit(const double* counts, const double* log_rate, int bins) noexcept nogil:
    """The Poisson log-likelihood of the counts, up to a constant."""
    cdef double total = 0
    cdef int b
    for b in range(bins):
        total += counts[b] * log_rate[b] - exp(log_rate[b])
    return total


cdef void newton_step(
    const double* counts, const double* log_rate, const int* knots, int size, double* step
) noexcept nogil:
    """Write to `step` Newton's step for `poisson_fit`, among the functions that are linear between knots.

    `knots` holds `size` ascending bins, from the first to the last. The system is tridiagonal.
    """
    cdef double[BINS] gradient, diagonal, off_diagonal
    cdef double share, rate
    cdef int j, b, stop
    for j in range(size):
        gradient[j], diagonal[j], off_diagonal[j] = 0, 1e-9, 0
    for j in range(size - 1):
        stop = knots[j + 1]
        if j == size - 2:  # the last bin belongs to the last segment
            stop += 1
        for b in range(knots[j], stop):
            share, rate = <double>(b - knots[j]) / (knots[j + 1] - knots[j]), exp(log_rate[b])
            gradient[j] += (1 - share) * (counts[b] - rate)
            gradient[j + 1] += share * (counts[b] - rate)
            diagonal[j] += (1 - share) * (1 - share) * rate
            diagonal[j + 1] += share * share * rate
            off_diagonal[j] += share * (1 - share) * rate
    for j in range(1, size):
        share = off_diagonal[j - 1] / diagonal[j - 1]
        diagonal[j] -= share * off_diagonal[j - 1]
        gradient[j] -= share * gradient[j - 1]
    gradient[size - 1] /= diagonal[size - 1]
    for j in range(size - 2, -1, -1):
        gradient[j] = (gradient[j] - off_diagonal[j] * gradient[j + 1]) / diagonal[j]
        for b in range(knots[j], knots[j + 1] + 1):
            share = <double>(b - knots[j]) / (knots[j + 1] - knots[j])
            step[b] = (1 - share) * gradient[j] + share * gradient[j + 1]


cdef inline double curvature(const double* values, int b) noexcept nogil:
    return values[b - 1] - 2 * values[b] + values[b + 1]


cdef double log_concave(const double* counts, int bins) noexcept nogil:
    """The greatest log-likelihood of a log-concave histogram. The end bins must not be empty.

    An active-set method (Dümbgen, Hüsler and Rufibach, arXiv:0707.4643): the log-density is linear
    between knots.
    """
    cdef double[BINS] log_rate, step, trial
    cdef int[BINS] knots
    cdef double total = 0, fit, gain, length, excess, derivative, steepest
    cdef int b, j, blocked, added, size = 2, _round
    for b in range(bins):
        total += counts[b]
    for b in range(bins):
        log_rate[b] = log(total / bins)
    knots[0], knots[1] = 0, bins - 1
    fit = poisson_fit(counts, log_rate, bins)
    for _round in range(KNOT_STEPS):
        newton_step(counts, log_rate, knots, size, step)
        # Go as far as concavity allows. `blocked` is the knot that straightens first, if any, and is dropped.
        length, blocked = 1, 0
        for j in range(1, size - 1):
            b = knots[j]
            if curvature(step, b) > 0 and curvature(log_rate, b) + length * curvature(step, b) > 0:
                length, blocked = max(0, -curvature(log_rate, b) / curvature(step, b)), j
        while True:
            for b in range(bins):
                trial[b] = log_rate[b] + length * step[b]
            gain = poisson_fit(counts, trial, bins) - fit
            if gain >= -1e-9 or length < 1e-12:
                break
            length, blocked = length / 2, 0
        log_rate, fit = trial, fit + gain
        if blocked:
            size -= 1
            for j in range(blocked, size):
                knots[j] = knots[j + 1]
        elif gain < NEWTON_TOLERANCE:
            # The best fit on these knots: add the one whose slope change would gain most.
            excess, derivative, steepest = 0, 0, KNOT_TOLERANCE
            j, added = 1, 0
            for b in range(1, bins - 1):
                excess += exp(log_rate[b - 1]) - counts[b - 1]
                derivative += excess
                if b == knots[j]:
                    j += 1
                elif derivative > steepest:
                    steepest, added = derivative, b
            if not added:
                break
            j = size
            while knots[j - 1] > added:
                knots[j] = knots[j - 1]
                j -= 1
            knots[j], size = added, size + 1
    return fit + total - total * log(total)


cdef double bell(double mean, double variance, int bins, double* heights) noexcept nogil:
    """Write exp(−(b − mean)² / 2·variance) for each bin b, and return their sum.

    Outwards from the peak, the ratio of one height to the last shrinks by a constant factor, which saves `exp`.
    """
    cdef int peak = min(max(<int>(mean + 0.5), 0), bins - 1), b, _side, way = 1
    cdef double shrink = exp(-1 / variance), height, ratio, total
    total = heights[peak] = exp(-0.5 * (peak - mean) * (peak - mean) / variance)
    for _side in range(2):
        height, ratio, b = heights[peak], exp((way * (mean - peak) - 0.5) / variance), peak + way
        while 0 <= b < bins:
            height = height * ratio if height > 1e-100 else 0  # subnormal numbers are slow
            heights[b], total, ratio, b = height, total + height, ratio * shrink, b + way
        way = -1
    return total


cdef double two_gaussians(const double* counts, int bins, double cut, double* gap) noexcept nogil:
    """The log-likelihood of two Gaussians and a flat background, by EM from a cut at `cut`.

    Sets `gap` to the distance between their means over their mean standard deviation.
    """
    cdef double[2][BINS] density
    cdef double[BINS] ratio  # of each count to the density of the whole mixture
    cdef double[2] mean, variance
    cdef double mass, first, second, share, scale, total = 0, fit = -1e300, before, background
    cdef int b, side, step
    for b in range(bins):
        total += counts[b]
        density[0][b], density[1][b] = b < cut, b >= cut
        ratio[b] = counts[b] / (1 + MOST_HISTOGRAM_BACKGROUND)
    for step in range(1, TWO_GAUSSIANS_STEPS + 1):
        background = 1
        for side in range(2):
            mass, first, second = 1e-9, 0, 0
            for b in range(bins):
                share = ratio[b] * density[side][b]
                mass, first, second = mass + share, first + share * b, second + share * b * b
            mean[side], background = first / mass, background - mass / total
            variance[side] = max(second / mass - mean[side] * mean[side], LEAST_BIN_VARIANCE)
            scale = mass / (total * bell(mean[side], variance[side], bins, density[side]))
            for b in range(bins):
                density[side][b] *= scale
        background = min(max(background, 0.01 / total), MOST_HISTOGRAM_BACKGROUND)
        for b in range(bins):
            ratio[b] = counts[b] / (density[0][b] + density[1][b] + background / bins)
        if step % STEPS_PER_CHECK:
            continue
        before, fit = fit, 0
        for b in range(bins):
            if counts[b] > 0:
                fit += counts[b] * log(density[0][b] + density[1][b] + background / bins)
        if fabs(fit - before) < TWO_GAUSSIANS_TOLERANCE:
            break
    gap[0] = 2 * fabs(mean[1] - mean[0]) / (sqrt(variance[0]) + sqrt(variance[1]))
    return fit


cdef double one_gaussian(const double* counts, int bins) noexcept nogil:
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
    """The log-likelihood ratio of two rates against one, for two runs' totals. 0 unless `high` is denser."""
    if high * low_bins <= low * high_bins:
        return 0
    return count_log(high, high_bins) + count_log(low, low_bins) - count_log(low + high, low_bins + high_bins)


cdef double deepest_valley(const double* counts, int bins, double left, double right) noexcept nogil:
    """The strongest evidence of a dip whose middle lies between the positions `left` and `right`.

    A dip is a run of bins, and its evidence the lesser `contrast` with the best run on each side of it.
    """
    cdef double[BINS + 1] below
    cdef double inside, rise, other, best = 0
    cdef int b, start, stop, span, width = 1
    below[0] = 0
    for b in range(bins):
        below[b + 1] = below[b] + counts[b]
    while width < bins:
        for start in range(1, bins - width):
            stop = start + width
            if not left <= 0.5 * (start + stop) <= right:
                continue
            inside, rise, other, span = below[stop] - below[start], 0, 0, 1
            while span < 2 * start:
                b = min(span, start)
                rise = max(rise, contrast(inside, width, below[start] - below[start - b], b))
                span += 1 + span // 2
            span = 1
            while rise > best and span < 2 * (bins - stop):
                b = min(span, bins - stop)
                other = max(other, contrast(inside, width, below[stop + b] - below[stop], b))
                span += 1 + span // 2
            best = max(best, min(rise, other))
        width += 1 + width // 4
    return best


cdef (int, int) occupied(const double* counts, int bins) noexcept nogil:
    """The span of bins from the first that is not empty to the last."""
    cdef int start = 0, stop = bins
    while start < stop and counts[start] == 0:
        start += 1
    while start < stop and counts[stop - 1] == 0:
        stop -= 1
    return start, stop


def log_concave_likelihood(const double[::1] counts):
    """The greatest Σ counts · log p over log-concave p."""
    if not 0 < counts.shape[0] <= BINS:
        raise ValueError(f"1 to {BINS} bins")
    cdef int start, stop
    start, stop = occupied(&counts[0], counts.shape[0])
    return log_concave(&counts[start], stop - start) if stop - start > 1 else 0.0
