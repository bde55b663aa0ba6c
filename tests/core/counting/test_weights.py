"""A set is large, or just not, whatever the scale of the weights and however many light points it has."""

import numpy as np
import pytest

import fairk

SCALES = [1, 0.3, 0.1, 0.7, 1 / 3, 1e-7, 1e-300, 3e290]


def town(rows, k, scale, lack=0.0):
    """A town of many rows at 0 that is a quota but for the share `lack`, and k - 1 far rows with centres."""
    X = np.append(np.zeros(rows), 100.0 * np.arange(1, k))[:, None]
    weights = np.append(np.full(rows, 1 - lack), np.full(k - 1, rows)) * scale
    return X, weights, X[rows:]


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("lack", [0, 0.5e-12, 2e-12])
def test_every_audit_sees_a_quota_of_many_light_rows(scale, lack):
    X, weights, centers = town(20_000, 1000, scale, lack)
    instance, is_large = fairk.Instance(X, sample_weight=weights), lack < 1e-12
    report = fairk.audit(instance, centers, 1000)
    assert report.jr.satisfied == fairk.in_core(instance, centers, 1000, 1e6) == (not is_large)
    assert (report.proportional.radius == 0) == is_large
    assert (report.core.alpha, report.individual.alpha) == ((np.inf, np.inf) if is_large else (1, 1))


@pytest.mark.parametrize("scale", SCALES)
def test_every_rule_gives_that_quota_its_centre(scale):
    X, weights, centers = town(60_000, 200, scale)
    instance = fairk.Instance(X, sample_weight=weights, candidates=np.vstack([X[:1], centers]))
    for result in (
        fairk.greedy_capture(instance, 200),
        fairk.greedy_capture(instance, 200, fixed=centers),
        fairk.expanding_approvals(instance, 200),
    ):
        assert sorted(result.center_indices) == list(range(200))


@pytest.mark.parametrize("scale", SCALES)
def test_several_quotas_of_light_rows_in_a_matrix(scale):
    """The town has three quotas and one centre."""
    matrix = np.full((30_001, 3), 9.0)
    matrix[:-1, :2] = matrix[-1, 2] = 1
    weights = np.append(np.ones(30_000), 10_000 * 99_997) * scale
    centers = [0, 2]
    matrix[-1, :2] = np.inf
    report = fairk.audit_proportional(matrix, centers, 100_000, metric="precomputed", sample_weight=weights)
    assert (report.deserved, report.received) == (3, 1)
