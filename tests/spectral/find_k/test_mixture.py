import numpy as np
import pytest
from scipy.stats import multivariate_t

from fairk._core.runtime.control import Run
from fairk._core.spectral.mixture import Mixture, likeliest

FREEDOM = 15


def drawn(d):
    rng = np.random.default_rng(d)
    labels = rng.integers(0, 3, 300)
    return rng.normal(size=(300, d)) @ rng.normal(size=(d, d)) + 2 * labels[:, None], labels


def shapes_of(model):
    return np.linalg.inv(model.whiteners.transpose(0, 2, 1) @ model.whiteners)


@pytest.mark.parametrize("d", [1, 2, 3, 10])
def test_each_shape_borrows_from_the_typical_one(d):
    X, labels = drawn(d)
    sizes, borrowed = np.bincount(labels), 15 + 2 * d
    own = [np.atleast_2d(np.cov(X[labels == j].T, bias=True)) for j in range(3)]
    typical = np.average([shape / shape.trace() for shape in own], axis=0, weights=sizes)
    for shape, size, found in zip(own, sizes, shapes_of(Mixture(X, labels)), strict=True):
        scale = np.linalg.solve(typical, shape).trace() / d
        assert found == pytest.approx((size * shape + borrowed * scale * typical) / (size + borrowed), 1e-5)


@pytest.mark.parametrize("d", [1, 2, 3, 10])
def test_a_step_matches_student_densities(d, instruction_set):
    X, labels = drawn(d)
    model = Mixture(X, labels)
    shares = np.sqrt(model.sizes) / np.sqrt(model.sizes).sum() * (1 - 0.5 / len(X))
    parts = [multivariate_t(*part, FREEDOM) for part in zip(model.means, shapes_of(model), strict=True)]
    densities = np.transpose([part.pdf(X) for part in parts]) * shares
    chosen = likeliest(model.means, model.whiteners, model.multipliers, X, Run())
    assert np.array_equal(chosen, np.argsort(-densities, axis=1))
    assert np.array_equal(model.fit(0, False, Run())[1], chosen[:, 1])
    background = 0.5 / len(X) / np.ptp(X, axis=0).prod()
    model.fit(1, False, Run())
    expected = (densities / (densities.sum(axis=1, keepdims=True) + background)).sum(axis=0)
    assert model.sizes == pytest.approx(expected, rel=1e-3)
