"""The moves of some aggregates as a linear or an integer program for HiGHS."""

from __future__ import annotations

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.aggregation import Aggregates, Flow
from fairk._balance.bounds.limits import Limits
from fairk._balance.feasibility.counts import Verdict
from fairk._highs import Status, solve_integer, solve_linear


class _Network:
    """The variables are the z of `Limits`, and then the amount sent along each route. `costs` are in `unit`.

    `matrix` @ x ≤ `limits` are the rule and the aggregates' sizes. `conservation` @ x = `before` says that
    each count is what it was before, plus what arrives and less what leaves.
    """

    def __init__(self, aggregates: Aggregates, limits: Limits, unit: float) -> None:
        from scipy import sparse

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
        self.conservation = sparse.coo_array((signs, (at, columns)), (len(cells), len(self.costs)))

        # An aggregate with one route needs no row of its own: that route's upper bound does.
        several = np.bincount(source, minlength=len(aggregates.sizes)) > 1
        shared, block = several[source], limits.matrix.tocoo()
        at = np.append(block.row, rows + (several.cumsum() - 1)[source[shared]])
        entries = np.append(block.data, np.ones(shared.sum())), (at, np.append(block.col, moves[shared]))
        self.matrix = sparse.coo_array(entries, (rows + several.sum(), len(self.costs)))
        self.limits = np.append(limits.limits, aggregates.sizes[several])


def best_flow(aggregates: Aggregates, limits: Limits, unit: float, penalty: float) -> Flow | None:
    """The best fractional moves, where missing a row costs `penalty` a person. None if HiGHS stops short.

    HiGHS sees costs in multiples of `unit`, which should be about what a point pays.
    """
    from scipy import sparse

    network = _Network(aggregates, limits, unit)
    rows, width = limits.matrix.shape
    lowest = np.zeros(len(network.costs) + rows)
    # The routes keep counts at 0 or more, and a second bound would take a share of the rows' multipliers.
    lowest[limits.cells] = -np.inf
    excesses = -sparse.eye_array(len(network.limits), rows, format="coo")
    solved = solve_linear(
        np.append(network.costs, np.full(rows, penalty / unit)),
        (sparse.hstack([network.matrix, excesses]), network.limits),
        (
            sparse.hstack([network.conservation, sparse.coo_array((len(network.before), rows))]),
            network.before,
        ),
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


def best_whole_counts(aggregates: Aggregates, limits: Limits, unit: float, nodes: int) -> Verdict:
    """The whole (k, types) counts that the cheapest moves lead to, within `nodes` nodes of search.

    An infinite `unit` asks for any such counts. They meet the limits only to HiGHS's tolerance.
    """
    network = _Network(aggregates, limits, unit)
    solved = solve_integer(
        network.costs,
        [(network.matrix, -np.inf, network.limits), (network.conservation, network.before, network.before)],
        (0, np.minimum(network.highest, limits.rule.n)),
        np.arange(len(network.costs)) < limits.matrix.shape[1],
        nodes=nodes,
        gap=settings.EXACT_GAP,
    )
    if solved.values is None:
        return Verdict(None, refuted=solved.status is Status.INFEASIBLE)
    return Verdict(np.rint(solved.values[limits.cells]).astype(np.int64))
