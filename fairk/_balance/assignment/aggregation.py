"""Points that would move alike, taken together, so that a linear program need not grow with n.

Under prices on the counts, a point's *margin* is how much more it would pay at its next best cluster. Most
margins are large. Points are aggregated by their stratum, their cluster, that next best one and their margin:
finely near 0, and coarsely away from it.
"""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.costs import Costs
from fairk._core.balance import pricing
from fairk._types import Array, Floats, Indices

BANDS = 64  # of margins


class Aggregates(NamedTuple):
    """A partition of the points. Those in a part share a stratum and a cluster, and move in equal shares."""

    of_point: Indices
    sizes: Array  # in people
    strata: Indices
    shares: Floats | None  # (aggregates, types), unless strata are types
    homes: Indices  # the cluster that each is in now
    costs: Floats  # (aggregates, k): the mean cost of moving a person from home
    routes: Array  # (aggregates, k): the moves that a program may make

    @classmethod
    def by(cls, keys: Indices, costs: Costs, labels: Indices) -> Aggregates:
        """One for each distinct key, in the keys' order and with no routes yet. There is a key a point."""
        of_point, member = pricing.number_keys(keys)
        people, homes = costs.people, labels[member]
        sizes = np.bincount(of_point, people.masses)
        moves = pricing.aggregate_sums(costs.table, people.masses, of_point, len(sizes))
        moves -= moves[np.arange(len(sizes)), homes][:, None]
        moves /= sizes[:, None]
        return cls(
            of_point=of_point,
            sizes=sizes,
            strata=people.strata[member],
            shares=None if people.heads is None else people.count(of_point, len(sizes)) / sizes[:, None],
            homes=homes,
            costs=moves,
            routes=np.zeros(moves.shape, bool),
        )

    def reduced_costs(self, prices: Floats, by_type: bool = True) -> Floats:
        """The costs of moving, under (types, k) prices, or else under (strata, k) ones."""
        paid = (
            np.einsum("at,tk->ak", self.shares, prices)
            if by_type and self.shares is not None
            else prices[self.strata]
        )
        costs: Floats = self.costs + paid
        costs -= paid[np.arange(len(paid)), self.homes][:, None]
        return costs

    def dealt(self, moved: Floats, masses: Floats, margins: Floats) -> Indices:
        """Labels near (aggregates, k) amounts moved from home. Those of least margin move first."""
        order = np.lexsort([margins, self.of_point])
        source, end = np.nonzero(moved > 0)
        # All people stand in one line, aggregate after aggregate. In each, those who stay come last.
        starts = np.append(0, self.sizes.cumsum())
        totals = np.minimum(moved.cumsum(axis=1)[source, end], self.sizes[source])
        stops, ends = np.append(starts[source] + totals, starts[1:]), np.append(end, self.homes)
        stretches = np.argsort(stops, kind="stable")
        middles = masses[order].cumsum() - masses[order] / 2
        stretch = stretches[np.minimum(np.searchsorted(stops[stretches], middles), len(stops) - 1)]
        owners = np.append(source, np.arange(len(self.sizes)))
        is_own = owners[stretch] == self.of_point[order]  # true of all, but for rounding
        labels = np.empty(len(order), np.int64)
        labels[order] = np.where(is_own, ends[stretch], self.homes[self.of_point[order]])
        return labels


class Flow(NamedTuple):
    """The best fractional moves of some aggregates: a linear program's answer."""

    counts: Floats  # (k, types), after the moves
    change: float  # in cost
    excess: float  # the people by which the rows are missed, in all
    multipliers: Floats  # of the rows
    error: float = 0  # in cost: how far from the best these moves may be
    moved: Floats | None = None  # (aggregates, k): the people sent from home, if the aggregates have shares


def single_points(costs: Costs, labels: Indices) -> Aggregates:
    """The whole problem: every point by itself, with every route."""
    aggregates = Aggregates.by(np.arange(len(labels)), costs, labels)
    aggregates.routes[:] = True
    return aggregates


def aggregated(costs: Costs, labels: Indices, prices: Floats, by_type: bool) -> Aggregates:
    """Aggregates of points at `labels`, each with a route to its next best cluster.

    `prices` and `by_type` are as for `Aggregates.reduced_costs`.
    """
    if costs.table.size <= settings.SMALL_TABLE:
        return single_points(costs, labels)
    people = costs.people
    others, margins = pricing.best_moves(
        costs.table, people.strata, people.shares if by_type else None, prices, labels
    )
    keys = people.strata.astype(np.int64)
    for count, digits in (costs.k, labels), (costs.k, others), (BANDS, _bands(margins, 1)):
        keys *= count  # in place, as new arrays would take most of the time
        keys += digits
    keys = 2 * keys + (margins < 0) if by_type else keys
    aggregates = Aggregates.by(keys, costs, labels)
    each, reduced = np.arange(len(aggregates.sizes)), aggregates.reduced_costs(prices, by_type)
    reduced[each, aggregates.homes] = np.inf
    aggregates.routes[each, reduced.argmin(axis=1)] = True
    # A cluster that is nobody's next best still needs routes into it, for every stratum.
    for start, stop in pairwise(np.searchsorted(aggregates.strata, np.arange(len(people.stratum_sizes) + 1))):
        by_cluster, clusters = reduced[start:stop].T.copy(), np.arange(costs.k)
        for _ in range(min(settings.ROUTES_IN, stop - start)):
            cheapest = by_cluster.argmin(axis=1)
            aggregates.routes[start + cheapest, clusters], by_cluster[clusters, cheapest] = True, np.inf
    return aggregates


def split(
    aggregates: Aggregates, costs: Costs, prices: Floats, others: Indices, margins: Floats, least_gain: float
) -> Aggregates | None:
    """Finer aggregates, each with its best route added; None if no members could gain `least_gain` apart.

    `others` and `margins` are each point's next best cluster and its margin under `prices`.
    """
    of_point = aggregates.of_point
    together = np.where(aggregates.routes, aggregates.reduced_costs(prices), 0).min(axis=1, initial=0)
    savings = np.minimum(margins, 0) * costs.people.weights
    apart = np.bincount(of_point, savings, len(together)) / aggregates.sizes
    gains = (together - apart > least_gain)[of_point]
    if not gains.any():
        return None
    parts = np.where(gains, (others * 2 + (margins < 0)) * BANDS + _bands(margins, 2), 0)
    finer = Aggregates.by(of_point * (2 * BANDS * costs.k) + parts, costs, aggregates.homes[of_point])
    parents = np.empty(len(finer.sizes), np.int64)
    parents[finer.of_point] = of_point
    finer.routes[:] = aggregates.routes[parents]
    finer.routes[finer.of_point[gains], others[gains]] = True
    return finer


def _bands(margins: Floats, width: int) -> Indices:
    """A band for each margin, from 0 to BANDS - 1, by its size on a logarithmic scale.

    Band 0 starts at 2**-30 times the median size, and each band starts 2**width times as high as the last.
    """
    sizes = np.abs(margins[:: 1 + len(margins) // (2 * settings.MEDIAN_SAMPLE)])
    sizes = sizes[(sizes > 0) & (sizes < np.inf)]
    ratios = np.abs(margins)
    ratios /= np.median(sizes) if len(sizes) else 1
    bands: Indices = np.clip(ratios, 2.0**-31, 2.0 ** (width * BANDS - 32), out=ratios).view(np.int64)
    bands >>= 52  # a float's exponent, plus 1023. This is several times quicker than np.frexp
    bands -= 1023 - 31
    bands //= width
    return bands
