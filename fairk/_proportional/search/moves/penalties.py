"""What the two kinds of move share: their modes, and swaps that raise each cut's price until it holds."""

from __future__ import annotations

from enum import Enum, auto

import numpy as np

from fairk._objectives.sampling import draw
from fairk._objectives.swap_search import SwapSearch
from fairk._proportional.search import settings
from fairk._proportional.search.cut_set import CutSet


class Mode(Enum):
    """How far a move may stray from the centres that it is given."""

    MINIMAL = auto()  # no farther than the cuts demand, so that few new violations arise
    LOCAL = auto()  # to a nearby local optimum
    THOROUGH = auto()  # to the best of several


def enforce(search: SwapSearch, cuts: CutSet, mode: Mode) -> bool:
    """Swap, raising the price of each cut that stays missed. Returns whether all came to be met.

    The search must hold the cover of `cuts`. Each cut remembers its price, to start from next time.
    """
    swaps, cover = search.swaps, search.swaps.cover
    assert cover is not None
    unit = swaps.cost or 1e-6 * _highest_cost(search)
    lowest = unit if mode is Mode.MINIMAL else settings.FIRST_PRICE * unit
    cover.prices[:] = np.clip([cut.price / 2 for cut in cuts.cuts], lowest, unit)
    met = _raise_prices(search, unit)
    if mode is not Mode.MINIMAL:
        for cut, price in zip(cuts.cuts, cover.prices, strict=True):
            cut.price = price
    return met


def _highest_cost(search: SwapSearch) -> float:
    """No centres cost more than this."""
    return float(search.sample.cap * search.sample.weights.sum())


def _raise_prices(search: SwapSearch, unit: float) -> bool:
    """Returns whether all the cuts came to be met. `unit` is about the centres' cost."""
    cover = search.swaps.cover
    assert cover is not None
    highest = _highest_cost(search)
    # Steps of the means finish what swaps leave, so with centres anywhere it does not pay to insist for long.
    patience, growth = settings.MEANS_RAISES if search.problem.objective.anywhere else settings.MEDOIDS_RAISES
    for _ in range(settings.PRICE_RAISES):
        search.descend(3)
        missed = cover.excesses > 0
        prices = cover.prices[missed]
        if (prices > highest).any():  # no saving holds out against such a price: only other cuts do
            patience -= 1
        if not missed.any() or patience == 0:
            break
        # Prices past the whole cost rise fast, since they may have to outweigh leaving points unreached.
        is_high = (prices > settings.HIGH_PRICE * unit) & (prices < highest)
        cover.prices[missed] *= np.where(is_high, settings.HIGH_PRICE_GROWTH, growth)
    return not missed.any()


def relocate(search: SwapSearch) -> None:
    """Leave a local optimum that meets quorum cuts, under which nearly every random swap would break one.

    Each turn holds one centre on a costly point of its own cluster while the others adapt, and then
    enforces the cuts again. It keeps the cheapest centres that met them all.
    """
    problem, swaps, sample = search.problem, search.swaps, search.sample
    assert swaps.cover is not None
    best, cost, prices = swaps.chosen, swaps.cost, swaps.cover.prices.copy()
    turns = settings.RELOCATING_EFFORT / (len(search.pool) * search.site_effort)
    for _ in range(min(int(turns), settings.RELOCATIONS)):
        distances = np.minimum(swaps.distances(), problem.longest) / (problem.longest or 1)
        costly = draw(sample.weights * problem.objective.costs(distances), 1, problem.rng)[0]
        closed = np.setdiff1d(search.movable, best)
        if not len(costly) or not len(closed):
            break
        to_sites, chosen = swaps.distances_from(sample.rows[costly[0]]), best.copy()
        slot = problem.pinned + to_sites[best[problem.pinned :]].argmin()
        chosen[slot] = closed[to_sites[closed].argmin()]
        swaps.place(chosen)
        swaps.locked[slot] = True
        search.descend(2)
        swaps.locked[slot] = False
        if _raise_prices(search, cost) and swaps.cost < cost:
            best, cost = swaps.chosen, swaps.cost
        swaps.cover.prices[:] = prices
        swaps.place(best)
