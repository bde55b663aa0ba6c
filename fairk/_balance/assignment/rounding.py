"""From a fractional assignment to a whole one that meets the bounds exactly.

Rounding each count to a neighbour can break a bound, and mending that without looking at cost can be very
dear. So the counts are mended by a local search that prices every step. Whatever counts come out, the choice
of points for them is optimal; the choice of counts is a heuristic, except on small inputs.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fairk._balance.assignment.aggregation import single_points
from fairk._balance.assignment.costs import Costs, moved_to
from fairk._balance.assignment.model import Bundles, Limits
from fairk._balance.assignment.programs import best_whole_flow
from fairk._balance.assignment.relaxation import Relaxed
from fairk._balance.bounds.rule import Rule
from fairk._balance.feasibility.counts import patience, sizes_near
from fairk._core.balance import pricing
from fairk._core.balance.rebalance import Rebalancer
from fairk._core.balance.transport import Transport
from fairk._core.runtime.control import Run
from fairk._types import Array, Indices

CLOSE = 1e-3  # a cost within this share of the fractional one is not worth another attempt
EXACT_TABLE, EXACT_CELLS = 600, 40  # points × clusters and clusters × types, for solving the program whole
MOST_ROUTES = 5000  # in the program that decides whether forbidden pairs leave any assignment
PRICED_PATIENCE = 1500  # dead ends; each costs shortest paths, and a repair that takes more seldom ends well
NODES = 500
SHAKE_WORK = 10**7  # about the number of arcs that shaking may look at


class Rounded(NamedTuple):
    """With no `transport`, `proved` says that no whole assignment exists."""

    transport: Transport | None
    proved: bool = False


def make_whole(
    costs: Costs, rule: Rule, relaxed: Relaxed, known: Indices, run: Run, *, cheapest: bool = True
) -> Transport | None:
    """The cheapest of a few attempts, or else the first.

    `known` counts meet the rule, so only forbidden pairs can fail it.
    """
    best, prices, labels = None, relaxed.transport.prices, relaxed.transport.labels
    dead_ends = min(patience(rule, costs.k), PRICED_PATIENCE)
    for counts, boxes in _attempts(rule, relaxed.counts, known):
        transport = moved_to(costs, counts, prices, labels, run)
        Rebalancer(rule, transport.counts, transport, run, boxes).repair(dead_ends)
        if not rule.allows(transport.counts):
            continue
        Rebalancer(rule, transport.counts, transport, run).descend()
        if best is None or transport.cost < best.cost:
            best = transport
        close = best.cost - relaxed.value <= CLOSE * costs.scale(best.cost)
        if close or not cheapest or boxes is not None or rule.scale == "one":
            break
    return best


def _attempts(rule: Rule, counts: Array, known: Indices) -> Iterator[tuple[Array, Indices | None]]:
    """Counts to start from, and any boxes to hold them to."""
    yield counts, None
    targets = counts.sum(axis=1)
    if (shares := rule.on_shares()) is not None and (sizes := sizes_near(shares, targets)) is not None:
        average = rule.groups.type_sizes / rule.n
        yield np.maximum(counts + np.outer(sizes - targets, average), 0), shares.boxes(sizes)
    matched = np.empty_like(known)
    matched[np.argsort(targets, kind="stable")] = known[np.argsort(known.sum(axis=1), kind="stable")]
    yield matched, rule.boxes(matched.sum(axis=1)) if rule.scale == "size" else None


def refine(costs: Costs, rule: Rule, relaxed: Relaxed, transport: Transport | None, run: Run) -> Rounded:
    """Spend more on a final answer, or on finding one at all."""
    if transport is None:
        transport, proved = any_assignment(costs, rule, relaxed, run)
        if transport is None:
            return Rounded(None, proved)
    cells = relaxed.counts.size
    if transport.cost - relaxed.bound > 1e-6 * costs.scale(transport.cost):
        trial_work = cells * min(costs.k, 100) + 8 * relaxed.counts.shape[1] * len(rule.lower)
        Rebalancer(rule, transport.counts, transport, run).shake(
            min(200 + 20 * cells, SHAKE_WORK // trial_work)
        )
    small = costs.table.size <= EXACT_TABLE and cells <= EXACT_CELLS
    if small and transport.cost - relaxed.bound > 1e-9 * costs.scale(transport.cost):
        unit = transport.cost / rule.n or 1.0
        points = single_points(costs, transport.labels)
        points.routes[costs.table > transport.cost] = False  # of no use, and they would swamp the tolerances
        counts, _ = best_whole_flow(points, Limits.for_integers(rule, costs.k), unit, NODES)
        if counts is not None and rule.allows(counts):
            other = Transport(costs.table, costs.types, transport.prices, transport.labels, run)
            if other.meet(counts) and other.cost < transport.cost:
                return Rounded(other)
    return Rounded(transport)


def any_assignment(costs: Costs, rule: Rule, relaxed: Relaxed, run: Run) -> Rounded:
    """Decide whether the forbidden pairs leave a whole assignment, if the integer program is small."""
    allowed = np.isfinite(costs.table)
    packed = np.packbits(allowed, axis=1)
    patterns = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)[1]
    keys = patterns * len(costs.types) + costs.types
    if allowed[pricing.number_keys(keys)[1]].sum() > MOST_ROUTES:
        return Rounded(None)
    bundles = Bundles.by(keys, costs.table, costs.types, allowed.argmax(axis=1))
    bundles.routes[:] = np.isfinite(bundles.costs)
    counts, proved = best_whole_flow(bundles, Limits.for_integers(rule, costs.k), np.inf, 4 * NODES)
    if counts is None:
        return Rounded(None, proved)
    transport = Transport(costs.table, costs.types, relaxed.transport.prices, None, run)
    if not (rule.allows(counts) and transport.meet(counts)):
        return Rounded(None)
    Rebalancer(rule, counts, transport, run).descend()
    return Rounded(transport)
