"""Frames, Arrow data and columns of vectors give what a clean array gives, or a refusal."""

import datetime
import io

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fairk
from fairk.estimators import BalancedKMeans, FairKMeans, FairKMedoids


def test_a_column_name_does_not_make_a_frame_sparse():
    assert fairk.Instance(pd.DataFrame({"toarray": [1, 2], "todense": [3, 4]})).n_points == 2


def test_a_number_past_the_floats_is_named():
    with pytest.raises(ValueError, match="lower is too large"):
        fairk.Counts(10**400)


X = np.random.default_rng(0).normal(size=(12, 3)).astype(np.float32)
VECTORS = {
    "pandas": pd.Series(list(X)),
    "pandas frame": pd.DataFrame({"embedding": list(X)}),
    "pandas arrow": pd.Series(pd.arrays.ArrowExtensionArray(pa.array(list(X)))),
    "polars": pl.Series(X),
    "polars lists": pl.Series(X).arr.to_list(),
    "polars frame": pl.DataFrame({"embedding": X}),
    "arrow": pa.FixedSizeListArray.from_arrays(X.ravel(), 3),
    "arrow table": pa.table({"embedding": list(X)}),
}


@pytest.mark.parametrize("form", VECTORS)
def test_a_column_of_vectors_is_a_table(form):
    points = fairk.Instance(VECTORS[form]).points
    assert points.dtype == np.float32 and np.array_equal(points, X)
    assert fairk.sigma(VECTORS[form]) == fairk.sigma(X)
    model = FairKMeans(3).fit(VECTORS[form])
    assert np.array_equal(model.predict(VECTORS[form]), fairk.cluster(X, 3).labels)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (pd.Series([[1, 2], [3, 4], None]), "missing vector in row 2"),
        (pl.Series([None, [1, 2]]), "missing vector in row 0"),
        (pd.Series([[1, 2], [3]]), "different lengths, first at row 1"),
        (pd.DataFrame({"id": [1, 2], "embedding": [[1, 2], [3, 4]]}), "pass its column alone"),
    ],
)
def test_a_faulty_column_of_vectors_is_refused(column, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fairk.Instance(column)


def encoded(*chunks):
    return pa.chunked_array([pa.array(chunk).dictionary_encode() for chunk in chunks])


def test_nulls_under_dictionary_encoding_are_missing():
    rows, numbers = [[0], [1], [2], [3]], encoded([1, None], [0, 1])
    for call in [
        lambda: fairk.audit_balance([0, 0, 1, 1], encoded(["a", None], ["b", "a"])),
        lambda: fairk.audit_balance(numbers, [0, 0, 1, 1]),
        lambda: fairk.audit(rows, [[0], [1]], 2, labels=numbers),
        lambda: fairk.Instance(rows, sample_weight=numbers),
        lambda: fairk.Instance(pa.table({"a": numbers})),
    ]:
        with pytest.raises(ValueError, match="row 1"):
            call()


def test_arrow_tables_are_matched_by_their_names():
    table = pa.table(dict(zip("abc", X.T, strict=True)))
    result = fairk.cluster(table, 3)
    assert np.array_equal(result.predict(table.slice(2)), result.labels[2:])
    assert np.array_equal(result.predict(table.to_pandas()), result.labels)
    with pytest.raises(ValueError, match="column names"):
        result.predict(table.select(["b", "a", "c"]))


def test_reordered_unnamed_columns_are_refused():
    frame = pd.DataFrame(X)
    with pytest.raises(ValueError, match="column names"):
        fairk.audit(frame, frame[[2, 1, 0]], 2)


FRAME = pd.DataFrame({"a": [0.0, 1, 10, 11]}, index=list("abcd"))
COLUMN = pd.Series([1, 0, 1, 0], FRAME.index)
CALLS = {
    "weights": lambda column: fairk.cluster(FRAME, 1, sample_weight=column).centers,
    "labels": lambda column: fairk.audit(FRAME, [[0], [3]], 2, labels=column).cost.median,
    "instance": lambda column: fairk.audit(fairk.Instance(FRAME), [[0], [3]], 2, labels=column).cost.median,
    "no frame": lambda column: (
        fairk.audit(FRAME.to_numpy(), [[0], [3]], 2, sample_weight=COLUMN, labels=column).cost.median
    ),
    "groups": lambda column: fairk.balanced_cluster(FRAME, 2, column).labels,
    "mapping": lambda column: fairk.balanced_assign(FRAME, [[0], [11]], {"sex": column}).labels,
    "balance": lambda column: fairk.audit_balance(COLUMN, column).balance,
    "nice": lambda column: fairk.check_nice(FRAME, column).sigma,
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_row_labels_in_another_order_are_refused_with_both_cures(call):
    shuffled = COLUMN[list("dabc")]
    with pytest.raises(ValueError, match=r"another order, first at row 0.*\.reindex\(.*\.to_numpy\(\)"):
        call(shuffled)
    assert np.array_equal(call(shuffled.reindex(FRAME.index)), call(COLUMN))
    assert np.array_equal(call(shuffled.to_numpy()), call(shuffled.reset_index(drop=True)))


@pytest.mark.parametrize(
    "index", [[5, 5, 6, 7], pd.MultiIndex.from_product([[1, 2], ["a", "b"]]), [1, "a", None, 2.5]]
)
def test_any_kind_of_row_label_is_compared(index):
    frame = FRAME.set_axis(index)
    assert fairk.Instance(frame, sample_weight=frame["a"]).weights.tolist() == [0, 1, 10, 11]
    with pytest.raises(ValueError, match="another order"):
        fairk.Instance(frame, sample_weight=frame["a"].iloc[::-1])


def test_estimators_go_by_position():
    shuffled = COLUMN[list("dabc")]
    model = FairKMeans(1).fit(FRAME, sample_weight=shuffled)
    assert model.cluster_centers_.tolist() == [[6]]
    assert model.score(FRAME, sample_weight=shuffled) == -50
    assert BalancedKMeans(2).fit(FRAME, sensitive_features=shuffled).result_.verified["violation"] == 0


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize(
    "names", [("lon", "lat"), ("LONGITUDE", "Latitude"), ("lng", "north"), ("pickup_long", "pickupLat")]
)
def test_latitude_and_longitude_are_read_by_name(frame, names):
    places = frame({names[0]: [100.7, 100.8], names[1]: [59.9, 59.9]})
    result = fairk.cluster(places, 1, metric="great_circle", fixed=[[100.7, 59.9]])
    assert result.cost.center == pytest.approx(5.577, abs=1e-3)
    assert result.centers.tolist() == [[100.7, 59.9]]
    named = pd.DataFrame({"lat": [59.9], "lon": [100.7]})
    assert fairk.audit(places, named, 1, metric="great_circle").cost == result.cost
    assert (
        fairk.audit([[59.9, 100.7], [59.9, 100.8]], places[:1], 1, metric="great_circle").cost == result.cost
    )
    both = fairk.cluster(places, 2, metric="great_circle")
    for rows in (
        places,
        np.asarray(places),
        fairk.Instance(np.asarray(places)[:, ::-1], metric="great_circle"),
    ):
        assert np.array_equal(both.predict(rows), both.labels)


def test_estimators_keep_the_column_order_of_the_globe():
    places = pd.DataFrame({"lon": [10.7, 10.8], "lat": [59.9, 59.9]})
    model = FairKMedoids(1, metric="great_circle").fit(places)
    assert model.transform(places).max() == -model.score(places) == pytest.approx(5.577, abs=1e-3)
    assert (
        FairKMedoids(1, metric="great_circle").fit(list(places.itertuples(index=False))).inertia_
        == model.inertia_
    )


@pytest.mark.parametrize("names", [["x", "y"], ["Y", "X"], ["lat", "latitude"]])
def test_ambiguous_names_are_refused_on_the_globe(names):
    with pytest.raises(ValueError, match="ambiguous"):
        fairk.Instance(pd.DataFrame([[1, 2]], columns=names), metric="haversine")


def test_a_pandas_index_is_a_plain_column():
    groups, weights = list("FM" * 6), np.arange(1, 13)
    assert fairk.audit_balance(pd.Index(weights // 7), pd.Index(groups)).balance == 1
    labels = fairk.balanced_cluster(X, 2, groups).labels
    assert np.array_equal(fairk.balanced_cluster(X, 2, pd.Index(groups)).labels, labels)
    cost = FairKMeans(2).fit(X, sample_weight=weights).inertia_
    assert FairKMeans(2).fit(X, sample_weight=pd.Index(weights)).inertia_ == cost


PLACES = pd.DataFrame({"lon": [10.7, 10.8], "lat": [59.9, 59.9]})


@pytest.mark.parametrize(
    "places",
    [
        PLACES.set_axis(["INTPTLON", "INTPTLAT"], axis=1),
        PLACES.set_axis(["declongitude", "declatitude"], axis=1),
        list(PLACES.itertuples(index=False)),
        [PLACES.iloc[0], PLACES.iloc[1]],
        pl.from_pandas(PLACES).to_struct(),
    ],
)
def test_other_ways_to_name_the_longitude(places):
    assert fairk.cluster(places, 1, metric="great_circle").cost.center == pytest.approx(5.577, abs=1e-3)
    assert fairk.audit(PLACES[["lat", "lon"]], places, 2, metric="great_circle").cost.center == 0


def test_the_cure_for_one_row_keeps_its_names():
    row, result = PLACES[["lat", "lon"]].iloc[1], fairk.cluster(PLACES, 2, metric="great_circle")
    with pytest.raises(ValueError, match=r"centers\.to_frame\(\)\.T"):
        fairk.audit(PLACES, row, 1, metric="great_circle")
    with pytest.raises(ValueError, match=r"X\.to_frame\(\)\.T"):
        result.predict(row)
    assert fairk.audit(PLACES, row.to_frame().T, 1, metric="great_circle").cost.center < 6


def test_labels_that_a_filter_dropped_are_gone():
    def column(values):
        return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values).dictionary_encode()))[1:]

    town = fairk.Instance.from_pairs(column(list("abc")), column(list("xyy")), [1, 2])
    assert (town.point_ids.tolist(), town.candidate_ids.tolist()) == (["b", "c"], ["y"])
    assert fairk.assign([[0], [1]], [[0]]).table(column(list("abc")))["group"].tolist() == ["b", "c"]
    assert fairk.audit_balance([0, 0], column(list("abc"))).groups[0] == ("b", "c")


@pytest.mark.parametrize(
    "table",
    [
        pa.table(pl.DataFrame({"id": ["b", "a", "b"]}, schema={"id": pl.Categorical})),
        pa.table(pl.DataFrame({"id": ["b", "a", "b"]}, schema={"id": pl.Enum(["c", "b", "a"])})),
        pa.table(pd.DataFrame({"id": pd.Categorical(["b", "a", "b"], ["c", "b", "a"])})),
    ],
)
def test_categories_through_arrow(table):
    town = fairk.Instance.from_pairs(["x", "x", "y"], table["id"], [1, 2, 3])
    assert fairk.assign(town, table["id"][:2]).center_ids.tolist() == ["b", "a"]
    assert fairk.audit_balance(table["id"], table).counts["id"].tolist() == [[1, 0], [0, 2]]
    assert fairk.assign(X[:3], X[:1]).table(table["id"])["weight"].tolist() == [1, 2]
    with pytest.raises(TypeError, match="text in row 0"):
        fairk.Instance(table)


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_a_dask_frame_is_computed(metric):
    frame = pd.DataFrame(np.abs(X), list("abcdefghijkl"), list("uvw")).assign(people=np.arange(12))
    lazy = dd.from_pandas(frame, npartitions=2)
    expected, result = (
        fairk.cluster(table[list("uvw")], 2, metric=metric, medoids=True, sample_weight=table.people)
        for table in (frame, lazy)
    )
    assert result.cost == expected.cost and np.array_equal(result.center_ids, expected.center_ids)
    assert np.array_equal(result.predict(lazy[list("uvw")]), expected.labels)
    assert (
        FairKMedoids(2, metric=metric).fit(lazy).inertia_
        == FairKMedoids(2, metric=metric).fit(frame).inertia_
    )
    assert fairk.find_k(lazy).k == fairk.find_k(frame).k
    assert fairk.audit_balance(lazy.people // 6, lazy.people % 2).balance == 1
    assert (
        fairk.Instance.from_pairs(
            lazy.people, -1 - lazy.people, lazy.u, sample_weight=lazy.people.compute().reset_index(drop=True)
        ).n_points
        == 12
    )


def test_a_lazy_polars_frame_is_told_to_collect():
    for call in (fairk.Instance, fairk.find_k, FairKMeans().fit):
        with pytest.raises(TypeError, match=r"X\.collect\(\)"):
            call(pl.LazyFrame(X))


SPANS = [datetime.timedelta(minutes=minutes) for minutes in (5, 7, 9)]
DAYS = [datetime.date(2020, 1, day) for day in (5, 7, 9)]
TIMES = [
    *(
        frame({"a": [1.0, 2, 3], "b": times, "c": [1, 2, 3]})
        for frame in (pd.DataFrame, pl.DataFrame, pa.table)
        for times in (SPANS, DAYS)
    ),
    pl.DataFrame({"a": [1, 2, 3], "b": [datetime.time(hour) for hour in (5, 7, 9)]}),
    pl.DataFrame({"a": [1, 2, 3], "b": SPANS}).to_struct(),
    pl.DataFrame({"b": SPANS}),
    pd.DataFrame({"a": SPANS, "b": SPANS}),
    np.arange(6).reshape(3, 2).astype("m8[s]"),
    [[1.5, np.timedelta64(5, "ns")], [2.5, np.timedelta64(7, "ns")]],
]


@pytest.mark.parametrize("table", TIMES)
def test_dates_and_durations_are_no_numbers(table):
    for call in (
        fairk.Instance,
        fairk.find_k,
        lambda table: fairk.Instance(table, metric="precomputed"),
        FairKMeans(1).fit,
        FairKMedoids(1, metric="precomputed").fit,
    ):
        with pytest.raises(TypeError, match="convert dates and durations"):
            call(table)


@pytest.mark.parametrize("column", [list, np.array, pd.Series, pl.Series, pa.array])
def test_the_word_that_made_a_column_text_is_named(column):
    people = column(["950", "300", "1,200"])
    for call in (
        lambda: fairk.Instance(X[:3], sample_weight=people),
        lambda: fairk.Instance.from_pairs(list("abc"), list("xxx"), people),
        lambda: fairk.Load(upper=people),
        lambda: fairk.Instance(
            pl.DataFrame({"a": [1, 2, 3], "b": people, "c": [1, 2, 3]}), metric="precomputed"
        ),
    ):
        with pytest.raises(TypeError, match=r"text in row 2: '1,200'.*thousands"):
            call()


@pytest.mark.parametrize("rows", ['950,950,1\n300,300,2\n"1,200",5,3\n950,7,4', '9,950,1\n3,"1,200",2'])
def test_a_stray_word_makes_no_long_table(rows):
    with pytest.raises(TypeError, match=r"text in row .: '1,200'"):
        fairk.Instance(pd.read_csv(io.StringIO(f"a,b,c\n{rows}")), metric="precomputed")


def test_groups_with_two_columns_of_one_name():
    with pytest.raises(ValueError, match="two columns of the same name"):
        fairk.audit_balance([0, 1], pd.DataFrame([["a", "b"], ["b", "a"]], columns=["sex", "sex"]))


def test_estimators_take_a_mapping_of_groups_by_position():
    labels = BalancedKMeans(2).fit_predict(FRAME, sensitive_features={"sex": COLUMN[list("dcba")]})
    assert fairk.audit_balance(labels, [0, 1, 0, 1]).balance == 1
