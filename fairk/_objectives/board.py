"""A swap search set up on some of the points and a pool of sites."""

from __future__ import annotations

import numpy as np

from fairk._core.objectives.cover import Cover
from fairk._core.objectives.swaps import Swaps
from fairk._objectives.sample import Sample
from fairk._types import Array


class Board:
    """Centres, and the other sites that may take their place. Both are in the form of `Problem`'s `free`."""

    def __init__(self, sample: Sample, free: Array, others: Array, cover: Cover | None = None) -> None:
        problem = self.problem = sample.problem
        self.sample, self.pool = sample, problem.distinct(np.concatenate([free, others]))
        k = problem.pinned + len(free)
        self.swaps = Swaps(sample.strips, problem.sites(self.pool), k, cover, problem.run)
        self.swaps.locked[: problem.pinned] = True
        self.movable = problem.pinned + np.arange(len(self.pool))
        self.swaps.reprice(sample.weights, problem.objective.squared, 0, sample.cap, problem.length_unit)
        self.swaps.place(np.arange(k))

    @property
    def free(self) -> Array:
        return self.pool[self.swaps.chosen[self.problem.pinned :] - self.problem.pinned]

    @property
    def site_effort(self) -> float:
        cuts = 0 if self.swaps.cover is None else len(self.swaps.cover.prices)
        return (len(self.sample.rows) + 100 * (1 + cuts)) * self.problem.pair_effort

    def descend(self, rounds: float = 20) -> float:
        """Swap until no swap saves, or for that many rounds of the pool. Returns the effort spent."""
        return self.site_effort * self.swaps.descend(self.movable, int(rounds * len(self.pool)))

    def shake(self, effort: float, patience: int) -> None:
        """Force a few random swaps and descend, keeping what is better, until that fails `patience` times."""
        swaps, rng, pinned = self.swaps, self.problem.rng, self.problem.pinned
        best, least, failures = swaps.chosen, (swaps.penalty, swaps.cost * (1 - 1e-9)), 0
        most = min(len(best) - pinned, len(self.pool) + pinned - len(best))
        while effort > len(self.pool) * self.site_effort and failures < patience and most and any(least):
            count = rng.integers(min(2, most), min(4, most), endpoint=True)
            chosen, outside = best.copy(), np.setdiff1d(self.movable, best, assume_unique=True)
            chosen[pinned + rng.choice(len(best) - pinned, count, replace=False)] = rng.choice(
                outside, count, replace=False
            )
            swaps.place(chosen)
            self.movable = np.roll(self.movable, -16 * rng.integers(len(self.movable)))
            effort -= self.descend() + self.site_effort * len(best)
            failures += 1
            if (swaps.penalty, swaps.cost) < least:
                best, least, failures = swaps.chosen, (swaps.penalty, swaps.cost * (1 - 1e-9)), 0
        swaps.place(best)
