"""All bounds as one mechanism: linear limits on the counts of each cluster."""

from __future__ import annotations

import enum
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairk._balance import settings
from fairk._balance.bounds.groups import Groups
from fairk._balance.bounds.people import People
from fairk._types import Array, Floats, Indices


class Range(NamedTuple):
    """Lower and upper bounds, side by side."""

    lower: Floats
    upper: Floats

    @classmethod
    def up_to(cls, highest: float, count: int) -> Range:
        return cls(np.zeros(count), np.full(count, highest, float))

    def within(self, other: Range) -> Range:
        return Range(np.maximum(self.lower, other.lower), np.minimum(self.upper, other.upper))

    def at(self, places: Array | slice) -> Range:
        return Range(self.lower[places], self.upper[places])

    def times(self, factor: float) -> Range:
        with np.errstate(over="ignore"):
            return Range(self.lower * factor, self.upper * factor)

    def repeated(self, k: int) -> Range:
        """For each of k clusters, if it is one range for them all."""
        return self if len(self.lower) == k else Range(self.lower.repeat(k), self.upper.repeat(k))

    @property
    def varies(self) -> bool:
        return any(side.min() < side.max() for side in self)

    @property
    def envelope(self) -> Range:
        """One range that holds them all."""
        return Range(self.lower.min(keepdims=True), self.upper.max(keepdims=True))


class Reference(enum.Enum):
    """What a rule's bounds are mainly multiples of. Once that is fixed, they are plain ranges."""

    SIZE = enum.auto()  # of the cluster: there are bounds on shares
    LARGEST = enum.auto()  # count among the groups of the same attribute: there is a bound on balance alone
    ONE = enum.auto()  # there is neither


@dataclass(frozen=True, eq=False)
class Rule:
    """In each cluster, to within `slack` people:

    - each group's count is within `counts`, within `shares` of the cluster's load, and at least `balance`
      times any other of its attribute;
    - the load is within `loads`, which holds one range for all clusters or else one for each.

    `least` and `least_size` are floors under the counts and the load, for clusters that may not be empty.
    With `leaves_out` one more cluster, the last, holds those who are not served, and has no bounds.
    """

    groups: Groups
    shares: Range
    counts: Range
    balance: float
    loads: Range
    slack: float
    tolerance: float  # a count this close to its bound meets it
    least: Floats
    least_size: float = 0
    leaves_out: bool = False

    @classmethod
    def unbounded(cls, groups: Groups) -> Rule:
        count, people = len(groups.labels), groups.people
        tolerance = min(settings.COUNT_TOLERANCE, settings.LIGHT_TOLERANCE * people.total / len(people))
        return cls(
            groups=groups,
            shares=Range.up_to(1, count),
            counts=Range.up_to(np.inf, count),
            balance=0,
            loads=Range.up_to(np.inf, 1),
            slack=0,
            tolerance=max(tolerance, settings.PRODUCT_ROUNDING * people.total),
            least=np.zeros(count),
        )

    @property
    def people(self) -> People:
        return self.groups.people

    @property
    def n(self) -> int:
        """The number of points."""
        return len(self.people)

    @property
    def total(self) -> float:
        """The number of people."""
        return self.people.total

    @cached_property
    def reference(self) -> Reference:
        alone = np.diff(self.groups.starts)[self.groups.attribute_of] == 1  # its share is always 1
        if (self.shares.lower[~alone] > 0).any() or (self.shares.upper < 1).any():
            return Reference.SIZE
        return Reference.LARGEST if self.balance and not alone.all() else Reference.ONE

    @cached_property
    def bounds_groups(self) -> bool:
        """Whether anything but the loads is bounded."""
        worst = max(self.counts.lower.max(), (self.groups.sizes - self.counts.upper).max())
        return bool(worst > self.slack + self.tolerance or self.reference is not Reference.ONE)

    @property
    def is_by_count(self) -> bool:
        """Whether groups are bounded and each point is one person, so that the search is one for counts."""
        return self.people.masses is None and self.bounds_groups

    @cached_property
    def unit(self) -> float:
        """How many people `for_solvers` counts as one: a power of two near the mean weight."""
        return 2.0 ** math.floor(math.log2(self.total / self.n))

    def with_slack(self, slack: float) -> Rule:
        return replace(self, slack=min(slack, settings.HUGE_COUNT * max(self.unit, 1)))

    def for_solvers(self) -> Rule:
        """The same rule in multiples of `unit`, and with one group if it cannot tell them apart."""
        rule = self
        if len(self.groups.labels) == 1 and self.reference is Reference.ONE:
            rule = replace(self, loads=self.loads.within(self.counts), counts=Range.up_to(np.inf, 1))
        if not rule.bounds_groups:
            everyone = Rule.unbounded(Groups.of_everyone(self.n, self.people.masses))
            rule = replace(
                everyone,
                loads=rule.loads,
                slack=self.slack,
                tolerance=self.tolerance,
                leaves_out=self.leaves_out,
            )
        if self.people.masses is None:
            return rule
        return replace(
            rule,
            groups=replace(rule.groups, people=rule.people.in_units_of(self.unit)),
            counts=rule.counts.times(1 / self.unit),
            loads=rule.loads.times(1 / self.unit),
            slack=min(self.slack / self.unit, settings.HUGE_COUNT),
            tolerance=self.tolerance / self.unit,
        )

    def for_whole_points(self, occupied: bool) -> Rule:
        """A rule with the same whole counts and fewer fractional ones. `occupied` forbids empty clusters."""
        rule = self
        if (step := self.people.step) > self.tolerance:
            slack = 0 if self.reference is Reference.ONE else self.slack
            allowance = self.slack + self.tolerance
            counts, loads = (
                Range(
                    np.maximum(np.ceil((lower - allowance) / step), 0) * step + slack,
                    np.floor((upper + allowance) / step) * step - slack,
                )
                for lower, upper in (self.counts, self.loads)
            )
            rule = replace(self, counts=counts, loads=loads, slack=slack)
        floor = max(self.loads.lower.min(), self.counts.lower.max()) - self.slack
        if not occupied and floor <= self.tolerance:
            return rule
        if self.people.masses is not None or not self.bounds_groups:
            return replace(rule, least_size=float(self.people.weights.min()))
        if self.reference is Reference.SIZE:
            size = np.append(self.possible_references(self.n, 1), self.n + 1)[:1]
            return replace(rule, least=self.whole_limits(size)[0][0].astype(float), least_size=int(size[0]))
        least = self.whole_limits(np.ones(1, np.int64))[0][0]
        least_size = max(1, *(int(least[span].sum()) for span in self.groups.spans))
        return replace(rule, least=least.astype(float), least_size=least_size)

    def only(self, attribute: int) -> Rule:
        """The bounds on one attribute alone, and on the loads."""
        span = self.groups.spans[attribute]
        sides = {"shares": self.shares.at(span), "counts": self.counts.at(span), "least": self.least[span]}
        return replace(self, groups=self.groups.only(attribute), **sides)  # type: ignore[arg-type]

    def load_range(self, k: int) -> Range:
        """The least and the most that each of k clusters may hold, with the slack."""
        lower, upper = self.loads.repeated(k - self.leaves_out)
        lower, upper = (
            np.maximum(lower - self.slack, self.least_size),
            np.minimum(upper + self.slack, self.total),
        )
        return (
            Range(np.append(lower, 0), np.append(upper, self.total))
            if self.leaves_out
            else Range(lower, upper)
        )

    def fewest_points(self, k: int) -> Floats:
        """For each of k clusters, 1 if it may not be empty and else 0."""
        return np.less(np.arange(k), k - self.leaves_out if self.least_size else 0).astype(np.float64)

    def heaviest_points(self, k: int) -> Floats:
        """The most that a point may weigh, if it is to fit in each of k clusters by itself."""
        return self.load_range(k).upper + self.tolerance

    def even_loads(self, k: int) -> Floats:
        """Loads that hold everyone, each the same share of the way through its range, or past it."""
        lower, upper = self.load_range(k)
        room, left = np.maximum(upper - lower, 0), self.total - lower.sum()
        loads: Floats = lower + room * np.clip(left / (room.sum() or 1), 0, 1)
        return np.asarray(loads * (self.total / loads.sum()) if loads.any() else np.full(k, self.total / k))

    def limits(self, tally: Array) -> Range:
        """The bounds on a (k, groups) tally and, in a last column, on the loads; without the slack."""
        loads, (lower, upper) = self.groups.loads(tally)[:, None], self.counts
        if self.reference is Reference.SIZE:
            lower = np.maximum(lower, self.shares.lower * loads)
            upper = np.minimum(upper, self.shares.upper * loads)
        if self.balance:
            largest = np.maximum.reduceat(tally, self.groups.starts[:-1], axis=1)[:, self.groups.attribute_of]
            lower, upper = np.maximum(lower, self.balance * largest), np.minimum(upper, largest)
        limits = Range(*np.empty((2, len(tally), tally.shape[1] + 1)))
        for side, of_groups, of_loads in zip(limits, (lower, upper), self.loads, strict=True):
            side[:, :-1], side[:, -1] = of_groups, of_loads
        return limits

    def misses(self, tally: Array) -> Floats:
        """By how many people each count and load misses those `limits`; 0 or less where it does not."""
        (lower, upper), held = self.limits(tally), np.column_stack([tally, self.groups.loads(tally)])
        return np.asarray(np.maximum(lower - held, held - upper))

    def violation(self, misses: Floats) -> float:
        """The worst of those misses as it is reported: 0 if it is within the tolerance."""
        worst = float(misses.max())
        if worst > self.tolerance:
            return round(worst, 1 - math.floor(math.log10(min(self.tolerance, 1e-9))))
        return 0.0

    def allows(self, counts: Array) -> bool:
        """Whether (k, types) counts meet the rule. They may be fractions, whose sums are rounded."""
        counts = counts[:-1] if self.leaves_out else counts
        loads, (lower, upper) = counts.sum(axis=1), self.loads
        if not self.bounds_groups:
            short, missed = 0, np.maximum(lower - loads, loads - upper).max()
        else:
            tally = self.groups.tally(counts)
            short, missed = (self.least - tally).max(), self.misses(tally).max()
        lightest = loads.min()
        is_met = max(short, self.least_size - lightest, missed - self.slack) <= self.tolerance
        return bool(is_met and (lightest > 0 or not self.least_size))

    def accepts(self, labels: Indices, k: int) -> bool:
        """Whether an assignment of all the points meets the rule."""
        return len(labels) == self.n and self.allows(self.people.count(labels, k))

    def is_plausible(self, k: int) -> bool:
        """False if counting proves that k clusters cannot meet the rule.

        The rule is convex, so the mean of clusters that meet it meets it too, with the mean of their loads.
        """
        lower, upper = self.load_range(k)
        heaviest = 1 if self.people.masses is None else self.people.masses.max()
        if max((lower - upper).max() / 2, heaviest - upper.max()) > self.tolerance:
            return False
        if self.leaves_out:
            return bool(lower.sum() <= self.total + k * self.tolerance)
        mean = Range(np.array([lower.mean() + self.slack]), np.array([upper.mean() - self.slack]))
        return replace(self, loads=mean).allows(self.groups.type_sizes[None] / k)

    # The rest is for points that are one person each.

    def on_shares(self) -> Rule | None:
        """This rule, or a stricter one, with bounds on shares and none on balance; or None."""
        if self.reference is Reference.ONE or self.leaves_out:
            return None
        if not self.balance:
            return self
        b, shares = self.balance, self.groups.sizes / self.n
        # Shares from b · top to top have balance b. This top leaves the data equal room on both sides.
        tops = np.array([np.sqrt(shares[span].max() * shares[span].min() / b) for span in self.groups.spans])
        upper = np.minimum(tops, 1)[self.groups.attribute_of]
        stricter = self.shares.within(Range(b * upper, upper))
        return replace(self, shares=stricter, balance=0, slack=self.slack / (1 + b))

    def whole_limits(self, references: Array) -> tuple[Indices, Indices]:
        """The fewest and most members of each group at each value of the reference: (references, groups)."""
        column, allowance = references[:, None], self.slack + self.tolerance
        lower, upper = (np.zeros(column.shape) + side for side in self.counts)
        if self.reference is Reference.SIZE:
            lower = np.maximum(lower, self.shares.lower * column)
            upper = np.minimum(upper, self.shares.upper * column)
        elif self.reference is Reference.LARGEST:
            lower = np.maximum(lower, self.balance * column)
        fewest = np.ceil(np.clip(lower - allowance, self.least, settings.HUGE_COUNT))
        most = np.floor(upper + allowance)
        if self.reference is Reference.LARGEST:
            most = np.minimum(most, column)
        if self.reference is Reference.SIZE and not (self.slack or self.leaves_out):
            # The other clusters, taken as one, meet the bounds too, but for their tolerances.
            sizes, rest = self.groups.sizes, self.n - column
            fewest = np.maximum(fewest, np.ceil(sizes - self.shares.upper * rest - settings.POOLED_TOLERANCE))
            most = np.minimum(most, np.floor(sizes - self.shares.lower * rest + settings.POOLED_TOLERANCE))
        return fewest.astype(np.int64), np.minimum(most, self.groups.sizes).astype(np.int64)

    @property
    def whole_loads(self) -> tuple[int, int]:
        """The fewest and the most points that any cluster may hold."""
        (lower,), (upper,) = replace(self, loads=self.loads.envelope, leaves_out=False).load_range(1)
        return math.ceil(min(lower, self.n + 1) - self.tolerance), math.floor(upper + self.tolerance)

    def tally_ranges(self, sizes: Indices) -> Indices:
        """Bounds on shares at fixed cluster sizes, as ranges of whole numbers, of shape (sizes, 2, tallies).

        Each size has the fewest and the most of each group, and last of all points.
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
        if self.reference is Reference.SIZE:
            start, largest = max(start, self.whole_loads[0]), min(largest, self.whole_loads[1])
        while start <= largest and len(found) < wanted:
            tried = np.arange(start, min(start + step, largest + 1))
            fewest, most = self.whole_limits(tried)
            fits = (
                self.fit(tried, fewest, most)
                if self.reference is Reference.SIZE
                else (fewest <= most).all(axis=1)
            )
            found = np.append(found, tried[fits])
            start, step = start + step, min(2 * step, 1 + 2**20 // len(self.least))
        return found[:wanted]
