"""One cluster or two? The test along the line that best separates two groups of points.

Every projection of a log-concave cluster is log-concave, so a projection that is not speaks for two.
Evidence is a log-likelihood ratio less an allowance. The allowances are calibrated, not derived.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fairk._core.spectral import fisher, valley
from fairk._types import Floats

BINS = 48
LEAST_GAP = 2.3  # two bells closer than this describe one skewed or heavy-tailed cluster
CONCAVE_ALLOWANCE = -2.0  # the best log-concave density bends to fit noise, so a tie with it favours two
GAUSSIAN_ALLOWANCE = 6.0
PER_DIMENSION = 0.5  # more for each dimension that the line was chosen in
VALLEY_ALLOWANCE = 8.0
DIPS = 3
HOPELESS = -20.0


class Verdict(NamedTuple):
    evidence: float  # positive for two clusters
    bells: float  # the same, against one Gaussian only
    gap: float  # between the means, in the groups' root-mean-square spread on the line
    counts: Floats  # of shape (2, BINS)
    edges: Floats  # in units of that spread, from the first mean


def _evidence(counts: Floats, marks: tuple[float, float, float], d: int) -> tuple[float, float]:
    likelihood, over_gaussian, gap, dip = valley.weigh(counts, *marks)
    bells = min(over_gaussian - GAUSSIAN_ALLOWANCE - PER_DIMENSION * d, DIPS * dip - 1)
    dip -= VALLEY_ALLOWANCE
    if gap <= LEAST_GAP or bells <= dip:
        return dip, dip
    over_concave = likelihood - valley.log_concave_likelihood(counts)
    return max(min(bells, over_concave - CONCAVE_ALLOWANCE), dip), bells


def weigh(first: Floats, second: Floats, bystanders: Floats | None = None) -> Verdict:
    """The evidence that two groups of points are two clusters.

    Two cells cut from one flat cluster meet at a waist. `bystanders`, the points of neighbouring groups,
    fill it; they can only lower the evidence.
    """
    points = np.concatenate([first, second] if bystanders is None else [first, second, bystanders])
    found = fisher.histograms(np.ascontiguousarray(points), len(first), len(first) + len(second), BINS)
    if found is None:
        return Verdict(HOPELESS, HOPELESS, 0.0, np.zeros((2, BINS)), np.linspace(-1, 1, BINS + 1))
    counts, marks, width = found
    evidence, bells = _evidence(counts[0] + counts[1], marks, points.shape[1])
    if bells > 0 and counts[2].any():
        evidence, bells = min((evidence, bells), _evidence(counts.sum(axis=0), marks, points.shape[1]))
    edges = (np.arange(BINS + 1) - marks[0]) * width
    return Verdict(evidence, bells, (marks[2] - marks[0]) * width, counts[:2], edges)
