"""`find_k`: run one of the methods, fit its clusters to the options, and measure them."""

from __future__ import annotations

import math

import numpy as np

from fairk._core.runtime.control import Run
from fairk._input import checks
from fairk._input.instance import Instance
from fairk._running import Report, ignore, progress_bar, thread_count
from fairk._spectral import tidying
from fairk._spectral.baselines import LONGEST_SWEEP, elbow_clusters, gap_clusters
from fairk._spectral.boundaries import Surveyor, split_evidence
from fairk._spectral.count import ClusterCount, column_note, doubts_about, evidence_curve
from fairk._spectral.nice import niceness_of
from fairk._spectral.nuclei import nuclei_clusters
from fairk._spectral.peeling import LEAST_WEIGHT, peeled_clusters
from fairk._spectral.points import read_points
from fairk._spectral.sampler import ClearingSampler, Sampler
from fairk._types import Array, ArrayLike, Indices, Seed

METHODS = ("nuclei", "sdp", "elbow", "gap")


def _nuclei(
    sampler: Sampler, clusters: list[Indices], labels: Indices, found: list[Indices]
) -> list[Indices]:
    """For each cluster, its part of the first found nucleus that lies mostly in it, or else its core."""
    own: dict[int, Indices] = {}
    for rows in found:
        label = int(np.bincount(labels[rows]).argmax())
        own.setdefault(label, rows[labels[rows] == label])
    return [own[j] if j in own else tidying.core_of(sampler, rows) for j, rows in enumerate(clusters)]


def _read_weight(min_weight: float | None, method: str) -> float | None:
    if min_weight is None:
        return None
    weight = checks.real_number(min_weight, "min_weight", 0, 1)
    if weight == 0:
        raise ValueError("min_weight must be a share of the points above 0, or None, not 0")
    if method == "sdp" and weight < LEAST_WEIGHT:
        raise ValueError(
            f'method="sdp" needs a min_weight of at least {LEAST_WEIGHT}, not {weight:g}; '
            "use the default method"
        )
    return weight


def find_k(
    X: ArrayLike | Instance,
    *,
    min_weight: float | None = None,
    max_k: int | None = None,
    method: str = "nuclei",
    rng: Seed = 0,
    workers: int = 1,
    progress: bool = False,
) -> ClusterCount:
    """Find the number of clusters in unweighted Euclidean points, which may be 1.

    A cluster is a convex, single-peaked cloud of any size and stretch; a ring or a spiral counts as several.
    Every method is a heuristic. The default searches samples, so that it takes O(n·d² + n·d·log n + n·k)
    time in all, and at most about two float64 copies of X.

    Parameters
    ----------
    X : array-like of shape (n, d)
    min_weight : float, optional
        The least share of the points that a cluster holds. Where clusters overlap, a fifth of it may be
        points in doubt that went to a neighbour. By default a cluster needs about ln n points.
    max_k : int, optional
        If more clusters are found, the closest are merged. "elbow" and "gap" try k up to 60, or up to
        `max_k` if it is larger, and refuse one over 200.
    method : {"nuclei", "sdp", "elbow", "gap"}
        "nuclei" grows many small nuclei, and merges neighbours that no line tells apart.
        "sdp" peels nuclei off with a semidefinite relaxation. It is slow, and needs well-separated clusters
        that each hold 4% of the points or more.
        "elbow" and "gap" are the usual rules on the k-means cost, for comparison.
    rng : int or Generator, default 0
    workers : int, default 1
    progress : bool, default False

    Returns
    -------
    ClusterCount

    References
    ----------
    C. Bhattacharyya, R. Kannan and A. Kumar, "How many clusters? An algorithmic answer", SODA 2022.

    Examples
    --------
    >>> import fairk
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(300, 2)) + np.repeat([[0, 0], [8, 0], [0, 8]], 100, axis=0)
    >>> fairk.find_k(X).k
    3
    """
    names = X._data.layout.columns if isinstance(X, Instance) else checks.column_names(X)
    points = read_points(X)
    method = checks.one_of(method, "method", METHODS)
    min_weight = _read_weight(min_weight, method)
    max_k = None if max_k is None else checks.whole_number(max_k, "max_k")
    if method in ("elbow", "gap") and max_k is not None and max_k > LONGEST_SWEEP:
        raise ValueError(
            f'method="{method}" fits k-means at every k in turn, so max_k must be at most {LONGEST_SWEEP}, '
            f"not {max_k:,}; lower it, or use the default method"
        )
    generator, run = checks.generator(rng), Run(thread_count(workers))
    with progress_bar(progress, "find k") as report:
        return count_clusters(
            points,
            generator,
            run,
            method=method,
            min_weight=min_weight,
            max_k=max_k,
            names=names,
            report=report,
        )


def count_clusters(
    points: Array,
    rng: np.random.Generator,
    run: Run,
    *,
    method: str = "nuclei",
    min_weight: float | None = None,
    max_k: int | None = None,
    names: tuple[object, ...] | None = None,
    report: Report = ignore,
) -> ClusterCount:
    """`find_k` for points and options that are already checked. `names` are the columns', for the report."""
    n, weight, most = len(points), min_weight, max_k or 0
    least = max(2, round(math.log(n)))
    required = least if weight is None else math.ceil(weight * n * (1 - 1e-12))
    sampler = ClearingSampler(points, max(2, min(least, required)), rng)
    found: list[Indices] = []
    scores: dict[int, float] = {}
    doubts = []
    if n < 2 * sampler.least:
        clusters = [sampler.rows]
    elif method == "nuclei":
        clusters = nuclei_clusters(sampler, required, run, report)
    elif method == "sdp":
        clusters, found, passed = peeled_clusters(sampler, weight, run, report)
        doubts += [] if passed else ["a cluster still fails its check at the lowest weight tried"]
    else:
        baseline = elbow_clusters if method == "elbow" else gap_clusters
        clusters, scores = baseline(sampler, max_k, run, report)
    clusters = tidying.without_small(sampler, clusters, max(2, required), run)
    if 0 < most < len(clusters):
        doubts.append(f"{len(clusters):,} clusters were found, and merged to meet max_k")
        clusters = tidying.at_most(sampler, clusters, most)
    clusters.sort(key=lambda rows: rows[0])
    k, labels = len(clusters), np.empty(n, np.int64)
    for label, rows in enumerate(clusters):
        labels[rows] = label
    boundaries = Surveyor(sampler).boundaries(clusters)
    splits = np.array([split_evidence(sampler, rows) for rows in clusters])
    report(0.9)
    resolution = float(sampler.steps.max()) * sampler.unit
    niceness, centers = niceness_of(points, clusters, tuple(range(k)), boundaries, resolution, sampler.rng)
    nuclei = tuple(_nuclei(sampler, clusters, labels, found))
    doubts += doubts_about(boundaries, splits, n)
    notes = [f"This answer is weakly supported: {'; '.join(doubts)}."] if doubts else []
    return ClusterCount(
        k=k,
        labels=labels,
        centers=centers,
        nuclei=nuclei,
        niceness=niceness,
        boundaries=tuple(boundaries),
        splits=splits,
        scores=scores or evidence_curve(boundaries, splits),
        weak=bool(doubts),
        method=method,
        _notes=(*notes, *column_note(sampler, names)),
    )
