"""Whole counts, sizes and splits that can be worked out with no search."""

from __future__ import annotations

import heapq
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fairk._balance import settings
from fairk._balance.bounds.rule import Range, Rule
from fairk._types import Array, Floats, Indices


class Verdict(NamedTuple):
    """What is known of whether a rule can be met. With no `counts`, `refuted` says that it cannot be."""

    counts: Array | None  # (k, types). They meet it, unless there are `ranges`
    refuted: bool = False
    labels: Indices | None = None  # that have those counts. Where points are alike they may be left out
    ranges: Indices | None = (
        None  # as from `Rule.tally_ranges`: where counts near those are likely to meet it
    )

    @classmethod
    def on(cls, rule: Rule, labels: Indices, k: int) -> Verdict:
        """What these labels show."""
        counts = rule.people.count(labels, k)
        return cls(counts, labels=labels) if rule.allows(counts) else cls(None)


def even_split(totals: Indices, k: int) -> Indices:
    """Deal the points out in turn, type after type: (k, types) counts, with sizes at most 1 apart."""
    dealt: Indices = (np.append(0, totals.cumsum()) + np.arange(k - 1, -1, -1)[:, None]) // k
    return dealt[:, 1:] - dealt[:, :-1]


def whole_counts(counts: Array, totals: Indices) -> Indices:
    """Whole (k, types) counts in these proportions, with these totals by type, by largest remainders."""
    counts = counts * (totals / counts.sum(axis=0))
    floors = np.floor(counts)
    rank = np.argsort(np.argsort(np.round(floors - counts, 6), axis=0, kind="stable"), axis=0)
    return (floors + (rank < totals - floors.sum(axis=0))).astype(np.int64)  # type: ignore[no-any-return]


def spread(rule: Rule, k: int) -> Indices:
    """(k, types) counts near the data's make-up, at sizes near the rule's `even_loads`."""
    totals = rule.groups.type_sizes
    if not rule.loads.varies:
        return even_split(totals, k)
    sizes = whole_counts(rule.even_loads(k)[:, None], np.array([rule.n]))[:, 0]
    counts = np.empty((k, len(totals)), np.int64)
    for type_, total in enumerate(totals):  # in proportion to the places left, so that the sizes are kept
        counts[:, type_] = whole_counts(sizes[:, None], total[None])[:, 0] if total else 0
        sizes = sizes - counts[:, type_]
    return counts


def dealt(rule: Rule, k: int) -> Indices:
    """`spread` for points that differ, as labels: the heaviest first, each where there is most room.

    With one stratum and equal loads, no two clusters end further apart than the heaviest point weighs.
    """
    people, shares = rule.people, rule.even_loads(k) / rule.total
    order = np.argsort(-people.weights, kind="stable")
    order = order[np.argsort(people.strata[order], kind="stable")]
    strata = [rows for rows in np.split(order, np.bincount(people.strata).cumsum()[:-1]) if len(rows)]
    labels, excess = np.empty(len(people), np.int64), np.zeros(k)
    for rows in sorted(strata, key=lambda rows: -people.weights[rows[0]]):
        heap = sorted(zip((excess - shares * people.weights[rows].sum()).tolist(), range(k), strict=True))
        chosen = []
        for mass in people.weights[rows].tolist():
            over, cluster = heap[0]
            heapq.heapreplace(heap, (over + mass, cluster))
            chosen.append(cluster)
        labels[rows] = chosen
        excess[[cluster for _, cluster in heap]] = [over for over, _ in heap]
    return labels


def by_size(counts: Array, targets: Floats) -> Indices:
    """The order of the clusters of (k, types) counts in which their sizes rank as the targets do."""
    order = np.empty(len(counts), np.int64)
    order[np.argsort(targets, kind="stable")] = np.argsort(counts.sum(axis=1), kind="stable")
    return order


def sizes_near(rule: Rule, targets: Floats) -> Indices | None:
    """Cluster sizes near `targets` at which narrow bounds on shares can be met; a heuristic.

    From the smallest up, each cluster takes the nearest size that leaves the others, taken as one, possible.
    """
    sizes, order = np.zeros(len(targets), np.int64), np.argsort(targets, kind="stable")
    totals = rule.groups.sizes
    left, floor, ceiling = rule.n, totals, totals  # the others hold from floor to ceiling of each group
    widest, (lightest, heaviest) = settings.MOST_SIZE_TALLIES // len(totals), rule.load_range(len(targets))
    counts = Range(rule.counts.lower - rule.slack, rule.counts.upper + rule.slack)
    for position, cluster in enumerate(order[:-1]):
        others = len(order) - position - 1
        target = round(targets[cluster] * left / (targets[order[position:]].sum() or 1))
        pooled, width = replace(rule, counts=counts.times(others), least=rule.least * others), 8
        rest = order[position + 1 :]
        lowest = math.ceil(max(lightest[cluster], left - heaviest[rest].sum()) - rule.tolerance)
        highest = math.floor(min(heaviest[cluster], left - lightest[rest].sum()) + rule.tolerance)
        target = min(max(target, lowest), highest)
        while True:
            tried = np.arange(max(target - width, lowest), min(target + width, highest) + 1)
            fewest, most = rule.whole_limits(tried)
            rest_fewest, rest_most = pooled.whole_limits(left - tried)
            fits = rule.fit(tried, fewest, most) & rule.fit(left - tried, rest_fewest, rest_most)
            fits &= rule.fit(
                left - tried, np.maximum(rest_fewest, floor - most), np.minimum(rest_most, ceiling - fewest)
            )
            if fits.any():
                break
            if width > min(left, widest):
                return None
            width *= 4
        best = np.where(fits, np.abs(tried - target), np.inf).argmin()
        sizes[cluster] = tried[best]
        left, floor, ceiling = left - tried[best], floor - most[best], ceiling - fewest[best]
    sizes[order[-1]] = left
    return sizes
