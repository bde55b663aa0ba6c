"""The `ConstraintError` of each call, in words."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairk._balance.assignment.distances import Distances
from fairk._balance.bounds.groups import HEAD_COUNTS_POINTER
from fairk._balance.bounds.rule import Range, Rule
from fairk._balance.bounds.terms import Terms, described
from fairk._balance.refusal import cures
from fairk._balance.refusal.causes import cause_of, lowest_loads, too_few_for_any
from fairk._balance.refusal.reach import cannot_reach, crowded_centers, heavy_point, scarce_group
from fairk._balance.request import BalanceRequest
from fairk._core.runtime.control import Run
from fairk._input.ids import Ids
from fairk._results.clustering import ConstraintError
from fairk._results.wording import counted
from fairk._types import Array

WITHIN_REACH = " with every point at a centre that it can reach"


def is_ruled_out(terms: Terms) -> bool:
    """Whether counting proves that no centres can meet the terms, whichever candidates they are."""
    if terms.chooses_centers and terms.k > len(terms.groups.people):
        return True
    rule = terms.rule()
    if terms.fixed is not None and terms.is_by_center:
        if too_few_for_any(terms):
            return True
        lower, pinned = lowest_loads(terms), len(terms.fixed)
        lower[pinned:] = lower[
            pinned : pinned + 1
        ]  # the roomiest candidates, with the least of the lower loads
        rule = replace(rule, loads=Range(lower, rule.loads.upper))
    return not rule.for_solvers().for_whole_points(terms.chooses_centers).is_plausible(terms.k)


@dataclass(frozen=True)
class Refusal:
    """Why a call has no answer.

    `sites` are all the centres that it could use. `first_centers` gives those that it tries first.
    """

    request: BalanceRequest
    terms: Terms
    sites: Array
    first_centers: Callable[[], Array]
    run: Run

    def error(self, proved: bool, is_by_reach: bool = False) -> ConstraintError:
        """`is_by_reach` says that, but for any unreachable pairs, the bounds are not proved impossible."""
        terms, people, where = self.terms, self.terms.groups.people, ""
        if terms.chooses_centers and terms.k > len(people):
            cause = f"X has only {counted(len(people), 'point')}" + " of positive weight" * (
                people.masses is not None
            )
            changes = [] if self._has_gaps else cures.other_k(terms, self.request.most_clusters(terms))
        elif is_by_reach and self._has_gaps:
            (cause, is_certain), changes, where = self._cause_by_reach(), self._cures(), WITHIN_REACH
            proved |= is_certain
        else:
            cause, changes = cause_of(terms, terms.rule(), cures.even_tally(terms), proved), self._cures()
        asked = described(terms.bounds) + (f" with slack={terms.slack:g}" if terms.slack else "")
        verdict = f"{asked} cannot be met" if proved else f"No way was found to meet {asked}"
        advice = f" It can be met with {', or with '.join(changes)}." if changes else ""
        advice += f" {HEAD_COUNTS_POINTER}." if terms.groups.could_be_counts else ""
        return ConstraintError(
            f"{verdict} in {counted(terms.k, 'cluster')}{where}: {cause}.{advice}", proved=proved
        )

    @cached_property
    def _everywhere(self) -> Distances:
        return Distances.between(self.request.served, self.sites, self.run, hold=False)

    @cached_property
    def _has_gaps(self) -> bool:
        """Whether some pair is out of reach."""
        return self.request.data.is_matrix and any(
            block.max() == np.inf for _, block in self._everywhere.blocks()
        )

    @cached_property
    def _first(self) -> tuple[Array, Rule]:
        """The first centres, which are columns of a matrix, and the rule with their loads."""
        centers = self.first_centers()
        return centers, self.terms.rule(centers if self.terms.chooses_centers else None)

    def _cures(self) -> list[str]:
        terms = self.terms
        partial = cures.leaving_out(self.request.partial_terms(terms))
        if self._has_gaps:
            centers, rule = self._first
            return [*cures.nearest_slack(terms, rule, self.request.served.labels(centers, self.run)), partial]
        found = [*cures.other_k(terms, self.request.most_clusters(terms)), *cures.even_slack(terms)]
        is_short_of_room = not terms.rule().bounds_groups and not partial.startswith("slack")
        return [*found, partial] if is_short_of_room or not found else found

    def _cause_by_reach(self) -> tuple[str, bool]:
        """What the unreachable pairs stand in the way of, and whether that holds for any of the sites."""
        terms, whom = self.terms, "any candidate" if self.terms.chooses_centers else "any centre"
        if len(lost := np.flatnonzero(self._everywhere.nearest == np.inf)):
            return cannot_reach(terms.point_ids, lost, whom), True
        centers, rule = self._first
        distances = Distances.between(self.request.served, centers, self.run, hold=False)
        if not terms.chooses_centers:
            return self._cause_at(rule, distances, terms.holders.ids), False
        every = terms.rule(self.sites)
        every = replace(every, loads=Range(np.zeros_like(every.loads.lower), every.loads.upper))
        if cause := heavy_point(terms, every, self._everywhere) or crowded_centers(
            terms, every, self._everywhere, self._ids(self.sites), False, self.run
        ):
            return cause, True  # it holds with every candidate open and no lower loads
        if len(lost := np.flatnonzero(distances.nearest == np.inf)):
            return cannot_reach(
                terms.point_ids, lost, f"any of the best {counted(terms.k, 'centre')} found"
            ), False
        return f"with the best centres found, {self._cause_at(rule, distances, self._ids(centers))}", False

    def _cause_at(self, rule: Rule, distances: Distances, centers: Ids) -> str:
        """Why these centres leave no way, though all points reach one."""
        terms = self.terms
        return (
            heavy_point(terms, rule, distances)
            or crowded_centers(terms, rule, distances, centers, terms.chooses_centers, self.run)
            or scarce_group(rule, distances, centers)
        )

    def _ids(self, columns: Array) -> Ids:
        return Ids(len(columns), self.terms.holders.ids.values[columns])
