"""Costs for each point's few best centres, so that memory does not grow with k. It is for loads alone.

There is then one price a centre. The points list the centres where they pay least under the prices so far,
the transport finds better prices within those lists, and they list again. Once no point would rather be at a
centre that it has not listed, the transport is the best over all pairs. Where the lists leave no way to meet
the loads, its cut shows which pairs could help; if there are none, there is no way at all.
"""

from __future__ import annotations

import sys
from dataclasses import dataclass

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.costs import Assignment, Costs
from fairk._balance.assignment.distances import Distances
from fairk._balance.assignment.relaxation import relax
from fairk._balance.bounds.limits import Limits
from fairk._balance.bounds.people import People
from fairk._core.balance.shortlists import Shortlists, drop_repeats
from fairk._core.balance.transport import Transport
from fairk._core.runtime.control import Run
from fairk._objectives.objective import Objective
from fairk._types import Array, Floats, Indices

Lists = tuple[Array, Floats]  # (n, width) centres, and the distances to them


@dataclass(frozen=True)
class Listing:
    """Keeps a shortlist of centres for each point. The arguments are as for `Costs.of`."""

    distances: Distances
    people: People
    unit: float
    objective: Objective
    radius: float
    incumbent: Indices | None
    run: Run

    @property
    def width(self) -> int:
        """How many centres a new shortlist holds."""
        return max(
            settings.SHORTLIST, min(settings.LISTED_ENTRIES // len(self.people), self.distances.k // 4)
        )

    def solved(
        self, limits: Limits, warm: Assignment | None, kept: list[Indices], listings: int
    ) -> tuple[Costs, Transport]:
        """Costs, and the best transport under them. The lists always hold the labels in `kept`.

        It stops early once `listings` sets of lists have met the limits. If that is 0, the one set may be
        `warm`'s.
        """
        prices, labels, lists = self._first(limits.k, warm, may_reuse=listings == 0)
        always, width, met = [self._at(each[None]) for each in kept], self.width, 0
        lists = _joined([*always, lists]) if always else lists
        while True:
            costs = self._costs(lists)
            transport = costs.transport(prices, labels, self.run, splits=True)
            relaxed = relax(costs, limits, transport)
            prices, labels = transport.prices, transport.labels
            if not relaxed.met:
                if (across := self._across(transport.cut, prices[0], labels)) is None:
                    break
                lists = _joined([lists, across])
                continue
            if (met := met + 1) >= listings:
                break
            width += met >= settings.STEADY_LISTINGS  # so that the rounds end
            paid = self._paid(lists, prices[0])
            best = self._best(prices[0], width, paid)
            gain = self.people.weigh(np.maximum(paid.min(axis=1) - self._paid(best, prices[0])[:, 0], 0))
            if gain <= settings.EXACT_GAP * costs.scale(relaxed.value):
                break
            # A point's cheapest entries so far include any parts into which it is split.
            slots = np.argsort(paid, axis=1, kind="stable")[:, : settings.KEPT_ENTRIES]
            ends, lengths = (np.take_along_axis(side, slots, axis=1) for side in lists)
            lists = _joined([*always, self._at(labels[None]), (ends, lengths), best])
        return costs, transport

    def _first(
        self, k: int, warm: Assignment | None, may_reuse: bool
    ) -> tuple[Floats, Indices | None, Lists]:
        """The prices, any labels, and the lists to start from. Those may be `warm`'s own."""
        prices = np.zeros((1, k)) if warm is None else warm.prices
        if warm is None or len(warm.labels) != len(self.people):
            return prices, None, _joined([self._best(prices[0], self.width)])
        ends = warm.labels[None] if warm.shortlists is None else np.vstack([warm.labels, warm.shortlists.T])
        lists = _joined([self._at(ends)])
        if may_reuse and warm.shortlists is not None and self.radius == np.inf:
            return prices, warm.labels, lists
        best = self._best(prices[0], self.width, self._paid(lists, prices[0]))
        return prices, warm.labels, _joined([(lists[0][:, :1], lists[1][:, :1]), best])

    def _at(self, ends: Array) -> Lists:
        """The lists of these (width, n) centres."""
        return ends.T, self.distances.assigned(ends).T

    def _best(self, prices: Floats, width: int, known: Floats | None = None) -> Lists:
        """Each point's cheapest centres under these prices. An infinite one leaves its centre out.

        `known` is what the points pay at some distinct centres, past `width` of which none need be looked at.
        """
        ceilings = np.full(len(self.people), np.inf)
        if known is not None and known.shape[1] >= width:
            ceilings = np.sort(known, axis=1)[:, width - 1]
            ceilings += (
                settings.PRICE_ROUNDING * (np.abs(ceilings) + np.abs(prices).max()) + sys.float_info.min
            )
        lists = Shortlists(ceilings, width, self.unit, self.objective.squared, self.radius)
        for centers, block in self.distances.blocks():
            lists.offer(block, centers, prices)
        return lists.ends, lists.lengths

    def _across(self, cut: Floats, prices: Floats, labels: Indices) -> Lists | None:
        """The best ways to the side of a transport's cut that wants more; None if there are none."""
        wanting = cut < cut.max()
        ends, lengths = self._best(np.where(wanting, prices, np.inf), settings.KEPT_ENTRIES)
        return (ends, lengths) if (lengths[~wanting[labels], 0] < np.inf).any() else None

    def _paid(self, lists: Lists, prices: Floats) -> Floats:
        ends, lengths = lists
        with np.errstate(over="ignore"):
            paid = (
                self.objective.costs(np.minimum(lengths / self.unit, settings.LONGEST_IN_UNITS))
                + prices[ends]
            )
        return np.where((lengths <= self.radius) & (lengths < np.inf), paid, np.inf)

    def _costs(self, lists: Lists) -> Costs:
        lengths, listed = np.ascontiguousarray(lists[1].T), (lists[0], self.distances.k)
        return Costs.of(lengths, self.people, self.unit, self.objective, self.radius, self.incumbent, listed)


def _joined(parts: list[Lists]) -> Lists:
    """Lists side by side, with each centre once in a point's list, and its unused places last."""
    ends = np.ascontiguousarray(np.hstack([part[0] for part in parts]), np.int32)
    lengths = np.ascontiguousarray(np.hstack([part[1] for part in parts]))
    width = drop_repeats(ends, lengths, int(ends.max()) + 1)
    return np.ascontiguousarray(ends[:, :width]), lengths[:, :width]
