"""The least radius, or largest assigned distance, within which the bounds can be met.

It is found by bisection over the distances. A radius is tried by forbidding all longer pairs.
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
    """A bisection on the largest distance. `incumbent` is the whole assignment of least radius so far."""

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
        radius, highest = self.lowest, self.radius
        while self.lowest < highest:
            if self._relaxed(radius, self.assigner.limits)[1].impossible:
                self.lowest = self._next_after(radius)
            else:
                highest = radius
            radius = self._halfway(highest)
        return highest

    def tighten(self, tolerance: float) -> Assignment:
        """The incumbent, once its radius is within the share `tolerance` of one at which no way was found."""
        limits, radius = self.assigner.whole_limits, self.lowest
        while self.lowest < self.radius * (1 - tolerance):
            costs, relaxed = self._relaxed(radius, limits)
            if not relaxed.impossible and (found := self._made_whole(costs, relaxed, thorough=not tolerance)):
                self.incumbent = found
            else:
                self.lowest = self._next_after(radius)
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

    def _next_after(self, radius: float) -> float:
        """The least distance that is longer."""
        blocks = self.distances.blocks()
        return min(float(block.min(where=block > radius, initial=np.inf)) for _, block in blocks)
