"""A small core factor under the bounds, on assigned distances. It is a heuristic: no factor can be promised.

Each audit names a site where a coalition would gain. The sites named so far are kept. They give a cheap lower
bound on any proposal's factor, so that only promising ones are audited, and a cost for the assignment: a
point pays for each kept site at which it would gain nearly the factor to beat.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from fairk._balance.assignment.assigner import Assigner, Assignment
from fairk._balance.assignment.costs import assigned_in
from fairk._balance.assignment.relaxation import relax
from fairk._balance.assignment.rounding import make_whole
from fairk._balance.assignment.scaling import typical_distance
from fairk._balance.search.score import Score
from fairk._core.balance import pricing
from fairk._objectives import MEDIAN
from fairk._objectives.problem import Problem
from fairk._objectives.recentering import recentered
from fairk._types import Array, Floats, Indices

ROUNDS, PATIENCE = 40, 8  # in all, and in a row with no gain
CHEAPENING_ROUNDS = 24
MOST_SITES = 24
WORK, FEWEST_ASSIGNMENTS = 2e8, 8  # for lowering the factor; half as much again goes to winning back cost

# From centres and labels to the core factor, the site of its coalition, and the members.
Audit = Callable[[Array, Indices], tuple[float, "int | None", Indices]]


class Audited(NamedTuple):
    alpha: float
    site: int | None
    members: Indices
    free: Array
    assignment: Assignment


class Proposal(NamedTuple):
    free: Array
    assignment: Assignment
    factors: dict[int, float]  # at each kept site
    cost: Score


def _gains(distances: Floats, to_site: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.where(distances > 0, distances / to_site, 0)


class CoreSearch:
    """`movable` says whether the centres may change, or only the assignment."""

    def __init__(self, problem: Problem, assigner: Assigner, audit: Audit, movable: bool) -> None:
        self.problem, self.assigner, self.audit, self.movable = problem, assigner, audit, movable
        self.to_site: dict[int, Floats] = {}
        self.prices: dict[float, Floats] = {}  # the last under each `thrift`, from which few points must move
        self.allowance = max(FEWEST_ASSIGNMENTS, int(WORK / assigner.step_work(assigner.rule.n)))
        self.assignments = 0

    def table(self, free: Array) -> Floats:
        return self.problem.data.table(self.problem.centers(free), self.problem.run)

    def score(self, distances: Floats, labels: Indices) -> Score:
        return Score.of(assigned_in(distances, labels), self.problem.objective, self.unit)

    def audited(self, free: Array, assignment: Assignment) -> Audited:
        found = Audited(*self.audit(self.problem.centers(free), assignment.labels), free, assignment)
        if found.site is not None:
            self.to_site.pop(found.site, None)
            self.to_site[found.site] = self.table(np.array([found.site]))[0]
            if len(self.to_site) > MOST_SITES:
                del self.to_site[next(iter(self.to_site))]
        return found

    def factors(self, distances: Floats, labels: Indices) -> dict[int, float]:
        """The factor at each kept site."""
        paid = distances[labels, np.arange(len(labels))]
        rank = len(labels) - -(-len(labels) // self.problem.k)
        return {
            site: float(np.partition(_gains(paid, row), rank)[rank]) for site, row in self.to_site.items()
        }

    def assign(
        self, distances: Floats, target: float, near: Assignment, thrift: float = 0.02
    ) -> Assignment | None:
        """An assignment in which few points gain `target` at the kept sites. `thrift` weighs cost."""
        if distances.min(axis=0).max() == np.inf:
            return None
        assigner = self.assigner
        self.assignments += 1
        penalties, unit = np.empty_like(distances), typical_distance(distances)
        for penalty, row in zip(penalties, distances, strict=True):  # by rows, so that Ctrl-C is seen
            penalty[:] = np.where(
                row < np.inf,
                thrift * self.problem.objective.costs(np.minimum(row, 1e6 * unit) / unit),
                np.inf,
            )
        for to_site in self.to_site.values():
            pricing.charge_gains(penalties, distances, to_site, target, 1)
        costs = assigner.costs(penalties, 1, MEDIAN)
        start = assigner.start(costs, near._replace(prices=self.prices.get(thrift, near.prices)))
        relaxed = relax(costs, assigner.whole_limits, start, gap=1e-3, rounds=assigner.quick_rounds + 1)
        self.prices[thrift] = relaxed.transport.prices
        found = make_whole(
            costs, assigner.whole, relaxed, assigner.known, assigner.run, cheapest=not assigner.many_cells
        )
        return None if found is None else Assignment.of(found)

    def moves(self, best: Audited, stalled: int) -> Iterator[Array]:
        """The same centres, and then with one moved to the coalition's site, or towards it."""
        problem, labels = self.problem, best.assignment.labels
        yield best.free
        place = problem.free_at(np.array([best.site]))[0]
        if not self.movable or (not problem.objective.anywhere and place in best.free):
            return
        serving = np.argsort(-np.bincount(labels[best.members], minlength=problem.k), kind="stable")
        emptiest = np.argsort(np.bincount(labels, minlength=problem.k), kind="stable")
        for cluster in dict.fromkeys([serving[stalled % min(3, problem.k)], emptiest[stalled % problem.k]]):
            free = best.free.copy()
            free[cluster] = place
            yield free
        if problem.objective.anywhere:
            free, cluster = best.free.copy(), serving[stalled % min(2, problem.k)]
            free[cluster] += (place - free[cluster]) / (2 + stalled)
            yield free

    def proposals(self, tried: list[Array], target: float, near: Assignment) -> list[Proposal]:
        """Assignments to these centres, best first: by their factor at the kept sites, then by cost."""
        proposals = []
        for free in tried:
            distances = self.table(free)
            if (found := self.assign(distances, target, near)) is not None:
                cost = self.score(distances, found.labels)
                proposals.append(Proposal(free, found, self.factors(distances, found.labels), cost))
        return sorted(
            proposals, key=lambda proposal: (max(target, *proposal.factors.values()), proposal.cost)
        )

    def improve(self, free: Array, assignment: Assignment, report: Callable[[float], None]) -> Audited:
        """The smallest factor found from this clustering, which wins a tie."""
        self.unit = typical_distance(self.table(free))
        first = best = self.audited(free, assignment)
        stalled = 0
        for round_ in range(ROUNDS):
            if best.alpha == 1 or stalled == PATIENCE or self.assignments >= self.allowance:
                break
            target = max(1.0, min(best.alpha, 1e9) * (0.95, 0.99, 0.85)[stalled % 3])
            tried = list(self.moves(best, stalled))
            proposals = self.proposals(tried, target, best.assignment)
            stalled += 1
            for proposal in proposals[:2]:
                if max(proposal.factors.values()) >= best.alpha:
                    continue
                trial = self.audited(proposal.free, proposal.assignment)
                if trial.alpha < best.alpha:
                    stalled = 0 if trial.alpha < best.alpha * (1 - 1e-3) else stalled
                    best = trial
            report(0.7 * (round_ + 1) / ROUNDS)
        return best if best is first else self.cheapened(best)

    def cheapened(self, best: Audited) -> Audited:
        """Win back cost, by steps towards the clusters' own centres that do not raise the factor."""
        problem = self.problem
        cost, stride = self.score(self.table(best.free), best.assignment.labels), 1.0
        for round_ in range(min(CHEAPENING_ROUNDS, self.allowance // 2) if self.movable else 3):
            free = best.free
            if self.movable:
                # Centres that hold a coalition in check cannot move, so after the first try only some do.
                goal = recentered(problem, problem.data, best.assignment.labels, free)
                moving = problem.rng.random(problem.k) < (0.5 if round_ else 1)
                free = free.copy()
                free[moving] = (free + stride * (goal - free) if problem.objective.anywhere else goal)[moving]
            distances = self.table(free)
            found = self.assign(distances, best.alpha, best.assignment, (100, 3, 0.3)[round_ % 3])
            stride = max(0.2, stride * 0.7)
            if found is None or (free.ndim == 1 and len(set(free)) < problem.k):
                continue
            lower = self.score(distances, found.labels)
            promising = (
                lower.saving_over(cost) > 1e-4 * cost.ordinary
                and max(self.factors(distances, found.labels).values()) <= best.alpha
            )
            if promising and (trial := self.audited(free, found)).alpha <= best.alpha:
                best, cost, stride = trial, lower, min(1, stride * 2)
        return best
