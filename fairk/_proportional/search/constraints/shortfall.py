"""The shortfall: the most centres that a set within r of an unopened candidate deserves, and lacks within r.

A cut is such a set. Each centre takes up to a quota from the members within r of it, and the weight that is
left over must be less than the bound plus one, unless the candidate itself opens.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, Literal

import numpy as np

from fairk._input import checks
from fairk._input.data import Data
from fairk._objectives.problem import Problem
from fairk._objectives.sample import Sample
from fairk._objectives.solution import Solution
from fairk._proportional.audits import kernels
from fairk._proportional.audits.witnesses import check_shortfall_size
from fairk._proportional.search import settings
from fairk._proportional.search.algorithms import expanding_approvals
from fairk._proportional.search.constraint import BEST, Constraint, Finding
from fairk._proportional.search.constraints.jr import JR
from fairk._proportional.search.cuts import Cut, ShortSet, quorum_cut, shares_of
from fairk._proportional.search.exact.model import ExactCuts, Model
from fairk._proportional.search.exact.program import Quorum
from fairk._proportional.search.flows import ShortSets
from fairk._proportional.search.separation import Separator
from fairk._types import Floats, Indices


class Shortfall(Constraint):
    """Its figure is a whole number. The witness is the audit's, or None at 0."""

    name = "shortfall"
    noun = "shortfall"
    least = 0
    has_quorums = True
    always_met = 0
    guarantor = staticmethod(expanding_approvals)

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

    def next_bounds(self, value: float, step: float | None, enough: float) -> tuple[float, float]:
        aim = max(value - np.ceil(value * step / (2 * settings.FIRST_STEP) if step else 1), enough)
        return aim, aim

    def audit(self, problem: Problem, found: Solution) -> Finding:
        witness = kernels.largest_shortfall(problem.data, problem.k, found.centers, problem.run)
        return Finding(0 if witness is None else witness.shortfall, witness)

    def is_refuted(self, separator: Separator, bound: float, found: Solution) -> bool:
        """Separation's shortest set is filled out with all the points that are like its members."""
        problem = separator.problem
        sets = ShortSets(*separator.flow_samples, found, bound + settings.NOT_LARGE)
        short = max(
            _some_of(sets, separator.some_sites(np.empty(0, np.int64))),
            key=lambda each: each.lack,
            default=None,
        )
        if short is None:
            return False
        to_members = Sample(problem, short.rows, short.shares).table(found.centers)
        is_received = (to_members <= short.radius).any(axis=1)
        to_others = problem.data.nearest(found.centers[~is_received], problem.run)[1]
        there = kernels.distances_to(problem.data, short.site, problem.run)
        members = kernels.jr_members(problem.data, to_others, there, short.radius)
        return bool(_deserved(separator.shares[members]) - is_received.sum() > bound)

    def separate(self, separator: Separator, bound: float, found: Solution, known: Indices) -> list[Cut]:
        """Finding nothing leads to an audit, so where that is slow it first tries further sites."""
        sets = ShortSets(*separator.flow_samples, found, bound + settings.NOT_LARGE)
        tries = min(1 + len(separator.problem.served) // settings.POINTS_PER_TRY, settings.MOST_TRIES)
        cuts: list[Cut] = []
        for _ in range(tries):
            cuts += [
                self._cut(separator, each, bound) for each in _some_of(sets, separator.some_sites(known))
            ]
            if any(cut.excess > separator.noise for cut in cuts):
                break
        return cuts

    def witness_cuts(
        self, separator: Separator, bound: float, found: Solution, witness: kernels.Shortfall
    ) -> list[Cut]:
        """The witness's cut, and those of the places next to it, which would be the next witnesses."""
        problem, most = separator.problem, settings.NEW_QUORUMS.at(separator.problem.k)
        sets = ShortSets(*separator.flow_samples, found, bound + settings.NOT_LARGE)
        count = min(most, 4 + 2 * (witness.shortfall + witness.received))
        short = sets.at(separator.places_near(witness.candidate, witness.members, count), most, most)
        return [self._cut(separator, each, bound) for each in [*short, _set_of(problem, witness)]]

    def _cut(self, separator: Separator, short: ShortSet, bound: float) -> Cut:
        excess = short.lack - bound - settings.NOT_LARGE
        return quorum_cut(self.name, separator.problem, short, excess)

    def exact_cuts(
        self, model: Model, bound: float, found: Solution, witness: kernels.Shortfall
    ) -> ExactCuts:
        problem = model.problem
        decisive = _quorum(model, _set_of(problem, witness), witness.shortfall + witness.received)
        everyone = Sample(problem, problem.served, model.shares)
        sets = ShortSets(everyone, everyone, found, bound + settings.NOT_LARGE)
        others = [
            _quorum(model, short, _deserved(short.shares))
            for short in sets.at(model.pool, len(model.pool), settings.EXACT_QUORUMS)
        ]
        return ExactCuts([decisive, *others], decisive(bound))


def _some_of(sets: ShortSets, sites: Indices) -> Iterator[ShortSet]:
    """One round's sets, from the likeliest of these sites."""
    k = sets.problem.k
    return sets.at(sets.likeliest(sites, settings.SWEPT_SITES.at(k)), 2, settings.NEW_QUORUMS.at(k))


def _deserved(shares: Floats) -> int:
    """The centres that a set deserves, or one fewer where rounding leaves a doubt."""
    return int(shares.sum() * settings.SURELY_DESERVED)


def _set_of(problem: Problem, witness: kernels.Shortfall) -> ShortSet:
    shares = shares_of(problem)[witness.members]
    return ShortSet(witness.candidate, witness.radius, witness.members, shares, witness.received)


def _quorum(model: Model, short: ShortSet, deserved: int) -> Callable[[float], Quorum]:
    """For any bound, the row that a set receives what it deserves less the bound, unless its site opens."""
    problem = model.problem
    members = np.searchsorted(problem.served, short.rows)
    is_near = (model.to_candidates[np.ix_(model.pool, members)] <= short.radius).any(axis=1)
    fixed_near = int((model.to_fixed[:, members] <= short.radius).any(axis=1).sum())
    on_site = problem.coinciding(problem.free_sites(model.pool), np.array([short.site]))[0]
    is_site = np.isin(np.arange(len(model.pool)), on_site)

    def row(bound: float) -> Quorum:
        least = max(deserved - fixed_near - int(bound), 0)
        return Quorum(np.where(is_site, least, is_near), least)

    return row


SHORTFALL = Shortfall()
