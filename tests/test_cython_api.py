"""A separate package builds against the installed fairk, and gets what Python gets."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import fairk
from fairk._core.runtime.control import Run

EXAMPLE = Path(__file__).parents[1] / "docs" / "examples" / "downstream"
X = np.random.default_rng(0).uniform(0.1, 1.5, (300, 2))
NAMES = ["precomputed", "euclidean", "manhattan", "chebyshev", "angular", "great_circle", "haversine"]
METRICS = list(enumerate(NAMES, -1))


@pytest.fixture(scope="module")
def downstream(tmp_path_factory):
    target = tmp_path_factory.mktemp("downstream")
    install = [sys.executable, "-m", "pip", "install", "--no-build-isolation", "--no-deps", "--no-index"]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run(
        [*install, "--target", target, EXAMPLE], check=True, cwd=target, env={**os.environ, "PATH": path}
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(target)
        return importlib.import_module("downstream")


@pytest.mark.parametrize(("code", "metric"), METRICS)
def test_same_answers_as_python(downstream, code, metric):
    matrix = metric == "precomputed"
    rows, centers = (cdist(X, X), np.array([0, 1])) if matrix else (X, X[:2] + 1e-14)
    found = downstream.open_and_audit(rows, centers.reshape(2, -1).astype(float), 9, code)
    report = fairk.audit(rows, centers, 9, metric=metric)
    core, jr, individual = report.core, report.jr, report.individual
    assert found["core"] == (pytest.approx(core.alpha), core.candidate, list(core.members))
    assert found["jr"] == (pytest.approx(jr.radius), jr.candidate, list(jr.members))
    assert found["individual"] == pytest.approx((individual.alpha, individual.point, individual.radius))
    assert found["opened"] == list(
        fairk.greedy_capture(rows, 9, fixed=centers, metric=metric).center_indices[2:]
    )
    assert found["labels"] == list(fairk.Instance(rows, metric=metric)._data.nearest(centers, Run())[0])


@pytest.mark.parametrize(
    ("rows", "centers", "metric", "code"),
    [
        (X, X, 9, 1),
        (X * np.nan, X, 0, 2),
        (0 * X, X, 3, 2),
        (-X, X, -1, 2),
        (X, X * 1e101, 0, 5),
        (X, X + 2, -1, 5),
        (X, X, -1, 7),
    ],
)
@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
def test_error_codes(downstream, rows, centers, metric, code):
    with pytest.raises(ValueError, match=f"code {code}"):
        downstream.open_and_audit(rows, centers, 3, metric)


@pytest.mark.parametrize(("code", "metric"), METRICS)
@pytest.mark.parametrize("count", [0, 2, 6])
def test_same_shortfall_as_python(downstream, code, metric, count):
    matrix, chosen = metric == "precomputed", np.argsort(X[:, 0])[:count].astype(np.longlong)
    rows = cdist(X, X) if matrix else X
    report = fairk.audit_proportional(rows, chosen if matrix else X[chosen], 9, metric=metric)
    assert report.shortfall > 0
    fields = ["shortfall", "deserved", "received", "candidate", "radius"]
    expected = pytest.approx({field: getattr(report, field) for field in fields})
    assert downstream.shortfall_of_candidates(rows, chosen, 9, code) == expected
    if not matrix:
        found, members = downstream.shortfall(X, X[chosen], 9, code)
        assert found == expected
        assert members.tolist() == report.members.tolist()


@pytest.mark.parametrize(("code", "metric"), METRICS)
def test_same_discrepancy_as_python(downstream, code, metric):
    matrix, chosen = metric == "precomputed", np.argsort(X[:, 0])[:6].astype(np.longlong)
    rows = cdist(X, X) if matrix else X
    report = fairk.audit_discrepancy(rows, chosen if matrix else X[chosen], 9, metric=metric)
    fields = ["discrepancy", "due", "inside", "candidate", "radius"]
    for centers in [chosen] if matrix else [chosen, X[chosen]]:
        found, members = downstream.discrepancy(rows, centers, 9, code)
        assert found == pytest.approx({field: getattr(report, field) for field in fields})
        assert members.tolist() == report.members.tolist()


def test_a_discrepancy_of_zero_and_its_refusals(downstream):
    found, members = downstream.discrepancy(X, X, 9)
    assert found == {"discrepancy": 0, "due": 0, "inside": 0, "candidate": -1, "radius": np.inf}
    assert len(members) == 0
    with pytest.raises(ValueError, match="code 1"):
        downstream.discrepancy(X, X, 10**6 + 1)
    with pytest.raises(ValueError, match="code 7"):
        downstream.discrepancy(X, np.zeros(1, np.longlong), 3, -1)


def test_a_shortfall_of_zero_has_no_witness(downstream):
    found, members = downstream.shortfall(X, fairk.expanding_approvals(X, 9).centers, 9)
    assert found == {"shortfall": 0, "deserved": 0, "received": 0, "candidate": -1, "radius": np.inf}
    assert len(members) == 0


def test_the_shortfall_applies_the_rounding_rule(downstream):
    rows = np.repeat(X[:2], 5, axis=0)
    assert downstream.shortfall(rows, X[:2] + 1e-14, 2)[0]["shortfall"] == 0
    assert downstream.shortfall(rows, X[:2] + 1e-6, 2)[0]["shortfall"] == 1


@pytest.mark.parametrize(
    ("count", "k", "is_allowed"),
    [(4000, 10**6, True), (4001, 3, False), (3, 10**6 + 1, False), (3, 0, False)],
)
def test_the_shortfall_has_pythons_limits(downstream, count, k, is_allowed):
    rows, chosen = X[:5], np.zeros(count, np.longlong)
    calls = [
        lambda: fairk.audit_proportional(rows, rows[chosen], k).shortfall,
        lambda: downstream.shortfall(rows, rows[chosen], k)[0]["shortfall"],
        lambda: downstream.shortfall_of_candidates(rows, chosen, k)["shortfall"],
    ]
    if is_allowed:
        assert len({call() for call in calls}) == 1
        return
    for call, message in zip(calls, ["k ", "code 1", "code 1"], strict=True):
        with pytest.raises(ValueError, match=message):
            call()


def test_the_shortfall_refuses_bad_centers(downstream):
    with pytest.raises(ValueError, match="code 5"):
        downstream.shortfall(X, X[:2] * np.nan, 3)
    with pytest.raises(ValueError, match="code 5"):
        downstream.shortfall_of_candidates(X, np.array([300], np.longlong), 3)
    with pytest.raises(ValueError, match="code 1"):
        downstream.shortfall(cdist(X, X), X[:2], 3, -1)
