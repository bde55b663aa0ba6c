"""Samples and coresets."""

import numpy as np
import pytest

import fairk
from fairk._objectives.sampling import coreset, draw, least_of_each


@pytest.mark.parametrize("objective", ["means", "median", "center"])
def test_sampling_does_not_miss_a_few_far_points(objective):
    X = np.random.default_rng(0).normal(size=(60_000, 2))
    X[[17, 30_001, 59_000]] = [[1e7, 0], [0, 1e7], [-1e7, 0]]
    assert fairk.cluster(X, 4, objective=objective, jr=False).cost.center < 6


def test_a_sample_estimates_sums_without_bias():
    rng = np.random.default_rng(0)
    importance, values = rng.lognormal(size=300), rng.random(300)
    sums = [values[rows] @ multiples for rows, multiples in (draw(importance, 60, rng) for _ in range(1000))]
    assert np.mean(sums) == pytest.approx(values.sum(), rel=0.02)


@pytest.mark.parametrize("count", [1, 7])
def test_the_least_keys_of_each_label(count):
    rng = np.random.default_rng(0)
    labels, keys = rng.geometric(0.3, 9000) - 2, rng.integers(0, 500, 9000).astype(float)
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    expected = [rows[np.argsort(keys[rows], kind="stable")[:count]] for rows in members]
    assert np.array_equal(least_of_each(labels, keys, count), np.concatenate(expected))


def test_a_coreset_of_points_that_all_lie_on_their_centres():
    labels = np.repeat([0, 1], [990, 10])
    rows, weights = coreset(np.ones(1000), labels, np.zeros(1000), 100, np.random.default_rng(0))
    assert np.bincount(labels[rows], weights) == pytest.approx([990, 10], rel=0.3)
