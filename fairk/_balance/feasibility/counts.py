"""Whole counts and sizes from which a repair can start, and how long it may go on."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fairk._balance import settings
from fairk._balance.bounds.rule import Rule
from fairk._types import Array, Floats, Indices


class Verdict(NamedTuple):
    """What a search for (k, types) counts found. With no `counts`, `refuted` says that there are none."""

    counts: Indices | None
    refuted: bool = False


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


def sizes_near(rule: Rule, targets: Floats) -> Indices | None:
    """Cluster sizes near `targets` at which narrow bounds on shares can be met; a heuristic.

    From the smallest up, each cluster takes the nearest size that leaves the others, taken as one, possible.
    """
    sizes, order = np.zeros(len(targets), np.int64), np.argsort(targets, kind="stable")
    totals = rule.groups.sizes
    left, floor, ceiling = rule.n, totals, totals  # the others hold from floor to ceiling of each group
    widest = settings.MOST_SIZE_TALLIES // len(totals)
    for position, cluster in enumerate(order[:-1]):
        others = len(order) - position - 1
        target = round(targets[cluster] * left / targets[order[position:]].sum())
        pooled, width = replace(rule, least=rule.least * others, least_size=rule.least_size * others), 8
        while True:
            tried = np.arange(
                max(target - width, rule.least_size), min(target + width, left - pooled.least_size) + 1
            )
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
    return settings.PATIENCE + settings.PATIENCE_PER_TALLY * k * min(len(rule.lower), settings.PATIENT_GROUPS)
