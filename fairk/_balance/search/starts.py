"""Centres from which the search for a balanced clustering starts."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from fairk._balance import settings
from fairk._balance.bounds.rule import Range
from fairk._balance.search.score import is_remote
from fairk._input.data import Data
from fairk._objectives.cheapest import cheapest
from fairk._objectives.problem import Problem
from fairk._types import Array, Floats, Indices


def unconstrained(problem: Problem, starts: int, taken: Indices) -> Array:
    """The cheapest k centres found from this many starts, with no regard to the bounds.

    `taken` are the candidates that the fixed centres stand on.
    """
    data = problem.data
    if (
        not problem.objective.is_sum
        and not data.is_matrix
        and data.metric.chart is None
        and not problem.pinned
    ):
        data = _unit_free(data)
    return padded(
        problem, cheapest(problem if data is problem.data else replace(problem, data=data), starts), taken
    )


def first_start(problem: Problem, fixed: Indices) -> Array:
    """The free centres that the search tries first. `fixed` are the fixed centres' candidates."""
    starts = settings.UNCONSTRAINED_STARTS
    if problem.objective.anywhere:  # on a small input, several would outlast all the steps after them
        starts = min(starts, max(1, problem.data.n_points * problem.k // settings.PAIRS_PER_START))
    return unconstrained(problem, starts, fixed[fixed < problem.data.n_candidates])


def towards_loads(problem: Problem, free: Array, loads: Range, taken: Indices) -> tuple[Problem, Array]:
    """A problem whose unconstrained centres nearly meet these loads by themselves, and such centres.

    Re-centring cannot bring centres from the country to a city that needs more. So the distances of each
    cluster's points are scaled by how far its load is out of range, and the centres are chosen again.
    """
    weights, best, least = problem.data.weights, (problem, free), np.inf
    while True:
        labels = problem.data.labels(problem.centers(free), problem.run)
        held = np.bincount(labels + 1, weights, problem.k + 1)[1:]
        allowed = np.clip(held, *loads)
        missed = np.abs(held - allowed).sum() / weights.sum()
        if missed > settings.LOADS_GAIN * least:
            return (problem, free) if missed < least else best
        if missed < settings.FAR_FROM_LOADS:
            return problem, free
        best, least = (problem, free), missed
        ratios = np.divide(held, allowed, out=np.ones(len(held)), where=(held > 0) & (allowed > 0))
        scales = problem.scaled(np.append(ratios, 1)[labels] ** (1 / problem.objective.power))
        problem = replace(problem, scales=scales / scales.max())
        free = unconstrained(problem, 1, taken)


def padded(problem: Problem, free: Array, taken: Indices) -> Array:
    """k centres, even if there are fewer places: bounds on counts may need every cluster."""
    wanted = problem.k - problem.pinned
    if problem.objective.anywhere:
        return np.resize(free if len(free) else problem.fixed, (wanted, free.shape[1]))
    spare = np.arange(min(problem.data.n_candidates, 2 * problem.k))
    return np.append(free, spare[~np.isin(spare, np.append(free, taken))])[:wanted]


def relocated(
    problem: Problem, points: Data, free: Array, labels: Indices, taken: Indices, far: float, attempt: int
) -> Array:
    """The same centres, but with that of a small cluster, such as an outlier's, at a badly served point.

    Both are drawn at random. A point that is not served counts as `far`.
    """
    sizes = np.bincount(labels, points.given_weights, problem.k).astype(float)[problem.pinned : problem.k]
    sizes = sizes * problem.rng.standard_exponential(len(free))
    paid = problem.scaled(points.assigned(problem.centers(free), labels % problem.k))
    paid = np.where(labels < problem.k, np.minimum(paid, far), far)
    if attempt % 2:  # a point may be remote from every candidate, and would then take every attempt
        paid[is_remote(paid, problem.objective)] = 0
    importance = paid / (paid.max() or 1) * (points.weights / points.weights.max())
    keys = importance / problem.rng.standard_exponential(len(paid))
    point = keys.argmax(axis=0, keepdims=True)  # drawn in proportion to what it pays
    return _moved(problem, points, free, [sizes.argmin()], point, taken)


def by_prices(
    problem: Problem,
    points: Data,
    free: Array,
    labels: Indices,
    costs: Floats,
    prices: Floats,
    count: int,
    taken: Indices,
) -> Array:
    """The same centres, but with `count` moved from where they are worth least to where one is worth most.

    A centre is worth about half of what its members pay, their `costs`, plus the price of the load that it
    takes. The pairs are drawn from twice that many at each end, so that another call gives others.
    """
    k, rng = problem.k, problem.rng
    paid, loads = np.bincount(labels, costs, k), np.bincount(labels, points.given_weights, k)
    order = np.argsort(paid / 2 + prices * loads / loads.sum(), kind="stable")
    closed = rng.permutation(order[order >= problem.pinned][: 2 * count])[:count]
    crowded = rng.permutation(order[-2 * count :])[: len(closed)]
    keys = costs / rng.standard_exponential(len(costs))  # the largest is drawn in proportion to its cost
    members = np.array([np.where(labels == cluster, keys, -1).argmax() for cluster in crowded])
    return _moved(problem, points, free, closed - problem.pinned, members, taken)


def _moved(
    problem: Problem, points: Data, free: Array, slots: Iterable[int], rows: Indices, taken: Indices
) -> Array:
    """The centres, with those in these slots at these points, or at the nearest free candidates."""
    free = free.copy()
    for slot, point in zip(slots, rows, strict=True):
        if problem.objective.anywhere:
            free[slot] = points.points[point]
            continue
        if points.is_matrix:
            gaps = points.row(point)
        else:
            gaps = problem.candidate_points.table(points.points[[point]].astype(np.float64), problem.run)[0]
        gaps[free] = gaps[taken] = np.inf
        if gaps.min() < np.inf:
            free[slot] = gaps.argmin()
    return free


def _unit_free(data: Data) -> Data:
    """The data shifted, scaled and rounded, so that it has the same bits in any units.

    Otherwise the last bits would break k-center's many ties, and the result would depend on the units.
    """
    origin = np.sort(data.points[:: 1 + data.n_points // settings.MEDIAN_SAMPLE], axis=0).astype(np.float64)
    origin = origin[len(origin) // 2]  # not an outlier, beside which the others would be one place
    extent = max(float(np.abs(rows - origin).max()) for rows in (data.points, data.candidate_vectors)) or 1
    points, candidates = (
        None if rows is None else _in_24_bits((rows - origin) / extent)
        for rows in (data.points, data.given_candidates)
    )
    assert points is not None
    return Data(data.layout, points, candidates, data.given_weights)


def _in_24_bits(values: Floats) -> Floats:
    """Rounded as float32 would be, but with float64's range."""
    fractions, exponents = np.frexp(values)
    rounded: Floats = np.ldexp(fractions.astype(np.float32).astype(np.float64), exponents)
    return rounded
