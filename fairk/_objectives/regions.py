"""Bounds on how many centres stand in each region, as the searches take them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fairk._objectives.places import first_of_each
from fairk._objectives.sampling import least_of_each
from fairk._types import Array, Indices


@dataclass(frozen=True)
class Regions:
    """The bounds are on the centres that are not fixed, and some choice of candidates meets them."""

    of: Indices  # each candidate's region
    lower: Indices
    upper: Indices
    is_open: Array  # for each candidate, whether it may be chosen: no fixed centre stands on it

    def distinct(self, free: Indices) -> Indices:
        """These candidates, each once. Copies of a row stay apart, since each counts for its own region."""
        free = free[first_of_each(free)]
        kept: Indices = free[self.is_open[free]]
        return kept

    def filled(self, free: Indices, count: int) -> Indices:
        """`count` candidates within the bounds: the earliest of these that fit, and then any."""
        free = self._earliest(self.distinct(free), count)
        if len(free) < count:
            others = np.setdiff1d(np.flatnonzero(self.is_open), free, assume_unique=True)
            free = self._earliest(np.concatenate([free, others]), count)
        return free

    def _earliest(self, candidates: Indices, count: int) -> Indices:
        """Those that a lower bound needs, and as many more as leave room for what the lower bounds ask."""
        regions = self.of[candidates]
        order = np.argsort(regions, kind="stable")
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(order)) - np.searchsorted(regions[order], regions[order])
        is_kept = ranks < self.lower[regions]
        optional = np.flatnonzero(~is_kept & (ranks < self.upper[regions]))
        is_kept[optional[: count - self.lower.sum()]] = True
        kept: Indices = candidates[is_kept]
        return kept

    def some_of_each(self, count: int, rng: np.random.Generator) -> Indices:
        """Up to `count` candidates of each region, at random."""
        return least_of_each(self.of, rng.random(len(self.of)), count)
