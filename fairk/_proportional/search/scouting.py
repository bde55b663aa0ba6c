"""Look for violations where they are likely, at a fraction of an audit's cost, and make cuts of them.

An audit names one violation, and seldom the worst. A scout finds the deep ones, in many places at once.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from fairk._core.repair.separation import depths
from fairk._input.data import Data
from fairk._objectives.problem import Problem
from fairk._objectives.sample import Sample
from fairk._objectives.sampling import draw, least_of_each, subset
from fairk._objectives.solution import Solution
from fairk._proportional.audits.kernels import distances_to
from fairk._proportional.search.cuts import (
    NOT_LARGE,
    Bounds,
    Cut,
    gains_at,
    raw_limits,
    shares_of,
    site_cut,
    thinned,
)
from fairk._proportional.search.radii import Radii
from fairk._types import Floats, Indices


class Scout:
    """Its cuts may come from a sample, and so be slightly wrong. Only the audits decide."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.shares = problem, shares_of(problem)

    @cached_property
    def radii(self) -> Radii:
        return Radii(self.problem, self.crowd)

    @cached_property
    def crowd(self) -> Sample:
        """The served points with their shares; if they are many, a sample that is spread evenly in space."""
        problem = self.problem
        size = min(1500 * problem.k, 60_000 + 100 * problem.k)
        rows, multiples = draw(self.shares, 12 * size, problem.rng)
        shares = self.shares[rows] * multiples
        crowd = Sample(problem, rows, shares * (problem.k / shares.sum()))
        if len(rows) <= 2 * size:
            return crowd
        kept, shares = thinned(crowd.strips.order, crowd.weights, size)
        return Sample(problem, rows[kept], shares)

    @cached_property
    def _crowd_points(self) -> Data:
        return subset(self.problem.data, self.crowd.rows, self.crowd.weights)

    @cached_property
    def _sites(self) -> Indices:
        return np.unique(self.crowd.likely_sites(2000 + 30 * self.problem.k))

    @property
    def noise(self) -> float:
        """An excess under this may be the sample's error."""
        return 0 if len(self.crowd.rows) == len(self.problem.served) else 0.005

    def _there(self, site: int) -> Floats:
        data = self.problem.data
        if data.is_matrix:
            return np.array(data.points[self.crowd.rows, site], np.float64)
        row: Floats = self._crowd_points.table(data.centers_at(np.array([site])), self.problem.run)[0]
        return row

    def cuts(self, bounds: Bounds, found: Solution, known: Indices) -> list[Cut]:
        """Cuts that these centres seem to break. The `known` sites are among those that are tried."""
        cuts = []
        for constraint, bound in bounds.items():
            if constraint == "individual":
                cuts += self._point_cuts(bound, found)
            elif bound < np.inf:
                cuts += self._site_cuts(constraint, bound, found, known)
        return cuts

    def _site_cuts(self, constraint: str, bound: float, found: Solution, known: Indices) -> list[Cut]:
        """Cuts at the two deepest sites by each centre, among the `known` sites and some at random."""
        problem, crowd = self.problem, self.crowd
        count = min(len(self._sites), 400 + 12 * problem.k)
        sites = np.union1d(known, problem.rng.choice(self._sites, count, replace=False))
        distances = found.distances[crowd.rows]
        limits = raw_limits(problem.data, distances / bound * (1 - 1e-12)) * (distances > 0)
        vectors = problem.sites(sites)[problem.pinned :]
        weights, closest = depths(
            crowd.strips, crowd.weights, limits, vectors, constraint == "jr", NOT_LARGE, problem.run
        )
        deep = np.flatnonzero(weights > NOT_LARGE)
        deep = deep[least_of_each(found.labels[crowd.rows[closest[deep]]], -weights[deep], 2)]
        return [
            site_cut(constraint, bound, site, crowd.rows, crowd.weights, self._there(site), distances)
            for site in sites[deep].tolist()
        ]

    def witness_cut(self, constraint: str, bound: float, found: Solution, witness: int) -> list[Cut]:
        """The cut of an audit's witness, measured on all the points."""
        problem, served = self.problem, self.problem.served
        if constraint == "individual":
            return self._point_cut(np.array([witness]), self.radii.correct(witness), bound, found)
        there, now = distances_to(problem.data, witness, problem.run)[served], found.distances[served]
        return [site_cut(constraint, bound, witness, served, self.shares[served], there, now)]

    def _point_cuts(self, bound: float, found: Solution) -> list[Cut]:
        """A cut on the points known to be too far from a centre, or nearly so, if any is too far."""
        problem, radii = self.problem, self.radii
        ratios = gains_at(radii.values, found.distances[radii.rows])
        suspects = np.flatnonzero(ratios > 0.95 * bound)
        radii.refine(suspects[np.argsort(-ratios[suspects], kind="stable")])
        lengths = radii.values * np.where(radii.rough, 1.03, 1)  # the rest get the benefit of the doubt
        ratios = gains_at(lengths, found.distances[radii.rows])
        if ratios.max() <= bound:
            return []
        worst = np.flatnonzero(ratios > 0.9 * bound)
        luck = np.where(ratios[worst] > bound, 1, 0.8) * problem.rng.uniform(0.8, 1, len(worst))
        worst = worst[np.argsort(-ratios[worst] * luck, kind="stable")[: 8 * problem.k + 64]]
        return self._point_cut(radii.rows[worst], lengths[worst], bound, found)

    def _point_cut(self, rows: Indices, lengths: Floats, bound: float, found: Solution) -> list[Cut]:
        missed = rows[gains_at(lengths, found.distances[rows]) > bound]
        if not len(missed):
            return []
        site = int(self.problem.candidates_near(missed[:1])[0])
        return [Cut("individual", site, rows, np.ones(len(rows)), lengths, 0, len(missed))]
