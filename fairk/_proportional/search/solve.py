"""From a request to a verified result: the heuristic search, the exact one where it applies, and failure."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any

from fairk._input import checks
from fairk._input.centers import Centers
from fairk._objectives.cheapest import Start, cheapest
from fairk._objectives.k_medoids import MEDIAN
from fairk._objectives.problem import Problem
from fairk._proportional.search import settings
from fairk._proportional.search.constraint import Bounds, Constraint
from fairk._proportional.search.constraints.catalog import CONSTRAINTS
from fairk._proportional.search.constraints.core import CORE
from fairk._proportional.search.constraints.jr import JR
from fairk._proportional.search.constraints.shortfall import SHORTFALL
from fairk._proportional.search.exact.optimum import Exact, is_small
from fairk._proportional.search.exact.program import Unproved
from fairk._proportional.search.heuristic import Heuristic
from fairk._proportional.search.request import Request
from fairk._proportional.search.verifier import Trial, Verifier
from fairk._results.clustering import Clustering, ConstraintError, clustering_of
from fairk._results.wording import noun_for, number, so_many
from fairk._running import risk_taken
from fairk._types import Array


def solve(
    problem: Problem,
    asked: Request,
    fixed: Centers,
    start: Start,
    advance: Callable[[], None],
    plain: Array | None = None,
) -> Clustering:
    """The result of `cluster`, by way of the cheapest centres found without constraints, or of `plain`.

    `fixed` is as `read_centers` gave it, and `advance` is called once a round. Raises `ConstraintError`.
    """
    first_rng = None if problem.objective.is_sum else deepcopy(problem.rng)
    request, notes = asked.simplified(problem.is_restricted), list[str]()
    heuristic = _heuristic(problem, request, start, advance, plain)
    verifier, none_exist = heuristic.verifier, _satisfy(heuristic, request.bounds)
    optimal = problem.exact
    if request.may_drop_jr and JR in request.bounds and not verifier.cheapest(request.bounds):
        notes.append(_without_jr_note(problem, request.bounds, none_exist))
        request, optimal = request.without_jr(), optimal and none_exist
        none_exist = _satisfy(heuristic, request.bounds)
    if not verifier.cheapest(request.bounds):
        raise _refusal(verifier, asked.without_jr() if notes else asked, none_exist, fixed)
    if problem.has_choice(heuristic.plain.free):
        if request.best:
            _improve(heuristic, request)
        if first_rng is not None and request.constraints:
            _enter_medians(
                verifier, replace(problem, objective=MEDIAN, rng=first_rng), request, start, advance
            )
        try:
            if problem.exact:
                _improve(Exact(verifier, heuristic.separator, settings.EXACT_NODES, advance), request)
        except Unproved as reason:
            optimal = False
            checks.warn(f"the result is not proved optimal: {reason}")
    trial = _chosen(verifier, request)
    if notes and verifier.meets(trial, {JR: JR.least}):  # the search without it came upon such centres
        notes.clear()
    notes += _stranding_note(verifier, trial, heuristic.plain)
    return _clustering(verifier, trial, asked.constraints, fixed=fixed, optimal=optimal, _notes=tuple(notes))


def _heuristic(
    problem: Problem, request: Request, start: Start, advance: Callable[[], None], plain: Array | None = None
) -> Heuristic:
    plain = cheapest(problem, *start) if plain is None else plain
    heuristic = Heuristic(Verifier(problem), plain, SHORTFALL in request.constraints, advance)
    if start.init is not None:  # the result is the best trial, so it is no worse than these if they pass
        heuristic.verifier.enter(start.init)
    return heuristic


def _satisfy(heuristic: Heuristic, bounds: Bounds) -> bool:
    """Seek a cheap trial within the bounds. Returns whether it is proved that there is none."""
    problem, verifier = heuristic.problem, heuristic.verifier
    heuristic.cheapen(bounds)
    if verifier.cheapest(bounds):
        return False
    if not problem.has_choice(heuristic.plain.free):
        return True
    if is_small(problem):
        nodes = settings.EXACT_NODES if problem.exact else settings.RESCUE_NODES
        with suppress(Unproved):
            if not Exact(verifier, heuristic.separator, nodes, heuristic.advance).find(bounds):
                return not problem.objective.anywhere
            heuristic.cheapen(bounds)
    return False


def _enter_medians(
    verifier: Verifier, medians: Problem, request: Request, start: Start, advance: Callable[[], None]
) -> None:
    """If k-center's centres strand anyone, give it those that k-median ends with from the same seed.

    k-median's search is the better at reaching people, which comes before the radius.
    """
    if not medians.strands(verifier.solution(_chosen(verifier, request).free).distances):
        return
    heuristic = _heuristic(medians, request, start, advance)
    _satisfy(heuristic, request.bounds)
    if heuristic.verifier.cheapest(request.bounds):
        if request.best:
            _improve(heuristic, request)
        verifier.enter(_chosen(heuristic.verifier, request).free)


def _chosen(verifier: Verifier, request: Request) -> Trial:
    """The trial that best answers a request, whose bounds one must meet."""
    bounds = request.bounds
    trial = verifier.fairest(request.best, bounds) if request.best else verifier.cheapest(bounds)
    assert trial is not None
    return trial


def _without_jr_note(problem: Problem, bounds: Bounds, none_exist: bool) -> str:
    limits = ["beside the fixed ones"] * bool(problem.pinned) + ["within the apportionment"] * bool(
        problem.regions
    )
    return (
        "A group that is big enough for a centre of its own has none near it. "
        f"No centres {' and '.join(limits)} {'have' if none_exist else 'were found that have'} "
        f"{_wording(bounds)}, so these are the best found without JR. audit_jr names the group; "
        "jr=True raises ConstraintError instead."
    )


def _wording(bounds: Bounds) -> str:
    return " and ".join(each.wording(bound) for each, bound in bounds.items())


def _stranding_note(verifier: Verifier, trial: Trial, plain: Trial) -> tuple[str, ...]:
    """What the report must say if the result strands more than the centres found without constraints."""
    if trial.rank.unreached <= plain.rank.unreached:
        return ()
    data = verifier.problem.data
    before, after = (data.weights[verifier.solution(each.free).labels < 0] for each in (plain, trial))
    fewest, more = math.fsum(before), math.fsum([*after, *-before])
    who = so_many(more, noun_for(data.given_weights)).removeprefix("a ")
    return (
        f"The fairness constraints leave another {who} with no centre in reach. The best centres found "
        f"without them leave {number(fewest)}.",
    )


def _improve(method: Heuristic | Exact, request: Request) -> None:
    """Lower the figure that is to be best, and then the cost at that figure."""
    bounds = request.bounds
    if request.best:
        method.lower(request.best, bounds)
        bounds = {**bounds, request.best: method.verifier.least(request.best, bounds)}
    method.cheapen(bounds)


def _clustering(
    verifier: Verifier, trial: Trial, audited: Collection[Constraint], **fields: Any
) -> Clustering:
    """A trial as a result, with the findings for the `audited` constraints and any further fields."""
    problem, found = verifier.problem, verifier.solution(trial.free)
    verified = {
        each.name: each.reported(verifier.audit(trial, each).value) for each in CONSTRAINTS if each in audited
    }
    assignment = found.labels, found.distances
    fields |= {"verified": verified, "risk": risk_taken(problem.run)}
    return clustering_of(problem.data, problem.k, found.centers, found.indices, assignment, **fields)


def _refusal(verifier: Verifier, request: Request, proved: bool, fixed: Centers) -> ConstraintError:
    """The error for a request that no trial meets, with the nearest that were found and how to get them."""
    problem, fairest = verifier.problem, verifier.fairest(CORE, {})
    assert fairest is not None
    best = _clustering(verifier, fairest, {*request.constraints, CORE}, fixed=fixed)
    wanted = _wording(request.bounds)
    message = f"no centres {'exist' if proved else 'were found'} with {wanted} at k = {problem.k:,}. "
    for each in request.bounds:
        if each.is_graded and each is not CORE:
            least = number(verifier.least(each, {}))
            message += f"The smallest {each.noun} found is {least}; {_alone(each, request)} seeks it. "
    message += f"The smallest core factor found is {number(best.verified['core'])} (see this error's .best); "
    if problem.regions:
        message += f"apportion may rule them out, so loosen it, or pass {_alone(CORE, request)}"
    elif problem.pinned:
        message += f"the fixed centres may be badly placed, so raise k, or pass {_alone(CORE, request)}"
    else:
        message += f"{_alone(CORE, request)} seeks it"
    return ConstraintError(message, best, proved)


def _alone(constraint: Constraint, request: Request) -> str:
    """The keywords that ask for a constraint's best figure, and lift the request's other constraints."""
    lifted = [each for each in request.constraints if each is not constraint]
    keywords = [f"{each.name}={None if each.is_graded else False}" for each in lifted]
    return ", ".join([f'{constraint.name}="best"', *keywords])
