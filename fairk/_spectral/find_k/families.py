"""Clusters above pieces that are only families of near-copies, as in embeddings of text.

Such clusters are far from round, so they are found on the graph that links each sampled point to its nearest
others: the pieces merge by their links, and then each point goes where its neighbours are.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from fairk._core.spectral.linkage import cheapest_merges, cut_scores
from fairk._spectral import settings
from fairk._spectral.find_k.routing import Nearest, Router
from fairk._spectral.find_k.tree import Moments, cut
from fairk._spectral.labels import groups_of, labels_of
from fairk._spectral.linear import blocks, squared_norms
from fairk._spectral.sampler import Sampler
from fairk._types import Floats, Indices


def _neighbor_graphs(points: Floats, counts: tuple[int, ...]) -> list[Any]:
    """For each count, largest first, a sparse table of each point's nearest, itself among them."""
    from scipy.sparse import csr_array

    halves, n = squared_norms(points) / 2, len(points)
    cells: list[list[Indices]] = [[] for _ in counts]
    for block in blocks(n, n):
        keys = halves - points[block] @ points.T  # in the order of the distances
        nearest = keys
        for count, found in zip(counts, cells, strict=True):
            nearest = np.partition(nearest, count - 1, axis=1)[:, :count]
            found.append(np.flatnonzero(keys <= nearest[:, -1:]) + block.start * n)
    return [
        csr_array((np.ones(len(flat)), flat % n, np.searchsorted(flat, n * np.arange(n + 1))), shape=(n, n))
        for flat in map(np.concatenate, cells)
    ]


def _indicators(labels: Indices) -> Floats:
    table: Floats = np.equal.outer(labels, np.arange(labels.max() + 1)).astype(np.float64)
    return table


def clusters_of_families(
    sampler: Sampler, router: Router, pieces: list[Indices], moments: Moments
) -> list[Indices] | None:
    """The clusters that the pieces form, or None if no coarser level separates the points better."""
    rows, everyone = sampler.choose(sampler.rows, settings.GRAPH_SAMPLE), labels_of(pieces)
    sample = sampler.read(rows)
    root = math.ceil(len(rows) / math.sqrt(len(sampler.rows)))  # the sampled points among √n rows
    sampled, own = np.unique(everyone[rows], return_inverse=True)
    moments = Moments(*(values[sampled] for values in moments))
    linked, voters = _neighbor_graphs(sample, (min(len(rows), settings.LINKS_PER_ROOT * root), root))
    k = len(sampled)
    ends = np.repeat(own * k, np.diff(linked.indptr)) + own[linked.indices]
    links = np.bincount(ends, minlength=k * k).reshape(k, k).astype(np.float64)
    merges = cheapest_merges(moments, np.zeros(k, np.int64), links, router.run)
    silhouettes, scores = cut_scores(moments, merges, router.run)
    are_distinct = silhouettes[-1] >= max(silhouettes.max(), settings.LEAST_SILHOUETTE)
    if are_distinct or scores.max() <= max(scores[-1], 0):
        return None
    # The top of the curve is flat, so its middle is a steadier choice than its highest point.
    excess = np.maximum(scores - settings.RIVAL_SCORE * scores.max(), 0).cumsum()
    labels = cut(merges, int(np.searchsorted(excess, excess[-1] / 2)))[own]
    for _ in range(settings.VOTES):
        votes = voters @ _indicators(labels)
        labels = (votes - votes.mean(axis=0)).argmax(axis=1)  # or large clusters would swallow small ones
    # Any row follows the nearest sampled point of its piece, or of all if the sample missed that piece.
    projection = sampler.projection(sample, settings.MANY_AXES)
    points = projection.apply(sample)
    for j, piece in enumerate(pieces):
        guides = sampled[own] == j if j in sampled else slice(None)
        rule = Nearest(points[guides], labels[guides], projection)
        for label, part in router.divide(piece, rule).items():
            everyone[part] = label
    return groups_of(everyone)
