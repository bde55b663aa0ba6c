"""A long table gives what its matrix gives, or a refusal whose cure works."""

import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import fairk
from fairk import Instance

ORIGINS, DESTINATIONS = ["02", "01", "01", "10", "02"], ["quay", "mill", "quay", "mill", "mill"]
MINUTES, PEOPLE = [4, 5, 0, 7, None], {"10": 1, "01": 8, "07": 3, "02": 2}
INF = np.inf


def dense(instance):
    if not sparse.issparse(instance.points):
        return instance.points
    stored, matrix = instance.points.tocoo(), np.full(instance.points.shape, INF)
    matrix[stored.row, stored.col] = stored.data
    return matrix


COLUMNS = {
    "list": list,
    "numpy": np.array,
    "pandas": pd.Series,
    "pandas nullable": lambda values: pd.Series(values).convert_dtypes(),
    "pandas objects": lambda values: pd.Series(values, dtype=object),
    "pandas categories": lambda values: pd.Series(pd.Categorical(values, ordered=True)),
    "pandas index": pd.Index,
    "polars": pl.Series,
    "polars categories": lambda values: pl.Series(values, dtype=None if None in values else pl.Categorical),
    "arrow": pa.array,
    "arrow chunks": lambda values: pa.chunked_array([values[:2], values[2:]]),
    "arrow encoded": lambda values: pa.array(values).dictionary_encode(),
}


@pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
def test_every_kind_of_column_gives_one_matrix(column):
    town = Instance.from_pairs(column(ORIGINS), column(DESTINATIONS), column(MINUTES), sample_weight=PEOPLE)
    assert town.point_ids.tolist() == ["10", "01", "07", "02"]
    assert town.candidate_ids.tolist() == ["mill", "quay"]
    assert town.weights.tolist() == [1, 8, 3, 2]
    assert dense(town).tolist() == [[7, INF], [5, 0], [INF, INF], [INF, 4]]


@pytest.mark.parametrize("column", [list, np.array, pd.Series, pl.Series, pa.array])
def test_whole_numbers_are_ids_and_keep_every_digit(column):
    big = 2**62 + 1
    town = Instance.from_pairs(column([big, big + 1]), column([7, 1]), column([1.0, 2.0]))
    assert town.point_ids.tolist() == [big, big + 1]
    assert town.locate([7, 1]).tolist() == [1, 0]
    with pytest.raises(ValueError, match=r"If it holds ids, pass instance\.locate\(fixed\)"):
        fairk.cluster(town, 1, fixed=[7])
    assert fairk.cluster(town, 1, fixed=town.locate([7]), jr=False).center_ids.tolist() == [7]


@settings(max_examples=40)
@given(seed=st.integers(0, 10**6), share=st.sampled_from([0.1, 0.25, 0.6, 1]))
def test_shuffled_pairs_give_the_verdicts_of_their_matrix(seed, share):
    rng = np.random.default_rng(seed)
    matrix = np.where(rng.random((14, 6)) < share, rng.integers(0, 5, (14, 6)), INF)
    matrix[0] = 9  # so that every candidate is named
    weights, (rows, columns) = rng.integers(1, 4, 14), np.nonzero(matrix < INF)
    order = rng.permutation(len(rows))
    rows, columns = rows[order], columns[order]
    table = Instance.from_pairs(rows, columns, matrix[rows, columns], sample_weight=dict(enumerate(weights)))
    plain = Instance(matrix, metric="precomputed", sample_weight=weights)
    assert np.array_equal(dense(table), matrix)
    assert np.array_equal(fairk.greedy_capture(table, 4).centers, fairk.greedy_capture(plain, 4).centers)
    ours, theirs = (fairk.audit(each, [0, 3], 4) for each in (table, plain))
    for name in ("proportional", "core", "jr"):
        assert getattr(ours, name).candidate == getattr(theirs, name).candidate
        assert np.array_equal(getattr(ours, name).members, getattr(theirs, name).members)


def test_few_pairs_take_little_memory():
    ids = np.arange(100_000)
    assert Instance.from_pairs(ids, -ids - 1, np.ones(len(ids))).points.nnz == len(ids)


def test_candidates_that_are_the_points_take_their_order():
    town = Instance.from_pairs(list("aabb"), list("abab"), [0, 2, 3, 0], sample_weight={"b": 1, "a": 1})
    assert dense(town).tolist() == [[0, 3], [2, 0]]
    assert fairk.audit_individual(pickle.loads(pickle.dumps(town)), ["b"], 2).point_id == "a"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"origins": ["a", "a"], "destinations": ["x", "x"]}, "from 'a' to 'x' is repeated, in rows 0 and 1"),
        ({"distances": [1, -1]}, "negative in row 1, from 'b' to 'y'"),
        ({"distances": np.ones((2, 2))}, "must be one column"),
        ({"sample_weight": {"a": 1, "b": 1, None: 1}}, "whose id is missing"),
        ({"distances": [1]}, "2, 2 and 1 rows"),
        ({"distances": ["1", "2"]}, "distances has text"),
        ({"distances": pd.to_timedelta([1, 2], "min")}, "time spans"),
        ({"origins": ["a", None]}, "missing id in row 1"),
        ({"origins": pl.Series(["a", None])}, "missing id in row 1"),
        ({"origins": pa.array([1, None])}, "missing id in row 1"),
        ({"origins": pd.Series([1, np.nan])}, "missing id in row 1"),
        ({"origins": ["1", 2]}, "different types: str in row 0 .* int in row 1"),
        ({"origins": [], "destinations": [], "distances": []}, "origins has no rows"),
        ({"origins": "from_id"}, "origins must be a column"),
        ({"origins": [1, 2], "destinations": ["01", "02"]}, "int in origins .* str in destinations"),
        ({"origins": [1, 2], "sample_weight": {"01": 1, "02": 1}}, "int in origins .* str in sample_weight"),
        ({"sample_weight": {"a": 1}}, "no weight for the origin 'b'"),
        ({"sample_weight": pd.Series([1, 2])}, "set_index"),
        ({"sample_weight": [1, 2]}, r"dict\(zip"),
        ({"sample_weight": pd.Series([1, 2, 3], list("aba"))}, "'a' more than once"),
        ({"sample_weight": {"a": 1, "b": np.nan}}, r"NaN in row 1 \(id 'b'\)"),
        ({"origins": pd.Series(["a", "b"]), "distances": pd.Series([1, 2], [1, 0])}, "another order"),
    ],
)
def test_refusals_name_the_cause(changes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Instance.from_pairs(
            **{"origins": ["a", "b"], "destinations": ["x", "y"], "distances": [1, 2]} | changes
        )


def test_unrelated_ids_may_differ_in_type():
    assert Instance.from_pairs([1, 2], ["x", "y"], [1, 2]).candidate_ids.tolist() == ["x", "y"]


def test_a_series_in_another_order_than_the_points_is_refused():
    instance = Instance.from_pairs(ORIGINS, DESTINATIONS, MINUTES)
    result, by = fairk.assign(instance, ["mill"]), pd.Series(list("uvw"), ["10", "01", "02"])
    with pytest.raises(ValueError, match=r"by\.reindex\(instance\.point_ids\)"):
        result.table(by)
    assert result.table(by.reindex(instance.point_ids))["unreached"].tolist() == [0, 0, 1]


def test_new_pairs_are_predicted_by_id():
    result = fairk.assign(Instance.from_pairs(ORIGINS, DESTINATIONS, MINUTES), ["mill", "quay"])
    later = Instance.from_pairs(list("ppq"), ["ford", "quay", "ford"], [1, 2, 3])
    assert result.predict(later).tolist() == [1, -1]
    with pytest.raises(TypeError, match="different types"):
        result.predict(Instance.from_pairs(["p"], [3], [1]))


GRID = np.c_[np.indices((9, 5)).reshape(2, -1).T + np.array([100, 1]), np.arange(45) / 2]
TEXT = {"a": ORIGINS, "b": DESTINATIONS, "c": [1, 2, 3, 4, 5]}
LONG = {
    "named": pd.DataFrame(GRID[:7], columns=["from_id", "to_id", "travel_time"]),
    "named distance": pd.DataFrame(GRID[:7], columns=["tract", "site", "drive_minutes"]),
    "text": pd.DataFrame(TEXT),
    "stacked": pd.DataFrame(TEXT).set_index(["a", "b"]).c,
    "text origins": pd.DataFrame(TEXT | {"b": [7, 8, 7, 8, 8]}),
    "polars": pl.DataFrame(TEXT),
    "arrow": pa.table(TEXT),
    "rows": list(zip(*TEXT.values(), strict=True)),
    "array": GRID[:-1],
    "shuffled array": np.random.default_rng(0).permutation(GRID),
    "shuffled frame": pd.DataFrame(GRID, columns=list("ijd")).sample(40, random_state=0),
}


@pytest.mark.parametrize("X", LONG.values(), ids=LONG)
def test_a_long_table_is_no_matrix(X):
    with pytest.raises(ValueError, match="long table") as caught:
        fairk.cluster(X, 2, metric="precomputed")
    cured = eval(re.search(r"pass (fairk.*), with any", str(caught.value))[1])
    assert np.isfinite(dense(cured)).sum() == len(X)


def test_matrices_of_three_columns_are_not_taken_for_long_tables():
    lattice = np.indices((12, 12)).reshape(2, -1).T
    to_corners = np.abs(lattice[:, None] - [[0, 0], [11, 0], [5, 5]]).sum(axis=2)
    minutes = np.random.default_rng(0).integers(0, 60, (300, 3))
    for matrix in (to_corners, minutes, minutes[:9], np.c_[np.ones(9), np.arange(9), np.arange(9)]):
        assert Instance(matrix, metric="precomputed").n_points == len(matrix)


@pytest.mark.parametrize(
    ("people", "index"),
    [(None, None), (None, ["1", "2", "10"]), ({"10": 1, "01": 8, "02": 2}, ["01", "02", "11"])],
)
def test_a_series_that_is_not_by_id_is_not_matched_by_position(people, index):
    instance = Instance.from_pairs(ORIGINS, DESTINATIONS, MINUTES, sample_weight=people)
    labels = pd.Series(list("uvw"), index)
    with pytest.raises(ValueError, match="index it by those ids"):
        fairk.assign(instance, ["mill"]).table(labels)
    with pytest.raises(ValueError, match="index it by those ids"):
        fairk.balanced_cluster(instance, 1, labels)


@pytest.mark.parametrize("index", [None, [3, 5, 6, 9]])
def test_row_numbers_will_do_where_the_weights_set_the_order(index):
    result = fairk.assign(Instance.from_pairs(ORIGINS, DESTINATIONS, MINUTES, sample_weight=PEOPLE), ["mill"])
    assert result.table(pd.Series(list("abcd"), index))["weight"].tolist() == list(PEOPLE.values())
    with pytest.raises(TypeError, match="different types"):
        result.table({10: "a", 1: "b", 7: "c", 2: "d"})


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame({"origin_tract": [1, 2], "destination_site": [3, 3], "minutes": [5, 6], "rank": [1, 1]}),
        pd.DataFrame({"a": [1, 2], "b": [3, 3], "t": [5, 6]}).set_index(["a", "b"]),
    ],
)
def test_the_cure_for_a_long_table_names_its_distances(X):
    with pytest.raises(ValueError, match="long table") as refusal:
        Instance(X, metric="precomputed")
    cure = re.search(r"pass (fairk.*), with any", str(refusal.value))[1]
    assert eval(cure).points.tolist() == [[5], [6]]


def test_a_masked_distance_is_unreachable():
    assert dense(Instance.from_pairs(["a", "b"], ["x", "x"], np.ma.masked_less([-1, 2], 0))).tolist() == [
        [INF],
        [2],
    ]
