"""The points' fair radii, as the search knows them."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from reference import definitions, enumeration
from reference.instances import random_problem, seeds
from reference.problems import problem_of
from scipy.spatial.distance import cdist

import fairk
from fairk._proportional.search.separation import Separator


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
@settings(max_examples=25)
@given(seed=seeds)
def test_radii(metric, seed):
    rng = np.random.default_rng(seed)
    case = enumeration.with_room(random_problem(seed, metric, own_candidates=True), rng, 9)
    radii = Separator(problem_of(case.instance, case.k, rng=rng)).radii
    expected = [
        definitions.least_large(case.between[:, i], case.instance.weights, case.k) for i in radii.rows
    ]
    assert np.array_equal(radii.values, expected)


def test_radii_take_linear_memory():
    separator = Separator(problem_of(fairk.Instance(np.arange(4000)[:, None]), 5))
    tracemalloc.start()
    try:
        assert separator.radii.values[0] == 799
        assert tracemalloc.get_traced_memory()[1] < 4000**2 * 8 / 4
    finally:
        tracemalloc.stop()


def test_rough_radii_are_refined_and_corrected():
    X = np.random.default_rng(0).normal(size=(12_000, 2))
    radii = Separator(problem_of(fairk.Instance(X), 4)).radii
    expected = np.sort(cdist(X[radii.rows[:20]], X))[:, 2999]
    assert radii.values[:20] == pytest.approx(expected, rel=0.05)
    radii.refine(np.arange(20))
    assert radii.values[:20] == pytest.approx(expected, rel=0.01)
    assert radii.correct(radii.rows[0]) == expected[0]
