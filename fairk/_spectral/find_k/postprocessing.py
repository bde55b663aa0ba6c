"""Corrections to found clusters: unsupported boundaries and `min_weight`.

Means are in the sampler's coordinates. While clusters are being removed, `kept` maps the index of each that
is left to its rows.
"""

from __future__ import annotations

import numpy as np

from fairk._core.runtime.control import Run
from fairk._input.data import Data
from fairk._spectral import settings
from fairk._spectral.conditions.boundaries import BoundaryFinder
from fairk._spectral.labels import rows_by_label
from fairk._spectral.linear import blocks, squared_norms
from fairk._spectral.sampler import Sampler
from fairk._types import Floats, Indices


def _union(first: Indices, second: Indices) -> Indices:
    return np.sort(np.concatenate([first, second]))


def _means(sampler: Sampler, clusters: list[Indices]) -> Floats:
    return np.array([sampler.cluster_sample(rows).mean(axis=0) for rows in clusters])


def nearest_means(sampler: Sampler, rows: Indices, means: Floats, run: Run) -> Indices:
    """Each row's nearest of the means."""
    parts = blocks(len(rows), means.shape[1])
    return np.concatenate([Data.euclidean(sampler.read(rows[block])).labels(means, run) for block in parts])


def _distribute(sampler: Sampler, rows: Indices, kept: dict[int, Indices], means: Floats, run: Run) -> None:
    """Add each row to the cluster in `kept` whose mean is nearest."""
    indices = np.array(list(kept))
    targets = indices[nearest_means(sampler, rows, means[indices], run)]
    for j in np.unique(targets).tolist():
        kept[j] = _union(kept[j], rows[targets == j])


def nearest_clusters(sampler: Sampler, rows: Indices, means: Floats, run: Run) -> list[Indices]:
    """The rows, grouped by their nearest mean. Empty clusters are left out."""
    parts = rows_by_label(nearest_means(sampler, rows, means, run), len(means))
    return [rows[part] for part in parts if len(part)]


def merge_unsupported(
    finder: BoundaryFinder, clusters: list[Indices], needed: float, run: Run
) -> list[Indices]:
    """Merge neighbours, weakest boundary first, until every boundary has the `needed` evidence.

    A thin scatter of leftover points has a weak boundary with everything, and would absorb one cluster after
    another. Its points go to their nearest clusters instead.
    """
    while True:
        weak = [
            boundary.clusters
            for boundary in finder.boundaries(clusters)
            if boundary.evidence < needed or boundary.gap < settings.LEAST_GAP
        ]
        if not weak:
            return clusters
        samples, kept, leftovers = finder.samples(clusters), dict(enumerate(clusters)), []
        taken: set[int] = set()
        for pair in weak:
            if not taken.isdisjoint(pair):
                continue
            taken.update(pair)
            narrow, wide = sorted(pair, key=lambda j: samples[j].variance)
            scattered = samples[wide].variance > settings.SCATTERED**2 * samples[narrow].variance
            if scattered and len(kept[wide]) < settings.SCATTERED * len(kept[narrow]):
                leftovers.append(kept.pop(wide))
            else:
                kept[wide] = _union(kept[wide], kept.pop(narrow))
        if leftovers:
            means = np.array([sample.mean for sample in samples])
            _distribute(finder.sampler, np.concatenate(leftovers), kept, means, run)
        clusters = list(kept.values())


def dissolve_small(
    sampler: Sampler, clusters: list[Indices], required: int, run: Run, *, convex: bool = True
) -> list[Indices]:
    """Give the points of each cluster under the `required` size to the nearest others, smallest first.

    `convex` clusters that overlap have uncertain sizes, so one that is nearly large enough may also count
    those of its neighbours' points that lie well towards it.
    """
    if min(map(len, clusters)) >= required:
        return clusters
    clusters = sorted(clusters, key=len)
    means, kept = _means(sampler, clusters), dict(enumerate(clusters))

    def points_in_doubt(j: int) -> int:
        directions, count = means[j] - means, 0
        squares = squared_norms(directions)
        for other in np.argsort(squares, kind="stable")[1 : 1 + settings.DOUBT_NEIGHBORS].tolist():
            if other not in kept:
                continue
            for block in blocks(len(clusters[other]), means.shape[1]):
                along = (sampler.read(clusters[other][block]) - means[other]) @ directions[other]
                count += int(np.count_nonzero(along > settings.IN_DOUBT * squares[other]))
        return count

    for j in range(len(clusters)):
        size = len(kept[j])
        if size >= required or len(kept) == 1:
            continue
        if not convex or size < settings.SURE_SHARE * required or size + points_in_doubt(j) < required:
            _distribute(sampler, kept.pop(j), kept, means, run)
    return list(kept.values())
