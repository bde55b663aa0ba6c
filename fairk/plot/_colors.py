"""Colours for clusters, such that neighbours differ."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.colors import to_rgba_array
from scipy.sparse import coo_array
from scipy.spatial import Delaunay

from fairk._types import Array, Indices

# None is red, which is the new centres', nor grey, which is for those who reach no centre.
PALETTE = to_rgba_array(
    [
        "#3b75af",
        "#e6a532",
        "#3a9e5f",
        "#9467bd",
        "#4cc3d9",
        "#8c613c",
        "#a6c437",
        "#e39ad0",
        "#1d6b6b",
        "#9fb0f0",
    ]
)
FRAME = [[-2, -2], [-2, 3], [3, -2], [3, 3]]  # round the unit square, so that a line of places triangulates
MOST_COMPARED = 5000  # points
ALIKE = 0.3  # the distance in RGB within which two colours are easily confused
SAME = 1000  # times as bad as two that are alike, is one colour on both sides of a border


def cluster_colors(points: Array, labels: Indices, centers: Array) -> Array:
    """Each point's colour, by greedy graph colouring of the clusters: a heuristic. If few, all differ."""
    count, step = len(centers), 1 + len(points) // MOST_COMPARED
    compared = np.flatnonzero(labels >= 0)[::step]
    touching = _contacts(points[compared], labels[compared], count) + _contacts(
        centers, np.arange(count), count
    )
    touching = (touching + touching.T).tocsr()
    apart = np.linalg.norm(PALETTE[:, None] - PALETTE, axis=2)
    likeness = np.exp(-np.square(apart / ALIKE)) + SAME * np.eye(len(PALETTE))
    chosen, used = np.full(count, -1), np.zeros(len(PALETTE))
    for center in np.argsort(-np.diff(touching.indptr), kind="stable"):
        span = slice(touching.indptr[center], touching.indptr[center + 1])
        theirs, contact = chosen[touching.indices[span]], touching.data[span]
        clash = contact[theirs >= 0] @ likeness[theirs[theirs >= 0]]
        if count <= len(PALETTE):
            clash[used > 0] = np.inf
        chosen[center] = np.argmin(clash + 1e-3 * used)
        used[chosen[center]] += 1
    return np.asarray(np.vstack([PALETTE[chosen], [0.8, 0.8, 0.8, 1]])[labels])


def _contacts(places: Array, labels: Indices, count: int) -> Any:
    """For each two clusters, how many edges of the places' Delaunay triangulation join them."""
    if len(places) < 2:
        return coo_array((count, count))
    scaled = (places - places.min(axis=0)) / (np.ptp(places, axis=0).max() or 1)
    corners = np.append(labels, [-1] * len(FRAME))[Delaunay(np.vstack([scaled, FRAME])).simplices]
    ours, theirs = corners.ravel(), np.roll(corners, 1, axis=1).ravel()
    differ = (ours != theirs) & (ours >= 0) & (theirs >= 0)
    return coo_array((np.ones(differ.sum()), (ours[differ], theirs[differ])), (count, count))
