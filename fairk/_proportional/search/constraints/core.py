"""The core factor: no large set could all be more than so many times closer to one candidate.

A cut is the points that gain most at the candidate, each with the bound times its distance as its reach.
"""

from __future__ import annotations

import numpy as np

from fairk._core.counting.fairness import gains
from fairk._objectives.problem import Problem
from fairk._objectives.solution import Solution
from fairk._proportional.audits import kernels
from fairk._proportional.search import settings
from fairk._proportional.search.algorithms import local_capture
from fairk._proportional.search.constraint import Constraint, Finding
from fairk._proportional.search.cuts import Cut, View, coalition_cut
from fairk._proportional.search.exact.model import ExactCuts, Model
from fairk._proportional.search.separation import Separator
from fairk._types import Indices


class Core(Constraint):
    """The witness is a candidate, or None at a factor of 1."""

    name = "core"
    noun = "core factor"
    least = 1
    local_move = staticmethod(local_capture)

    def audit(self, problem: Problem, found: Solution) -> Finding:
        return Finding(*kernels.core_factor(problem.data, problem.k, found.distances, problem.run))

    def separate(self, separator: Separator, bound: float, found: Solution, known: Indices) -> list[Cut]:
        if bound == np.inf:
            return []
        views = separator.violated_sites(bound, found, known, one_radius=False)
        return [self._cut(view, bound) for view in views]

    def witness_cuts(self, separator: Separator, bound: float, found: Solution, witness: int) -> list[Cut]:
        return [self._cut(separator.full_view(witness, found), bound)]

    def _cut(self, view: View, bound: float) -> Cut:
        """Its members gain over the bound, or are in the next quota or two, and may after a move."""
        ratios = gains(view.distances, view.there)
        next_most = max(2 * settings.CUT_MEMBERS, int(1.5 / view.shares.mean()))
        count = np.count_nonzero(ratios > bound) + next_most
        least = np.partition(ratios, -count)[-count] if count < len(ratios) else 0
        return coalition_cut(self.name, view, ratios >= least, view.there, ratios - bound)

    def exact_cuts(self, model: Model, bound: float, found: Solution, witness: int) -> ExactCuts:
        return model.coalition_cuts(
            model.to_candidates, bound, found.distances[model.problem.served], witness
        )


CORE = Core()
