"""Whole counts and sizes from which a repair can start, and how long it may go on."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fairk._balance import settings
from fairk._balance.bounds.rule import Range, Rule
from fairk._types import Array, Floats, Indices


class Verdict(NamedTuple):
    """What a search for (k, types) counts found. With no `counts`, `refuted` says that there are none."""

    counts: Array | None
    refuted: bool = False
    labels: Indices | None = None  # that have those counts, unless the rule `is_by_count`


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


def by_size(counts: Array, targets: Floats) -> Array:
    """The clusters of (k, types) counts, reordered so that their sizes rank as the targets do."""
    matched = np.empty_like(counts)
    matched[np.argsort(targets, kind="stable")] = counts[np.argsort(counts.sum(axis=1), kind="stable")]
    return matched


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


def patience(rule: Rule, k: int) -> int:
    """How many dead ends a repair may meet without getting closer."""
    return settings.PATIENCE + settings.PATIENCE_PER_TALLY * k * min(len(rule.least), settings.PATIENT_GROUPS)
