"""Swaps for costs that span too many magnitudes to add up in floating point.

One huge distance or weight hides every smaller saving from a swap search. So the search is run again at each
smaller scale that the points' costs have, with whatever is far above that scale clipped. Clipping can
mislead, so a pass is kept only if it improves the exact rank.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from fairk._objectives import settings
from fairk._objectives.rank import log_terms
from fairk._objectives.swap_search import SwapSearch
from fairk._types import Floats


def descend_at_every_scale(search: SwapSearch) -> None:
    """Lower the unreached weight and then the cost of a search, at no greater penalty.

    It leaves the search's costs and prices changed, so it must be the last thing done with it.
    """
    problem, swaps = search.problem, search.swaps
    if not (problem.is_wide or problem.has_light_points):
        return
    objective = problem.objective
    weights = search.sample.weights if objective.is_sum else problem.weights[search.sample.rows]
    search.hold_cuts(len(weights))  # all the clipped costs
    log_weights = np.log2(np.maximum(weights, 1e-300))

    for clip in _scales(lambda: np.where(swaps.distances() == np.inf, log_weights, -np.inf)):
        clipped = np.exp2(np.minimum(log_weights - clip, 0))
        # Heavy points that are unreached may first change places with others, and are then left as they are.
        given_up = (swaps.distances() == np.inf) & (clipped == 1)
        for charges in (clipped, np.where(given_up, 0, clipped)):
            swaps.set_costs(charges, search.sample.scales, False, np.finfo(np.float64).max, 1)
            _keep_if_better(search)
    if not (objective.is_sum and problem.is_wide):
        return
    weights = search.sample.cost_weights
    log_weights = np.log2(np.maximum(weights, 1e-300))

    def terms() -> Floats:
        return log_terms(objective, swaps.distances(), weights)

    for clip in _scales(terms):
        scales = np.exp2(np.clip((log_weights - clip) / objective.power, -1020, 1020))
        # Costs over the clip first all count alike, and then each counts by its change.
        swaps.clip_costs(objective.squared, scales, np.zeros(len(scales)))
        _keep_if_better(search)
        if (clipped := terms() > clip).any():
            swaps.clip_costs(objective.squared, scales, np.where(clipped, swaps.distances(), 0))
            _keep_if_better(search)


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


def _keep_if_better(search: SwapSearch) -> None:
    """Search under the costs as they are now set, and go back unless that improves the exact rank."""
    problem, swaps = search.problem, search.swaps
    chosen, free, penalty = swaps.chosen, search.free, swaps.penalty
    search.descend()
    search.shake(settings.SHAKING_EFFORT, settings.RESCALING_PATIENCE)
    if np.array_equal(free, search.free):
        return
    before, after = (problem.rank(problem.solution(centers).distances) for centers in (free, search.free))
    if swaps.penalty > penalty or after >= before:
        swaps.place(chosen)
