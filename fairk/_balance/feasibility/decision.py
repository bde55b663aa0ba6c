"""Whole counts for k clusters that meet a rule, or a proof that there are none.

Counting arguments decide most refusals, and an even split most of the rest. What is left goes to a local
search, and then to integer programs, which are exact but stop after a fixed number of nodes.
"""

from __future__ import annotations

import numpy as np

from fairk._balance import settings
from fairk._balance.bounds.limits import Limits
from fairk._balance.bounds.rule import Reference, Rule
from fairk._balance.feasibility.classes import ClusterClasses, Plan, plan, smallest_classes
from fairk._balance.feasibility.counts import Verdict, even_split, patience, sizes_near, whole_counts
from fairk._core.balance.rebalance import Rebalancer
from fairk._core.runtime.control import Run
from fairk._highs import Status, solve_integer
from fairk._types import Array, Indices


def find_counts(rule: Rule, k: int, run: Run, *, thorough: bool = True) -> Verdict:
    """(k, types) counts that meet a rule made by `for_whole_points`. `thorough` allows integer programs."""
    totals = rule.groups.type_sizes
    if not rule.allows(totals[None] / k):  # the rule is convex, so it allows the mean of any counts it allows
        return Verdict(None, refuted=True)
    if rule.allows(even := even_split(totals, k)):
        return Verdict(even)
    if not rule.least_size and rule.allows(together := np.outer(np.arange(k) == 0, totals)):
        return Verdict(together)
    counts = _by_local_search(rule, k, run)
    if counts is not None or not thorough:
        return Verdict(counts)
    attributes = range(len(rule.groups.attributes))
    if len(attributes) > 1 and any(find_counts(rule.only(one), k, run).refuted for one in attributes):
        return Verdict(None, refuted=True)
    if rule.reference is not Reference.ONE:
        verdict = _by_class(rule, k, run)
        if verdict.counts is not None or verdict.refuted:
            return verdict
    return _by_cluster(rule, k)


def _by_local_search(rule: Rule, k: int, run: Run) -> Indices | None:
    """Repair equal clusters, then small ones beside a large one, and then sizes left to the search."""
    totals = rule.groups.type_sizes
    if (shares := rule.on_shares()) is not None:
        for targets in (np.ones(k), np.append(np.ones(k - 1), rule.n)):
            if (sizes := sizes_near(shares, targets)) is None:
                continue
            if (counts := _repaired(rule, np.outer(sizes, totals), run, shares.boxes(sizes))) is not None:
                return counts
    return _repaired(rule, even_split(totals, k), run)


def _repaired(rule: Rule, counts: Array, run: Run, boxes: Indices | None = None) -> Indices | None:
    """Counts that meet the rule, if a search from these proportions, aiming for any boxes, finds some."""
    search = Rebalancer(rule, whole_counts(counts, rule.groups.type_sizes), None, run, boxes)
    search.repair(patience(rule, len(counts)))
    return search.counts if rule.allows(search.counts) else None


def _by_class(rule: Rule, k: int, run: Run) -> Verdict:
    """Programs over classes of clusters, the quickest first. Each may refute, or lead to counts."""
    groups = rule.groups
    programs = list(settings.CLASS_PROGRAMS)
    if len(groups.attributes) == 1:  # groups are types, so some of the programs are the same
        programs = list(dict.fromkeys((variables, True, whole) for variables, _, whole in programs))
    for variables, by_type, whole in programs:
        width = len(groups.type_sizes if by_type else groups.labels) + 1
        classes = smallest_classes(rule, k, max(1, variables // width))
        found = plan(rule, k, classes, by_type=by_type, whole=whole)
        if found.refuted:
            return Verdict(None, refuted=True)
        if found.clusters is None:
            continue
        counts = _dealt(rule, k, classes, found, by_type, run)
        if counts is None and not whole and found.clusters[-1] <= 1:
            used = classes.only(found.clusters > 0)
            counts = _dealt(rule, k, used, plan(rule, k, used, by_type=True, whole=True), True, run)
        if counts is not None:
            return Verdict(counts)
    return Verdict(None)


def _dealt(
    rule: Rule, k: int, classes: ClusterClasses, found: Plan, by_type: bool, run: Run
) -> Indices | None:
    """Counts from a plan: deal each class's totals evenly to its clusters, and repair what that misses."""
    if found.clusters is None:
        return None
    totals, used = rule.groups.type_sizes, found.clusters > 0
    shared = found.totals[used] if by_type else np.outer(found.totals[used, -1], totals)
    parts = zip(whole_counts(shared, totals), found.clusters[used], strict=True)
    empty = np.zeros((k - found.clusters.sum(), len(totals)), np.int64)
    counts = np.vstack([*(even_split(*part) for part in parts), empty])
    repaired = _repaired(rule, counts, run, classes.boxes.repeat(found.clusters[:-1], axis=0))
    return _repaired(rule, counts, run) if repaired is None else repaired


def _by_cluster(rule: Rule, k: int) -> Verdict:
    """The plain integer program, with a variable for each cluster and type, if those are few."""
    from scipy import sparse

    totals = rule.groups.type_sizes
    if k * len(totals) > settings.MOST_INTEGERS:
        return Verdict(None)
    limits = Limits.for_integers(rule, k)
    width = limits.matrix.shape[1]
    own = sparse.eye_array(len(totals), width // k)
    # Clusters are alike, so they may as well come in order of their count of the commonest type.
    steps = sparse.eye_array(k - 1, k, k=1) - sparse.eye_array(k - 1, k)
    ordered = sparse.kron(steps, own.tocsr()[[totals.argmax()]])
    solved = solve_integer(
        np.zeros(width),
        [
            (limits.matrix, -np.inf, limits.limits),
            (ordered, -np.inf, 0),
            (sparse.hstack([own] * k), totals, totals),
        ],
        (0, rule.n),
        np.ones(width, bool),
        nodes=settings.NODE_WORK // width,
    )
    if solved.values is None:
        return Verdict(None, refuted=solved.status is Status.INFEASIBLE)
    counts = np.rint(solved.values[limits.cells]).astype(np.int64)
    return Verdict(counts if rule.allows(counts) else None)
