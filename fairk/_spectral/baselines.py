"""The elbow rule and the gap statistic, for comparison. Both judge k by the k-means cost alone."""

from __future__ import annotations

import math

import numpy as np

from fairk._core.runtime.control import Run
from fairk._input.data import Data
from fairk._objectives import Solution, kmeans
from fairk._running import Report
from fairk._spectral.linear import centred, spectrum
from fairk._spectral.sampler import Sampler
from fairk._spectral.tidying import nearest_clusters
from fairk._types import Floats, Indices

SAMPLE = 5000
SWEEP = 60  # the largest k tried, unless max_k is larger
REFERENCES = 10
LOOK_AHEAD = 8  # the gap statistic's sweep ends this far past its peak
STARTS = 2

Found = tuple[list[Indices], dict[int, float]]


def _fit(points: Floats, k: int, sampler: Sampler, run: Run) -> Solution:
    return kmeans(Data.euclidean(points), k, sampler.rng, run, starts=STARTS)


def elbow_clusters(sampler: Sampler, most: int, run: Run, report: Report) -> Found:
    """The clusters at the k whose cost is the smallest share of the one before, and each k's cost."""
    points = sampler.draw(sampler.rows, SAMPLE)
    last = min(max(SWEEP, most), max(1, len(points) // 3))
    fits = [_fit(points, 1, sampler, run)]
    while len(fits) < last and fits[-1].cost > 1e-20 * fits[0].cost:
        fits.append(_fit(points, len(fits) + 1, sampler, run))
        report(0.8 * len(fits) / last)
    costs = np.array([fit.cost for fit in fits])
    shares = costs / (costs[0] or 1)
    best = int(np.r_[np.inf, costs[1:] / costs[:-1]][: most or None].argmin())
    return nearest_clusters(sampler, sampler.rows, fits[best].centers, run), dict(
        enumerate(shares.tolist(), 1)
    )


def gap_clusters(sampler: Sampler, most: int, run: Run, report: Report) -> Found:
    """The clusters at the first k whose gap is within a standard error of the greatest, and each k's gap.

    The references are uniform in the box along the principal axes (Tibshirani, Walther and Hastie, 2001).
    """
    points = sampler.draw(sampler.rows, SAMPLE)
    shifted, _, unit = centred(points)
    sides = unit * np.ptp(shifted @ spectrum(shifted)[1], axis=0)
    if not len(sides):
        return [sampler.rows], {1: 0.0}
    references = [sampler.rng.random((len(points), len(sides))) * sides for _ in range(REFERENCES)]
    last = min(max(SWEEP, most), max(1, len(points) // 3))
    centers, gaps, errors = [], [], []
    for k in range(1, last + 1):
        fit = _fit(points, k, sampler, run)
        expected = np.log([_fit(reference, k, sampler, run).cost for reference in references])
        centers.append(fit.centers)
        gaps.append(float(expected.mean()) - math.log(fit.cost) if fit.cost else math.inf)
        errors.append(expected.std() * math.sqrt(1 + 1 / REFERENCES))
        report(0.8 * k / last)
        if not fit.cost or k > np.argmax(gaps) + LOOK_AHEAD:
            break
    peak = int(np.argmax(gaps[: most or None]))
    best = next(j for j, gap in enumerate(gaps) if gap >= gaps[peak] - errors[peak])
    return nearest_clusters(sampler, sampler.rows, centers[best], run), dict(enumerate(gaps, 1))
