"""`assign`, and the tables and reports of who is served."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fairk


def figures(distances):
    """Of one distance for each person."""
    reached = sorted(distance for distance in distances if distance < np.inf)
    if not reached:
        return [np.nan] * 3
    return [sum(reached) / len(reached), reached[-(-9 * len(reached) // 10) - 1], reached[-1]]


@settings(max_examples=40)
@given(seed=st.integers(0, 10**6), unit=st.sampled_from([1, 0.1, 1e300]))
def test_tables_recounted_person_by_person(seed, unit):
    rng = np.random.default_rng(seed)
    matrix = np.where(rng.random((15, 5)) < 0.4, rng.integers(0, 30, (15, 5)), np.inf)
    counts, bands = np.append(1, rng.integers(0, 5, 14)), rng.choice(list("abc"), 15)
    result = fairk.assign(matrix, [3, 0, 4], 7, metric="precomputed", sample_weight=unit * counts)
    people = [(bands[i], result.labels[i], result.distances[i]) for i in range(15) for _ in range(counts[i])]
    loads = [sum(center == j for _, center, _ in people) for j in range(3)]
    assert result.unreached == pytest.approx(unit * (len(people) - sum(loads)))
    for j, row in enumerate(pd.DataFrame(result.table()).to_numpy(float)):
        distances = [distance for _, center, distance in people if center == j]
        expected = [[3, 0, 4][j], 1, unit * loads[j], loads[j] / len(people), *figures(distances)]
        assert row.tolist() == pytest.approx(expected, nan_ok=True)
    table = pd.DataFrame(result.table(bands)).set_index("group")
    assert list(table) == ["weight", "share", "mean", "p90", "max", "unreached", "due", "centers"]
    assert list(table.index) == sorted(set(bands))
    for group, row in table.iterrows():
        ours = [(center, distance) for band, center, distance in people if band == group]
        share, lost = len(ours) / len(people), sum(center < 0 for center, _ in ours)
        centers = sum(1 / loads[center] for center, _ in ours if center >= 0)
        expected = [unit * len(ours), share, *figures(d for _, d in ours), unit * lost, 7 * share, centers]
        assert row.tolist() == pytest.approx(expected, nan_ok=True)


X = np.random.default_rng(0).normal(size=(60, 2))


@pytest.mark.parametrize("metric", ["euclidean", "great_circle"])
def test_saved_centers_restore_a_result(metric):
    result = fairk.cluster(X, 4, metric=metric)
    restored = fairk.assign(X, result.centers.tolist(), metric=metric)
    assert (restored.k, restored.cost) == (4, result.cost)
    assert np.array_equal(restored.predict(X + 1), result.predict(X + 1))
    assert np.array_equal(restored.table()["p90"], result.table()["p90"])


def test_no_centers_reach_nobody():
    with pytest.raises(ValueError, match="pass k"):
        fairk.assign(X, [])
    result = fairk.assign(X, [], 3)
    assert (result.unreached, len(result.table()["id"]), result.table([1] * 60)["centers"]) == (60, 0, [0])
    assert "60 points (100%) cannot reach any centre" in str(result)


SITES = pd.DataFrame(X[:5], index=list("abcde"))


@pytest.mark.parametrize(
    "result",
    [
        fairk.cluster(X, 3, fixed=[[9, 9]], jr=False),
        fairk.cluster(X, 3, fixed=["b"], candidates=SITES, jr=False),
        fairk.cluster(X, 3, fixed=[[9, 9]], candidates=SITES, jr=False),
        fairk.cluster(X, 3, fixed=[[9, 9]], candidates=SITES.set_axis([5, 6, 7, 8, 9]), jr=False),
        fairk.cluster(X, 3, fixed=pd.DataFrame([[9, 9]], ["old"]), medoids=True, jr=False),
    ],
)
def test_tables_suit_pandas_and_polars(result):
    assert pd.DataFrame(result.table())["fixed"].tolist() == [True, False, False]
    for by in (None, ["u", "v"] * 30, pl.Series([1, 2] * 30)):
        assert pl.Object not in pl.DataFrame(result.table(by)).dtypes


def test_labels_of_every_kind():
    homes = pd.DataFrame({"x": [0, 1, 2, 3]}, list("abcd"))
    result = fairk.assign(homes, [[0]], sample_weight=[1, 2, 0, 4])
    bands = pd.Categorical(["low", "high", None, "mid"], ["low", "mid", "high"], ordered=True)
    for by in (
        bands,
        pd.Series(bands, homes.index),
        pl.Series(["low", "high", None, "mid"], dtype=pl.Enum(list(bands.categories))),
    ):
        assert result.table(by)["group"].tolist() == ["low", "mid", "high"]
        assert result.table(by)["weight"].tolist() == [1, 4, 2]
    assert result.table({"d": 1, "b": 2, "a": 1, "z": 3})["weight"].tolist() == [5, 2]
    assert result.table([2, 1, np.nan, 1])["weight"].tolist() == [6, 1]
    for by, message in [
        ([1, None, 1, 1], "no label for point 'b'"),
        ([1, 2], "2 labels, but there are 4 points"),
        (homes.x[::-1], "another order"),
        ("county", "must be a column"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            result.table(by)


def test_the_report_can_be_quoted():
    minutes = pd.DataFrame(
        [[10, 50], [20, 50], [50, 40], [np.inf] * 2, [np.inf] * 2], columns=["mill", "quay"]
    )
    town = fairk.Instance(minutes, metric="precomputed", sample_weight=[6000, 3000, 1000, 2500, 0])
    lines = [
        "Distance to a centre, for those who reach one: 16 on average, at most 20 for nine in ten, and 40 at "
        "the farthest.",
        "2,500 people (20%), at 1 point, cannot reach any centre.",
        "The busiest centre, 'mill', serves 9,000 people (72%).",
    ]
    summary = {"mean": 16, "p90": 20, "max": 40, "unreached": 2500, "busiest": 9000}
    assert fairk.assign(town, ["quay", "mill"]).summary() == pytest.approx(summary)
    head = "2 centres for 12,500 people at 5 points (k = 2)."
    assert str(fairk.assign(town, ["quay", "mill"])).splitlines() == [head, *lines]
    assert str(fairk.audit(town, ["quay", "mill"], 2)).splitlines()[-3:] == lines
