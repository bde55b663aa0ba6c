"""Whole points that differ in their people, packed into clusters so that a rule is met.

Even one group and two clusters make this NP-hard. So points are dealt out greedily, a local search repairs
what that misses, `filling` meets exact loads, and an integer program decides small cases. The last three take
costs, and so also round assignments.
"""

from __future__ import annotations

import heapq
from typing import NamedTuple

import numpy as np

from fairk._balance import settings
from fairk._balance.bounds.limits import Limits
from fairk._balance.bounds.rule import Rule
from fairk._balance.feasibility.counts import Verdict
from fairk._balance.feasibility.filling import can_fill, filled
from fairk._core.balance.exchange import Exchanger
from fairk._core.runtime.control import Run
from fairk._highs import Status, solve_integer
from fairk._types import Array, Floats, Indices


class Routes(NamedTuple):
    """Where some points may go, as `Exchanger` takes it. Each point's routes are together."""

    points: Indices  # this and the next three have an entry for each route
    ends: Indices
    costs: Floats  # for all of the point's people
    reduced: Floats  # the same, with the prices that the rows' multipliers make
    taken: Indices  # each point's present route
    people: Floats  # (points, tallies): what each adds to a cluster


class Rows(NamedTuple):
    """`Inequalities` as `Exchanger` takes them, with a last tally that counts points."""

    columns: Indices  # this and the next four have an entry for each row: its tally
    signs: Floats
    factors: Floats
    first: Indices  # its reference is the largest of the tallies from `first` up to `last`
    last: Indices
    limits: Floats  # (k, rows), as are the multipliers
    multipliers: Floats
    tallies: Floats  # (k, tallies), of all the points
    tolerance: float


class Exchange:
    """A local search from `labels`, over the routes from `points` to `ends`.

    The routes must be in order of point, and include each of those points' present one. `costs` and `reduced`
    are as in `Routes`, and `weight` as for `Exchanger`.
    """

    def __init__(
        self,
        limits: Limits,
        labels: Indices,
        routes: tuple[Indices, Indices, Floats, Floats],
        multipliers: Floats,
        weight: float,
        run: Run,
    ) -> None:
        (points, ends, costs, reduced), people, members = routes, limits.rule.people, limits.rows.members
        taken = np.flatnonzero(ends == labels[points])
        self.start, self.movable = labels, points[taken]
        self.effort = settings.EXCHANGE_EFFORT.at(limits.k)
        some = people.subset(self.movable)
        if some.heads is None:
            adds = members.toarray().T[some.strata] * some.weights[:, None]
        else:
            adds = (members @ some.heads.T).T
        self.search = Exchanger(
            Routes(
                points=np.searchsorted(self.movable, points),
                ends=ends,
                costs=costs,
                reduced=reduced,
                taken=taken,
                people=np.ascontiguousarray(np.column_stack([adds, np.ones(len(adds))])),
            ),
            _rows(limits, labels, multipliers),
            weight,
            run,
        )

    def repair(self, patience: int) -> None:
        """Try to meet the rows, with an effort that suits the number of clusters."""
        self.search.repair(patience, self.effort)

    @property
    def labels(self) -> Indices:
        labels = self.start.copy()
        labels[self.movable] = self.search.ends
        return labels


def _rows(limits: Limits, labels: Indices, multipliers: Floats) -> Rows:
    """The rows of the limits, and one that keeps a point in every cluster if none may be empty."""
    rule, rows, k = limits.rule, limits.rows, limits.k
    behind = (rows.references[rows.tallies] @ rows.reference_spans).astype(np.int64) * (rows.factors != 0)[
        :, None
    ]
    tallies = (rows.members @ rule.people.count(labels, k).T).T
    return Rows(
        columns=np.append(rows.tallies, tallies.shape[1]),
        signs=np.append(rows.signs, -1),
        factors=np.append(rows.factors, 0),
        first=np.append(behind[:, 0], 0),
        last=np.append(behind[:, 1], 0),
        limits=np.ascontiguousarray(
            np.column_stack([rows.limits.T, np.full(k, -1.0 * (rule.least_size > 0))])
        ),
        multipliers=np.ascontiguousarray(np.column_stack([multipliers.reshape(k, -1), np.zeros(k)])),
        tallies=np.column_stack([tallies, np.bincount(labels, minlength=k)]),
        tolerance=rule.tolerance / 2,
    )


def best_packing(limits: Limits, table: Array, ends: Array | None, nodes: int, most_routes: int) -> Verdict:
    """The cheapest labels that an integer program finds within `nodes` nodes, if it has few enough routes.

    `table` holds what each point pays in each cluster, or in those of its row of `ends`; inf forbids a pair.
    Points that are the same in every way share their variables.
    """
    from scipy import sparse

    rule, people = limits.rule, limits.rule.people
    if table.size > settings.MOST_COMPARED:
        return Verdict(None)
    traits = [people.strata, people.weights, people.heads, table, ends]
    rows = np.ascontiguousarray(np.column_stack([each for each in traits if each is not None]), np.float64)
    _, firsts, kinds, copies = np.unique(
        rows.view(f"V{rows.strides[0]}").ravel(), return_index=True, return_inverse=True, return_counts=True
    )
    kind, slot = np.nonzero(table[firsts] < np.inf)
    if len(kind) > most_routes:
        return Verdict(None)
    point, each = firsts[kind], np.arange(len(kind))
    end = slot if ends is None else ends[point, slot].astype(np.int64)
    if people.heads is None:
        adds, cells = people.weights[point, None], limits.cells[end, people.strata[point], None]
    else:
        adds, cells = people.heads[point], limits.cells[end]
    width = limits.matrix.shape[1]
    counts = sparse.csr_array((adds.ravel(), (cells.ravel(), each.repeat(adds.shape[1]))), (width, len(each)))
    references = limits.matrix[:, np.delete(np.arange(width), limits.cells.ravel())]
    shape, ones = len(each) + references.shape[1], np.ones(len(each))
    solved = solve_integer(
        np.append(table[point, slot], np.zeros(references.shape[1])),
        [
            (sparse.hstack([limits.matrix @ counts, references]), -np.inf, limits.limits + rule.tolerance),
            (sparse.csr_array((ones, (kind, each)), (len(firsts), shape)), copies, copies),
            (sparse.csr_array((ones, (end, each)), (limits.k, shape)), rule.least_size > 0, np.inf),
        ],
        (0, np.append(copies[kind], np.full(references.shape[1], np.inf))),
        np.arange(shape) < len(each),
        nodes=nodes,
        gap=settings.EXACT_GAP,
        presolve=False,
    )
    if solved.values is None:
        return Verdict(None, refuted=solved.status is Status.INFEASIBLE)
    labels = np.empty(len(people), np.int64)
    labels[np.argsort(kinds, kind="stable")] = end.repeat(
        np.rint(solved.values[: len(each)]).astype(np.int64)
    )
    return _verdict(rule, labels, limits.k)


def dealt(rule: Rule, k: int) -> Indices:
    """Labels near `even_loads` and the data's make-up: the heaviest first, each where there is most room.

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


def find_packing(rule: Rule, k: int, run: Run, thorough: bool) -> Verdict:
    """Labels that meet a rule made by `for_whole_points`. `thorough` allows an integer program."""
    labels, limits = dealt(rule, k), Limits(rule, k)
    for simple in (labels, np.full(rule.n, rule.loads.upper.argmax())):
        if (verdict := _verdict(rule, simple, k)).counts is not None:
            return verdict
    rng = np.random.default_rng(0)
    for count in settings.EXCHANGE_ROUTES[: None if thorough else 1]:
        points, ends = _some_routes(rule, labels, k, count * k, rng)
        free = np.zeros(len(points))
        exchange = Exchange(limits, labels, (points, ends, free, free), np.zeros(len(limits.limits)), 1, run)
        exchange.repair(settings.PATIENCE)
        labels = exchange.labels
        if (verdict := _verdict(rule, labels, k)).counts is not None:
            return verdict
    if not thorough or rule.n * k > settings.MOST_COMPARED:
        return Verdict(None)
    if can_fill(rule, k):
        for _ in range(settings.FILLING_DRAWS):  # with no distances, any costs will do
            costs = rng.random((rule.n, k)) * (labels[:, None] != np.arange(k))
            if (full := filled(rule, k, labels, costs, None)) is not None:
                return _verdict(rule, full, k)
    return best_packing(limits, np.zeros((rule.n, k)), None, settings.PACKING_NODES, settings.MOST_INTEGERS)


def _some_routes(
    rule: Rule, labels: Indices, k: int, count: int, rng: np.random.Generator
) -> tuple[Indices, Indices]:
    """About `count` routes at random, or all if they are no more. Light and heavy points are likeliest."""
    if rule.n * k <= count:
        return np.divmod(np.arange(rule.n * k), k)
    by_weight, few = np.argsort(rule.people.weights, kind="stable"), min(count // 8, rule.n)
    points = np.concatenate([by_weight[:few], by_weight[-few:], rng.integers(rule.n, size=count)])
    return np.divmod(
        np.union1d(points * k + rng.integers(k, size=len(points)), points * k + labels[points]), k
    )


def _verdict(rule: Rule, labels: Indices, k: int) -> Verdict:
    counts = rule.people.count(labels, k)
    return Verdict(counts, labels=labels) if rule.allows(counts) else Verdict(None)
