"""Whole numbers that could be ids are refused, and what fairk returned always goes back."""

import copy
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure

import fairk
from fairk import plot
from fairk.estimators import FairKMedoids

LINE = np.array([0.0, 1, 10, 30])
MATRIX = np.abs(LINE[:, None] - LINE)


def numbered(ids):
    return fairk.Instance(pd.DataFrame(MATRIX, columns=ids), metric="precomputed")


CALLS = {
    "assign": lambda X, centers: fairk.assign(X, centers).distances,
    "cluster": lambda X, centers: fairk.cluster(X, len(centers), fixed=centers, jr=False).distances,
    "greedy_capture": lambda X, centers: fairk.greedy_capture(X, 1, fixed=centers).distances,
    "audit": lambda X, centers: fairk.audit(X, centers, 2).cost.median,
    "in_core": lambda X, centers: fairk.in_core(X, centers, 2),
    "balanced_assign": lambda X, centers: fairk.balanced_assign(X, centers, objective="core").distances,
    "balanced_cluster": lambda X, centers: (
        fairk.balanced_cluster(X, 3, fixed=centers, objective="core").labels
    ),
    "plot": lambda X, centers: plot.individual(X, centers, 2, ax=Figure().subplots()).get_title(),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize(
    "ids", [[1, 2, 3, 4], ["1", "2", "3", "4"], ["01", "02", "x", "y"], [1.0, 2.0, 7, 8]]
)
def test_every_call_refuses_positions_that_are_other_ids(call, ids):
    instance, centers = numbered(ids), [0, 2]
    with pytest.raises(ValueError, match="has 2, which could be the candidate with the id") as caught:
        call(instance, centers)
    cure = str(caught.value).split("if positions, pass ")[1].split(". Here")[0]
    cured = eval(cure, {"instance": instance, "centers": centers, "fixed": centers})
    assert np.array_equal(call(instance, cured), call(fairk.Instance(MATRIX, metric="precomputed"), centers))


@pytest.mark.parametrize(
    "column", [tuple, iter, np.array, np.float32, pd.Series, pd.Index, pl.Series, pa.array]
)
def test_the_container_makes_no_difference(column):
    with pytest.raises(ValueError, match=r"instance\.locate\(centers\)"):
        fairk.assign(numbered([1, 2, 3, 4]), column([2]))
    assert fairk.assign(numbered([11, 12, 2, 14]), column([2, 0])).center_ids.tolist() == [2, 11]


RESHAPED = {
    "itself": lambda centers: centers,
    "slice": lambda centers: centers[1:],
    "reversed": lambda centers: centers[::-1][:1],
    "mask": lambda centers: centers[np.array([False, True])],
    "list of rows": lambda centers: centers[[1, 1, 0]],
    "copy": copy.deepcopy,
    "pickle": lambda centers: pickle.loads(pickle.dumps(centers))[1:],
    "joined": lambda centers: np.concatenate([centers[1:], centers[:1]]),
    "appended": lambda centers: np.append(centers[1:], centers[:1], axis=0),
    "deleted": lambda centers: np.delete(centers, 0, axis=0),
}
SITES = pd.DataFrame({"east": [5.0, 5, 9, 9]}, index=[501, 502, 2, 1])
INSTANCES = {
    "matrix": numbered(SITES.index),
    "coordinates": fairk.Instance(LINE[:, None], candidates=SITES),
    "globe": fairk.Instance([[5, 0]], candidates=SITES.assign(north=0), metric="great_circle"),
}


@pytest.mark.parametrize("reshaped", RESHAPED.values(), ids=RESHAPED)
@pytest.mark.parametrize("instance", INSTANCES.values(), ids=INSTANCES)
@pytest.mark.parametrize("ids", [[502, 1], [501, 502]])
def test_what_fairk_returned_goes_back(instance, reshaped, ids):
    result = pickle.loads(pickle.dumps(fairk.assign(instance, instance.locate(ids))))
    for returned in (instance.locate(ids), result.centers, result.center_indices):
        assert (
            fairk.assign(instance, reshaped(returned)).center_ids.tolist() == reshaped(np.array(ids)).tolist()
        )


def test_located_candidates_keep_their_ids_and_loads_in_every_call():
    instance = INSTANCES["coordinates"]
    second, seats = instance.locate([502]), fairk.Load(upper={501: 0, 502: 4})
    assert fairk.cluster(instance, 2, fixed=second).center_ids[0] == 502
    assert fairk.greedy_capture(instance, 2, fixed=second).center_ids[0] == 502
    assert fairk.balanced_cluster(instance, 1, fixed=second, bounds=seats).center_ids.tolist() == [502]
    assert fairk.balanced_assign(instance, second, bounds=seats).center_ids.tolist() == [502]
    assert "centre, 502," in str(fairk.audit(instance, second, 2))
    assert fairk.assign(instance, np.vstack([[[7]], second])).center_ids.tolist() == [None, 502]
    anywhere = fairk.Instance(SITES)
    assert fairk.cluster(anywhere, 2, fixed=anywhere.locate([502])).table()["id"][0] == 502


def test_other_numbers_do_not_pass_for_positions():
    instance = numbered([1, 2, 3, 4])
    located = instance.locate([2, 3])
    for mixed in (located + 1, np.append(located, 2), np.full_like(located, 3), located.tolist()):
        with pytest.raises(ValueError, match="could be the candidate"):
            fairk.assign(instance, mixed)
    assert repr(located) == "array([1, 2])" and type(located.sum()) is np.int64
    assert pl.Series(located).to_list() == pd.Series(located).tolist() == pa.array(located).to_pylist()


def test_searches_and_estimators_hand_their_own_centres_on():
    instance, frame = numbered([1, 2, 3, 4]), pd.DataFrame(MATRIX, columns=[1, 2, 3, 4])
    model = FairKMedoids(2, metric="precomputed").fit(frame)
    results = [fairk.cluster(instance, 2, shortfall=0, core="best"), fairk.expanding_approvals(instance, 2)]
    for centers in (model.cluster_centers_, model.medoid_indices_, *(each.centers for each in results)):
        assert fairk.audit(instance, centers, 2).jr
    assert plot.clustering(
        instance, results[0], coordinates=LINE[:, None], ax=Figure().subplots()
    ).get_title()


def test_indices_among_other_candidates_are_refused():
    result = fairk.cluster(LINE[:, None], 2, candidates=[[1], [30]])
    beside = fairk.greedy_capture(LINE[:, None], 2, fixed=[[7]])
    for indices in (result.center_indices, beside.center_indices):
        with pytest.raises(ValueError, match=r"pass the result's \.centers"):
            fairk.assign(LINE[:, None], indices)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize("ids", [["b", "a", "c", "d"], ["b", "c", "d", "e"], [1, 2, 3, 4]])
def test_positions_are_refused_where_other_ids_have_them(call, ids):
    returned = pickle.loads(pickle.dumps(numbered(list("abcd")).locate(["c", "a"])))
    with pytest.raises(ValueError, match="in other data, but here"):
        call(numbered(ids), returned)


def test_positions_go_to_other_data_that_does_not_say_otherwise():
    result, other = fairk.assign(numbered(list("abcd")), ["a", "c"]), numbered(list("bacd"))
    assert fairk.assign(other, other.locate(result.center_ids)).center_ids.tolist() == ["a", "c"]
    assert fairk.assign(other, np.array(result.centers)).center_ids.tolist() == ["b", "c"]
    assert fairk.assign(other, result.centers[1:]).center_ids.tolist() == ["c"]
    assert fairk.assign(MATRIX, result.centers, metric="precomputed").center_ids.tolist() == [0, 2]
    assert fairk.assign(numbered(list("1234")), numbered([1, 2, 3, 4]).locate([2])).center_ids[0] == "2"
    with pytest.raises(ValueError, match="in other data"):
        fairk.assign(other, np.concatenate([other.locate(["b"]), result.centers]))
    with pytest.raises(ValueError, match="in other data"):
        fairk.assign(SITES[::-1], fairk.assign(SITES, SITES[:1]).center_indices)


OPERATIONS = {
    "rows to delete": lambda centers, rows: np.delete(MATRIX, rows, axis=0),
    "columns to delete": lambda centers, rows: np.delete(MATRIX[:1], rows, axis=1),
    "a column deleted": lambda centers, rows: np.delete(centers, 0, axis=1),
    "a cell deleted": lambda centers, rows: np.delete(centers, 0),
    "by keyword": lambda centers, rows: np.delete(arr=centers, obj=0, axis=0),
    "joined to a mask": lambda centers, rows: np.concatenate([centers, np.ma.masked_less(MATRIX, 5)]),
    "masked": lambda centers, rows: np.ma.masked_less(centers, 5)[1:].filled(-1),
    "cells": lambda centers, rows: centers[centers > 5],
    "pairs": lambda centers, rows: centers[[0, 1], [2, 3]],
    "new axes": lambda centers, rows: centers[None, ..., 0] - centers[:, None, 0] + centers[()][0, 0],
    "labels": lambda centers, rows: centers[pd.Series([0, 0, 2, 1])],
}


@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
def test_centres_compute_as_plain_arrays_do(operation):
    result = fairk.assign(MATRIX, MATRIX[[2, 0, 1]])
    ours = operation(result.centers, result.center_indices)
    plain = operation(np.array(result.centers), np.array(result.center_indices))
    assert np.array_equal(ours, plain) and np.ma.isMA(ours) == np.ma.isMA(plain)


def test_centres_join_another_library_s_arrays():
    array = pytest.importorskip("dask.array")
    centers = fairk.assign(MATRIX, MATRIX[:1]).centers
    assert np.array_equal(np.concatenate([centers, array.from_array(MATRIX[1:])]).compute(), MATRIX)


def test_decimal_ids_are_numbers_and_the_cure_takes_a_tuple():
    instance = numbered([Decimal(each) for each in "1234"])
    with pytest.raises(ValueError, match=r"instance\.locate\(instance\.candidate_ids\.take\(centers\)\)"):
        fairk.assign(instance, (2, 3))
    assert instance.locate(instance.candidate_ids.take((2, 3))).tolist() == [2, 3]


@pytest.mark.parametrize(
    "ids",
    [pd.MultiIndex.from_product([["a", "b"], [1, 2]]), pd.date_range("2020", periods=4), [1.5, None, 2, 3]],
)
def test_ids_of_any_type_match_themselves(ids):
    for instance in (numbered(ids), fairk.Instance(pd.DataFrame(MATRIX, ids))):
        rows = pickle.loads(pickle.dumps(fairk.cluster(instance, 4, medoids=True).center_indices))
        assert np.array_equal(fairk.assign(instance, rows).center_indices, rows)


@pytest.mark.parametrize("order", [[1, 0, 2, 3], [3, 2, 0, 1], [0, 1, 2], [2, 0, 1]])
def test_coordinates_name_the_same_candidate_of_other_data(order):
    other = fairk.Instance(LINE[:, None], candidates=SITES.iloc[order])
    assert fairk.assign(other, INSTANCES["coordinates"].locate([502, 2])).center_ids.tolist() == [502, 2]


def test_positions_go_back_through_set_operations():
    instance = numbered([1, 2, 3, 4])
    ours, theirs = instance.locate([3, 2]), instance.locate([4, 3])
    sets = np.unique(ours), np.union1d(ours, theirs), np.setdiff1d(ours, theirs), np.intersect1d(ours, theirs)
    assert [fairk.assign(instance, each).center_ids.tolist() for each in sets] == [
        [2, 3],
        [2, 3, 4],
        [2],
        [3],
    ]
