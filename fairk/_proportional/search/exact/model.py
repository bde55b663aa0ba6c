"""A small problem with all its distances written out, for the constraints to write their cuts in."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from fairk._core.counting.fairness import LARGE_SHARE
from fairk._proportional.search import settings
from fairk._proportional.search.cuts import reach_of
from fairk._proportional.search.exact.program import Limit, Program, Quorum
from fairk._proportional.search.separation import Separator
from fairk._types import Floats, Indices


class ExactCuts(NamedTuple):
    """What a constraint adds to the program when its audit fails."""

    lasting: list[Callable[[float], Limit | Quorum]]  # each gives its row at any bound
    # HiGHS meets those only to a tolerance. This has whole coefficients, so it surely rules out the centres.
    decisive: Quorum


class Model:
    """Its points are the served ones, and the program chooses from `pool`, some distinct candidates."""

    def __init__(self, separator: Separator, pool: Indices, nodes: int) -> None:
        problem, self.separator = separator.problem, separator
        data, served = problem.data, problem.served
        everywhere = np.arange(data.n_candidates)
        self.problem, self.pool = problem, pool
        self.shares = separator.everyone.weights
        self.to_candidates = data.table(data.centers_at(everywhere), problem.run)[:, served]  # (m, n)
        self.to_fixed = data.table(problem.fixed, problem.run)[:, served]
        to_fixed = self.to_fixed.min(axis=0, initial=np.inf)
        self.to_pool = np.minimum(self.to_candidates[self.pool], to_fixed).T  # (n, pool), or a fixed centre
        opened = min(problem.k - problem.pinned, len(self.pool))
        self.program = Program(self.to_pool, opened, nodes)
        self.region_rows: list[Quorum] = []
        if (regions := problem.regions) is not None:  # at most so many here is at least the rest elsewhere
            for region, (lower, upper) in enumerate(zip(regions.lower, regions.upper, strict=True)):
                is_inside = regions.of[self.pool] == region
                self.region_rows += [Quorum(is_inside, lower), Quorum(~is_inside, opened - upper)]

    @cached_property
    def radii(self) -> Floats:
        """The points' fair radii."""
        return self.separator.exact_radii(self.problem.served)

    def coalition_cuts(self, lengths: Floats, bound: float, distances: Floats, witness: int) -> ExactCuts:
        """A cut at the witness, and at each other candidate where a large set has no centre within reach.

        `lengths[y]` are the points' reaches in y's cut under a bound of 1, `distances` theirs to the centres.
        """
        reaches = reach_of(lengths, bound)
        broken = (distances > reaches) @ self.shares > settings.NOT_LARGE
        broken[witness] = True
        lasting: list[Callable[[float], Limit | Quorum]] = [
            partial(self._unserved_not_large, row) for row in lengths[broken]
        ]
        return ExactCuts(lasting, self.serve_somebody(reaches[witness], distances))

    def serve_somebody(self, reaches: Floats, distances: Floats) -> Quorum:
        """The row that one of the points that are now out of reach of the centres gets one within it."""
        left = distances > reaches
        return Quorum(np.count_nonzero(self.to_pool[left] <= reaches[left, None], axis=0) > 0, 1)

    def _unserved_not_large(self, lengths: Floats, bound: float) -> Limit:
        return Limit(self.program.beyond(reach_of(lengths, bound)), *self._not_large)

    @cached_property
    def _not_large(self) -> tuple[Floats, float]:
        """Weights, and a total that no set exceeds unless it is large. Whole ones make the tighter row."""
        given = self.problem.data.weights[self.problem.served]
        with np.errstate(over="ignore"):
            for counts in (given / given.min(), given):
                if counts.sum() < settings.WHOLE_WEIGHTS and (counts == np.round(counts)).all():
                    return counts, np.ceil(counts.sum() * LARGE_SHARE / self.problem.k) - 1
        return self.shares, 1
