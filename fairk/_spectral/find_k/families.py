"""Clusters above pieces that are only families of near-copies, as in embeddings of text.

Such clusters are far from round, so they are found on the graph that links each sampled point to its nearest
others: the pieces merge by their links, and then each point goes where its neighbours are.
"""

from __future__ import annotations

import math

import numpy as np

from fairk._core.runtime.control import Run
from fairk._input.data import Data
from fairk._spectral import settings
from fairk._spectral.find_k.postprocessing import nearest_means
from fairk._spectral.find_k.tree import Moments, cheapest_merges, cut, cut_scores
from fairk._spectral.labels import labels_of, rows_by_label
from fairk._spectral.linear import blocks, smallest
from fairk._spectral.sampler import Sampler
from fairk._types import Floats, Indices


class LinkedMoments(Moments):
    """Clusters that merge by their links over the product of their degrees, and by Ward's cost if unlinked.

    This is the linkage of Bonald et al., "Hierarchical graph clustering using node pair sampling" (2018).
    """

    def __init__(self, moments: Moments, links: Floats) -> None:
        super().__init__(moments.sizes, moments.means, moments.variances)
        self.links, self.degrees = links + links.T, links.sum(axis=0) + links.sum(axis=1)

    def costs(self, j: int, others: Indices) -> Floats:
        strengths = self.links[j, others] / (self.degrees[j] * self.degrees[others])
        return np.where(strengths > 0, -strengths, super().costs(j, others))

    def merge(self, a: int, b: int) -> None:
        super().merge(a, b)
        self.links[a] += self.links[b]
        self.links[:, a] += self.links[:, b]
        self.degrees[a] += self.degrees[b]


def _nearest_neighbors(points: Floats, count: int, run: Run) -> Indices:
    """For each point, the positions of the `count` nearest, closest first. It is among them itself."""
    data, nearest = Data.euclidean(points), []
    for block in blocks(len(points), len(points)):
        for distances in data.table(points[block], run):
            near = smallest(distances, count)
            nearest.append(near[np.argsort(distances[near], kind="stable")])
    return np.array(nearest)


def _counts(owners: Indices, labels: Indices) -> Floats:
    """How often each label occurs in the rows of `labels` that each owner has."""
    shape = (owners.max() + 1, labels.max() + 1)
    cells = np.bincount((owners[:, None] * shape[1] + labels).ravel(), minlength=shape[0] * shape[1])
    return cells.reshape(shape).astype(np.float64)


def clusters_of_families(
    sampler: Sampler, pieces: list[Indices], moments: Moments, run: Run
) -> list[Indices] | None:
    """The clusters that the pieces form, or None if no coarser level separates the points better."""
    rows = sampler.choose(sampler.rows, settings.GRAPH_SAMPLE)
    sample = sampler.read(rows)
    root = math.ceil(len(rows) / math.sqrt(len(sampler.rows)))  # the sampled points among √n rows
    sampled, labels = np.unique(labels_of(pieces)[rows], return_inverse=True)
    moments = Moments(moments.sizes[sampled], moments.means[sampled], moments.variances[sampled])
    nearest = _nearest_neighbors(sample, min(len(rows), settings.LINKS_PER_ROOT * root), run)
    merges = cheapest_merges(LinkedMoments(moments, _counts(labels, labels[nearest])))
    silhouettes, scores = cut_scores(moments, merges)
    are_distinct = silhouettes[-1] >= max(silhouettes.max(), settings.LEAST_SILHOUETTE)
    if are_distinct or scores.max() <= max(scores[-1], 0):
        return None
    # The top of the curve is flat, so its middle is a steadier choice than its highest point.
    excess = np.maximum(scores - settings.RIVAL_SCORE * scores.max(), 0).cumsum()
    labels = cut(merges, int(np.searchsorted(excess, excess[-1] / 2)))[labels]
    for _ in range(settings.VOTES):
        votes = _counts(np.arange(len(rows)), labels[nearest[:, :root]])
        labels = (votes - votes.mean(axis=0)).argmax(axis=1)  # or large clusters would swallow small ones
    if len(rows) < len(sampler.rows):
        labels = labels[nearest_means(sampler, sampler.rows, sample, run)]
    return [cluster for cluster in rows_by_label(labels, labels.max() + 1) if len(cluster)]
