"""k-center: farthest-first, then swaps that try to bring every point within a shorter radius.

Points that stay outside it gain weight, which takes the swaps out of their local optima. Only the points that
decide the radius matter, so large inputs are searched on an active set that grows by the points it left out.
"""

from __future__ import annotations

from copy import deepcopy
from dataclasses import replace

import numpy as np

from fairk._objectives import settings
from fairk._objectives.k_medoids import MEDIAN, k_medoids
from fairk._objectives.objective import Objective
from fairk._objectives.problem import Problem
from fairk._objectives.sample import Sample
from fairk._objectives.sampling import least_of_each, smallest
from fairk._objectives.solution import Solution
from fairk._objectives.swap_search import SwapSearch
from fairk._types import Indices


def k_center(problem: Problem, starts: int, init: Indices | None = None) -> Indices:
    """Free centres of a short radius, never worse than farthest-first's from `init`.

    The effort grows with `starts`.
    """
    served, size = problem.served, settings.ACTIVE_SET.at(problem.k)
    first_rng = deepcopy(problem.rng)  # with it, k-median's search below ends as it would by itself
    best = Sample.of_all(problem).seeds(init, farthest=True)
    if not len(best):
        return best
    found = problem.solution(best)
    if problem.strands(found.distances):  # k-median's search is the one that weighs who is reached
        reaching = k_medoids(replace(problem, objective=MEDIAN, rng=first_rng), starts, init)
        reached = problem.solution(reaching)
        if problem.rank(reached.distances) < problem.rank(found.distances):
            best, found = reaching, reached
    least, free = problem.rank(found.distances), best
    active = np.union1d(outermost(problem, found, size), served[:: 1 + 2 * len(served) // size])
    rounds = 1 if len(active) == len(served) else 2 + starts
    effort = starts * settings.TIGHTENING_EFFORT * effort_factor(problem.k) / rounds
    for _ in range(rounds):
        sample = Sample(problem, active, np.ones(len(active)))
        sites = np.concatenate([sample.likely_sites(size), problem.some_candidates(2 * size)])
        search = SwapSearch(sample, free, sites)
        tighten(search, effort, settings.TIGHTENING_PATIENCE * starts)
        free = search.free
        found = problem.solution(free)
        if (rank := problem.rank(found.distances)) < least:
            best, least = free, rank
        active = np.union1d(active, outermost(problem, found, size // 2))
    return best


def effort_factor(k: int) -> float:
    """How many times its basic effort `tighten` is given, for k centres."""
    return max(1, k / settings.TIGHTENING_CENTERS)


def tighten(search: SwapSearch, effort: float, patience: int) -> None:
    """Shorten the radius of the search's points at no greater penalty, until `patience` steps fail.

    A step charges only for distance past a floor under the radius, and tries the sites near one point that is
    past it. The floor rises towards the radius as steps fail.
    """
    problem, swaps, rng = search.problem, search.swaps, search.problem.rng
    search.hold_cuts(len(search.sample.rows) * min(problem.longest, settings.LARGEST_COST) or 1)
    distances, scales, penalty = search.distances(), search.sample.scales, swaps.penalty
    counted = distances < np.inf  # those out of reach were found to be beyond help
    weights = counted.astype(np.float64)
    best, radius, failures = swaps.chosen, distances.max(where=counted, initial=0), 0
    while effort > 0 and failures < patience and radius > 0:
        shorter = radius * (1 - settings.TIE)
        step = settings.RADIUS_STEP * 0.5 ** (failures // settings.FAILURES_PER_HALVING)
        floor = min(shorter, radius * (1 - step))
        outside = np.flatnonzero(counted & (distances > floor))
        weights[outside] += 1
        point = rng.choice(outside) if len(outside) else distances.argmax()
        to_pool = swaps.distances_from(search.sample.rows[point])[problem.pinned :]
        near = np.flatnonzero(to_pool * scales[point] < shorter)
        order = problem.pinned + rng.permutation(near)[: settings.TIGHTENING_SITES]
        swaps.set_costs(weights, scales, False, floor, radius)
        tried = swaps.descend(order, 2 * settings.TIGHTENING_SITES)
        effort -= settings.TIGHTENING_STEP_EFFORT + search.site_effort * tried
        effort -= len(search.pool) * settings.LONE_PAIR * problem.pair_effort
        distances, failures = search.distances(), failures + 1
        if swaps.penalty <= penalty and (reached := distances.max(where=counted, initial=0)) < shorter:
            best, radius, failures = swaps.chosen, reached, 0
    swaps.place(best)


def outermost(problem: Problem, found: Solution, size: int) -> Indices:
    """About `size` served points from the far end of the distances, and the farthest of each cluster.

    Without the latter, a centre that sits on a lone far point would seem free to close. Where the centres
    strand anyone it is all the points, since any that a search left out could be stranded too.
    """
    served = problem.served
    if len(served) <= settings.SAMPLING_PAYS * size or problem.strands(found.distances):
        return served
    far = np.where(found.labels[served] < 0, 0, problem.scaled(found.distances)[served])
    scores = far / (far.max() or 1)
    priorities = scores**settings.FAR_BIAS / (1 - problem.rng.random(len(far)))
    drawn = np.append(smallest(-scores, size // 4), smallest(-priorities, size * 3 // 4))
    return np.union1d(served[least_of_each(found.labels[served], -far, 1)], served[drawn])


CENTER = Objective("center", power=1, is_sum=False, solver=k_center)
