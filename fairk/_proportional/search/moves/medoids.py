"""Meet cuts at low cost with centres on candidates, by swaps."""

from __future__ import annotations

from functools import partial

import numpy as np

from fairk._objectives.k_center import outermost, tighten
from fairk._objectives.problem import Problem
from fairk._objectives.rescaling import descend_at_every_scale
from fairk._objectives.sample import Sample
from fairk._objectives.settings import ACTIVE_SET, LARGEST_COST, SWAP_SAMPLE
from fairk._objectives.swap_search import SwapSearch
from fairk._proportional.search import settings
from fairk._proportional.search.cut_set import CutSet
from fairk._proportional.search.moves.penalties import Mode, enforce, relocate
from fairk._types import Array, Indices


class MedoidMover:
    """For an objective that is a sum, which it judges on one coreset of the points."""

    def __init__(self, problem: Problem, free: Indices) -> None:
        self.sample = Sample.around(problem, free, SWAP_SAMPLE.at(problem.k))

    def move(self, free: Indices, cuts: CutSet, margin: float, mode: Mode) -> tuple[Array, bool]:
        """Centres near these of low cost, and whether they meet the cuts."""
        search = _search_under(cuts, self.sample, free, margin, mode)
        met = enforce(search, cuts, mode)
        if mode is Mode.THOROUGH and met and cuts.has_quorums:
            relocate(search)
        elif mode is Mode.THOROUGH or not met:
            search.shake(settings.SWAP_EFFORT, settings.SWAP_PATIENCE)
            met = search.swaps.penalty == 0
        if met:
            descend_at_every_scale(search)
        return search.free, met


class RadiusMover:
    """For k-center, which it judges on the `active` points: a few of all, and the outermost met so far."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.active = problem.served[:: 1 + len(problem.served) // ACTIVE_SET.at(problem.k)]

    def move(self, free: Indices, cuts: CutSet, margin: float, mode: Mode) -> tuple[Array, bool]:
        """Centres near these of short radius, and whether they meet the cuts.

        It meets the cuts while charging only for far points, and then tightens the radius under them.
        """
        problem, found = self.problem, self.problem.solution(free)
        self.active = np.union1d(self.active, outermost(problem, found, ACTIVE_SET.at(problem.k) // 4))
        strands = problem.strands(found.distances)  # weights change no radius, but rank the unreached
        weights = problem.weights[self.active] if strands else np.ones(len(self.active))
        sample = Sample(problem, self.active, weights)
        search = _search_under(cuts, sample, free, margin, mode)
        far = settings.FAR_SHARE * float(problem.rank(found.distances).cost)
        search.swaps.set_costs(sample.weights, False, far, sample.cap)
        if not enforce(search, cuts, mode):
            return search.free, False
        descend_at_every_scale(search)
        if mode is not Mode.MINIMAL:
            assert search.swaps.cover is not None
            # At a price far over any cost, no swap breaks a cut.
            search.swaps.cover.prices[:] = 1e3 * len(self.active) * min(problem.longest, LARGEST_COST) or 1
            effort, patience = settings.THOROUGH_TIGHTENING if mode is Mode.THOROUGH else settings.TIGHTENING
            tighten(search, effort * max(1, problem.k / 20), patience)
        return search.free, True


def _search_under(cuts: CutSet, sample: Sample, free: Indices, margin: float, mode: Mode) -> SwapSearch:
    cover = partial(cuts.cover, settings.MEDOIDS_MARGIN * margin)
    return SwapSearch(sample, free, sites_for(cuts, sample, mode), cover)


def cut_sites(cuts: CutSet, only_new: bool) -> Indices:
    """The cuts' own sites, and candidates near some members of the newest."""
    members = cuts.newest_members(settings.MEMBER_SITES.at(cuts.problem.k))
    return np.concatenate([cuts.sites(only_new), cuts.problem.candidates_near(members)])


def sites_for(cuts: CutSet, sample: Sample, mode: Mode) -> Indices:
    """Candidates for swaps: the cuts' sites and members and, unless the move is minimal, others too."""
    problem, sites = sample.problem, [cut_sites(cuts, only_new=mode is Mode.MINIMAL)]
    if mode is not Mode.MINIMAL:
        pool = settings.QUORUM_POOL if cuts.has_quorums else settings.SWAP_POOL
        sites.append(sample.likely_sites(pool.at(problem.k)))
    return np.concatenate(sites)
