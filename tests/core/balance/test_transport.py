import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from fairk._core.balance import pricing
from fairk._core.balance.transport import Transport
from fairk._core.runtime.control import Run


@pytest.mark.parametrize("seed", range(60))
def test_meets_counts_at_the_least_cost(seed):
    rng = np.random.default_rng(seed)
    n, k, kinds = rng.integers(1, 200), rng.integers(1, 9), rng.integers(1, 4)
    table = (rng.integers(4, size=(n, k)) if seed % 2 else rng.random((n, k))).astype(np.float32)
    types, forbidden = rng.integers(kinds, size=n), rng.random((n, k)) < rng.choice([0, 0.5])
    forbidden[np.arange(n), rng.integers(k, size=n)] = False
    table[forbidden] = np.inf
    transport = Transport(table, None, types, None, rng.normal(size=(kinds, k)), None, Run())
    for _ in range(3):
        counts = np.column_stack(
            [rng.multinomial(np.sum(types == t), rng.dirichlet([2] * k)) for t in range(kinds)]
        )
        least = 0
        for kind in range(kinds):
            seats = np.minimum(table[types == kind].repeat(counts[:, kind], axis=1).astype(float), 1e6)
            least += seats[linear_sum_assignment(seats)].sum()
        assert transport.meet(counts * 1.0, counts * 1.0, 0) == (least < 1e6)
        assert pricing.best_moves(table, types, None, transport.prices, transport.labels)[1].min() > -1e-9
        if least < 1e6:
            assert np.array_equal(transport.counts, counts)
            assert table[np.arange(n), transport.labels].sum(dtype=float) == pytest.approx(least)


@pytest.mark.parametrize("distinct", [1, 50, 100_000])
def test_keys_are_numbered_in_order(distinct):
    keys = np.random.default_rng(0).integers(distinct, size=60_000) << 20
    _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    assert np.array_equal(np.concatenate(pricing.number_keys(keys)), np.append(numbers, firsts))


def test_gains_are_charged_on_a_ramp():
    distances = np.array([[0, 0, 3, 1.7, 1.9, 2, np.inf]])
    to_site, penalties = np.array([0, 1, 0, 1, 1, 1, np.inf]), np.ones((1, 7))
    pricing.charge_gains(penalties, distances, to_site, 2)
    assert penalties[0] == pytest.approx([1, 1, 2, 1, 1.5, 2, 1])
