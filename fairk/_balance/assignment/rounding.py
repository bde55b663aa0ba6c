"""From a fractional assignment to a whole one that meets the bounds exactly.

Rounding each count to a neighbour can break a bound, and repairing that without looking at cost can cost a
lot. So the counts are repaired by a local search that prices every step. Whatever the counts, the choice
of points for them is optimal; the choice of counts is a heuristic, except on small inputs.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.aggregation import Aggregates, single_points
from fairk._balance.assignment.costs import Costs, moved_to
from fairk._balance.assignment.programs import best_whole_counts
from fairk._balance.assignment.relaxation import Relaxed
from fairk._balance.bounds.limits import Limits
from fairk._balance.bounds.rule import Reference, Rule
from fairk._balance.feasibility.counts import patience, sizes_near
from fairk._core.balance import pricing
from fairk._core.balance.rebalance import Rebalancer
from fairk._core.balance.transport import Transport
from fairk._core.runtime.control import Run
from fairk._types import Array, Indices


def make_whole(
    costs: Costs, rule: Rule, relaxed: Relaxed, feasible: Indices, run: Run, *, cheapest: bool = True
) -> Transport | None:
    """A whole assignment near `relaxed` that meets the rule: the `cheapest` of a few, or else the first.

    The last attempt starts from the `feasible` counts, which meet the rule, so the answer is None only where
    pairs are forbidden.
    """
    best, prices, labels = None, relaxed.transport.prices, relaxed.transport.labels
    dead_ends = min(patience(rule, costs.k), settings.PRICED_PATIENCE)
    for counts, boxes in _attempts(rule, relaxed.counts, feasible):
        transport = moved_to(costs, counts, prices, labels, run)
        Rebalancer(rule, transport.counts, transport, run, boxes).repair(dead_ends)
        if not rule.allows(transport.counts):
            continue
        Rebalancer(rule, transport.counts, transport, run).descend()
        if best is None or transport.cost < best.cost:
            best = transport
        close = best.cost - relaxed.value <= settings.CLOSE_COST * costs.scale(best.cost)
        if close or not cheapest or boxes is not None or rule.reference is Reference.ONE:
            break
    return best


def _attempts(rule: Rule, counts: Array, feasible: Indices) -> Iterator[tuple[Array, Indices | None]]:
    """Counts from which to repair, each with any boxes (see `Rule.boxes`) that the repair should hold to.

    They are the fractional `counts`; those at the nearest sizes that fit the bounds; and the `feasible` ones,
    dealt to the clusters in order of size.
    """
    yield counts, None
    targets = counts.sum(axis=1)
    if (shares := rule.on_shares()) is not None and (sizes := sizes_near(shares, targets)) is not None:
        average = rule.groups.type_sizes / rule.n
        yield np.maximum(counts + np.outer(sizes - targets, average), 0), shares.boxes(sizes)
    matched = np.empty_like(feasible)
    matched[np.argsort(targets, kind="stable")] = feasible[np.argsort(feasible.sum(axis=1), kind="stable")]
    yield matched, rule.boxes(matched.sum(axis=1)) if rule.reference is Reference.SIZE else None


def refined(costs: Costs, rule: Rule, bound: float, transport: Transport, run: Run) -> Transport:
    """A whole assignment no costlier than `transport`, which meets the rule and may be changed.

    While its regret is over the lower `bound`, the counts are perturbed and, if few, solved for exactly.
    """
    types = len(rule.groups.type_sizes)
    cells = costs.k * types
    if transport.cost - bound > settings.FINE_GAP * costs.scale(transport.cost):
        trial_work = cells * min(costs.k, 100) + 8 * types * len(rule.lower)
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
            other = Transport(costs.table, costs.types, transport.prices, transport.labels, run)
            if other.meet(counts) and other.cost < transport.cost:
                return other
    return transport


def any_assignment(costs: Costs, rule: Rule, relaxed: Relaxed, run: Run) -> tuple[Transport | None, bool]:
    """A whole assignment that avoids the forbidden pairs, or None; and whether it is proved that none does.

    It solves an integer program over the sets of points that may join the same clusters, if those are few.
    """
    allowed = np.isfinite(costs.table)
    packed = np.packbits(allowed, axis=1)
    patterns = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)[1]
    keys = patterns * len(costs.types) + costs.types
    if allowed[pricing.number_keys(keys)[1]].sum() > settings.MOST_ROUTES:
        return None, False
    aggregates = Aggregates.by(keys, costs, allowed.argmax(axis=1))
    aggregates.routes[:] = np.isfinite(aggregates.costs)
    limits = Limits.for_integers(rule, costs.k)
    counts, refuted = best_whole_counts(aggregates, limits, np.inf, settings.ROUTE_NODES)
    if counts is None:
        return None, refuted
    transport = Transport(costs.table, costs.types, relaxed.transport.prices, None, run)
    if not (rule.allows(counts) and transport.meet(counts)):
        return None, False
    Rebalancer(rule, counts, transport, run).descend()
    return transport, False
