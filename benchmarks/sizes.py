"""Every public call and estimator method beside its nearest peer, from 100 rows to a million. No targets."""

from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.decomposition import PCA
from sklearn.metrics import davies_bouldin_score
from sklearn.metrics.cluster import contingency_matrix

import fairk
from fairk.estimators import AutoCluster, BalancedKMeans, FairKMeans, FairKMedoids, GreedyCapture

from .measure import QUICK, Call, Ratios, kmeans, ratio

K = 12
ESTIMATORS = FairKMeans, FairKMedoids, GreedyCapture, BalancedKMeans
CALLS = [
    *("cluster", "greedy_capture", "expanding_approvals", "assign", "in_core"),
    *("cluster(starts=1)", "cluster(proportional=True)", "cluster(bound=True)", "cover", "compare"),
    *("audit", "audit_discrepancy", "audit_proportional", "audit_core", "audit_jr", "audit_individual"),
    *("balanced_cluster", "balanced_assign", "audit_balance"),
    *("find_k", "tight_partition", "tight_subset", "check_nice", "check_nlsc", "sigma"),
    *(f"{estimator.__name__}.fit" for estimator in ESTIMATORS),
    "AutoCluster.fit",
    *("predict", "transform", "score"),
]


def mixture(n: int, width: int) -> Any:
    """Sixteen overlapping clusters of unequal size and spread, on axes of falling scale. Float32 if wide."""
    rng = np.random.default_rng(1)
    dtype = np.float32 if width > 100 else np.float64
    which = rng.choice(16, n, p=rng.dirichlet(np.full(16, 3.0)))
    X = rng.standard_normal((n, width), dtype)
    X *= rng.uniform(0.5, 1.5, 16).astype(dtype)[which, None]
    X += (1 + 6 / width) * rng.standard_normal((16, width), dtype)[which]
    X *= np.arange(1, width + 1, dtype=dtype) ** -0.4
    return X


def calls_on(X: Any) -> dict[str, tuple[Call, Call]]:
    """Our call and the peer's, by name. The peer is one KMeans fit where scikit-learn has nothing nearer."""
    fit = partial(kmeans, X, K)
    theirs, ours = fit(), FairKMeans(K, jr=False).fit(X[:1000])
    centers, labels = theirs.cluster_centers_, theirs.labels_
    groups = (X[:, 0] + np.random.default_rng(2).logistic(size=len(X)) > np.median(X[:, 0])).astype(int)
    sites = X[: min(len(X), 500)]
    plans = fairk.assign(X, centers), fairk.assign(X, X[:K])
    within = np.median(plans[1].distances)
    arguments = {
        **dict.fromkeys(("cluster", "greedy_capture", "expanding_approvals", "tight_partition"), (K,)),
        **{name: (centers, K) for name in CALLS if name.startswith(("audit", "in_core"))},
        "balanced_cluster": (K, groups),
        "balanced_assign": (centers, groups),
        "tight_subset": (len(X) // K,),
        "find_k": (),
        "check_nlsc": (),
    }
    return {
        **{name: (partial(getattr(fairk, name), X, *each), fit) for name, each in arguments.items()},
        **{f"{each.__name__}.fit": (partial(each(K).fit, X), fit) for each in ESTIMATORS},
        **{name: (partial(getattr(ours, name), X), partial(getattr(theirs, name), X)) for name in CALLS[-3:]},
        "cluster(starts=1)": (partial(fairk.cluster, X, K, starts=1), fit),
        "cluster(proportional=True)": (partial(fairk.cluster, X, K, proportional=True), fit),
        "cluster(bound=True)": (partial(fairk.cluster, X, K, bound=True, candidates=sites), fit),
        "cover": (partial(fairk.cover, X, within, k=K, candidates=sites), fit),
        "compare": (lambda: fairk.compare(*plans), fit),
        "AutoCluster.fit": (partial(AutoCluster().fit, X), fit),
        "assign": (partial(fairk.assign, X, centers), partial(theirs.predict, X)),
        "audit_balance": (
            partial(fairk.audit_balance, labels, groups),
            partial(contingency_matrix, labels, groups),
        ),
        "check_nice": (partial(fairk.check_nice, X, labels), partial(davies_bouldin_score, X, labels)),
        "sigma": (partial(fairk.sigma, X), partial(PCA(1).fit, X)),
    }


class Sizes(Ratios):
    params: ClassVar = [CALLS[:1], [100], [2]] if QUICK else [CALLS, [100, 10_000, 1_000_000], [2, 10, 384]]
    param_names: ClassVar = ["call", "rows", "width"]

    def track_time_over_peer(self, call: str, n: int, width: int) -> float:
        return ratio(*calls_on(mixture(n, width))[call])
