"""The individual factor: every point has a centre within so many times its fair radius.

A cut is one far point, with the bound times its radius as its reach, and it needs a centre within that.
"""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from fairk._core.counting.fairness import gains
from fairk._input.data import Data
from fairk._objectives.problem import Problem
from fairk._objectives.sampling import least_of_each
from fairk._objectives.solution import Solution
from fairk._proportional.audits import kernels
from fairk._proportional.search import settings
from fairk._proportional.search.constraint import Constraint, Finding
from fairk._proportional.search.cuts import Cut, reach_of
from fairk._proportional.search.exact.model import ExactCuts, Model
from fairk._proportional.search.exact.program import Limit
from fairk._proportional.search.separation import Separator
from fairk._types import Array, Floats, Indices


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

    def audit(self, problem: Problem, found: Solution, bound: float | None, earlier: Any) -> Finding:
        return Finding(*kernels.individual_factor(problem.data, problem.k, found.distances, problem.run)[:2])

    def separate(self, separator: Separator, bound: float, free: Array, known: list[Cut]) -> list[Cut]:
        """Cuts on the points that are too far, or nearly: each cluster's worst, and some others."""
        sample, radii = separator.radii
        labels, distances = sample.nearest(separator.problem.centers(free))
        ratios = gains(distances, radii)
        far = np.flatnonzero(ratios > settings.NEAR_RATIO * bound)
        luck = separator.problem.rng.random(len(far)) + (ratios[far] > bound)
        far = far[
            np.union1d(least_of_each(labels[far], -ratios[far], 2), least_of_each(labels[far], -luck, 4))
        ]
        return _cuts(separator.problem, sample.rows[far], reach_of(radii[far], bound), ratios[far] > bound)

    def witness_cut(self, separator: Separator, bound: float, distances: Floats, witness: int) -> Cut:
        rows = np.array([witness])
        reaches = reach_of(separator.exact_radii(rows), bound)
        return _cuts(separator.problem, rows, reaches, np.array([True]))[0]

    def exact_cuts(self, model: Model, bound: float, found: Solution, witness: int) -> ExactCuts:
        def nobody_too_far(bound: float) -> Limit:
            return Limit(model.program.beyond(reach_of(model.radii, bound)), np.ones(len(model.radii)), 0)

        distances = found.distances[model.problem.served]
        return ExactCuts([nobody_too_far], model.serve_somebody(reach_of(model.radii, bound), distances))


def _cuts(problem: Problem, rows: Indices, reaches: Floats, is_broken: Array) -> list[Cut]:
    """A cut for each of these points. Its site is its nearest candidate, which may itself be out of reach."""
    return [
        Cut(site, rows[[j]], np.ones(1), reaches[[j]], 0, 0 if is_broken[j] else -1, is_met_by_site=False)
        for j, site in enumerate(problem.candidates_near(rows).tolist())
    ]


INDIVIDUAL = Individual()
