"""The swap kernel, set up on a sample of the points and a pool of sites."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from fairk._core.objectives.cover import Cover
from fairk._core.objectives.swaps import Swaps
from fairk._objectives import settings
from fairk._objectives.sample import Sample
from fairk._types import Array


class SwapSearch:
    """The centres `free`, and the `others` that may take their place, both in the form of `Problem`'s `free`.

    It lowers the sample's cost, plus the penalties of any cuts that the centres miss. `cover_for` gives
    those cuts for the kernel's sites, the fixed centres and then the pool, and for so many centres.
    """

    def __init__(
        self,
        sample: Sample,
        free: Array,
        others: Array,
        cover_for: Callable[[Array, int], Cover] | None = None,
    ) -> None:
        problem = self.problem = sample.problem
        self.sample, self.pool = sample, problem.distinct(np.concatenate([free, others]))
        k, sites = problem.pinned + len(free), problem.sites(self.pool)
        cover = None if cover_for is None else cover_for(sites, k)
        self.swaps = Swaps(sample.strips, sites, k, cover, problem.run)
        self.swaps.locked[: problem.pinned] = True
        self.movable = problem.pinned + np.arange(len(self.pool))  # the kernel's numbers for the pool
        self.swaps.set_costs(sample.weights, problem.objective.squared, 0, sample.cap, problem.length_unit)
        self.swaps.place(np.arange(k))

    @property
    def free(self) -> Array:
        """The current centres."""
        return self.pool[self.swaps.chosen[self.problem.pinned :] - self.problem.pinned]

    @property
    def site_effort(self) -> float:
        """The effort of trying one site. A cut, and the overhead, each count as a hundred points."""
        cuts = 0 if self.swaps.cover is None else len(self.swaps.cover.prices)
        return self.sample.site_effort + 100 * (1 + cuts) * self.problem.pair_effort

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
            opened = rng.choice(np.setdiff1d(self.movable, best, assume_unique=True), count, replace=False)
            chosen = best.copy()
            chosen[pinned + rng.choice(len(best) - pinned, count, replace=False)] = opened
            swaps.place(chosen)
            # Start the round elsewhere, by a multiple of the 16 sites that the kernel tries together.
            self.movable = np.roll(self.movable, -16 * rng.integers(len(self.movable)))
            effort -= self.descend() + self.site_effort * len(best)
            failures += 1
            if (swaps.penalty, swaps.cost) < to_beat:
                best, to_beat, failures = swaps.chosen, self._to_beat(), 0
        swaps.place(best)

    def _to_beat(self) -> tuple[float, float]:
        return self.swaps.penalty, self.swaps.cost_to_beat(settings.TIE)
