"""The points' fair radii: individual fairness asks for a centre within a multiple of each."""

from __future__ import annotations

import numpy as np

from fairk._core.repair.quantiles import weighted_quantiles
from fairk._core.runtime.control import Run
from fairk._input.data import Data
from fairk._objectives.problem import Problem
from fairk._objectives.sample import Sample
from fairk._objectives.sampling import subset
from fairk._proportional.search.cuts import evenly_spaced, shares_of
from fairk._types import Floats, Indices

QUOTA = 1 - 1e-12
ALL_KNOWN = 10_000  # with more points, radii are estimated, and found exactly only on demand
ROUGH_CROWD = 4000
ROUGH_PAIRS = 100_000_000
REFINING_PAIRS = 1_000_000


def _quota_radii(table: Floats, shares: Floats) -> Floats:
    """For each row of distances, the least within which the shares are large."""
    if shares.min() == shares.max():  # NumPy's selection is the faster, where it applies
        count = min(len(shares), int(np.ceil(QUOTA / shares[0])))
        return np.partition(table, count - 1, axis=1)[:, count - 1]
    unit = 2.0**62 / shares.sum()
    weights = np.rint(shares * unit).astype(np.int64)
    return weighted_quantiles(table, weights, min(int(QUOTA * unit), int(weights.sum())))


def radii_among(data: Data, points: Indices, crowd: Indices, shares: Floats, run: Run) -> Floats:
    """The radii of `points`, if `crowd` were everyone, with these shares of a quota."""
    others = data if data.is_matrix else subset(data, crowd, shares)
    radii = []
    for block in np.array_split(points, min(len(points), 1 + len(points) * len(crowd) // 2**19)):
        if data.is_matrix:
            table = data.points[np.ix_(crowd, block)].T.astype(np.float64, order="C")
        else:
            table = others.table(data.points[block], run)
        radii.append(_quota_radii(table, shares).copy())  # a view would keep the whole table alive
    return np.concatenate(radii)


class Radii:
    """`values` are the radii of the points in `rows`: all the served points, or a sample if they are many.

    Past ALL_KNOWN points the values start `rough`. `refine` and `correct` improve those that matter.
    """

    def __init__(self, problem: Problem, crowd: Sample) -> None:
        """`crowd` stands for the served points, with their shares as its weights."""
        self.problem, self.crowd, served = problem, crowd, problem.served
        size = problem.k * int(np.clip(ROUGH_CROWD // problem.k, 20, 200))
        if len(served) <= max(ALL_KNOWN, size):
            self.rows, self.values = served, self._exact(served)
            self.rough = np.zeros(len(served), bool)
            return
        few = evenly_spaced(crowd.strips.order, crowd.weights, size)
        count = min(len(served), max(ALL_KNOWN // 2, ROUGH_PAIRS // size))
        self.rows, self.rough = problem.rng.choice(served, count, replace=False), np.ones(count, bool)
        self.values = self._among(self.rows, crowd.rows[few], np.full(size, problem.k / size))

    def _among(self, points: Indices, crowd: Indices, shares: Floats) -> Floats:
        return radii_among(self.problem.data, points, crowd, shares, self.problem.run)

    def _exact(self, points: Indices) -> Floats:
        served = self.problem.served
        return self._among(points, served, shares_of(self.problem)[served])

    def refine(self, positions: Indices) -> None:
        """Measure the first of these `rows` against the whole crowd, as many as one round can afford."""
        positions = positions[self.rough[positions]][: 8 + REFINING_PAIRS // len(self.crowd.rows)]
        if len(positions):
            self.values[positions] = self._among(self.rows[positions], self.crowd.rows, self.crowd.weights)
            self.rough[positions] = False

    def correct(self, point: int) -> Floats:
        """The exact radius of a served point, as an array of one. The point becomes one of the `rows`."""
        radius, others = self._exact(np.array([point])), self.rows != point
        self.rows, self.rough = np.append(self.rows[others], point), np.append(self.rough[others], False)
        self.values = np.append(self.values[others], radius)
        return radius
