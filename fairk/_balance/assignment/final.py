"""The final assignment to given centres, with its lower bound, for each objective."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fairk._balance.assignment.assigner import Assigner, Assignment
from fairk._balance.assignment.bottleneck import ReachSearch
from fairk._balance.assignment.costs import HEADROOM, cost_of_labels, nearest_of, typical
from fairk._balance.assignment.relaxation import Relaxed, relax
from fairk._balance.assignment.rounding import make_whole, refine
from fairk._types import Floats

CLOSE_REACH = 1e-3  # the share of the largest distance that is not worth another search, past SMALL_REACH
SMALL_REACH = 20_000  # points × clusters


class Outcome(NamedTuple):
    """With no `assignment`, `proved` says that the unreachable pairs leave none."""

    assignment: Assignment | None
    bound: float = np.inf  # on the fractional cost
    proved: bool = False


def best_assignment(
    assigner: Assigner, distances: Floats, objective: str, near: Assignment | None = None
) -> Outcome:
    """For (k, n) distances, in which every point reaches some centre."""
    nearest = nearest_of(distances)
    counts = assigner.rule.groups.count(nearest, assigner.k)
    if assigner.whole.allows(counts):
        assignment = Assignment(nearest, counts, np.zeros(counts.T.shape))
        return Outcome(assignment, cost_of_labels(distances, nearest, objective))
    if objective == "center":
        return _least_largest(assigner, distances, near)
    return _least_sum(assigner, distances, objective == "means", near)


def fractional_means(assigner: Assigner, distances: Floats, near: Assignment) -> float:
    """The sum of squares of the best fractional assignment."""
    unit = typical(distances)
    costs = assigner.costs(distances, unit, True, near=near)
    relaxed = relax(costs, assigner.limits, assigner.start(costs, near))
    return _exact_bound(assigner, distances, unit, True, relaxed)


def _least_sum(
    assigner: Assigner, distances: Floats, squared: bool, near: Assignment | None, reach: float | None = None
) -> Outcome:
    """With a `reach`, the sum only chooses among assignments within it, and its bound is not sought."""
    whole, run, unit = assigner.whole, assigner.run, typical(distances)
    costs = assigner.costs(distances, unit, squared, np.inf if reach is None else reach, near)
    transport = assigner.start(costs, near)
    kept = Assignment.of(transport) if whole.allows(transport.counts) else None
    cost = transport.cost
    if reach is None:
        relaxed = relax(costs, assigner.limits, transport)
        bound = _exact_bound(assigner, distances, unit, squared, relaxed)
        if not relaxed.impossible and not whole.allows(relaxed.counts):
            relaxed = relax(costs, assigner.whole_limits, transport, gap=1e-6)
    else:
        relaxed, bound = relax(costs, assigner.whole_limits, transport, gap=1e-3), 0.0
    if relaxed.impossible:
        return Outcome(None, proved=True)
    found = make_whole(costs, whole, relaxed, assigner.known, run)
    if kept is not None and (found is None or cost < found.cost):
        found = assigner.start(costs, kept)
    found, proved = refine(costs, whole, relaxed, found, run)
    if found is None:
        return Outcome(None, bound, proved)
    paid, dearest = found.cost + costs.offset, np.ptp(found.prices, axis=1).max()
    if 0 < 100 * HEADROOM * paid < min(dearest, costs.ceiling):
        # Huge entries set the prices, and may have drowned the small ones. This time they are lowered.
        return _least_sum(assigner, distances, squared, Assignment.of(found), reach)
    return Outcome(Assignment.of(found), bound, proved)


def _exact_bound(
    assigner: Assigner, distances: Floats, unit: float, squared: bool, relaxed: Relaxed
) -> float:
    """The dual bound once more, on the distances themselves rather than their float32 table."""
    prices, constant = assigner.limits.priced(relaxed.multipliers)
    types = assigner.rule.groups.types
    least = np.full(len(types), np.inf)
    with np.errstate(over="ignore"):
        for row, price in zip(distances, prices.T, strict=True):
            np.minimum(least, (np.square(row / unit) if squared else row / unit) + price[types], out=least)
    nearest = cost_of_labels(distances.min(axis=0)[None], 0 * types, "means" if squared else "median")
    return max(nearest, (float(least.sum()) + constant) * unit * (unit if squared else 1))


def _least_largest(assigner: Assigner, distances: Floats, near: Assignment | None) -> Outcome:
    """The least reach found for whole points; within it, the least sum of squares."""
    if near is None:
        loose = _least_sum(assigner, distances, True, None, np.inf)
        if loose.assignment is None:
            return loose
        near = loose.assignment
    search = ReachSearch(assigner, distances, near)
    bound = search.fractional_reach()
    near = search.tighten(0 if distances.size <= SMALL_REACH else CLOSE_REACH)
    return Outcome(_least_sum(assigner, distances, True, near, search.reach).assignment or near, bound)
