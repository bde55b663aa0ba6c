"""The assignment of whole points as an integer program, for what the local search cannot settle."""

from __future__ import annotations

import numpy as np

from fairk._balance import settings
from fairk._balance.bounds.limits import Limits
from fairk._balance.feasibility.counts import Verdict
from fairk._highs import Status, solve_integer
from fairk._types import Array


def best_labels(
    limits: Limits, table: Array, ends: Array | None, most_routes: int, lightest_whole: float = 0
) -> Verdict:
    """The cheapest labels that HiGHS finds within its nodes, if points have no more than so many choices.

    `table` holds what each point pays in each cluster, or in those of its row of `ends`; inf forbids a pair.
    Points that are the same in every way share their variables, so with no costs the program is over counts.

    Points under `lightest_whole` may be split, which is far quicker. Their labels may then miss the rule.
    """
    from scipy import sparse

    rule, people, k = limits.rule, limits.rule.people, limits.k
    traits = [people.strata, people.weights, people.heads, table, ends]
    if table.size > settings.MOST_COMPARED:
        return Verdict(None)
    rows = np.ascontiguousarray(np.column_stack([each for each in traits if each is not None]), np.float64)
    _, firsts, kinds, copies = np.unique(
        rows.view(f"V{rows.strides[0]}").ravel(), return_index=True, return_inverse=True, return_counts=True
    )
    kind, slot = np.nonzero(table[firsts] < np.inf)
    if (np.bincount(kind)[kind] > 1).sum() > most_routes:
        return Verdict(None)
    if rule.is_by_count:
        limits = Limits.for_integers(rule, k)
    point, each = firsts[kind], np.arange(len(kind))
    end = slot if ends is None else ends[point, slot].astype(np.int64)
    if people.heads is None:
        adds, cells = people.weights[point, None], limits.cells[end, people.strata[point], None]
    else:
        adds, cells = people.heads[point], limits.cells[end]
    # The variables are the points on each route, and then the clusters' references.
    width = limits.matrix.shape[1]
    counts = sparse.csr_array((adds.ravel(), (cells.ravel(), each.repeat(adds.shape[1]))), (width, len(each)))
    references = limits.matrix[:, np.delete(np.arange(width), limits.cells.ravel())]
    shape, ones = len(each) + references.shape[1], np.ones(len(each))
    solved = solve_integer(
        np.append(table[point, slot], np.zeros(references.shape[1])),
        [
            (sparse.hstack([limits.matrix @ counts, references]), -np.inf, limits.limits + rule.tolerance),
            (sparse.csr_array((ones, (kind, each)), (len(firsts), shape)), copies, copies),
            (sparse.csr_array((ones, (end, each)), (k, shape)), rule.fewest_points(k), np.inf),
        ],
        (0, np.append(copies[kind], np.full(references.shape[1], np.ceil(rule.total)))),
        np.append(people.weights[point] >= lightest_whole, np.full(references.shape[1], rule.is_by_count)),
        nodes=settings.NODES,
        gap=settings.CLOSE_COST if lightest_whole else settings.EXACT_GAP,
        presolve=False,
    )
    if solved.values is None:
        return Verdict(None, refuted=solved.status is Status.INFEASIBLE)
    labels = np.empty(len(people), np.int64)
    sent = np.diff(np.rint(solved.values[each].clip(0).cumsum()), prepend=0).astype(np.int64)
    labels[np.argsort(kinds, kind="stable")] = end.repeat(sent)
    return Verdict(None, labels=labels) if lightest_whole else Verdict.on(rule, labels, k)
