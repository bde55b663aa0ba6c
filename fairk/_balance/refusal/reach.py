"""Why some centres leave no way within reach, in words."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fairk._balance.assignment.assigner import Assigner
from fairk._balance.assignment.distances import Distances
from fairk._balance.assignment.relaxation import relax
from fairk._balance.assignment.scaling import typical_distance
from fairk._balance.bounds.rule import Rule
from fairk._balance.bounds.terms import Terms
from fairk._balance.refusal.causes import amount
from fairk._core.runtime.control import Run
from fairk._input.ids import Ids
from fairk._objectives.k_medoids import MEDIAN
from fairk._types import Indices


def cannot_reach(ids: Ids, lost: Indices, whom: str) -> str:
    which = f"row {ids.name(lost[0])} of X" if ids.are_positions else f"point {ids.name(lost[0])}"
    others = f" (nor can {ids.names(lost[1:])})" if len(lost) > 1 else ""
    return f"{which} cannot reach {whom}{others}"


def _some(noun: str, ids: Ids, rows: Indices) -> str:
    return f"{noun}{'s' * (len(rows) > 1)} {ids.names(rows)}"


def heavy_point(terms: Terms, rule: Rule, distances: Distances) -> str | None:
    """A point that outweighs every centre within its reach, if there is one."""
    weights, room = rule.people.weights, np.zeros(rule.n)
    for (_, row), most in zip(distances.rows(), rule.load_range(distances.k).upper, strict=True):
        np.maximum(room, np.where(row < np.inf, most, 0), out=room)
    point = int((weights - room).argmax())
    if weights[point] <= room[point] + rule.tolerance:
        return None
    name = terms.point_ids.name(point)
    holds = f"no centre within its reach holds more than {room[point]:,.10g}"
    return f"point {name} weighs {weights[point]:,.10g}, and {holds}"


def crowded_centers(
    terms: Terms, rule: Rule, distances: Distances, centers: Ids, occupied: bool, run: Run
) -> str | None:
    """Points that can reach too few seats, or centres that too few can reach: the transport's cut."""
    loads = replace(Rule.unbounded(rule.groups), loads=rule.loads, slack=rule.slack)
    assigner = Assigner(loads.for_solvers(), distances.k, occupied, run)
    limits = assigner.whole_limits
    costs, transport = assigner.begin(
        distances, typical_distance(distances), MEDIAN, limits, None, listings=1
    )
    if not relax(costs, limits, transport).impossible:
        return None
    cut, (lower, upper) = transport.cut, limits.load_range.times(loads.unit)
    inside, crowded = np.flatnonzero(cut[transport.labels]), np.flatnonzero(cut)
    people, where = amount(rule, rule.people.weights[inside].sum()), _some("centre", centers, crowded)
    if cut.max() > 0:
        return (
            f"{_some('point', terms.point_ids, inside)} ({people} in all) can reach only {where}, "
            f"with room for {upper[crowded].sum():,.10g}"
        )
    return f"{where} must have at least {lower[crowded].sum():,.10g} in all, with only {people} within reach"


def scarce_group(rule: Rule, distances: Distances, centers: Ids) -> str:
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
