"""The nearest bounds of the user's own kinds that a given tally meets, as a refusal suggests them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fairk._balance import settings
from fairk._balance.bounds.kinds import Balance, Counts, Parity, Shares
from fairk._balance.bounds.load import Load
from fairk._balance.bounds.rule import Rule
from fairk._balance.bounds.terms import Bound
from fairk._types import Array

Loosened = tuple[Bound, str]  # and the change in words


def rounded(value: float, digits: int, *, up: bool) -> float:
    """Rounded up or down to this many significant digits, or to a whole number if that keeps more."""
    if value <= 0:
        return 0.0
    exponent = math.floor(math.log10(value)) + 1
    step = 10.0 ** max(min(exponent - digits, 0), exponent - 10)
    steps = math.ceil(value / step - 1e-12) if up else math.floor(value / step + 1e-12)
    return float(f"{steps * step:.12g}")


def least_slack(low: float, high: float, works: Callable[[float], bool]) -> float:
    """The least round slack that a short bisection finds to work, given that `high` does and `low` not."""
    for _ in range(settings.SLACK_BISECTIONS):
        middle = rounded((low + high) / 2, 2, up=True)
        if middle == high or works(middle):
            high = middle
        else:
            low = middle
    return high


def loosened(bound: Bound, rule: Rule, tally: Array) -> Loosened | None:
    """A looser bound that the (k, groups) tally meets, if there is one. `rule` is the bound's alone."""
    if isinstance(bound, Load):
        return _load(bound, rule, tally)
    groups, occupied = rule.groups, tally[tally.any(axis=1)]
    if isinstance(bound, Balance):
        balance = rounded(groups.balance(tally), 3, up=False)
        return (Balance(balance), repr(Balance(balance))) if balance else None
    if isinstance(bound, Counts):
        return _by_group(bound, rule, tally, tally)
    held = occupied / groups.loads(occupied)[:, None]
    if isinstance(bound, Shares):
        return _by_group(bound, rule, tally, held)
    shares = bound._shares(groups)
    if not ((held > 0).all() and shares.all()):
        return None
    ratio = rounded(float(np.minimum(held / shares, shares / held).min()), 3, up=False)
    return Parity(ratio, bound.shares), f"Parity({ratio!r}{'' if bound.shares is None else ', shares=...'})"


def _by_group(bound: Shares | Counts, rule: Rule, tally: Array, held: Array) -> Loosened | None:
    """New sides for the groups that miss theirs, if they are few. `held` is the tally in the bound's unit."""
    groups, (lower, upper), changes = rule.groups, bound._range(rule.groups), []
    for group in np.flatnonzero(rule.misses(tally)[:, :-1].max(axis=0) > rule.slack + rule.tolerance):
        sides = []
        if (least := float(held[:, group].min())) < lower[group]:
            lower[group] = rounded(least, 3, up=False)
            sides.append(f"lower={lower[group]:.12g}")
        if (most := float(held[:, group].max())) > upper[group]:
            upper[group] = rounded(most, 3, up=True)
            sides.append(f"upper={upper[group]:.12g}")
        changes.append(f"{' and '.join(sides)} for {groups.name(int(group))}")
    if len(changes) > settings.MOST_CHANGES:
        return None
    spans = dict(zip(groups.attributes, groups.spans, strict=True))
    tables = (
        {
            name: dict(zip(groups.labels[span], side[span].tolist(), strict=True))
            for name, span in spans.items()
        }
        for side in (lower, upper)
    )
    return type(bound)(*tables), " and ".join(changes)


def _load(bound: Load, rule: Rule, tally: Array) -> Loosened | None:
    """New numbers for the sides that are missed, or a factor on a side that has one for each centre."""
    loads, (lower, upper) = rule.groups.loads(tally), rule.loads.repeated(len(tally))
    unit = rule.total / len(tally) if bound.relative else 1
    sides: dict[str, Any] = {"lower": bound.lower, "upper": bound.upper}
    factors = []
    for name, limits, up in (("lower", lower, False), ("upper", upper, True)):
        missed = loads > limits if up else loads < limits
        if not missed.any():
            continue
        if isinstance(sides[name], float):
            sides[name] = rounded(float((loads.max() if up else loads.min()) / unit), 3, up=up)
            continue
        if not limits[missed].all():
            return None
        ratios = loads[missed] / limits[missed]
        factor = rounded(float(ratios.max() if up else ratios.min()), 3, up=up)
        side = sides[name]
        if isinstance(side, tuple):
            sides[name] = np.multiply(side, factor)
        else:
            sides[name] = {key: side[key] * factor for key in side}
        factors.append(f"every {name} load multiplied by {factor:.12g}")
    changed = Load(relative=bound.relative, **sides)
    if not bound._by_center:
        return changed, repr(changed)
    numbers = [
        f"{name}={side:.12g}"
        for name, side in sides.items()
        if isinstance(side, float) and side != getattr(bound, name)
    ]
    return changed, " and ".join(numbers + factors)
