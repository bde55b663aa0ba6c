"""`find_k(method="sdp")`: the algorithm of Bhattacharyya, Kannan and Kumar, with calibrated constants.

A nucleus is a tight subset of a sample. Nuclei are taken out one by one, and then grown over all the rows.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from fairk._input.data import Data
from fairk._objectives.k_means import lloyd
from fairk._running import Report
from fairk._spectral import settings
from fairk._spectral.conditions.boundaries import BoundaryFinder, split_evidence
from fairk._spectral.conditions.nlsc import nlsc_on_line
from fairk._spectral.find_k.cleaning import CleaningSampler
from fairk._spectral.find_k.postprocessing import merge_unsupported
from fairk._spectral.find_k.routing import Router
from fairk._spectral.linear import centered, spread
from fairk._spectral.subsets.local_search import tight_rows
from fairk._spectral.subsets.relaxation import relax
from fairk._spectral.subsets.rounding import rounded
from fairk._types import Floats, Indices


class Peeled(NamedTuple):
    clusters: list[Indices]
    nuclei: list[Indices]  # rows of X; more than the clusters, if some were merged
    passed: bool  # whether no cluster seems to hold two


def _peel(points: Floats, size: int, rng: np.random.Generator) -> list[Indices]:
    """Take out the tightest `size` points again and again. Returns the subsets far from all earlier ones."""
    left = np.arange(len(points))
    kept: list[tuple[Indices, Floats, float]] = []
    while len(left) >= size:
        rest = centered(points, left)[0]
        rows = tight_rows(rest, np.eye(rest.shape[1])[0], size, rng)
        scale = spread(rest, rows)
        if len(left) > size and scale > settings.LEAST_RELAXED_SIGMA:
            rows = rounded(rest, relax(rest, size, scale, settings.SDP_PEELING_TOLERANCE).gram, size)
        mean, sigma = points[left[rows]].mean(axis=0), spread(points, left[rows])
        if all(
            np.linalg.norm(mean - other_mean) > settings.NUCLEUS_SEPARATION * (sigma + other_sigma)
            for _, other_mean, other_sigma in kept
        ):
            kept.append((left[rows], mean, sigma))
        left = np.delete(left, rows)
    return [rows for rows, _, _ in kept]


def _holds_two(sampler: CleaningSampler, rows: Indices) -> bool:
    """Whether a grown cluster seems to be two: its nucleus was mixed, or it absorbed one that had none."""
    sample = sampler.draw(rows, settings.GROWING_SAMPLE)
    center, axes = sampler.projection(sample, 1)
    if not axes.size:
        return False
    size = max(2 * sampler.min_size, math.ceil(math.sqrt(len(sample))))
    if nlsc_on_line((sample - center) @ axes[:, 0], settings.NLSC_CONSTANT, size, 0).status == "violated":
        return True
    return split_evidence(sampler, rows, sampler.min_size) > settings.FIRM_EVIDENCE


def _at_weight(sampler: CleaningSampler, router: Router, weight: float) -> Peeled:
    """The clusters found on the assumption that each holds at least this share of the rows."""
    cleaned = sampler.draw(sampler.rows, settings.GROWING_SAMPLE)
    projection = sampler.projection(cleaned, min(settings.PEELING_AXES, math.ceil(1 / weight)))
    if weight > 0.5 or not projection.axes.size:
        return Peeled(clusters=[sampler.rows], nuclei=[], passed=not _holds_two(sampler, sampler.rows))
    count = max(settings.FEWEST_PEELED, round(settings.PEELED_PER_CLUSTER / weight))
    rows = sampler.choose(sampler.rows, count)
    sample = sampler.read(rows)
    size = max(2, round(settings.NUCLEUS_SHARE * weight * len(rows)))
    nuclei = _peel(projection.apply(sample), size, sampler.rng)
    means = np.array([sample[part].mean(axis=0) for part in nuclei])
    grown = router.by_nearest(lloyd(Data.euclidean(cleaned), means, router.run).centers)
    if sampler.learn_steps(grown):
        return _at_weight(sampler, router, weight)
    # Two nuclei from one cluster may both have been kept; once they are grown, nothing separates them.
    clusters = merge_unsupported(BoundaryFinder(sampler), grown, settings.FIRM_EVIDENCE)
    return Peeled(
        clusters=clusters,
        nuclei=[rows[part] for part in nuclei],
        passed=not any(_holds_two(sampler, part) for part in clusters),
    )


def peeled_clusters(
    sampler: CleaningSampler, router: Router, min_weight: float | None, report: Report
) -> Peeled:
    """The clusters at `min_weight`, or without it at the first of ever lower weights where they pass."""
    if min_weight is not None:
        return _at_weight(sampler, router, min_weight)
    lowest = settings.LEAST_PEELING_WEIGHT
    found, weight = _at_weight(sampler, router, 1), 0.5
    while not found.passed and weight > settings.WEIGHT_FACTOR * lowest:
        found = _at_weight(sampler, router, max(weight, lowest))
        report(0.8 * lowest / max(weight, lowest))
        weight *= settings.WEIGHT_FACTOR
    return found
