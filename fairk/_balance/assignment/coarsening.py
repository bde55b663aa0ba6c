"""A smaller problem under loads alone, whose prices are near those of the whole.

The transport moves points one path at a time, so it is slow to shift a large part of them across many
clusters. From a sample's prices, only the sample's error is left to shift.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.distances import Distances
from fairk._balance.bounds.groups import Groups
from fairk._balance.bounds.limits import Limits
from fairk._balance.bounds.people import People
from fairk._balance.bounds.rule import Range, Rule
from fairk._types import Indices


def coarsened(distances: Distances, people: People, limits: Limits) -> tuple[Indices, Rule] | None:
    """Rows of a sample, each for an equal share of the people, and its rule; None if it saves no time."""
    k, (lower, upper) = limits.k, limits.load_range
    size = len(people) // (settings.COARSENING * k) * k
    if size < max(settings.COARSEST_PER_CLUSTER * k, settings.COARSEST):
        return None
    nearest = distances.nearest_centers()
    loads = np.bincount(nearest, people.masses, k)
    if np.abs(loads - np.clip(loads, lower, upper)).sum() < settings.FAR_FROM_LOADS * people.total:
        return None
    # Even steps through the people, in order of their nearest centre, keep those centres' loads.
    order, step = np.argsort(nearest, kind="stable"), people.total / size
    rows = order[np.searchsorted(people.weights[order].cumsum(), (np.arange(size) + 0.5) * step)]
    # Whole loads split no point, which would take more paths.
    lowest, highest = np.rint(lower / step), np.rint(upper / step)
    lowest = lowest if lowest.sum() <= size else np.floor(lower / step)
    highest = highest if highest.sum() >= size else np.ceil(upper / step)
    return rows, replace(Rule.unbounded(Groups.of_everyone(size, None)), loads=Range(lowest, highest))
