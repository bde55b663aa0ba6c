"""Meet cuts at low cost with centres anywhere: Lloyd's iteration, with each mean held back by the cuts.

A step has two parts. *Steering* treats each cut as a smooth constraint, so centres can trade members and
share a cut between them, but it meets the cuts only roughly. That settles which members are to be served, and
by which centre. *Pulling* then puts each centre as near to its mean as the reaches of those members allow.
Neither can carry a centre across the map; swaps do that.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fairk._core.repair.pulling import pulled
from fairk._core.repair.steering import Members
from fairk._input.data import Data
from fairk._objectives.board import Board
from fairk._objectives.k_means import EXPLORING, Means
from fairk._objectives.problem import Problem
from fairk._objectives.sample import Sample, sample_size
from fairk._proportional.search.cuts import CutSet
from fairk._proportional.search.moves import Mode, enforce, lock_busy
from fairk._types import Array, Floats, Indices

MOST_STEPS = 40
STRIDES = (0.3, 0.05, 0)  # the share of the way to the means that steering takes, by steps without gain
SHAKES = 6
DEAR = 0.01  # a move that adds this share to the cost is worth trying again with swaps
INSISTED = 0.1  # steps aim at the whole margin, but only this share of it is worth a swap


class Outcome(NamedTuple):
    excess: float
    cost: float
    free: Floats


def _best(outcomes: list[Outcome]) -> Outcome:
    return min(outcomes, key=lambda outcome: outcome[:2])


class Tether:
    """The cuts' members, as they hold the free centres. A point may be a member of many cuts."""

    def __init__(self, cuts: CutSet, margin: float) -> None:
        problem = self.problem = cuts.problem
        is_member = np.zeros(problem.data.n_points, bool)
        is_member[cuts.rows] = True
        point_of = np.cumsum(is_member)[cuts.rows] - 1
        self.cuts, self.margin = cuts, margin
        self.places = problem.data.points[is_member].astype(np.float64)
        points = Data(problem.data.layout, self.places)
        self.points, reaches = Means(points, 0, problem.run), cuts.reaches
        if problem.pinned:
            to_fixed = points.nearest(problem.fixed, problem.run)[1][point_of]
            reaches = np.where(to_fixed <= reaches, np.inf, reaches)
        self.members = Members(self.places, point_of, reaches, cuts.weights, cuts.starts, cuts.allowed)

    def measure(self, free: Floats) -> tuple[Indices, Floats, Floats]:
        """Each point's nearest free centre and its distance, and by how much each cut is missed."""
        fit = self.points.fit(free, steps=0)
        distances = np.sqrt(fit.first)
        return fit.labels, distances, self.members.excesses(distances, INSISTED * self.margin)

    def _pull(self, means: Floats, guide: Floats, labels: Indices) -> Floats:
        """The means, moved to serve those members of each cut that the `guide` centres serve most easily."""
        slack = max(self.margin / 4, 2e-4)
        reaches = self.members.held(self.points.data.assigned(guide, labels), self.margin) * (1 - slack)
        owners = np.where(reaches < np.inf, labels, -1)
        return pulled(means, self.places, reaches, owners, slack / 2, self.problem.run)

    def relax(self, means: Means, free: Floats, calm: bool = False) -> Outcome:
        """The best centres met on the way to the means; if `calm`, on the shortest way into the cuts."""
        problem, best, stalls = self.problem, Outcome(np.inf, np.inf, free), 0
        for _ in range(MOST_STEPS):
            step = means.fit(problem.centers(free), steps=1, relabel=False)
            labels, distances, excesses = self.measure(free)
            now = Outcome(float(np.maximum(excesses, 0).sum()), step.cost, free)
            cheaper = now.excess == 0 and now.cost < best.cost * (1 - EXPLORING / 2)
            best, stalls = _best([best, now]), 0 if cheaper or now.excess < 0.9 * best.excess else stalls + 1
            if stalls == len(STRIDES) or (calm and best.excess == 0):
                break
            targets = free if calm else step.centers[problem.pinned :]
            ahead = free + STRIDES[stalls] * (targets - free)
            free = self.members.steered(free, ahead, labels, distances, self.margin)
            # Until steering has met the cuts or stalled, a pull would hold members that no place can serve.
            if now.excess == 0 or stalls == len(STRIDES) - 1 or not self.cuts.allowed.all():
                free = self._pull(targets, free, labels)
        return best


class Puller:
    """Steps see a sample of the points, swaps a smaller one, and the last steps of all a `finer` one."""

    def __init__(self, problem: Problem, free: Floats) -> None:
        self.problem = problem
        whole = Means(problem.data, problem.pinned, problem.run)
        self.means = whole.sample(problem.fixed, problem.k, problem.rng)
        self.finer = whole.sample(problem.fixed, problem.k, problem.rng, multiple=8)
        self.sample = Sample.around(problem, free, sample_size(problem) // 2)

    def improve(self, free: Floats, cuts: CutSet, margin: float, mode: Mode) -> tuple[Array, bool]:
        """Centres near these of low cost, and whether they meet the cuts."""
        tether, calm = Tether(cuts, margin), mode is Mode.CALM
        before = self.means.fit(self.problem.centers(free), steps=0).cost
        best = tether.relax(self.means, free, calm)
        if best.excess or mode is Mode.THOROUGH or best.cost > before * (1 + DEAR):
            # A calm swap is left only the cuts that pulling could not meet.
            start = self._swapped(best.free if calm and best.excess else free, tether, mode)
            best = _best([best, tether.relax(self.means, start, calm)])
            if not calm and len(cuts.sites(only_new=True)) <= 20:  # one new centre could not meet more
                best = _best([best, tether.relax(self.means, self._opened(free, tether))])
        if mode is Mode.THOROUGH:
            # With many centres, one moved at random is of little use.
            for turn in range(min(SHAKES, 200 // self.problem.k)):
                start = self._shaken(best.free)
                start = self._swapped(start, tether, mode) if turn % 2 else start
                best = _best([best, tether.relax(self.means, start)])
            if self.finer is not self.means:
                best = tether.relax(self.finer, best.free)
        return best.free, best.excess == 0

    def _swapped(self, free: Floats, tether: Tether, mode: Mode) -> Floats:
        """Centres moved across the map to where the cuts need them, but only roughly placed."""
        problem, cuts, count = self.problem, tether.cuts, 20 + self.problem.k
        sites = [cuts.sites(only_new=True), cuts.newest_members(count)]
        if mode is not Mode.CALM:  # a few rough sites will do, since pulling finds the exact place
            sites += [
                problem.rng.choice(rows, count) for rows in (cuts.sites(only_new=False), self.sample.rows)
            ]
        cover = cuts.cover(INSISTED * tether.margin)
        board = Board(self.sample, problem.filled(free), problem.free_at(np.concatenate(sites)), cover)
        if mode is Mode.CALM:
            lock_busy(board)
        enforce(board, cuts, mode)
        return board.free

    def _opened(self, free: Floats, tether: Tether) -> Floats:
        """Open the site of the deepest cut, let the others make room, and close the least useful of them."""
        problem = self.problem
        site = problem.free_at(np.array([tether.cuts.cuts[tether.measure(free)[2].argmax()].site]))
        holding = Means(self.means.data, problem.pinned + 1, problem.run)
        fit = holding.fit(problem.centers(np.vstack([site, free])), steps=8)
        return holding.fit(holding.shrunk(fit, 1), steps=8).centers[problem.pinned :]

    def _shaken(self, free: Floats) -> Floats:
        """One centre moved to a costly cluster: half the time the least useful centre, else any."""
        problem, means = self.problem, self.means
        grown = means.grown(means.fit(problem.centers(free), steps=0), 1, problem.rng)
        if problem.rng.random() < 0.5:
            centers = means.shrunk(means.fit(grown, steps=8), 1)
        else:
            centers = np.delete(grown, problem.rng.integers(problem.pinned, len(grown) - 1), axis=0)
        return means.fit(centers, steps=8).centers[problem.pinned :]
