"""What every assignment of one request shares, and the quick assignment that searches repeat."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.costs import Costs, first_transport, moved_to
from fairk._balance.assignment.relaxation import relax
from fairk._balance.assignment.rounding import make_whole
from fairk._balance.bounds.limits import Limits
from fairk._balance.bounds.rule import Rule
from fairk._core.balance.rebalance import Rebalancer
from fairk._core.balance.transport import Transport
from fairk._core.runtime.control import Run
from fairk._objectives import Objective
from fairk._types import Array, Floats, Indices


class Assignment(NamedTuple):
    """Labels, with the counts and prices that make them a `warm` start for similar centres."""

    labels: Indices
    counts: Array  # (k, types)
    prices: Floats  # (types, k)

    @classmethod
    def of(cls, transport: Transport) -> Assignment:
        return cls(transport.labels, transport.counts, transport.prices)

    def without_prices(self) -> Assignment:
        """As a start for costs in another unit."""
        return self._replace(prices=np.zeros_like(self.prices))


def stratified(types: Indices, size: int, rng: np.random.Generator) -> tuple[Indices, Floats]:
    """About `size` rows with every type in proportion, and how many points a row of each type stands for."""
    totals = np.bincount(types)
    chosen = rng.random(len(types)) < np.maximum(size / len(types), settings.FEWEST_SAMPLED / totals)[types]
    chosen[np.isin(types, np.flatnonzero(np.bincount(types[chosen], minlength=len(totals)) == 0))] = True
    return np.flatnonzero(chosen), totals / np.bincount(types[chosen])


@dataclass(frozen=True)
class Assigner:
    """Assigns the rule's points to any k centres, given the (k, n) table of their distances."""

    rule: Rule  # as the user gave it, for the lower bound
    whole_rule: Rule  # tightened for whole points
    feasible: Indices  # (k, types) counts that meet both
    run: Run

    @property
    def k(self) -> int:
        return len(self.feasible)

    @property
    def quick_rounds(self) -> int:
        """How many linear programs a step of a longer search may solve."""
        return 3 if self.feasible.size <= settings.FEW_CELLS else 1

    @property
    def many_cells(self) -> bool:
        """Whether a linear program is too slow for every step of a search."""
        return self.feasible.size > settings.MANY_CELLS

    def step_work(self, n: int) -> float:
        """About the time to assign n points once, in passes over one entry of the table of distances.

        The second term is a fit to the linear programs, which have up to about 50 aggregates a cell.
        """
        return n * self.k + 200 * min(n, 50 * self.feasible.size) * (1 + self.k / 50)

    @cached_property
    def limits(self) -> Limits:
        return Limits.of(self.rule, self.k)

    @cached_property
    def whole_limits(self) -> Limits:
        return Limits.of(self.whole_rule, self.k)

    def costs(
        self,
        distances: Floats,
        unit: float,
        objective: Objective,
        radius: float = np.inf,
        warm: Assignment | None = None,
    ) -> Costs:
        """`Costs.of` the rule's points, with `warm` as the incumbent if it can serve as one."""
        incumbent = None
        if warm is not None and len(warm.labels) == self.rule.n and self.whole_rule.allows(warm.counts):
            incumbent = warm.labels
        return Costs.of(distances, self.rule.groups.types, unit, objective, radius, incumbent)

    def start(self, costs: Costs, warm: Assignment | None) -> Transport:
        """An assignment from which to relax: with `warm`'s counts, a sample's, or the data's make-up."""
        n, rule = len(costs.types), self.whole_rule
        if warm is not None:
            labels = warm.labels if len(warm.labels) == n else None  # a sample's are no use
            return moved_to(costs, warm.counts, warm.prices, labels, self.run)
        if n <= settings.SAMPLED_START:
            return first_transport(costs, rule, self.run)
        share = settings.START_SHARE
        rows, multiplicity = stratified(costs.types, n // share, np.random.default_rng(0))
        sample = costs._replace(
            table=costs.table[rows],
            types=costs.types[rows],
            offset=costs.offset / share,
            baseline=costs.baseline / share,
        )
        limits, transport = Limits.of(rule, self.k, multiplicity), first_transport(sample, rule, self.run)
        relaxed = relax(sample, limits, transport, gap=settings.STEP_GAP, rounds=settings.SAMPLE_ROUNDS)
        return moved_to(costs, relaxed.counts, relaxed.transport.prices, None, self.run)

    def quick(self, costs: Costs, warm: Assignment | None, local: bool = False) -> Assignment:
        """A whole assignment, for costs that forbid no pair. It costs no more than keeping `warm`'s counts.

        `local` changes those counts one point at a time, in place of solving a linear program.
        """
        rule, transport = self.whole_rule, self.start(costs, warm)
        kept = Assignment.of(transport) if rule.allows(transport.counts) else None
        if kept is not None and local:
            Rebalancer(rule, transport.counts, transport, self.run).descend()
            return Assignment.of(transport)
        kept_cost = transport.cost
        relaxed = relax(
            costs, self.whole_limits, transport, gap=settings.STEP_GAP, rounds=self.quick_rounds + 1
        )
        found = make_whole(costs, rule, relaxed, self.feasible, self.run)
        if found is None or (kept is not None and kept_cost <= found.cost):
            return kept or Assignment.of(moved_to(costs, self.feasible, transport.prices, None, self.run))
        return Assignment.of(found)
