"""The cost of whole points, against HiGHS, where they are heavy, the seats uneven and the room little."""

import re

import numpy as np
import pytest
from reference.balance_reference import assign_matrix, heavy_case, integer_program
from scipy.spatial.distance import cdist

import fairk
from fairk import Load


@pytest.mark.parametrize(("n", "k", "optimum"), [(500, 20, 234.712), (5000, 100, 439.047)])
def test_a_large_school_that_fits_only_one_far_hall(n, k, optimum):
    rng = np.random.default_rng(0)
    X, halls, weights, seats = rng.random((n, 2)), rng.random((k, 2)), np.ones(n), np.full(k, 100)
    X[0], halls[0], weights[0], seats[0] = 0, 1, 120, 120
    result = fairk.balanced_assign(
        X, halls, sample_weight=weights, bounds=Load(upper=seats), objective="median"
    )
    assert result.labels[0] == 0
    assert result.cost.median == pytest.approx(optimum, rel=1e-5) == result.assignment_bound


@pytest.mark.parametrize("seed", range(8))
def test_heavy_points_cost_little_more_than_the_optimum(seed):
    distances, weights, seats = heavy_case(seed, (60, 120), (5, 10))
    result = assign_matrix(distances, None, sample_weight=weights, bounds=Load(upper=seats))
    assert (np.bincount(result.labels, weights, len(seats)) <= seats + 1e-9).all()
    least = integer_program(distances, weights, seats)
    assert result.assignment_bound <= least * (1 + 1e-9)
    assert result.cost.median <= 1.02 * least
    gap = float(re.search(r"gap from that bound to the cost is (.*)%", str(result))[1])
    assert gap == pytest.approx(100 * (result.cost.median / result.assignment_bound - 1), rel=1e-3, abs=1e-6)


def test_the_integer_program_places_heavy_points_that_the_search_does_not(monkeypatch):
    distances, weights, seats = heavy_case(174)
    settled = assign_matrix(distances, None, sample_weight=weights, bounds=Load(upper=seats))
    monkeypatch.setattr("fairk._balance.settings.HEAVY", np.inf)
    searched = assign_matrix(distances, None, sample_weight=weights, bounds=Load(upper=seats))
    assert settled.cost.median < 0.99 * searched.cost.median


def test_the_report_gives_the_busiest_load_under_nearest_choice():
    result = fairk.balanced_assign(
        [[0], [1], [2], [9]], [[0], [9]], sample_weight=[1, 1, 2, 4], bounds=Load(upper=[2, 9])
    )
    assert "25% of the people are sent past their nearest centre" in str(result)
    assert "the busiest would serve 4." in str(result)


def test_a_tiny_gap_is_given_without_an_exponent():
    distances = np.array([[1, 1, 1 + 1e-6]] * 3)
    result = assign_matrix(distances, None, sample_weight=[2, 2, 2], bounds=Load(upper=3))
    assert "is under 0.0001%." in str(result)


def test_a_gap_over_a_bound_of_zero_is_given_as_a_cost():
    result = assign_matrix(np.array([[0, 0, 5.0]] * 3), None, sample_weight=[2, 2, 2], bounds=Load(upper=3))
    assert "The gap from that bound to the cost is 10." in str(result)


@pytest.mark.parametrize("seed", range(2))
def test_the_largest_distance_is_no_more_than_k_medians(seed):
    lattice = np.array(list(np.ndindex(9, 9)), float)
    seats = Load(upper=np.random.default_rng(seed).choice([3, 6, 15], 81, p=[0.5, 0.3, 0.2]))
    center, median = (
        fairk.balanced_cluster(
            cdist(lattice, lattice, "cityblock"), 7, bounds=seats, metric="precomputed", objective=name
        )
        for name in ("center", "median")
    )
    assert center.cost.center <= median.cost.center
