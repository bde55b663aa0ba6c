"""`cluster(shortfall=...)`, against the plain definition and enumeration."""

import _thread
import itertools
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from reference import enumeration, shortfall
from reference.enumeration import is_occupied
from reference.floors import assert_successes
from reference.instances import METRICS, random_problem, seeds
from scipy.spatial.distance import cdist

import fairk
from fairk._objectives.settings import Size
from fairk._proportional.search import settings as constants
from fairk._proportional.search.constraints.jr import JR
from fairk._proportional.search.moves import Mover

pytestmark = pytest.mark.filterwarnings("ignore:there are only")
OBJECTIVES = ["means", "median", "center"]


def findings(problem, centers, names):
    """What `verified` must hold, and the points' distances."""
    table = enumeration.distances_to(problem, centers)
    found = enumeration.findings(problem, table.min(axis=1), set(names) - {"shortfall"})
    arguments = is_occupied(problem, centers), problem.instance.weights, problem.k
    return found | {"shortfall": shortfall.shortfall(problem.matrix, table, *arguments)[0]}, table.min(axis=1)


def random_request(problem, rng):
    """Constraints that include the shortfall, and fixed centres."""
    asked = enumeration.random_request(problem, rng)[0] if rng.random() < 0.4 else {"jr": True}
    asked["shortfall"] = [0, 0, 1, 0 if "best" in asked.values() else "best"][rng.integers(4)]
    return asked, problem.centers[: rng.integers(problem.k + 1)] if rng.random() < 0.4 else None


def lopsided(problem, rng):
    """The problem with most weight on points near one, so that the cheapest centres often fall short."""
    instance = problem.instance
    weights = instance.weights / instance.weights.max()
    nearest = np.argsort(problem.matrix[:, rng.integers(instance.n_candidates)], kind="stable")
    weights[nearest[: 1 + len(weights) // 3]] *= rng.choice([1, 8, 64])
    instance = fairk.Instance(
        instance.points,
        metric=instance.metric,
        candidates=instance._data.given_candidates,
        sample_weight=weights,
    )
    return problem._replace(instance=instance)


def check_what_is_returned(seed, metric):
    rng = np.random.default_rng(seed)
    problem = lopsided(enumeration.with_room(random_problem(seed, metric, largest=30), rng, 6), rng)
    asked, fixed = random_request(problem, rng)
    objective = str(rng.choice(["means", *OBJECTIVES]))
    can_fail = fixed is not None or bool(asked.keys() - {"jr", "shortfall"})
    try:
        result = fairk.cluster(
            problem.instance, problem.k, **{"jr": False, **asked}, objective=objective, fixed=fixed, rng=seed
        )
    except fairk.ConstraintError:
        assert can_fail
        raise
    assert result.verified == findings(problem, result.centers, asked)[0]
    assert enumeration.meets(result.verified, asked)
    assert can_fail or asked["shortfall"] != "best" or result.verified["shortfall"] == 0
    assert fixed is None or np.array_equal(result.centers[: len(fixed)], fixed)


@pytest.mark.parametrize("metric", METRICS)
def test_every_result_passes_the_plain_definition(metric):
    assert_successes(lambda seed: check_what_is_returned(seed, metric), range(14), at_least=9)


def check_against_enumeration(seed, metric):
    rng = np.random.default_rng(seed)
    problem = random_problem(seed, metric, largest=9)
    while not 4 <= problem.matrix.shape[1] <= 9 or len(problem.matrix) > 9:
        problem = random_problem(rng.integers(2**32), metric, largest=9)
    problem = lopsided(problem._replace(k=int(rng.integers(2, 5))), rng)
    asked, fixed = random_request(problem, rng)
    objective, data = str(rng.choice(OBJECTIVES)), problem.instance._data
    given_centers = data.no_centers if fixed is None else fixed

    def score(centers):
        found, now = findings(problem, centers, asked)
        return (
            enumeration.score(problem, now, objective, asked, found)
            if enumeration.meets(found, asked)
            else None
        )

    places = []  # distinct, since two centres in one place would count twice
    for site in range(data.n_candidates):
        if not is_occupied(problem, np.concatenate([given_centers, data.centers_at(np.array(places, int))]))[
            site
        ]:
            places.append(site)
    choices = itertools.combinations(places, min(problem.k - len(given_centers), len(places)))
    scores = [
        score(np.concatenate([given_centers, data.centers_at(np.array(each, int))])) for each in choices
    ]
    keywords = {"jr": False, **asked, "objective": objective, "fixed": fixed, "exact": True}
    if not any(scores):
        with pytest.raises(fairk.ConstraintError) as caught:
            fairk.cluster(problem.instance, problem.k, **keywords)
        assert caught.value.proved
        return
    result = fairk.cluster(problem.instance, problem.k, **keywords)
    assert result.optimal
    assert result.verified == findings(problem, result.centers, asked)[0]
    assert score(result.centers) == pytest.approx(min(filter(None, scores)), rel=1e-9, abs=0)


@pytest.mark.parametrize("metric", METRICS)
@settings(max_examples=5)
@given(seed=seeds)
def test_exact_equals_enumeration(metric, seed):
    check_against_enumeration(seed, metric)


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
@settings(max_examples=25)
@given(seed=seeds)
def test_the_program_alone_equals_enumeration(no_heuristic, metric, seed):
    check_against_enumeration(seed, metric)


@pytest.mark.parametrize(("metric", "noise"), [("angular", 0), ("angular", 0.05), ("euclidean", 0.05)])
def test_a_form_letter_gets_its_share(metric, noise):
    """Exact copies are one place, so theirs is the letter and the texts that are most like it."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12, 32))[rng.integers(12, size=3000)] + rng.normal(size=(3000, 32))
    X[:900] = 1.4 * rng.normal(size=32) + noise * rng.normal(size=(900, 32))
    likeness = "cosine" if metric == "angular" else metric
    radius = np.sort(cdist(X[:1], X, likeness)[0])[899 if noise else 899 + 12]

    def share(**keywords):
        centers = fairk.cluster(X, 40, metric=metric, **keywords).centers
        return (cdist(X[:900], centers, likeness) <= radius).any(axis=0).sum()

    assert share() <= 4
    assert share(shortfall=0) >= 12


@pytest.mark.parametrize("seed", range(5))
def test_a_committee_has_pjr_plus(seed):
    """No ℓ quotas of voters approve one loser, and fewer than ℓ winners between them."""
    rng, k = np.random.default_rng(seed), 6
    parties, slates = rng.choice(5, 60, p=[0.6, 0.1, 0.1, 0.1, 0.1]), np.repeat(range(5), [8, 3, 3, 3, 3])
    approves = (parties[:, None] == slates) & (rng.random((60, 20)) < 0.95)

    def has_pjr_plus(winners):
        for some in shortfall.subsets(k):
            voters = ~approves[:, winners[~some]].any(axis=1)
            if (np.delete(approves[voters].sum(axis=0), winners) * k >= (some.sum() + 1) * 60).any():
                return False
        return True

    table = np.where(approves, 0, np.inf)
    assert not has_pjr_plus(fairk.cluster(table, k, metric="precomputed").centers)
    assert has_pjr_plus(fairk.cluster(table, k, metric="precomputed", shortfall=0).centers)


def city_and_country():
    rng = np.random.default_rng(0)
    return np.vstack([rng.normal(size=(150, 2)), rng.uniform(-100, 100, (50, 2))])


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_a_looser_bound_costs_less(objective):
    X = city_and_country()
    results = [fairk.cluster(X, 12, objective=objective, shortfall=bound) for bound in (0, 3, 12)]
    costs = [getattr(result.cost, objective) for result in results]
    assert getattr(fairk.expanding_approvals(X, 12).cost, objective) > costs[0] > costs[1] > costs[2]
    assert (
        results[2].verified["shortfall"] == fairk.audit_proportional(X, results[2].centers, 12).shortfall > 3
    )


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_it_is_met_when_every_move_fails(monkeypatch, objective):
    monkeypatch.setattr(Mover, "move", lambda self, free, *arguments, **keywords: free)
    X = city_and_country()
    assert fairk.audit_proportional(X, fairk.cluster(X, 12, objective=objective, shortfall=0).centers, 12)


def test_jr_is_not_audited_when_it_is_implied(monkeypatch):
    monkeypatch.setattr(JR, "audit", None)
    assert fairk.cluster(city_and_country(), 12, shortfall="best").verified == {"shortfall": 0, "jr": True}


def test_the_advice_for_badly_placed_centers_works():
    X, fixed = city_and_country()[::5], [[500 + j, 0] for j in range(3)]
    with pytest.raises(fairk.ConstraintError, match='found is 3; shortfall="best", jr=False seeks it'):
        fairk.cluster(X, 6, fixed=fixed, medoids=True, shortfall=0)
    assert fairk.cluster(X, 6, fixed=fixed, medoids=True, shortfall="best", jr=False).verified == {
        "shortfall": 3
    }


def test_threads_change_nothing():
    X = np.random.default_rng(0).lognormal(size=(1000, 2))
    one, two = (
        fairk.cluster(X, 10, objective="median", shortfall=0, workers=workers).centers for workers in (1, 2)
    )
    assert np.array_equal(one, two)


def test_the_report_says_which_guarantee_it_has():
    X = [[0], [1], [2], [3], [4], [5], [100], [200]]
    assert "only one centre, however big it is; proportional=True" in str(fairk.cluster(X, 4))
    assert "Every group has its share" in str(fairk.cluster(X, 4, shortfall=0))
    assert "more than 1 centre short" in str(fairk.cluster(X, 4, shortfall=2, medoids=True))
    assert "group" not in str(fairk.cluster(X, 4, jr=False))


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"shortfall": -1}, ValueError, "shortfall must be a whole number"),
        ({"shortfall": 0.5}, ValueError, "shortfall must be a whole number"),
        ({"shortfall": "least"}, ValueError, 'or "best"'),
        ({"shortfall": False}, TypeError, "shortfall must be a whole number"),
        ({"shortfall": "best", "core": "best"}, ValueError, "only one of shortfall and core"),
        ({"shortfall": 0, "k": 4001}, ValueError, "limited to .* 4,000 centres"),
    ],
)
def test_refusals(keywords, error, message):
    with pytest.raises(error, match=message):
        fairk.cluster(np.arange(5000)[:, None], **{"k": 3, **keywords})


def test_a_sampled_input_is_audited_until_it_passes(monkeypatch):
    """With so few points in the sample, separation misses sets that the audit then finds."""
    monkeypatch.setattr(constants, "FLOW_SAMPLE", Size(40, 0))
    X = np.random.default_rng(0).lognormal(0, 1.5, (3000, 2))
    result = fairk.cluster(X, 12, objective="median", shortfall=0)
    assert fairk.audit_proportional(X, result.centers, 12)
    assert result.cost.median < fairk.expanding_approvals(X, 12).cost.median


def test_ctrl_c_ends_a_search():
    X = np.random.default_rng(0).lognormal(0, 1.5, (100_000, 2))
    timer = threading.Timer(0.3, _thread.interrupt_main)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            fairk.cluster(X, 500, core="best", workers=2)
    finally:
        timer.cancel()
