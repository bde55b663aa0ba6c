"""From a request to a verified result: the heuristic search, the exact one where it applies, and failure."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any, NamedTuple

from fairk._objectives.problem import Problem
from fairk._proportional.audits.witnesses import LENIENT, grand_mean_passes
from fairk._proportional.search.cuts import Bounds
from fairk._proportional.search.exact import MOST_CANDIDATES, MOST_PAIRS, Exact, is_small
from fairk._proportional.search.examiner import CONSTRAINTS, Examiner, Trial
from fairk._proportional.search.program import Unproved
from fairk._proportional.search.repair import Repair
from fairk._results import Clustering, ConstraintError, clustering_of, number
from fairk._types import Array

EXACT_NODES = 200_000
RESCUE_NODES = 500  # for a small instance on which the heuristic found nothing


class Request(NamedTuple):
    bounds: Bounds
    best: str | None  # the constraint whose factor is to be as small as can be found
    exact: bool

    @property
    def constraints(self) -> list[str]:
        return [name for name in CONSTRAINTS if name in self.bounds or name == self.best]


def refuse_if_large(problem: Problem) -> None:
    if not is_small(problem):
        raise ValueError(
            f"exact=True takes up to {MOST_CANDIDATES} candidates and {MOST_PAIRS:,} pairs of a point and a "
            f"candidate, not {len(problem.served):,} × {problem.data.n_candidates:,}; pass fewer "
            "candidates, or leave it off: the constraints are verified exactly either way"
        )


def _clustering(examiner: Examiner, trial: Trial, audited: Collection[str], **fields: Any) -> Clustering:
    problem, found = examiner.problem, examiner.solution(trial.free)
    factors = {name: examiner.audit(trial, name).factor for name in CONSTRAINTS if name in audited}
    verified = {name: factor == 1 if name == "jr" else factor for name, factor in factors.items()}
    assignment = found.labels, found.distances
    return clustering_of(
        problem.data, problem.k, found.centers, found.indices, assignment, verified=verified, **fields
    )


def _satisfy(repair: Repair, request: Request) -> None:
    """Leave a trial within the bounds with the examiner, by any means, or raise ConstraintError."""
    problem, examiner, bounds = repair.problem, repair.examiner, request.bounds
    if repair.satisfy(bounds):
        return
    proved = not problem.has_choice(repair.plain.free)
    for name in [name for name in bounds if name != "jr" and not proved]:  # a far bound is easier in steps
        repair.lower(name, {other: bounds[other] for other in bounds if other != name}, bounds[name])
        if examiner.cheapest(bounds):
            return
    if is_small(problem) and not proved:
        with suppress(Unproved):
            if Exact(examiner, EXACT_NODES if request.exact else RESCUE_NODES, repair.advance).find(bounds):
                return
            proved = not problem.objective.anywhere
    if "core" not in bounds or len(bounds) > 1:  # the error carries the smallest core factor found
        repair.lower("core", {})
    if not examiner.cheapest(bounds):
        raise _refusal(examiner, request, proved)


def _refusal(examiner: Examiner, request: Request, proved: bool) -> ConstraintError:
    problem, fairest = examiner.problem, examiner.fairest("core", {})
    assert fairest is not None
    best = _clustering(examiner, fairest, {*request.constraints, "core"})
    wanted = " and ".join(
        "justified representation" if name == "jr" else f"{name} factor at most {bound:.15g}"
        for name, bound in request.bounds.items()
    )
    message = f"no centres {'exist' if proved else 'were found'} with {wanted} at k = {problem.k:,}. "
    if "individual" in request.bounds:
        least = examiner.tightened("individual", {})["individual"]
        message += f'The smallest individual factor found is {number(least)}; individual="best" seeks it. '
    message += f"The smallest core factor found is {number(best.verified['core'])} (see this error's .best); "
    if problem.pinned:
        message += 'the fixed centres may be badly placed, so raise k, or pass core="best", jr=False'
    else:
        message += 'core="best" seeks it'
    return ConstraintError(message, best, proved)


def _improve(method: Repair | Exact, request: Request) -> None:
    """Lower the factor that is to be best, and then the cost at that factor."""
    bounds = request.bounds
    if request.best:
        method.lower(request.best, bounds)
        bounds = method.examiner.tightened(request.best, bounds)
    method.cheapen(bounds)


def search(
    problem: Problem, plain: Array, request: Request, notes: tuple[str, ...], advance: Callable[[], None]
) -> Clustering:
    """The result of `cluster`, from the cheapest free centres found without constraints."""
    examiner = Examiner(problem)
    repair = Repair(examiner, plain, advance)
    _satisfy(repair, request)
    optimal = request.exact
    if problem.has_choice(plain):
        _improve(repair, request)
        try:
            if request.exact:
                _improve(Exact(examiner, EXACT_NODES, advance), request)
        except Unproved as reason:
            optimal = False
            warnings.warn(f"the result is not proved optimal: {reason}", stacklevel=3)
    bounds = request.bounds
    trial = examiner.fairest(request.best, bounds) if request.best else examiner.cheapest(bounds)
    assert trial is not None
    if (
        problem.objective.anywhere
        and request.constraints
        and grand_mean_passes(problem.data, problem.k, problem.run)
    ):
        notes += (LENIENT,)
    return _clustering(examiner, trial, request.constraints, optimal=optimal, _notes=notes)
