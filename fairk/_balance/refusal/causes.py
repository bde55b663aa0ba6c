"""What keeps a rule from being met, in the user's own labels and ids."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fairk._balance.bounds.rule import Rule
from fairk._balance.bounds.terms import Terms
from fairk._results.wording import counted, noun_for
from fairk._types import Array


def amount(rule: Rule, people: float, noun: str = "point") -> str:
    """So much weight in words: points or members if each is one, and people where reports say so."""
    if rule.people.masses is None and people % 1 == 0:
        return counted(int(people), noun)
    figure = f"{people:,.10g}"
    return f"{figure} people" if noun_for(rule.people.masses) == "people" else f"a weight of {figure}"


def _everyone(rule: Rule) -> str:
    total = amount(rule, rule.total)
    return f"there is {total}" if total.startswith(("a ", "1 ")) else f"there are {total}"


def lowest_loads(terms: Terms) -> Array:
    """The lower loads of the fixed centres, and then the least of the other candidates', for k in all."""
    assert terms.fixed is not None
    lower = terms.rule_of_all().loads.lower
    return np.append(lower[terms.fixed], np.sort(lower[terms.others]))[: terms.k]


def too_few_for_any(terms: Terms) -> str | None:
    """The cause, if any k candidates need more people than there are."""
    if not (terms.chooses_centers and terms.is_by_center):
        return None
    rule, needed = terms.rule(), np.maximum(lowest_loads(terms) - terms.slack, 0).sum()
    if needed <= rule.total + terms.k * rule.tolerance:
        return None
    return f"{_everyone(rule)}, and even the smallest need {needed:,.10g} in all"


def cause_of(terms: Terms, rule: Rule, tally: Array, proved: bool) -> str:
    """The plainest cause that is seen. `tally` is that of the even split."""
    if cause := too_few_for_any(terms):
        return cause
    whole = rule.for_whole_points(terms.chooses_centers)
    least = rule.people.weights.min() * terms.chooses_centers
    for loads in (
        rule,
        replace(whole, least_size=0),
        replace(whole, least_size=least),
    ):  # the user's numbers first
        if cause := _of_loads(terms, loads):
            return cause
    if rule.bounds_groups and rule.misses(tally)[:, :-1].max() > rule.slack + rule.tolerance:
        return _of_groups(rule, whole, terms.k, tally, proved)
    divide = "do not divide" if proved else "are hard to divide"
    heaviest = int(rule.people.weights.argmax())
    return (
        f"the {counted(rule.n, 'point')}, each kept whole, {divide} into loads that fit the bounds; "
        f"the heaviest, {terms.point_ids.name(heaviest)}, weighs {rule.people.weights[heaviest]:,.10g}"
    )


def _of_loads(terms: Terms, whole: Rule) -> str | None:
    """Too few seats, too many to fill, a point that fits nowhere, or a centre that nothing fits."""
    k, everyone, tolerance = terms.k, _everyone(whole), whole.tolerance
    lower, upper = whole.load_range(k)
    is_choice = terms.is_by_center and terms.chooses_centers
    if upper.sum() < whole.total - k * tolerance:
        which = "even the largest hold" if is_choice else "they hold at most"
        return f"{everyone}, and {which} {upper.sum():,.10g} in all"
    if lower.sum() > whole.total + k * tolerance:
        return f"{everyone}, and they need at least {lower.sum():,.10g} in all"
    weights = whole.people.weights
    if weights.max() > upper.max() + tolerance:
        name = terms.point_ids.name(int(weights.argmax()))
        return f"point {name} weighs {weights.max():,.10g}, and no centre holds more than {upper.max():,.10g}"
    if (lower > upper + tolerance).any():
        cluster = int((lower - upper).argmax())
        holder = terms.roomiest()[cluster] if terms.is_by_center else None
        name = "a cluster" if holder is None else f"{terms.holders.noun} {terms.holders.ids.name(holder)}"
        needs = f"needs at least {lower[cluster]:,.10g} and holds at most {upper[cluster]:,.10g}"
        return f"in whole points, {name} {needs}"
    return None


def _members(rule: Rule, group: int) -> str:
    return f"{rule.groups.name(group)} has {amount(rule, rule.groups.sizes[group], 'member')}"


def _of_whole_data(rule: Rule, whole: Rule, k: int) -> str | None:
    """A group that is too large or too small for the clusters taken together."""
    sizes, allowance = rule.groups.sizes, k * (whole.slack + rule.tolerance)
    fewest, most = whole.counts
    if (k * fewest - sizes).max() > allowance:
        group = int((k * fewest - sizes).argmax())
        return f"{_members(rule, group)}, and each cluster needs at least {fewest[group] - whole.slack:,.10g}"
    if (sizes - k * most).max() > allowance:
        group = int((sizes - k * most).argmax())
        return f"{_members(rule, group)}, and each cluster may take at most {most[group] + whole.slack:,.10g}"
    lower, upper = (k * side[0, :-1] for side in whole.limits(np.tile(sizes / k, (k, 1))))
    if (lower - sizes).max() > allowance:
        group = int((lower - sizes).argmax())
        need = f"would need {lower[group]:,.10g}"
    elif (sizes - upper).max() > allowance:
        group = int((sizes - upper).argmax())
        need = f"may have {upper[group]:,.10g}"
    else:
        return None
    return f"{_members(rule, group)} of {rule.total:,.10g}, and the data as a whole {need}"


def _of_groups(rule: Rule, whole: Rule, k: int, tally: Array, proved: bool) -> str:
    """The group that keeps the rule from being met: by its size, its rarity, or how it divides."""
    if cause := _of_whole_data(rule, whole, k):
        return cause
    sizes, total = rule.groups.sizes, f"{rule.total:,.10g}"
    if (short := k * whole.least > sizes).any():
        # One rare group makes every cluster large, and then the common ones run short too. It is the cause.
        group = int(np.where(short, sizes, np.inf).argmin())
        return f"{_members(rule, group)}, and each cluster needs at least {whole.least[group]:,.0f}"
    group = int(rule.misses(tally)[:, :-1].max(axis=0).argmax())
    if rule.people.masses is not None:
        divide = "do not divide" if proved else "are hard to divide"
        return f"{_members(rule, group)} of {total}, and its points {divide} to fit the bounds"
    divides = "does not divide" if proved else "is hard to divide"
    return f"{_members(rule, group)} of {total}, which {divides} into whole numbers that fit the bounds"
