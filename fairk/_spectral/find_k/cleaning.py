"""Samples without what would pass for clusters: grids of rounded values, repeated rows and lone outliers."""

from __future__ import annotations

import numpy as np

from fairk._spectral import settings
from fairk._spectral.find_k.ties import grids_in, repeats_in
from fairk._spectral.linear import middle_of, squared_norms
from fairk._spectral.sampler import Sampler
from fairk._types import Array, Floats, Indices


class CleaningSampler(Sampler):
    """A Sampler whose draws have rounded values spread over their cells, copies thinned and no lone outlier.

    So the points of a draw do not match rows one for one; those of `read` do. `min_size` is the fewest points
    that make a cluster, and `steps` each column's grid step, or 0.
    """

    def __init__(self, X: Array, min_size: int, rng: np.random.Generator) -> None:
        super().__init__(X, rng)
        points = super().draw(self.rows, settings.COLUMN_SAMPLE)
        self.min_size = min_size
        self.steps, self._uneven_grids = grids_in(points)
        self._few_places = settings.FEW_PLACES  # a draw with no more distinct rows keeps its copies
        repeats = repeats_in(points, rng)
        if repeats and (len(repeats.places) > settings.FEW_PLACES or repeats.form_a_histogram(min_size)):
            if repeats.spacing(rng) > 2 * np.linalg.norm(self.steps):
                self.steps[:] = 0  # a grid much finer than the spacing of the rows does not explain them
            if np.median(repeats.counts) > 1:
                self._few_places = 0  # copies are the rule here, so a small cluster of them is thinned too

    def draw(self, rows: Indices, size: int) -> Floats:
        points = super().draw(rows, size)
        middle = middle_of(points)
        jitter = self._jitter(points) if self.steps.any() else 0
        points -= middle  # first, or a large offset would round the jitter away
        points += jitter
        repeats = repeats_in(points, self.rng)
        if repeats and len(repeats.places) > self._few_places:
            points = repeats.thinned(self.rng)
        return middle + self._without_outliers(points)

    def cluster_sample(self, rows: Indices) -> Floats:
        """Points of the cluster without its far tail, whose spread would hide the gap to the next one."""
        points = super().cluster_sample(rows)
        squares = squared_norms(points - middle_of(points))
        return points[squares <= settings.TAIL_RADIUS**2 * np.median(squares)]

    def _jitter(self, points: Floats) -> Floats:
        """The offset from each value to a random place in its grid cell."""
        shares = self.rng.random((len(points), len(self.steps)))
        offsets: Floats = self.steps * (shares - 0.5)
        for column, grid in self._uneven_grids.items():
            offsets[:, column] = grid.offsets(points[:, column], shares[:, column])
        return offsets

    def _without_outliers(self, points: Floats) -> Floats:
        """Points about their middle, less any that lie far beyond the rest and are too few for a cluster."""
        squares = squared_norms(points)
        farthest = np.sort(squares)[-min(self.min_size, (len(points) + 1) // 2) :]
        jumps = np.flatnonzero(farthest[1:] > settings.OUTLIER_FACTOR**2 * farthest[:-1])
        return points[squares <= farthest[jumps[0]]] if len(jumps) else points
