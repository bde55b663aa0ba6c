"""Moves that meet cuts, and their kernels."""

import _thread
import threading
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from reference.instances import seeds
from reference.problems import problem_of
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

import fairk
from fairk._core.repair.linearization import Members
from fairk._core.repair.projection import projected
from fairk._core.runtime.control import Run
from fairk._objectives.sample import Sample
from fairk._objectives.swap_search import SwapSearch
from fairk._proportional.search.constraints import CORE, SHORTFALL
from fairk._proportional.search.cut_set import CutSet
from fairk._proportional.search.cuts import Cut, QuorumCut


@settings(max_examples=25)
@given(seed=seeds)
def test_no_swap_improves_cost_plus_penalties(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 30, (150, 2))
    matrix, problem = cdist(X, X), problem_of(fairk.Instance(X), int(rng.integers(1, 7)), rng=rng)
    cuts, quorums = [], []
    for site in rng.integers(0, 60, rng.choice([0, 8])):
        rows = np.argsort(matrix[site])[: rng.integers(1, 70)]
        radius = np.full(len(rows), matrix[site, rows[-1]])
        quorums.append(QuorumCut("shortfall", site, rows, np.full(len(rows), 1 / 16), radius, 0.5, 1))
    for site in rng.integers(0, 150, rng.choice([0, 12]) if quorums else 12):
        rows = np.argsort(matrix[site])[: rng.integers(1, 70)]
        reaches = matrix[rng.choice(rows), rows]
        cuts.append(Cut("core", site, rows, np.ones(len(rows)), reaches, len(rows) // 3, 1))
    cover_for = partial(CutSet(problem, quorums + cuts, {CORE: 1, SHORTFALL: 1}).cover, 0)
    prices = rng.lognormal(1, 2, len(cuts) + len(quorums))

    def left_over(cut, free):
        supports = np.minimum((matrix[np.ix_(free, cut.rows)] <= cut.lengths) @ cut.weights, 1)
        return cut.weights.sum() - supports.sum() if matrix[cut.site, free].all() else 0

    def total(free):
        now = matrix[:, free].min(axis=1)
        excesses = [(now[cut.rows] > cut.lengths).sum() - cut.allowed for cut in cuts]
        excesses = np.array(excesses + [left_over(cut, free) - 1.5 for cut in quorums])
        return now.sum() + prices @ np.where(excesses > 0, 1 + excesses, 0)

    sample = Sample(problem, problem.served, problem.weights)
    search = SwapSearch(sample, sample.seeds(), np.arange(40), cover_for)
    search.swaps.cover.prices[:] = prices
    search.descend(1000)
    assert search.swaps.cost + search.swaps.penalty == pytest.approx(total(search.free))
    swapped = [
        total([*np.delete(search.free, slot), site]) for slot in range(problem.k) for site in search.pool
    ]
    assert min(swapped) == pytest.approx(total(search.free))


def test_a_linearized_step_shares_a_cut_between_centers():
    """Each centre reaches a fifth of a row of points from its own end, and the cut asks for half."""
    places, centers = np.linspace(0, 100, 101)[:, None], np.array([[-10.0], [110.0]])
    members = Members(
        places, np.arange(101), np.full(101, 30.0), np.full(101, 0.01), np.array([0, 101]), np.array([0.505])
    )
    table = cdist(places, centers)
    assert members.excesses(table.min(axis=1), 0) == pytest.approx([0.59 - 0.505])
    moved = members.linearized_step(centers, centers, table.argmin(axis=1), table.min(axis=1), 0.02)
    assert (moved - centers).ravel() == pytest.approx([5, -5], abs=0.5)


@pytest.mark.parametrize("seed", range(5))
def test_a_projection_is_the_nearest_place_in_the_balls(seed):
    places, mean = np.random.default_rng(seed).normal(size=(30, 3)), np.array([[4.0, 1, 0]])
    reaches = np.linalg.norm(places, axis=1) + 0.5
    found = projected(mean, places, reaches, np.zeros(30, np.int64), 1e-6, Run())[0]
    within = {"type": "ineq", "fun": lambda x: reaches - np.linalg.norm(places - x, axis=1)}
    expected = minimize(lambda x: np.square(x - mean).sum(), np.zeros(3), constraints=within, tol=1e-10).x
    assert found == pytest.approx(expected, abs=1e-3)


def test_ctrl_c_ends_a_search():
    X = np.random.default_rng(0).lognormal(0, 1.5, (100_000, 2))
    timer = threading.Timer(0.3, _thread.interrupt_main)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            fairk.cluster(X, 500, core="best", workers=2)
    finally:
        timer.cancel()
