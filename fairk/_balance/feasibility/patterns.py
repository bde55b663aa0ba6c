"""Integer programs that choose how many clusters follow each pattern. They do not grow with k.

As in cutting stock, a *pattern* is one way to fill a cluster. It fixes the references: a size, or for each
attribute a largest count. The bounds are then ranges of whole numbers, which are far tighter than their
linear form. With one or two attributes, totals that fit m times the ranges can always be dealt to m clusters.
Patterns too many to list form a last one, bounded only in sum, so that having no solution is still a proof.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fairk._balance import settings
from fairk._balance.bounds.limits import Inequalities
from fairk._balance.bounds.rule import Reference, Rule
from fairk._balance.feasibility.counts import Verdict, by_size, even_split, whole_counts
from fairk._highs import Status, solve_integer
from fairk._types import Array, Floats, Indices


class Patterns(NamedTuple):
    """The patterns that are listed, and the least size of a cluster `beyond` them, if there can be one."""

    ranges: Indices  # (patterns, 2, tallies): the fewest and the most
    beyond: int | None


class Plan(NamedTuple):
    """Each pattern's number of clusters and their total counts, those beyond last."""

    clusters: Indices | None  # None if no plan was found
    totals: Floats
    refuted: bool = False  # whether it is proved that there is none


def by_pattern(rule: Rule, k: int) -> Verdict:
    """A proof that a rule on shares or balance cannot be met, or counts that meet it or come near.

    The counts are each pattern's totals, dealt evenly to its clusters.
    """
    loose, totals = for_patterns(rule), rule.groups.type_sizes
    patterns = smallest_patterns(loose, k, max(1, settings.PATTERN_VARIABLES // (len(totals) + 1)))
    found = plan(loose, k, patterns)
    if found.clusters is None:
        return Verdict(None, refuted=found.refuted)
    used = found.clusters > 0
    parts = zip(whole_counts(found.totals[used], totals), found.clusters[used], strict=True)
    counts = np.zeros((k, len(totals)), np.int64)
    counts[: found.clusters.sum()] = np.vstack([even_split(*part) for part in parts])
    ranges = np.zeros((k, *patterns.ranges.shape[1:]), np.int64)
    ranges[:, 1] = rule.n
    ranges[: found.clusters[:-1].sum()] = patterns.ranges.repeat(found.clusters[:-1], axis=0)
    order = by_size(counts, rule.even_loads(k))
    return Verdict(counts[order], ranges=None if rule.allows(counts[order]) else ranges[order])


def for_patterns(rule: Rule) -> Rule:
    """The rule, or a looser one with one reference for each group and the same loads for every cluster."""
    return replace(
        rule, loads=rule.loads.envelope, balance=0 if rule.reference is Reference.SIZE else rule.balance
    )


def smallest_patterns(rule: Rule, k: int, wanted: int) -> Patterns:
    """Up to `wanted` patterns of non-empty clusters, for a rule `for_patterns` whose reference is not ONE."""
    smallest, largest = rule.whole_loads
    largest = min(largest, rule.n - (k - 1) * smallest)
    if rule.reference is Reference.SIZE:
        sizes = rule.possible_references(largest, wanted + 1)
        return Patterns(rule.tally_ranges(sizes[:wanted]), int(sizes[-1]) if len(sizes) > wanted else None)
    fewest = most = np.empty((1, 0), np.int64)
    low, high, unlisted = np.array([smallest]), np.array([largest]), []
    for attribute in range(len(rule.groups.attributes)):
        alone = rule.only(attribute)
        references = alone.possible_references(min(largest, alone.groups.sizes.max()), wanted + 1)
        own_fewest, own_most = alone.whole_limits(references)
        own_low = np.maximum(own_fewest.sum(axis=1), references)
        lows, highs = np.maximum.outer(low, own_low), np.minimum.outer(high, own_most.sum(axis=1))
        order = np.flatnonzero(lows <= highs)
        order = order[np.argsort(lows.flat[order], kind="stable")]
        unlisted += [*own_low[wanted:], *lows.flat[order[wanted : wanted + 1]]]
        old, new = np.unravel_index(order[:wanted], lows.shape)
        fewest, most = np.hstack([fewest[old], own_fewest[new]]), np.hstack([most[old], own_most[new]])
        low, high = lows[old, new], highs[old, new]
    ranges = np.stack([np.column_stack([fewest, low]), np.column_stack([most, high])], axis=1)
    return Patterns(ranges, min(unlisted, default=None))


def plan(rule: Rule, k: int, patterns: Patterns) -> Plan:
    """Share the points among the patterns, with as few clusters beyond them as can be found.

    Only the numbers of clusters are whole, which is much quicker and still a relaxation.
    """
    from scipy import sparse

    totals = rule.groups.type_sizes
    width, count = len(totals), len(patterns.ranges) + 1
    # The variables are each pattern's totals, the references of those beyond, and the numbers of clusters.
    blocks, sides = zip(*_inequalities(rule, patterns), strict=True)
    limits = sparse.hstack(
        [sparse.block_diag(blocks), sparse.block_diag([sparse.coo_array(side[:, None]) for side in sides])]
    )
    sums = sparse.hstack([sparse.eye_array(width, block.shape[1]) for block in blocks])
    numbers = np.arange(limits.shape[1]) >= sums.shape[1]
    highest, costs = np.where(numbers, k, rule.n), np.zeros(len(numbers))
    highest[-1], costs[-1] = k * (patterns.beyond is not None), 1
    wanted = np.append(totals, k)
    solved = solve_integer(
        costs,
        [
            (limits, -np.inf, 0),
            (
                sparse.block_diag([sums, np.ones((1, count))]),
                np.append(totals, k if rule.least_size else 0),
                wanted,
            ),
        ],
        (0, highest),
        numbers,
        nodes=settings.NODES,
        gap=settings.EXACT_GAP,
    )
    if solved.values is None:
        return Plan(None, np.empty(0), refuted=solved.status is Status.INFEASIBLE)
    shared = np.maximum(solved.values[: count * width], 0).reshape(count, width)
    return Plan(np.rint(solved.values[numbers]).astype(np.int64), shared)


def _inequalities(rule: Rule, patterns: Patterns) -> Iterator[tuple[Any, Array]]:
    """For each pattern, a matrix and a side with matrix @ its totals + side · its number of clusters ≤ 0."""
    from scipy import sparse

    rows = Inequalities.of(rule, 1)
    both_ends = sparse.vstack([-rows.members, rows.members])
    for fewest, most in patterns.ranges:
        yield both_ends, np.append(fewest, -most)
    sizes = sparse.vstack([-rows.members[[-1]], rows.members[[-1]]])
    sizes = sparse.hstack([sizes, sparse.coo_array((2, rows.references.shape[1]))])
    yield sparse.vstack([rows.matrix, sizes]), np.append(-rows.limits[:, 0], [patterns.beyond or 0, -rule.n])
