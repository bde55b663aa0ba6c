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


@pytest.mark.parametrize(
    ("code", "metric"),
    list(
        enumerate(
            ["precomputed", "euclidean", "manhattan", "chebyshev", "angular", "great_circle", "haversine"], -1
        )
    ),
)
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
