"""The gate for input: what it takes, what it refuses, and what it leaves untouched."""

import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from reference.definitions import lengths
from scipy import sparse
from scipy.spatial.distance import cdist

import fairk
from fairk._core.runtime.control import Run

X = np.random.default_rng(0).integers(1, 60, (90, 2)).astype(float)


def altered(value, array=X, dtype=float):
    array = array.astype(dtype)
    array[7, 1] = value
    return array


def unaligned(array):
    out = np.zeros(array.nbytes + 1, np.uint8)[1:].view(float).reshape(array.shape)
    out[:] = array
    return out


FORMS = {
    "list": X.tolist(),
    "int16": X.astype(np.int16),
    "float16": X.astype(np.float16),
    "float32": X.astype(np.float32),
    "longdouble": X.astype(np.longdouble),
    "big-endian": X.astype(">f8"),
    "object": X.astype(object),
    "fortran": np.asfortranarray(X),
    "reversed": X[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": np.broadcast_to(X, X.shape),
    "unaligned": unaligned(X),
    "unmasked": np.ma.array(X),
    "pandas": pd.DataFrame(X, columns=["a", "b"]),
    "nullable": pd.DataFrame(X).astype("Int64"),
    "polars": pl.DataFrame(X, schema=["a", "b"]),
}


@pytest.mark.parametrize("metric", ["euclidean", "angular", "great_circle", "precomputed"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_result(form, metric):
    expected, result = (fairk.greedy_capture(rows, 6, metric=metric) for rows in (X, FORMS[form]))
    assert np.array_equal(result.centers, expected.centers)
    assert np.array_equal(result.distances, expected.distances)
    assert np.array_equal(result.predict(FORMS[form]), expected.labels)
    assert np.array_equal(np.asarray(FORMS[form], dtype=float), X)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": altered(np.nan)}, "X has NaN in row 7"),
        ({"X": altered(-np.inf, dtype=np.float32)}, "X has an infinite.* row 7"),
        ({"X": altered(2e100)}, "X has a magnitude over 1e100 in row 7"),
        ({"X": np.ma.masked_invalid(altered(np.nan))}, "X has a masked value in row 7"),
        ({"X": altered("3", dtype=object)}, "X has text in row 7"),
        ({"X": [["1", "2"]]}, "X has text in row 0"),
        ({"X": altered(None, dtype=object)}, "X has a missing value.* row 7"),
        ({"X": pd.DataFrame(altered(np.nan)).astype("Int64")}, "X has .* row 7"),
        ({"X": altered(1j, dtype=complex)}, "X is complex.*row 7"),
        ({"X": sparse.csr_array(X)}, "X is sparse"),
        ({"X": X[:, 0]}, "1-d.*reshape"),
        ({"X": X[:0]}, "X has no rows"),
        ({"X": X[:, :0]}, "X has no columns"),
        ({"X": X[None]}, "X must be 2-d"),
        ({"X": list(np.ma.masked_invalid(altered(np.nan)))}, "X has a masked value in row 7"),
        ({"X": np.vstack([X * 1e-300, [1e99, 0]])}, "no scale suits both"),
        ({"X": None}, "X must be an array"),
        ({"X": [[1, 2], [3]]}, "different lengths, first at row 1"),
        ({"candidates": X[:, :1]}, "candidates has 1 columns, but X has 2"),
        ({"candidates": altered(np.nan)}, "candidates has NaN in row 7"),
        ({"centers": X[0]}, "centers is 1-d"),
        ({"centers": altered(np.inf)}, "centers has an infinite.* row 7"),
        ({"X": FORMS["pandas"], "centers": FORMS["pandas"][["b", "a"]]}, "column names of centers"),
        ({"X": FORMS["polars"], "candidates": FORMS["pandas"][["b", "a"]]}, "column names of candidates"),
        ({"sample_weight": X[1:, 0]}, "sample_weight has shape"),
        ({"sample_weight": altered(-1)[:, 1]}, "sample_weight is negative in row 7"),
        ({"sample_weight": altered(np.nan)[:, 1]}, "sample_weight is NaN in row 7"),
        ({"sample_weight": 0 * X[:, 0]}, "all zero"),
        ({"metric": "cosine"}, "angular"),
        ({"metric": cdist}, "metric must be one of"),
        ({"risk": "none"}, "risk must be a number"),
        ({"X": X[:, :1], "centers": [0.5, 7]}, r"np\.reshape\(centers, \(-1, 1\)\)"),
        ({"X": pd.DataFrame(X, range(100, 190)), "centers": [105]}, r"X\.loc\[centers\]"),
        ({"metric": "hamming"}, "metric must be one of"),
        ({"metric": "angular", "X": X * (np.arange(90) != 7)[:, None]}, "X is all zero in row 7"),
        ({"metric": "great_circle", "X": altered(120)[:, ::-1]}, "latitude 120 in row 7.*swapped"),
        ({"metric": "haversine"}, "wrong unit"),
        ({"metric": "great_circle", "X": np.ones((4, 3))}, "takes two"),
        ({"metric": "precomputed", "X": altered(np.nan)}, "X has NaN in row 7"),
        ({"metric": "precomputed", "X": altered(-1)}, "negative distance in row 7"),
        ({"metric": "precomputed", "centers": [2]}, "centers.* from 0 to 1"),
        ({"metric": "precomputed", "centers": [True, False]}, "not booleans"),
        ({"metric": "precomputed"}, "centers.* 1-d list of indices"),
        ({"metric": "precomputed", "candidates": X}, "columns of X"),
        ({"X": fairk.Instance(X), "sample_weight": X[:, 0]}, "its own sample_weight"),
        ({"X": fairk.Instance(X), "metric": "l1"}, "its own metric"),
        ({"labels": [0] * 89}, "labels has 89 entries"),
        ({"labels": [0] * 7 + [3] * 83}, "labels has 3 in row 7"),
        ({"workers": 0}, "workers must be"),
        *(({"k": k}, "k must be a whole number") for k in (0, -1, 2.5, np.nan, np.inf, True, "3", None)),
    ],
)
def test_refusals_name_the_cause(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fairk.audit(**{"X": X, "centers": X[:3], "k": 3, **arguments})


@pytest.mark.parametrize(
    ("metric", "name"), [("l2", "euclidean"), ("l1", "manhattan"), ("infinity", "chebyshev")]
)
def test_distances_have_the_bits_of_a_plain_sum(metric, name, instruction_set):
    rows = np.random.default_rng(0).normal(size=(100, 37))
    assert np.array_equal(
        fairk.Instance(rows, metric=metric)._data.table(rows[:9], Run()), lengths(rows[:9], rows, name)
    )


def test_distances_on_the_globe():
    pole_and_equator = np.array([[90, 0], [0, 10]])
    for metric, rows, radius in [
        ("great_circle", pole_and_equator, 6371.0088),
        ("haversine", np.radians(pole_and_equator), 1),
    ]:
        assert fairk.greedy_capture(rows, 1, metric=metric).cost.center == pytest.approx(radius * np.pi / 2)


def test_instance_owns_its_copy_and_pickles():
    rows, weights = X.astype(np.float32), X[:, 0].copy()
    instance = fairk.Instance(rows, sample_weight=weights)
    expected = fairk.greedy_capture(instance, 5)
    rows[:], weights[:] = 0, 0
    copy = pickle.loads(pickle.dumps(instance))
    assert copy.points.dtype == np.float32
    assert not copy.points.flags.writeable
    assert fairk.greedy_capture(copy, 5).cost == expected.cost


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_matrix_is_read_in_place(dtype, tmp_path):
    np.save(tmp_path / "matrix.npy", cdist(X, X).astype(dtype))
    mapped = np.load(tmp_path / "matrix.npy", mmap_mode="r")
    assert np.shares_memory(fairk.Instance(mapped, metric="precomputed").points, mapped)


def test_a_centre_moves_onto_a_point_only_within_rounding_and_if_it_is_no_candidate():
    rows, near = np.array([[0.0], [0.0], [10.0], [10.0]]), np.array([[0], [10 + 5e-12]])
    assert fairk.audit_core(rows, near, 2).alpha == 1
    assert fairk.audit_core(rows, [[0], [10 + 2e-11]], 2).alpha == np.inf
    assert fairk.audit_core(rows, np.float32([[0], [10 + 5e-5]]), 2).alpha == 1
    assert fairk.audit_core(rows, near, 2, candidates=np.vstack([rows, near])).alpha == np.inf
    assert fairk.greedy_capture(rows, 2, fixed=near).centers.tolist() == [[0], [10]]


def test_the_package_states_its_version():
    assert re.match(r"\d+\.\d+\.\d+", fairk.__version__)


def test_what_an_instance_shows():
    instance = fairk.Instance(X, candidates=X[:3], metric="l1")
    assert repr(instance) == "Instance(90 points, 3 candidates, metric='manhattan')"
    assert np.array_equal(instance.candidates, X[:3])
    with pytest.raises(ValueError, match="list of ids, but has shape"):
        instance.locate(np.ones((2, 2)))


def test_predict_takes_an_instance_of_the_same_metric():
    instance = fairk.Instance(X)
    result = fairk.greedy_capture(instance, 4)
    assert np.array_equal(result.predict(instance), result.labels)
    with pytest.raises(ValueError, match="X has metric 'manhattan'"):
        result.predict(fairk.Instance(X, metric="l1"))


def test_a_bad_flag_or_seed_is_named():
    with pytest.raises(TypeError, match="as_given must be True or False"):
        fairk.Instance(X, as_given="yes")
    with pytest.raises(ValueError, match="rng must be a seed"):
        fairk.cluster(X, 2, rng=-1)


def test_the_calls_for_plain_points_take_only_such_an_instance():
    assert fairk.sigma(fairk.Instance(X)) == fairk.sigma(X)
    assert fairk.find_k(fairk.Instance(X)).k == fairk.find_k(X).k
    with pytest.raises(ValueError, match="unweighted"):
        fairk.sigma(fairk.Instance(X, sample_weight=X[:, 0]))
    for call in (fairk.sigma, fairk.find_k):
        with pytest.raises(ValueError, match="'manhattan'"):
            call(fairk.Instance(X, metric="l1"))


def test_reweighted_data_shares_its_points():
    data = fairk.Instance(X)._data
    other = data.reweighted(X[:, 0].copy())
    assert np.shares_memory(other.points, data.points) and np.array_equal(other.weights, X[:, 0])
