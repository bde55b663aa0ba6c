"""The refusals of the two calls, each with changes that were tried on the distances."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from copy import deepcopy
from dataclasses import replace
from itertools import islice

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.assigner import Assigner
from fairk._balance.assignment.distances import Distances
from fairk._balance.assignment.final import best_assignment
from fairk._balance.bounds.rule import Range, Rule
from fairk._balance.bounds.terms import Terms, even_loads
from fairk._balance.feasibility.loosening import least_slack, rounded
from fairk._balance.feasibility.refusal import Change, refusal, unmet
from fairk._balance.request import BalanceRequest
from fairk._balance.search.centers import balanced_centers
from fairk._balance.search.openings import Openings
from fairk._balance.unreachable.causes import cannot_reach, crowded_region, heavy_point, scarce_group
from fairk._core.runtime.control import Run
from fairk._input.ids import Ids
from fairk._objectives.problem import Problem
from fairk._results.clustering import ConstraintError
from fairk._results.wording import counted
from fairk._types import Array, Indices

FINITE = "finite distances in place of the infinite ones"
WITHIN_REACH = " with every point at a centre that it can reach"


class Refusals(ABC):
    """A call's refusals. `sites` are all the centres that it could use."""

    def __init__(self, request: BalanceRequest, terms: Terms, sites: Array, run: Run) -> None:
        self.request, self.terms, self.sites, self.run = request, terms, sites, run

    @abstractmethod
    def solves(self, terms: Terms) -> bool:
        """Whether the call succeeds on other terms."""

    @abstractmethod
    def _unbounded_centers(self) -> tuple[Rule, Array] | None:
        """The centres that the call ends with under a slack that lifts all bounds, and their rule."""

    def advice(self, changes: list[Change]) -> list[str]:
        """Those of the changes that work within reach too. Failing that, a slack, or each with full reach."""
        distances = Distances.between(self.request.served, self.sites, self.run, hold=False)
        if not self.request.data.is_matrix or all(block.max() < np.inf for _, block in distances.blocks()):
            return [change.words for change in changes]
        confirmed = [change.words for change in changes if self.solves(change.terms)]
        if not confirmed and (found := self._unbounded_centers()):
            confirmed = self._first_solved(self._slacks(found[0], self._distances(*found)))
        return confirmed or [f"{change.words} and {FINITE}" for change in changes]

    def _first_solved(self, changes: list[Change]) -> list[str]:
        return list(islice((change.words for change in changes if self.solves(change.terms)), 1))

    def _distances(self, rule: Rule, centers: Array) -> Distances:
        return Distances.between(self.request.served, centers, self.run, rule.for_solvers().bounds_groups)

    def _assigns(self, rule: Rule, distances: Distances) -> bool:
        """Whether an assignment to these centres is found."""
        assigner = Assigner(rule.for_solvers(), distances.k, self.terms.chooses_centers, self.run)
        if assigner.feasible is None or distances.nearest.max() == np.inf:
            return False
        outcome = best_assignment(assigner, distances, self.request.objective, bounded=False)
        return outcome.assignment is not None

    def _slacks(self, rule: Rule, distances: Distances) -> list[Change]:
        """The least slack found to work for these centres, and then what the nearest of them need."""
        nearest = rule.groups.tally_of(distances.nearest_centers(), distances.k)
        ample = rounded(float(rule.misses(nearest).max()), 2, up=True)

        def works(slack: float) -> bool:
            return self._assigns(rule.with_slack(slack), distances)

        if ample <= self.terms.slack or not works(ample):
            return []
        is_small = distances.k * distances.n <= settings.SLACK_PAIRS
        least = least_slack(self.terms.slack, ample, works) if is_small else ample
        return [Change.of_slack(self.terms, slack) for slack in sorted({least, ample})]

    def _cause(self, rule: Rule, distances: Distances, centers: Ids) -> str:
        """Why these centres leave no way, though all points reach one."""
        terms = self.terms
        return (
            heavy_point(terms, rule, distances)
            or crowded_region(terms, rule, distances, centers, terms.chooses_centers, self.run)
            or scarce_group(rule, distances, centers)
        )

    def _unreached(self, distances: Distances, whom: str) -> ConstraintError | None:
        """The refusal of any points that reach none of the sites."""
        if not len(lost := np.flatnonzero(distances.nearest == np.inf)):
            return None
        return ConstraintError(
            f"{cannot_reach(self.terms.point_ids, lost, whom)}, and balance leaves nobody out. Give such "
            "points a weight of 0, or drop their rows, to balance the rest.",
            proved=True,
        )


class AssignRefusals(Refusals):
    """For `balanced_assign`, whose sites are its centres."""

    def solves(self, terms: Terms) -> bool:
        rule = terms.rule()
        return terms.k == self.terms.k and self._assigns(rule, self._distances(rule, self.sites))

    def _unbounded_centers(self) -> tuple[Rule, Array]:
        return self.terms.rule(), self.sites

    def require_a_center(self, distances: Distances) -> None:
        if error := self._unreached(distances, "any centre"):
            raise error

    def refusal(self, distances: Distances, proved: bool) -> ConstraintError:
        """Why no assignment was found."""
        terms, rule = self.terms, self.terms.rule()
        changes = [change.words for change in self._slacks(rule, distances)[:1]]
        cause = self._cause(rule, distances, terms.holders.ids)
        return refusal(terms, cause, [*changes, FINITE], proved, WITHIN_REACH)


class ClusterRefusals(Refusals):
    """For `balanced_cluster`. It must be made before the search draws from `problem.rng`."""

    def __init__(self, request: BalanceRequest, terms: Terms, problem: Problem) -> None:
        assert terms.fixed is not None
        self.fixed, self.problem = terms.fixed, replace(problem, rng=deepcopy(problem.rng))
        sites = problem.centers(terms.others) if request.data.is_matrix else problem.fixed
        super().__init__(request, terms, sites, problem.run)

    def solves(self, terms: Terms) -> bool:
        return self._search(terms) is not None

    def _unbounded_centers(self) -> tuple[Rule, Array] | None:
        if (free := self._search(replace(self.terms, slack=settings.LONGEST))) is None:
            return None
        return self.terms.rule(np.append(self.fixed, free)), self.problem.centers(free)

    def _search(self, terms: Terms) -> Array | None:
        """The free centres that the call finds on other terms, from the same seed; None if it refuses."""
        if self.request.bounds is None:
            terms = replace(terms, bounds=even_loads(terms.groups, terms.k))
        try:
            openings = Openings.of(terms, self.request.assigner(terms, self.run, lambda _: []))
        except ConstraintError:
            return None
        problem = replace(self.problem, k=terms.k, rng=deepcopy(self.problem.rng))
        free, outcome = balanced_centers(problem, openings, lambda _: None)
        return None if outcome.assignment is None else free

    def refusal(self, free: Array | None, proved: bool) -> ConstraintError:
        """Why the search ended with no assignment, at the centres `free` or with none."""
        terms, most_k = self.terms, self.request.most_clusters(self.terms)
        if free is None or not self.request.data.is_matrix:
            return unmet(terms, self.run, most_k, self.advice, proved)
        everywhere = Distances.between(self.request.served, self.sites, self.run, hold=False)
        if error := self._unreached(everywhere, "any candidate"):
            return error
        rule, centers = terms.rule(np.append(self.fixed, free)), self.problem.centers(free)
        distances = self._distances(rule, centers)
        if distances.nearest.max() == np.inf and (unbounded := self._unbounded_centers()):
            rule, centers = unbounded  # k centres can reach everyone, so the bounds are the cause
            distances = self._distances(rule, centers)
        if len(lost := np.flatnonzero(distances.nearest == np.inf)):
            whom = f"any of the best {counted(terms.k, 'centre')} found"
            cause, by_slack = cannot_reach(terms.point_ids, lost, whom), []
            ks = [enough := terms.k + self._sites_to_reach(lost), *_more_than(enough)]
        else:
            cause = f"with the best centres found, {self._cause(rule, distances, self._ids(centers))}"
            ks, by_slack = _more_than(terms.k), self._slacks(rule, distances)
        if certain := self._cause_with_all_open(everywhere):
            cause, proved, ks = certain, True, []
        by_k = [Change.of_k(terms, k) for k in sorted({min(k, most_k, rule.n) for k in ks} - {terms.k})]
        changes = [*self._first_solved(by_k), *self._first_solved(by_slack), FINITE]
        return refusal(terms, cause, changes, proved, WITHIN_REACH)

    def _ids(self, columns: Indices) -> Ids:
        return Ids(len(columns), self.terms.holders.ids.values[columns])

    def _cause_with_all_open(self, distances: Distances) -> str | None:
        """A cause that holds with every candidate open and no lower loads, and so for any k of them."""
        terms, rule = self.terms, self.terms.rule(self.sites)
        rule = replace(rule, loads=Range(np.zeros_like(rule.loads.lower), rule.loads.upper))
        return heavy_point(terms, rule, distances) or crowded_region(
            terms, rule, distances, self._ids(self.sites), False, self.run
        )

    def _sites_to_reach(self, lost: Indices) -> int:
        """How many candidates reach these points, if each in turn reaches as many as any can."""
        pairs = self.request.served.subset(lost).reachable(self.sites, self.run).tocoo()
        points, sites, count = pairs.row, pairs.col, 0
        while len(points):
            left = ~np.isin(points, points[sites == np.bincount(sites).argmax()])
            points, sites, count = points[left], sites[left], count + 1
        return count


def _more_than(k: int) -> list[int]:
    return [k + math.ceil(share * k) for share in settings.MORE_SITES]
