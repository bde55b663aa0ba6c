"""k-means with centres anywhere: greedy k-means++, Lloyd's iteration, and moves out of its local optima.

Large inputs are explored on a weighted sample, and only the best centres found there meet all the points.
"""

from __future__ import annotations

import math
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from fairk._core.geometry.strips import Strips, spatial_order
from fairk._core.objectives.breathing import costly_points, useful_centers
from fairk._core.objectives.lloyd import lloyd_steps
from fairk._core.objectives.seeding import seed
from fairk._core.runtime.control import Run
from fairk._input.data import Data
from fairk._objectives import settings
from fairk._objectives.sampling import coreset, draw, relative_weights
from fairk._objectives.solution import Solution
from fairk._types import Floats, Indices

_COST = attrgetter("cost")


class Fit(NamedTuple):
    """Centres, and each point's nearest with its two least squared distances."""

    centers: Floats
    labels: Indices
    first: Floats
    second: Floats
    cost: float  # under relative weights


class Means:
    """The moves of k-means on one set of points, whose first `pinned` centres never move."""

    def __init__(self, data: Data, pinned: int, run: Run) -> None:
        self.data, self.pinned, self.run = data, pinned, run
        self.weights = relative_weights(data)
        self.seeding_sample: tuple[Indices, Floats] | None = None  # rows and weights; by default all

    @cached_property
    def order(self) -> Indices:
        """The points in an order that keeps neighbours together."""
        return spatial_order(self.data.geometry, np.arange(self.data.n_points), self.run)

    def fit(
        self,
        centers: Floats,
        steps: int = settings.LLOYD_STEPS,
        tolerance: float = settings.EXPLORING_TOLERANCE,
        relabel: bool = True,
    ) -> Fit:
        """Lloyd's iteration from these centres, until a step saves no more than `tolerance` of the cost.

        With no steps it only measures. Without `relabel`, one step reports on the centres that were given.
        """
        geometry, weights = self.data.geometry, None if self.data.given_weights is None else self.weights
        # A strip's shortlist holds about 2 ** d centres or more, so it pays only if k is well above that.
        order = self.order if len(centers) >= 12 << self.data.vectors.shape[1] else None
        found = lloyd_steps(
            geometry, weights, order, centers, self.pinned, steps, tolerance, relabel, self.run
        )
        return Fit(*found, float((self.weights * found[2]).sum()))

    def converge(
        self, centers: Floats, steps: int = settings.LLOYD_STEPS, tolerance: float | None = None
    ) -> Fit:
        """`fit` to a fine tolerance, moving any centre that has no points to a costly point."""
        if tolerance is None:
            tolerance = 0 if self.data.n_points <= settings.CONVERGE_FULLY else settings.FINAL_TOLERANCE
        fit = self.fit(centers, steps, tolerance)
        while fit.cost > 0:
            masses = np.bincount(fit.labels, self.weights, len(centers))
            idle = self.pinned + np.flatnonzero(masses[self.pinned :] == 0)
            if not len(idle):
                break
            costliest = np.argsort(-self.weights * fit.first, kind="stable")[: len(idle)]
            centers = fit.centers.copy()
            centers[idle[: len(costliest)]] = self.data.vectors[costliest]
            refit = self.fit(centers, steps, tolerance)
            if refit.cost >= fit.cost:
                break
            fit = refit
        return fit

    def seeds(self, fixed: Floats, k: int, count: int, rng: np.random.Generator) -> list[Floats]:
        """`count` runs of greedy k-means++. Each has fewer than k centres if they cover every point."""
        points, served = self.data.vectors, np.flatnonzero(self.weights > 0)
        rows, weights = self.seeding_sample or (served, self.weights[served])
        strips = Strips(self.data.geometry, rows, self.run, sort=k * count > 30)
        found = []
        for _ in range(count):
            given = fixed if len(fixed) else points[rows[draw(weights, 1, rng)[0]]].astype(np.float64)
            draws = rng.random((k - len(given), 2 + int(math.log(k))))
            found.append(np.concatenate([given, points[seed(strips, weights, given, draws, self.run)]]))
        return found

    def grown(self, fit: Fit, count: int, rng: np.random.Generator) -> Floats:
        """The centres, and one more in each of `count` clusters, most likely the costliest."""
        rows = costly_points(self.weights, fit.labels, fit.first, rng.random((len(fit.centers), 2)), count)
        return np.concatenate([fit.centers, self.data.vectors[rows]])

    def shrunk(self, fit: Fit, count: int) -> Floats:
        """The centres without the `count` least useful, sparing the neighbour that takes over from each."""
        kept = useful_centers(
            self.weights, fit.labels, fit.first, fit.second, fit.centers, self.pinned, count
        )
        return fit.centers[kept]

    def breathe(self, fit: Fit, patience: int, rng: np.random.Generator) -> Fit:
        """Add centres, then drop as many (Fritzke, 2020), until that has failed `patience` times."""
        free = len(fit.centers) - self.pinned
        count = min(free, max(3, free // 8))
        for _ in range(8 * patience):
            if fit.cost == 0 or patience == 0:
                break
            larger = self.fit(self.grown(fit, count, rng), tolerance=5 * settings.EXPLORING_TOLERANCE)
            before, fit = fit.cost, min(fit, self.fit(self.shrunk(larger, count)), key=_COST)
            if fit.cost > before * (1 - 2 * settings.EXPLORING_TOLERANCE):
                few = 1 + int(rng.random() * min(free, settings.FEW_MOVED))
                patience, count = patience - 1, max(few, count * 2 // 3)
        return fit

    def solution(self, fit: Fit) -> Solution:
        """A fit with its distances, and its cost under the weights as given."""
        with np.errstate(over="ignore"):
            cost = fit.cost * self.data.weights.max()
        return Solution(fit.centers, None, fit.labels, np.sqrt(fit.first), float(cost))

    def rough(self, fixed: Floats, k: int, size: int, rng: np.random.Generator) -> Fit:
        """All the points against centres that were seeded on `size` of them, to guide a coreset."""
        rows, multiples = draw(self.weights, size, rng)
        few = Means(self.data.subset(rows, self.weights[rows] * multiples), self.pinned, self.run)
        return self.fit(few.seeds(fixed, k, 1, rng)[0], steps=0)

    def sample(self, fixed: Floats, k: int, rng: np.random.Generator) -> Means:
        """The same problem on a coreset small enough to explore; itself, if it is that small."""
        affordable = settings.LLOYD_STEP_WORK // (k * self.data.vectors.shape[1])
        size = min(settings.MEANS_SAMPLE.at(k), max(affordable, settings.LEAST_MEANS_SAMPLE.at(k)))
        if self.data.n_points <= settings.SAMPLING_PAYS * size:
            return self
        rough = self.rough(fixed, k, size // 6, rng)
        rows, weights = coreset(self.weights, rough.labels, rough.first, size, rng)
        sample = Means(self.data.subset(rows, weights), self.pinned, self.run)
        sample.seeding_sample = coreset(sample.weights, rough.labels[rows], rough.first[rows], size // 5, rng)
        return sample

    def explore(self, fixed: Floats, k: int, starts: int, rng: np.random.Generator) -> Floats:
        """The centres of the best of `starts` runs, improved by `breathe` if there is more than one.

        Every run starts from the centres `fixed`, of which only the pinned ones stay.
        """
        patience, size = starts if starts > 1 else 0, settings.WIDE_SEEDING_SAMPLE.at(k)
        if self.data.vectors.shape[1] >= settings.WIDE_FEATURES and self.data.n_points > 2 * size:
            # Seeding measures in float64 and would outlast the fits, and moves gain more than new starts.
            rough, starts = self.rough(fixed, k, size, rng), (starts + 1) // 2
            self.seeding_sample = coreset(self.weights, rough.labels, rough.first, size, rng)
        fit = min(map(self.fit, self.seeds(fixed, k, starts if len(fixed) < k else 1, rng)), key=_COST)
        return (self.breathe(fit, patience, rng) if k > max(1, self.pinned) else fit).centers


def lloyd(
    data: Data,
    centers: Floats,
    run: Run,
    *,
    pinned: int = 0,
    steps: int = settings.LLOYD_STEPS,
    tolerance: float | None = None,
) -> Solution:
    """Lloyd's iteration on Euclidean points, from `centers`, of which the first `pinned` stay where they are.

    It stops after a step that saves no more than `tolerance` of the cost. Labels and distances are exact.
    """
    means = Means(data, pinned, run)
    return means.solution(means.converge(centers, steps, tolerance))


def kmeans(
    data: Data,
    k: int,
    rng: np.random.Generator,
    run: Run,
    *,
    starts: int = settings.STARTS,
    fixed: Floats | None = None,
    init: Floats | None = None,
) -> Solution:
    """k centres, `fixed` first, for Euclidean points; fewer if fewer cover every point of positive weight.

    One start is k-means++ and Lloyd's iteration. With more, the best is improved further by moving centres.
    Every start begins with the centres `init`. Angular points count as their unit vectors.
    """
    fixed = np.empty((0, data.vectors.shape[1])) if fixed is None else fixed
    means = Means(data, len(fixed), run)
    if starts > 1 and data.points.size * k <= settings.SMALL_WORK:  # small inputs have more rugged costs
        starts = max(starts, min(4 * starts, settings.SMALL_STARTS))
    centers = fixed if init is None else np.concatenate([fixed, init])
    if len(centers) < k or starts > 1:
        centers = means.sample(centers, k, rng).explore(centers, k, starts, rng)
    if len(centers) < k:
        centers = means.seeds(centers, k, 1, rng)[0]
    return means.solution(means.converge(centers))
