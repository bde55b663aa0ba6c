"""The least reach, or largest distance, within which the bounds can be met."""

from __future__ import annotations

import numpy as np

from fairk._balance.assignment.assigner import Assigner, Assignment
from fairk._balance.assignment.costs import Costs, assigned_in
from fairk._balance.assignment.model import Limits
from fairk._balance.assignment.relaxation import Relaxed, relax
from fairk._balance.assignment.rounding import EXACT_TABLE, any_assignment, make_whole
from fairk._balance.assignment.scaling import largest_under, typical_distance
from fairk._objectives import MEANS
from fairk._types import Floats

JUMPS = 10  # proofs in a row, each tried where the last one ended, before halving takes over


class ReachSearch:
    """For (k, n) distances. `near` is the whole assignment of least reach so far."""

    def __init__(self, assigner: Assigner, distances: Floats, near: Assignment) -> None:
        self.assigner, self.distances, self.near = assigner, distances, near
        self.unit = typical_distance(distances)
        self.lowest = float(distances.min(axis=0).max())  # any shorter reach is refuted, or has failed

    @property
    def reach(self) -> float:
        return float(assigned_in(self.distances, self.near.labels).max())

    def fractional_reach(self) -> float:
        """The least distance that is not proved too short for a fractional assignment."""
        limits, highest, reach = self.assigner.limits, self.reach, self.lowest
        failures = 0
        while self.lowest < highest:
            relaxed = self._relaxed(reach, limits)[1]
            if relaxed.impossible:
                self.lowest = self._first_unrefuted(reach, highest, limits, relaxed)
            else:
                highest = reach
            failures = failures + 1 if relaxed.impossible else 0
            reach = self._halfway(highest) if failures >= JUMPS else self.lowest
        return highest

    def tighten(self, tolerance: float) -> Assignment:
        """Lower the reach of `near` to within `tolerance`, as a share, of one at which no way was found."""
        limits, reach = self.assigner.whole_limits, self.lowest
        while self.lowest < (highest := self.reach) * (1 - tolerance):
            costs, relaxed = self._relaxed(reach, limits)
            if relaxed.impossible:
                self.lowest = self._first_unrefuted(reach, highest, limits, relaxed)
            elif not self._made_whole(costs, relaxed, thorough=not tolerance):
                longer = (row.min(where=row > reach, initial=highest) for row in self.distances)
                self.lowest = float(min(longer))
            reach = self._halfway(self.reach)
        return self.near

    def _relaxed(self, reach: float, limits: Limits) -> tuple[Costs, Relaxed]:
        costs = self.assigner.costs(self.distances, self.unit, MEANS, reach)
        return costs, relax(costs, limits, self.assigner.start(costs, self.near), gap=np.inf, rounds=40)

    def _made_whole(self, costs: Costs, relaxed: Relaxed, thorough: bool) -> bool:
        whole, run = self.assigner.whole, self.assigner.run
        found = make_whole(costs, whole, relaxed, self.near.counts, run, cheapest=False)
        if found is None and thorough and costs.table.size <= EXACT_TABLE:
            found = any_assignment(costs, whole, relaxed, run).transport
        if found is not None:
            self.near = Assignment.of(found)
        return found is not None

    def _halfway(self, highest: float) -> float:
        """One of the distances from `lowest` up to, but not including, `highest`."""
        return max(self.lowest, largest_under(self.distances, self.lowest / 2 + highest / 2))

    def _first_unrefuted(self, reach: float, highest: float, limits: Limits, proof: Relaxed) -> float:
        """The least distance, up to `highest`, at which the proof that `reach` is too short fails."""
        prices, allowed = limits.price_cap(proof.multipliers)
        types = self.assigner.rule.groups.types
        paid, offers = np.full(len(types), np.inf), []
        for row, price in zip(self.distances, prices.T, strict=True):
            np.minimum(paid, np.where(row <= reach, price[types], np.inf), out=paid)
        for row, price in zip(self.distances, prices.T, strict=True):
            points = np.flatnonzero((row < highest) & (price[types] < paid))
            offers.append((row[points], points, price[types[points]]))
        lengths, points, offered = map(np.concatenate, zip(*offers, strict=True))
        while len(lengths):
            some = np.sort(lengths[:: 1 + len(lengths) // 64])
            middle = float(some[len(some) // 2])
            within, cheaper = lengths <= middle, paid.copy()
            np.minimum.at(cheaper, points[within], offered[within])
            if cheaper.sum() > allowed:
                paid, untried = cheaper, ~within
            else:
                highest, untried = middle, lengths < middle
            lengths, points, offered = lengths[untried], points[untried], offered[untried]
        return highest
