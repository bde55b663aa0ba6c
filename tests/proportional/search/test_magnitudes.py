"""Huge and tiny distances and weights must not swamp the rest. The oracle is enumeration in rationals."""

import itertools

import numpy as np
import pytest
from reference import definitions
from reference.magnitudes import KINDS, rational_rank, wide_case
from scipy.spatial.distance import cdist

import fairk

OBJECTIVES = ["means", "median", "center"]


def found_and_optimum(kind, seed, exact):
    rng = np.random.default_rng(seed)
    matrix, weights, X, keywords = wide_case(kind, rng)
    k, objective, jr = int(rng.integers(1, 4)), OBJECTIVES[seed % 3], bool(rng.integers(2))
    fixed = [0] if kind != "outlier" and rng.random() < 0.3 else []
    core = float(rng.choice([1, 1.5])) if rng.random() < 0.3 else None
    ranks = []
    for chosen in itertools.combinations(range(len(fixed), matrix.shape[1]), k - len(fixed)):
        now = matrix[:, [*fixed, *chosen]].min(axis=1)
        if core and definitions.core(matrix, now, weights, k)[0] > core:
            continue
        if not jr or definitions.jr(matrix, now, weights, k)[0] is None:
            ranks.append(rational_rank(now, weights, objective))
    try:
        result = fairk.cluster(
            X,
            k,
            objective=objective,
            jr=jr,
            core=core,
            fixed=fixed or None,
            exact=exact,
            sample_weight=weights,
            **keywords,
        )
    except fairk.ConstraintError:
        return None, min(ranks, default=None)
    assert result.optimal == exact
    return rational_rank(result.distances, weights, objective), min(ranks)


@pytest.mark.parametrize("kind", KINDS)
def test_exact_is_the_rational_optimum(no_heuristic, kind):
    for seed in range(9):
        found, optimum = found_and_optimum(kind, seed, exact=True)
        assert found == optimum


@pytest.mark.parametrize("kind", KINDS)
def test_the_heuristic_finds_small_optima_of_sums(kind):
    for seed in (0, 1, 3, 4, 6, 7):
        found, optimum = found_and_optimum(kind, seed, exact=False)
        assert found == optimum


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("huge", [2**31 - 1, 1e12, 1e30, 1e300])
def test_a_huge_row_changes_no_center(huge, exact):
    matrix = [[1, 9, 30], [2, 8, 30], [30, 9, 1], [30, 8, 2], [huge] * 3]
    result = fairk.cluster(matrix, 2, metric="precomputed", objective="means", exact=exact)
    assert sorted(result.centers) == [0, 2]


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("heavy", [1e8, 1e30])
def test_a_heavy_point_strands_no_light_one(heavy, objective, exact):
    keywords = {"sample_weight": [heavy, 1], "objective": objective, "exact": exact, "jr": False}
    assert fairk.cluster([[1, 2], [np.inf, 1]], 1, metric="precomputed", **keywords).centers.tolist() == [1]


@pytest.mark.parametrize("objective", ["means", "median"])
@pytest.mark.parametrize("change", ["row", "far", "tiny"])
def test_a_larger_search_is_as_good_as_without_the_extreme_values(change, objective):
    X = np.random.default_rng(0).lognormal(size=(400, 2))
    matrix = cdist(X, X[:150])
    changed = {
        "row": np.vstack([matrix, np.full(150, 1e30)]),
        "far": np.where(matrix > 0.6 * matrix.max(), 1e300, matrix),
        "tiny": matrix * 1e-170,
    }[change]
    plain, found = (
        getattr(fairk.audit(matrix, result.centers, 12, metric="precomputed").cost, objective)
        for result in (
            fairk.cluster(M, 12, metric="precomputed", objective=objective) for M in (matrix, changed)
        )
    )
    assert found <= 1.02 * plain
