"""Centres from which the search for a balanced clustering starts."""

from __future__ import annotations

import numpy as np

from fairk._balance import settings
from fairk._balance.search.score import is_remote
from fairk._input.data import Data
from fairk._objectives.cheapest import solve
from fairk._objectives.k_means import kmeans
from fairk._objectives.problem import Problem
from fairk._types import Array, Floats, Indices


def unconstrained(problem: Problem, starts: int, taken: Indices) -> Array:
    """The cheapest k centres found from this many starts, with no regard to the bounds.

    `taken` are the candidates that the fixed centres stand on.
    """
    data, fixed = problem.data, problem.fixed
    if not problem.objective.is_sum and not data.is_matrix and data.metric.chart is None and not len(fixed):
        data = _unit_free(data)
    found = solve(data, problem.k, problem.objective, problem.rng, problem.run, starts=starts, fixed=fixed)
    return _padded(problem, problem.free_of(found), taken)


def _padded(problem: Problem, free: Array, taken: Indices) -> Array:
    """k centres, even if there are fewer places: bounds on counts may need every cluster."""
    wanted = problem.k - problem.pinned
    if problem.objective.anywhere:
        return np.resize(free if len(free) else problem.fixed, (wanted, free.shape[1]))
    spare = np.arange(min(problem.data.n_candidates, 2 * problem.k))
    return np.append(free, spare[~np.isin(spare, np.append(free, taken))])[:wanted]


def fresh_start(problem: Problem, points: Data, taken: Indices) -> Array:
    """Unconstrained centres from one random seeding. `points` are the problem's own, or a sample."""
    if points is problem.data or not problem.objective.anywhere:
        return unconstrained(problem, 1, taken)
    found = kmeans(points, problem.k, problem.rng, problem.run, starts=1, fixed=problem.fixed)
    return _padded(problem, problem.free_of(found), taken)


def relocated(
    problem: Problem, points: Data, free: Array, labels: Indices, taken: Indices, far: float, attempt: int
) -> Array:
    """The same centres, but with that of a small cluster, such as an outlier's, at a badly served point.

    Both are drawn at random, but attempt 0 takes the smallest cluster. An unreachable point counts as `far`.
    """
    sizes = np.bincount(labels, points.given_weights, problem.k).astype(float)[problem.pinned :]
    if attempt:
        sizes = sizes * problem.rng.standard_exponential(len(free))
    paid = np.minimum(points.assigned(problem.centers(free), labels), far)
    if attempt % 2:  # a point may be remote from every candidate, and would then take every attempt
        paid[is_remote(paid, problem.objective)] = 0
    importance = paid / (paid.max() or 1) * (points.weights / points.weights.max())
    keys = importance / problem.rng.standard_exponential(len(paid))
    point = keys.argmax(axis=0, keepdims=True)  # drawn in proportion to what it pays
    if points.is_matrix:
        row = points.row(point[0])
        row[free] = row[taken] = np.inf
        place = row.argmin(axis=0, keepdims=True)
    else:
        place = points.points[point] if problem.objective.anywhere else problem.snapped(points.points[point])
    free = free.copy()
    if problem.objective.anywhere or (place[0] not in free and place[0] not in taken):
        free[sizes.argmin()] = place[0]
    return free


def _unit_free(data: Data) -> Data:
    """The data shifted, scaled and rounded, so that it has the same bits in any units.

    Otherwise the last bits would break k-center's many ties, and the result would depend on the units.
    """
    origin = np.sort(data.points[:: 1 + data.n_points // settings.PIVOT_SAMPLE], axis=0).astype(np.float64)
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
