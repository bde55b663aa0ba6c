"""Many cuts at given bounds, in the form that the kernels take.

Moves may tighten the cuts by a *margin*, a share of what each allows, so that similar cuts that have not
been found yet are met too.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from fairk._core.geometry.strips import LANES, Strips
from fairk._core.objectives.cover import Cover
from fairk._core.objectives.quorums import Quorums, supports_of
from fairk._objectives.problem import Problem
from fairk._objectives.solution import Solution
from fairk._proportional.search import settings
from fairk._proportional.search.constraint import Bounds
from fairk._proportional.search.cuts import LARGEST, Cut, QuorumCut
from fairk._types import Array, Floats, Indices

GRAIN = 2.0**-32  # sums of its multiples are exact


class CutSet:
    """Cuts at given bounds, with their members end to end in flat arrays: cut c's begin at `starts[c]`.

    The quorum cuts come last, from `first_quorum` on.
    """

    def __init__(self, problem: Problem, cuts: list[Cut], bounds: Bounds) -> None:
        self.ages = np.argsort([isinstance(cut, QuorumCut) for cut in cuts], kind="stable")  # as they came
        cuts = [cuts[age] for age in self.ages]
        self.problem, self.cuts = problem, cuts
        self.first_quorum = sum(not isinstance(cut, QuorumCut) for cut in cuts)
        self.sizes = np.array([len(cut.rows) for cut in cuts])
        self.starts = np.concatenate([[0], np.cumsum(self.sizes)])
        self.rows = np.concatenate([cut.rows for cut in cuts])
        self.weights = np.concatenate([cut.weights for cut in cuts])
        by_name = {constraint.name: bound for constraint, bound in bounds.items()}
        self.reaches = np.concatenate([cut.reaches(by_name[cut.constraint]) for cut in cuts])
        self.allowed = np.array([cut.allowed for cut in cuts], np.float64)
        self.bounds = np.array([by_name[cut.constraint] for cut in cuts], np.float64)

    @property
    def has_quorums(self) -> bool:
        return self.first_quorum < len(self.cuts)

    def sites(self, only_new: bool) -> Indices:
        """The candidates that would meet the cuts, or only the new ones."""
        return np.array([cut.site for cut in self.cuts if cut.is_new or not only_new], np.int64)

    def newest_members(self, count: int) -> Indices:
        """Up to `count` points, at random, of the cuts that the latest centres broke."""
        rows = np.unique(self.rows[np.repeat([cut.is_new for cut in self.cuts], self.sizes)])
        return self.problem.rng.choice(rows, min(count, len(rows)), replace=False)

    def are_served_by(self, columns: Indices) -> Array:
        """Whether each of these candidates of a matrix is within reach of some member."""
        reaches = np.full(self.problem.data.n_points, -np.inf)
        np.maximum.at(reaches, self.rows, np.minimum(self.reaches, LARGEST))
        entries = map(self.problem.data.column, columns)
        return np.array([(distances <= reaches[rows]).any() for rows, distances in entries], bool)

    def tightest(self, found: Solution, count: int) -> list[Cut]:
        """`count` cuts: the newest, and those that these centres come closest to breaking."""
        missed = np.add.reduceat(self.weights * (found.distances[self.rows] > self.reaches), self.starts[:-1])
        room = self.allowed - missed
        if self.has_quorums:
            needs = self._needs(0)
            supports = self._supports(self.problem.data.sites(found.centers), needs)
            room[self.first_quorum :] = supports.sum(axis=0) - needs
        by_age = np.argsort(self.ages)
        room = room[by_age]
        room[-count // 2 :] = -np.inf
        return [self.cuts[cut] for cut in by_age[np.sort(np.argsort(room, kind="stable")[:count])]]

    def cover(self, margin: float, sites: Array, k: int) -> Cover:
        """The cuts as the swap kernel takes them, for k centres among these sites."""
        strips, starts, limits, weights = self._lanes
        first = self.first_quorum
        allowed = np.floor(self.allowed * (1 - margin) * self._scales / GRAIN) * GRAIN
        quorums = self._quorums(margin, sites, k) if self.has_quorums else None
        return Cover(strips, starts[: first + 1], limits, weights, allowed[:first], quorums)

    @cached_property
    def _scales(self) -> Floats:
        """A cut is scaled by the excess that it was found with. A quorum cut is not: a centre is its unit."""
        scales: Floats = 1 / np.array([max(cut.excess, settings.LEAST_EXCESS) for cut in self.cuts])
        scales[self.first_quorum :] = 1
        return scales

    @cached_property
    def _lanes(self) -> tuple[Strips, Indices, Floats, Floats]:
        """The members in strips, each cut's first strip, and each lane's raw limit and scaled weight."""
        starts = np.concatenate([[0], np.cumsum(-(-self.sizes // LANES))])
        lanes = np.arange(len(self.rows)) + np.repeat((LANES * starts - self.starts)[:-1], self.sizes)
        rows = np.repeat(self.rows[self.starts[:-1]], LANES * np.diff(starts))
        limits, weights = np.zeros((2, len(rows)))
        rows[lanes], limits[lanes] = self.rows, self.problem.data.geometry.raw_limits(self.reaches)
        weights[lanes] = np.ceil(self.weights * np.repeat(self._scales, self.sizes) / GRAIN) * GRAIN
        strips = Strips(self.problem.data.geometry, rows, self.problem.run, sort=False)
        strips.list_under(limits)
        return strips, starts, limits, weights

    def _needs(self, margin: float) -> Floats:
        """The support that each quorum cut needs."""
        _, starts, _, weights = self._lanes
        totals = np.add.reduceat(weights, LANES * starts[:-1])
        allowed = self.allowed * (1 - settings.QUORUM_MARGIN * margin)
        needs: Floats = np.ceil((totals - self.bounds - allowed) / GRAIN) * GRAIN
        return needs[self.first_quorum :]

    def _supports(self, sites: Array, needs: Floats) -> Floats:
        """What each site lends to each quorum cut. A cut's own site meets it alone."""
        strips, starts, limits, weights = self._lanes
        supports = supports_of(strips, starts[self.first_quorum :], limits, weights, sites, self.problem.run)
        positions, cuts = self.problem.coinciding(sites, self.sites(only_new=False)[self.first_quorum :])
        supports[positions, cuts] = np.maximum(needs[cuts], 1)
        return supports

    def _quorums(self, margin: float, sites: Array, k: int) -> Quorums:
        """Most supports are 0 where k is large, so they are measured in blocks and kept sparse."""
        needs, counts, cuts, values = self._needs(margin), [], [], []
        for block in np.array_split(sites, 1 + len(sites) * len(needs) // settings.TABLE_PAIRS):
            supports = self._supports(block, needs)
            counts.append(np.count_nonzero(supports, axis=1))
            cuts.append(np.nonzero(supports)[1].astype(np.int32))
            values.append(supports[supports > 0])
        starts = np.append(0, np.cumsum(np.concatenate(counts)))
        return Quorums(starts, np.concatenate(cuts), np.concatenate(values), needs, k)
