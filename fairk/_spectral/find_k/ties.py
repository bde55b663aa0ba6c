"""Ties that would pass for clusters: repeated rows, and discrete directions. No rotation changes either."""

from __future__ import annotations

import math
from itertools import compress
from typing import NamedTuple

import numpy as np

from fairk._core.runtime.control import Run
from fairk._input.data import Data
from fairk._spectral import settings
from fairk._spectral.linear import blocks, centered, mean_of, smallest, spectrum, squared_norms
from fairk._types import Array, Floats, Indices


def _spanned_axes(points: Floats) -> tuple[Floats, Floats]:
    """The `spectrum` of any points, without the axes along which they differ only by rounding."""
    offsets = points - points[0]
    variances, axes = spectrum(offsets - mean_of(offsets))
    real = variances > settings.FLAT_VARIANCE * variances.max(initial=0)
    return variances[real], axes[:, real]


def flat_layers(cluster: Floats, toward: Floats) -> list[Floats]:
    """The parts of a cluster that are flat, perhaps in the direction of another's mean.

    It tries the inner half, since stray points would hide that the cluster is flat, and the near and far
    sides, since it may span several steps.
    """
    variances, axes = _spanned_axes(cluster)
    if 4 * len(variances) >= len(cluster):  # few points are flat in many dimensions, whatever they are
        return []
    mean, whitening = mean_of(cluster), axes / np.sqrt(variances)
    whitened = (cluster - mean) @ whitening
    across = np.argsort(whitened @ ((toward - mean) @ whitening), kind="stable")
    count = max(len(cluster) // settings.MOST_LAYERS, 2 * len(variances), 1)
    layers = [smallest(squared_norms(whitened), len(cluster) // 2 + 1), across[-count:], across[:count]]
    beside = toward - mean - axes @ ((toward - mean) @ axes)
    if len(variances) and beside @ beside <= settings.FLAT_VARIANCE * variances[0]:  # the whole is not flat
        offsets = [whitened[rows] - whitened[rows[0]] for rows in layers]
        least = np.linalg.eigvalsh([part.T @ part / len(part) for part in offsets])[:, 0]
        layers = list(compress(layers, least <= settings.TIE_TOLERANCE))
    return [cluster[rows] for rows in layers]


def discrete_step(layers: list[Floats], cluster: Floats, other: Floats, everyone: Floats) -> Floats | None:
    """The step from a cluster towards another, if a discrete direction parts them.

    A direction is discrete if one of the cluster's `layers` has no spread along it, and most of the sample
    `everyone` are tied with others.
    """
    toward = other.mean(axis=0)
    for layer in layers:
        variances, axes = _spanned_axes(layer)
        offset, largest = toward - layer.mean(axis=0), variances.max(initial=0)
        direction: Floats = offset - axes @ (offset @ axes)
        square = direction @ direction
        if square <= settings.FLAT_VARIANCE * largest:
            continue
        if np.mean(np.diff(np.sort(everyone @ direction)) < settings.TIE_TOLERANCE * square) > 0.5:
            heights = (np.vstack([cluster, other]) - layer.mean(axis=0)) @ direction / square
            above = heights[heights > settings.TIE_TOLERANCE]
            return direction * float(np.quantile(above, 1 / settings.MOST_LAYERS))  # to the next layer
    return None


def has_tied_column(points: Floats) -> bool:
    """Whether some column varies, and is mostly ties."""
    gaps = np.diff(np.sort(points[:: 1 + len(points) // settings.TIE_SAMPLE], axis=0), axis=0)
    distinct = np.count_nonzero(gaps, axis=0)
    return bool(((distinct > 0) & (2 * distinct < len(gaps))).any())


def recorded_step(points: Floats) -> float:
    """The widest step in which a column was recorded, or 0: the `resolution` of the result's `niceness`.

    It is the least gap in a column that is mostly ties. The search itself does not read columns.
    """
    gaps = np.diff(np.sort(points, axis=0), axis=0)
    distinct = np.count_nonzero(gaps, axis=0)
    tied = gaps[:, (distinct > 1) & (2 * distinct < len(gaps))]
    return float(tied.min(axis=0, where=tied > 0, initial=np.inf).max(initial=0))


class Repeats(NamedTuple):
    """The distinct rows of a table, and how often each occurs."""

    places: Floats
    counts: Indices

    def _spacings(self, chosen: Indices) -> Floats:
        """The distance from each chosen place to the next."""
        places, nearest = Data.euclidean(self.places), np.empty(len(chosen))
        for block in blocks(len(chosen), len(self.places)):
            nearest[block] = np.partition(places.table(self.places[chosen[block]], Run()), 1)[:, 1]
        return nearest

    def thinned(self, rng: np.random.Generator) -> Floats:
        """Points without copies, which add no evidence but would pass for clusters.

        Each place stands once. One that is several times as common as the median gets that many points,
        scattered towards the next place, unless that is far beyond the usual step.
        """
        further = np.maximum(np.round(self.counts / np.median(self.counts)).astype(int) - 1, 0)
        common = np.flatnonzero(further)
        probes = np.arange(0, len(further), 1 + len(further) // settings.SPACING_SAMPLE)
        usual = np.median(self._spacings(probes))
        steps = np.clip(self._spacings(common), usual, settings.MOST_STEP_CHANGE * usual)
        deviations = (
            np.repeat(steps, further[common]) * settings.COPY_SPREAD / math.sqrt(self.places.shape[1])
        )
        return np.vstack(
            [self.places, rng.normal(np.repeat(self.places, further, axis=0), deviations[:, None])]
        )

    def could_be_clusters(self, min_size: int) -> bool:
        """Whether the places are few, and no pattern says that they are one cloud's discrete values."""
        few = len(self.places) <= settings.FEW_PLACES
        return few and not self._form_a_grid() and not self._form_a_histogram(min_size)

    def _form_a_grid(self) -> bool:
        """Whether a few places repeat one step, as three in a row or the corners of a parallelogram do."""
        first, second = np.triu_indices(len(self.places), 1)
        steps = self.places[first] - self.places[second]
        squares = squared_norms(steps)
        alike = np.abs(steps @ steps.T) > (0.5 - settings.TIE_TOLERANCE**2) * (squares[:, None] + squares)
        return bool(alike[squares.argmin()].sum() > 1)

    def _form_a_histogram(self, min_size: int) -> bool:
        """Whether a few places fill their span, and their counts tail off from one peak.

        So they do in one cloud on an uneven grid, such as the logarithms of counts. A place
        with fewer than `min_size` copies could be no cluster, so it need not follow the pattern.
        """
        dimensions = len(spectrum(centered(self.places)[0])[0])
        if len(self.places) <= settings.HISTOGRAM_PLACES * dimensions:
            return False
        if self.counts.max() < settings.HISTOGRAM_CONTRAST * self.counts.min():
            return False
        order = np.argsort(-self.counts, kind="stable")
        places = self.places[order]
        common = np.count_nonzero(self.counts >= min_size)
        for rank in range(1, common):
            squares = squared_norms(places - places[rank])
            if squares[:rank].min() > 4 * np.partition(squares, 1)[1]:  # no commoner place is a neighbour
                return False
        return True


def _sorted_keys(points: Floats, rng: np.random.Generator) -> tuple[Floats, Array]:
    """Each row's place on a random line; and in ascending order of those, whether a row is a new one."""
    keys = np.einsum("ij,j->i", points, rng.normal(size=points.shape[1]))  # BLAS may round equal rows apart
    ascending, is_new = np.sort(keys), np.ones(len(keys), bool)
    typical = max(-ascending[len(keys) // 4], ascending[3 * len(keys) // 4])
    is_new[1:] = ascending[1:] - ascending[:-1] > settings.ARITHMETIC_NOISE * typical
    return keys, is_new


def _distinct(keys: Floats, is_new: Array) -> tuple[Indices, Indices]:
    starts = np.flatnonzero(is_new)
    firsts, counts = np.minimum.reduceat(np.argsort(keys), starts), np.diff(starts, append=len(keys))
    return np.sort(firsts), counts[np.argsort(firsts)]


def distinct_rows(points: Floats, rng: np.random.Generator) -> Indices:
    """The first position of each distinct row, ascending."""
    return _distinct(*_sorted_keys(points, rng))[0]


def repeats_in(points: Floats, rng: np.random.Generator) -> Repeats | None:
    """The distinct rows and their counts. None if few rows are copies, or if all are equal."""
    keys, is_new = _sorted_keys(points, rng)
    if not 1 < np.count_nonzero(is_new) <= settings.DISTINCT_ROWS * len(points):
        return None
    firsts, counts = _distinct(keys, is_new)
    return Repeats(points[firsts], counts)
