"""All bounds as one mechanism: linear limits on the counts of a single cluster."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fairk._balance.bounds.groups import Groups
from fairk._types import Array, Floats, Indices

TOLERANCE = 1e-9  # a count this close to its bound meets it
HUGE = 1e15  # more than any count, and still finite when multiplied by 0


class Rows(NamedTuple):
    """Inequalities on one cluster: sign · tally + factor · the tally's reference ≤ limit.

    The tallies are the count of each group, and last the cluster's size.
    """

    members: Any  # sparse (tallies, types): what a point adds to each tally
    references: Floats  # (tallies, references): 1 at each tally's reference, if there are any
    tallies: Indices
    signs: Floats
    factors: Floats
    limits: Floats
    spans: list[slice]  # each attribute's tallies

    @property
    def matrix(self) -> Any:
        """The left-hand sides, with a column for the count of each type and then for each reference."""
        from scipy import sparse

        counts = sparse.diags_array(self.signs) @ self.members[self.tallies]
        references = sparse.csr_array(self.factors[:, None] * self.references[self.tallies])
        return sparse.hstack([counts, references], format="csr")


@dataclass(frozen=True, eq=False)
class Rule:
    """In each cluster, for each group: lower · reference − slack ≤ count ≤ upper · reference + slack.

    The reference is the cluster's "size", the "largest" count of the group's attribute, or "one".
    `least` and `least_size` are floors under the counts and the size, for clusters that may not be empty.
    """

    groups: Groups
    scale: str
    lower: Floats
    upper: Floats
    slack: float
    least: Indices
    least_size: int

    @classmethod
    def of(cls, groups: Groups, scale: str, lower: Floats, upper: Floats) -> Rule:
        return cls(groups, scale, lower, upper, 0, np.zeros(len(lower), np.int64), 0)

    @property
    def n(self) -> int:
        return len(self.groups.types)

    @property
    def tolerance(self) -> float:
        """Past millions of points, the rounding of share × size alone is more than TOLERANCE."""
        return max(TOLERANCE, 4e-16 * self.n)

    def with_slack(self, slack: float) -> Rule:
        return replace(self, slack=min(slack, HUGE))

    def on_shares(self) -> Rule | None:
        """This rule, or a stricter one, as bounds on shares; None if it bounds plain counts."""
        if self.scale != "largest":
            return self if self.scale == "size" else None
        b, shares = self.lower[0], self.groups.sizes / self.n
        if b == 0:
            return None
        # Shares from b · top to top have balance b. This top leaves the data equal room on both sides.
        tops = np.array([np.sqrt(shares[span].max() * shares[span].min() / b) for span in self.groups.spans])
        upper = np.minimum(tops, 1)[self.groups.attribute_of]
        return replace(self, scale="size", lower=b * upper, upper=upper, slack=self.slack / (1 + b))

    def only(self, attribute: int) -> Rule:
        span = self.groups.spans[attribute]
        sides = {side: getattr(self, side)[span] for side in ("lower", "upper", "least")}
        return replace(self, groups=self.groups.only(attribute), **sides)

    def limits(self, tally: Array) -> tuple[Floats, Floats]:
        """The bounds on (k, groups) counts, in people and without the slack."""
        if self.scale == "largest":
            largest = np.maximum.reduceat(tally, self.groups.starts[:-1], axis=1)
            reference = largest[:, self.groups.attribute_of]
        elif self.scale == "size":
            reference = tally[:, self.groups.spans[0]].sum(axis=1, keepdims=True)
        else:
            reference = np.ones((len(tally), 1))
        return self.lower * reference, self.upper * reference

    def misses(self, tally: Array) -> Floats:
        """By how many people each of the (k, groups) counts misses its bound; 0 or less where it does not."""
        lower, upper = self.limits(tally)
        return np.maximum(lower - tally, tally - upper)

    def allows(self, counts: Array) -> bool:
        """Whether (k, types) counts meet the rule. They may be fractions, whose sums are rounded."""
        tally = self.groups.tally(counts)
        short = max((self.least - tally).max(), self.least_size - counts.sum(axis=1).min())
        return bool(max(short, self.misses(tally).max() - self.slack) <= self.tolerance)

    def whole_limits(self, references: Array) -> tuple[Indices, Indices]:
        """The fewest and most members of each group, of shape (references, groups)."""
        column, give = references[:, None], self.slack + self.tolerance
        fewest = np.ceil(np.clip(self.lower * column - give, self.least, HUGE))
        most = np.floor(self.upper * column + (0 if self.scale == "largest" else give))
        if self.scale == "size" and not self.slack:
            # The other clusters, taken as one, meet the bounds too, but for their tolerances.
            sizes, rest = self.groups.sizes, self.n - column
            fewest = np.maximum(fewest, np.ceil(sizes - self.upper * rest - 1e-4))
            most = np.minimum(most, np.floor(sizes - self.lower * rest + 1e-4))
        return fewest.astype(np.int64), np.minimum(most, self.groups.sizes).astype(np.int64)

    def boxes(self, sizes: Indices) -> Indices:
        """For bounds on shares: the fewest and most of each tally, of shape (sizes, 2, tallies)."""
        return np.stack([np.column_stack([side, sizes]) for side in self.whole_limits(sizes)], axis=1)

    def fit(self, sizes: Indices, fewest: Indices, most: Indices) -> Array:
        """Whether counts within these limits can add up to each size, for each attribute alone."""
        fits = np.asarray((fewest <= most).all(axis=1))
        for span in self.groups.spans:
            fits &= (fewest[:, span].sum(axis=1) <= sizes) & (sizes <= most[:, span].sum(axis=1))
        return fits

    def possible_references(self, largest: int, wanted: int) -> Indices:
        """The first `wanted` references from 1 to `largest` that whole counts may have."""
        found, start, step = np.empty(0, np.int64), 1, 64
        while start <= largest and len(found) < wanted:
            tried = np.arange(start, min(start + step, largest + 1))
            fewest, most = self.whole_limits(tried)
            fits = self.fit(tried, fewest, most) if self.scale == "size" else (fewest <= most).all(axis=1)
            found = np.append(found, tried[fits])
            start, step = start + step, min(2 * step, 1 + 2**20 // len(self.lower))
        return found[:wanted]

    def for_whole_points(self, occupied: bool) -> Rule:
        """A rule with the same whole counts and fewer fractional ones. `occupied` forbids empty clusters."""
        rule, one = self, np.ones(1, np.int64)
        if self.scale == "one":
            (fewest,), (most,) = self.whole_limits(one)
            rule = replace(self, lower=fewest.astype(float), upper=most.astype(float), slack=0)
        if not occupied:
            return rule
        if self.scale == "size":
            size = np.append(self.possible_references(self.n, 1), self.n + 1)[:1]
            return replace(rule, least=self.whole_limits(size)[0][0], least_size=int(size[0]))
        least = self.whole_limits(one)[0][0]
        return replace(
            rule, least=least, least_size=max(1, *(int(least[s].sum()) for s in self.groups.spans))
        )

    def rows(self, people: Floats | None = None) -> Rows:
        """The rule for one cluster, as inequalities. A point of type t counts people[t] times."""
        from scipy import sparse

        groups, count = self.groups, len(self.lower)
        width, attributes = groups.of_type.shape
        people = np.ones(width) if people is None else people
        places = np.column_stack([groups.of_type, np.full(width, count)]).ravel()
        entries = people.repeat(attributes + 1), (places, np.arange(width).repeat(attributes + 1))
        each, everyone, slack = np.arange(count), np.array([count]), self.slack
        # Each part has its tallies, their sign, the reference's factor, the limits, and which rows can bind.
        parts: list[tuple[Any, ...]]
        if self.scale == "one":
            references = np.zeros((count + 1, 0))
            parts = [
                (each, -1, 0, slack - self.lower, self.lower > slack),
                (each, 1, 0, slack + self.upper, self.upper + slack < groups.sizes),
            ]
        else:
            parts = [(each, -1, self.lower, slack, self.lower * self.n > slack)]
            if self.scale == "size":
                references = np.ones((count + 1, 1))
                parts += [(each, 1, -self.upper, slack, self.upper < 1)]
                parts += [(everyone, sign, -sign, 0, True) for sign in (1, -1)]
            else:
                references = np.eye(attributes)[np.append(groups.attribute_of, 0)]
                parts += [(each, 1, -self.upper, 0, True)]
        parts += [(each, -1, 0, -self.least, self.least > 0), (everyone, -1, 0, -self.least_size, True)]
        *columns, binds = map(
            np.concatenate, zip(*(np.broadcast_arrays(*part) for part in parts), strict=True)
        )
        tallies, *numbers = (column[binds] for column in columns)
        signs, factors, limits = np.array(numbers, dtype=float)
        return Rows(sparse.csr_array(entries), references, tallies, signs, factors, limits, groups.spans)
