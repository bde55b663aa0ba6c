"""Proved optima on small instances: solve a program with the cuts met so far, audit its answer, and add more.

Every cut here holds for all solutions that pass the audits, so a program's optimum is a lower bound, and one
that passes them is optimal. HiGHS works to a tolerance, so each failed answer is also ruled out by a cut with
whole coefficients: some member of its coalition must be served.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np

from fairk._objectives.problem import Problem
from fairk._proportional.search.cuts import (
    LARGEST,
    NOT_LARGE,
    Bounds,
    reach_of,
    shares_of,
    worst_radius,
)
from fairk._proportional.search.examiner import LEAST_FACTOR, Examiner, Trial
from fairk._proportional.search.program import Limit, Program
from fairk._proportional.search.radii import radii_among
from fairk._types import Array, Floats

MOST_PAIRS = 20_000
MOST_CANDIDATES = 200
COST_SCALE = 1e6  # HiGHS stops at an absolute gap of 1e-6, which this makes a relative 1e-12


def is_small(problem: Problem) -> bool:
    m = problem.data.n_candidates
    return m <= MOST_CANDIDATES and len(problem.served) * m <= MOST_PAIRS


class Exact:
    """Each method raises `Unproved` if a solve runs out of nodes. The examiner keeps all that is found."""

    def __init__(self, examiner: Examiner, nodes: int, advance: Callable[[], None]) -> None:
        problem = self.problem = examiner.problem
        data, served = problem.data, problem.served
        self.examiner, self.advance = examiner, advance
        everywhere = np.arange(data.n_candidates)
        self.pool = problem.distinct(everywhere)
        self.sites = data.table(data.centers_at(everywhere), problem.run)[:, served]
        to_fixed = data.nearest(problem.fixed, problem.run)[1][served]
        self.table = np.minimum(self.sites[self.pool], to_fixed).T
        self.program = Program(self.table, min(problem.k - problem.pinned, len(self.pool)), nodes)
        self.weights, self.shares = problem.weights[served], shares_of(problem)[served]
        self.cuts: list[tuple[str, Floats]] = []  # constraints, and reaches under a bound of 1
        self.unreached = self.program.beyond(np.full(len(served), LARGEST))

    @cached_property
    def radii(self) -> Floats:
        problem = self.problem
        return radii_among(problem.data, problem.served, problem.served, self.shares, problem.run)

    def _limit(self, constraint: str, lengths: Floats, bounds: Bounds) -> Limit:
        positions = self.program.beyond(reach_of(lengths, bounds[constraint]))
        if constraint == "individual":
            return Limit(positions, np.ones(len(lengths)), 0)
        given = self.problem.data.weights[self.problem.served]
        for counts in (given / given.min(), given):
            if counts.sum() < 1e9 and (counts == np.round(counts)).all():
                return Limit(positions, counts, np.ceil(counts.sum() * (1 - 1e-12) / self.problem.k) - 1)
        return Limit(positions, self.shares, 1)

    def _violations(self, trial: Trial, bounds: Bounds) -> list[Array]:
        """Add the cuts that a trial breaks. Returns, for each witness, candidates of which one must open."""
        distances = self.examiner.distances(trial.free)[self.problem.served]
        musts: list[Array] = []
        for constraint, bound in bounds.items():
            factor, witness = self.examiner.audit(trial, constraint)
            if factor <= bound:
                continue
            if constraint == "individual":
                found = {witness: self.radii}
            elif constraint == "core":
                found = dict(enumerate(self.sites))
            else:
                radii = [worst_radius(self.shares, there, distances)[0] for there in self.sites]
                found = dict(enumerate(np.where(np.less_equal(self.sites.T, radii), radii, np.inf).T))
            for site, lengths in found.items():
                reaches = reach_of(lengths, bound)
                left = distances > reaches
                if site == witness:
                    musts.append(np.count_nonzero(self.table[left] <= reaches[left, None], axis=0) > 0)
                elif self.shares[left].sum() <= NOT_LARGE:
                    continue
                self.cuts.append((constraint, lengths))
        return musts

    def find(
        self, bounds: Bounds, costs: Floats | None = None, extra: tuple[Limit, ...] = ()
    ) -> Trial | None:
        """The cheapest trial within the bounds and the extra limits, or None if there is none."""
        musts: list[Array] = []
        while True:
            self.advance()
            limits = [self._limit(*cut, bounds) for cut in self.cuts if bounds.get(cut[0], np.inf) < np.inf]
            chosen = self.program.solve(costs, [*limits, *extra], musts)
            if chosen is None:
                return None
            trial = self.examiner.enter(self.problem.free_at(self.pool[chosen]))
            if self.examiner.meets(trial, bounds):
                return trial
            musts += self._violations(trial, bounds)

    def lower(self, constraint: str, bounds: Bounds) -> None:
        """Find the smallest factor within the bounds, by asking for less than the best until none is."""
        while (factor := self.examiner.tightened(constraint, bounds)[constraint]) > LEAST_FACTOR[constraint]:
            if not self.find({**bounds, constraint: np.nextafter(factor, 0)}):
                return

    def _minimise(self, bounds: Bounds, part: int, levels: Floats, extra: tuple[Limit, ...]) -> Trial:
        """Minimise one part of the rank, which charges each point `levels` at its candidates in order."""
        ceiling = np.inf
        while (best := self._cheapest(bounds)).rank[part] < 1e-3 * ceiling and best.rank[part] > 0:
            ceiling = best.rank[part]  # capped and scaled by it, far-off candidates cannot drown the rest
            scaled = np.minimum(levels, 2 * ceiling) / ceiling * COST_SCALE
            self.find(bounds, np.diff(scaled, axis=1, prepend=0, append=scaled[:, -1:]), extra)
        return best

    def _cheapest(self, bounds: Bounds) -> Trial:
        best = self.examiner.cheapest(bounds)
        assert best is not None
        return best

    def cheapen(self, bounds: Bounds) -> None:
        """Find the least unreached weight and then the least cost, given one trial within the bounds."""
        levels, weights, objective = self.program.levels, self.weights[:, None], self.problem.objective
        best = self._minimise(bounds, 0, weights * (levels == np.inf), ())
        unit = best.rank[0] or 1
        charges = np.minimum(self.weights, 2 * unit) / unit if best.rank[0] else np.ones(len(self.weights))
        reached = Limit(self.unreached, charges, float(best.rank[0] > 0))
        if objective.is_sum:
            with np.errstate(over="ignore", under="ignore"):
                costs = weights * objective.costs(np.where(levels < np.inf, levels, 0))
            self._minimise(bounds, 1, costs, (reached,))
            return
        signs, radius = np.repeat([1.0, -1.0], len(self.weights)), np.inf
        while 0 < (shortest := self._cheapest(bounds).rank[1]) < radius:
            radius = shortest
            too_far = self.program.beyond(np.full(len(self.weights), np.nextafter(radius, 0)))
            self.find(bounds, None, (reached, Limit(np.concatenate([too_far, self.unreached]), signs, 0)))
