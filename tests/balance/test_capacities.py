"""Jobs with capacities as users bring them: ids, sparse matrices, every metric, and the refusals' words."""

import ctypes
import re
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from reference.balance_reference import assign_matrix, full_program
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.model_selection import cross_validate

import fairk
from fairk import HeadCounts, Load
from fairk._balance.bounds.rule import Range
from fairk._balance.search.swaps import most_savings
from fairk._core.balance.knapsack import cheapest_subset
from fairk.estimators import BalancedKMeans

INF = np.inf
TRIPS = fairk.Instance(
    pd.DataFrame(
        [[1, 2, INF], [1, 3, INF], [2, 1, INF], [INF, 9, 1], [INF, INF, 2]], list("abcde"), list("NMS")
    ),
    metric="precomputed",
    sample_weight=[50, 60, 70, 10, 10],
)


def cut_off(distances, limit):
    rows, columns = np.nonzero(distances <= limit)
    return sparse.csr_array((distances[rows, columns], (rows, columns)), distances.shape)


@pytest.mark.parametrize("chooses", [False, True])
@pytest.mark.parametrize(
    ("bounds", "cause"),
    [
        (Load(upper=[70, 20, 100]), "there are 200 people, and .* 190 in all"),
        (Load(lower=70), "there are 200 people, and they need at least 210"),
        (Load(upper=69), "point 'c' weighs 70, and no centre holds more than 69"),
        (Load(upper={"N": 65, "M": 65}), "point 'c' weighs 70, and no centre within its reach"),
        (
            Load(upper={"N": 80, "M": 80}),
            r"'a', 'b', 'c' \(180 people in all\) can reach only centres '[NM]'",
        ),
        (Load(lower={"S": 30}), "centre 'S' must have at least 30 in all, with only 20 people within reach"),
    ],
)
def test_refusals_name_the_cause_and_a_slack_that_works(bounds, cause, chooses):
    def call(slack=0):
        if chooses:
            return fairk.balanced_cluster(TRIPS, 3, bounds=bounds, slack=slack)
        return fairk.balanced_assign(TRIPS, list("NMS"), bounds=bounds, slack=slack)

    with pytest.raises(fairk.ConstraintError, match=cause) as caught:
        call()
    assert caught.value.proved
    slack = float(re.search(r"with slack=([\d.]*\d)[,.]", str(caught.value))[1])
    assert 0 < call(slack).verified["violation"] <= slack


def test_a_refusal_does_not_call_small_weights_people():
    with pytest.raises(fairk.ConstraintError, match="there is a weight of 1, and they hold at most"):
        fairk.balanced_assign([[0], [1]], [[0], [1]], bounds=Load(upper=0.4), sample_weight=[0.5, 0.5])


def test_a_region_short_of_seats_is_proved_among_too_many_choices_to_try():
    line = np.append(np.arange(40.0), 1000 + np.arange(20.0))[:, None]
    seats = Load(upper=np.append(np.full(40, 50), np.tile([0, 3], 10)))
    with pytest.raises(fairk.ConstraintError, match=r"points 40, 41.* with room for 30") as caught:
        fairk.balanced_cluster(
            cut_off(cdist(line, line), 100),
            8,
            bounds=seats,
            metric="precomputed",
            sample_weight=np.append(np.ones(40), np.full(20, 2)),
        )
    assert caught.value.proved


def test_too_few_centres_to_reach_everyone_get_a_cure_that_works():
    line = np.arange(60.0)[:, None]
    instance = fairk.Instance(cut_off(cdist(line, line), 4), metric="precomputed")
    with pytest.raises(fairk.ConstraintError, match="cannot reach any of the best 4 centres") as caught:
        fairk.balanced_cluster(instance, 4)
    assert "It can be met with partial=True" in str(caught.value)
    assert fairk.balanced_cluster(instance, 4, partial=True).unreached == 60 - 4 * 9


def test_loads_by_id_may_name_candidates_that_are_not_centres():
    seats = pd.Series({"N": 120, "M": 0, "S": 500})
    with pytest.raises(ValueError, match=r"pass upper\.to_dict\(\)"):
        fairk.balanced_assign(TRIPS, ["S", "N"], bounds=Load(upper=seats))
    with pytest.raises(fairk.ConstraintError, match="only centre 'N', with room for 120"):
        fairk.balanced_assign(TRIPS, ["S", "N"], bounds=Load(upper=seats.to_dict()))
    with pytest.raises(ValueError, match="'Q', which is no centre's id"):
        fairk.balanced_assign(TRIPS, ["S", "N"], bounds=Load(upper={"Q": 1}))


def test_a_column_of_loads_with_some_other_ids_is_not_matched_by_position():
    with pytest.raises(ValueError, match="labelled with the ids of candidates"):
        fairk.balanced_cluster(TRIPS, 2, bounds=Load(upper=pd.Series({"S": 20, "N": 180, "Q": 80})))


SITES = pd.DataFrame({"x": [0.0, 10, 20]})
HOMES = pd.DataFrame({"x": np.arange(6.0)})


@pytest.mark.parametrize("sorted_one", ["seats", "sites"])
def test_loads_with_row_numbers_in_another_order_are_refused(sorted_one):
    seats = pd.Series([1, 2, 3])
    seats, sites = (seats[::-1], SITES) if sorted_one == "seats" else (seats, SITES[::-1])
    for call in (
        lambda bounds: fairk.balanced_assign(HOMES, sites, bounds=bounds),
        lambda bounds: fairk.balanced_cluster(HOMES, 3, candidates=sites, bounds=bounds),
    ):
        with pytest.raises(ValueError, match=r"pass upper\.to_dict\(\)"):
            call(Load(upper=seats))
        result = call(Load(upper=seats.to_dict()))
        assert result.centers[result.labels, 0].tolist() == [0, 10, 10, 20, 20, 20]


@pytest.mark.parametrize("ids", [[0, 1, 2], list("NMS")])
@pytest.mark.parametrize("is_matrix", [False, True])
def test_given_centres_have_the_ids_of_their_candidates(ids, is_matrix):
    sites = SITES if ids[0] == 0 else SITES.set_axis(ids)
    instance = fairk.Instance(HOMES, candidates=sites)
    if is_matrix:
        instance = fairk.Instance(
            pd.DataFrame(cdist(HOMES, sites), columns=sites.index), metric="precomputed"
        )
    seats, centers = pd.Series([2, 4, 9], sites.index), instance.locate(ids[1::-1])
    with pytest.raises(ValueError, match=r"pass upper\.to_dict\(\)"):
        fairk.balanced_assign(instance, centers, bounds=Load(upper=seats[:2]))
    result = fairk.balanced_assign(instance, centers, bounds=Load(upper=seats.to_dict()))
    assert result.center_ids[result.labels].tolist() == [ids[0]] * 2 + [ids[1]] * 4


@pytest.mark.parametrize("form", [dict, pd.Series])
def test_an_audit_by_id_takes_the_loads_of_sites_that_did_not_open(form):
    seats = Load(upper=form({"S": 1, "M": 5, "N": 2}))
    assert fairk.audit_balance(list("NSN"), bounds=seats).upper_loads.tolist() == [2, 1]
    with pytest.raises(ValueError, match="'n', which is no label's id"):
        fairk.audit_balance(list("NSN"), bounds=Load(upper={"S": 1, "n": 2}))


def test_the_estimator_keeps_the_index_and_matches_head_counts_by_position():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(12, 2)), rng.permutation(12), ["u", "v"])
    table = pd.DataFrame(rng.integers(1, 9, (12, 2)), X.index)
    expected = fairk.balanced_cluster(X, 2, HeadCounts(table))
    for labelled in (table, table.reset_index(drop=True)):
        result = BalancedKMeans(2).fit(X, sensitive_features=HeadCounts(labelled)).result_
        assert result.labels.tolist() == expected.labels.tolist()
    with pytest.raises(ValueError, match="another order"):
        result.table(by=pd.Series(np.arange(12) % 2))


@pytest.mark.parametrize("form", ["head counts", "dict"])
def test_groups_survive_cross_validation(form):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(40, 2)), rng.permutation(40), ["u", "v"])
    table = pd.DataFrame(rng.integers(1, 3, (40, 2)), X.index, ["a", "b"])
    make, model = HeadCounts if form == "head counts" else dict, BalancedKMeans(2, slack=1)
    folds = cross_validate(
        model, X, params={"sensitive_features": make(table)}, cv=2, return_estimator=True, error_score="raise"
    )
    expected = model.fit(X[20:], sensitive_features=make(table[20:]))
    assert folds["estimator"][0].labels_.tolist() == expected.labels_.tolist()


def test_a_dict_whose_rows_cannot_be_matched_is_refused_with_a_cure():
    X, groups = np.arange(20.0)[:, None], {"sex": np.arange(20) % 2}
    with pytest.raises(ValueError, match=r"pass pandas\.DataFrame"):
        cross_validate(BalancedKMeans(2), X, params={"sensitive_features": groups}, error_score="raise")
    cross_validate(
        BalancedKMeans(2), X, params={"sensitive_features": pd.DataFrame(groups)}, cv=2, error_score="raise"
    )


def test_small_head_counts_get_the_pointer_and_codes_of_categories_do_not():
    rng, labels = np.random.default_rng(0), np.arange(400) % 2
    with pytest.raises(ValueError, match=r"fairk\.HeadCounts\(groups\)"):
        fairk.audit_balance(labels, rng.binomial(rng.integers(5, 40, (400, 2)), 0.6))
    assert len(fairk.audit_balance(labels, rng.integers(25, size=(400, 2))).counts) == 2


@pytest.mark.parametrize("metric", ["manhattan", "chebyshev", "angular", "great_circle", "haversine"])
def test_every_metric_takes_weights_and_fixed_centres(metric):
    rng = np.random.default_rng(0)
    X, weights = rng.uniform(0.1, 1, (240, 2)), rng.integers(0, 9, 240)
    bounds, fixed = Load(0.95, 1.05, relative=True), [[0.2, 0.3]]
    result = fairk.balanced_cluster(X, 3, bounds=bounds, fixed=fixed, metric=metric, sample_weight=weights)
    assert result.centers[:1].tolist() == fixed
    assert np.abs(np.bincount(result.labels, weights) / (weights.sum() / 3) - 1).max() <= 0.05


def test_a_sparse_matrix_is_assigned_as_its_dense_form_is():
    rng = np.random.default_rng(0)
    distances, weights = cdist(rng.random((300, 2)), rng.random((20, 2))), rng.integers(1, 9, 300)
    options = {"bounds": Load(upper=1.1, relative=True), "sample_weight": weights}
    dense = assign_matrix(np.where(distances <= 0.5, distances, INF), None, **options)
    assert assign_matrix(cut_off(distances, 0.5), None, **options).labels.tolist() == dense.labels.tolist()


def test_equal_sizes_from_a_samples_prices_are_the_cheapest(monkeypatch):
    monkeypatch.setattr("fairk._balance.settings.COARSEST", 0)
    rng = np.random.default_rng(0)
    distances = cdist(rng.lognormal(size=(400, 2)), rng.uniform(0, 5, (10, 2)))
    seats = distances.repeat(40, axis=1)
    assert assign_matrix(distances, None).cost.median == pytest.approx(
        seats[linear_sum_assignment(seats)].sum()
    )


@pytest.mark.parametrize(("n", "k", "gap"), [(40, 8, 1), (100, 10, 0.1), (400, 8, 0.02)])
def test_seats_that_add_up_to_the_people_are_filled_cheaply(n, k, gap):
    rng = np.random.default_rng(1)
    weights = rng.integers(1, 1000 if n < 400 else 3000, n)
    seats, distances = np.bincount(np.arange(n) % k, weights), cdist(rng.random((n, 2)), rng.random((k, 2)))
    result = assign_matrix(distances, None, bounds=Load(upper=seats), sample_weight=weights)
    assert np.bincount(result.labels, weights).tolist() == seats.tolist()
    assert result.cost.median <= (1 + gap) * result.assignment_bound


def test_such_seats_are_filled_cheaply_under_parity_too():
    rng = np.random.default_rng(0)
    X, weights = rng.random((600, 2)), rng.integers(500, 3000, 600)
    first, seats = rng.binomial(weights, 0.1 + 0.5 * X[:, 0]), np.bincount(np.arange(600) % 6, weights)
    heads, bounds = HeadCounts({"a": first, "b": weights - first}), [fairk.Parity(0.8), Load(upper=seats)]
    result = fairk.balanced_assign(X, rng.random((6, 2)), heads, bounds=bounds)
    assert fairk.audit_balance(result.labels, heads, bounds)
    assert result.cost.means <= 1.05 * result.assignment_bound


@pytest.mark.parametrize("seed", range(20))
def test_the_cheapest_subset_is_that_of_enumeration(seed):
    rng = np.random.default_rng(seed)
    sizes, costs, lowest = rng.integers(-9, 10, 4), rng.normal(size=4), rng.integers(-12, 12)
    masks = np.array(list(np.ndindex(2, 2, 2, 2)))
    fitting = masks[(masks @ sizes >= lowest) & (masks @ sizes <= lowest + 1)]
    chosen = cheapest_subset(sizes, costs, lowest, lowest + 1, 36)
    assert chosen is None if not len(fitting) else (chosen == fitting[(fitting @ costs).argmin()]).all()


def test_where_k_sites_reach_everyone_the_refusal_blames_the_loads():
    line = np.append(np.arange(30.0) / 30, [100, 200])[:, None]
    instance = fairk.Instance(cut_off(cdist(line, line), 5), metric="precomputed")
    with pytest.raises(fairk.ConstraintError, match="can reach only") as caught:
        fairk.balanced_cluster(instance, 4, bounds=Load(upper=10))
    slack = float(re.search(r"with slack=([\d.]*\d)[,.]", str(caught.value))[1])
    assert fairk.balanced_cluster(instance, 4, bounds=Load(upper=10), slack=slack).unreached == 0


@pytest.mark.skipif(sys.platform == "win32", reason="flushes the C library's output")
def test_packing_prints_nothing(capfd):
    rng = np.random.default_rng(0)
    X, sites = rng.normal(size=(120, 2)), rng.normal(size=(6, 2))
    weights = rng.integers(0, 30, 120) + rng.integers(0, 60, 120)
    seats = Load(upper=np.array([0.2, 0.25, 0.3, 0.35]) * weights.sum())
    fairk.balanced_assign(X, sites[:1:-1], bounds=seats, sample_weight=weights)
    ctypes.CDLL(None).fflush(None)
    assert capfd.readouterr().out == ""


def test_too_few_points_in_a_cut_off_matrix_are_refused_without_a_warning():
    distances, seats = [[1, INF, 2, 3], [INF, 1, 2, 3]], Load(upper=[0.5, 0.4, 0.9, 0.9])
    with pytest.raises(fairk.ConstraintError, match="X has only 2 points"):
        fairk.balanced_cluster(distances, 3, bounds=seats, metric="precomputed")


def test_loads_alone_hold_no_table_of_all_pairs():
    rng, n, k = np.random.default_rng(0), 10_000, 2000
    centers = rng.normal(size=(k, 8))
    X = centers[rng.integers(k, size=n)] + rng.normal(size=(n, 8)) / 2
    tracemalloc.start()
    labels = fairk.balanced_assign(X, centers).labels
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert set(np.bincount(labels)) == {5}
    assert peak < 3 * n * k


@pytest.mark.parametrize("seed", range(3))
def test_no_swap_saves_more_than_its_bound(seed):
    rng, k = np.random.default_rng(seed), 3
    table, masses = rng.random((20, 6)), rng.uniform(1, 3, 20)
    capacities, prices = rng.uniform(0.35, 0.6, 6) * masses.sum(), rng.uniform(0, 0.2, k)
    loads = Range(np.zeros(k), capacities[:k])
    value = masses @ (table[:, :k] + prices).min(axis=1) - prices @ loads.upper
    savings = most_savings(table, capacities, masses, table[:, :k], prices, loads)
    for slot, site in np.ndindex(k, 3):
        sites = np.where(np.arange(k) == slot, k + site, np.arange(k))
        cost = full_program(table[:, sites], None, [Load(upper=capacities[sites])], weights=masses)
        assert value - cost <= savings[slot, k + site] + 1e-9


@pytest.mark.parametrize("form", [np.array, pd.DataFrame, np.ndarray.tolist])
def test_a_bare_table_of_head_counts_gets_a_pointer(form):
    rng = np.random.default_rng(0)
    table, labels = rng.integers(500, size=(60, 2)), np.arange(60) % 3
    with pytest.raises(ValueError, match=r"fairk\.HeadCounts\(groups\)"):
        fairk.audit_balance(labels, form(table))
    counts = fairk.audit_balance(labels, HeadCounts(form(table))).counts[0]
    assert repr(HeadCounts(form(table))) == "HeadCounts(60 points, groups=(0, 1))"
    assert counts.tolist() == [table[labels == label].sum(axis=0).tolist() for label in range(3)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: HeadCounts([1, 2]), "pass sample_weight"),
        (lambda: HeadCounts([[1, 2], [3, -1]]), "-1 in row 1"),
        (lambda: HeadCounts([[0, 0]]), "no people"),
        (lambda: fairk.audit_balance([0], HeadCounts([[0, 0], [1, 2]])[:1]), "no people"),
        (lambda: fairk.audit_balance([0], HeadCounts([[1, 2]]), sample_weight=[5]), "add up to 3"),
        (lambda: HeadCounts([[i, 9, i + 9] for i in range(9)]), "column 2 is the sum of the others"),
        (lambda: HeadCounts({"a": [1], "b": [1, 2]}), "different lengths"),
        (lambda: HeadCounts({"a": [[1, 2]], "b": [[3, 4]]}), "one number per point"),
        (lambda: fairk.audit_balance([0], HeadCounts([[1, 2], [3, 4]])), "2 rows, but labels has 1"),
        (lambda: fairk.audit_balance([0], HeadCounts([[1e101, 2]])), "over the limit"),
        (lambda: fairk.audit_balance([0], {}), "no columns"),
        (lambda: Load(upper=np.array(-1.0)), "upper must be"),
        (lambda: Load(upper=[[1, 2]]), "one for each centre"),
        (lambda: fairk.balanced_cluster(TRIPS, 2, bounds=Load(5, {"M": 4})), "4, for candidate 'M'"),
        (lambda: Load(5, 4), "lower, 5, is over upper, 4"),
        (lambda: Load(upper=[1, np.nan]), "nan in row 1"),
        (lambda: fairk.balanced_cluster(TRIPS, 2, bounds=Load(upper=[1, 2])), "one for each candidate"),
        (lambda: fairk.balanced_cluster(TRIPS, 2, Load(upper=1)), "pass bounds as bounds="),
        (lambda: fairk.balanced_cluster(np.arange(30_000.0)[:, None], 25_000), "over the limit of 20,000"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_loads_by_id_for_centres_that_are_no_candidates():
    X, sites = [[0], [1], [2], [9]], pd.DataFrame({"x": [0.0, 9]}, index=["west", "east"])
    old = pd.DataFrame({"x": [1.5]}, index=["old"])
    seats = fairk.Load(upper={"west": 3, "east": 0, "old": 1})
    result = fairk.balanced_cluster(X, 2, bounds=seats, candidates=sites, fixed=old)
    assert (result.center_ids.tolist(), np.bincount(result.labels).tolist()) == (["old", "west"], [1, 3])


def test_loads_by_position_where_a_given_centre_is_no_candidate():
    instance = fairk.Instance([[0], [1], [2], [9]], candidates=[[9], [0]])
    result = fairk.balanced_assign(instance, [[0], [8]], bounds=fairk.Load(upper={0: 1, 1: 3}))
    assert result.labels.tolist() == [0, 1, 1, 1]


def test_a_k_that_the_candidates_cannot_fill_is_refused():
    with pytest.raises(ValueError, match="more new centres than the 1 cand"):
        fairk.balanced_cluster(
            [[0], [1], [2], [9]], 3, bounds=fairk.Load(upper=2), candidates=[[0], [9]], fixed=[[0]]
        )
