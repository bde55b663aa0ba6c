"""Cuts, and the kernels that weigh them, against plain versions."""

import _thread
import threading
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from reference import definitions, enumeration
from reference.instances import random_problem, seeds
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

import fairk
from fairk._core.repair.pulling import pulled
from fairk._core.repair.separation import depths
from fairk._core.repair.steering import Members
from fairk._core.runtime.control import Run
from fairk._objectives import MEDIAN
from fairk._objectives.board import Board
from fairk._objectives.problem import Problem
from fairk._objectives.sample import Sample
from fairk._proportional.search.cuts import Cut, CutSet, raw_limits, reach_of, shares_of
from fairk._proportional.search.examiner import Examiner
from fairk._proportional.search.scouting import Scout
from fairk._proportional.search.starts import complete


def problem_of(instance, k, rng):
    return Problem(instance._data, k, MEDIAN, instance._data.no_centers, rng, Run())


@pytest.mark.parametrize("bound", [1, 1.1, 1.9, 1 + 2**0.5])
def test_a_reach_is_the_last_distance_within_the_bound(bound):
    lengths = np.random.default_rng(0).lognormal(0, 20, 5000)
    reaches = reach_of(lengths, bound)
    assert (reaches / lengths <= bound).all()
    assert (np.nextafter(reaches, np.inf) / lengths > bound).all()


@settings(max_examples=25)
@given(seed=seeds)
def test_no_swap_improves_cost_plus_penalties(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 30, (150, 2))
    matrix, problem = cdist(X, X), problem_of(fairk.Instance(X), int(rng.integers(1, 7)), rng)
    cuts = []
    for site in rng.integers(0, 150, 12):
        rows = np.argsort(matrix[site])[: rng.integers(1, 70)]
        reaches = matrix[rng.choice(rows), rows]
        cuts.append(Cut("core", site, rows, np.ones(len(rows)), reaches, len(rows) // 3, 1))
    cover = CutSet(problem, cuts, {"core": 1}).cover(0)
    cover.prices[:] = rng.lognormal(1, 2, len(cuts))

    def total(free):
        now = matrix[:, free].min(axis=1)
        excesses = np.array([(now[cut.rows] > cut.lengths).sum() - cut.allowed for cut in cuts])
        return now.sum() + cover.prices @ np.where(excesses > 0, 1 + excesses, 0)

    sample = Sample(problem, problem.served, problem.weights)
    board = Board(sample, sample.seeds(), np.arange(40), cover)
    board.descend(1000)
    assert board.swaps.cost + board.swaps.penalty == pytest.approx(total(board.free))
    swapped = [
        total([*np.delete(board.free, slot), site]) for slot in range(problem.k) for site in board.pool
    ]
    assert min(swapped) == pytest.approx(total(board.free))


@pytest.mark.parametrize("metric", ["manhattan", "precomputed"])
@settings(max_examples=25)
@given(seed=seeds)
def test_depths_are_the_heaviest_violations(metric, seed):
    case = random_problem(seed, metric, largest=100)
    problem = problem_of(case.instance, case.k, np.random.default_rng(0))
    rows, now, shares = problem.served, case.now, shares_of(problem)
    crowd = Sample(problem, rows, shares[rows])
    sites = problem.sites(np.arange(case.matrix.shape[1]))
    found = depths(crowd.strips, crowd.weights, now[rows], sites, True, 0.5, Run())[0]
    for depth, there in zip(found, case.matrix.T, strict=True):
        lengths = np.append(there[rows], now[rows])
        lengths = np.log2(lengths[(lengths > 0) & (lengths < np.inf)])
        step = 2 ** (np.ptp(lengths) / 100) if len(lengths) else 1  # over a bin of radii
        heaviest, lasting = (
            (((there <= there[:, None]) & (span * there[:, None] < now)) @ shares).max() for span in (1, step)
        )
        assert lasting - 1e-6 <= depth <= max(heaviest + 1e-6, 0.5)


def test_raw_limits_keep_ties():
    X = np.random.default_rng(0).integers(0, 9, (300, 3)) * 0.1
    squares = cdist(X[:1], X, "sqeuclidean")[0]
    limits = raw_limits(fairk.Instance(X)._data, np.sqrt(squares))
    assert np.array_equal(squares < limits[:, None], np.sqrt(squares) <= np.sqrt(squares)[:, None])


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
@settings(max_examples=25)
@given(seed=seeds)
def test_radii(metric, seed):
    rng = np.random.default_rng(seed)
    case = enumeration.with_room(random_problem(seed, metric, own_candidates=True), rng, 9)
    radii = Scout(problem_of(case.instance, case.k, rng)).radii
    expected = [
        definitions.least_large(case.between[:, i], case.instance.weights, case.k) for i in radii.rows
    ]
    assert np.array_equal(radii.values, expected)


def test_radii_take_linear_memory():
    scout = Scout(problem_of(fairk.Instance(np.arange(4000)[:, None]), 5, np.random.default_rng(0)))
    tracemalloc.start()
    try:
        assert scout.radii.values[0] == 799
        assert tracemalloc.get_traced_memory()[1] < 4000**2 * 8 / 4
    finally:
        tracemalloc.stop()


def test_rough_radii_are_refined_and_corrected():
    X = np.random.default_rng(0).normal(size=(12_000, 2))
    radii = Scout(problem_of(fairk.Instance(X), 4, np.random.default_rng(0))).radii
    expected = np.sort(cdist(X[radii.rows[:20]], X))[:, 2999]
    assert radii.values[:20] == pytest.approx(expected, rel=0.05)
    radii.refine(np.arange(20))
    assert radii.values[:20] == pytest.approx(expected, rel=0.01)
    assert radii.correct(radii.rows[0]) == expected[0]


def test_steering_shares_a_cut_between_centers():
    """Each centre reaches a fifth of a row of points from its own end, and the cut asks for half."""
    places, centers = np.linspace(0, 100, 101)[:, None], np.array([[-10.0], [110.0]])
    members = Members(
        places, np.arange(101), np.full(101, 30.0), np.full(101, 0.01), np.array([0, 101]), np.array([0.505])
    )
    table = cdist(places, centers)
    assert members.excesses(table.min(axis=1), 0) == pytest.approx([0.59 - 0.505])
    moved = members.steered(centers, centers, table.argmin(axis=1), table.min(axis=1), 0.02)
    assert (moved - centers).ravel() == pytest.approx([5, -5], abs=0.5)


def test_greedy_capture_completes_nearly_fair_centers():
    X = np.append(np.repeat([0, 1, 2], 10), np.arange(1, 11) * 1000)[:, None]
    examiner = Examiner(problem_of(fairk.Instance(X), 6, np.random.default_rng(0)))
    complete(examiner, np.array([0, 10, 30, 31, 35, 38]))
    kept = X[examiner.cheapest({"jr": 1}).free].ravel()
    assert sorted(kept) == [0, 1, 2, 2000, 6000, 9000]


@pytest.mark.parametrize("seed", range(5))
def test_a_pull_is_the_projection_on_the_balls(seed):
    places, mean = np.random.default_rng(seed).normal(size=(30, 3)), np.array([[4.0, 1, 0]])
    reaches = np.linalg.norm(places, axis=1) + 0.5
    found = pulled(mean, places, reaches, np.zeros(30, np.int64), 1e-6, Run())[0]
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
