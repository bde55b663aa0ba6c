"""Cuts: what a failed audit teaches, in a form that a search can check without another audit.

A cut says of a set of points that those with no centre within their reach must not weigh too much. A *quorum
cut* also limits what one centre can serve, so it may ask for many. Which sets and reaches is each
constraint's own affair.

Moves may tighten the cuts by a *margin*, a share of what each allows, so that similar cuts that have not
been found yet are met too.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairk._core.geometry.strips import LANES, Strips, spatial_order
from fairk._core.objectives.cover import Cover
from fairk._core.objectives.quorums import Quorums, supports_of
from fairk._objectives.problem import Problem
from fairk._objectives.solution import Solution
from fairk._proportional.search import settings
from fairk._proportional.search.constraint import Bounds, Constraint
from fairk._types import Array, Floats, Indices

LARGEST = float(np.finfo(np.float64).max)
GRAIN = 2.0**-32  # sums of its multiples are exact


def _next_up(values: Floats) -> Floats:
    """`np.nextafter` towards infinity, for values that are not negative, at a tenth of its cost."""
    bits = np.minimum(np.abs(values), LARGEST).view(np.int64)
    return (bits + 1).view(np.float64)


def reach_of(lengths: Floats, bound: float) -> Floats:
    """The longest distances that, divided by these lengths as the audits divide, are within the bound."""
    if bound == 1:
        return lengths
    with np.errstate(all="ignore"):
        reach = np.nextafter(np.minimum(bound * lengths, LARGEST), 0)
        for _ in range(3):
            longer = _next_up(reach)
            reach = np.where(longer / lengths <= bound, longer, reach)
    return np.where(lengths < np.inf, reach, np.inf)


def shares_of(problem: Problem) -> Floats:
    """The weights in quotas: a set is large when its shares add up to 1."""
    return problem.weights * (problem.k / float(problem.weights.sum()))


class View(NamedTuple):
    """A candidate and the centres, as some points see them."""

    site: int
    rows: Indices  # the points
    shares: Floats  # their weights, in quotas
    there: Floats  # their distances to the site
    distances: Floats  # and to the centres


class ShortSet(NamedTuple):
    """Points within a radius of a candidate, with too few centres within that radius of them."""

    site: int
    radius: float
    rows: Indices
    shares: Floats  # their weights, in quotas
    received: int

    @property
    def lack(self) -> float:
        """Its weight in quotas, less the centres that it receives."""
        return float(self.shares.sum()) - self.received


@dataclass(eq=False)
class Cut:
    """Of the points `rows`, those with no centre within their reach may weigh no more than `allowed`."""

    constraint: Constraint
    site: int  # a candidate that would meet it
    rows: Indices
    weights: Floats
    lengths: Floats  # the reaches under a bound of 1
    allowed: float
    excess: float  # when it was found
    price: float = 0  # what it took to make a swap search respect it
    is_new: bool = True  # whether the latest centres broke it
    _latest: tuple[float, Floats] | None = None

    def reaches(self, bound: float) -> Floats:
        """The members' reaches under a bound on the constraint's figure."""
        if self._latest is None or self._latest[0] != bound:
            self._latest = bound, reach_of(self.lengths, bound)
        return self._latest[1]


class QuorumCut(Cut):
    """Each centre takes up to a quota from the members within reach of it, whatever the others take.

    The weight that is left over may be `allowed` plus the bound, and any weight if a centre stands on `site`.
    """

    def reaches(self, bound: float) -> Floats:
        return self.lengths


def worst_radius(shares: Floats, there: Floats, distances: Floats) -> float:
    """The radius at which most weight is within it of a site (`there`) but not of a centre (`distances`)."""
    nearer = np.flatnonzero(there < distances)
    if not len(nearer):
        return 0.0
    entering = nearer[np.argsort(there[nearer], kind="stable")]
    leaving = nearer[np.argsort(distances[nearer], kind="stable")]
    left = np.searchsorted(distances[leaving], there[entering], side="right")
    weights = np.cumsum(shares[entering]) - np.concatenate([[0], np.cumsum(shares[leaving])])[left]
    return float(there[entering[weights.argmax()]])


def evenly_spaced(order: Indices, weights: Floats, size: int) -> Indices:
    """`size` positions, evenly spaced by weight along `order`. A heavy one is repeated."""
    ends = np.cumsum(weights[order])
    positions: Indices = order[np.searchsorted(ends, (np.arange(size) + 0.5) * (ends[-1] / size))]
    return positions


def thinned(order: Indices, weights: Floats, size: int) -> tuple[Indices, Floats]:
    """Up to `size` distinct positions, `evenly_spaced`, and the weight that each stands for."""
    kept, counts = np.unique(evenly_spaced(order, weights, size), return_counts=True)
    return kept, counts * (weights.sum() / size)


def coalition_cut(constraint: Constraint, view: View, members: Array, lengths: Floats, short: Floats) -> Cut:
    """The cut that those of a view's `members` (a mask) who have no centre in reach are not large.

    `lengths` are the points' reaches under a bound of 1, and `short` is positive for those with no centre in
    reach, the more so the farther it is. A long cut is thinned evenly in that order, and keeps its excess.
    """
    rows, shares, lengths, short = view.rows[members], view.shares[members], lengths[members], short[members]
    excess = float(shares[short > 0].sum()) - settings.NOT_LARGE
    if len(rows) <= settings.CUT_MEMBERS:
        return Cut(constraint, view.site, rows, shares, lengths, settings.NOT_LARGE, excess)
    kept, weights = thinned(np.argsort(short, kind="stable"), shares, settings.CUT_MEMBERS)
    allowed = max(float(weights[short[kept] > 0].sum()) - excess, 0)
    return Cut(constraint, view.site, rows[kept], weights, lengths[kept], allowed, excess)


def quorum_cut(constraint: Constraint, problem: Problem, short: ShortSet, excess: float) -> Cut:
    """The `QuorumCut` on a set. A long one is thinned evenly in space."""
    site, radius, rows, shares, _ = short
    order = np.arange(len(rows))
    if not problem.data.is_matrix:
        order = spatial_order(problem.data.geometry, rows, problem.run)
    size = settings.QUORUM_MEMBERS.at(int(shares.sum()))
    if len(rows) > size:
        kept, shares = thinned(order, shares, size)
        rows, order = rows[kept], np.argsort(np.argsort(order)[kept])
    lengths = np.full(len(rows), radius)
    return QuorumCut(constraint, site, rows[order], shares[order], lengths, settings.NOT_LARGE, excess)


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
        self.reaches = np.concatenate([cut.reaches(bounds[cut.constraint]) for cut in cuts])
        self.allowed = np.array([cut.allowed for cut in cuts], np.float64)
        self.bounds = np.array([bounds[cut.constraint] for cut in cuts], np.float64)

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
            room[self.first_quorum :] = (
                self._supports(self.problem.data.sites(found.centers), needs).sum(axis=0) - needs
            )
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
        needs: Floats = (
            np.ceil((totals - self.bounds - self.allowed * (1 - settings.QUORUM_MARGIN * margin)) / GRAIN)
            * GRAIN
        )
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
