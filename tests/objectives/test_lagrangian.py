"""The Lagrangian relaxation of k-median, against enumeration."""

from itertools import combinations

import numpy as np
import pytest

from fairk._core.runtime.control import Run
from fairk._input.instance import read_data
from fairk._objectives.k_medoids import MEDIAN
from fairk._objectives.lagrangian import Relaxation, restart_from_relaxation
from fairk._objectives.problem import Problem
from fairk._objectives.sample import Sample
from fairk._objectives.swap_search import SwapSearch


def optimum(costs, count, fixed=()):
    """The least cost of `count` rows of a sites x points table, beside the fixed ones."""
    return min(costs[[*fixed, *rows]].min(axis=0).sum() for rows in combinations(range(len(costs)), count))


def test_the_bound_rises_towards_the_optimum_and_never_passes_it():
    costs = np.random.default_rng(0).random((12, 30))
    least, relaxation = optimum(costs, 4), Relaxation(costs, np.zeros(30), np.ones(30), 4)
    best = max(relaxation.step(1.1 * least, 0.97**step) for step in range(200))
    assert 0.95 * least < best <= least * (1 + 1e-12)


@pytest.mark.parametrize("fixed", [[], [3, 7]])
def test_restarts_leave_local_optima(fixed):
    stuck = solved = 0
    for seed in range(25):
        rng = np.random.default_rng(seed)
        matrix, weights = rng.random((40, 15)), rng.uniform(0.5, 1, 40)
        data = read_data(matrix, "precomputed", None, weights)
        problem = Problem(data, 4 + len(fixed), MEDIAN, np.array(fixed, np.int64), rng, Run())
        start = np.array([0, 1, 2, 4])
        search = SwapSearch(Sample.around(problem, start, 40), start, np.arange(15))
        search.descend()
        before = problem.solution(search.free).cost
        restart_from_relaxation(search)
        after, least = problem.solution(search.free).cost, optimum(matrix.T * weights, 4, fixed) * (1 + 1e-9)
        assert after <= before
        stuck, solved = stuck + (before > least), solved + (before > least >= after)
    assert solved >= 0.75 * stuck > 0
