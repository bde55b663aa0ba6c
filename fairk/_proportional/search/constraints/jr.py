"""Justified representation: no large set is within r of a candidate but over r from every centre.

A cut is such a set. Every member's reach is r, and those with no centre in reach must not be large.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from fairk._input import checks
from fairk._input.data import Data
from fairk._objectives.problem import Problem
from fairk._objectives.solution import Solution
from fairk._proportional.audits import kernels
from fairk._proportional.search.constraint import Constraint, Finding
from fairk._proportional.search.cuts import Cut, worst_radius
from fairk._proportional.search.exact.model import ExactCuts, Model
from fairk._proportional.search.separation import Separator, View
from fairk._types import Array, Floats


class JustifiedRepresentation(Constraint):
    """Its figure is 1 if it holds and inf if not, and its bound is always 1. The witness is a candidate."""

    name = "jr"
    noun = "justified representation"
    least = 1
    is_graded = False

    def read(self, value: Any, data: Data) -> float | None:
        return 1.0 if value is None or checks.flag(value, self.name) else None

    def wording(self, bound: float) -> str:
        return self.noun

    def reported(self, value: float) -> bool:
        return value == 1

    def audit(self, problem: Problem, found: Solution, bound: float | None, earlier: Any) -> Finding:
        violation = kernels.jr_violation(problem.data, problem.k, found.distances, problem.run)
        return Finding(1.0, None) if violation is None else Finding(np.inf, violation[0])

    def separate(self, separator: Separator, bound: float, free: Array, known: list[Cut]) -> list[Cut]:
        return [self._cut(separator, view) for view in separator.coalitions(bound, free, known, True)]

    def witness_cut(self, separator: Separator, bound: float, distances: Floats, witness: int) -> Cut:
        return self._cut(separator, separator.full_view(witness, distances))

    def _cut(self, separator: Separator, view: View) -> Cut:
        radius = worst_radius(view.shares, view.there, view.distances)
        members = np.flatnonzero((view.there <= radius) & (radius < view.seconds))
        shares = view.shares[members]
        return separator.cut(
            view.site,
            view.rows[members],
            shares,
            np.full(len(members), radius),
            shares[radius < view.distances[members]].sum(),
        )

    def exact_cuts(self, model: Model, bound: float, found: Solution, witness: int) -> ExactCuts:
        distances = found.distances[model.problem.served]
        radii = np.array([[worst_radius(model.shares, there, distances)] for there in model.to_candidates])
        lengths = np.where(model.to_candidates <= radii, radii, np.inf)
        return model.coalition_cuts(lengths, bound, distances, witness)


JR = JustifiedRepresentation()
