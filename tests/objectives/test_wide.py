"""Medoids in many dimensions, from k-means and a table of distances."""

from itertools import combinations

import numpy as np
import pytest
from reference import definitions

import fairk
from fairk._core.runtime import control
from fairk._objectives import settings


def topics(n, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(5, 64))[np.arange(n) % 5] + rng.normal(size=(n, 64))


@pytest.mark.parametrize("metric", ["euclidean", "angular"])
def test_one_start_takes_the_rows_nearest_to_the_means(metric):
    X = topics(500) * np.random.default_rng(1).uniform(0.95, 1.05, (500, 1))
    vectors = X / np.linalg.norm(X, axis=1, keepdims=True) if metric == "angular" else X
    means = np.array([vectors[j::5].mean(axis=0) for j in range(5)])
    result = fairk.cluster(
        X, 5, metric=metric, objective="means", medoids=True, starts=1, jr=False, init=X[:5]
    )
    assert (
        result.center_indices.tolist()
        == definitions.distances(vectors, means, "euclidean").argmin(0).tolist()
    )


@pytest.mark.parametrize("metric", ["euclidean", "angular"])
@pytest.mark.parametrize("objective", ["median", "means"])
def test_small_problems_come_near_the_optimum(metric, objective):
    """With weights, a far point, a fixed centre, and candidates that are not the points."""
    for seed in range(4):
        X, sites, weights = topics(40, seed), topics(14, seed + seed % 2), np.arange(40) % 4
        X[1] *= 6
        table = definitions.distances(X, sites, metric) ** (1 + (objective == "means"))
        least = min(weights @ table[:, [0, *rest]].min(axis=1) for rest in combinations(range(1, 14), 3))
        options = {"metric": metric, "candidates": sites, "sample_weight": weights, "fixed": sites[:1]}
        result = fairk.cluster(X, 4, objective=objective, jr=False, **options)
        assert getattr(result.cost, objective) <= 1.002 * least


@pytest.mark.parametrize("starts", [1, None])
def test_outliers_take_no_medians(starts):
    """k-means would give each of the three a centre, and merge topics."""
    X = topics(1000)
    X[:3] *= 30
    result = fairk.cluster(X, 5, objective="median", starts=starts, jr=False)
    assert sorted(result.center_indices % 5) == [0, 1, 2, 3, 4] and result.center_indices.min() > 2


@pytest.mark.parametrize("entries", [100, 40_000])
def test_a_small_table_or_none_does_no_harm(entries, monkeypatch):
    X, options = topics(1000), {"objective": "median", "jr": False}
    full = fairk.cluster(X, 8, **options).cost.median
    monkeypatch.setattr(settings, "TABLE_ENTRIES", entries)
    monkeypatch.setattr(settings, "PART_COORDINATES", 5000)
    assert fairk.cluster(X, 8, **options).cost.median == pytest.approx(full, rel=0.01)


@pytest.mark.parametrize("metric", ["euclidean", "angular"])
def test_copies_and_weightless_rows(metric):
    X, options = topics(6).repeat(5, axis=0), {"metric": metric, "medoids": True}
    with pytest.warns(UserWarning, match="only 6 distinct places"):
        assert fairk.cluster(X, 8, **options).cost.median == 0
    assert len(fairk.cluster(X, 4, fixed=X[:1], sample_weight=np.arange(30) < 5, **options).centers) == 4


def test_threads_and_instruction_sets_change_nothing(instruction_set):
    X = topics(400).astype(np.float32)
    ours = fairk.cluster(X, 12, metric="angular", workers=2).center_indices
    control.use_instruction_set(control.INSTRUCTION_SETS[0])
    assert np.array_equal(ours, fairk.cluster(X, 12, metric="angular").center_indices)
