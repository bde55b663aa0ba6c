import datetime
import enum
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from reference.balance_reference import columns_of, random_request, violation

import fairk
from fairk import Balance, Counts, Parity, Shares, audit_balance

LABELS = [0, 0, 0, 1, 1, 1]
SEX = ["f", "f", "m", "f", "m", "m"]
AGE = [1, 2, 1, 2, 2, 2]
DAYS = [datetime.date(2020, 1, 1 + (sex == "m")) for sex in SEX]


@pytest.mark.parametrize("seed", range(150))
def test_matches_the_definitions(seed):
    X, k, groups, bounds, _ = random_request(seed, (1, 40), 4)
    labels = np.random.default_rng(seed).integers(k, size=len(X))
    report = audit_balance(labels, groups, bounds, k=k)
    expected = violation(labels, groups, bounds, k)
    assert report.violation == pytest.approx(expected, abs=1e-9)
    assert bool(report) is report.satisfied is bool(expected <= 1e-9)
    ratios = []
    for attribute, column in enumerate(map(np.array, columns_of(groups))):
        table = [[np.sum((labels == c) & (column == g)) for g in sorted(set(column))] for c in range(k)]
        assert report.counts[attribute].tolist() == table
        ratios += [min(row) / max(row) for row in table if any(row)]
    assert report.balance == min(ratios)


class Sex(enum.Enum):
    f, m = 1, 2


@pytest.mark.parametrize(
    "groups",
    [
        np.array(SEX),
        np.array(SEX, dtype="T"),
        np.array(SEX, dtype="S"),
        np.array(SEX, dtype=object)[:, None],
        tuple(SEX),
        pd.Series(SEX, index=range(6, 0, -1)),
        pd.Categorical(SEX, categories=["unused", "m", "f"]),
        pl.Series(SEX),
        pl.Series(SEX, dtype=pl.Categorical),
        [1, 1, 2, 1, 2, 2],
        [1, 1, "1", 1, "1", "1"],
        [2**70, 2**70, 2**70 + 1, 2**70, 2**70 + 1, 2**70 + 1],
        [sex == "m" for sex in SEX],
        [(sex, 0) for sex in SEX],
        [Sex[sex] for sex in SEX],
        np.array([0, 0, 1, 0, 1, 1], dtype="datetime64[ns]"),
    ],
    ids=lambda groups: type(groups).__name__,
)
def test_labels_of_any_kind(groups):
    assert [table.tolist() for table in audit_balance(LABELS, groups).counts.values()] == [[[2, 1], [1, 2]]]


@pytest.mark.parametrize(
    "table",
    [
        dict,
        pd.DataFrame,
        pl.DataFrame,
        pa.table,
        pa.record_batch,
        lambda data: pd.DataFrame(data).to_records(index=False),
    ],
)
def test_tables_are_bounded_by_attribute(table):
    report = audit_balance(LABELS, table({"sex": SEX, "age": AGE}), Counts({"age": {1: 1}}, {"sex": 2}))
    assert report.groups == {"sex": ("f", "m"), "age": (1, 2)}
    assert report.counts["age"].tolist() == [[2, 1], [0, 3]]
    assert report.lower["age"].tolist() == [[1, 0], [1, 0]]
    assert report.upper["sex"].tolist() == [[2, 2], [2, 2]]
    assert "Cluster 1 has 0 of its 3 points in group 1 of attribute 'age', and needs at least 1" in str(
        report
    )
    assert "intersections are not" in str(report)


def test_a_list_of_lists_is_a_table_and_keeps_its_types():
    assert audit_balance(LABELS, [list(row) for row in zip(SEX, AGE, strict=True)]).groups[1] == (1, 2)


@pytest.mark.parametrize("lower", [{"f": 0.5}, {"sex": {"f": 0.5}}, {"sex": 0.5}, pd.Series({"f": 0.5})])
def test_one_attribute_takes_either_form_of_mapping(lower):
    assert audit_balance(LABELS, pd.Series(SEX, name="sex"), Shares(lower)).violation == 0.5


@pytest.mark.parametrize(
    "column",
    [
        DAYS,
        *(np.array(DAYS, f"datetime64[{unit}]") for unit in ("D", "s", "ns")),
        pd.Series(pd.to_datetime(DAYS), name="day"),
        pd.Series(pd.to_datetime(DAYS, utc=True)),
        pd.Categorical(pd.to_datetime(DAYS)),
        pl.Series(DAYS),
        pl.Series(DAYS).cast(pl.Datetime).dt.replace_time_zone("UTC"),
        pa.array(DAYS),
    ],
    ids=lambda column: type(column).__name__,
)
def test_a_date_names_its_group_however_either_is_written(column):
    for key in (
        DAYS[0],
        datetime.datetime(2020, 1, 1),
        pd.Timestamp("2020-01-01"),
        pd.Timestamp("2020-01-01 01:00+01:00"),
        np.datetime64("2020-01-01"),
        np.datetime64("2020-01-01", "ns"),
    ):
        (lower,) = audit_balance(LABELS, column, Counts({key: 2})).lower.values()
        assert lower.tolist() == [[2, 0], [2, 0]]


def test_durations_and_dates_inside_tuples_name_their_groups():
    waits, pairs = np.array(AGE, "timedelta64[D]"), list(zip(DAYS, SEX, strict=True))
    assert audit_balance(LABELS, waits, Counts({datetime.timedelta(1): 1})).violation == 1
    assert audit_balance(LABELS, pairs, Counts({(pd.Timestamp(DAYS[0]), "f"): 2})).violation == 1


def test_parity_with_outside_shares():
    assert audit_balance(LABELS, SEX, Parity(0.5, {"f": 0.9, "m": 0.1})).violation == pytest.approx(1.4)


def test_a_count_on_its_bound_meets_it():
    groups = [0] * 7 + [1] * 93
    assert 0.07 * 100 > 7
    assert audit_balance([0] * 100, groups, Shares({0: 0.07})).violation == 0
    assert not audit_balance([0] * 100, groups, Shares({0: 0.07 + 1e-10}))


def test_empty_clusters_count_only_when_k_is_given():
    labels = [1, 1, 1, 2, 2, 2]
    assert audit_balance(labels, SEX, Counts(1)).counts[0].tolist() == [[0, 0], [2, 1], [1, 2]]
    assert audit_balance(labels, SEX, Counts(1))
    assert audit_balance(labels, SEX, Counts(1), k=3).violation == 1


def test_cluster_labels_may_be_names_or_noise():
    assert audit_balance(list("bbbaaa"), SEX).clusters == ("a", "b")
    assert audit_balance([10**12, 10**12, -1, 5, 5, 5], SEX).counts[0].tolist() == [[1, 2], [2, 0]]
    assert "2 points labelled -1" in str(audit_balance([0, -1, 0, 1, 1, -1], SEX))


@pytest.mark.parametrize(
    "groups",
    [
        ["f", "m", None],
        ["f", "m", float("nan")],
        np.array([1, 2, np.nan]),
        np.ma.array([1, 2, 3], mask=[0, 0, 1]),
        np.array([1, 2, "NaT"], dtype="datetime64[D]"),
        pd.Series(["f", "m", None], dtype="string"),
        pd.Series([1, 2, None], dtype="Int64"),
        pd.Categorical(["f", "m", None]),
        pl.Series([1, 2, None]),
        pl.DataFrame({"sex": ["f", "m", None], "age": [1, 2, 3]}),
    ],
)
def test_a_missing_label_is_refused_with_its_row(groups):
    with pytest.raises(ValueError, match=r"groups.*missing.*row 2"):
        audit_balance([0, 0, 1], groups)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: audit_balance(LABELS, SEX[:5]), "5 rows, but labels has 6"),
        (lambda: audit_balance(LABELS, "sex"), "one label per point"),
        (lambda: audit_balance([0, 1], ["f", {}]), "hashed in row 1"),
        (lambda: audit_balance([0, 1], [[1, 2], [1]]), "different lengths"),
        (lambda: audit_balance([], []), "no rows"),
        (lambda: audit_balance([-1, -1], [0, 1]), "no cluster"),
        (lambda: audit_balance(LABELS, SEX, 0.8), "bounds must be"),
        (lambda: audit_balance(LABELS, SEX, Shares({"F": 0.1})), "group 'F', which no point is in"),
        (lambda: audit_balance(LABELS, {"sex": SEX, "age": AGE}, Shares({"f": 0.1})), "no attribute"),
        (lambda: audit_balance(LABELS, SEX, Counts({"f": 3}, 2)), "over upper, 2, for group 'f'"),
        (lambda: audit_balance(range(20_000), range(20_000)), "20,000 clusters and 20,000 groups.*gigabytes"),
        (lambda: audit_balance(LABELS, SEX, k=10**8), "gigabytes"),
        (lambda: audit_balance(LABELS, SEX, k=10**30), "gigabytes"),
        (lambda: audit_balance(LABELS, DAYS, Counts({DAYS[0]: 1, pd.Timestamp(DAYS[0]): 2})), "twice"),
        (
            lambda: audit_balance(LABELS, DAYS, Counts({pd.Timestamp(DAYS[0]) + pd.Timedelta(1): 1})),
            "no point is in",
        ),
        (lambda: Parity(0), "ratio"),
        (lambda: Parity(1.25), "ratio"),
        (lambda: Shares(0.6, 0.4), "over upper"),
        (lambda: Shares({"f": 40}), r"lower\['f'\] must be a number, from 0 to 1"),
        (lambda: Counts(float("nan")), "lower must be"),
        (lambda: Counts(float("inf")), "lower must be"),
        (lambda: Counts([1, 2]), "mapping"),
        (lambda: Balance(2), "b must be"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_reports_and_bounds_are_frozen_and_pickle():
    lower = {"f": 0.5}
    bounds = Shares(lower)
    lower["f"] = 0
    report = pickle.loads(pickle.dumps(audit_balance(LABELS, SEX, bounds)))
    assert isinstance(report, fairk.BalanceAudit)
    assert report.bounds == Shares({"f": 0.5}) != Counts({"f": 0.5})
    with pytest.raises(ValueError, match="read-only"):
        report.counts[0][0, 0] = 9
    with pytest.raises(AttributeError):
        bounds.lower = 0


@pytest.mark.parametrize(
    ("groups", "bounds", "speaks_of_groups"),
    [(None, None, False), (list("abab"), fairk.Load(upper=2), False), (list("abab"), Parity(0.8), True)],
)
def test_reports_speak_of_groups_only_where_they_are_bounded(groups, bounds, speaks_of_groups):
    result = fairk.balanced_cluster([[0], [1], [10], [11]], 2, groups, bounds=bounds)
    for report in map(str, (result, audit_balance(result.labels, groups, bounds=bounds))):
        assert "that its bounds allow" in report
        assert ("mix of groups" in report) == speaks_of_groups
