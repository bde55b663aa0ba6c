"""From a call's `bounds`, which may be a list or left out, to one Rule for any number of clusters."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from fairk._balance.bounds.groups import Groups
from fairk._balance.bounds.kinds import Balance, Counts, Parity, Shares
from fairk._balance.bounds.load import Holders, Load
from fairk._balance.bounds.rule import Rule
from fairk._input import checks
from fairk._input.ids import Ids
from fairk._types import Indices

Bound: TypeAlias = Parity | Shares | Counts | Balance | Load
Bounds: TypeAlias = Bound | Sequence[Bound]


def read_bounds(bounds: Bounds | None, has_groups: bool) -> tuple[Bound, ...] | None:
    """The bounds that must all hold. None stands for `even_loads`, which need k."""
    if bounds is None:
        return (Parity(),) if has_groups else None
    listed = tuple(bounds) if isinstance(bounds, list | tuple) else (bounds,)
    if not listed or not all(isinstance(each, Bound) for each in listed):
        raise TypeError(
            "bounds must be a Parity, Shares, Counts, Balance or Load, such as Parity(0.8), or a list of "
            f"them, not {bounds!r:.60}"
        )
    return listed


def even_loads(groups: Groups, k: int) -> tuple[Bound, ...]:
    """Sizes at most 1 apart, or loads within the heaviest point of their mean. These can always be met."""
    people = groups.people
    if people.masses is None:
        return (Load(len(people) // k, -(-len(people) // k)),)
    mean, heaviest = people.total / k, float(people.masses.max())
    return (Load(max(0, mean - heaviest), mean + heaviest),)


def has_loads_by_center(bounds: tuple[Bound, ...] | None) -> bool:
    return any(isinstance(each, Load) and each._by_center for each in bounds or ())


def described(bounds: tuple[Bound, ...]) -> str:
    """The bounds as the user wrote them."""
    return " and ".join(f"{each!r:.300}" for each in bounds)


def rule_of(bounds: tuple[Bound, ...], groups: Groups, holders: Holders, slack: float = 0) -> Rule:
    """Check the bounds against these groups and holders of loads, and turn them into a Rule."""
    rule = Rule.unbounded(groups)
    for each in bounds:
        rule = each._tighten(rule, holders) if isinstance(each, Load) else each._tighten(rule)
    return rule.with_slack(checks.real_number(slack, "slack", 0))


def not_fixed(m: int, fixed: Indices) -> Indices:
    """Those of m candidates on which no fixed centre stands."""
    return np.delete(np.arange(m), fixed[fixed < m])


@dataclass(frozen=True)
class Terms:
    """What a solver is asked to meet, in the user's own words, so that a refusal can try changes to it."""

    bounds: tuple[Bound, ...]
    groups: Groups  # of the points of positive weight
    point_ids: Ids  # theirs
    holders: Holders
    slack: float
    fixed: Indices | None = None  # if the call chooses centres, the holders that must be among them
    own_holders: int = 0  # how many of the last holders are no candidates

    @property
    def k(self) -> int:
        return self.holders.k

    @property
    def chooses_centers(self) -> bool:
        """If so, no cluster may be empty."""
        return self.fixed is not None

    @property
    def is_by_center(self) -> bool:
        return has_loads_by_center(self.bounds)

    @property
    def others(self) -> Indices:
        """The candidates on which a new centre may open."""
        assert self.fixed is not None
        return not_fixed(self.holders.ids.count - self.own_holders, self.fixed)

    def with_k(self, k: int) -> Terms:
        return replace(self, holders=self.holders._replace(k=k))

    def rule_of_all(self) -> Rule:
        """The rule, with any loads by centre still those of every holder."""
        return rule_of(self.bounds, self.groups, self.holders, self.slack)

    def roomiest(self) -> Indices:
        """The k holders that hold most, the fixed ones first. Loads must be by centre."""
        if self.fixed is None:
            return np.arange(self.k)
        lower, upper = self.rule_of_all().loads
        order = np.lexsort([lower, -upper])
        return np.append(self.fixed, order[np.isin(order, self.others)])[: self.k]

    def rule(self, holders: Indices | None = None) -> Rule:
        """The rule for k clusters. Any loads by centre are those of these holders, or of the `roomiest`."""
        rule = self.rule_of_all()
        if not self.is_by_center:
            return rule
        return replace(rule, loads=rule.loads.at(self.roomiest() if holders is None else holders))
