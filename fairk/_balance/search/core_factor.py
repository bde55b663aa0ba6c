"""A small core factor under the bounds, on assigned distances. It is a heuristic: no factor can be promised.

Each audit names a site where a coalition would gain. The latest sites are kept. They give a cheap lower bound
on any proposal's factor, so that only promising ones are audited, and a cost for the assignment: a point pays
a penalty for each kept site at which it would gain nearly the factor to beat.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.costs import Assignment
from fairk._balance.assignment.distances import Distances
from fairk._balance.assignment.relaxation import relax
from fairk._balance.assignment.rounding import Rounding
from fairk._balance.assignment.scaling import typical_distance, weighted
from fairk._balance.search.moves import Moves
from fairk._balance.search.openings import Openings
from fairk._balance.search.score import Score
from fairk._core.balance import pricing
from fairk._core.counting.fairness import gains
from fairk._objectives.k_medoids import MEDIAN
from fairk._objectives.problem import Problem
from fairk._running import Report
from fairk._types import Array, Floats, Indices

# From a problem, centres and labels to the core factor, the site of its coalition, and the members. The
# caller supplies it, as the audits belong to another subject.
FindCoalition = Callable[[Problem, Array, Indices], tuple[float, "int | None", Indices]]


class Audited(NamedTuple):
    """A clustering, with its exact core factor and the coalition that attains it."""

    alpha: float
    site: int | None
    members: Indices
    free: Array
    assignment: Assignment


class Proposal(NamedTuple):
    """A clustering that is not audited yet."""

    free: Array
    assignment: Assignment
    factor: float  # at the kept sites alone, so no more than the core factor
    score: Score


class CoreSearch:
    """Lowers the core factor, from the centres `free`. If there are none, only the assignment changes."""

    def __init__(
        self, problem: Problem, openings: Openings, find_coalition: FindCoalition, free: Array
    ) -> None:
        self.problem, self.openings, self.find_coalition = problem, openings, find_coalition
        self.free, self.movable, assigner = free, len(free) > 0, openings.common
        self.people, self.unit = assigner.rule.people, typical_distance(self._distances(free))
        self.moves = Moves(problem, openings, self.unit, settings.WIDEST_SPAN * self.unit)
        self.to_site: dict[int, Floats] = {}  # the distances to each kept site, the oldest first
        self.prices: dict[float, Floats] = {}  # the last under each cost weight, from which few points move
        affordable = assigner.affordable(settings.CORE_PAIRS, assigner.rule.n)
        self.most_assignments, self.assignments = max(settings.FEWEST_CORE_ASSIGNMENTS, affordable), 0

    def improve(self, assignment: Assignment, report: Report) -> Audited:
        """The clustering with the smallest factor found, starting from this assignment, which wins a tie."""
        first = best = self._audited(self.free, assignment)
        stalled, targets = 0, settings.CORE_TARGETS
        for round_ in range(settings.CORE_ROUNDS):
            if (
                best.alpha == 1
                or stalled == settings.CORE_PATIENCE
                or self.assignments >= self.most_assignments
            ):
                break
            target = max(1.0, min(best.alpha, settings.LARGEST_TARGET) * targets[stalled % len(targets)])
            proposals = self._proposals(best, stalled, target)
            stalled += 1
            for proposal in proposals[: settings.AUDITS_PER_ROUND]:
                if proposal.factor >= best.alpha:
                    continue
                trial = self._audited(proposal.free, proposal.assignment)
                if trial.alpha < best.alpha * (1 - settings.CORE_GAIN):
                    stalled = 0
                if trial.alpha < best.alpha:
                    best = trial
            report(0.7 * (round_ + 1) / settings.CORE_ROUNDS)
        return best if best is first else self._cheapened(best)

    def _proposals(self, best: Audited, stalled: int, target: float) -> list[Proposal]:
        """An assignment for each of `_moves`, best first: by factor, down to `target`, and then by cost."""
        proposals = []
        for free in self._moves(best, stalled):
            if proposal := self._propose(free, target, best.assignment, settings.CORE_COST_WEIGHT):
                proposals.append(proposal)
        return sorted(proposals, key=lambda proposal: (max(target, proposal.factor), proposal.score))

    def _moves(self, best: Audited, stalled: int) -> Iterator[Array]:
        """The same centres, and then with one moved to the coalition's site, or towards it.

        That one serves much of the coalition, or has a small cluster. Each `stalled` round tries others.
        """
        problem, labels = self.problem, best.assignment.labels
        yield best.free
        place = problem.free_at(np.array([best.site]))[0]
        if not self.movable or (
            not problem.objective.anywhere and place in np.append(best.free, self.openings.fixed)
        ):
            return
        weights, count = self.people.weights, len(best.free)
        served = np.bincount(labels[best.members], weights[best.members], problem.k)
        serving = np.argsort(-served[problem.pinned :], kind="stable")
        smallest = np.argsort(np.bincount(labels, weights, problem.k)[problem.pinned :], kind="stable")
        for cluster in dict.fromkeys([serving[stalled % min(3, count)], smallest[stalled % count]]):
            free = best.free.copy()
            free[cluster] = place
            yield free
        if problem.objective.anywhere:
            free, cluster = best.free.copy(), serving[stalled % min(2, count)]
            free[cluster] += (place - free[cluster]) / (2 + stalled)
            yield free

    def _cheapened(self, best: Audited) -> Audited:
        """Win back cost, by steps towards the clusters' own best centres that do not raise the factor."""
        weights, share = settings.CHEAPENING_WEIGHTS, 1.0
        score = self._score(self._distances(best.free), best.assignment.labels)
        rounds = min(settings.CHEAPENING_ROUNDS, self.most_assignments // 2) if self.movable else len(weights)
        for round_ in range(rounds):
            # Centres that hold a coalition in check cannot move, so after the first try only some do.
            chance = settings.MOVE_CHANCE if round_ else 1
            free = self._towards_clusters(best, share, chance) if self.movable else best.free
            proposal = self._propose(free, best.alpha, best.assignment, weights[round_ % len(weights)])
            share = max(settings.SHORTEST_MOVE, share * settings.MOVE_DECAY)
            if proposal is None or (free.ndim == 1 and len(set(free)) < len(free)):
                continue
            if proposal.score.is_under(score, settings.FINE_SAVING) and proposal.factor <= best.alpha:
                trial = self._audited(free, proposal.assignment)
                if trial.alpha <= best.alpha:
                    best, score, share = trial, proposal.score, min(1, share * 2)
        return best

    def _towards_clusters(self, best: Audited, share: float, chance: float) -> Array:
        """Each centre, with this chance, at its cluster's medoid, or `share` of the way to its mean."""
        problem, free = self.problem, best.free.copy()
        goal = self.moves.recentered(problem.data, best.assignment.labels, free)
        moving = problem.rng.random(len(free)) < chance
        free[moving] = (free + share * (goal - free) if problem.objective.anywhere else goal)[moving]
        return free

    def _propose(self, free: Array, target: float, warm: Assignment, cost_weight: float) -> Proposal | None:
        """An assignment to these centres in which few points gain `target` at the kept sites, or None.

        It minimises the penalties, each at most 1, plus `cost_weight` times the cost in typical distances.
        """
        assigner, distances = self.openings.assigner(free), self._distances(free)
        if assigner is None or distances.nearest.max() == np.inf:
            return None
        self.assignments += 1
        unit = typical_distance(distances)

        def penalized(_: Indices, block: Floats) -> Floats:
            lengths = np.minimum(block, settings.WIDEST_SPAN * unit) / unit
            penalties = np.where(block < np.inf, cost_weight * self.problem.objective.costs(lengths), np.inf)
            for to_site in self.to_site.values():
                pricing.charge_gains(penalties, block, to_site, target)
            return penalties

        limits, known = assigner.whole_limits, assigner.known(warm)
        warm = warm._replace(prices=self.prices.get(cost_weight, warm.prices))
        costs, start = assigner.begin(
            distances.mapped(penalized), 1, MEDIAN, limits, warm, kept=known.labels, listings=1
        )
        relaxed = relax(costs, limits, start, gap=settings.ROUGH_GAP, rounds=settings.STEP_ROUNDS)
        self.prices[cost_weight] = relaxed.transport.prices
        found = Rounding(costs, limits, relaxed, assigner.run, known).quick(0)
        if found is None:
            return None
        factor = self._factor_at_sites(distances.assigned(found.labels))
        return Proposal(free, found, factor, self._score(distances, found.labels))

    def _audited(self, free: Array, assignment: Assignment) -> Audited:
        """Audit a clustering, and keep its coalition's site."""
        found = Audited(
            *self.find_coalition(self.problem, self.problem.centers(free), assignment.labels),
            free,
            assignment,
        )
        if found.site is not None:
            data = self.problem.data
            self.to_site.pop(found.site, None)
            self.to_site[found.site] = data.table(data.centers_at(np.array([found.site])), self.problem.run)[
                0
            ]
            if len(self.to_site) > settings.MOST_SITES:
                del self.to_site[next(iter(self.to_site))]
        return found

    def _factor_at_sites(self, assigned: Floats) -> float:
        """The most that a large coalition gains at a kept site, for points at these distances."""
        each = (self._large_gain(gains(assigned, to_site)) for to_site in self.to_site.values())
        return max(each, default=0.0)

    def _large_gain(self, gained: Floats) -> float:
        """The largest gain that a large set of the points has."""
        if self.people.masses is None:
            quota = math.ceil(len(gained) / self.problem.k)
            return float(np.partition(gained, -quota)[-quota])
        order = np.argsort(-gained, kind="stable")
        last = np.searchsorted(self.people.masses[order].cumsum(), self.people.total / self.problem.k)
        return float(gained[order[min(int(last), len(order) - 1)]])

    def _score(self, distances: Distances, labels: Indices) -> Score:
        objective = self.problem.objective
        return Score.of(weighted(distances.assigned(labels), self.people, objective), objective, self.unit)

    def _distances(self, free: Array) -> Distances:
        return self.openings.common.distances(self.problem.data, self.problem.centers(free))
