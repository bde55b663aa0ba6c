"""The best fractional assignment, without a variable for every point and cluster.

A linear program over aggregates of points gives counts and prices. Its value is that of a real assignment,
and its prices give a lower bound over all points, so when the two meet the optimum is proved. Until they do,
the aggregates whose members disagree are split. The programs may miss a row at a penalty, so each has a
solution; the penalty grows until the rows are met, or the prices prove that they cannot be.

Where only loads are bounded, the rows are the transport's own ranges, so it needs no program to guide it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.aggregation import Aggregates, Flow, aggregated, split
from fairk._balance.assignment.costs import Costs, meet_counts
from fairk._balance.assignment.interior import interior_flow, newton_work
from fairk._balance.assignment.programs import best_flow
from fairk._balance.bounds.limits import Limits
from fairk._core.balance import pricing
from fairk._core.balance.transport import Transport
from fairk._types import Floats, Indices

HIGHEST_PENALTY = settings.COST_RANGE**2 * settings.LARGEST_ENTRY


class Relaxed(NamedTuple):
    """Where a relaxation ended. The least regret of a fractional assignment is from `bound` to `value`."""

    transport: Transport  # near `counts`
    counts: Floats  # (k, types)
    value: float
    bound: float
    multipliers: Floats  # that prove `bound`, or `impossible`
    met: bool  # whether `counts` meet the rows
    impossible: bool = False  # whether it is proved that no counts do
    is_exact: bool = False  # whether the transport has `counts` already
    dealt: Indices | None = None  # with head counts, labels that are nearer `counts` than the transport is

    def labels(self, costs: Costs) -> Indices:
        """Whole points near `counts`. It may move the transport."""
        if self.dealt is not None:
            return self.dealt
        if costs.people.heads is None and not self.is_exact:
            meet_counts(self.transport, costs.people, self.counts)
        return self.transport.labels


def relax(
    costs: Costs,
    limits: Limits,
    transport: Transport,
    *,
    gap: float = settings.EXACT_GAP,
    rounds: int = settings.MOST_ROUNDS,
) -> Relaxed:
    """Move `transport` on until the rows are met and the value is within the share `gap` of the bound.

    An infinite `gap` asks only whether the rows can be met. It stops after `rounds` linear programs, not
    counting a few that are repeated at a better scale.
    """
    if not limits.rule.bounds_groups:
        return _within_loads(costs, limits, transport)
    return _Refinement(costs, limits, transport).run(gap, rounds)


class _Priced(NamedTuple):
    """What a program's prices say of all the points."""

    prices: Floats  # (types, k)
    others: Indices  # each point's next best cluster
    margins: Floats  # what it would pay more there
    bound: float


class _Refinement:
    """`relax` under bounds on groups: one linear program a round, over ever finer aggregates."""

    def __init__(self, costs: Costs, limits: Limits, transport: Transport) -> None:
        self.costs, self.limits, self.transport = costs, limits, transport
        labels = transport.labels
        self.state = Relaxed(
            transport=transport,
            counts=costs.people.count(labels, costs.k).astype(float),
            value=np.inf,
            bound=0.0,
            multipliers=np.zeros(len(limits.limits)),
            met=False,
        )
        self.penalty = 0.0  # for missing a row by one person
        self._aggregate(labels, transport.prices)

    def run(self, gap: float, rounds: int) -> Relaxed:
        costs, limits = self.costs, self.limits
        for round_ in range(min(rounds + settings.RESCALED_ROUNDS, settings.MOST_ROUNDS)):
            unit = max(self.level, self.penalty / settings.COST_RANGE)
            flow = _solved(self.aggregates, limits, unit, self.penalty, min(gap / 4, settings.STEP_GAP))
            if flow is None:
                break
            priced = self._priced(flow)
            self._record(flow, priced)
            if self.state.met:
                if self._is_within(gap, flow):
                    break
            elif _refutes(costs, limits, flow.multipliers):
                return self.state._replace(multipliers=flow.multipliers, impossible=True)
            else:
                self._raise_penalty_if_low(flow, priced.bound)
            if self._rescale():
                continue
            if round_ + 1 >= rounds:
                break
            if round_ < settings.FRESH_ROUNDS and self._should_start_afresh(flow):
                self._start_afresh(flow, priced.prices)
            elif not self._split(priced, unit) and (self.state.met or self.penalty > HIGHEST_PENALTY):
                break
        return self.state

    def _aggregate(self, labels: Indices, prices: Floats) -> None:
        """Form the aggregates at these labels, from which the next programs move people."""
        costs = self.costs
        self.labels, self.regret = labels, costs.regret(labels)
        self.counts = costs.people.count(labels, costs.k)
        self.level = (self.regret + costs.baseline) / costs.people.total or 1.0  # about what a point pays
        spread = min(float(np.ptp(prices, axis=1).max()), settings.HEADROOM * self.level)
        self.penalty = self.penalty or settings.PENALTY_GROWTH * (self.level + spread)
        self.aggregates = aggregated(costs, labels, prices, by_type=self.state.dealt is not None)

    def _priced(self, flow: Flow) -> _Priced:
        table, people = self.costs.table, self.costs.people
        prices, constant = self.limits.priced(flow.multipliers)
        others, margins = pricing.best_moves(table, people.strata, people.shares, prices, self.labels)
        staying = self.regret + constant + float((prices.T * self.counts).sum())
        return _Priced(prices, others, margins, staying + people.weigh(np.minimum(margins, 0)))

    def _record(self, flow: Flow, priced: _Priced) -> None:
        """Keep the program's counts, and its bound if that is the best so far."""
        met = flow.excess <= settings.ROWS_MET
        self.state = self.state._replace(counts=flow.counts, value=self.regret + flow.change, met=met)
        if flow.moved is not None:
            dealt = self.aggregates.dealt(flow.moved, self.costs.people.weights, priced.margins)
            self.state = self.state._replace(dealt=dealt)
        if priced.bound > self.state.bound:
            self.state = self.state._replace(bound=priced.bound, multipliers=flow.multipliers)

    def _is_within(self, gap: float, flow: Flow) -> bool:
        value = self.state.value
        return gap == np.inf or value - self.state.bound <= gap * self.costs.scale(value) + 2 * flow.error

    def _raise_penalty_if_low(self, flow: Flow, bound: float) -> None:
        """It is too low if paying it is nearly the best there is."""
        gap = self.state.value + self.penalty * flow.excess - bound
        if gap <= settings.PENALTY_GAP * self.penalty * flow.excess:
            self.penalty *= settings.PENALTY_GROWTH

    def _rescale(self) -> bool:
        """Move the level to the program's value if the two are far apart. Returns whether they were."""
        reached = self.costs.scale(self.state.value) / self.costs.people.total
        if not reached > 0 or 1 / settings.LEVEL_DRIFT < reached / self.level < settings.LEVEL_DRIFT:
            return False
        if self.state.met:
            self.penalty *= min(1, reached / self.level)
        else:
            self.penalty = max(self.penalty, settings.PENALTY_GROWTH * reached)
        self.level = reached
        return True

    def _should_start_afresh(self, flow: Flow) -> bool:
        """Whether the program moved so many that new aggregates will do better than finer ones."""
        if self.state.dealt is not None and not self.state.met:  # prices that are penalties would mislead
            return False
        has_moved_far = np.abs(flow.counts - self.counts).sum() > flow.counts.size
        return bool(has_moved_far and self.costs.table.size > settings.SMALL_TABLE)

    def _start_afresh(self, flow: Flow, prices: Floats) -> None:
        if self.state.dealt is not None:
            self._aggregate(self.state.dealt, prices)
        else:
            meet_counts(self.transport, self.costs.people, flow.counts)
            self._aggregate(self.transport.labels, self.transport.prices)

    def _split(self, priced: _Priced, unit: float) -> bool:
        """Split the aggregates whose members disagree. Returns whether there were any."""
        prices, others, margins, _ = priced
        finer = split(self.aggregates, self.costs, prices, others, margins, settings.EXACT_GAP * unit)
        self.aggregates = finer or self.aggregates
        return finer is not None


def _within_loads(costs: Costs, limits: Limits, transport: Transport) -> Relaxed:
    """The exact answer for a rule whose two rows are the least and the most load."""
    lower, upper = limits.load_range
    met = transport.meet(lower[:, None], np.maximum(lower, upper)[:, None], limits.rule.tolerance)
    prices, value = transport.prices[0] if met else transport.cut, transport.cost
    multipliers = np.maximum(np.column_stack([-prices, prices]), 0).ravel()
    if limits.multiplicity is not None:
        multipliers /= limits.multiplicity[0]
    return Relaxed(
        transport=transport,
        counts=transport.counts,
        value=value if met else np.inf,
        bound=value,
        multipliers=multipliers,
        met=met,
        is_exact=True,
        impossible=not met and _refutes(costs, limits, multipliers),
    )


def _solved(aggregates: Aggregates, limits: Limits, unit: float, penalty: float, gap: float) -> Flow | None:
    """`best_flow`'s answer, by the quicker solver. HiGHS also takes the programs that the other fails on."""
    rows = len(limits.limits) + limits.cells.size
    if (
        aggregates.shares is None
        and rows > settings.SMALL_PROGRAM
        and newton_work(limits) < settings.ROW_PAIR_WORK * rows**2
    ):
        coarse = max(unit, penalty * gap)  # a rough answer need not resolve costs far under the penalty
        flow = interior_flow(aggregates, limits, coarse, penalty, gap * unit / coarse)
        if flow is not None:
            return flow
    return best_flow(aggregates, limits, unit, penalty)


def _refutes(costs: Costs, limits: Limits, multipliers: Floats) -> bool:
    """Whether even the cheapest prices open to each point add up to more than the rows allow."""
    prices, allowed = limits.price_cap(multipliers)
    return costs.people.weigh(costs.least_prices(prices)) > allowed
