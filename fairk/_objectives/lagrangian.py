"""New starts for a swap search, from the Lagrangian relaxation of k-median (Beasley, 1993).

Give each point a price, and let a site earn from each point what its price is over the cost of serving it
there. The sum of the prices, less the earnings of the k best sites, is a lower bound on the cost. Subgradient
steps raise it: a point that none of those sites serves gets dearer, and one that several serve cheaper. The
sites that are most often among the k best are then close to an optimum, even one that many swaps separate
from the current centres.
"""

from __future__ import annotations

import numpy as np

from fairk._objectives import settings
from fairk._objectives.sampling import smallest
from fairk._objectives.swap_search import SwapSearch
from fairk._types import Floats, Indices


class Relaxation:
    """The prices, and the pairs of a site and a point that cost less than the point's highest price."""

    def __init__(self, costs: Floats, prices: Floats, ceilings: Floats, count: int) -> None:
        self.sites, self.points = np.nonzero(costs < ceilings)
        self.costs, self.prices, self.ceilings = costs[self.sites, self.points], prices, ceilings
        self.count, self.direction = count, np.zeros(len(prices))
        self.popularity = np.zeros(len(costs))  # for each site, a running mean of whether it is opened

    def step(self, target: float, stride: float) -> float:
        """Open the `count` best sites, and move the prices towards a bound of `target`. Returns the bound."""
        paid = np.maximum(self.prices[self.points] - self.costs, 0)
        earnings = np.bincount(self.sites, paid, len(self.popularity)).astype(np.float64)
        is_open = np.zeros(len(earnings), bool)
        is_open[smallest(-earnings, self.count)] = True
        bound = float(self.prices.sum() - earnings[is_open].sum())
        self.popularity += settings.POPULARITY_RATE * (is_open - self.popularity)

        unserved = 1 - np.bincount(self.points[is_open[self.sites] & (paid > 0)], minlength=len(self.prices))
        unserved[(unserved > 0) & (self.prices == self.ceilings)] = 0
        self.direction += settings.DIRECTION_RATE * (unserved - self.direction)
        length = stride * (target - bound) / max(float(np.square(self.direction).sum()), 1)
        self.prices = np.clip(self.prices + length * self.direction, 0, self.ceilings)
        return bound

    def most_popular(self) -> Indices:
        return smallest(-self.popularity, self.count)


def _relaxation(search: SwapSearch) -> Relaxation | None:
    """The relaxation, priced by the search's centres; None if its steps would take too long."""
    problem, sample, chosen = search.problem, search.sample, search.swaps.chosen
    pinned, free = problem.pinned, len(chosen) - problem.pinned
    pairs = problem.data.n_points * (pinned + len(search.pool))
    if pairs > settings.RELAXED_TABLE or 3 * pairs > settings.RELAXED_PAIRS * free or free < 3:
        return None
    distances = problem.data.table(problem.centers(search.pool), problem.run)[:, sample.rows]
    costs = sample.weights * np.minimum(problem.objective.costs(distances * sample.scales), sample.cap)
    # A point's price is sought up to its third nearest centre, and a fixed one serves it at any price.
    first, second, third = np.sort(costs[chosen], axis=0)[:3]
    ceilings = np.minimum(third, costs[:pinned].min(axis=0, initial=np.inf))
    return Relaxation(costs[pinned:], np.minimum((first + second) / 2, ceilings), ceilings, free)


def restart_from_relaxation(search: SwapSearch) -> None:
    """Descend from the relaxation's sites every few steps, and keep the cheapest centres. Not with cuts."""
    if search.problem.is_wide or (relaxation := _relaxation(search)) is None:
        return
    swaps, pinned = search.swaps, search.problem.pinned
    best, least = swaps.chosen, swaps.cost
    for step in range(1, settings.RELAXED_STEPS + 1):
        if relaxation.step(least, settings.STRIDE_DECAY**step) >= least * (1 - settings.RELAXED_GAP):
            break
        if step % settings.STEPS_PER_DESCENT == 0:
            swaps.place(np.concatenate([best[:pinned], pinned + relaxation.most_popular()]))
            search.descend()
            if swaps.cost < least * (1 - settings.TIE):
                best, least = swaps.chosen, swaps.cost
    swaps.place(best)
