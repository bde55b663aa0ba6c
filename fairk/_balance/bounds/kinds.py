"""The four kinds of bounds on groups that users state, each a way to tighten a Rule."""

from __future__ import annotations

import datetime
import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, TypeAlias

import numpy as np

from fairk._balance import settings
from fairk._balance.bounds.groups import Groups
from fairk._balance.bounds.rule import Range, Rule
from fairk._input import arrays, checks
from fairk._results.frozen import FrozenDict
from fairk._types import Floats

ByGroup: TypeAlias = float | Mapping[Any, Any] | None


@dataclass(frozen=True)
class Parity:
    """In every cluster, each group's share is between `ratio` and ``1 / ratio`` times its share of the data.

    Parameters
    ----------
    ratio : float, default 0.8
        Over 0 and at most 1. The default is the four-fifths rule; 1 asks for exact proportions.
    shares : mapping, optional
        Shares to use in place of the data's: by group, or for a table by attribute and then group.

    Examples
    --------
    >>> import fairk
    >>> fairk.audit_balance([0, 0, 1, 1], ["f", "m", "f", "m"], fairk.Parity(1)).satisfied
    True
    """

    ratio: float = 0.8
    shares: ByGroup = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "ratio", checks.real_number(self.ratio, "ratio", 0, 1))
        if self.ratio == 0:
            raise ValueError("ratio must be over 0 and at most 1, not 0")
        object.__setattr__(self, "shares", _checked(self.shares, "shares", 1))

    def __repr__(self) -> str:
        return f"Parity({self.ratio!r}{'' if self.shares is None else f', shares={self.shares!r}'})"

    def _shares(self, groups: Groups) -> Floats:
        return _by_group(self.shares, "shares", groups, groups.sizes / groups.people.total)

    def _tighten(self, rule: Rule) -> Rule:
        shares = self._shares(rule.groups)
        allowed = Range(shares * self.ratio, np.minimum(shares, self.ratio) / self.ratio)
        return replace(rule, shares=rule.shares.within(allowed))


@dataclass(frozen=True, repr=False)
class _Range:
    """A lower and an upper bound on each group, up to `_highest`."""

    lower: ByGroup = None
    upper: ByGroup = None
    _highest: ClassVar[float]

    def __post_init__(self) -> None:
        object.__setattr__(
            self, "lower", _checked(self.lower, "lower", min(self._highest, settings.HUGE_COUNT))
        )
        object.__setattr__(self, "upper", _checked(self.upper, "upper", self._highest))
        if isinstance(self.lower, float) and isinstance(self.upper, float) and self.lower > self.upper:
            raise ValueError(f"lower, {self.lower:g}, is over upper, {self.upper:g}")

    def __repr__(self) -> str:
        sides = (f"{side}={value!r}" for side, value in vars(self).items() if value is not None)
        return f"{type(self).__name__}({', '.join(sides)})"

    def _range(self, groups: Groups) -> Range:
        lower = _by_group(self.lower, "lower", groups, np.zeros(len(groups.labels)))
        upper = _by_group(self.upper, "upper", groups, np.full(len(groups.labels), self._highest, float))
        if (lower > upper).any():
            group = arrays.first_row(lower > upper)
            raise ValueError(
                f"lower, {lower[group]:g}, is over upper, {upper[group]:g}, for {groups.name(group)}"
            )
        return Range(lower, upper)


class Shares(_Range):
    """In every cluster, each group's share is from `lower` to `upper`.

    Parameters
    ----------
    lower, upper : float or mapping, optional
        From 0 to 1: one number for all groups, or a mapping by group (for a table, by attribute and then
        group). A side or a group that is left out is unbounded.

    Examples
    --------
    >>> import fairk
    >>> fairk.audit_balance([0, 0, 0, 0], ["f", "m", "m", "m"], fairk.Shares(lower={"f": 0.5})).violation
    1.0
    """

    _highest = 1.0

    def _tighten(self, rule: Rule) -> Rule:
        return replace(rule, shares=rule.shares.within(self._range(rule.groups)))


class Counts(_Range):
    """In every cluster, each group has from `lower` to `upper` members.

    Parameters
    ----------
    lower, upper : float or mapping, optional
        One number for all groups, or a mapping by group (for a table, by attribute and then group).
        A side or a group that is left out is unbounded.

    Examples
    --------
    >>> import fairk
    >>> fairk.audit_balance([0, 0, 1, 1], ["f", "m", "m", "m"], fairk.Counts(lower=1)).violation
    1.0
    """

    _highest = math.inf

    def _tighten(self, rule: Rule) -> Rule:
        return replace(rule, counts=rule.counts.within(self._range(rule.groups)))


@dataclass(frozen=True)
class Balance:
    """In every cluster, each group has at least `b` times as many members as any other of its attribute.

    It extends to any number of groups the balance of Chierichetti, Kumar, Lattanzi and Vassilvitskii, "Fair
    Clustering Through Fairlets" (NeurIPS 2017).

    Parameters
    ----------
    b : float
        From 0 to 1.

    Examples
    --------
    >>> import fairk
    >>> fairk.audit_balance([0, 0, 0], ["f", "m", "m"], fairk.Balance(0.5)).satisfied
    True
    """

    b: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "b", checks.real_number(self.b, "b", 0, 1))

    def __repr__(self) -> str:
        return f"Balance({self.b!r})"

    def _tighten(self, rule: Rule) -> Rule:
        return replace(rule, balance=max(rule.balance, self.b))


def _checked(value: Any, name: str, highest: float, depth: int = 0) -> ByGroup:
    """A number, or a frozen copy of a mapping (a pandas Series will do) with at most two levels."""
    if value is None:
        return None
    if hasattr(value, "items") and depth < 2:
        return FrozenDict(
            {key: _checked(v, f"{name}[{key!r}]", highest, depth + 1) for key, v in value.items()}
        )
    if isinstance(value, list | tuple | np.ndarray):
        raise TypeError(f"{name} must be a number or a mapping from group to number, not {value!r:.60}")
    return checks.real_number(value, name, 0, highest)


def _by_group(value: ByGroup, name: str, groups: Groups, default: Floats) -> Floats:
    """One number for each group, written over `default`."""
    if not isinstance(value, Mapping):
        value = dict.fromkeys(groups.attributes, value)
    elif len(groups.attributes) == 1 and not any(isinstance(entry, Mapping) for entry in value.values()):
        by_attribute = set(value) == set(groups.attributes) != {0} and groups.attributes[0] not in set(
            map(_comparable, groups.labels)
        )
        value = value if by_attribute else {groups.attributes[0]: value}
    spans = dict(zip(groups.attributes, groups.spans, strict=True))
    for attribute, entry in value.items():
        if attribute not in spans:
            raise ValueError(
                f"{name} names {attribute!r}, which is no attribute of groups; for a table, give bounds by "
                f"attribute and then group. The attributes are {list(spans)!r:.200}"
            )
        span = spans[attribute]
        if isinstance(entry, Mapping):
            for place, number in _by_place(entry, name, groups.labels[span]).items():
                default[span.start + place] = number
        elif entry is not None:
            default[span] = entry
    return default


def _by_place(numbers: Mapping[Any, Any], name: str, labels: tuple[Hashable, ...]) -> dict[int, float]:
    """A mapping by group, keyed instead by each group's place among `labels`."""
    places = {_comparable(label): place for place, label in enumerate(labels)}
    found = {}
    for label, number in numbers.items():
        place = places.get(_comparable(label))
        if place is None:
            raise ValueError(
                f"{name} names group {label!r}, which no point is in; there are {list(labels)!r:.200}"
            )
        if place in found:
            raise ValueError(f"{name} names group {labels[place]!r} twice; give it once")
        found[place] = number
    return {place: number for place, number in found.items() if number is not None}


def _comparable(label: Any) -> Hashable:
    """A label in a form that hashes alike however its moment or duration is written.

    Python, pandas and each of NumPy's units disagree on that. Here a date is its midnight, and a time with a
    zone is its moment in UTC, as NumPy reads such a column.
    """
    if isinstance(label, tuple):
        return tuple(map(_comparable, label))
    nanoseconds = getattr(label, "nanosecond", 0) or getattr(label, "nanoseconds", 0)  # pandas has these
    if isinstance(label, datetime.datetime) and label.tzinfo is not None:
        label = label.astimezone(datetime.UTC).replace(tzinfo=None)
    if isinstance(label, datetime.date):
        label = np.datetime64(label, "us")
    elif isinstance(label, datetime.timedelta):
        label = np.timedelta64(label, "us")
    if not isinstance(label, np.datetime64 | np.timedelta64):
        return label  # type: ignore[no-any-return]
    coarse = label.astype(f"{label.dtype.kind}8[us]")  # nanoseconds alone would overflow after 2262
    nanoseconds += int((label - coarse).astype("m8[ns]").astype(np.int64))
    return label.dtype.type.__name__, int(coarse.astype(np.int64)), nanoseconds
