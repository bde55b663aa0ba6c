"""A call's checked input, and what stands before and after its search: the refusals and the result."""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.assigner import Assigner
from fairk._balance.audit import intersections_note
from fairk._balance.bounds.kinds import Bounds
from fairk._balance.bounds.rule import Rule
from fairk._balance.feasibility.refusal import required_counts
from fairk._core.runtime.control import Run
from fairk._input.data import Data
from fairk._objectives import Objective
from fairk._results import Clustering, ConstraintError, clustering_of, counted
from fairk._types import Array, Floats, Indices


@dataclass(frozen=True)
class BalanceRequest:
    """The checked arguments that `balanced_assign` and `balanced_cluster` share.

    `lowers_core` stands for objective="core". That search starts from the result of the default `objective`.
    """

    data: Data
    bounds: Bounds
    rule: Rule
    objective: Objective
    lowers_core: bool

    def assigner(self, k: int, run: Run, *, chooses_centers: bool) -> Assigner:
        """The Assigner for k clusters, none of which may be empty if the call `chooses_centers`.

        It refuses a request that is too large or cannot be met, before any distance is measured.
        """
        n, types = self.rule.n, len(self.rule.groups.type_sizes)
        by_cells = settings.MOST_CELLS // types
        by_paths = math.isqrt(settings.MOST_PATH_WORK // min(n, settings.SAMPLED_START))
        most_k = min(by_cells, by_paths, settings.MOST_PAIRS // n)
        if k > most_k and not (chooses_centers and k > n):  # too few points have a refusal of their own
            cure = "coarser groups" if most_k == by_cells else "balance parts of the data separately"
            raise ValueError(
                f"{counted(k, 'cluster')} is over the limit of {most_k:,} for {counted(n, 'point')} in "
                f"{counted(types, 'group')} (combinations, for a table); use fewer clusters, or {cure}"
            )
        if chooses_centers:
            most_k = min(most_k, self.data.n_candidates)
        feasible = required_counts(self.bounds, self.rule, k, chooses_centers, run, most_k)
        return Assigner(self.rule, self.rule.for_whole_points(chooses_centers), feasible, run)

    def out_of_reach(self, distances: Floats, proved: bool) -> ConstraintError:
        """The refusal for (k, n) distances whose infinite entries left no balanced assignment."""
        groups, bounds = self.rule.groups, f"{self.bounds!r:.300}"
        types = len(groups.type_sizes)
        tally = groups.tally(
            np.array([np.bincount(groups.types[row < np.inf], None, types) for row in distances])
        )
        center, group = np.unravel_index((tally / groups.sizes).argmin(), tally.shape)
        verdict = f"{bounds} cannot be met" if proved else f"No way was found to meet {bounds}"
        return ConstraintError(
            f"{verdict} with every point at a centre it can reach: X has too many infinite distances. "
            f"For one, centre {center} is within reach of {tally[center, group]:,} of the "
            f"{groups.sizes[group]:,} in {groups.name(int(group))}. "
            "Finite distances in place of inf would work.",
            proved=proved,
        )

    def result(
        self,
        centers: Array,
        indices: Indices | None,
        labels: Indices,
        *,
        bound: float | None = None,
        core: float | None = None,
    ) -> Clustering:
        """The clustering, with the lower `bound` on its cost or else its `core` factor.

        It recounts from the labels, so that no fault in a search can return a result that breaks its bounds.
        """
        rule, distances = self.rule, self.data.assigned(centers, labels)
        tally = rule.groups.tally_of(labels, len(centers))
        misses = rule.misses(tally)
        if misses.max() > rule.slack + rule.tolerance:
            raise RuntimeError(
                f"the search ended {misses.max():.3g} people outside the bounds: a bug in fairk"
            )
        verified = {
            "violation": min(rule.violation(misses), rule.slack),
            "balance": rule.groups.balance(tally),
        }
        if core is not None:
            verified["core"] = core
        if bound is not None:
            cost = self.objective.total(distances)
            if bound > cost * (1 + settings.BOUND_ROUNDING) + sys.float_info.min:
                raise RuntimeError(f"the lower bound, {bound!r}, is over the cost, {cost!r}: a bug in fairk")
            bound = min(bound, cost)  # the two are summed in different orders, so their last bits may differ
        return clustering_of(
            self.data,
            len(centers),
            centers,
            indices,
            (labels, distances),
            assignment_bound=bound,
            verified=verified,
            _notes=intersections_note(rule.groups),
        )
