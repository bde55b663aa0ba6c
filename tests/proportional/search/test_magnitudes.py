"""Huge and tiny distances and weights must not swamp the rest. The oracle is enumeration in rationals."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from reference import definitions
from scipy.spatial.distance import cdist

import fairk

OBJECTIVES = ["means", "median", "center"]
KINDS = ["row", "column", "scattered", "added", "weights", "unreachable", "tiny", "outlier", "everything"]


def rational_rank(now, weights, objective):
    unreached = sum(Fraction(w) for w in weights[now == np.inf])
    pairs = [(Fraction(w), Fraction(d)) for w, d in zip(weights, now, strict=True) if d < np.inf]
    if objective == "center":
        return unreached, max((d for _, d in pairs), default=0)
    return unreached, sum(w * d ** (2 if objective == "means" else 1) for w, d in pairs)


def wide_case(kind, rng):
    """(matrix, weights, X, keywords)"""
    n, m = rng.integers(4, 12), rng.integers(4, 9)
    matrix = rng.integers(0, 30, (n, m)) * rng.choice([1, 1, 0.37])
    weights, huge = rng.integers(1, rng.choice([2, 4]), n) * 1.0, rng.choice([2**31 - 1, 1e12, 1e30, 1e300])
    if kind == "outlier":
        X, sites = rng.normal(size=(n, 2)), rng.normal(size=(m, 2))
        X[rng.integers(n)] = rng.choice([1e6, 1e12, 1e30])
        metric = str(rng.choice(["euclidean", "manhattan"]))
        return definitions.distances(X, sites, metric), weights, X, {"candidates": sites, "metric": metric}
    if kind in ("row", "everything"):
        matrix[rng.integers(n)] = huge
    if kind == "column":
        matrix[:, rng.integers(m)] = huge
    if kind in ("scattered", "everything"):
        matrix[rng.random((n, m)) < rng.choice([0.3, 0.7])] = huge
    if kind == "added":
        matrix += 1e12 * (rng.random((n, m)) < 0.7)
    if kind in ("weights", "unreachable", "everything"):
        weights *= rng.choice([1, 1, 2.0**27, 2.0 ** rng.choice([27, 54, 100])], n)
    if kind in ("unreachable", "everything"):
        matrix[rng.random((n, m)) < 0.6] = np.inf
    if kind == "tiny":
        matrix *= 2.0**-565  # about 1e-170
    return matrix, weights, matrix, {"metric": "precomputed"}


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
