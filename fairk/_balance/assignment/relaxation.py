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
    counting up to three that are repeated at a better scale.
    """
    if not limits.rule.bounds_groups:
        return _within_loads(costs, limits, transport)
    people, labels = costs.people, transport.labels
    state = Relaxed(
        transport=transport,
        counts=people.count(labels, costs.k).astype(float),
        value=np.inf,
        bound=0.0,
        multipliers=np.zeros(len(limits.limits)),
        met=False,
    )
    n, fresh, penalty = people.total, True, 0.0
    prices = transport.prices
    for round_ in range(min(rounds + 3, settings.MOST_ROUNDS)):
        if fresh:
            start, before = costs.regret(labels), people.count(labels, costs.k)
            level = (start + costs.baseline) / n or 1.0  # about what a point pays
            spread = min(float(np.ptp(prices, axis=1).max()), settings.HEADROOM * level)
            penalty = penalty or settings.PENALTY_GROWTH * (level + spread)
            aggregates = aggregated(costs, labels, prices, by_type=state.dealt is not None)
        unit = max(level, penalty / settings.COST_RANGE)
        flow = _solved(aggregates, limits, unit, penalty, min(gap / 4, settings.STEP_GAP))
        if flow is None:
            break

        prices, constant = limits.priced(flow.multipliers)
        others, margins = pricing.best_moves(costs.table, people.strata, people.shares, prices, labels)
        bound = start + constant + float((prices.T * before).sum()) + people.weigh(np.minimum(margins, 0))
        value = start + flow.change
        state = state._replace(counts=flow.counts, value=value, met=flow.excess <= settings.ROWS_MET)
        if flow.moved is not None:
            state = state._replace(dealt=aggregates.dealt(flow.moved, people.weights, margins))
        if bound > state.bound:
            state = state._replace(bound=bound, multipliers=flow.multipliers)
        if state.met:
            if gap == np.inf or value - state.bound <= gap * costs.scale(value) + 2 * flow.error:
                break
        elif _refutes(costs, limits, flow.multipliers):
            return state._replace(multipliers=flow.multipliers, impossible=True)
        elif value + penalty * flow.excess - bound <= settings.PENALTY_GAP * penalty * flow.excess:
            penalty *= settings.PENALTY_GROWTH  # paying it is nearly the best there is, so it is too low

        reached = costs.scale(value) / n
        if reached > 0 and not 1 / settings.LEVEL_DRIFT < reached / level < settings.LEVEL_DRIFT:
            if state.met:
                penalty *= min(1, reached / level)
            else:
                penalty = max(penalty, settings.PENALTY_GROWTH * reached)
            level, fresh = reached, False
            continue
        if round_ + 1 >= rounds:
            break
        moved_far = np.abs(flow.counts - before).sum() > flow.counts.size
        fresh = moved_far and round_ < settings.FRESH_ROUNDS and costs.table.size > settings.SMALL_TABLE
        fresh = fresh and (state.met or state.dealt is None)  # prices that are penalties would mislead
        if fresh and state.dealt is not None:
            labels = state.dealt
        elif fresh:
            meet_counts(transport, people, flow.counts)
            labels, prices = transport.labels, transport.prices
        elif finer := split(aggregates, costs, prices, others, margins, settings.EXACT_GAP * unit):
            aggregates = finer
        elif state.met or penalty > settings.COST_RANGE**2 * settings.LARGEST_ENTRY:
            break
    return state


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
