"""balanced_assign and balanced_cluster: balance, combined with the core audit and with finding k."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from fairk._balance.assignment.assigner import Assigner
from fairk._balance.assignment.final import best_assignment
from fairk._balance.bounds.groups import read_groups
from fairk._balance.bounds.kinds import DEFAULT_BOUNDS, Bounds, rule_of
from fairk._balance.request import BalanceRequest
from fairk._balance.search.alternation import balanced_centers
from fairk._balance.search.core_factor import CoreSearch
from fairk._cluster import check_room, read_k
from fairk._core.runtime.control import Run
from fairk._input import arrays, checks
from fairk._input.centers import read_centers
from fairk._input.frames import matched_rows
from fairk._input.instance import Instance, read_data
from fairk._objectives import OBJECTIVES, read_objective
from fairk._objectives.problem import Problem
from fairk._proportional.audits.witnesses import Auditor
from fairk._results import Clustering, ConstraintError
from fairk._running import Report, progress_bar, thread_count
from fairk._types import Array, ArrayLike, Indices, Seed

CORE = "core"  # asks for a small core factor, which is not a cost and so has no `Objective`


def balanced_assign(
    X: ArrayLike | Instance,
    centers: ArrayLike,
    groups: Any,
    *,
    bounds: Bounds = DEFAULT_BOUNDS,
    objective: str | None = None,
    slack: float = 0,
    metric: str | None = None,
    candidates: ArrayLike | None = None,
    workers: int = 1,
    progress: bool = False,
) -> Clustering:
    """Assign points to given centres, at low cost, so that every cluster meets the bounds exactly.

    The problem is NP-hard, and the search a heuristic; ``assignment_bound`` shows how far from the least cost
    the result can be. For k centres it takes O(nk) memory, a few O(nk) passes, and some linear programs whose
    size grows with k and the number of groups but hardly with n.

    Parameters
    ----------
    X : array-like of shape (n, d), or Instance
        Without weights.
    centers : array-like of shape (k, d), or column indices for a precomputed matrix
    groups : array-like of shape (n,), or a table with a column per attribute
        Hashable labels. Each attribute is bounded by itself.
    bounds : Parity, Shares, Counts or Balance, default Parity(0.8)
    objective : {"means", "median", "center", "core"}, optional
        By default "means" for Euclidean data and "median" for the rest. "core" is the core factor at this k.
    slack : float, default 0
        The people by which a count may miss its bound.
    metric, candidates
        As for `Instance`. Candidates matter only to "core".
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
        If the bounds cannot be met. It names the group, and changes that would work.

    Examples
    --------
    >>> import fairk
    >>> result = fairk.balanced_assign([[0], [1], [8], [9]], [[0], [9]], ["f", "f", "m", "m"])
    >>> result.labels.tolist(), result.cost.means
    ([0, 1, 0, 1], 128.0)
    """
    request = _read(X, groups, bounds, objective, False, slack, metric, candidates)
    data = request.data
    given = read_centers(data, centers, "centers").values
    if not len(given):
        raise ValueError("centers is empty; give at least one centre")
    run, k = Run(thread_count(workers)), len(given)
    assigner = request.assigner(k, run, chooses_centers=False)
    with progress_bar(progress, "balanced_assign") as report:
        distances = data.table(given, run)
        if (lost := distances.min(axis=0) == np.inf).any():
            raise ConstraintError(f"row {arrays.first_row(lost)} of X cannot reach any centre", proved=True)
        assignment, bound, proved = best_assignment(assigner, distances, request.objective)
        if assignment is None:
            raise request.out_of_reach(distances, proved)
        indices = given.copy() if data.is_matrix else None
        if not request.lowers_core:
            return request.result(given, indices, assignment.labels, bound=bound)
        as_given = replace(request.objective, anywhere=not data.is_matrix)
        problem = Problem(data, k, as_given, data.no_centers, np.random.default_rng(0), run)
        best = _core_search(problem, assigner, given, movable=False).improve(assignment, report)
        return request.result(given, indices, best.assignment.labels, core=best.alpha)


def balanced_cluster(
    X: ArrayLike | Instance,
    k: int | Literal["auto"],
    groups: Any,
    *,
    bounds: Bounds = DEFAULT_BOUNDS,
    objective: str | None = None,
    medoids: bool = False,
    slack: float = 0,
    metric: str | None = None,
    candidates: ArrayLike | None = None,
    rng: Seed = 0,
    workers: int = 1,
    progress: bool = False,
) -> Clustering:
    """Find k non-empty clusters of low cost, each of which meets the bounds exactly.

    It alternates balanced assignment with moving the centres, from several starts. The bounds are certain;
    the low cost is a heuristic. It takes O(nk) memory, and some tens of passes of O(nkd) time.

    Parameters
    ----------
    X : array-like of shape (n, d), or Instance
        Without weights.
    k : int or "auto"
        "auto" takes k from `find_k`, for Euclidean points.
    groups : array-like of shape (n,), or a table with a column per attribute
        Hashable labels. Each attribute is bounded by itself.
    bounds : Parity, Shares, Counts or Balance, default Parity(0.8)
    objective : {"means", "median", "center", "core"}, optional
        By default "means" for Euclidean data and "median" for the rest. "core" is the smallest core factor
        found, on assigned distances; it is never worse in that factor than the default.
    medoids : bool, default False
        Whether centres must be candidates. They are in any case, except for Euclidean "means" and "core".
    slack : float, default 0
        The people by which a count may miss its bound.
    metric, candidates
        As for `Instance`.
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
        If the bounds cannot be met. It names the group, and changes that would work.

    Examples
    --------
    >>> import fairk
    >>> X = [[0, 0], [0, 1], [9, 0], [9, 1]]
    >>> result = fairk.balanced_cluster(X, 2, ["f", "f", "m", "m"])
    >>> sorted(result.centers.tolist()), result.verified
    ([[4.5, 0.0], [4.5, 1.0]], {'violation': 0.0, 'balance': 1.0})
    """
    request = _read(X, groups, bounds, objective, medoids, slack, metric, candidates)
    data = request.data
    run = Run(thread_count(workers))
    generator = checks.generator(rng)
    k = read_k(k, data, generator, workers)
    problem = Problem(data, k, request.objective, data.no_centers, generator, run)
    if k <= data.n_points:
        check_room(data, k)
    assigner = request.assigner(k, run, chooses_centers=True)
    with progress_bar(progress, "balanced_cluster") as report:
        share = 0.3 if request.lowers_core else 1
        free, (assignment, bound, proved) = balanced_centers(problem, assigner, _part(report, 0, share))
        if assignment is None:
            raise request.out_of_reach(data.table(problem.centers(free), run), proved)
        core = None
        if request.lowers_core:
            search = _core_search(problem, assigner, free, movable=True)
            best = search.improve(assignment, _part(report, share, 1))
            free, assignment, bound, core = best.free, best.assignment, None, best.alpha
        indices = None if request.objective.anywhere else free
        return request.result(problem.centers(free), indices, assignment.labels, bound=bound, core=core)


def _read(
    X: ArrayLike | Instance,
    groups: Any,
    bounds: Bounds,
    objective: str | None,
    medoids: bool,
    slack: float,
    metric: str | None,
    candidates: ArrayLike | None,
) -> BalanceRequest:
    """Check the arguments that the two calls share."""
    data = read_data(X, metric, candidates)
    if data.given_weights is not None:
        raise ValueError("X is an Instance with sample_weight, which balance does not take: it counts people")
    if objective is not None:
        checks.one_of(objective, "objective", (*OBJECTIVES, CORE))
    matched_rows(data.row_labels, groups=groups)
    rule = rule_of(bounds, read_groups(groups, data.n_points, "X"), slack)
    lowers_core = objective == CORE
    cost = read_objective(data, None if lowers_core else objective, checks.flag(medoids, "medoids"))
    return BalanceRequest(data=data, bounds=bounds, rule=rule, objective=cost, lowers_core=lowers_core)


def _part(report: Report, start: float, stop: float) -> Report:
    """A Report for the part of a job from the share `start` to `stop`."""
    return lambda done: report(start + done * (stop - start))


def _core_search(problem: Problem, assigner: Assigner, free: Array, movable: bool) -> CoreSearch:
    """Balance's search for a small core factor, given the proportional subject's audit."""

    def find_coalition(centers: Array, labels: Indices) -> tuple[float, int | None, Indices]:
        found = Auditor(problem.data, centers, problem.k, labels, problem.run).core()
        return found.alpha, found.candidate, found.members

    return CoreSearch(problem, assigner, find_coalition, free, movable)
