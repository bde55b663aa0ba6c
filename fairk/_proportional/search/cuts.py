"""Cuts: what a failed audit teaches, in a form that a search can check without another audit.

A cut says of a set of points that those with no centre within their reach must not weigh too much. A *quorum
cut* also limits what one centre can serve, so it may ask for many. Which sets and reaches is each
constraint's own affair.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairk._core.geometry.strips import spatial_order
from fairk._objectives.problem import Problem
from fairk._objectives.sampling import thinned
from fairk._proportional.search import settings
from fairk._types import Array, Floats, Indices

LARGEST = float(np.finfo(np.float64).max)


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

    constraint: str  # its name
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


def coalition_cut(constraint: str, view: View, members: Array, lengths: Floats, short: Floats) -> Cut:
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


def quorum_cut(constraint: str, problem: Problem, short: ShortSet, excess: float) -> Cut:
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
