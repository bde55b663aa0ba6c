import numpy as np
import pytest
from scipy.optimize import minimize

from fairk._core.spectral import unimodality
from fairk._core.spectral.evidence import compare_rows
from fairk._spectral.conditions.evidence import compare


def plain_log_concave(counts):
    """The same maximum by a general solver: a line, less any non-negative bend at each bin."""
    bins = np.arange(len(counts))
    basis = np.c_[np.ones(len(bins)), bins, -np.maximum(bins[:, None] - bins[1:-1], 0)] / len(bins)

    def loss(weights):
        height = np.minimum(basis @ weights, 50)
        return np.exp(height).sum() - counts @ height, basis.T @ (np.exp(height) - counts)

    bounds = [(None, None)] * 2 + [(0, None)] * (len(bins) - 2)
    weights = np.zeros(len(bins))
    for _ in range(5):  # one run can stall short of the maximum
        weights = minimize(loss, weights, jac=True, bounds=bounds, method="L-BFGS-B", tol=1e-13).x
    return counts.sum() * (1 - np.log(counts.sum())) - loss(weights)[0]


@pytest.mark.parametrize("seed", range(12))
def test_the_log_concave_fit_is_the_best(seed):
    rng = np.random.default_rng(seed)
    values = rng.standard_t(5, 300) + rng.uniform(0, 8) * rng.integers(0, 2, 300)
    counts = np.histogram(values, rng.integers(3, 20))[0].astype(float)
    assert unimodality.log_concave_likelihood(counts) == pytest.approx(plain_log_concave(counts), abs=0.02)


@pytest.mark.parametrize("shape", ["normal", "uniform", "laplace", "exponential", "lognormal"])
@pytest.mark.parametrize("n", [100, 5000])
def test_halves_of_one_cluster_give_no_evidence(shape, n):
    X = getattr(np.random.default_rng(0), shape)(size=(n, 3))
    assert compare(X[X[:, 0] < X[:, 0].mean()], X[X[:, 0] >= X[:, 0].mean()]).evidence < 0


def test_a_line_fitted_in_many_dimensions_opens_no_gap():
    X = np.random.default_rng(0).normal(size=(60, 30))
    assert compare(X[:30], X[30:]).gap < 1


def test_the_gap_is_measured_across_slanted_cigars():
    X = np.random.default_rng(0).normal(size=(2, 500, 2)) * [20, 1]
    test = compare(X[0], X[1] + [15, 8])
    assert test.gap == pytest.approx(8, rel=0.1)
    assert test.evidence > 100


@pytest.mark.parametrize("d", [1, 2, 7, 10, 32])
def test_each_point_is_placed_by_a_line_fitted_without_it(d):
    X = np.random.default_rng(d).normal(size=(400, d)) + np.repeat([[0], [3 / d**0.5]], [150, 250], axis=0)
    sides, design = np.repeat([0, 1], [150, 250]), np.c_[np.ones(400), X]
    spots = np.array(
        [design[i] @ np.linalg.lstsq(np.delete(design, i, 0), np.delete(sides, i))[0] for i in range(400)]
    )
    left, right = spots[:150], spots[150:]
    gap = (right.mean() - left.mean()) / np.sqrt((left.var() + right.var()) / 2)
    _, found, counts, edges = compare_rows(X, 150, 400)
    assert found == pytest.approx(gap, rel=0.02)
    assert counts.sum(axis=1) == pytest.approx([150, 250, 0], abs=2)
    assert counts[:2] @ (edges[1:] + edges[:-1]) / 2 / [150, 250] == pytest.approx([0, gap], abs=0.1)


def test_only_other_points_between_the_groups_count():
    X = np.random.default_rng(0).normal(size=(200, 2)) + np.repeat([[0, 0], [8, 0]], 100, axis=0)
    others = [[4, 0], [3, 0.5], [4, 9], [-2, 0], [10, 0]]
    assert compare_rows(np.vstack([X, others]), 100, 200)[2][2].sum() == 2
