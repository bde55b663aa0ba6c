"""Points that would move alike, taken together.

Under prices on the counts, most points are far from wanting another cluster. Points are bundled by where they
would go next and by how far they are from it, finely near indifference and coarsely away from it.
"""

from __future__ import annotations

import numpy as np

from fairk._balance.assignment.costs import Costs
from fairk._balance.assignment.model import Bundles
from fairk._core.balance import pricing
from fairk._types import Floats, Indices

SMALL_TABLE = 1500  # entries, at which one program over all of them is quickest


def single_points(costs: Costs, labels: Indices) -> Bundles:
    """The whole problem: every point by itself, with every route."""
    bundles = Bundles.by(np.arange(len(labels)), costs.table, costs.types, labels)
    bundles.routes[:] = True
    return bundles


def _octaves(margins: Floats, width: int) -> Indices:
    """Which of 64 bands each margin is in, each 2**width times as far from 0 as the last."""
    sizes = np.abs(margins[:: 1 + len(margins) // 2048])
    sizes = sizes[(sizes > 0) & (sizes < np.inf)]
    exponents = np.frexp(np.abs(margins) / (np.median(sizes) if len(sizes) else 1) + 1e-9)[1]
    bands: Indices = np.clip((exponents + 30) // width, 0, 63).astype(np.int64)
    return bands


def bundles_near(costs: Costs, labels: Indices, prices: Floats) -> Bundles:
    if costs.table.size <= SMALL_TABLE:
        return single_points(costs, labels)
    k = costs.k
    others, margins = pricing.best_moves(costs.table, costs.types, prices, labels)
    keys = ((costs.types * k + labels) * k + others) * 64 + _octaves(margins, 1)
    bundles = Bundles.by(keys, costs.table, costs.types, labels)
    everyone = np.arange(len(bundles.sizes))
    reduced = bundles.priced(prices)
    reduced[everyone, bundles.homes] = np.inf
    bundles.routes[everyone, reduced.argmin(axis=1)] = True
    return bundles


def split(
    bundles: Bundles,
    costs: Costs,
    labels: Indices,
    prices: Floats,
    others: Indices,
    margins: Floats,
    least: float,
) -> Bundles | None:
    """Part the bundles whose members could do better apart, and give each part its best route."""
    count, k = bundles.costs.shape
    reduced = bundles.priced(prices)
    together = np.where(bundles.routes, reduced, 0).min(axis=1, initial=0)
    apart = np.bincount(bundles.of_point, np.minimum(margins, 0), count) / bundles.sizes
    torn = (together - apart > least)[bundles.of_point]
    if not torn.any():
        return None
    leaves = margins < 0
    parts = np.where(torn, (others * 2 + leaves) * 64 + _octaves(margins, 2), 0)
    finer = Bundles.by(bundles.of_point * (128 * k) + parts, costs.table, costs.types, labels)
    parents = np.empty(len(finer.sizes), np.int64)
    parents[finer.of_point] = bundles.of_point
    finer.routes[:] = bundles.routes[parents]
    finer.routes[finer.of_point[torn], others[torn]] = True
    return finer
