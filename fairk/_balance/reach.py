"""Refusals where some pairs are out of reach.

Counting cannot tell then whether a change to the request would work, so each is tried on the distances.
"""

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
from fairk._balance.assignment.relaxation import relax
from fairk._balance.assignment.scaling import typical_distance
from fairk._balance.bounds.rule import Range, Rule
from fairk._balance.bounds.terms import Terms, even_loads
from fairk._balance.feasibility.causes import amount
from fairk._balance.feasibility.loosening import rounded
from fairk._balance.feasibility.refusal import Change, refusal, unmet
from fairk._balance.request import BalanceRequest
from fairk._balance.search.centers import balanced_centers
from fairk._balance.search.openings import Openings
from fairk._core.runtime.control import Run
from fairk._input.ids import Ids
from fairk._objectives import MEDIAN
from fairk._objectives.problem import Problem
from fairk._results import ConstraintError, counted
from fairk._types import Array, Indices

FINITE = "finite distances in place of the infinite ones"
WITHIN_REACH = " with every point at a centre that it can reach"


class Reach(ABC):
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
        return (
            best_assignment(assigner, distances, self.request.objective, bounded=False).assignment is not None
        )

    def _slacks(self, rule: Rule, distances: Distances) -> list[Change]:
        """The least slack found to work for these centres, and then what the nearest of them need."""
        nearest = rule.groups.tally_of(distances.nearest_centers(), distances.k)
        low, ample = self.terms.slack, rounded(float(rule.misses(nearest).max()), True, 2)
        if ample <= low or not self._assigns(rule.with_slack(ample), distances):
            return []
        high = ample
        for _ in range(settings.SLACK_BISECTIONS if distances.k * distances.n <= settings.SLACK_PAIRS else 0):
            middle = rounded((low + high) / 2, True, 2)
            works = middle == high or self._assigns(rule.with_slack(middle), distances)
            low, high = (low, middle) if works else (middle, high)
        return [Change.of_slack(self.terms, slack) for slack in sorted({high, ample})]

    def _cause(self, rule: Rule, distances: Distances, centers: Ids) -> str:
        """Why these centres leave no way, though all points reach one."""
        terms = self.terms
        return (
            _heavy_point(terms, rule, distances)
            or _crowded_region(terms, rule, distances, centers, terms.chooses_centers, self.run)
            or _scarce_group(rule, distances, centers)
        )

    def _unreached(self, distances: Distances, whom: str) -> ConstraintError | None:
        """The refusal of any points that reach none of the sites."""
        if not len(lost := np.flatnonzero(distances.nearest == np.inf)):
            return None
        return ConstraintError(
            f"{_cannot_reach(self.terms.point_ids, lost, whom)}, and balance leaves nobody out. Give such "
            "points a weight of 0, or drop their rows, to balance the rest.",
            proved=True,
        )


class GivenReach(Reach):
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


class ChosenReach(Reach):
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
            cause, by_slack = _cannot_reach(terms.point_ids, lost, whom), []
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
        return _heavy_point(terms, rule, distances) or _crowded_region(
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


def _cannot_reach(ids: Ids, lost: Indices, whom: str) -> str:
    which = f"row {ids.name(lost[0])} of X" if ids.are_positions else f"point {ids.name(lost[0])}"
    others = f" (nor can {ids.names(lost[1:])})" if len(lost) > 1 else ""
    return f"{which} cannot reach {whom}{others}"


def _some(noun: str, ids: Ids, rows: Indices) -> str:
    return f"{noun}{'s' * (len(rows) > 1)} {ids.names(rows)}"


def _heavy_point(terms: Terms, rule: Rule, distances: Distances) -> str | None:
    weights, room = rule.people.weights, np.zeros(rule.n)
    for (_, row), most in zip(distances.rows(), rule.load_range(distances.k).upper, strict=True):
        np.maximum(room, np.where(row < np.inf, most, 0), out=room)
    point = int((weights - room).argmax())
    if weights[point] <= room[point] + rule.tolerance:
        return None
    name = terms.point_ids.name(point)
    holds = f"no centre within its reach holds more than {room[point]:,.10g}"
    return f"point {name} weighs {weights[point]:,.10g}, and {holds}"


def _crowded_region(
    terms: Terms, rule: Rule, distances: Distances, centers: Ids, occupied: bool, run: Run
) -> str | None:
    """Points that can reach too few seats, or centres that too few can reach: the transport's cut."""
    loads = replace(Rule.unbounded(rule.groups), loads=rule.loads, slack=rule.slack)
    assigner = Assigner(loads.for_solvers(), distances.k, occupied, run)
    limits = assigner.whole_limits
    costs, transport = assigner.begin(
        distances, typical_distance(distances), MEDIAN, limits, None, listings=1
    )
    if not relax(costs, limits, transport).impossible:
        return None
    cut, (lower, upper) = transport.cut, limits.load_range.times(loads.unit)
    inside, region = np.flatnonzero(cut[transport.labels]), np.flatnonzero(cut)
    people, where = amount(rule, rule.people.weights[inside].sum()), _some("centre", centers, region)
    if cut.max() > 0:
        return (
            f"{_some('point', terms.point_ids, inside)} ({people} in all) can reach only {where}, "
            f"with room for {upper[region].sum():,.10g}"
        )
    return f"{where} must have at least {lower[region].sum():,.10g} in all, with only {people} within reach"


def _scarce_group(rule: Rule, distances: Distances, centers: Ids) -> str:
    """The group that some centre can draw on least, or with one group, that points are kept whole."""
    groups = rule.groups
    if not rule.bounds_groups:
        return "the points, each kept whole, do not fit the centres that they can reach"
    tally = np.vstack([groups.tally_of(np.where(row < np.inf, 0, -1), 1) for _, row in distances.rows()])
    shares = np.divide(tally, groups.sizes, out=np.ones(tally.shape), where=groups.sizes > 0)
    center, group = map(int, np.unravel_index(shares.argmin(), tally.shape))
    return (
        f"centre {centers.name(center)}, for one, is within reach of {tally[center, group]:,.10g} of the "
        f"{groups.sizes[group]:,.10g} in {groups.name(group)}"
    )
