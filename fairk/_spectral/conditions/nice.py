"""`check_nice`: how far each cluster of a labelling meets the conditions that make k identifiable."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from fairk._core.geometry.scale import SMALLEST_STEP
from fairk._core.runtime.control import Run
from fairk._core.spectral.projections import densest_interval
from fairk._input import checks
from fairk._input.data import Data
from fairk._input.instance import Instance
from fairk._input.labels import cluster_labels
from fairk._input.points import read_euclidean
from fairk._results.frozen import Result
from fairk._results.wording import counted, number
from fairk._running import Report, ignore, progress_bar
from fairk._spectral import settings
from fairk._spectral.conditions.boundaries import Boundary, BoundaryFinder
from fairk._spectral.conditions.nlsc import NLSC, default_size, nlsc_of, read_resolution
from fairk._spectral.labels import rows_by_label
from fairk._spectral.linear import blocks, centered, spectrum, squared_norms, unit_of
from fairk._spectral.sampler import Sampler
from fairk._types import Array, ArrayLike, Floats, Indices, Seed

ROWS_SHOWN = 20


class ClusterNiceness(NamedTuple):
    """One cluster's entries in a Niceness."""

    label: Any
    weight: float
    sigma: float
    separation: float
    gap: float
    concentration: float
    nlsc: NLSC


@dataclass(frozen=True, eq=False, repr=False)
class Niceness(Result):
    """Measures of each cluster. Read them by measure, ``result.gap[j]``, or by cluster, ``result[j].gap``.

    Attributes
    ----------
    label : tuple
        The clusters' labels, sorted if they can be.
    weight : ndarray
        Its share of the points.
    sigma : ndarray
        Its σ.
    separation : ndarray
        The distance from its mean to the nearest other, over its σ. Infinite for a lone cluster.
    gap : ndarray
        The distance to a neighbour's mean on the line that best separates the two, over their
        root-mean-square spread on that line: the least among its nearest neighbours. Estimated from samples.
    concentration : ndarray
        The largest share of its points in an interval on a principal axis, over the interval's length in
        standard deviations (at least 0.25). It tends to 0.4 for a Gaussian. Evidence, not proof.
    nlsc : tuple of NLSC
        Witnesses are rows of X.
    """

    label: tuple[Any, ...]
    weight: Floats
    sigma: Floats
    separation: Floats
    gap: Floats
    concentration: Floats
    nlsc: tuple[NLSC, ...]

    def __len__(self) -> int:
        return len(self.label)

    def __getitem__(self, cluster: int) -> ClusterNiceness:
        return ClusterNiceness(*(getattr(self, name)[cluster] for name in ClusterNiceness._fields))

    def __iter__(self) -> Iterator[ClusterNiceness]:
        return (self[cluster] for cluster in range(len(self)))

    def __str__(self) -> str:
        table = [["cluster", "weight", "sigma", "separation", "gap", "concentration", "NLSC"]]
        for cluster in islice(self, ROWS_SHOWN):
            table.append([repr(cluster.label), *map(number, cluster[1:-1]), cluster.nlsc.status])
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["  ".join(map(str.rjust, row, widths)) for row in table]
        if len(self) > ROWS_SHOWN:
            lines.append(f"and {counted(len(self) - ROWS_SHOWN, 'more cluster')}")
        return "\n".join(lines)


def _concentration(points: Floats, variances: Floats, axes: Floats, resolution: float) -> float:
    """`Niceness.concentration` of one cluster's centred points, given their spectrum."""
    most, step = 0.0, max(settings.AXES_AT_ONCE, settings.BLOCK_ENTRIES // len(points))
    for start in range(0, len(variances), step):
        lines = axes[:, start : start + step].T @ points.T
        lines.sort(axis=1)
        for line, deviation in zip(lines, np.sqrt(variances[start:]).tolist(), strict=False):
            unit, shortest = len(line) / deviation, settings.SHORTEST_INTERVAL * deviation
            most = densest_interval(line, shortest, resolution, most * unit) / unit
    return most


def _nearest_other(means: Floats, j: int) -> float:
    """The distance from mean j to the nearest other, in a unit that keeps that one's square in range."""
    offsets = np.delete(means - means[j], j, axis=0)
    unit = unit_of(np.abs(offsets).max(axis=1).min(keepdims=True))
    with np.errstate(over="ignore"):
        return unit * math.sqrt(squared_norms(offsets / unit).min())


def nearest_others(means: Floats) -> Floats:
    """Each mean's distance to the next. One unit serves all but those whose squares it would lose."""
    unit, nearest = unit_of(means), np.empty(len(means))
    scaled = Data.euclidean(means / unit)
    for block in blocks(len(means), len(means)):
        table = scaled.table(scaled.points[block], Run())
        np.fill_diagonal(table[:, block], np.inf)
        nearest[block] = table.min(axis=1)
    lost = np.flatnonzero(nearest < SMALLEST_STEP)
    nearest *= unit
    nearest[lost] = [_nearest_other(means, j) for j in lost.tolist()]
    return nearest


def measure_clusters(
    X: Array,
    clusters: list[Indices],
    names: tuple[Any, ...],
    boundaries: Iterable[Boundary],
    resolution: float,
    rng: np.random.Generator,
    report: Report = ignore,
) -> Niceness:
    """`check_nice` for checked points, given each cluster's rows and name."""
    k = len(clusters)
    means, sigmas, concentrations, verdicts = np.empty((k, X.shape[1])), np.empty(k), np.empty(k), []
    for j, rows in enumerate(clusters):
        report(j / k)
        points, means[j], unit = centered(X, rows)
        variances, axes = spectrum(points)
        sigmas[j] = unit * math.sqrt(variances.max(initial=0))
        concentrations[j] = _concentration(points, variances, axes, resolution / unit)
        verdict = nlsc_of(
            points, (variances, axes), settings.NLSC_CONSTANT, default_size(len(rows)), resolution / unit, rng
        )
        verdicts.append(verdict if verdict.witness is None else NLSC("violated", rows[verdict.witness]))
    nearest, gaps = nearest_others(means), np.full(k, np.inf)
    with np.errstate(over="ignore"):
        separations = np.divide(nearest, sigmas, out=np.where(nearest > 0, np.inf, 0.0), where=sigmas > 0)
    for boundary in boundaries:
        np.minimum.at(gaps, list(boundary.clusters), boundary.gap)
    weights = np.array([len(rows) for rows in clusters]) / len(X)
    return Niceness(
        label=names,
        weight=weights,
        sigma=sigmas,
        separation=separations,
        gap=gaps,
        concentration=concentrations,
        nlsc=tuple(verdicts),
    )


def check_nice(
    X: ArrayLike | Instance,
    labels: ArrayLike,
    *,
    resolution: float = 0,
    rng: Seed = 0,
    progress: bool = False,
) -> Niceness:
    """Measure each cluster's weight, spread, separation and concentration, and check it for sub-clusters.

    It takes O(n·d² + n·d·log n + k²·d) time, and a float64 copy of the largest cluster.

    Parameters
    ----------
    X : array-like of shape (n, d)
    labels : array-like of shape (n,)
        Numbers or text. The number -1 marks a point that is in no cluster.
    resolution : float, default 0
        The step in which values were recorded, so that ties do not count as concentration.
    rng : int or Generator, default 0
    progress : bool, default False

    Returns
    -------
    Niceness

    Examples
    --------
    >>> import fairk
    >>> fairk.check_nice([[0], [2], [10], [12]], ["a", "a", "b", "b"]).separation
    array([10., 10.])
    """
    X = read_euclidean(X, labels=labels)
    names, codes = cluster_labels(labels)
    if len(codes) != len(X):
        raise ValueError(f"labels has shape {codes.shape}, but X has {len(X)} rows: it must be ({len(X)},)")
    resolution, generator = read_resolution(resolution), checks.generator(rng)
    clusters = rows_by_label(codes, len(names))
    with progress_bar(progress, "check niceness") as report:
        boundaries = BoundaryFinder(Sampler(X, generator)).boundaries(clusters)
        return measure_clusters(X, clusters, names, boundaries, resolution, generator, report)
