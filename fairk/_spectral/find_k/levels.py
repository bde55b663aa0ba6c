"""Which level of the tree is the answer, and which others the data supports.

The finest level is the answer, unless the search has gone down to families of near-copies, as in text.
Like the condition of no large sub-cluster, this overlooks what has under √n points and is not separated.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from fairk._core.runtime.control import Run
from fairk._spectral import settings
from fairk._spectral.conditions.boundaries import BoundaryFinder
from fairk._spectral.conditions.nice import nearest_others
from fairk._spectral.find_k.cleaning import CleaningSampler
from fairk._spectral.find_k.shapes import with_shapes
from fairk._spectral.find_k.tree import ClusterTree, Moments, cut, cut_scores, ward_merges
from fairk._spectral.labels import labels_of, rows_by_label
from fairk._spectral.linear import spread, squared_norms
from fairk._types import Array, Floats, Indices


class Level(NamedTuple):
    """The clusters that are given as the answer."""

    clusters: list[Indices]
    curved: Array  # for each row, whether its cluster is a shape that is not convex
    is_above_families: bool = False


def _moments(finder: BoundaryFinder, clusters: list[Indices]) -> Moments:
    samples = finder.samples(clusters)
    return Moments(
        sizes=np.array([len(rows) for rows in clusters], np.float64),
        means=np.array([sample.mean for sample in samples]),
        variances=np.array([sample.variance for sample in samples]),
    )


def _joined(clusters: list[Indices], labels: Indices) -> list[Indices]:
    """The union of the clusters of each label."""
    groups = rows_by_label(labels, labels.max() + 1)
    return [np.sort(np.concatenate([clusters[j] for j in group])) for group in groups if len(group)]


def _are_families(finder: BoundaryFinder, clusters: list[Indices], small: Array, convex: Array) -> bool:
    """Whether small clusters hold many of the points, and many convex clusters are not separated."""
    sizes = np.array([len(rows) for rows in clusters])
    if min(small.sum(), convex.sum()) < 2 or sizes[small].sum() < settings.FAMILY_WEIGHT * sizes.sum():
        return False
    samples = [sample for sample, kept in zip(finder.samples(clusters), convex, strict=True) if kept]
    sigmas = np.array([spread(sample.points) for sample in samples])
    crowded = nearest_others(np.array([sample.mean for sample in samples])) < settings.SEPARATED * sigmas
    return bool(crowded.mean() >= settings.CROWDED_SHARE)


def _hosts(finder: BoundaryFinder, clusters: list[Indices], small: Array, convex: Array) -> Indices:
    """Each cluster's own index, or for a small one that is no cluster, that of the nearest large convex one.

    Near-copies are tight and lie inside the large one. Noise is wide, and not separated in its own σ.
    """
    samples, labels = finder.samples(clusters), np.arange(len(clusters))
    large = np.flatnonzero(convex & ~small)
    if not len(large):
        return labels
    means = np.array([samples[j].mean for j in large])
    for j in np.flatnonzero(small & convex):
        squares = squared_norms(means - samples[j].mean)
        host = large[squares.argmin()]
        small_one, large_one = samples[j], samples[host]
        if settings.UNLIKE_VARIANCE * small_one.variance < large_one.variance:
            # In any dimension, most of a cloud lies within 2σ of its root-mean-square radius.
            reach = math.sqrt(large_one.variance) + 2 * spread(large_one.points)
        elif small_one.variance > settings.UNLIKE_VARIANCE * large_one.variance:
            reach = settings.SMALL_SEPARATION * spread(small_one.points)
        else:
            continue
        if squares.min() < reach**2:
            labels[j] = host
    return labels


def chosen_level(sampler: CleaningSampler, finder: BoundaryFinder, pieces: list[Indices], run: Run) -> Level:
    """The best cut of Ward's tree if the pieces are families of near-copies; else pieces and whole shapes."""
    clusters, curved = with_shapes(sampler, pieces, run)
    small = np.array([len(rows) ** 2 < len(curved) for rows in clusters])
    if not small.any():
        return Level(clusters, curved)
    convex = ~curved[[rows[0] for rows in clusters]]
    if _are_families(finder, clusters, small, convex):
        moments = _moments(finder, pieces)
        merges = ward_merges(moments)
        silhouettes, scores = cut_scores(moments, merges)
        if silhouettes.argmax() < len(pieces) and scores.max() > 0:
            best = _joined(pieces, cut(merges, int(scores.argmax())))
            return Level(best, np.zeros_like(curved), is_above_families=True)
    return Level(_joined(clusters, _hosts(finder, clusters, small, convex)), curved)


def _leaves(pieces: Indices, cluster: Indices, min_size: int) -> list[Indices]:
    """A cluster's rows by their piece. Those of pieces that barely enter it go with its largest."""
    labels = pieces[cluster]
    sizes = np.bincount(labels)
    if np.count_nonzero(sizes >= min_size) < 2:
        return [cluster]
    labels[sizes[labels] < min_size] = sizes.argmax()
    return [cluster[rows] for rows in rows_by_label(labels, len(sizes)) if len(rows)]


def _peaks(curve: Floats) -> list[int]:
    """The positions of a curve's positive peaks that are nearly as high as its highest."""
    padded = np.r_[-np.inf, curve, -np.inf]
    high = curve > settings.RIVAL_SCORE * curve.max()
    peaks: list[int] = np.flatnonzero(high & (curve > padded[:-2]) & (curve >= padded[2:])).tolist()
    return peaks


def tree_through(
    finder: BoundaryFinder, pieces: list[Indices], level: Level, min_size: int
) -> tuple[ClusterTree, set[int]]:
    """The tree from the pieces up, of which the level's clusters are one cut, and its supported levels."""
    piece_of, k = labels_of(pieces), len(level.clusters)
    parts = [(leaf, j) for j, rows in enumerate(level.clusters) for leaf in _leaves(piece_of, rows, min_size)]
    parts.sort(key=lambda part: part[0][0])
    leaves = [leaf for leaf, _ in parts]
    moments = _moments(finder, leaves)
    merges = ward_merges(moments, np.array([j for _, j in parts]))
    silhouettes, scores = cut_scores(moments, merges)
    # Between the clusters and their pieces, only a tree of families has levels: a shape can be cut anywhere.
    peaks = _peaks(scores) if level.is_above_families else _peaks(silhouettes[: k + 1])
    return ClusterTree(labels_of(leaves), merges), {k, len(leaves), *peaks}
