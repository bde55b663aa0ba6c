"""Tiny data, and data with one huge row, give the answers of the same data at an ordinary scale."""

import numpy as np
import pytest
from reference.clouds import blobs, least_sigma, same_partition

import fairk

X, LABELS = blobs(3, 20, 3)
CASES = pytest.mark.parametrize(
    ("scale", "huge"), [(1e-170, []), (1e-310, []), (1, [1e20]), (1, [1e100]), (1e-15, [1e100])]
)


def changed(points, scale, huge):
    return np.vstack([np.outer(huge, np.ones(points.shape[1])), points * scale])


@CASES
@pytest.mark.parametrize("method", ["nuclei", "sdp", "elbow", "gap"])
def test_find_k(scale, huge, method):
    assert same_partition(fairk.find_k(changed(X, scale, huge), method=method).labels[len(huge) :], LABELS)


@CASES
def test_check_nice(scale, huge):
    plain = fairk.check_nice(X, LABELS)
    found = fairk.check_nice(changed(X, scale, huge), np.r_[[3] * len(huge), LABELS])
    assert found.sigma[:3] / scale == pytest.approx(plain.sigma)
    for measure in ("separation", "gap", "concentration"):
        assert getattr(found, measure)[:3] == pytest.approx(getattr(plain, measure))


@CASES
@pytest.mark.parametrize("d", [1, 3])
def test_a_sub_cluster_is_still_found(scale, huge, d):
    assert fairk.check_nlsc(changed(blobs(2, 30, d, apart=200)[0], scale, huge)).status == "violated"


@CASES
@pytest.mark.parametrize("method", ["fast", "sdp", "frobenius"])
def test_tight_subset(scale, huge, method):
    points = blobs(2, 4, 3, apart=100)[0]
    found = fairk.tight_subset(changed(points, scale, huge), 4, method=method)
    assert 0 < found.lower_bound / scale <= found.sigma / scale == pytest.approx(least_sigma(points, 4))


@CASES
def test_tight_partition(scale, huge):
    found = fairk.tight_partition(changed(X, scale, huge), 3 + len(huge))
    assert same_partition(found.labels, np.r_[[3] * len(huge), LABELS])


@pytest.mark.parametrize(
    "call",
    [
        lambda points: fairk.find_k(points).k,
        lambda points: len(fairk.check_nice(points, np.arange(len(points)) % 3)),
        lambda points: len(fairk.tight_subset(points, 3).indices),
        lambda points: len(set(fairk.tight_partition(points, 3).labels)),
    ],
)
def test_scales_too_far_apart_are_refused_and_the_cure_works(call):
    points = np.insert(X * 1e-170, 7, 1.0, axis=0)
    with pytest.raises(ValueError, match=r"first at row 7,.*drop such rows"):
        call(points)
    assert call(np.delete(points, 7, axis=0)) == 3
