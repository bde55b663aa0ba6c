"""From a request to a verified result: the heuristic search, the exact one where it applies, and failure."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fairk._input import checks
from fairk._input.centers import Centers
from fairk._input.data import Data
from fairk._objectives.cheapest import cheapest
from fairk._objectives.k_medoids import MEDIAN
from fairk._objectives.problem import Problem
from fairk._proportional.search import settings
from fairk._proportional.search.constraint import BEST, Bounds, Constraint
from fairk._proportional.search.constraints import CONSTRAINTS, CORE
from fairk._proportional.search.exact.optimum import Exact, is_small
from fairk._proportional.search.exact.program import Unproved
from fairk._proportional.search.repair import Repair
from fairk._proportional.search.verifier import Trial, Verifier
from fairk._results.clustering import Clustering, ConstraintError, clustering_of
from fairk._results.wording import counted, number
from fairk._running import risk_taken


class Request(NamedTuple):
    """The constraints that a user asked for."""

    bounds: Bounds
    best: Constraint | None  # the one whose figure is to be as small as can be found

    @classmethod
    def read(cls, data: Data, keywords: Mapping[str, Any]) -> Request:
        """Check the value that `cluster` was given for each constraint's name."""
        bounds, best = {}, None
        for constraint in CONSTRAINTS:
            bound = constraint.read(keywords[constraint.name], data)
            if bound == BEST:
                if best:
                    both = f"{best.name} and {constraint.name}"
                    raise ValueError(f'only one of {both} may be "best"; give the other a number')
                best = constraint
            elif bound is not None:
                bounds[constraint] = bound
        return cls(bounds, best)

    def simplified(self, has_fixed: bool) -> Request:
        """The same request, less any bound that another implies, and any BEST whose figure is known."""
        bounds, best = dict(self.bounds), self.best
        if (
            best
            and best.always_met == best.least
            and not has_fixed
            and bounds.keys() <= best.implies(best.least).keys()
        ):
            bounds, best = {best: best.least}, None
        implied = {other for each, bound in bounds.items() for other in each.implies(bound)}
        return Request({each: bound for each, bound in bounds.items() if each not in implied}, best)

    @property
    def constraints(self) -> list[Constraint]:
        return [each for each in CONSTRAINTS if each in self.bounds or each is self.best]


def refuse_if_large(problem: Problem) -> None:
    """Refuse `exact=True` for a problem past its limits."""
    if not is_small(problem):
        raise ValueError(
            f"exact=True takes up to {settings.EXACT_CANDIDATES} candidates and {settings.EXACT_PAIRS:,} "
            f"pairs of a point and a candidate, not {len(problem.served):,} x {problem.data.n_candidates:,}; "
            "pass fewer candidates, or leave it off: the constraints are audited either way"
        )


def solve(problem: Problem, request: Request, fixed: Centers, advance: Callable[[], None]) -> Clustering:
    """The result of `cluster`, by way of the cheapest centres found without constraints.

    `fixed` is as `read_centers` gave it, and `advance` is called once a round. Raises `ConstraintError`.
    """
    first_rng = None if problem.objective.is_sum else deepcopy(problem.rng)
    plain, verifier = cheapest(problem), Verifier(problem)
    repair = Repair(verifier, plain, advance)
    asked, request = request, request.simplified(problem.pinned > 0)
    _satisfy(repair, asked, request.bounds, fixed)
    optimal = problem.exact
    if problem.has_choice(plain):
        if first_rng is not None and request.constraints:
            _enter_medians(repair, request, fixed, first_rng)
        _improve(repair, request)
        try:
            if problem.exact:
                _improve(Exact(verifier, settings.EXACT_NODES, advance), request)
        except Unproved as reason:
            optimal = False
            checks.warn(f"the result is not proved optimal: {reason}")
    trial = _chosen(verifier, request)
    notes = _stranding_note(verifier, trial, repair.starts.plain)
    return _clustering(verifier, trial, asked.constraints, fixed=fixed, optimal=optimal, _notes=notes)


def _satisfy(repair: Repair, asked: Request, bounds: Bounds, fixed: Centers) -> None:
    """Leave a trial within the bounds with the verifier, by any means, or raise ConstraintError."""
    problem, verifier = repair.problem, repair.verifier
    if repair.satisfy(bounds):
        return
    proved = not problem.has_choice(repair.starts.plain.free)
    if not proved:
        for constraint, bound in bounds.items():
            if not constraint.is_graded:
                continue
            others = {each: bounds[each] for each in bounds if each is not constraint}
            repair.lower(constraint, others, enough=bound)  # a far bound is easier in steps
            if verifier.cheapest(bounds):
                return
    if not proved and is_small(problem):
        nodes = settings.EXACT_NODES if problem.exact else settings.RESCUE_NODES
        with suppress(Unproved):
            if Exact(verifier, nodes, repair.advance).find(bounds):
                return
            proved = not problem.objective.anywhere
    if list(bounds) != [CORE]:  # the error carries the smallest core factor found
        repair.lower(CORE, {})
    if not verifier.cheapest(bounds):
        raise _refusal(verifier, asked, proved, fixed)


def _enter_medians(repair: Repair, request: Request, fixed: Centers, rng: np.random.Generator) -> None:
    """If k-center's centres strand anyone, give it those that k-median ends with from the same seed.

    k-median's search is the better at reaching people, which comes before the radius.
    """
    verifier, best = repair.verifier, repair.verifier.cheapest(request.bounds)
    assert best is not None
    if not repair.problem.strands(verifier.solution(best.free).distances):
        return
    problem = replace(repair.problem, objective=MEDIAN, rng=rng)
    medians = Repair(Verifier(problem), cheapest(problem), repair.advance)
    with suppress(ConstraintError):
        _satisfy(medians, request, request.bounds, fixed)
        _improve(medians, request)
        verifier.enter(_chosen(medians.verifier, request).free)


def _chosen(verifier: Verifier, request: Request) -> Trial:
    """The trial that best answers a request, whose bounds one must meet."""
    bounds = request.bounds
    trial = verifier.fairest(request.best, bounds) if request.best else verifier.cheapest(bounds)
    assert trial is not None
    return trial


def _stranding_note(verifier: Verifier, trial: Trial, plain: Trial) -> tuple[str, ...]:
    """What the report must say if the result strands more than the centres found without constraints."""
    if trial.rank.unreached <= plain.rank.unreached:
        return ()
    data = verifier.problem.data
    before, after = (data.weights[verifier.solution(each.free).labels < 0] for each in (plain, trial))
    fewest, more = math.fsum(before), math.fsum([*after, *-before])
    who = counted(int(more), "point") if data.given_weights is None else f"a weight of {number(more)}"
    return (
        f"The fairness constraints leave {who} more unreached than the best centres found without them, "
        f"which leave {number(fewest)}.",
    )


def _improve(method: Repair | Exact, request: Request) -> None:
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
    wanted = " and ".join(each.wording(bound) for each, bound in request.bounds.items())
    message = f"no centres {'exist' if proved else 'were found'} with {wanted} at k = {problem.k:,}. "
    for each in request.bounds:
        if each.is_graded and each is not CORE:
            least = number(verifier.least(each, {}))
            message += f"The smallest {each.noun} found is {least}; {_alone(each, request)} seeks it. "
    message += f"The smallest core factor found is {number(best.verified['core'])} (see this error's .best); "
    if problem.pinned:
        message += f"the fixed centres may be badly placed, so raise k, or pass {_alone(CORE, request)}"
    else:
        message += f"{_alone(CORE, request)} seeks it"
    return ConstraintError(message, best, proved)


def _alone(constraint: Constraint, request: Request) -> str:
    """The keywords that ask for a constraint's best figure, and lift the request's other constraints."""
    lifted = [each for each in request.constraints if each is not constraint]
    keywords = [f"{each.name}={None if each.is_graded else False}" for each in lifted]
    return ", ".join([f'{constraint.name}="best"', *keywords])
