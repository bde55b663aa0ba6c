"""Separation for the shortfall: sets that deserve more centres than they receive, found by flows.

Flows on a small sample propose a site, and the centres that a set near it would have to make do with. Given
those, the rest is JR's question with those centres left out, and a far larger sample answers it.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from fairk._core.repair.separation import coalition_weights
from fairk._core.repair.sweep import Flows
from fairk._objectives.problem import first_of_each
from fairk._objectives.sample import Sample
from fairk._objectives.sampling import least_of_each, smallest
from fairk._objectives.solution import Solution
from fairk._proportional.search import settings
from fairk._proportional.search.cuts import LARGEST, ShortSet, worst_radius
from fairk._types import Array, Floats, Indices


class ShortSets:
    """The sets that these centres leave more than `least` quotas short.

    The flows run on the sample `rough`, and sets are of `fine`, which may be the same. Both weigh in quotas.
    """

    def __init__(self, rough: Sample, fine: Sample, found: Solution, least: float) -> None:
        problem = self.problem = rough.problem
        self.rough, self.fine, self.found, self.least = rough, fine, found, least
        self.suspect = least - settings.FLOW_TOLERANCE  # what a flow must leave over, to be looked into
        table = rough.table(found.centers)
        self.flows = Flows(rough.weights, table, problem.run)
        self.routing_radii = self.flows.routing_radii(self._trial_radii(table))

    def likeliest(self, sites: Indices, count: int) -> Indices:
        """Up to `count` of these sites that the routing radii do not clear, spread over the clusters."""
        problem, sample, sites = self.problem, self.rough, self._unoccupied(sites)
        if not len(sites):
            return sites
        nearer = np.nextafter(self.routing_radii, 0)
        limits = problem.data.geometry.raw_limits(nearer) * (self.routing_radii > 0)
        weights, closest = coalition_weights(
            sample.strips, sample.weights, limits, problem.free_sites(sites), True, self.suspect, problem.run
        )
        uncleared = np.flatnonzero(weights > self.suspect)
        clusters = self.found.labels[sample.rows[closest[uncleared]]]
        luck = problem.rng.random(len(clusters))  # the bound is too loose to pick the same sites by each time
        order = np.lexsort((-(weights[uncleared] - self.suspect) * luck, clusters))
        turns = np.arange(len(order)) - np.searchsorted(clusters[order], clusters[order])
        return sites[uncleared[order[smallest(turns + luck, count)]]]

    def at(self, sites: Indices, each: int, most: int) -> Iterator[ShortSet]:
        """Up to `most` sets round these sites: the `each` shortest of a cluster and an octave of radii."""
        sample, sites = self.rough, self._unoccupied(sites)
        if not len(sites):
            return
        there = sample.table(self.problem.data.centers_at(sites))
        positions, radii, unrouted, overfull = self.flows.sweep(
            there, self.routing_radii, self._widest(), self.suspect, settings.SWEEP_GROWTH
        )
        if not len(positions):
            return
        clusters = self.found.labels[sample.rows[there.argmin(axis=1)]][positions]
        kinds = np.unique(np.column_stack([clusters, np.frexp(radii)[1]]), axis=0, return_inverse=True)[1]
        balls = self.problem.rng.permutation(least_of_each(kinds.ravel(), -unrouted, each))
        for ball in balls[np.argsort(unrouted[balls] <= self.least, kind="stable")[:most]]:
            short = self._shortest(int(sites[positions[ball]]), float(radii[ball]), overfull[ball])
            if short.lack > self.least:
                yield short

    def _shortest(self, site: int, about: float, is_shared: Array) -> ShortSet:
        """The heaviest set round a site, up to about this radius, that has only the centres in a mask."""
        fine = self.fine
        there = fine.table(self.problem.data.centers_at(np.array([site])))[0]
        inside = np.flatnonzero(there <= min(about * settings.RADIUS_TOLERANCE, LARGEST))
        table, there = self._fine_table.take(inside, axis=1), there[inside]
        to_others = table[~is_shared].min(axis=0, initial=np.inf)
        radius = worst_radius(fine.weights[inside], there, to_others)
        is_member = (there <= radius) & (radius < to_others)
        received = int(((table[is_shared] <= radius) & is_member).any(axis=1).sum())
        return ShortSet(site, radius, fine.rows[inside[is_member]], fine.weights[inside[is_member]], received)

    @cached_property
    def _fine_table(self) -> Floats:
        return self.fine.table(self.found.centers)

    def _trial_radii(self, table: Floats) -> Floats:
        """Radii at which the edges have grown by a constant factor."""
        lengths = np.sort(table[:, :: 1 + table.size // settings.RADII_SAMPLE], axis=None)
        lengths = np.append(0, lengths[lengths < np.inf])
        ranks = np.geomspace(1, 4 * self.problem.k, settings.ROUTING_STEPS) / (4 * self.problem.k)
        return np.unique(np.append(0, lengths[(ranks * (len(lengths) - 1)).astype(np.int64)]))

    def _widest(self) -> float:
        """The radius past which too little weight is unrouted for any set to be short."""
        order = np.argsort(-self.routing_radii, kind="stable")
        last = int(np.searchsorted(np.cumsum(self.rough.weights[order]), self.suspect))
        return min(float(self.routing_radii[order[min(last, len(order) - 1)]]), LARGEST)

    def _unoccupied(self, sites: Indices) -> Indices:
        """One site for each place on which no centre stands."""
        centers = self.problem.data.sites(self.found.centers)
        kept = first_of_each(np.concatenate([centers, self.problem.free_sites(sites)])) - len(centers)
        return sites[kept[kept >= 0]]
