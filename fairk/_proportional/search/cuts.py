"""Cuts: what a failed audit teaches, in a form that a search can check without another audit.

Every constraint says the same thing about many sets of points: those with no centre within their reach must
not weigh too much. For JR at (y, r) the set is the ball and the reach is r; for the core at y each reach is
the bound times the distance to y; for individual fairness it is the bound times the point's radius, and
nobody may be left.

Moves may tighten the cuts by a *margin*, a share of what each allows, so that similar cuts that have not
been found yet are met too.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from fairk._core.geometry.strips import LANES, Strips
from fairk._core.objectives.cover import Cover
from fairk._input.data import Data
from fairk._objectives.problem import Problem
from fairk._types import Array, Floats, Indices

Bounds: TypeAlias = Mapping[str, float]  # by constraint: the bound on its factor, and 1 for "jr"

LARGEST = float(np.finfo(np.float64).max)
NOT_LARGE = 1 - 1e-9  # in quotas
MOST_MEMBERS = 128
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


def gains_at(there: Floats, distances: Floats) -> Floats:
    with np.errstate(all="ignore"):
        gains: Floats = np.fmax(distances / there, 0)  # 0/0 and inf/inf are NaN, and gain nothing
    return gains


def worst_radius(shares: Floats, there: Floats, distances: Floats) -> tuple[float, float]:
    """The radius at which most weight is within it of a site but not of a centre, and that weight."""
    drawn = np.flatnonzero(there < distances)
    if not len(drawn):
        return 0, 0
    entering = drawn[np.argsort(there[drawn], kind="stable")]
    leaving = drawn[np.argsort(distances[drawn], kind="stable")]
    left = np.searchsorted(distances[leaving], there[entering], side="right")
    weights = np.cumsum(shares[entering]) - np.concatenate([[0], np.cumsum(shares[leaving])])[left]
    return float(there[entering[weights.argmax()]]), float(weights.max())


@dataclass(eq=False)
class Cut:
    constraint: str
    site: int  # a candidate that would meet it
    rows: Indices
    weights: Floats
    lengths: Floats  # the reaches under a bound of 1
    allowed: float
    excess: float  # when it was found
    price: float = 0  # what it took to make a swap search respect it
    is_new: bool = True
    _latest: tuple[float, Floats] | None = None

    def reaches(self, bound: float) -> Floats:
        if self._latest is None or self._latest[0] != bound:
            self._latest = bound, reach_of(self.lengths, bound)
        return self._latest[1]


def evenly_spaced(order: Indices, weights: Floats, size: int) -> Indices:
    """`size` positions, evenly spaced by weight along `order`. A heavy one is repeated."""
    ends = np.cumsum(weights[order])
    positions: Indices = order[np.searchsorted(ends, (np.arange(size) + 0.5) * (ends[-1] / size))]
    return positions


def thinned(order: Indices, weights: Floats, size: int) -> tuple[Indices, Floats]:
    """Up to `size` distinct positions, `evenly_spaced`, and the weight that each stands for."""
    kept, counts = np.unique(evenly_spaced(order, weights, size), return_counts=True)
    return kept, counts * (weights.sum() / size)


def _likeliest(gains: Floats, bound: float, shares: Floats) -> Array:
    """A mask of the points that gain over the bound, and of the next quota or two of those that gain most."""
    count = np.count_nonzero(gains > bound) + max(2 * MOST_MEMBERS, int(1.5 / shares.mean()))
    return gains >= (np.partition(gains, -count)[-count] if count < len(gains) else 0)


def site_cut(
    constraint: str, bound: float, site: int, rows: Indices, shares: Floats, there: Floats, distances: Floats
) -> Cut:
    """The deepest cut at a site, among points with these distances to it and to the centres.

    A long cut is thinned evenly in the order of how short of a centre its members fall, and keeps its excess.
    """
    if constraint == "jr":
        radius = worst_radius(shares, there, distances)[0]
        lengths, short, members = np.full(len(rows), radius), distances - radius, there <= radius
    else:
        gains = gains_at(there, distances)
        lengths, short, members = there, gains - bound, _likeliest(gains, bound, shares)
    rows, shares, lengths, short = rows[members], shares[members], lengths[members], short[members]
    excess = float(shares[short > 0].sum()) - NOT_LARGE
    if len(rows) <= MOST_MEMBERS:
        return Cut(constraint, site, rows, shares, lengths, NOT_LARGE, excess)
    kept, weights = thinned(np.argsort(short, kind="stable"), shares, MOST_MEMBERS)
    allowed = max(float(weights[short[kept] > 0].sum()) - excess, 0)
    return Cut(constraint, site, rows[kept], weights, lengths[kept], allowed, excess)


def raw_limits(data: Data, reaches: Floats) -> Floats:
    """The least raw distance (see scan.h) that is out of each reach."""
    metric, raw = data.metric, reaches
    with np.errstate(over="ignore", under="ignore"):
        if metric.kind == "sphere":
            raw = (2 * np.sin(np.minimum(raw / metric.radius, np.pi) / 2)) ** 2 * (1 + 1e-13)
        elif metric.kind == "euclidean":
            raw = raw**2
            for _ in range(3):
                longer = _next_up(raw)
                raw = np.where(np.sqrt(longer) <= reaches, longer, raw)
    return _next_up(raw)


class CutSet:
    """Cuts at given bounds, end to end."""

    def __init__(self, problem: Problem, cuts: list[Cut], bounds: Bounds) -> None:
        self.problem, self.cuts = problem, cuts
        self.sizes = np.array([len(cut.rows) for cut in cuts])
        self.starts = np.concatenate([[0], np.cumsum(self.sizes)])
        self.rows = np.concatenate([cut.rows for cut in cuts])
        self.weights = np.concatenate([cut.weights for cut in cuts])
        self.reaches = np.concatenate([cut.reaches(bounds[cut.constraint]) for cut in cuts])
        self.allowed = np.array([cut.allowed for cut in cuts], np.float64)

    def sites(self, only_new: bool) -> Indices:
        return np.array([cut.site for cut in self.cuts if cut.is_new or not only_new], np.int64)

    def newest_members(self, count: int) -> Indices:
        """Up to `count` points, at random, of the cuts that the latest centres broke."""
        rows = np.unique(self.rows[np.repeat([cut.is_new for cut in self.cuts], self.sizes)])
        return self.problem.rng.choice(rows, min(count, len(rows)), replace=False)

    def tightest(self, distances: Floats, count: int) -> list[Cut]:
        """`count` cuts: the newest, and those that points at these distances come closest to breaking."""
        missed = np.add.reduceat(self.weights * (distances[self.rows] > self.reaches), self.starts[:-1])
        room = self.allowed - missed
        room[-count // 2 :] = -np.inf
        return [self.cuts[cut] for cut in np.sort(np.argsort(room, kind="stable")[:count])]

    def cover(self, margin: float) -> Cover:
        """The cuts as the swap kernel takes them, each scaled by the excess that it was found with."""
        starts = np.concatenate([[0], np.cumsum(-(-self.sizes // LANES))])
        lanes = np.arange(len(self.rows)) + np.repeat((LANES * starts - self.starts)[:-1], self.sizes)
        scales = 1 / np.array([max(cut.excess, 0.05) for cut in self.cuts])
        rows = np.repeat(self.rows[self.starts[:-1]], LANES * np.diff(starts))
        limits, weights = np.zeros((2, len(rows)))
        rows[lanes], limits[lanes] = self.rows, raw_limits(self.problem.data, self.reaches)
        weights[lanes] = np.ceil(self.weights * np.repeat(scales, self.sizes) / GRAIN) * GRAIN
        strips = Strips(self.problem.data.geometry, rows, self.problem.run, sort=False)
        allowed = np.floor(self.allowed * (1 - margin) * scales / GRAIN) * GRAIN
        return Cover(strips, starts, limits, weights, allowed)
