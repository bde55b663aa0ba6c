"""`find_k` on generated and large inputs, `tight_subset` and `tight_partition`."""

import tempfile
import tracemalloc
from typing import Any, ClassVar

import numpy as np
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

import fairk

from . import datasets
from .measure import QUICK, Call, Ratios, kmeans, ratio, rows, seconds
from .mixtures import FAMILIES

# The constants of find_k were chosen on seeds under 1,000. Never tune on these.
HELD_OUT = range(30_000, 30_002 if QUICK else 30_100)


def is_right(found: Any, labels: Any) -> bool:
    return bool(found.k == len(set(labels[labels >= 0])))


def traced_peak(call: Call) -> float:
    """The most bytes that a call has allocated at once."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return float(peak)


def spectral_cost(X: Any, labels: Any) -> float:
    return sum(np.count_nonzero(labels == j) * fairk.sigma(X[labels == j]) ** 2 for j in set(labels))


class Mixtures(Ratios):
    """Target: 0.95 for "separated". The other families show where the method's limits lie."""

    unit = "share"
    params: ClassVar = list(FAMILIES)
    param_names: ClassVar = ["family"]

    def track_right_k(self, family: str) -> float:
        drawn = (FAMILIES[family](np.random.default_rng(seed)) for seed in HELD_OUT)
        return float(np.mean([is_right(fairk.find_k(X), labels) for X, labels in drawn]))


class HardCases(Ratios):
    """The share of 20 draws with the right k. Target: 1 for both."""

    unit = "share"

    def share(self, means: Any, size: int, deviations: Any) -> float:
        centers = np.repeat(means, size, axis=0)
        drawn = (np.random.default_rng(seed).normal(centers, deviations) for seed in HELD_OUT[:20])
        return float(np.mean([fairk.find_k(X).k == len(means) for X in drawn]))

    def track_four_cigars(self) -> float:
        return self.share(np.outer(np.arange(4), [0, 8]), 300, [10, 1])

    def track_eight_gaussians_in_1024_dimensions(self) -> float:
        return self.share(np.eye(8, 1024) * 10 / 2**0.5, 125, 1)


class Million(Ratios):
    """1,000,000 × 20 in 30 clusters. Targets for find_k: 5 in time, and 3 in memory."""

    def setup(self) -> None:
        self.X = make_blobs(rows(1_000_000), 20, centers=30, random_state=0)[0]

    def track_found_k_over_30(self) -> float:
        return fairk.find_k(self.X).k / 30

    def track_time_over_kmeans(self) -> float:
        return ratio(lambda: fairk.find_k(self.X), lambda: kmeans(self.X, 30))

    def track_extra_memory_over_input(self) -> float:
        return traced_peak(lambda: fairk.find_k(self.X)) / self.X.nbytes

    def track_tight_subset_time_over_kmeans(self) -> float:
        return ratio(lambda: fairk.tight_subset(self.X, len(self.X) // 40), lambda: kmeans(self.X, 30))


class TenThousand(Ratios):
    """10,000 rows in 10 clusters, against KMeans(10, n_init=10). Target: 2."""

    params: ClassVar = [2, 10, 100]
    param_names: ClassVar = ["columns"]

    def setup(self, columns: int) -> None:
        self.tables = [
            make_blobs(rows(10_000), columns, centers=10, random_state=seed)[0] for seed in HELD_OUT[:5]
        ]

    def over_kmeans(self, call: Any) -> float:
        return ratio(lambda: [call(X) for X in self.tables], lambda: [kmeans(X, 10, 10) for X in self.tables])

    def track_time_over_kmeans(self, _: int) -> float:
        return self.over_kmeans(fairk.find_k)

    def track_time_with_report_over_kmeans(self, _: int) -> float:
        return self.over_kmeans(lambda X: str(fairk.find_k(X)))


class Mapped(Ratios):
    """A mapped 300,000 × 384 float32 array. Targets: 3 in time, at the k that is found, and 0.5 in memory."""

    params: ClassVar = [["blobs", "embeddings"], ["euclidean", "angular"]]
    param_names: ClassVar = ["rows", "metric"]

    def setup(self, kind: str, _: str) -> None:
        """The rows scatter round 30 means, or a little round the Debian embeddings."""
        rng = np.random.default_rng(HELD_OUT[0])
        if kind == "blobs":
            means, noise = rng.standard_normal((30, 384), np.float32), 1.0
        else:
            means, noise = np.load(datasets.data_path("debian_embeddings.npz"))["X"].astype(np.float32), 0.01
        folder, n = tempfile.TemporaryDirectory(), rows(300_000)
        X = means[rng.integers(len(means), size=n)] + noise * rng.standard_normal((n, 384), np.float32)
        np.save(f"{folder.name}/X.npy", X)
        self.X, self.folder = np.load(f"{folder.name}/X.npy", mmap_mode="r"), folder

    def teardown(self, *_: str) -> None:
        vars(self).clear()  # the map and then its folder, unless `setup` was skipped

    def track_time_over_kmeans(self, _: str, metric: str) -> float:
        k = fairk.find_k(self.X, metric=metric).k
        return ratio(lambda: fairk.find_k(self.X, metric=metric), lambda: kmeans(self.X, k), repeats=1)

    def track_extra_memory_over_input(self, _: str, metric: str) -> float:
        return traced_peak(lambda: fairk.find_k(self.X, metric=metric)) / self.X.nbytes


class ManyClusters(Ratios):
    """Inputs on which the k that is found, not n, sets the time."""

    def setup(self) -> None:
        side = 4 if QUICK else 45
        self.means = 14.0 * np.indices((side, side)).reshape(2, -1).T
        self.X = np.random.default_rng(HELD_OUT[0]).normal(np.repeat(self.means, 50, axis=0))

    def track_found_k_over_true_k(self) -> float:
        return fairk.find_k(self.X).k / len(self.means)

    def track_time_over_kmeans(self) -> float:
        return ratio(lambda: fairk.find_k(self.X), lambda: kmeans(self.X, len(self.means)))


class BlockGroups(Ratios):
    """Clusters within clusters: the US block groups on the globe, weighted by their people."""

    unit = "seconds"

    def setup(self) -> None:
        self.X, self.people = datasets.block_groups()

    def track_seconds(self) -> float:
        return seconds(lambda: fairk.find_k(self.X, metric="great_circle", sample_weight=self.people))


class Relaxation(Ratios):
    """A fifth of n points, from four Gaussians in three dimensions."""

    params: ClassVar = [60, 300]
    param_names: ClassVar = ["n"]

    def setup(self, n: int) -> None:
        self.X = make_blobs(20 if QUICK else n, 3, centers=4, random_state=0)[0]

    def solve(self) -> Any:
        return fairk.tight_subset(self.X, len(self.X) // 5, method="sdp")

    def track_bound_over_sigma(self, n: int) -> float:
        found = self.solve()
        return float(found.lower_bound / found.sigma)

    def track_seconds(self, n: int) -> float:
        return seconds(self.solve)

    track_seconds.unit = "seconds"  # type: ignore[attr-defined]


class Partition(Ratios):
    """Targets: at most 1 in cost, and every spherical mixture recovered."""

    def track_worst_cost_over_kmeans(self) -> float:
        ratios = []
        for family in ("overlapping", "uneven", "cigars", "wide"):
            for seed in HELD_OUT[:10]:
                X, labels = FAMILIES[family](np.random.default_rng(seed))
                k = labels.max() + 1
                ratios.append(fairk.tight_partition(X, k).cost / spectral_cost(X, kmeans(X, k, 10).labels_))
        return max(ratios)

    def track_share_recovered(self) -> float:
        """2 to 10 unit Gaussians of 30 to 300 points in 10 to 200 dimensions, means 10 apart."""
        recovered = []
        for rng in map(np.random.default_rng, HELD_OUT[:40]):
            k, d = rng.integers(2, 11), rng.integers(10, 201)
            labels = np.repeat(np.arange(k), rng.integers(30, 301, k))
            X = rng.normal(np.eye(k, d)[labels] * 10 / 2**0.5)
            recovered.append(adjusted_rand_score(labels, fairk.tight_partition(X, k).labels) == 1)
        return float(np.mean(recovered))
