from dataclasses import replace

import numpy as np
import pytest
import scs
from reference.clouds import awkward, blobs, least_sigma, plain_sigma

import fairk
from fairk._spectral import settings
from fairk._spectral.subsets import relaxation, rounding

METHODS = ["fast", "sdp", "frobenius"]


@pytest.mark.parametrize("method", METHODS)
def test_bounds_against_enumeration(method):
    for seed in range(60):
        X = awkward(seed)
        size = 1 + seed % len(X)
        found, least = fairk.tight_subset(X, size, method=method), least_sigma(X, size)
        assert len(set(found.indices)) == len(found.indices) == size
        assert found.sigma == pytest.approx(plain_sigma(X[found.indices]), rel=1e-9)
        assert 0 <= found.lower_bound <= least * (1 + 1e-12)
        if X.shape[1] == 1 and method != "frobenius":
            assert found.sigma == pytest.approx(least, rel=1e-6)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("size", [2, 10, 30])
def test_the_bound_is_positive_in_general_position(method, size):
    assert (
        fairk.tight_subset(np.random.default_rng(0).normal(size=(30, 5)), size, method=method).lower_bound > 0
    )


def test_the_relaxation_bounds_more_closely_than_intervals():
    X = blobs(3, 15, 3)[0]
    relaxed = fairk.tight_subset(X, 12, method="sdp")
    assert relaxed.lower_bound > max(0.8 * relaxed.sigma, fairk.tight_subset(X, 12).lower_bound)


def test_rounding_alone_finds_a_nucleus_inside_one_cluster():
    X, labels = blobs(3, 15, 3)
    X -= X.mean(axis=0)
    gram = relaxation.relax(X, 12, 1.0, 1e-3).gram
    assert gram.trace() == pytest.approx(12, abs=0.1)
    assert len(set(labels[rounding.rounded(X, gram, 12)])) == 1


@pytest.mark.parametrize("bridged", [False, True])
def test_sweeps_keep_the_larger_of_two_cliques(bridged):
    sides = np.repeat([0, 1, 2], [5, 8, 1])
    edges = (sides[:, None] == sides) & ~np.eye(14, dtype=bool)
    edges[0, 5] = edges[5, 0] = bridged
    assert rounding.well_connected(edges).tolist() == list(range(5, 13))


def test_spectral_beats_frobenius_when_the_tight_set_is_not_the_small_one():
    rng = np.random.default_rng(0)
    needle = rng.normal(size=(300, 20)) * np.r_[3, np.full(19, 0.1)]
    X = np.vstack([needle, rng.normal(size=(300, 20)) + 20])
    assert fairk.tight_subset(X, 290).sigma < 0.6 * fairk.tight_subset(X, 290, method="frobenius").sigma


def test_a_planted_subset_among_many_points():
    X = np.random.default_rng(0).normal(size=(50_000, 4))
    X[:2500] = X[:2500] * 0.01 + 2
    assert fairk.tight_subset(X, 2500).sigma < 0.012


@pytest.mark.parametrize("iterations", [1, 2, 5, 20])
def test_an_unconverged_solve_gives_no_false_bound(monkeypatch, iterations):
    monkeypatch.setattr(settings, "SDP_ITERATIONS", iterations)
    for seed in range(10):
        X = np.random.default_rng(seed).normal(size=(9, 2))
        least = least_sigma(X, 4)
        assert relaxation.relax(X - X.mean(axis=0), 4, 1.5 * least, 1e-6).bound <= least
        assert len(fairk.tight_subset(X, 4, method="sdp").indices) == 4


@pytest.mark.parametrize("noise", [1e-3, 1, 1e6, np.nan])
def test_a_wrong_answer_from_the_solver_gives_no_false_bound(monkeypatch, noise):
    rng, solve = np.random.default_rng(0), scs.SCS.solve

    def spoiled(*args, **kwargs):
        solution = solve(*args, **kwargs)
        return solution | {
            name: solution[name] + noise * rng.normal(size=len(solution[name])) for name in "xy"
        }

    monkeypatch.setattr(scs.SCS, "solve", spoiled)
    for _ in range(10):
        X = rng.normal(size=(8, 2))
        least = least_sigma(X, 4)
        assert relaxation.relax(X - X.mean(axis=0), 4, least, 1e-6).bound <= least
        assert len(fairk.tight_subset(X, 4, method="sdp").indices) == 4


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("d", [1, 3])
def test_a_far_outlier_hides_neither_the_subset_nor_the_bound(method, d):
    X = np.vstack([np.full(d, 1e30), blobs(2, 5, d, apart=1000)[0]])
    found = fairk.tight_subset(X, 5, method=method)
    assert 0 < found.lower_bound <= found.sigma == pytest.approx(least_sigma(X, 5))


def test_many_columns_keep_the_relaxation_small(monkeypatch):
    def solve(data, cones, tolerance):
        assert cones["s"][0] == 60
        assert cones["s"][1] < 25
        raise InterruptedError

    monkeypatch.setattr(relaxation, "solve", solve)
    with pytest.raises(InterruptedError):
        fairk.tight_subset(np.random.default_rng(0).normal(size=(60, 60)), 12, method="sdp")


@pytest.mark.parametrize(
    ("n", "size", "method", "message"),
    [
        (5, 0, "fast", "size must be a whole number"),
        (5, 6, "fast", "only 5 rows"),
        (5, 2, "best", "method must be one of"),
        (401, 2, "sdp", "at most 400 points"),
        (50_001, 2, "frobenius", "at most 50,000 points"),
    ],
)
def test_refusals(n, size, method, message):
    with pytest.raises(ValueError, match=message):
        fairk.tight_subset(np.zeros((n, 1)), size, method=method)


def test_tied_rows_are_taken_from_the_top():
    values = np.random.default_rng(0).choice([0, 1, 50], (600, 1), p=[0.4, 0.2, 0.4]).astype(float)
    values[values == 50] += np.arange(np.count_nonzero(values == 50))
    zeros, ones = np.flatnonzero(values == 0), np.flatnonzero(values == 1)
    assert fairk.tight_subset(values, 100).indices.tolist() == zeros[:100].tolist()
    assert fairk.tight_subset(values, len(zeros) + 9).indices.tolist() == sorted([*zeros, *ones[:9]])


def test_the_summary_gives_the_size_and_both_figures():
    found = replace(fairk.tight_subset([[0], [2], [50]], 2), lower_bound=0.5)
    assert str(found) == "A subset of 2 points with sigma = 1. No subset of that size has sigma under 0.5."
