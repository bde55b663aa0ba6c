"""From a problem to its centres and their final assignment."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.costs import Assignment
from fairk._balance.assignment.final import Outcome, best_assignment, fractional_bound
from fairk._balance.bounds.terms import not_fixed
from fairk._balance.search.alternation import Alternation
from fairk._balance.search.openings import Openings
from fairk._balance.search.starts import padded
from fairk._objectives.k_medoids import MEDIAN
from fairk._objectives.problem import Problem
from fairk._objectives.recentering import recentered
from fairk._running import Report
from fairk._types import Array


def balanced_centers(
    problem: Problem,
    openings: Openings,
    report: Report,
    adjusted: Callable[[Problem, Array], Array] | None = None,
) -> tuple[Array | None, Outcome]:
    """The best free centres found, and the final assignment to them, which is by plain distance.

    `adjusted` moves the centres before that. If there is no assignment, the outcome's `proved` speaks for
    every choice of centres.
    """
    data, objective, common = problem.data, problem.objective, openings.common
    given = _by_medians(problem, openings)  # before the search draws from the generator
    trial = Alternation(problem, openings).best_trial(report, given)
    report(0.9)
    if trial is None:
        return (
            (None, Outcome(None, proved=openings.is_refuted))
            if adjusted
            else _by_enumeration(problem, openings)
        )
    _, free, warm = trial
    if adjusted:
        free = padded(problem, adjusted(problem, free), openings.fixed)
        return free, final_assignment(problem, openings, free, None)._replace(proved=False)
    if problem.scales is not None:
        warm = warm.without_prices()
    if not objective.anywhere or problem.scales is not None or common.rule.leaves_out:
        outcome = final_assignment(problem, openings, free, warm)
        return (free, outcome) if outcome.assignment else _by_enumeration(problem, openings)
    # The centres are to be their clusters' means, so the bound comes after a last move.
    if common.rounds_each_step or common.rule.people.masses is not None:
        warm = final_assignment(problem, openings, free, warm, bounded=False).assignment or warm
    free = recentered(problem, data, warm.labels, free)
    return free, Outcome(
        warm, fractional_bound(common, common.distances(data, problem.centers(free)), objective, warm)
    )


def final_assignment(
    problem: Problem, openings: Openings, free: Array, warm: Assignment | None, bounded: bool = True
) -> Outcome:
    """`best_assignment` to these centres, whose loads may be their own."""
    if (assigner := openings.assigner(free)) is None:
        return Outcome(None, proved=True)
    distances = assigner.distances(problem.data, problem.centers(free))
    return best_assignment(
        assigner, distances, problem.objective, warm, bounded and not assigner.rule.leaves_out
    )


def _by_medians(problem: Problem, openings: Openings) -> tuple[Array, Assignment] | None:
    """For the largest distance under loads by candidate, what k-median ends with from the same seed.

    Only a sum of distances has prices by which sites of different sizes can be traded.
    """
    if problem.objective.is_sum or openings.loads is None:
        return None
    medians = replace(problem, objective=MEDIAN, rng=deepcopy(problem.rng))
    free, outcome = balanced_centers(medians, openings, lambda _: None)
    return None if free is None or outcome.assignment is None else (free, outcome.assignment)


def _by_enumeration(problem: Problem, openings: Openings) -> tuple[Array | None, Outcome]:
    """The first candidates that have any assignment, if the choices matter and are few."""
    others, proved = not_fixed(problem.data.n_candidates, openings.fixed), True
    if openings.is_refuted:
        return None, Outcome(None, proved=True)
    matters = problem.data.is_matrix or openings.loads is not None
    if not matters or math.comb(len(others), problem.k - problem.pinned) > settings.MOST_SUBSETS:
        return None, Outcome(None)
    for subset in itertools.combinations(others, problem.k - problem.pinned):
        outcome = final_assignment(problem, openings, np.array(subset, np.int64), None)
        if outcome.assignment is not None:
            return np.array(subset, np.int64), outcome
        proved &= outcome.proved
    return None, Outcome(None, proved=proved)
