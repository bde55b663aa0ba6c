"""The core factor: no large set could all be more than so many times closer to one candidate.

A cut is the points that gain more than the bound at a candidate, each with the bound times its distance from
it as its reach. Those with no centre in reach must not be large.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from fairk._core.counting.fairness import gains
from fairk._objectives.problem import Problem
from fairk._objectives.solution import Solution
from fairk._proportional.audits import kernels
from fairk._proportional.search.constraint import Constraint, Finding
from fairk._proportional.search.cuts import Cut, reach_of
from fairk._proportional.search.exact.model import ExactCuts, Model
from fairk._proportional.search.separation import Separator, View
from fairk._types import Array, Floats


class Core(Constraint):
    """The witness is a candidate, or None at a factor of 1."""

    name = "core"
    noun = "core factor"
    least = 1

    def audit(self, problem: Problem, found: Solution, bound: float | None, earlier: Any) -> Finding:
        return Finding(*kernels.core_factor(problem.data, problem.k, found.distances, problem.run))

    def separate(self, separator: Separator, bound: float, free: Array, known: list[Cut]) -> list[Cut]:
        if bound == np.inf:
            return []
        return [self._cut(separator, view, bound) for view in separator.coalitions(bound, free, known, False)]

    def witness_cut(self, separator: Separator, bound: float, distances: Floats, witness: int) -> Cut:
        return self._cut(separator, separator.full_view(witness, distances), bound)

    def _cut(self, separator: Separator, view: View, bound: float) -> Cut:
        members = np.flatnonzero(gains(view.seconds, view.there) > bound)
        shares, reaches = view.shares[members], reach_of(view.there[members], bound)
        return separator.cut(
            view.site, view.rows[members], shares, reaches, shares[view.distances[members] > reaches].sum()
        )

    def exact_cuts(self, model: Model, bound: float, found: Solution, witness: int) -> ExactCuts:
        return model.coalition_cuts(
            model.to_candidates, bound, found.distances[model.problem.served], witness
        )


CORE = Core()
