"""The final assignment to given centres, with its lower bound, for each objective."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment import scaling
from fairk._balance.assignment.assigner import Assigner
from fairk._balance.assignment.bottleneck import RadiusSearch
from fairk._balance.assignment.costs import Assignment
from fairk._balance.assignment.distances import Distances
from fairk._balance.assignment.relaxation import Relaxed, relax
from fairk._balance.assignment.rounding import Rounding
from fairk._balance.bounds.limits import Limits
from fairk._objectives.k_medoids import MEANS
from fairk._objectives.objective import Objective
from fairk._types import Floats


class Outcome(NamedTuple):
    """What a search for an assignment found. If it found none, `proved` says whether none exists."""

    assignment: Assignment | None
    bound: float | None = None  # on the cost of a fractional assignment, if it was sought
    proved: bool = False


def best_assignment(
    assigner: Assigner,
    distances: Distances,
    objective: Objective,
    warm: Assignment | None = None,
    bounded: bool = True,
) -> Outcome:
    """The cheapest assignment found for these distances.

    `warm` is a whole assignment to similar centres, from which to start. Without `bounded`, the lower
    bound may be left out.
    """
    people = assigner.rule.people
    if distances.nearest.max() == np.inf:
        return Outcome(None, proved=True)
    if warm is not None and distances.assigned(warm.labels).max() == np.inf:
        warm = None
    if assigner.whole_rule.accepts(nearest := distances.nearest_centers(), assigner.k):
        return Outcome(
            Assignment.at(people, nearest, assigner.k), objective.total(distances.nearest, people.masses)
        )
    if not objective.is_sum:
        return _least_radius(assigner, distances, warm)
    found, bound, proved = _LeastSum(assigner, distances, objective, bounded=bounded).solve(warm)
    if found is None:
        return Outcome(None, proved=proved)
    return Outcome(with_small_costs_resolved(assigner, distances, objective, found), bound)


def fractional_bound(
    assigner: Assigner, distances: Distances, objective: Objective, warm: Assignment
) -> float:
    """The cost of the best fractional assignment, starting from the whole assignment `warm`."""
    regrets = scaling.paid_regrets(distances, assigner.rule.people, warm.labels, objective)
    unit = scaling.fitting_unit(scaling.typical_distance(distances), regrets, objective)
    costs, transport = assigner.begin(distances, unit, objective, assigner.limits, warm)
    relaxed = relax(costs, assigner.limits, transport)
    return _dual_bound(assigner, distances, unit, objective, relaxed.multipliers, warm)


def with_small_costs_resolved(
    assigner: Assigner,
    distances: Distances,
    objective: Objective,
    found: Assignment,
    radius: float = np.inf,
    *,
    thorough: bool = True,
) -> Assignment:
    """`found`, or a cheaper assignment within `radius` if huge regrets that it pays have hidden the others.

    Each pass holds one more tier of huge regrets, from the top down. `thorough` is as for `_LeastSum`.
    """
    huge, typical, people = np.inf, scaling.typical_positive(distances.nearest), assigner.rule.people
    for _ in range(settings.MOST_RESCALINGS):
        regrets = scaling.paid_regrets(distances, people, found.labels, objective)
        lower = scaling.least_swamping(regrets[regrets < huge], typical, objective)
        if lower is None:
            break
        huge = lower
        held = scaling.with_huge_held(distances, people, found.labels, huge, objective, radius)
        outcome = _LeastSum(assigner, held, objective, thorough=thorough).solve(found.without_prices())
        found = outcome.assignment or found
    return found


def _least_radius(assigner: Assigner, distances: Distances, warm: Assignment | None) -> Outcome:
    """The least largest distance found for whole points; within it, a low sum of squares."""
    if warm is None:
        first = _LeastSum(assigner, distances, MEANS, gap=settings.ROUGH_GAP).solve(None)
        if first.assignment is None:
            return first
        warm = first.assignment
    search = RadiusSearch(assigner, distances, warm)
    bound = search.lower_bound()
    found = search.tighten(
        0 if distances.k * distances.n <= settings.EXACT_RADIUS_TABLE else settings.CLOSE_RADIUS
    )
    within = _LeastSum(assigner, distances, MEANS, radius=search.radius, gap=settings.ROUGH_GAP)
    found = within.solve(found).assignment or found
    return Outcome(with_small_costs_resolved(assigner, distances, MEANS, found, search.radius), bound)


@dataclass(frozen=True)
class _LeastSum:
    """The problem of a whole assignment with the least sum of costs."""

    assigner: Assigner
    distances: Distances
    objective: Objective
    radius: float = np.inf  # longer pairs are forbidden
    gap: float = settings.FINE_GAP  # of the relaxation that is rounded
    bounded: bool = False  # whether to prove a lower bound too
    thorough: bool = True  # whether to go on after rounding, with trials and integer programs

    def solve(self, warm: Assignment | None) -> Outcome:
        """Solve it, and again from the answer for as long as that shows the costs to be badly scaled."""
        unit = scaling.typical_distance(self.distances)
        for _ in range(settings.MOST_RESCALINGS):
            outcome, swamped = self._solve_in(unit, warm)
            if outcome.assignment is None:
                break
            regrets = scaling.paid_regrets(
                self.distances, self.assigner.rule.people, outcome.assignment.labels, self.objective
            )
            fitting = scaling.fitting_unit(unit, regrets, self.objective)
            if not regrets.any() or (fitting == unit and not swamped):
                break
            unit, warm = fitting, outcome.assignment.without_prices()
        return outcome

    def _solve_in(self, unit: float, warm: Assignment | None) -> tuple[Outcome, bool]:
        """Relax and round once. Also says whether huge entries set the prices, and so hid the small ones."""
        assigner, limits, found = self.assigner, self.assigner.whole_limits, None
        problem = self.distances, unit, self.objective
        for known in assigner.ways(warm):
            costs, transport = assigner.begin(*problem, limits, warm, radius=self.radius, kept=known.labels)
            # The program that gives the bound is rounded too, unless whole points have other rows to meet.
            relaxed = fractional = relax(costs, assigner.limits, transport) if self.bounded else None
            if relaxed is None or not (relaxed.impossible or _suits(relaxed, limits)):
                relaxed = relax(costs, limits, transport, gap=self.gap)
            if relaxed.impossible:
                return Outcome(None, proved=True), False
            rounding = Rounding(costs, limits, relaxed, assigner.run, known)
            if found := rounding.best() if self.thorough else rounding.quick(0):
                break
        else:
            verdict = assigner.verdict if assigner.verdict.refuted else rounding.within_reach()
            if not (
                found := (verdict.counts is not None and replace(rounding, known=verdict).best()) or None
            ):
                return Outcome(None, proved=verdict.refuted), False
        if known.labels is not None and (regret := costs.regret(known.labels)) < found.regret:
            found = found._replace(
                labels=known.labels, counts=costs.people.by_stratum(known.labels, costs.k), regret=regret
            )

        bound = None
        if fractional is not None:
            bound = _dual_bound(assigner, *problem, fractional.multipliers, found)
        swamped = settings.WIDEST_SPAN * costs.scale(found.regret) < min(
            np.abs(found.prices).max(), costs.ceiling
        )
        return Outcome(found, bound), bool(swamped)


def _suits(relaxed: Relaxed, limits: Limits) -> bool:
    """Whether a relaxation under looser limits has the rows of these, and meets them."""
    return len(relaxed.multipliers) == len(limits.limits) and limits.rule.allows(relaxed.counts)


def _dual_bound(
    assigner: Assigner,
    distances: Distances,
    unit: float,
    objective: Objective,
    multipliers: Floats,
    found: Assignment,
) -> float:
    """The lower bound that the multipliers prove, on the distances themselves and not their float32 table.

    It allows for its own rounding, and for `found`, whose counts may be a rounding error past their bounds.
    """
    rule, people, nearest = assigner.rule, assigner.rule.people, distances.nearest
    prices, constant = assigner.limits.priced(multipliers)
    least = np.full(rule.n, np.inf)
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        for center, row in distances.rows():
            regrets = (row - nearest) / unit
            if objective.squared:
                np.multiply(regrets, (row + nearest) / unit, out=regrets, where=regrets > 0)
            regrets += people.paying(prices[:, center])
            np.minimum(least, regrets, out=least)
    past = max(0.0, float(rule.misses(rule.groups.tally_of(found.labels, assigner.k)).max()) - rule.slack)
    allowance = float(multipliers.sum()) * (past + settings.SUM_ROUNDING * rule.total)
    regret = max(0.0, people.weigh(least) + constant - allowance)
    return objective.total(nearest, people.masses) + regret * unit * (unit if objective.squared else 1)
