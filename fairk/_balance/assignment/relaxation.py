"""The best fractional assignment, without a variable for every point and cluster.

A linear program over bundles of points gives new counts and prices. Its value is that of a real assignment,
and its prices give a lower bound over all points, so when the two meet the optimum is proved. Until they do,
the bundles whose members disagree are split.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fairk._balance.assignment.aggregation import SMALL_TABLE, bundles_near, split
from fairk._balance.assignment.costs import LARGEST_ENTRY, Costs
from fairk._balance.assignment.interior import interior_flow, step_work
from fairk._balance.assignment.model import DEAREST, Bundles, Flow, Limits
from fairk._balance.assignment.programs import best_flow
from fairk._balance.feasibility.counts import whole_counts
from fairk._core.balance import pricing
from fairk._core.balance.transport import Transport
from fairk._types import Floats

GAP = 1e-9  # between value and bound, as a share of the cost
MET = 1e-7  # people; HiGHS meets rows to this
SMALL_PROGRAM = 900  # rows, up to which HiGHS is the quicker solver
ROW_PAIR_WORK = 50  # past that its time is about rows² × this much arithmetic in each interior step
RESTARTS = 8  # rounds that bundle afresh; later ones only split, which must end
MOST_ROUNDS = 200


class Relaxed(NamedTuple):
    """Where the search ended. `transport` is near `counts`; the optimum is from `bound` to `value`."""

    transport: Transport
    counts: Floats
    value: float
    bound: float
    multipliers: Floats
    met: bool
    impossible: bool = False  # proved, by `multipliers`


def relax(
    costs: Costs, limits: Limits, transport: Transport, *, gap: float = GAP, rounds: int = MOST_ROUNDS
) -> Relaxed:
    """Move `transport` on until the rows are met and the value is within `gap` of the bound."""
    state = Relaxed(
        transport, transport.counts.astype(float), np.inf, 0.0, np.zeros(len(limits.limits)), False
    )
    fresh, penalty = True, 0.0
    for round_ in range(min(rounds + 3, MOST_ROUNDS)):
        if fresh:
            labels, start, prices = transport.labels, transport.cost, transport.prices
            level = (start + costs.baseline) / len(labels) or 1.0
            penalty = penalty or 100 * (level + min(float(np.ptp(prices, axis=1).max()), 1e4 * level))
            bundles = bundles_near(costs, labels, prices)
        unit = max(level, penalty / DEAREST)  # costs are scaled to suit the solver's tolerances
        flow = _solved(bundles, limits, unit, penalty, min(gap / 4, 1e-4))
        if flow is None:
            break
        prices, constant = limits.priced(flow.multipliers)
        others, margins = pricing.best_moves(costs.table, costs.types, prices, labels)
        bound = start + constant + float((prices.T * transport.counts).sum() + np.minimum(margins, 0).sum())
        value = start + flow.change
        state = state._replace(counts=flow.counts, value=value, met=flow.excess <= MET)
        if bound > state.bound:
            state = state._replace(bound=bound, multipliers=flow.multipliers)
        if state.met and (gap == np.inf or value - state.bound <= gap * costs.scale(value) + 2 * flow.error):
            break
        if not state.met and _refutes(costs, limits, flow.multipliers):
            return state._replace(multipliers=flow.multipliers, impossible=True)
        if not state.met and value + penalty * flow.excess - bound <= 0.1 * penalty * flow.excess:
            penalty *= 100  # paying the penalty is nearly the best there is, so it is too low
        travel = np.abs(flow.counts - transport.counts).sum()
        fresh = round_ < RESTARTS and travel > flow.counts.size and costs.table.size > SMALL_TABLE
        reached = costs.scale(value) / len(labels)
        if reached > 0 and not 1e-3 < reached / level < 1e3:  # solve again, at the right scale
            penalty = penalty * min(1, reached / level) if state.met else max(penalty, 100 * reached)
            level, fresh = reached, False
        elif round_ + 1 >= rounds:
            break
        elif fresh:
            transport.meet(whole_counts(flow.counts, np.bincount(costs.types)))
        elif (finer := split(bundles, costs, labels, prices, others, margins, 1e-9 * unit)) is not None:
            bundles = finer
        elif state.met or penalty > 1e20 * LARGEST_ENTRY:
            break
    return state


def _solved(bundles: Bundles, limits: Limits, unit: float, penalty: float, gap: float) -> Flow | None:
    """By the quicker solver. HiGHS also takes programs whose costs span too wide a range for the other."""
    rows = len(limits.limits) + limits.cells.size
    if rows > SMALL_PROGRAM and step_work(limits) < ROW_PAIR_WORK * rows**2:
        coarse = max(unit, penalty * gap)  # a rough answer need not resolve costs far under the penalty
        flow = interior_flow(bundles, limits, coarse, penalty, gap * unit / coarse)
        if flow is not None:
            return flow
    return best_flow(bundles, limits, unit, penalty)


def _refutes(costs: Costs, limits: Limits, multipliers: Floats) -> bool:
    """Whether even the cheapest prices open to each point add up to more than the rows allow."""
    prices, allowed = limits.price_cap(multipliers)
    return pricing.least_price(costs.table, costs.types, prices) > allowed
