"""The table of costs that the solvers see, and the transports that fill given counts from it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.scaling import typical_positive
from fairk._balance.bounds.rule import Rule
from fairk._balance.feasibility.counts import whole_counts
from fairk._core.balance import pricing
from fairk._core.balance.transport import Transport
from fairk._core.runtime.control import Run
from fairk._objectives import Objective
from fairk._types import Array, Floats, Indices


def nearest_of(distances: Floats) -> Indices:
    """Each point's nearest centre. `argmin` would copy the whole table, and hold up Ctrl-C for seconds."""
    labels, least = np.zeros(distances.shape[1], np.int64), distances[0].copy()
    for center, row in enumerate(distances):
        labels[row < least] = center
        np.minimum(least, row, out=least)
    return labels


def assigned_in(distances: Floats, labels: Indices) -> Floats:
    """Each point's distance to its centre, from (k, n) distances."""
    return distances[labels, np.arange(len(labels))]


class Costs(NamedTuple):
    """An assignment costs `offset`, as if all went to their nearest centre, plus its regrets in `table`."""

    table: Array  # (n, k), in float32. Inf forbids a pair
    types: Indices
    offset: float
    baseline: float  # the offset, with no point counting for far more than a typical one
    ceiling: float  # of the finite entries

    @classmethod
    def of(
        cls,
        distances: Floats,
        types: Indices,
        unit: float,
        objective: Objective,
        radius: float = np.inf,
        incumbent: Indices | None = None,
    ) -> Costs:
        """From (k, n) distances, measured in `unit`. Pairs farther apart than `radius` are forbidden.

        `incumbent` holds labels that meet the bounds. Entries far over their whole cost cannot be in a good
        assignment, and are lowered so that the solvers can still resolve the rest.
        """
        table, nearest, largest = pricing.regret_table(
            distances, unit, objective.squared, radius, settings.TIE, settings.LARGEST_ENTRY
        )
        with np.errstate(over="ignore"):
            least = objective.costs(np.minimum(nearest / unit, settings.LONGEST_IN_UNITS))
        baseline = np.minimum(least, settings.BASELINE_CAP * typical_positive(least)).sum()
        costs = cls(
            table=table,
            types=types,
            offset=float(least.sum()),
            baseline=float(baseline),
            ceiling=settings.LARGEST_ENTRY,
        )
        if incumbent is None:
            return costs
        regret = float(table[np.arange(len(table)), incumbent].sum(dtype=np.float64))
        ceiling = min(settings.HEADROOM * costs.scale(regret) or np.inf, settings.LARGEST_ENTRY)
        if largest > ceiling:
            np.minimum(table, ceiling, out=table, where=table < np.inf)
        return costs._replace(ceiling=ceiling)

    @property
    def k(self) -> int:
        return int(self.table.shape[1])

    def scale(self, regret: float) -> float:
        """What tolerances are shares of: the cost of an assignment with this regret, bar any huge offset."""
        return regret + min(self.baseline, settings.OFFSET_CAP * regret)


def moved_to(costs: Costs, counts: Array, prices: Floats, labels: Indices | None, run: Run) -> Transport:
    """The cheapest assignment with these counts, rounded, or as near them as the forbidden pairs allow.

    It starts from `prices`, with `labels` to break ties: the better those are, the fewer points must move.
    """
    prices = np.minimum(prices - prices.min(axis=1, keepdims=True), costs.ceiling)
    transport = Transport(costs.table, costs.types, prices, labels, run)
    transport.meet(whole_counts(counts, np.bincount(costs.types)))
    return transport


def first_transport(costs: Costs, rule: Rule, run: Run) -> Transport:
    """A start that meets the bounds, but for rounding: every cluster has the make-up of the data.

    Sizes are those of the nearest centres' clusters, blended with even ones as far as the rule needs.
    """
    totals = np.bincount(costs.types)
    sizes = np.bincount(costs.table.argmin(axis=1), minlength=costs.k).astype(float)
    shares, even = sizes / sizes.sum(), np.full(costs.k, 1 / costs.k)
    for blend in settings.EVEN_BLENDS:
        mixed = (1 - blend) * shares + blend * even
        if rule.allows(np.outer(mixed, rule.groups.type_sizes)):
            break
    return moved_to(costs, np.outer(mixed, totals), np.zeros((len(totals), costs.k)), None, run)
