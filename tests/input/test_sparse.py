"""SciPy's sparse matrices at the gate, and `Data`'s methods on them."""

import pickle
import re

import numpy as np
import pytest
from hypothesis import given, settings
from reference.instances import both_forms, seeds, stored
from scipy import sparse

import fairk
from fairk._core.runtime.control import Run
from fairk._input.matrices import finite_rows
from fairk.estimators import FairKMedoids, GreedyCapture

INF = np.inf
MATRIX = np.array(
    [[0, 3, INF, INF], [INF, INF, INF, INF], [1, 0, 0, INF], [INF, 1, 2, INF], [5, INF, 0, INF]]
)


def read(X):
    """The matrix that fairk takes X for."""
    data = fairk.Instance(X, metric="precomputed")._data
    return data.table(np.arange(data.n_candidates), Run()).T


def refusal(X):
    with pytest.raises((ValueError, TypeError)) as caught:
        read(X)
    assert "toarray" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("kind", [sparse.coo_array, sparse.coo_matrix])
@pytest.mark.parametrize("form", ["coo", "csr", "csc", "lil", "dok"])
@pytest.mark.parametrize("dtype", ["f8", "f4", "g", "i8", "u1"])
def test_formats_and_types(kind, form, dtype):
    assert np.array_equal(read(kind(stored(MATRIX).astype(dtype)).asformat(form)), MATRIX)


@pytest.mark.parametrize("form", ["csr", "csc"])
@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_unsorted_strided_and_read_only_parts_are_left_alone(form, index_type):
    X = stored(MATRIX).asformat(form)
    order = np.lexsort((-X.indices, np.repeat(np.arange(len(X.indptr) - 1), np.diff(X.indptr))))
    X.data, X.indices = X.data[order].repeat(2)[::2], X.indices[order].astype(index_type)
    X.indptr = X.indptr.astype(index_type)
    parts = X.data, X.indices, X.indptr
    for part in parts:
        part.flags.writeable = False
    assert X.has_canonical_format  # SciPy's flag is now stale
    assert np.array_equal(read(X), MATRIX)
    assert all(now is before for now, before in zip((X.data, X.indices, X.indptr), parts, strict=True))


def test_a_sorted_matrix_is_read_in_place_and_pickles():
    X = stored(MATRIX).tocsr()
    instance = fairk.Instance(X, metric="precomputed")
    assert np.shares_memory(instance.points.data, X.data) and not instance.points.data.flags.writeable
    assert X.data.flags.writeable
    assert np.array_equal(read(pickle.loads(pickle.dumps(instance)).points), MATRIX)


def test_nothing_stored():
    X = sparse.csr_array((3, 2))
    result = fairk.cluster(X, 2, metric="precomputed")
    assert list(result.labels) == [-1] * 3
    assert fairk.audit(X, result.centers, 2, metric="precomputed").jr


@pytest.mark.parametrize(
    "X",
    [
        sparse.coo_array(([1.0, 4, 2], ([0, 2, 2], [1, 1, 1])), (3, 2)),
        sparse.csr_array(([1.0, 4, 2], [1, 1, 1], [0, 1, 1, 3]), (3, 2)),
        sparse.csc_array(([4.0, 1, 2], [2, 0, 2], [0, 0, 3]), (3, 2)),
    ],
)
def test_a_pair_stored_twice_is_refused(X):
    assert re.search(r"row 2, column 1.*X\.sum_duplicates\(\)", refusal(X))
    assert X.nnz == 3
    X.sum_duplicates()
    assert np.array_equal(read(X), [[INF, 1], [INF, INF], [INF, 6]])


@pytest.mark.parametrize("convert", [lambda X: X.tobsr((1, 2)), lambda X: X.todia()])
def test_zeros_that_may_be_padding_are_refused(convert):
    names = {"X": convert(stored(MATRIX + 1))}
    exec(re.search(r"C = .*?zeros\(\)", refusal(names["X"]))[0], names)
    assert np.array_equal(read(names["C"]), MATRIX + 1)
    full = np.arange(1.0, 9).reshape(2, 4)
    assert np.array_equal(read(convert(stored(full))), full)


def test_bad_entries_name_their_row_and_cure():
    X = stored(MATRIX).tocsr()
    X.data[5] = np.nan
    assert "NaN in row 3" in refusal(X)
    X.data[5] = -1
    message = refusal(X)
    assert "negative distance in row 3: -1" in message
    exec(re.search(r"set (X\.data = .*)", message)[1], {"X": X, "np": np})
    assert read(X)[3, 1] == 0 and X.nnz == stored(MATRIX).nnz


def test_other_refusals():
    assert "real numbers" in refusal(stored(MATRIX).astype(complex))
    assert "2-d" in refusal(sparse.coo_array([1.0, 2]))
    assert "no rows" in refusal(sparse.csr_array((0, 2)))
    assert "no columns" in refusal(sparse.csr_array((2, 0)))
    assert "at most" in refusal(sparse.coo_array((2, 2**31)))
    assert "not SciPy's" in refusal(type("Foreign", (), {"todense": None})())
    broken = stored(MATRIX).tocsr()
    broken.indices[-1] = 99
    assert "not a valid" in refusal(broken)
    with pytest.raises(TypeError, match="sample_weight is sparse"):
        fairk.Instance(MATRIX, metric="precomputed", sample_weight=sparse.coo_array(np.ones(5)))


def test_rounding_noise_counts_as_zero():
    rows = np.random.default_rng(0).normal(size=(30, 5)).repeat(2, axis=0)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    noisy = 1 - rows @ rows.T
    assert noisy.min() < 0 < noisy.diagonal().max()
    noisy[noisy > 1] = INF
    assert np.array_equal(read(stored(noisy)), read(noisy))


@settings(max_examples=40)
@given(seed=seeds)
def test_data_reads_both_forms_alike(seed):
    problem, instance = both_forms(seed)
    matrix, centers, run = problem.matrix, problem.centers, Run()
    for data in (problem.instance._data, instance._data):
        for step in (1, 40):
            rows = np.arange(len(matrix))[::-step]
            assert np.array_equal(data.block(centers, rows, run), matrix[np.ix_(rows, centers)].T)
            assert np.array_equal(data.subset(rows).table(centers, run), matrix[np.ix_(rows, centers)].T)
        assert np.array_equal(data.row(0), matrix[0])
        found, expected = data.reachable(centers, run), stored(problem.to_centers).tocsr()
        for part in ("indptr", "indices", "data"):
            assert np.array_equal(getattr(found, part), getattr(expected, part))
        assert np.array_equal(data.assigned(centers, data.labels(centers, run)), problem.now)


@pytest.mark.parametrize("estimator", [FairKMedoids, GreedyCapture])
def test_estimators(estimator):
    X = stored(MATRIX)
    model, dense = (estimator(2, metric="precomputed").fit(form) for form in (X, MATRIX))
    assert np.array_equal(model.cluster_centers_, dense.cluster_centers_) and model.n_features_in_ == 4
    assert np.array_equal(model.predict(X), dense.labels_)
    assert sparse.issparse(distances := model.transform(X.tolil()))
    assert np.array_equal(read(distances), dense.transform(MATRIX))
    assert model.score(X.tocsr()[2:]) == dense.score(MATRIX[2:])
    with pytest.raises(ValueError, match="3 features"):
        model.predict(X.tocsr()[:, :3])


@pytest.mark.parametrize("estimator", [FairKMedoids, GreedyCapture])
def test_three_sparse_columns_are_no_long_table(estimator):
    three = MATRIX[:, :3]
    model, dense = (estimator(2, metric="precomputed").fit(form) for form in (stored(three), three))
    assert np.array_equal(model.labels_, dense.labels_)


def test_more_entries_than_int32_counts(monkeypatch):
    monkeypatch.setattr("fairk._input.sparse.MOST_LINES", 6)
    assert np.array_equal(read(stored(MATRIX)), MATRIX)


def test_rows_and_columns_are_taken_with_their_zeros():
    assert np.array_equal(read(finite_rows(MATRIX, np.array([4, 0])).to_scipy()), MATRIX[[4, 0]])
    matrix = fairk.Instance(stored(MATRIX), metric="precomputed")._data.sparse
    assert np.array_equal(read(matrix[:, np.array([2, 0])].to_scipy()), MATRIX[:, [2, 0]])
