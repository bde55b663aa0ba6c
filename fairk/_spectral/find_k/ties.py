"""Ties that would pass for clusters: values rounded to a grid, and repeated rows."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from fairk._spectral import settings
from fairk._spectral.linear import centered, spectrum, squared_norms
from fairk._types import Array, Floats, Indices


def _gaps(points: Floats) -> tuple[Floats, Array]:
    """The gaps between each column's sorted values, and which columns vary but are mostly ties."""
    gaps = np.diff(np.sort(points, axis=0), axis=0)
    if len(gaps) > 3:  # the two widest gaps may lead to outliers
        gaps[gaps < settings.ARITHMETIC_NOISE * np.partition(gaps, -3, axis=0)[-3]] = 0
    distinct = np.count_nonzero(gaps, axis=0)
    return gaps, (distinct > 0) & (distinct < settings.TIED_COLUMN * len(gaps))


def has_tied_column(points: Floats) -> bool:
    return bool(_gaps(points)[1].any())


def _even_steps(points: Floats, gaps: Floats, tied: Array) -> Floats:
    """The step that each column was rounded to, or 0. `gaps` and `tied` are from `_gaps`."""
    distinct = np.count_nonzero(gaps, axis=0)
    steps = _two_valued_steps(points, tied & (distinct == 1))
    for column in np.flatnonzero(tied & (distinct > 1)):
        jumps = np.sort(gaps[gaps[:, column] > 0, column])
        step = jumps[(len(jumps) - 1) // 2]
        multiples = np.minimum(jumps / step, settings.LONGEST_JUMP)
        whole = np.abs(multiples - np.maximum(1, multiples.round())) <= settings.STEP_TOLERANCE
        if whole.mean() >= settings.WHOLE_GAPS and np.count_nonzero(whole & (multiples < 1.5)) >= 2:
            steps[column] = step
    return steps


def _two_valued_steps(points: Floats, two_valued: Array) -> Floats:
    """The step of each column marked in `two_valued` that counts as a grid, and 0 for the rest.

    Two values are a grid if the other columns vary on a like scale. Otherwise they separate clusters.
    """
    steps, variances = np.where(two_valued, np.ptp(points, axis=0), 0), points.var(axis=0)
    steps[steps**2 > settings.FLAG_VARIANCE * (variances.sum() - variances)] = 0
    # Neither many narrow columns nor a few more like itself bridge a step that dwarfs all others' spread.
    widest = variances[~two_valued].max(initial=0)
    far = steps**2 > settings.FLAG_SEPARATION**2 * widest
    return np.where(far, 0, steps) if widest and 2 ** int(far.sum()) <= settings.FEW_PLACES else steps


class UnevenGrid(NamedTuple):
    """A column whose step changes along it, as in float16 or in values kept to a few significant digits."""

    values: Floats  # ascending
    steps: Floats  # before each value, and after the last

    def offsets(self, values: Floats, shares: Floats) -> Floats:
        """The offset from each value to the place that lies a share of the way across its cell."""
        slack = settings.UNEVEN_TOLERANCE * self.steps.min()
        below, above = self.steps[np.searchsorted(self.values, [values - slack, values + slack])]
        offsets: Floats = (shares * (below + above) - below) / 2
        return offsets


def _uneven_grid(column: Floats, gaps: Floats) -> UnevenGrid | None:
    """The grid of a column whose step changes, or None. `gaps` lie between its sorted values.

    Three common values that are evenly spaced show the step there; other values take the nearest such step.
    """
    starts = np.r_[0, 1 + np.flatnonzero(gaps)]
    values, counts = np.sort(column)[starts], np.diff(starts, append=len(column))
    gaps, common = np.diff(values), np.minimum(counts[:-1], counts[1:]) >= settings.COMMON_VALUE
    even = np.flatnonzero(
        (np.abs(np.diff(gaps)) < settings.UNEVEN_TOLERANCE * gaps[1:]) & common[:-1] & common[1:]
    )
    shown = np.union1d(even, even + 1)
    sizes = np.sort(gaps[shown])
    if not len(shown) or sizes[-1] < settings.LEAST_STEP_CHANGE * sizes[0]:
        return None
    if (sizes[1:] > settings.MOST_STEP_CHANGE * sizes[:-1]).any():
        return None
    nearest = np.searchsorted((shown[:-1] + shown[1:]) / 2, np.arange(-1, len(values)))
    return UnevenGrid(values, gaps[shown[nearest]])


def grids_in(points: Floats) -> tuple[Floats, dict[int, UnevenGrid]]:
    """Each column's widest step or 0, and by column the grids whose step changes."""
    gaps, tied = _gaps(points)
    steps, uneven = _even_steps(points, gaps, tied), {}
    for column in np.flatnonzero(tied).tolist():
        if (grid := _uneven_grid(points[:, column], gaps[:, column])) is not None:
            steps[column], uneven[column] = grid.steps.max(), grid
    return steps, uneven


class Repeats(NamedTuple):
    """The distinct rows of a table, and how often each occurs."""

    places: Floats
    counts: Indices

    def spacing(self, rng: np.random.Generator) -> float:
        """The typical distance from a place to the next."""
        probes = self.places[
            rng.choice(len(self.places), min(settings.SPACING_SAMPLE, len(self.places)), replace=False)
        ]
        return math.sqrt(np.median([np.partition(squared_norms(self.places - at), 1)[1] for at in probes]))

    def thinned(self, rng: np.random.Generator) -> Floats:
        """Points without copies, which add no evidence but would pass for clusters.

        Each place stands once. One that is several times as common as the median gets that many points,
        scattered towards its neighbours.
        """
        further = np.maximum(np.round(self.counts / np.median(self.counts)).astype(int) - 1, 0)
        deviation = settings.COPY_SPREAD * self.spacing(rng) / math.sqrt(self.places.shape[1])
        return np.vstack([self.places, rng.normal(np.repeat(self.places, further, axis=0), deviation)])

    def form_a_histogram(self, min_size: int) -> bool:
        """Whether a few places fill their span, and their counts tail off from one peak.

        So they do in one cloud on a grid that is turned or uneven, such as the logarithms of counts. A place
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


def repeats_in(points: Floats, rng: np.random.Generator) -> Repeats | None:
    """The distinct rows and their counts. None if few rows are copies, or if all are equal."""
    keys = (points * rng.normal(size=points.shape[1])).sum(axis=1)  # BLAS might round equal rows differently
    _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
    return (
        Repeats(points[firsts], counts) if 1 < len(firsts) <= settings.DISTINCT_ROWS * len(points) else None
    )
