"""The swap search, against every swap tried in turn."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from reference import enumeration
from reference.instances import METRICS, both_forms, random_problem, seeds
from reference.problems import problem_of

import fairk
from fairk._core.runtime import control
from fairk._objectives.sample import Sample
from fairk._objectives.swap_search import SwapSearch


@pytest.mark.parametrize("objective", ["means", "median"])
@pytest.mark.parametrize("metric", [*METRICS, "sparse"])
@settings(max_examples=10)
@given(seed=seeds)
def test_no_swap_improves_a_descent(metric, objective, seed):
    case, instance = both_forms(seed) if metric == "sparse" else (random_problem(seed, metric), None)
    case = enumeration.with_room(case, np.random.default_rng(seed), 8)
    problem = problem_of(instance or case.instance, case.k, objective)
    assume(metric != "euclidean" or not 0 < problem.longest < 1e-140)  # its squares have lost their digits
    sample = Sample(problem, problem.served, problem.weights[problem.served])
    search = SwapSearch(sample, sample.seeds(), np.arange(case.matrix.shape[1]))
    search.descend(1000)
    costs = np.minimum(problem.objective.costs(case.matrix[sample.rows] / problem.length_unit), sample.cap)
    assert search.swaps.cost == pytest.approx(
        sample.weights @ costs[:, search.free].min(axis=1), rel=1e-7, abs=1e-300
    )
    slots = range(len(search.free))
    rests = [costs[:, np.delete(search.free, slot)].min(axis=1, initial=sample.cap) for slot in slots]
    rounding = 1e-12 * max(sample.weights @ rest for rest in rests)  # slots are compared with each other
    for rest in rests:
        swapped = sample.weights @ np.minimum(rest[:, None], costs)
        assert swapped.min() >= search.swaps.cost * (1 - 1e-7) - rounding - 1e-300


@pytest.mark.parametrize("objective", ["means", "median", "center"])
def test_every_instruction_set_gives_the_same_centers(instruction_set, objective):
    X = np.random.default_rng(0).lognormal(size=(300, 3))
    found = fairk.cluster(X, 6, objective=objective).centers
    control.use_instruction_set("portable")
    assert np.array_equal(fairk.cluster(X, 6, objective=objective).centers, found)
