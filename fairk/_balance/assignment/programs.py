"""The moves of some aggregates as a linear program for HiGHS."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.aggregation import Aggregates, Flow
from fairk._balance.bounds.limits import Limits
from fairk._highs import solve_linear
from fairk._types import Floats, Indices


class _Entries(NamedTuple):
    """Those of a sparse matrix. SciPy takes longer to stack small matrices than HiGHS does to solve them."""

    values: Floats
    rows: Indices
    columns: Indices

    def joined(self, other: _Entries) -> _Entries:
        return _Entries._make(map(np.concatenate, zip(self, other, strict=True)))

    def matrix(self, height: int, width: int) -> Any:
        from scipy import sparse

        return sparse.coo_array((self.values, (self.rows, self.columns)), (height, width))


class _Network:
    """The variables are the z of `Limits`, and then the amount sent along each route. `costs` are in `unit`.

    `inequalities` @ x ≤ `limits` are the rule and the aggregates' sizes. `conservation` @ x = `before` says
    that each count is what it was before, plus what arrives and less what leaves.
    """

    def __init__(self, aggregates: Aggregates, limits: Limits, unit: float) -> None:
        source, end = np.nonzero(aggregates.routes & np.isfinite(aggregates.costs))
        away = end != aggregates.homes[source]
        source, end = source[away], end[away]
        self.routes, self.changes = (source, end), aggregates.costs[source, end]
        (rows, width), cells, types = limits.matrix.shape, limits.cells.ravel(), limits.type_count
        moves = width + np.arange(len(source))
        scaled = np.clip(self.changes / unit, -settings.COST_RANGE, settings.COST_RANGE)
        self.costs = np.append(np.zeros(width), scaled)
        self.highest = np.append(np.full(width, np.inf), aggregates.sizes[source])

        # Without shares, all of an aggregate's people are of one type, which is its stratum.
        if aggregates.shares is None:
            of_type, shares = aggregates.strata[:, None], np.ones((len(aggregates.sizes), 1))
        else:
            of_type, shares = np.indices(aggregates.shares.shape)[1], aggregates.shares
        homes, ends = aggregates.homes[:, None] * types + of_type, end[:, None] * types + of_type[source]
        self.before = np.bincount(homes.ravel(), (shares * aggregates.sizes[:, None]).ravel(), len(cells))
        at = np.concatenate([np.arange(len(cells)), homes[source], ends], axis=None)
        signs = np.concatenate([np.ones(len(cells)), shares[source], -shares[source]], axis=None)
        columns = np.concatenate([cells, np.tile(moves.repeat(shares.shape[1]), 2)])
        self.conservation = _Entries(signs, at, columns)

        # An aggregate with one route needs no row of its own: that route's upper bound does.
        several = np.bincount(source, minlength=len(aggregates.sizes)) > 1
        shared, rule = several[source], limits.matrix
        sizes = _Entries(np.ones(shared.sum()), rows + (several.cumsum() - 1)[source[shared]], moves[shared])
        of_rule = _Entries(rule.data, np.arange(rows).repeat(np.diff(rule.indptr)), rule.indices)
        self.inequalities = of_rule.joined(sizes)
        self.limits = np.append(limits.limits, aggregates.sizes[several])


def best_flow(aggregates: Aggregates, limits: Limits, unit: float, penalty: float) -> Flow | None:
    """The best fractional moves, where missing a row costs `penalty` a person. None if HiGHS stops short.

    HiGHS sees costs in multiples of `unit`, which should be about what a point pays.
    """
    network = _Network(aggregates, limits, unit)
    rows, width = limits.matrix.shape
    lowest = np.zeros(len(network.costs) + rows)
    # The routes keep counts at 0 or more, and a second bound would take a share of the rows' multipliers.
    lowest[limits.cells] = -np.inf
    excesses = _Entries(-np.ones(rows), np.arange(rows), len(network.costs) + np.arange(rows))
    solved = solve_linear(
        np.append(network.costs, np.full(rows, penalty / unit)),
        (network.inequalities.joined(excesses).matrix(len(network.limits), len(lowest)), network.limits),
        (network.conservation.matrix(len(network.before), len(lowest)), network.before),
        (lowest, np.append(network.highest, np.full(rows, np.inf))),
        iterations=settings.SOLVER_ITERATIONS + settings.ITERATIONS_PER_VARIABLE * len(lowest),
        simplex=len(network.limits) <= settings.SIMPLEX_ROWS,
    )
    if solved.values is None or solved.multipliers is None:
        return None
    moved = None
    if aggregates.shares is not None:
        moved = np.zeros(aggregates.costs.shape)
        moved[network.routes] = solved.values[width:-rows]
    return Flow(
        counts=np.maximum(solved.values[limits.cells], 0),
        change=float((network.changes * solved.values[width:-rows]).sum()),
        excess=float(solved.values[-rows:].sum()),
        multipliers=solved.multipliers[:rows] * unit,
        moved=moved,
    )
