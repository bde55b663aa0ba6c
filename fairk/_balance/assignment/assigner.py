"""What every assignment of one request shares, and the quick assignment that searches repeat."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairk._balance.assignment.costs import Costs, first_transport, moved_to
from fairk._balance.assignment.model import Limits
from fairk._balance.assignment.relaxation import relax
from fairk._balance.assignment.rounding import make_whole
from fairk._balance.bounds.rule import Rule
from fairk._core.balance.rebalance import Rebalancer
from fairk._core.balance.transport import Transport
from fairk._core.runtime.control import Run
from fairk._objectives import Objective
from fairk._types import Array, Floats, Indices

SAMPLED_START = 200_000  # points, past which a sample finds the first prices
MANY_CELLS = 1000  # clusters × types, past which a linear program is too slow for every step of a search


class Assignment(NamedTuple):
    """Labels, and the counts and prices from which a similar assignment can start."""

    labels: Indices
    counts: Array
    prices: Floats

    @classmethod
    def of(cls, transport: Transport) -> Assignment:
        return cls(transport.labels, transport.counts, transport.prices)


def stratified(types: Indices, size: int, rng: np.random.Generator) -> tuple[Indices, Floats]:
    """About `size` rows with every type in proportion, and how many points a row of each type stands for."""
    totals = np.bincount(types)
    chosen = rng.random(len(types)) < np.maximum(size / len(types), 8 / totals)[types]
    chosen[np.isin(types, np.flatnonzero(np.bincount(types[chosen], minlength=len(totals)) == 0))] = True
    return np.flatnonzero(chosen), totals / np.bincount(types[chosen])


@dataclass(frozen=True)
class Assigner:
    """Assigns the rule's points to k centres, given the (k, n) table of their distances.

    `whole` is the rule for whole points, and `known` are counts that meet it.
    """

    rule: Rule
    whole: Rule
    known: Indices
    run: Run

    @property
    def k(self) -> int:
        return len(self.known)

    @property
    def quick_rounds(self) -> int:
        """How many linear programs a step of a longer search may solve."""
        return 3 if self.known.size <= 400 else 1

    @property
    def many_cells(self) -> bool:
        return self.known.size > MANY_CELLS

    def step_work(self, n: int) -> float:
        """About the time to assign n points once, in passes over one entry of the table of distances."""
        return n * self.k + 200 * min(n, 50 * self.known.size) * (1 + self.k / 50)

    @cached_property
    def limits(self) -> Limits:
        return Limits.of(self.rule, self.k)

    @cached_property
    def whole_limits(self) -> Limits:
        return Limits.of(self.whole, self.k)

    def costs(
        self,
        distances: Floats,
        unit: float,
        objective: Objective,
        reach: float = np.inf,
        near: Assignment | None = None,
    ) -> Costs:
        usable = near is not None and len(near.labels) == self.rule.n and self.whole.allows(near.counts)
        incumbent = near.labels if near is not None and usable else None
        return Costs.of(distances, self.rule.groups.types, unit, objective, reach, incumbent)

    def start(self, costs: Costs, near: Assignment | None) -> Transport:
        if near is not None:
            labels = near.labels if len(near.labels) == len(costs.types) else None  # a sample's are no use
            return moved_to(costs, near.counts, near.prices, labels, self.run)
        if len(costs.types) <= SAMPLED_START:
            return first_transport(costs, self.whole, self.run)
        rows, people = stratified(costs.types, len(costs.types) // 16, np.random.default_rng(0))
        few = Costs(
            costs.table[rows], costs.types[rows], costs.offset / 16, costs.baseline / 16, costs.ceiling
        )
        limits = Limits.of(self.whole, self.k, people)
        relaxed = relax(few, limits, first_transport(few, self.whole, self.run), gap=1e-4, rounds=4)
        return moved_to(costs, relaxed.counts, relaxed.transport.prices, None, self.run)

    def quick(self, costs: Costs, near: Assignment | None, local: bool = False) -> Assignment:
        """A step of a longer search, with no pair forbidden: never dearer than keeping `near`'s counts.

        `local` changes those counts one point at a time, in place of solving a linear program.
        """
        transport = self.start(costs, near)
        kept = Assignment.of(transport) if self.whole.allows(transport.counts) else None
        if kept is not None and local:
            Rebalancer(self.whole, transport.counts, transport, self.run).descend()
            return Assignment.of(transport)
        cost = transport.cost
        relaxed = relax(costs, self.whole_limits, transport, gap=1e-4, rounds=self.quick_rounds + 1)
        found = make_whole(costs, self.whole, relaxed, self.known, self.run)
        if found is None or (kept is not None and cost <= found.cost):
            return kept or Assignment.of(moved_to(costs, self.known, transport.prices, None, self.run))
        return Assignment.of(found)
