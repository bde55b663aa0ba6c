"""The test of one cluster against two, applied to neighbouring clusters and to the halves of one."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairk._core.runtime.control import Run
from fairk._core.spectral.evidence import NO_EVIDENCE
from fairk._input.data import Data
from fairk._results.frozen import Result
from fairk._results.wording import number
from fairk._spectral import settings
from fairk._spectral.conditions.evidence import Comparison, compare
from fairk._spectral.linear import blocks, mean_of, smallest
from fairk._spectral.sampler import Sampler
from fairk._types import Floats, Indices


@dataclass(frozen=True, eq=False, repr=False)
class Boundary(Result):
    """Two neighbouring clusters, on the line that best separates them.

    Attributes
    ----------
    clusters : tuple of two ints
    gap : float
        The distance between their means on that line, in their root-mean-square spread on it.
    evidence : float
        A calibrated log-likelihood ratio: positive for two clusters, negative for one.
    counts : ndarray of shape (2, bins)
        The histogram of each cluster on the line, from at most 1,000 of its points.
    edges : ndarray of shape (bins + 1,)
        The bins' edges, on a scale that puts the means at 0 and `gap`.
    """

    clusters: tuple[int, int]
    gap: float
    evidence: float
    counts: Floats
    edges: Floats

    def __str__(self) -> str:
        first, second = self.clusters
        return f"Clusters {first} and {second}: gap {number(self.gap)} sigma, evidence {self.evidence:.1f}."


def _projected(sampler: Sampler, first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """Two samples on the leading axes of both together."""
    center, axes = sampler.projection(np.concatenate([first, second]), settings.BOUNDARY_AXES)
    if not axes.size:
        axes = np.zeros((len(center), 1))
    return (first - center) @ axes, (second - center) @ axes


def compare_samples(sampler: Sampler, first: Floats, second: Floats) -> Comparison:
    """`compare` for two samples of any dimension."""
    return compare(*_projected(sampler, first, second))


class ClusterSample(NamedTuple):
    key: int  # a hash of the cluster's rows
    points: Floats
    mean: Floats
    variance: float  # summed over the columns


class BoundaryFinder:
    """Tests neighbouring clusters against each other.

    Between calls, clusters may change. Samples and tests of the unchanged ones are reused.
    """

    def __init__(self, sampler: Sampler) -> None:
        self.sampler = sampler
        self._samples: dict[int, ClusterSample] = {}
        self._tests: dict[tuple[int, int], Comparison] = {}

    def samples(self, clusters: list[Indices]) -> list[ClusterSample]:
        """A sample of each cluster."""
        known, self._samples = self._samples, {}
        for rows in clusters:
            key = hash(rows.tobytes())
            if key not in known:
                points = self.sampler.cluster_sample(rows)
                mean = mean_of(points)
                known[key] = ClusterSample(
                    key, points, mean, np.linalg.norm(points - mean) ** 2 / len(points)
                )
            self._samples[key] = known[key]
        return list(self._samples.values())

    def boundaries(self, clusters: list[Indices], only_touching: bool = False) -> list[Boundary]:
        """Each cluster's boundaries with its few nearest neighbours, weakest first."""
        if len(clusters) == 1:
            return []
        samples, found = self.samples(clusters), []
        for a, b in _neighboring_pairs(samples):
            if only_touching and not _may_touch(samples[a], samples[b]):
                continue
            keys = (samples[a].key, samples[b].key)
            if keys not in self._tests:
                self._tests[keys] = compare_samples(self.sampler, samples[a].points, samples[b].points)
            test = self._tests[keys]
            found.append(
                Boundary((a, b), gap=test.gap, evidence=test.evidence, counts=test.counts, edges=test.edges)
            )
        return sorted(found, key=lambda boundary: boundary.evidence)


def _may_touch(first: ClusterSample, second: ClusterSample) -> bool:
    """False if the line through the two means already shows a wide gap. It is far cheaper than the test."""
    line = second.mean - first.mean
    length, limit = math.sqrt(line @ line), settings.TOUCHING_GAP**2 / 2
    if length**2 >= limit * (first.variance + second.variance):
        return False
    along = [(sample.points - sample.mean) @ line / (length or 1) for sample in (first, second)]
    return bool(length**2 < limit * sum(values @ values / len(values) for values in along))


def _neighboring_pairs(samples: list[ClusterSample]) -> list[tuple[int, int]]:
    """The pairs a < b in which one is among the other's nearest, by distance over their joint spread."""
    means = Data.euclidean(np.array([sample.mean for sample in samples]))
    variances = np.array([sample.variance for sample in samples]) + 1e-200  # no division by 0
    k, pairs = len(samples), set()
    count = min(settings.COMPARED_NEIGHBORS + 1, k)  # with the cluster itself
    for block in blocks(k, k):
        scores = means.table(means.points[block], Run()) ** 2 / (variances[block, None] + variances)
        for a, row in enumerate(scores, block.start):
            pairs |= {(min(a, b), max(a, b)) for b in smallest(row, count).tolist() if b != a}
    return sorted(pairs)


def best_cut(points: Floats, min_size: int) -> tuple[float, Indices]:
    """Cut projected points in two across each of their first axes, where 2-means would.

    Each side gets `min_size` points or more. Returns the best cut's evidence, and each point's side, 0 or 1.
    """
    n, leading = len(points), points[:, : settings.SPLIT_AXES]
    best, sides = NO_EVIDENCE, np.zeros(n, np.int64)
    if n < 2 * min_size:
        return best, sides
    sizes = np.arange(min_size, n - min_size + 1)
    for line in leading.T:
        order = np.argsort(line, kind="stable")
        savings = np.cumsum(line[order])[sizes - 1] ** 2 / (sizes * (n - sizes))
        cut = sizes[savings.argmax()]
        evidence = compare(leading[order[:cut]], leading[order[cut:]]).evidence
        if evidence > best:
            best, sides[order] = evidence, np.arange(n) >= cut
    return best, sides


def split_evidence(sampler: Sampler, rows: Indices, min_size: int) -> float:
    """The evidence that the rows are more than one cluster, from the best cut of a sample."""
    sample = sampler.draw(rows, 2 * settings.CLUSTER_SAMPLE)
    return best_cut(sampler.projection(sample, settings.SPLIT_AXES).apply(sample), min_size)[0]
