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
from fairk._objectives.rank import as_integers
from fairk._proportional.search.cuts import (
    NOT_LARGE,
    Bounds,
    reach_of,
    shares_of,
    worst_radius,
)
from fairk._proportional.search.examiner import LEAST_FACTOR, Examiner, Trial
from fairk._proportional.search.minimising import MOST_TIES, RESOLVED, at_most, lower_somewhere, minimise
from fairk._proportional.search.program import Limit, Program, Quorum, Unproved
from fairk._proportional.search.radii import radii_among
from fairk._types import Array, Floats

MOST_PAIRS = 20_000
MOST_CANDIDATES = 200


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
            chosen = self.program.solve(costs, [*limits, *extra, *(Quorum(must, 1) for must in musts)])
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

    def cheapen(self, bounds: Bounds) -> None:
        """Find the least unreached weight and then the least cost, given one trial within the bounds."""
        problem, program = self.problem, self.program

        def solver(costs: Floats | None, rows: list[Limit]) -> Floats | None:
            trial = self.find(bounds, costs, tuple(rows))
            return None if trial is None else self._distances(trial)

        lost = program.levels == np.inf
        table = lost * problem.whole_weights[:, None]
        if problem.objective.is_sum:
            weights = as_integers(problem.data.weights[problem.served])[0]
            lengths = as_integers(np.where(lost, 0, program.levels))[0]
            costs = weights[:, None] * lengths**problem.objective.power
            table = (
                table * (RESOLVED**2 * costs.sum() + 1) + costs
            )  # any unreached weight outweighs all costs
        minimise(program, solver, table, [], self._distances(self._cheapest(bounds)))
        if not problem.objective.is_sum:
            self._shorten(bounds, table)

    def _shorten(self, bounds: Bounds, unreached: Array) -> None:
        """Ask for a shorter radius until there is none. `unreached` is the table of unreached weight."""
        program, best = self.program, self._cheapest(bounds)
        rows = [at_most(unreached, best.rank.unreached)]
        while best.rank.cost > 0:
            too_far = (program.levels >= float(best.rank.cost)) & (program.levels < np.inf)
            found = self.find(bounds, None, (*rows, Limit.on_total(too_far, 0)))
            if found is None:
                return
            if found.rank < best.rank:
                best = found
            elif len(rows) > MOST_TIES:
                raise Unproved("too many solutions nearly tie in their unreached weight")
            else:  # it leaves more unreached, by less than the solver can see
                rows.append(lower_somewhere(program, unreached, self._distances(found)))

    def _cheapest(self, bounds: Bounds) -> Trial:
        best = self.examiner.cheapest(bounds)
        assert best is not None
        return best

    def _distances(self, trial: Trial) -> Floats:
        return self.examiner.distances(trial.free)[self.problem.served]
