"""Cuts, and the kernel that finds them, against plain versions."""

import numpy as np
import pytest
from hypothesis import given, settings
from reference.instances import random_problem, seeds
from reference.problems import problem_of
from scipy.spatial.distance import cdist

import fairk
from fairk._core.repair.separation import coalition_weights
from fairk._core.runtime.control import Run
from fairk._objectives.sample import Sample
from fairk._proportional.search.cuts import reach_of, shares_of


@pytest.mark.parametrize("bound", [1, 1.1, 1.9, 1 + 2**0.5])
def test_a_reach_is_the_last_distance_within_the_bound(bound):
    lengths = np.random.default_rng(0).lognormal(0, 20, 5000)
    reaches = reach_of(lengths, bound)
    assert (reaches / lengths <= bound).all()
    assert (np.nextafter(reaches, np.inf) / lengths > bound).all()


@pytest.mark.parametrize("metric", ["manhattan", "precomputed"])
@settings(max_examples=25)
@given(seed=seeds)
def test_coalition_weights_are_the_heaviest_violations(metric, seed):
    case = random_problem(seed, metric, largest=100)
    problem = problem_of(case.instance, case.k)
    rows, now, shares = problem.served, case.now, shares_of(problem)
    sample = Sample(problem, rows, shares[rows])
    sites = problem.sites(np.arange(case.matrix.shape[1]))
    found = coalition_weights(sample.strips, sample.weights, now[rows], sites, True, 0.5, Run())[0]
    for weight, there in zip(found, case.matrix.T, strict=True):
        lengths = np.append(there[rows], now[rows])
        lengths = np.log2(lengths[(lengths > 0) & (lengths < np.inf)])
        step = 2 ** (np.ptp(lengths) / 100) if len(lengths) else 1  # over a bin of radii
        heaviest, lasting = (
            (((there <= there[:, None]) & (span * there[:, None] < now)) @ shares).max() for span in (1, step)
        )
        assert lasting - 1e-6 <= weight <= max(heaviest + 1e-6, 0.5)


def test_raw_limits_keep_ties():
    X = np.random.default_rng(0).integers(0, 9, (300, 3)) * 0.1
    squares = cdist(X[:1], X, "sqeuclidean")[0]
    limits = fairk.Instance(X)._data.geometry.raw_limits(np.sqrt(squares))
    assert np.array_equal(squares < limits[:, None], np.sqrt(squares) <= np.sqrt(squares)[:, None])
