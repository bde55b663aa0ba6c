"""Published algorithms for fair centres, as starting points and fallbacks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from fairk._core.counting.fairness import gains
from fairk._objectives.cheapest import cheapest
from fairk._objectives.problem import Problem
from fairk._proportional.audits import kernels
from fairk._proportional.search import settings
from fairk._proportional.search.cuts import reach_of
from fairk._proportional.search.separation import Separator
from fairk._proportional.search.verifier import Trial, Verifier
from fairk._types import Array, Floats, Indices

Algorithm: TypeAlias = Callable[["Starts"], Indices]  # returns candidates to open beside the fixed centres


class Starts:
    """The trials that repair starts from. `plain` is the cheapest found without constraints."""

    def __init__(self, verifier: Verifier, separator: Separator, plain: Array) -> None:
        self.problem, self.verifier, self.separator = verifier.problem, verifier, separator
        self.plain = verifier.enter(plain)
        self._known: dict[Algorithm, Trial] = {}

    def of(self, algorithm: Algorithm) -> Trial:
        """An algorithm's centres, and cheap ones up to k: adding a centre never makes an audit worse."""
        if algorithm not in self._known:
            problem = self.problem
            kept = problem.distinct(problem.free_at(algorithm(self)))[: problem.k - problem.pinned]
            added = cheapest(replace(problem, fixed=problem.centers(kept)), starts=1)
            self._known[algorithm] = self.verifier.enter(np.concatenate([kept, added]))
        return self._known[algorithm]


def captured(problem: Problem, distances: Floats) -> Indices:
    """The candidates that Greedy Capture adds to centres at these distances from the points."""
    return kernels.opened_by_capture(problem.data, problem.k, distances, problem.run)


def greedy_capture(starts: Starts) -> Indices:
    """Chen, Fain, Lyu and Munagala (2019). Without fixed centres it always meets JR."""
    return captured(starts.problem, starts.verifier.solution(starts.plain.free[:0]).distances)


def expanding_approvals(starts: Starts) -> Indices:
    """Aziz, Lee, Morota Chu and Vollen (2023). Without fixed centres its shortfall is always 0."""
    problem = starts.problem
    return kernels.opened_by_approvals(problem.data, problem.k, problem.run)


def radius_bisection(starts: Starts) -> Indices:
    """Jung, Kannan and Lutz (2020): open the unserved point of least radius, bisecting on the factor."""
    problem, radii = starts.problem, starts.separator.radii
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
