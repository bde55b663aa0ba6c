"""How well the data supports the clusters that `find_k` found. None of this changes them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fairk._results.frozen import Result
from fairk._spectral import settings
from fairk._spectral.conditions.boundaries import Boundary, BoundaryFinder, split_evidence
from fairk._spectral.conditions.nice import Niceness, measure_clusters
from fairk._spectral.conditions.nlsc import NLSC
from fairk._spectral.find_k.cleaning import CleaningSampler
from fairk._spectral.find_k.space import Space
from fairk._spectral.find_k.ties import recorded_step
from fairk._spectral.labels import groups_of, spanning_forest
from fairk._spectral.sampler import Sampler
from fairk._types import Array, Floats, Indices


class Searched(NamedTuple):
    """What a result keeps of its search, to measure the evidence from."""

    space: Space
    rows: Indices  # of X
    positions: Array  # of those rows
    weights: Floats | None
    steps: Floats
    min_size: int
    seed: int
    shares: Floats  # each cluster's, of the weight of all X
    noun: str  # what the report calls that weight
    scores: dict[int, float] | None  # the method's own, if it has any
    doubts: tuple[str, ...]
    is_above_families: bool

    def sampler(self) -> CleaningSampler:
        """A new sampler like the search's, which always makes the same draws."""
        points, rng = self.space.scaled(self.positions), np.random.default_rng(self.seed)
        sampler = CleaningSampler(points, self.weights, self.min_size, rng)
        sampler.steps = self.steps
        return sampler


@dataclass(frozen=True, eq=False)
class Support(Result):
    boundaries: tuple[Boundary, ...]
    splits: Floats
    scores: Mapping[int, float]
    doubts: tuple[str, ...]  # the reasons, if any, to call the answer weakly supported
    notes: tuple[str, ...]  # further sentences for the report


def support_for(searched: Searched, labels: Indices, convex: Array) -> Support:
    """Test each cluster against its neighbours, and its halves against each other."""
    sampler, clusters, layout = searched.sampler(), groups_of(labels[searched.rows]), searched.space.layout
    boundaries = BoundaryFinder(sampler).boundaries(clusters)
    splits = np.array([split_evidence(sampler, rows, sampler.min_size) for rows in clusters])
    if searched.is_above_families:
        doubts = ["the points form groups within groups, so k is a choice among levels"]
    else:
        doubts = _doubts_about(boundaries, splits, convex, sampler.effective_size())
    return Support(
        boundaries=tuple(boundaries),
        splits=splits,
        scores=searched.scores or _evidence_curve(boundaries, splits),
        doubts=(*searched.doubts, *doubts),
        notes=() if layout.metric.is_geographic else tuple(_column_note(sampler, layout.columns)),
    )


def niceness_of(searched: Searched, labels: Indices, boundaries: Iterable[Boundary]) -> Niceness:
    """`ClusterCount.niceness`. A verdict on part of a cluster proves nothing of the whole."""
    sampler = searched.sampler()
    clusters = [sampler.choose(rows, len(rows)) for rows in groups_of(labels[searched.rows])]
    resolution = recorded_step(sampler.read(sampler.choose(sampler.rows, settings.COLUMN_SAMPLE)))
    names = tuple(range(len(clusters)))
    found = measure_clusters(
        searched.positions, clusters, names, boundaries, resolution * searched.space.unit, sampler.rng
    )
    verdicts = [
        NLSC("undecided")
        if len(rows) < size
        else NLSC(verdict.status, None if verdict.witness is None else searched.rows[verdict.witness])
        for verdict, rows, size in zip(found.nlsc, clusters, np.bincount(labels), strict=True)
    ]
    return replace(found, weight=searched.shares, nlsc=tuple(verdicts))


def between_convex(boundaries: Iterable[Boundary], convex: Array) -> list[Boundary]:
    """The boundaries that mean something: no line need part a curved cluster from its neighbour."""
    return [boundary for boundary in boundaries if convex[list(boundary.clusters)].all()]


def _evidence_curve(boundaries: list[Boundary], splits: Floats) -> dict[int, float]:
    """`ClusterCount.scores`, from boundaries that come weakest first and each cluster's split evidence."""
    evidence = {boundary.clusters: boundary.evidence for boundary in boundaries}
    tree = [evidence[pair] for pair in spanning_forest(evidence, len(splits))[0]]
    # Groups of clusters so far apart that no boundary joins them take the strongest figure that was met.
    tree += [boundaries[-1].evidence for _ in range(len(splits) - 1 - len(tree))]
    return dict(enumerate(tree[::-1] + sorted(splits.tolist(), reverse=True), 2))


def _doubts_about(boundaries: list[Boundary], splits: Floats, convex: Array, n: int) -> list[str]:
    """The reasons, if any, to call the answer for n points weakly supported."""
    doubts = []
    straight, splits = between_convex(boundaries, convex), np.where(convex, splits, -np.inf)
    if straight and straight[0].evidence < settings.WEAK_EVIDENCE:
        doubts.append("clusters {} and {} may be one".format(*straight[0].clusters))
    if splits.max() > settings.WEAK_SPLIT + math.log(len(splits)):  # each cluster is a chance to err
        doubts.append(f"cluster {splits.argmax()} may be more than one")
    if not boundaries and not convex[0]:
        doubts.append("its one shape may be several clusters that touch")
    if not boundaries and n < settings.FEW_POINTS:
        doubts.append("so few points could hide clusters")
    return doubts


def _column_note(sampler: Sampler, names: tuple[object, ...] | None) -> list[str]:
    """A sentence for the report if one column dominates, as unscaled columns do; otherwise none."""
    variances = sampler.draw(sampler.rows, settings.COLUMN_SAMPLE).var(axis=0)
    varying, column = np.count_nonzero(variances), int(variances.argmax())
    if varying < 2:
        return []
    share = variances[column] / variances.sum()
    if share <= max(settings.DOMINANT_SHARE, settings.DOMINANT_FACTOR / varying):
        return []
    return [
        f"Column {names[column] if names else column!r} holds {share:.0%} of the variance. "
        "If the columns are in different units, standardise them first."
    ]
