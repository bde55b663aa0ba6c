"""The swap kernel, set up on a sample of the points and a pool of sites."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from fairk._core.objectives.penalties import Penalties
from fairk._core.objectives.swaps import Swaps
from fairk._objectives import settings
from fairk._objectives.sample import Sample
from fairk._types import Array, Floats, Indices


class SwapSearch:
    """The centres `free`, and the `others` that may take their place, both in the form of `Problem`'s `free`.

    It lowers the sample's cost, plus the penalties of any cuts that the centres miss. `penalties_for` gives
    those for the kernel's sites: the fixed centres and then the pool.
    """

    def __init__(
        self,
        sample: Sample,
        free: Array,
        others: Array,
        penalties_for: Callable[[Array], Penalties] | None = None,
    ) -> None:
        problem = self.problem = sample.problem
        self.sample, self.pool = sample, problem.distinct(np.concatenate([free, others]))
        k, sites = problem.pinned + len(free), problem.sites(self.pool)
        penalties = None if penalties_for is None else penalties_for(sites)
        self.swaps = Swaps(sample.strips, sites, k, penalties, problem.run)
        self.swaps.locked[: problem.pinned] = True
        self.movable = problem.pinned + np.arange(len(self.pool))  # the kernel's numbers for the pool
        if (regions := problem.regions) is not None:  # the fixed centres are a region of their own
            of_site = np.append(np.full(problem.pinned, len(regions.lower)), regions.of[self.pool])
            self.swaps.set_regions(of_site, np.append(regions.lower, 0), np.append(regions.upper, k))
        scales = sample.scales / problem.length_unit
        self.swaps.set_costs(sample.weights, scales, problem.objective.squared, 0, sample.cap)
        self.swaps.place(np.arange(k))

    @property
    def free(self) -> Array:
        """The current centres."""
        return self.pool[self.swaps.chosen[self.problem.pinned :] - self.problem.pinned]

    def distances(self) -> Floats:
        """From the sample's points to the current centres, as the objective counts them."""
        return self.swaps.distances() * self.sample.scales

    @property
    def site_effort(self) -> float:
        """The effort of trying one site. The overhead counts as a hundred points."""
        return self.sample.site_effort + 100 * self.problem.pair_effort

    def hold_cuts(self, saving: float) -> None:
        """Raise the prices of any cuts so far that no swap breaks one for such a saving."""
        if self.swaps.penalties is not None:
            self.swaps.penalties.prices[:] = settings.SWAMPING * saving
            self.swaps.place(self.swaps.chosen)

    def descend(self, rounds: float = 20) -> float:
        """Swap until no swap saves, or for that many rounds of the pool. Returns the effort spent."""
        return self.site_effort * self.swaps.descend(self.movable, int(rounds * len(self.pool)))

    def shake(self, effort: float, patience: int) -> None:
        """Leave a local optimum as variable neighbourhood search does: force a few random swaps, and descend.

        It keeps the best centres, and stops after `patience` failures in a row or when the effort is spent.
        """
        swaps, rng, pinned = self.swaps, self.problem.rng, self.problem.pinned
        best, to_beat, failures = swaps.chosen, self._to_beat(), 0
        most = min(len(best) - pinned, len(self.pool) + pinned - len(best))
        if most == 0:
            return
        while effort > len(self.pool) * self.site_effort and failures < patience and to_beat != (0, 0):
            count = rng.integers(min(2, most), min(4, most), endpoint=True)
            swaps.place(self._shaken(best, int(count)))
            # Start the round elsewhere, by a multiple of the 16 sites that the kernel tries together.
            self.movable = np.roll(self.movable, -16 * rng.integers(len(self.movable)))
            effort -= self.descend() + self.site_effort * len(best)
            failures += 1
            if (swaps.penalty, swaps.cost) < to_beat:
                best, to_beat, failures = swaps.chosen, self._to_beat(), 0
        swaps.place(best)

    def _shaken(self, chosen: Indices, count: int) -> Indices:
        """These sites after `count` random swaps. With regions, only those within one are made."""
        rng, pinned, regions = self.problem.rng, self.problem.pinned, self.problem.regions
        closed, chosen = np.setdiff1d(self.movable, chosen, assume_unique=True), chosen.copy()
        opened = rng.choice(closed, count, replace=False)
        if regions is None:
            chosen[pinned + rng.choice(len(chosen) - pinned, count, replace=False)] = opened
            return chosen
        of_site = regions.of[self.pool]
        for site in opened:
            if len(alike := np.flatnonzero(of_site[chosen[pinned:] - pinned] == of_site[site - pinned])):
                chosen[pinned + rng.choice(alike)] = site
        return chosen

    def _to_beat(self) -> tuple[float, float]:
        return self.swaps.penalty, self.swaps.cost_to_beat(settings.TIE)
