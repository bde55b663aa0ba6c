"""An audit on two Dask worker processes."""

import numpy as np
from distributed import Client, LocalCluster

import fairk

from .measure import Ratios, kmeans, ratio, rows


class TwoWorkers(Ratios):
    """Time over one thread's for `audit(risk=0)` on 60,000 × 64 normal points, with their transfer."""

    def track_audit(self) -> float:
        X = np.random.default_rng(0).normal(size=(rows(60_000), 64))
        centers = kmeans(X, 20).cluster_centers_
        local = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
        with (
            LocalCluster(
                n_workers=2, threads_per_worker=1, host="127.0.0.1", scheduler_kwargs=local
            ) as cluster,
            Client(cluster) as client,
        ):
            fairk.audit(X[:100], centers, 20, workers=client)  # the workers import fairk
            return ratio(
                lambda: fairk.audit(X, centers, 20, risk=0, workers=client),
                lambda: fairk.audit(X, centers, 20, risk=0),
            )
