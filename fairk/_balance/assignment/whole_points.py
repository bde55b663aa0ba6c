"""`rounding` for points that differ in their people, or whose loads alone are bounded.

The fractional optimum splits few points: no more than there are tight rows. Each goes whole to one of its
clusters, and then points are exchanged along the routes of least reduced cost, the only ones that a cheap
assignment can use. If that finds no way to meet the rows, `filling` is tried, and then more routes.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.costs import Assignment, Costs
from fairk._balance.assignment.relaxation import Relaxed, relax
from fairk._balance.assignment.scaling import typical_positive
from fairk._balance.bounds.limits import Limits
from fairk._balance.bounds.rule import Range, Reference
from fairk._balance.feasibility.filling import can_fill, filled
from fairk._balance.feasibility.packing import Exchange, best_packing
from fairk._core.balance.shortlists import cheapest_routes
from fairk._core.runtime.control import Run
from fairk._types import Floats, Indices


def rounded(
    costs: Costs, limits: Limits, relaxed: Relaxed, incumbent: Assignment | None, run: Run
) -> Assignment | None:
    rule, k, labels = limits.rule, limits.k, relaxed.labels(costs)
    if rule.accepts(labels, k) and _is_close(costs, relaxed, found := _assignment(costs, relaxed, labels)):
        return found
    full = None
    for count in settings.EXCHANGE_ROUTES:
        exchange = _exchange(costs, limits, relaxed, labels, count, run)
        exchange.repair(settings.EXCHANGE_PATIENCE)
        if rule.accepts(labels := exchange.labels, k):
            found = _assignment(costs, relaxed, labels)
            return _cheaper(found, full or found)
        if count == settings.EXCHANGE_ROUTES[0]:
            full = _filled(costs, limits, relaxed)
        if full and full.regret - relaxed.value <= settings.CLOSE_FILLING * costs.scale(full.regret):
            break
    if full:
        return full
    if incumbent is None or (regret := costs.regret(incumbent.labels)) == np.inf:
        return None
    found = _assignment(costs, relaxed, incumbent.labels)
    for _ in range(settings.MOST_DESCENTS):  # far from the optimum, each brings other routes into play
        found = _perturbed(costs, limits, relaxed, found, run)
        if found.regret >= regret - settings.ROUGH_SAVING * costs.scale(regret):
            break
        regret = found.regret
    return found


def refined(costs: Costs, limits: Limits, relaxed: Relaxed, found: Assignment, run: Run) -> Assignment:
    if _is_close(costs, relaxed, found):
        return found
    found = _perturbed(costs, limits, relaxed, found, run)
    if costs.table.size > settings.EXACT_TABLE or _is_close(costs, relaxed, found):
        return found
    paid = costs.table * costs.people.weights[:, None]
    # No cheaper assignment has a route whose reduced cost is over the gap. Those would slow the program.
    reduced = _reduced_table(costs, limits, relaxed)
    most = found.regret * (1 + settings.FINE_GAP)
    paid[(paid > most) | (reduced > most - relaxed.bound)] = np.inf
    choices = np.isfinite(paid).sum(axis=1)
    if choices[choices > 1].sum() > settings.EXACT_ROUTES:
        return found
    unit = found.regret / len(paid)
    labels = best_packing(limits, paid / unit, costs.ends, settings.ROUNDING_NODES, paid.size).labels
    return found if labels is None else _cheaper(found, _assignment(costs, relaxed, labels))


def any_assignment(costs: Costs, limits: Limits, relaxed: Relaxed) -> tuple[Assignment | None, bool]:
    allowed = np.where(costs.table < np.inf, np.float32(0), np.float32(np.inf))
    _, refuted, labels = best_packing(limits, allowed, costs.ends, settings.ROUTE_NODES, settings.MOST_ROUTES)
    if labels is None:
        return None, refuted and costs.ends is None  # shortlists prove nothing of the other pairs
    return _assignment(costs, relaxed, labels), False


def _is_close(costs: Costs, relaxed: Relaxed, found: Assignment) -> bool:
    """Whether no whole assignment can be cheaper, but for rounding."""
    return found.regret - max(relaxed.bound, 0) <= settings.EXACT_GAP * costs.scale(found.regret)


def _assignment(costs: Costs, relaxed: Relaxed, labels: Indices) -> Assignment:
    counts = costs.people.by_stratum(labels, costs.k)
    return Assignment(labels, counts, relaxed.transport.prices, costs.regret(labels), costs.ends)


def _cheaper(found: Assignment, other: Assignment) -> Assignment:
    return other if other.regret < found.regret else found


def _filled(costs: Costs, limits: Limits, relaxed: Relaxed) -> Assignment | None:
    """Filling sees only the loads, so it starts from assignments with ever more room in their shares."""
    rule, k = limits.rule, limits.k
    if not can_fill(rule, k):
        return None
    average = rule.groups.sizes / rule.total
    for margin in settings.FILLING_MARGINS if rule.reference is Reference.SIZE else [0]:
        start, within = relaxed, limits
        if margin:
            shares = Range(*(side + margin * (average - side) for side in rule.shares))
            within = Limits(replace(rule, shares=shares), k)
            start = relax(costs, within, relaxed.transport, gap=settings.STEP_GAP)
            if not start.met:
                break
        labels = filled(rule, k, start.labels(costs), _reduced_table(costs, within, start), costs.ends)
        if labels is not None:
            return _assignment(costs, relaxed, labels)
    return None


def _perturbed(costs: Costs, limits: Limits, relaxed: Relaxed, found: Assignment, run: Run) -> Assignment:
    exchange = _exchange(costs, limits, relaxed, found.labels, settings.EXCHANGE_ROUTES[0], run)
    exchange.search.perturb(
        settings.TRIALS_PER_ROUTE * len(exchange.movable), settings.PERTURBING_EFFORT.at(limits.k)
    )
    labels = exchange.labels
    if not limits.rule.accepts(labels, limits.k):
        return found
    return _cheaper(found, _assignment(costs, relaxed, labels))


def _exchange(
    costs: Costs, limits: Limits, relaxed: Relaxed, labels: Indices, count: int, run: Run
) -> Exchange:
    """A search over about `count` routes into each cluster and as many out, and their points' own."""
    people, width, prices = costs.people, costs.table.shape[1], limits.priced(relaxed.multipliers)[0]
    count = min(count, len(people))
    places = cheapest_routes(
        costs.table, costs.ends, people.strata, people.shares, people.weights, prices, labels, count
    )
    movable = places // width
    points, slots = np.divmod(np.union1d(places, movable * width + costs.slots(labels)[movable]), width)
    ends = slots if costs.ends is None else costs.ends[points, slots].astype(np.int64)
    masses, regrets = people.weights[points], costs.table[points, slots].astype(np.float64)
    reduced = _reduced(costs, limits, relaxed, points, slots)
    weight = settings.FIRST_WEIGHT * (typical_positive(reduced) or 1)
    routes = points, ends, masses * regrets, masses * reduced
    return Exchange(limits, labels, routes, relaxed.multipliers, weight, run)


def _reduced(costs: Costs, limits: Limits, relaxed: Relaxed, points: Indices, slots: Indices) -> Floats:
    """What a person pays on each of these routes under the relaxation's prices, over the point's least."""
    people, prices = costs.people, limits.priced(relaxed.multipliers)[0]
    ends = slots if costs.ends is None else costs.ends[points, slots]
    if people.shares is None:
        paid = costs.table[points, slots] + prices[people.strata[points], ends]
    else:
        paid = costs.table[points, slots] + (people.shares[points] * prices.T[ends]).sum(axis=1)
    least = np.full(len(people), np.inf)
    np.minimum.at(least, points, paid)
    return np.asarray(paid - least[points])


def _reduced_table(costs: Costs, limits: Limits, relaxed: Relaxed) -> Floats:
    """The same for every entry of the table, and for all of a point's people."""
    reduced = _reduced(costs, limits, relaxed, *np.indices(costs.table.shape).reshape(2, -1))
    return reduced.reshape(costs.table.shape) * costs.people.weights[:, None]
