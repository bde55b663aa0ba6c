"""Meet cuts at low cost with centres on candidates, by swaps."""

from __future__ import annotations

import numpy as np

from fairk._objectives.k_center import outermost, tighten
from fairk._objectives.k_medoids import refining_sites
from fairk._objectives.problem import Problem
from fairk._objectives.rescaling import descend_at_every_scale
from fairk._objectives.sample import Sample
from fairk._objectives.settings import ACTIVE_SET, LARGEST_COST, SWAP_SAMPLE
from fairk._objectives.swap_search import SwapSearch
from fairk._proportional.search import settings
from fairk._proportional.search.cuts import CutSet
from fairk._proportional.search.moves.penalties import Mode, enforce
from fairk._types import Array, Indices


class MedoidMover:
    """Sums are judged on one sample of the points, and k-center on the outermost `rows` met so far."""

    def __init__(self, problem: Problem, free: Indices) -> None:
        self.problem = problem
        if not problem.objective.is_sum:
            self.rows = problem.served[:: 1 + len(problem.served) // ACTIVE_SET.at(problem.k)]
        else:
            self.sample = Sample.around(problem, free, SWAP_SAMPLE.at(problem.k))

    def move(self, free: Indices, cuts: CutSet, margin: float, mode: Mode) -> tuple[Array, bool]:
        """Centres near these of low cost, and whether they meet the cuts."""
        problem = self.problem
        if not problem.objective.is_sum:
            return self._shorten(free, cuts, margin, mode)
        search = self._search(self.sample, free, cuts, margin, mode)
        met = enforce(search, cuts, mode)
        if mode is Mode.THOROUGH or not met:
            search.shake(settings.SWAP_EFFORT, 12)
            met = search.swaps.penalty == 0
        if met and mode is Mode.THOROUGH and len(search.pool) < problem.data.n_candidates - problem.pinned:
            sample = Sample.around(problem, search.free, 4 * SWAP_SAMPLE.at(problem.k))
            finer = SwapSearch(
                sample,
                search.free,
                refining_sites(sample, search.free, settings.SWAP_EFFORT),
                cuts.cover(settings.MEDOIDS_MARGIN * margin),
            )
            if enforce(finer, cuts, mode):
                search = finer
        if met:
            descend_at_every_scale(search)
        return search.free, met

    def _search(self, sample: Sample, free: Indices, cuts: CutSet, margin: float, mode: Mode) -> SwapSearch:
        """Swaps under the cuts, among their sites and members and, unless the move is minimal, others too."""
        problem = self.problem
        sites = [
            cuts.sites(mode is Mode.MINIMAL),
            problem.candidates_near(cuts.newest_members(settings.MEMBER_SITES.at(problem.k))),
        ]
        if mode is not Mode.MINIMAL:
            sites.append(sample.likely_sites(settings.SWAP_POOL.at(problem.k)))
        return SwapSearch(sample, free, np.concatenate(sites), cuts.cover(settings.MEDOIDS_MARGIN * margin))

    def _shorten(self, free: Indices, cuts: CutSet, margin: float, mode: Mode) -> tuple[Array, bool]:
        """`move` for k-center: meet the cuts while charging only for far points, and then tighten."""
        problem = self.problem
        found = problem.solution(free)
        self.rows = np.union1d(self.rows, outermost(problem, found, ACTIVE_SET.at(problem.k) // 4))
        sample = Sample(problem, self.rows, np.ones(len(self.rows)))
        search = self._search(sample, free, cuts, margin, mode)
        search.swaps.set_costs(
            sample.weights, False, 0.8 * float(problem.rank(found.distances).cost), sample.cap
        )
        met = enforce(search, cuts, mode)
        if met:
            descend_at_every_scale(search)
        if met and mode is not Mode.MINIMAL and search.swaps.cover is not None:
            search.swaps.cover.prices[:] = 1e3 * len(self.rows) * min(problem.longest, LARGEST_COST) or 1
            effort, patience = (
                (4 * settings.SWAP_EFFORT, 100) if mode is Mode.THOROUGH else (settings.SWAP_EFFORT / 2, 20)
            )
            tighten(search, effort * max(1, problem.k / 20), patience)
        return search.free, met
