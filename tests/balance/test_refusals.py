"""The causes that a refusal names, where the other tests' requests do not lead."""

import numpy as np
import pytest
from reference.balance_reference import assign_matrix

import fairk
from fairk import Counts, Load, Parity, Shares

LINE = np.arange(20.0)[:, None]
FIFTH = (np.arange(20) % 5 == 0).astype(int)


@pytest.mark.parametrize(
    ("k", "groups", "bounds", "cause"),
    [
        (2, None, Load(lower=np.full(20, 11)), "even the smallest need 22 in all"),
        (2, FIFTH, Shares(upper={0: 0.7}), "has 16 members of 20, and the data as a whole may have 14"),
        (2, FIFTH, [Parity(1), Load(lower=6, upper=14), Counts(upper={1: 1})], "may take at most 1"),
        (4, FIFTH, [Shares(lower={1: 0.15}, upper={1: 0.19}), Load(upper=5)], "as a whole may have"),
    ],
)
def test_the_cause_is_named(k, groups, bounds, cause):
    with pytest.raises(fairk.ConstraintError, match=cause):
        fairk.balanced_cluster(LINE, k, groups, bounds=bounds)


def test_whole_points_that_miss_the_seats_within_reach_are_blamed():
    distances = np.array([[0, 1, np.inf]] * 3 + [[np.inf, np.inf, 0]])
    with pytest.raises(fairk.ConstraintError, match="each kept whole, do not fit the centres"):
        assign_matrix(distances, None, sample_weight=[2, 2, 2, 1], bounds=Load(upper=[3, 3, 9]))


def test_a_program_too_large_to_try_proves_nothing(monkeypatch):
    monkeypatch.setattr("fairk._balance.settings.MOST_COMPARED", 0)
    with pytest.raises(fairk.ConstraintError, match="No way was found") as caught:
        fairk.balanced_assign(LINE[:4], LINE[:2], sample_weight=[5, 5, 5, 2], bounds=Load(upper=9))
    assert not caught.value.proved


def test_seats_for_one_of_each_size_are_refused_whichever_sites_open():
    seats = Load(upper=np.append(np.full(18, 1), [9, 9]))
    with pytest.raises(fairk.ConstraintError) as caught:
        fairk.balanced_cluster(LINE[:4], 2, candidates=LINE, sample_weight=[5, 5, 5, 2], bounds=seats)
    assert caught.value.proved


@pytest.mark.parametrize("n", [10, 210])
def test_two_heavy_points_that_fit_only_one_site_are_refused(n):
    weights, seats = np.append([n, n], np.ones(n - 2)), Load(upper=[1.5 * n, n - 1, n - 1])
    with pytest.raises(fairk.ConstraintError) as caught:
        fairk.balanced_cluster(
            np.arange(n)[:, None], 3, candidates=LINE[:3], sample_weight=weights, bounds=seats
        )
    assert caught.value.proved


def test_no_slack_is_named_where_one_weight_hides_the_others():
    with pytest.raises(fairk.ConstraintError, match="It can be met with partial=True"):
        fairk.balanced_cluster(LINE[:4], 3, sample_weight=[1e20, 1, 1, 1], bounds=Load(upper=5))
