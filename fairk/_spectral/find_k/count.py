"""`find_k`: run one of the methods, fit its clusters to the options, and measure them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairk._core.runtime.control import Run
from fairk._core.spectral.merging import CLEARLY_ONE
from fairk._input import checks
from fairk._input.instance import Instance
from fairk._input.points import Table, read_table
from fairk._results.wording import noun_for
from fairk._running import Report, ignore, progress_bar, thread_count
from fairk._spectral import settings
from fairk._spectral.conditions.boundaries import BoundaryFinder
from fairk._spectral.find_k.baselines import elbow_clusters, gap_clusters
from fairk._spectral.find_k.cleaning import CleaningSampler
from fairk._spectral.find_k.labelling import Labeller, centers_and_nuclei, label_leaves
from fairk._spectral.find_k.levels import Level, chosen_level, leaves_of, tree_through
from fairk._spectral.find_k.nuclei import nuclei_clusters
from fairk._spectral.find_k.peeling import peeled_clusters
from fairk._spectral.find_k.postprocessing import merge_unsupported, without_few, without_light
from fairk._spectral.find_k.result import ClusterCount
from fairk._spectral.find_k.routing import Router
from fairk._spectral.find_k.space import fit_space, searched_rows
from fairk._spectral.find_k.support import Searched
from fairk._spectral.find_k.tree import ClusterTree, cut
from fairk._spectral.labels import groups_of
from fairk._types import ArrayLike, FindKMethod, Indices, MetricName, Seed

BASELINES = {"elbow": elbow_clusters, "gap": gap_clusters}
METHODS = ("nuclei", "sdp", *BASELINES)


def _read_weight(min_weight: float | None, method: str) -> float | None:
    if min_weight is None:
        return None
    weight = checks.real_number(min_weight, "min_weight", 0, 1)
    if weight == 0:
        raise ValueError("min_weight must be a share of the weight above 0, or None, not 0")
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
    method: FindKMethod = "nuclei",
    metric: MetricName | None = None,
    sample_weight: ArrayLike | None = None,
    rng: Seed = 0,
    workers: int = 1,
    progress: bool = False,
) -> ClusterCount:
    """Find the number of clusters, which may be 1, and the clusters.

    A cluster is a single-peaked cloud of any size and stretch, or one connected shape such as a ring. Where
    clusters lie within clusters, the result has the other `levels` too.
    Every method is a heuristic. X is read in place. A table of over four million values and 10,000 rows is
    searched in a sample of that size, and its other rows are labelled as `predict` labels new ones.

    Parameters
    ----------
    X : array-like of shape (n, d)
    min_weight : float, optional
        The least share of the weight that a cluster holds. Where clusters overlap, a fifth of it may be
        points in doubt that went to a neighbour. Whatever its weight, a cluster needs about ln n rows.
    max_k : int, optional
        If more clusters are found, the closest are merged. "elbow" and "gap" try k up to 60, or up to
        `max_k` if it is larger, and refuse one over 200.
    method : {"nuclei", "sdp", "elbow", "gap"}
        "nuclei" grows many small nuclei, merges neighbours that no line tells apart, and
        chooses a level of the tree above those pieces.
        "sdp" peels nuclei off with a semidefinite relaxation. It is slow, and needs well-separated clusters
        that each hold 4% of the points or more.
        "elbow" and "gap" are the usual rules on the k-means cost, for comparison.
    metric : {"euclidean", "angular", "great_circle", "haversine"}, optional
        "angular" scales each row to length 1 first, and `centers` are then the means of those unit vectors.
        The last two take latitudes and longitudes, as `Instance` does.
    sample_weight : array-like of shape (n,), optional
        Weights shape the density, but evidence counts rows. So scaling them all changes nothing, a light
        group far from the rest is a cluster, and one heavy row is none. A row of weight 0 only gets a label.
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
    >>> found = fairk.find_k(X)
    >>> found.k, found.predict([[7, 1]]).tolist()
    (3, [1])
    >>> found = fairk.find_k(np.vstack([X, X + 500]))
    >>> found.k, found.levels
    (6, (2, 6))
    >>> np.bincount(found.at(2)).tolist()
    [300, 300]
    """
    table = read_table(X, metric, sample_weight)
    checks.one_of(method, "method", METHODS)
    min_weight = _read_weight(min_weight, method)
    max_k = _read_max_k(max_k, method)
    generator, run = checks.generator(rng), Run(thread_count(workers))
    with progress_bar(progress, "find k") as report:
        return count_clusters(table, generator, run, method, min_weight, max_k, report)


class Pieces(NamedTuple):
    """What a method finds in the searched rows."""

    clusters: list[Indices]
    nuclei: Sequence[Indices] = ()
    scores: dict[int, float] | None = None
    doubts: tuple[str, ...] = ()


def _pieces(
    finder: BoundaryFinder,
    sampler: CleaningSampler,
    router: Router,
    method: str,
    min_weight: float | None,
    max_k: int | None,
    report: Report,
) -> Pieces:
    n = len(sampler.rows)
    if n < 2 * sampler.min_size:
        return Pieces([sampler.rows])
    if method == "nuclei":
        clusters = nuclei_clusters(sampler, router, (min_weight or 0) * n, report)
        # An early division may have gone through a cluster that its projection did not show.
        return Pieces(merge_unsupported(finder, clusters, CLEARLY_ONE))
    if method == "sdp":
        clusters, nuclei, passed = peeled_clusters(sampler, router, min_weight, report)
        doubts = () if passed else ("a cluster still fails its check at the lowest weight tried",)
        return Pieces(clusters, nuclei, doubts=doubts)
    clusters, scores = BASELINES[method](sampler, router, max_k, report)
    return Pieces(clusters, scores=scores)


def count_clusters(
    table: Table,
    rng: np.random.Generator,
    run: Run,
    method: FindKMethod = "nuclei",
    min_weight: float | None = None,
    max_k: int | None = None,
    report: Report = ignore,
) -> ClusterCount:
    """`find_k` for a table and options that are already checked."""
    rows, weights = searched_rows(table, rng)
    space, positions = fit_space(table, rows)
    n = len(rows)
    required = (min_weight or 0) * n * (1 - settings.WEIGHT_TOLERANCE)
    min_size = max(2, min(round(math.log(n)), math.ceil(required) or n))
    sampler = CleaningSampler(space.scaled(positions), weights, min_size, rng)
    finder, router = BoundaryFinder(sampler), Router(sampler.X, run)

    found = _pieces(finder, sampler, router, method, min_weight, max_k, report)
    pieces = without_few(sampler, router, found.clusters)
    level = Level(pieces, np.zeros(n, bool))
    if method == "nuclei":
        level = chosen_level(sampler, router, finder, pieces)
    clusters = without_few(sampler, router, level.clusters)
    level = level._replace(
        clusters=without_light(sampler, router, clusters, required, not level.curved.any())
    )
    report(0.8)

    leaf_of_cell, leaves = label_leaves(
        table, space, rows, router, leaves_of(pieces, level.clusters, max(min_size, required))
    )
    merges, levels = tree_through(sampler, finder, groups_of(leaves[rows]), level, run)
    k, doubts = len(level.clusters), found.doubts
    if max_k is not None and k > max_k:
        k, doubts = max_k, (*doubts, f"{k:,} clusters were found, and merged to meet max_k")
    cluster_of_leaf = cut(merges, k)
    labels = cluster_of_leaf[leaves]
    convex = 2 * np.bincount(labels[rows], level.curved) < np.bincount(labels[rows])
    means, nuclei = centers_and_nuclei(table, space, labels, [rows[part] for part in found.nuclei])
    shares = np.bincount(labels, None if table.weights is None else table.weights / table.weights.max())
    return ClusterCount(
        k=k,
        labels=labels,
        centers=space.centers(means),
        levels=tuple(sorted({k, *levels})),
        tree=ClusterTree(leaves, merges),
        convex=convex,
        nuclei=nuclei,
        method=method,
        _labeller=Labeller(space, tuple(router.divisions), cluster_of_leaf[leaf_of_cell]),
        _searched=Searched(
            space=space,
            rows=rows,
            positions=positions,
            weights=weights,
            steps=sampler.steps,
            min_size=min_size,
            seed=int(rng.integers(2**63)),
            shares=shares / shares.sum(),
            noun=noun_for(table.weights),
            scores=found.scores,
            doubts=doubts,
            is_above_families=level.is_above_families,
        ),
    )
