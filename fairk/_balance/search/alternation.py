"""Centres for a balanced clustering: assign, re-centre, repeat, from several starts. It is a heuristic.

Starts are explored with fractional counts, on a sample if the points are many. That serves to compare them,
and a sample might have no whole counts that meet the bounds. The best are then settled with whole points.
"""

from __future__ import annotations

import itertools
import math
import sys
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np

from fairk._balance.assignment.assigner import SAMPLED_START, Assigner, Assignment, stratified
from fairk._balance.assignment.bottleneck import ReachSearch
from fairk._balance.assignment.costs import Costs, assigned_in, first_transport, moved_to
from fairk._balance.assignment.final import best_assignment, fractional_bound, with_small_costs_resolved
from fairk._balance.assignment.model import Limits
from fairk._balance.assignment.relaxation import relax
from fairk._balance.assignment.scaling import largest_under, typical_distance
from fairk._balance.feasibility.counts import whole_counts
from fairk._balance.search.score import Score
from fairk._balance.search.starts import fresh_start, relocated, unconstrained
from fairk._input.data import Data
from fairk._objectives import MEANS
from fairk._objectives.problem import Problem
from fairk._objectives.recentering import recentered
from fairk._types import Array, Floats

EXPLORING, SETTLING = 1e-3, 1e-4  # a step that saves less than this share of the cost is the last
MOST_STEPS = 40
LARGE = 8  # times the first sample, past which a second one does most of the settling
EXPLORING_WORK, DESCENT_WORK = 5e7, 4e8  # for all starts' first steps, and for one descent; see `step_work`
MOST_SUBSETS = 500  # of the candidates, tried in turn when no search reaches every point


class Trial(NamedTuple):
    score: Score
    free: Array
    assignment: Assignment


class Search:
    """Fractional steps work on `few`, the points or a sample of them, and whole steps on all points."""

    def __init__(self, problem: Problem, assigner: Assigner, report: Callable[[float], None]) -> None:
        self.problem, self.assigner, self.report = problem, assigner, report
        data, k = problem.data, problem.k
        self.objective = problem.objective
        self.first = unconstrained(problem, 6)
        distances = data.table(problem.centers(self.first), problem.run)
        self.unit = typical_distance(distances)
        # An unreachable pair counts as very far, so that the search can work its way out of using it.
        self.far = min(1e3 * max(largest_under(distances, np.inf), self.unit), sys.float_info.max)
        self.few, self.types, self.limits = data, assigner.rule.groups.types, assigner.whole_limits
        self.sample_size = 20_000 + 200 * k
        samples = not data.is_matrix and self.objective.is_sum
        if samples and data.n_points > 2 * self.sample_size:
            self.draw_sample(self.sample_size)

    def draw_sample(self, size: int) -> None:
        """Choose the points on which fractional steps work."""
        data, whole = self.problem.data, self.assigner.whole
        rows, people = stratified(whole.groups.types, size, self.problem.rng)
        self.few = data.subset(rows)
        self.types, self.limits = whole.groups.types[rows], Limits.of(whole, self.problem.k, people)

    def distances(self, points: Data, free: Array) -> Floats:
        distances = points.table(self.problem.centers(free), self.problem.run)
        if points.is_matrix:
            distances[distances == np.inf] = self.far
        return distances

    def fractional_step(self, free: Array, near: Assignment | None) -> Trial:
        run = self.problem.run
        distances = self.distances(self.few, free)
        labels = None if near is None or len(near.labels) != len(self.types) else near.labels
        costs = Costs.of(distances, self.types, self.unit, self.objective, incumbent=labels)
        if near is None:
            transport = first_transport(costs, self.assigner.whole, run)
        else:
            transport = moved_to(costs, near.counts, near.prices, labels, run)
        relaxed = relax(costs, self.limits, transport, gap=EXPLORING, rounds=self.assigner.quick_rounds)
        transport.meet(whole_counts(relaxed.counts, np.bincount(self.types)))
        score = Score.of(assigned_in(distances, transport.labels), self.objective, self.unit)
        if not score.has_remote and relaxed.value < np.inf:
            score = Score.of_cost(relaxed.value + costs.offset)
        return Trial(score, free, Assignment.of(transport))

    def whole_step(self, free: Array, near: Assignment | None, local: bool = False) -> Trial:
        assigner, distances = self.assigner, self.distances(self.problem.data, free)
        if near is None or self.objective.is_sum:
            costs = assigner.costs(
                distances, self.unit, self.objective if self.objective.is_sum else MEANS, near=near
            )
            near = assigner.quick(costs, near, local)
        if not self.objective.is_sum:
            near = ReachSearch(assigner, distances, near).tighten(10 * EXPLORING)
        score = Score.of(assigned_in(distances, near.labels), self.objective, self.unit)
        if score.has_remote:
            near = with_small_costs_resolved(assigner, distances, self.objective, near, thorough=False)
            score = Score.of(assigned_in(distances, near.labels), self.objective, self.unit)
        return Trial(score, free, near)

    def descend(self, trial: Trial, whole: bool, tolerance: float, rival: Trial | None = None) -> Trial:
        """Re-centre and re-assign until the cost settles, or falls too slowly to get under `to_beat`."""
        local = whole and self.assigner.many_cells and self.objective.is_sum
        points = self.problem.data if whole else self.few
        step = partial(self.whole_step, local=local) if whole else self.fractional_step
        work = self.assigner.step_work(points.n_points) * (4 if not self.objective.is_sum else 1)
        for _ in range(int(np.clip(DESCENT_WORK / work, 2, MOST_STEPS))):
            free = recentered(self.problem, points, trial.assignment.labels, trial.free)
            if np.array_equal(free, trial.free):
                break
            following = step(free, trial.assignment)
            saved = following.score.saving_over(trial.score)
            trial = following if saved >= 0 else trial
            behind = rival is not None and rival.score.saving_over(trial.score) > 10 * saved
            if saved <= tolerance * trial.score.ordinary or behind:
                break
        return trial

    def explore(self) -> list[Trial]:
        """Local optima, the unconstrained solution's first."""
        n = self.few.n_points
        # With few points to a count, or for the largest distance, fractions say little about whole points.
        whole = not self.objective.is_sum or n < 4 * self.assigner.known.size or n <= 200
        whole = (whole or self.assigner.many_cells) and self.few is self.problem.data
        first = (self.whole_step if whole else self.fractional_step)(self.first, None)
        if first.score.has_remote and not whole:
            self.few, self.types, self.limits = (
                self.problem.data,
                self.assigner.rule.groups.types,
                self.assigner.whole_limits,
            )
            whole, n, first = True, self.few.n_points, self.whole_step(self.first, None)
        step_work = self.assigner.step_work(n)
        tries = int(np.clip(EXPLORING_WORK / step_work / (20 if not self.objective.is_sum else 6), 2, 12))
        fresh = max(2, tries // 3)
        step = self.whole_step if whole else self.fractional_step
        trials = [self.descend(first, whole, EXPLORING)]
        for attempt in range(1, tries):
            best = min(trials, key=_rounded_cost)
            if best.score.total == 0:
                break
            if attempt < fresh:
                free = fresh_start(self.problem, self.few)
            else:
                labels = best.assignment.labels
                free = relocated(self.problem, self.few, best.free, labels, self.far, attempt - fresh)
            trials.append(self.descend(step(free, None), whole, EXPLORING, best))
            self.report(0.8 * (attempt + 1) / tries)
        return trials

    def settle(self) -> Trial:
        """The best whole clustering found. It may use unreachable pairs."""
        explored, n = self.explore(), self.problem.data.n_points
        first, best = explored[0], min(explored, key=_rounded_cost)
        if not self.objective.is_sum:
            return best
        tolerance = EXPLORING if n > LARGE * self.sample_size else SETTLING
        final = self.descend(self.whole_step(best.free, best.assignment), True, tolerance)
        if self.few.n_points < n and _clearly_under(best, first, EXPLORING):
            # The sample may have missed the outliers for which the unconstrained solution has centres.
            other = self.whole_step(first.free, first.assignment)
            if not _clearly_under(final, other, 10 * tolerance):
                final = min(final, self.descend(other, True, tolerance, final), key=_rounded_cost)
        return final


def _rounded_cost(trial: Trial) -> Fraction:
    return trial.score.total


def _clearly_under(trial: Trial, other: Trial, share: float) -> bool:
    return trial.score.saving_over(other.score) > share * other.score.ordinary


class Found(NamedTuple):
    """With no `assignment`, `proved` says that the unreachable pairs leave none for any centres."""

    free: Array
    assignment: Assignment | None
    bound: float
    proved: bool = False


def balanced_centers(problem: Problem, assigner: Assigner, report: Callable[[float], None]) -> Found:
    data, objective = problem.data, problem.objective

    def finish(free: Array, near: Assignment | None) -> Found:
        distances = data.table(problem.centers(free), problem.run)
        if distances.min(axis=0).max() == np.inf:
            return Found(free, None, np.inf, True)
        if near is not None and assigned_in(distances, near.labels).max() == np.inf:
            near = None
        return Found(free, *best_assignment(assigner, distances, objective, near))

    trial = Search(problem, assigner, report).settle()
    report(0.9)
    if problem.objective.anywhere and (data.n_points > SAMPLED_START or assigner.many_cells):
        # Refining would save too little here to be worth its time.
        found = Found(trial.free, trial.assignment, np.inf)
    else:
        found = finish(trial.free, trial.assignment)
    if found.assignment is not None and problem.objective.anywhere:
        free = recentered(problem, data, found.assignment.labels, found.free)
        if found.bound == np.inf or not np.array_equal(free, found.free):
            bound = fractional_bound(assigner, data.table(free, problem.run), objective, found.assignment)
            return Found(free, found.assignment, bound)
    if found.assignment is not None:
        return found
    proved = math.comb(data.n_candidates, problem.k) <= MOST_SUBSETS
    for subset in itertools.combinations(range(data.n_candidates), problem.k) if proved else ():
        found = finish(np.array(subset), None)
        if found.assignment is not None:
            return found
        proved &= found.proved
    return found._replace(proved=proved)
