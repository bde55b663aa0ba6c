"""Meet cuts at low cost with centres on candidates, by swaps."""

from __future__ import annotations

import numpy as np

from fairk._objectives.board import Board
from fairk._objectives.kcenter import active_size, outermost, tighten
from fairk._objectives.medoids import refining_sites
from fairk._objectives.problem import Problem
from fairk._objectives.rescaling import descend_at_every_scale
from fairk._objectives.sample import LARGEST_COST, Sample, sample_size
from fairk._proportional.search.cuts import CutSet
from fairk._proportional.search.moves import Mode, enforce
from fairk._types import Array, Indices

EFFORT = 2e7
INSISTED = 0.5  # the share of the margin that swaps must keep


class Swapper:
    """Sums are judged on one sample of the points, and k-center on the outermost `rows` met so far."""

    def __init__(self, problem: Problem, free: Indices) -> None:
        self.problem = problem
        if not problem.objective.is_sum:
            self.rows = problem.served[:: 1 + len(problem.served) // active_size(problem)]
        else:
            self.sample = Sample.around(problem, free, sample_size(problem))

    def improve(self, free: Indices, cuts: CutSet, margin: float, mode: Mode) -> tuple[Array, bool]:
        """Centres near these of low cost, and whether they meet the cuts."""
        problem = self.problem
        if not problem.objective.is_sum:
            return self._shorten(free, cuts, margin, mode)
        board = self._board(self.sample, free, cuts, margin, mode)
        met = enforce(board, cuts, mode)
        if mode is Mode.THOROUGH or not met:
            board.shake(EFFORT, 12)
            met = board.swaps.penalty == 0
        if met and mode is Mode.THOROUGH and len(board.pool) < problem.data.n_candidates - problem.pinned:
            sample = Sample.around(problem, board.free, 4 * sample_size(problem))
            finer = Board(
                sample, board.free, refining_sites(sample, board.free, EFFORT), cuts.cover(INSISTED * margin)
            )
            if enforce(finer, cuts, mode):
                board = finer
        if met:
            descend_at_every_scale(board)
        return board.free, met

    def _board(self, sample: Sample, free: Indices, cuts: CutSet, margin: float, mode: Mode) -> Board:
        problem = self.problem
        sites = [
            cuts.sites(mode is Mode.CALM),
            problem.candidates_near(cuts.newest_members(100 + 2 * problem.k)),
        ]
        if mode is not Mode.CALM:
            sites.append(sample.likely_sites(300 + 6 * problem.k))
        return Board(sample, free, np.concatenate(sites), cuts.cover(INSISTED * margin))

    def _shorten(self, free: Indices, cuts: CutSet, margin: float, mode: Mode) -> tuple[Array, bool]:
        """`improve` for k-center: meet the cuts while charging only for far points, and then tighten."""
        problem = self.problem
        found = problem.solution(free)
        self.rows = np.union1d(self.rows, outermost(problem, found, active_size(problem) // 4))
        sample = Sample(problem, self.rows, np.ones(len(self.rows)))
        board = self._board(sample, free, cuts, margin, mode)
        board.swaps.reprice(
            sample.weights, False, 0.8 * float(problem.rank(found.distances).cost), sample.cap
        )
        met = enforce(board, cuts, mode)
        if met:
            descend_at_every_scale(board)
        if met and mode is not Mode.CALM and board.swaps.cover is not None:
            board.swaps.cover.prices[:] = 1e3 * len(self.rows) * min(problem.longest, LARGEST_COST) or 1
            effort, patience = (4 * EFFORT, 100) if mode is Mode.THOROUGH else (EFFORT / 2, 20)
            tighten(board, effort * max(1, problem.k / 20), patience)
        return board.free, met
