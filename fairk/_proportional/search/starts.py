"""Published algorithms for fair centres, as starting points and fallbacks."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fairk._objectives.board import Board
from fairk._objectives.cheapest import cheapest
from fairk._objectives.problem import Problem
from fairk._objectives.sample import Sample, sample_size
from fairk._objectives.sampling import subset
from fairk._proportional.audits import kernels
from fairk._proportional.search.cuts import gains_at, reach_of
from fairk._proportional.search.examiner import Examiner, Trial
from fairk._proportional.search.moves import lock_busy
from fairk._proportional.search.radii import Radii
from fairk._types import Array, Floats, Indices

BISECTIONS = 24
COMPLETIONS = 12


def topped_up(problem: Problem, candidates: Indices) -> Array:
    """These centres and cheap ones up to k. Adding a centre never makes any audit worse."""
    kept = problem.distinct(problem.free_at(candidates))[: problem.k - problem.pinned]
    return np.concatenate([kept, cheapest(replace(problem, fixed=problem.centers(kept)), starts=1)])


def captured(problem: Problem, distances: Floats) -> Indices:
    """What Greedy Capture (Chen, Fain, Lyu and Munagala, 2019) adds to centres at these distances."""
    return kernels.opened_by_capture(problem.data, problem.k, distances, problem.run)


def complete(examiner: Examiner, free: Array) -> None:
    """Finish nearly fair centres by Greedy Capture, closing a little-used one for each that it opens."""
    problem = examiner.problem
    sample, locked = Sample.around(problem, free, sample_size(problem)), np.empty(0, np.int64)
    for _ in range(COMPLETIONS):
        opened = captured(problem, examiner.distances(free))
        if not len(opened):
            examiner.enter(free)
            return
        board = Board(sample, free, problem.free_at(opened))
        board.swaps.locked[locked] = True
        lock_busy(board)
        if not all(map(board.swaps.force, board.movable[len(free) :])):
            return
        free, locked = board.free, np.flatnonzero(board.swaps.locked)


def local_capture(examiner: Examiner, trial: Trial, moves: int) -> None:
    """Local Capture (Chen et al.): open the site of a coalition and close the centre in least demand."""
    problem = examiner.problem
    for _ in range(moves):
        if (site := examiner.audit(trial, "core").witness) < 0:
            return
        labels = examiner.solution(trial.free).labels
        demand = np.bincount(labels + 1, problem.weights, 1 + problem.pinned + len(trial.free))
        free, known = trial.free.copy(), len(examiner.trials)
        free[demand[1 + problem.pinned :].argmin()] = problem.free_at(np.array([site]))[0]
        trial = examiner.enter(free)
        if len(examiner.trials) == known:
            return


def bisected(problem: Problem, radii: Radii) -> Indices:
    """Jung, Kannan and Lutz (2020): open the unserved point of least radius, bisecting on the factor."""
    data, run = problem.data, problem.run
    order = np.argsort(radii.values, kind="stable")
    rows, lengths = radii.rows[order], radii.values[order]
    if not data.is_matrix:
        data = subset(data, rows, problem.weights[rows])
    among = rows if data.is_matrix else slice(None)
    to_fixed = data.nearest(problem.fixed, run)[1][among]
    best, least, low, high = rows[:0], np.inf, 0.0, 4.0
    for _ in range(BISECTIONS):
        factor = (low + high) / 2
        reaches, distances, opened = reach_of(lengths, factor), to_fixed.copy(), rows[:0]
        while (unserved := distances > reaches).any() and problem.pinned + len(opened) < problem.k:
            opened = np.append(opened, rows[unserved.argmax()])
            center = opened[-1:] if data.is_matrix else problem.data.points[opened[-1:]]
            np.minimum(distances, data.table(center, run)[0, among], out=distances)
        low, high = (factor, high) if unserved.any() else (low, factor)
        if (found := gains_at(lengths, distances).max()) < least:
            best, least = opened, found
    return problem.candidates_near(best)
