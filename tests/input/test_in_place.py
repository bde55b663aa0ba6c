"""Arrays are read where they lie, and give the very results of a stored copy."""

import gc
import pickle
import subprocess
import sys
import weakref
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pytest
from reference import definitions
from scipy.spatial.distance import cdist

import fairk
from fairk import _running
from fairk._core.counting.index import Indexed
from fairk._core.geometry import sphere
from fairk._core.geometry.distances import Geometry
from fairk._core.runtime.control import Run
from fairk._input import data as data_module
from fairk._input.instance import read_data
from fairk._input.unit_rows import UnitRows


def towns(n, width, dtype=np.float32, apart=2.0, seed=0):
    rng = np.random.default_rng(seed)
    places = apart * rng.normal(size=(6, width))[np.minimum(rng.geometric(0.4, n), 6) - 1]
    return (places + rng.normal(size=(n, width))).astype(dtype)


def mapped(X, folder):
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode="r")


@pytest.mark.parametrize("metric", ["euclidean", "angular"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_call_reads_rows_in_place(metric, dtype, tmp_path):
    X = towns(200, 70, dtype)
    for held in X, mapped(X, tmp_path), X[::-2], X[:, 3:]:
        assert np.shares_memory(read_data(held, metric).points, held)
        ours, theirs = (fairk.cluster(each, 4, metric=metric) for each in (held, np.array(held)))
        assert ours.distances.tobytes() == theirs.distances.tobytes()
    assert X.flags.writeable and np.array_equal(X, towns(200, 70, dtype))
    assert read_data(np.asfortranarray(X), metric).points.flags.c_contiguous


def test_an_instance_copies_whatever_could_change(tmp_path):
    X = towns(50, 3)
    view, frozen, on_disk = X.view(), X.copy(), mapped(X, tmp_path)
    view.flags.writeable = frozen.flags.writeable = False
    for held in frozen, frozen[10:], on_disk, on_disk[::2]:
        assert np.shares_memory(fairk.Instance(held).points, held)
    for held in X, view, pd.DataFrame(X, copy=False):
        assert not np.shares_memory(fairk.Instance(held).points, X)


@pytest.mark.parametrize("metric", ["euclidean", "angular"])
def test_no_result_holds_on_to_the_array(metric):
    X = towns(100, 3)
    results = [
        fairk.cluster(X, 4, metric=metric, proportional=True),
        fairk.balanced_cluster(X, 4, metric=metric),
        fairk.greedy_capture(X, 4, metric=metric),
        fairk.cover(X, 1, k=2, metric=metric),
        fairk.assign(X, X[:3], metric=metric),
        fairk.audit(X, X[:3], 9, metric=metric),
    ]
    alive = weakref.ref(X)
    del X
    gc.collect()
    assert alive() is None and all(map(str, results))


@pytest.mark.parametrize("width", [2, 9, 130])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_unit_rows_have_the_bits_of_stored_vectors(width, dtype, instruction_set):
    """With multiples of a row, which are merged, and the least and greatest magnitudes."""
    X = towns(100, width, dtype)
    X[50:60], X[60:70] = 3 * X[:10], X[10:20] / 7
    X[70] *= 9 * np.finfo(dtype).smallest_subnormal
    X[71] *= 1e30
    unit, stored = UnitRows(X), sphere.unit_vectors(sphere.Chart.DIRECTIONS, X)
    sites = sphere.unit_vectors(sphere.Chart.DIRECTIONS, 11 * X[:12].astype(float))
    found = []
    for vectors, candidates in (unit, sites.copy()), (stored, sites.copy()):
        sphere.PlaceTable(vectors, candidates, Run())
        arcs, chords = (Geometry(kind, vectors, vectors) for kind in ("sphere", "euclidean"))
        parts = np.asarray(vectors), vectors[7], vectors[[55, 3], 1], vectors[:, 0], candidates
        parts += *arcs.nearest(candidates, Run()), *chords.nearest(candidates, Run())
        found.append([each.tobytes() for each in (*parts, chords.table(candidates, Run()))])
    assert found[0] == found[1]
    assert np.allclose(np.linalg.norm(stored, axis=1), 1)
    assert np.array_equal(unit.subset(np.array([55, 3]))[:], stored[[55, 3]])


def findings(X, centers, metric, risk):
    instance, k = fairk.Instance(X, metric=metric, sample_weight=np.arange(len(X)) % 4), 4
    report = fairk.audit(instance, centers, k, risk=risk, workers=2)
    parts = report.proportional, report.core, report.jr, report.individual
    parts += (fairk.audit_discrepancy(instance, centers, k, risk=risk),)
    names = "shortfall", "discrepancy", "alpha", "candidate", "point", "radius", "members"
    found = [np.asarray(getattr(part, name, None)).tolist() for part in parts for name in names]
    return found, fairk.greedy_capture(instance, k, risk=risk).center_indices.tolist()


@pytest.mark.parametrize(
    ("metric", "dtype", "apart", "risk"),
    [
        ("euclidean", np.float32, 0.5, 1e-9),
        ("euclidean", np.float64, 1e7, 0),  # stored with remainders
        ("angular", np.float32, 2, 1e-9),
        ("manhattan", np.float64, 2, 0),
    ],
)
def test_blocks_packed_on_demand_give_the_same_audits(
    metric, dtype, apart, risk, instruction_set, monkeypatch
):
    X = towns(1501, 50, dtype, apart)
    stored = findings(X, X[-2:] + 0.5, metric, risk)
    monkeypatch.setattr(data_module, "Indexed", partial(Indexed, stored_floats=300 * 51))  # the first samples
    assert findings(X, X[-2:] + 0.5, metric, risk) == stored


@pytest.mark.parametrize(("n", "m"), [(2000, None), (700, 5000)])
def test_pooled_survivors_give_the_factors_of_the_definitions(n, m, monkeypatch):
    """Of 2,000 points only the first sample is stored, and of 700 not even that. Rows repeat."""
    rng, k = np.random.default_rng(0), 4
    X = np.rint(towns(n, 50, np.float64, apart=0.3))[rng.integers(n, size=n)]
    sites = X if m is None else np.rint(towns(m, 50, np.float64, apart=0.3) / 2)
    centers, weights = X[:2] + 1, np.arange(n) % 4
    now = cdist(X, centers).min(axis=1)
    alpha, candidate, _ = definitions.core(cdist(X, sites), now, weights, k)
    individual = definitions.individual(cdist(X, X), now, weights, k)
    monkeypatch.setattr(data_module, "Indexed", partial(Indexed, stored_floats=0))
    monkeypatch.setattr(_running, "core_count", lambda: 64)
    instance = fairk.Instance(X, candidates=None if m is None else sites, sample_weight=weights)
    for workers, risk in product([1, 2, 7, 64], [0, 1e-15]):
        found = fairk.audit_core(instance, centers, k, risk=risk, workers=workers)
        assert (found.alpha, found.candidate) == (alpha, candidate)
        found = fairk.audit_individual(instance, centers, k, risk=risk, workers=workers)
        assert (found.alpha, found.point, found.radius) == individual
        assert fairk.in_core(instance, centers, k, alpha, risk=risk, workers=workers)
        assert not fairk.in_core(instance, centers, k, np.nextafter(alpha, 0), risk=risk, workers=workers)


@pytest.mark.parametrize("metric", ["euclidean", "angular"])
def test_the_shortfall_tells_apart_distances_that_share_a_code(metric):
    """Wide rows whose distances to the centres differ by far less than sixteen bits resolve."""
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = np.eye(20)[rng.integers(5, size=24)] + 1e-7 * rng.normal(size=(24, 20))
        centers = np.eye(20)[[0, 7, 8, 9]]
        tables = (definitions.distances(X, sites, metric) for sites in (X, centers))
        as_matrix = np.hstack(list(tables))
        ours = fairk.audit_proportional(X, centers, 8, metric=metric)
        matrix = fairk.Instance(as_matrix, metric="precomputed", as_given=True)
        theirs = fairk.audit_proportional(matrix, np.arange(24, 28), 8)
        assert (ours.shortfall, ours.candidate) == (theirs.shortfall, theirs.candidate)
        assert ours.shortfall > 0 and np.array_equal(ours.members, theirs.members)


UNDER_A_CAP = """
import re, resource, sys
import numpy as np
import fairk

X = np.load(sys.argv[1], mmap_mode="r")
def work(X):
    for metric in "euclidean", "angular":
        result = fairk.cluster(X, 3, metric=metric, starts=1, jr=False)
        assert fairk.audit_jr(X, result.centers, 3, metric=metric, candidates=X[:40])
        assert np.array_equal(fairk.assign(X, result.centers, metric=metric).labels, result.labels)
work(X[:100])  # to load the kernels
used = 1024 * int(re.search(r"VmData:\\s+(\\d+)", open("/proc/self/status").read())[1])
resource.setrlimit(resource.RLIMIT_DATA, (used + X.nbytes * 3 // 4,) * 2)
work(X)
try:
    np.array(X)
except MemoryError:
    print("it did not fit")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux leaves a mapped file out of RLIMIT_DATA")
def test_data_larger_than_the_memory_allowed(tmp_path):
    X = np.tile(towns(1000, 128), (300, 1))
    X[:, 0] += np.random.default_rng(0).random(len(X), np.float32)
    mapped(X, tmp_path)
    command = [sys.executable, "-P", "-c", UNDER_A_CAP, str(tmp_path / "X.npy")]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "it did not fit\n"


def test_an_instance_copies_read_only_views_of_other_objects():
    X = towns(50, 4)
    for held in (
        np.lib.stride_tricks.sliding_window_view(X.ravel(), 4),
        np.asarray(memoryview(X).toreadonly()),
        np.asarray(memoryview(bytearray(X.tobytes())).toreadonly()).view(X.dtype).reshape(X.shape),
    ):
        assert not held.flags.writeable and not np.shares_memory(fairk.Instance(held).points, held)
    held = np.frombuffer(X.tobytes(), X.dtype).reshape(X.shape)
    assert np.shares_memory(fairk.Instance(held).points, held)


def test_a_file_cannot_be_unmapped_under_an_instance(tmp_path):
    X = mapped(towns(50, 3), tmp_path)
    instance = fairk.Instance(X)
    with pytest.raises(BufferError):
        X.base.close()
    copy = pickle.loads(pickle.dumps(instance))
    cost = fairk.cluster(instance, 3).cost
    del instance
    gc.collect()
    X.base.close()
    assert fairk.cluster(copy, 3).cost == cost
