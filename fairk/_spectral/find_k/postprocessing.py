"""Corrections to found clusters: unsupported boundaries and `min_weight`.

Means are in the sampler's coordinates. While clusters are being removed, `kept` maps the index of each that
is left to its rows.
"""

from __future__ import annotations

import numpy as np

from fairk._spectral import settings
from fairk._spectral.conditions.boundaries import BoundaryFinder
from fairk._spectral.find_k.cleaning import CleaningSampler
from fairk._spectral.find_k.routing import Nearest, Router
from fairk._spectral.linear import squared_norms
from fairk._types import Floats, Indices


def _union(first: Indices, second: Indices) -> Indices:
    return np.sort(np.concatenate([first, second]))


def _distribute(router: Router, rows: Indices, kept: dict[int, Indices], means: Floats) -> None:
    """Add each row to the cluster in `kept` whose mean is nearest."""
    indices = np.array(list(kept))
    for j, part in router.divide(rows, Nearest(means[indices], indices)).items():
        kept[j] = _union(kept[j], part)


def merge_unsupported(finder: BoundaryFinder, clusters: list[Indices], needed: float) -> list[Indices]:
    """Merge neighbours, weakest boundary first, until every boundary has the `needed` evidence."""
    while True:
        kept, untouched = dict(enumerate(clusters)), set(range(len(clusters)))
        for boundary in finder.boundaries(clusters, only_touching=True):
            a, b = boundary.clusters
            if boundary.evidence < needed and {a, b} <= untouched:
                untouched -= {a, b}
                kept[a] = _union(kept[a], kept.pop(b))
        if len(kept) == len(clusters):
            return clusters
        clusters = list(kept.values())


def _means(sampler: CleaningSampler, clusters: list[Indices]) -> Floats:
    return np.array([sampler.cluster_sample(rows).mean(axis=0) for rows in clusters])


def without_few(sampler: CleaningSampler, router: Router, clusters: list[Indices]) -> list[Indices]:
    """Give the points of the clusters that have under `min_size` rows to the nearest others."""
    kept = {j: rows for j, rows in enumerate(clusters) if len(rows) >= sampler.min_size}
    if len(kept) < 2:
        return [sampler.rows]
    if len(kept) < len(clusters):
        few = [rows for j, rows in enumerate(clusters) if j not in kept]
        _distribute(router, np.concatenate(few), kept, _means(sampler, clusters))
    return list(kept.values())


def without_light(
    sampler: CleaningSampler, router: Router, clusters: list[Indices], required: float, convex: bool
) -> list[Indices]:
    """Give the points of each cluster under the `required` weight to the nearest others, lightest first.

    `convex` clusters that overlap have uncertain weights, so one that is nearly heavy enough may also count
    those of its neighbours' points that lie well towards it.
    """
    clusters = sorted(clusters, key=sampler.weight)
    if sampler.weight(clusters[0]) >= required:
        return clusters
    means, kept = _means(sampler, clusters), dict(enumerate(clusters))

    def weight_in_doubt(j: int) -> float:
        directions, total = means[j] - means, 0.0
        squares = squared_norms(directions)
        for other in kept.keys() - {j}:
            along = (sampler.read(clusters[other]) - means[other]) @ directions[other]
            total += sampler.weight(clusters[other][along > settings.IN_DOUBT * squares[other]])
        return total

    for j in range(len(clusters)):
        weight = sampler.weight(kept[j])
        if weight >= required or len(kept) == 1:
            continue
        if not convex or weight < settings.SURE_SHARE * required or weight + weight_in_doubt(j) < required:
            _distribute(router, kept.pop(j), kept, means)
    return list(kept.values())
