"""The table of costs that the solvers see, and the transports that fill given counts from it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fairk._balance.bounds.rule import Rule
from fairk._balance.feasibility.counts import whole_counts
from fairk._core.balance import pricing
from fairk._core.balance.transport import Transport
from fairk._core.runtime.control import Run
from fairk._types import Array, Floats, Indices

HEADROOM, LARGEST_ENTRY = 1e4, 1e30  # the second is well inside float32


def typical(distances: Floats) -> float:
    """A unit for distances that scales with them, so that no result depends on the user's units."""
    some = distances[:, :: 1 + distances.shape[1] // 1024]
    second = some.min(axis=0, where=some > some.min(axis=0), initial=np.inf)
    second = np.sort(second[second < np.inf])
    if len(second):
        return float(second[len(second) // 2])
    return largest_under(distances, np.inf) or 1.0


def nearest_of(distances: Floats) -> Indices:
    """Each point's nearest centre. `argmin` would copy the whole table, and hold up Ctrl-C for seconds."""
    labels, least = np.zeros(distances.shape[1], np.int64), distances[0].copy()
    for center, row in enumerate(distances):
        labels[row < least] = center
        np.minimum(least, row, out=least)
    return labels


def largest_under(distances: Floats, limit: float) -> float:
    """The largest entry under `limit`, or 0."""
    return max(float(row.max(where=row < limit, initial=0)) for row in distances)


def cost_of_labels(distances: Floats, labels: Indices, objective: str, unit: float = 1) -> float:
    with np.errstate(over="ignore"):
        paid = distances[labels, np.arange(len(labels))] / unit
        return float(
            paid.max() if objective == "center" else paid.sum() if objective == "median" else paid @ paid
        )


class Costs(NamedTuple):
    """An assignment costs `offset` plus its entries of `table`, of shape (n, k). Inf forbids a pair."""

    table: Array
    offset: float
    types: Indices
    ceiling: float

    @classmethod
    def of(
        cls,
        distances: Floats,
        types: Indices,
        unit: float,
        squared: bool,
        reach: float = np.inf,
        enough: float = 0,
    ) -> Costs:
        """From (k, n) distances. `enough`, if not 0, is the cost of some assignment that meets the bounds.

        Entries far over it cannot be in a good assignment. They are lowered, lest their size drown the rest.
        """
        ceiling = min(HEADROOM * enough or np.inf, LARGEST_ENTRY)
        return cls(*pricing.regret_table(distances, unit, squared, reach, ceiling), types, ceiling)

    @property
    def k(self) -> int:
        return int(self.table.shape[1])


def moved_to(costs: Costs, counts: Array, prices: Floats, labels: Indices | None, run: Run) -> Transport:
    """The cheapest assignment with these counts, rounded, or as near them as the forbidden pairs allow."""
    prices = np.minimum(prices - prices.min(axis=1, keepdims=True), costs.ceiling)
    transport = Transport(costs.table, costs.types, prices, labels, run)
    transport.meet(whole_counts(counts, np.bincount(costs.types)))
    return transport


def first_transport(costs: Costs, rule: Rule, run: Run) -> Transport:
    """A start that meets the bounds, but for rounding: every cluster has the make-up of the data."""
    totals = np.bincount(costs.types)
    sizes = np.bincount(costs.table.argmin(axis=1), minlength=costs.k).astype(float)
    shares, even = sizes / sizes.sum(), np.full(costs.k, 1 / costs.k)
    for blend in (0, 1 / 64, 1 / 16, 1 / 4, 1 / 2, 1):
        mixed = (1 - blend) * shares + blend * even
        if rule.allows(np.outer(mixed, rule.groups.type_sizes)):
            break
    return moved_to(costs, np.outer(mixed, totals), np.zeros((len(totals), costs.k)), None, run)
