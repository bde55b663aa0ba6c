"""`cluster`: cheap centres that are proved to meet the fairness constraints asked for."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import count
from typing import Any, Literal

import numpy as np

from fairk._bound import refuse_unbounded, with_bound
from fairk._input import checks
from fairk._input.centers import Centers, indices_of, read_centers
from fairk._input.data import Data
from fairk._input.instance import Instance, read_data
from fairk._objectives import settings
from fairk._objectives.bound import bounded
from fairk._objectives.catalog import read_objective
from fairk._objectives.cheapest import Start, cheapest
from fairk._objectives.places import places_of
from fairk._objectives.problem import Problem
from fairk._options import check_room, discrepancy_counter, read_k, read_proportional
from fairk._proportional.apportionment import Apportionment, read_regions
from fairk._proportional.radii import relative_scales
from fairk._proportional.search.exact.optimum import refuse_if_large
from fairk._proportional.search.request import Request
from fairk._proportional.search.solve import solve
from fairk._results.clustering import Clustering
from fairk._results.wording import counted
from fairk._running import DEFAULT_RISK, Client, local_threads, progress_bar, read_risk, run_on
from fairk._types import Array, ArrayLike, MetricName, ObjectiveName, Seed
from fairk._worst_group import WorstGroup, read_worst_group, refuse_many_groups, with_worst_group


def _read_init(data: Data, value: Any, fixed: Centers) -> Centers | None:
    """The centres of `init`, if it has any, less one at the place of each fixed centre that it repeats."""
    if isinstance(value, str):
        raise TypeError(
            f"init must be centres, or None for random ones, not {value!r}; for an id, pass [init]"
        )
    init = read_centers(data, value, "init")
    if not len(init.values):
        return None
    places = places_of(data.sites(np.concatenate([fixed.values, init.values])))
    pinned, places = np.split(places, [len(fixed.values)])
    is_free = np.ones(len(places), bool)
    for place in pinned:
        is_free[np.flatnonzero(is_free & (places == place))[:1]] = False
    ids, rows = (None if each is None else each[is_free] for each in (init.ids, init.rows))
    return Centers(init.values[is_free], np.empty(0, np.int64), ids, rows)


def _free_centers(problem: Problem, init: Centers) -> Array | None:
    """`init` as distinct free centres, if it has any. Those that must lie on candidates go to the nearest."""
    data, free = problem.data, init.values
    if (count := problem.pinned + len(free)) > problem.k:
        whose = "init and fixed have" if problem.pinned else "init has"
        raise ValueError(f"{whose} {counted(count, 'centre')}, more than k = {problem.k:,}")
    if not problem.objective.anywhere:
        free = indices_of(data, init).copy()
        if (elsewhere := free >= data.n_candidates).any():
            free[elsewhere] = problem.snapped(init.values[elsewhere])
    free = problem.distinct(free)
    return free if len(free) else None


def _stepper(report: Callable[[float], None]) -> Callable[[], None]:
    """How many rounds a search needs is not known, so each fills a share of what is left of the bar."""
    rounds = count(1)
    return lambda: report(1 - 0.7 / (1 + next(rounds) / 20))


def _refuse_past_limits(problem: Problem, request: Request, bound: bool) -> None:
    for constraint in request.constraints:
        constraint.check_size(problem.k)
    if problem.groups is not None:
        refuse_many_groups(problem.groups, problem.k)
    if bound:
        refuse_unbounded(problem)
    if problem.exact:
        refuse_if_large(problem, seeks_best=request.best is not None)


def _solved(
    problem: Problem,
    request: Request,
    fixed: Centers,
    start: Start,
    power: float | None,
    bound: bool,
    advance: Callable[[], None],
) -> Clustering:
    """The search's result, with what its report says of the objective. A bound is on the plain cost."""
    found = bounded(problem, cheapest(problem, *start)) if bound else None
    if power:
        result = solve(
            replace(problem, scales=relative_scales(problem, power)), request, fixed, start, advance
        )
    else:
        result = solve(problem, request, fixed, start, advance, found and found.free)
    noun = "cost" if problem.groups is None else "worst group's mean"
    result = replace(result, _lowered=f"relative {noun}" if power else noun)
    if found:
        result = with_bound(result, problem, found, noun, is_fair=bool(power or request.constraints))
    return result if problem.groups is None else with_worst_group(result, problem)


def cluster(
    X: ArrayLike | Instance,
    k: int | Literal["auto"] = "auto",
    *,
    objective: ObjectiveName | WorstGroup | None = None,
    medoids: bool = False,
    proportional: bool | float = False,
    apportion: ArrayLike | Mapping[Any, Any] | Apportionment | None = None,
    jr: bool | None = None,
    shortfall: int | Literal["best"] | None = None,
    core: float | Literal["best"] | None = None,
    individual: float | Literal["best"] | None = None,
    fixed: ArrayLike | None = None,
    starts: int | None = None,
    init: ArrayLike | None = None,
    exact: bool = False,
    bound: bool = False,
    metric: MetricName | None = None,
    candidates: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    risk: float = DEFAULT_RISK,
    rng: Seed = 0,
    workers: int | Client = 1,
    progress: bool = False,
) -> Clustering:
    """Find k distinct centres of low cost that an audit shows to be fair.

    The search for low cost is a heuristic unless `exact` is set. The constraints are always audited,
    and a result that breaks one that you passed is never returned. Constraints come first, then the weight
    that can reach no centre, then cost.

    Parameters
    ----------
    X : array-like of shape (n, d), or Instance
        The points, or with ``metric="precomputed"`` the (n, m) distances from points to candidates.
    k : int or "auto", default "auto"
        How many centres, `fixed` ones included. "auto" asks `find_k`, with the weights, for
        Euclidean or angular points or places on the globe. With `init`, it is the number of centres that
        `init` and `fixed` give.
    objective : {"means", "median", "center"} or WorstGroup, optional
        Minimise the weighted sum of squared distances, the weighted sum of distances, the largest
        distance, or the largest of some groups' mean distances. By default "means" for Euclidean data
        and "median" for the rest.
    medoids : bool, default False
        Put every centre on a candidate. Only Euclidean "means" can do otherwise, and then
        only without `candidates`, `apportion`, `exact` and `bound`.
    proportional : bool or float, default False
        Place the centres in proportion to the weight. True divides each point's distance by its fair radius,
        the smallest round it that holds a k-th of the weight, and lowers that relative cost. It also asks for
        ``shortfall=0``, unless `shortfall`, `fixed` or `apportion` is given. A number t from 0 to 1 divides
        by the radius to the power t, and asks for nothing. The result's figures stay in plain units.
    apportion : array-like of shape (m,), mapping by candidate id, or Apportionment, optional
        A label for each candidate, such as its county. Each label then gets its share of the centres, rounded
        down or up, or what the `Apportionment` says. Centres lie on distinct candidates, so two may share a
        place where candidates do.
    jr : bool, optional
        Require justified representation: no group of weight W/k lies within some radius of a candidate
        while each member is farther than that from every centre. It owes a group one centre, however big the
        group is. Only `fixed` or `apportion` can put it out of reach. By default it is required, but if no
        such centres are found the cheapest are returned, with ``verified["jr"]`` false.
    shortfall : int or "best", optional
        An upper bound on the shortfall (see `audit_proportional`). With 0, every group that holds x% of the
        weight has x% of the centres near it, rounded down, though not always inside its own circle. That
        implies JR, can always be met without `fixed` or `apportion`, and may add much to the cost. "best"
        seeks the smallest shortfall, and then low cost. It takes a k of up to 4,000.
    core : float or "best", optional
        An upper bound (at least 1) on the core factor: no group of weight W/k could all be more than this
        many times closer to one candidate. "best" seeks the smallest factor, and then low cost.
    individual : float or "best", optional
        Likewise for the individual factor. Only one of `shortfall`, `core` and `individual` may be "best".
    fixed : array-like, optional
        Centres that exist already: (c, d) coordinates, columns of a precomputed matrix, or candidates' text
        ids. They come first.
    starts : int, optional
        The effort spent on cost. 1 is the least: one seeding and one descent, as in one run of k-means. More
        also try to leave local optima, and the default is 6. The constraints, the audits and the search for
        centres that reach everyone are the same.
    init : array-like, optional
        Centres to start from in place of random ones, in any form that `fixed` takes. If they meet the
        constraints, the result costs no more than they do, in the cost that is minimised. A "best" figure
        and the unreached weight still come before that cost. Fewer than k are added to, and more are
        refused. They may repeat the fixed ones. Where centres must lie on candidates, each starts from its
        nearest, and the promise is of those. For k-means with ``starts=1`` this is Lloyd's iteration, and
        the centres keep their order unless a constraint moves them.
    exact : bool, default False
        Prove the optimum among centres on candidates, for up to 200 candidates and 20,000 pairs of a point
        and a candidate. "means" and "median" take up to ten million pairs, unless a figure is to be "best".
    bound : bool, default False
        Prove a `lower_bound` on the cost of any centres on candidates, and report the gap. The centres then
        lie on candidates, and are often a little cheaper. The bound leaves the fairness constraints aside.
        Not for "center".
    metric, candidates, sample_weight
        As for `Instance`.
    risk : float, default 1e-15
        As for `audit`, over all the audits of the call together.
    rng : int or numpy.random.Generator, default 0
    workers : int or dask.distributed.Client, default 1
        Threads, or -1 for every core. A client runs the audits, as for `audit`, and the rest takes one local
        thread. It never changes the result.
    progress : bool, default False
        Show a progress bar.

    Returns
    -------
    Clustering
        `verified` holds what the audit found for each constraint asked for, and `optimal` whether the cost
        is proved least. With fewer than k distinct places, each is returned once, with a warning.

    Raises
    ------
    ConstraintError
        If no centres were found that meet the constraints. Its `proved` says whether none exist, and its
        `best` is the result with the smallest core factor found, if any was sought.

    Notes
    -----
    Memory is linear in the input. Time is that of a few k-means runs, O(nkd) a step, plus one audit if the
    cheapest centres found are already fair. If not, the search takes some dozens of rounds and a few more
    audits, and "best" some ten such searches. `exact` can take time exponential in k.

    Examples
    --------
    Two hermits draw a centre each from plain k-means, which leaves one for two villages. That is not fair.

    >>> import fairk
    >>> X = [[0]] * 10 + [[1]] * 10 + [[100]] + [[110]]
    >>> sorted(fairk.cluster(X, 3, jr=False).centers.ravel().tolist())
    [0.5, 100.0, 110.0]
    >>> result = fairk.cluster(X, 3)
    >>> sorted(result.centers.ravel().tolist())
    [0.0, 1.0, 105.0]
    >>> result.verified
    {'jr': True}

    Six people in eight deserve three centres in four. JR owes them only one.

    >>> X = [[0], [1], [2], [3], [4], [5], [100], [200]]
    >>> int((fairk.cluster(X, 4, medoids=True).centers < 50).sum())
    2
    >>> result = fairk.cluster(X, 4, medoids=True, shortfall=0)
    >>> int((result.centers < 50).sum())
    3
    >>> result.verified
    {'shortfall': 0, 'jr': True}
    """
    data = read_data(X, metric, candidates, sample_weight)
    groups = None
    if isinstance(objective, WorstGroup):
        (data, groups), objective = read_worst_group(data, objective), "median"
    given, generator = read_centers(data, fixed, "fixed"), checks.generator(rng)
    initial = _read_init(data, init, given)
    starts = settings.STARTS if starts is None else checks.whole_number(starts, "starts")
    power, risk = read_proportional(proportional), read_risk(risk)
    exact, bound = checks.flag(exact, "exact"), checks.flag(bound, "bound")
    on_candidates = checks.flag(medoids, "medoids") or exact or bound or apportion is not None
    goal = read_objective(data, objective, on_candidates)
    if initial is not None and isinstance(k, str) and k == "auto":
        k = len(given.values) + len(initial.values)
    k, notes = read_k(k, data, generator, local_threads(workers))
    check_room(data, k, len(given.values))
    regions = None if apportion is None else read_regions(data, apportion, k, given)
    with progress_bar(progress, "cluster") as report, run_on(workers, lambda _: report(0), risk) as run:
        problem = Problem(data, k, goal, given.values, generator, run, exact, regions=regions, groups=groups)
        if power and isinstance(proportional, bool | np.bool_) and not problem.is_restricted:
            shortfall = 0 if shortfall is None else shortfall
        keywords = {"jr": jr, "shortfall": shortfall, "core": core, "individual": individual}
        request = Request.read(data, keywords, problem.is_restricted)
        _refuse_past_limits(problem, request, bound)
        start = Start(starts, None if initial is None else _free_centers(problem, initial))
        result = _solved(problem, request, given, start, power, bound, _stepper(report))
        if power is not None:
            result = replace(
                result, _count_discrepancy=discrepancy_counter(data, result, local_threads(workers))
            )
    if len(result.centers) < k:
        places = counted(len(result.centers), "distinct place")
        checks.warn(f"there are only {places} for k = {k:,} centres; each is returned once")
    return replace(result, _notes=result._notes + notes) if notes else result
