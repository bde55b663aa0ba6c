"""Timing against a peer, and the peers that several subjects share."""

import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin
from threadpoolctl import threadpool_limits

Call = Callable[[], object]

# FAIRK_QUICK=1 shrinks the inputs, to check that the suite runs. Its figures then mean nothing.
QUICK = bool(os.environ.get("FAIRK_QUICK"))


def rows(count: int) -> int:
    """The size of a generated input."""
    return min(count, 2000) if QUICK else count


def seconds(call: Call) -> float:
    """Wall time of one call, with BLAS and OpenMP held to one thread."""
    with threadpool_limits(1):
        start = time.perf_counter()
        call()
        return time.perf_counter() - start


def ratio(ours: Call, peer: Call, repeats: int = 3) -> float:
    """Our best time over the peer's best, taking turns. Slow pairs stop repeating after 20 seconds."""
    pairs: list[tuple[float, float]] = []
    while len(pairs) < (1 if QUICK else repeats) and sum(map(sum, pairs)) < 20:
        pairs.append((seconds(ours), seconds(peer)))
    return min(pair[0] for pair in pairs) / min(pair[1] for pair in pairs)


_PEAK = """
import pickle, re, sys
def kilobytes(name): return int(re.search(name + r":\\s+(\\d+)", open("/proc/self/status").read())[1])
sys.path.append(sys.argv[1])  # for a function of the benchmarks' own
function, arguments, keywords = pickle.load(sys.stdin.buffer)
before = kilobytes("VmRSS")
function(*arguments, **keywords)
print((kilobytes("VmHWM") - before) / 1000)
"""


def peak_megabytes(function: Callable[..., object], *arguments: Any, **keywords: Any) -> float:
    """Peak memory beyond the input, in a new process whose peak was not set by making it. Linux only."""
    job = pickle.dumps((function, arguments, keywords), protocol=5)
    root = os.path.dirname(os.path.dirname(__file__))
    return float(subprocess.check_output([sys.executable, "-P", "-c", _PEAK, root], input=job))


def kmeans(X: Any, k: int, n_init: int = 1, sample_weight: Any = None) -> KMeans:
    return KMeans(k, n_init=n_init, random_state=0).fit(X, sample_weight=sample_weight)


def all_pairs_pass(X: Any) -> object:
    return pairwise_distances_argmin(X, X)


class Ratios:
    """Base of the benchmark classes."""

    unit = "ratio"
    timeout = 1800
