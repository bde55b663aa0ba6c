"""The Lagrangian relaxation of k-median (Beasley, 1993): a proved lower bound, and new starts for the swaps.

Give each point a price, and let a site earn from each point what its price is over the cost of serving it
there. Under any centres, a point costs at least its price less what those centres earn from it. So the sum of
the prices, less the earnings of the k best sites, is a lower bound, whatever the prices.

- No price is over the cost at a fixed centre, which therefore earns nothing.
- With regions, the k best sites are the best within their bounds, which the greedy rule finds.
- Centres that strand some weight lose the prices of those points, and so at most that weight times the
  highest price for a unit of weight.
- The largest of some groups' means is at least any mixture of them, which is a weighted sum.

Good prices solve the dual of a linear program. A round takes primal-dual steps on a working set of a few
sites for each centre, with each price under a ceiling, so that it stores only a few pairs for each point.
Then one pass over all the sites, which stores no pair, gives the bound and renews the working set.
"""

from __future__ import annotations

import numpy as np

from fairk._core.objectives.earnings import Earnings
from fairk._core.objectives.prices import take_steps
from fairk._objectives import settings
from fairk._objectives.regions import Regions
from fairk._objectives.sampling import smallest
from fairk._objectives.swap_search import SwapSearch
from fairk._types import Array, Floats, Indices

Pairs = tuple[Indices, Array, Floats]  # as `Earnings.pairs` lists them
TINY, HUGE = np.finfo(np.float64).tiny, np.finfo(np.float64).max


class Relaxation:
    """That of a search's points with these weights, started from its centres, whose cost must not be 0.

    Sites are positions in the pool, and points are in the order of the strips' lanes. Costs are in a unit of
    2 ** `log_unit`, what those centres cost, so that no sum overflows. Where they strand people, `bound` is
    on what the others cost, under any centres that strand no more.
    """

    def __init__(self, search: SwapSearch, weights: Floats) -> None:
        problem, sample, swaps = search.problem, search.sample, search.swaps
        self.problem, self.search, self.order = problem, search, sample.strips.order
        self.count, self.regions = len(search.free), _regions_of_pool(search)
        self.weights, self.scales = weights[self.order], sample.scales[self.order]
        self.nearest = swaps.distances()[self.order]
        self.to_fixed = np.full(len(self.order), np.inf)
        if problem.pinned:
            self.to_fixed = sample.nearest(problem.fixed)[1][self.order]
        is_reached = self.nearest < np.inf
        self.is_reachable = is_reached.copy()
        if problem.data.is_matrix and not is_reached.all():
            self.is_reachable |= problem.reach_counts[sample.rows[self.order]] > 0
        self.left = self.weights * (self.is_reachable & ~is_reached)  # each point's weight that is stranded
        self.stranded = float(self.left.sum())
        self.nearest[~is_reached] = 0
        self.clusters = np.where(is_reached, swaps.labels()[self.order], problem.k)

        self.group_shares = None if problem.groups is None else sample.group_shares[self.order]
        weights = self.weights
        if self.group_shares is not None:
            self.mixture = np.ones(self.group_shares.shape[1])
            weights = self.group_shares @ self.mixture / len(self.mixture)
        with np.errstate(divide="ignore"):
            terms = np.log2(weights) + problem.objective.power * (
                np.log2(self.scales) + np.log2(self.nearest)
            )
        self.log_unit = float(np.logaddexp2.reduce(terms))
        self._weigh(weights)
        self.prices = np.minimum(
            self._costs(swaps.distances(second=True)[self.order]), self.first + self.shares
        )
        self.prices = np.minimum(self.prices, self.fixed)

        self.openings = np.zeros(len(search.pool))
        self.openings[swaps.chosen[problem.pinned :] - problem.pinned] = 1
        self.first_sites = self.working = np.flatnonzero(self.openings)
        self.bound, self.rounds = -np.inf, 0
        self._price_all(np.zeros(len(self.regions.lower)))

    def _weigh(self, weights: Floats) -> None:
        """Set what each point costs. One that is out of range is understated, which keeps the bound true."""
        problem, power = self.problem, self.problem.objective.power
        with np.errstate(divide="ignore", over="ignore", under="ignore"):
            logs = np.log2(weights) + power * np.log2(self.scales)
            factors, masses = np.exp2((logs - self.log_unit) / power), np.exp2(logs - logs.max()) + TINY
        self.is_counted = self.is_reachable & (factors >= TINY) & (weights >= TINY) & (self.weights >= TINY)
        self.understates = bool((self.is_reachable & ~self.is_counted).any() or factors.max() > HUGE)
        self.factors = np.clip(factors, TINY, HUGE)
        self.first, self.fixed = self._costs(self.nearest), self._costs(self.to_fixed)
        self.shares = masses / np.bincount(self.clusters, masses)[self.clusters] / problem.k
        sites = problem.free_sites(self.search.pool)
        self.earnings = Earnings(self.search.sample.strips, sites, self.factors, power == 2, problem.run)

    def _costs(self, distances: Floats) -> Floats:
        with np.errstate(over="ignore", under="ignore"):
            return np.where(self.is_counted, self.problem.objective.costs(distances * self.factors), 0)

    def advance(self) -> None:
        """One round."""
        regions = self.regions
        working = self.working[np.argsort(regions.of[self.working], kind="stable")]
        firsts = np.searchsorted(regions.of[working], np.arange(len(regions.lower) + 1))
        # A price moves on the scale of what its centre earns from it, or would if it earned its share.
        surpluses = np.maximum(self.prices - self.first, 0)
        earned = max(float(surpluses.sum()), settings.LEAST_EARNINGS)
        headroom = np.maximum((surpluses + self.shares * earned) / 2, settings.LEAST_SHARE)
        ceilings, openings = np.minimum(self.prices + headroom, self.fixed), self.openings[working]
        pairs = self.earnings.pairs(ceilings, working)
        rents = take_steps(
            pairs,
            self.prices,
            ceilings,
            settings.PRICE_STRIDE * headroom,
            openings,
            self.count,
            (firsts, regions.lower, regions.upper),
            (np.maximum(self.weights, settings.LEAST_SHARE), self.left, self.stranded),
            settings.ROUND_STEPS,
            settings.PRICE_STRIDE * earned / self.problem.k,
            self.problem.run,
        )
        self.openings[working], self.rounds = openings, self.rounds + 1
        self._price_all(rents)
        if self.group_shares is not None:
            self._remix(pairs, openings)

    def _price_all(self, rents: Floats) -> None:
        """Work out the bound at the current prices, and choose the next working set."""
        forgone, rent_of = self._level_prices(), rents[self.regions.of]
        earnings, favorites = self.earnings.at(self.prices, rent_of)
        best = earnings[self.regions.filled(np.argsort(-earnings, kind="stable"), self.count)]
        paid, returned = float(self.prices.sum()), float(best.sum()) + forgone
        if (bound := paid - returned - settings.BOUND_ROUNDING * (paid + returned)) > self.bound:
            self.bound, self.best_prices, self.surcharges = bound, self.prices.copy(), best.min() - earnings
        losses, size = rent_of - earnings, settings.WORKING_SITES.at(self.count)
        entering = np.setdiff1d(favorites[favorites >= 0], self.working)
        kept = [sites[smallest(losses[sites], size)] for sites in (self.working, entering)]
        self.working = np.unique(np.concatenate([self.first_sites, np.flatnonzero(self.openings), *kept]))

    def _level_prices(self) -> float:
        """Level the highest prices for a unit of weight, over the stranded weight. Returns their sum."""
        if not self.stranded:
            return 0
        with np.errstate(over="ignore"):
            rates = np.minimum(self.prices / np.maximum(self.weights, TINY), HUGE)
        order = np.argsort(-rates, kind="stable")
        rate = rates[order[np.searchsorted(self.weights[order].cumsum()[:-1], self.stranded, side="right")]]
        np.minimum(self.prices, rate * self.weights, out=self.prices)
        return float(rate) * self.stranded

    def _remix(self, pairs: Pairs, openings: Floats) -> None:
        """Give more weight to the groups that the fractional centres serve worse."""
        (starts, sites, costs), shares, factors = pairs, self.group_shares, self.factors
        assert shares is not None
        points = np.repeat(np.arange(len(factors)), np.diff(starts))
        savings = np.bincount(
            points, openings[sites] * np.maximum(self.prices[points] - costs, 0), len(factors)
        )
        means = np.maximum(self.prices - savings, 0) / factors * self.scales @ shares
        if 0 < (mixed := means @ self.mixture / self.mixture.sum()) < np.inf:
            rate = settings.MIXING_RATE / self.rounds
            self.mixture *= np.exp(
                np.clip(rate * (means / mixed - 1), -settings.MIXING_STEP, settings.MIXING_STEP)
            )
        self._weigh(shares @ self.mixture / self.mixture.sum())
        self.prices = np.minimum(self.prices * (self.factors / factors), self.fixed)

    def rounded(self) -> Indices:
        """Sites for the centres, within the regions' bounds: those that are most open, but for chance."""
        keys = self.openings[self.working] + settings.ROUNDING_NOISE * self.problem.rng.random(
            len(self.working)
        )
        return self.regions.filled(self.working[np.argsort(-keys, kind="stable")], self.count)

    def cost(self, distances: Floats) -> float:
        """What the search's points cost at these distances, in the unit of the bound, if they are reached."""
        distances = np.where(distances < np.inf, distances, 0)[self.order]
        if self.group_shares is None:
            return float(self._costs(distances).sum())
        with np.errstate(divide="ignore", over="ignore"):
            return float(
                np.exp2(np.log2((distances * self.scales @ self.group_shares).max()) - self.log_unit)
            )

    def within(self, cost: float) -> tuple[Indices, Floats]:
        """The candidates that centres of at most this cost can use, and how far they can leave each point.

        A site adds to the bound what it earns less than the k best, and a point what it costs over its price.
        """
        slack = cost * (1 + settings.BOUND_ROUNDING) - self.bound
        reaches = np.empty(len(self.order))
        with np.errstate(over="ignore", under="ignore"):
            reaches[self.order] = (self.best_prices + slack) ** (
                1 / self.problem.objective.power
            ) / self.factors
        return np.sort(self.search.pool[self.surcharges <= slack]), reaches


def _regions_of_pool(search: SwapSearch) -> Regions:
    """The problem's regions, by position in the pool; or one that holds it all."""
    regions, size = search.problem.regions, len(search.pool)
    if regions is None:
        return Regions(np.zeros(size, np.int64), np.array([0]), np.array([size]), np.ones(size, bool))
    return Regions(regions.of[search.pool], regions.lower, regions.upper, np.ones(size, bool))


def relax(search: SwapSearch, rounds: int, gap: float, ignored: Array | bool = False) -> Relaxation | None:
    """Descend from the relaxation's sites after each round, and keep the cheapest centres. Not with cuts.

    It stops once they are within this share of the bound. The relaxation leaves out the points in the mask
    `ignored`. Returns None if there are no rounds, or the other points cost nothing to begin with.
    """
    swaps, pinned = search.swaps, search.problem.pinned
    distances, weights = search.distances(), np.where(ignored, 0, search.sample.weights)
    if not rounds or not weights[(distances > 0) & (distances < np.inf)].any():
        return None
    relaxation, first = Relaxation(search, weights), swaps.chosen
    best, to_beat, cost = first, swaps.cost_to_beat(settings.TIE), relaxation.cost(swaps.distances())
    while relaxation.rounds < rounds and relaxation.bound < cost * (1 - gap):
        relaxation.advance()
        swaps.place(np.append(first[:pinned], pinned + relaxation.rounded()))
        search.even_out(pinned + relaxation.working)
        swaps.descend(pinned + relaxation.working, settings.DESCENT_ROUNDS * len(relaxation.working))
        if swaps.cost < to_beat:
            best, to_beat, cost = (
                swaps.chosen,
                swaps.cost_to_beat(settings.TIE),
                relaxation.cost(swaps.distances()),
            )
    swaps.place(best)
    if best is not first:
        search.descend()
    return relaxation
