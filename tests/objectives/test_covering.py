"""The search for centres that strand few people, against definitions and HiGHS."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from reference.instances import both_forms, country, seeds, stored
from scipy import optimize, sparse

import fairk
from fairk._core.objectives.annealing import Annealing
from fairk._core.objectives.dominance import undominated
from fairk._core.runtime.control import Run
from fairk._input.sparse import SparseMatrix
from fairk._objectives import settings as budgets
from fairk._objectives.covering import Pool


def fewest_stranded(minutes, people, k, fixed=()):
    n, m = minutes.shape
    is_site = np.repeat([1, 0], [m, n])
    reaches = sparse.hstack([sparse.csr_array((minutes < np.inf) * 1.0), sparse.eye_array(n)])
    found = optimize.milp(
        np.append(np.zeros(m), people),
        integrality=is_site,
        bounds=(np.isin(np.arange(m + n), fixed), 1),
        constraints=[optimize.LinearConstraint(reaches, 1), optimize.LinearConstraint(is_site, k, k)],
    )
    return found.mip_dual_bound


@settings(max_examples=40)
@given(seed=seeds)
def test_undominated_columns(seed):
    case, instance = both_forms(seed, 30)
    counts = np.random.default_rng(seed).random(len(case.matrix)) < 0.7
    sets = [frozenset(np.flatnonzero(counts & (column < np.inf))) for column in case.matrix.T]
    expected = [
        j for j, ours in enumerate(sets) if ours and sets.index(ours) == j and not any(ours < s for s in sets)
    ]
    assert undominated(instance._data.sparse, counts.view(np.uint8), Run()).tolist() == expected


@settings(max_examples=40)
@given(seed=seeds)
def test_annealing_counts_what_its_centers_strand(seed):
    rng = np.random.default_rng(seed)
    reaches = rng.random((rng.integers(1, 60), m := rng.integers(1, 30))) < 0.15
    reaches = reaches[reaches.any(axis=1)]
    assume(len(reaches))
    weights, k = rng.integers(1, 1000, len(reaches)) * 1.0, rng.integers(1, min(m, 6) + 1)
    start, pinned = rng.permutation(m)[:k], rng.integers(k)
    matrix, words = SparseMatrix(sparse.csr_array(reaches * 1.0)), rng.integers(1, 2**63, 4, np.uint64)
    search = Annealing(matrix, weights, start, pinned, words, Run())
    alone = reaches[:, start] & (reaches[:, start].sum(axis=1, keepdims=True) == 1)
    assert np.array_equal(search.losses, weights @ alone)
    centers, stranded = search.cool(300, 10, 500)
    assert len(set(centers)) == k and np.array_equal(centers[:pinned], start[:pinned])
    assert stranded == weights[~reaches[:, centers].any(axis=1)].sum()


@pytest.mark.parametrize(("seed", "k", "fixed"), [(0, 18, []), (2, 20, [3, 50])])
def test_stranding_is_within_a_hundredth_of_the_least(seed, k, fixed):
    minutes, people = country(seed)
    least = fewest_stranded(minutes, people, k, fixed)
    assert least > 0
    asked = {"metric": "precomputed", "sample_weight": people, "jr": False, "fixed": fixed}
    for X, objective in [(minutes, "median"), (stored(minutes), "means"), (stored(minutes), "center")]:
        assert fairk.cluster(X, k, objective=objective, rng=seed, **asked).unreached <= 1.01 * least


def test_a_large_dense_matrix_is_judged_on_a_sample_of_its_rows(monkeypatch):
    minutes, people = country(0)
    monkeypatch.setattr(budgets, "COVERING_ENTRIES", np.isfinite(minutes).sum() // 2)
    result = fairk.cluster(minutes, 18, metric="precomputed", sample_weight=people, jr=False)
    assert result.unreached <= 1.3 * fewest_stranded(minutes, people, 18)


def test_recombination_is_silent_and_repeats(capfd, monkeypatch):
    minutes, people = country(0)
    recombine, found = Pool.recombined, []

    def recorded(pool, ends):
        found.append(recombine(pool, ends))
        return found[-1]

    monkeypatch.setattr(Pool, "recombined", recorded)
    monkeypatch.setattr(budgets, "ANNEALING_SWEEPS", 1)  # so that the runs differ
    first, second = (
        fairk.cluster(minutes, 18, metric="precomputed", sample_weight=people, jr=False, workers=workers)
        for workers in (1, 2)
    )
    assert found and np.array_equal(first.centers, second.centers)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("lack", ["room", "solver", "rounds", "runs"])
def test_covering_does_nearly_as_well_without(lack, monkeypatch):
    minutes, people = country(0)
    monkeypatch.setattr(budgets, "ANNEALING_SWEEPS", 1)  # so that the runs differ
    if lack == "solver":
        monkeypatch.setattr("highspy.Highs.run", lambda self: None)
    else:
        name = {"room": "RECOMBINED_POINTS", "rounds": "COVERING_ROUNDS", "runs": "ANNEALING_RUNS"}[lack]
        monkeypatch.setattr(budgets, name, 1 + (lack == "runs"))
    result = fairk.cluster(minutes, 18, metric="precomputed", sample_weight=people, jr=False)
    assert result.unreached <= 1.3 * fewest_stranded(minutes, people, 18)
