"""Changes to a request under which it is certain to have an answer.

Each comes with a way to meet it that the call itself would try: an even split, or the nearest centres.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fairk._balance.bounds.rule import Rule
from fairk._balance.bounds.terms import Terms
from fairk._balance.feasibility.counts import dealt, spread
from fairk._balance.feasibility.decision import by_counting
from fairk._results.wording import counted
from fairk._types import Array, Indices


def even_tally(terms: Terms) -> Array:
    """The tally of a split that is as even as the loads let it be."""
    rule = terms.rule()
    rule = replace(rule, least_size=rule.people.weights.min() * terms.chooses_centers)
    if rule.people.masses is None:
        return rule.groups.tally(spread(rule, terms.k))
    return rule.groups.tally_of(
        dealt(rule.for_solvers().for_whole_points(terms.chooses_centers), terms.k), terms.k
    )


def other_k(terms: Terms, most_k: int) -> list[str]:
    """The nearest number of clusters, up to `most_k`, that is found to split evenly."""
    if terms.is_by_center and not terms.chooses_centers:
        return []
    first, last = (
        max(1, 0 if terms.fixed is None else len(terms.fixed)),
        min(most_k, len(terms.groups.people)),
    )
    fewest = max(first, _fewest_clusters(terms, most_k))

    def works(k: int) -> bool:
        return first <= k <= last and _splits_evenly(terms.with_k(k))

    if fewest < terms.k and works(fewest):
        most = _last(fewest, min(terms.k, last + 1), lambda k: _whole_rule(terms.with_k(k)).is_plausible(k))
        found = most if works(most) else _last(fewest, most, works)
    else:  # whole points may need more clusters than their sum does
        least = max(fewest, terms.k + 1)
        if not works(most := min(2 * least, last)) or most < least:
            return []
        found = _last(most, least - 1, works)
    return [f"k={found}" if terms.chooses_centers else counted(found, "centre")]


def even_slack(terms: Terms) -> list[str]:
    """A slack under which an even split meets the bounds. The split shifts with it, so it may be raised."""
    rule = terms.rule()
    slack = _rounded_up(max(float(rule.misses(even_tally(terms)).max()), terms.slack, rule.tolerance))
    while not _splits_evenly(replace(terms, slack=slack)):
        if slack > rule.total + rule.loads.lower.max() + rule.counts.lower.max():
            return []
        slack = _rounded_up(2 * slack)
    return [f"slack={slack:.12g}"]


def nearest_slack(terms: Terms, rule: Rule, nearest: Indices) -> list[str]:
    """The slack under which these labels meet the rule, unless they leave a point or a cluster out."""
    if nearest.min() < 0 or (terms.chooses_centers and len(np.unique(nearest)) < terms.k):
        return []
    missed = float(rule.misses(rule.groups.tally_of(nearest, terms.k)).max())
    return [f"slack={_rounded_up(max(missed, rule.tolerance)):.12g}"]


def leaving_out(terms: Terms) -> str:
    """`partial=True`, which cannot fail once the slack has lifted every lower bound on people."""
    rule = terms.rule_of_all()
    floor = float(max(rule.loads.lower.max(), rule.counts.lower.max()))
    slack = f"slack={_rounded_up(floor):.12g} and " if floor > terms.slack + rule.tolerance else ""
    return f"{slack}partial=True, which serves as many as it can"


def _whole_rule(terms: Terms) -> Rule:
    return terms.rule().for_solvers().for_whole_points(terms.chooses_centers)


def _splits_evenly(terms: Terms) -> bool:
    return by_counting(_whole_rule(terms), terms.k).counts is not None


def _fewest_clusters(terms: Terms, most_k: int) -> int:
    """How many it takes to hold everyone, or more than `most_k` if those cannot."""
    rule = terms.rule_of_all()
    whole = replace(rule, loads=rule.loads.envelope).for_whole_points(terms.chooses_centers)
    totals, takes = (
        np.append(rule.groups.sizes, rule.total),
        np.append(whole.counts.upper, whole.loads.upper) + whole.slack,
    )
    fewest = math.ceil(min((totals / takes).max(), most_k + 1)) if takes.all() else 1
    if not terms.is_by_center:
        return fewest
    held = np.cumsum(terms.with_k(most_k).rule().loads.upper + rule.slack)
    return max(fewest, int(np.searchsorted(held, rule.total - rule.tolerance)) + 1)


def _last(good: int, bad: int, works: Callable[[int], bool]) -> int:
    """The number nearest to `bad` that bisection finds to work, from one that does."""
    while abs(bad - good) > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if works(middle) else (good, middle)
    return good


def _rounded_up(value: float) -> float:
    """A positive value to two significant digits, or to a whole number if that keeps more."""
    exponent = math.floor(math.log10(value)) + 1
    step = 10.0 ** max(min(exponent - 2, 0), exponent - 10)
    return float(f"{math.ceil(value / step - 1e-12) * step:.12g}")
