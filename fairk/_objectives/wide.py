"""Medoids in many dimensions, where a swap search spends nearly all its time measuring.

No box or pivot rules out a site there, so each site that is tried reads every point again. But the candidates
nearest to k-means' centres are already close to the best, and most better ones are close to those
centres too. So they are the start, and the swaps run on a table of such candidates that is measured once.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fairk._input.data import Data
from fairk._input.layout import Layout
from fairk._input.metrics import metric_named
from fairk._objectives import settings
from fairk._objectives.k_means import kmeans
from fairk._objectives.problem import Problem
from fairk._objectives.sample import Sample
from fairk._objectives.sampling import draw, least_of_each
from fairk._types import Array, Floats, Indices


def starts_from_means(problem: Problem) -> bool:
    """Whether the points are many-dimensional, and k-means' cost is a guide to the problem's."""
    data = problem.data
    if data.metric.name not in ("euclidean", "angular") or data.layout.width < settings.WIDE_FEATURES:
        return False
    return problem.regions is None and problem.groups is None and not problem.is_wide


def free_means(problem: Problem, starts: int, init: Indices | None) -> Floats:
    """k-means' centres beside the fixed ones. On the sphere they are means of unit vectors."""
    fixed = problem.sites(np.empty(0, np.int64))
    given = None if init is None else problem.free_sites(init)
    points = problem.cost_data if problem.objective.squared else _with_far_points_lightened(problem)
    found = kmeans(points, problem.k, problem.rng, problem.run, starts=starts, fixed=fixed, init=given)
    return found.centers[problem.pinned :]


def _with_far_points_lightened(problem: Problem) -> Data:
    """Weights under which a far point's square counts about as its distance does, as in Weiszfeld's method.

    Otherwise k-means would spend its centres on outliers. Far is judged from a few points drawn by weight.
    """
    data, weights = problem.data, problem.cost_weights
    rows = draw(weights, 2 * problem.k, problem.rng)[0]
    lengths = data.straight.nearest(np.asarray(data.vectors[rows], np.float64), problem.run)[1]
    if not (is_apart := (lengths > 0) & (weights > 0)).any():
        return problem.cost_data
    far = settings.FAR_MULTIPLE * np.quantile(
        lengths[is_apart], 0.5, weights=weights[is_apart], method="inverted_cdf"
    )
    return data.reweighted(weights * (far / np.maximum(lengths, far)))


def tabulated(problem: Problem, means: Floats, free: Indices) -> tuple[Problem, Indices] | None:
    """The problem as a small matrix, from a sample of the points to the fixed centres and then to some sites.

    The sites are returned too: `free`, the candidates nearest to the means, and others while there is room.
    None if a table that is large enough to tell sites apart would take too much memory.
    """
    data, size = problem.data, settings.SWAP_SAMPLE.at(problem.k)
    if min(size, len(problem.served)) * 2 * problem.k > settings.TABLE_ENTRIES:
        return None
    sample = Sample.around(problem, free, size)
    count = min(settings.TABLE_ENTRIES // len(sample.rows), settings.TABLE_SITES.at(problem.k))
    near = np.arange(data.n_candidates)
    if count < data.n_candidates:
        labels, distances = problem.candidate_points.straight.nearest(means, problem.run)
        near = least_of_each(labels, distances, min(count // len(means), settings.SHORTLIST))
        near = np.append(near, sample.likely_sites(count - len(near)))
    sites = problem.distinct(np.concatenate([free, near]))
    table = _table(sample, problem.sites(sites))
    matrix = Data(Layout(metric_named("precomputed"), len(table)), table.T, weights=sample.cost_weights)
    return replace(problem, data=matrix, fixed=np.arange(problem.pinned), scales=None, exact=False), sites


def _table(sample: Sample, sites: Floats) -> Array:
    """The lengths from sites to a sample's points in float32, in units that keep them in its range."""
    problem = sample.problem
    table = np.empty((len(sites), len(sample.rows)), np.float32)
    step = 1 + settings.PART_COORDINATES // len(sites)
    for start in range(0, len(sample.rows), step):
        points = problem.data.subset(sample.rows[start : start + step])
        table[:, start : start + step] = points.straight.table(sites, problem.run) / (problem.longest or 1)
    return table
