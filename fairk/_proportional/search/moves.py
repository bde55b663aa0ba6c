"""A move: descents by swaps that pay for the cuts that they break, at rates that rise while they do."""

from __future__ import annotations

import numpy as np

from fairk._objectives.k_center import effort_factor, outermost, tighten
from fairk._objectives.rescaling import descend_at_every_scale
from fairk._objectives.sample import Sample
from fairk._objectives.settings import ACTIVE_SET, SWAMPING
from fairk._objectives.swap_search import SwapSearch
from fairk._proportional.search import settings
from fairk._proportional.search.cuts import CutPool
from fairk._proportional.search.separation import Separator
from fairk._proportional.search.sites import sites_to_try
from fairk._types import Array


class Mover:
    """Makes moves. It judges cost on a coreset, draws new sites for each, and sets the penalty rates."""

    def __init__(self, separator: Separator, cuts: CutPool) -> None:
        self.problem, self.separator, self.cuts = separator.problem, separator, cuts
        self.sample = separator.coreset
        self.moves = 0
        self.least_rate = settings.FIRST_RATE  # as a share of one centre's cost
        self.failures = 0  # moves in a row that left a cut broken at the highest rate
        self.has_saved = False  # whether the latest move lowered the cost by a share worth going on for

    @property
    def is_hopeless(self) -> bool:
        return self.failures >= settings.MOST_FAILURES

    def lower_rates(self) -> None:
        """Let the next moves break cuts again, so that a centre which they hold may find a better place."""
        self.least_rate = max(self.least_rate * settings.RATE_DECAY, settings.FIRST_RATE)
        self.cuts.rates[:] = 0

    def move(self, free: Array, repairing: bool) -> Array:
        """Cheap centres near these. They meet the cuts if a few rises in rate are enough.

        The least rate rises from move to move, so that in the end no cut is traded for another. If
        `repairing`, it makes only swaps that help a cut, so that few new violations arise.
        """
        problem, cuts, search = self.problem, self.cuts, self._search(free, repairing)
        swaps, penalties = search.swaps, search.swaps.penalties
        assert penalties is not None
        highest = SWAMPING * self.sample.cap * float(self.sample.weights.sum())  # far over any cost
        unit = (swaps.cost - swaps.cost_to_beat(1)) / problem.k or highest / SWAMPING**2  # a centre's cost
        to_beat = swaps.cost_to_beat(settings.SMALL_GAIN)
        penalties.set_margin_rate(settings.MARGIN_RATE.at(problem.k) * unit)
        self.least_rate *= settings.LEAST_RATE_GROWTH
        rates = np.minimum(np.maximum(cuts.rates, self.least_rate * unit), highest)
        for _ in range(settings.RISES):
            penalties.rates[:] = rates
            swaps.descend(search.movable, 2 * len(search.pool), repairing)
            if not (is_broken := penalties.excesses >= 0).any():
                break
            with np.errstate(over="ignore"):  # a high rate rises fast, to outweigh even stranding
                raised = rates * np.maximum(settings.RATE_GROWTH, np.cbrt(rates / unit))
            rates = np.where(is_broken, np.minimum(raised, highest), rates)
        self.failures = self.failures + 1 if (rates[is_broken] == highest).any() else 0
        self.has_saved = swaps.cost < to_beat
        if not (repairing or problem.objective.is_sum):
            effort = settings.TIGHTENING_EFFORT * effort_factor(problem.k)
            tighten(search, effort, settings.TIGHTENING_PATIENCE)
        cuts.update(penalties.excesses, rates)
        return problem.as_audited(search.free)

    def at_every_scale(self, free: Array) -> Array:
        """These centres after the swaps whose savings a huge distance or weight would hide, if any."""
        if not self.problem.is_wide:
            return free
        search = self._search(free, False)
        descend_at_every_scale(search)
        assert search.swaps.penalties is not None
        self.cuts.update(search.swaps.penalties.excesses, self.cuts.rates)
        return self.problem.as_audited(search.free)

    def _search(self, free: Array, repairing: bool) -> SwapSearch:
        """The swap search from these centres. For k-center it charges only for the longest distances."""
        problem, cuts = self.problem, self.cuts
        self.moves += 1
        if not problem.objective.is_sum:
            found = problem.solution(free)
            rows = np.union1d(self.sample.rows, outermost(problem, found, ACTIVE_SET.at(problem.k) // 16))
            strands = problem.strands(found.distances)  # weights change no radius, but rank the unreached
            self.sample = Sample(problem, rows, problem.weights[rows] if strands else np.ones(len(rows)))
        sample = self.sample
        sites = sites_to_try(sample, free, cuts, self.separator.crowded, repairing)
        search = SwapSearch(sample, free, sites, cuts.penalties)
        if not problem.objective.is_sum:
            distances = search.distances()
            floor = settings.FAR_SHARE * distances.max(where=distances < np.inf, initial=0)
            search.swaps.set_costs(sample.weights, sample.scales, False, floor, sample.cap)
        return search
