"""From a problem to its centres and their final assignment."""

from __future__ import annotations

import itertools
import math

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.costs import Assignment
from fairk._balance.assignment.final import Outcome, best_assignment, fractional_bound
from fairk._balance.bounds.terms import not_fixed
from fairk._balance.search.alternation import Alternation
from fairk._balance.search.openings import Openings
from fairk._objectives.problem import Problem
from fairk._objectives.recentering import recentered
from fairk._running import Report
from fairk._types import Array


def balanced_centers(problem: Problem, openings: Openings, report: Report) -> tuple[Array | None, Outcome]:
    """The best free centres found, and the final assignment to them.

    If there is no assignment, the outcome's `proved` speaks for every choice of centres. The centres are None
    if none were found whose loads can be met, whatever the distances.
    """
    data, objective, common = problem.data, problem.objective, openings.common
    trial = Alternation(problem, openings).best_trial(report)
    report(0.9)
    if trial is None:
        return _by_enumeration(problem, openings, None)
    _, free, warm = trial
    is_large = data.n_points > settings.SAMPLED_START or common.many_cells
    bounds_sizes_alone = not common.rule.bounds_groups and common.rule.people.masses is None
    if objective.anywhere and (is_large or bounds_sizes_alone):
        outcome = Outcome(warm)  # refining would save nothing here, or too little to be worth its time
    else:
        outcome = _final_assignment(problem, openings, free, warm, bounded=not objective.anywhere)
    if outcome.assignment is None:
        return _by_enumeration(problem, openings, free)
    if objective.anywhere:
        free = recentered(problem, data, outcome.assignment.labels, free)
        distances = common.distances(data, problem.centers(free))
        bound = fractional_bound(common, distances, objective, outcome.assignment)
        return free, Outcome(outcome.assignment, bound)
    return free, outcome


def _final_assignment(
    problem: Problem, openings: Openings, free: Array, warm: Assignment | None, bounded: bool = True
) -> Outcome:
    """`best_assignment` to these centres, though they or `warm` may leave some point out of reach."""
    if (assigner := openings.assigner(free)) is None:
        return Outcome(None, proved=True)
    distances = assigner.distances(problem.data, problem.centers(free))
    if distances.nearest.max() == np.inf:
        return Outcome(None, proved=True)
    if warm is not None and distances.assigned(warm.labels).max() == np.inf:
        warm = None
    return best_assignment(assigner, distances, problem.objective, warm, bounded)


def _by_enumeration(problem: Problem, openings: Openings, free: Array | None) -> tuple[Array | None, Outcome]:
    """The first candidates that have any assignment, if there are few ways to choose. `free` has none."""
    others, proved = not_fixed(problem.data.n_candidates, openings.fixed), True
    if math.comb(len(others), problem.k - problem.pinned) > settings.MOST_SUBSETS:
        return free, Outcome(None)
    for subset in itertools.combinations(others, problem.k - problem.pinned):
        outcome = _final_assignment(problem, openings, np.array(subset, np.int64), None)
        if outcome.assignment is not None:
            return np.array(subset, np.int64), outcome
        proved &= outcome.proved
    return free, Outcome(None, proved=proved)
