"""A start for loads with next to no room, such as seats that add up to the people.

Chains of a few moves seldom hit a load to the last person. Here the clusters are filled one at a time, each
by the cheapest set of trades with those that are left: a knapsack problem. Clusters on the edge go first, so
that those left stay neighbours. It is a heuristic, for weights that share a step.
"""

from __future__ import annotations

import numpy as np

from fairk._balance import settings
from fairk._balance.bounds.rule import Range, Rule
from fairk._core.balance.knapsack import cheapest_subset
from fairk._objectives.sampling import smallest
from fairk._types import Array, Indices


def needs_filling(rule: Rule, k: int) -> bool:
    """Whether the loads leave next to no room, for weights that are small enough multiples of a step."""
    people, (lower, upper) = rule.people, rule.load_range(k)
    room = min(upper.sum() - rule.total, rule.total - lower.sum()) / (rule.total / rule.n)
    is_tight = people.masses is not None and room < settings.FILLING_ROOM * k
    return is_tight and people.weights.max() < settings.FILLING_STEPS * people.step


def filled(rule: Rule, k: int, labels: Indices, table: Array, ends: Array | None) -> Indices | None:
    """Labels near these that meet the rule, if any are found. Its bounds on groups are only checked.

    `table` holds what each point pays in each cluster, or in those of its row of `ends`; inf forbids a pair.
    """
    step = rule.people.step
    weights, loads = np.rint(rule.people.weights / step), Range(*np.rint(rule.load_range(k).times(1 / step)))
    ends = np.broadcast_to(np.arange(k), table.shape) if ends is None else ends
    for last in range(min(k, settings.FILLING_ORDERS)):
        order = _edge_first(labels, table, ends, k, last)
        found = _filled_in_order(order, weights.astype(np.int64), loads, labels, table, ends)
        if found is not None and rule.accepts(found, k):
            return found
    return None


def _edge_first(labels: Indices, table: Array, ends: Array, k: int, last: int) -> Indices:
    """The clusters, farthest from `last` first. Two are neighbours if a point of one has the other next."""
    from scipy.sparse import coo_array, csgraph

    next_best = ends[np.arange(len(labels)), np.where(ends == labels[:, None], np.inf, table).argmin(axis=1)]
    arcs = labels.astype(np.int32), next_best.astype(np.int32)
    graph = coo_array((np.ones(len(labels)), arcs), (k, k)).tocsr()
    hops = csgraph.dijkstra(graph, directed=False, indices=[last], unweighted=True)[0]
    return np.argsort(-hops, kind="stable")


def _filled_in_order(
    order: Indices, weights: Indices, loads: Range, labels: Indices, table: Array, ends: Array
) -> Indices | None:
    labels, is_left = labels.copy(), np.ones(len(order), bool)
    for cluster in order[:-1]:
        points = np.flatnonzero(is_left[labels])
        is_left[cluster], is_member = False, labels[points] == cluster
        # A member's trade is to leave for its best cluster of those left, and any other point's is to join.
        allowed = np.where(is_member[:, None], is_left[ends[points]], ends[points] == cluster)
        paid = np.where(allowed, table[points], np.inf)
        now = table[points, (ends[points] == labels[points, None]).argmax(axis=1)]
        costs, gains = paid.min(axis=1) - now, np.where(is_member, -1, 1) * weights[points]
        sides = (np.flatnonzero(side & (costs < np.inf)) for side in (is_member, ~is_member))
        trades = np.concatenate([side[smallest(costs[side], settings.FILLING_TRADES)] for side in sides])
        trades = trades[np.argsort(costs[trades], kind="stable")]

        total, load = weights[points].sum(), weights[points[is_member]].sum()
        lowest = max(loads.lower[cluster], total - loads.upper[is_left].sum()) - load
        highest = min(loads.upper[cluster], total - loads.lower[is_left].sum()) - load
        span = settings.FILLING_SWING * np.abs(gains[trades]).max(initial=0)
        if (chosen := cheapest_subset(gains[trades], costs[trades], lowest, highest, span)) is None:
            return None
        made = trades[chosen]
        labels[points[made]] = ends[points[made], paid[made].argmin(axis=1)]
    return labels
