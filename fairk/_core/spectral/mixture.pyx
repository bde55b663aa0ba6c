"""EM on Student components, each with its own shape, over a uniform background.

A component is a mean, a lower-triangular whitener (the inverse Cholesky factor of its scatter) and a multiplier,
which stands for its weight and volume. A point x's *score* is multiplier · (FREEDOM + ‖whitener (x − mean)‖²),
and its density is score ^ −(FREEDOM + d)/2, up to a common factor. So the lowest score is the likeliest, and ranking
needs no logarithm. The background has a constant score. Points come scaled to a spread of 1.
"""

cimport cython
from libc.math cimport INFINITY, M_PI, exp, lgamma, log, pow, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memset

import numpy as np

from fairk._core.runtime.control cimport OK, Run, check
from fairk._core.spectral.settings cimport (
    FREEDOM,
    LANES,
    LEAST_SHARE,
    LEAST_VARIANCE,
    MOST_BACKGROUND,
    MOST_CHOICES,
    MOST_DIMENSIONS,
    PRIOR_POINTS,
    REMOTE,
)
from fairk._core.spectral.triangular cimport add_outer, make_whitener, whitened_square


cdef inline double half_power(double base, int halves) noexcept nogil:
    """base ^ (halves / 2), several times faster than `pow`."""
    cdef double result = sqrt(base) if halves & 1 else 1
    while halves > 1:
        halves >>= 1
        if halves & 1:
            result *= base
        base *= base
    return result


cdef inline bint score_lanes(
    const double* factors, const double* multipliers, const double* point, int d, double limit, double* squares
) noexcept nogil:
    """Fill in FREEDOM + ‖whitener (point − mean)‖² for LANES components. False if none can beat `limit`.

    For each row of the whiteners, `factors` holds its product with the mean and then its entries.
    """
    cdef double[LANES] entry
    cdef double least
    cdef int a, b, lane
    for lane in range(LANES):
        squares[lane] = FREEDOM
    for a in range(d):
        for lane in range(LANES):
            entry[lane] = -factors[lane]
        for b in range(0, a + 1, 2):  # two at a time, or GCC vectorises this loop instead of the lanes
            factors += LANES
            for lane in range(LANES):
                entry[lane] += factors[lane] * point[b]
            if b == a:
                break
            factors += LANES
            for lane in range(LANES):
                entry[lane] += factors[lane] * point[b + 1]
        factors += LANES
        for lane in range(LANES):
            squares[lane] += entry[lane] * entry[lane]
        if a & 3 == 1 or a == d - 1:
            least = squares[0] * multipliers[0]
            for lane in range(1, LANES):
                least = min(least, squares[lane] * multipliers[lane])
            if least >= limit:
                return False
    return True


@cython.final
cdef class Mixture:
    """A component for each label from 0 up, none of which may be empty, and a background for label -1."""

    cdef readonly object means, whiteners, multipliers, sizes
    cdef readonly double background_score
    cdef const double[:, ::1] points
    cdef double log_volume
    cdef int k, d
    cdef double[:, ::1] _means
    cdef double[:, :, ::1] _whiteners
    cdef double[::1] _multipliers, _sizes
    # With the sizes, EM's sums: weights, and first and second moments about the means.
    cdef double[::1] weights
    cdef double[:, ::1] first
    cdef double[:, :, ::1] second

    def __init__(self, const double[:, ::1] points, const int64_t[::1] labels):
        cdef int k = np.max(labels) + 1, d = points.shape[1], a
        cdef int64_t n = points.shape[0], i, j
        cdef double[MOST_DIMENSIONS] offset, low, high
        if not (k > 0 and 0 < d <= MOST_DIMENSIONS and labels.shape[0] == n):
            raise ValueError("no labels, or too many dimensions")
        self.points, self.k, self.d = points, k, d
        self._means = self.means = np.zeros((k, d))
        self._whiteners = self.whiteners = np.zeros((k, d, d))
        self._multipliers = self.multipliers = np.zeros(k)
        self._sizes = self.sizes = np.zeros(k)
        self.weights, self.first, self.second = np.zeros(k), np.zeros((k, d)), np.zeros((k, d, d))
        with nogil:
            for a in range(d):
                low[a], high[a] = INFINITY, -INFINITY
            for i in range(n):
                j = labels[i]
                for a in range(d):
                    low[a], high[a] = min(low[a], points[i, a]), max(high[a], points[i, a])
                if j >= 0:
                    self._sizes[j] += 1
                    for a in range(d):
                        self._means[j, a] += points[i, a]
            self.log_volume = 0
            for a in range(d):
                self.log_volume += log(high[a] - low[a])
                for j in range(k):
                    self._means[j, a] /= self._sizes[j]
            for i in range(n):
                j = labels[i]
                if j >= 0:
                    for a in range(d):
                        offset[a] = points[i, a] - self._means[j, a]
                    self.add(j, offset, 1, d)
            self.maximise()

    def em_step(self, const int64_t[:, ::1] chosen, bint score):
        """One step of EM, each point shared among the components that `likeliest` has `chosen` for it.

        With `score`, returns the log-likelihood before the step, up to the common factor.
        """
        cdef double likelihood
        if chosen.shape[0] != self.points.shape[0] or chosen.shape[1] > MOST_CHOICES:
            raise ValueError("not the choices of these points")
        with nogil:
            if self.d == 2:  # a constant, so that the compiler unrolls the loops
                likelihood = self.expect(chosen, score, 2)
            elif self.d == 3:
                likelihood = self.expect(chosen, score, 3)
            else:
                likelihood = self.expect(chosen, score, self.d)
            self.maximise()
        return likelihood

    def best_two(self, const int64_t[:, ::1] chosen):
        """Each point's likeliest and next likeliest of the components `chosen` for it, and if it is background.

        With one choice, that is both.
        """
        if chosen.shape[0] != self.points.shape[0] or chosen.shape[1] == 0:
            raise ValueError("not the choices of these points")
        cdef int64_t n = chosen.shape[0], i, j
        result = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, bool)
        cdef int64_t[::1] first = result[0], second = result[1]
        cdef unsigned char[::1] in_background = result[2].view(np.uint8)
        cdef double[MOST_DIMENSIONS] offset
        cdef double score, best, runner_up
        cdef int a, c
        with nogil:
            for i in range(n):
                best, runner_up, first[i], second[i] = INFINITY, INFINITY, chosen[i, 0], chosen[i, 0]
                for c in range(chosen.shape[1]):
                    j = chosen[i, c]
                    for a in range(self.d):
                        offset[a] = self.points[i, a] - self._means[j, a]
                    score = FREEDOM + whitened_square(&self._whiteners[j, 0, 0], offset, self.d)
                    score *= self._multipliers[j]
                    if score < best:
                        best, runner_up, first[i], second[i] = score, best, j, first[i]
                    elif score < runner_up:
                        runner_up, second[i] = score, j
                in_background[i] = best > min(self.background_score, REMOTE * self._multipliers[first[i]])
        return result

    cdef inline void add(self, int64_t j, const double* offset, double weight, int d) noexcept nogil:
        """Add a point, given as its offset from the mean, to component j's sums."""
        cdef int a
        self.weights[j] += weight
        for a in range(d):
            self.first[j, a] += weight * offset[a]
        add_outer(&self.second[j, 0, 0], offset, weight, d)

    cdef inline double expect(self, const int64_t[:, ::1] chosen, bint score, int d) noexcept nogil:
        """The E step: share each point out and refill the sums. Returns the log-likelihood, if `score`."""
        cdef double[MOST_CHOICES][MOST_DIMENSIONS] offset
        cdef double[MOST_CHOICES] squares, share
        cdef double best, total, likelihood = 0, negligible = pow(LEAST_SHARE, 2.0 / (FREEDOM + d))
        cdef int choices = chosen.shape[1], a, c
        cdef int64_t i, j
        memset(&self._sizes[0], 0, self.k * sizeof(double))
        memset(&self.weights[0], 0, self.k * sizeof(double))
        memset(&self.first[0, 0], 0, self.k * d * sizeof(double))
        memset(&self.second[0, 0, 0], 0, self.k * d * d * sizeof(double))
        for i in range(chosen.shape[0]):
            best = self.background_score
            for c in range(choices):
                j = chosen[i, c]
                for a in range(d):
                    offset[c][a] = self.points[i, a] - self._means[j, a]
                squares[c] = FREEDOM + whitened_square(&self._whiteners[j, 0, 0], offset[c], d)
                share[c] = squares[c] * self._multipliers[j]
                best = min(best, share[c])
            total = 0
            if best > negligible * self.background_score:
                total = half_power(best / self.background_score, FREEDOM + d)
            for c in range(choices):
                share[c] = half_power(best / share[c], FREEDOM + d) if best >= negligible * share[c] else 0
                total += share[c]
            if score:
                likelihood += log(total) - 0.5 * (FREEDOM + d) * log(best)
            for c in range(choices):
                if share[c] > 0:
                    self._sizes[chosen[i, c]] += share[c] / total
                    self.add(chosen[i, c], offset[c], share[c] * (FREEDOM + d) / (total * squares[c]), d)
        return likelihood

    cdef void maximise(self) noexcept nogil:
        """The M step: set the mixture from the sums. The weight that they leave out is the background's."""
        cdef int d = self.d, j, a
        cdef double n = self.points.shape[0], power = 0.5 * (FREEDOM + d)
        cdef double held = 0, roots = 0, weight, ridge, background, level
        for j in range(self.k):
            self._sizes[j] += 1e-6
            held, roots = held + self._sizes[j], roots + sqrt(self._sizes[j])
            weight, ridge = self.weights[j] + 1e-12, LEAST_VARIANCE * self._sizes[j]
            for a in range(d):
                self._means[j, a] += self.first[j, a] / weight
                ridge += 1e-12 * self.second[j, a, a]  # covers the rounding of the next step
            add_outer(&self.second[j, 0, 0], &self.first[j, 0], -1 / weight, d)
            for a in range(d):
                self.second[j, a, a] += ridge
        self.fit_shapes(held)
        background = min(max(1 - held / n, 0.5 / n), MOST_BACKGROUND)
        for j in range(self.k):
            # Shares follow the roots of the sizes, so that a large component does not starve a small one.
            level = log(sqrt(self._sizes[j]) / roots * (1 - background))
            for a in range(d):
                level += log(self._whiteners[j, a, a])
            self._multipliers[j] = exp(-level / power)
        level = lgamma(power) - lgamma(0.5 * FREEDOM) + 0.5 * FREEDOM * log(FREEDOM) - 0.5 * d * log(M_PI)
        self.background_score = exp((level + self.log_volume - log(background)) / power)

    cdef void fit_shapes(self, double held) noexcept nogil:
        """Set the whiteners from the sums, in which the components hold `held` points in all.

        Few points cannot fix a shape, so each scatter is shrunk towards the typical shape, at its own scale.
        """
        cdef int d = self.d, borrowed = PRIOR_POINTS + 2 * d, j, a, b
        cdef double[MOST_DIMENSIONS * MOST_DIMENSIONS] typical, whitener, inverse
        cdef double trace, scale
        for a in range(d * d):
            typical[a], inverse[a] = 1e-10 if a % (d + 1) == 0 else 0, 0
        for j in range(self.k):
            trace = 0
            for a in range(d):
                trace += self.second[j, a, a]
            for a in range(d):
                for b in range(a + 1):
                    typical[a * d + b] += self._sizes[j] / (held * trace) * self.second[j, a, b]
        for a in range(d * d):
            whitener[a] = typical[a]
        make_whitener(whitener, d)
        for a in range(d):
            add_outer(inverse, &whitener[a * d], 1, d)
        for j in range(self.k):
            scale = 0
            for a in range(d):
                for b in range(a + 1):
                    scale += (1 if a == b else 2) * inverse[a * d + b] * self.second[j, a, b]
            scale *= borrowed / (d * self._sizes[j])
            for a in range(d):
                for b in range(a + 1):
                    self._whiteners[j, a, b] = self.second[j, a, b] + scale * typical[a * d + b]
                    self._whiteners[j, a, b] /= self._sizes[j] + borrowed
            make_whitener(&self._whiteners[j, 0, 0], d)

    cdef tuple in_lanes(self):
        """The factors and multipliers as `score_lanes` reads them. Spare lanes have an infinite multiplier."""
        cdef int count = (self.k + LANES - 1) // LANES, j, a, b, at
        cdef double[:, :, ::1] factors = np.zeros((count, self.d * (self.d + 3) // 2, LANES))
        cdef double[:, ::1] multipliers = np.full((count, LANES), INFINITY)
        for j in range(self.k):
            multipliers[j // LANES, j % LANES], at = self._multipliers[j], 0
            for a in range(self.d):
                for b in range(a + 1):
                    factors[j // LANES, at, j % LANES] += self._whiteners[j, a, b] * self._means[j, b]
                    factors[j // LANES, at + 1 + b, j % LANES] = self._whiteners[j, a, b]
                at += a + 2
        return factors.base, multipliers.base

    def likeliest(self, const double[:, ::1] points, int choices, Run run):
        """Each point's likeliest components, best first and at most `choices`, in shape (n, choices)."""
        choices = min(choices, self.k)
        if not 0 < choices <= MOST_CHOICES or points.shape[1] != self.d:
            raise ValueError("too many choices, or points of another dimension")
        cdef const double[:, :, ::1] factors
        cdef const double[:, ::1] multipliers
        factors, multipliers = self.in_lanes()
        result = np.zeros((points.shape[0], choices), np.int64)
        cdef int64_t[:, ::1] chosen = result
        cdef double[MOST_CHOICES] scores
        cdef double[LANES] squares
        cdef double score
        cdef int status = OK, last = choices - 1, lane, c
        cdef int64_t i, j
        with nogil:
            for i in range(points.shape[0]):
                if i % 256 == 0:
                    status = check(&run.control)
                    if status != OK:
                        break
                for c in range(choices):
                    scores[c] = INFINITY
                for j in range(multipliers.shape[0]):
                    if not score_lanes(
                        &factors[j, 0, 0], &multipliers[j, 0], &points[i, 0], self.d, scores[last], squares
                    ):
                        continue
                    for lane in range(LANES):
                        score, c = squares[lane] * multipliers[j, lane], last
                        if score < scores[last]:
                            while c > 0 and scores[c - 1] > score:
                                scores[c], chosen[i, c] = scores[c - 1], chosen[i, c - 1]
                                c -= 1
                            scores[c], chosen[i, c] = score, j * LANES + lane
        run.finish(status)
        return result
