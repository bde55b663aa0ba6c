"""A way to meet a call's bounds, or why there is none and what would work instead.

Every change that is suggested has been checked, by finding a way to meet it. Distances are not seen here, so
the caller's `advice` has the last word.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fairk._balance import settings
from fairk._balance.bounds.groups import HEAD_COUNTS_POINTER
from fairk._balance.bounds.rule import Range, Rule
from fairk._balance.bounds.terms import Terms, described
from fairk._balance.feasibility.causes import amount, cause_of
from fairk._balance.feasibility.counts import Verdict, spread
from fairk._balance.feasibility.decision import find_counts
from fairk._balance.feasibility.loosening import least_slack, loosened, rounded
from fairk._balance.feasibility.packing import dealt
from fairk._core.runtime.control import Run
from fairk._results.clustering import ConstraintError
from fairk._results.wording import counted
from fairk._types import Array


class Change(NamedTuple):
    """Other terms, and how they differ in words."""

    terms: Terms
    words: str

    @classmethod
    def of_k(cls, terms: Terms, k: int) -> Change:
        return cls(terms.with_k(k), f"k={k}" if terms.chooses_centers else counted(k, "centre"))

    @classmethod
    def of_slack(cls, terms: Terms, slack: float) -> Change:
        return cls(replace(terms, slack=slack), f"slack={slack:.12g}")


Advice = Callable[[list[Change]], list[str]]  # from changes that counts can meet, to what a refusal suggests


def required_counts(terms: Terms, run: Run, most_k: int, advice: Advice) -> Verdict:
    """A way to meet `terms.rule()`, `for_solvers`; or a ConstraintError that says why there is none.

    If candidates differ in their lower loads, others than the roomiest may do. Then the verdict may have no
    counts, which leaves it to the search. No more than `most_k` clusters are suggested.
    """
    if terms.chooses_centers and terms.k > len(terms.groups.people):
        points = counted(len(terms.groups.people), "point")
        cause = f"X has only {points}" + ("" if terms.groups.people.masses is None else " of positive weight")
        raise refusal(terms, cause, advice(_other_k(terms, most_k, _splits_evenly)), proved=True)
    verdict = _verdict(terms, terms.rule(), run)
    if verdict.counts is not None:
        return verdict
    if terms.chooses_centers and terms.is_by_center and np.ptp(terms.rule_of_all().loads.lower):
        if not _verdict(terms, _best_case(terms), run).refuted:
            return Verdict(None)
        verdict = Verdict(None, refuted=True)
    raise unmet(terms, run, most_k, advice, verdict.refuted)


def unmet(terms: Terms, run: Run, most_k: int, advice: Advice, proved: bool) -> ConstraintError:
    """The refusal of bounds for which no way was found, whatever the distances."""
    rule = terms.rule()
    tally = _even_tally(terms, rule)
    changes = [
        *_other_k(terms, most_k, partial(_works, run=run)),
        *_looser_bounds(terms, tally, run),
        *_slack(terms, rule, tally, run),
    ]
    cause = _least_lower_loads(terms) or cause_of(terms, rule, tally, proved)
    return refusal(terms, cause, advice(changes), proved)


def refusal(terms: Terms, cause: str, changes: list[str], proved: bool, where: str = "") -> ConstraintError:
    """The error, in words. `where` says more of the request than its k does."""
    request = described(terms.bounds) + (f" with slack={terms.slack:g}" if terms.slack else "")
    verdict = f"{request} cannot be met" if proved else f"No way was found to meet {request}"
    advice = f" It can be met with {', or with '.join(changes)}." if changes else ""
    advice += f" {HEAD_COUNTS_POINTER}." if terms.groups.could_be_counts else ""
    return ConstraintError(
        f"{verdict} in {counted(terms.k, 'cluster')}{where}: {cause}.{advice}", proved=proved
    )


def _verdict(terms: Terms, rule: Rule, run: Run, thorough: bool = True) -> Verdict:
    return find_counts(
        rule.for_solvers().for_whole_points(terms.chooses_centers), terms.k, run, thorough=thorough
    )


def _lowest(terms: Terms) -> Array:
    """The lower loads of the fixed centres, and then the least of the other candidates', for k in all."""
    assert terms.fixed is not None
    lower = terms.rule_of_all().loads.lower
    return np.append(lower[terms.fixed], np.sort(lower[terms.others]))[: terms.k]


def _best_case(terms: Terms) -> Rule:
    """A rule that is met if any choice of candidates meets its own: the largest loads, and the least.

    If even the k least lower loads are too many, it has those, and is refuted by their sum.
    """
    assert terms.fixed is not None
    rule, lower, pinned = terms.rule(), _lowest(terms), len(terms.fixed)
    if not _least_lower_loads(terms):
        lower[pinned:] = lower[pinned : pinned + 1]
    return replace(rule, loads=Range(lower, rule.loads.upper))


def _least_lower_loads(terms: Terms) -> str | None:
    """The cause, if any k candidates need more people than there are."""
    if not (terms.chooses_centers and terms.is_by_center):
        return None
    rule, needed = terms.rule(), np.maximum(_lowest(terms) - terms.slack, 0).sum()
    if needed <= rule.total + terms.k * rule.tolerance:
        return None
    return f"there are {amount(rule, rule.total)}, and even the smallest need {needed:,.10g} in all"


def _even_tally(terms: Terms, rule: Rule) -> Array:
    """The tally of a split that is as even as the loads let it be, and from which changes are worked out."""
    rule = replace(rule, least_size=rule.people.weights.min() * terms.chooses_centers)
    if rule.people.masses is None:
        return rule.groups.tally(spread(rule, terms.k))
    solvers = rule.for_solvers().for_whole_points(terms.chooses_centers)
    return rule.groups.tally_of(dealt(solvers, terms.k), terms.k)


def _splits_evenly(terms: Terms) -> bool:
    rule = terms.rule()
    tally = _even_tally(terms, rule)
    return bool(rule.misses(tally).max() <= rule.slack + rule.tolerance and tally.any(axis=1).all())


def _works(terms: Terms, run: Run, quickly: bool = False) -> bool:
    """Whether a short search finds a way."""
    rule = terms.rule()
    size = terms.k * (len(rule.groups.of_type) if rule.people.masses is None else rule.n)
    thorough = size <= settings.EXACT_CELLS and not quickly
    return _verdict(terms, rule, run, thorough).counts is not None


def _other_k(terms: Terms, most_k: int, fits: Callable[[Terms], bool]) -> list[Change]:
    """The nearest number of clusters, up to `most_k`, that `fits` is found to pass; or nothing."""
    if terms.is_by_center and not terms.chooses_centers:
        return []
    rule = terms.rule_of_all()
    first = max(1, 0 if terms.fixed is None else len(terms.fixed))
    fewest, most = _plausible_ks(terms, rule, first, most_k)

    def works(k: int) -> bool:
        return first <= k <= min(rule.n, most_k) and fits(terms.with_k(k))

    def first_from(k: int, shares: Iterable[float]) -> int | None:
        return next(filter(works, (k + math.ceil(k * share) for share in shares)), None)

    if fewest > most:  # whole points may need a few more than their sum does
        found = first_from(max(fewest, terms.k + 1), settings.SPARE_CLUSTERS)
    else:
        found = _largest(fewest, most, works)
        if found is None and rule.people.masses is not None:  # heavy points may need more
            found = first_from(terms.k, settings.SPARE_CLUSTERS[1:])
    return [] if found is None else [Change.of_k(terms, found)]


def _plausible_ks(terms: Terms, rule: Rule, first: int, most_k: int) -> tuple[int, int]:
    """The fewest clusters that could hold everyone, and the most under the terms' k that could be filled."""
    whole = replace(rule, loads=rule.loads.envelope).for_whole_points(terms.chooses_centers)
    # Of each group, and last of all people: how many there are, and what one cluster needs and can take.
    totals = np.append(rule.groups.sizes, rule.total)
    needs = np.append(np.maximum(whole.least, whole.counts.lower - whole.slack), whole.load_range(1).lower)
    takes = np.append(whole.counts.upper, whole.loads.upper) + whole.slack
    most = int(min([terms.k - 1, most_k, rule.n, *(totals[needs > 0] // needs[needs > 0])]))
    fewest = max(first, math.ceil(min((totals / takes).max(), most_k + 1))) if takes.all() else first
    if terms.is_by_center:
        held = np.cumsum(terms.with_k(most_k).rule().loads.upper + rule.slack)
        fewest = max(fewest, int(np.searchsorted(held, rule.total - rule.tolerance)) + 1)
    return fewest, most


def _largest(low: int, high: int, works: Callable[[int], bool]) -> int | None:
    """The largest number from `low` to `high` that bisection finds to work. None if neither end does."""
    if works(high):
        return high
    if low == high or not works(low):
        return None
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if works(middle) else (low, middle)
    return low


def _slack(terms: Terms, rule: Rule, tally: Array, run: Run) -> list[Change]:
    """A slack that works: the even split's, or less if a short search finds so."""

    def works(slack: float) -> bool:
        return _works(replace(terms, slack=slack), run, quickly=True)

    low = terms.slack
    high = rounded(max(float(rule.misses(tally).max()), low, rule.tolerance), 2, up=True)
    while not works(high):
        low, high = high, rounded(2 * high, 2, up=True)
        if low > rule.total + rule.loads.lower.max() + rule.counts.lower.max():
            return []
    if tally.size <= settings.SLACK_TALLIES:
        high = least_slack(low, high, works)
    return [Change.of_slack(terms, high)]


def _looser_bounds(terms: Terms, tally: Array, run: Run) -> list[Change]:
    """The bounds that the even split meets, in place of those that it misses."""
    bounds, changes = list(terms.bounds), []
    for place, bound in enumerate(terms.bounds):
        alone = replace(terms, bounds=(bound,)).rule(terms.roomiest() if terms.is_by_center else None)
        if alone.misses(tally).max() <= alone.slack + alone.tolerance:
            continue
        if (found := loosened(bound, alone, tally)) is None:
            return []
        bounds[place] = found[0]
        changes.append(found[1])
    change = Change(replace(terms, bounds=tuple(bounds)), " and ".join(changes))
    return [change] if changes and _works(change.terms, run) else []
