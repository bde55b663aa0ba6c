"""The points that a swap search works on, and first centres and sites drawn from them."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from fairk._core.geometry.strips import Strips, spatial_order
from fairk._core.objectives.seeding import seed
from fairk._input.data import Data
from fairk._objectives import settings
from fairk._objectives.problem import Problem
from fairk._objectives.sampling import coreset, draw, thinned
from fairk._types import Array, Floats, Indices


class Sample:
    """Points of positive weight, with the weight that each stands for."""

    def __init__(self, problem: Problem, rows: Indices, weights: Floats) -> None:
        self.problem, self.rows, self.weights = problem, rows, weights

    @cached_property
    def strips(self) -> Strips:
        """A float64 copy of the points for the kernels, made only if they run."""
        return Strips(self.problem.data.geometry, self.rows, self.problem.run)

    @cached_property
    def strips_in_order(self) -> Strips:
        """The same with the points as they come, which for a `spread` sample keeps neighbours together."""
        return Strips(self.problem.data.geometry, self.rows, self.problem.run, sort=False)

    @cached_property
    def scales(self) -> Floats:
        """What the points' distances are multiplied by in the cost."""
        return np.ones(len(self.rows)) if self.problem.scales is None else self.problem.scales[self.rows]

    @cached_property
    def cost_weights(self) -> Floats:
        """As the problem's."""
        return self.weights * self.problem.objective.costs(self.scales)

    @cached_property
    def group_shares(self) -> Any:
        """As the problem's."""
        assert self.problem.groups is not None
        return self.problem.groups.shares(self.rows, self.weights)

    @classmethod
    def of_all(cls, problem: Problem) -> Sample:
        return cls(problem, problem.served, problem.weights[problem.served])

    @classmethod
    def of_shares(cls, problem: Problem) -> Sample:
        """All the points, with their weights in quotas: a set is large when its shares add up to 1."""
        weights = problem.weights[problem.served]
        return cls(problem, problem.served, weights * (problem.k / float(weights.sum())))

    def spread(self, size: int) -> Sample:
        """About `size` of these points, evenly spaced by weight, in spatial order; or all, if few."""
        problem, total = self.problem, self.weights.sum()
        drawn, multiples = draw(self.weights, settings.SPREAD_DRAWS * size, problem.rng)
        rows, weights = self.rows[drawn], self.weights[drawn] * multiples
        order = np.arange(len(rows))
        if not problem.data.is_matrix:
            order = spatial_order(problem.data.geometry, rows, problem.run)
        rows, weights = rows[order], weights[order] * (total / weights.sum())
        if len(rows) <= settings.SAMPLING_PAYS * size:
            return Sample(problem, rows, weights)
        kept, weights = thinned(np.arange(len(rows)), weights, size)
        return Sample(problem, rows[kept], weights)

    @classmethod
    def around(cls, problem: Problem, free: Array, size: int) -> Sample:
        """All the points if there are not many more than `size`; else a coreset guided by these centres.

        A column of a sparse matrix is read whole whatever the sample, so there it is all the points too.
        """
        if len(problem.served) <= settings.SAMPLING_PAYS * size or problem.data.sparse is not None:
            return cls.of_all(problem)
        found = problem.solution(free)
        lost = found.labels < 0
        costs = np.where(lost, 0, problem.scaled(found.distances))
        costs = (costs / (costs.max() or 1)) ** (problem.objective.power if problem.objective.is_sum else 2)
        if problem.groups is None:
            return cls(problem, *coreset(problem.weights, found.labels + 1, costs, size, problem.rng))
        importance = (
            problem.weights / problem.weights.sum()
        )  # a small group's mean needs as many points as any
        importance[problem.served] += problem.group_shares.sum(axis=1)
        rows, drawn = coreset(importance, found.labels + 1, costs, size, problem.rng)
        return cls(problem, rows, problem.weights[rows] * (drawn / importance[rows]))

    @cached_property
    def cap(self) -> float:
        """The cost of reaching no centre. It outweighs all other costs, as far as rounding lets it."""
        longest = (self.problem.longest / self.problem.length_unit) ** self.problem.objective.power
        spread = 2.0
        if self.problem.data.is_matrix:
            total = float(self.weights.sum())
            spread *= total / max(float(self.weights.min()), total / settings.WIDEST_WEIGHTS)
        return min((longest or 1) * spread, settings.LARGEST_COST)

    @property
    def site_effort(self) -> float:
        """The effort of setting one site against these points."""
        problem, sparse = self.problem, self.problem.data.sparse
        if sparse is None:
            return len(self.rows) * problem.pair_effort
        return (sparse.entries / sparse.shape[1] + problem.k) * settings.STORED_PAIR_EFFORT

    def table(self, centers: Array) -> Floats:
        """The distances from these centres to the points, of shape (centres, points)."""
        data = self.problem.data
        if data.is_matrix:
            return data.block(centers, self.rows, self.problem.run)
        return self._points.table(centers, self.problem.run)

    def nearest(self, centers: Array) -> tuple[Indices, Floats]:
        """As `Data.nearest`, for these points."""
        if not self.problem.data.is_matrix:
            return self._points.nearest(centers, self.problem.run)
        labels, distances = self.problem.data.nearest(centers, self.problem.run)
        return labels[self.rows], distances[self.rows]

    @cached_property
    def _points(self) -> Data:
        return self.problem.data.subset(self.rows, self.weights)

    def likely_sites(self, size: int) -> Indices:
        """A pool of about `size` candidates, or all of them if there are not many more."""
        problem = self.problem
        if problem.data.n_candidates <= settings.SAMPLING_PAYS * size:
            return problem.some_candidates(problem.data.n_candidates)
        if problem.data.is_matrix:
            sites = problem.some_candidates(size)
        else:  # the sample favours far and light groups, which candidates drawn evenly would miss
            sites = problem.candidates_near(
                problem.rng.choice(self.rows, min(size, len(self.rows)), replace=False)
            )
        if problem.regions is None:
            return sites
        return np.concatenate([sites, problem.regions.some_of_each(settings.REGION_SITES, problem.rng)])

    def seeds(self, init: Indices | None = None, farthest: bool = False) -> Indices:
        """k centres spread over these points: greedy k-means++, or farthest-first from the first point.

        They begin with the free centres `init`.
        """
        problem, rng = self.problem, self.problem.rng
        first = self.rows[:1] if farthest else self.rows[draw(self.weights, 1, rng)[0]]
        given = problem.candidates_near(first[:0] if problem.pinned else first) if init is None else init
        count = problem.k - problem.pinned - len(given)
        if problem.data.is_matrix:
            added = self._seed_columns(problem.sites(given), count, farthest)
        else:
            draws = rng.random((count, 0 if farthest else 2 + int(np.log(problem.k))))
            points = seed(self.strips, self.cost_weights, problem.sites(given), draws, problem.run)
            added = problem.candidates_near(points)
        return problem.filled(np.concatenate([given, added]))

    def _seed_columns(self, given: Indices, count: int, farthest: bool) -> Indices:
        """`seeds` for a matrix: `count` columns to add to `given`, each the nearest of a badly served row."""
        data, cap = self.problem.data, min(2 * self.problem.longest or 1, settings.LARGEST_COST)
        luck = np.zeros(data.n_points)
        luck[self.rows] = (
            self.scales if farthest else self.cost_weights * self.problem.rng.random(len(self.rows))
        )
        needs = luck * np.minimum(data.nearest(given, self.problem.run)[1], cap)
        added = np.empty(count, np.int64)
        for slot in range(count):
            point = int(needs.argmax())
            added[slot] = data.row(point).argmin()
            rows, distances = data.column(added[slot])
            needs[rows] = np.minimum(needs[rows], luck[rows] * np.minimum(distances, np.float64(cap)))
            needs[point] = 0  # no candidate can do more for it
        return added
