"""The final assignment to given centres, with its lower bound, for each objective."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment import scaling
from fairk._balance.assignment.assigner import Assigner, Assignment
from fairk._balance.assignment.bottleneck import ReachSearch
from fairk._balance.assignment.costs import HEADROOM, assigned_in, nearest_of
from fairk._balance.assignment.relaxation import Relaxed, relax
from fairk._balance.assignment.rounding import make_whole, refine
from fairk._objectives import MEANS, Objective
from fairk._types import Floats

CLOSE_REACH = 1e-3  # the share of the largest distance that is not worth another search, past SMALL_REACH
SMALL_REACH = 20_000  # points × clusters


class Outcome(NamedTuple):
    """With no `assignment`, `proved` says that the unreachable pairs leave none."""

    assignment: Assignment | None
    bound: float = np.inf  # on the fractional cost
    proved: bool = False


def best_assignment(
    assigner: Assigner, distances: Floats, objective: Objective, near: Assignment | None = None
) -> Outcome:
    """The cheapest assignment found for (k, n) distances, in which every point reaches some centre.

    `near` is an assignment to similar centres, from which to start.
    """
    nearest = nearest_of(distances)
    counts = assigner.rule.groups.count(nearest, assigner.k)
    if assigner.whole.allows(counts):
        assignment = Assignment(nearest, counts, np.zeros(counts.T.shape))
        return Outcome(assignment, objective.total(assigned_in(distances, nearest)))
    if not objective.is_sum:
        return _least_largest(assigner, distances, near)
    outcome = _least_sum(assigner, distances, objective, near)
    if outcome.assignment is None:
        return outcome
    return outcome._replace(
        assignment=with_small_costs_resolved(assigner, distances, objective, outcome.assignment)
    )


def fractional_bound(assigner: Assigner, distances: Floats, objective: Objective, near: Assignment) -> float:
    """The cost of the best fractional assignment, starting from the whole assignment `near`."""
    regrets = scaling.paid_regrets(distances, near.labels, objective)
    unit = scaling.fitting_unit(scaling.typical_distance(distances), regrets, objective)
    costs = assigner.costs(distances, unit, objective, near=near)
    relaxed = relax(costs, assigner.limits, assigner.start(costs, near))
    return _dual_bound(assigner, distances, unit, objective, relaxed, near)


def with_small_costs_resolved(
    assigner: Assigner,
    distances: Floats,
    objective: Objective,
    found: Assignment,
    radius: float = np.inf,
    *,
    thorough: bool = True,
) -> Assignment:
    """`found`, or a cheaper assignment if huge regrets that it must pay have hidden the others.

    Each pass holds one more tier of huge regrets, from the top down. `thorough` is as for `_solve`.
    """
    huge, typical = np.inf, scaling.typical_positive(distances.min(axis=0))
    for _ in range(settings.MOST_RESCALINGS):
        regrets = scaling.paid_regrets(distances, found.labels, objective)
        lower = scaling.least_swamping(regrets[regrets < huge], typical, objective)
        if lower is None:
            break
        huge = lower
        held = scaling.with_huge_held(distances, found.labels, huge, objective)
        held[distances > radius] = np.inf
        near = found._replace(prices=np.zeros_like(found.prices))
        outcome = _least_sum(assigner, held, objective, near, np.inf, gap=1e-6, thorough=thorough)
        found = outcome.assignment or found
    return found


def _least_sum(
    assigner: Assigner,
    distances: Floats,
    objective: Objective,
    near: Assignment | None,
    reach: float | None = None,
    *,
    gap: float = 1e-3,
    thorough: bool = True,
) -> Outcome:
    """`_solve`, repeated from its own answer while that shows the costs to have been badly scaled."""
    unit = scaling.typical_distance(distances)
    for _ in range(settings.MOST_RESCALINGS):
        outcome, drowned = _solve(assigner, distances, unit, objective, near, reach, gap, thorough)
        if outcome.assignment is None:
            break
        regrets = scaling.paid_regrets(distances, outcome.assignment.labels, objective)
        fitting = scaling.fitting_unit(unit, regrets, objective)
        if not regrets.any() or (fitting == unit and not drowned):
            break
        unit, near = fitting, outcome.assignment._replace(prices=np.zeros_like(outcome.assignment.prices))
    return outcome


def _solve(
    assigner: Assigner,
    distances: Floats,
    unit: float,
    objective: Objective,
    near: Assignment | None,
    reach: float | None,
    gap: float,
    thorough: bool,
) -> tuple[Outcome, bool]:
    """With a `reach`, the sum only chooses among assignments within it, and its bound is not sought."""
    whole, run = assigner.whole, assigner.run
    costs = assigner.costs(distances, unit, objective, np.inf if reach is None else reach, near)
    transport = assigner.start(costs, near)
    kept = Assignment.of(transport) if whole.allows(transport.counts) else None
    cost = transport.cost
    if reach is None:
        relaxed = fractional = relax(costs, assigner.limits, transport)
        if not relaxed.impossible and not whole.allows(relaxed.counts):
            relaxed = relax(costs, assigner.whole_limits, transport, gap=1e-6)
    else:
        relaxed = relax(costs, assigner.whole_limits, transport, gap=gap)
    if relaxed.impossible:
        return Outcome(None, proved=True), False
    found = make_whole(costs, whole, relaxed, assigner.known, run)
    if kept is not None and (found is None or cost < found.cost):
        found = assigner.start(costs, kept)
    proved = False
    if thorough:
        found, proved = refine(costs, whole, relaxed, found, run)
    if found is None:
        return Outcome(None, proved=proved), False
    assignment, dearest = Assignment.of(found), found.prices.max()
    bound = _dual_bound(assigner, distances, unit, objective, fractional, assignment) if reach is None else 0
    return Outcome(assignment, bound), bool(
        100 * HEADROOM * costs.scale(found.cost) < min(dearest, costs.ceiling)
    )


def _dual_bound(
    assigner: Assigner,
    distances: Floats,
    unit: float,
    objective: Objective,
    relaxed: Relaxed,
    found: Assignment,
) -> float:
    """The bound that the multipliers prove, on the distances themselves rather than their float32 table.

    It allows for its own rounding, and for `found`, whose counts may be a rounding error past their bounds.
    """
    rule, nearest = assigner.rule, distances.min(axis=0)
    prices, constant = assigner.limits.priced(relaxed.multipliers)
    least = np.full(rule.n, np.inf)
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        for row, price in zip(distances, prices.T, strict=True):
            regrets = (row - nearest) / unit
            if objective.squared:
                np.multiply(regrets, (row + nearest) / unit, out=regrets, where=regrets > 0)
            np.minimum(least, regrets + price[rule.groups.types], out=least)
    past = max(0.0, float(rule.misses(rule.groups.tally(found.counts)).max()) - rule.slack)
    allowance = float(relaxed.multipliers.sum()) * (past + 1e-15 * rule.n)
    regret = max(0.0, float(least.sum()) + constant - allowance)
    return objective.total(nearest) + regret * unit * (unit if objective.squared else 1)


def _least_largest(assigner: Assigner, distances: Floats, near: Assignment | None) -> Outcome:
    """The least reach found for whole points; within it, the least sum of squares."""
    if near is None:
        loose = _least_sum(assigner, distances, MEANS, None, np.inf)
        if loose.assignment is None:
            return loose
        near = loose.assignment
    search = ReachSearch(assigner, distances, near)
    bound = search.fractional_reach()
    near = search.tighten(0 if distances.size <= SMALL_REACH else CLOSE_REACH)
    near = _least_sum(assigner, distances, MEANS, near, search.reach).assignment or near
    return Outcome(with_small_costs_resolved(assigner, distances, MEANS, near, search.reach), bound)
