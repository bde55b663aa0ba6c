"""Grouping rows by label, and labels by the pairs that join them."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from fairk._types import Indices


def rows_by_label(labels: Indices, k: int) -> list[Indices]:
    """The rows of each label from 0 to k - 1. Label -1 is left out."""
    keys = (labels + 1).astype(np.min_scalar_type(k + 1))  # short keys get a radix sort
    order, stops = np.argsort(keys, kind="stable"), np.bincount(labels + 1, minlength=k + 1).cumsum()
    return [order[start:stop] for start, stop in pairwise(stops.tolist())]


def groups_of(labels: Indices) -> list[Indices]:
    """The rows of each label that occurs. None may be negative."""
    return [rows for rows in rows_by_label(labels, labels.max() + 1) if len(rows)]


def labels_of(clusters: list[Indices]) -> Indices:
    """Each row's cluster, for clusters that share out the rows from 0 up."""
    labels = np.empty(sum(map(len, clusters)), np.int64)
    for label, rows in enumerate(clusters):
        labels[rows] = label
    return labels


def spanning_forest(pairs: Iterable[tuple[int, int]], k: int) -> tuple[list[tuple[int, int]], Indices]:
    """Kruskal's forest on k nodes from edges in order of preference: its edges, and each node's root."""
    root, forest = np.arange(k), []
    for a, b in pairs:
        if root[a] != root[b]:
            root[root == root[b]] = root[a]
            forest.append((a, b))
    return forest, root
