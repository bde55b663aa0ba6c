"""What is asked for, and the centres that may answer it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairk._core.runtime.control import Run
from fairk._input.data import Data
from fairk._objectives.objective import Objective
from fairk._objectives.sampling import relative_weights
from fairk._objectives.solution import Solution
from fairk._results import cost_of
from fairk._types import Array, Floats, Indices


def first_of_each(sites: Array) -> Indices:
    """The position of the first copy of each distinct row or number, ascending."""
    if sites.ndim == 2:
        rows = np.ascontiguousarray(sites + 0.0)  # the sum turns -0.0 into 0.0
        sites = rows.view(np.dtype((np.void, rows.itemsize * rows.shape[1]))).ravel()
    return np.sort(np.unique(sites, return_index=True)[1])


@dataclass(frozen=True)
class Problem:
    """Searches pass round the centres that are not fixed as `free`: candidates' indices, or coordinates."""

    data: Data
    k: int
    objective: Objective
    fixed: Array  # as `Instance.read_centers` gives them
    rng: np.random.Generator
    run: Run

    @property
    def pinned(self) -> int:
        return len(self.fixed)

    @cached_property
    def weights(self) -> Floats:
        return relative_weights(self.data)

    @cached_property
    def served(self) -> Indices:
        """The points of positive weight."""
        return np.flatnonzero(self.data.weights > 0)

    @property
    def pair_effort(self) -> float:
        """The unit of budgets: roughly the nanoseconds that a swap search spends on a point and a site."""
        return 1.5 if self.data.is_matrix else 0.4 + 0.03 * self.data.points.shape[1]

    @cached_property
    def _fixed_sites(self) -> Array:
        return self.data.layout.sites(self.fixed)

    @cached_property
    def candidate_points(self) -> Data:
        """The candidates as the points of an instance. Not for a matrix."""
        given = self.data.given_candidates
        return self.data if given is None else Data(self.data.layout, given)

    def sites(self, free: Array) -> Array:
        """The fixed centres and then these, as the kernels take them."""
        if free.ndim == 1 and not self.data.is_matrix:
            free = self.data.candidate_vectors[free]
        return np.concatenate([self._fixed_sites, free])

    def centers(self, free: Array) -> Array:
        """The fixed centres and then these, as users get them."""
        return np.concatenate([self.fixed, free if free.ndim == 2 else self.data.centers_at(free)])

    def free_at(self, candidates: Indices) -> Array:
        return self.data.centers_at(candidates) if self.objective.anywhere else candidates

    def free_of(self, solution: Solution) -> Array:
        return (solution.centers if solution.indices is None else solution.indices)[self.pinned :]

    def distinct(self, free: Array) -> Array:
        """Without those that lie on a fixed centre or on an earlier one."""
        kept = first_of_each(self.sites(free)) - self.pinned
        return free[kept[kept >= 0]]

    def filled(self, free: Array) -> Array:
        """Distinct centres, made up to k with other candidates as far as there are any."""
        wanted, m = self.k - self.pinned, self.data.n_candidates
        free, stop = self.distinct(free), 0
        while len(free) < wanted and stop < m:
            start, stop = stop, min(m, stop + max(2 * self.k, min(stop, 2**16)))
            free = self.distinct(np.concatenate([free, self.free_at(np.arange(start, stop))]))
        return free[:wanted]

    def has_choice(self, free: Array) -> bool:
        """Whether these `filled` centres leave a choice: some are free, and not every place is open."""
        return 0 < len(free) == self.k - self.pinned

    def settled(self, free: Array) -> Array:
        """As the audits will read them: a mean within rounding of a point lies on it."""
        if free.ndim == 2 and len(free):
            free = self.data.snap(free, 1e-12).values
        return self.filled(free)

    def candidates_near(self, points: Indices) -> Indices:
        """The nearest candidate of each of these points."""
        data = self.data
        if data.is_matrix:
            return np.array([data.points[point].argmin() for point in points], np.int64)
        return points if data.given_candidates is None else self.snapped(data.points[points])

    def snapped(self, places: Array) -> Indices:
        """The nearest candidate of each of these coordinates."""
        asking = Data(self.data.layout, places)
        return asking.nearest(self.candidate_points.points, self.run)[0]

    def some_candidates(self, size: int) -> Indices:
        """Up to `size` candidates at random; of a matrix, in runs of columns that are read together."""
        m = self.data.n_candidates
        run = 16 if self.data.is_matrix and size >= 256 else 1
        runs = -(-m // run)
        firsts = run * self.rng.choice(runs, min(runs, -(-size // run)), replace=False)
        drawn = (firsts[:, None] + np.arange(run)).ravel()
        return drawn[drawn < m]

    def solution(self, free: Array) -> Solution:
        data, centers = self.data, self.centers(free)
        labels, distances = data.nearest(centers, self.run)
        indices = None
        if free.ndim == 1:
            fixed = self.fixed if data.is_matrix else data.n_candidates + np.arange(self.pinned)
            indices = np.concatenate([fixed, free])
        cost = getattr(cost_of(data, distances), self.objective.name)
        return Solution(centers, indices, labels, distances, cost)

    def rank(self, distances: Floats) -> tuple[float, float]:
        """Smaller is better: the weight that can reach no centre, then the cost of the rest."""
        distances, weights = distances[self.served], self.weights[self.served]
        lost = distances == np.inf
        distances[lost] = 0
        cost = self.objective.total(distances, weights)
        # Equal weights must tie however their sums were rounded, or the cost would never decide between them.
        return float(f"{weights[lost].sum():.12g}"), float(cost)
