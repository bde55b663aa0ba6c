from collections import Counter

import numpy as np
import pytest
from reference.clouds import awkward, blobs, least_sigma, plain_sigma

import fairk


def too_tight(X, sigma, size, constant, resolution):
    return max(sigma, resolution / 12**0.5) < (1 - 1e-10) * plain_sigma(X) * size / (constant * len(X))


def test_verdicts_against_enumeration():
    seen = Counter()
    for seed in range(250):
        X, rng = awkward(seed, 8), np.random.default_rng([seed, 1])
        constant, resolution, least = rng.choice([1, 1.5, 3, 12]), rng.choice([0, 0, 1]), rng.integers(2, 5)
        found = fairk.check_nlsc(X, constant=constant, min_size=least, resolution=resolution)
        seen[found.status] += 1
        if found.status == "violated":
            rows = found.witness
            assert len(set(rows)) == len(rows) >= least
            assert too_tight(X, plain_sigma(X[rows]), len(rows), constant, resolution)
        elif found.status == "holds":
            sizes = range(least, len(X) + 1)
            assert not any(too_tight(X, least_sigma(X, size), size, constant, resolution) for size in sizes)
        else:
            assert X.shape[1] > 1
        assert (found.witness is None) == (found.status != "violated")
    assert min(seen["holds"], seen["violated"]) > 50


def test_it_holds_whenever_the_top_axis_proves_it():
    for seed in range(40):
        X = awkward(seed, 60)
        line = (X - X.mean(axis=0)) @ np.linalg.svd(X - X.mean(axis=0))[2][:1].T
        if fairk.check_nlsc(line).status == "holds":
            assert fairk.check_nlsc(X).status == "holds"


def test_one_gaussian_holds_and_two_far_ones_do_not():
    assert fairk.check_nlsc(blobs(1, 20_000, 5)[0]).status == "holds"
    X, labels = blobs(2, 3000, 5, apart=100)
    assert len(set(labels[fairk.check_nlsc(X).witness])) == 1


def test_resolution_forgives_rounding():
    X = blobs(1, 2000)[0].round()
    assert fairk.check_nlsc(X).status == "violated"
    assert fairk.check_nlsc(X, resolution=1).status == "holds"


@pytest.mark.parametrize("X", [[[1, 2]], [[1, 2]] * 9, [[0.1]] * 9])
def test_equal_rows_hold(X):
    assert fairk.check_nlsc(X).status == "holds"


def test_a_verdict_has_no_truth_value():
    with pytest.raises(TypeError, match="status"):
        bool(fairk.check_nlsc([[0], [1]]))


@pytest.mark.parametrize(
    "bad", [{"constant": 0}, {"min_size": 1}, {"resolution": -1}, {"resolution": np.nan}]
)
def test_refusals(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        fairk.check_nlsc([[0], [1]], **bad)


@pytest.mark.parametrize("d", [1, 2])
def test_progress(capsys, d):
    fairk.check_nlsc(blobs(1, 50, d)[0], progress=True)
    assert "100%" in capsys.readouterr().err


def test_a_bound_for_small_subsets_does_not_cover_larger_and_tighter_ones():
    # s corners of a simplex have σ = 1/√s.
    X = np.c_[np.eye(300), np.repeat([0, 4.5], 150)]
    assert fairk.sigma(X[:150]) < fairk.sigma(X) * 150 / (12 * 300)
    assert fairk.check_nlsc(X).status != "holds"


def test_the_verdicts_in_words():
    assert "violated: 3 points form" in str(fairk.NLSC("violated", np.arange(3)))
    assert "holds: it is proved" in str(fairk.NLSC("holds"))
    assert "undecided" in str(fairk.NLSC("undecided"))
