"""Small weighted samples that stand in for all the points while a search explores."""

from __future__ import annotations

import numpy as np

from fairk._input.data import Data
from fairk._types import Floats, Indices


def relative_weights(data: Data) -> Floats:
    """The weights with 1 as their largest, so that no cost overflows or vanishes."""
    weights = data.weights
    return weights if data.given_weights is None else weights / weights.max()


def draw(importance: Floats, size: int, rng: np.random.Generator) -> tuple[Indices, Floats]:
    """Up to `size` rows in proportion to their importance, ascending, and how many rows each stands for.

    This is priority sampling (Duffield, Lund and Thorup, 2007): no row is drawn twice, and sums are unbiased.
    """
    rows = np.flatnonzero(importance > 0)
    if len(rows) <= size:
        return rows, np.ones(len(rows))
    priority = importance / (1 - rng.random(len(importance)))
    threshold = np.partition(priority, -size - 1)[-size - 1]
    rows = np.flatnonzero(priority > threshold)
    return rows, np.maximum(1, threshold / importance[rows])


def coreset(
    weights: Floats, labels: Indices, costs: Floats, size: int, rng: np.random.Generator
) -> tuple[Indices, Floats]:
    """Rows and their new weights, given each point's label and unweighted cost under some rough centres.

    Costly points and those of light clusters are drawn more often, since a uniform sample would miss them.
    """
    masses = np.bincount(labels, weights)
    importance = weights / (np.where(masses > 0, masses, 1) * np.count_nonzero(masses))[labels]
    importance += weights / masses.sum()
    spent = weights * costs
    if (total := spent.sum()) > 0:
        importance += 2 * (spent / total)
    rows, multiples = draw(importance, size, rng)
    return rows, weights[rows] * multiples


def evenly_spaced(order: Indices, weights: Floats, size: int) -> Indices:
    """`size` positions, evenly spaced by weight along `order`. A heavy one is repeated."""
    ends = np.cumsum(weights[order])
    positions: Indices = order[np.searchsorted(ends, (np.arange(size) + 0.5) * (ends[-1] / size))]
    return positions


def thinned(order: Indices, weights: Floats, size: int) -> tuple[Indices, Floats]:
    """Up to `size` distinct positions, `evenly_spaced`, and the weight that each stands for."""
    kept, counts = np.unique(evenly_spaced(order, weights, size), return_counts=True)
    return kept, counts * (weights.sum() / size)


def smallest(values: Floats, count: int) -> Indices:
    """The positions of the `count` least values, ascending.

    Ties go to the lowest position, which `np.argpartition` would leave to the processor.
    """
    if count >= len(values):
        return np.arange(len(values))
    last = np.partition(values, count - 1)[count - 1]
    return np.sort(np.concatenate([np.flatnonzero(values < last), np.flatnonzero(values == last)])[:count])


def least_of_each(labels: Indices, keys: Floats, count: int) -> Indices:
    """For each label (-1 or more), the positions of its `count` least keys, the earliest on a tie."""
    order = np.arange(len(keys))
    if len(keys) > 2**12:  # the least of a part bound those of the whole, which spares most of the sorting
        part = 16 * least_of_each(labels[::16], keys[::16], count)
        ceilings = np.full(labels.max() + 2, -np.inf)
        np.maximum.at(ceilings, labels[part] + 1, keys[part])
        ceilings[np.bincount(labels[part] + 1, minlength=len(ceilings)) < count] = np.inf
        order = np.flatnonzero(keys <= ceilings[labels + 1])
    order = order[np.lexsort((keys[order], labels[order]))]
    return order[np.arange(len(order)) - np.searchsorted(labels[order], labels[order]) < count]
