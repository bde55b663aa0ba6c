"""A proved lower bound on a problem's cost, from its relaxation on all the points and candidates."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fairk._objectives import settings
from fairk._objectives.problem import Problem
from fairk._objectives.relaxation import HUGE, Relaxation, relax
from fairk._objectives.sample import Sample
from fairk._objectives.swap_search import SwapSearch
from fairk._types import Indices


class Bounded(NamedTuple):
    free: Indices  # no worse than those that were given
    lower_bound: float  # on the cost of the reached points, under any centres that strand no more than these
    relaxation: Relaxation | None  # None if there was no choice of centres, or no cost


def bounded(problem: Problem, free: Indices) -> Bounded:
    """The bound of a sum, or of the worst group's mean, and the best centres that were met on the way."""
    distances = problem.solution(free).distances
    if not problem.has_choice(free):
        return Bounded(free, _lowered(problem.reached_cost(distances)), None)
    search = SwapSearch(Sample.of_all(problem), free, problem.some_candidates(problem.data.n_candidates))
    if (relaxation := relax(search, settings.BOUND_ROUNDS, settings.BOUND_GAP)) is None:
        return Bounded(free, 0, None)
    if problem.rank_of(search.free) < problem.rank(distances):
        free = search.free
    heaviest = (
        problem.data.weights.max() if problem.groups is None else 1
    )  # the search's weights are relative
    with np.errstate(divide="ignore", over="ignore", under="ignore"):
        bound = np.exp2(np.log2(max(relaxation.bound, 0)) + relaxation.log_unit + np.log2(heaviest))
    return Bounded(free, _lowered(float(bound)), relaxation)


def _lowered(bound: float) -> float:
    """A bound that still holds of costs as floats add them up, which lose their digits near 0."""
    return float(min(bound, HUGE)) * (1 - settings.TIE) if bound > 1 / settings.LARGEST_COST else 0.0
