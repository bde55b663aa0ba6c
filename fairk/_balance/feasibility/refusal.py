"""Why bounds cannot be met, in the user's own labels, and what would work instead.

Every change that is suggested has been checked, by finding counts that meet it.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from fairk._balance import settings
from fairk._balance.bounds.kinds import Balance, Bounds, Parity
from fairk._balance.bounds.rule import Reference, Rule
from fairk._balance.feasibility.counts import even_split
from fairk._balance.feasibility.decision import find_counts
from fairk._core.runtime.control import Run
from fairk._results import ConstraintError, counted
from fairk._types import Array, Indices


def required_counts(bounds: Bounds, rule: Rule, k: int, occupied: bool, run: Run, most_k: int) -> Indices:
    """(k, types) counts that meet the rule, or a ConstraintError that says why not and what would work.

    `occupied` forbids empty clusters. No more than `most_k` clusters are suggested.
    """
    request = f"{bounds!r:.300}" + (f" with slack={rule.slack:g}" if rule.slack else "")
    if occupied and k > rule.n:
        proved, cause = True, f"X has only {counted(rule.n, 'point')}"
        changes = _other_k(rule, k, most_k, occupied, _splits_evenly)
    else:
        counts, proved = find_counts(rule.for_whole_points(occupied), k, run)
        if counts is not None:
            return counts
        tally = rule.groups.tally(even_split(rule.groups.type_sizes, k))
        cause = _cause(rule, k, occupied, tally, proved)
        changes = [
            *_other_k(rule, k, most_k, occupied, partial(_has_counts, run=run)),
            *_looser_bounds(bounds, rule, tally),
            f"slack={_slack(rule, k, occupied, tally, run):.12g}",
        ]
    verdict = f"{request} cannot be met" if proved else f"No way was found to meet {request}"
    advice = f" It can be met with {', or with '.join(changes)}." if changes else ""
    raise ConstraintError(f"{verdict} in {counted(k, 'cluster')}: {cause}.{advice}", proved=proved)


def _splits_evenly(rule: Rule, k: int) -> bool:
    return rule.allows(even_split(rule.groups.type_sizes, k))


def _has_counts(rule: Rule, k: int, run: Run) -> bool:
    """Whether a short search finds counts for k clusters."""
    small = k * len(rule.groups.type_sizes) <= settings.EXACT_CELLS
    return find_counts(rule, k, run, thorough=small).counts is not None


def _cause(rule: Rule, k: int, occupied: bool, tally: Array, proved: bool) -> str:
    """The group that keeps the rule from being met, and how, in words. `tally` is that of the even split.

    It tries the plainest causes first: the data as a whole, a group too rare to go round, and then sizes.
    """
    groups, whole = rule.groups, rule.for_whole_points(occupied)
    sizes = groups.sizes
    lower, upper = (k * side[0] for side in whole.limits(sizes[None] / k))
    allowance = k * (whole.slack + rule.tolerance)

    def members(group: int) -> str:
        return f"{groups.name(group)} has {counted(sizes[group], 'member')}"

    if rule.reference is Reference.ONE and (lower - sizes).max() > allowance:
        group = int((lower - sizes).argmax())
        return f"{members(group)}, and each cluster needs at least {whole.lower[group]:,.0f}"
    if rule.reference is Reference.ONE and (sizes - upper).max() > allowance:
        group = int((sizes - upper).argmax())
        return f"{members(group)}, and each cluster may take at most {whole.upper[group]:,.0f}"
    if (lower - sizes).max() > allowance:
        group = int((lower - sizes).argmax())
        return f"{members(group)} of {rule.n:,}, and the data as a whole would need {lower[group]:,.10g}"
    if (sizes - upper).max() > allowance:
        group = int((sizes - upper).argmax())
        return f"{members(group)} of {rule.n:,}, and the data as a whole may have {upper[group]:,.10g}"
    if (short := k * whole.least > sizes).any():
        # One rare group makes every cluster large, and then the common ones run short too. It is the cause.
        group = int(np.where(short, sizes, np.inf).argmin())
        return f"{members(group)}, and each cluster needs at least {whole.least[group]:,}"
    group = int(rule.misses(tally).max(axis=0).argmax())
    if k * whole.least_size > rule.n:
        group = int(np.where(rule.lower > 0, sizes, np.inf).argmin()) if rule.lower.any() else group
        smallest = f"no cluster of under {whole.least_size:,} points fits the bounds"
        return f"{members(group)} of {rule.n:,}, and {smallest}"
    divides = "does not divide" if proved else "is hard to divide"
    return f"{members(group)} of {rule.n:,}, which {divides} into whole numbers that fit the bounds"


def _other_k(rule: Rule, k: int, most_k: int, occupied: bool, fits: Callable[[Rule, int], bool]) -> list[str]:
    """The nearest number of clusters, up to `most_k`, that `fits` is found to pass, in words; or nothing."""
    whole, sizes = rule.for_whole_points(occupied), rule.groups.sizes

    def works(count: int) -> bool:
        return 1 <= count <= min(rule.n, most_k) and fits(whole, count)

    needs = np.maximum(whole.least, whole.lower if rule.reference is Reference.ONE else 0)
    most = int(
        min([k - 1, most_k, rule.n // max(1, whole.least_size), *(sizes[needs > 0] // needs[needs > 0])])
    )
    fewest = 1
    if rule.reference is Reference.ONE and whole.upper.all():
        fewest = math.ceil((sizes / whole.upper).max())
    found = next((count for count in (fewest, most) if count == max(fewest, most) and works(count)), None)
    if found is None and fewest < most and works(fewest):
        found = fewest
        while most - found > 1:
            middle = (found + most) // 2
            found, most = (middle, most) if works(middle) else (found, middle)
    return [] if found is None else [f"k={found}" if occupied else counted(found, "centre")]


def _rounded(value: float, up: bool, digits: int) -> float:
    """Rounded up or down to this many significant digits, or to a whole number if that keeps more."""
    step = 10.0 ** (min(math.floor(math.log10(value)) + 1 - digits, 0)) if value > 0 else 1
    return float(
        f"{(math.ceil(value / step - 1e-12) if up else math.floor(value / step + 1e-12)) * step:.12g}"
    )


def _slack(rule: Rule, k: int, occupied: bool, tally: Array, run: Run) -> float:
    """A slack that works: the even split's, or less if a short search finds so."""
    low, high = rule.slack, _rounded(float(rule.misses(tally).max()), True, 2)
    if tally.size > settings.SLACK_TALLIES:
        return high
    for _ in range(settings.SLACK_BISECTIONS):
        middle = _rounded((low + high) / 2, True, 2)
        trial = replace(rule, slack=middle).for_whole_points(occupied)
        works = middle == high or find_counts(trial, k, run, thorough=False).counts is not None
        low, high = (low, middle) if works else (middle, high)
    return high


def _looser_bounds(bounds: Bounds, rule: Rule, tally: Array) -> list[str]:
    """The bounds that the even split meets, where they still say something."""
    groups = rule.groups
    tally = tally[tally.any(axis=1)] if rule.reference is not Reference.ONE else tally
    if isinstance(bounds, Balance):
        balance = _rounded(groups.balance(tally), False, 3)
        return [repr(Balance(balance))] if balance else []
    held = (
        tally
        if rule.reference is Reference.ONE
        else tally / tally[:, groups.spans[0]].sum(axis=1, keepdims=True)
    )
    if isinstance(bounds, Parity):
        shares = bounds._shares(groups)
        if (held > 0).all() and shares.all():
            ratio = _rounded(float(np.minimum(held / shares, shares / held).min()), False, 3)
            return [f"Parity({ratio!r}{'' if bounds.shares is None else ', shares=...'})"]
        return []
    missed = np.flatnonzero(rule.misses(tally).max(axis=0) > rule.slack + rule.tolerance)
    changes = []
    for group in missed:
        least, most = float(held[:, group].min()), float(held[:, group].max())
        sides = [f"lower={_rounded(least, False, 3):.12g}"] if least < rule.lower[group] else []
        sides += [f"upper={_rounded(most, True, 3):.12g}"] if most > rule.upper[group] else []
        changes.append(f"{' and '.join(sides)} for {groups.name(int(group))}")
    return [" and ".join(changes)] if 1 <= len(changes) <= 4 else []
