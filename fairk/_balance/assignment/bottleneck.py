"""The least radius, or largest assigned distance, within which the bounds can be met.

A radius is tried by forbidding all longer pairs. If the relaxation is then infeasible, its prices usually
refute many longer radii too, so the search jumps past those before it bisects.
"""

from __future__ import annotations

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.assigner import Assigner
from fairk._balance.assignment.costs import Assignment, Costs
from fairk._balance.assignment.distances import Distances
from fairk._balance.assignment.relaxation import Relaxed, relax
from fairk._balance.assignment.rounding import Rounding
from fairk._balance.assignment.scaling import typical_distance
from fairk._balance.bounds.limits import Limits
from fairk._objectives.k_medoids import MEANS


class RadiusSearch:
    """`incumbent` is the whole assignment of least radius so far."""

    def __init__(self, assigner: Assigner, distances: Distances, incumbent: Assignment) -> None:
        self.assigner, self.distances, self.incumbent = assigner, distances, incumbent
        self.unit = typical_distance(distances)
        self.lowest = float(distances.nearest.max())  # any shorter radius is refuted, or has failed

    @property
    def radius(self) -> float:
        """The largest assigned distance in the incumbent."""
        return float(self.distances.assigned(self.incumbent.labels).max())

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
                    min(row.min(where=row > radius, initial=highest) for _, row in self.distances.blocks())
                )
            radius = self._halfway(self.radius)
        return self.incumbent

    def _relaxed(self, radius: float, limits: Limits) -> tuple[Costs, Relaxed]:
        """The costs within this radius, and a fractional assignment or the proof that there is none."""
        costs, start = self.assigner.begin(
            self.distances, self.unit, MEANS, limits, self.incumbent, radius=radius, listings=1
        )
        return costs, relax(costs, limits, start, gap=np.inf, rounds=settings.RADIUS_ROUNDS)

    def _made_whole(self, costs: Costs, relaxed: Relaxed, thorough: bool) -> Assignment | None:
        """Any whole assignment under these costs. `thorough` allows an integer program on small inputs."""
        assigner = self.assigner
        rounding = Rounding(
            costs, assigner.whole_limits, relaxed, assigner.run, assigner.known(self.incumbent)
        )
        found = rounding.first()
        if found is None and thorough and costs.table.size <= settings.EXACT_TABLE:
            labels = rounding.within_reach().labels
            return None if labels is None else Assignment.at(costs.people, labels, costs.k)
        return found

    def _halfway(self, highest: float) -> float:
        """One of the distances from `lowest` up to, but not including, `highest`."""
        return max(self.lowest, self.distances.largest_under(self.lowest / 2 + highest / 2))

    def _first_unrefuted(self, radius: float, highest: float, limits: Limits, proof: Relaxed) -> float:
        """The least distance, up to `highest`, at which the proof that `radius` is too short fails.

        The proof is that the points' lowest prices add up to too much. A longer radius opens pairs with lower
        prices, so this bisects over the lengths of those pairs.
        """
        prices, allowed = limits.price_cap(proof.multipliers)
        people = self.assigner.rule.people
        paid, pairs = np.full(len(people), np.inf), []
        for center, row in self.distances.rows():
            np.minimum(paid, np.where(row <= radius, people.paying(prices[:, center]), np.inf), out=paid)
        for center, row in self.distances.rows():
            price = people.paying(prices[:, center])
            points = np.flatnonzero((row < highest) & (price < paid))
            pairs.append((row[points], points, price[points]))
        lengths, points, lower_prices = map(np.concatenate, zip(*pairs, strict=True))
        while len(lengths):
            some = np.sort(lengths[:: 1 + len(lengths) // settings.PIVOT_SAMPLE])
            middle = float(some[len(some) // 2])
            within, cheaper = lengths <= middle, paid.copy()
            np.minimum.at(cheaper, points[within], lower_prices[within])
            if people.weigh(cheaper) > allowed:
                paid, untried = cheaper, ~within
            else:
                highest, untried = middle, lengths < middle
            lengths, points, lower_prices = lengths[untried], points[untried], lower_prices[untried]
        return highest
