"""Who is at each point: the one form that labels, weights and head counts all take."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairk._balance import settings
from fairk._types import Array, Floats, Indices


def sums_by(keys: Indices, values: Floats | None, length: int) -> Array:
    """`np.bincount`, with an error that does not grow with the number of values. None is negative."""
    if values is None:
        return np.bincount(keys, minlength=length)
    grid = np.spacing(values.sum()) * 2  # sums of its multiples are exact, and what they leave is tiny
    coarse = np.rint(values / grid) * grid
    return np.bincount(keys, coarse, length) + np.bincount(keys, values - coarse, length)


@dataclass(frozen=True, eq=False)
class People:
    """Each point has a mass of people, who are all of one type unless there are `heads`.

    A *stratum* holds points of like make-up. It is a type, or with `heads` a range of shares.
    """

    strata: Indices
    masses: Floats | None = None  # None if every point is one person
    heads: Floats | None = None  # (n, types)

    @classmethod
    def of_heads(cls, heads: Floats) -> People:
        """Strata come from splitting, again and again, the one whose shares vary most."""
        masses = heads.sum(axis=1)
        shares, strata = heads / np.where(masses > 0, masses, 1)[:, None], np.zeros(len(heads), np.int64)

        def widest_split(stratum: int) -> tuple[float, Indices]:
            rows = np.flatnonzero(strata == stratum)
            weights = masses[rows] / masses.max()
            apart = shares[rows] - np.average(shares[rows], axis=0, weights=weights)
            spread = (weights[:, None] * apart**2).sum(axis=0)
            above = (apart[:, spread.argmax()] > settings.SAME_SHARE) & (weights > 0)
            return (float(spread.max()) if 0 < above.sum() < np.count_nonzero(weights) else 0), rows[above]

        splits = [widest_split(0)]
        while len(splits) < settings.STRATA and max(spread for spread, _ in splits) > 0:
            widest = int(np.argmax([spread for spread, _ in splits]))
            strata[splits[widest][1]] = len(splits)
            splits[widest] = widest_split(widest)
            splits.append(widest_split(len(splits)))
        return cls(strata, masses, heads)

    def __len__(self) -> int:
        return len(self.strata)

    @cached_property
    def weights(self) -> Floats:
        """The masses, even if they are all 1."""
        return np.ones(len(self)) if self.masses is None else self.masses

    @cached_property
    def shares(self) -> Floats | None:
        """Each type's share of each point, if there are `heads`. No point may be empty."""
        return None if self.heads is None else np.ascontiguousarray(self.heads / self.weights[:, None])

    @cached_property
    def stratum_sizes(self) -> Array:
        return sums_by(self.strata, self.masses, 0)

    @cached_property
    def type_sizes(self) -> Array:
        if self.heads is None:
            return self.stratum_sizes
        return self.count(np.zeros(len(self), np.int64), 1)[0]  # type: ignore[no-any-return]

    @cached_property
    def total(self) -> float:
        return len(self) if self.masses is None else math.fsum(self.stratum_sizes)

    @cached_property
    def step(self) -> float:
        """A number of which every count is a whole multiple, or 0 if none is seen."""
        if self.masses is None:
            return 1.0
        values = self.masses if self.heads is None else self.heads[self.heads > 0]
        if values.min() == values.max():
            return float(values[0])
        grid = np.spacing(self.total) * 2
        multiples = values / grid
        return float(np.gcd.reduce(multiples.astype(np.int64)) * grid) if (multiples % 1 == 0).all() else 0.0

    def by_stratum(self, labels: Indices, k: int) -> Array:
        """The (k, strata) masses of an assignment."""
        width = len(self.stratum_sizes)
        return sums_by(labels * width + self.strata, self.masses, k * width).reshape(k, width)

    def count(self, labels: Indices, k: int) -> Array:
        """The (k, types) counts of an assignment."""
        if self.heads is None:
            return self.by_stratum(labels, k)
        return np.column_stack([sums_by(labels, column, k) for column in self.heads.T])

    def paying(self, prices: Floats) -> Floats:
        """What a person at each point pays on average, given a price for each type."""
        if self.shares is None:
            return prices[self.strata] if len(prices) > 1 else np.broadcast_to(prices, len(self))
        return np.asarray((self.shares * prices).sum(axis=1))

    def weigh(self, values: Floats) -> float:
        """The sum over people of a value for each point."""
        return float((values if self.masses is None else values * self.masses).sum(dtype=np.float64))

    def subset(self, rows: Indices) -> People:
        masses, heads = (None if each is None else each[rows] for each in (self.masses, self.heads))
        return People(self.strata[rows], masses, heads)

    def in_units_of(self, unit: float) -> People:
        masses, heads = (None if each is None else each / unit for each in (self.masses, self.heads))
        return People(self.strata, masses, heads)
