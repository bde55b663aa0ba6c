"""The choice of centres as a mixed-integer program for HiGHS.

A binary x opens each candidate. With each point's candidates in order of distance, u[i, c] is at least 1 when
none of point i's first c is open. Costs, cuts and unreached weight are all weighted sums of the u, written
here as arrays of shape (n, m + 1), and a program holds only the u that one of its sums needs.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fairk._types import Array, Floats, Indices


class Limit(NamedTuple):
    """The sum of `coefficients` times the u at flat `positions` is at most `most`."""

    positions: Indices
    coefficients: Floats
    most: float


class Unproved(Exception):
    """HiGHS stopped with neither an optimum nor a proof that there is none."""


class Program:
    def __init__(self, table: Floats, opened: int, nodes: int) -> None:
        """`table` is points × candidates, of which `opened` are to open. `nodes` limits each solve."""
        self.opened, self.nodes = opened, nodes
        self.order = np.argsort(table, axis=1, kind="stable")
        self.levels = np.take_along_axis(table, self.order, axis=1)
        self.n, self.m = table.shape

    def beyond(self, reaches: Floats) -> Indices:
        """The position of the u that says that each point has no centre within its reach."""
        positions: Indices = np.arange(self.n) * (self.m + 1) + (self.levels <= reaches[:, None]).sum(axis=1)
        return positions

    def _chains(self, used: Indices) -> tuple[Array, Array, Array]:
        """Entries of u[i, c] - u[i, b] + (the x from b up to c) >= 0, for b the count used before c."""
        later = np.flatnonzero(used % (self.m + 1))
        rows = np.arange(len(later))
        places = np.arange(self.n * (self.m + 1)).reshape(self.n, -1)[:, :-1]
        following = np.searchsorted(used, places, side="right")
        inside = np.append(used, -1)[following] // (self.m + 1) == places // (self.m + 1)
        return (
            np.concatenate([rows, rows, np.searchsorted(later, following[inside])]),
            np.concatenate([self.m + later, self.m + later - 1, self.order[inside]]),
            np.concatenate([np.ones(len(rows)), -np.ones(len(rows)), np.ones(inside.sum())]),
        )

    def solve(self, costs: Floats | None, limits: list[Limit], musts: list[Array]) -> Indices | None:
        """The cheapest candidates within the limits and with one of each of `musts`, if there are any."""
        from scipy.optimize import Bounds, LinearConstraint, milp
        from scipy.sparse import coo_array

        m = self.m
        flat = np.zeros(self.n * (m + 1)) if costs is None else costs.ravel()
        wanted = [np.arange(self.n) * (m + 1), np.flatnonzero(flat), *(limit.positions for limit in limits)]
        used = np.unique(np.concatenate(wanted))
        used = used[used % (m + 1) <= m - self.opened]  # of any more candidates, one is open
        size = m + len(used)
        rows, columns, values = self._chains(used)
        chains = coo_array((values, (rows, columns)), shape=(len(used) - self.n, size))
        sums = np.zeros((len(limits), len(flat)))
        for row, limit in zip(sums, limits, strict=True):
            np.add.at(row, limit.positions, limit.coefficients)
        picks = np.pad(np.array([np.ones(m), *musts], float), ((0, 0), (0, len(used))))
        result = milp(
            np.concatenate([np.zeros(m), flat[used]]),
            integrality=np.arange(size) < m,
            bounds=Bounds(np.concatenate([np.zeros(m), used % (m + 1) == 0]), 1),
            constraints=[
                LinearConstraint(chains, 0, np.inf),
                LinearConstraint(
                    np.pad(sums[:, used], ((0, 0), (m, 0))), ub=[limit.most for limit in limits]
                ),
                LinearConstraint(picks, [self.opened] + [1] * len(musts), self.opened),
            ],
            options={"mip_rel_gap": 0, "node_limit": self.nodes},
        )
        if result.status == 2:
            return None
        if result.status != 0 or result.x is None:
            raise Unproved(result.message)
        return np.flatnonzero(result.x[:m] > 0.5)
