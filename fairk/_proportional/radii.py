"""Fair radii: round each point, the smallest ball that holds a quota. And the scales of the relative cost."""

from __future__ import annotations

import numpy as np

from fairk._core.counting.fairness import LARGE_SHARE
from fairk._core.geometry.strips import Strips
from fairk._core.repair.radii import ball_radii
from fairk._core.runtime.control import Run
from fairk._input.data import Data
from fairk._objectives.problem import Problem
from fairk._objectives.sample import Sample
from fairk._objectives.settings import Size
from fairk._types import Floats, Indices

ANCHORS = Size(1000, 8)  # the points whose radii are measured, when the others' are estimated
POPULATION = Size(8000, 50)  # the points that they are measured against
WIDEST_RATIO = 1e40  # of a radius to the median one, either way, so that no weight vanishes


def radii_among(data: Data, points: Indices, population: Indices, shares: Floats, run: Run) -> Floats:
    """The radii of `points`, if the points `population` were everyone and had these shares of a quota.

    In a matrix, the balls are those round the candidates with these numbers.
    """
    sites = points if data.is_matrix else data.vectors[points].astype(np.float64)
    unit = 2.0**62 / shares.sum()
    weights = np.rint(shares * unit).astype(np.int64)
    quota = min(int(LARGE_SHARE * unit), int(weights.sum()))
    return ball_radii(Strips(data.geometry, population, run, sort=False), weights, quota, sites, run)


def estimated_radii(problem: Problem) -> Floats:
    """Each point's radius: that of its nearest anchor, or its distance from that anchor if this is longer.

    On small inputs, and for `exact=True`, every point is an anchor, so that the radii are exact. In a matrix
    without distances between points, the anchors are the points' nearest candidates.
    """
    data, everyone = problem.data, Sample.of_shares(problem)
    population = everyone if problem.exact else everyone.spread(POPULATION.at(problem.k))
    anchors = (population if problem.exact else population.spread(ANCHORS.at(problem.k))).rows
    has_point_distances = data.has_point_distances
    if not has_point_distances:
        anchors = np.unique(problem.candidates_near(anchors))
    measured = radii_among(data, anchors, population.rows, population.weights, problem.run)
    labels, distances = data.nearest(anchors if data.is_matrix else data.points[anchors], problem.run)
    radii: Floats = np.maximum(measured[labels], distances)
    if has_point_distances:
        radii[anchors] = measured
    return radii


def relative_scales(problem: Problem, power: float) -> Floats | None:
    """What to multiply each point's distances by, so that they are relative to a power of its radius.

    A radius of 0 counts as the least of the others, and an infinite one as the longest distance. None if no
    radius is left to compare.
    """
    radii = estimated_radii(problem)
    if problem.data.is_matrix:
        radii = np.minimum(radii, problem.longest)
    positive = radii[problem.served][radii[problem.served] > 0]
    if not len(positive):
        return None
    median = float(np.quantile(positive, 0.5, method="lower"))
    least = max(float(positive.min()), median / WIDEST_RATIO)
    scales: Floats = (least / np.clip(radii, least, median * WIDEST_RATIO)) ** power
    return scales
