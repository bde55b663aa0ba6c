"""A covering problem, and the smaller ones that are left when sites are ruled out."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fairk._core.coverage.greedy import greedy_order
from fairk._core.coverage.reach import balls
from fairk._core.geometry.strips import Strips
from fairk._core.runtime.control import Run
from fairk._input.data import Data
from fairk._objectives.coverage import settings
from fairk._types import Array, Floats, Indices

NO_PLAN: Indices = np.empty(0, np.int64)


class Rows(NamedTuple):
    """Linear limits on a plan: lower ≤ matrix @ x ≤ upper, where x is 1 at the open sites and else 0."""

    matrix: Any  # a SciPy CSC array, with a column for each site
    lower: Floats
    upper: Floats

    def hold_for(self, columns: Indices) -> bool:
        totals = self.matrix[:, columns].sum(axis=1)
        return bool(((self.lower <= totals) & (totals <= self.upper)).all())


def reach_of(data: Data, points: Indices, within: float, run: Run) -> tuple[Any, Indices]:
    """Which candidates cover which of some points, as `Covering.reach`; and the point of each of its rows."""
    from scipy.sparse import csc_array

    if not len(points):
        return csc_array((0, data.n_candidates), dtype=bool), points
    strips = Strips(data.geometry, points, run)
    sites = (
        np.arange(data.n_candidates)
        if data.is_matrix
        else np.asarray(data.candidate_vectors, np.float64, "C")
    )
    if (found := balls(strips, sites, within, settings.MOST_PAIRS, run)) is None:
        raise ValueError(
            f"over {settings.MOST_PAIRS:,} pairs of a point and a candidate are within {within:g} of each "
            "other, which is too many. Pass fewer candidates, such as every tenth"
        )
    lanes, starts = found
    parts = np.ones(len(lanes), bool), lanes, starts.astype(np.int32)
    return csc_array(parts, (len(points), len(sites))), points[strips.order]


def in_units(values: Floats) -> tuple[Floats, float]:
    """Weights or costs at a scale that suits HiGHS, whole where that is easy; and the unit."""
    if not values.any():
        return values, 1.0
    unit = float(max(values[values > 0].min(), values.max() / settings.WIDEST_RATIO))
    scaled = values / unit
    if np.allclose(scaled, np.rint(scaled), rtol=1e-14, atol=0):
        scaled = np.rint(scaled)
    elif values.max() <= settings.WIDEST_RATIO and are_whole(values):
        scaled, unit = values, 1.0
    return np.maximum(scaled, np.finfo(np.float64).tiny * (values > 0)), unit


def are_whole(values: Floats) -> bool:
    return bool((values == np.rint(values)).all())


@dataclass(frozen=True)
class Covering:
    """Leave the least weight uncovered for a `budget`; or spend the least, and leave at most `spare`.

    Weights and costs are as `in_units` gives them. The searches need a problem that has been through `among`.
    """

    reach: Any  # a boolean SciPy CSC array of points × sites, with sorted int32 indices
    weights: Floats  # of the points; all positive
    sites: Indices  # the candidate that each is, ascending
    costs: Floats
    budget: float = math.inf
    spare: float | None = None
    rows: Rows | None = None

    @property
    def pairs(self) -> int:
        return int(self.reach.nnz)

    @cached_property
    def by_point(self) -> Any:
        """`reach` as a CSR array."""
        return self.reach.tocsr()

    @property
    def terms(self) -> Floats:
        """The numbers of which a plan's `value` is a sum."""
        return self.weights if self.spare is None else self.costs

    def columns_of(self, plan: Indices) -> Indices:
        """The positions among the sites of those of a plan's candidates that are sites."""
        return np.flatnonzero(np.isin(self.sites, plan))

    def cover_counts(self, columns: Indices) -> Indices:
        """For each point, how many of these sites cover it."""
        return np.bincount(self.reach[:, columns].indices, minlength=len(self.weights))

    def totals(self, plan: Indices) -> tuple[float, float]:
        """The weight that a plan leaves uncovered, and its cost."""
        columns = self.columns_of(plan)
        return float(self.weights[self.cover_counts(columns) == 0].sum()), float(self.costs[columns].sum())

    def value(self, plan: Indices) -> float:
        """The one of the `totals` that is to be least; inf if the plan breaks a limit."""
        uncovered, cost = self.totals(plan)
        if self.rows and not self.rows.hold_for(self.columns_of(plan)):
            return math.inf
        if self.spare is None:
            return uncovered if cost <= self.budget else math.inf
        return cost if uncovered <= self.spare else math.inf

    def greedy(self, run: Run) -> Indices:
        """The plan of the greedy rule, which pays no heed to `rows`."""
        columns, gains = greedy_order(self.reach, self.weights, self.costs, self.budget, run)
        if self.spare is not None:
            columns = columns[gains[::-1].cumsum()[::-1] > self.spare]
        return self.sites[columns]

    def only(self, columns: Array) -> Covering:
        """The same points, and the sites in a mask."""
        if columns.all():
            return self
        rows = self.rows and self.rows._replace(matrix=self.rows.matrix[:, columns])
        reach, sites, costs = self.reach[:, columns], self.sites[columns], self.costs[columns]
        return replace(self, reach=reach, sites=sites, costs=costs, rows=rows)

    def among(self, columns: Array | bool = True) -> Covering:
        """The problem on those of the sites in a mask that are within the budget.

        Points that have the same sites become one. Those with none are dropped, and count against `spare`.
        """
        part = self.only(columns & (self.costs <= self.budget))
        # A point is known by the sum of its sites' random keys. Two differ but for a chance of 2⁻⁶⁴.
        keys = part.reach @ np.random.default_rng(0).integers(2**64, size=len(part.sites), dtype=np.uint64)
        kept = np.flatnonzero(keys)
        _, first, group = np.unique(keys[kept], return_index=True, return_inverse=True)
        order = np.argsort(first)  # neighbours stay neighbours in memory
        weights = np.bincount(group, self.weights[kept])[order].astype(np.float64)
        spare = self.spare and max(self.spare - float(self.weights[keys == 0].sum()), 0)
        return replace(part, reach=part.reach[kept[first[order]]], weights=weights, spare=spare)
