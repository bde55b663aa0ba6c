"""balanced_assign and balanced_cluster: balance, combined with the core audit and with finding k."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.assigner import SAMPLED_START, Assigner
from fairk._balance.assignment.final import best_assignment
from fairk._balance.audit import balance_of, intersections_note, violation_of
from fairk._balance.bounds.groups import read_groups
from fairk._balance.bounds.kinds import DEFAULT_BOUNDS, Bounds, rule_of
from fairk._balance.bounds.rule import Rule
from fairk._balance.feasibility.refusal import required_counts
from fairk._balance.search.alternation import balanced_centers
from fairk._balance.search.core_factor import CoreSearch
from fairk._cluster import check_room, read_k
from fairk._core.runtime.control import Run
from fairk._input import arrays, checks
from fairk._input.centers import read_centers
from fairk._input.data import Data
from fairk._input.frames import matched_rows
from fairk._input.instance import Instance, read_data
from fairk._objectives import OBJECTIVES, Objective, read_objective
from fairk._objectives.problem import Problem
from fairk._proportional.audits.witnesses import Case
from fairk._results import Clustering, ConstraintError, clustering_of, cost_of, counted
from fairk._running import progress_bar, thread_count
from fairk._types import Array, ArrayLike, Indices, Seed

MOST_PAIRS = 300_000_000  # points × clusters
MOST_CELLS = 4000  # clusters × types
MOST_PATH_WORK = 5 * 10**9  # points × clusters²: moving a point takes a shortest path over the clusters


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
    data, rule, base = _read(X, groups, bounds, objective, False, slack, metric, candidates)
    given = read_centers(data, centers, "centers").values
    if not len(given):
        raise ValueError("centers is empty; give at least one centre")
    run, k = Run(thread_count(workers)), len(given)
    assigner = _assigner(bounds, rule, k, None, run)
    with progress_bar(progress, "balanced_assign") as report:
        distances = data.table(given, run)
        if (lost := distances.min(axis=0) == np.inf).any():
            raise ConstraintError(f"row {arrays.first_row(lost)} of X cannot reach any centre", proved=True)
        assignment, bound, proved = best_assignment(assigner, distances, base)
        if assignment is None:
            raise _out_of_reach(bounds, rule, distances, proved)
        indices = given.copy() if data.is_matrix else None
        if objective != "core":
            return _result(data, rule, given, indices, assignment.labels, base.name, bound)
        problem = _problem(data, k, replace(base, anywhere=not data.is_matrix), 0, run)
        best = _core_search(problem, assigner, False).improve(given, assignment, report)
        return _result(data, rule, given, indices, best.assignment.labels, "core", best.alpha)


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
    data, rule, base = _read(X, groups, bounds, objective, medoids, slack, metric, candidates)
    run = Run(thread_count(workers))
    generator = checks.generator(rng)
    k = read_k(k, data, generator, workers)
    problem = _problem(data, k, base, generator, run)
    if k <= data.n_points:
        check_room(data, k)
    assigner = _assigner(bounds, rule, k, data.n_candidates, run)
    with progress_bar(progress, "balanced_cluster") as report:
        share = 0.3 if objective == "core" else 1
        free, assignment, bound, proved = balanced_centers(problem, assigner, _part(report, 0, share))
        if assignment is None:
            raise _out_of_reach(bounds, rule, data.table(problem.centers(free), run), proved)
        if objective != "core":
            indices = None if base.anywhere else free
            return _result(data, rule, problem.centers(free), indices, assignment.labels, base.name, bound)
        best = _core_search(problem, assigner, True).improve(free, assignment, _part(report, share, 1))
        centers, indices = problem.centers(best.free), None if base.anywhere else best.free
        return _result(data, rule, centers, indices, best.assignment.labels, "core", best.alpha)


def _read(
    X: ArrayLike | Instance,
    groups: Any,
    bounds: Bounds,
    objective: str | None,
    medoids: bool,
    slack: float,
    metric: str | None,
    candidates: ArrayLike | None,
) -> tuple[Data, Rule, Objective]:
    """The checked input. For "core", the objective is the default one, from which the search starts."""
    data = read_data(X, metric, candidates)
    if data.given_weights is not None:
        raise ValueError("X is an Instance with sample_weight, which balance does not take: it counts people")
    if objective is not None:
        checks.one_of(objective, "objective", (*OBJECTIVES, "core"))
    matched_rows(data.row_labels, groups=groups)
    rule = rule_of(bounds, read_groups(groups, data.n_points, "X"), slack)
    name = None if objective == "core" else objective
    return data, rule, read_objective(data, name, checks.flag(medoids, "medoids"))


def _problem(data: Data, k: int, objective: Objective, rng: Seed, run: Run) -> Problem:
    return Problem(data, k, objective, data.no_centers, checks.generator(rng), run)


def _assigner(bounds: Bounds, rule: Rule, k: int, candidates: int | None, run: Run) -> Assigner:
    """Refuse what is too large or cannot be met, before any distance is measured.

    `candidates` is their number if the centres are to be chosen, and then no cluster may be empty.
    """
    occupied, types = candidates is not None, len(rule.groups.type_sizes)
    most_k = min(
        MOST_CELLS // types, MOST_PAIRS // rule.n, math.isqrt(MOST_PATH_WORK // min(rule.n, SAMPLED_START))
    )
    if k > most_k and not (occupied and k > rule.n):
        raise ValueError(
            f"{counted(k, 'cluster')} is over the limit of {most_k:,} for {counted(rule.n, 'point')} in "
            f"{counted(types, 'group')} (combinations, for a table); use fewer clusters, or "
            + ("coarser groups" if most_k == MOST_CELLS // types else "balance parts of the data separately")
        )
    known = required_counts(bounds, rule, k, occupied, run, min(most_k, candidates or most_k))
    return Assigner(rule, rule.for_whole_points(occupied), known, run)


def _part(report: Callable[[float], None], start: float, stop: float) -> Callable[[float], None]:
    return lambda done: report(start + done * (stop - start))


def _core_search(problem: Problem, assigner: Assigner, movable: bool) -> CoreSearch:
    def audit(centers: Array, labels: Indices) -> tuple[float, int | None, Indices]:
        found = Case(problem.data, centers, problem.k, labels, problem.run).core()
        return found.alpha, found.candidate, found.members

    return CoreSearch(problem, assigner, audit, movable)


def _out_of_reach(bounds: Bounds, rule: Rule, distances: Array, proved: bool) -> ConstraintError:
    groups = rule.groups
    reach = [np.bincount(groups.types[row < np.inf], minlength=len(groups.type_sizes)) for row in distances]
    tally = groups.tally(np.array(reach))
    center, group = np.unravel_index((tally / groups.sizes).argmin(), tally.shape)
    verdict = f"{bounds!r:.300} cannot be met" if proved else f"No way was found to meet {bounds!r:.300}"
    return ConstraintError(
        f"{verdict} with every point at a centre it can reach: X has too many infinite distances. "
        f"For one, centre {center} is within reach of {tally[center, group]:,} of the "
        f"{groups.sizes[group]:,} in {groups.name(int(group))}. Finite distances in place of inf would work.",
        proved=proved,
    )


def _result(
    data: Data,
    rule: Rule,
    centers: Array,
    indices: Indices | None,
    labels: Indices,
    objective: str,
    figure: float,
) -> Clustering:
    """`figure` is the bound on the cost, or for "core" the factor."""
    # Recount from the labels, so that no fault in a search can return a result that breaks its bounds.
    tally = rule.groups.tally_of(labels, len(centers))
    misses, distances = rule.misses(tally), data.assigned(centers, labels)
    if misses.max() > rule.slack + rule.tolerance:
        raise RuntimeError(
            f"the search ended {misses.max():.3g} people outside the bounds, which is a bug in fairk"
        )
    violation = min(violation_of(rule, misses), rule.slack)
    verified, bound = {"violation": violation, "balance": balance_of(rule.groups, tally)}, None
    if objective == "core":
        verified["core"] = figure
    else:
        cost = getattr(cost_of(data, distances), objective)
        if figure > cost * (1 + settings.BOUND_ROUNDING) + sys.float_info.min:
            raise RuntimeError(
                f"the lower bound, {figure!r}, is over the cost, {cost!r}, which is a bug in fairk"
            )
        bound = min(figure, cost)  # the two are summed in different orders, so their last bits may differ
    return clustering_of(
        data,
        len(centers),
        centers,
        indices,
        (labels, distances),
        assignment_bound=bound,
        verified=verified,
        _notes=intersections_note(rule.groups),
    )
