"""The path of a balanced call, from its checked arguments to centres and labels, or to a refusal."""

from __future__ import annotations

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fairk._balance.assignment.assigner import Assigner
from fairk._balance.assignment.costs import Assignment
from fairk._balance.assignment.distances import Distances
from fairk._balance.assignment.final import Outcome
from fairk._balance.assignment.partial import for_some, with_left_out
from fairk._balance.bounds.rule import Rule
from fairk._balance.bounds.terms import Terms
from fairk._balance.refusal.errors import Refusal, is_ruled_out
from fairk._balance.request import BalanceRequest, points_of
from fairk._balance.search.centers import balanced_centers, final_assignment
from fairk._balance.search.core_factor import CoreSearch, FindCoalition
from fairk._balance.search.openings import Openings
from fairk._balance.search.starts import first_start
from fairk._objectives.k_medoids import MEDIAN
from fairk._objectives.problem import Problem
from fairk._running import Report
from fairk._types import Array, Indices


class Plan(NamedTuple):
    """The free centres, with the rule that has their loads, and each point's label or -1."""

    free: Array
    rule: Rule
    labels: Indices
    bound: float | None  # on the cost of those who are served
    core: float | None = None


@dataclass(frozen=True)
class Planner:
    """Takes a request to a `Plan`, or refuses it. In `balanced_assign` all the centres are fixed.

    `adjusted` moves the free centres that the search has chosen, before the points are assigned to them for
    the last time. Like `find_coalition`, it comes from another subject.
    """

    request: BalanceRequest
    terms: Terms
    problem: Problem
    find_coalition: FindCoalition
    adjusted: Callable[[Problem, Array], Array] | None = None

    def plan(self, report: Report) -> Plan:
        """A plan for everyone, or else for some if the request is partial. Raises `ConstraintError`."""
        request, terms, problem = self.request, self.terms, self.problem
        seeded = replace(problem, rng=deepcopy(problem.rng))
        proved, is_by_reach = is_ruled_out(terms), False
        if not proved:
            openings = self._openings(terms, request.assigner(terms, problem.run))
            share = 0.3 if request.lowers_core else 1
            free, outcome = self._solved(problem, openings, lambda done: report(share * done))
            if free is not None and outcome.assignment is not None:
                return self._finished(problem, openings, free, self._rule(terms, free), outcome, report)
            proved, is_by_reach = outcome.proved, not openings.is_refuted
        has_points = not terms.chooses_centers or terms.k <= problem.data.n_points
        if request.partial and has_points and (plan := self._partial_plan(report)):
            return plan
        raise self._refusal(seeded).error(proved, is_by_reach)

    def _refusal(self, problem: Problem) -> Refusal:
        """What explains a failed search. `problem` has the generator as it was before that search."""
        request, terms, fixed = self.request, self.terms, self.terms.fixed
        if fixed is None or not problem.data.is_matrix:
            return Refusal(request, terms, problem.fixed, lambda: problem.fixed, problem.run)
        sites = problem.centers(terms.others)
        return Refusal(
            request, terms, sites, lambda: problem.centers(first_start(problem, fixed)), problem.run
        )

    def _openings(self, terms: Terms, assigner: Assigner) -> Openings:
        return Openings.of(terms, assigner) if terms.chooses_centers else Openings.alike(assigner)

    def _rule(self, terms: Terms, free: Array) -> Rule:
        return terms.rule(None if terms.fixed is None else np.append(terms.fixed, free))

    def _solved(self, problem: Problem, openings: Openings, report: Report) -> tuple[Array | None, Outcome]:
        """The free centres, if any are found, and the assignment to them."""
        if not self.terms.chooses_centers:
            free = problem.free_at(np.empty(0, np.int64))
            return free, final_assignment(problem, openings, free, None)
        return balanced_centers(problem, openings, report, self.adjusted)

    def _finished(
        self, problem: Problem, openings: Openings, free: Array, rule: Rule, outcome: Outcome, report: Report
    ) -> Plan:
        """The plan of an outcome, with its bound in the user's people, or with its core factor lowered."""
        assignment, bound, _ = outcome
        assert assignment is not None and bound is not None
        if not self.request.lowers_core:
            return Plan(free, rule, assignment.labels, bound * (rule.unit if problem.objective.is_sum else 1))
        search = CoreSearch(problem, openings, self.find_coalition, free)
        best = search.improve(assignment, lambda done: report(0.3 + 0.7 * done))
        return Plan(
            best.free,
            self._rule(self.terms, best.free) if len(free) else rule,
            best.assignment.labels,
            None,
            best.alpha,
        )

    def _partial_plan(self, report: Report) -> Plan | None:
        """First the centres and whom they serve, by a sum of costs. Then those people, by the objective."""
        terms, problem, data = self.request.partial_terms(self.terms), self.problem, self.problem.data
        by_sum = problem if problem.objective.is_sum else replace(problem, objective=MEDIAN)
        longest = problem.longest if terms.chooses_centers else 0
        if problem.pinned:
            longest = max(
                longest, Distances.between(data, problem.fixed, problem.run, False).largest_under(np.inf)
            )
        assigner = with_left_out(self.request.assigner(terms, problem.run), longest, by_sum.objective)
        free, outcome = self._solved(by_sum, self._openings(terms, assigner), report)
        if free is None or outcome.assignment is None:
            return None
        rule, labels = self._rule(terms, free), np.full(data.n_points, -1)
        if not len(rows := np.flatnonzero(outcome.assignment.labels < terms.k)):
            return Plan(free, rule, labels, 0.0)
        some = for_some(rule, rows)
        rest = replace(problem, data=points_of(data, rows), fixed=problem.centers(free), scales=None)
        openings, none = Openings.alike(Assigner(some.for_solvers(), terms.k, False, problem.run)), free[:0]
        warm = Assignment.at(openings.common.rule.people, outcome.assignment.labels[rows], terms.k)
        plan = self._finished(
            rest, openings, none, some, final_assignment(rest, openings, none, warm), report
        )
        labels[rows] = plan.labels
        return plan._replace(free=free, rule=rule, labels=labels)
