"""A call's checked input, and what stands before and after its search: the limits and the result."""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.assigner import Assigner
from fairk._balance.audit import intersections_note
from fairk._balance.bounds.groups import HEAD_COUNTS_POINTER, Groups
from fairk._balance.bounds.load import Holders, Load
from fairk._balance.bounds.rule import Rule
from fairk._balance.bounds.terms import Bound, Terms, even_loads
from fairk._core.runtime.control import Run
from fairk._input.centers import Centers
from fairk._input.data import Data
from fairk._objectives.objective import Objective
from fairk._results.clustering import Clustering, clustering_of, cost_of
from fairk._results.wording import counted, noun_for, number, percent
from fairk._types import Array, Floats, Indices


def points_of(data: Data, rows: Indices) -> Data:
    """Some points, with their ids and all the candidates."""
    if len(rows) == data.n_points:
        return data
    ids = data.point_ids.values[rows], data.candidate_ids.given
    return Data(data.layout, data.subset(rows).points, data.candidates, data.weights[rows], ids=ids)


@dataclass(frozen=True)
class BalanceRequest:
    """The checked arguments that `balanced_assign` and `balanced_cluster` share.

    Points of zero weight take no part in the search, which sees only `served`. `bounds` are None if they are
    to be even loads. `lowers_core` stands for objective="core"; that search starts from the default
    `objective`'s result.
    """

    data: Data
    groups: Groups
    bounds: tuple[Bound, ...] | None
    slack: float
    objective: Objective
    lowers_core: bool
    partial: bool

    @cached_property
    def rows(self) -> Indices:
        """The points of positive weight."""
        return np.flatnonzero(self.groups.people.weights)

    @cached_property
    def served(self) -> Data:
        """Those points, with all the candidates."""
        return points_of(self.data, self.rows)

    def terms(self, holders: Holders, fixed: Indices | None = None) -> Terms:
        groups = self.groups if self.groups.people.masses is None else self.groups.peopled(self.rows)
        bounds = self.bounds or even_loads(self.groups, min(holders.k, int(settings.HUGE_COUNT)))
        own = 0 if fixed is None else holders.ids.count - self.data.n_candidates
        return Terms(bounds, groups, self.served.point_ids, holders, self.slack, fixed, own)

    def partial_terms(self, terms: Terms) -> Terms:
        """The terms for some of the people. Even loads are of everyone, so they lose their lower side."""
        if self.bounds is not None:
            return terms
        (even,) = terms.bounds
        assert isinstance(even, Load)
        return replace(terms, bounds=(Load(upper=even.upper),))

    def most_clusters(self, terms: Terms) -> int:
        """The largest k that may be asked for. It refuses the terms' own if that is over it."""
        rule, k = terms.rule_of_all(), terms.k
        n, types, cure = rule.n, len(rule.groups.of_type), "balance parts of the data separately"
        within = ""
        if rule.for_solvers().bounds_groups:
            by_cells = settings.MOST_CELLS // types
            by_paths = math.isqrt(settings.MOST_PATH_WORK // min(n, settings.SAMPLED_START))
            most = min(by_cells, by_paths, settings.MOST_PAIRS // n)
            within = f" in {counted(types, 'group')} (combinations, for a table)"
            cure = "coarser groups" if most == by_cells else cure
        else:
            most = min(settings.MOST_LISTED_CLUSTERS, settings.MOST_LISTED_PAIRS // n)
        if k > most and not (terms.chooses_centers and k > n):  # too few points have a refusal of their own
            pointer = f". {HEAD_COUNTS_POINTER}" if rule.groups.could_be_counts else ""
            raise ValueError(
                f"{counted(k, 'cluster')} is over the limit of {most:,} for {counted(n, 'point')}{within}; "
                f"use fewer clusters, or {cure}{pointer}"
            )
        return most if terms.fixed is None else min(most, len(terms.fixed) + len(terms.others))

    def assigner(self, terms: Terms, run: Run) -> Assigner:
        return Assigner(terms.rule().for_solvers(), terms.k, terms.chooses_centers, run)

    def result(
        self,
        rule: Rule,
        centers: Array,
        opened: Indices | None,
        served_labels: Indices,
        run: Run,
        *,
        fixed: Centers | None = None,
        bound: float | None = None,
        core: float | None = None,
    ) -> Clustering:
        """The clustering, with a lower `bound` on its cost or else its `core` factor.

        It recounts from the labels, so that no fault in a search can return a result that breaks its bounds.
        `opened` and `fixed` are as for `clustering_of`. A point of zero weight goes to its nearest centre.
        The bound leaves out any point that is labelled -1.
        """
        data, labels, is_in = self.data, served_labels, served_labels >= 0
        distances = self.served.assigned(centers, np.maximum(labels, 0))
        distances[~is_in] = np.inf
        tally = rule.groups.tally_of(labels, len(centers))
        misses = rule.misses(tally)
        if misses.max() > rule.slack + 2 * rule.tolerance:
            raise RuntimeError(
                f"the search ended {misses.max():.3g} people outside the bounds: a bug in fairk"
            )
        verified = {
            "violation": min(rule.violation(misses), rule.slack),
            "balance": rule.groups.balance(tally),
        }
        if core is not None:
            verified["core"] = core
        notes: tuple[str, ...] = ()
        has_loads = self.bounds is None or any(isinstance(each, Load) for each in self.bounds)
        by_choice = _nearest_note(self.served, centers, distances, run) if has_loads else ()
        if len(labels) < data.n_points:
            labels, everyone = data.nearest(centers, run)
            labels[self.rows], everyone[self.rows] = served_labels, distances
            distances = everyone
        if bound is not None:
            cost = getattr(cost_of(data, np.where(labels >= 0, distances, 0)), self.objective.name)
            if bound > cost * (1 + settings.BOUND_ROUNDING) + sys.float_info.min:
                raise RuntimeError(f"the lower bound, {bound!r}, is over the cost, {cost!r}: a bug in fairk")
            bound = min(bound, cost)  # the two are summed in different orders, so their last bits may differ
            notes = (_gap_note(cost, bound, bool(is_in.all())),)
        return clustering_of(
            data,
            len(centers),
            centers,
            opened,
            (labels, distances),
            fixed=fixed,
            assignment_bound=bound,
            verified=verified,
            _bounds_groups=rule.bounds_groups,
            _notes=notes + by_choice + intersections_note(rule.groups),
        )


def _gap_note(cost: float, bound: float, serves_all: bool) -> str:
    """How far the cost is over its lower bound."""
    if cost <= bound * (1 + settings.EXACT_GAP):
        gap = "0%"
    elif cost < bound * (1 + settings.FINE_GAP):  # it would print with an exponent
        gap = f"under {settings.FINE_GAP:.4%}"
    else:
        gap = f"{number(100 * (cost / bound - 1))}%" if bound else number(cost)
    if serves_all:
        return f"The gap from that bound to the cost is {gap}."
    return (
        f"That bound is for those who are served, and the gap to their cost, {number(cost)}, is {gap}. "
        "The rest are labelled -1."
    )


def _nearest_note(data: Data, centers: Array, distances: Floats, run: Run) -> tuple[str, ...]:
    """What the loads would be if people chose for themselves, and how many are served farther away."""
    labels, nearest = data.nearest(centers, run)
    busiest = np.bincount(labels + 1, data.given_weights, 2)[1:].max()
    passing = data.weights[(distances > nearest) & (distances < np.inf)].sum() / data.weights.sum()
    noun = noun_for(data.given_weights)
    return (
        f"{percent(passing)} of the {noun} are sent past their nearest centre. If everyone chose the "
        f"nearest, the busiest would serve {number(busiest)}.",
    )
