"""Whole counts for k clusters that meet a rule, or a proof that there are none.

Counting arguments decide most refusals, and an even split most of the rest. What is left goes to a local
search, and then to integer programs, which are exact but stop after a fixed number of nodes.
"""

from __future__ import annotations

import numpy as np

from fairk._balance import settings
from fairk._balance.bounds.limits import Limits
from fairk._balance.bounds.rule import Reference, Rule
from fairk._balance.feasibility.classes import ClusterClasses, Plan, for_classes, plan, smallest_classes
from fairk._balance.feasibility.counts import (
    Verdict,
    by_size,
    even_split,
    patience,
    sizes_near,
    spread,
    whole_counts,
)
from fairk._balance.feasibility.packing import find_packing
from fairk._core.balance.rebalance import Rebalancer
from fairk._core.runtime.control import Run
from fairk._highs import Status, solve_integer
from fairk._types import Array, Indices


def find_counts(rule: Rule, k: int, run: Run, *, thorough: bool = True) -> Verdict:
    """(k, types) counts that meet a rule made by `for_whole_points`. `thorough` allows integer programs."""
    if not rule.is_plausible(k):
        return Verdict(None, refuted=True)
    if rule.people.masses is not None:
        return find_packing(rule, k, run, thorough)
    totals, even = rule.groups.type_sizes, spread(rule, k)
    if len(totals) == 1 and not rule.bounds_groups:  # whole loads that are plausible can be met
        return Verdict(even, labels=np.arange(k).repeat(even[:, 0]))
    if rule.allows(even):
        return Verdict(even)
    if rule.allows(together := np.outer(np.arange(k) == rule.loads.upper.argmax(), totals)):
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
        for targets in (rule.even_loads(k), np.append(np.ones(k - 1), rule.n)):
            if (sizes := sizes_near(shares, targets)) is None:
                continue
            if (counts := _repaired(rule, np.outer(sizes, totals), run, shares.boxes(sizes))) is not None:
                return counts
    return _repaired(rule, spread(rule, k), run)


def _repaired(rule: Rule, counts: Array, run: Run, boxes: Indices | None = None) -> Indices | None:
    """Counts that meet the rule, if a search from these proportions, aiming for any boxes, finds some."""
    counts = _searched(rule, counts, run, boxes)
    return counts if rule.allows(counts) else None


def _searched(rule: Rule, counts: Array, run: Run, boxes: Indices | None) -> Indices:
    """Where that search ends."""
    search = Rebalancer(rule, whole_counts(counts, rule.groups.type_sizes), None, run, boxes)
    search.repair(patience(rule, len(counts)))
    return search.counts


def _by_class(rule: Rule, k: int, run: Run) -> Verdict:
    """Programs over classes of clusters, the quickest first. Each may refute, or lead to counts."""
    groups, loose = rule.groups, for_classes(rule)
    programs = list(settings.CLASS_PROGRAMS)
    if len(groups.attributes) == 1:  # groups are types, so some of the programs are the same
        programs = list(dict.fromkeys((variables, True, whole) for variables, _, whole in programs))
    for variables, by_type, whole in programs:
        width = len(groups.type_sizes if by_type else groups.labels) + 1
        classes = smallest_classes(loose, k, max(1, variables // width))
        found = plan(loose, k, classes, by_type=by_type, whole=whole)
        if found.refuted:
            return Verdict(None, refuted=True)
        if found.clusters is None:
            continue
        counts = _dealt(rule, k, classes, found, by_type, run)
        if counts is None and not whole and found.clusters[-1] <= 1:
            used = classes.only(found.clusters > 0)
            counts = _dealt(rule, k, used, plan(loose, k, used, by_type=True, whole=True), True, run)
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
    boxed = _searched(for_classes(rule), counts, run, classes.boxes.repeat(found.clusters[:-1], axis=0))
    repaired = _repaired(rule, by_size(boxed, rule.even_loads(k)) if rule.loads.varies else boxed, run)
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
    # Clusters with the same loads may as well be in order of their count of the commonest type.
    lightest, heaviest = rule.load_range(k)
    order, each = np.lexsort([lightest, heaviest]), sparse.eye_array(k, format="csr")
    alike = (np.diff(lightest[order]) == 0) & (np.diff(heaviest[order]) == 0)
    steps = each[order[1:][alike]] - each[order[:-1][alike]]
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
