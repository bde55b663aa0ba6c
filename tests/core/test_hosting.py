"""fairk in someone else's process: signals, forks, threads, tight memory and huge inputs."""

import pickle
import re
import runpy
import subprocess
import sys
import sysconfig
import textwrap
import threading
import typing
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reference.definitions import lengths
from scipy import sparse

import fairk

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
SEARCHES = ["greedy_capture", "audit", "audit_jr", "audit_individual"]

PRELUDE = """
import os, re, signal, sys, time
import numpy as np
import fairk
rng = np.random.default_rng(0)
def status(name):
    return int(re.search(name + r":\\s+(\\d+)", open("/proc/self/status").read())[1])
CALLS = {
    "greedy_capture": lambda X, k: fairk.greedy_capture(X, k, workers=2),
    "audit": lambda X, k: fairk.audit(X, X[:k], k, workers=2),
    "audit_jr": lambda X, k: fairk.audit_jr(X, X[:k], k, workers=2),
    "audit_individual": lambda X, k: fairk.audit_individual(X, X[:k], k, workers=2),
    "means": lambda X, k: fairk.cluster(X, k, workers=2),
    "median": lambda X, k: fairk.cluster(X, k, objective="median", workers=2),
    "center": lambda X, k: fairk.cluster(X, k, objective="center", workers=2),
    "find_k": lambda X, k: fairk.find_k(X, workers=2),
    "balanced": lambda X, k: fairk.balanced_cluster(X, k, X[:, 0] > 0, workers=2),
}
"""


def run(script):
    """Run a script in a new interpreter, which must exit normally, and return the words it prints."""
    done = subprocess.run(
        [sys.executable, "-P", "-c", PRELUDE + textwrap.dedent(script)],
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_import_loads_no_heavy_package():
    heavy = "{'scipy', 'scs', 'highspy', 'sklearn', 'pandas', 'matplotlib', 'tqdm'}"
    assert run(f"fairk.Instance, fairk.Clustering; print(*{heavy} & set(sys.modules))") == []


@linux_only
def test_ctrl_c_ends_a_call_and_its_threads():
    """Each call would take minutes. How soon it ends is measured in the benchmarks."""
    left = run("""
        X = rng.normal(size=(300_000, 60))
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        import scipy.optimize, scipy.linalg
        before = status("Threads")
        for name, call in CALLS.items():
            signal.setitimer(signal.ITIMER_REAL, 0.6 if name != "find_k" else 0.05)
            try:
                call(X, 150)
            except KeyboardInterrupt:
                print(status("Threads") - before)
    """)
    assert left == ["0"] * 9


@pytest.mark.skipif(sys.platform != "linux", reason="Windows has no fork, and on macOS it is unsafe")
def test_a_forked_child_works_after_the_parent_used_threads():
    codes = run("""
        X = rng.normal(size=(6000, 12))
        expected = [str(call(X, 5)) for call in CALLS.values()]
        if (child := os.fork()) == 0:
            signal.alarm(300)
            os._exit([str(call(X, 5)) for call in CALLS.values()] != expected)
        print(os.waitpid(child, 0)[1])
    """)
    assert codes == ["0"]


@linux_only
def test_exit_while_a_daemon_thread_waits_for_the_gil_in_a_kernel():
    """Python ends that thread, and its stack is unmapped. Its helpers must not be left running on it."""
    assert (
        run("""
        import atexit, ctypes, threading
        from fairk._core.geometry.distances import Geometry
        from fairk._core.runtime.control import Run
        X, polled = rng.normal(size=(400_000, 30)), threading.Event()
        work, run = Geometry("euclidean", X, X).nearest, Run(3, lambda done: polled.set())
        threading.stack_size(2**26)  # too large for the C library to keep for reuse
        threading.Thread(target=work, args=(X[:20_000], run), daemon=True).start()
        polled.wait()

        class Late:
            def __del__(self, libc=ctypes.CDLL(None), thread=ctypes.c_ulong(), byref=ctypes.byref):
                libc.usleep(300_000)
                libc.pthread_create(byref(thread), None, libc.usleep, None)
                libc.pthread_join(thread, None)  # which frees the stacks of threads that have ended
                libc.usleep(300_000)

        sys.modules["late"] = Late()
        sys.setswitchinterval(100)
        atexit.register(ctypes.PyDLL(None).usleep, 300_000)  # keeps the GIL, so that the thread waits for it
    """)
        == []
    )


@linux_only
def test_exit_while_a_daemon_thread_computes():
    """Ties make each step slow, so that its next poll comes when the interpreter is gone."""
    assert (
        run("""
        import ctypes, threading
        from fairk._core.geometry.distances import Geometry
        from fairk._core.runtime.control import Run
        X, polled = np.tile([0.6, 0.8], (1_000_000, 1)), threading.Event()
        work, run = Geometry("sphere", X, X).nearest, Run(1, lambda done: polled.set())
        threading.Thread(target=work, args=(X, run), daemon=True).start()
        libc = ctypes.CDLL(None)
        libc["__cxa_atexit"](libc.usleep, ctypes.c_void_p(2_000_000), None)
        polled.wait()
        time.sleep(0.02)
    """)
        == []
    )


@linux_only
def test_workers_are_capped_at_the_cores():
    """Scratch memory is taken for each worker, and would not fit under this cap for hundreds."""
    assert run("""
        import resource
        X = rng.normal(size=(200_000, 2))
        expected = str(fairk.audit(X, X[:3], 3))
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
        resource.setrlimit(resource.RLIMIT_AS, (1024 * status("VmSize") + 2**29, -1))
        print(str(fairk.audit(X, X[:3], 3, workers=10**6)) == expected)
    """) == ["True"]


@pytest.mark.parametrize("names", ["find_k sigma", "cluster audit balanced_cluster tight_subset assign"])
def test_threads_may_make_the_first_use_together(names):
    assert (
        run(f"""
        import threading
        from concurrent.futures import ThreadPoolExecutor
        names = "{names}".split()
        start = threading.Barrier(len(names))
        def first_use(name):
            start.wait()
            return getattr(fairk, name).__name__
        print(*ThreadPoolExecutor(len(names)).map(first_use, names))
    """)
        == names.split()
    )


def test_names_are_listed_before_their_first_use():
    pytest.importorskip("matplotlib")
    for package in (fairk, fairk.estimators, fairk.plot):
        assert set(package.__all__) <= set(dir(package))
        things = (getattr(package, name) for name in package.__all__ if name != "__version__")
        assert all(callable(thing) or typing.get_origin(thing) for thing in things)
        assert not hasattr(package, "nothing")


def test_the_source_folder_says_that_it_has_no_kernels(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(ImportError, match="source folder"):
        runpy.run_path(fairk.__file__)


def test_no_package_imports_a_module_of_fairk():
    """Python locks a module before its package, so one that did could deadlock with an unpickling."""
    root = Path(fairk.__file__).parent
    for path in root.rglob("__init__.py"):
        assert not re.search(r"^(from|import) (fairk|\.)", path.read_text("utf-8"), re.MULTILINE), path


@pytest.mark.parametrize("delay", [0, 0.02])
def test_threads_may_unpickle_during_the_first_use(delay):
    X = np.arange(40.0).reshape(20, 2)
    things = [fairk.find_k(X), fairk.tight_subset(X, 3), fairk.cluster(X, 2), fairk.audit(X, X[:1], 2)]
    script = f"""
        import importlib, pickle, sys, threading, time
        import numpy
        from concurrent.futures import ThreadPoolExecutor
        jobs = {[*map(pickle.dumps, things), "find_k", "cluster", "sigma", "balanced_cluster"]}
        start = threading.Barrier(len(jobs))
        def do(job):
            start.wait()
            if isinstance(job, str):
                return getattr(importlib.import_module("fairk"), job).__name__
            time.sleep({delay})
            return type(pickle.loads(job)).__name__
        sys.setswitchinterval(1e-5)
        print(*ThreadPoolExecutor(len(jobs)).map(do, jobs))
    """
    command = [sys.executable, "-P", "-"]
    names = subprocess.check_output(command, input=textwrap.dedent(script), text=True, timeout=600).split()
    assert names[:5] == ["ClusterCount", "TightSubset", "Clustering", "Audit", "find_k"]


def shared_arguments(kind):
    X = np.random.default_rng(0).normal(size=(1200, 8))
    if kind == "wide":
        return X, {}
    if kind == "globe":
        return 10 * X[:, :2], {"metric": "great_circle", "sample_weight": np.abs(X[:, 2])}
    matrix = lengths(X[:, :2], X[:60, :2])
    if kind == "sparse":
        return sparse.csr_array(np.where(matrix < 2.5, 1 + matrix, 0)), {"metric": "precomputed"}
    return pd.DataFrame(matrix, columns=[f"site {j}" for j in range(60)]), {"metric": "precomputed"}


@pytest.mark.parametrize("kind", ["wide", "globe", "sparse", "frame"])
def test_many_threads_share_one_instance(kind):
    """They start together on a new instance, so that they race to build what it builds on first use."""
    X, keywords = shared_arguments(kind)
    ks = range(2, 8)

    def answers(instance, k):
        captured = fairk.greedy_capture(instance, k)
        report, result = fairk.audit(instance, captured.centers[:1], k), fairk.cluster(instance, k)
        return str(captured), str(report), str(result), result.distances.tobytes()

    def together(instance, k):
        start.wait()
        return answers(instance, k)

    expected = [answers(fairk.Instance(X, **keywords), k) for k in ks]
    start = threading.Barrier(len(ks))
    with ThreadPoolExecutor(len(ks)) as pool:
        for _ in range(3):
            assert list(pool.map(together, [fairk.Instance(X, **keywords)] * len(ks), ks)) == expected


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs free-threaded Python")
def test_no_module_turns_the_gil_on(monkeypatch):
    monkeypatch.delenv("PYTHON_GIL", raising=False)
    assert run("""
        import importlib, pkgutil, fairk.cython_api, fairk._core
        for module in pkgutil.walk_packages(fairk._core.__path__, "fairk._core."):
            importlib.import_module(module.name)
        X = rng.normal(size=(60, 2))
        for call in CALLS.values():
            call(X, 3)
        fairk.tight_subset(X[:20], 5, method="sdp")
        print(sys._is_gil_enabled())
    """) == ["False"]


@linux_only
@pytest.mark.parametrize("name", [*SEARCHES, "means", "median", "center"])
def test_a_memory_cap_gives_memory_error_or_the_right_answer(name):
    """The cap rises until the call fits. Calls that may run out inside another library are left out."""
    outcomes = run(f"""
        import ctypes, resource
        M_MMAP_THRESHOLD, M_ARENA_MAX = -3, -8  # so that no freed memory is kept in reserve
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 2**14), ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
        X = rng.normal(size=(60_000, 2))
        expected = str(CALLS["{name}"](X, 3))
        for spare in 2 ** np.arange(19, 29, 0.4):
            resource.setrlimit(resource.RLIMIT_AS, (1024 * status("VmSize") + int(spare), -1))
            try:
                result = CALLS["{name}"](X, 3)
            except MemoryError:
                result = None
            resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
            print("refused" if result is None else str(result) == expected)
            if result is not None:
                break
    """)
    assert set(outcomes[:-1]) == {"refused"}
    assert outcomes[-1] == "True"


@linux_only
def test_repeated_calls_leak_nothing():
    """A leak shows in both halves of 4,000 calls. The interpreter's own tables may grow once."""
    blocks, heap = run("""
        import ctypes, gc
        class Heap(ctypes.Structure):
            _fields_ = [("counts", ctypes.c_int * 10)]
        heap = ctypes.CDLL(None).mallinfo  # manylinux's glibc is too old for mallinfo2
        heap.restype = Heap
        X = rng.normal(size=(30, 2))
        def usage(calls):
            for _ in range(calls):
                fairk.audit(X, fairk.greedy_capture(X, 4, fixed=X[:1]).centers[:2], 4)
            gc.collect()
            return np.array([sys.getallocatedblocks(), heap().counts[4] + heap().counts[7]])
        print(*np.diff([usage(calls) for calls in (100, 2000, 2000)], axis=0).min(axis=0))
    """)
    assert int(blocks) < 400
    assert int(heap) < 20_000


@pytest.mark.skipif(sys.platform != "linux", reason="may reserve 8 GB elsewhere")
def test_a_matrix_of_more_than_two_to_the_31_entries():
    """Unwritten pages of zeros take no memory. Only the last rows, past entry 2³¹, have weight."""
    n, m = 2**15 + 8, 2**16
    matrix, weights = np.zeros((n, m), np.float32), np.zeros(n)
    matrix[-8:], weights[-8:] = np.random.default_rng(0).random((8, m)), 1
    whole = fairk.Instance(matrix, metric="precomputed", sample_weight=weights)
    corner = fairk.Instance(matrix[-8:].copy(), metric="precomputed")
    assert list(fairk.greedy_capture(whole, 3).centers) == list(fairk.greedy_capture(corner, 3).centers)
    assert fairk.audit_core(whole, [m - 1], 3).alpha == fairk.audit_core(corner, [m - 1], 3).alpha
