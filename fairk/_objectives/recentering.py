"""The best centre for each cluster, given its members: their mean, or the best of some candidates."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from fairk._input.data import Data
from fairk._objectives import settings
from fairk._objectives.problem import Problem
from fairk._objectives.sampling import smallest
from fairk._types import Array, Floats, Indices


def cluster_means(vectors: Array, labels: Indices, k: int, weights: Floats | None = None) -> Floats:
    """Each cluster's mean, of shape (k, d). That of a cluster with no weight is one of the vectors."""
    member = np.zeros(k, np.int64)
    member[labels] = np.arange(len(labels))
    origins = vectors[member].astype(np.float64)  # sums about a member lose nothing to a large offset
    sums, width = np.zeros(origins.shape), vectors.shape[1]
    step = 1 + 2**18 // width
    for start in range(0, len(labels), step):
        owners = labels[start : start + step]
        block = vectors[start : start + step] - origins[owners]
        if weights is not None:
            block *= weights[start : start + step, None]
        cells = (owners[:, None] * width + np.arange(width)).ravel()
        sums += np.bincount(cells, block.ravel(), sums.size).reshape(k, -1)
    masses = np.bincount(labels, weights, k)
    means: Floats = origins + sums / np.where(masses > 0, masses, 1)[:, None]
    return means


def recentered(
    problem: Problem,
    points: Data,
    labels: Indices,
    free: Array,
    shortlist: Callable[[int], Indices] | None = None,
) -> Array:
    """Free centres that serve the clusters of `points` (the problem's own, or a sample) no worse than `free`.

    `labels` count the fixed centres first. `shortlist(slot)` names the candidates to try in place of
    `free[slot]`; by default they are all the candidates, or on large inputs some promising ones.
    """
    k, weights = problem.pinned + len(free), points.given_weights
    if problem.objective.anywhere:
        occupied = np.bincount(labels, weights, k)[problem.pinned :, None] > 0
        return np.where(occupied, cluster_means(points.points, labels, k, weights)[problem.pinned :], free)
    clusters = np.split(np.argsort(labels, kind="stable"), np.bincount(labels, minlength=k).cumsum()[:-1])
    free = free.copy()
    for slot, rows in enumerate(clusters[problem.pinned :]):
        if len(rows):
            pool = shortlist(slot) if shortlist else _promising(problem, points, rows, free[slot])
            pool = np.append(free[slot], pool[~np.isin(pool, free)])
            free[slot] = pool[_ranked(problem, points, rows, pool)[0]]
    return free


def _ranked(problem: Problem, points: Data, rows: Indices, pool: Indices) -> Indices:
    """Positions in the pool of candidates, best first for these rows: by unreached weight, then by cost."""
    objective = problem.objective
    weights = np.ones(len(rows)) if points.given_weights is None else points.given_weights[rows]
    rows, weights = rows[weights > 0], weights[weights > 0] / (weights.max() or 1)
    if points.is_matrix:
        distances = points.block(pool, rows, problem.run)
    else:
        members = points.subset(rows)
        distances = members.geometry.table(
            problem.data.candidate_vectors[pool].astype(np.float64), problem.run
        )
    lost = distances == np.inf
    distances[lost] = 0
    farthest, least = distances.max(axis=1, initial=0), distances.min(axis=0)
    # In units of the best site's worst excess, the costs that compete neither overflow nor vanish.
    unit = (distances - least).max(axis=1, initial=0).min() or 1
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        excess = (distances - least) / unit
        if objective.squared or not objective.is_sum:  # squares break k-center's many ties
            excess *= (distances + least) / (farthest.min() or 1)
        keys = [_rounded((excess * weights).sum(axis=1))]
    if not objective.is_sum:
        keys.append(_rounded(farthest))
    return np.lexsort([*keys, _rounded((lost * weights).sum(axis=1))])


def _rounded(costs: Floats) -> Array:
    """Seven digits of each cost over the least positive one, so that ties stay ties in any units."""
    unit = costs.min(where=costs > 0, initial=np.finfo(np.float64).max)
    with np.errstate(over="ignore"):
        fractions, exponents = np.frexp(costs / unit)
        rounded: Floats = np.ldexp(fractions.astype(np.float32).astype(np.float64), exponents)
    return rounded


def _promising(problem: Problem, points: Data, rows: Indices, current: int) -> Indices:
    """Candidates worth trying as the centre of these rows, which is now the candidate `current`."""
    data, rng, is_sum = problem.data, problem.rng, problem.objective.is_sum
    m = data.n_candidates
    if points.n_points * m <= settings.RECENTERING_PAIRS or m <= 4 * settings.SHORTLIST:
        return np.arange(m)
    some = rng.choice(rows, min(len(rows), settings.SHORTLIST_MEMBERS), replace=False)
    if not is_sum:
        one = data.centers_at(np.array([current]))
        reach = points.table(one, problem.run)[0, rows]
        quarter = settings.SHORTLIST_MEMBERS // 4  # the rest are the farthest, which decide the radius
        some = np.append(some[:quarter], rows[smallest(-reach, 3 * quarter)])
    if data.is_matrix:
        pool = problem.some_candidates(settings.SHORTLIST_COLUMNS)
        return pool[_ranked(problem, points, some, pool)[: 3 * settings.SHORTLIST]]
    vectors = points.vectors[rows]
    middle = vectors.mean(axis=0, dtype=np.float64) if is_sum else (vectors.min(0) + vectors.max(0)) / 2
    targets = np.vstack([middle, data.candidate_vectors[current]]).astype(np.float64)
    gaps = problem.candidate_points.geometry.table(targets, problem.run)
    near = [smallest(row, settings.SHORTLIST) for row in gaps]
    wider = smallest(gaps[0], max(settings.SHORTLIST_POOL, len(rows) // 2))
    pool = rng.choice(wider, min(len(wider), settings.SHORTLIST_POOL), replace=False)
    return np.concatenate([*near, pool[_ranked(problem, points, some, pool)[: settings.SHORTLIST]]])
