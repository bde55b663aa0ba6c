"""The final assignment to given centres, with its lower bound, for each objective."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment import scaling
from fairk._balance.assignment.assigner import Assigner, Assignment
from fairk._balance.assignment.bottleneck import RadiusSearch
from fairk._balance.assignment.costs import assigned_in, nearest_of
from fairk._balance.assignment.relaxation import relax
from fairk._balance.assignment.rounding import any_assignment, make_whole, refined
from fairk._objectives import MEANS, Objective
from fairk._types import Floats


class Outcome(NamedTuple):
    """With no `assignment`, `proved` says that the unreachable pairs leave none."""

    assignment: Assignment | None
    bound: float | None = None  # on the cost of a fractional assignment, if it was sought
    proved: bool = False


def best_assignment(
    assigner: Assigner, distances: Floats, objective: Objective, warm: Assignment | None = None
) -> Outcome:
    """The cheapest assignment found for (k, n) distances, in which every point reaches some centre.

    `warm` is a whole assignment to similar centres, from which to start.
    """
    nearest = nearest_of(distances)
    counts = assigner.rule.groups.count(nearest, assigner.k)
    if assigner.whole_rule.allows(counts):
        assignment = Assignment(nearest, counts, np.zeros(counts.T.shape))
        return Outcome(assignment, objective.total(assigned_in(distances, nearest)))
    if not objective.is_sum:
        return _least_radius(assigner, distances, warm)
    outcome = _LeastSum(assigner, distances, objective, bounded=True).solve(warm)
    if outcome.assignment is None:
        return outcome
    return Outcome(
        with_small_costs_resolved(assigner, distances, objective, outcome.assignment), outcome.bound
    )


def fractional_bound(assigner: Assigner, distances: Floats, objective: Objective, warm: Assignment) -> float:
    """The cost of the best fractional assignment, starting from the whole assignment `warm`."""
    regrets = scaling.paid_regrets(distances, warm.labels, objective)
    unit = scaling.fitting_unit(scaling.typical_distance(distances), regrets, objective)
    costs = assigner.costs(distances, unit, objective, warm=warm)
    relaxed = relax(costs, assigner.limits, assigner.start(costs, warm))
    return _dual_bound(assigner, distances, unit, objective, relaxed.multipliers, warm)


def with_small_costs_resolved(
    assigner: Assigner,
    distances: Floats,
    objective: Objective,
    found: Assignment,
    radius: float = np.inf,
    *,
    thorough: bool = True,
) -> Assignment:
    """`found`, or a cheaper assignment within `radius` if huge regrets that it pays have hidden the others.

    Each pass holds one more tier of huge regrets, from the top down. `thorough` is as for `_LeastSum`.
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
        outcome = _LeastSum(assigner, held, objective, thorough=thorough).solve(found.without_prices())
        found = outcome.assignment or found
    return found


def _least_radius(assigner: Assigner, distances: Floats, warm: Assignment | None) -> Outcome:
    """The least largest distance found for whole points; within it, a low sum of squares."""
    if warm is None:
        first = _LeastSum(assigner, distances, MEANS, gap=settings.ROUGH_GAP).solve(None)
        if first.assignment is None:
            return first
        warm = first.assignment
    search = RadiusSearch(assigner, distances, warm)
    bound = search.lower_bound()
    found = search.tighten(0 if distances.size <= settings.EXACT_RADIUS_TABLE else settings.CLOSE_RADIUS)
    within = _LeastSum(assigner, distances, MEANS, radius=search.radius, gap=settings.ROUGH_GAP)
    found = within.solve(found).assignment or found
    return Outcome(with_small_costs_resolved(assigner, distances, MEANS, found, search.radius), bound)


@dataclass(frozen=True)
class _LeastSum:
    """The problem of a whole assignment with the least sum of costs."""

    assigner: Assigner
    distances: Floats
    objective: Objective
    radius: float = np.inf  # longer pairs are forbidden
    gap: float = settings.FINE_GAP  # of the relaxation that is rounded
    bounded: bool = False  # whether to prove a lower bound too
    thorough: bool = True  # whether to go on after rounding, with perturbation and integer programs

    def solve(self, warm: Assignment | None) -> Outcome:
        """Solve it, and again from the answer for as long as that shows the costs to be badly scaled."""
        unit = scaling.typical_distance(self.distances)
        for _ in range(settings.MOST_RESCALINGS):
            outcome, swamped = self._solve_in(unit, warm)
            if outcome.assignment is None:
                break
            regrets = scaling.paid_regrets(self.distances, outcome.assignment.labels, self.objective)
            fitting = scaling.fitting_unit(unit, regrets, self.objective)
            if not regrets.any() or (fitting == unit and not swamped):
                break
            unit, warm = fitting, outcome.assignment.without_prices()
        return outcome

    def _solve_in(self, unit: float, warm: Assignment | None) -> tuple[Outcome, bool]:
        """Relax and round once. Also says whether huge entries set the prices, and so hid the small ones."""
        assigner, rule, run = self.assigner, self.assigner.whole_rule, self.assigner.run
        costs = assigner.costs(self.distances, unit, self.objective, self.radius, warm)
        transport = assigner.start(costs, warm)
        kept, kept_cost = Assignment.of(transport) if rule.allows(transport.counts) else None, transport.cost
        relaxed = fractional = relax(costs, assigner.limits, transport) if self.bounded else None
        if relaxed is None or not (relaxed.impossible or rule.allows(relaxed.counts)):
            relaxed = relax(costs, assigner.whole_limits, transport, gap=self.gap)
        if relaxed.impossible:
            return Outcome(None, proved=True), False

        found, proved = make_whole(costs, rule, relaxed, assigner.feasible, run), False
        if kept is not None and (found is None or kept_cost < found.cost):
            found = assigner.start(costs, kept)
        if found is None and self.thorough:
            found, proved = any_assignment(costs, rule, relaxed, run)
        if found is None:
            return Outcome(None, proved=proved), False
        if self.thorough:
            found = refined(costs, rule, relaxed.bound, found, run)

        assignment, bound = Assignment.of(found), None
        if fractional is not None:
            bound = _dual_bound(
                assigner, self.distances, unit, self.objective, fractional.multipliers, assignment
            )
        swamped = settings.WIDEST_SPAN * costs.scale(found.cost) < min(found.prices.max(), costs.ceiling)
        return Outcome(assignment, bound), bool(swamped)


def _dual_bound(
    assigner: Assigner,
    distances: Floats,
    unit: float,
    objective: Objective,
    multipliers: Floats,
    found: Assignment,
) -> float:
    """The lower bound that the multipliers prove, on the distances themselves and not their float32 table.

    It allows for its own rounding, and for `found`, whose counts may be a rounding error past their bounds.
    """
    rule, nearest = assigner.rule, distances.min(axis=0)
    prices, constant = assigner.limits.priced(multipliers)
    least = np.full(rule.n, np.inf)
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        for row, price in zip(distances, prices.T, strict=True):
            regrets = (row - nearest) / unit
            if objective.squared:
                np.multiply(regrets, (row + nearest) / unit, out=regrets, where=regrets > 0)
            np.minimum(least, regrets + price[rule.groups.types], out=least)
    past = max(0.0, float(rule.misses(rule.groups.tally(found.counts)).max()) - rule.slack)
    allowance = float(multipliers.sum()) * (past + settings.SUM_ROUNDING * rule.n)
    regret = max(0.0, float(least.sum()) + constant - allowance)
    return objective.total(nearest) + regret * unit * (unit if objective.squared else 1)
