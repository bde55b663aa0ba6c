"""Which level of the tree is the answer, and which others the data supports.

The finest level is the answer, unless the search has gone down to families of near-copies, as in text.
Like the condition of no large sub-cluster, this overlooks what has under √n points and is not separated.
"""

from __future__ import annotations

import math
from itertools import compress
from typing import NamedTuple

import numpy as np

from fairk._core.runtime.control import Run
from fairk._core.spectral.centering import centered_clusters
from fairk._core.spectral.linkage import cheapest_merges, cut_scores
from fairk._spectral import settings
from fairk._spectral.conditions.boundaries import BoundaryFinder, ClusterSample, compare_samples
from fairk._spectral.conditions.nice import nearest_others
from fairk._spectral.find_k.cleaning import CleaningSampler
from fairk._spectral.find_k.families import clusters_of_families
from fairk._spectral.find_k.routing import Router
from fairk._spectral.find_k.shapes import unstretched, with_shapes
from fairk._spectral.find_k.tree import Moments
from fairk._spectral.labels import groups_of, labels_of
from fairk._spectral.linear import spread, squared_norms, squared_spectral_norms
from fairk._spectral.sampler import Sampler
from fairk._types import Array, Floats, Indices


class Level(NamedTuple):
    """The clusters that are given as the answer."""

    clusters: list[Indices]
    curved: Array  # for each row, whether its cluster is a shape that is not convex
    is_above_families: bool = False


def _moments(sampler: CleaningSampler, finder: BoundaryFinder, clusters: list[Indices]) -> Moments:
    samples = finder.samples(clusters)
    return Moments(
        sizes=np.array([sampler.weight(rows) for rows in clusters], np.float64),
        means=np.array([sample.mean for sample in samples]),
        variances=np.array([sample.variance for sample in samples]),
    )


def _joined(clusters: list[Indices], labels: Indices) -> list[Indices]:
    """The union of the clusters of each label."""
    return [np.sort(np.concatenate([clusters[j] for j in group])) for group in groups_of(labels)]


def _are_crowded(samples: list[ClusterSample]) -> bool:
    """Whether many of the clusters are not separated from the nearest other."""
    clouds = [sample.points for sample in samples]
    points, sizes = unstretched(np.concatenate(clouds), clouds), [len(cloud) for cloud in clouds]
    means, offsets = centered_clusters(points, np.split(np.arange(len(points)), np.cumsum(sizes)[:-1]))
    crowded = nearest_others(means) < settings.SEPARATED * np.sqrt(squared_spectral_norms(offsets) / sizes)
    return bool(crowded.mean() >= settings.CROWDED_SHARE)


def _is_part_of(sampler: Sampler, small: ClusterSample, host: ClusterSample, are_common: bool) -> bool:
    """Whether a small cluster belongs to a larger one, by the distance between their means and by the gap."""
    # A long cluster reaches far to its sides too. Copies of a typical point in it would have a gap of √(2d).
    widest_gap = math.sqrt(2 * len(host.mean)) + settings.SMALL_SEPARATION
    if settings.UNLIKE_VARIANCE * small.variance < host.variance:
        # Near-copies of one of the host's points. In any dimension, most lie within 2σ of this radius.
        reach = math.sqrt(host.variance - small.variance) + 2 * spread(host.points)
    elif small.variance > settings.UNLIKE_VARIANCE * host.variance:  # a patch of noise
        reach = settings.SMALL_SEPARATION * spread(small.points)
        widest_gap = max(widest_gap, settings.REMOTE_GAP)
    else:
        reach = 0 if are_common else settings.SEPARATED * spread(host.points)
    if np.linalg.norm(small.mean - host.mean) >= reach:
        return False
    return compare_samples(sampler, small.points, host.points).gap < widest_gap


def _hosts(
    sampler: Sampler,
    samples: list[ClusterSample],
    sizes: Floats,
    small: Array,
    convex: Array,
    are_common: bool,
) -> Indices:
    """Each cluster's own index, or that of the larger convex cluster which a small one is part of.

    Where small clusters `are_common`, they are not taken for parts of each other.
    """
    labels, means = np.arange(len(samples)), np.array([sample.mean for sample in samples])
    for j in sorted(np.flatnonzero(small & convex), key=lambda j: -sizes[j]):
        larger = np.flatnonzero(convex & (~small if are_common else sizes > sizes[j]))
        if len(larger):
            host = larger[squared_norms(means[larger] - means[j]).argmin()]
            if _is_part_of(sampler, samples[j], samples[host], are_common):
                labels[j] = labels[host]
    return labels


def chosen_level(
    sampler: CleaningSampler, router: Router, finder: BoundaryFinder, pieces: list[Indices]
) -> Level:
    """The clusters above the pieces if those are families of near-copies; else pieces and whole shapes."""
    clusters, curved = with_shapes(sampler, router, pieces)
    n = sampler.effective_size()
    sizes = np.array([sampler.weight(rows) for rows in clusters]) * n / len(sampler.rows)
    small = sizes < math.sqrt(n)
    if not small.any():
        return Level(clusters, curved)
    samples, convex = finder.samples(clusters), ~curved[[rows[0] for rows in clusters]]
    are_common = small.sum() > 1 and sizes[small].sum() >= settings.FAMILY_WEIGHT * n
    if are_common and convex.sum() > 1 and _are_crowded(list(compress(samples, convex))):
        above = clusters_of_families(sampler, router, pieces, _moments(sampler, finder, pieces))
        if above is not None:
            return Level(above, np.zeros_like(curved), is_above_families=True)
    return Level(_joined(clusters, _hosts(sampler, samples, sizes, small, convex, are_common)), curved)


def leaves_of(pieces: list[Indices], clusters: list[Indices], min_size: float) -> Indices:
    """Each row's leaf: its piece within its cluster. A piece that barely enters one goes with its largest."""
    leaves = labels_of(pieces)
    for j, rows in enumerate(clusters):
        sizes = np.bincount(leaves[rows])
        leaves[rows] = j * len(pieces) + np.where(
            sizes[leaves[rows]] < min_size, sizes.argmax(), leaves[rows]
        )
    return leaves


def _peaks(curve: Floats) -> list[int]:
    """The positions of a curve's few highest peaks, if they are positive and nearly as high as the first."""
    padded = np.r_[-np.inf, curve, -np.inf]
    high = curve > settings.RIVAL_SCORE * curve.max()
    peaks = np.flatnonzero(high & (curve > padded[:-2]) & (curve >= padded[2:])).tolist()
    return sorted(peaks, key=lambda k: -curve[k])[: settings.MOST_RIVALS]


def tree_through(
    sampler: CleaningSampler, finder: BoundaryFinder, leaves: list[Indices], level: Level, run: Run
) -> tuple[Indices, set[int]]:
    """The merges from the leaves up, of which the level's clusters are one cut, and the supported levels."""
    moments, k = _moments(sampler, finder, leaves), len(level.clusters)
    merges = cheapest_merges(moments, labels_of(level.clusters)[[rows[0] for rows in leaves]], None, run)
    silhouettes, scores = cut_scores(moments, merges, run)
    # Between the clusters and their pieces, only a tree of families has levels: a shape can be cut anywhere.
    peaks = _peaks(scores) if level.is_above_families else _peaks(silhouettes[: k + 1])
    return merges, {k, len(leaves), *peaks}
