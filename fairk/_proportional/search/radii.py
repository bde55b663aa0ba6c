"""The points' fair radii: individual fairness asks for a centre within a multiple of each."""

from __future__ import annotations

import numpy as np

from fairk._core.counting.fairness import LARGE_SHARE
from fairk._core.repair.quantiles import weighted_quantiles
from fairk._core.runtime.control import Run
from fairk._input.data import Data
from fairk._objectives.problem import Problem
from fairk._objectives.sample import Sample
from fairk._objectives.sampling import evenly_spaced
from fairk._proportional.search import settings
from fairk._proportional.search.cuts import shares_of
from fairk._types import Floats, Indices


def _quota_radii(table: Floats, shares: Floats) -> Floats:
    """For each row of distances, the least within which the shares are large."""
    if shares.min() == shares.max():  # NumPy's selection is the faster, where it applies
        count = min(len(shares), int(np.ceil(LARGE_SHARE / shares[0])))
        return np.partition(table, count - 1, axis=1)[:, count - 1]
    unit = 2.0**62 / shares.sum()
    weights = np.rint(shares * unit).astype(np.int64)
    return weighted_quantiles(table, weights, min(int(LARGE_SHARE * unit), int(weights.sum())))


def radii_among(data: Data, points: Indices, population: Indices, shares: Floats, run: Run) -> Floats:
    """The radii of `points`, if the points `population` were everyone and had these shares of a quota."""
    others = data if data.is_matrix else data.subset(population, shares)
    radii = []
    for block in np.array_split(points, min(len(points), 1 + len(points) * len(population) // 2**19)):
        if data.is_matrix:
            table = data.block(block, population, run)
        else:
            table = others.table(data.points[block], run)
        radii.append(_quota_radii(table, shares).copy())  # a view would keep the whole table alive
    return np.concatenate(radii)


class Radii:
    """`values` are the radii of the points in `rows`: all the served points, or a sample if they are many.

    With many points the values start `rough`. `refine` and `correct` improve those that matter.
    """

    def __init__(self, problem: Problem, sample: Sample) -> None:
        """`sample` stands for the served points, with their shares as its weights."""
        self.problem, self.sample, served = problem, sample, problem.served
        size = problem.k * int(np.clip(settings.ROUGH_RADII_SAMPLE // problem.k, 20, 200))
        if len(served) <= max(settings.EXACT_RADII, size):
            self.rows, self.values = served, self._exact(served)
            self.rough = np.zeros(len(served), bool)
            return
        few = evenly_spaced(sample.strips.order, sample.weights, size)
        count = min(len(served), max(settings.EXACT_RADII // 2, settings.ROUGH_RADII_PAIRS // size))
        self.rows, self.rough = problem.rng.choice(served, count, replace=False), np.ones(count, bool)
        self.values = self._among(self.rows, sample.rows[few], np.full(size, problem.k / size))

    def _among(self, points: Indices, population: Indices, shares: Floats) -> Floats:
        return radii_among(self.problem.data, points, population, shares, self.problem.run)

    def _exact(self, points: Indices) -> Floats:
        served = self.problem.served
        return self._among(points, served, shares_of(self.problem)[served])

    def refine(self, positions: Indices) -> None:
        """Measure the first of these `rows` against the whole sample, as many as one round can afford."""
        positions = positions[self.rough[positions]][: 8 + settings.REFINING_PAIRS // len(self.sample.rows)]
        if len(positions):
            self.values[positions] = self._among(self.rows[positions], self.sample.rows, self.sample.weights)
            self.rough[positions] = False

    def correct(self, point: int) -> Floats:
        """The exact radius of a served point, as an array of one. The point becomes one of the `rows`."""
        radius, others = self._exact(np.array([point])), self.rows != point
        self.rows, self.rough = np.append(self.rows[others], point), np.append(self.rough[others], False)
        self.values = np.append(self.values[others], radius)
        return radius
