"""`starts` and `init`: they change the effort and the first centres, and weaken no guarantee."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.cluster import KMeans

import fairk
from fairk.estimators import BalancedKMeans, FairKMeans, FairKMedoids, GreedyCapture

HERMITS = np.array([[0.0]] * 10 + [[1]] * 10 + [[100], [110]])
KINDS = {
    "means": {},
    "medoids": {"objective": "means", "medoids": True},
    "median": {"objective": "median"},
    "center": {"objective": "center"},
    "angular": {"metric": "angular", "objective": "median"},
}


def skewed(seed, n=120, width=2):
    return np.random.default_rng(seed).lognormal(0, 1.5, (n, width))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("width", [2, 64])
def test_one_start_keeps_the_guarantees(kind, width):
    X, options = skewed(0, width=width), KINDS[kind]
    instance = fairk.Instance(X, metric=options.get("metric"))
    assert fairk.audit_jr(instance, fairk.cluster(X, 6, starts=1, **options).centers, 6)
    assert fairk.audit_proportional(
        instance, fairk.cluster(X, 6, starts=1, shortfall=0, **options).centers, 6
    )


def test_more_starts_cost_less():
    X = np.random.default_rng(0).random((600, 2))
    costs = {
        starts: [fairk.cluster(X, 25, starts=starts, rng=seed).cost.means for seed in range(4)]
        for starts in (1, 6, None)
    }
    assert costs[None] == costs[6] and np.mean(costs[6]) < 0.99 * np.mean(costs[1])


def test_one_start_strands_no_more_than_the_default():
    for seed in range(5):
        X = np.random.default_rng(seed).random((80, 2))
        matrix = np.where(cdist(X, X) < 0.25, cdist(X, X), np.inf)
        quick, full = (fairk.cluster(matrix, 7, metric="precomputed", jr=False, starts=s) for s in (1, None))
        assert quick.unreached <= full.unreached


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("asked", [{"jr": False}, {}, {"shortfall": 0}, {"core": 1.5}], ids=str)
def test_init_that_meets_the_constraints_is_never_undercut(kind, asked):
    options = KINDS[kind] | asked
    cost = options.get("objective", "means")
    for seed, width in enumerate([2, 64]):
        X, weights = skewed(seed, 80, width), np.arange(80) % 5
        first = fairk.cluster(X, 6, sample_weight=weights, **options)
        again = fairk.cluster(X, 6, sample_weight=weights, starts=1, init=first.centers, rng=9, **options)
        assert getattr(again.cost, cost) <= getattr(first.cost, cost)


def test_a_proved_optimum_comes_back_at_its_cost():
    """The search by itself misses it on some of these."""
    for seed in range(6):
        X, options = skewed(seed, 30), {"objective": "median", "shortfall": 0}
        best = fairk.cluster(X, 6, exact=True, **options)
        assert fairk.cluster(X, 6, starts=1, init=best.centers, **options).cost.median <= best.cost.median


def test_init_that_breaks_a_constraint_is_repaired():
    result = fairk.cluster(HERMITS, 3, init=[[0.5], [100], [110]], starts=1)
    assert sorted(result.centers.ravel()) == [0, 1, 105]


def test_one_start_from_init_is_lloyds_iteration():
    X = np.random.default_rng(0).normal(size=(500, 3))
    init = X[:7].copy()
    theirs = KMeans(7, init=init, n_init=1, tol=0).fit(X)
    ours = FairKMeans(7, init=init, n_init=1, jr=False).fit(X)
    assert np.array_equal(ours.labels_, theirs.labels_) and np.array_equal(init, X[:7])
    assert ours.cluster_centers_ == pytest.approx(theirs.cluster_centers_)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("width", [2, 64])
def test_init_is_made_up_to_k(kind, width):
    """It may be short, repeat itself, lie off the candidates, or include the fixed centres."""
    X, options = skewed(1, 60, width), KINDS[kind]
    for init in X[:2], X[[3, 3, 4, 4, 5]], X[:5] + 0.01, X[:0]:
        assert len(np.unique(fairk.cluster(X, 5, init=init, starts=1, **options).centers, axis=0)) == 5
    for init in X[:5], X[2:5], X[:2]:
        result = fairk.cluster(X, 5, init=init, fixed=X[:2], **options)
        assert np.array_equal(result.centers[:2], X[:2]) and len(np.unique(result.centers, axis=0)) == 5


def test_init_sets_k_and_goes_by_id():
    X = skewed(2, 40)
    assert fairk.cluster(X, init=X[:4]).k == 4 and fairk.cluster(X, init=X[1:4], fixed=X[:2]).k == 4
    names = [f"site {j}" for j in range(40)]
    matrix = pd.DataFrame(cdist(X, X), names, names)
    first = fairk.cluster(matrix, 4, metric="precomputed")
    for init in first.center_ids, first.centers:
        again = fairk.cluster(matrix, metric="precomputed", init=init, starts=1)
        assert again.k == 4 and again.cost.median <= first.cost.median


@pytest.mark.parametrize(
    "options",
    [
        {"apportion": np.arange(60) % 3},
        {"bound": True},
        {"exact": True},
        {"proportional": True},
        {"core": "best"},
        {"objective": fairk.WorstGroup(np.arange(60) % 2)},
    ],
    ids=lambda options: next(iter(options)),
)
def test_init_goes_with_the_other_options(options):
    X = skewed(3, 60)
    result = fairk.cluster(X, 6, init=X[:18:3], starts=1, **options)
    assert len(result.centers) == 6 and fairk.audit_jr(X, result.centers, 6)
    if "apportion" in options:
        assert np.bincount(result.center_indices % 3).tolist() == [2, 2, 2]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"starts": 0}, ValueError, "starts must be a whole number, at least 1"),
        ({"starts": 1.5}, ValueError, "starts must be a whole number"),
        ({"starts": True}, TypeError, "starts must be a whole number"),
        ({"starts": "auto"}, TypeError, "starts must be a whole number"),
        ({"init": [[0], [1], [2], [3]]}, ValueError, "init has 4 centres, more than k = 3"),
        ({"init": [[0], [1], [2]], "fixed": [[5]]}, ValueError, "init and fixed have 4 centres"),
        ({"init": [[0], [np.nan], [2]]}, ValueError, "init has NaN in row 1"),
        ({"init": [[0, 0]]}, ValueError, "init has 2 columns, but X has 1"),
        ({"init": [0, 1, 2]}, ValueError, "init is 1-d"),
        ({"init": "k-means++"}, TypeError, "init must be centres, or None"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        fairk.cluster(HERMITS, 3, **options)


@pytest.mark.parametrize("model", [FairKMeans, FairKMedoids])
def test_the_estimators_pass_them_on(model):
    X = skewed(4)
    options = {} if model is FairKMeans else {"objective": "median"}
    for ours, theirs in [
        ({"n_init": 1, "init": "k-means++"}, {"starts": 1}),
        ({"n_init": None, "init": X[:4]}, {"init": X[:4]}),
    ]:
        expected = fairk.cluster(X, 4, **theirs, **options).centers
        assert np.array_equal(clone(model(4, **ours)).fit(X).cluster_centers_, expected)
    with pytest.raises(ValueError, match="n_init must be a whole number"):
        model(4, n_init=0).fit(X)
    with pytest.raises(ValueError, match='init must be centres, "k-means'):
        model(4, init="random").fit(X)


@pytest.mark.parametrize("model", [FairKMeans, FairKMedoids, GreedyCapture, BalancedKMeans])
def test_the_estimators_take_candidates(model):
    X, sites = skewed(5), skewed(6, 20)
    fitted = clone(model(4, candidates=sites)).fit(X)
    assert np.array_equal(fitted.cluster_centers_, sites[fitted.center_indices_])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("width", [2, 64])
def test_a_result_goes_back_with_fixed_centres_that_are_no_candidates(kind, width):
    X = skewed(7, 30, width)
    options = KINDS[kind] | {"fixed": X[:2] + 0.25}
    cost = options.get("objective", "means")
    first = fairk.cluster(X, 6, **options)
    for init in first.centers, first.centers.tolist()[::-1]:
        again = fairk.cluster(X, init=init, starts=1, rng=3, **options)
        assert again.k == 6 and getattr(again.cost, cost) <= getattr(first.cost, cost)


def test_init_may_share_a_place_with_a_fixed_centre_under_apportion():
    X = [[0], [0], [5], [5]]
    options = {"fixed": [[0]], "apportion": fairk.Apportionment(["a", "b", "c", "c"], lower=1)}
    first = fairk.cluster(X, 3, **options)
    assert list(fairk.cluster(X, init=first.centers, **options).center_indices) == list(first.center_indices)
