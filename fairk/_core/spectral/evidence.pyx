"""One cluster or two? The test along the line that best separates two groups of points.

Every projection of a log-concave cluster is log-concave, so a projection that is not speaks for two.
Evidence is a log-likelihood ratio less an allowance. The allowances are calibrated, not derived.
"""

from libc.stdint cimport int64_t

import numpy as np

from fairk._core.spectral.fisher cimport Groups, Histograms, fill_histograms
from fairk._core.spectral.settings cimport (
    BINS,
    CONCAVE_ALLOWANCE,
    DIMENSION_ALLOWANCE,
    GAUSSIAN_ALLOWANCE,
    LEAST_FITTED_GAP,
    MOST_DIMENSIONS,
    UNTESTED,
    VALLEY_ALLOWANCE,
    VALLEY_MULTIPLE,
)
from fairk._core.spectral.unimodality cimport deepest_valley, log_concave, occupied, one_gaussian, two_gaussians

NO_EVIDENCE = UNTESTED
LEAST_GAP = LEAST_FITTED_GAP


cdef Test judge(const double* counts, const Histograms* found, int d, bint in_full) noexcept nogil:
    """The test of one histogram of both groups, on a line that was chosen in d dimensions.

    Either a good fit by two Gaussians or a deep valley is enough.
    """
    cdef int start, stop
    cdef double valley = 0, fitted_gap = 0, likelihood, by_fit, over_concave
    start, stop = occupied(counts, BINS)
    if stop - start > 2:
        valley = deepest_valley(counts, BINS, found.left, found.right)
    cdef double by_valley = valley - VALLEY_ALLOWANCE, most = VALLEY_MULTIPLE * valley - 1
    cdef Test test = Test(by_valley, by_valley, (found.right - found.left) * found.width)
    if stop - start < 3 or (most < 0 and not in_full):
        return test
    likelihood = two_gaussians(counts, BINS, found.border - 0.5, &fitted_gap)  # bin b counts as lying at b
    by_fit = min(likelihood - one_gaussian(counts, BINS) - GAUSSIAN_ALLOWANCE - DIMENSION_ALLOWANCE * d, most)
    if fitted_gap <= LEAST_FITTED_GAP or by_fit <= by_valley or (by_fit < 0 and not in_full):
        return test
    over_concave = likelihood - log_concave(counts + start, stop - start)
    test.evidence = max(min(by_fit, over_concave - CONCAVE_ALLOWANCE), by_valley)
    test.gaussian_evidence = by_fit
    return test


cdef Test test_groups(const Groups* groups, double* positions, Histograms* found, bint in_full) noexcept nogil:
    """Test two groups, and fill in their histograms. `positions` has room for a number for each of their points.

    Unless `in_full`, it stops once the Gaussian evidence is known to be negative.

    Two pieces of one flat cluster can seem to have a valley between them, where a third piece holds the
    points that would fill it. So the other points count too, but can only lower the evidence.
    """
    cdef double[BINS] counts
    cdef double others = 0
    cdef Test test, filled
    cdef int b
    if not fill_histograms(groups, positions, found):
        return Test(UNTESTED, UNTESTED, 0)
    for b in range(BINS):
        counts[b] = found.counts[0][b] + found.counts[1][b]
        others += found.counts[2][b]
    test = judge(counts, found, groups.d, in_full)
    if test.gaussian_evidence <= 0 or others == 0:
        return test
    for b in range(BINS):
        counts[b] += found.counts[2][b]
    filled = judge(counts, found, groups.d, in_full)
    return filled if filled.evidence < test.evidence else test


def compare_rows(const double[:, ::1] points, int64_t split, int64_t stop):
    """Test `points[:split]` against `points[split:stop]`. Any further rows are other points nearby.

    Returns the evidence, the gap, the three histograms, and their bins' edges in the gap's unit from the first mean.
    """
    if not (0 < split < stop <= points.shape[0] and 0 < points.shape[1] <= MOST_DIMENSIONS):
        raise ValueError("an empty group, or too many dimensions")
    cdef Groups groups = Groups(&points[0, 0], points.shape[1], split, stop, points.shape[0])
    cdef double[::1] positions = np.empty(stop)
    cdef Histograms found
    cdef Test test
    with nogil:
        test = test_groups(&groups, &positions[0], &found, True)
    return test.evidence, test.gap, np.array(found.counts), (np.arange(BINS + 1) - found.left) * found.width
