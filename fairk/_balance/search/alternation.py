"""Centres for a balanced clustering: assign, re-centre and repeat, from several starts.

Starts are compared with fractional counts, on a sample if the points are many: that is quicker, and a sample
might have no whole counts that meet the bounds. The best start then descends again with whole points.
"""

from __future__ import annotations

import itertools
import math
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.assigner import Assigner, Assignment, stratified
from fairk._balance.assignment.bottleneck import RadiusSearch
from fairk._balance.assignment.costs import Costs, assigned_in, first_transport, moved_to
from fairk._balance.assignment.final import (
    Outcome,
    best_assignment,
    fractional_bound,
    with_small_costs_resolved,
)
from fairk._balance.assignment.relaxation import relax
from fairk._balance.assignment.scaling import largest_under, typical_distance
from fairk._balance.bounds.limits import Limits
from fairk._balance.feasibility.counts import whole_counts
from fairk._balance.search.score import Score
from fairk._balance.search.starts import fresh_start, relocated, unconstrained
from fairk._input.data import Data
from fairk._objectives import MEANS
from fairk._objectives.problem import Problem
from fairk._objectives.recentering import recentered
from fairk._running import Report
from fairk._types import Array, Floats, Indices


class Trial(NamedTuple):
    """An assignment to the centres `free`: coordinates if they may go anywhere, and else candidates."""

    score: Score
    free: Array
    assignment: Assignment


class Subset(NamedTuple):
    """The points on which starts are compared: all of them, or a sample with limits to suit."""

    points: Data
    types: Indices
    limits: Limits


_by_score = attrgetter("score.total")


def balanced_centers(problem: Problem, assigner: Assigner, report: Report) -> tuple[Array, Outcome]:
    """The best centres found, and the final assignment to them.

    If the unreachable pairs leave no assignment, the outcome's `proved` speaks for every choice of centres.
    """
    data, objective = problem.data, problem.objective
    _, free, warm = Alternation(problem, assigner).best_trial(report)
    report(0.9)
    if objective.anywhere and (data.n_points > settings.SAMPLED_START or assigner.many_cells):
        outcome = Outcome(warm)  # refining would save too little here to be worth its time
    else:
        outcome = _final_assignment(problem, assigner, free, warm)
    if outcome.assignment is None:
        return _by_enumeration(problem, assigner, free)
    if objective.anywhere:
        means = recentered(problem, data, outcome.assignment.labels, free)
        if outcome.bound is None or not np.array_equal(means, free):
            bound = fractional_bound(assigner, data.table(means, problem.run), objective, outcome.assignment)
            return means, Outcome(outcome.assignment, bound)
    return free, outcome


def _final_assignment(problem: Problem, assigner: Assigner, free: Array, warm: Assignment | None) -> Outcome:
    """`best_assignment` to these centres, though they or `warm` may leave some point out of reach."""
    distances = problem.data.table(problem.centers(free), problem.run)
    if distances.min(axis=0).max() == np.inf:
        return Outcome(None, proved=True)
    if warm is not None and assigned_in(distances, warm.labels).max() == np.inf:
        warm = None
    return best_assignment(assigner, distances, problem.objective, warm)


def _by_enumeration(problem: Problem, assigner: Assigner, free: Array) -> tuple[Array, Outcome]:
    """The first k candidates that have any assignment, if there are few ways to choose. `free` has none."""
    m, proved = problem.data.n_candidates, True
    if math.comb(m, problem.k) > settings.MOST_SUBSETS:
        return free, Outcome(None)
    for subset in itertools.combinations(range(m), problem.k):
        free = np.array(subset)
        outcome = _final_assignment(problem, assigner, free, None)
        if outcome.assignment is not None:
            return free, outcome
        proved &= outcome.proved
    return free, Outcome(None, proved=proved)


class Alternation:
    """A *step* assigns points to some centres: whole points, or fractions of those in `subset`."""

    def __init__(self, problem: Problem, assigner: Assigner) -> None:
        self.problem, self.assigner, self.objective = problem, assigner, problem.objective
        data, rule = problem.data, assigner.whole_rule
        self.first = unconstrained(problem, settings.UNCONSTRAINED_STARTS)
        distances = data.table(problem.centers(self.first), problem.run)
        self.unit = typical_distance(distances)
        # An unreachable pair counts as very far, so that the search can work its way out of using it.
        longest = max(largest_under(distances, np.inf), self.unit)
        self.far = min(settings.UNREACHABLE * longest, settings.LONGEST)
        self.subset = self.everyone = Subset(data, rule.groups.types, assigner.whole_limits)
        self.sample_size = settings.SAMPLE_BASE + settings.SAMPLE_PER_CLUSTER * problem.k
        if not data.is_matrix and self.objective.is_sum and data.n_points > 2 * self.sample_size:
            rows, multiplicity = stratified(rule.groups.types, self.sample_size, problem.rng)
            limits = Limits.of(rule, problem.k, multiplicity)
            self.subset = Subset(data.subset(rows), rule.groups.types[rows], limits)

    def best_trial(self, report: Report) -> Trial:
        """The best clustering of whole points that is found. It may use unreachable pairs."""
        trials, n = self._local_optima(report), self.problem.data.n_points
        first, best = trials[0], min(trials, key=_by_score)
        if not self.objective.is_sum:
            return best
        is_huge = n > settings.ROUGH_FINISH * self.sample_size
        tolerance = settings.ROUGH_SAVING if is_huge else settings.FINE_SAVING
        final = self._descend(self._whole_step(best.free, best.assignment), whole=True, tolerance=tolerance)
        if self.subset.points.n_points < n and best.score.is_under(first.score, settings.ROUGH_SAVING):
            # The sample may have missed the outliers for which the unconstrained solution has centres.
            other = self._whole_step(first.free, first.assignment)
            if not final.score.is_under(other.score, settings.CATCH_UP_STEPS * tolerance):
                other = self._descend(other, whole=True, tolerance=tolerance, rival=final)
                final = min(final, other, key=_by_score)
        return final

    def _local_optima(self, report: Report) -> list[Trial]:
        """The end of a descent from each start: the unconstrained optimum, random ones, and relocations."""
        whole = self.subset is self.everyone and not self._suits_fractions()
        first = self._step(self.first, None, whole)
        if first.score.has_remote and not whole:  # a fraction of a remote point's cost would hide all others
            self.subset, whole = self.everyone, True
            first = self._whole_step(self.first, None)
        points = self.subset.points
        steps = settings.SUM_STEPS if self.objective.is_sum else settings.RADIUS_STEPS
        affordable = settings.STARTS_WORK / self.assigner.step_work(points.n_points) / steps
        starts = int(np.clip(affordable, settings.FEWEST_STARTS, settings.MOST_STARTS))
        fresh = max(settings.FEWEST_STARTS, starts // 3)
        trials = [self._descend(first, whole, settings.ROUGH_SAVING)]
        for start in range(1, starts):
            best = min(trials, key=_by_score)
            if best.score.total == 0:
                break
            if start < fresh:
                free = fresh_start(self.problem, points)
            else:
                free = relocated(
                    self.problem, points, best.free, best.assignment.labels, self.far, start - fresh
                )
            trials.append(self._descend(self._step(free, None, whole), whole, settings.ROUGH_SAVING, best))
            report(0.8 * (start + 1) / starts)
        return trials

    def _suits_fractions(self) -> bool:
        """Whether a fractional assignment of all points is quick, and a good guide to a whole one."""
        n, cells = self.problem.data.n_points, self.assigner.feasible.size
        enough_points = n > settings.FEW_POINTS and n >= settings.FEW_PER_CELL * cells
        return self.objective.is_sum and enough_points and not self.assigner.many_cells

    def _descend(self, trial: Trial, whole: bool, tolerance: float, rival: Trial | None = None) -> Trial:
        """Re-centre and re-assign until a step saves under the share `tolerance`, or cannot catch `rival`."""
        points = self.problem.data if whole else self.subset.points
        work = self.assigner.step_work(points.n_points)
        if not self.objective.is_sum:
            work *= settings.RADIUS_STEP_WORK
        steps = int(np.clip(settings.DESCENT_WORK / work, settings.FEWEST_STEPS, settings.MOST_STEPS))
        for _ in range(steps):
            free = recentered(self.problem, points, trial.assignment.labels, trial.free)
            if np.array_equal(free, trial.free):
                break
            following = self._step(free, trial.assignment, whole)
            saved = following.score.saving_over(trial.score)
            if saved >= 0:
                trial = following
            if saved <= tolerance * trial.score.ordinary:
                break
            if rival is not None and rival.score.saving_over(trial.score) > settings.CATCH_UP_STEPS * saved:
                break
        return trial

    def _step(self, free: Array, warm: Assignment | None, whole: bool) -> Trial:
        if whole:
            return self._whole_step(free, warm, local=warm is not None and self.assigner.many_cells)
        return self._fractional_step(free, warm)

    def _fractional_step(self, free: Array, warm: Assignment | None) -> Trial:
        """The fractional cost of these centres on `subset`, with rounded labels that may miss a bound."""
        (points, types, limits), assigner = self.subset, self.assigner
        distances = self._distances(points, free)
        costs = Costs.of(distances, types, self.unit, self.objective, incumbent=warm.labels if warm else None)
        if warm is None:
            transport = first_transport(costs, assigner.whole_rule, assigner.run)
        else:
            transport = moved_to(costs, warm.counts, warm.prices, warm.labels, assigner.run)
        relaxed = relax(costs, limits, transport, gap=settings.ROUGH_GAP, rounds=assigner.quick_rounds)
        transport.meet(whole_counts(relaxed.counts, np.bincount(types)))
        score = self._score(distances, transport.labels)
        if not score.has_remote and relaxed.value < np.inf:
            score = Score.of_cost(relaxed.value + costs.offset)
        return Trial(score, free, Assignment.of(transport))

    def _whole_step(self, free: Array, warm: Assignment | None, local: bool = False) -> Trial:
        """An assignment of all points to these centres, within the bounds. `local` is `Assigner.quick`'s."""
        assigner, distances = self.assigner, self._distances(self.problem.data, free)
        if self.objective.is_sum:
            found = assigner.quick(
                assigner.costs(distances, self.unit, self.objective, warm=warm), warm, local
            )
        else:
            found = warm or assigner.quick(assigner.costs(distances, self.unit, MEANS), None)
            found = RadiusSearch(assigner, distances, found).tighten(settings.ROUGH_RADIUS)
        score = self._score(distances, found.labels)
        if score.has_remote:
            found = with_small_costs_resolved(assigner, distances, self.objective, found, thorough=False)
            score = self._score(distances, found.labels)
        return Trial(score, free, found)

    def _score(self, distances: Floats, labels: Indices) -> Score:
        return Score.of(assigned_in(distances, labels), self.objective, self.unit)

    def _distances(self, points: Data, free: Array) -> Floats:
        """The (k, n) distances from these centres, all finite."""
        distances = points.table(self.problem.centers(free), self.problem.run)
        if points.is_matrix:
            distances[distances == np.inf] = self.far
        return distances
