"""k-center, against farthest-first."""

from types import SimpleNamespace

import numpy as np
import pytest
from reference.instances import country
from reference.problems import problem_of
from scipy.spatial.distance import cdist

import fairk
from fairk._core.runtime.control import Run
from fairk._objectives import settings
from fairk._objectives.cheapest import solve
from fairk._objectives.k_center import outermost
from fairk._objectives.sample import Sample


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "precomputed"])
def test_kcenter_starts_from_farthest_first_and_improves_it(metric):
    X = np.random.default_rng(0).normal(size=(300, 3))
    matrix = cdist(X, X, metric.replace("manhattan", "cityblock").replace("precomputed", "euclidean"))
    instance, chosen = fairk.Instance(matrix if metric == "precomputed" else X, metric=metric), [0]
    for _ in range(7):
        chosen.append(matrix[chosen].min(axis=0).argmax())
    problem = problem_of(instance, 8, "center")
    assert Sample(problem, problem.served, problem.weights).seeds(farthest=True).tolist() == chosen
    found = solve(instance._data, 8, problem.objective, problem.rng, Run())
    assert found.cost < 0.9 * matrix[chosen].min(axis=0).max()


@pytest.mark.parametrize("metric", ["euclidean", "chebyshev"])
@pytest.mark.parametrize("seed", range(4))
def test_kcenter_breaks_ties_alike_in_any_units(metric, seed):
    X = np.random.default_rng(seed).lognormal(0, 1.5, (100, 2))
    miles, metres = (
        fairk.cluster(X * unit, 7, objective="center", metric=metric, jr=False) for unit in (1, 1609.344)
    )
    assert np.array_equal(miles.center_indices, metres.center_indices)


def test_the_outermost_points_speak_for_a_center_that_serves_only_itself():
    X = np.append(np.random.default_rng(0).normal(size=2000), 1e6)[:, None]
    problem = problem_of(fairk.Instance(X), 2, "center")
    assert 2000 in outermost(problem, problem.solution(np.array([0, 2000])), 100)


def test_kcenter_on_few_active_points_strands_no_more_than_kmedian(monkeypatch):
    monkeypatch.setattr(settings, "ACTIVE_SET", SimpleNamespace(at=lambda k: 20))
    minutes, people = country(0)
    asked = {"metric": "precomputed", "sample_weight": people, "jr": False}
    center, median = (fairk.cluster(minutes, 12, objective=each, **asked) for each in ("center", "median"))
    assert center.unreached <= median.unreached
