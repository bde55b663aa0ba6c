"""`workers=client` gives what one thread gives, on a cluster of two local processes."""

import copy
import dataclasses
import os
import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext

import dask
import numpy as np
import pytest
from distributed import Client, Event, LocalCluster, get_client, worker_client
from scipy.spatial.distance import cdist
from sklearn.base import clone

import fairk
from fairk._core.runtime.control import Run
from fairk._input.centers import read_centers
from fairk._proportional.audits import calls, kernels, shards
from fairk._running import run_on
from fairk.estimators import FairKMeans, GreedyCapture


@contextmanager
def local_client(**shape):
    options = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": None, "silence_logs": 100}
    # The scheduler serves its health checks over HTTP even with no dashboard.
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set({"distributed.deploy.lost-worker-timeout": "10m"}),  # a restart can be slow
        LocalCluster(threads_per_worker=1, **shape, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def client():
    with local_client(n_workers=2) as client:
        yield client


@pytest.fixture(scope="module")
def one_thread():
    """A cluster inside this process, where coverage sees what a worker does."""
    with local_client(n_workers=1, processes=False) as client:
        yield client


def fields(value):
    """A result as plain values that == compares."""
    if dataclasses.is_dataclass(value):
        return {each.name: fields(getattr(value, each.name)) for each in dataclasses.fields(value)}
    if isinstance(value, tuple):
        return [fields(each) for each in value]
    return value.tolist() if isinstance(value, np.ndarray) else value


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def searching(client):
    """The process ids of the workers that are running a search."""

    def process_if_searching(dask_worker):
        return any("search_shard" in task.key for task in list(dask_worker.state.executing)) and os.getpid()

    return [process for process in client.run(process_if_searching).values() if process]


def grid(rng):
    X = rng.integers(0, 6, (80, 2)).astype(float)
    return X, X[rng.integers(0, 80, 3)], {"metric": "manhattan"}


def weighted(rng):
    X = rng.integers(0, 4, (90, 6)).astype(np.float32)
    options = {"sample_weight": rng.integers(0, 4, 90), "candidates": rng.integers(0, 4, (31, 6))}
    return X, X[:3] + 1, options


def globe(rng):
    """The poles and the date line give one place many names."""
    X = np.column_stack([rng.choice([-90, -30, 0, 45, 90], 70), rng.choice([-180, -60, 10, 180, 370], 70)])
    return X, X[:2], {"metric": "great_circle"}


def angles(rng):
    X = rng.integers(1, 4, (70, 3)) * rng.uniform(0.1, 9, (70, 1))
    return X, 3 * X[:2], {"metric": "angular"}


def square_matrix(rng):
    X = rng.integers(1, 7, (41, 41)) * (1.0 - np.eye(41))
    return X, rng.integers(0, 41, 3), {"metric": "precomputed"}


def oblong_matrix(rng):
    X = cdist(rng.integers(0, 9, (60, 2)), rng.integers(0, 9, (15, 2)), "chebyshev")
    return np.asfortranarray(X), rng.integers(0, 15, 2), {"metric": "precomputed"}


@pytest.mark.parametrize("make", [grid, weighted, globe, angles, square_matrix, oblong_matrix])
@pytest.mark.parametrize("cluster", ["client", "one_thread"])
def test_every_audit_has_the_witness_that_one_thread_finds(request, cluster, make):
    client, shortfalls = request.getfixturevalue(cluster), []
    for seed, k in enumerate([3, 6, 12]):
        X, centers, options = make(np.random.default_rng(seed))
        expected = fairk.audit(X, centers, k, **options)
        assert fields(fairk.audit(X, centers, k, workers=client, **options)) == fields(expected)
        shortfalls.append(expected.proportional.shortfall)
    assert max(shortfalls) > 0


@pytest.mark.parametrize("make", [grid, square_matrix])
def test_the_first_ball_over_a_bound_is_the_one_that_one_thread_finds(client, make):
    X, centers, options = make(np.random.default_rng(0))
    data = fairk.Instance(X, **options)._data
    centers = read_centers(data, centers, "centers").values
    first = kernels.shortfall_over(data, 12, centers, 1, Run())
    for start in first.radius * np.array([0, 1.5, 100]):
        expected = kernels.shortfall_over(data, 12, centers, 1, Run(), start=start)
        with run_on(client, lambda done: None, 0) as run:
            found = kernels.shortfall_over(data, 12, centers, 1, run, start=start)
        assert found[:4] == expected[:4] and list(found.members) == list(expected.members)


@pytest.mark.parametrize(
    "call",
    [
        fairk.audit_core,
        fairk.audit_jr,
        fairk.audit_individual,
        fairk.audit_proportional,
        fairk.audit_discrepancy,
    ],
)
def test_single_audits_with_no_centre_all_centres_and_one_candidate(client, call):
    X = np.arange(9.0)[:, None]
    for centers, options in [(X[:0], {}), (X, {}), (X[:1], {"candidates": X[7:8]})]:
        assert fields(call(X, centers, 3, workers=client, **options)) == fields(
            call(X, centers, 3, **options)
        )


def test_a_kept_sparse_instance_with_ids(client):
    rng = np.random.default_rng(0)
    origins, destinations = np.nonzero(rng.random((40, 9)) < 0.6)
    minutes = rng.integers(0, 6, len(origins))
    instance = fairk.Instance.from_pairs(origins, [f"site {j}" for j in destinations], minutes)
    for centers in [["site 3"], ["site 8", "site 0"]]:
        report, expected = (fairk.audit(instance, centers, 5, workers=each) for each in (client, 1))
        assert str(report) == str(expected)
        assert report.core.member_ids.tolist() == expected.core.member_ids.tolist() != []


def test_in_core_at_and_just_under_the_factor(client):
    X = np.random.default_rng(0).normal(size=(200, 2))
    alpha = fairk.audit_core(X, X[:2], 5).alpha
    assert fairk.in_core(X, X[:2], 5, alpha, workers=client)
    assert not fairk.in_core(X, X[:2], 5, np.nextafter(alpha, 0), workers=client)


def test_tasks_keep_within_the_risk_of_the_call(client, monkeypatch):
    X, risks, submit = np.random.default_rng(0).normal(size=(12_000, 8)), [], shards._submit

    def spy(client, worker, function, *arguments):
        if function is shards._search_shard:
            risks.append(arguments[2])
        return submit(client, worker, function, *arguments)

    monkeypatch.setattr(shards, "_submit", spy)
    report = fairk.audit(X, X[:3], 3, risk=1e-12, workers=client)
    assert fields(report) == fields(fairk.audit(X, X[:3], 3, risk=1e-12))
    assert report.risk == report.core.risk == 1e-12
    assert len(risks) == 6 and sum(risks) < 1e-12  # three searches: a shortfall of 0 spares that for JR
    assert fairk.audit_jr(X, X[:3], 3, risk=0, workers=client).risk == 0


def test_cluster_sends_the_points_once_and_leaves_nothing(client, monkeypatch):
    X, sent, send = np.array([0, 1, 2, 3, 4, 5, 100, 200.0])[:, None], [], shards._send
    monkeypatch.setattr(shards, "_send", lambda value, client: sent.append(value) or send(value, client))
    options = {"medoids": True, "shortfall": 0, "core": 3, "individual": 3}
    result, expected = fairk.cluster(X, 4, workers=client, **options), fairk.cluster(X, 4, **options)
    assert (result.centers.tolist(), result.verified) == (expected.centers.tolist(), expected.verified)
    assert len(sent) > 3 and sum(isinstance(value, tuple) for value in sent) == 1
    wait_until(lambda: not client.cluster.scheduler.tasks)


@pytest.mark.parametrize("busy", [[0], [1], [0, 1]])
def test_an_audit_does_not_wait_for_a_busy_worker(client, busy, monkeypatch):
    """Where both are busy, the first becomes free once the audit has begun."""
    X, workers = np.random.default_rng(0).normal(size=(100, 2)), list(client.nthreads())
    monkeypatch.setattr(shards, "CHUNK_BYTES", 700)
    expected = fields(fairk.audit(X, X[:2], 5, workers=client))  # Dask learns that the tasks are brief
    events = [Event(client=client) for _ in busy]
    tasks = [
        client.submit(Event.wait, event, workers=workers[j]) for j, event in zip(busy, events, strict=True)
    ]
    wait_until(lambda: all(client.processing()[workers[j]] for j in busy))
    with ThreadPoolExecutor(1) as pool:
        try:
            report = pool.submit(fairk.audit, X, X[:2], 5, workers=client)
            for event in events[:-1]:
                time.sleep(0.2)
                event.set()
            assert fields(report.result(60)) == expected
        finally:
            for event in events:
                event.set()
    client.gather(tasks)


@pytest.mark.parametrize("has_seceded", [False, True])
def test_audits_inside_tasks_that_fill_the_cluster(client, has_seceded):
    X = np.random.default_rng(0).normal(size=(100, 2))

    def task(k):
        with worker_client() if has_seceded else nullcontext(get_client()) as own:
            return [fairk.audit_core(X, X[:2], k, workers=own).alpha for _ in range(2)]

    alphas = [future.result(120) for future in client.map(task, [4, 5, 6])]
    assert alphas == [[fairk.audit_core(X, X[:2], k).alpha] * 2 for k in [4, 5, 6]]


def test_an_audit_inside_the_task_of_the_only_thread(one_thread):
    X = np.random.default_rng(0).normal(size=(100, 2))
    task = one_thread.submit(lambda: fairk.audit_core(X, X[:2], 4, workers=get_client()).alpha)
    assert task.result(120) == fairk.audit_core(X, X[:2], 4).alpha


def test_an_audit_waits_for_the_first_worker():
    X = np.random.default_rng(0).normal(size=(100, 2))
    with local_client(n_workers=0, processes=False) as client, ThreadPoolExecutor(1) as pool:
        report = pool.submit(fairk.audit_core, X, X[:2], 4, workers=client)
        wait_until(lambda: client.cluster.scheduler.tasks)
        client.cluster.scale(1)
        assert report.result(120).alpha == fairk.audit_core(X, X[:2], 4).alpha


def test_a_shard_that_is_indexed_can_move_to_another_worker():
    data, distances = fairk.Instance(np.arange(9.0)[:, None])._data, np.full(9, 5.0)
    shard = shards.Shard((data.vectors, None, None), data.metric, 1, 2)
    expected = shard.jr_violation(distances, 3, Run())
    assert pickle.loads(pickle.dumps(shard)).jr_violation(distances, 3, Run()) == expected == (1, 1)


def test_concurrent_calls_leave_the_configuration_alone(client, monkeypatch):
    X, before = np.random.default_rng(0).normal(size=(100, 2)), copy.deepcopy(dask.config.config)
    unchanged, submit = [], client.submit

    def spy(*arguments, **keywords):
        unchanged.append(dask.config.config == before)
        return submit(*arguments, **keywords)

    monkeypatch.setattr(client, "submit", spy)
    with ThreadPoolExecutor(4) as pool:
        alphas = list(pool.map(lambda k: fairk.audit_core(X, X[:2], k, workers=client).alpha, range(2, 10)))
    assert alphas == [fairk.audit_core(X, X[:2], k).alpha for k in range(2, 10)]
    assert all(unchanged) and dask.config.config == before


def test_estimators_clone_with_the_client_and_pickle_without(client):
    X = np.random.default_rng(0).normal(size=(100, 2))
    model, expected = clone(FairKMeans(3, workers=client)).fit(X), FairKMeans(3).fit(X)
    loaded = pickle.loads(pickle.dumps(model))
    assert model.workers is client and loaded.workers == 1
    assert model.predict(X).tolist() == loaded.predict(X).tolist() == expected.labels_.tolist()
    assert model.score(X) == expected.score(X)


def test_other_calls_refuse_a_client(client):
    X = np.arange(8.0)[:, None]
    for call in [
        lambda: fairk.greedy_capture(X, 2, workers=client),
        lambda: fairk.expanding_approvals(X, 2, workers=client),
        lambda: fairk.balanced_cluster(X, 2, [0, 1] * 4, workers=client),
        lambda: fairk.find_k(X, workers=client),
        lambda: GreedyCapture(2, workers=client).fit(X),
    ]:
        with pytest.raises(TypeError, match="take a Dask client"):
            call()


def test_a_closed_client_is_refused(client):
    closed = Client(client.cluster, set_as_default=False)
    closed.close()
    with pytest.raises(ValueError, match="open"):
        fairk.audit([[0], [1]], [[0]], 1, workers=closed)


def test_progress(client, capsys):
    fairk.audit_core([[0], [1], [5]], [[0]], 2, workers=client, progress=True)
    assert "100%" in capsys.readouterr().err


def test_the_bar_is_full_only_after_the_last_audit(client, monkeypatch):
    shown = []
    monkeypatch.setattr(calls, "progress_bar", lambda *_: nullcontext(shown.append))
    fairk.audit([[0], [1], [5]], [[0]], 2, workers=client, progress=True)
    assert sorted(set(shown) - {0}) == [tenths / 10 for tenths in range(1, 11)]
    assert shown.index(1) > shown.index(9 / 10)


def test_dask_is_not_imported_without_a_client():
    code = "import fairk, sys; fairk.cluster([[0], [1]], 1); assert 'dask' not in sys.modules"
    subprocess.run([sys.executable, "-P", "-c", code], check=True)


@pytest.mark.parametrize("cluster", ["client", "one_thread"])
def test_ctrl_c_stops_the_workers_too(request, cluster):
    """Left alone, the searches would outlast `wait_until`. X is over the size at which Dask would warn."""
    client = request.getfixturevalue(cluster)
    X = np.random.default_rng(0).standard_normal((400_000, 48), np.float32)

    def interrupt():
        wait_until(lambda: len(searching(client)) == len(client.nthreads()))
        signal.raise_signal(signal.SIGINT)

    with ThreadPoolExecutor(1) as pool, pytest.raises(KeyboardInterrupt):
        pool.submit(interrupt)
        fairk.audit_core(X, np.zeros((1, 48)), 10, risk=0, workers=client)
    wait_until(lambda: not searching(client) and not client.cluster.scheduler.tasks)


@pytest.mark.parametrize("deaths", [1, 2])
def test_the_result_survives_workers_killed_mid_run(client, monkeypatch, deaths):
    """They die in the second search, holding their shards. With two deaths no worker has a copy of X."""
    X = np.random.default_rng(0).normal(size=(500, 5))
    doomed = list(client.run(os.getpid).values())[:deaths]

    def search_or_die(shard, method, *arguments):
        if method.__name__ == "core" and os.getpid() in doomed:
            os._exit(1)
        return shards._search_shard(shard, method, *arguments)  # a worker's own, which is not patched

    monkeypatch.setattr(shards, "_search_shard", search_or_die)
    assert fields(fairk.audit(X, X[:3], 10, workers=client)) == fields(fairk.audit(X, X[:3], 10))
    client.wait_for_workers(2, timeout=120)
    assert not set(doomed) & set(client.run(os.getpid).values())
