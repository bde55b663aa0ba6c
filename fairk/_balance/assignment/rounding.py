"""From a fractional assignment to a whole one that meets the bounds exactly.

Rounding each count to a neighbour can break a bound, and repairing that without looking at cost can cost a
lot. So a local search prices every step. Its steps are counts where points of one type are interchangeable,
and else the points themselves. It is a heuristic, except on small inputs.
"""

from __future__ import annotations

from fairk._balance.assignment import whole_counts, whole_points
from fairk._balance.assignment.costs import Assignment, Costs
from fairk._balance.assignment.relaxation import Relaxed
from fairk._balance.bounds.limits import Limits
from fairk._core.runtime.control import Run


def make_whole(
    costs: Costs,
    limits: Limits,
    relaxed: Relaxed,
    incumbent: Assignment | None,
    run: Run,
    *,
    cheapest: bool = True,
) -> Assignment | None:
    """A whole assignment near `relaxed` that meets the limits: the `cheapest` of a few, or else the first.

    The last attempt starts from the `incumbent`, which meets them, so with one the answer is None only where
    pairs are forbidden.
    """
    if limits.rule.is_by_count:
        return whole_counts.rounded(costs, limits.rule, relaxed, incumbent, run, cheapest)
    return whole_points.rounded(costs, limits, relaxed, incumbent, run)


def refined(costs: Costs, limits: Limits, relaxed: Relaxed, found: Assignment, run: Run) -> Assignment:
    """A whole assignment no costlier than `found`: it is perturbed and, if small, solved for exactly."""
    if limits.rule.is_by_count:
        return whole_counts.refined(costs, limits.rule, relaxed.bound, found, run)
    return whole_points.refined(costs, limits, relaxed, found, run)


def any_assignment(
    costs: Costs, limits: Limits, relaxed: Relaxed, run: Run
) -> tuple[Assignment | None, bool]:
    """A whole assignment that avoids the forbidden pairs, or None; and whether it is proved that none does.

    It solves an integer program over the sets of like points that may join the same clusters, if those are
    few.
    """
    if limits.rule.is_by_count:
        return whole_counts.any_assignment(costs, limits.rule, relaxed, run)
    return whole_points.any_assignment(costs, limits, relaxed)
