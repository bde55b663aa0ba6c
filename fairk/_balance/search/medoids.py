"""Re-centring on candidates that have coordinates, for all the clusters at once."""

from __future__ import annotations

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.scaling import typical_positive
from fairk._input.data import Data
from fairk._objectives.problem import Problem
from fairk._objectives.recentering import cluster_means
from fairk._types import Array, Indices


def better_medoids(problem: Problem, points: Data, labels: Indices, free: Indices, taken: Indices) -> Indices:
    """Centres that serve these clusters no worse, by a sum of costs. None moves to a `taken` candidate.

    Each cluster tries the candidates nearest to its mean, or for plain distances to a step of Weiszfeld's
    method from there, among those that are nearer to that place than to any other cluster's.
    """
    k, pinned, vectors, weights = problem.k, problem.pinned, points.vectors, points.weights
    places = cluster_means(vectors, labels, k, weights)
    for _ in range(0 if problem.objective.squared else settings.WEISZFELD_STEPS):
        lengths = points.straight.assigned(places, labels)
        lengths /= typical_positive(lengths) or 1
        places = cluster_means(vectors, labels, k, weights / np.maximum(lengths, settings.ROUGH_RADIUS))
    owners, gaps = problem.candidate_points.straight.nearest(places, problem.run)
    owners[np.append(free, taken)] = k
    order = np.lexsort([gaps, owners])
    starts = np.searchsorted(owners[order], np.arange(pinned, k + 1))

    distances = points.assigned(problem.centers(free), labels)
    unit = typical_positive(distances) or 1

    def costs(sites: Indices) -> Array:
        with np.errstate(over="ignore"):
            lengths = np.minimum(
                points.assigned(problem.centers(sites), labels) / unit, settings.LONGEST_IN_UNITS
            )
        return np.bincount(labels, weights * problem.objective.costs(lengths), k)[pinned:]

    best, least = free, costs(free) * (1 - settings.FINE_GAP)
    for rank in range(settings.SHORTLISTED_SITES):
        at = starts[:-1] + rank
        sites = np.where(at < starts[1:], order[np.minimum(at, len(order) - 1)], free)
        paid = costs(sites)
        best, least = np.where(paid < least, sites, best), np.minimum(paid, least)
    return best
