"""The small linear and integer programs."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from fairk._balance.assignment.model import DEAREST, Bundles, Flow, Limits
from fairk._highs import Status, solve_integer, solve_linear
from fairk._types import Array, Floats


class _Network:
    """The variables are z, then the amount sent along each route.

    `matrix` ≤ `limits` are the rule and the bundles' sizes; `ledger` = `base` ties z to the moves.
    """

    def __init__(self, bundles: Bundles, limits: Limits, unit: float) -> None:
        from scipy import sparse

        bundle, end = np.nonzero(bundles.routes & np.isfinite(bundles.costs))
        away = end != bundles.homes[bundle]
        bundle, end = bundle[away], end[away]
        self.changes = bundles.costs[bundle, end]
        (rows, width), cells, kinds = limits.matrix.shape, limits.cells.ravel(), limits.type_count
        moves = width + np.arange(len(bundle))
        self.costs = np.append(np.zeros(width), np.clip(self.changes / unit, -DEAREST, DEAREST))
        self.highest = np.append(np.full(width, np.inf), bundles.sizes[bundle])

        homes = bundles.homes * kinds + bundles.types
        self.base = np.bincount(homes, bundles.sizes, len(cells))
        at = np.concatenate([np.arange(len(cells)), homes[bundle], end * kinds + bundles.types[bundle]])
        signs = np.append(np.ones(len(cells) + len(moves)), -np.ones(len(moves)))
        self.ledger = sparse.coo_array(
            (signs, (at, np.concatenate([cells, moves, moves]))), (len(cells), len(self.costs))
        )

        forks = np.bincount(bundle, minlength=len(bundles.sizes)) > 1  # a lone route needs only its own bound
        shared, block = forks[bundle], limits.matrix.tocoo()
        at = np.append(block.row, rows + (forks.cumsum() - 1)[bundle[shared]])
        entries = np.append(block.data, np.ones(shared.sum())), (at, np.append(block.col, moves[shared]))
        self.matrix = sparse.coo_array(entries, (rows + forks.sum(), len(self.costs)))
        self.limits = np.append(limits.limits, bundles.sizes[forks])


def best_flow(bundles: Bundles, limits: Limits, unit: float, penalty: float) -> Flow | None:
    """Solve the linear program, in which missing a row costs `penalty` a person. None if HiGHS fails."""
    from scipy import sparse

    network = _Network(bundles, limits, unit)
    rows, width = limits.matrix.shape
    lowest = np.zeros(len(network.costs) + rows)
    # The routes keep counts at 0 or more, and a second bound would take the dual.
    lowest[limits.cells] = -np.inf
    solved = solve_linear(
        np.append(network.costs, np.full(rows, penalty / unit)),
        (
            sparse.hstack([network.matrix, -sparse.eye_array(len(network.limits), rows, format="coo")]),
            network.limits,
        ),
        (sparse.hstack([network.ledger, sparse.coo_array((len(network.base), rows))]), network.base),
        (lowest, np.append(network.highest, np.full(rows, np.inf))),
        iterations=1000 + 20 * len(lowest),
    )
    if solved.values is None or solved.multipliers is None:
        return None
    sent, excess = solved.values[width:-rows], solved.values[-rows:]
    counts = np.maximum(solved.values[limits.cells], 0)
    return Flow(
        counts, float((network.changes * sent).sum()), float(excess.sum()), solved.multipliers[:rows] * unit
    )


class Answer(NamedTuple):
    """What an integer program found. With no `values`, `proved` says that there are none."""

    values: Array | None
    proved: bool


def best_whole_flow(bundles: Bundles, limits: Limits, unit: float, nodes: int) -> Answer:
    """The cheapest moves that leave whole counts, as those (k, types) counts."""
    from scipy import sparse

    network = _Network(bundles, limits, unit)
    whole = np.zeros(len(network.costs), bool)
    whole[: limits.matrix.shape[1]] = True
    values, proved = solve_integers(
        network.costs,
        sparse.vstack([network.matrix, network.ledger]),
        np.append(np.full(len(network.limits), -np.inf), network.base),
        np.append(network.limits, network.base),
        np.minimum(network.highest, limits.n),
        whole,
        nodes,
    )
    return Answer(None if values is None else np.rint(values[limits.cells]).astype(np.int64), proved)


def solve_integers(
    costs: Floats, matrix: Any, lower: Array, upper: Array, highest: Array, whole: Array, nodes: int
) -> Answer:
    """Minimise over 0 ≤ x ≤ highest with lower ≤ matrix @ x ≤ upper. Rows hold only to 1e-6: recheck."""
    solved = solve_integer(costs, [(matrix, lower, upper)], (0, highest), whole, nodes=nodes, gap=1e-9)
    return Answer(solved.values, solved.status is not Status.STOPPED)
