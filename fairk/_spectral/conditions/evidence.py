"""One cluster or two? The test along the line that best separates two groups of points.

Every projection of a log-concave cluster is log-concave, so a projection that is not speaks for two.
Evidence is a log-likelihood ratio less an allowance. The allowances are calibrated, not derived.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fairk._core.spectral import fisher, unimodality
from fairk._spectral import settings
from fairk._types import Floats


class Comparison(NamedTuple):
    """The outcome of the test on two groups."""

    evidence: float  # positive for two clusters
    gaussian_evidence: float  # the same, if one cluster could only be a Gaussian
    gap: float  # between the means, in the groups' root-mean-square spread on the line
    counts: Floats  # each group's histogram on the line, of shape (2, BINS)
    edges: Floats  # of the bins, in units of that spread, from the first mean


def _evidence(counts: Floats, marks: tuple[float, float, float], d: int) -> tuple[float, float]:
    """(Evidence, Gaussian evidence) in one histogram of both groups, on a line chosen in d dimensions.

    `marks` are the positions in it of the first mean, the border and the second mean. Either a good fit by
    two Gaussians or a deep valley is enough.
    """
    likelihood, over_gaussian, gap, valley = unimodality.statistics(counts, *marks)
    by_fit = min(
        over_gaussian - settings.GAUSSIAN_ALLOWANCE - settings.DIMENSION_ALLOWANCE * d,
        settings.VALLEY_MULTIPLE * valley - 1,
    )
    by_valley = valley - settings.VALLEY_ALLOWANCE
    if gap <= settings.LEAST_GAP or by_fit <= by_valley:
        return by_valley, by_valley
    over_concave = likelihood - unimodality.log_concave_likelihood(counts)
    return max(min(by_fit, over_concave - settings.CONCAVE_ALLOWANCE), by_valley), by_fit


def gap_between(first: Floats, second: Floats) -> float:
    """The `gap` of `compare`, without the work of its evidence."""
    points = np.concatenate([first, second])
    found = fisher.histograms(np.ascontiguousarray(points), len(first), len(points), settings.BINS)
    if found is None:
        return 0.0
    _, marks, width = found
    return (marks[2] - marks[0]) * width


def compare(first: Floats, second: Floats, others: Floats | None = None) -> Comparison:
    """Test whether two groups of points, in at most 32 dimensions, are two clusters.

    Two pieces of one flat cluster can seem to have a valley between them, where a third piece holds the
    points that would fill it. Pass such nearby points as `others`; they can only lower the evidence.
    """
    points = np.concatenate([first, second] if others is None else [first, second, others])
    bins, d = settings.BINS, points.shape[1]
    found = fisher.histograms(np.ascontiguousarray(points), len(first), len(first) + len(second), bins)
    if found is None:
        return Comparison(
            evidence=settings.NO_EVIDENCE,
            gaussian_evidence=settings.NO_EVIDENCE,
            gap=0.0,
            counts=np.zeros((2, bins)),
            edges=np.linspace(-1, 1, bins + 1),
        )
    counts, marks, width = found
    evidence, gaussian = _evidence(counts[0] + counts[1], marks, d)
    if gaussian > 0 and counts[2].any():
        evidence, gaussian = min((evidence, gaussian), _evidence(counts.sum(axis=0), marks, d))
    return Comparison(
        evidence=evidence,
        gaussian_evidence=gaussian,
        gap=(marks[2] - marks[0]) * width,
        counts=counts[:2],
        edges=(np.arange(bins + 1) - marks[0]) * width,
    )
