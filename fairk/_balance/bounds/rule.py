"""All bounds as one mechanism: linear limits on the counts of a single cluster."""

from __future__ import annotations

import enum
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fairk._balance import settings
from fairk._balance.bounds.groups import Groups
from fairk._types import Array, Floats, Indices


class Reference(enum.Enum):
    """What a rule's bounds are multiples of."""

    SIZE = enum.auto()  # of the cluster: bounds on shares
    LARGEST = enum.auto()  # count among the groups of the same attribute: bounds on balance
    ONE = enum.auto()  # bounds on plain counts


class Inequalities(NamedTuple):
    """The rows that one cluster must meet: sign · tally + factor · the tally's reference ≤ limit.

    The tallies are the count of each group, and last the cluster's size.
    """

    members: Any  # sparse (tallies, types): what a point adds to each tally
    references: Floats  # (tallies, references): 1 at each tally's reference, if there are any
    tallies: Indices  # this and the next three have an entry for each inequality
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

    `least` and `least_size` are floors under the counts and the size, for clusters that may not be empty.
    """

    groups: Groups
    reference: Reference
    lower: Floats
    upper: Floats
    slack: float
    least: Indices
    least_size: int

    @classmethod
    def of(cls, groups: Groups, reference: Reference, lower: Floats, upper: Floats) -> Rule:
        """With no slack, and clusters that may be empty."""
        return cls(
            groups, reference, lower, upper, slack=0, least=np.zeros(len(lower), np.int64), least_size=0
        )

    @property
    def n(self) -> int:
        return len(self.groups.types)

    @property
    def tolerance(self) -> float:
        """A count this close to its bound meets it."""
        return max(settings.COUNT_TOLERANCE, settings.PRODUCT_ROUNDING * self.n)

    def with_slack(self, slack: float) -> Rule:
        return replace(self, slack=min(slack, settings.HUGE_COUNT))

    def on_shares(self) -> Rule | None:
        """This rule, or a stricter one, as bounds on shares; None if it bounds plain counts."""
        if self.reference is not Reference.LARGEST:
            return self if self.reference is Reference.SIZE else None
        b, shares = self.lower[0], self.groups.sizes / self.n
        if b == 0:
            return None
        # Shares from b · top to top have balance b. This top leaves the data equal room on both sides.
        tops = np.array([np.sqrt(shares[span].max() * shares[span].min() / b) for span in self.groups.spans])
        upper = np.minimum(tops, 1)[self.groups.attribute_of]
        return replace(
            self, reference=Reference.SIZE, lower=b * upper, upper=upper, slack=self.slack / (1 + b)
        )

    def only(self, attribute: int) -> Rule:
        """The bounds on one attribute alone."""
        span = self.groups.spans[attribute]
        sides = {side: getattr(self, side)[span] for side in ("lower", "upper", "least")}
        return replace(self, groups=self.groups.only(attribute), **sides)

    def limits(self, tally: Array) -> tuple[Floats, Floats]:
        """The bounds on (k, groups) counts, in people and without the slack."""
        if self.reference is Reference.LARGEST:
            largest = np.maximum.reduceat(tally, self.groups.starts[:-1], axis=1)
            reference = largest[:, self.groups.attribute_of]
        elif self.reference is Reference.SIZE:
            reference = tally[:, self.groups.spans[0]].sum(axis=1, keepdims=True)
        else:
            reference = np.ones((len(tally), 1))
        return self.lower * reference, self.upper * reference

    @property
    def by_size(self) -> bool:
        """Whether the bounds are multiples of a cluster's size."""
        return self.reference is Reference.SIZE

    @property
    def by_largest(self) -> bool:
        """Whether they are multiples of the largest count among an attribute's groups."""
        return self.reference is Reference.LARGEST

    def misses(self, tally: Array) -> Floats:
        """By how many people each of the (k, groups) counts misses its bound; 0 or less where it does not."""
        lower, upper = self.limits(tally)
        return np.maximum(lower - tally, tally - upper)

    def violation(self, misses: Floats) -> float:
        """The worst of those misses as it is reported: 0 if it is within the tolerance."""
        worst = float(misses.max())
        return round(worst, 10) if worst > self.tolerance else 0.0

    def allows(self, counts: Array) -> bool:
        """Whether (k, types) counts meet the rule. They may be fractions, whose sums are rounded."""
        tally = self.groups.tally(counts)
        short = max((self.least - tally).max(), self.least_size - counts.sum(axis=1).min())
        return bool(max(short, self.misses(tally).max() - self.slack) <= self.tolerance)

    def whole_limits(self, references: Array) -> tuple[Indices, Indices]:
        """The fewest and most members of each group at each value of the reference: (references, groups)."""
        column, allowance = references[:, None], self.slack + self.tolerance
        fewest = np.ceil(np.clip(self.lower * column - allowance, self.least, settings.HUGE_COUNT))
        most = np.floor(self.upper * column + (0 if self.reference is Reference.LARGEST else allowance))
        if self.reference is Reference.SIZE and not self.slack:
            # The other clusters, taken as one, meet the bounds too, but for their tolerances.
            sizes, rest = self.groups.sizes, self.n - column
            fewest = np.maximum(fewest, np.ceil(sizes - self.upper * rest - settings.POOLED_TOLERANCE))
            most = np.minimum(most, np.floor(sizes - self.lower * rest + settings.POOLED_TOLERANCE))
        return fewest.astype(np.int64), np.minimum(most, self.groups.sizes).astype(np.int64)

    def boxes(self, sizes: Indices) -> Indices:
        """Bounds on shares at fixed cluster sizes, as *boxes* of whole numbers, of shape (sizes, 2, tallies).

        A box holds the fewest and the most of each group, and last of all points.
        """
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
            fits = (
                self.fit(tried, fewest, most)
                if self.reference is Reference.SIZE
                else (fewest <= most).all(axis=1)
            )
            found = np.append(found, tried[fits])
            start, step = start + step, min(2 * step, 1 + 2**20 // len(self.lower))
        return found[:wanted]

    def for_whole_points(self, occupied: bool) -> Rule:
        """A rule with the same whole counts and fewer fractional ones. `occupied` forbids empty clusters."""
        rule, one = self, np.ones(1, np.int64)
        if self.reference is Reference.ONE:
            (fewest,), (most,) = self.whole_limits(one)
            rule = replace(self, lower=fewest.astype(float), upper=most.astype(float), slack=0)
        if not occupied:
            return rule
        if self.reference is Reference.SIZE:
            size = np.append(self.possible_references(self.n, 1), self.n + 1)[:1]
            return replace(rule, least=self.whole_limits(size)[0][0], least_size=int(size[0]))
        least = self.whole_limits(one)[0][0]
        return replace(
            rule, least=least, least_size=max(1, *(int(least[s].sum()) for s in self.groups.spans))
        )

    def rows(self, multiplicity: Floats | None = None) -> Inequalities:
        """The rule for one cluster, as inequalities. A point of type t counts multiplicity[t] times."""
        from scipy import sparse

        groups, count = self.groups, len(self.lower)
        width, attributes = groups.of_type.shape
        multiplicity = np.ones(width) if multiplicity is None else multiplicity
        places = np.column_stack([groups.of_type, np.full(width, count)]).ravel()
        entries = multiplicity.repeat(attributes + 1), (places, np.arange(width).repeat(attributes + 1))
        each, everyone, slack = np.arange(count), np.array([count]), self.slack
        # Each part has its tallies, their sign, the reference's factor, the limits, and which rows can bind.
        parts: list[tuple[Any, ...]]
        if self.reference is Reference.ONE:
            references = np.zeros((count + 1, 0))
            parts = [
                (each, -1, 0, slack - self.lower, self.lower > slack),
                (each, 1, 0, slack + self.upper, self.upper + slack < groups.sizes),
            ]
        else:
            parts = [(each, -1, self.lower, slack, self.lower * self.n > slack)]
            if self.reference is Reference.SIZE:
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
        return Inequalities(
            members=sparse.csr_array(entries),
            references=references,
            tallies=tallies,
            signs=signs,
            factors=factors,
            limits=limits,
            spans=groups.spans,
        )
