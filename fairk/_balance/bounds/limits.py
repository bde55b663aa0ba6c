"""A rule for k clusters at once, as a linear program's inequalities, and the prices that they give."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from fairk._balance import settings
from fairk._balance.bounds.rule import Inequalities, Reference, Rule
from fairk._types import Floats, Indices


class Limits(NamedTuple):
    """matrix @ z ≤ limits, where z holds the first cluster's counts and references, then the next's..."""

    rows: Inequalities  # of one cluster
    matrix: Any
    limits: Floats
    k: int
    type_count: int
    n: int

    @classmethod
    def of(cls, rule: Rule, k: int, multiplicity: Floats | None = None) -> Limits:
        """For k clusters. In a sample, a point of type t stands for multiplicity[t] points."""
        from scipy import sparse

        rows = rule.rows(multiplicity)
        return cls(
            rows=rows,
            matrix=sparse.kron(sparse.eye_array(k), rows.matrix, format="csr"),
            limits=np.tile(rows.limits, k),
            k=k,
            type_count=len(rule.groups.type_sizes),
            n=rule.n,
        )

    @classmethod
    def for_integers(cls, rule: Rule, k: int) -> Limits:
        """As `of`, with sizes counted in the largest step that all possible sizes share, to aid branching."""
        limits = cls.of(rule, k)
        if rule.reference is Reference.SIZE:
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
        negative. That is what makes the lower bound and the proof of infeasibility independent of the solver.
        """
        weights = (self.matrix.T @ multipliers).reshape(self.k, -1)
        references = np.minimum(weights[:, self.type_count :], 0).sum() * self.n
        return weights[:, : self.type_count].T.copy(), float(references - (self.limits * multipliers).sum())

    def price_cap(self, multipliers: Floats) -> tuple[Floats, float]:
        """Those prices, and the most that all points can pay if they meet the rows, with room for rounding.

        If even the lowest prices open to the points add up to more, no assignment meets the rows.
        """
        prices, constant = self.priced(multipliers)
        margin = settings.COUNT_TOLERANCE * float(multipliers.sum())
        margin += settings.PRICE_ROUNDING * self.n * float(np.abs(prices).max())
        return prices, margin - constant
