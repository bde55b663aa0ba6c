"""What the two kinds of move share: their modes, and swaps that raise each cut's price until it holds."""

from __future__ import annotations

from enum import Enum, auto

import numpy as np

from fairk._objectives.swap_search import SwapSearch
from fairk._proportional.search import settings
from fairk._proportional.search.cuts import CutSet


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
    dearest = search.sample.cap * search.sample.weights.sum()  # no centres cost more
    unit = swaps.cost or 1e-6 * dearest
    lowest = unit if mode is Mode.MINIMAL else settings.FIRST_PRICE * unit
    cover.prices[:] = np.clip([cut.price / 2 for cut in cuts.cuts], lowest, unit)
    # Steps of the means finish what swaps leave, so with centres anywhere it does not pay to insist for long.
    patience, growth = (1, 5) if search.problem.objective.anywhere else (4, 3)
    for _ in range(settings.PRICE_RAISES):
        search.descend(3)
        missed = cover.excesses > 0
        prices = cover.prices[missed]
        if (prices > dearest).any():  # no saving holds out against such a price: only other cuts do
            patience -= 1
        if not missed.any() or patience == 0:
            break
        # Prices past the whole cost rise fast, since they may have to outweigh leaving points unreached.
        cover.prices[missed] *= np.where((prices > 10 * unit) & (prices < dearest), 30, growth)
    if mode is not Mode.MINIMAL:
        for cut, price in zip(cuts.cuts, cover.prices, strict=True):
            cut.price = price
    return not missed.any()
