"""Samples of the points, cleared of what would pass for clusters: grids, repeated rows and lone outliers."""

from __future__ import annotations

import numpy as np

from fairk._spectral.linear import blocks, middle_of, origin_and_unit, principal_axes, squared_norms
from fairk._spectral.ties import FEW_PLACES, grids_in, repeats_in
from fairk._types import Array, Floats, Indices

SAMPLE = 1000  # the rows that stand for one cluster
GRID_ROWS = 2000
OUTLYING = 5.0  # how many times farther out than all the rest an outlier lies
BODY = 6.0  # times the median distance from the middle: a log-concave cloud has few points beyond it
POINTS_PER_AXIS = 12


class Sampler:
    """Draws from the rows of X, about an origin among them and in units that keep every square in range."""

    def __init__(self, X: Array, least: int, rng: np.random.Generator) -> None:
        """`least` is the fewest points that make a cluster."""
        self.X, self.least, self.rng = X, least, rng
        self.rows = np.arange(len(X))
        self.origin, self.unit = origin_and_unit(X)

    def choose(self, rows: Indices, size: int) -> Indices:
        return rows if len(rows) <= size else np.sort(self.rng.choice(rows, size, replace=False))

    def read(self, rows: Indices) -> Floats:
        points: Floats = np.subtract(self.X[rows], self.origin, order="C")
        points /= self.unit
        return points

    def squares(self, rows: Indices, center: Floats) -> Floats:
        """The rows' squared distances to a centre."""
        parts = blocks(len(rows), len(center))
        return np.concatenate([squared_norms(self.read(rows[block]) - center) for block in parts])

    def draw(self, rows: Indices, size: int) -> Floats:
        """At most `size` of the rows."""
        return self.read(self.choose(rows, size))

    def body(self, rows: Indices) -> Floats:
        """A sample to measure a cluster's place and spread by."""
        return self.draw(rows, SAMPLE)

    def view(self, points: Floats, most_axes: int) -> tuple[Floats, Floats]:
        """A centre and leading axes, scaled so that the points have a spread of 1 along the first."""
        center = points[0] + (points - points[0]).mean(axis=0)
        points = points - center
        axes = principal_axes(points, min(most_axes, max(2, len(points) // POINTS_PER_AXIS)), self.rng)
        return center, axes / (points @ axes[:, 0]).std() if axes.size else axes


class ClearingSampler(Sampler):
    """Its samples have values on a grid spread over their cells, copies thinned, and no lone outlier."""

    def __init__(self, X: Array, least: int, rng: np.random.Generator) -> None:
        super().__init__(X, least, rng)
        points = self.read(self.choose(self.rows, GRID_ROWS))
        self.steps, self.uneven = grids_in(points)
        self.few_places = FEW_PLACES
        repeats = repeats_in(points, rng)
        if repeats and (len(repeats.places) > FEW_PLACES or repeats.form_a_histogram(least)):
            if repeats.spacing(rng) > 2 * np.linalg.norm(self.steps):
                self.steps[:] = 0  # a grid much finer than the spacing of the rows does not explain them
            if np.median(repeats.counts) > 1:
                self.few_places = 0  # copies are the rule here, so a small cluster of them is thinned too

    def _offsets(self, points: Floats) -> Floats:
        """From each value to a random place in its cell."""
        shares = self.rng.random((len(points), len(self.steps)))
        offsets: Floats = self.steps * (shares - 0.5)
        for column, grid in self.uneven.items():
            offsets[:, column] = grid.offsets(points[:, column], shares[:, column])
        return offsets

    def draw(self, rows: Indices, size: int) -> Floats:
        points = super().draw(rows, size)
        middle = middle_of(points)
        offsets = self._offsets(points) if self.steps.any() else 0
        points -= middle
        points += offsets
        if (repeats := repeats_in(points, self.rng)) and len(repeats.places) > self.few_places:
            points = repeats.thinned(self.rng)
        squares = squared_norms(points)
        farthest = np.sort(squares)[-min(self.least, (len(points) + 1) // 2) :]
        leaps = np.flatnonzero(farthest[1:] > OUTLYING**2 * farthest[:-1])
        return middle + (points[squares <= farthest[leaps[0]]] if len(leaps) else points)

    def body(self, rows: Indices) -> Floats:
        """Without a heavy tail, whose spread would hide the gap to the next cluster."""
        points = super().body(rows)
        squares = squared_norms(points - middle_of(points))
        return points[squares <= BODY**2 * np.median(squares)]
