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

from fairk._core.runtime.control cimport OK, Run, check, instruction_set
from fairk._core.spectral.settings cimport (
    FREEDOM,
    LEAST_SHARE,
    LEAST_VARIANCE,
    MOST_BACKGROUND,
    MOST_DIMENSIONS,
    PRIOR_POINTS,
    REMOTE,
    USUAL_DIMENSIONS,
)
from fairk._core.spectral.triangular cimport add_outer, make_whitener, whitened_square


cdef extern from "components.h" nogil:
    enum:
        STRIP
        RANKED
        MOST_COMPONENTS
        MOST_AXES

    ctypedef struct Components:
        int64_t count, width
        const double* means
        const double* whiteners
        const double* multipliers
        double freedom

    ctypedef struct ComponentTiles:
        void (*rank)(const Components*, const double* strip, int64_t* labels) noexcept nogil

    const ComponentTiles* component_tiles(int)


cdef inline double half_power(double base, int halves) noexcept nogil:
    """base ^ (halves / 2), several times faster than `pow`."""
    cdef double result = sqrt(base) if halves & 1 else 1
    while halves > 1:
        halves >>= 1
        if halves & 1:
            result *= base
        base *= base
    return result


@cython.final
cdef class Mixture:
    """A component for each label from 0 up, none of which may be empty, and a background for label -1."""

    cdef readonly object means, whiteners, multipliers, sizes
    cdef const double[:, ::1] points
    cdef double log_volume, background_score
    cdef unsigned char[:, ::1] is_live  # for each point's choices, whether it still has a share of the point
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

    def fit(self, int steps, bint score, Run run):
        """Take steps of EM, in which each point is shared among the few components that are likeliest now.

        Returns each point's likeliest component, or -1 for the background; its next likeliest; and with
        `score`, the log-likelihood before the last step, up to the common factor.
        """
        cdef const int64_t[:, ::1] chosen = likeliest(self._means, self._whiteners, self._multipliers, self.points, run)
        self.is_live = np.ones((chosen.shape[0], chosen.shape[1]), np.uint8)
        cdef int64_t[::1] first = np.empty(chosen.shape[0], np.int64), second = np.empty(chosen.shape[0], np.int64)
        cdef double likelihood
        with nogil:
            if self.d == 2:  # a constant, so that the compiler unrolls the loops
                likelihood = self.iterate(chosen, steps, score, first, second, 2)
            elif self.d == USUAL_DIMENSIONS:
                likelihood = self.iterate(chosen, steps, score, first, second, USUAL_DIMENSIONS)
            else:
                likelihood = self.iterate(chosen, steps, score, first, second, self.d)
        return first.base, second.base, likelihood

    cdef inline double iterate(self, const int64_t[:, ::1] chosen, int steps, bint score, int64_t[::1] first,
                               int64_t[::1] second, int d) noexcept nogil:
        """The work of `fit`, which writes each point's two choices. With one component, that is both."""
        cdef double[MOST_DIMENSIONS] offset
        cdef double value, best, runner_up, likelihood = 0
        cdef int64_t i, j
        cdef int a, c, step
        for step in range(steps):
            likelihood = self.expect(chosen, score and step == steps - 1, d)
            self.maximise()
        for i in range(chosen.shape[0]):
            best, runner_up, first[i], second[i] = INFINITY, INFINITY, chosen[i, 0], chosen[i, 0]
            for c in range(chosen.shape[1]):
                j = chosen[i, c]
                for a in range(d):
                    offset[a] = self.points[i, a] - self._means[j, a]
                value = (FREEDOM + whitened_square(&self._whiteners[j, 0, 0], offset, d)) * self._multipliers[j]
                if value < best:
                    best, runner_up, first[i], second[i] = value, best, j, first[i]
                elif value < runner_up:
                    runner_up, second[i] = value, j
            if best > min(self.background_score, REMOTE * self._multipliers[first[i]]):
                first[i] = -1
        return likelihood

    cdef inline void add(self, int64_t j, const double* offset, double weight, int d) noexcept nogil:
        """Add a point, given as its offset from the mean, to component j's sums."""
        cdef int a
        self.weights[j] += weight
        for a in range(d):
            self.first[j, a] += weight * offset[a]
        add_outer(&self.second[j, 0, 0], offset, weight, d)

    cdef inline double expect(self, const int64_t[:, ::1] chosen, bint score, int d) noexcept nogil:
        """The E step: share each point out and refill the sums. Returns the log-likelihood, if `score`."""
        cdef double[RANKED][MOST_DIMENSIONS] offset
        cdef double[RANKED] squares, share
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
                j, share[c] = chosen[i, c], INFINITY
                if not self.is_live[i, c]:
                    continue
                for a in range(d):
                    offset[c][a] = self.points[i, a] - self._means[j, a]
                squares[c] = FREEDOM + whitened_square(&self._whiteners[j, 0, 0], offset[c], d)
                share[c] = squares[c] * self._multipliers[j]
                best = min(best, share[c])
            total = 0
            if best > negligible * self.background_score:
                total = half_power(best / self.background_score, FREEDOM + d)
            for c in range(choices):
                self.is_live[i, c] = best >= negligible * share[c]
                share[c] = half_power(best / share[c], FREEDOM + d) if self.is_live[i, c] else 0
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


def likeliest(const double[:, ::1] means, const double[:, :, ::1] whiteners, const double[::1] multipliers,
              const double[:, ::1] points, Run run):
    """Each point's likeliest components, best first: three, or all if they are fewer."""
    cdef int64_t n = points.shape[0], d = points.shape[1], k = means.shape[0], start = 0, lane, a, c
    if not (0 < k <= MOST_COMPONENTS and means.shape[1] == d <= MOST_AXES):
        raise ValueError("too many components, or points of another dimension")
    cdef Components components = Components(k, d, &means[0, 0], &whiteners[0, 0, 0], &multipliers[0], FREEDOM)
    cdef const ComponentTiles* tiles = component_tiles(instruction_set())
    cdef int64_t[:, ::1] chosen = np.empty((n, min(k, RANKED)), np.int64)
    cdef double[MOST_AXES * STRIP] strip
    cdef int64_t[RANKED * STRIP] labels
    cdef int status = OK
    with nogil:
        while start < n and status == OK:
            for lane in range(STRIP):
                for a in range(d):
                    strip[a * STRIP + lane] = points[min(start + lane, n - 1), a]
            tiles.rank(&components, strip, labels)
            for lane in range(min(STRIP, n - start)):
                for c in range(chosen.shape[1]):
                    chosen[start + lane, c] = labels[c * STRIP + lane]
            start += STRIP
            if start % (32 * STRIP) == 0:
                status = check(&run.control)
    run.finish(status)
    return chosen.base
