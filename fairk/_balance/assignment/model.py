"""The linear program of an assignment: bundles of points that move, and limits on their counts."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from fairk._balance.bounds.rule import Rows, Rule
from fairk._core.balance import pricing
from fairk._types import Array, Floats, Indices

DEAREST = 1e10  # in a model's units; solvers are unreliable on a wider range of costs


class Bundles(NamedTuple):
    """A partition of the points. The members of a bundle share a type and a home, and move in equal parts."""

    of_point: Indices
    sizes: Indices
    types: Indices
    homes: Indices
    costs: Floats  # (bundles, k): the mean cost of moving a member from home
    routes: Array  # (bundles, k): the moves that the model may make

    @classmethod
    def by(cls, keys: Indices, table: Array, types: Indices, labels: Indices) -> Bundles:
        """One bundle for each key, with no routes yet."""
        of_point, member = pricing.number_keys(keys)
        sizes = np.bincount(of_point)
        costs, homes = pricing.bundle_sums(table, of_point, len(sizes)), labels[member]
        costs -= costs[np.arange(len(sizes)), homes][:, None]
        costs /= sizes[:, None]
        return cls(of_point, sizes, types[member], homes, costs, np.zeros(costs.shape, bool))

    def priced(self, prices: Floats) -> Floats:
        """The costs of moving, under (types, k) prices."""
        costs: Floats = self.costs + prices[self.types]
        costs -= prices[self.types, self.homes][:, None]
        return costs


class Limits(NamedTuple):
    """A Rule for k clusters: matrix @ z ≤ limits, with each cluster's counts and references in turn in z."""

    rows: Rows  # of one cluster
    matrix: Any
    limits: Floats
    k: int
    type_count: int
    n: int

    @classmethod
    def of(cls, rule: Rule, k: int, people: Floats | None = None) -> Limits:
        from scipy import sparse

        rows = rule.rows(people)
        matrix = sparse.kron(sparse.eye_array(k), rows.matrix, format="csr")
        return cls(rows, matrix, np.tile(rows.limits, k), k, len(rule.groups.type_sizes), rule.n)

    @classmethod
    def for_integers(cls, rule: Rule, k: int) -> Limits:
        """With sizes counted in the largest step that all possible sizes share: a help to branching."""
        limits = cls.of(rule, k)
        if rule.scale == "size":
            step = max(1, np.gcd.reduce(rule.possible_references(rule.n, rule.n)))
            limits.matrix.data[limits.matrix.indices % (limits.type_count + 1) == limits.type_count] *= step
        return limits

    @property
    def cells(self) -> Indices:
        """Where each of the (k, types) counts is in z."""
        return np.arange(self.matrix.shape[1]).reshape(self.k, -1)[:, : self.type_count]

    def priced(self, multipliers: Floats) -> tuple[Floats, float]:
        """Multipliers on the rows as (types, k) prices and a constant.

        Counts that meet the rows have Σ price · count + constant ≤ 0, whatever the multipliers, if none is
        negative. That is what makes the dual bound and the proof of infeasibility independent of the solver.
        """
        weights = (self.matrix.T @ multipliers).reshape(self.k, -1)
        references = np.minimum(weights[:, self.type_count :], 0).sum() * self.n
        return weights[:, : self.type_count].T.copy(), float(references - (self.limits * multipliers).sum())

    def price_cap(self, multipliers: Floats) -> tuple[Floats, float]:
        """Those prices, and the most that points which meet the rows can pay, with room for rounding."""
        prices, constant = self.priced(multipliers)
        margin = 1e-9 * float(multipliers.sum()) + 1e-12 * self.n * float(np.abs(prices).max())
        return prices, margin - constant


class Flow(NamedTuple):
    """The best fractional moves of some bundles."""

    counts: Floats
    change: float  # in cost
    excess: float  # the people by which the rows are missed, in all
    multipliers: Floats
    error: float = 0  # in cost: how far from the best these may be
