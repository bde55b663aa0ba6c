"""Swaps for costs that span too many magnitudes to add up in floating point.

One huge distance or weight hides every smaller saving from a swap search. So the search is run again at each
smaller scale that the points' costs have, where a cost far above that scale counts only by its change,
and that is clipped. Clipping can mislead, so a pass is kept only if it improves the exact rank.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from fairk._objectives import settings
from fairk._objectives.rank import log_terms
from fairk._objectives.relaxation import relax
from fairk._objectives.swap_search import SwapSearch
from fairk._types import Floats


def descend_at_every_scale(search: SwapSearch, rounds: int = 0) -> None:
    """Lower a search's cost at no greater penalty, with so many `rounds` of the relaxation at each scale.

    It leaves the search's costs and penalty rates changed, so it must be the last thing done with it.
    """
    problem, swaps, sample, objective = search.problem, search.swaps, search.sample, search.problem.objective
    if not (objective.is_sum and problem.groups is None and problem.is_wide):
        return
    search.hold_cuts(len(sample.rows))  # all the clipped costs
    log_weights = np.log2(np.maximum(sample.cost_weights, 1e-300))

    def terms() -> Floats:
        return log_terms(objective, swaps.distances(), sample.cost_weights)

    for clip in _scales(terms):
        chosen, free, penalty, is_clipped = swaps.chosen, search.free, swaps.penalty, terms() > clip
        scales = np.exp2(np.clip((log_weights - clip) / objective.power, -1020, 1020))
        swaps.clip_costs(objective.squared, scales, np.where(is_clipped, swaps.distances(), 0))
        search.descend()
        relax(search, rounds, settings.RELAXED_GAP, ignored=is_clipped)
        if np.array_equal(free, search.free):
            continue
        before, after = problem.rank_of(free), problem.rank_of(search.free)
        if swaps.penalty > penalty or after >= before:
            swaps.place(chosen)


def _scales(terms: Callable[[], Floats]) -> Iterator[float]:
    """Where to clip, in falling base-2 logarithms. `terms` gives those of the points' current costs."""
    ceiling = last = np.inf
    while True:
        logs = terms()
        left = logs[(logs > -np.inf) & (logs < ceiling)]
        if not len(left):
            return
        total = float(np.logaddexp2.reduce(left))
        # Among very many terms, those that are small beside the sum can still make up most of it.
        if total < last - 1:
            last = total
            yield total + np.log2(settings.CLIP_HEADROOM)
        ceiling = min(total - np.log2(settings.SWAMPING / settings.CLIP_HEADROOM), ceiling - 1)
