"""Samples without what would pass for clusters: discrete steps, repeated rows and lone outliers."""

from __future__ import annotations

import math

import numpy as np

from fairk._spectral import settings
from fairk._spectral.find_k.ties import discrete_step, distinct_rows, flat_layers, has_tied_column, repeats_in
from fairk._spectral.linear import mean_of, median_of, middle_of, smallest, spread, squared_norms
from fairk._spectral.sampler import Sampler, priorities
from fairk._types import Array, Floats, Indices


def _without_tail(points: Floats) -> Floats:
    squares = squared_norms(points - middle_of(points))
    return points.compress(squares <= settings.TAIL_RADIUS**2 * median_of(squares), axis=0)


class CleaningSampler(Sampler):
    """A Sampler whose draws have discrete steps blurred, copies thinned and no lone outlier.

    So the points of a draw do not match rows one for one; those of `read` do. `min_size` is the fewest points
    that make a cluster. `steps` has a row for each step that `learn_steps` has met. The `points` come already
    centred and scaled, and any `weights` are positive, with a mean of 1.
    """

    def __init__(
        self, points: Floats, weights: Floats | None, min_size: int, rng: np.random.Generator
    ) -> None:
        self.X, self.weights, self.min_size, self.rng = points, weights, min_size, rng
        self.rows = np.arange(len(points))
        self.steps: Floats = np.empty((0, points.shape[1]))
        self._restarts = 0
        self._has_copies = len(distinct_rows(points, rng)) < len(points)
        self._has_ties = has_tied_column(points)
        repeats = self._has_copies and repeats_in(super().draw(self.rows, settings.COLUMN_SAMPLE), rng)
        # Where copies are the rule, even a draw of a few distinct rows is thinned.
        self._thins_all = bool(
            repeats and np.median(repeats.counts) > 1 and not repeats.could_be_clusters(min_size)
        )

    def weight(self, rows: Indices) -> float:
        return len(rows) if self.weights is None else float(self.weights[rows].sum())

    def effective_size(self) -> int:
        """How many rows the weights are worth."""
        return len(self.choose(self.rows, len(self.rows)))

    def choose(self, rows: Indices, size: int) -> Indices:
        """At most `size` of the rows, ascending, each with a chance that follows its weight among them.

        No row stands twice, and no more stand than the weights are worth: about (Σw)² / Σw², Kish's effective
        size. Rows too few for a cluster count as no heavier than the next.
        """
        if self.weights is None:
            return super().choose(rows, size)
        weights, rank = self.weights[rows], max(len(rows) - self.min_size, 0)
        cap = np.partition(weights, rank)[rank]
        weights = np.minimum(weights, cap) / cap
        keys = priorities(weights, self.rng)
        count = np.count_nonzero(keys <= weights.sum() / (weights @ weights))
        return rows[smallest(keys, min(size, int(count)))]

    def read(self, rows: Indices) -> Floats:
        return self.X.take(rows, axis=0)

    def draw(self, rows: Indices, size: int) -> Floats:
        points = super().draw(rows, size)
        middle = middle_of(points)
        points -= middle  # first, or a large offset would round the blur away
        points = self.blurred(points)
        repeats = self._has_copies and repeats_in(points, self.rng)
        if repeats and (self._thins_all or not repeats.could_be_clusters(self.min_size)):
            points = repeats.thinned(self.rng)
        near: Floats = points.compress(self._are_near(points), axis=0)
        return middle + near

    def cluster_sample(self, rows: Indices) -> Floats:
        """Points of the cluster without its far tail, whose spread would hide the gap to the next one."""
        return _without_tail(super().cluster_sample(rows))

    def blurred(self, points: Floats) -> Floats:
        """The points with enough Gaussian noise along each known step to leave no valley there."""
        if not len(self.steps):
            return points
        return points + self.rng.normal(0, settings.STEP_BLUR, (len(points), len(self.steps))) @ self.steps

    def learn_steps(self, clusters: list[Indices]) -> bool:
        """Blur from now on each discrete step that parts clusters whose means are not separated. True if any.

        This is the one rule for discrete values: a cluster that is flat in some direction has an infinite gap
        to its neighbour there, so the two are judged by the distance between their means, in σ.
        """
        if self._restarts == settings.MOST_RESTARTS or len(clusters) < 2:
            return False
        d, known = self.X.shape[1], len(self.steps)
        # Few points are flat in many dimensions, whatever they are, unless most of those are tied columns.
        large = [j for j, rows in enumerate(clusters) if self._has_ties or len(rows) > 4 * d]
        if not large:
            return False
        samples = [Sampler.draw(self, rows, max(settings.TIE_SAMPLE, 8 * d)) for rows in clusters]
        means = np.array([mean_of(sample) for sample in samples])
        for j in large:
            squares = squared_norms(means - means[j])
            squares[j] = np.inf
            other = squares.argmin()
            if not (layers := flat_layers(samples[j], means[other])):
                continue
            first, second = _without_tail(samples[j]), _without_tail(samples[other])
            apart = np.linalg.norm(mean_of(first) - mean_of(second))
            if apart >= settings.SEPARATED * max(spread(first), spread(second)):
                continue
            everyone = Sampler.draw(self, np.concatenate(clusters), settings.CLUSTER_SAMPLE)
            step = discrete_step(layers, first, second, everyone)
            if step is None:
                continue
            missing = 1 - np.square(self.steps @ step / (step @ step)).sum()  # of the variance that it needs
            if missing > settings.LEAST_NEW_STEP:
                self.steps = np.vstack([self.steps, math.sqrt(missing) * step])
        self._restarts += len(self.steps) > known
        return len(self.steps) > known

    def ordinary(self, points: Floats) -> Indices:
        """The positions of the distinct points that are no lone outliers, from the middle outwards."""
        points = points - middle_of(points)
        rows = distinct_rows(points, self.rng)
        rows = rows[self._are_near(points[rows])]
        return rows[np.argsort(squared_norms(points[rows] - points[rows].mean(axis=0)), kind="stable")]

    def _are_near(self, points: Floats) -> Array:
        """For points about their middle, false of any that lie far beyond the rest, too few for a cluster."""
        squares = squared_norms(points)
        farthest = np.sort(squares)[-min(self.min_size, (len(points) + 1) // 2) :]
        jumps = np.flatnonzero(farthest[1:] > settings.OUTLIER_FACTOR**2 * farthest[:-1])
        near: Array = squares <= farthest[jumps[0] if len(jumps) else -1]
        return near
