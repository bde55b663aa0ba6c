"""`cover`: centres that put the most weight within a distance, with a proof or a bound."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fairk._core.runtime.control import Run
from fairk._input import arrays, checks
from fairk._input.by_id import for_each_candidate
from fairk._input.centers import read_centers
from fairk._input.data import Data
from fairk._input.instance import Instance, read_data
from fairk._objectives.coverage.covering import Covering, in_units, reach_of
from fairk._objectives.coverage.distances import shortened
from fairk._objectives.coverage.search import best_plan
from fairk._objectives.coverage.settings import ROUNDING
from fairk._objectives.k_medoids import MEDIAN
from fairk._objectives.problem import Problem
from fairk._options import check_room
from fairk._results.clustering import Clustering, ConstraintError, clustering_of
from fairk._results.service import Service
from fairk._results.wording import counted, given_the_same, limit, number, percent
from fairk._running import thread_count
from fairk._types import ArrayLike, Floats, Indices, MetricName, Seed


def cover(
    X: ArrayLike | Instance,
    within: float,
    *,
    k: int | None = None,
    share: float | None = None,
    budget: float | None = None,
    costs: ArrayLike | Mapping[Any, float] | None = None,
    fixed: ArrayLike | None = None,
    metric: MetricName | None = None,
    candidates: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    rng: Seed = 0,
    workers: int = 1,
) -> Clustering:
    """Put centres on candidates so that as much weight as possible is within a distance of one.

    Give one of `k`, `budget` and `share`, or none to cover everyone. The plan is proved best where HiGHS can
    do that within a fixed amount of work, and otherwise comes with a proved bound. Among plans that cover
    alike, a heuristic seeks a short total distance. Nothing is audited for fairness.

    Parameters
    ----------
    X : array-like of shape (n, d), or Instance
        The points, or with ``metric="precomputed"`` the (n, m) distances from points to candidates.
    within : float
        A point is covered if a centre is at most this far from it.
    k : int, optional
        Cover the most weight with this many centres, `fixed` ones included.
    share : float, optional
        Cover this share of the weight, from 0 to 1, with the fewest centres, or by `costs` the cheapest.
    budget : float, optional
        Cover the most weight with new centres that cost at most this. What can cover no more is spent on
        shorter distances.
    costs : array-like of shape (m,), or a mapping or pandas Series by candidate id, optional
        What each candidate costs to open: finite, and at least 0. By default, 1. Not with `k`.
    fixed : array-like, optional
        Centres that exist already, as for `cluster`. They come first, and cost nothing.
    metric, candidates, sample_weight
        As for `Instance`.
    rng : int or numpy.random.Generator, default 0
    workers : int, default 1
        Threads for measuring distances; -1 is every core. It never changes the result.

    Returns
    -------
    Clustering
        `covered` is the weight within the distance, `optimal` says whether the plan is proved best, and
        `cover_bound` how good any could be. Labels and distances are to the nearest centre, however far.
        Unless it was given, `k` is the number of centres.

    Raises
    ------
    ConstraintError
        If all the candidates together cover less than `share`. It names the most that can be covered.

    Notes
    -----
    Time and memory follow the pairs of a point and a candidate that are within the distance, of which there
    may be up to 2e8.

    Examples
    --------
    >>> import fairk
    >>> X, people = [[0], [1], [2], [10], [30]], [40, 10, 25, 20, 5]
    >>> plan = fairk.cover(X, 1, k=1, sample_weight=people)
    >>> plan.centers.tolist(), plan.covered, plan.optimal
    ([[1.0]], 75.0, True)
    >>> sorted(fairk.cover(X, 1, share=0.9, sample_weight=people).center_indices.tolist())
    [1, 3]
    """
    data = read_data(X, metric, candidates, sample_weight)
    within, given = checks.real_number(within, "within", 0), read_centers(data, fixed, "fixed")
    _refuse_mixed_questions(k, share, budget, costs)
    site_costs, cost_unit = in_units(
        np.ones(data.n_candidates) if costs is None else _read_costs(data, costs)
    )
    if k is not None:
        k = checks.whole_number(k, "k")
        check_room(data, k, len(given.values))
        budget = k - len(given.values)
    elif budget is not None:
        budget = checks.real_number(budget, "budget", 0)
    else:
        share = 1.0 if share is None else checks.real_number(share, "share", 0, 1)
    generator, run = checks.generator(rng), Run(thread_count(workers))

    weights, weight_unit = in_units(data.weights)
    today = Service(*data.nearest(given.values, run), data.given_weights, len(given.values))
    reach, points = reach_of(data, np.flatnonzero((weights > 0) & ~today.is_within(within)), within, run)
    covering = Covering(reach, weights[points], np.arange(data.n_candidates), site_costs)
    if budget is not None:
        covering = replace(covering, budget=min(budget / cost_unit, float(site_costs.sum())) * (1 + ROUNDING))
    else:
        assert share is not None
        covering = replace(covering, spare=_spare(covering, weights, weight_unit, share, within))
    covering = covering.among()
    del reach  # which may be far larger
    plan, gap = best_plan(covering, generator, run)

    problem = Problem(data, 1, MEDIAN, given.values, generator, run)
    if share is None:
        plan = _topped_up(problem, covering, plan)
    else:
        covering = replace(covering, budget=covering.totals(plan)[1] * (1 + ROUNDING), spare=None)
    problem = replace(problem, k=problem.pinned + len(plan))
    plan = np.sort(shortened(problem, covering, plan))
    if k is not None and problem.k < k:
        places = counted(problem.k, "distinct place")
        checks.warn(f"there are only {places} for k = {k:,} centres; each is returned once")

    centers = problem.centers(plan)
    service = Service(*data.nearest(centers, run), data.given_weights, len(centers))
    covered, spent = service.covered(within), float(site_costs[plan].sum()) * cost_unit
    bound = covered + gap * weight_unit if share is None else spent - gap * cost_unit
    notes = (
        f"Within {number(within)}{data.layout.unit} of a centre: {service.so_many(covered)} "
        f"({percent(service.covered_share(within))})."
        + ("" if costs is None else f" The new centres cost {number(spent)}."),
        _verdict(gap == 0, bound, covered, share, has_costs=costs is not None)
        + f"{given_the_same(problem.pinned > 0)}.",
    )
    found = {"covered": covered, "cover_bound": bound, "optimal": gap == 0, "_notes": notes}
    return clustering_of(data, k or len(centers), centers, plan, service[:2], fixed=given, **found)


def _refuse_mixed_questions(k: Any, share: Any, budget: Any, costs: Any) -> None:
    asked = [name for name, value in [("k", k), ("share", share), ("budget", budget)] if value is not None]
    if len(asked) > 1:
        raise ValueError(
            f"give only one of k, share and budget, not both {asked[0]} and {asked[1]}: k and budget ask for "
            "the most weight covered, and share for the fewest or cheapest centres"
        )
    if k is not None and costs is not None:
        raise ValueError("costs have no effect with k, which counts centres; pass budget or share instead")


def _read_costs(data: Data, costs: Any) -> Floats:
    values = arrays.real_array(for_each_candidate(data, costs, "costs"), "costs").astype(np.float64)
    if values.ndim != 1:
        raise ValueError(f"costs must have one number for each candidate, but has shape {values.shape}")
    if (is_bad := ~((values >= 0) & (values < math.inf))).any():
        row = arrays.first_row(is_bad)
        raise ValueError(
            f"costs is {'negative' if values[row] < 0 else 'infinite'} for the candidate "
            f"{data.candidate_ids.name(row)}: {values[row]:g}. Costs must be finite and at least 0"
        )
    return values


def _spare(covering: Covering, weights: Floats, unit: float, share: float, within: float) -> float:
    """The weight that may be left uncovered. Raises `ConstraintError` if the candidates must leave more."""
    total, lost = float(weights.sum()), covering.totals(covering.sites)[0]
    spare = 0 if share == 1 else total * (1 - share + ROUNDING)
    if lost > spare:
        most = (total - lost) / total
        safe = min(math.floor(most * 1e6), 999_999) / 1e6
        raise ConstraintError(
            f"no centres cover a share of {share:g}: the most that can be within {within:g} of one is a "
            f"weight of {number((total - lost) * unit)} ({percent(most)}). Pass share={safe:g} or less, a "
            "longer distance, or more candidates",
            proved=True,
        )
    return spare


def _topped_up(problem: Problem, covering: Covering, plan: Indices) -> Indices:
    """A plan at distinct places, with as many more as the rest of the budget buys."""
    places = problem.distinct(np.append(plan, covering.sites[np.argsort(covering.costs, kind="stable")]))
    is_bought = covering.costs[covering.sites.searchsorted(places)].cumsum() <= covering.budget
    bought: Indices = places[is_bought | np.isin(places, plan)]
    return bought


def _verdict(is_best: bool, bound: float, covered: float, share: float | None, has_costs: bool) -> str:
    """What is proved of the plan, as a sentence of its report, without the full stop."""
    if share is None:
        rivals = "plan within the budget" if has_costs else "plan with as many centres"
        if is_best:
            return f"It is proved that no {rivals} covers more"
        return f"No {rivals} covers over {limit(bound, upper=True)}, or {percent(bound / covered - 1)} more"
    asked = f"{100 * share:.12g}%"  # in full, since a little less may take fewer centres
    if is_best:
        rival = "cheaper plan" if has_costs else "plan with fewer centres"
        return f"It is proved that no {rival} covers {asked}"
    least = f"a cost of {limit(bound)}" if has_costs else counted(round(bound), "new centre")
    return f"To cover {asked} takes at least {least}"
