"""Meet cuts at low cost with centres anywhere: Lloyd's iteration, with each mean held back by the cuts.

A step has two parts. First each cut is *linearised* in the centres' moves, so centres can trade members and
share a cut between them; but that meets the cuts only roughly. It decides which members are to be served, and
by which centre. Then each mean is *projected* on the places that are within the reaches of those members.
Neither can carry a centre across the map; swaps do that.

Under quorum cuts it matters where all the centres near a member are, and not only the nearest. Those are
met by swaps alone.
"""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from fairk._core.repair.linearization import Members
from fairk._core.repair.projection import projected
from fairk._input.data import Data
from fairk._objectives.k_means import Means
from fairk._objectives.problem import Problem
from fairk._objectives.sample import Sample
from fairk._objectives.settings import EXPLORING_TOLERANCE, SWAP_SAMPLE
from fairk._objectives.swap_search import SwapSearch
from fairk._proportional.search import settings
from fairk._proportional.search.cut_set import CutSet
from fairk._proportional.search.moves.medoids import sites_for
from fairk._proportional.search.moves.penalties import Mode, enforce
from fairk._types import Array, Floats, Indices


class Outcome(NamedTuple):
    """Free centres, with the total by which they miss the cuts, and their cost."""

    excess: float
    cost: float
    free: Floats


def _best(*outcomes: Outcome) -> Outcome:
    return min(outcomes, key=lambda outcome: (outcome.excess, outcome.cost))


class ConstrainedLloyd:
    """Lloyd's iteration under a set of cuts that are tightened by a margin."""

    def __init__(self, cuts: CutSet, margin: float) -> None:
        problem = self.problem = cuts.problem
        is_member = np.zeros(problem.data.n_points, bool)
        is_member[cuts.rows] = True
        place_of = np.cumsum(is_member)[cuts.rows] - 1  # a point may be in many cuts, but is measured once
        self.cuts, self.margin = cuts, margin
        self.places = problem.data.points[is_member].astype(np.float64)
        points = Data(problem.data.layout, self.places)
        self.points, reaches = Means(points, 0, problem.run), cuts.reaches
        if problem.pinned:
            to_fixed = points.nearest(problem.fixed, problem.run)[1][place_of]
            reaches = np.where(to_fixed <= reaches, np.inf, reaches)
        self.members = Members(self.places, place_of, reaches, cuts.weights, cuts.starts, cuts.allowed)

    def run(self, means: Means, free: Floats, minimal: bool = False) -> Outcome:
        """The best centres met on the way to the means; if `minimal`, on the shortest way into the cuts."""
        problem, best, stalls = self.problem, Outcome(np.inf, np.inf, free), 0
        for _ in range(settings.MEAN_STEPS):
            step = means.fit(problem.centers(free), steps=1, relabel=False)
            labels, distances, excesses = self._measure(free)
            now = Outcome(float(np.maximum(excesses, 0).sum()), step.cost, free)
            cheaper = now.excess == 0 and now.cost < best.cost * (1 - EXPLORING_TOLERANCE / 2)
            stalls = 0 if cheaper or now.excess < 0.9 * best.excess else stalls + 1
            best = _best(best, now)
            if stalls == len(settings.STRIDES) or (minimal and best.excess == 0):
                break
            targets = free if minimal else step.centers[problem.pinned :]
            ahead = free + settings.STRIDES[stalls] * (targets - free)
            free = self.members.linearized_step(free, ahead, labels, distances, self.margin)
            # Until those steps meet the cuts or stall, projection would hold members that no place can serve.
            if now.excess == 0 or stalls == len(settings.STRIDES) - 1 or not self.cuts.allowed.all():
                free = self._projected(targets, free, labels)
        return best

    def _measure(self, free: Floats) -> tuple[Indices, Floats, Floats]:
        """Each member's nearest free centre and its distance, and by how much each cut is missed."""
        fit = self.points.fit(free, steps=0)
        distances = np.sqrt(fit.first)
        return fit.labels, distances, self.members.excesses(distances, settings.MEANS_MARGIN * self.margin)

    def _projected(self, means: Floats, guide: Floats, labels: Indices) -> Floats:
        """The means, moved to serve those members of each cut that the `guide` centres serve most easily."""
        slack = max(self.margin / 4, settings.LEAST_SLACK)
        reaches = self.members.held(self.points.data.assigned(guide, labels), self.margin) * (1 - slack)
        owners = np.where(reaches < np.inf, labels, -1)
        return projected(means, self.places, reaches, owners, slack / 2, self.problem.run)


class MeanMover:
    """Steps see a coreset of the points, and swaps a smaller one."""

    def __init__(self, problem: Problem, free: Floats) -> None:
        self.problem = problem
        whole = Means(problem.data, problem.pinned, problem.run)
        self.means = whole.sample(problem.fixed, problem.k, problem.rng)
        self.sample = Sample.around(problem, free, SWAP_SAMPLE.at(problem.k) // 2)

    def move(self, free: Floats, cuts: CutSet, margin: float, mode: Mode) -> tuple[Array, bool]:
        """Centres near these of low cost, and whether they meet the cuts."""
        if cuts.has_quorums:
            return self._stepped(free, cuts, margin, mode)
        lloyd, minimal = ConstrainedLloyd(cuts, margin), mode is Mode.MINIMAL
        before = self.means.fit(self.problem.centers(free), steps=0).cost
        best = lloyd.run(self.means, free, minimal)
        if best.excess or mode is Mode.THOROUGH or best.cost > before * (1 + settings.COSTLY_MOVE):
            # A minimal move leaves to swaps only the cuts that the steps could not meet.
            start = self._swapped(best.free if minimal and best.excess else free, cuts, margin, mode)
            best = _best(best, lloyd.run(self.means, start, minimal))
        if mode is Mode.THOROUGH:
            for turn in range(min(settings.SHAKES, settings.SHAKEN_CENTERS // self.problem.k)):
                start = self._shaken(best.free)
                if turn % 2:
                    start = self._swapped(start, cuts, margin, mode)
                best = _best(best, lloyd.run(self.means, start))
        return best.free, best.excess == 0

    def _swapped(self, free: Floats, cuts: CutSet, margin: float, mode: Mode) -> Floats:
        """Centres moved across the map to where the cuts need them, but only roughly placed."""
        problem, count = self.problem, settings.ROUGH_SITES.at(self.problem.k)
        sites = [cuts.sites(only_new=True), cuts.newest_members(count)]
        if mode is not Mode.MINIMAL:
            sites.append(problem.rng.choice(cuts.sites(only_new=False), count))
            sites.append(problem.rng.choice(self.sample.rows, count))
        cover = partial(cuts.cover, settings.MEANS_MARGIN * margin)
        search = SwapSearch(self.sample, problem.filled(free), problem.free_at(np.concatenate(sites)), cover)
        enforce(search, cuts, mode)
        return search.free

    def _stepped(self, free: Floats, cuts: CutSet, margin: float, mode: Mode) -> tuple[Array, bool]:
        """`move` by swaps alone, among sites that include steps from each centre towards its mean."""
        problem, cover = self.problem, partial(cuts.cover, settings.MEDOIDS_MARGIN * margin)
        sites = np.concatenate([problem.free_at(sites_for(cuts, self.sample, mode)), self._steps(free)])
        search = SwapSearch(self.sample, problem.filled(free), sites, cover)
        met = enforce(search, cuts, mode)
        if mode is Mode.THOROUGH or not met:
            search.shake(settings.SWAP_EFFORT, settings.SWAP_PATIENCE)
        if mode is Mode.MINIMAL:
            return search.free, search.swaps.penalty == 0
        for _ in range(settings.MEAN_STEPS):
            if search.swaps.penalty:
                break
            cost = search.swaps.cost
            search = SwapSearch(self.sample, search.free, self._steps(search.free), cover)
            assert search.swaps.cover is not None
            search.swaps.cover.prices[:] = cost  # no saving is worth that
            search.descend()
            if search.swaps.cost >= cost * (1 - EXPLORING_TOLERANCE):
                break
        return search.free, search.swaps.penalty == 0

    def _steps(self, free: Floats) -> Floats:
        """Places on the way from each centre to its mean, and to the side of it, to get round a cut."""
        problem = self.problem
        ways = self.means.fit(problem.centers(free), steps=1, relabel=False).centers[problem.pinned :] - free
        aside = problem.rng.normal(size=(len(settings.STEP_SHARES), *free.shape))
        aside *= np.linalg.norm(ways, axis=1, keepdims=True) / np.linalg.norm(aside, axis=2, keepdims=True)
        shares = np.array(settings.STEP_SHARES)[:, None, None]
        return np.concatenate([*(free + shares * ways), *(free + shares * (ways + aside))])

    def _shaken(self, free: Floats) -> Floats:
        """One centre moved to a costly cluster: half the time the least useful centre, else any."""
        problem, means = self.problem, self.means
        grown = means.grown(means.fit(problem.centers(free), steps=0), 1, problem.rng)
        if problem.rng.random() < 0.5:
            centers = means.shrunk(means.fit(grown, steps=settings.SHAKE_STEPS), 1)
        else:
            centers = np.delete(grown, problem.rng.integers(problem.pinned, len(grown) - 1), axis=0)
        return means.fit(centers, steps=settings.SHAKE_STEPS).centers[problem.pinned :]
