"""`find_k(method="sdp")`: the algorithm of Bhattacharyya, Kannan and Kumar, with calibrated constants."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from fairk._core.runtime.control import Run
from fairk._input.data import Data
from fairk._objectives import lloyd
from fairk._running import Report
from fairk._spectral import sdp
from fairk._spectral.boundaries import split_evidence
from fairk._spectral.concentrate import tight_rows
from fairk._spectral.linear import centred, spread
from fairk._spectral.merging import FIRM
from fairk._spectral.nlsc import CONSTANT, nlsc_on_line
from fairk._spectral.sampler import Sampler
from fairk._spectral.tidying import nearest_clusters, with_supported_boundaries
from fairk._types import Floats, Indices

LEAST_WEIGHT = 0.04
LOWERING = 0.6  # each weight that is tried, as a share of the one before
SAMPLED_PER_CLUSTER = 12  # of the least weight
FEWEST_SAMPLED = 60
NUCLEUS_SHARE = 0.5  # of the least weight
NEARBY = 2.0  # a nucleus is discarded if its mean is within this times σ + σ' of an earlier one's
MOST_AXES = 10
TOLERANCE = 1e-2  # the rounding needs only the large entries of G
GROWING_SAMPLE = 5000


class Peeled(NamedTuple):
    clusters: list[Indices]
    nuclei: list[Indices]
    passed: bool  # whether no check failed


def peel(points: Floats, size: int, rng: np.random.Generator) -> list[Indices]:
    """Take out the tightest `size` points again and again, and keep those that are far from all earlier."""
    left = np.arange(len(points))
    kept: list[tuple[Indices, Floats, float]] = []
    while len(left) >= size:
        rest = centred(points, left)[0]
        rows = tight_rows(rest, np.eye(rest.shape[1])[0], size, rng)
        if len(left) > size and (scale := spread(rest, rows)) > sdp.LEAST_SCALE:
            rows = sdp.rounded(rest, sdp.relax(rest, size, scale, TOLERANCE).gram, size)
        mean, sigma = points[left[rows]].mean(axis=0), spread(points, left[rows])
        if all(np.linalg.norm(mean - other) > NEARBY * (sigma + theirs) for _, other, theirs in kept):
            kept.append((left[rows], mean, sigma))
        left = np.delete(left, rows)
    return [rows for rows, _, _ in kept]


def _hides_more(sampler: Sampler, rows: Indices) -> bool:
    """Whether a grown cluster holds two: its nucleus was mixed, or it swallowed a cluster that had none."""
    sample = sampler.draw(rows, GROWING_SAMPLE)
    center, axes = sampler.view(sample, 1)
    if not axes.size:
        return False
    size = max(2 * sampler.least, math.ceil(math.sqrt(len(sample))))
    violated = nlsc_on_line((sample - center) @ axes[:, 0], CONSTANT, size, 0).status == "violated"
    return violated or split_evidence(sampler, rows) > FIRM


def _at_weight(sampler: Sampler, weight: float, run: Run) -> Peeled:
    everything = sampler.rows
    cleared = sampler.draw(everything, GROWING_SAMPLE)
    center, axes = sampler.view(cleared, min(MOST_AXES, math.ceil(1 / weight)))
    if weight > 0.5 or not axes.size:
        return Peeled([everything], [], not _hides_more(sampler, everything))
    rows = sampler.choose(everything, max(FEWEST_SAMPLED, round(SAMPLED_PER_CLUSTER / weight)))
    sample = sampler.read(rows)
    nuclei = peel((sample - center) @ axes, max(2, round(NUCLEUS_SHARE * weight * len(rows))), sampler.rng)
    centers = lloyd(
        Data.euclidean(cleared), np.array([sample[part].mean(axis=0) for part in nuclei]), run
    ).centers
    # Two nuclei from one cluster may escape the discarding; once grown, nothing separates them.
    clusters = with_supported_boundaries(
        sampler, nearest_clusters(sampler, everything, centers, run), FIRM, run
    )
    passed = not any(_hides_more(sampler, part) for part in clusters)
    return Peeled(clusters, [rows[part] for part in nuclei], passed)


def peeled_clusters(sampler: Sampler, min_weight: float | None, run: Run, report: Report) -> Peeled:
    """The clusters at `min_weight`, or at the highest weight tried that shows no failure."""
    if min_weight is not None:
        return _at_weight(sampler, min_weight, run)
    found, weight = _at_weight(sampler, 1, run), 0.5
    while not found.passed and weight > LOWERING * LEAST_WEIGHT:
        found = _at_weight(sampler, max(weight, LEAST_WEIGHT), run)
        report(0.8 * LEAST_WEIGHT / max(weight, LEAST_WEIGHT))
        weight *= LOWERING
    return found
