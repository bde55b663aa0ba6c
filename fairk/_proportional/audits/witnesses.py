"""Centres under audit: each search's answer, with its witness written out."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np

from fairk._core.runtime.control import Run
from fairk._input import checks, chosen
from fairk._input.centers import ids_of, indices_of, read_assignment, read_centers
from fairk._input.data import Data
from fairk._proportional.audits import kernels
from fairk._proportional.audits.means import group_means, has_means
from fairk._proportional.audits.reports import (
    MOST_IN_AUDIT,
    AnywhereAudit,
    Audit,
    CoalitionFigures,
    CoreAudit,
    DiscrepancyAudit,
    IndividualAudit,
    JRAudit,
    ProportionalAudit,
)
from fairk._results.clustering import cost_of
from fairk._results.service import Service
from fairk._results.wording import noun_for
from fairk._running import ClientRun, risk_taken
from fairk._types import Array, ArrayLike, Floats, Indices


def check_shortfall_size(k: int, centers: int) -> None:
    if k > kernels.MOST_QUOTAS or centers > kernels.MOST_CENTERS:
        raise ValueError(
            f"the shortfall is limited to k = {kernels.MOST_QUOTAS:,} and {kernels.MOST_CENTERS:,} centres, "
            f"not k = {k:,} and {centers:,}; justified representation has no such limit"
        )


class Auditor:
    """Checks centres, k and any labels against some data, and runs the audits of them.

    `distances` holds each point's D: the distance to the centre that its label names, or else to the nearest.
    """

    def __init__(self, data: Data, centers: ArrayLike, k: int, labels: ArrayLike | None, run: Run) -> None:
        self.data, self.k, self.run = data, checks.whole_number(k, "k"), run
        self.centers = read_centers(data, centers, "centers")
        self._given = centers
        self._reported_sets, self._candidates_are_means = 0, False
        self._goes_to_nearest = labels is None
        if labels is None:
            # The searches will need the index, and in few dimensions it speeds up `nearest`.
            if not (isinstance(run, ClientRun) or has_means(data)):
                data.index(run)
            self.labels, self.distances = data.nearest(self.centers.values, run)
            return
        self.labels = read_assignment(data, labels, len(self.centers.values))
        self.distances = data.assigned(self.centers.values, self.labels)

    def proportional(self) -> ProportionalAudit:
        centers = self.centers.values
        check_shortfall_size(self.k, len(centers))
        found = kernels.largest_shortfall(self.data, self.k, centers, self.run)
        if found is None:
            nobody = np.empty(0, np.int64)
            return ProportionalAudit(True, 0, None, None, None, None, None, nobody, **self._context())
        shortfall, candidate, radius, received, members = found
        there = kernels.distances_to(self.data, candidate, self.run)
        figures = self._figures(candidate, there, members)
        inside = None
        if self.data.has_point_distances:
            site = self.data.centers_at(np.array([candidate]))
            inside = int(kernels.are_inside(self.data, centers, site, radius).sum())
        return ProportionalAudit(
            False,
            shortfall,
            received + shortfall,
            received,
            inside,
            candidate,
            radius,
            members,
            figures,
            **self._context(),
        )

    def discrepancy(self) -> DiscrepancyAudit:
        self._check_point_distances("the discrepancy needs distances between candidates")
        if self.k > kernels.MOST_QUOTAS:
            raise ValueError(f"the discrepancy is limited to k = {kernels.MOST_QUOTAS:,}, not k = {self.k:,}")
        found = kernels.largest_discrepancy(self.data, self.k, self.centers.values, self.run)
        if found is None:
            nobody = np.empty(0, np.int64)
            return DiscrepancyAudit(0, None, None, None, None, nobody, **self._context())
        lacking, candidate, radius, inside = found
        there = kernels.distances_to(self.data, candidate, self.run)
        members = kernels.ball_members(self.data, there, radius)
        figures = self._figures(candidate, there, members)
        return DiscrepancyAudit(
            lacking,
            inside + lacking,
            inside,
            candidate,
            radius,
            members,
            figures,
            **self._context(),
        )

    def core(self) -> CoreAudit:
        alpha, candidate = kernels.core_factor(self.data, self.k, self.distances, self.run)
        if candidate is None:
            return CoreAudit(alpha, None, np.empty(0, np.int64), **self._context())
        there = kernels.distances_to(self.data, candidate, self.run)
        members = kernels.core_members(self.data, self.distances, there, alpha)
        figures = self._figures(candidate, there, members)
        return CoreAudit(alpha, candidate, members, figures, **self._context())

    def jr(self) -> JRAudit:
        violation = kernels.jr_violation(self.data, self.k, self.distances, self.run)
        if violation is None:
            return JRAudit(True, None, None, np.empty(0, np.int64), **self._context())
        candidate, radius = violation
        there = kernels.distances_to(self.data, candidate, self.run)
        members = kernels.jr_members(self.data, self.distances, there, radius)
        figures = self._figures(candidate, there, members)
        return JRAudit(False, candidate, radius, members, figures, **self._context())

    def individual(self) -> IndividualAudit:
        self._check_point_distances("the individual factor needs distances between points")
        alpha, point, radius = kernels.individual_factor(self.data, self.k, self.distances, self.run)
        distance = float(self.distances[point])
        point_id = self.data.point_ids.at(point)
        return IndividualAudit(alpha, point, radius, distance, point_id, **self._context())

    def anywhere(self) -> AnywhereAudit:
        """The audits against groups' means. They are so few that a Dask cluster would only slow this down."""
        other, data = copy(self), self.data
        other.run = Run(1, self.run.show) if isinstance(self.run, ClientRun) else self.run
        means = group_means(data, self.k, self.distances, other.run)
        other.data = data.with_candidates(means)
        other._reported_sets, other._candidates_are_means = other.run.sample_sets, True
        proportional = other._proportional_within_limits()
        return AnywhereAudit(means, proportional, other.core(), other.jr(), **self._context())

    def everything(self, advance: Callable[[], None]) -> Audit:
        """All the audits. `advance` is called between one and the next."""
        # This has an index of its own, so it goes first, and the two are not in memory together.
        anywhere = self.anywhere() if has_means(self.data) else None
        proportional = self._proportional_within_limits()
        advance()
        discrepancy = self.discrepancy() if kernels.has_cheap_discrepancy(self.data, self.k) else None
        advance()
        core = self.core()
        advance()
        jr = self._jr_given(proportional)
        advance()
        individual = self.individual() if self.data.has_point_distances else None
        cost, self._reported_sets = cost_of(self.data, self.distances), 0
        service = Service(self.labels, self.distances, self.data.given_weights, len(self.centers.values))
        ids, context = self._center_ids(), self._context()
        return Audit(proportional, discrepancy, core, jr, individual, anywhere, cost, service, ids, **context)

    def _center_ids(self) -> Array | None:
        """Those of the result that the centres came from; or else their candidates', or their own."""
        data, centers = self.data, self.centers
        if (names := chosen.names_of(self._given)) is not None:
            return names
        has_ids = data.is_matrix or centers.ids is not None or not data.candidate_ids.are_positions
        return ids_of(data, indices_of(data, centers), centers.ids) if has_ids else None

    def _jr_given(self, proportional: ProportionalAudit | None) -> JRAudit:
        """A shortfall of 0 implies JR for the nearest centres, at the same risk, which saves a search."""
        if proportional is None or not proportional.satisfied or not self._goes_to_nearest:
            return self.jr()
        context: dict[str, Any] = self._context() | {"risk": proportional.risk}
        return JRAudit(True, None, None, np.empty(0, np.int64), **context)

    def _proportional_within_limits(self) -> ProportionalAudit | None:
        return self.proportional() if max(self.k, len(self.centers.values)) <= MOST_IN_AUDIT else None

    def _check_point_distances(self, need: str) -> None:
        if not self.data.has_point_distances:
            raise ValueError(
                f"{need}, so a precomputed X must be square with a zero diagonal; "
                f"this one, of shape {self.data.points.shape}, is not"
            )

    def _context(self) -> dict[str, Any]:
        """The fields that every report has, for that of the search which has just ended."""
        risk, self._reported_sets = risk_taken(self.run, self._reported_sets), self.run.sample_sets
        return {
            "k": self.k,
            "risk": risk,
            "_unit": self.data.layout.unit,
            "_notes": self.centers.notes,
        }

    def _figures(self, candidate: int, there: Floats, members: Indices) -> CoalitionFigures:
        """The figures of a coalition, given each point's distance to the candidate."""
        weights, total, share = self.data.given_weights, None, len(members) / self.data.n_points
        if weights is not None:
            largest = float(weights.max())
            scaled = weights / largest
            weights, share = scaled[members], float(scaled[members].sum() / scaled.sum())
            total = float(weights.sum()) * largest
        medians = [
            float(np.quantile(values[members], 0.5, weights=weights, method="inverted_cdf"))
            for values in (self.distances, there)
        ]
        places = self.data.candidates
        site = None if places is None else places[candidate].astype(np.float64)
        return CoalitionFigures(
            share=share,
            weight=total,
            noun=noun_for(self.data.given_weights),
            now=medians[0],
            there=medians[1],
            site=site,
            latitude=self.data.layout.latitude,
            site_id=self.data.candidate_ids.at(candidate),
            point_ids=self.data.point_ids,
            is_mean=self._candidates_are_means,
        )
