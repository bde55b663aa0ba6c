"""What the `ChainSearch` kernel is given, and the rounds in which it runs.

A cheap assignment uses few of the pairs of a point and a cluster: those whose reduced cost under the
relaxation's prices is low. Each round picks such *routes* afresh round the labels that it starts from.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.costs import Costs
from fairk._balance.assignment.scaling import typical_positive
from fairk._balance.bounds.limits import Limits
from fairk._core.balance.chains import ChainSearch
from fairk._core.balance.shortlists import cheapest_routes
from fairk._core.runtime.control import Run
from fairk._types import Array, Floats, Indices


class Routes(NamedTuple):
    """Where some points may go. Each point's routes are together, and include its present one."""

    points: Indices  # this and the next three have an entry for each route
    ends: Indices
    costs: Floats  # for all of the point's people
    reduced: Floats  # the same, with the prices that the rows' multipliers make
    taken: Indices  # this and the next two have an entry for each point: its present route
    masses: Floats
    kinds: Indices  # its row of `make_ups`
    make_ups: Floats  # (kinds, tallies): what one person adds to a cluster
    is_by_count: bool  # whether the points of one kind are alike


class Rows(NamedTuple):
    """`Inequalities` as the kernel takes them, with a last tally that counts points."""

    columns: Indices  # this and the next four have an entry for each row: its tally
    signs: Floats
    factors: Floats
    first: Indices  # its reference is the largest of the tallies from `first` up to `last`
    last: Indices
    limits: Floats  # (k, rows), as are the multipliers
    multipliers: Floats
    tallies: Floats  # (k, tallies), of all the points
    tolerance: float

    def with_floors(self, columns: Indices, floors: Array, sign: float = 1) -> Rows:
        """With rows that hold these tallies, times `sign`, to at least the (k, columns) `floors`."""
        none = np.zeros(len(columns), np.int64)
        return self._replace(
            columns=np.append(self.columns, columns),
            signs=np.append(self.signs, none - sign),
            factors=np.append(self.factors, none),
            first=np.append(self.first, none),
            last=np.append(self.last, none),
            limits=np.ascontiguousarray(np.hstack([self.limits, -floors])),
            multipliers=np.hstack([self.multipliers, np.zeros(floors.shape)]),
        )


@dataclass(frozen=True)
class LocalSearch:
    """The search under some costs and limits. The rows' `multipliers` guide it, and need not be optimal."""

    costs: Costs
    limits: Limits
    multipliers: Floats
    run: Run

    @cached_property
    def prices(self) -> Floats:
        return self.limits.priced(self.multipliers)[0]

    def repaired(self, labels: Indices, ranges: Indices | None = None, widens: bool = True) -> Indices | None:
        """Labels near these that meet the limits, or None. If it `widens`, failed rounds get more routes.

        `ranges`, as from `Rule.tally_ranges`, hold the clusters to more than the limits do.
        """
        rule, k = self.limits.rule, self.limits.k
        if rule.accepts(labels, k):
            return labels
        for count in settings.ROUTES[: None if widens else 1]:
            search, movable = self._round(labels, count, ranges)
            search.repair(settings.PATIENCE, settings.REPAIR_EFFORT.at(k))
            labels = _with_ends(labels, movable, search)
            if rule.accepts(labels, k):
                return labels
        return None

    def improved(self, labels: Indices, effort: int) -> Indices:
        """Labels that meet the limits as these do, and cost no more. Rounds go on for as long as they pay.

        Each may spend this `effort` on trials of a forced move.
        """
        costs, k, regret = self.costs, self.limits.k, self.costs.regret(labels)
        while True:
            search, movable = self._round(labels, settings.ROUTES[0])
            search.improve(settings.REPAIR_EFFORT.at(k), effort)
            found = _with_ends(labels, movable, search)
            saved = regret - costs.regret(found)
            if not (saved > 0 and self.limits.rule.accepts(found, k)):
                return labels
            labels, regret = found, regret - saved
            if saved <= settings.CLOSE_COST * costs.scale(regret):
                return labels

    def reduced(self, points: Indices, slots: Indices) -> Floats:
        """What a person pays on each of these routes under the prices, over the point's least among them."""
        costs, people = self.costs, self.costs.people
        ends = slots if costs.ends is None else costs.ends[points, slots]
        if people.shares is None:
            paid = costs.table[points, slots] + self.prices[people.strata[points], ends]
        else:
            paid = costs.table[points, slots] + (people.shares[points] * self.prices.T[ends]).sum(axis=1)
        starts = np.flatnonzero(np.diff(points, prepend=-1))
        return np.asarray(paid - np.minimum.reduceat(paid, starts).repeat(np.diff(starts, append=len(paid))))

    def reduced_table(self) -> Floats:
        """The same for every entry of the table, and for all of a point's people."""
        shape = self.costs.table.shape
        return (
            self.reduced(*np.indices(shape).reshape(2, -1)).reshape(shape)
            * self.costs.people.weights[:, None]
        )

    def _round(
        self, labels: Indices, count: int, ranges: Indices | None = None
    ) -> tuple[ChainSearch, Indices]:
        """A search over about `count` routes into each cluster and as many out, and the points on them."""
        costs, people, is_by_count = self.costs, self.costs.people, self.limits.rule.is_by_count
        width, masses = costs.table.shape[1], None if is_by_count else people.weights
        count = min(
            -(-count // min(len(self.prices), settings.SHARING_TYPES)) if is_by_count else count, len(people)
        )
        places = cheapest_routes(
            costs.table, costs.ends, people.strata, people.shares, masses, self.prices, labels, count
        )
        movable = np.union1d(places // width, [0])  # the kernel needs a point, even if none can move
        points, slots = np.divmod(np.union1d(places, movable * width + costs.slots(labels)[movable]), width)
        ends = slots if costs.ends is None else costs.ends[points, slots].astype(np.int64)
        make_ups, kinds = self.limits.make_ups, people.strata[movable]
        if people.shares is not None:
            make_ups, kinds = (self.limits.rows.members @ people.shares[movable].T).T, np.arange(len(movable))
        reduced = self.reduced(points, slots)
        routes = Routes(
            points=np.searchsorted(movable, points),
            ends=ends,
            costs=people.weights[points] * costs.table[points, slots],
            reduced=people.weights[points] * reduced,
            taken=np.flatnonzero(ends == labels[points]),
            masses=people.weights[movable],
            kinds=kinds,
            make_ups=np.ascontiguousarray(make_ups),
            is_by_count=is_by_count,
        )
        weight = settings.FIRST_WEIGHT * (typical_positive(reduced) or 1)
        if self.limits.rule.leaves_out:  # room costs as much as leaving people out, and a miss must cost more
            weight = max(weight, float(self.multipliers.max()) / settings.FIRST_WEIGHT)
        return ChainSearch(routes, self._rows(labels, ranges), weight, self.run), movable

    def _rows(self, labels: Indices, ranges: Indices | None) -> Rows:
        """The rows of the limits and the ranges, and one that leaves no cluster empty that must not be."""
        rule, rows, k = self.limits.rule, self.limits.rows, self.limits.k
        behind = (rows.references[rows.tallies] @ rows.reference_spans).astype(np.int64)
        behind[rows.factors == 0] = 0
        tallies = (rows.members @ rule.people.count(labels, k).T).T
        found = Rows(
            columns=rows.tallies,
            signs=rows.signs,
            factors=rows.factors,
            first=behind[:, 0],
            last=behind[:, 1],
            limits=rows.limits.T,
            multipliers=self.multipliers.reshape(k, -1),
            tallies=np.column_stack([tallies, np.bincount(labels, minlength=k)]),
            tolerance=rule.tolerance / 2,
        ).with_floors(np.array([tallies.shape[1]]), rule.fewest_points(k)[:, None])
        if ranges is None:
            return found
        columns = np.arange(ranges.shape[2])
        return found.with_floors(columns, ranges[:, 0]).with_floors(columns, -ranges[:, 1], -1)


def _with_ends(labels: Indices, movable: Indices, search: ChainSearch) -> Indices:
    labels = labels.copy()
    labels[movable] = search.ends
    return labels
