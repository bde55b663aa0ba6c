"""From a problem to cheap centres, whatever its objective."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fairk._core.runtime.control import Run
from fairk._input.data import Data
from fairk._objectives import settings
from fairk._objectives.k_means import kmeans
from fairk._objectives.objective import Objective
from fairk._objectives.problem import Problem
from fairk._objectives.solution import Solution
from fairk._types import Array


class Start(NamedTuple):
    """A user's arguments for `cheapest`."""

    starts: int = settings.STARTS
    init: Array | None = None


def cheapest(problem: Problem, starts: int = settings.STARTS, init: Array | None = None) -> Array:
    """The free centres of the cheapest solution found. The effort grows with `starts`.

    `init` are distinct free centres, perhaps too few, that take the place of random ones. The result ranks no
    worse than they do.
    """
    if problem.pinned == problem.k:
        return problem.free_at(np.empty(0, np.int64))
    if problem.objective.anywhere:
        arguments = problem.cost_data, problem.k, problem.rng, problem.run
        free = problem.filled(
            problem.free_of(kmeans(*arguments, starts=starts, fixed=problem.fixed, init=init))
        )
    else:
        free = problem.objective.solver(problem, starts, init)
    if init is None:
        return free
    return min(problem.as_audited(free), problem.as_audited(init), key=problem.rank_of)


def solve(
    data: Data,
    k: int,
    objective: Objective,
    rng: np.random.Generator,
    run: Run,
    *,
    starts: int = settings.STARTS,
    fixed: Array | None = None,
) -> Solution:
    """k distinct centres of low cost, `fixed` first; fewer if there are not k distinct places.

    The effort spent on leaving local optima grows with `starts`. This is a heuristic.
    """
    fixed = data.no_centers if fixed is None else fixed
    problem = Problem(data, k, objective, fixed, rng, run)
    return problem.solution(cheapest(problem, starts))
