"""Separation for the shortfall: sets that deserve more centres than they receive, found by flows."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from fairk._core.repair.separation import coalition_weights
from fairk._core.repair.sweep import Flows
from fairk._objectives.problem import first_of_each
from fairk._objectives.sample import Sample
from fairk._objectives.sampling import least_of_each, smallest
from fairk._objectives.solution import Solution
from fairk._proportional.search import settings
from fairk._proportional.search.cuts import LARGEST, ShortSet
from fairk._types import Array, Floats, Indices


class ShortSets:
    """The sets of a sample (weighed in quotas) that these centres leave more than `least` quotas short."""

    def __init__(self, sample: Sample, found: Solution, least: float) -> None:
        problem = self.problem = sample.problem
        self.sample, self.found, self.least = sample, found, least
        self.table = sample.table(found.centers)
        self.flows = Flows(sample.weights, self.table, problem.run)
        self.routing_radii = self.flows.routing_radii(self._trial_radii())

    def likeliest(self, sites: Indices, count: int) -> Indices:
        """Up to `count` of these sites that the routing radii do not clear, spread over the clusters."""
        problem, sample, sites = self.problem, self.sample, self._unoccupied(sites)
        if not len(sites):
            return sites
        nearer = np.nextafter(self.routing_radii, 0)
        limits = problem.data.geometry.raw_limits(nearer) * (self.routing_radii > 0)
        weights, closest = coalition_weights(
            sample.strips, sample.weights, limits, self._vectors(sites), True, self.least, problem.run
        )
        open_to_doubt = np.flatnonzero(weights > self.least)
        clusters = self.found.labels[sample.rows[closest[open_to_doubt]]]
        luck = problem.rng.random(len(clusters))  # the bound is too loose to pick the same sites by each time
        order = np.lexsort((-(weights[open_to_doubt] - self.least) * luck, clusters))
        turns = np.arange(len(order)) - np.searchsorted(clusters[order], clusters[order])
        return sites[open_to_doubt[order[smallest(turns + luck, count)]]]

    def at(self, sites: Indices, each: int, most: int) -> Iterator[ShortSet]:
        """Up to `most` sets round these sites: the `each` shortest of a cluster and an octave of radii."""
        sample, sites = self.sample, self._unoccupied(sites)
        if not len(sites):
            return
        there = sample.table(self.problem.data.centers_at(sites))
        positions, radii, unrouted, overfull = self.flows.sweep(
            there, self.routing_radii, self._widest(), self.least, settings.SWEEP_GRAIN
        )
        if not len(positions):
            return
        clusters = self.found.labels[sample.rows[there.argmin(axis=1)]][positions]
        kinds = np.unique(np.column_stack([clusters, np.frexp(radii)[1]]), axis=0, return_inverse=True)[1]
        balls = least_of_each(kinds.ravel(), -unrouted, each)
        for ball in np.sort(self.problem.rng.permutation(balls)[:most]):
            radius, site = float(radii[ball]), positions[ball]
            inside = np.flatnonzero(there[site] <= radius)
            near = self.table[:, inside] <= radius
            is_member = ~near[~overfull[ball]].any(axis=0)
            received, members = int(near[:, is_member].any(axis=1).sum()), inside[is_member]
            yield ShortSet(int(sites[site]), radius, sample.rows[members], sample.weights[members], received)

    def _trial_radii(self) -> Floats:
        """Radii at which the edges have grown by a constant factor."""
        lengths = np.sort(self.table[:, :: 1 + self.table.size // settings.RADII_SAMPLE], axis=None)
        lengths = np.append(0, lengths[lengths < np.inf])
        ranks = np.geomspace(1, 4 * self.problem.k, settings.ROUTING_STEPS) / (4 * self.problem.k)
        return np.unique(np.append(0, lengths[(ranks * (len(lengths) - 1)).astype(np.int64)]))

    def _widest(self) -> float:
        """The radius past which too little weight is unrouted for any set to be short."""
        order = np.argsort(-self.routing_radii, kind="stable")
        last = int(np.searchsorted(np.cumsum(self.sample.weights[order]), self.least))
        return min(float(self.routing_radii[order[min(last, len(order) - 1)]]), LARGEST)

    def _vectors(self, sites: Indices) -> Array:
        return self.problem.sites(sites)[self.problem.pinned :]

    def _unoccupied(self, sites: Indices) -> Indices:
        """One site for each place on which no centre stands."""
        centers = self.problem.data.sites(self.found.centers)
        kept = first_of_each(np.concatenate([centers, self._vectors(sites)])) - len(centers)
        return sites[kept[kept >= 0]]
