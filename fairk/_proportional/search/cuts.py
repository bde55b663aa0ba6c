"""Cuts: what a violation teaches, in a form that a swap search can check without another audit.

A cut is a set of wronged points, each with a reach. A centre *supports* it with the weight of the members
that it is within reach of, and the supports must add up to more than the cut's *need*. The set also has
the points beside them that only one centre serves, so that the cut shows what moving that centre would lose.
Which sets, reaches and needs is each constraint's own affair.

A move also aims for a *margin* over each need, so that it meets similar, unknown cuts too, and those that a
sample understates. That is charged at a low rate, since on heavy tails one more centre can be very dear.
"""

from __future__ import annotations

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

    site: int  # the candidate that would serve it best
    rows: Indices  # the members
    weights: Floats
    reaches: Floats
    need: float
    excess: float  # by how much the centres that it was found for break it; negative if they only nearly do
    most: float = np.inf  # that one centre can lend it
    error: float = 0  # by which the need may be too low, since it was found on a sample
    is_met_by_site: bool = True  # whether a centre on its site meets it, whatever that lends


class _Entry(NamedTuple):
    """A cut in a pool, with its members in order of their lanes."""

    cut: Cut
    lanes: Indices
    weights: Floats
    limits: Floats
    total: float  # their weight
    is_permanent: bool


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
        self.excesses = np.empty(0)  # for each, under the latest centres
        self.rates = np.empty(0)  # of a quota's deficit
        self.margin = settings.FIRST_MARGIN

    def add(self, cuts: list[Cut], permanent: bool = False) -> None:
        """Until the next move, each counts as broken if its error leaves that open."""
        geometry, known = self.problem.data.geometry, len(self.rows)
        for cut in cuts:
            if len(new := cut.rows[self.lane_of[cut.rows] < 0]):
                self.lane_of[new] = len(self.rows) + np.arange(len(new))
                self.rows = np.concatenate([self.rows, new])
            lanes = self.lane_of[cut.rows]
            order = np.argsort(lanes, kind="stable")
            limits, total = geometry.raw_limits(cut.reaches[order]), cut.weights.sum()
            self.entries.append(_Entry(cut, lanes[order], cut.weights[order], limits, total, permanent))
        self.excesses = np.append(self.excesses, [cut.excess + cut.error for cut in cuts])
        self.rates = np.append(self.rates, np.zeros(len(cuts)))
        if len(self.rows) > known:
            self.strips = Strips(geometry, self.rows, self.problem.run, sort=False)

    def within(self, room: float) -> list[Cut]:
        """The cuts that the latest centres break, or meet with less than so many quotas to spare."""
        return [self.entries[cut].cut for cut in np.flatnonzero(self.excesses >= -room)]

    def penalties(self, sites: Array) -> Penalties:
        """The cuts as the swap kernel takes them, each with its margin added to its need."""
        needs = self._needs(self._margins())
        return Penalties(*self._supports(self.entries, sites, needs), needs, needs - self._needs(0))

    def lend_fully(self, sites: Array, cuts: list[Cut]) -> Array:
        """For each of some cuts of the pool, and each site, whether it lends all that one centre can."""
        place_of = {id(entry.cut): place for place, entry in enumerate(self.entries)}
        places = [place_of[id(cut)] for cut in cuts]
        caps = np.minimum(self._needs(self._margins())[places], [cut.most for cut in cuts])
        starts, of_cut, values = self._supports([self.entries[place] for place in places], sites, caps)
        table = np.zeros((len(cuts), len(sites)), bool)
        table[of_cut, np.repeat(np.arange(len(sites)), np.diff(starts))] = values >= caps[of_cut]
        return table

    def rows_met_by(self, columns: Indices) -> Rows:
        """The cuts that these free centres meet, as rows on the columns of a matrix."""
        from scipy.sparse import csc_array

        problem, needs = self.problem, self._needs(1 - settings.NOT_LARGE)
        starts, cuts, values = self._supports(self.entries, np.arange(problem.data.n_candidates), needs)
        matrix = csc_array((values, cuts, starts), (len(needs), problem.data.n_candidates))
        needs -= matrix[:, problem.fixed].sum(axis=1)
        met = np.flatnonzero(matrix[:, columns].sum(axis=1) >= needs)
        return Rows(matrix[met], needs[met], np.full(len(met), np.inf))

    def _needs(self, margins: Floats | float) -> Floats:
        needs: Floats = (
            np.ceil((np.array([entry.cut.need for entry in self.entries]) + margins) / GRAIN) * GRAIN
        )
        return needs

    def _supports(self, entries: list[_Entry], sites: Array, needs: Floats) -> tuple[Indices, Array, Floats]:
        problem = self.problem
        own_sites = problem.free_sites(np.array([entry.cut.site for entry in entries]))
        places = places_of(np.concatenate([sites, own_sites]))
        return supports_of(
            self.strips,
            np.cumsum([0, *(len(entry.lanes) for entry in entries)]),
            np.concatenate([entry.lanes for entry in entries]),
            np.concatenate([entry.limits for entry in entries]),
            np.concatenate([entry.weights for entry in entries]),
            np.minimum([entry.cut.most for entry in entries], needs),
            np.where([entry.cut.is_met_by_site for entry in entries], places[len(sites) :], -1),
            needs,
            sites,
            places,
            problem.run,
        )

    def _margins(self) -> Floats:
        """A set of nearly everyone gets little, or it would be due every centre, even a lone outlier's."""
        totals, errors = np.transpose([(entry.total, entry.cut.error) for entry in self.entries])
        margins = np.minimum(
            self.margin * np.sqrt(totals), settings.OUTSIDE_SHARE * (self.problem.k - totals)
        )
        widened: Floats = np.maximum(margins + errors, GRAIN)
        return widened

    def update(self, excesses: Floats, rates: Floats) -> None:
        """Record what a move has left of each cut, and forget those with most to spare unless permanent."""
        is_permanent = np.array([entry.is_permanent for entry in self.entries])
        room = settings.CUTS.at(self.problem.k) + int(is_permanent.sum())
        kept = smallest(np.where(is_permanent, -np.inf, -excesses), room)
        self.entries = [self.entries[cut] for cut in kept]
        self.excesses, self.rates = excesses[kept], rates[kept]
