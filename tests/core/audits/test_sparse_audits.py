"""A sparse matrix gives the audits and Greedy Capture of its dense form, and of the definitions."""

import numpy as np
from hypothesis import given, settings
from reference.comparisons import check_audits, check_capture
from reference.instances import both_forms, seeds, stored
from scipy.spatial.distance import cdist

import fairk


def witness(report):
    return report.shortfall, report.received, report.candidate, report.radius, list(report.members)


@settings(max_examples=100)
@given(seed=seeds)
def test_audits_and_capture(seed):
    dense, instance = both_forms(seed)
    problem = dense._replace(instance=instance)
    check_audits(problem, problem.now)
    check_capture(problem)


@settings(max_examples=100)
@given(seed=seeds)
def test_shortfall_and_expanding_approvals(seed):
    dense, instance = both_forms(seed)
    forms = dense.instance, instance
    expected, found = (witness(fairk.audit_proportional(X, dense.centers, dense.k)) for X in forms)
    assert found == expected
    expected, found = (list(fairk.expanding_approvals(X, dense.k).centers) for X in forms)
    assert found == expected


def test_a_map_on_several_threads():
    rng = np.random.default_rng(0)
    places = rng.normal(size=(2500, 2)) * rng.choice([1, 5], (2500, 1))
    matrix = np.round(10 * cdist(places, places[:600]))
    matrix[matrix > 25] = np.inf
    weights, centers = rng.integers(0, 9, 2500), np.arange(30)
    found = []
    for X, workers in [(matrix, 1), (stored(matrix), 1), (stored(matrix), 3)]:
        instance = fairk.Instance(X, metric="precomputed", sample_weight=weights)
        report = fairk.audit(instance, centers, 80, workers=workers)
        opened = fairk.greedy_capture(instance, 80, workers=workers).centers
        found.append((str(report), witness(report.proportional), list(opened)))
    assert found[0][1][0] > 0
    assert found[0] == found[1] == found[2]
