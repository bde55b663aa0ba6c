"""Clusters that are not convex: rings, moons and spirals, which the search cuts into convex pieces.

A sample is divided into connected *components*, which only deep valleys of the density separate. Overlapping
convex clusters share a component, so one replaces its pieces only where they do not fit it: where they lie
across a valley, where they are cuts of one band, or where one piece is bent round a hollow.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from fairk._core.runtime.control import Run
from fairk._core.spectral.evidence import LEAST_GAP
from fairk._core.spectral.valleys import joined_groups
from fairk._spectral import settings
from fairk._spectral.conditions.evidence import compare
from fairk._spectral.find_k.cleaning import CleaningSampler
from fairk._spectral.find_k.routing import Nearest, Router
from fairk._spectral.labels import groups_of, labels_of, rows_by_label
from fairk._spectral.linear import GOLDEN_RATIO, mean_of, principal_axes, spectrum, squared_norms
from fairk._spectral.sampler import Projection
from fairk._types import Array, Floats, Indices


def _kd_tree(points: Floats) -> Any:
    from scipy.spatial import cKDTree

    return cKDTree(points, balanced_tree=False)


class Neighbors:
    """Points with their nearest few. A point's radius, its mean distance to those, stands for density."""

    def __init__(self, points: Floats) -> None:
        self.points, self.tree = points, _kd_tree(points)
        distances, nearest = self.tree.query(points, settings.DENSITY_NEIGHBORS + 1)
        self.distances, self.nearest = np.asarray(distances)[:, 1:], np.asarray(nearest)[:, 1:]
        self.radii: Floats = self.distances.mean(axis=1)

    def basins(self) -> Indices:
        """A label for each point, from 0 up: the peak of density that steps to denser neighbours lead to."""
        everyone, nearest = np.arange(len(self.points)), self.nearest[:, : settings.UPHILL_NEIGHBORS]
        ranks = np.argsort(np.argsort(self.radii, kind="stable"))
        denser = ranks[nearest] < ranks[:, None]
        peaks = np.where(denser.any(axis=1), nearest[everyone, denser.argmax(axis=1)], everyone)
        while (peaks != peaks[peaks]).any():
            peaks = peaks[peaks]
        return np.unique(peaks, return_inverse=True)[1]

    def components(self, basins: Indices, run: Run) -> Indices:
        """A label for each point, from 0 up: the basins, joined unless a deep valley lies between them."""
        depth, needed = settings.VALLEY_DEPTH, settings.VALLEY_EVIDENCE
        groups = joined_groups(self.points, basins, self.radii, depth, needed, run)
        return np.unique(groups, return_inverse=True)[1]

    def hollowness(self, sets: list[Indices]) -> Floats:
        """For each set of the points, the share of midpoints between two that are far sparser than both.

        In a log-concave cluster, none is sparser than both.
        """
        steps = np.arange(settings.MIDPOINTS)
        starts = np.array([rows[steps * len(rows) // len(steps)] for rows in sets])
        ends = np.array([rows[((steps + 1) * GOLDEN_RATIO % 1 * len(rows)).astype(int)] for rows in sets])
        midpoints = (self.points[starts] + self.points[ends]) / 2
        radii = self.tree.query(midpoints, settings.DENSITY_NEIGHBORS)[0].mean(axis=2)
        outside = radii > settings.HOLLOW_RADIUS * np.maximum(self.radii[starts], self.radii[ends])
        shares: Floats = outside.mean(axis=1)
        return shares


def _evenness(neighbors: Neighbors, parts: list[Indices]) -> float:
    """How far the nearest 60% of the parts' points reach from the other parts, over the nearest 15%.

    It is 4 where the parts run into each other, and about 2 where they thin out or only touch. It is held to
    4, since a few points of one part that stray into another would raise it without limit.
    """
    margins = []
    for j, rows in enumerate(parts):
        others = _kd_tree(neighbors.points[np.concatenate(parts[:j] + parts[j + 1 :])])
        margins.append(others.query(neighbors.points[rows])[0] - neighbors.distances[rows, 0] / 2)
    few, most = settings.MARGIN_QUANTILES
    near, far = np.quantile(np.concatenate(margins), [few, most])
    return min(float(far / near), most / few) if near > 0 else 0.0


def _outline(points: Floats) -> tuple[float, float]:
    """The logarithm of the points' length over their width, up to a limit, and their kurtosis lengthwise.

    That is held to a Gaussian's 3, or a few stray points in one part would speak for all the parts.
    """
    offsets = points - points.mean(axis=0)
    variances, axes = np.linalg.eigh(offsets.T @ offsets / len(points))
    width = max(variances[-2], variances[-1] / settings.LONG_PIECE**2)
    kurtosis = np.mean((offsets @ axes[:, -1] / variances[-1] ** 0.5) ** 4)
    return math.log(variances[-1] / width) / 2, min(kurtosis, 3)


def _are_one_shape(neighbors: Neighbors, parts: list[Indices], hollowness: float) -> bool:
    """Whether the parts are like cuts of one band: long, blunt at the ends, and running into each other.

    Their length says more where they bend round a hollow.
    """
    outlines = [_outline(neighbors.points[rows]) for rows in parts]
    elongation, kurtosis = np.average(outlines, axis=0, weights=[len(rows) for rows in parts])
    taper = max(kurtosis - 2, 0)  # 0 for a band or a disc, and 1 for a Gaussian
    score = _evenness(neighbors, parts) + (1 + hollowness) * elongation - settings.TAPER_WEIGHT * taper
    return bool(score > settings.SHAPE_SCORE)


def _is_chance_cut(points: Floats, components: Indices) -> bool:
    """Whether a line parts a piece's two main components, and the test on that line finds one cluster."""
    first, second = np.argsort(-np.bincount(components), kind="stable")[:2]
    test = compare(points[components == first], points[components == second])
    return test.gap > LEAST_GAP and test.evidence < 0


def _misfits(
    neighbors: Neighbors, pieces: Indices, components: Indices, min_size: int
) -> tuple[Array, Array]:
    """For each component, whether its pieces do not fit it, and whether it is curved.

    `pieces` and `components` label the sampled points.
    """
    count, k = components.max() + 1, pieces.max() + 1
    shared = np.bincount(components * k + pieces, minlength=count * k).reshape(count, k)
    least = np.maximum(min_size, settings.BROKEN_SHARE * shared.sum(axis=0))  # a smaller part is a sliver
    broken = shared.sum(axis=0) - shared.max(axis=0) >= least
    for piece in np.flatnonzero(broken):
        rows = np.flatnonzero(pieces == piece)
        broken[piece] = not _is_chance_cut(neighbors.points[rows], components[rows])
    members = rows_by_label(components, count)
    hollowness = neighbors.hollowness(members)
    curved = hollowness > settings.CURVED_SHARE
    misfits = shared @ broken > shared.sum(axis=1) / 2
    for j in np.flatnonzero(~misfits):
        parts = [members[j][pieces[members[j]] == piece] for piece in np.flatnonzero(shared[j] >= least)]
        if len(parts) > 1:
            curved[j] = _are_one_shape(neighbors, parts, hollowness[j])
    return misfits | curved, curved


def is_bell(points: Floats) -> bool:
    """Whether a piece is like a Gaussian on its two leading axes: it tapers along both, and is not hollow."""
    offsets = points - mean_of(points)
    variances, axes = spectrum(offsets)
    if len(variances) < 2:
        return False
    squares = np.square(offsets @ (axes[:, :2] / np.sqrt(variances[:2])))
    expected = 1 - np.exp(-np.sort(squares.sum(axis=1)) / 2)  # a Gaussian's share within each radius
    misfit = np.abs(expected - np.linspace(0, 1, len(points))).max()
    return bool(misfit < settings.BELL_MISFIT and mean_of(np.square(squares)).min() > settings.BELL_KURTOSIS)


def _lost_share(points: Floats, projection: Projection) -> float:
    """The share of the points' variance that lies off the projection's axes."""
    kept = projection.apply(points).var(axis=0) / squared_norms(projection.axes.T)
    return float(1 - kept.sum() / points.var(axis=0).sum())


def unstretched(vectors: Floats, pieces: list[Floats]) -> Floats:
    """The vectors, shrunk along one direction if all the pieces are long in it, until one of those is not.

    Cuts of a curved shape point every way, and so do families of near-copies. A stretch that pieces share,
    as parallel cigars do, only makes them seem close.
    """
    axes = principal_axes(np.concatenate([piece - piece.mean(axis=0) for piece in pieces]), 2)
    if len(pieces) < 2 or axes.shape[1] < 2:
        return vectors
    lengths, widths = np.transpose([(piece @ axes).std(axis=0) for piece in pieces])
    if (lengths <= settings.SHARED_STRETCH * widths).any():
        return vectors
    shrunk: Floats = vectors - (1 - (widths / lengths).max()) * np.outer(vectors @ axes[:, 0], axes[:, 0])
    return shrunk


def with_shapes(
    sampler: CleaningSampler, router: Router, pieces: list[Indices]
) -> tuple[list[Indices], Array]:
    """The pieces, with each component that they do not fit as one cluster in their place.

    Also returns, for each row, whether its cluster is such a component and not convex.
    """
    unchanged = pieces, np.zeros(len(sampler.rows), bool)
    rows = sampler.choose(sampler.rows, settings.SHAPE_SAMPLE)
    sample = sampler.blurred(sampler.read(rows))
    kept = sampler.ordinary(sample)
    if len(kept) <= settings.DENSITY_NEIGHBORS * max(2, len(pieces)):
        return unchanged  # a point's neighbours would reach beyond its piece
    sample = sample[kept]
    projection = sampler.projection(sample, settings.SEARCH_AXES)
    if projection.axes.shape[1] < 2 or _lost_share(sample, projection) > settings.MOST_LOST:
        return unchanged  # clusters that are far apart could overlap in the projection
    k, labels = len(pieces), labels_of(pieces)
    sampled = labels[rows[kept]]
    points = [projection.apply(sample[part]) for part in groups_of(sampled)]
    if all(map(is_bell, points)):
        return unchanged
    projection = Projection(projection.center, unstretched(projection.axes, points))
    neighbors = Neighbors(projection.apply(sample))
    basins = neighbors.basins()
    components = neighbors.components(basins, router.run)
    is_shape, curved = _misfits(neighbors, sampled, components, sampler.min_size)
    if not is_shape.any():
        return unchanged
    if sampler.learn_steps([rows[kept[part]] for part in groups_of(basins)]):
        return with_shapes(sampler, router, pieces)  # the valleys may have lain between discrete values

    # The rows of each piece that a shape enters follow the nearest sampled point, unless that is
    # in what little is left of such a piece.
    in_shape = is_shape[components]
    left, sizes = np.bincount(sampled[~in_shape], minlength=k), np.bincount(sampled, minlength=k)
    guides = in_shape | (2 * left > sizes)[sampled]
    rule = Nearest(neighbors.points[guides], np.where(in_shape, k + components, sampled)[guides], projection)
    for label, part in router.divide(np.flatnonzero((left < sizes)[labels]), rule).items():
        labels[part] = label
    return groups_of(labels), np.r_[np.zeros(k, bool), curved][labels]
