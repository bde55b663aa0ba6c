"""`compare`, and tables by head counts, against their definitions."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fairk


def town(seed):
    rng = np.random.default_rng(seed)
    minutes = np.where(rng.random((60, 6)) < 0.4, np.inf, rng.integers(1, 9, (60, 6)))
    heads = rng.integers(0, 4, (60, 3)) * (rng.random((60, 1)) < 0.9)
    return fairk.Instance(minutes, metric="precomputed", sample_weight=heads.sum(axis=1)), heads


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["all", "labels", "heads"])
def test_compare_against_its_definition(seed, kind):
    instance, heads = town(seed)
    before, after = fairk.assign(instance, [0, 1, 2]), fairk.assign(instance, [2, 3])
    labels, everyone = np.arange(60) % 4, heads.sum(axis=1)
    by, people = {
        "all": (None, [everyone]),
        "labels": (labels, [everyone * (labels == label) for label in range(4)]),
        "heads": (fairk.HeadCounts(heads), heads.T),
    }[kind]
    found = fairk.compare(before, after, by)
    assert len(pl.DataFrame(found)) == len(people)
    for row, weights in zip(pd.DataFrame(found).itertuples(), people, strict=True):
        old, new = (np.repeat(plan.distances, weights) for plan in (before, after))
        assert (row.weight, row.nearer, row.farther) == (len(old), sum(new < old), sum(new > old))
        assert (row.unreached_before, row.unreached_after) == (sum(old == np.inf), sum(new == np.inf))
        assert row.mean_before == pytest.approx(old[old < np.inf].mean())
        assert row.mean_after == pytest.approx(new[new < np.inf].mean())
        assert row.largest_loss == max((b - a for a, b in zip(old, new, strict=True) if b > a), default=0)


def test_a_table_by_head_counts_is_that_of_a_point_for_each_group():
    instance, heads = town(0)
    split = np.repeat(instance.points, 3, axis=0)
    each = fairk.assign(split, [0, 1], metric="precomputed", sample_weight=heads.ravel())
    expected = pd.DataFrame(each.table(np.arange(180) % 3, within=4))
    found = fairk.assign(instance, [0, 1]).table(fairk.HeadCounts(heads), within=4)
    pd.testing.assert_frame_equal(pd.DataFrame(found), expected)


HOMES = pd.DataFrame({"x": [0.0, 4, 10]}, list("abc"))
PLAN = fairk.assign(HOMES, ["a"])


def test_the_worst_group_s_head_counts_make_its_table():
    heads = fairk.HeadCounts({"west": [3, 1, 0], "east": [0, 0, 1], "nobody": [0, 0, 0]})
    table = fairk.cluster(HOMES, 1, objective=fairk.WorstGroup(heads)).table(heads)
    assert table["group"].tolist() == ["west", "east", "nobody"] and "hosts" not in table
    assert table["mean"] == pytest.approx([3, 6, np.nan], nan_ok=True)
    assert fairk.compare(PLAN, PLAN, heads)["weight"].tolist() == [4, 1, 0]


@pytest.mark.parametrize(
    ("heads", "message"),
    [
        (fairk.HeadCounts([[1], [1]]), "2 rows"),
        (fairk.HeadCounts([[1], [1], [2]]), "point 'c' weighs 1"),
        (fairk.HeadCounts([[0], [0], [0], [1]])[:3], "no people"),
        (fairk.HeadCounts(pd.DataFrame({"all": 1}, list("cba"))), "another order"),
    ],
)
def test_head_counts_of_other_points_are_refused(heads, message):
    with pytest.raises(ValueError, match=message):
        fairk.assign(HOMES, ["a"], sample_weight=[1, 1, 1]).table(heads)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (PLAN.centers, "must be a Clustering"),
        (fairk.assign(HOMES[:2], ["a"]), "for 2 points"),
        (fairk.assign(HOMES[::-1], ["a"]), "another order"),
        (fairk.assign(HOMES.set_axis(list("axy")), ["a"]), "other ids"),
        (fairk.assign(HOMES, ["a"], metric="manhattan"), "measured in 'manhattan'"),
        (fairk.assign(HOMES, ["a"], sample_weight=[1, 2, 1]), "point 'b' weighs 2"),
    ],
)
def test_plans_for_other_points_are_refused(other, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fairk.compare(other, PLAN)


def test_rounding_is_no_change():
    change = fairk.compare(fairk.assign([[0.2]], [[0.1]]), fairk.assign([[0.2]], [[0.3]]))
    assert (change["nearer"], change["farther"], change["largest_loss"]) == (0, 0, 0)
