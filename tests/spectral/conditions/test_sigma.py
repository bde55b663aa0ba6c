import numpy as np
import pytest
from reference.clouds import awkward, plain_sigma

import fairk


@pytest.mark.parametrize("shape", [(1, 3), (2, 1), (50, 4), (4, 50), (3000, 300), (1001, 1002)])
def test_matches_the_definition(shape):
    X = np.random.default_rng(0).normal(size=shape)
    assert fairk.sigma(X) == pytest.approx(plain_sigma(X), rel=1e-10)


def test_awkward_points():
    for seed in range(100):
        assert fairk.sigma(awkward(seed)) == pytest.approx(plain_sigma(awkward(seed)), rel=1e-10)


@pytest.mark.parametrize("scale", [1e-300, 1e99])
def test_extreme_scales(scale):
    assert fairk.sigma([[-scale, 0], [scale, 0]]) == pytest.approx(scale, rel=1e-12, abs=0)


def test_equal_rows_give_exactly_zero():
    assert fairk.sigma(np.full((7, 3), 0.1)) == 0


def test_an_instance_must_be_unweighted_and_euclidean():
    X = [[0, 0], [2, 0]]
    assert fairk.sigma(fairk.Instance(X)) == 1
    with pytest.raises(ValueError, match="Euclidean"):
        fairk.sigma(fairk.Instance(X, metric="manhattan"))
    with pytest.raises(ValueError, match="unweighted"):
        fairk.sigma(fairk.Instance(X, sample_weight=[1, 2]))
