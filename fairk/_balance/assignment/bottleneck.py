"""The least radius, or largest assigned distance, within which the bounds can be met.

A radius is tried by forbidding all longer pairs. If the relaxation is then infeasible, its prices usually
refute many longer radii too, so the search jumps past those before it bisects.
"""

from __future__ import annotations

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.assigner import Assigner, Assignment
from fairk._balance.assignment.costs import Costs, assigned_in
from fairk._balance.assignment.relaxation import Relaxed, relax
from fairk._balance.assignment.rounding import any_assignment, make_whole
from fairk._balance.assignment.scaling import largest_under, typical_distance
from fairk._balance.bounds.limits import Limits
from fairk._objectives import MEANS
from fairk._types import Floats


class RadiusSearch:
    """For (k, n) distances. `incumbent` is the whole assignment of least radius so far."""

    def __init__(self, assigner: Assigner, distances: Floats, incumbent: Assignment) -> None:
        self.assigner, self.distances, self.incumbent = assigner, distances, incumbent
        self.unit = typical_distance(distances)
        self.lowest = float(distances.min(axis=0).max())  # any shorter radius is refuted, or has failed

    @property
    def radius(self) -> float:
        """The largest assigned distance in the incumbent."""
        return float(assigned_in(self.distances, self.incumbent.labels).max())

    def lower_bound(self) -> float:
        """The least radius that is not proved too short for a fractional assignment. Ask before `tighten`."""
        limits, highest, radius, jumps = self.assigner.limits, self.radius, self.lowest, 0
        while self.lowest < highest:
            relaxed = self._relaxed(radius, limits)[1]
            if relaxed.impossible:
                self.lowest, jumps = self._first_unrefuted(radius, highest, limits, relaxed), jumps + 1
            else:
                highest, jumps = radius, 0
            radius = self._halfway(highest) if jumps >= settings.MOST_JUMPS else self.lowest
        return highest

    def tighten(self, tolerance: float) -> Assignment:
        """The incumbent, once its radius is within the share `tolerance` of one at which no way was found."""
        limits, radius = self.assigner.whole_limits, self.lowest
        while self.lowest < (highest := self.radius) * (1 - tolerance):
            costs, relaxed = self._relaxed(radius, limits)
            if relaxed.impossible:
                self.lowest = self._first_unrefuted(radius, highest, limits, relaxed)
            elif found := self._made_whole(costs, relaxed, thorough=not tolerance):
                self.incumbent = found
            else:
                self.lowest = float(
                    min(row.min(where=row > radius, initial=highest) for row in self.distances)
                )
            radius = self._halfway(self.radius)
        return self.incumbent

    def _relaxed(self, radius: float, limits: Limits) -> tuple[Costs, Relaxed]:
        """The costs within this radius, and a fractional assignment or the proof that there is none."""
        costs = self.assigner.costs(self.distances, self.unit, MEANS, radius)
        start = self.assigner.start(costs, self.incumbent)
        return costs, relax(costs, limits, start, gap=np.inf, rounds=settings.RADIUS_ROUNDS)

    def _made_whole(self, costs: Costs, relaxed: Relaxed, thorough: bool) -> Assignment | None:
        """Any whole assignment under these costs. `thorough` allows an integer program on small inputs."""
        rule, run = self.assigner.whole_rule, self.assigner.run
        found = make_whole(costs, rule, relaxed, self.incumbent.counts, run, cheapest=False)
        if found is None and thorough and costs.table.size <= settings.EXACT_TABLE:
            found, _ = any_assignment(costs, rule, relaxed, run)
        return None if found is None else Assignment.of(found)

    def _halfway(self, highest: float) -> float:
        """One of the distances from `lowest` up to, but not including, `highest`."""
        return max(self.lowest, largest_under(self.distances, self.lowest / 2 + highest / 2))

    def _first_unrefuted(self, radius: float, highest: float, limits: Limits, proof: Relaxed) -> float:
        """The least distance, up to `highest`, at which the proof that `radius` is too short fails.

        The proof is that the points' lowest prices add up to too much. A longer radius opens pairs with lower
        prices, so this bisects over the lengths of those pairs.
        """
        prices, allowed = limits.price_cap(proof.multipliers)
        types = self.assigner.rule.groups.types
        paid, pairs = np.full(len(types), np.inf), []
        for row, price in zip(self.distances, prices.T, strict=True):
            np.minimum(paid, np.where(row <= radius, price[types], np.inf), out=paid)
        for row, price in zip(self.distances, prices.T, strict=True):
            points = np.flatnonzero((row < highest) & (price[types] < paid))
            pairs.append((row[points], points, price[types[points]]))
        lengths, points, lower_prices = map(np.concatenate, zip(*pairs, strict=True))
        while len(lengths):
            some = np.sort(lengths[:: 1 + len(lengths) // settings.PIVOT_SAMPLE])
            middle = float(some[len(some) // 2])
            within, cheaper = lengths <= middle, paid.copy()
            np.minimum.at(cheaper, points[within], lower_prices[within])
            if cheaper.sum() > allowed:
                paid, untried = cheaper, ~within
            else:
                highest, untried = middle, lengths < middle
            lengths, points, lower_prices = lengths[untried], points[untried], lower_prices[untried]
        return highest
