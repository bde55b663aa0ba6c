"""Results are frozen, pickle, and print in plain words."""

import dataclasses
import pickle
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import fairk

X = [[0], [1], [100], [101]]
REPORT = fairk.audit(X, [[0], [1]], 2)


@pytest.mark.parametrize(
    "result", [fairk.greedy_capture(X, 2), REPORT, REPORT.core, REPORT.jr, REPORT.individual, REPORT.cost]
)
def test_frozen_and_picklable(result):
    copy = pickle.loads(pickle.dumps(result))
    assert repr(copy) == str(result)
    for name, value in vars(copy).items():
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(copy, name, None)
        assert not isinstance(value, np.ndarray) or not value.flags.writeable


@pytest.mark.parametrize("report", [REPORT, REPORT.core, REPORT.individual])
def test_only_jr_has_a_truth_value(report):
    with pytest.raises(TypeError, match="neither true nor false"):
        bool(report)


def test_the_report_gives_the_share_and_the_distances():
    assert str(REPORT.core).splitlines()[0] == (
        "50% of the points would each be at least 100 times nearer to a centre on site 2 at (100). "
        "Their typical distance is 99 now, and would be 0 there."
    )


def test_fixed_centres_come_first_and_weightless_points_cost_nothing():
    result = fairk.greedy_capture([*X, [500]], 2, fixed=[[-2]], sample_weight=[1, 1, 2, 2, 0])
    assert result.centers.tolist() == [[-2], [100]]
    assert result.center_indices.tolist() == [5, 2]
    assert result.labels.tolist() == [0, 0, 1, 1, 1]
    assert (result.cost.means, result.cost.median, result.cost.center) == (15, 7, 3)
    assert result.predict([[49], [50]]).tolist() == [0, 1]


def test_a_matrix_without_point_distances_has_no_individual_factor():
    assert fairk.audit(np.ones((3, 3)), [0], 2, metric="precomputed").individual is None
    with pytest.raises(ValueError, match="square with a zero diagonal"):
        fairk.audit_individual(np.ones((3, 2)), [0], 2, metric="precomputed")


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("greedy_capture", [2]),
        ("audit", [[[0, 0]], 2]),
        ("cluster", [2]),
        ("find_k", []),
        ("check_nlsc", []),
        ("check_nice", [[0, 1] * 10]),
        ("tight_subset", [5]),
        ("tight_partition", [2]),
        ("balanced_cluster", [2, [0, 1] * 10]),
        ("balanced_assign", [[[0, 0], [1, 1]], [0, 1] * 10]),
    ],
)
def test_progress_draws_a_bar(name, arguments, capsys):
    getattr(fairk, name)(np.random.default_rng(0).normal(size=(20, 2)), *arguments, progress=True)
    assert "100%" in capsys.readouterr().err


def test_mappings_are_frozen_and_hashable():
    with pytest.raises(TypeError, match="frozen"):
        fairk.cluster(X, 2).verified["jr"] = False
    assert len({fairk.Load(upper={"a": 1, "b": 2}), fairk.Load(upper={"b": 2, "a": 1})}) == 1


def test_a_proved_optimum_says_so():
    assert "proved optimal" in str(fairk.cluster(X, 2, exact=True))


def test_an_audit_says_when_it_leaves_the_shortfall_out():
    report = fairk.audit(X, [[0]], 1001)
    assert report.proportional is None
    assert "shortfall was not audited" in str(report)


SITES = pd.DataFrame({"x": [0.5, 100.5]}, ["<b>mill</b>", "$quay$ & co"])
HOMES = pd.DataFrame({"x": [0, 1, 100, 101]}, list("abcd"))


@pytest.mark.parametrize(
    "result",
    [
        fairk.cluster(HOMES, 2, candidates=SITES),
        fairk.cluster(HOMES, 3, fixed=SITES, medoids=True),
        fairk.cluster(HOMES, 3, fixed=SITES),
        fairk.cluster(X, 2, medoids=True),
    ],
)
def test_centres_keep_their_ids_in_an_audit(result):
    ids, busiest = result._center_names.tolist(), str(result).splitlines()[2]
    assert str(fairk.audit(X, result.centers, result.k)).splitlines()[-1] == busiest
    centers = pickle.loads(pickle.dumps(result.centers))
    assert fairk.audit(HOMES, centers[::-1], 2).center_ids.tolist() == ids[::-1]
    assert fairk.audit(HOMES, np.vstack([[[7]], centers]), 2).center_ids.tolist() == [None, *ids]
    assert fairk.audit(X, centers + 0.25, 2).center_ids is None


def cells(result):
    page = ElementTree.fromstring(result._repr_html_())
    assert {each.tag for each in page.iter()} <= {"div", "table", "thead", "tr", "th", "td", "p"}
    return [[cell.text for cell in row] for row in page.iter("tr")]


def test_notebooks_show_ids_and_labels_as_text():
    result = fairk.cluster(HOMES, 2, candidates=SITES, fixed=SITES[:1], sample_weight=[1, 1, 3, 3])
    assert cells(result)[-2:] == [
        ["$quay$ & co (new)", "6", "75%", "0.5", "0.5"],
        ["<b>mill</b>", "2", "25%", "0.5", "0.5"],
    ]
    assert cells(fairk.audit(HOMES, result.centers, 2))[-2][0] == "<b>mill</b>"
    assert "<b>mill</b>" in cells(fairk.audit_core(HOMES, SITES[1:], 2, candidates=SITES))[0][0]
    balance = fairk.audit_balance(["<i>", "<i>", "b", "b"], ["<u>", "<u>", "<u>", "v"])
    assert cells(balance)[-3:-1] == [["cluster", "load", "group <u>", "group v"], ["<i>", "2", "2", "0"]]


def test_a_notebook_s_table_is_small():
    rows = np.random.default_rng(0).normal(size=(40, 2))
    result = fairk.assign(rows, rows)
    assert len(cells(result)) < 15 and "10 of 40 rows" in result._repr_html_()
    assert cells(fairk.find_k(rows))[-1] == ["0", "40", "convex"]


@pytest.mark.parametrize(
    ("weights", "first", "busiest", "who"),
    [
        (None, "for 4 points", "serves 4 points", "of the points"),
        ([3, 0.5, 1, 0], "for 4.5 people at", "serves 4.5 people", "of the people"),
        ([0.25] * 4, "for a weight of 1 at", "serves a weight of 1 ", "of the weighted points"),
    ],
)
def test_only_head_counts_are_called_people(weights, first, busiest, who):
    report = str(fairk.assign(X, [[50]], sample_weight=weights))
    audit = str(fairk.audit(X, [[50]], 2, sample_weight=weights))
    balance = str(fairk.audit_balance([0, 0, 1, 1], list("aabb"), sample_weight=weights))
    assert first in report and busiest in report and who in audit
    assert ("people" in report + audit + balance) == ("people" in who)


def test_a_bound_is_never_rounded_past_its_proof():
    result = dataclasses.replace(fairk.assign(X, [[50]]), assignment_bound=43.479)
    assert "costs under 43.47." in str(result)
