"""`cluster(bound=True)`: what it refuses, and what its report says."""

from __future__ import annotations

import math
from dataclasses import replace

from fairk._objectives import settings
from fairk._objectives.bound import Bounded
from fairk._objectives.problem import Problem
from fairk._results.clustering import Clustering
from fairk._results.wording import given_the_same, limit, number


def refuse_unbounded(problem: Problem) -> None:
    """Refuse a problem that has no bound, or whose bound would take hours."""
    if not problem.objective.is_sum:
        raise ValueError(
            'bound=True is for sums of distances, not objective="center". To prove that no k centres have '
            "everyone within a distance, ask fairk.cover(X, distance) for the fewest that do; or on a small "
            "input pass exact=True"
        )
    n, m = len(problem.served), problem.data.n_candidates
    if not problem.data.is_matrix and n * m > settings.BOUND_PAIRS * problem.k:
        raise ValueError(
            f"bound=True takes up to {settings.BOUND_PAIRS:,} pairs of a point and a candidate for each "
            f"centre, not {n:,} x {m:,} at k = {problem.k:,}; pass fewer candidates, such as every tenth"
        )


def with_bound(result: Clustering, problem: Problem, found: Bounded, noun: str, is_fair: bool) -> Clustering:
    """The result with its `lower_bound`, and a line on the gap in what `noun` names.

    `is_fair` says that more than a low cost was asked for.
    """
    bound, cost = found.lower_bound, problem.reached_cost(result.distances)
    stranded = problem.rank(result.distances).unreached
    if result.optimal and not is_fair:
        is_told = not stranded and cost < math.inf
        return replace(result, lower_bound=cost * (1 - settings.BOUND_ROUNDING) if is_told else bound)
    least = limit(bound) + given_the_same(problem.pinned > 0, problem.regions is not None)
    if stranded > problem.rank_of(found.free).unreached:
        note = f"Centres without the constraints reach more people, at a {noun} of at least {least}."
    else:
        whose, rivals = (" with 0 for the unreached", " that reach as many") if stranded else ("", "")
        note = (
            f"The {noun}, {number(cost)}{whose}, is {_gap(cost, bound)}: no centres on the possible "
            f"sites{rivals} get it under {least}."
        )
        note += " That bound leaves fairness aside, so the gap includes its price." * is_fair
    return replace(result, lower_bound=bound, _notes=(note, *result._notes))


def _gap(cost: float, bound: float) -> str:
    """How far a cost can be over the least, rounded up to two digits."""
    if cost == 0:
        return "the best possible"
    if bound == 0 or (percent := 100 * (cost / bound - 1)) == math.inf:
        return "not proved to be near the best possible"
    step = 10.0 ** max(math.floor(math.log10(max(percent, 1e-3))) - 1, -3)
    return f"at most {max(math.ceil(percent / step), 1) * step:g}% over the best possible"
