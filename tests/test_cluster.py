import ast
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from reference import definitions, enumeration
from reference.floors import assert_successes
from reference.instances import METRICS, random_problem
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

import fairk
from fairk._input.centers import read_centers

OBJECTIVES = ["means", "median", "center"]


def town_and_hermits(n=400, seed=0):
    """Three towns hold nearly everyone, but the far few draw the centres of a plain objective."""
    rng = np.random.default_rng(seed)
    towns = rng.normal(size=(n, 2)) * 0.1 + np.array([[0, 0], [3, 0], [0, 3]])[rng.integers(3, size=n)]
    return np.vstack([towns, rng.normal(size=(n // 20, 2)) * 1000])


def check_what_is_returned(seed, metric, largest=120):
    rng = np.random.default_rng(seed)
    problem = enumeration.with_room(random_problem(seed, metric, largest), rng, 9)
    instance, k = problem.instance, problem.k
    asked, fixed = enumeration.random_request(problem, rng)
    keywords = {
        "objective": str(rng.choice(["means", *OBJECTIVES])),
        "medoids": rng.random() < 0.2,
        "fixed": fixed,
    }
    try:
        result = fairk.cluster(instance, k, **{"jr": False, **asked}, **keywords, rng=seed)
    except fairk.ConstraintError as error:
        assert fixed is not None or any(name != "jr" and asked[name] != "best" for name in asked)
        assert error.best.verified["core"] == fairk.audit_core(instance, error.best.centers, k).alpha
        raise
    table = enumeration.distances_to(problem, result.centers)
    assert np.array_equal(result.distances, table.min(axis=1))
    assert np.array_equal(result.labels, np.where(result.distances < np.inf, table.argmin(axis=1), -1))
    assert result.verified == enumeration.findings(problem, result.distances, asked)
    assert enumeration.meets(result.verified, asked)
    assert np.array_equal(read_centers(instance._data, result.centers, "centers").values, result.centers)
    pinned = 0 if fixed is None else len(fixed)
    repeats = pinned - len(np.unique(result.centers[:pinned], axis=0))
    assert len(np.unique(result.centers, axis=0)) == len(result.centers) - repeats
    assert pinned == 0 or np.array_equal(result.centers[:pinned], fixed)
    assert len(result.centers) == k or set(map(bytes, problem.matrix.T)) <= set(map(bytes, table.T))
    if result.center_indices is not None:
        assert np.array_equal(
            instance._data.centers_at(result.center_indices[pinned:]), result.centers[pinned:]
        )


@pytest.mark.filterwarnings("ignore:there are only")
@pytest.mark.parametrize("metric", METRICS)
def test_every_result_passes_a_brute_force_audit(metric):
    assert_successes(lambda seed: check_what_is_returned(seed, metric), range(14), at_least=9)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_each_plain_objective_can_be_unboundedly_unfair(objective):
    X = np.repeat([0, 1, 1000, 1100], [10, 10, 1, 1])[:, None]
    assert fairk.audit_core(X, fairk.cluster(X, 3, objective=objective, jr=False).centers, 3).alpha == np.inf
    assert fairk.audit_core(X, fairk.cluster(X, 3, objective=objective).centers, 3).alpha == 1


def test_an_empty_core():
    block, far = np.array([[4, 1, 2], [2, 4, 1], [1, 2, 4]]), np.full((3, 3), 1e6)
    matrix = np.block([[block, far], [far, block]])
    assert fairk.cluster(matrix, 3, metric="precomputed", core="best").verified["core"] == 2
    for exact in (False, True):
        with pytest.raises(fairk.ConstraintError, match=r"no centres exist.*at most 1\.9") as caught:
            fairk.cluster(matrix, 3, metric="precomputed", core=1.9, exact=exact)
        assert caught.value.proved
        assert caught.value.best.verified["core"] == 2
    assert pickle.loads(pickle.dumps(caught.value)).proved


def test_no_individually_fair_solution():
    """Each square's corners have radius 1 and need two centres, so three squares need more than four."""
    X = np.array([[x + 100 * square, y] for square in range(3) for x in (0, 1) for y in (0, 1)])
    with pytest.raises(fairk.ConstraintError, match="individual") as caught:
        fairk.cluster(X, 4, individual=1, medoids=True)
    assert caught.value.proved
    assert fairk.cluster(X, 4, individual="best", medoids=True).verified["individual"] == np.sqrt(2)
    assert fairk.cluster(X, 4, individual=1).verified["individual"] <= 1  # from the squares' middles


def test_the_advice_of_a_refusal_can_be_followed():
    X, asked = np.random.default_rng(0).lognormal(size=(30, 2)), {"core": 1, "individual": 0.3}
    with pytest.raises(fairk.ConstraintError) as caught:
        fairk.cluster(X, 4, medoids=True, **asked)
    cures = re.findall(r'; ((\w+)="best".*?) seeks it', str(caught.value))
    assert [name for _, name in cures] == ["individual", "core"]
    for cure, name in cures:
        changes = {key: ast.literal_eval(value) for key, value in re.findall(r"(\w+)=([^,]+)", cure)}
        assert list(fairk.cluster(X, 4, medoids=True, **{**asked, **changes}).verified) == [name]


def test_badly_placed_fixed_centers():
    X = np.repeat([0, 10, 20], 5)[:, None]
    with pytest.raises(fairk.ConstraintError, match='core="best", jr=False') as caught:
        fairk.cluster(X, 3, fixed=[[500]], medoids=True, jr=True)
    assert caught.value.proved
    assert caught.value.best.centers[0] == 500
    result = fairk.cluster(X, 3, fixed=[[500]], medoids=True, core="best", jr=False)
    assert result.center_indices[0] == len(X)
    assert result.verified == {"core": np.inf}


@pytest.mark.parametrize("exact", [False, True])
def test_by_default_fixed_centers_that_rule_out_jr_give_the_cheapest(exact):
    X, asked = np.repeat([0, 10, 25], 5)[:, None], {"fixed": [[500]], "medoids": True, "exact": exact}
    result = fairk.cluster(X, 3, **asked)
    assert (result.verified, result.optimal) == ({"jr": False}, exact)
    assert result.cost == fairk.cluster(X, 3, jr=False, **asked).cost
    assert "No centres beside the fixed ones have justified representation" in str(result)
    assert fairk.cluster(X, 4, **asked).verified == {"jr": True}
    with pytest.raises(fairk.ConstraintError, match="with core factor at most 2 at"):
        fairk.cluster(X, 3, core=2, **asked)


def test_a_bound_that_rules_out_jr_is_named_as_the_cause():
    X, asked = [[23], [3], [29], [18], [12], [19]], {"candidates": [[10], [18], [26]], "fixed": [[17]]}
    assert fairk.cluster(X, 3, **asked).verified == {"jr": True}
    result = fairk.cluster(X, 3, core=1.7, **asked)
    assert result.verified["jr"] is False
    assert "have justified representation and core factor at most 1.7, so" in str(result)


def test_a_search_that_gives_up_on_jr_does_not_claim_that_none_exist():
    X = np.random.default_rng(0).normal(size=(1000, 2))
    result = fairk.cluster(X, 12, fixed=50 + X[:11], medoids=True, shortfall="best")
    assert result.verified["jr"] is False
    assert "were found that have justified representation" in str(result)


def local_capture(matrix, k, factor, rng):
    """As Chen et al. state it."""
    chosen = rng.choice(len(matrix), k, replace=False)
    for site in np.tile(np.arange(len(matrix)), 5):
        table = matrix[:, chosen]
        if k * (factor * matrix[:, site] < table.min(axis=1)).sum() >= len(matrix):
            chosen[np.bincount(table.argmin(axis=1), minlength=k).argmin()] = site
    return chosen


def jung(matrix, k):
    """The bisection as Jung et al. state it."""
    radii, low, high, best = np.sort(matrix, axis=0)[-(-len(matrix) // k) - 1], 1, 2, None
    for factor in [2] + [None] * 20:
        factor, chosen, left = factor or (low + high) / 2, [], np.ones(len(matrix), bool)
        while left.any():
            chosen.append(np.where(left, radii, np.inf).argmin())
            left &= matrix[chosen[-1]] > factor * radii
        low, high, best = (low, factor, chosen) if len(chosen) <= k else (factor, high, best)
    return best


@pytest.mark.parametrize("medoids", [False, True])
@pytest.mark.parametrize("name", ["core", "individual"])
def test_best_does_not_lose_to_the_published_algorithms(name, medoids):
    rng, k = np.random.default_rng(1), 5
    X = rng.lognormal(size=(150, 2))
    matrix = cdist(X, X)
    rivals = [fairk.greedy_capture(X, k).centers, fairk.cluster(X, k, jr=False, medoids=medoids).centers]
    rivals += [X[jung(matrix, k)], *(X[local_capture(matrix, k, factor, rng)] for factor in (1, 1.1, 1.3))]
    audit = getattr(definitions, name)
    least = min(audit(matrix, cdist(X, centers).min(axis=1), np.ones(len(X)), k)[0] for centers in rivals)
    assert fairk.cluster(X, k, jr=False, medoids=medoids, **{name: "best"}).verified[name] <= least


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_repair_on_an_input_large_enough_to_be_sampled(objective):
    X = town_and_hermits(14_000 if objective == "means" else 7000)
    assert not fairk.audit_jr(X, fairk.cluster(X, 6, objective=objective, jr=False).centers, 6)
    result, captured = fairk.cluster(X, 6, objective=objective), fairk.greedy_capture(X, 6)
    assert fairk.audit_jr(X, result.centers, 6)
    assert getattr(result.cost, objective) < 0.9 * getattr(captured.cost, objective)


@pytest.mark.parametrize("objective", ["means", "median"])
def test_threads_change_nothing(objective):
    X = town_and_hermits(3000)
    one, three = (fairk.cluster(X, 4, objective=objective, workers=workers) for workers in (1, 3))
    assert np.array_equal(one.centers, three.centers)


def test_constraints_come_before_unreached_weight_and_that_before_cost():
    far = np.inf
    matrix = np.array([[0, 5, 9, far]] * 5 + [[5, 0, 9, far]] * 5 + [[far, far, far, 1e6]])
    plain = fairk.cluster(matrix, 3, metric="precomputed", jr=False, fixed=[2])
    assert 3 in plain.centers
    fair = fairk.cluster(matrix, 3, metric="precomputed", fixed=[2])
    assert sorted(fair.centers) == [0, 1, 2]
    assert fair.labels[-1] == -1


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_fewer_places_than_k(objective):
    X = np.repeat([[0.1, 0], [0.7, -0.0], [0.3, 1], [0.7, 0]], 30, axis=0)
    with pytest.warns(UserWarning, match="only 3 distinct places") as caught:
        result = fairk.cluster(X, 5, objective=objective)
    assert caught[0].filename == __file__
    assert sorted(result.centers.tolist()) == [[0.1, 0], [0.3, 1], [0.7, 0]]
    assert (result.k, result.cost.means) == (5, 0)


def test_points_of_zero_weight_may_be_centers():
    result = fairk.cluster([[0], [1], [2], [3]], 3, sample_weight=[0, 0, 1, 0])
    assert len(result.centers) == 3
    assert result.cost.means == 0


def test_k_is_found_when_it_is_not_given():
    X = make_blobs(300, centers=[[0, 0], [20, 0], [0, 20], [20, 20]], random_state=0)[0]
    assert fairk.cluster(X).k == fairk.cluster(X, candidates=X[:50]).k == fairk.find_k(X).k == 4


def test_even_weights_do_not_change_the_k_that_is_found():
    X = make_blobs(300, centers=[[0, 0], [20, 0], [0, 20]], random_state=0)[0]
    assert fairk.cluster(X, sample_weight=np.full(300, 2.5)).k == 3


def test_only_what_is_asked_is_verified():
    X = town_and_hermits(60)
    assert fairk.cluster(X, 3, jr=False).verified == {}
    result = fairk.cluster(X, 3, core=2.5, individual=2)
    report = fairk.audit(X, result.centers, 3)
    assert result.verified == {"jr": True, "core": report.core.alpha, "individual": report.individual.alpha}
    assert result.center_indices is None
    assert not result.optimal


def test_the_same_centers_whatever_holds_the_data_or_runs_it(instruction_set, capsys):
    X = np.round(town_and_hermits(100) * 8)
    found = fairk.cluster(X, 5).centers
    for same in (X.tolist(), pd.DataFrame(X), np.asfortranarray(X), X.astype(np.float32), X.astype(int)):
        assert np.array_equal(fairk.cluster(same, 5).centers, found)
    assert np.array_equal(
        fairk.cluster(X, 5, sample_weight=np.full(len(X), 0.3), progress=True).centers, found
    )
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"k": 4}, "only 3 candidates"),
        ({"k": 0}, "k must be a whole number"),
        ({"k": "many"}, "k must be a whole number"),
        ({"k": 1, "fixed": [[0], [1]]}, "more than k = 1"),
        ({"k": 2, "objective": "mean"}, "objective must be one of"),
        ({"k": 2, "core": 0.5}, "core must be a number, at least 1"),
        ({"k": 2, "core": True}, "core must be a number"),
        ({"k": 2, "core": "least"}, 'or "best"'),
        ({"k": 2, "individual": np.nan}, "individual must be a number"),
        ({"k": 2, "core": "best", "individual": "best"}, "only one"),
        ({"k": 2, "jr": "no"}, "jr must be True or False"),
        ({"k": 1, "metric": "precomputed", "individual": 2}, "distances between points"),
        ({"metric": "manhattan"}, "pass k"),
    ],
)
def test_bad_requests_are_refused(keywords, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fairk.cluster([[0], [1], [2]], **keywords)


def test_an_infinite_bound_asks_for_nothing_and_each_factor_is_reported():
    X = town_and_hermits(100)
    result = fairk.cluster(X, 4, core=np.inf, individual=2)
    assert result.verified["individual"] == fairk.audit_individual(X, result.centers, 4).alpha <= 2
    assert "Nobody travels over" in str(result)
