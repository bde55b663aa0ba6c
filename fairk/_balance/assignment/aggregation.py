"""Points that would move alike, taken together, so that a linear program need not grow with n.

Under prices on the counts, a point's *margin* is how much more it would pay at its next best cluster. Most
margins are large. Points are aggregated by their type, their cluster, that next best one and their margin:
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
    """A partition of the points. Those in a part share a type and a cluster, and move in equal shares."""

    of_point: Indices
    sizes: Indices
    types: Indices
    homes: Indices  # the cluster that each is in now
    costs: Floats  # (aggregates, k): the mean cost of moving a member from home
    routes: Array  # (aggregates, k): the moves that a program may make

    @classmethod
    def by(cls, keys: Indices, costs: Costs, labels: Indices) -> Aggregates:
        """One for each distinct key, in the keys' order and with no routes yet. There is a key a point."""
        of_point, member = pricing.number_keys(keys)
        sizes, homes = np.bincount(of_point), labels[member]
        moves = pricing.aggregate_sums(costs.table, of_point, len(sizes))
        moves -= moves[np.arange(len(sizes)), homes][:, None]
        moves /= sizes[:, None]
        return cls(
            of_point=of_point,
            sizes=sizes,
            types=costs.types[member],
            homes=homes,
            costs=moves,
            routes=np.zeros(moves.shape, bool),
        )

    def reduced_costs(self, prices: Floats) -> Floats:
        """The costs of moving, under (types, k) prices."""
        costs: Floats = self.costs + prices[self.types]
        costs -= prices[self.types, self.homes][:, None]
        return costs


class Flow(NamedTuple):
    """The best fractional moves of some aggregates: a linear program's answer."""

    counts: Floats  # (k, types), after the moves
    change: float  # in cost
    excess: float  # the people by which the rows are missed, in all
    multipliers: Floats  # of the rows
    error: float = 0  # in cost: how far from the best these moves may be


def single_points(costs: Costs, labels: Indices) -> Aggregates:
    """The whole problem: every point by itself, with every route."""
    aggregates = Aggregates.by(np.arange(len(labels)), costs, labels)
    aggregates.routes[:] = True
    return aggregates


def aggregated(costs: Costs, labels: Indices, prices: Floats) -> Aggregates:
    """Aggregates of points at `labels` under `prices`, each with a route to its next best cluster."""
    if costs.table.size <= settings.SMALL_TABLE:
        return single_points(costs, labels)
    others, margins = pricing.best_moves(costs.table, costs.types, prices, labels)
    keys = ((costs.types * costs.k + labels) * costs.k + others) * BANDS + _bands(margins, 1)
    aggregates = Aggregates.by(keys, costs, labels)
    each, reduced = np.arange(len(aggregates.sizes)), aggregates.reduced_costs(prices)
    reduced[each, aggregates.homes] = np.inf
    aggregates.routes[each, reduced.argmin(axis=1)] = True
    # A cluster that is nobody's next best still needs routes into it, for every type.
    for start, stop in pairwise(np.searchsorted(aggregates.types, np.arange(len(prices) + 1))):
        cheapest = np.argsort(reduced[start:stop], axis=0, kind="stable")[: settings.ROUTES_IN]
        aggregates.routes[start + cheapest, np.arange(costs.k)] = True
    return aggregates


def split(
    aggregates: Aggregates, costs: Costs, prices: Floats, others: Indices, margins: Floats, least_gain: float
) -> Aggregates | None:
    """Finer aggregates, each with its best route added; None if no members could gain `least_gain` apart.

    `others` and `margins` are each point's next best cluster and its margin under `prices`.
    """
    of_point = aggregates.of_point
    together = np.where(aggregates.routes, aggregates.reduced_costs(prices), 0).min(axis=1, initial=0)
    apart = np.bincount(of_point, np.minimum(margins, 0), len(together)) / aggregates.sizes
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
    exponents = np.frexp(np.abs(margins) / (np.median(sizes) if len(sizes) else 1) + 1e-9)[1]
    bands: Indices = np.clip((exponents + 30) // width, 0, BANDS - 1).astype(np.int64)
    return bands
