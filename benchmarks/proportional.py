"""Greedy Capture and the audits, as ratios to k-means and to one pass over all pairs."""

import subprocess
import sys
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

import fairk

from . import datasets
from .measure import Call, Ratios, all_pairs_pass, kmeans, peak_megabytes, ratio, rows
from .wide import KS, load


def blobs(n: int) -> Any:
    return make_blobs(rows(n), 2, centers=15, random_state=0)[0]


def normal(n: int, width: int) -> Any:
    return np.random.default_rng(0).normal(size=(rows(n), width))


class MillionPoints(Ratios):
    def setup(self) -> None:
        self.X = blobs(10**6)

    def track_greedy_capture(self) -> float:
        return ratio(lambda: fairk.greedy_capture(self.X, 10), lambda: kmeans(self.X, 10))

    def track_growth_from_a_tenth(self) -> float:
        tenth = self.X[: len(self.X) // 10]
        return ratio(lambda: fairk.greedy_capture(self.X, 10), lambda: fairk.greedy_capture(tenth, 10))

    def track_audit(self) -> float:
        centers = kmeans(self.X, 10).cluster_centers_
        return ratio(lambda: fairk.audit(self.X, centers, 10), lambda: kmeans(self.X, 10))

    def track_audit_proportional(self) -> float:
        centers = kmeans(self.X, 10).cluster_centers_
        return ratio(lambda: fairk.audit_proportional(self.X, centers, 10), lambda: kmeans(self.X, 10))

    def track_audit_discrepancy(self) -> float:
        """Target: 2."""
        centers = kmeans(self.X, 10).cluster_centers_
        return ratio(lambda: fairk.audit_discrepancy(self.X, centers, 10), lambda: kmeans(self.X, 10))

    def track_expanding_approvals(self) -> float:
        return ratio(lambda: fairk.expanding_approvals(self.X, 10), lambda: kmeans(self.X, 10))


class Bank(Ratios):
    def setup(self) -> None:
        self.X = datasets.bank()[0]

    def track_expanding_approvals(self) -> float:
        """Target: 25."""
        return ratio(lambda: fairk.expanding_approvals(self.X, 15), lambda: kmeans(self.X, 15))


class EvenClouds(Ratios):
    """A million 2-d points among which very many candidates nearly tie."""

    params = ("uniform", "normal")
    param_names = ("cloud",)

    def track_greedy_capture(self, cloud: str) -> float:
        X = normal(10**6, 2) if cloud == "normal" else np.random.default_rng(0).random((rows(10**6), 2))
        return ratio(lambda: fairk.greedy_capture(X, 10), lambda: kmeans(X, 10), repeats=1)


class Memory(Ratios):
    unit = "MB"

    def track_greedy_capture(self) -> float:
        return peak_megabytes(fairk.greedy_capture, blobs(10**6), 10)

    def track_audit(self) -> float:
        X = blobs(10**6)
        return peak_megabytes(fairk.audit, X, X[:10], 10)


class BlockGroups(Ratios):
    def setup(self) -> None:
        self.places, self.people = datasets.block_groups()

    def track_greedy_capture(self) -> float:
        vectors = datasets.unit_vectors(self.places)
        return ratio(
            lambda: fairk.greedy_capture(self.places, 100, metric="great_circle", sample_weight=self.people),
            lambda: kmeans(vectors, 100, sample_weight=self.people),
        )

    def track_audit_proportional(self) -> float:
        vectors, keywords = (
            datasets.unit_vectors(self.places),
            {"metric": "great_circle", "sample_weight": self.people},
        )
        centers = fairk.cluster(self.places, 100, jr=False, **keywords).centers
        return ratio(
            lambda: fairk.audit_proportional(self.places, centers, 100, **keywords),
            lambda: kmeans(vectors, 100, sample_weight=self.people),
        )


class Discrepancy(Ratios):
    """US block groups. Target: 2 at k = 435. Nearly proportional centres are hardest, as many balls tie."""

    params = ([435, 1000], ["plain", "proportional"])
    param_names = ("k", "centers")

    def setup(self, k: int, centers: str) -> None:
        self.places, self.people = datasets.block_groups()

    def track_audit_discrepancy(self, k: int, centers: str) -> float:
        vectors, power = datasets.unit_vectors(self.places), 1.0 if centers == "proportional" else 0.0
        found = fairk.cluster(
            self.places, k, metric="great_circle", sample_weight=self.people, proportional=power, jr=False
        ).centers
        return ratio(
            lambda: fairk.audit_discrepancy(
                self.places, found, k, metric="great_circle", sample_weight=self.people
            ),
            lambda: kmeans(vectors, k, sample_weight=self.people),
        )


class Tables(Ratios):
    """Ordinary tables and embeddings, at the default risk. Audits are of KMeans' centres."""

    params = ("adult", "diabetes", "blobs", "normal", "embeddings", "resampled")
    param_names = ("data",)

    def setup(self, data: str) -> None:
        self.X, self.k = load(data), KS[data]
        self.peer = lambda: kmeans(self.X, self.k)

    def track_audit(self, data: str) -> float:
        centers = self.peer().cluster_centers_
        return ratio(lambda: fairk.audit(self.X, centers, self.k), self.peer)

    def track_greedy_capture(self, data: str) -> float:
        return ratio(lambda: fairk.greedy_capture(self.X, self.k), self.peer)


class ManyDimensions(Ratios):
    params = ("normal", "adult")
    param_names = ("data",)

    def setup(self, data: str) -> None:
        self.X = normal(30_000, 16) if data == "normal" else datasets.adult()[0]

    def track_greedy_capture(self, data: str) -> float:
        return ratio(lambda: fairk.greedy_capture(self.X, 10), lambda: all_pairs_pass(self.X))

    def track_audit_core(self, data: str) -> float:
        centers = kmeans(self.X, 10).cluster_centers_
        return ratio(lambda: fairk.audit_core(self.X, centers, 10), lambda: all_pairs_pass(self.X))


class Embeddings(Ratios):
    def track_greedy_capture(self) -> float:
        X = normal(20_000, 384).astype(np.float32)
        X /= np.linalg.norm(X, axis=1, keepdims=True)
        return ratio(lambda: fairk.greedy_capture(X, 20), lambda: X @ X.T)


class Matrix(Ratios):
    params = ("plane", "uniform")
    param_names = ("entries",)

    def track_greedy_capture(self, entries: str) -> float:
        X = normal(10_000, 2)
        matrix = cdist(X, X) if entries == "plane" else np.random.default_rng(0).random((len(X), len(X)))
        return ratio(
            lambda: fairk.greedy_capture(matrix, 20, metric="precomputed"),
            lambda: np.partition(matrix, len(X) // 20, axis=1),
        )


def warm_ratio(ours: Call, peer: Call) -> float:
    """For calls so short that they must run back to back, as in a hot path, to be timed with warm caches."""
    return ratio(lambda: [ours() for _ in range(100)], lambda: [peer() for _ in range(100)], repeats=10)


class SmallCalls(Ratios):
    def track_greedy_capture(self) -> float:
        X = blobs(100)
        return warm_ratio(lambda: fairk.greedy_capture(X, 5), lambda: kmeans(X, 5))

    def track_in_core_on_a_kept_instance(self) -> float:
        X = blobs(10_000)
        instance, model = fairk.Instance(X), kmeans(X, 10)
        return warm_ratio(
            lambda: fairk.in_core(instance, model.cluster_centers_, 10), lambda: model.predict(X)
        )

    def track_in_core_that_passes(self) -> float:
        """With no violation to stop at, the search runs to its end."""
        X = blobs(10_000)
        instance, model = fairk.Instance(X), kmeans(X, 10)
        centers = model.cluster_centers_
        alpha = fairk.audit_core(instance, centers, 10).alpha
        return warm_ratio(lambda: fairk.in_core(instance, centers, 10, alpha), lambda: model.predict(X))

    def track_import(self) -> float:
        def seconds_to_import(name: str) -> float:
            script = (
                f"import time; start = time.perf_counter(); import {name}; print(time.perf_counter() - start)"
            )
            return float(subprocess.check_output([sys.executable, "-P", "-c", script]))

        ours, theirs = zip(
            *((seconds_to_import("fairk"), seconds_to_import("numpy")) for _ in range(15)), strict=True
        )
        return min(ours) / min(theirs)
