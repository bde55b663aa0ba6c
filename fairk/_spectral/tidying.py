"""Mending found clusters: those that nothing separates, misplaced points, `min_weight` and `max_k`."""

from __future__ import annotations

import numpy as np

from fairk._core.runtime.control import Run
from fairk._input.data import Data
from fairk._spectral.boundaries import Surveyor
from fairk._spectral.evidence import LEAST_GAP
from fairk._spectral.labels import rows_by_label
from fairk._spectral.linear import blocks, middle_of, smallest, squared_norms
from fairk._spectral.sampler import BODY, SAMPLE, Sampler
from fairk._types import Floats, Indices

SCATTERED = 4.0  # a scatter is over this many times as wide as a cluster, with under as many times its points
IN_DOUBT = 0.4  # a point is in doubt if it lies this share of the way to another mean
LEEWAY = 0.8  # the share of `min_weight` that a cluster must hold without the points in doubt
NEIGHBOURS = 8


def _union(first: Indices, second: Indices) -> Indices:
    return np.sort(np.concatenate([first, second]))


def _means(sampler: Sampler, clusters: list[Indices]) -> Floats:
    return np.array([sampler.body(rows).mean(axis=0) for rows in clusters])


def core_of(sampler: Sampler, rows: Indices) -> Indices:
    """The half of a cluster that is nearest its mean."""
    half = (len(rows) + 1) // 2
    return rows[smallest(sampler.squares(rows, _means(sampler, [rows])[0]), half)]


def with_supported_boundaries(
    sampler: Sampler, clusters: list[Indices], needed: float, run: Run
) -> list[Indices]:
    """Merge neighbours, weakest first, until every boundary has the evidence needed.

    A thin scatter of leftover points would swallow one cluster after another, so it is shared out instead.
    """
    surveyor = Surveyor(sampler)
    while weak := [
        found.clusters
        for found in surveyor.boundaries(clusters)
        if found.evidence < needed or found.gap < LEAST_GAP
    ]:
        bodies, kept, leftovers = list(surveyor.bodies.values()), dict(enumerate(clusters)), []
        busy: set[int] = set()
        for pair in weak:
            if busy.isdisjoint(pair):
                busy.update(pair)
                narrow, wide = sorted(pair, key=lambda j: bodies[j].variance)
                scattered = bodies[wide].variance > SCATTERED**2 * bodies[narrow].variance
                if scattered and len(kept[wide]) < SCATTERED * len(kept[narrow]):
                    leftovers.append(kept.pop(wide))
                else:
                    kept[wide] = _union(kept[wide], kept.pop(narrow))
        if leftovers:
            _share_out(
                sampler, np.concatenate(leftovers), kept, np.array([body.mean for body in bodies]), run
            )
        clusters = list(kept.values())
    return clusters


def _nearest(sampler: Sampler, rows: Indices, means: Floats, run: Run) -> tuple[Indices, Floats]:
    """Each row's nearest of the means, which are in the sampler's units, and its distance."""
    parts = blocks(len(rows), means.shape[1])
    found = [Data.euclidean(sampler.read(rows[block])).nearest(means, run) for block in parts]
    return np.concatenate([part[0] for part in found]), np.concatenate([part[1] for part in found])


def _share_out(sampler: Sampler, rows: Indices, kept: dict[int, Indices], means: Floats, run: Run) -> None:
    """Add each row to the kept cluster whose mean is nearest."""
    names = np.array(list(kept))
    targets = names[_nearest(sampler, rows, means[names], run)[0]]
    for j in np.unique(targets).tolist():
        kept[j] = _union(kept[j], rows[targets == j])


def nearest_clusters(sampler: Sampler, rows: Indices, means: Floats, run: Run) -> list[Indices]:
    """The rows nearest to each mean. Empty clusters are left out."""
    parts = rows_by_label(_nearest(sampler, rows, means, run)[0], len(means))
    return [rows[part] for part in parts if len(part)]


def rehomed(sampler: Sampler, clusters: list[Indices], run: Run) -> list[Indices]:
    """Move each point that is far outside its cluster's body, but well inside another's, to that one."""
    means, radii = np.empty((len(clusters), sampler.X.shape[1])), np.empty(len(clusters))
    labels, far = np.empty(len(sampler.X), np.int64), []
    for j, rows in enumerate(clusters):
        means[j] = middle_of(sampler.draw(rows, SAMPLE))
        distances = np.sqrt(sampler.squares(rows, means[j]))
        labels[rows], radii[j] = j, np.median(distances)
        far.append(rows[distances > BODY * radii[j]])
    if len(rows := np.concatenate(far)):
        nearest, distances = _nearest(sampler, rows, means, run)
        inside = distances <= BODY / 2 * radii[nearest]
        labels[rows[inside]] = nearest[inside]
    return rows_by_label(labels, len(clusters))


def without_small(sampler: Sampler, clusters: list[Indices], least: int, run: Run) -> list[Indices]:
    """Give the points of each cluster under `least` to the nearest other means, smallest cluster first.

    Overlapping clusters have uncertain sizes, so each also counts its neighbours' points in doubt.
    """
    if min(map(len, clusters)) >= least:
        return clusters
    clusters = sorted(clusters, key=len)
    means, kept = _means(sampler, clusters), dict(enumerate(clusters))

    def in_doubt(j: int) -> int:
        steps, count = means[j] - means, 0
        squares = squared_norms(steps)
        for other in np.argsort(squares, kind="stable")[1 : 1 + NEIGHBOURS].tolist():
            for block in blocks(len(clusters[other]) if other in kept else 0, means.shape[1]):
                along = (sampler.read(clusters[other][block]) - means[other]) @ steps[other]
                count += int(np.count_nonzero(along > IN_DOUBT * squares[other]))
        return count

    for j in range(len(clusters)):
        size = len(kept[j])
        if size < least and len(kept) > 1 and (size < LEEWAY * least or size + in_doubt(j) < least):
            _share_out(sampler, kept.pop(j), kept, means, run)
    return list(kept.values())


def at_most(sampler: Sampler, clusters: list[Indices], most: int) -> list[Indices]:
    """Merge the pairs that add least to the k-means cost, until `most` clusters are left."""
    means, kept = _means(sampler, clusters), dict(enumerate(clusters))
    sizes = np.array([len(rows) for rows in clusters])

    def ward(j: int) -> Floats:
        costs: Floats = squared_norms(means - means[j]) * sizes * sizes[j] / (sizes + sizes[j])
        costs[sizes == 0] = costs[j] = np.inf
        return costs

    # A merged cluster is no closer to a third than its nearer part was, so few partners change each time.
    partners, cheapest, stale = np.empty(len(sizes), np.int64), np.empty(len(sizes)), list(kept)
    while len(kept) > most:
        for j in stale:
            partners[j] = (costs := ward(j)).argmin()
            cheapest[j] = costs[partners[j]]
        a = int(cheapest.argmin())
        b = int(partners[a])
        kept[a] = _union(kept[a], kept.pop(b))
        means[a] = np.average(means[[a, b]], axis=0, weights=sizes[[a, b]])
        sizes[a], sizes[b], cheapest[b] = len(kept[a]), 0, np.inf
        stale = np.flatnonzero(((partners == a) | (partners == b)) & (sizes > 0)).tolist()
    return list(kept.values())
