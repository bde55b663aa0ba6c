"""`audit(...).anywhere` finds groups that the points hide, and every violation that it reports is real."""

import numpy as np
import pytest
from hypothesis import given, settings
from reference import definitions
from reference.instances import SHAPES, random_weights, seeds

import fairk


def topics(rows=60):
    """Four loose topics in many dimensions, and two centres each for all but the first."""
    rng = np.random.default_rng(0)
    middles = 3 + 0.6 * rng.normal(size=(4, 200))
    X = np.repeat(middles, rows, axis=0) + rng.normal(size=(4 * rows, 200))
    return X, np.repeat(middles[1:], 2, axis=0) + 0.01 * rng.normal(size=(6, 200))


@pytest.mark.parametrize("metric", ["euclidean", "angular"])
@settings(max_examples=25)
@given(seed=seeds)
def test_every_violation_is_real(seed, metric):
    rng = np.random.default_rng(seed)
    n, k = int(rng.integers(1, 80)), int(rng.choice([1, 2, 5, 13, 200]))
    X = SHAPES[rng.choice(sorted(SHAPES.keys() - {"scaled"}))](rng, n, rng.choice([5, 30]))
    X[~X.any(axis=1), 0] = -1
    instance = fairk.Instance(X, metric=metric, sample_weight=random_weights(rng, n))
    centers, weights = X[rng.integers(n, size=rng.choice([0, 1, 4]))], instance.weights
    found = fairk.audit(instance, centers, k).anywhere
    table = definitions.distances(X, np.vstack([found.candidates, centers]), metric)
    matrix, to_centers = np.split(table, [len(found.candidates)], axis=1)
    now, core, jr, short = to_centers.min(axis=1, initial=np.inf), found.core, found.jr, found.proportional
    assert (core.alpha, core.candidate, list(core.members)) == definitions.core(matrix, now, weights, k)
    assert (jr.candidate, jr.radius, list(jr.members)) == definitions.jr(matrix, now, weights, k)
    if not short:
        assert (matrix[short.members, short.candidate] <= short.radius).all()
        assert (to_centers[short.members] <= short.radius).any(axis=0).sum() == short.received
        assert definitions.is_large(weights[short.members].sum() / short.deserved, weights, k)


@pytest.mark.parametrize(("metric", "rows"), [("euclidean", 60), ("angular", 60), ("euclidean", 400)])
def test_it_finds_the_topic_that_was_left_out(metric, rows):
    """With 400 rows a topic, the search runs on a sample."""
    X, centers = topics(rows)
    report = fairk.audit(X, centers, 6, metric=metric)
    assert report.jr
    assert not report.anywhere.jr
    assert report.anywhere.core.alpha > 1.1
    assert report.anywhere.core.members.max() < rows
    lines = str(report).splitlines()
    assert lines[0].startswith("A search among groups' means found an")
    assert lines[2].startswith("Shortfall 1")
    assert lines[1] in str(report.anywhere)
    again = fairk.audit(X, centers, 6, metric=metric, workers=2).anywhere
    assert np.array_equal(again.candidates, report.anywhere.candidates)


def test_fair_centres_are_told_that_a_pass_proves_nothing():
    X = topics()[0]
    report = fairk.audit(X, X.reshape(4, 60, -1).mean(axis=1), 4)
    assert str(report).startswith(str(report.proportional))
    assert "no underserved group, which proves nothing" in str(report)
    with pytest.raises(TypeError, match="neither true nor false"):
        bool(report.anywhere)


def test_it_judges_the_labels_that_are_given():
    X = topics()[0]
    centers = X.reshape(4, 60, -1).mean(axis=1)
    assert not fairk.audit(X, centers, 4, labels=np.repeat([1, 1, 2, 3], 60)).anywhere.jr


@pytest.mark.parametrize("metric", ["euclidean", "angular"])
def test_the_mean_of_copies_is_the_centre_that_stands_on_them(metric):
    X = np.tile(np.random.default_rng(0).normal(size=7), (30, 1))
    report = fairk.audit(X, X[:1], 3, metric=metric, sample_weight=np.arange(30) + 0.1)
    assert report.proportional
    assert report.anywhere.proportional


def test_opposite_directions_have_no_mean():
    X = np.array([[1, 0, 0, 0, 0], [-1, 0, 0, 0, 0]])
    assert fairk.audit(X, X[:1], 1, metric="angular").anywhere.jr


def test_where_it_does_not_run():
    X = np.random.default_rng(0).normal(size=(40, 5))
    assert fairk.audit(X, X[:2], 1001).anywhere.proportional is None
    assert fairk.audit(X[:, :4], X[:2, :4], 3).anywhere is None
    assert fairk.audit(X, X[:2], 3, candidates=X[:9]).anywhere is None
    assert fairk.audit(X, X[:2], 3, metric="manhattan").anywhere is None
    assert fairk.audit(np.abs(X), [0], 3, metric="precomputed").anywhere is None
