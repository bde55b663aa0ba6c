"""What is asked for, and the centres that may answer it."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from fairk._core.runtime.control import Run
from fairk._input.data import Data
from fairk._input.matrices import count_finite, dense_rows, longest_distance
from fairk._objectives import settings
from fairk._objectives.groups import Groups
from fairk._objectives.objective import Objective
from fairk._objectives.places import first_of_each
from fairk._objectives.rank import Rank, exact_sum, whole_weights
from fairk._objectives.regions import Regions
from fairk._objectives.sampling import relative_weights
from fairk._objectives.solution import Solution
from fairk._results.clustering import cost_of
from fairk._types import Array, Floats, Indices


@dataclass(frozen=True)
class Problem:
    """The data, k, the objective and the fixed centres, with what searches need to know of them.

    Searches pass round the centres that are not fixed as `free`: coordinates if centres may lie anywhere, and
    otherwise candidates' indices.
    """

    data: Data
    k: int
    objective: Objective
    fixed: Array  # as `read_centers` gives them
    rng: np.random.Generator
    run: Run
    exact: bool = False  # whether the optimum is to be proved, so that no rank may be rounded
    scales: Floats | None = None  # what each point's distances are multiplied by in the cost; at most 1
    regions: Regions | None = None
    groups: Groups | None = None  # with these, the cost is the largest of their mean distances

    @property
    def pinned(self) -> int:
        """How many centres are fixed."""
        return len(self.fixed)

    @property
    def is_restricted(self) -> bool:
        """Whether fixed centres or regions limit the choice, so that the published rules promise nothing."""
        return self.pinned > 0 or self.regions is not None

    @cached_property
    def weights(self) -> Floats:
        """Every point's weight, with 1 as the largest."""
        return relative_weights(self.data)

    @cached_property
    def cost_weights(self) -> Floats:
        """Weights under which a sum of plain costs is the sum of the scaled ones."""
        return self.weights if self.scales is None else self.weights * self.objective.costs(self.scales)

    @cached_property
    def cost_data(self) -> Data:
        """The points with those weights."""
        return self.data if self.scales is None else self.data.reweighted(self.cost_weights)

    def scaled(self, distances: Floats) -> Floats:
        """The points' distances as the objective counts them."""
        return distances if self.scales is None else distances * self.scales

    @cached_property
    def served(self) -> Indices:
        """The points of positive weight."""
        return np.flatnonzero(self.data.weights > 0)

    @cached_property
    def group_shares(self) -> Any:
        """Each served point's share of each group, as a SciPy CSR array."""
        assert self.groups is not None
        return self.groups.shares(self.served, self.weights[self.served])

    @cached_property
    def whole_weights(self) -> Array:
        """The served points' weights as Python integers, whose sums are exact."""
        return whole_weights(self.data.weights[self.served])

    @cached_property
    def longest(self) -> float:
        """No finite distance from a point to a candidate is over this, and some is not far under."""
        data = self.data
        if not data.is_matrix:
            corner = data.centers_at(np.zeros(1, np.int64))
            spans = [among.nearest(corner, self.run)[1] for among in {data, self.candidate_points}]
            return 2 * max(float(span.max()) for span in spans)
        return longest_distance(data.points)

    @cached_property
    def reach_counts(self) -> Indices:
        """How many candidates of a matrix each point can reach."""
        return count_finite(self.data.points)

    def strands(self, distances: Floats) -> bool:
        """Whether centres at these distances miss a served point that some candidate would reach."""
        lost = self.served[distances[self.served] == np.inf]
        return self.data.is_matrix and len(lost) > 0 and bool(self.reach_counts[lost].any())

    @cached_property
    def length_unit(self) -> float:
        """What swap searches divide distances by, so that squares and sums stay in range."""
        low, high = settings.SAFE_LENGTHS
        is_safe = self.longest == 0 or low < self.longest < high
        return 1.0 if is_safe or not self.objective.is_sum else max(self.longest, 1e-300)

    @cached_property
    def is_wide(self) -> bool:
        """Whether one point's cost could swamp the sum of the others', as far as a few rows show."""
        data, weights = self.data, self.weights[self.served]
        if self.length_unit != 1:
            return True
        step = 1 + len(weights) // 32
        if data.is_matrix:
            table = dense_rows(data.points, self.served[::step])
        else:
            some = np.arange(0, data.n_candidates, 1 + data.n_candidates // 64)
            points = Data(data.layout, data.points[self.served[::step]])
            table = points.table(data.centers_at(some), self.run).T
        shortest = table.min(axis=1, where=table > 0, initial=np.inf)
        typical = np.sort(shortest)[len(shortest) // 4]
        share = float(min(typical, self.longest)) / self.longest if self.longest else 1
        return bool(
            share**self.objective.power * weights[::step].min() * len(weights) * settings.SWAMPING < 1
        )

    @property
    def pair_effort(self) -> float:
        """What a swap search is charged against its budget, for setting one point against one site."""
        if self.data.is_matrix:
            return settings.MATRIX_PAIR_EFFORT
        return settings.PAIR_EFFORT + settings.FEATURE_EFFORT * int(self.data.points.shape[1])

    @cached_property
    def _fixed_sites(self) -> Array:
        return self.data.sites(self.fixed)

    @cached_property
    def candidate_points(self) -> Data:
        """The candidates as points, to be measured against centres. Not for a matrix."""
        return self.data.candidates_as_points()

    def sites(self, free: Array) -> Array:
        """The fixed centres and then these, as the kernels take them."""
        if free.ndim == 1 and not self.data.is_matrix:
            free = self.data.candidate_vectors[free]
        return np.concatenate([self._fixed_sites, free])

    def free_sites(self, free: Array) -> Array:
        """These centres alone, as the kernels take them."""
        return self.sites(free)[self.pinned :]

    def centers(self, free: Array) -> Array:
        """The fixed centres and then these, as users get them."""
        return np.concatenate([self.fixed, free if free.ndim == 2 else self.data.centers_at(free)])

    def free_at(self, candidates: Indices) -> Array:
        """Free centres on these candidates."""
        return self.data.centers_at(candidates) if self.objective.anywhere else candidates

    def free_of(self, solution: Solution) -> Array:
        """A solution's free centres."""
        return solution.centers[self.pinned :] if solution.indices is None else solution.indices

    def distinct(self, free: Array) -> Array:
        """These centres without those that lie on a fixed centre or on an earlier one."""
        if self.regions is not None:
            return self.regions.distinct(free)
        kept = first_of_each(self.sites(free)) - self.pinned
        return free[kept[kept >= 0]]

    def filled(self, free: Array) -> Array:
        """Distinct centres, made up to k with other candidates if there are any, within any regions."""
        wanted, m = self.k - self.pinned, self.data.n_candidates
        if self.regions is not None:
            return self.regions.filled(free, wanted)
        free, stop = self.distinct(free), 0
        while len(free) < wanted and stop < m:
            start, stop = stop, min(m, stop + max(2 * self.k, min(stop, 2**16)))
            free = self.distinct(np.concatenate([free, self.free_at(np.arange(start, stop))]))
        return free[:wanted]

    def has_choice(self, free: Array) -> bool:
        """Whether these `filled` centres leave a choice: some are free, and not every place is open."""
        return 0 < len(free) == self.k - self.pinned

    def as_audited(self, free: Array) -> Array:
        """These centres `filled`, and as the audits read them: a mean within rounding of a point is on it."""
        if free.ndim == 2 and len(free):
            free = self.data.snap(free)[0]
        return self.filled(free)

    def candidates_near(self, points: Indices) -> Indices:
        """The nearest candidate of each of these points."""
        data, known = self.data, self._known_nearest
        if len(new := np.unique(points[known[points] < 0])):
            known[new] = (
                [data.row(i).argmin() for i in new] if data.is_matrix else self.snapped(data.points[new])
            )
        return known[points]

    @cached_property
    def _known_nearest(self) -> Indices:
        """Each point's, or -1 until it is first asked for."""
        n, is_own = self.data.n_points, self.data.given_candidates is None and not self.data.is_matrix
        return np.arange(n) if is_own else np.full(n, -1)

    def snapped(self, places: Array) -> Indices:
        """The nearest candidate of each of these coordinates."""
        return self.nearest_candidates(Data(self.data.layout, places))

    def nearest_candidates(self, asking: Data) -> Indices:
        """That of each of some other points, the lowest on a tie. It reads a few candidates at a time."""
        vectors, rows = self.data.candidate_vectors, np.zeros(asking.n_points, np.int64)
        least, step = np.full(len(rows), np.inf), 1 + settings.PART_COORDINATES // vectors.shape[1]
        for start in range(0, len(vectors), step):
            part = np.ascontiguousarray(vectors[start : start + step], np.float64)
            labels, distances = asking.geometry.nearest(part, self.run)
            rows, least = np.where(distances < least, start + labels, rows), np.minimum(distances, least)
        return rows

    def some_candidates(self, size: int) -> Indices:
        """Up to `size` candidates at random; of a matrix, in runs of columns that are read together."""
        m = self.data.n_candidates
        run = 16 if self.data.is_matrix and size >= 256 else 1
        runs = -(-m // run)
        firsts = run * self.rng.choice(runs, min(runs, -(-size // run)), replace=False)
        drawn = (firsts[:, None] + np.arange(run)).ravel()
        return drawn[drawn < m]

    def solution(self, free: Array) -> Solution:
        """The fixed centres and then these, with every point assigned to its nearest."""
        data, centers = self.data, self.centers(free)
        labels, distances = data.nearest(centers, self.run)
        indices = free.copy() if free.ndim == 1 else None
        cost = getattr(cost_of(data, distances), self.objective.name)
        return Solution(centers, indices, labels, distances, cost)

    def reached_cost(self, distances: Floats) -> float:
        """The plain cost of a sum, or the worst group's mean, to which the unreached add nothing."""
        distances = np.where(distances < np.inf, distances, 0)
        if self.groups is None:
            return float(getattr(cost_of(self.data, distances), self.objective.name))
        return float((distances[self.served] @ self.group_shares).max())

    def rank_of(self, free: Array) -> Rank:
        """The rank of the fixed centres with these."""
        return self.rank(self.data.nearest(self.centers(free), self.run)[1])

    def rank(self, distances: Floats) -> Rank:
        """The rank of centres that are at these distances from the points."""
        objective, distances = self.objective, self.scaled(distances)[self.served]
        lost = distances == np.inf
        unreached = int(self.whole_weights[lost].sum()) if lost.any() else 0
        if self.groups is not None:
            distances[lost] = self.scaled(np.full(self.data.n_points, self.longest))[self.served][lost]
            mean = distances @ (self.weights[self.served] / self.weights.sum())
            cost = Fraction((distances @ self.group_shares).max()) + Fraction(settings.TIE * mean)
            return Rank(unreached, cost, cost)
        distances[lost] = 0
        if objective.is_sum and (self.exact or self.is_wide):
            most = len(distances) if self.exact else settings.EXACT_TERMS
            return Rank(unreached, *exact_sum(objective, distances, self.data.weights[self.served], most))
        cost = Fraction(objective.total(distances, self.weights[self.served]))
        return Rank(unreached, cost, cost)
