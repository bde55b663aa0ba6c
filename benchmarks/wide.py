"""Time beside one k-means fit, from small tables to embeddings. "KMeans" has n_init=1 throughout."""

from functools import partial
from typing import Any, ClassVar

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris, make_blobs
from sklearn.metrics import davies_bouldin_score

import fairk
from fairk.estimators import FairKMeans

from . import datasets
from .measure import QUICK, Ratios, kmeans, peak_megabytes, ratio, rows, seconds
from .representatives import debian

KS = {
    "iris": 3,
    "plane": 8,
    "adult": 10,
    "diabetes": 20,
    "blobs": 20,
    "normal": 20,
    "embeddings": 50,
    "resampled": 100,
}


def resampled(X: Any, n: int, rng: np.random.Generator) -> Any:
    """Rows drawn with replacement, with noise of 0.02 in each column."""
    return X[rng.integers(len(X), size=n)] + 0.02 * rng.standard_normal((n, X.shape[1]), X.dtype)


def load(name: str) -> Any:
    rng = np.random.default_rng(0)
    if name in ("adult", "diabetes"):
        return getattr(datasets, name)()[0]
    if name == "iris":
        return load_iris().data
    if name == "blobs":
        return make_blobs(rows(200_000), 16, centers=30, random_state=0)[0]
    if name in ("plane", "normal"):
        return rng.normal(size=(1000, 2) if name == "plane" else (rows(100_000), 32))
    X = debian()[0].astype(np.float32)
    return X if name == "embeddings" else resampled(X, rows(100_000), rng)


def tenfold(name: str) -> Any:
    """Ten times the rows of an input: generated in the same way, or resampled from a real one."""
    rng = np.random.default_rng(0)
    if name == "blobs":
        return make_blobs(rows(2_000_000), 16, centers=30, random_state=0)[0]
    if name == "normal":
        return rng.normal(size=(rows(1_000_000), 32))
    return resampled(load("embeddings" if name == "resampled" else name), rows(10 * len(load(name))), rng)


class Cluster(Ratios):
    """Targets for the time, in the order of the inputs: 3, 3, 4, 1.5, 2, 0.5, 3, and 1 at a cost of 1.002."""

    params: ClassVar = [list(KS)]
    param_names: ClassVar = ["input"]

    def setup(self, name: str) -> None:
        X = load(name)
        self.ours, self.peer = partial(fairk.cluster, X, KS[name]), partial(kmeans, X, KS[name])
        self.repeats = 30 if len(X) <= 1000 else 3

    def track_time_over_kmeans(self, name: str) -> float:
        return ratio(self.ours, self.peer, self.repeats)

    def track_time_without_jr_over_kmeans(self, name: str) -> float:
        return ratio(partial(self.ours, jr=False), self.peer, self.repeats)

    def track_cost_over_kmeans(self, name: str) -> float:
        return float(self.ours().cost.means / self.peer().inertia_)


class Growth(Ratios):
    """Time on ten times the rows ÷ time on the input. Target: 14."""

    params: ClassVar = [list(KS)[2:3] if QUICK else list(KS)[2:], ["cluster", "audit", "greedy_capture"]]
    param_names: ClassVar = ["input", "call"]

    def setup(self, name: str, call: str) -> None:
        self.inputs = tenfold(name), load(name)

    def track_time_of_tenfold(self, name: str, call: str) -> float:
        k = KS[name]
        arguments = (kmeans(self.inputs[1], k).cluster_centers_, k) if call == "audit" else (k,)
        return ratio(*(partial(getattr(fairk, call), X, *arguments) for X in self.inputs))


def faiss_kmeans(X: Any, k: int) -> Any:
    """Faiss' defaults, which train on 256 points for each centre, and then a label for every point."""
    import faiss

    model = faiss.Kmeans(X.shape[1], k)
    model.train(X)
    return model.assign(X)


def audit_of_first_rows(X: Any, k: int) -> Any:
    """An audit of KMeans' centres for the first 10,000 rows."""
    return fairk.audit(X, kmeans(X[:10_000], k).cluster_centers_, k)


class MillionEmbeddings(Ratios):
    """1,000,000 x 384 in float32, with k = 100. No targets."""

    calls: ClassVar = {
        "cluster": fairk.cluster,
        "audit": audit_of_first_rows,
        "greedy_capture": fairk.greedy_capture,
        "scikit-learn": kmeans,
        "faiss": faiss_kmeans,
    }
    params: ClassVar = [list(calls)]
    param_names: ClassVar = ["call"]
    unit = "seconds or MB"

    def setup(self, call: str) -> None:
        self.X = tenfold("resampled")

    def track_seconds(self, call: str) -> float:
        return seconds(partial(self.calls[call], self.X, 100))

    def track_megabytes(self, call: str) -> float:
        return peak_megabytes(self.calls[call], self.X, 100)


class Methods(Ratios):
    """`FairKMeans` on 384 columns, with the check of its input. Target: 1.1 for `predict`."""

    params: ClassVar = [["predict", "transform", "score"], ["float32", "float64"]]
    param_names: ClassVar = ["method", "type"]

    def setup(self, method: str, dtype: str) -> None:
        self.X = load("resampled").astype(dtype)
        self.models = FairKMeans(100, jr=False).fit(self.X[:1000]), kmeans(self.X[:1000], 100)

    def track_time_over_kmeans(self, method: str, dtype: str) -> float:
        ours, peer = (partial(getattr(model, method), self.X) for model in self.models)
        return ratio(ours, peer)


class PMedian(Ratios):
    """The odd-numbered 20 of the OR-Library's problems. Targets: 2 missed optima, and 1.002."""

    def setup(self) -> None:
        self.problems = []
        for number in range(1, 4 if QUICK else 40, 2):
            with np.load(datasets.data_path(f"or-library/pmed{number:02}.npz")) as file:
                self.problems.append(
                    (file["distances"].astype(float), int(file["k"]), float(file["optimum"]))
                )

    def costs_over_optima(self, bound: bool = False) -> list[float]:
        return [
            fairk.cluster(matrix, k, metric="precomputed", jr=False, bound=bound).cost.median / optimum
            for matrix, k, optimum in self.problems
        ]

    def track_missed_optima(self) -> int:
        return sum(cost > 1 for cost in self.costs_over_optima())

    def track_worst_cost_over_optimum(self) -> float:
        return max(self.costs_over_optima())

    def track_worst_cost_over_optimum_with_bound(self) -> float:
        """Target: 1.001."""
        return max(self.costs_over_optima(bound=True))

    def track_seconds(self) -> float:
        return seconds(self.costs_over_optima)


class ManyClusters(Ratios):
    """20,000 points in 10 dimensions. No targets."""

    def track_tight_partition_over_kmeans(self) -> float:
        X, k = np.random.default_rng(0).normal(size=(rows(20_000), 10)), rows(20_000) // 40
        return ratio(lambda: fairk.tight_partition(X, k), lambda: kmeans(X, k), 1)

    def track_check_nice_over_davies_bouldin(self) -> float:
        X, labels = make_blobs(rows(20_000), 10, centers=rows(20_000) // 10, random_state=0)
        return ratio(lambda: fairk.check_nice(X, labels), lambda: davies_bouldin_score(X, labels))


class FortranOrder(Ratios):
    """A 5,000 x 5,000 matrix as a frame gives it, beside the same in C order. No targets."""

    params: ClassVar = [["greedy_capture", "audit_jr", "audit_core", "cluster"]]
    param_names: ClassVar = ["call"]

    def track_time_over_c_order(self, call: str) -> float:
        X = np.random.default_rng(0).normal(size=(rows(5000), 5))
        matrix, arguments = cdist(X, X), (np.arange(10), 10) if call.startswith("audit") else (10,)
        ours, peer = (
            partial(getattr(fairk, call), each, *arguments, metric="precomputed")
            for each in (matrix.T, matrix)
        )
        return ratio(ours, peer)
