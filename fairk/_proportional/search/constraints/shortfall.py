"""The shortfall: the most centres that a set within r of an unopened candidate deserves, and lacks within r.

A cut is such a set. Each centre takes up to a quota from the members within r of it, and the weight that is
left over must be less than the bound plus one, unless the candidate itself opens.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from fairk._input import checks
from fairk._input.data import Data
from fairk._objectives.places import places_of
from fairk._objectives.problem import Problem
from fairk._objectives.solution import Solution
from fairk._proportional.audits import kernels
from fairk._proportional.audits.witnesses import check_shortfall_size
from fairk._proportional.search import settings
from fairk._proportional.search.constraint import BEST, Constraint, Finding
from fairk._proportional.search.constraints.jr import JR
from fairk._proportional.search.cuts import Cut
from fairk._proportional.search.exact.model import ExactCuts, Model
from fairk._proportional.search.exact.program import Quorum
from fairk._proportional.search.separation import Separator, ShortSet
from fairk._types import Array, Floats, Indices


class Shortfall(Constraint):
    """Its figure is a whole number. The witness is the audit's, or None at 0."""

    name = "shortfall"
    noun = "shortfall"
    least = 0
    always_met = 0

    def read(self, value: Any, data: Data) -> float | Literal["best"] | None:
        if value is None:
            return None
        if not isinstance(value, str):
            return min(checks.whole_number(value, self.name, 0), kernels.MOST_QUOTAS)
        if value != BEST:
            raise ValueError(f'shortfall must be a whole number, at least 0, or "best", not {value!r}')
        return BEST

    def check_size(self, k: int) -> None:
        check_shortfall_size(k, k)

    def implies(self, value: float) -> dict[Constraint, Finding]:
        return {JR: Finding(1.0, None)} if value == 0 else {}

    def just_under(self, value: float) -> float:
        return value - 1

    def next_bound(self, value: float, failed: float | None) -> float | None:
        aim = 0 if failed is None else (value + failed) // 2
        return aim if aim < value and aim != failed else None

    def published_rule(self, problem: Problem) -> Indices:
        """Expanding approvals, whose shortfall is 0 if no centre is fixed."""
        return kernels.opened_by_approvals(problem.data, problem.k, problem.run)

    def audit(self, problem: Problem, found: Solution, bound: float | None, earlier: Any) -> Finding:
        """The balls under an earlier witness's radius passed before its repair, so they are tried last."""
        arguments, start = (problem.data, problem.k, found.centers), earlier.radius if earlier else 0
        if bound is not None and (
            witness := kernels.shortfall_over(*arguments, int(bound), problem.run, start=start)
        ):
            return Finding(witness.shortfall, witness, is_whole=False)
        witness = None if bound == 0 else kernels.largest_shortfall(*arguments, problem.run)
        return Finding(0 if witness is None else witness.shortfall, witness)

    def separate(self, separator: Separator, bound: float, free: Array, known: list[Cut]) -> list[Cut]:
        return [self._cut(separator, short, bound) for short in separator.short_sets(bound, free, known)]

    def witness_cut(
        self, separator: Separator, bound: float, distances: Floats, witness: kernels.Shortfall
    ) -> Cut:
        everyone = separator.everyone
        shares = everyone.weights[np.searchsorted(everyone.rows, witness.members)]
        short = ShortSet(
            witness.candidate, witness.radius, witness.members, shares, shares.sum() - witness.received
        )
        return self._cut(separator, short, bound)

    def _cut(self, separator: Separator, short: ShortSet, bound: float) -> Cut:
        reaches = np.full(len(short.rows), short.radius)
        return separator.cut(short.site, short.rows, short.shares, reaches, short.lack, bound)._replace(
            most=1
        )

    def exact_cuts(
        self, model: Model, bound: float, found: Solution, witness: kernels.Shortfall
    ) -> ExactCuts:
        decisive = _quorum(model, witness.candidate, witness.members, witness.shortfall + witness.received)
        sets = model.separator.short_sets(bound, model.problem.free_of(found), [])
        others = [
            _quorum(model, short.site, short.rows)
            for short in sets
            if short.lack > bound + settings.NOT_LARGE
        ]
        return ExactCuts([decisive, *others], decisive(bound))


def _quorum(model: Model, site: int, rows: Indices, deserved: int | None = None) -> Callable[[float], Quorum]:
    """For any bound, the row that a set receives what it deserves less the bound, unless its site opens.

    By default it deserves what its weight shows, or one fewer where rounding leaves a doubt.
    """
    problem = model.problem
    members = np.searchsorted(problem.served, rows)
    due = int(model.shares[members].sum() * settings.SURELY_DESERVED) if deserved is None else deserved
    radius = model.to_candidates[site, members].max()
    is_near = (model.to_candidates[np.ix_(model.pool, members)] <= radius).any(axis=1)
    fixed_near = int((model.to_fixed[:, members] <= radius).any(axis=1).sum())
    places = places_of(problem.free_sites(np.append(model.pool, site)))

    def row(bound: float) -> Quorum:
        least = max(due - fixed_near - int(bound), 0)
        return Quorum(np.where(places[:-1] == places[-1], least, is_near), least)

    return row


SHORTFALL = Shortfall()
