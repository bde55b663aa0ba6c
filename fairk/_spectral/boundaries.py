"""The evidence between whole clusters, and for cutting one in two, each in a projection of its own."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairk._core.runtime.control import Run
from fairk._input.data import Data
from fairk._results import Result, number
from fairk._spectral.evidence import HOPELESS, Verdict, weigh
from fairk._spectral.linear import blocks, smallest
from fairk._spectral.sampler import SAMPLE, Sampler
from fairk._types import Floats, Indices

AXES = 24
RIVALS = 4
SPLIT_AXES = 3

Name = tuple[int, int]  # a cluster's first row and its size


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
        return f"Clusters {first} and {second}: gap {number(self.gap)} σ, evidence {self.evidence:.1f}."


def between(sampler: Sampler, first: Floats, second: Floats) -> Verdict:
    """The verdict on two samples."""
    center, axes = sampler.view(np.vstack([first, second]), AXES)
    axes = axes if axes.size else np.zeros((len(center), 1))
    return weigh((first - center) @ axes, (second - center) @ axes)


class Body(NamedTuple):
    points: Floats
    mean: Floats
    variance: float  # summed over the columns


class Surveyor:
    """Finds the boundaries of clusters that only ever grow, and weighs no pair twice."""

    def __init__(self, sampler: Sampler) -> None:
        self.sampler = sampler
        self.bodies: dict[Name, Body] = {}
        self.verdicts: dict[tuple[Name, Name], Verdict] = {}

    def _body(self, rows: Indices) -> Body:
        points = self.sampler.body(rows)
        return Body(points, points.mean(axis=0), points.var(axis=0).sum())

    def boundaries(self, clusters: list[Indices]) -> list[Boundary]:
        """Each cluster's boundaries with its few likeliest rivals, weakest first."""
        if len(clusters) == 1:
            return []
        names = [(int(rows[0]), len(rows)) for rows in clusters]
        bodies = [
            self.bodies.get(name) or self._body(rows) for name, rows in zip(names, clusters, strict=True)
        ]
        self.bodies, found = dict(zip(names, bodies, strict=True)), []
        for a, b in _rivals(bodies):
            if (pair := (names[a], names[b])) not in self.verdicts:
                self.verdicts[pair] = between(self.sampler, bodies[a].points, bodies[b].points)
            verdict = self.verdicts[pair]
            found.append(Boundary((a, b), verdict.gap, verdict.evidence, verdict.counts, verdict.edges))
        return sorted(found, key=lambda boundary: boundary.evidence)


def _rivals(bodies: list[Body]) -> list[tuple[int, int]]:
    """The pairs in which one is among the other's nearest, for their spread."""
    means = Data.euclidean(np.array([body.mean for body in bodies]))
    variances = np.array([body.variance for body in bodies]) + 1e-200
    k, pairs = len(bodies), set()
    for block in blocks(k, k):
        scores = means.table(means.points[block], Run()) ** 2 / (variances[block, None] + variances)
        nearest = [smallest(row, min(RIVALS + 1, k)).tolist() for row in scores]
        pairs |= {(min(a, b), max(a, b)) for a, row in enumerate(nearest, block.start) for b in row if b != a}
    return sorted(pairs)


def best_cut(points: Floats, least: int) -> tuple[float, Indices]:
    """The most evidence that a cut across one of the first axes of a view shows, and each point's side."""
    best, sides = HOPELESS, np.zeros(len(points), np.int64)
    sizes = np.arange(least, len(points) - least + 1)
    for line in points.T[: SPLIT_AXES if len(sizes) else 0]:
        order = np.argsort(line, kind="stable")
        saved = np.cumsum(line[order])[sizes - 1] ** 2 / (sizes * (len(line) - sizes))  # as by 2-means
        cut = sizes[saved.argmax()]
        evidence = weigh(points[order[:cut], :SPLIT_AXES], points[order[cut:], :SPLIT_AXES]).evidence
        if evidence > best:
            best, sides[order] = evidence, np.arange(len(line)) >= cut
    return best, sides


def split_evidence(sampler: Sampler, rows: Indices) -> float:
    """The evidence that a cluster is more than one."""
    sample = sampler.draw(rows, 2 * SAMPLE)
    center, axes = sampler.view(sample, SPLIT_AXES)
    return best_cut((sample - center) @ axes, sampler.least)[0]
