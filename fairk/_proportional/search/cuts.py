"""Cuts: what a violation teaches, in a form that a swap search can check without another audit.

A cut is a set of wronged points, each with a reach. A centre *supports* it with the weight of the members
that it is within reach of, and the supports must add up to more than the cut's *need*. The set also has
the points beside them that only one centre serves, so that the cut shows what moving that centre would lose.
Which sets, reaches and needs is each constraint's own affair.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairk._core.geometry.strips import Strips
from fairk._core.objectives.penalties import Penalties
from fairk._core.repair.supports import GRAIN, supports_of
from fairk._objectives.coverage.covering import Rows
from fairk._objectives.places import places_of
from fairk._objectives.sample import Sample
from fairk._objectives.sampling import smallest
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


class Cut(NamedTuple):
    """Weights and needs are in quotas."""

    site: int  # a candidate that meets it alone
    rows: Indices  # the members
    weights: Floats
    reaches: Floats
    need: float
    excess: float  # by how much the centres that it was found for break it; negative if they only nearly do
    most: float = np.inf  # that one centre can lend it


@dataclass
class _Entry:
    """A cut in a pool, with its members in order of their lanes."""

    cut: Cut
    lanes: Indices
    weights: Floats
    limits: Floats
    total: float  # their weight
    excess: float  # under the latest centres
    price: float = 0  # of a quota's deficit


class CutPool:
    """The cuts that a search has met, less those that its centres are farthest from breaking.

    Their members are measured together, as the lanes of one set of strips: those of a sample that is in
    spatial order, and then any others.
    """

    def __init__(self, sample: Sample) -> None:
        self.problem, self.rows = sample.problem, sample.rows
        self.lane_of = np.full(self.problem.data.n_points, -1)
        self.lane_of[self.rows] = np.arange(len(self.rows))
        self.strips = sample.strips_in_order
        self.entries: list[_Entry] = []
        self.margin = settings.FIRST_MARGIN
        self.least_price = settings.FIRST_PRICE  # as a share of one centre's cost
        self.failures = 0  # moves in a row that left a cut broken at the highest price

    @property
    def is_hopeless(self) -> bool:
        return self.failures >= settings.MOST_FAILURES

    def add(self, cuts: list[Cut]) -> None:
        geometry, known = self.problem.data.geometry, len(self.rows)
        for cut in cuts:
            if len(new := cut.rows[self.lane_of[cut.rows] < 0]):
                self.lane_of[new] = len(self.rows) + np.arange(len(new))
                self.rows = np.concatenate([self.rows, new])
            lanes = self.lane_of[cut.rows]
            order = np.argsort(lanes, kind="stable")
            limits = geometry.raw_limits(cut.reaches[order])
            self.entries.append(
                _Entry(cut, lanes[order], cut.weights[order], limits, cut.weights.sum(), cut.excess)
            )
        if len(self.rows) > known:
            self.strips = Strips(geometry, self.rows, self.problem.run, sort=False)

    def within(self, room: float) -> list[Cut]:
        """The cuts that the latest centres break, or meet with less than so many quotas to spare."""
        return [entry.cut for entry in self.entries if entry.excess >= -room]

    def penalties(self, sites: Array) -> Penalties:
        """The cuts as the swap kernel takes them, each with its margin added to its need."""
        needs = self._needs(self.margins)
        return Penalties(*self._supports(sites, needs), needs)

    def rows_met_by(self, columns: Indices) -> Rows:
        """The cuts that these free centres meet, as rows on the columns of a matrix."""
        from scipy.sparse import csc_array

        problem, needs = self.problem, self._needs(1 - settings.NOT_LARGE)
        starts, cuts, values = self._supports(np.arange(problem.data.n_candidates), needs)
        matrix = csc_array((values, cuts, starts), (len(needs), problem.data.n_candidates))
        needs -= matrix[:, problem.fixed].sum(axis=1)
        met = np.flatnonzero(matrix[:, columns].sum(axis=1) >= needs)
        return Rows(matrix[met], needs[met], np.full(len(met), np.inf))

    def _needs(self, margins: Floats | float) -> Floats:
        needs: Floats = (
            np.ceil((np.array([entry.cut.need for entry in self.entries]) + margins) / GRAIN) * GRAIN
        )
        return needs

    def _supports(self, sites: Array, needs: Floats) -> tuple[Indices, Array, Floats]:
        problem, entries = self.problem, self.entries
        own_sites = problem.free_sites(np.array([entry.cut.site for entry in entries]))
        places = places_of(np.concatenate([sites, own_sites]))
        return supports_of(
            self.strips,
            np.cumsum([0, *(len(entry.lanes) for entry in entries)]),
            np.concatenate([entry.lanes for entry in entries]),
            np.concatenate([entry.limits for entry in entries]),
            np.concatenate([entry.weights for entry in entries]),
            np.minimum([entry.cut.most for entry in entries], needs),
            places[len(sites) :],
            needs,
            sites,
            places,
            problem.run,
        )

    @property
    def margins(self) -> Floats:
        """What a move aims to have to spare of each cut, so that it meets similar, unknown ones too."""
        return self.margin * np.sqrt([entry.total for entry in self.entries])

    @property
    def prices(self) -> Floats:
        return np.array([entry.price for entry in self.entries])

    def lower_prices(self) -> None:
        """Let the next moves break cuts again, so that a centre which they hold may find a better place."""
        self.least_price = max(self.least_price * settings.PRICE_DECAY, settings.FIRST_PRICE)
        for entry in self.entries:
            entry.price = 0

    def update(self, excesses: Floats, prices: Floats) -> None:
        """Record what a move has left of each cut, and forget those with most to spare."""
        for entry, excess, price in zip(self.entries, excesses.tolist(), prices.tolist(), strict=True):
            entry.excess, entry.price = excess, price
        self.entries = [self.entries[cut] for cut in smallest(-excesses, settings.CUTS.at(self.problem.k))]
