import numpy as np
import pytest
from reference.clouds import awkward, least_sigma

from fairk._core.spectral.projections import densest_interval, tightest_interval


def test_the_tightest_interval_is_the_tightest_subset():
    for seed in range(60):
        values = np.sort(awkward(seed)[:, 0])
        for size in range(1, len(values) + 1):
            start, sigma, bound = tightest_interval(values, size)
            least = least_sigma(values[:, None], size)
            assert sigma == pytest.approx(least, rel=1e-9)
            assert np.std(values[start : start + size] - values[start]) == pytest.approx(least, rel=1e-9)
            assert least * (1 - 1e-9) <= bound <= least


def test_a_tight_interval_survives_far_values():
    values = np.array([-1e15, 0, 1e-9, 2e-9, 1e15])
    assert tightest_interval(values, 3)[:2] == (1, pytest.approx(np.std(values[1:4]), rel=1e-12, abs=0))


@pytest.mark.parametrize(("shortest", "width"), [(0.01, 0), (0.3, 0), (5, 0), (0.3, 0.1), (0.3, 1)])
def test_the_densest_interval_matches_every_pair_of_ends(shortest, width):
    for seed in range(40):
        values = np.sort(awkward(seed, 40)[:, 0])
        i, j = np.triu_indices(len(values))
        rates = (j - i + 1) / np.maximum(values[j] - values[i] + width, shortest)
        for share in (0, 0.9, 1.1):
            found = densest_interval(values, shortest, width, share * rates.max())
            assert found == pytest.approx(max(share, 1) * rates.max(), rel=1e-9)


def test_squares_that_underflow_raise_no_bound():
    for gap in np.geomspace(1e-163, 1e-158, 50):
        assert tightest_interval(np.array([0, gap, 1]), 2)[2] <= gap / 2
