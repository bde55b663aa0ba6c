"""Results are frozen, pickle, and print in plain words."""

import dataclasses
import pickle

import numpy as np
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
    assert "2 points, 50% of the weight. Its typical distance is 99 now, and would be 0 there" in str(
        REPORT.core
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
