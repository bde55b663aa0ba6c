"""k-median and k-means with centres on candidates: explore on a sample of points and sites, then refine."""

from __future__ import annotations

import numpy as np

from fairk._objectives.board import Board
from fairk._objectives.k_means import kmeans
from fairk._objectives.problem import Problem
from fairk._objectives.recentering import recentered
from fairk._objectives.rescaling import descend_at_every_scale
from fairk._objectives.sample import Sample, sample_size
from fairk._objectives.sampling import draw, least_of_each, subset
from fairk._types import Indices

EXPLORING_EFFORT = 1e7  # for each start
REFINING_EFFORT = 2e8  # up to this much a round, every candidate is tried
MOST_EFFORT = 1e9  # past this much a round, even the nearest sites are not tried against every point
RECENTERING_SITES = 12


def rough_centers(problem: Problem) -> Indices:
    """Centres from k-means where that applies, since it is cheap and ends near good medoids; else seeds."""
    if problem.data.metric.is_euclidean:
        means = kmeans(problem.data, problem.k, problem.rng, problem.run, starts=2, fixed=problem.fixed)
        return problem.filled(problem.snapped(means.centers)[problem.pinned :])
    rows, multiples = draw(problem.weights, sample_size(problem), problem.rng)
    return Sample(problem, rows, problem.weights[rows] * multiples).seeds()


def sites_around(problem: Problem, free: Indices, labels: Indices, each: int) -> tuple[Indices, Indices]:
    """The candidates nearest to each free centre and to its points' mean, and its slot. Not for a matrix."""
    data, sites = problem.data, problem.sites(free)
    masses = np.bincount(labels, problem.weights, len(sites))
    sums = np.column_stack([np.bincount(labels, problem.weights * x, len(sites)) for x in data.vectors.T])
    means = np.divide(sums, masses[:, None], out=sites.copy(), where=masses[:, None] > 0)
    found = []
    for targets in (means, sites):
        owners, distances = problem.candidate_points.geometry.nearest(targets[problem.pinned :], problem.run)
        nearest = least_of_each(owners, distances, each)
        found.append([nearest, owners[nearest]])
    near, slots = np.concatenate(found, axis=1)
    return near, slots


def refining_sites(sample: Sample, free: Indices, effort: float) -> Indices:
    """All candidates if a round of them is within the effort; else those near the centres."""
    problem = sample.problem
    m, site_effort = problem.data.n_candidates, len(sample.rows) * problem.pair_effort
    if problem.data.is_matrix or m * site_effort <= effort:
        return problem.some_candidates(m)
    labels = problem.data.geometry.nearest(problem.sites(free), problem.run)[0]
    each = int(np.clip(effort / (4 * len(free) * site_effort), 3, 50))
    return problem.rng.permutation(sites_around(problem, free, labels, each)[0])


def recenter(sample: Sample, free: Indices) -> Indices:
    """Each centre moved to the best site near it for its own cluster. Not for a matrix.

    It misses what a swap would gain by changing the clusters, but measures a site against one cluster only.
    """
    problem, data = sample.problem, sample.problem.data
    labels = data.geometry.nearest(problem.sites(free), problem.run)[0]
    sites, slots = sites_around(problem, free, labels, RECENTERING_SITES)
    points = subset(data, sample.rows, sample.weights)
    return recentered(
        problem, points, labels[sample.rows], free, lambda slot: np.unique(sites[slots == slot])
    )


def refine(sample: Sample, free: Indices) -> Indices:
    problem = sample.problem
    if not problem.data.is_matrix and 12 * len(free) * len(sample.rows) * problem.pair_effort > MOST_EFFORT:
        return problem.filled(recenter(sample, free))
    for _ in range(4):
        sites = refining_sites(sample, free, REFINING_EFFORT)
        board = Board(sample, free, sites)
        before = board.swaps.cost
        board.descend(max(2, 10 * REFINING_EFFORT / (len(sites) * board.site_effort)))
        stalled = board.swaps.cost >= before * (1 - 3e-3)
        descend_at_every_scale(board)
        free = board.free
        if len(sites) == problem.data.n_candidates or stalled:
            break
    return free


def medoids(problem: Problem, starts: int) -> Indices:
    free = rough_centers(problem)
    if not len(free):
        return free
    sample = Sample.around(problem, free, sample_size(problem))
    board = Board(sample, free, sample.likely_sites(400 + 12 * problem.k))
    board.descend(np.clip(MOST_EFFORT / (len(board.pool) * board.site_effort), 1, 4))
    board.shake((starts - 1) * EXPLORING_EFFORT, 4 * starts)
    descend_at_every_scale(board)
    if len(sample.rows) < len(problem.served):
        sample = Sample.around(problem, board.free, 12 * sample_size(problem))
    return refine(sample, board.free)
