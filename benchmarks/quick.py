"""One start, medoids, two threads, and arrays that are read in place. See docs/performance/wide.md."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import pairwise_distances_argmin

import fairk
from fairk.estimators import FairKMedoids

from . import datasets
from .measure import QUICK, Ratios, kmeans, ratio, rows, seconds
from .representatives import debian
from .sizes import mixture
from .wide import faiss_kmeans, resampled


def embeddings(n: int) -> Any:
    return resampled(debian()[0], rows(n), np.random.default_rng(0))


def tables() -> list[tuple[Any, int]]:
    """Inputs with their k: overlapping blobs, twice as many as there are centres, and real tables."""
    inputs = [
        (make_blobs(rows(n), width, centers=2 * k, cluster_std=1 + width**0.5, random_state=1)[0], k)
        for n in (1000, 10_000, 100_000)
        for width, k in ((2, 8), (10, 12), (50, 30))
    ]
    adult, texts = datasets.adult()[0], debian()[0]
    inputs += [(adult[:1000], 10), (adult, 10), (datasets.bank()[0], 20), (datasets.diabetes()[0], 20)]
    return [*inputs, (texts[:1000], 10), (texts, 50)]


class OneStart(Ratios):
    """`cluster(starts=1)` ÷ KMeans, with the same seeds on both sides."""

    def setup(self) -> None:
        self.inputs = tables()

    def over_kmeans(self, **keywords: Any) -> tuple[Any, Any]:
        """The ratios of time and of cost, for each input."""
        totals = np.zeros((len(self.inputs), 2, 2))
        for total, (X, k) in zip(totals, self.inputs, strict=True):
            for seed in range(1 if QUICK else 6 if X.size < 2e5 else 2):
                ours = partial(fairk.cluster, X, k, starts=1, rng=seed, **keywords)
                peer = partial(KMeans(k, n_init=1, random_state=seed).fit, X)
                total[1] += ours().cost.means, peer().inertia_
                total[0] += seconds(ours), seconds(peer)
        times, costs = (totals[:, :, 0] / totals[:, :, 1]).T
        return times, costs

    def track_median_time(self) -> float:
        """Target: 1."""
        return float(np.median(self.over_kmeans()[0]))

    def track_worst_time(self) -> float:
        """Target: 2."""
        return float(self.over_kmeans()[0].max())

    def track_mean_cost(self) -> float:
        """Target: 1.005."""
        return float(self.over_kmeans()[1].mean())

    def track_median_time_without_jr(self) -> float:
        """Target: 0.5."""
        return float(np.median(self.over_kmeans(jr=False)[0]))


class Medoids(Ratios):
    """`FairKMedoids(n_init=1, jr=False)` ÷ OneBatchPAM, over five seeds. Targets: 1 and 1."""

    params: ClassVar = [["embeddings", "adult"], [10, 50]]
    param_names: ClassVar = ["input", "k"]

    def setup(self, name: str, k: int) -> None:
        try:
            from onebatch import OneBatchPAM
        except ImportError:
            raise NotImplementedError("pip install onebatch") from None
        self.X = debian()[0] if name == "embeddings" else datasets.adult()[0][:10_000]
        self.ours = [FairKMedoids(k, n_init=1, jr=False, random_state=seed) for seed in range(5)]
        self.peers = [OneBatchPAM(k, random_state=seed) for seed in range(5)]

    def fit(self, models: list[Any]) -> list[Any]:
        return [self.X[model.fit(self.X).medoid_indices_] for model in models]

    def track_time(self, name: str, k: int) -> float:
        return ratio(partial(self.fit, self.ours), partial(self.fit, self.peers))

    def track_cost(self, name: str, k: int) -> float:
        ours, peers = (
            sum(fairk.assign(self.X, centers).cost.median for centers in self.fit(models))
            for models in (self.ours, self.peers)
        )
        return float(ours / peers)


class Representatives(Ratios):
    """100,000 embeddings under the angular metric, each a candidate, with a shortfall of 0."""

    params: ClassVar = [[20] if QUICK else [200, 1000]]
    param_names: ClassVar = ["k"]

    def setup(self, k: int) -> None:
        self.X = embeddings(100_000)
        self.X /= np.linalg.norm(self.X, axis=1, keepdims=True)
        self.ours = partial(fairk.cluster, self.X, k, metric="angular", shortfall=0)

    def track_time_over_kmeans(self, k: int) -> float:
        """Target: 2."""
        return ratio(self.ours, partial(kmeans, self.X, k), 1)

    def track_angle_over_that_of_kmeans_rows(self, k: int) -> float:
        """Target: 1."""
        nearest = pairwise_distances_argmin(kmeans(self.X, k).cluster_centers_, self.X)
        theirs = fairk.assign(self.X, self.X[nearest], metric="angular")
        return float(self.ours().cost.median / theirs.cost.median)


class Million(Ratios):
    """1,000,000 x 384 in float32, with k = 100. Targets: 0.25 for `cluster` and 1 for `audit`."""

    params: ClassVar = [["cluster", "audit", "faiss"]]
    param_names: ClassVar = ["call"]

    def setup(self, call: str) -> None:
        self.X, self.model = embeddings(1_000_000), KMeans(100, n_init=1, random_state=0)

    def track_time_over_kmeans(self, call: str) -> float:
        peer = seconds(partial(self.model.fit, self.X))
        calls = {
            "cluster": partial(fairk.cluster, self.X, 100, starts=1),
            "audit": partial(fairk.audit, self.X, self.model.cluster_centers_, 100),
            "faiss": partial(faiss_kmeans, self.X, 100),
        }
        return seconds(calls[call]) / peer


class TwoThreads(Ratios):
    """Time with one thread ÷ time with two, on inputs that take about a second or more. Target: 1.6."""

    params: ClassVar = [["cluster", "audit"], ["diabetes", "plane", "table", "embeddings"]]
    param_names: ClassVar = ["call", "input"]

    def setup(self, call: str, name: str) -> None:
        X, k = {
            "diabetes": lambda: (datasets.diabetes()[0], 20),
            "plane": lambda: (mixture(rows(3_000_000), 2), 12),
            "table": lambda: (mixture(rows(500_000), 10), 12),
            "embeddings": lambda: (embeddings(20_000), 50),
        }[name]()
        arguments = [k] if call == "cluster" else [kmeans(X, k).cluster_centers_, k]
        self.function = partial(getattr(fairk, call), X, *arguments)

    def track_gain(self, call: str, name: str) -> float:
        return ratio(partial(self.function, workers=1), partial(self.function, workers=2))


_MAPPED = """
import re, sys
import numpy as np
import fairk
def kilobytes(name): return int(re.search(name + r":\\s+(\\d+)", open("/proc/self/status").read())[1])
folder, call, metric = sys.argv[1:]
X, centers = np.load(folder + "/X.npy", mmap_mode="r"), np.load(folder + "/centers.npy")
arguments = {"assign": [centers], "cluster": [len(centers)], "audit": [centers, len(centers)]}.get(call, [])
function = getattr(fairk, call)
X.sum()  # so that all its pages are counted before the call
before = kilobytes("VmRSS")
function(X, *arguments, metric=metric)
print((kilobytes("VmHWM") - before) * 1024 / X.nbytes)
"""


class Mapped(Ratios):
    """Peak memory beyond a mapped 300,000 x 384 float32 array ÷ its size, at k = 100 if given. Linux only.

    Targets: 0.1 for `assign`, and 0.5 for the others.
    """

    params: ClassVar = [["assign", "cluster", "audit", "find_k"], ["euclidean", "angular"]]
    param_names: ClassVar = ["call", "metric"]

    def track_memory(self, call: str, metric: str) -> float:
        with tempfile.TemporaryDirectory() as folder:
            np.save(Path(folder, "X.npy"), self.X)
            np.save(Path(folder, "centers.npy"), fairk.cluster(self.X, 100, starts=1, jr=False).centers)
            return float(subprocess.check_output([sys.executable, "-P", "-c", _MAPPED, folder, call, metric]))

    def setup(self, call: str, metric: str) -> None:
        self.X = embeddings(300_000)
