"""k-median and k-means with centres on candidates: explore on a sample of points and sites, then refine."""

from __future__ import annotations

import numpy as np

from fairk._input.data import Data
from fairk._objectives import settings
from fairk._objectives.coverage.stranding import least_stranding
from fairk._objectives.objective import Objective
from fairk._objectives.problem import Problem
from fairk._objectives.recentering import cluster_means, recentered
from fairk._objectives.relaxation import relax
from fairk._objectives.rescaling import descend_at_every_scale
from fairk._objectives.sample import Sample
from fairk._objectives.sampling import draw, least_of_each
from fairk._objectives.swap_search import SwapSearch
from fairk._objectives.wide import free_means, starts_from_means, tabulated
from fairk._types import Indices


def k_medoids(problem: Problem, starts: int, init: Indices | None = None) -> Indices:
    """Free centres with a low sum of costs. The effort spent on leaving local optima grows with `starts`."""
    if starts_from_means(problem):
        return _from_means(problem, starts, init)
    free, size = _first_centers(problem, init), settings.SWAP_SAMPLE.at(problem.k)
    if not len(free):
        return free
    sample = Sample.around(problem, free, size)
    sites = sample.likely_sites(
        max(settings.SWAP_POOL.at(problem.k), int(settings.POOL_EFFORT / sample.site_effort))
    )
    search = SwapSearch(sample, free, sites)
    _improve(search, starts)
    free, is_sampled = search.free, len(sample.rows) < len(problem.served)
    if is_sampled:
        sample = Sample.around(problem, free, settings.REFINING_MULTIPLE * size)
    if is_sampled or len(np.unique(sites)) < problem.data.n_candidates:
        free = _refined(sample, free, starts)
    return _reaching(problem, free, starts) if problem.has_choice(free) else free


def _from_means(problem: Problem, starts: int, init: Indices | None) -> Indices:
    """The candidates nearest to k-means' centres, and then swaps on a table, or re-centring if none fits.

    One start takes no swaps, unless the candidates are not the points, and so may all be far from a mean.
    """
    means = free_means(problem, starts, init)
    free = problem.distinct(
        problem.nearest_candidates(Data.euclidean(means)) if len(means) else np.empty(0, np.int64)
    )
    if len(free) < problem.k - problem.pinned:  # some means share a candidate
        free = _first_centers(problem, free if len(free) else None)
    if not (len(means) and problem.has_choice(free)) or (starts == 1 and problem.data.has_own_candidates):
        return free
    if (table := tabulated(problem, means, free)) is None:
        return problem.filled(recentered_nearby(Sample.of_all(problem), free))
    matrix, sites = table
    swapped = k_medoids(matrix, starts, problem.pinned + np.arange(len(free)))
    return min(free, problem.filled(sites[swapped - problem.pinned]), key=problem.rank_of)


def _improve(search: SwapSearch, starts: int) -> float:
    """Descend, and leave that local optimum by rounds of the relaxation, more for more `starts`.

    Returns the search's cost, without any savings that a huge value hid.
    """
    round_effort = len(search.pool) * search.site_effort
    descent_rounds = max(settings.DESCENT_EFFORT / round_effort, 2)
    search.even_out(search.movable, descent_rounds)
    search.descend(descent_rounds)
    rounds = int((starts - 1) * min(settings.RELAXING_EFFORT / round_effort, 1))
    relax(search, rounds, settings.RELAXED_GAP)
    cost = search.swaps.cost
    descend_at_every_scale(search, rounds)
    return cost


def _reaching(problem: Problem, free: Indices, starts: int) -> Indices:
    """These centres, or if they strand anyone, cheap ones that strand less."""
    if not problem.data.is_matrix or not problem.strands(distances := problem.solution(free).distances):
        return free
    covering = least_stranding(problem, free)
    if np.array_equal(covering, free):
        return free
    search = SwapSearch(Sample.of_all(problem), covering, problem.some_candidates(problem.data.n_candidates))
    _improve(search, starts)
    is_better = problem.rank_of(search.free) < problem.rank(distances)
    return search.free if is_better else free


def _first_centers(problem: Problem, init: Indices | None) -> Indices:
    """Greedy k-means++ on a sample, after `init`."""
    rows, multiples = draw(problem.weights, settings.SWAP_SAMPLE.at(problem.k), problem.rng)
    return Sample(problem, rows, problem.weights[rows] * multiples).seeds(init)


def _refined(sample: Sample, free: Indices, starts: int) -> Indices:
    """The centres after swaps with the sites near them, or after re-centring if swaps would take too long."""
    problem = sample.problem
    least_round = settings.SHORTLIST * len(free) * len(sample.rows) * problem.pair_effort
    if problem.groups is None and not problem.data.is_matrix and least_round > settings.MOST_ROUND_EFFORT:
        return problem.filled(recentered_nearby(sample, free))
    for _ in range(settings.REFINING_ROUNDS):
        sites = _refining_sites(sample, free, starts * settings.REFINING_EFFORT)
        search = SwapSearch(sample, free, sites)
        to_beat = search.swaps.cost_to_beat(settings.REFINING_TOLERANCE)
        cost, free = _improve(search, starts=1), search.free
        if len(sites) == problem.data.n_candidates or cost >= to_beat:
            break
    return free


def _refining_sites(sample: Sample, free: Indices, effort: float) -> Indices:
    """The candidates near the centres, as many as a round of this effort allows. A matrix gets them all.

    So does the worst group, if the effort allows: it may need a centre to move far, which on Texas' counties
    saves 14%. For a plain sum that saves under 2% on average, and takes up to five times as long.
    """
    problem = sample.problem
    m, site_effort = problem.data.n_candidates, sample.site_effort
    if problem.data.is_matrix or (problem.groups is not None and m * site_effort <= effort):
        return problem.some_candidates(m)
    labels = problem.data.geometry.nearest(problem.sites(free), problem.run)[0]
    each = int(np.clip(effort / (4 * len(free) * site_effort), 3, 50))
    return problem.rng.permutation(_sites_around(problem, free, labels, each)[0])


def recentered_nearby(sample: Sample, free: Indices) -> Indices:
    """Each centre moved to the best site near it for its own cluster. Not for a matrix.

    It misses what a swap would gain by changing the clusters, but measures a site against one cluster only.
    """
    problem, data = sample.problem, sample.problem.data
    labels = data.geometry.nearest(problem.sites(free), problem.run)[0]
    sites, slots = _sites_around(problem, free, labels, settings.SHORTLIST)
    weights = np.zeros(data.n_points)  # the sample may be nearly all the points, too many to copy
    weights[sample.rows] = sample.cost_weights
    points = data.reweighted(weights)
    if problem.regions is not None:
        slots = np.where(problem.regions.of[sites] == problem.regions.of[free[slots]], slots, -1)
    return recentered(problem, points, labels, free, lambda slot: np.unique(sites[slots == slot]))


def _sites_around(problem: Problem, free: Indices, labels: Indices, each: int) -> tuple[Indices, Indices]:
    """The `each` candidates nearest to each free centre and to its cluster's mean, and that centre's slot."""
    sites = problem.sites(free)
    occupied = np.bincount(labels, problem.cost_weights, len(sites))[:, None] > 0
    means = np.where(
        occupied, cluster_means(problem.data.vectors, labels, len(sites), problem.cost_weights), sites
    )
    found = []
    for targets in (means, sites):
        slots, distances = problem.candidate_points.geometry.nearest(targets[problem.pinned :], problem.run)
        nearest = least_of_each(slots, distances, each)
        found.append([nearest, slots[nearest]])
    near, slots = np.concatenate(found, axis=1)
    return near, slots


MEANS = Objective("means", power=2, is_sum=True, solver=k_medoids)
MEDIAN = Objective("median", power=1, is_sum=True, solver=k_medoids)
