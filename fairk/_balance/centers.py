"""The best centre for each cluster, whoever its members are."""

from __future__ import annotations

import numpy as np

from fairk._input.data import Data
from fairk._objectives.problem import Problem
from fairk._types import Array, Floats, Indices

ALL_PAIRS = 2_000_000  # points × candidates, up to which every candidate is tried for every cluster
SHORTLIST = 12  # candidates of each kind that are otherwise tried


def cluster_means(vectors: Array, labels: Indices, k: int) -> Floats:
    """Each cluster's mean; that of an empty one is the first point."""
    origin = vectors[0].astype(np.float64)  # sums about a point lose nothing to a large offset
    sums = np.zeros((k, vectors.shape[1]))
    step = 1 + 2**18 // vectors.shape[1]
    for start in range(0, len(labels), step):
        block, owners = vectors[start : start + step] - origin, labels[start : start + step]
        cells = (owners[:, None] * len(origin) + np.arange(len(origin))).ravel()
        sums += np.bincount(cells, block.ravel(), sums.size).reshape(k, -1)
    return origin + sums / np.maximum(np.bincount(labels, minlength=k), 1)[:, None]  # type: ignore[no-any-return]


def recentred(problem: Problem, points: Data, labels: Indices, free: Array) -> Array:
    """Centres no worse than `free` for these clusters of `points`: the problem's own, or a sample."""
    sizes = np.bincount(labels, minlength=len(free))
    if problem.objective.anywhere:
        return np.where(sizes[:, None] > 0, cluster_means(points.points, labels, len(free)), free)
    free = free.copy()
    for cluster, rows in enumerate(np.split(np.argsort(labels, kind="stable"), sizes.cumsum()[:-1])):
        if len(rows):
            pool = _promising(problem, points, rows, free[cluster])
            pool = np.append(free[cluster], pool[~np.isin(pool, free)])
            free[cluster] = pool[_ranked(problem, points, rows, pool)[0]]
    return free


def _ranked(problem: Problem, points: Data, rows: Indices, pool: Indices) -> Indices:
    """Positions in the pool, best first: by how many of the rows cannot reach it, then by cost."""
    if points.is_matrix:
        distances = points.points[np.ix_(rows, pool)].T.astype(np.float64)
    else:
        members = Data(points.layout, points.points[rows])
        distances = members.geometry.table(problem.sites(pool), problem.run)
    lost = distances == np.inf
    distances[lost] = 0
    distances /= distances.max() or 1
    name = problem.objective.name
    total = (distances if name == "median" else np.square(distances)).sum(axis=1)
    # Rounded, so that equal costs stay equal whatever the units.
    keys = [
        total.astype(np.float32),
        *([distances.max(axis=1).astype(np.float32)] if name == "center" else []),
    ]
    return np.lexsort([*keys, lost.sum(axis=1)])


def _promising(problem: Problem, points: Data, rows: Indices, current: int) -> Indices:
    data, rng = problem.data, problem.rng
    m = data.n_candidates
    if points.n_points * m <= ALL_PAIRS or m <= 4 * SHORTLIST:
        return np.arange(m)
    some = rng.choice(rows, min(len(rows), 200), replace=False)
    if problem.objective.name == "center":
        one = data.centers_at(np.array([current]))
        reach = points.points[rows, current] if points.is_matrix else points.table(one, problem.run)[0, rows]
        some = np.append(some[:50], rows[np.argsort(reach)[-150:]])
    if data.is_matrix:
        pool = problem.some_candidates(4096)
        return pool[_ranked(problem, points, some, pool)[: 3 * SHORTLIST]]
    vectors = points.vectors[rows]
    if problem.objective.name == "center":
        middle = (vectors.min(axis=0) + vectors.max(axis=0)) / 2
    else:
        middle = vectors.mean(axis=0, dtype=np.float64)
    targets = np.vstack([middle, data.candidate_vectors[current]]).astype(np.float64)
    gaps = problem.candidate_points.geometry.table(targets, problem.run)
    near = np.argpartition(gaps, SHORTLIST, axis=1)[:, :SHORTLIST]
    wider = min(m - 1, max(300, len(rows) // 2))
    pool = rng.choice(np.argpartition(gaps[0], wider)[:wider], min(wider, 300), replace=False)
    return np.append(near, pool[_ranked(problem, points, some, pool)[:SHORTLIST]])
