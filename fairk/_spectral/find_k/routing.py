"""How a point gets its label: by the same rules that divided the searched points.

The search only ever divides a set of rows by a rule, or unites sets. So the rows fall into *cells* that no
rule has parted, every cluster is a union of cells, and replaying the divisions gives the cell of any point.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairk._core.runtime.control import Run
from fairk._core.spectral.mixture import likeliest
from fairk._input.data import Data
from fairk._spectral.labels import groups_of, rows_by_label
from fairk._spectral.linear import blocks, squared_norms
from fairk._spectral.sampler import Projection
from fairk._types import Floats, Indices


class Likeliest(NamedTuple):
    """The likeliest component of a mixture, on a projection."""

    projection: Projection
    components: tuple[Floats, Floats, Floats]  # their means, whiteners and multipliers

    def choose(self, points: Floats, run: Run) -> Indices:
        return likeliest(*self.components, self.projection.apply(points), run)[:, 0]


class Nearest(NamedTuple):
    """The label of the nearest guide. With a projection, the guides are given on it."""

    guides: Floats
    labels: Indices
    projection: Projection | None = None

    def choose(self, points: Floats, run: Run) -> Indices:
        points = points if self.projection is None else self.projection.apply(points)
        return self.labels[Data.euclidean(points).labels(self.guides, run)]


class Beyond(NamedTuple):
    """1 outside a ball, and 0 within it."""

    center: Floats
    squared_radius: float

    def choose(self, points: Floats, run: Run) -> Indices:
        return (squared_norms(points - self.center) > self.squared_radius).astype(np.int64)


Rule = Likeliest | Nearest | Beyond


class Division(NamedTuple):
    """The points of some cells, divided into new ones."""

    sources: Indices  # ascending
    rule: Rule
    targets: Indices  # the new cell for each source and choice. The last column is for any higher choice


def choices(rule: Rule, points: Floats, rows: Indices, run: Run) -> Indices:
    """What the rule chooses for each of the rows."""
    parts = blocks(len(rows), points.shape[1])
    return np.concatenate([rule.choose(points.take(rows[block], axis=0), run) for block in parts])


class Router:
    """Divides the searched points, and records how. `cells` has each one's cell."""

    def __init__(self, points: Floats, run: Run) -> None:
        self.points, self.run = points, run
        self.restart()

    def restart(self) -> None:
        """Forget every division."""
        self.divisions: list[Division] = []
        self.cells, self.cell_count = np.zeros(len(self.points), np.int64), 1

    def divide(self, rows: Indices, rule: Rule) -> dict[int, Indices]:
        """The rows for each choice that the rule makes among them. They must be a union of cells.

        If no row of its cell made a new point's choice, it will go with rows of another cell that did, or
        else with the commonest choice.
        """
        chosen = choices(rule, self.points, rows, self.run)
        sources = np.flatnonzero(np.bincount(self.cells[rows]))
        origins, width = np.searchsorted(sources, self.cells[rows]), int(chosen.max()) + 2
        counts = np.bincount(origins * width + chosen, minlength=len(sources) * width).reshape(-1, width)
        targets = self.cell_count - 1 + np.cumsum(counts > 0).reshape(-1, width)
        self.cell_count = int(targets[-1, -1]) + 1
        usual, totals = targets[counts.argmax(axis=0), np.arange(width)], counts.sum(axis=0)
        usual[totals == 0] = usual[totals.argmax()]
        self.divisions.append(Division(sources, rule, np.where(counts > 0, targets, usual)))
        self.cells[rows] = targets[origins, chosen]
        return {j: rows[part] for j, part in enumerate(rows_by_label(chosen, width)) if len(part)}

    def by_nearest(self, means: Floats) -> list[Indices]:
        """All the rows, divided afresh by their nearest mean."""
        self.restart()
        return list(self.divide(np.arange(len(self.points)), Nearest(means, np.arange(len(means)))).values())


def cells_of(points: Floats, divisions: Sequence[Division], run: Run) -> Indices:
    """The cell of each point."""
    cells, members = np.zeros(len(points), np.int64), {0: np.arange(len(points))}
    for sources, rule, targets in divisions:
        if parts := [members.pop(cell) for cell in sources.tolist() if cell in members]:
            rows = np.concatenate(parts)
            chosen = np.minimum(choices(rule, points, rows, run), targets.shape[1] - 1)
            cells[rows] = found = targets[np.searchsorted(sources, cells[rows]), chosen]
            members |= {int(found[part[0]]): rows[part] for part in groups_of(found - found.min())}
    return cells
