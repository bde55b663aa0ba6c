"""The choice of centres as a mixed-integer program for HiGHS.

A binary x opens each candidate. With each point's candidates in order of distance, u[i, c] is 1 when none of
point i's first c is open. Costs and constraints are given as *tables* of shape (n, m): entry [i, c] is what
point i adds when its nearest centre is its c-th candidate. A table's total is linear in the u, and a program
holds only the u at which one of its tables changes.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from fairk._highs import Status, solve_integer
from fairk._types import Array, Floats, Indices


class Limit(NamedTuple):
    """The sum of `coefficients` times the u at flat `positions` is at most `most`."""

    positions: Indices
    coefficients: Floats
    most: float

    @classmethod
    def on_total(cls, table: Array, most: float) -> Limit:
        """The row that a table's total is at most `most`."""
        steps = _steps(table)
        positions = np.flatnonzero(steps)
        return cls(positions, steps[positions], most)


class Quorum(NamedTuple):
    """At least `least` of the candidates are open, each counting as often as its entry in `counts`."""

    counts: Array
    least: int


class Unproved(Exception):
    """The search stopped with neither an optimum nor a proof that there is none."""


def _steps(table: Array) -> Floats:
    """The coefficients of the u, flat, that give the table's total."""
    table = table.astype(np.float64)
    return np.diff(table, axis=1, prepend=0, append=table[:, -1:]).ravel()


class Program:
    """The variables that all solves of one problem share. Each solve brings its own costs and rows."""

    def __init__(self, distances: Floats, opened: int, nodes: int) -> None:
        """`distances` is points × candidates, of which `opened` are to open. `nodes` limits each solve."""
        self.opened, self.nodes = opened, nodes
        self.order = np.argsort(distances, axis=1, kind="stable")
        self.levels = np.take_along_axis(distances, self.order, axis=1)  # each point's distances, ascending
        self.n, self.m = distances.shape

    def beyond(self, reaches: Floats) -> Indices:
        """The position of the u that says that each point has no centre within its reach."""
        positions: Indices = np.arange(self.n) * (self.m + 1) + (self.levels <= reaches[:, None]).sum(axis=1)
        return positions

    def entries(self, table: Array, distances: Floats) -> Array:
        """What each point adds to a table's total, when it is at these distances from the centres."""
        entries: Array = table[np.arange(self.n), (self.levels < distances[:, None]).sum(axis=1)]
        return entries

    def solve(
        self, costs: Floats | None, rows: list[Limit | Quorum], start: Array | None = None
    ) -> Indices | None:
        """The candidates that meet the rows at the least total of `costs`; None if it is proved none do.

        `start` is a mask of candidates that meet them at a low total, if any are known.
        """
        m, limits = self.m, [row for row in rows if isinstance(row, Limit)]
        quorums = [Quorum(np.ones(m), self.opened), *(row for row in rows if isinstance(row, Quorum))]
        steps = np.zeros(self.n * (m + 1)) if costs is None else _steps(costs)
        wanted = [np.arange(self.n) * (m + 1), np.flatnonzero(steps), *(limit.positions for limit in limits)]
        used = np.unique(np.concatenate(wanted))
        used = used[used % (m + 1) <= m - self.opened]  # of any more candidates, one is open
        sums = np.zeros((len(limits), len(used)))
        for row, limit in zip(sums, limits, strict=True):
            row[:] = np.bincount(limit.positions, limit.coefficients, len(steps))[used]
        counts = np.array([quorum.counts for quorum in quorums], float)
        rewarded = np.flatnonzero((steps[used] < 0) | (sums < 0).any(axis=0))
        if start is not None:
            start = (
                np.append(start, used % (m + 1) <= start[self.order].argmax(axis=1)[used // (m + 1)]) * 1.0
            )
        solved = solve_integer(
            np.concatenate([np.zeros(m), steps[used]]),
            [
                (self._lower_bounds(used), 0, np.inf),
                (self._upper_bounds(used, rewarded), -np.inf, self.opened),
                (np.pad(sums, ((0, 0), (m, 0))), -np.inf, [limit.most for limit in limits]),
                (
                    np.pad(counts, ((0, 0), (0, len(used)))),
                    [quorum.least for quorum in quorums],
                    [self.opened] + [np.inf] * (len(quorums) - 1),
                ),
            ],
            (np.concatenate([np.zeros(m), used % (m + 1) == 0]), 1),
            np.arange(m + len(used)) < m,
            nodes=self.nodes,
            start=start,
            presolve=False,  # it removes next to nothing here, and takes longer than the search
        )
        if solved.status is Status.INFEASIBLE:
            return None
        if solved.status is not Status.OPTIMAL or solved.values is None:
            raise Unproved(f"HiGHS stopped: {solved.message}")
        return np.flatnonzero(solved.values[:m] > 0.5)

    def _lower_bounds(self, used: Indices) -> Any:
        """The matrix of u[i, c] - u[i, b] + (the x from b up to c) ≥ 0, for b the count used before c."""
        from scipy.sparse import coo_array

        later = np.flatnonzero(used % (self.m + 1))
        numbers = np.arange(len(later))
        places = np.arange(self.n * (self.m + 1)).reshape(self.n, -1)[:, :-1]
        following = np.searchsorted(used, places, side="right")
        inside = np.append(used, -1)[following] // (self.m + 1) == places // (self.m + 1)
        rows = np.concatenate([numbers, numbers, np.searchsorted(later, following[inside])])
        columns = np.concatenate([self.m + later, self.m + later - 1, self.order[inside]])
        values = np.concatenate([np.ones(len(later)), -np.ones(len(later)), np.ones(inside.sum())])
        return coo_array((values, (rows, columns)), shape=(len(later), self.m + len(used)))

    def _upper_bounds(self, used: Indices, rewarded: Indices) -> Any:
        """The matrix of opened × u[i, c] + (the first c x) ≤ opened, for each u that gains by rising."""
        from scipy.sparse import coo_array

        points, counts = np.divmod(used[rewarded], self.m + 1)
        numbers, places = np.nonzero(np.arange(self.m) < counts[:, None])
        rows = np.concatenate([numbers, np.arange(len(rewarded))])
        columns = np.concatenate([self.order[points[numbers], places], self.m + rewarded])
        values = np.concatenate([np.ones(len(numbers)), np.full(len(rewarded), self.opened)])
        return coo_array((values, (rows, columns)), shape=(len(rewarded), self.m + len(used)))
