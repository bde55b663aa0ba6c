"""From a fractional assignment to a whole one that meets the bounds exactly, and then to a cheaper one.

The fractional optimum splits few points: no more than there are tight rows. Each goes whole to one of its
clusters, and the `local_search` mends the bounds that this breaks. It moves a few points at a time, so where
only scattered counts meet the bounds it must start nearer to some: see `Rounding.starts`. What it leaves open
on a small input goes to an integer program.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.costs import Assignment, Costs, moved_to
from fairk._balance.assignment.filling import filled, needs_filling
from fairk._balance.assignment.local_search import LocalSearch
from fairk._balance.assignment.relaxation import Relaxed, relax
from fairk._balance.bounds.limits import Limits
from fairk._balance.bounds.rule import Range, Reference
from fairk._balance.feasibility.counts import Verdict, by_size, sizes_near
from fairk._balance.feasibility.integer import best_labels
from fairk._core.runtime.control import Run
from fairk._types import Array, Indices


class Start(NamedTuple):
    """The arguments of `LocalSearch.repaired`."""

    labels: Indices
    ranges: Indices | None = None
    widens: bool = True


@dataclass(frozen=True)
class Rounding:
    """Whole assignments near `relaxed`.

    `known` is a way to meet the limits that was found for other centres or none. It may be out of reach.
    """

    costs: Costs
    limits: Limits
    relaxed: Relaxed
    run: Run
    known: Verdict

    @cached_property
    def search(self) -> LocalSearch:
        return LocalSearch(self.costs, self.limits, self.relaxed.multipliers, self.run)

    @property
    def _final_effort(self) -> int:
        costs = self.costs
        return min(settings.FINAL_EFFORT.at(costs.k), settings.FINAL_EFFORT_PER_PAIR * costs.table.size)

    def first(self) -> Assignment | None:
        """A whole assignment that meets the limits, from the first of `starts` that can be repaired."""
        for start in self.starts():
            if (
                self.costs.regret(start.labels) < np.inf
                and (labels := self.search.repaired(*start)) is not None
            ):
                return self._assignment(labels)
        return None

    def quick(self, effort: int) -> Assignment | None:
        """The `first` assignment, made cheaper by a local search with this effort for forced moves."""
        found = self.first()
        return found and self._improved(found.labels, effort)

    def best(self) -> Assignment | None:
        """The `first` assignment, made cheaper by a long local search and then by integer programs."""
        found = self.quick(self._final_effort)
        return found and self._settled(found)

    def starts(self) -> Iterator[Start]:
        """Labels to repair, in the order in which to try them.

        First come the relaxation's. Then, where shares are bounded, come labels whose cluster sizes allow
        whole counts within the bounds. Last come labels with the counts of `known`.
        """
        rule, relaxed = self.limits.rule, self.relaxed
        full = self._filled() if needs_filling(rule, self.costs.k) else None
        shares = rule.on_shares() if rule.is_by_count else None
        yield Start(relaxed.labels(self.costs) if full is None else full, widens=shares is None)
        targets = relaxed.counts.sum(axis=1)
        if shares is not None and (sizes := sizes_near(shares, targets)) is not None:
            near = relaxed.counts + np.outer(sizes - targets, rule.groups.type_sizes / rule.n)
            yield Start(self._with_counts(np.maximum(near, 0)), shares.tally_ranges(sizes))
        counts, _, labels, ranges = self.known
        if counts is None:
            return
        if labels is None and not rule.loads.varies:  # they are for no centres, and any may take any size
            order = by_size(counts, targets)
            counts, ranges = counts[order], None if ranges is None else ranges[order]
        yield Start(self._with_counts(counts) if labels is None or rule.is_by_count else labels, ranges)

    def within_reach(self) -> Verdict:
        """An integer program's answer to whether the forbidden pairs leave any way, if it is small enough."""
        allowed = np.where(self.costs.table < np.inf, np.float32(0), np.float32(np.inf))
        verdict = best_labels(self.limits, allowed, self.costs.ends, settings.DECIDING_ROUTES)
        return verdict._replace(refuted=verdict.refuted and self.costs.ends is None)  # shortlists omit pairs

    def _filled(self) -> Indices | None:
        """Labels that meet loads which leave almost no room, or None if `filled` finds none.

        It sees only the loads, so it starts from relaxations that are ever farther inside the shares' bounds.
        """
        costs, rule, relaxed = self.costs, self.limits.rule, self.relaxed
        average = rule.groups.sizes / rule.total
        for margin in settings.FILLING_MARGINS if rule.reference is Reference.SIZE else [0]:
            limits = self.limits
            if margin:
                shares = Range(*(side + margin * (average - side) for side in rule.shares))
                limits = Limits(replace(rule, shares=shares), costs.k)
                relaxed = relax(costs, limits, relaxed.transport, gap=settings.STEP_GAP)
            reduced = LocalSearch(costs, limits, relaxed.multipliers, self.run).reduced_table()
            if (labels := filled(rule, costs.k, relaxed.labels(costs), reduced, costs.ends)) is not None:
                return labels
        return None

    def _with_counts(self, counts: Array) -> Indices:
        """The cheapest labels with counts in these proportions, or as near as the forbidden pairs allow."""
        transport = self.relaxed.transport
        return moved_to(self.costs, counts, transport.prices, transport.labels, self.run).labels

    def _improved(self, labels: Indices, effort: int) -> Assignment:
        found = self._assignment(labels)
        if self._is_within(settings.EXACT_GAP, found):
            return found
        is_close = self._is_within(settings.ROUGH_SAVING, found)
        return self._assignment(self.search.improved(labels, 0 if is_close else effort))

    def _settled(self, found: Assignment) -> Assignment:
        """`found`, or a cheaper assignment from an integer program if `found` is well over the lower bound.

        On a small input it finds the optimum. Otherwise it places the heaviest points, which chains seldom
        move as so many others must make way, and the search rounds the rest.
        """
        costs, weights = self.costs, self.costs.people.weights
        is_small = costs.table.size <= settings.EXACT_TABLE
        has_heavy = weights.max() > max(settings.HEAVY * costs.people.total / costs.k, 2 * np.median(weights))
        if not (is_small or has_heavy) or costs.table.size > settings.MOST_COMPARED:
            return found
        if self._is_within(settings.EXACT_GAP if is_small else settings.WIDE_GAP, found):
            return found
        most = found.regret * (1 + settings.FINE_GAP)
        paid, reduced = costs.table * weights[:, None], self.search.reduced_table()
        # No cheaper assignment has a route whose reduced cost is over the gap. Those would slow the program.
        paid[(paid > most) | (reduced > most - self.relaxed.bound)] = np.inf
        paid *= len(paid) / (found.regret + costs.baseline)
        if (
            is_small
            and (labels := best_labels(self.limits, paid, costs.ends, settings.EXACT_ROUTES).labels)
            is not None
        ):
            return _cheaper(found, self._assignment(labels))
        if not has_heavy or self._is_within(settings.WIDE_GAP, found):
            return found
        lightest_whole = float(np.sort(weights)[-min(costs.k, len(weights))])
        # The heavy points keep their routes, and the others those that cost a person least.
        ranks = np.where(weights[:, None] < lightest_whole, reduced / weights[:, None], 0)
        ranks[paid == np.inf] = np.inf
        ranks[np.arange(len(weights)), costs.slots(found.labels)] = 0
        last = min(len(weights) + settings.SETTLING_ROUTES, ranks.size - 1)
        paid[ranks > np.partition(ranks, last, axis=None)[last]] = np.inf
        start = best_labels(
            self.limits, paid, costs.ends, 4 * settings.SETTLING_ROUTES, lightest_whole
        ).labels
        if start is None or (labels := self.search.repaired(start)) is None:
            return found
        return _cheaper(found, self._improved(labels, self._final_effort))

    def _is_within(self, gap: float, found: Assignment) -> bool:
        """Whether no assignment is cheaper by more than this share of the cost."""
        return found.regret - self.relaxed.bound <= gap * self.costs.scale(found.regret)

    def _assignment(self, labels: Indices) -> Assignment:
        costs, relaxed = self.costs, self.relaxed
        counts, prices = costs.people.by_stratum(labels, costs.k), relaxed.transport.prices
        return Assignment(labels, counts, prices, costs.regret(labels), costs.ends, relaxed.multipliers)


def _cheaper(found: Assignment, other: Assignment) -> Assignment:
    return other if other.regret < found.regret else found
