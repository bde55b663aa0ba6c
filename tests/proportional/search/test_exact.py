import numpy as np
import pytest
from hypothesis import given, settings
from reference import enumeration
from reference.instances import METRICS, random_problem, seeds
from scipy.spatial.distance import cdist

import fairk
from fairk._proportional.search import settings as budgets
from fairk._proportional.search.exact import program

pytestmark = pytest.mark.filterwarnings("ignore:there are only")


def check_against_enumeration(seed, metric):
    rng = np.random.default_rng(seed)
    problem = random_problem(seed, metric, largest=12)
    while problem.matrix.shape[1] > 12:
        problem = random_problem(rng.integers(2**32), metric, largest=12)
    problem = enumeration.with_room(problem, rng, 4)
    asked, fixed = enumeration.random_request(problem, rng)
    objective = str(rng.choice(["means", "median", "center"]))
    expected = enumeration.optimum(problem, objective, asked, fixed)
    keywords = {"jr": False, **asked, "objective": objective, "fixed": fixed, "exact": True}
    if expected is None:
        with pytest.raises(fairk.ConstraintError) as caught:
            fairk.cluster(problem.instance, problem.k, **keywords)
        assert caught.value.proved
        return
    result = fairk.cluster(problem.instance, problem.k, **keywords)
    now = enumeration.distances_to(problem, result.centers).min(axis=1)
    assert result.optimal
    assert result.verified == enumeration.findings(problem, now, asked)
    assert enumeration.score(problem, now, objective, asked, result.verified) == pytest.approx(
        expected, rel=1e-9, abs=0
    )


@pytest.mark.parametrize("metric", METRICS)
@settings(max_examples=8)
@given(seed=seeds)
def test_exact_equals_enumeration(metric, seed):
    check_against_enumeration(seed, metric)


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
@settings(max_examples=40)
@given(seed=seeds)
def test_the_program_alone_equals_enumeration(no_heuristic, metric, seed):
    check_against_enumeration(seed, metric)


@pytest.mark.parametrize(("n", "m"), [(300, 30), (60, 60)])
def test_the_promised_sizes(n, m):
    X = np.random.default_rng(0).lognormal(size=(n, 2))
    result = fairk.cluster(X, 4, candidates=X[:m], exact=True)
    assert result.optimal
    assert fairk.audit_jr(X, result.centers, 4, candidates=X[:m])
    assert result.cost.means <= fairk.cluster(X, 4, candidates=X[:m]).cost.means


@pytest.mark.parametrize("objective", ["means", "median"])
def test_reduced_costs_keep_the_optimum_of_a_larger_instance(no_heuristic, objective):
    X = np.random.default_rng(1).lognormal(size=(260, 2))
    costs = cdist(X, X) ** (2 if objective == "means" else 1)
    least = min(np.minimum(column[:, None], costs).sum(axis=0).min() for column in costs)
    result = fairk.cluster(X, 2, objective=objective, jr=False, exact=True)
    assert result.optimal
    assert getattr(result.cost, objective) == pytest.approx(least, rel=1e-9)


@pytest.mark.parametrize("limit", ["REDUCED_PAIRS", "REDUCED_TABLE"])
def test_a_program_that_stays_large_is_not_called_optimal(monkeypatch, limit):
    monkeypatch.setattr(budgets, limit, 3)
    with pytest.warns(UserWarning, match="could not be ruled out"):
        assert not fairk.cluster([[0], [1], [5], [7]], 2, exact=True).optimal


@pytest.mark.parametrize(
    ("n", "keywords", "limit"),
    [
        (300, {"objective": "center"}, "200 cand"),
        (300, {"core": "best"}, "200 cand"),
        (4000, {}, "10,000,000"),
    ],
)
def test_a_large_instance_is_refused(n, keywords, limit):
    with pytest.raises(ValueError, match=f"exact=True takes up to {limit}"):
        fairk.cluster(np.arange(n)[:, None], 3, exact=True, **keywords)


def test_running_out_of_nodes_is_not_called_optimal(monkeypatch):
    def give_up(*arguments):
        raise program.Unproved("node limit")

    monkeypatch.setattr(program.Program, "solve", give_up)
    with pytest.warns(UserWarning, match="not proved optimal"):
        result = fairk.cluster([[0], [1], [5], [7]], 2, exact=True)
    assert not result.optimal
    assert result.verified == {"jr": True}


@pytest.mark.parametrize("objective", ["median", "center"])
@pytest.mark.parametrize("exact", [False, True])
def test_cost_decides_between_equal_unreached_weights(objective, exact):
    """In floats, 1/5 + 2/5 is more than 3/5."""
    matrix = [[9, np.inf], [9, np.inf], [np.inf, 1], [5, 5]]
    result = fairk.cluster(
        matrix, 1, metric="precomputed", sample_weight=[1, 2, 3, 5], objective=objective, exact=exact
    )
    assert result.centers.tolist() == [1]


def test_a_model_error_is_no_proof(monkeypatch):
    monkeypatch.setattr("highspy.Highs.run", lambda self: None)
    with pytest.raises(fairk.ConstraintError, match="no centres were found") as caught:
        fairk.cluster(np.repeat([0, 10, 20], 5)[:, None], 3, fixed=[[500]], exact=True, jr=True)
    assert not caught.value.proved


def nearly_tied_in_unreached_weight(objective):
    """The second candidate is nearer to those it reaches, but leaves one more in a billion unreached."""
    matrix, weights = [[9, np.inf], [np.inf, 1], [2, 1]], [10**9 + 1, 10**9, 1]
    return fairk.cluster(
        matrix, 1, metric="precomputed", sample_weight=weights, objective=objective, jr=False, exact=True
    )


def test_a_shorter_radius_does_not_excuse_slightly_more_unreached_weight():
    result = nearly_tied_in_unreached_weight("center")
    assert result.optimal and result.centers.tolist() == [0]


@pytest.mark.parametrize(
    ("objective", "figure"),
    [("center", "unreached weight"), ("median", "largest costs"), (fairk.WorstGroup([0, 1, 1]), "worst")],
)
def test_too_many_near_ties_are_not_called_optimal(monkeypatch, objective, figure):
    monkeypatch.setattr(budgets, "MOST_TIES", 0)
    with pytest.warns(UserWarning, match=f"nearly tie in their {figure}"):
        result = nearly_tied_in_unreached_weight(objective)
    assert not result.optimal and result.centers.tolist() == [0]


@pytest.mark.parametrize("last", [[20, 20, 20], [20, 21, 23]])
def test_the_program_alone_lowers_the_worst_mean(no_heuristic, last):
    """With copies, it falls to 0, where the search must stop."""
    X, worst = np.array([0, 0, *last])[:, None], fairk.WorstGroup([0, 0, 1, 1, 1])
    result = fairk.cluster(X, 2, candidates=[[5], [10], [0], [20], [21], [40]], objective=worst, exact=True)
    assert result.optimal and sorted(result.centers.ravel()) == [0, last[1]]


def test_a_false_claim_of_infeasibility_is_no_proof(no_heuristic, monkeypatch):
    monkeypatch.setattr(program.Program, "solve", lambda *arguments: None)
    with pytest.warns(UserWarning, match="infeasible that has a solution"):
        assert not fairk.cluster([[0], [1], [5], [7]], 2, jr=False, exact=True).optimal
