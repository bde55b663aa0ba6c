"""The shortfall's audit, as a ratio to one k-means fit."""

from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.datasets import make_blobs

import fairk

from . import datasets
from .measure import QUICK, Ratios, kmeans, ratio, rows
from .wide import KS, load


class Country(Ratios):
    """The US block groups. Target: 1, for any centres."""

    params: ClassVar = [[435, 1000], ["cheapest", "random"]]
    param_names: ClassVar = ["k", "centers"]

    def setup(self, k: int, centers: str) -> None:
        self.places, self.people = datasets.block_groups()

    def track_audit_proportional(self, k: int, centers: str) -> float:
        k = k // 20 if QUICK else k
        keywords: dict[str, Any] = {"metric": "great_circle", "sample_weight": self.people}
        if centers == "random":
            chosen = np.random.default_rng(0).choice(self.places, k, replace=False)
        else:
            chosen = fairk.cluster(self.places, k, jr=False, **keywords).centers
        ours = partial(fairk.audit_proportional, self.places, chosen, k, **keywords)
        return ratio(ours, partial(kmeans, datasets.unit_vectors(self.places), k, sample_weight=self.people))


class Tables(Ratios):
    """The audit of KMeans' centres."""

    params = ("adult", "bank", "diabetes", "blobs", "blobs in 4-d", "embeddings")
    param_names = ("data",)

    def setup(self, data: str) -> None:
        if data == "bank":
            self.X, self.k = datasets.bank()[0], 15
        elif data == "blobs in 4-d":
            self.X, self.k = make_blobs(rows(300_000), 4, centers=15, random_state=0)[0], 10
        else:
            self.X, self.k = load(data), KS[data]

    def track_audit_proportional(self, data: str) -> float:
        peer = partial(kmeans, self.X, self.k)
        return ratio(partial(fairk.audit_proportional, self.X, peer().cluster_centers_, self.k), peer)


class Ties(Ratios):
    def track_fractional_over_whole(self) -> float:
        """Rows of 0 and 0.1 under Chebyshev's metric, over the same rows of 0 and 1."""
        whole = (np.random.default_rng(0).random((1000, 64)) < 0.05).astype(float)
        tenths, ones = (
            partial(fairk.audit_proportional, X, X[:10], 10, metric="chebyshev") for X in (0.1 * whole, whole)
        )
        return ratio(tenths, ones)
