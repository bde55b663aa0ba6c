"""The float32 filter's margins keep every pair that float64 would count."""

import numpy as np
import pytest
from reference import definitions
from reference.comparisons import check_audits, check_capture
from reference.instances import Problem

import fairk


@pytest.mark.parametrize("width", [2, 3, 8, 40])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
def test_filter_keeps_near_ties(metric, width, instruction_set):
    """Copies of a shape whose sizes differ by less than float32 resolves. Fails with no error margin."""
    for seed in range(8):
        rng = np.random.default_rng(seed)
        shape = rng.normal(size=(12, width))
        X = np.vstack([shape * (1 + 1e-10 * rng.random()) + 9 * rng.normal(size=width) for _ in range(10)])
        matrix = definitions.distances(X, X, metric)
        problem = Problem(fairk.Instance(X, metric=metric), 15, X[::12], matrix[:, ::12], matrix, matrix)
        check_audits(problem._replace(k=30), problem.now)
        check_capture(problem._replace(centers=X[:0], to_centers=matrix[:, :0], k=11))


@pytest.mark.parametrize("width", [2, 9])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
def test_split_filter_keeps_near_ties(metric, width, instruction_set):
    """Copies of a shape so far apart that two float32 parts round them differently. Fails with no margin."""
    rng = np.random.default_rng([width, len(metric), len(instruction_set)])
    shape = rng.normal(size=(300, width))
    X = np.vstack([shape + 1e11 * rng.normal(size=width) for _ in range(5)])
    matrix = definitions.distances(X, X[::20], metric)
    instance = fairk.Instance(X, metric=metric, candidates=X[::20])
    problem = Problem(instance, 12, X[::300], matrix[:, ::15], matrix, None)
    report = fairk.audit_core(instance, problem.centers, 40)
    assert (report.alpha, report.candidate) == definitions.core(matrix, problem.now, instance.weights, 40)[:2]
    check_capture(problem._replace(centers=X[:0], to_centers=matrix[:, :0]))
