"""A rule for k clusters at once, as a linear program's inequalities, and the prices that they give."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fairk._balance import settings
from fairk._balance.bounds.rule import Range, Reference, Rule
from fairk._types import Floats, Indices


class Inequalities(NamedTuple):
    """The rows that a cluster must meet: sign · tally + factor · the tally's reference ≤ its limit.

    The tallies are the count of each group and then the cluster's load. A tally has one reference, so under
    bounds on both shares and balance the groups' counts then come again. A reference stands for the largest
    of some tallies: the load alone, or an attribute's groups.
    """

    members: Any  # sparse (tallies, types): what a person adds to each tally
    references: Floats  # (tallies, references): 1 at each tally's reference, if there are any
    tallies: Indices  # this and the next two have an entry for each inequality
    signs: Floats
    factors: Floats
    limits: Floats  # (inequalities, k)
    spans: list[slice]  # each attribute's tallies
    reference_spans: Indices  # (references, 2): where the tallies behind each start and stop

    @classmethod
    def of(cls, rule: Rule, k: int, multiplicity: Floats | None = None) -> Inequalities:
        """The last two rows are those of the least and the most load, if either is there for its own sake.

        A person of type t counts multiplicity[t] times.
        """
        from scipy import sparse

        groups, count, slack = rule.groups, len(rule.least), rule.slack
        each, everyone, (lightest, heaviest) = np.arange(count), np.array([count]), rule.load_range(k)
        by_size, (fewest, most) = rule.reference is Reference.SIZE, rule.counts
        by_largest = bool(rule.balance) and rule.reference is not Reference.ONE
        again = count + 1 if by_size and by_largest else 0
        places = np.column_stack([groups.of_type, np.full(len(groups.of_type), count)])
        if again:
            places = np.column_stack([places, again + groups.of_type])
        references = np.zeros((count + 1 + (count if again else 0), by_size + by_largest * len(groups.spans)))
        # Each part has its tallies, their sign, the reference's factor, the limits, and which rows can bind.
        parts: list[tuple[Any, ...]] = []
        behind = []
        if by_size:
            references[: count + 1, 0] = 1
            behind.append((count, count + 1))
            parts += [(each, -1, rule.shares.lower, slack, rule.shares.lower * rule.total > slack)]
            parts += [(each, 1, -rule.shares.upper, slack, rule.shares.upper < 1)]
            parts += [(everyone, sign, -sign, 0, True) for sign in (1, -1)]
        if by_largest:
            references[again + each, by_size + groups.attribute_of] = 1
            behind += [(span.start, span.stop) for span in groups.spans]
            parts += [(again + each, -1, rule.balance, slack, rule.balance * rule.total > slack)]
            parts += [(again + each, 1, -1, 0, True)]
        fewest = np.maximum(fewest - slack, rule.least)
        parts += [(each, -1, 0, -fewest, fewest > 0), (each, 1, 0, slack + most, most + slack < groups.sizes)]
        is_capped = not rule.bounds_groups or bool((heaviest < rule.total).any())
        parts += [(everyone, -1, 0, 0, True), (everyone, 1, 0, 0, is_capped)]
        *columns, binds = map(
            np.concatenate, zip(*(np.broadcast_arrays(*part) for part in parts), strict=True)
        )
        tallies, *numbers = (column[binds] for column in columns)
        signs, factors, limits = np.array(numbers, dtype=float)
        limits = limits[:, None].repeat(k, axis=1)
        limits[:, k - rule.leaves_out :] = rule.total  # which no left-hand side need exceed
        limits[-1 - is_capped :] = [-lightest, heaviest][: 1 + is_capped]
        width, entries = places.shape
        values = (np.ones(width) if multiplicity is None else multiplicity).repeat(entries)
        members = sparse.csc_array(
            (values, places.ravel(), entries * np.arange(width + 1)), (len(references), width)
        )
        return cls(
            members=members.tocsr(),
            references=references,
            tallies=tallies,
            signs=signs,
            factors=factors,
            limits=limits,
            spans=groups.spans,
            reference_spans=np.array(behind, np.int64).reshape(-1, 2),
        )

    @property
    def matrix(self) -> Any:
        """The left-hand sides, with a column for the count of each type and then for each reference."""
        from scipy import sparse

        counts = sparse.diags_array(self.signs) @ self.members[self.tallies]
        references = sparse.csr_array(self.factors[:, None] * self.references[self.tallies])
        return sparse.hstack([counts, references], format="csr")


@dataclass(frozen=True, eq=False)
class Limits:
    """matrix @ z ≤ limits, where z holds the first cluster's counts and references, then the next's..."""

    rule: Rule
    k: int
    multiplicity: Floats | None = None  # in a sample, a point of type t stands for multiplicity[t] points
    size_step: int = 1  # the people that 1 in the first reference stands for

    @classmethod
    def for_integers(cls, rule: Rule, k: int) -> Limits:
        """With sizes counted in the largest step that all possible sizes share, to aid branching."""
        limits = cls(rule, k)
        if rule.reference is not Reference.SIZE:
            return limits
        return replace(limits, size_step=max(1, int(np.gcd.reduce(rule.possible_references(rule.n, rule.n)))))

    @cached_property
    def rows(self) -> Inequalities:
        return Inequalities.of(self.rule, self.k, self.multiplicity)

    @cached_property
    def matrix(self) -> Any:
        from scipy import sparse

        block = self.rows.matrix
        block.data[block.indices == self.type_count] *= self.size_step
        return sparse.kron(sparse.eye_array(self.k), block, format="csr")

    @cached_property
    def limits(self) -> Floats:
        return self.rows.limits.T.ravel()

    @cached_property
    def make_ups(self) -> Floats:
        """What a person of each type adds to each tally, of shape (types, tallies)."""
        return np.ascontiguousarray(self.rows.members.T.toarray())

    @property
    def type_count(self) -> int:
        return len(self.rule.groups.of_type)

    @property
    def load_range(self) -> Range:
        """What the rows come to if they bound nothing but the loads."""
        loads = self.rule.load_range(self.k)
        return loads if self.multiplicity is None else loads.times(1 / self.multiplicity[0])

    @property
    def cells(self) -> Indices:
        """Where each of the (k, types) counts is in z."""
        return np.arange(self.matrix.shape[1]).reshape(self.k, -1)[:, : self.type_count]

    def priced(self, multipliers: Floats) -> tuple[Floats, float]:
        """Multipliers on the rows as (types, k) prices and a constant.

        Counts that meet the rows have Σ price · count + constant ≤ 0, whatever the multipliers, if none is
        negative. That is what makes the lower bound and the proof of infeasibility independent of the solver.
        """
        rows, by_row = self.rows, multipliers.reshape(self.k, -1).T
        by_tally, by_reference = np.zeros((2, len(rows.references), self.k))
        np.add.at(by_tally, rows.tallies, rows.signs[:, None] * by_row)
        np.add.at(by_reference, rows.tallies, rows.factors[:, None] * by_row)
        references = sum(
            np.minimum(by_reference[behind > 0].sum(axis=0), 0).sum() for behind in rows.references.T
        )
        constant = references * self.rule.total - (self.limits * multipliers).sum()
        return np.ascontiguousarray(rows.members.T @ by_tally), float(constant)

    def price_cap(self, multipliers: Floats) -> tuple[Floats, float]:
        """Those prices, and the most that all people can pay if they meet the rows, with room for rounding.

        If even the lowest prices open to the points add up to more, no assignment meets the rows.
        """
        prices, constant = self.priced(multipliers)
        margin = self.rule.tolerance * float(multipliers.sum())
        margin += settings.PRICE_ROUNDING * self.rule.total * float(np.abs(prices).max())
        return prices, margin - constant
