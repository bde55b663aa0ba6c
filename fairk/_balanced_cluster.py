"""balanced_assign and balanced_cluster: balance, combined with proportion and with finding k."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np

from fairk._balance.bounds.groups import GroupsLike, read_groups
from fairk._balance.bounds.load import Holders
from fairk._balance.bounds.terms import Bounds, has_loads_by_center, not_fixed, read_bounds
from fairk._balance.planner import Planner
from fairk._balance.request import BalanceRequest
from fairk._core.runtime.control import Run
from fairk._input import checks
from fairk._input.centers import Centers, ids_of, indices_of, read_centers
from fairk._input.chosen import chosen
from fairk._input.data import Data
from fairk._input.ids import Ids
from fairk._input.instance import Instance, read_data
from fairk._objectives.catalog import OBJECTIVES, read_objective
from fairk._objectives.problem import Problem
from fairk._options import check_room, discrepancy_counter, read_k, read_proportional
from fairk._proportional.audits.witnesses import Auditor
from fairk._proportional.radii import relative_scales
from fairk._proportional.search.constraint import Constraint
from fairk._proportional.search.constraints.shortfall import SHORTFALL
from fairk._proportional.search.heuristic import Heuristic
from fairk._proportional.search.verifier import Verifier
from fairk._results.clustering import Clustering
from fairk._running import progress_bar, thread_count
from fairk._types import Array, ArrayLike, Indices, MetricName, Seed

BalanceObjective: TypeAlias = Literal["means", "median", "center", "core"]
CORE = "core"  # asks for a small core factor, which is not a cost and so has no `Objective`


def balanced_assign(
    X: ArrayLike | Instance,
    centers: ArrayLike,
    groups: GroupsLike | None = None,
    *,
    bounds: Bounds | None = None,
    objective: BalanceObjective | None = None,
    partial: bool = False,
    slack: float = 0,
    metric: MetricName | None = None,
    candidates: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    workers: int = 1,
    progress: bool = False,
) -> Clustering:
    """Assign points to given centres, at low cost, so that every cluster meets the bounds exactly.

    The problem is NP-hard, and the search a heuristic; ``assignment_bound`` shows how far from the least cost
    the result can be. For k centres it takes O(nk) memory, a few O(nk) passes, and some linear programs whose
    size grows with k and the number of groups but hardly with n. With loads alone it needs no such programs,
    and memory is linear in n and k. If points also weigh the same, the cost is then the least possible.

    Parameters
    ----------
    X : array-like of shape (n, d), or Instance
    centers : array-like of shape (k, d), or column indices for a precomputed matrix
    groups : array-like of shape (n,), a table with a column per attribute, or HeadCounts, optional
        Hashable labels. Each attribute is bounded by itself. By default everyone is in one group.
    bounds : Parity, Shares, Counts, Balance or Load, or a list of them, optional
        By default ``Parity(0.8)``. With no groups, sizes that differ by at most one, or with weights, loads
        within the heaviest point's weight of their mean.
    objective : {"means", "median", "center", "core"}, optional
        By default "means" for Euclidean data and "median" for the rest. "core" is the core factor at this k.
    partial : bool, default False
        Where not everyone fits or reaches a centre, serve the most weight that a way is found to, and label
        the rest -1. A centre may then be left with no points. Lower bounds on people still hold.
    slack : float, default 0
        The people by which a count or a load may miss its bound.
    metric, candidates, sample_weight
        As for `Instance`. A point counts as its weight in people, and is never split. Candidates matter only
        to "core".
    workers : int, default 1
        Threads for distances and audits. It never changes a result.
    progress : bool, default False

    Returns
    -------
    Clustering
        With ``labels`` and ``distances`` as assigned, ``verified`` (violation, balance) and
        ``assignment_bound``, the cost of the best fractional assignment. A centre may be left with no points.

    Raises
    ------
    ConstraintError
        If the bounds cannot be met. It names the cause, and a change that is certain to work.

    Examples
    --------
    >>> import fairk
    >>> result = fairk.balanced_assign([[0], [1], [8], [9]], [[0], [9]], ["f", "f", "m", "m"])
    >>> result.labels.tolist(), result.cost.means
    ([0, 1, 0, 1], 128.0)
    >>> seats = fairk.Load(upper=[100, 500])
    >>> fairk.balanced_assign([[0], [1], [9]], [[0], [9]], bounds=seats, sample_weight=[90, 20, 50]).labels
    array([0, 1, 1])
    """
    request = _read(
        read_data(X, metric, candidates, sample_weight), groups, bounds, objective, False, slack, partial
    )
    data = request.data
    given = read_centers(data, centers, "centers")
    if not len(given.values):
        raise ValueError("centers is empty; give at least one centre")
    run, k = Run(thread_count(workers)), len(given.values)
    has_candidates = data.is_matrix or data.given_candidates is not None
    closed = data.candidate_ids if has_candidates and not data.candidate_ids.are_positions else None
    ids = _ids_of_given(data, given, has_candidates)
    terms = request.terms(Holders(ids, "centre", k, series_by_id=data.layout.from_pairs, closed=closed))
    request.most_clusters(terms)
    problem = Problem(request.served, k, request.objective, given.values, np.random.default_rng(0), run)
    opened = np.empty(0, np.int64) if has_candidates else None
    with progress_bar(progress, "balanced_assign") as report:
        plan = Planner(request, terms, problem, _find_coalition).plan(report)
        return request.result(
            plan.rule, given.values, opened, plan.labels, run, fixed=given, bound=plan.bound, core=plan.core
        )


def balanced_cluster(
    X: ArrayLike | Instance,
    k: int | Literal["auto"] = "auto",
    groups: GroupsLike | None = None,
    *,
    bounds: Bounds | None = None,
    objective: BalanceObjective | None = None,
    medoids: bool = False,
    proportional: bool | float = False,
    fixed: ArrayLike | None = None,
    partial: bool = False,
    slack: float = 0,
    metric: MetricName | None = None,
    candidates: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    rng: Seed = 0,
    workers: int = 1,
    progress: bool = False,
) -> Clustering:
    """Find k non-empty clusters of low cost, each of which meets the bounds exactly.

    It alternates balanced assignment with moving the centres, and relocates some. The bounds are certain;
    the low cost is a heuristic. It takes some tens of passes of O(nkd) time, and O(nk) memory, or
    O(n + k) with loads alone.

    Parameters
    ----------
    X : array-like of shape (n, d), or Instance
    k : int or "auto", default "auto"
        "auto" takes k from `find_k`, for Euclidean or angular points or places on the globe.
    groups : array-like of shape (n,), a table with a column per attribute, or HeadCounts, optional
        Hashable labels. Each attribute is bounded by itself. By default everyone is in one group.
    bounds : Parity, Shares, Counts, Balance or Load, or a list of them, optional
        By default ``Parity(0.8)``. With no groups, sizes that differ by at most one, or with weights, loads
        within the heaviest point's weight of their mean.
    objective : {"means", "median", "center", "core"}, optional
        By default "means" for Euclidean data and "median" for the rest. "core" is the smallest core factor
        found, on assigned distances; it is never worse in that factor than the default.
    medoids : bool, default False
        Whether centres must be candidates. They are in any case, except for Euclidean "means" and "core"
        with no `Load` by candidate.
    proportional : bool or float, default False
        Place the centres in proportion to the weight, as `cluster` does. True also asks for a shortfall of 0,
        unless there are `fixed` centres or a `Load` by candidate. Loads count the real weights, and points
        are assigned to the centres by plain distance.
    fixed : array-like, optional
        Centres that exist already, as for `cluster`. They come first, count towards k, and meet the bounds
        too.
    partial : bool, default False
        Where not everyone fits or reaches a centre, serve the most weight that a way is found to, and label
        the rest -1. A centre may then be left with no points. Lower bounds on people still hold.
    slack : float, default 0
        The people by which a count or a load may miss its bound.
    metric, candidates, sample_weight
        As for `Instance`. A point counts as its weight in people, and is never split.
    rng : int or numpy.random.Generator, default 0
    workers : int, default 1
        Threads for distances and audits. It never changes a result.
    progress : bool, default False

    Returns
    -------
    Clustering
        With ``labels`` and ``distances`` as assigned, ``verified`` (violation, balance) and
        ``assignment_bound``, the cost of the best fractional assignment to the returned centres.

    Raises
    ------
    ConstraintError
        If the bounds cannot be met. It names the cause, and a change that is certain to work.

    Examples
    --------
    >>> import fairk
    >>> X = [[0, 0], [0, 1], [9, 0], [9, 1]]
    >>> result = fairk.balanced_cluster(X, 2, ["f", "f", "m", "m"])
    >>> sorted(result.centers.tolist()), result.verified
    ([[4.5, 0.0], [4.5, 1.0]], {'violation': 0.0, 'balance': 1.0})
    >>> sorted(fairk.balanced_cluster([[0], [1], [2], [100]], 2).centers.tolist())
    [[0.5], [51.0]]
    """
    request = _read(
        read_data(X, metric, candidates, sample_weight), groups, bounds, objective, medoids, slack, partial
    )
    power = read_proportional(proportional)
    if power and request.lowers_core:
        raise ValueError('proportional and objective="core" would each place the centres; pass only one')
    data, threads, generator = request.data, thread_count(workers), checks.generator(rng)
    run = Run(threads)
    given = read_centers(data, fixed, "fixed")
    k, notes = read_k(k, data, generator, threads)
    pinned = indices_of(data, given)
    holders = _ids_of_candidates(data, given, pinned)
    if k <= data.n_points or k < len(pinned):
        check_room(data, k, len(pinned))
        _check_free(data, k, pinned, request.objective.anywhere)
    terms = request.terms(Holders(holders, "candidate", k, is_ordered=data.layout.is_ordered), pinned)
    problem = Problem(request.served, k, request.objective, given.values, generator, run)
    request.most_clusters(terms)
    asks = (
        bool(power) and isinstance(proportional, bool | np.bool_) and not (len(pinned) or terms.is_by_center)
    )
    if asks:
        SHORTFALL.check_size(k)
    with progress_bar(progress, "balanced_cluster") as report:
        if power and k <= request.served.n_points:
            problem = replace(problem, scales=relative_scales(problem, power))
        plan = Planner(request, terms, problem, _find_coalition, _without_shortfall if asks else None).plan(
            report
        )
        opened, centers = None if request.objective.anywhere else plan.free, problem.centers(plan.free)
        result = request.result(
            plan.rule, centers, opened, plan.labels, run, fixed=given, bound=plan.bound, core=plan.core
        )
    if asks:
        result = replace(result, verified={**result.verified, "shortfall": 0})
    if power is not None:
        result = replace(result, _count_discrepancy=discrepancy_counter(data, result, threads))
    return replace(result, _notes=result._notes + notes)


def _read(
    data: Data,
    groups: GroupsLike | None,
    bounds: Bounds | None,
    objective: BalanceObjective | None,
    medoids: bool,
    slack: float,
    partial: bool,
) -> BalanceRequest:
    """Check the arguments that the two calls share."""
    if objective is not None:
        checks.one_of(objective, "objective", (*OBJECTIVES, CORE))
    found = read_groups(groups, data.n_points, "X", data.given_weights, data.row_labels)
    if found.people.heads is not None:
        data = data.with_weights(found.people.masses)
    listed, lowers_core = read_bounds(bounds, groups is not None), objective == CORE
    on_candidates = checks.flag(medoids, "medoids") or has_loads_by_center(listed)
    return BalanceRequest(
        data=data,
        groups=found,
        bounds=listed,
        slack=checks.real_number(slack, "slack", 0),
        objective=read_objective(data, None if lowers_core else objective, on_candidates),
        lowers_core=lowers_core,
        partial=checks.flag(partial, "partial"),
    )


def _ids_of_given(data: Data, given: Centers, has_candidates: bool) -> Ids:
    """The ids of `balanced_assign`'s centres: their own, or the candidates', or else their positions."""
    if given.ids is None and (has_candidates or not data.candidate_ids.are_positions):
        rows = indices_of(data, given)
        if (rows < data.n_candidates).all():
            return Ids(len(rows), data.candidate_ids.take(rows))
    return Ids(len(given.values), given.ids)


def _ids_of_candidates(data: Data, given: Centers, pinned: Indices) -> Ids:
    """The ids that `center_indices` can name: the candidates', and the fixed centres' if some are none."""
    m = data.n_candidates
    if not (pinned >= m).any():
        return data.candidate_ids
    if data.candidate_ids.are_positions and given.ids is None:
        return Ids(m + len(pinned))
    own = ids_of(data, m + np.arange(len(pinned)), given.ids).astype(object)
    own[pinned < m] = None  # those are among the candidates already
    return Ids(m + len(pinned), np.append(data.candidate_ids.values.astype(object), own))


def _check_free(data: Data, k: int, pinned: Indices, anywhere: bool) -> None:
    """Refuse a k that the candidates on which no fixed centre stands cannot fill."""
    left = len(not_fixed(data.n_candidates, pinned))
    if k - len(pinned) > left and not anywhere:
        raise ValueError(
            f"k = {k:,} asks for more new centres than the {left:,} candidates that are not fixed"
        )


def _find_coalition(problem: Problem, centers: Array, labels: Indices) -> tuple[float, int | None, Indices]:
    """The proportional subject's core audit, for balance's search for a small core factor."""
    if problem.data.is_matrix:  # they are positions, whatever the candidates' ids
        centers = chosen(centers, centers, problem.data.candidate_ids)
    found = Auditor(problem.data, centers, problem.k, labels, problem.run).core()
    return found.alpha, found.candidate, found.members


def _without_shortfall(problem: Problem, free: Array) -> Array:
    """Centres near these whose audit shows a shortfall of 0, by the proportional subject's search."""
    verifier, bounds = Verifier(problem), dict[Constraint, float]({SHORTFALL: 0})
    if verifier.meets(trial := verifier.enter(free), bounds):
        return trial.free
    Heuristic(verifier, free, True, lambda: None).cheapen(bounds)
    found = verifier.cheapest(bounds)
    assert found is not None  # expanding approvals always has such centres
    return found.free
