import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from reference.clouds import blobs, same_partition
from sklearn.datasets import make_circles, make_moons

import fairk
from fairk._spectral import settings

RNG = np.random.default_rng(0)
FAMILIES = np.repeat(RNG.normal(np.repeat(6 * np.eye(4, 5), 15, axis=0)), 15, axis=0)
FITTED = {
    "one row": ([[1, 2]], {}),
    "overlapping": (blobs(9, 150, apart=4)[0], {}),
    "wide": (blobs(5, 60, 80, apart=7)[0], {}),
    "nested": (np.vstack([blobs(3)[0], blobs(3)[0] + 1e9]), {}),
    "remote": (np.vstack([RNG.normal(size=(20_000, 2)), RNG.normal(40, size=(15, 2))]), {}),
    "many": (blobs(400, 25, apart=14)[0], {}),
    "rounded": (blobs(4, 200, apart=6)[0].round(), {}),
    "moons": (make_moons(5000, noise=0.08, random_state=0)[0], {}),
    "families": (RNG.normal(FAMILIES, 0.2), {}),
    "min_weight": (blobs(5, apart=6)[0][:440], {"min_weight": 0.15}),
    "max_k": (blobs(6)[0], {"max_k": 4}),
    "weights": (blobs(4, apart=6)[0], {"sample_weight": RNG.integers(0, 4, 400)}),
    "angular": (blobs(4, d=4)[0] + 1, {"metric": "angular"}),
    **{method: (blobs(3, 30, apart=9)[0], {"method": method}) for method in ("sdp", "elbow", "gap")},
}


@pytest.mark.parametrize("name", FITTED)
def test_the_fitted_rows_get_their_labels(name):
    X, options = FITTED[name]
    found = pickle.loads(pickle.dumps(fairk.find_k(X, **options)))
    assert np.array_equal(found.predict(X), found.labels)
    assert np.array_equal(found.predict(X[::-7], workers=2), found.labels[::-7])
    assert list(dict.fromkeys(found.labels.tolist())) == list(range(found.k))


@pytest.mark.parametrize(
    "draw",
    [
        lambda seed: make_moons(800, noise=0.05, random_state=seed),
        lambda seed: make_circles(800, factor=0.5, noise=0.04, random_state=seed),
    ],
)
def test_new_rows_follow_the_shapes(draw):
    (X, labels), (new, truth) = draw(0), draw(1)
    found = fairk.find_k(X)
    assert same_partition(np.r_[found.labels, found.predict(new)], np.r_[labels, truth])


@pytest.mark.parametrize("scale", [1, 1e-250])
def test_a_row_however_far_out_gets_a_cluster(scale):
    for X in (blobs(3)[0], make_moons(600, noise=0.05, random_state=0)[0]):
        found = fairk.find_k(X * scale)
        assert set(found.predict([[1e100, -1e100], [0, 1e6]])) <= set(range(found.k))


def test_new_rows_must_have_the_same_columns():
    frame = pd.DataFrame(blobs(3)[0], columns=["a", "b"])
    found = fairk.find_k(frame)
    assert np.array_equal(found.predict(fairk.Instance(frame)), found.labels)
    for bad, message in [(frame[["b", "a"]], "same order"), ([[1]], "1 columns"), ([[0, np.nan]], "NaN")]:
        with pytest.raises(ValueError, match=message):
            found.predict(bad)


def test_the_result_does_not_depend_on_the_callers_arrays():
    X, weights = blobs(3)[0], np.arange(300.0) % 5
    first, second = (fairk.find_k(X, sample_weight=weights) for _ in range(2))
    expected = str(first), str(first.niceness)
    X[:], weights[:] = 0, 1
    assert (str(second.niceness), str(second)) == expected[::-1]


@pytest.mark.parametrize("metric", ["euclidean", "angular"])
def test_a_large_mapped_table_is_read_in_place(metric, tmp_path, monkeypatch):
    monkeypatch.setattr(settings, "SEARCHED_ENTRIES", 2**16)
    labels = np.arange(200_000) % 3
    np.save(
        tmp_path / "X.npy",
        RNG.standard_normal((len(labels), 48), np.float32) + 20 * np.eye(48, dtype="f")[labels],
    )
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    fairk.find_k(X[:500])  # loads the modules
    tracemalloc.start()
    found = fairk.find_k(X, metric=metric)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.75 * X.nbytes
    assert np.array_equal(found.labels, labels)
    assert found.niceness.weight == pytest.approx(np.bincount(labels) / len(labels))
    assert {verdict.status for verdict in found.niceness.nlsc} == {"undecided"}
    del X  # Windows cannot remove a mapped file
