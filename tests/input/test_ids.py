"""Ids go from frames to results, reports and errors."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fairk
from fairk.estimators import FairKMedoids, GreedyCapture

HOMES = pd.DataFrame({"east": [0, 1, 100, 101]}, index=["ash", "birch", "cedar", "$d$"])
SITES = pd.DataFrame({"east": [100, 0, 50, 0]}, index=["mill", "quay", "ford", "annex"])
MATRIX = pd.DataFrame(np.abs(HOMES.to_numpy() - SITES.to_numpy().T), HOMES.index, SITES.index)
INSTANCES = {
    "coordinates": fairk.Instance(HOMES, candidates=SITES),
    "matrix": fairk.Instance(MATRIX, metric="precomputed"),
}


def test_positions_stand_in_for_ids():
    instance = fairk.Instance(HOMES.reset_index(drop=True), candidates=[[3], [4]])
    assert (instance.point_ids.tolist(), instance.candidate_ids.tolist()) == ([0, 1, 2, 3], [0, 1])
    assert instance.locate([1]).tolist() == [[4]]
    assert fairk.Instance(HOMES).candidate_ids.tolist() == HOMES.index.tolist()
    with pytest.raises(ValueError, match="came with no ids"):
        fairk.assign(instance, ["mill"])


@pytest.mark.parametrize("instance", INSTANCES.values(), ids=INSTANCES)
@pytest.mark.parametrize("column", [list, iter, np.array, pd.Series, pd.Index, pl.Series, pa.array])
def test_text_ids_are_centers(instance, column):
    result = fairk.cluster(pickle.loads(pickle.dumps(instance)), 2, fixed=column(["annex"]))
    assert result.center_ids.tolist() == ["annex", "mill"]
    assert SITES.index[result.center_indices].tolist() == ["annex", "mill"]
    assert np.array_equal(instance.locate(column(["annex", "mill"])), result.centers)


@pytest.mark.parametrize("instance", INSTANCES.values(), ids=INSTANCES)
def test_reports_go_by_id(instance):
    report = pickle.loads(pickle.dumps(fairk.audit(instance, ["quay"], 2)))
    for part in (report.proportional, report.core, report.jr):
        assert (part.candidate_id, part.member_ids.tolist()) == ("mill", ["cedar", "$d$"])
        assert "site 'mill'" in str(part) and "'cedar', '$d$'" in str(part)
    assert "The busiest centre, 'quay', serves 4 points" in str(report)
    fair = fairk.audit_jr(instance, ["quay", "mill"], 2)
    assert (fair.candidate_id, len(fair.member_ids)) == (None, 0)


def test_errors_go_by_id():
    with pytest.raises(ValueError, match=r"NaN in row 2 \(id 'cedar'\)"):
        fairk.Instance(HOMES.replace(100, np.nan))
    with pytest.raises(ValueError, match=r"negative in row 0 \(id 'ash'\)"):
        fairk.Instance(HOMES, sample_weight=HOMES.east - 1)
    with pytest.raises(ValueError, match=r"NaN in row 1 \(id 'birch'\)"):
        fairk.Instance(MATRIX.replace(99, np.nan), metric="precomputed")
    with pytest.raises(ValueError, match=r"latitude 100 in row 2 \(id 'cedar'\)"):
        fairk.Instance(pd.DataFrame({"lat": HOMES.east, "lon": 0}), metric="great_circle")


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        (["mill", "pier"], "'pier', which is no candidate's id. Theirs are 'mill', 'quay'"),
        ([3], "different types: int in ids"),
        ("mill", r"pass \[ids\]"),
        ([True, False], "not booleans"),
    ],
)
def test_unknown_ids_are_refused(ids, message):
    with pytest.raises((TypeError, ValueError), match=message):
        INSTANCES["matrix"].locate(ids)


def test_an_id_of_several_candidates_is_refused():
    with pytest.raises(ValueError, match="several candidates"):
        fairk.assign(HOMES, ["a"], candidates=SITES.set_axis(list("abca")))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "great_circle", "angular"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_fixed_center_that_is_a_candidate_has_its_index(metric, dtype):
    X = np.random.default_rng(0).uniform(1, 60, (30, 2)).astype(dtype)
    fixed = np.vstack([X[[17]], [[2, 3]], X[[4]]]).astype(dtype)
    assert fairk.greedy_capture(X, 5, fixed=fixed, metric=metric).center_indices[:3].tolist() == [17, 31, 4]
    result = fairk.cluster(X[10:], 5, fixed=fixed, candidates=X[:20], metric=metric, jr=False)
    assert result.center_indices[:3].tolist() == result.center_ids[:3].tolist() == [17, 21, 4]


def test_which_id_a_fixed_center_has():
    def ids(centers):
        return fairk.assign(INSTANCES["coordinates"], centers).center_ids.tolist()

    assert ids([[0], [7]]) == ["quay", None]
    assert ids(SITES.loc[["annex"]]) == ["annex"]
    assert ids(pd.DataFrame({"east": [7, 50]}, ["old", "older"])) == ["old", "ford"]
    assert ids(pd.DataFrame({"east": [7]}, ["mill"])) == [None]


@pytest.mark.parametrize("model", [FairKMedoids(1), GreedyCapture(1)])
def test_estimators_keep_ids_and_match_weights_by_position(model):
    weights = pd.Series([0, 0, 0, 1], HOMES.index[::-1])
    assert model.fit(HOMES, sample_weight=weights).result_.center_ids.tolist() == ["$d$"]
    with pytest.raises(ValueError, match="another order"):
        model.result_.table(by=weights)
    with pytest.raises(TypeError, match="X is an Instance"):
        model.fit(INSTANCES["coordinates"])


def test_fixed_centers_keep_their_ids_beside_centers_that_lie_anywhere():
    result = fairk.cluster(HOMES, 2, fixed=SITES.loc[["quay"]], sample_weight=[5, 5, 1, 1])
    assert result.center_ids is None and result.table()["id"] == ["quay", "1"]
    assert "The busiest centre, 'quay'" in str(result)
