"""Whole counts for k clusters that meet a rule, or a proof that there are none. Distances play no part.

Counting arguments settle most refusals and an even split most of the rest. What is left goes to a local
search, and then to integer programs, which are exact but stop after a fixed number of nodes.
"""

from __future__ import annotations

import numpy as np

from fairk._balance.assignment.model import Limits
from fairk._balance.assignment.programs import Answer, solve_integers
from fairk._balance.bounds.rule import Rule
from fairk._balance.feasibility.classes import Classes, Plan, plan, smallest_classes
from fairk._balance.feasibility.counts import even_split, patience, sizes_near, whole_counts
from fairk._core.balance.rebalance import Rebalancer
from fairk._core.runtime.control import Run
from fairk._types import Array, Indices

NODE_WORK = 100_000  # nodes × variables
MOST_INTEGERS = 600  # variables in the plain program
# The programs over classes: about how many variables, whether they count by type, and whether all are whole.
PROGRAMS = (400, False, False), (3000, False, False), (3000, True, False), (600, True, True)


def find_counts(rule: Rule, k: int, run: Run, *, thorough: bool = True) -> Answer:
    """(k, types) counts that meet a rule made by `for_whole_points`. `thorough` allows integer programs."""
    totals = rule.groups.type_sizes
    if not rule.allows(totals[None] / k):  # the rule is convex, so it allows the mean of any counts it allows
        return Answer(None, True)
    even = even_split(totals, k)
    if rule.allows(even):
        return Answer(even, True)
    if not rule.least_size and rule.allows(together := np.outer(np.arange(k) == 0, totals)):
        return Answer(together, True)
    counts = _searched(rule, k, run)
    if counts is not None or not thorough:
        return Answer(counts, counts is not None)
    attributes = len(rule.groups.attributes)
    for attribute in range(attributes if attributes > 1 else 0):
        alone = find_counts(rule.only(attribute), k, run)
        if alone.values is None and alone.proved:
            return alone
    if rule.scale != "one" and (answer := _by_class(rule, k, run)).proved:
        return answer
    return _by_cluster(rule, k)


def _searched(rule: Rule, k: int, run: Run) -> Indices | None:
    """Try equal clusters, then small ones beside a large one, and then sizes left to the local search."""
    totals = rule.groups.type_sizes
    if (shares := rule.on_shares()) is not None:
        for targets in (np.ones(k), np.append(np.ones(k - 1), rule.n)):
            if (sizes := sizes_near(shares, targets)) is None:
                continue
            if (counts := _repaired(rule, np.outer(sizes, totals), run, shares.boxes(sizes))) is not None:
                return counts
    return _repaired(rule, even_split(totals, k), run)


def _repaired(rule: Rule, counts: Array, run: Run, boxes: Indices | None = None) -> Indices | None:
    search = Rebalancer(rule, whole_counts(counts, rule.groups.type_sizes), None, run, boxes)
    search.repair(patience(rule, len(counts)))
    return search.counts if rule.allows(search.counts) else None


def _by_class(rule: Rule, k: int, run: Run) -> Answer:
    """Programs over classes of clusters, the quickest first. Each may refute, or lead to counts."""
    groups = rule.groups
    alone = len(groups.attributes) == 1  # groups are types
    for variables, by_type, whole in dict.fromkeys((v, by_type or alone, w) for v, by_type, w in PROGRAMS):
        width = len(groups.type_sizes if by_type else groups.labels) + 1
        classes = smallest_classes(rule, k, max(1, variables // width))
        found = plan(rule, k, classes, by_type=by_type, whole=whole)
        if found.clusters is None:
            if found.proved:
                return Answer(None, True)
            continue
        counts = _dealt(rule, k, classes, found, by_type, run)
        if counts is None and not whole and found.clusters[-1] <= 1:
            used = classes.only(found.clusters > 0)
            counts = _dealt(rule, k, used, plan(rule, k, used, by_type=True, whole=True), True, run)
        if counts is not None:
            return Answer(counts, True)
    return Answer(None, False)


def _dealt(rule: Rule, k: int, classes: Classes, found: Plan, by_type: bool, run: Run) -> Indices | None:
    """Deal each class's totals evenly to its clusters, and repair what that misses."""
    if found.clusters is None:
        return None
    totals, used = rule.groups.type_sizes, found.clusters > 0
    shared = found.totals[used] if by_type else np.outer(found.totals[used, -1], totals)
    parts = zip(whole_counts(shared, totals), found.clusters[used], strict=True)
    counts = np.vstack(
        [*(even_split(*part) for part in parts), np.zeros((k - found.clusters.sum(), len(totals)), np.int64)]
    )
    repaired = _repaired(rule, counts, run, classes.boxes.repeat(found.clusters[:-1], axis=0))
    return _repaired(rule, counts, run) if repaired is None else repaired


def _by_cluster(rule: Rule, k: int) -> Answer:
    """The plain program, with a variable for each cluster and type."""
    from scipy import sparse

    totals = rule.groups.type_sizes
    if k * len(totals) > MOST_INTEGERS:
        return Answer(None, False)
    limits = Limits.for_integers(rule, k)
    width = limits.matrix.shape[1]
    own = sparse.eye_array(len(totals), width // k)
    # Clusters are alike, so they may as well come in order of their count of the commonest type.
    steps = sparse.eye_array(k - 1, k, k=1) - sparse.eye_array(k - 1, k)
    ordered = sparse.kron(steps, own.tocsr()[[totals.argmax()]])
    values, proved = solve_integers(
        np.zeros(width),
        sparse.vstack([limits.matrix, ordered, sparse.hstack([own] * k)]),
        np.append(np.full(len(limits.limits) + k - 1, -np.inf), totals),
        np.concatenate([limits.limits, np.zeros(k - 1), totals]),
        np.full(width, rule.n),
        np.ones(width, bool),
        NODE_WORK // width,
    )
    if values is None:
        return Answer(None, proved)
    counts = np.rint(values[limits.cells]).astype(np.int64)
    return Answer(counts, True) if rule.allows(counts) else Answer(None, False)
