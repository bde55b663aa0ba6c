"""A reading that is probably wrong is refused, its cures work, and `as_given` turns the guess off."""

import io
import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from reference.instances import stored
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import cosine_similarity, rbf_kernel
from sklearn.neighbors import kneighbors_graph

import fairk
from fairk import Instance
from fairk._core.runtime.control import Run
from fairk.estimators import FairKMeans, FairKMedoids, GreedyCapture

X = np.random.default_rng(0).random((12, 3))
MATRIX, INF = cdist(X, X), np.inf
UPPER = np.triu(np.ones((12, 12), bool))
FRAME = pd.DataFrame(MATRIX, index=range(101, 113), columns=range(101, 113))


def dense(instance):
    return instance._data.table(np.arange(instance.n_candidates), Run()).T


def refusal(call, *arguments, **keywords):
    with pytest.raises(ValueError) as caught:
        call(*arguments, **keywords)
    return str(caught.value)


def through_csv(frame, library=pd):
    return library.read_csv(io.StringIO(frame.to_csv()))


def filled_with_0(matrix):
    """A sparse frame of the entries that are not NaN. `from_spmatrix`'s fill value depends on the version."""
    columns = [pd.arrays.SparseArray(column) for column in matrix.T]
    for column in columns:
        column.fill_value = 0.0
    return pd.DataFrame(dict(enumerate(columns)))


MISREAD = {
    "cosines": (cosine_similarity(X), "similarities"),
    "three cosines": (cosine_similarity(X[:3]), "similarities"),
    "a kernel": (rbf_kernel(X).astype(np.float32), "similarities"),
    "inner products": (X @ X.T, "similarities"),
    "sparse cosines": (stored(cosine_similarity(X), MATRIX < 0.6), "similarities"),
    "a masked diagonal": (np.where(np.eye(12), INF, MATRIX), "diagonal masked"),
    "upper half": (np.triu(MATRIX), "triangle of X is all zero"),
    "lower half": (np.tril(MATRIX + 1), "triangle of X is all zero"),
    "unreachable half": (np.where(UPPER, MATRIX, INF), "triangle of X is all unreachable"),
    "sparse half": (stored(MATRIX, UPPER), "triangle of X is empty"),
    "two neighbours": (kneighbors_graph(X, 2, mode="distance"), "nothing on its diagonal"),
    "connectivity": (kneighbors_graph(X, 3, include_self=True), 'mode="distance"'),
    "csv": (through_csv(FRAME), "'Unnamed: 0'"),
    "polars csv": (through_csv(FRAME, pl), "column ''"),
    "named index": (through_csv(FRAME.rename_axis("tract")), "'tract'"),
    "pivoted": (through_csv(FRAME.iloc[:, :4].rename_axis("from_id")), "'from_id'"),
    "sparse frame": (filled_with_0(np.where(MATRIX < 0.6, MATRIX, np.nan)), "to_coo"),
    "long table": (pd.DataFrame(MATRIX[:, :3], columns=["Source", "Target", "Mill"]), "long table"),
    "spaces": (pd.DataFrame(MATRIX[:, :2], columns=["Mill", "Mill "]), "differ only in spaces"),
}


@pytest.mark.parametrize(("matrix", "message"), MISREAD.values(), ids=MISREAD)
def test_a_misread_matrix_is_refused_unless_it_is_as_given(matrix, message):
    assert message in refusal(fairk.cluster, matrix, 2, metric="precomputed")
    assert message in refusal(fairk.audit, matrix, [0], 2, metric="precomputed")
    assert message in refusal(GreedyCapture(2, metric="precomputed").fit, matrix)
    instance = Instance(matrix, metric="precomputed", as_given=True)
    assert (instance.n_points, instance.n_candidates) == matrix.shape
    result = fairk.greedy_capture(instance, 2)
    assert np.array_equal(result.predict(matrix), result.labels)


@pytest.mark.parametrize("half", ["upper half", "lower half", "unreachable half", "sparse half"])
def test_the_cure_for_half_a_matrix(half):
    names = {"X": MISREAD[half][0], "np": np}
    cure = re.search("symmetric matrix, (.*); if it", refusal(Instance, names["X"], metric="precomputed"))[1]
    exec(cure.replace("pass ", "X = ").removeprefix("set "), names)
    assert np.array_equal(dense(Instance(names["X"], metric="precomputed")), MATRIX + (half == "lower half"))


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csr_matrix])
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok"])
def test_the_cure_for_a_missing_diagonal(kind, form):
    names = {"X": kind(MATRIX).asformat(form)}
    exec(re.search("zeros with (.*); if they", refusal(Instance, names["X"], metric="precomputed"))[1], names)
    assert np.array_equal(dense(Instance(names["X"], metric="precomputed")), MATRIX)


def test_the_cures_for_frames():
    assert np.allclose(
        Instance(through_csv(FRAME).set_index("Unnamed: 0"), metric="precomputed").points, MATRIX
    )
    cured = Instance(MISREAD["sparse frame"][0].sparse.to_coo(), metric="precomputed")
    assert np.array_equal(dense(cured), np.where(MATRIX < 0.6, MATRIX, INF))


@pytest.mark.parametrize(
    "matrix",
    [
        np.zeros((3, 3)),
        np.ones((6, 6)),
        MATRIX + 1,
        [[9, 2], [3, 7]],
        [[0, 1, INF], [INF, 0, INF], [INF, INF, 0]],
        stored(MATRIX, (MATRIX < 0.6) & (np.arange(12) > 0)),
        pd.DataFrame(MATRIX[:, :3], columns=["Source Street", "Target Field", "Mill"]),
        pd.DataFrame(MATRIX[:, :3], columns=["From_Farm", "To_Harbour", "index"]),
        pd.DataFrame(MATRIX[:2, :3], columns=list("abc")),
    ],
)
def test_real_matrices_are_not_refused(matrix):
    assert Instance(matrix, metric="precomputed").n_points == np.shape(matrix)[0]


FEATURES = pd.DataFrame(X, index=np.arange(12)[::-1] ** 2, columns=list("abc"))
WITH_INDEX = {
    "csv": through_csv(FEATURES),
    "polars csv": through_csv(FEATURES, pl),
    "arrow": pa.table(FEATURES),
    "named in arrow": pa.table(FEATURES.rename_axis("tract")),
    "through arrow": pl.from_arrow(pa.table(FEATURES)),
    "reset": FEATURES.reset_index(),
    "row index": pl.from_pandas(FEATURES).with_row_index(),
}


@pytest.mark.parametrize("table", WITH_INDEX.values(), ids=WITH_INDEX)
def test_an_index_is_no_feature_or_group(table):
    wide = np.c_[X, X[:, 0]]
    for call in (
        Instance,
        fairk.find_k,
        fairk.sigma,
        fairk.HeadCounts,
        FairKMeans(2).fit,
        FairKMedoids(2).fit,
        lambda table: Instance(wide, candidates=table),
        lambda table: fairk.assign(wide, table),
        lambda table: fairk.audit_balance([0, 1] * 6, table),
        fairk.cluster(wide, 2).predict,
    ):
        assert "seems to hold its row labels" in refusal(call, table)
    assert Instance(table, as_given=True).points.shape == (12, 4)


@pytest.mark.parametrize(
    "call",
    [
        lambda **given: Instance.from_pairs(["a", "a "], ["x", "x"], [1, 2], **given),
        lambda **given: Instance.from_pairs(["a", "b"], [" b", " a"], [1, 2], **given),
        lambda **given: Instance.from_pairs(["a"], ["x"], [1], sample_weight={"a": 1, "a\t": 2}, **given),
        lambda **given: Instance(pd.DataFrame(X[:2], ["a", " a"]), **given),
        lambda **given: Instance(X, candidates=pd.DataFrame(X[:3], ["a", " a", 7]), **given),
    ],
)
def test_ids_that_differ_only_in_spaces(call):
    assert "differ only in spaces" in refusal(call)
    assert call(as_given=True).n_points >= 2


def test_spaces_that_make_no_twins_are_kept():
    assert Instance.from_pairs(["a ", "b "], ["x", "x"], [1, 2]).point_ids.tolist() == ["a ", "b "]


def pairs(ids, mask, **keywords):
    rows, columns = np.nonzero(mask)
    ids = np.array(ids)
    return Instance.from_pairs(ids[rows], ids[columns], MATRIX[rows, columns], **keywords)


NAMES, NUMBERS, APART = list("abcdefghijkl"), list(range(1, 13)), ~np.eye(12, dtype=bool)


@pytest.mark.parametrize("ids", [NAMES, NUMBERS])
def test_a_place_is_at_no_distance_from_itself(ids):
    assert np.array_equal(dense(pairs(ids, APART)), MATRIX)
    assert np.array_equal(dense(pairs(ids, APART, as_given=True)), np.where(APART, MATRIX, INF))
    people = dict.fromkeys(ids, 1) | {ids[7]: 209}
    assert fairk.cluster(pairs(ids, APART, sample_weight=people), 1).center_ids.tolist() == [ids[7]]
    remote = people | {ids[-1] * 2: 1}
    assert np.array_equal(dense(pairs(ids, APART, sample_weight=remote))[:12], MATRIX)
    one_listed = APART | (np.arange(12) == 0)
    assert np.array_equal(dense(pairs(ids, one_listed)), np.where(one_listed, MATRIX, INF))


def test_a_missing_distance_to_itself_is_none():
    town = Instance.from_pairs(list("aabb"), list("abab"), [None, 2, 3, np.nan])
    assert dense(town).tolist() == [[0, 2], [3, 0]]


def test_sites_among_the_places():
    to_sites = APART & (np.arange(12) < 4)
    assert np.array_equal(dense(pairs(NAMES, to_sites)), MATRIX[:, :4])
    assert "add a row of distance 0" in refusal(pairs, NUMBERS, to_sites)
    assert dense(Instance.from_pairs([1, 2, 3], [2, 9, 9], [5, 6, 7], as_given=True))[1, 0] == INF
    assert dense(Instance.from_pairs([1, 2, 3, 4], [2, 9, 9, 9], [5, 6, 7, 8]))[1, 0] == INF


@pytest.mark.parametrize("ids", [NAMES, NUMBERS, NAMES[::-1]])
@pytest.mark.parametrize("listed", [UPPER, UPPER & APART, ~UPPER, ~UPPER & (MATRIX < 0.8)])
def test_each_pair_once(ids, listed):
    assert "symmetric=True" in refusal(pairs, ids, listed)
    both = pairs(ids, listed, symmetric=True, sample_weight=dict.fromkeys(ids, 1))
    assert np.array_equal(dense(both), np.where(listed | listed.T | ~APART, MATRIX, INF))
    assert np.isfinite(dense(pairs(ids, listed, as_given=True))).sum() == listed.sum()


def test_symmetric_pairs():
    assert "symmetric=True" in refusal(Instance.from_pairs, [1, 1, 2], [2, 3, 3], [5, 6, 7])
    assert "symmetric=True" in refusal(Instance.from_pairs, list("aabb"), list("abab"), [0, 5, None, 0])
    assert np.array_equal(dense(pairs(NAMES, MATRIX < INF, symmetric=True)), MATRIX)
    bare = Instance.from_pairs(["b"], ["a"], [5], symmetric=True, as_given=True)
    assert dense(bare).tolist() == [[INF, 5], [5, INF]] and bare.candidate_ids.tolist() == ["a", "b"]
    assert "is 6.0, and 5.0 back" in refusal(
        Instance.from_pairs, list("ab"), list("ba"), [5, 6], symmetric=True
    )
    with pytest.raises(TypeError, match="different types"):
        Instance.from_pairs(["a"], [1], [5], symmetric=True)


def test_a_table_of_similarities():
    table = list("aabb"), list("abab"), [1, 0.2, 0.2, 1]
    assert "1 - distances" in refusal(Instance.from_pairs, *table)
    assert Instance.from_pairs(*table, as_given=True).points[0, 0] == 1


@pytest.mark.parametrize("size", [5, 6, 12])
def test_distances_with_their_columns_reversed_are_no_similarities(size):
    line = np.arange(size)
    assert Instance(np.abs(line[:, None] - line[::-1]), metric="precomputed").n_points == size


def test_real_names_are_no_index():
    counts = [[5, 9], [7, 3], [8, 1]]
    assert Instance(pd.DataFrame(counts, columns=["Reno NV", "Boise ID"]), metric="precomputed").n_points == 3
    for names in (["level_1", "level_2"], ["income", "index"]):
        assert Instance(pd.DataFrame(counts, columns=names)).n_points == 3


@pytest.mark.parametrize("ends", [("from_zip", "to_zip"), ("origin_stop_id", "dest_stop_id")])
def test_names_that_end_alike_mark_a_long_table(ends):
    table = pd.DataFrame([[1, 7, 5], [1, 8, 6], [2, 7, 4]], columns=[*ends, "miles"])
    assert f"X[{ends[0]!r}], X[{ends[1]!r}], X['miles']" in refusal(Instance, table, metric="precomputed")


@pytest.mark.parametrize("gap", [0, INF, np.nan])
@pytest.mark.parametrize(
    "container", [np.ndarray.tolist, pl.DataFrame, lambda half: pd.DataFrame(half, columns=NAMES)]
)
def test_the_cure_for_half_a_matrix_in_any_container(container, gap):
    half = container(np.where(UPPER, MATRIX, gap))
    cure = re.search("symmetric matrix, pass ([^;]*)", refusal(Instance, half, metric="precomputed"))[1]
    assert np.array_equal(dense(Instance(eval(cure, {"X": half, "np": np}), metric="precomputed")), MATRIX)


def test_numbered_sites_among_the_places_are_not_left_unreachable_from_themselves():
    two_sites = APART & (np.arange(12) < 2)
    assert "add a row of distance 0" in refusal(pairs, NUMBERS, two_sites)
    origins, destinations = np.array([1, 2, 3, 4, 5]), np.array([2, 1, 1, 2, 2])
    codes = 10000 + origins, 10000 + destinations, [5, 5, 6, 7, 8]
    assert "add a row of distance 0" in refusal(Instance.from_pairs, *codes)
    assert dense(Instance.from_pairs(origins, destinations, codes[2]))[0, 0] == INF


@pytest.mark.parametrize("dtype", [object, "string[python]", "string[pyarrow]", "category"])
def test_spaces_are_found_in_any_index(dtype):
    assert "only in spaces" in refusal(Instance, pd.DataFrame(X[:3], pd.Index(["a", None, "a "], dtype)))
    assert "only in spaces" in refusal(Instance, pd.DataFrame(X[:2], pd.Index(["a", "a "], dtype)))
    assert Instance(pd.DataFrame(X[:2], pd.Index(["a", "b"], dtype))).n_points == 2


def test_predict_refuses_a_centre_s_id_with_spaces():
    result = fairk.cluster(Instance.from_pairs(list("aabb"), list("xyxy"), [1, 2, 3, 1]), 2)
    table = ["c", "c"], ["x ", "y"], [1, 5]
    assert "differ only in spaces" in refusal(result.predict, Instance.from_pairs(*table))
    assert result.center_ids[result.predict(Instance.from_pairs(*table, as_given=True))].tolist() == ["y"]


def test_dates_in_a_frame_of_one_struct():
    frame = pl.DataFrame({"size": [1, 2], "day": pl.Series([1, 2], dtype=pl.Date)}).select(
        pl.struct(pl.all())
    )
    for call in (Instance, FairKMeans(1).fit):
        with pytest.raises(TypeError, match="its column 'day' is Date"):
            call(frame)


def test_points_and_sites_that_are_both_counted_from_0_are_not_the_same_places():
    nearest = Instance.from_pairs(range(6), [0, 0, 1, 1, 2, 2], [1, 2, 3, 4, 5, 6])
    assert dense(nearest).min(axis=1).tolist() == [1, 2, 3, 4, 5, 6]
