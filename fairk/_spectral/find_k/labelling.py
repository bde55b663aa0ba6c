"""The passes over all the rows of X, a block at a time: their labels, and then the clusters' means."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fairk._core.runtime.control import Run
from fairk._core.spectral.centering import add_offsets
from fairk._input.points import Table
from fairk._spectral import settings
from fairk._spectral.find_k.routing import Division, Router, cells_of
from fairk._spectral.find_k.space import Space
from fairk._spectral.labels import groups_of
from fairk._spectral.linear import blocks, smallest
from fairk._types import Array, Floats, Indices


class Labeller(NamedTuple):
    """All that it takes to label a row."""

    space: Space
    divisions: tuple[Division, ...]
    cell_labels: Indices

    def labels(self, rows: Array, run: Run) -> Indices:
        """The label of each checked row."""
        # Each block pays for every division, so even a wide table's blocks hold many rows.
        step = max(settings.FEWEST_SEARCHED, settings.BLOCK_ENTRIES // rows.shape[1])
        parts = (self.space.points(rows[start : start + step]) for start in range(0, len(rows), step))
        return np.concatenate([self.cell_labels[cells_of(points, self.divisions, run)] for points in parts])


def label_leaves(
    table: Table, space: Space, searched: Indices, router: Router, leaves: Indices
) -> tuple[Indices, Indices]:
    """The leaf of each cell and of each row of X, given those of the `searched` rows.

    The leaves are numbered afresh, in order of first appearance.
    """
    cells = router.cells
    if len(searched) < len(table.rows):
        labeller = Labeller(space, tuple(router.divisions), np.arange(router.cell_count))
        cells = labeller.labels(table.rows, router.run)
        cells[searched] = router.cells  # so that rounding empties no leaf
    leaf_of_cell = np.full(router.cell_count, leaves[0])
    leaf_of_cell[router.cells] = leaves
    leaf_of_cell = np.unique(leaf_of_cell, return_inverse=True)[1]
    firsts = np.full(leaf_of_cell.max() + 1, len(cells))
    np.minimum.at(firsts, leaf_of_cell[cells], np.arange(len(cells)))
    leaf_of_cell = np.argsort(np.argsort(firsts))[leaf_of_cell]
    return leaf_of_cell, leaf_of_cell[cells]


def centers_and_nuclei(
    table: Table, space: Space, labels: Indices, peeled: list[Indices]
) -> tuple[Floats, tuple[Indices, ...]]:
    """Each cluster's weighted mean vector, and its central rows.

    Those are its part of the first peeled subset that is mostly in it, or else the half nearest its mean.
    """
    layout, clusters = table.layout, groups_of(labels)
    weights = np.ones(len(labels)) if table.weights is None else table.weights / table.weights.max()
    totals, squares = np.bincount(labels, weights)[:, None], np.empty(len(labels))
    means = layout.vectors(table.rows[[rows[weights[rows].argmax()] for rows in clusters]]).astype(np.float64)
    unit = space.unit / layout.metric.radius
    for _ in range(2):  # the first pass finds the means, and the second measures from them
        sums = np.zeros_like(means)
        for block in blocks(*table.rows.shape):
            vectors = np.ascontiguousarray(layout.vectors(table.rows[block]))
            squares[block] = add_offsets(vectors, labels[block], weights[block], means, unit, sums)
        means += sums / totals
    nuclei: dict[int, Indices] = {}
    for rows in peeled:
        label = int(np.bincount(labels[rows]).argmax())
        nuclei.setdefault(label, rows[labels[rows] == label])
    return means, tuple(
        nuclei[label] if label in nuclei else rows[smallest(squares[rows], (len(rows) + 1) // 2)]
        for label, rows in enumerate(clusters)
    )
