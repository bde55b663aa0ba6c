"""`rounding` for points that are one person each, under bounds on groups.

Whatever the counts, the transport's choice of points for them is optimal. So only the counts are searched.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.aggregation import Aggregates, single_points
from fairk._balance.assignment.costs import Assignment, Costs, meet_counts, moved_to
from fairk._balance.assignment.programs import best_whole_counts
from fairk._balance.assignment.relaxation import Relaxed
from fairk._balance.bounds.limits import Limits
from fairk._balance.bounds.rule import Reference, Rule
from fairk._balance.feasibility.counts import by_size, patience, sizes_near
from fairk._core.balance import pricing
from fairk._core.balance.rebalance import Rebalancer
from fairk._core.runtime.control import Run
from fairk._types import Array, Indices


def rounded(
    costs: Costs, rule: Rule, relaxed: Relaxed, incumbent: Assignment | None, run: Run, cheapest: bool
) -> Assignment | None:
    best, prices, labels = None, relaxed.transport.prices, relaxed.transport.labels
    dead_ends = min(patience(rule, costs.k), settings.PRICED_PATIENCE)
    for counts, boxes in _attempts(rule, relaxed.counts, incumbent):
        transport = moved_to(costs, counts, prices, labels, run)
        Rebalancer(rule, transport.counts, transport, run, boxes).repair(dead_ends)
        if not rule.allows(transport.counts):
            continue
        Rebalancer(rule, transport.counts, transport, run).descend()
        if best is None or transport.cost < best.regret:
            best = Assignment.of(transport)
        close = best.regret - relaxed.value <= settings.CLOSE_COST * costs.scale(best.regret)
        if close or not cheapest or boxes is not None or rule.reference is Reference.ONE:
            break
    if best is not None or incumbent is None:
        return best
    transport = moved_to(costs, incumbent.counts, prices, labels, run)
    if not rule.allows(transport.counts):
        return None
    Rebalancer(rule, transport.counts, transport, run).descend()
    return Assignment.of(transport)


def _attempts(
    rule: Rule, counts: Array, incumbent: Assignment | None
) -> Iterator[tuple[Array, Indices | None]]:
    """Counts from which to repair, each with any boxes (see `Rule.boxes`) that the repair should hold to.

    They are the fractional `counts`; those at the nearest sizes that fit the bounds; and the `incumbent`'s,
    dealt to the clusters in order of size.
    """
    yield counts, None
    targets = counts.sum(axis=1)
    if (shares := rule.on_shares()) is not None and (sizes := sizes_near(shares, targets)) is not None:
        average = rule.groups.type_sizes / rule.n
        yield np.maximum(counts + np.outer(sizes - targets, average), 0), shares.boxes(sizes)
    if incumbent is not None:
        matched = by_size(incumbent.counts, targets)
        yield matched, rule.boxes(matched.sum(axis=1)) if rule.reference is Reference.SIZE else None


def refined(costs: Costs, rule: Rule, bound: float, found: Assignment, run: Run) -> Assignment:
    if found.regret - bound <= settings.EXACT_GAP * costs.scale(found.regret):
        return found
    transport = moved_to(costs, found.counts, found.prices, found.labels, run)
    types = len(rule.groups.type_sizes)
    cells = costs.k * types
    if transport.cost - bound > settings.FINE_GAP * costs.scale(transport.cost):
        trial_work = cells * min(costs.k, 100) + 8 * types * len(rule.least)
        trials = min(
            settings.TRIALS + settings.TRIALS_PER_CELL * cells, settings.PERTURBATION_WORK // trial_work
        )
        Rebalancer(rule, transport.counts, transport, run).perturb(trials)
    small = costs.table.size <= settings.EXACT_TABLE and cells <= settings.EXACT_CELLS
    if small and transport.cost - bound > settings.EXACT_GAP * costs.scale(transport.cost):
        points = single_points(costs, transport.labels)
        points.routes[costs.table > transport.cost] = False  # of no use, and they would swamp the tolerances
        limits, unit = Limits.for_integers(rule, costs.k), transport.cost / rule.n or 1.0
        counts = best_whole_counts(points, limits, unit, settings.ROUNDING_NODES).counts
        if counts is not None and rule.allows(counts):
            other = costs.transport(transport.prices, transport.labels, run)
            if meet_counts(other, costs.people, counts) and other.cost < transport.cost:
                return Assignment.of(other)
    return Assignment.of(transport)


def any_assignment(costs: Costs, rule: Rule, relaxed: Relaxed, run: Run) -> tuple[Assignment | None, bool]:
    allowed = np.isfinite(costs.table)
    packed = np.packbits(allowed, axis=1)
    patterns = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)[1]
    keys = patterns * len(costs.people) + costs.people.strata
    if allowed[pricing.number_keys(keys)[1]].sum() > settings.MOST_ROUTES:
        return None, False
    aggregates = Aggregates.by(keys, costs, allowed.argmax(axis=1))
    aggregates.routes[:] = np.isfinite(aggregates.costs)
    limits = Limits.for_integers(rule, costs.k)
    counts, refuted, _ = best_whole_counts(aggregates, limits, np.inf, settings.ROUTE_NODES)
    if counts is None:
        return None, refuted
    transport = costs.transport(relaxed.transport.prices, None, run)
    if not (rule.allows(counts) and meet_counts(transport, costs.people, counts)):
        return None, False
    Rebalancer(rule, counts, transport, run).descend()
    return Assignment.of(transport), False
