"""Screening on random samples gives the exact results, but for the risk that is allowed."""

import numpy as np
import pytest
from hypothesis import given, settings
from reference import definitions
from reference.instances import SHAPES, random_weights, seeds

import fairk
from fairk._core.runtime.control import Run
from fairk._input.instance import read_data
from fairk._proportional.audits.kernels import opened_by_approvals


def figures(report):
    """Every public field of an audit's parts but the risk."""
    parts = report.proportional, report.core, report.jr, report.individual
    names = "shortfall", "received", "alpha", "candidate", "point", "radius", "members"
    return [np.asarray(getattr(part, name, None)).tolist() for part in parts for name in names]


@pytest.mark.parametrize(("metric", "width"), [("euclidean", 6), ("manhattan", 9), ("angular", 64)])
@settings(max_examples=5)
@given(seed=seeds)
def test_the_default_risk_gives_the_exact_results(metric, width, seed):
    rng = np.random.default_rng(seed)
    n, k = 4000, int(rng.choice([1, 3, 5, 8]))
    towns = rng.choice([0, 1, 4]) * rng.normal(size=(5, width))[np.minimum(rng.geometric(0.5, n), 5) - 1]
    X = towns + SHAPES[rng.choice(["normal", "normal", "grid", "single"])](rng, n, width) + 0.5
    candidates = None if rng.random() < 0.5 else X[:700]
    instance = fairk.Instance(X, metric=metric, candidates=candidates, sample_weight=random_weights(rng, n))
    centers = X[rng.choice(n, rng.integers(k + 1))]
    sampled, exact = fairk.audit(instance, centers, k, workers=2), fairk.audit(instance, centers, k, risk=0)
    assert figures(sampled) == figures(exact)
    assert (sampled.risk, sampled.core.risk, exact.risk, exact.core.risk) == (1e-15, 1e-15, 0, 0)
    assert "random samples" in str(sampled) and "random samples" not in str(exact)
    assert fairk.in_core(instance, centers, k, exact.core.alpha)
    opened = [fairk.greedy_capture(instance, k, fixed=centers[:1], risk=risk) for risk in (1e-15, 0)]
    assert np.array_equal(opened[0].center_indices, opened[1].center_indices)
    assert [result.risk for result in opened] == [1e-15, 0]
    elected = [fairk.expanding_approvals(instance, k, risk=risk) for risk in (1e-15, 0)]
    assert list(elected[0].center_indices) == list(elected[1].center_indices)
    assert [result.risk for result in elected] == [1e-15, 0]


def one_quota(weighted):
    """Ten equal towns, of which the last has no centre, and only one candidate near it."""
    rng = np.random.default_rng(0)
    towns = 100 * rng.normal(size=(10, 6))
    X = towns.repeat(600, axis=0) + rng.normal(size=(6000, 6))
    weights = np.tile(rng.integers(1, 9, 600), 10) if weighted else None
    candidates = np.vstack([1e4 + rng.normal(size=(600, 6)), towns[-1:]])
    return fairk.Instance(X, candidates=candidates, sample_weight=weights), towns[:-1]


@pytest.mark.parametrize("weighted", [False, True])
def test_a_coalition_of_exactly_one_quota_is_found(weighted):
    instance, centers = one_quota(weighted)
    report = fairk.audit(instance, centers, 10)
    assert figures(report) == figures(fairk.audit(instance, centers, 10, risk=0))
    assert (
        report.risk and report.core.candidate == report.jr.candidate == report.proportional.candidate == 600
    )
    assert fairk.greedy_capture(instance, 10, fixed=centers).center_indices[-1] == 600


@pytest.mark.parametrize("spread", [0, 0.5])
def test_histograms_that_move_from_sample_to_sample(spread):
    """With no spread all radii nearly tie, and every candidate comes to need all the points."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(9000, 64)) + spread * rng.normal(size=(14, 64))[rng.integers(14, size=9000)]
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    sampled, exact = (fairk.greedy_capture(X, 10, risk=risk, workers=2) for risk in (1e-15, 0))
    assert sampled.risk and list(sampled.center_indices) == list(exact.center_indices)


def in_towns(n, width, count, apart):
    rng = np.random.default_rng(0)
    return apart * rng.normal(size=(count, width))[np.arange(n) % count] + rng.normal(size=(n, width))


@pytest.mark.parametrize("width", [6, 50])
def test_every_instruction_set_opens_what_the_definition_does(instruction_set, width):
    """Whole numbers, so that radii tie, and an outlier, whose keys are blurred."""
    X = np.round(in_towns(1500, width, 4, 2))
    X[0] = 1e12
    result = fairk.greedy_capture(X, 3, candidates=X[:520], risk=1e-9)
    matrix = definitions.distances(X, X[:520], "euclidean")
    assert result.risk and list(result.center_indices) == definitions.greedy_capture(
        matrix, np.full(len(X), np.inf), np.ones(len(X)), 3
    )


@pytest.mark.parametrize(("k", "count"), [(5, 6), (36, 36)])
def test_distant_towns_of_a_quota_or_just_under(k, count):
    """Big boxes decide the first. The second opens more centres than shorten every reach."""
    X = in_towns(7200, 6, count, 30)
    sampled, exact = (fairk.greedy_capture(X, k, risk=risk) for risk in (1e-15, 0))
    assert sampled.risk and list(sampled.center_indices) == list(exact.center_indices)


@pytest.mark.parametrize("width", [6, 50])
def test_expanding_approvals_may_sample_for_cluster(width):
    data, run = read_data(in_towns(3000, width, 3, 2)), Run(risk=1e-15)
    assert list(opened_by_approvals(data, 5, run)) == list(opened_by_approvals(data, 5, Run()))
    assert run.sample_sets == 1


@pytest.mark.parametrize("audit", [fairk.audit_jr, fairk.audit_core, fairk.audit_proportional])
def test_a_large_risk_misses_that_coalition_no_more_often_than_it_allows(audit):
    instance, centers = one_quota(weighted=True)
    reports = [audit(instance, centers, 10, risk=0.3) for _ in range(60)]
    assert all(report.risk == 0.3 for report in reports)
    assert sum(report.candidate != 600 for report in reports) <= 0.3 * len(reports)


@pytest.mark.parametrize(("width", "metric"), [(4, "euclidean"), (600, "precomputed")])
def test_few_dimensions_and_matrices_are_never_sampled(width, metric):
    X = np.random.default_rng(0).random((3000, width))
    result = fairk.greedy_capture(X, 2, metric=metric)
    assert result.risk == fairk.audit(X, result.centers, 2, metric=metric).risk == 0


@pytest.mark.parametrize("risk", [-0.1, 2, np.nan, "0"])
def test_a_risk_is_a_chance(risk):
    with pytest.raises((ValueError, TypeError), match="risk must be a number"):
        fairk.audit([[0]], [[0]], 1, risk=risk)


def test_towns_too_small_for_the_keys_to_resolve():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6, 70))[rng.integers(6, size=6000)] + 1e-6 * rng.normal(size=(6000, 70))
    sampled, exact = (fairk.greedy_capture(X, 3, metric="angular", risk=risk) for risk in (1e-15, 0))
    assert sampled.risk and list(sampled.center_indices) == list(exact.center_indices)
