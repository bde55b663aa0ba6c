"""The individual factor: every point has a centre within so many times its fair radius.

A cut is some far points, each with the bound times its radius as its reach, and it lets none go unserved.
"""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from fairk._core.counting.fairness import gains
from fairk._input.data import Data
from fairk._objectives.problem import Problem
from fairk._objectives.solution import Solution
from fairk._proportional.audits import kernels
from fairk._proportional.search import settings
from fairk._proportional.search.algorithms import Algorithm, radius_bisection
from fairk._proportional.search.constraint import Constraint, Finding
from fairk._proportional.search.cuts import Cut, reach_of
from fairk._proportional.search.exact.model import ExactCuts, Model
from fairk._proportional.search.exact.program import Limit
from fairk._proportional.search.separation import Separator
from fairk._types import Floats, Indices


class Individual(Constraint):
    """The witness is a point."""

    name = "individual"
    noun = "individual factor"
    least = 0

    def read(self, value: Any, data: Data) -> float | Literal["best"] | None:
        bound = super().read(value, data)
        if bound is not None and not data.has_point_distances:
            raise ValueError(
                "individual needs the distances between points, which a precomputed matrix gives only if it "
                "is square with a zero diagonal"
            )
        return bound

    def audit(self, problem: Problem, found: Solution) -> Finding:
        return Finding(*kernels.individual_factor(problem.data, problem.k, found.distances, problem.run)[:2])

    def separate(self, separator: Separator, bound: float, found: Solution, known: Indices) -> list[Cut]:
        """One cut on the points that are too far from a centre or nearly so, if any is too far."""
        problem, radii = separator.problem, separator.radii
        ratios = gains(found.distances[radii.rows], radii.values)
        suspects = np.flatnonzero(ratios > settings.SUSPECT_RATIO * bound)
        radii.refine(suspects[np.argsort(-ratios[suspects], kind="stable")])
        lengths = radii.values * np.where(radii.rough, 1 + settings.ROUGH_RADII_ERROR, 1)
        ratios = gains(found.distances[radii.rows], lengths)
        if ratios.max() <= bound:
            return []
        # The farthest would all lie in one place, so they are shuffled a little, those over the bound first.
        worst = np.flatnonzero(ratios > settings.NEAR_RATIO * bound)
        luck = problem.rng.uniform(settings.JITTER, 1, len(worst))
        jitter = np.where(ratios[worst] > bound, 1, settings.JITTER) * luck
        worst = worst[np.argsort(-ratios[worst] * jitter, kind="stable")[: settings.FAR_POINTS.at(problem.k)]]
        return self._cuts(problem, radii.rows[worst], lengths[worst], bound, found)

    def witness_cuts(self, separator: Separator, bound: float, found: Solution, witness: int) -> list[Cut]:
        return self._cuts(
            separator.problem, np.array([witness]), separator.radii.correct(witness), bound, found
        )

    def _cuts(
        self, problem: Problem, rows: Indices, radii: Floats, bound: float, found: Solution
    ) -> list[Cut]:
        """The cut on these points, if the centres break it."""
        missed = rows[gains(found.distances[rows], radii) > bound]
        if not len(missed):
            return []
        site = int(problem.candidates_near(missed[:1])[0])
        return [Cut(self.name, site, rows, np.ones(len(rows)), radii, allowed=0, excess=len(missed))]

    def exact_cuts(self, model: Model, bound: float, found: Solution, witness: int) -> ExactCuts:
        def nobody_too_far(bound: float) -> Limit:
            return Limit(model.program.beyond(reach_of(model.radii, bound)), np.ones(len(model.radii)), 0)

        distances = found.distances[model.problem.served]
        return ExactCuts([nobody_too_far], model.serve_somebody(reach_of(model.radii, bound), distances))

    def fallbacks(self) -> list[Algorithm]:
        return [radius_bisection]


INDIVIDUAL = Individual()
