"""One value for each candidate goes by id wherever fairk chose the candidates' order."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fairk
from fairk import Load
from fairk._input.by_id import for_each_candidate

SITES = pd.DataFrame({"id": ["Site_2", "Site_11"], "seats": [1, 2]})


def town(ids):
    return fairk.Instance.from_pairs(list("aabbcc"), list(ids) * 3, [1, 2] * 3)


@pytest.mark.parametrize("seats", [SITES.seats, [1, 2], np.array([1, 2]), pl.Series([1, 2])])
@pytest.mark.parametrize("ids", [SITES.id, [2, 1]])
def test_a_column_without_ids_is_refused(seats, ids):
    with pytest.raises(ValueError, match=r"fairk chose the order.*dict\(zip\(ids, upper\)\)"):
        fairk.balanced_cluster(town(ids), 2, bounds=Load(upper=seats))
    with pytest.raises(ValueError, match="fairk chose the order"):
        for_each_candidate(town(ids)._data, seats, "costs")


def test_row_numbers_that_happen_to_cover_the_ids_are_not_ids():
    with pytest.raises(ValueError, match="fairk chose the order"):
        fairk.balanced_cluster(town([1, 2]), 2, bounds=Load(upper=pd.Series([1, 2, 3])))


@pytest.mark.parametrize("form", [dict, pd.Series, lambda seats: pd.Series(seats | {"closed": 9})])
@pytest.mark.parametrize("ids", [SITES.id.tolist(), [1, 0]])
def test_a_mapping_or_series_goes_by_id(form, ids):
    seats = dict(zip(ids, [1, 2], strict=True))
    table = fairk.balanced_cluster(town(ids), 2, bounds=Load(upper=form(seats))).table()
    assert dict(zip(table["id"], table["weight"], strict=True)) == seats
    assert for_each_candidate(town(ids)._data, form(seats), "costs") == [2, 1]
    assigned = fairk.balanced_assign(town(ids), town(ids).locate(ids[::-1]), bounds=Load(upper=form(seats)))
    assert assigned.table()["weight"].tolist() == [2, 1]


def test_sorted_labels_take_their_loads_by_id():
    labels = ["Site_2", "Site_11", "Site_11"]
    with pytest.raises(ValueError, match="fairk chose the order of the labels"):
        fairk.audit_balance(labels, bounds=Load(upper=SITES.seats))
    assert fairk.audit_balance(labels, bounds=Load(upper=SITES.set_index("id").seats))
    assert fairk.audit_balance([5, 7, 7], bounds=Load(upper=pd.Series({7: 2, 5: 1})))


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ({"mill": 1}, "no value for the candidate 'quay'"),
        ([1, None], "no value for the candidate 'quay'"),
        ({"mill": 1, "key": 2}, "'key', which is no candidate's id"),
        ([1, 2, 3], "has 3 values, and must have one for each candidate"),
        (pd.Series({"quay": 1, "mill": 2}), r"pass costs\.to_dict\(\)"),
        (np.ones((2, 1)), "one value per candidate, but has shape"),
        ("ab", "must be a column"),
    ],
)
def test_where_the_user_chose_the_order(costs, message):
    data = fairk.Instance(pd.DataFrame({"mill": [1], "quay": [2]}), metric="precomputed")._data
    assert for_each_candidate(data, pl.Series(["x", "y"]), "costs") == ["x", "y"]
    assert for_each_candidate(data, pd.Series({"mill": 5, "quay": 6}), "costs") == [5, 6]
    with pytest.raises((TypeError, ValueError), match=message):
        for_each_candidate(data, costs, "costs")


def test_a_repeated_id_is_refused():
    with pytest.raises(ValueError, match="'Site_2' more than once"):
        for_each_candidate(town(SITES.id)._data, pd.Series([1, 2, 3], [*SITES.id, "Site_2"]), "costs")


def test_loads_of_the_wrong_shape_or_order():
    assert Load(upper=np.array(3)) == Load(upper=3)
    with pytest.raises(ValueError, match=r"shape \(2, 2\)"):
        Load(upper=np.ones((2, 2)))
    with pytest.raises(ValueError, match="lower, 2, is over upper, 1, for candidate 'Site_2'"):
        fairk.balanced_cluster(town(SITES.id), 2, bounds=Load({"Site_2": 2}, {"Site_2": 1}))
