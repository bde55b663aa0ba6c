"""The refusal of bounds that could be met, if the points could reach every centre."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.assigner import Assigner
from fairk._balance.assignment.distances import Distances
from fairk._balance.assignment.final import best_assignment
from fairk._balance.assignment.relaxation import relax
from fairk._balance.assignment.scaling import typical_distance
from fairk._balance.bounds.rule import Rule
from fairk._balance.bounds.terms import Terms
from fairk._balance.feasibility.causes import amount
from fairk._balance.feasibility.loosening import rounded
from fairk._balance.feasibility.refusal import refusal
from fairk._core.runtime.control import Run
from fairk._input.ids import Ids
from fairk._objectives import MEDIAN, Objective
from fairk._objectives.problem import Problem
from fairk._results import ConstraintError, counted
from fairk._types import Indices


def unreached(ids: Ids, lost: Indices, whom: str, proved: bool) -> ConstraintError:
    """The refusal of points that cannot reach `whom`."""
    is_row = ids.are_positions
    which = f"row {ids.name(lost[0])} of X" if is_row else f"point {ids.name(lost[0])}"
    others = f" (nor can {ids.names(lost[1:])})" if len(lost) > 1 else ""
    return ConstraintError(
        f"{which} cannot reach {whom}{others}, and balance leaves nobody out. Give such points a "
        "weight of 0, or drop their rows, to balance the rest.",
        proved=proved,
    )


def unreached_by_choice(problem: Problem, lost: Indices, proved: bool) -> ConstraintError:
    """The refusal of points that the best centres found leave out, or that reach no candidate."""
    data = problem.data
    nearest = data.nearest(np.arange(data.n_candidates), problem.run)[1]
    if len(stranded := np.flatnonzero(nearest == np.inf)):
        return unreached(data.point_ids, stranded, "any candidate", proved=True)
    return unreached(data.point_ids, lost, f"any of the best {counted(problem.k, 'centre')} found", proved)


def out_of_reach(
    terms: Terms, rule: Rule, distances: Distances, centers: Ids, objective: Objective, proved: bool, run: Run
) -> ConstraintError:
    """The refusal for distances whose infinite entries left no way, though all points reach some centre."""
    cause = (
        _heavy_point(terms, rule, distances)
        or _crowded_region(terms, rule, distances, centers, run)
        or _scarce_group(rule, distances, centers)
    )
    if terms.chooses_centers:
        cause = f"with the best centres found, {cause}"
    changes = [
        *_slack(terms, rule, distances, objective, run),
        "finite distances in place of the infinite ones",
    ]
    return refusal(terms, cause, changes, proved, " with every point at a centre that it can reach")


def _some(noun: str, ids: Ids, rows: Indices) -> str:
    return f"{noun}{'s' * (len(rows) > 1)} {ids.names(rows)}"


def _heavy_point(terms: Terms, rule: Rule, distances: Distances) -> str | None:
    weights, room = rule.people.weights, np.zeros(rule.n)
    for (_, row), most in zip(distances.rows(), rule.load_range(distances.k).upper, strict=True):
        np.maximum(room, np.where(row < np.inf, most, 0), out=room)
    point = int((weights - room).argmax())
    if weights[point] <= room[point] + rule.tolerance:
        return None
    name = terms.point_ids.name(point)
    holds = f"no centre within its reach holds more than {room[point]:,.10g}"
    return f"point {name} weighs {weights[point]:,.10g}, and {holds}"


def _crowded_region(terms: Terms, rule: Rule, distances: Distances, centers: Ids, run: Run) -> str | None:
    """Points that can reach too few seats, or centres that too few can reach: the transport's cut."""
    loads = replace(Rule.unbounded(rule.groups), loads=rule.loads, slack=rule.slack)
    assigner = Assigner(loads.for_solvers(), distances.k, terms.chooses_centers, run)
    limits = assigner.whole_limits
    costs, transport = assigner.begin(
        distances, typical_distance(distances), MEDIAN, limits, None, listings=1
    )
    if relax(costs, limits, transport).met:
        return None
    cut, (lower, upper) = transport.cut, limits.load_range.times(loads.unit)
    inside, region = np.flatnonzero(cut[transport.labels]), np.flatnonzero(cut)
    people, where = amount(rule, rule.people.weights[inside].sum()), _some("centre", centers, region)
    if cut.max() > 0:
        return (
            f"{_some('point', terms.point_ids, inside)} ({people} in all) can reach only {where}, "
            f"with room for {upper[region].sum():,.10g}"
        )
    return f"{where} must have at least {lower[region].sum():,.10g} in all, with only {people} within reach"


def _scarce_group(rule: Rule, distances: Distances, centers: Ids) -> str:
    """The group that some centre can draw on least, or with one group, that points are kept whole."""
    groups = rule.groups
    if not rule.bounds_groups:
        return "the points, each kept whole, do not fit the centres that they can reach"
    tally = np.vstack([groups.tally_of(np.where(row < np.inf, 0, -1), 1) for _, row in distances.rows()])
    shares = np.divide(tally, groups.sizes, out=np.ones(tally.shape), where=groups.sizes > 0)
    center, group = map(int, np.unravel_index(shares.argmin(), tally.shape))
    return (
        f"centre {centers.name(center)}, for one, is within reach of {tally[center, group]:,.10g} of the "
        f"{groups.sizes[group]:,.10g} in {groups.name(group)}"
    )


def _slack(terms: Terms, rule: Rule, distances: Distances, objective: Objective, run: Run) -> list[str]:
    """A slack with which these centres are found to work: at most what the nearest centres need."""

    def works(slack: float) -> bool:
        assigner = Assigner(rule.with_slack(slack).for_solvers(), distances.k, terms.chooses_centers, run)
        if assigner.feasible is None:
            return False
        return best_assignment(assigner, distances, objective, bounded=False).assignment is not None

    nearest = rule.groups.tally_of(distances.nearest_centers(), distances.k)
    low, high = terms.slack, rounded(float(rule.misses(nearest).max()), True, 2)
    if high <= low or not works(high):
        return []
    for _ in range(settings.SLACK_BISECTIONS if distances.k * distances.n <= settings.SLACK_PAIRS else 0):
        middle = rounded((low + high) / 2, True, 2)
        low, high = (low, middle) if middle == high or works(middle) else (middle, high)
    return [f"slack={high:.12g}"]
