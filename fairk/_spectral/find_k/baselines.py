"""The elbow rule and the gap statistic, for comparison. Both judge k by the k-means cost alone."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator

import numpy as np

from fairk._core.runtime.control import Run
from fairk._input.data import Data
from fairk._objectives.k_means import kmeans
from fairk._running import Report
from fairk._spectral import settings
from fairk._spectral.find_k.routing import Router
from fairk._spectral.linear import centered, spectrum
from fairk._spectral.sampler import Sampler
from fairk._types import Floats, Indices

ScoredClusters = tuple[list[Indices], dict[int, float]]  # the clusters, and a score for each k tried


def _cost_and_centers(points: Floats, k: int, rng: np.random.Generator, run: Run) -> tuple[float, Floats]:
    fit = kmeans(Data.euclidean(points), k, rng, run, starts=settings.BASELINE_STARTS)
    return fit.cost, fit.centers


def _sweep(
    n: int, max_k: int | None, rng: np.random.Generator, report: Report
) -> Iterator[tuple[int, np.random.Generator]]:
    """Each k to try on n points, and the generator to try it with.

    A `max_k` over SWEEP lengthens the sweep. The extra fits draw from a copy of the generator, so that they
    change no later step.
    """
    last = min(max(settings.SWEEP, max_k or 0), max(1, n // 3))
    for k in range(1, last + 1):
        if k == settings.SWEEP + 1:
            rng = copy.deepcopy(rng)
        yield k, rng
        report(0.8 * k / last)


def elbow_clusters(sampler: Sampler, router: Router, max_k: int | None, report: Report) -> ScoredClusters:
    """The clusters at the k whose cost is the smallest share of the one before, and each k's cost."""
    points, run = sampler.draw(sampler.rows, settings.BASELINE_SAMPLE), router.run
    costs, centers = [], []
    for k, rng in _sweep(len(points), max_k, sampler.rng, report):
        cost, found = _cost_and_centers(points, k, rng, run)
        costs.append(cost)
        centers.append(found)
        if cost <= settings.ZERO_COST * costs[0]:
            break
    ratios = np.r_[np.inf, np.divide(costs[1:], costs[:-1])]
    best = int(ratios.argmin())
    if ratios[best] > settings.CLEAR_ELBOW:
        best = int(ratios[: settings.SWEEP].argmin())
    shares = {k: cost / (costs[0] or 1) for k, cost in enumerate(costs, 1)}
    return router.by_nearest(centers[best]), shares


def gap_clusters(sampler: Sampler, router: Router, max_k: int | None, report: Report) -> ScoredClusters:
    """The clusters at the first k whose gap is within a standard error of the greatest, and each k's gap.

    The references are uniform in the box along the principal axes (Tibshirani, Walther and Hastie, 2001).
    """
    points, run = sampler.draw(sampler.rows, settings.BASELINE_SAMPLE), router.run
    shifted, _, unit = centered(points)
    sides = unit * np.ptp(shifted @ spectrum(shifted)[1], axis=0)
    if not len(sides):
        return [sampler.rows], {1: 0.0}
    references = [
        sampler.rng.random((len(points), len(sides))) * sides for _ in range(settings.GAP_REFERENCES)
    ]
    centers, gaps, errors = [], [], []
    for k, rng in _sweep(len(points), max_k, sampler.rng, report):
        cost, found = _cost_and_centers(points, k, rng, run)
        expected = np.log([_cost_and_centers(reference, k, rng, run)[0] for reference in references])
        centers.append(found)
        gaps.append(float(expected.mean()) - math.log(cost) if cost else math.inf)
        errors.append(expected.std() * math.sqrt(1 + 1 / settings.GAP_REFERENCES))
        if not cost or k > np.argmax(gaps) + settings.GAP_LOOK_AHEAD:
            break
    peak = int(np.argmax(gaps))
    best = next(j for j, gap in enumerate(gaps) if gap >= gaps[peak] - errors[peak])
    return router.by_nearest(centers[best]), dict(enumerate(gaps, 1))
