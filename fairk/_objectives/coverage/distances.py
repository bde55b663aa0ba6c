"""Short distances, among plans that cover alike. This is a heuristic."""

from __future__ import annotations

import numpy as np

from fairk._objectives.cheapest import cheapest
from fairk._objectives.coverage import settings
from fairk._objectives.coverage.covering import Covering
from fairk._objectives.problem import Problem
from fairk._objectives.sample import Sample
from fairk._objectives.settings import SWAP_SAMPLE
from fairk._objectives.swap_search import SwapSearch
from fairk._types import Array, Floats, Indices


class Slots:
    """A plan as a site in each slot, with a count of the open sites that cover each point."""

    def __init__(self, covering: Covering, plan: Indices) -> None:
        self.covering, self.columns = covering, covering.sites.searchsorted(plan)
        self.counts = covering.cover_counts(self.columns)

    @property
    def plan(self) -> Indices:
        return self.covering.sites[self.columns]

    def put(self, slot: int, column: int) -> None:
        self.counts[self._points_of(self.columns[slot])] -= 1
        self.counts[self._points_of(column)] += 1
        self.columns[slot] = column

    def _points_of(self, column: int) -> Array:
        reach = self.covering.reach
        points: Array = reach.indices[reach.indptr[column] : reach.indptr[column + 1]]
        return points

    def stand_ins(self, slot: int) -> Array:
        """For each site, whether the plan would cover as much and keep to its budget with it in this slot."""
        covering, own = self.covering, self._points_of(self.columns[slot])
        left = np.append(np.flatnonzero(self.counts == 0), own[self.counts[own] == 1])
        gains: Floats = covering.weights[left] @ covering.by_point[left]
        spent = covering.costs[np.delete(self.columns, slot)].sum() + covering.costs
        return np.asarray(
            (gains >= gains[self.columns[slot]] * (1 - settings.ROUNDING)) & (spent <= covering.budget)
        )


def shortened(problem: Problem, covering: Covering, plan: Indices) -> Indices:
    """As many centres, which cover no less and keep to the budget, and are nearer to the points in all.

    The centres must be at distinct places, and the `covering` must have a budget.
    """
    if not problem.has_choice(plan):
        return plan
    if covering.value(plan) == 0:  # the distance may be no restriction at all
        free = cheapest(problem)
        if np.isin(free, covering.sites).all() and covering.value(free) == 0:
            return free
    sample = Sample.around(problem, plan, SWAP_SAMPLE.at(problem.k))
    # Of sites at one place, the pool keeps the first.
    search = SwapSearch(sample, plan, covering.sites[np.argsort(covering.costs, kind="stable")])
    state, swaps, columns = Slots(covering, plan), search.swaps, covering.sites.searchsorted(search.pool)
    most = 1 + int(settings.SHORTENING_EFFORT / (len(plan) * search.site_effort))
    for _ in range(settings.SHORTENING_ROUNDS):
        before = state.plan
        for slot in range(len(plan)):
            is_as_good = state.stand_ins(slot)[columns]
            swaps.locked[:] = np.arange(problem.k) != problem.pinned + slot
            swaps.descend(problem.rng.permutation(search.movable[is_as_good]), most)
            state.put(slot, columns[swaps.chosen[problem.pinned + slot] - problem.pinned])
        if np.array_equal(before, state.plan):
            break
    # A huge weight can hide a small loss from `stand_ins`.
    return (
        state.plan if covering.value(state.plan) <= covering.value(plan) * (1 + settings.ROUNDING) else plan
    )
