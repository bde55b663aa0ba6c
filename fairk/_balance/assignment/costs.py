"""The table of costs that the solvers see, the transports that fill counts from it, and their results."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.scaling import typical_positive
from fairk._balance.bounds.people import People
from fairk._balance.feasibility.counts import whole_counts
from fairk._core.balance import pricing
from fairk._core.balance.transport import Transport
from fairk._core.runtime.control import Run
from fairk._objectives.objective import Objective
from fairk._types import Array, Floats, Indices


class Costs(NamedTuple):
    """An assignment costs `offset`, as if all went to their nearest centre, plus each person's regret."""

    table: Array  # (n, k), in float32. Inf forbids a pair
    # If the table has only shortlists, the cluster of each entry. The first for a cluster counts.
    ends: Array | None
    k: int
    people: People
    offset: float
    baseline: float  # the offset, with no point counting for far more than a typical one
    ceiling: float  # of the finite entries

    @classmethod
    def of(
        cls,
        distances: Floats,
        people: People,
        unit: float,
        objective: Objective,
        radius: float = np.inf,
        incumbent: Indices | None = None,
        listed: tuple[Array, int] | None = None,
    ) -> Costs:
        """The costs of (k, n) distances, in `unit`. Pairs farther apart than `radius` are forbidden.

        `incumbent` holds labels that meet the bounds. Entries far over their whole cost cannot be in a good
        assignment, and are lowered so that the solvers can still resolve the rest. If the distances are those
        of shortlists, `listed` holds `ends` and k.
        """
        table, nearest, largest = pricing.regret_table(
            distances, unit, objective.squared, radius, settings.TIE, settings.LARGEST_ENTRY
        )
        with np.errstate(over="ignore"):
            least = objective.costs(np.minimum(nearest / unit, settings.LONGEST_IN_UNITS))
        ends, k = listed or (None, len(distances))
        costs = cls(
            table=table,
            ends=ends,
            k=k,
            people=people,
            offset=people.weigh(least),
            baseline=people.weigh(np.minimum(least, settings.BASELINE_CAP * typical_positive(least))),
            ceiling=settings.LARGEST_ENTRY,
        )
        if incumbent is None:
            return costs
        lightest = 1 if people.masses is None else min(1.0, float(people.masses.min()))
        ceiling = settings.HEADROOM * costs.scale(costs.regret(incumbent)) / lightest
        ceiling = min(ceiling or np.inf, settings.LARGEST_ENTRY)
        if largest > ceiling:
            np.minimum(table, ceiling, out=table, where=table < np.inf)
        return costs._replace(ceiling=ceiling)

    def scale(self, regret: float) -> float:
        """What tolerances are shares of: the cost of an assignment with this regret, bar any huge offset."""
        return regret + min(self.baseline, settings.OFFSET_CAP * regret)

    def slots(self, labels: Indices) -> Indices:
        """The column of each point's entry for its cluster, if it has one."""
        return labels if self.ends is None else (self.ends == labels[:, None]).argmax(axis=1)

    def regret(self, labels: Indices) -> float:
        """The total regret of these labels, or inf if they use a pair that is forbidden or not listed."""
        entries = np.arange(len(labels)), self.slots(labels)
        if self.ends is not None and (self.ends[entries] != labels).any():
            return np.inf
        return self.people.weigh(self.table[entries])

    def least_prices(self, prices: Floats) -> Floats:
        """Each point's lowest of the (types, k) prices, among the clusters that it may join."""
        if self.ends is None:
            return pricing.least_prices(self.table, self.people.strata, self.people.shares, prices)
        return np.asarray(prices[0][self.ends].min(axis=1, where=self.table < np.inf, initial=np.inf))

    def transport(
        self, prices: Floats, labels: Indices | None, run: Run, *, splits: bool = False
    ) -> Transport:
        """A transport that sends every point where it pays least under (strata, k) prices.

        With `splits`, even a point that is one person may later be divided between clusters.
        """
        masses = self.people.weights if splits else self.people.masses
        prices = np.clip(prices, -self.ceiling, self.ceiling)
        return Transport(self.table, self.ends, self.people.strata, masses, prices, labels, run)


class Assignment(NamedTuple):
    """Labels, with the counts and prices that make them a `warm` start for similar centres."""

    labels: Indices
    counts: Array  # (k, strata)
    prices: Floats  # (strata, k)
    regret: float = np.inf  # under the costs for which it was found
    shortlists: Array | None = None  # the `Costs.ends` of those
    multipliers: Floats | None = None  # of the rows, in the last relaxation that led to it

    @classmethod
    def at(cls, people: People, labels: Indices, k: int) -> Assignment:
        counts = people.by_stratum(labels, k)
        return cls(labels, counts, np.zeros(counts.T.shape))

    def without_prices(self) -> Assignment:
        """A copy with no prices, which can serve as a warm start for costs in another unit."""
        return self._replace(prices=np.zeros_like(self.prices), multipliers=None)


def meet_counts(transport: Transport, people: People, counts: Array) -> bool:
    """Move to (k, strata) counts in these proportions, or as near them as the forbidden pairs allow.

    They are rounded if every point is one person.
    """
    totals = people.stratum_sizes
    if people.masses is None:
        counts = whole_counts(counts, totals).astype(float)
    else:
        counts = counts + (counts.sum(axis=0) == 0)  # a solver may lose a stratum of next to no weight
        counts *= totals / counts.sum(axis=0)
    return transport.meet(counts, counts, settings.ROWS_MET)


def moved_to(costs: Costs, counts: Array, prices: Floats, labels: Indices | None, run: Run) -> Transport:
    """The cheapest assignment that `meet_counts` leaves.

    It starts from `prices`, with `labels` to break ties: the better those are, the fewer points must move.
    """
    transport = costs.transport(prices - prices.min(axis=1, keepdims=True), labels, run)
    meet_counts(transport, costs.people, counts)
    return transport


def first_transport(costs: Costs, run: Run) -> Transport:
    """A start at which every cluster has the make-up of the data, and the load that is nearest to it."""
    totals = costs.people.stratum_sizes
    loads = np.bincount(costs.table.argmin(axis=1), costs.people.masses, costs.k).astype(float)
    return moved_to(costs, np.outer(loads / loads.sum(), totals), np.zeros((len(totals), costs.k)), None, run)
