"""Separation: look for violations where they are likely, at a fraction of an audit's cost.

An audit names one violation, and seldom the worst. Separation finds large ones in many places at once, and
the constraints make cuts of them. It works on a sample, so it may be slightly wrong: only the audits decide.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from fairk._core.repair.separation import coalition_weights
from fairk._objectives.problem import Problem
from fairk._objectives.sample import Sample
from fairk._objectives.sampling import draw, least_of_each, smallest, thinned
from fairk._objectives.solution import Solution
from fairk._proportional.audits.kernels import distances_to
from fairk._proportional.search import settings
from fairk._proportional.search.cuts import View, shares_of
from fairk._proportional.search.radii import Radii
from fairk._types import Indices


class Separator:
    """What separation needs of one problem. Each part is made when it is first used."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.shares = problem, shares_of(problem)

    @cached_property
    def sample(self) -> Sample:
        """The served points with their shares; if they are many, a sample that is spread evenly in space."""
        k = self.problem.k
        return self._spread(min(settings.SEPARATION_POINTS_PER_CENTER * k, settings.SEPARATION_SAMPLE.at(k)))

    @cached_property
    def flow_samples(self) -> tuple[Sample, Sample]:
        """Two more, whose distances to the centres fit in a table: the first small enough for many flows."""
        k = self.problem.k
        most = settings.TABLE_PAIRS // k
        sizes = settings.FLOW_SAMPLE.at(k), settings.SEPARATION_POINTS_PER_CENTER * k
        return self._spread(min(sizes[0], most)), self._spread(min(sizes[1], most))

    def _spread(self, size: int) -> Sample:
        problem = self.problem
        rows, multiples = draw(self.shares, settings.SEPARATION_DRAWS * size, problem.rng)
        shares = self.shares[rows] * multiples
        drawn = Sample(problem, rows, shares * (problem.k / shares.sum()))
        if len(rows) <= 2 * size:
            return drawn
        kept, shares = thinned(drawn.strips.order, drawn.weights, size)
        return Sample(problem, rows[kept], shares)

    @cached_property
    def radii(self) -> Radii:
        return Radii(self.problem, self.sample)

    @property
    def noise(self) -> float:
        """A cut's excess under this may be the sample's error."""
        return 0 if len(self.sample.rows) == len(self.problem.served) else settings.SAMPLE_NOISE

    def violated_sites(
        self, bound: float, found: Solution, known: Indices, *, one_radius: bool
    ) -> Iterator[View]:
        """Sites where a large set gains over the bound: in each cluster, the two with the heaviest such sets.

        It tries the `known` sites and some at random. With `one_radius` the set must also lie in one ball
        round the site, with every centre farther from each member than its radius.
        """
        problem, sample, sites = self.problem, self.sample, self.some_sites(known)
        distances = found.distances[sample.rows]
        nearer = distances / bound * (1 - settings.TIED)  # a site that only ties gains nothing
        limits = problem.data.geometry.raw_limits(nearer) * (distances > 0)
        vectors = problem.free_sites(sites)
        weights, closest = coalition_weights(
            sample.strips, sample.weights, limits, vectors, one_radius, settings.NOT_LARGE, problem.run
        )
        large = np.flatnonzero(weights > settings.NOT_LARGE)
        heaviest = large[least_of_each(found.labels[sample.rows[closest[large]]], -weights[large], 2)]
        for site in sites[heaviest].tolist():
            there = sample.table(problem.data.centers_at(np.array([site])))[0]
            yield View(site, sample.rows, sample.weights, there, distances)

    def some_sites(self, known: Indices) -> Indices:
        """The `known` sites, and others at random."""
        count = min(len(self._pool), settings.SEPARATION_SITES.at(self.problem.k))
        return np.union1d(known, self.problem.rng.choice(self._pool, count, replace=False))

    def places_near(self, site: int, members: Indices, count: int) -> Indices:
        """Up to `count` distinct places next to a site; for a matrix, next to its nearest of `members`."""
        problem, data = self.problem, self.problem.data
        if data.is_matrix:
            distances = data.row(members[data.block(np.array([site]), members, problem.run).argmin()])
        else:
            distances = problem.candidate_points.table(data.centers_at(np.array([site])), problem.run)[0]
        size = count
        while len(places := problem.distinct(smallest(distances, size))) < count and size < len(distances):
            size *= 4  # past the copies
        return places[smallest(distances[places], count)]

    def full_view(self, site: int, found: Solution) -> View:
        """A site as all the served points see it."""
        served = self.problem.served
        there = distances_to(self.problem.data, site, self.problem.run)
        return View(site, served, self.shares[served], there[served], found.distances[served])

    @cached_property
    def _pool(self) -> Indices:
        return np.unique(self.sample.likely_sites(settings.SEPARATION_POOL.at(self.problem.k)))
