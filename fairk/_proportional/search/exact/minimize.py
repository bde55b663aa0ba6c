"""The least total of a table of integers of any size, from a solver that resolves about nine digits.

The table is first solved in floating point, less each row's least entry and scaled by the best total known.
If that total is so large that some entries are lost in its rounding, the table is split at its widest gap in
magnitude, and the small part is minimised in the same way among the solutions that tie on the large part.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from fairk._proportional.search import settings
from fairk._proportional.search.exact.program import Limit, Program, Unproved
from fairk._types import Array, Floats

# (costs, further rows) -> each point's distance to the centres of least cost, or None if there are none
Solver = Callable[[Floats, list[Limit]], Floats | None]


def _over_least(table: Array) -> Array:
    excess: Array = table - table.min(axis=1, keepdims=True)
    return excess


def at_most(table: Array, most: int) -> Limit:
    """A row that all solutions meet whose total of a table of integers, none negative, is at most `most`."""
    if most == 0:
        return Limit.on_total(table > 0, 0)
    return Limit.on_total(np.minimum(table, 2 * most) / most, 1 + 10 / settings.RESOLVED)


def lower_somewhere(program: Program, table: Array, distances: Floats) -> Limit:
    """A row that says that some point adds less to the table's total than it does at these distances."""
    return Limit.on_total(table >= program.entries(table, distances)[:, None], program.n - 1)


def minimize(
    program: Program, solver: Solver, table: Array, rows: list[Limit], known: Floats | None
) -> Floats | None:
    """The distances of a solution that meets the rows at the least total, or None if there is no solution.

    `known` is the distances of any such solution, if one is known. Raises `Unproved` if ties are too many.
    """
    excess = _over_least(table)
    best = _minimize_roughly(program, solver, excess, rows, known)
    if best is None or (threshold := _threshold(program, excess, best)) is None:
        return best
    # A small least entry is left on, so that equal huge entries stay equal from row to row.
    least = table.min(axis=1, keepdims=True)
    large = np.where(excess >= threshold, np.where(abs(least) < threshold, table, excess), 0)
    small, step = _over_least(table - large), math.gcd(*large.ravel())

    def total(part: Array, distances: Floats) -> int:
        return int(program.entries(part, distances).sum())

    rows, start = list(rows), best
    for tie in range(settings.MOST_TIES):
        most = total(large, best) + total(small, best)
        found = minimize(
            program, solver, table - large, [*rows, at_most(large, most)], None if tie else start
        )
        if found is None:
            return best
        best = min(best, found, key=lambda distances: total(excess, distances))
        # If large totals move in steps that the first solve could see, none is under the best one's.
        if step > total(small, best) + most // settings.RESOLVED and total(small, found) >= total(
            small, best
        ):
            return best
        rows.append(lower_somewhere(program, large, found))  # `found` is the best of those that this excludes
    raise Unproved("too many solutions nearly tie in their largest costs")


def _minimize_roughly(
    program: Program, solver: Solver, excess: Array, rows: list[Limit], best: Floats | None
) -> Floats | None:
    """`minimize`, to the solver's precision. It solves again whenever the best total has fallen far."""
    ceiling = excess.max(axis=1).sum() + 1 if best is None else program.entries(excess, best).sum()
    while ceiling > 0:
        found = solver(
            (np.minimum(excess, 2 * ceiling) * settings.COST_SCALE / ceiling).astype(np.float64), rows
        )
        if found is None:
            if best is not None:
                raise Unproved("HiGHS called a program infeasible that has a solution")
            return None
        total = program.entries(excess, found).sum()
        if total < ceiling:
            best = found
        if 100 * total >= ceiling:
            break
        ceiling = total
    return best


def _threshold(program: Program, excess: Array, best: Floats) -> int | None:
    """The entry above the widest gap in magnitude, if any entry is too small beside the best total to see."""
    paid = program.entries(excess, best)
    # Distances that differ from a point's least only by rounding are ties, and no reason to look closer.
    distinct = (program.levels * (1 - 1e-14) > program.levels[:, :1]) | (excess[:, :1] > 0)
    unseen = (excess > 0) & (excess <= paid.sum() // settings.RESOLVED)
    if not (unseen & distinct).any():
        return None
    seen = excess[(excess > paid.sum() // settings.RESOLVED) & (excess <= paid.max())]
    values = [excess[unseen].max(), *sorted(set(seen))]
    return int(max(pairwise(values), key=lambda pair: math.log(pair[1]) - math.log(pair[0]))[1])
