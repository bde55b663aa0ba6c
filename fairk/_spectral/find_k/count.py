"""`find_k`: run one of the methods, fit its clusters to the options, and measure them."""

from __future__ import annotations

import math

import numpy as np

from fairk._core.runtime.control import Run
from fairk._input import checks
from fairk._input.instance import Instance
from fairk._input.points import feature_names, read_vectors
from fairk._running import Report, ignore, progress_bar, thread_count
from fairk._spectral import settings
from fairk._spectral.conditions.boundaries import BoundaryFinder, split_evidence
from fairk._spectral.conditions.nice import measure_clusters
from fairk._spectral.find_k.baselines import elbow_clusters, gap_clusters
from fairk._spectral.find_k.cleaning import CleaningSampler
from fairk._spectral.find_k.levels import Level, chosen_level, tree_through
from fairk._spectral.find_k.nuclei import nuclei_clusters
from fairk._spectral.find_k.peeling import peeled_clusters
from fairk._spectral.find_k.postprocessing import dissolve_small, merge_unsupported
from fairk._spectral.find_k.result import ClusterCount, column_note, doubts_about, evidence_curve
from fairk._spectral.find_k.ties import recorded_step
from fairk._spectral.labels import rows_by_label
from fairk._spectral.linear import smallest
from fairk._types import Array, ArrayLike, Indices, Seed

BASELINES = {"elbow": elbow_clusters, "gap": gap_clusters}
METHODS = ("nuclei", "sdp", *BASELINES)


def _read_weight(min_weight: float | None, method: str) -> float | None:
    if min_weight is None:
        return None
    weight = checks.real_number(min_weight, "min_weight", 0, 1)
    if weight == 0:
        raise ValueError("min_weight must be a share of the points above 0, or None, not 0")
    if method == "sdp" and weight < settings.LEAST_PEELING_WEIGHT:
        raise ValueError(
            f'method="sdp" needs a min_weight of at least {settings.LEAST_PEELING_WEIGHT}, not {weight:g}; '
            "use the default method"
        )
    return weight


def _read_max_k(max_k: int | None, method: str) -> int | None:
    if max_k is None:
        return None
    max_k = checks.whole_number(max_k, "max_k")
    if method in BASELINES and max_k > settings.LONGEST_SWEEP:
        raise ValueError(
            f'method="{method}" fits k-means at every k in turn, so max_k must be at most '
            f"{settings.LONGEST_SWEEP}, not {max_k:,}; lower it, or use the default method"
        )
    return max_k


def find_k(
    X: ArrayLike | Instance,
    *,
    min_weight: float | None = None,
    max_k: int | None = None,
    method: str = "nuclei",
    metric: str | None = None,
    rng: Seed = 0,
    workers: int = 1,
    progress: bool = False,
) -> ClusterCount:
    """Find the number of clusters in unweighted points, which may be 1.

    A cluster is a single-peaked cloud of any size and stretch, or one connected shape such as a ring. Where
    clusters lie within clusters, the result has the other `levels` too.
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
        "nuclei" grows many small nuclei, merges neighbours that no line tells apart, and
        chooses a level of the tree above those pieces.
        "sdp" peels nuclei off with a semidefinite relaxation. It is slow, and needs well-separated clusters
        that each hold 4% of the points or more.
        "elbow" and "gap" are the usual rules on the k-means cost, for comparison.
    metric : {"euclidean", "angular"}, optional
        "angular" scales each row to length 1 first, and `centers` are then the means of those unit vectors.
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
    >>> found = fairk.find_k(np.vstack([X, X + 500]))
    >>> found.k, found.levels
    (6, (2, 6))
    >>> np.bincount(found.at(2)).tolist()
    [300, 300]
    """
    names = feature_names(X)
    points = read_vectors(X, metric)
    method = checks.one_of(method, "method", METHODS)
    min_weight = _read_weight(min_weight, method)
    max_k = _read_max_k(max_k, method)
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
    n = len(points)
    default_size = max(2, round(math.log(n)))
    required = default_size
    if min_weight is not None:
        required = math.ceil(min_weight * n * (1 - settings.WEIGHT_TOLERANCE))
    sampler = CleaningSampler(points, max(2, min(default_size, required)), rng)

    finder = BoundaryFinder(sampler)
    peeled: list[Indices] = []
    scores: dict[int, float] = {}
    doubts = []
    if n < 2 * sampler.min_size:
        clusters = [sampler.rows]
    elif method == "nuclei":
        clusters = nuclei_clusters(sampler, required, run, report)
        # An early division may have gone through a cluster that its projection did not show.
        clusters = merge_unsupported(finder, clusters, settings.CLEARLY_ONE, run)
    elif method == "sdp":
        clusters, peeled, passed = peeled_clusters(sampler, min_weight, run, report)
        if not passed:
            doubts.append("a cluster still fails its check at the lowest weight tried")
    else:
        clusters, scores = BASELINES[method](sampler, max_k, run, report)

    pieces = dissolve_small(sampler, clusters, sampler.min_size, run)
    level = Level(pieces, np.zeros(n, bool))
    if method == "nuclei":
        level = chosen_level(sampler, finder, pieces, run)
    large = dissolve_small(sampler, level.clusters, max(2, required), run, convex=not level.curved.any())
    level = level._replace(clusters=large)
    tree, levels = tree_through(finder, pieces, level, max(2, required))
    k = len(level.clusters)
    if max_k is not None and k > max_k:
        doubts.append(f"{k:,} clusters were found, and merged to meet max_k")
        k = max_k
    labels = tree.labels(k)
    clusters = rows_by_label(labels, k)
    convex = np.array([level.curved[rows].mean() < 0.5 for rows in clusters])

    boundaries = finder.boundaries(clusters)
    splits = np.array([split_evidence(sampler, rows, sampler.min_size) for rows in clusters])
    report(0.9)
    columns = sampler.read(sampler.choose(sampler.rows, settings.COLUMN_SAMPLE))
    gaps = {boundary.clusters: boundary.gap for boundary in boundaries}
    resolution = recorded_step(columns) * sampler.unit
    niceness, centers = measure_clusters(points, clusters, tuple(range(k)), gaps, resolution, rng)
    if level.is_above_families:
        doubts.append("the points form groups within groups, so k is a choice among levels")
    else:
        doubts += doubts_about(boundaries, splits, convex, n)
    notes = [f"This answer is weakly supported: {'; '.join(doubts)}."] if doubts else []
    return ClusterCount(
        k=k,
        labels=labels,
        centers=centers,
        levels=tuple(sorted({k, *levels})),
        tree=tree,
        convex=convex,
        nuclei=_nuclei(sampler, clusters, labels, peeled),
        niceness=niceness,
        boundaries=tuple(boundaries),
        splits=splits,
        scores=scores or evidence_curve(boundaries, splits),
        weak=bool(doubts),
        method=method,
        _notes=(*notes, *column_note(sampler, names)),
    )


def _nuclei(
    sampler: CleaningSampler, clusters: list[Indices], labels: Indices, peeled: list[Indices]
) -> tuple[Indices, ...]:
    """Each cluster's part of the first peeled subset mostly in it, or else the half nearest its mean."""
    nuclei: dict[int, Indices] = {}
    for rows in peeled:
        label = int(np.bincount(labels[rows]).argmax())
        nuclei.setdefault(label, rows[labels[rows] == label])
    for label, rows in enumerate(clusters):
        if label not in nuclei:
            squares = sampler.squared_distances(rows, sampler.cluster_sample(rows).mean(axis=0))
            nuclei[label] = rows[smallest(squares, (len(rows) + 1) // 2)]
    return tuple(nuclei[label] for label in range(len(clusters)))
