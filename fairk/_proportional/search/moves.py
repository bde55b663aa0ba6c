"""What the two kinds of move share: their modes, and swaps that raise each cut's price until it holds."""

from __future__ import annotations

from enum import Enum, auto

import numpy as np

from fairk._objectives.board import Board
from fairk._proportional.search.cuts import CutSet

MOST_RAISES = 24


class Mode(Enum):
    """How far a move may stray from the centres that it is given."""

    CALM = auto()  # no farther than the cuts demand, so that few new violations arise
    LIVELY = auto()  # to a nearby local optimum
    THOROUGH = auto()  # to the best of several


def lock_busy(board: Board) -> None:
    """Keep the centres that serve nearly a quota or more: closing one would leave a coalition there."""
    loads = board.swaps.loads()
    board.swaps.locked[loads * board.problem.k > 0.9 * loads.sum()] = True


def enforce(board: Board, cuts: CutSet, mode: Mode) -> bool:
    """Swap until every cut is met, and say whether that was reached."""
    swaps, cover = board.swaps, board.swaps.cover
    assert cover is not None
    dearest = board.sample.cap * board.sample.weights.sum()
    unit = swaps.cost or 1e-6 * dearest
    lowest = unit if mode is Mode.CALM else 2e-3 * unit
    cover.prices[:] = np.clip([cut.price / 2 for cut in cuts.cuts], lowest, unit)
    # Pulling finishes what swaps leave, so with centres anywhere it does not pay to insist for long.
    anywhere = board.problem.objective.anywhere
    hopeless, patience, growth = 0, 1 if anywhere else 4, 5 if anywhere else 3
    for _ in range(MOST_RAISES):
        board.descend(3)
        missed = cover.excesses > 0
        prices = cover.prices[missed]
        hopeless += bool((prices > dearest).any())  # no saving holds out against such a price: only cuts do
        if not missed.any() or hopeless == patience:
            break
        # Prices past the whole cost rise fast, since they may have to outweigh leaving points unreached.
        cover.prices[missed] *= np.where((prices > 10 * unit) & (prices < dearest), 30, growth)
    for cut, price in zip(cuts.cuts, cover.prices, strict=True):
        cut.price = cut.price if mode is Mode.CALM else price
    return not missed.any()
