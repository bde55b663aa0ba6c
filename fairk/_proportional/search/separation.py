"""Separation: look for violations where they are likely, at a fraction of an audit's cost.

An audit names one violation. Separation finds many at once, and the constraints make cuts of them. It works
on a sample and tries only some sites, so it may be wrong: only the audits decide.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairk._core.repair.coalitions import coalition_weights
from fairk._core.repair.sweep import Flows
from fairk._objectives.places import first_of_each, places_of
from fairk._objectives.problem import Problem
from fairk._objectives.sample import Sample
from fairk._objectives.sampling import draw, least_of_each, smallest
from fairk._objectives.settings import SWAP_SAMPLE
from fairk._objectives.swap_search import SwapSearch
from fairk._proportional.audits.kernels import distances_to
from fairk._proportional.radii import radii_among
from fairk._proportional.search import settings
from fairk._proportional.search.cuts import Cut
from fairk._types import Array, Floats, Indices


class View(NamedTuple):
    """A candidate and the centres, as some points see them."""

    site: int
    rows: Indices  # the points
    shares: Floats  # their weights, in quotas
    there: Floats  # their distances to the site
    distances: Floats  # and to the centres
    seconds: Floats  # and to their second nearest, or less


class ShortSet(NamedTuple):
    """Points within a radius of a candidate, with too few centres within that radius of them."""

    site: int
    radius: float
    rows: Indices
    shares: Floats
    lack: float  # in quotas: the weight of theirs that the centres cannot take


class Separator:
    """What separation needs of one problem. Each part is made when it is first used.

    `plain` is the cheapest free centres. With `has_flows` the sample is small enough for the shortfall's.
    """

    def __init__(self, problem: Problem, plain: Array, has_flows: bool) -> None:
        self.problem, self.plain, self.has_flows = problem, plain, has_flows
        self._flow_sites: Array | None = None
        self._depth = 0.0  # the quotas in the widest ball that is worth sweeping

    @cached_property
    def everyone(self) -> Sample:
        """The served points with their shares."""
        return Sample.of_shares(self.problem)

    @cached_property
    def sample(self) -> Sample:
        """The same; or if they are many, a sample that is spread evenly in space.

        A sample weighs a little under k, since all of it is not everyone: the rest may lie farther out.
        """
        k = self.problem.k
        for_flows = min(settings.FLOW_SAMPLE.at(k), settings.FLOW_PAIRS // k)
        sample = self.everyone.spread(for_flows if self.has_flows else settings.COALITION_SAMPLE.at(k))
        if len(sample.rows) < len(self.everyone.rows):
            sample.weights *= 1 - 0.5 / len(sample.rows)
        return sample

    @cached_property
    def coreset(self) -> Sample:
        """The points on which moves judge cost."""
        return Sample.around(self.problem, self.plain, SWAP_SAMPLE.at(self.problem.k))

    def large(self, total: float = 1) -> float:
        """The lack, in quotas, from which a set of this weight may be a centre short.

        It is under 1 by what separation may overlook: a sample's error, and the balls between two flows.
        """
        error = settings.SWEEP_ERROR * max(total - 2, 0)
        if len(self.sample.rows) < len(self.everyone.rows):
            error += settings.SAMPLE_ERROR * math.sqrt(total)
        outside = max(self.problem.k - total, 0)
        return settings.NOT_LARGE - min(error, settings.MOST_ERROR, settings.OUTSIDE_SHARE * outside)

    def cut(
        self, site: int, rows: Indices, shares: Floats, reaches: Floats, lack: float, spare: float = 0
    ) -> Cut:
        """The cut on a set that now lacks so many quotas, and may lack `spare` whole ones.

        A set that is too long to keep, as an audit's may be, is thinned evenly in space. Its need then
        includes the error, so that it stays broken.
        """
        total = float(shares.sum())
        allowed, error = spare + settings.NOT_LARGE, settings.NOT_LARGE - self.large(total)
        if len(rows) > (size := len(self.sample.rows)):
            kept = Sample(self.problem, rows, shares).spread((size + 1) // 2)
            allowed, error = allowed - error, 0
            rows, shares, reaches = kept.rows, kept.weights, reaches[np.searchsorted(rows, kept.rows)]
        return Cut(site, rows, shares, reaches, total - allowed, lack - allowed, error=error)

    def coalitions(self, bound: float, free: Array, known: list[Cut], one_radius: bool) -> Iterator[View]:
        """Sites where a large set gains over the bound: in each cluster, the heaviest two.

        With `one_radius` the set must also lie in one ball round the site, with every centre farther from
        each member than its radius.
        """
        problem, sample, least = self.problem, self.sample, self.large()
        sites = np.unique(np.concatenate(self._sites(known, settings.COALITION_SITES.at(problem.k))))
        swaps = SwapSearch(sample, free, free[:0]).swaps
        labels, distances, seconds = swaps.labels(), swaps.distances(), swaps.distances(second=True)
        nearer = distances / bound * (1 - settings.TIED)  # a site that only ties gains nothing
        limits = problem.data.geometry.raw_limits(nearer) * (distances > 0)
        weights, closest = coalition_weights(
            sample.strips_in_order,
            sample.weights,
            limits,
            problem.free_sites(sites),
            one_radius,
            least,
            problem.run,
        )
        heavy = np.flatnonzero(weights > least)
        for site in sites[heavy[least_of_each(labels[closest[heavy]], -weights[heavy], 2)]].tolist():
            there = sample.table(problem.data.centers_at(np.array([site])))[0]
            yield View(site, sample.rows, sample.weights, there, distances, seconds)

    def full_view(self, site: int, distances: Floats) -> View:
        """A site as all the served points see it."""
        rows, there = self.everyone.rows, distances_to(self.problem.data, site, self.problem.run)
        return View(site, rows, self.everyone.weights, there[rows], distances[rows], distances[rows])

    def short_sets(self, bound: float, free: Array, known: list[Cut]) -> list[ShortSet]:
        """Sets that lack over `bound` whole centres.

        The balls round known cuts grow a little past them. Of the other sites, a few have balls of every
        size and many only small ones, so that each size is given the same work. A small sample affords more.
        Wide balls cost most, so the widest halves with each round in which few centres move and no wide set
        is short.
        """
        problem, sample, k, occupied = self.problem, self.sample, self.problem.k, self.problem.sites(free)
        self._depth = max(self._depth / 2, settings.DEPTH_RATIO * self._move_centers(occupied))
        depth = min(max(self._depth, settings.LEAST_DEPTH), k)
        more = math.sqrt(max(1, settings.FLOW_SAMPLE.at(k) / len(sample.rows)))
        earlier = [cut for cut in known[:-1] if cut.need < depth]
        # The last may be an audit's witness, so it is always swept.
        known = known[-1:] + [earlier[cut] for cut in problem.rng.permutation(len(earlier))]
        known_sizes = np.minimum([settings.KNOWN_GROWTH * cut.weights.sum() for cut in known], k)
        known_sizes = known_sizes[np.cumsum(known_sizes + 2) <= more * settings.KNOWN_WORK.at(k)]
        own, beside, others = self._sites(known[: len(known_sizes)], int(more * settings.SWEPT_SITES.at(k)))
        other_sizes = np.minimum(more * settings.SWEEP_DEPTH * k / np.arange(1, len(others) + 1), depth)
        sites, sizes = (
            np.concatenate([own, beside, others]),
            np.concatenate([known_sizes, known_sizes, other_sizes]),
        )
        kept = first_of_each(np.concatenate([occupied, problem.free_sites(sites)])) - len(occupied)
        if not len(kept := kept[kept >= 0]):
            return []
        radii, lacks, members = self._flows.sweep(
            problem.free_sites(sites[kept]),
            np.minimum(sizes[kept] + bound + 2, k),
            bound + self.large(max(k - 1, 1)),
        )
        found = []
        for j in np.flatnonzero(lacks):
            rows, shares = sample.rows[members[j]], sample.weights[members[j]]
            if lacks[j] > bound + self.large(total := float(shares.sum())):
                found.append(ShortSet(int(sites[kept[j]]), float(radii[j]), rows, shares, float(lacks[j])))
            if lacks[j] > bound + settings.NOT_LARGE:
                self._depth = max(self._depth, settings.DEPTH_RATIO * total)
        return found

    def _move_centers(self, sites: Array) -> int:
        """Put the flows' centres on these sites, and return how many have moved."""
        differs = sites != (np.nan if self._flow_sites is None else self._flow_sites)
        if len(moved := np.flatnonzero(differs.reshape(len(sites), -1).any(axis=1))):
            self._flows.move(moved, sites[moved])
        self._flow_sites = sites
        return len(moved)

    @cached_property
    def _flows(self) -> Flows:
        problem = self.problem
        return Flows(
            self.sample.strips_in_order, self.sample.weights, problem.pinned + len(self.plain), problem.run
        )

    def _sites(self, known: list[Cut], count: int) -> tuple[Indices, Indices, Indices]:
        """Candidates to try: the known cuts' own, one beside each of those, and about `count` others."""
        problem, sample = self.problem, self.sample
        own = np.array([cut.site for cut in known], np.int64)
        drawn = problem.rng.permutation(sample.rows[draw(sample.weights, 8 * count, problem.rng)[0]])
        to_drawn = Sample(problem, drawn, np.ones(len(drawn))).table(problem.data.centers_at(own))
        others = [problem.candidates_near(drawn[:count]), problem.some_candidates(count // 4), self.crowded]
        return own, problem.candidates_near(drawn[to_drawn.argmin(axis=1)]), np.concatenate(others)

    @cached_property
    def crowded(self) -> Indices:
        """The candidates nearest to each place that holds a quota by itself: a few more than it is due.

        Such a place can have only one centre, so just those can give it the rest. No draw would find them.
        """
        problem, data, sample = self.problem, self.problem.data, self.sample
        places = np.arange(len(sample.rows)) if data.is_matrix else places_of(data.vectors[sample.rows])
        weights, found = np.bincount(places, sample.weights), [np.empty(0, np.int64)]
        for place in np.flatnonzero(weights >= self.large()):
            row, count = sample.rows[np.argmax(places == place)], int(weights[place]) + 2
            if data.is_matrix:
                distances = data.row(row)
            else:
                distances = problem.candidate_points.table(data.points[[row]], problem.run)[0]
            size = count
            while len(near := problem.distinct(smallest(distances, size))) < count and size < len(distances):
                size *= 4  # past the copies
            found.append(near[smallest(distances[near], count)])
        return np.concatenate(found)

    @cached_property
    def radii(self) -> tuple[Sample, Floats]:
        """A sample that favours the far points, and their fair radii."""
        problem = self.problem
        population = self.everyone.spread(settings.RADII_POPULATION.at(problem.k))
        size = max(settings.RADII_PAIRS // len(population.rows), SWAP_SAMPLE.at(problem.k))
        far = Sample.around(problem, self.plain, size)
        return far, radii_among(problem.data, far.rows, population.rows, population.weights, problem.run)

    def exact_radii(self, points: Indices) -> Floats:
        return radii_among(
            self.problem.data, points, self.everyone.rows, self.everyone.weights, self.problem.run
        )
