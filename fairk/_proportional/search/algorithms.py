"""Published algorithms for fair centres. The search starts from them, and falls back on them."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from fairk._core.counting.fairness import gains
from fairk._objectives.problem import Problem
from fairk._objectives.solution import Solution
from fairk._proportional.audits import kernels
from fairk._proportional.search import settings
from fairk._proportional.search.cuts import reach_of
from fairk._proportional.search.separation import Separator
from fairk._types import Array, Floats, Indices

# Returns candidates to open beside the fixed centres. The Separator has the problem and its fair radii.
Algorithm: TypeAlias = Callable[[Separator], Indices]
# One move of a local search: from centres and their audit's witness, to other free centres.
LocalMove: TypeAlias = Callable[[Problem, Solution, int], Array]


def captured(problem: Problem, distances: Floats) -> Indices:
    """The candidates that Greedy Capture adds to centres at these distances from the points."""
    return kernels.opened_by_capture(problem.data, problem.k, distances, problem.run)


def greedy_capture(separator: Separator) -> Indices:
    """Chen, Fain, Lyu and Munagala (2019). Without fixed centres it always meets JR."""
    problem = separator.problem
    return captured(problem, problem.data.nearest(problem.fixed, problem.run)[1])


def expanding_approvals(separator: Separator) -> Indices:
    """Aziz, Lee, Morota Chu and Vollen (2023). Without fixed centres its shortfall is always 0."""
    problem = separator.problem
    return kernels.opened_by_approvals(problem.data, problem.k, problem.run)


def radius_bisection(separator: Separator) -> Indices:
    """Jung, Kannan and Lutz (2020): open the unserved point of least radius, bisecting on the factor."""
    problem, radii = separator.problem, separator.radii
    order = np.argsort(radii.values, kind="stable")
    rows, lengths = radii.rows[order], radii.values[order]
    data, run = problem.data, problem.run
    if not data.is_matrix:
        data = data.subset(rows, problem.weights[rows])
    among = rows if data.is_matrix else slice(None)
    to_fixed = data.nearest(problem.fixed, run)[1][among]
    best, least, low, high = rows[:0], np.inf, 0.0, 4.0
    for _ in range(settings.BISECTIONS):
        factor = (low + high) / 2
        reaches, distances, opened = reach_of(lengths, factor), to_fixed.copy(), rows[:0]
        while (unserved := distances > reaches).any() and problem.pinned + len(opened) < problem.k:
            opened = np.append(opened, rows[unserved.argmax()])
            center = opened[-1:] if data.is_matrix else problem.data.points[opened[-1:]]
            np.minimum(distances, data.table(center, run)[0, among], out=distances)
        low, high = (factor, high) if unserved.any() else (low, factor)
        if (found := gains(distances, lengths).max()) < least:
            best, least = opened, found
    return problem.candidates_near(best)


def local_capture(problem: Problem, found: Solution, site: int) -> Array:
    """Chen, Fain, Lyu and Munagala (2019): open a coalition's site and close the centre in least demand."""
    free = problem.free_of(found).copy()
    demand = np.bincount(found.labels + 1, problem.weights, 1 + problem.pinned + len(free))
    free[demand[1 + problem.pinned :].argmin()] = problem.free_at(np.array([site]))[0]
    return free
