"""k-center: farthest-first, then swaps that try to bring every point within a shorter radius.

Points that stay outside it gain weight, which leads the swaps out of their local optima. Only the points that
decide the radius matter, so large inputs are searched on an active set that grows by the points it left out.
"""

from __future__ import annotations

import numpy as np

from fairk._objectives.board import Board
from fairk._objectives.medoids import medoids
from fairk._objectives.problem import Problem
from fairk._objectives.sample import Sample
from fairk._objectives.sampling import least_of_each, smallest
from fairk._objectives.solution import Solution
from fairk._types import Indices

TIGHTENING_EFFORT = 4e7  # for each start
STEP_EFFORT = 4e4  # what a step costs besides its swaps
SITES_A_STEP = 48


def tighten(board: Board, effort: float, patience: int) -> None:
    """Shorten the radius of the board's points, as long as every cut that it has stays met."""
    swaps, rng, sample = board.swaps, board.problem.rng, board.sample
    distances = swaps.distances()
    weights = (distances < np.inf).astype(np.float64)  # those out of reach were found to be beyond help
    counted = weights > 0
    best, radius, failures = swaps.chosen, distances.max(where=counted, initial=0), 0
    while effort > 0 and failures < patience and radius > 0:
        shorter = radius * (1 - 1e-9)  # by more than rounding, which depends on the units
        floor = min(shorter, radius * (1 - 0.03 * 0.5 ** (failures // 8)))
        outside = np.flatnonzero(counted & (distances > floor))
        weights[outside] += 1
        point = rng.choice(outside) if len(outside) else distances.argmax()
        near = np.flatnonzero(swaps.distances_from(sample.rows[point])[board.problem.pinned :] < shorter)
        order = board.problem.pinned + rng.permutation(near)[:SITES_A_STEP]
        swaps.reprice(weights, False, floor, radius)
        effort -= STEP_EFFORT + board.site_effort * swaps.descend(order, 2 * SITES_A_STEP)
        effort -= len(board.pool) * 10 * board.problem.pair_effort
        distances, failures = swaps.distances(), failures + 1
        if swaps.penalty == 0 and (reached := distances.max(where=counted, initial=0)) < shorter:
            best, radius, failures = swaps.chosen, reached, 0
    swaps.place(best)


def outermost(problem: Problem, found: Solution, size: int) -> Indices:
    """About `size` served points from the far end of the distances, and the farthest of each cluster.

    Without the latter, a centre that sits on a lone far point would seem free to close.
    """
    served = problem.served
    if len(served) <= 1.5 * size:
        return served
    far = np.where(found.labels[served] < 0, 0, found.distances[served])
    scores = far / (far.max() or 1)
    drawn = scores**8 / (1 - problem.rng.random(len(far)))
    edges = least_of_each(found.labels[served], -far, 1)
    return np.union1d(
        served[edges], served[np.append(smallest(-scores, size // 4), smallest(-drawn, size * 3 // 4))]
    )


def active_size(problem: Problem) -> int:
    return 1000 + 20 * problem.k


def kcenter(problem: Problem, starts: int) -> Indices:
    """Free centres that are never worse than farthest-first's."""
    served, size = problem.served, active_size(problem)
    best = Sample(problem, served, problem.weights[served]).seeds(farthest=True)
    found = problem.solution(best)
    if not len(best):
        return best
    if problem.rank(found.distances).unreached:  # k-median's swaps are the better at reaching points
        reaching = medoids(problem, starts)
        reached = problem.solution(reaching)
        if problem.rank(reached.distances) < problem.rank(found.distances):
            best, found = reaching, reached
    least, free = problem.rank(found.distances), best
    rows = np.union1d(outermost(problem, found, size), served[:: 1 + 2 * len(served) // size])
    rounds = 1 if len(rows) == len(served) else 2 + starts
    for _ in range(rounds):
        sample = Sample(problem, rows, np.ones(len(rows)))
        board = Board(
            sample, free, np.concatenate([sample.likely_sites(size), problem.some_candidates(2 * size)])
        )
        tighten(board, starts * TIGHTENING_EFFORT * max(1, problem.k / 20) / rounds, 25 * starts)
        free = board.free
        found = problem.solution(free)
        if (rank := problem.rank(found.distances)) < least:
            best, least = free, rank
        rows = np.union1d(rows, outermost(problem, found, size // 2))
    return best
