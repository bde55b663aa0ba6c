"""Justified representation: no large set is within r of a candidate but over r from every centre.

A cut is the ball of radius r round the candidate, and every member's reach is r.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from fairk._input import checks
from fairk._input.data import Data
from fairk._objectives.problem import Problem
from fairk._objectives.solution import Solution
from fairk._proportional.audits import kernels
from fairk._proportional.search import settings
from fairk._proportional.search.algorithms import captured
from fairk._proportional.search.constraint import Constraint, Finding
from fairk._proportional.search.cuts import Cut, View, coalition_cut, worst_radius
from fairk._proportional.search.exact.model import ExactCuts, Model
from fairk._proportional.search.separation import Separator
from fairk._types import Indices


class JustifiedRepresentation(Constraint):
    """Its figure is 1 if it holds and inf if not, and its bound is always 1. The witness is a candidate."""

    name = "jr"
    noun = "justified representation"
    least = 1
    is_graded = False

    def read(self, value: Any, data: Data) -> float | None:
        return 1.0 if checks.flag(value, self.name) else None

    def wording(self, bound: float) -> str:
        return self.noun

    def reported(self, value: float) -> bool:
        return value == 1

    def audit(self, problem: Problem, found: Solution) -> Finding:
        violation = kernels.jr_violation(problem.data, problem.k, found.distances, problem.run)
        return Finding(1.0, None) if violation is None else Finding(np.inf, violation[0])

    def separate(self, separator: Separator, bound: float, found: Solution, known: Indices) -> list[Cut]:
        return [self._cut(view) for view in separator.violated_sites(bound, found, known, one_radius=True)]

    def witness_cuts(self, separator: Separator, bound: float, found: Solution, witness: int) -> list[Cut]:
        sites = [witness]
        if separator.problem.k > settings.FEW_CENTERS:  # violations are likely in more places than one
            sites = captured(separator.problem, found.distances).tolist()
        return [self._cut(separator.full_view(site, found)) for site in sites]

    def _cut(self, view: View) -> Cut:
        radius = worst_radius(view.shares, view.there, view.distances)
        lengths = np.full(len(view.rows), radius)
        return coalition_cut(self.name, view, view.there <= radius, lengths, view.distances - radius)

    def exact_cuts(self, model: Model, bound: float, found: Solution, witness: int) -> ExactCuts:
        distances = found.distances[model.problem.served]
        radii = np.array([[worst_radius(model.shares, there, distances)] for there in model.to_candidates])
        lengths = np.where(model.to_candidates <= radii, radii, np.inf)
        return model.coalition_cuts(lengths, bound, distances, witness)


JR = JustifiedRepresentation()
