"""Bounds on a cluster's total weight, which may differ from centre to centre."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fairk._balance.bounds.rule import Range, Rule
from fairk._input import arrays, by_id, checks, frames
from fairk._input.ids import Ids
from fairk._results.frozen import FrozenDict
from fairk._types import Floats

ByCenter: TypeAlias = "float | tuple[float, ...] | Mapping[Any, float] | None"


class Holders(NamedTuple):
    """What a call's loads are given for, when there is one for each: candidates, centres or labels."""

    ids: Ids
    noun: str
    k: int  # the number of clusters
    is_ordered: bool = True  # whether the user gave them in this order, so that positions mean something
    series_by_id: bool = False  # whether a Series that is indexed by their ids goes by them even so
    closed: Ids | None = None  # candidates that a mapping may name though they are none of these


class _Column(by_id.Column):
    """One number for each centre."""

    def __repr__(self) -> str:
        shown = ", ".join(f"{number:.10g}" for number in self[:6])
        return f"[{shown}{', ...' if len(self) > 6 else ''}]"


@dataclass(frozen=True, repr=False)
class Load:
    """Every cluster's weight, all groups together, is from `lower` to `upper`.

    Parameters
    ----------
    lower, upper : float, array-like or mapping, optional
        One number for all clusters, or one for each centre: in `balanced_assign` each of ``centers``, in
        `audit_balance` each label, and in `balanced_cluster` each candidate and then any ``fixed`` centres
        that are no candidates. A mapping gives them by id, and may name candidates that are not among
        ``centers``. A pandas Series goes in order, and is refused if its index has the ids in another order.
        Where fairk chose the order, as for `from_pairs` and for text labels in `audit_balance`, they must
        come by id, in a mapping or a Series. A side or an id that is left out is unbounded.
    relative : bool, default False
        Whether the numbers are multiples of the mean load, W/k.

    Examples
    --------
    >>> import fairk
    >>> fairk.audit_balance([0, 0, 0, 1], bounds=fairk.Load(upper=1.25, relative=True)).violation
    0.5
    >>> fairk.audit_balance([0, 0, 0, 1], bounds=fairk.Load(upper=[3, 1])).satisfied
    True
    """

    lower: Any = None
    upper: Any = None
    relative: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "lower", _checked(self.lower, "lower"))
        object.__setattr__(self, "upper", _checked(self.upper, "upper"))
        object.__setattr__(self, "relative", checks.flag(self.relative, "relative"))
        if isinstance(self.lower, float) and isinstance(self.upper, float) and self.lower > self.upper:
            raise ValueError(f"lower, {self.lower:g}, is over upper, {self.upper:g}")

    def __repr__(self) -> str:
        sides = [
            f"{side}={value:.10g}" if isinstance(value, float) else f"{side}={value!r:.200}"
            for side, value in (("lower", self.lower), ("upper", self.upper))
            if value is not None
        ]
        return f"Load({', '.join(sides + ['relative=True'] * self.relative)})"

    @property
    def _by_center(self) -> list[Any]:
        """Those of the sides that are not one number for all."""
        return [side for side in (self.lower, self.upper) if isinstance(side, tuple | Mapping)]

    @property
    def _count(self) -> int:
        """For how many centres it lists numbers by position."""
        return max((len(side) for side in self._by_center if isinstance(side, _Column)), default=0)

    def _tighten(self, rule: Rule, holders: Holders) -> Rule:
        sides = _for_each(self.lower, "lower", 0, holders), _for_each(self.upper, "upper", math.inf, holders)
        loads = Range(*map(np.array, np.broadcast_arrays(*sides)))
        if (crossed := loads.lower > loads.upper).any():
            row = arrays.first_row(crossed)
            raise ValueError(
                f"lower, {loads.lower[row]:g}, is over upper, {loads.upper[row]:g}, for {holders.noun} "
                f"{holders.ids.name(row)}"
            )
        return replace(
            rule, loads=rule.loads.within(loads.times(rule.total / holders.k) if self.relative else loads)
        )


def _checked(value: Any, name: str) -> ByCenter:
    """A number, or a frozen copy of a column or a mapping of them. Only an upper bound may be infinite."""
    highest = math.inf if name == "upper" else np.finfo(np.float64).max
    if value is None or isinstance(value, _Column):
        return value
    if isinstance(value, Mapping):
        given = {key: each for key, each in value.items() if each is not None}
        return FrozenDict(
            {key: checks.real_number(each, f"{name}[{key!r}]", 0, highest) for key, each in given.items()}
        )
    if isinstance(value, numbers.Number | str | np.generic):
        return checks.real_number(value, name, 0, highest)
    value = frames.plain(value, name)
    array = arrays.real_array(value, name).astype(np.float64)
    if array.ndim == 0:
        return checks.real_number(float(array), name, 0, highest)
    if array.ndim != 1 or not len(array):
        raise ValueError(f"{name} must be a number, or one for each centre, but has shape {array.shape}")
    if (bad := ~((array >= 0) & (array <= highest))).any():
        row = arrays.first_row(bad)
        raise ValueError(
            f"{name} has {array[row]:g} in {frames.row_name(value, row)}; a load must be at least 0, and no "
            f"bound is written {'inf' if name == 'upper' else '0'}"
        )
    return _Column.of(array.tolist(), value)


def _for_each(value: ByCenter, name: str, default: float, holders: Holders) -> Floats:
    """One number for each of the holders, or a single one for them all."""
    if not isinstance(value, _Column | Mapping):
        return np.array([default if value is None else value], float)
    ids, noun, is_ordered = holders.ids, holders.noun, holders.is_ordered
    if holders.series_by_id and isinstance(value, _Column) and value.labels and not value.is_numbered:
        is_ordered &= not ((ids.find(value.labels) >= 0).all() or by_id.names_each(value.labels, ids))
    is_by_cluster = noun == "candidate" and len(value) == holders.k
    hint = ". For a size for each cluster, pass their centres to balanced_assign" if is_by_cluster else ""
    each = by_id.in_order(value, name, ids, noun, is_ordered=is_ordered, others=holders.closed, hint=hint)
    return np.array([default if number is None else number for number in each], float)
