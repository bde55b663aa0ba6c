"""The distances from k centres to n points: held as a table, or worked out a few centres at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from fairk._balance import settings
from fairk._core.runtime.control import Run
from fairk._input.data import Data
from fairk._types import Array, Floats, Indices


class Distances:
    """`block` gives the (centres, n) distances from a run of centres. `table` is all of them, if held."""

    table: Floats | None = None

    def __init__(self, k: int, n: int, block: Callable[[slice], Floats]) -> None:
        self.k, self.n, self._block = k, n, block

    @staticmethod
    def held(table: Floats) -> Distances:
        distances = Distances(len(table), table.shape[1], table.__getitem__)
        distances.table = table
        return distances

    @staticmethod
    def between(
        points: Data, centers: Array, run: Run, hold: bool, far: float = np.inf, scales: Floats | None = None
    ) -> Distances:
        """`far` stands for a distance that is out of reach. Any `scales` multiply each point's."""
        measured = _Measured(points, centers, run, far, scales)
        return Distances.held(measured._block(slice(None))) if hold else measured

    @property
    def _step(self) -> int:
        return max(
            1 if self.table is not None else settings.FEWEST_IN_BLOCK, settings.BLOCK_ENTRIES // self.n
        )

    def blocks(self) -> Iterator[tuple[Indices, Floats]]:
        """Some centres and their distances, in turn. Blocks are small enough not to hold up Ctrl-C."""
        step = self._step
        for start in range(0, self.k, step):
            yield np.arange(start, min(start + step, self.k)), self._block(slice(start, start + step))

    def rows(self) -> Iterator[tuple[int, Floats]]:
        for centers, block in self.blocks():
            yield from zip(centers.tolist(), block, strict=True)

    def mapped(self, change: Callable[[Indices, Floats], Floats]) -> Distances:
        """These distances with each of the `blocks` changed."""
        if self.table is None:
            return Distances(self.k, self.n, lambda part: change(np.arange(self.k)[part], self._block(part)))
        table = np.empty_like(self.table)
        for centers, block in self.blocks():
            table[centers[0] : centers[-1] + 1] = change(centers, block)
        return Distances.held(table)

    def with_last_center(self, length: float) -> Distances:
        """These distances, and one more centre that is at this length from every point."""

        def block(part: slice) -> Floats:
            start, stop, _ = part.indices(self.k + 1)
            own = [self._block(slice(start, min(stop, self.k)))] if start < self.k else []
            return np.vstack([*own, np.full((int(stop > self.k), self.n), length)])

        return (
            Distances(self.k + 1, self.n, block) if self.table is None else Distances.held(block(slice(None)))
        )

    def assigned(self, labels: Array) -> Floats:
        """Each point's distance to its centre. Several rows of labels give as many rows."""
        points = np.broadcast_to(np.arange(self.n), labels.shape)
        if self.table is not None:
            return self.table[labels, points]
        found = np.empty(labels.shape)
        for centers, block in self.blocks():
            here = (labels >= centers[0]) & (labels <= centers[-1])
            found[here] = block[labels[here] - centers[0], points[here]]
        return found

    @cached_property
    def nearest(self) -> Floats:
        """Each point's distance to its nearest centre."""
        least = np.full(self.n, np.inf)
        for _, block in self.blocks():
            np.minimum(least, block.min(axis=0), out=least)
        return least

    def nearest_centers(self) -> Indices:
        """Which that is: the earliest, on a tie."""
        labels, least = np.zeros(self.n, np.int64), np.full(self.n, np.inf)
        for center, row in self.rows():
            labels[row < least] = center
            np.minimum(least, row, out=least)
        return labels

    def of_points(self, rows: Indices) -> Distances:
        if self.table is not None:
            return Distances.held(self.table.take(rows, axis=1))
        return Distances(self.k, len(rows), lambda part: self._columns(part, rows))

    def _columns(self, part: slice, rows: Indices) -> Floats:
        """Some columns of a block that would be too large whole."""
        start, stop, _ = part.indices(self.k)
        parts = (slice(first, min(first + self._step, stop)) for first in range(start, stop, self._step))
        return np.vstack([self._block(each).take(rows, axis=1) for each in parts])

    def of_some_points(self) -> Floats:
        """The table of a sample of the points."""
        size = min(settings.MEDIAN_SAMPLE, 1 + settings.BLOCK_ENTRIES // self.k)
        return self.of_points(np.arange(0, self.n, 1 + self.n // size))._block(slice(None))

    def largest_under(self, limit: float) -> float:
        """The largest distance under `limit`, or 0."""
        return max(float(block.max(where=block < limit, initial=0)) for _, block in self.blocks())


class _Measured(Distances):
    """Distances that the data gives as they are needed, which is often not in whole blocks."""

    def __init__(self, points: Data, centers: Array, run: Run, far: float, scales: Floats | None) -> None:
        self.points, self.centers, self.run, self.far, self.scales = points, centers, run, far, scales
        self.k, self.n = len(centers), points.n_points

    def _block(self, part: slice) -> Floats:
        return self._adjusted(self.points.table(self.centers[part], self.run))

    def _adjusted(self, distances: Floats, rows: Indices | slice = slice(None)) -> Floats:
        if self.scales is not None:
            distances *= self.scales[rows]
        if self.points.is_matrix and self.far < np.inf:
            distances[distances == np.inf] = self.far
        return distances

    def assigned(self, labels: Array) -> Floats:
        rows = [
            self.points.assigned(self.centers, np.ascontiguousarray(row, np.int64))
            for row in np.atleast_2d(labels)
        ]
        return self._adjusted(np.reshape(rows, labels.shape))

    @cached_property
    def _nearest(self) -> tuple[Indices, Floats]:
        labels, distances = self.points.nearest(self.centers, self.run)
        return np.maximum(labels, 0), self._adjusted(distances)

    @cached_property
    def nearest(self) -> Floats:
        return self._nearest[1]

    def nearest_centers(self) -> Indices:
        return self._nearest[0]

    def of_points(self, rows: Indices) -> Distances:
        if self.points.is_matrix and self.points.sparse is None:  # its rows are too wide to copy
            return Distances(
                self.k,
                len(rows),
                lambda part: self._adjusted(self.points.block(self.centers[part], rows, self.run), rows),
            )
        scales = None if self.scales is None else self.scales[rows]
        return _Measured(self.points.subset(rows), self.centers, self.run, self.far, scales)
