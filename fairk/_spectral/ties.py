"""Ties that would pass for clusters: values rounded to a grid, and repeated rows."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from fairk._spectral.linear import centred, spectrum, squared_norms
from fairk._types import Array, Floats, Indices

FEW_PLACES = 20  # up to this many distinct rows off a grid are places in their own right
JITTER = 1e-11  # a gap under this share of a column's wide ones is left by arithmetic, as in 0.1 + 0.2
FAR_APART = 12.0  # in standard deviations
PROBES = 20
MOST_CHANGE = 10.5  # from one step of a grid to the next: a decimal digit


def _gaps(points: Floats) -> tuple[Floats, Array]:
    """The gaps between each column's sorted values, and which columns vary but are mostly ties."""
    gaps = np.diff(np.sort(points, axis=0), axis=0)
    if len(gaps) > 3:  # the two widest gaps may lead to outliers
        gaps[gaps < JITTER * np.partition(gaps, -3, axis=0)[-3]] = 0
    distinct = np.count_nonzero(gaps, axis=0)
    return gaps, (distinct > 0) & (distinct < 0.5 * len(gaps))


def has_tied_column(points: Floats) -> bool:
    return bool(_gaps(points)[1].any())


def _even_steps(points: Floats, gaps: Floats, tied: Array) -> Floats:
    """The step that each column was rounded to, or 0."""
    distinct = np.count_nonzero(gaps, axis=0)
    steps = _two_valued_steps(points, tied & (distinct == 1))
    for column in np.flatnonzero(tied & (distinct > 1)):
        jumps = np.sort(gaps[gaps[:, column] > 0, column])
        step = jumps[(len(jumps) - 1) // 2]
        multiples = np.minimum(jumps / step, 4)  # a longer jump may be the gap between two clusters
        whole = np.abs(multiples - np.maximum(1, multiples.round())) <= 0.05
        if whole.mean() >= 0.9 and np.count_nonzero(whole & (multiples < 1.5)) >= 2:
            steps[column] = step
    return steps


def _two_valued_steps(points: Floats, two_valued: Array) -> Floats:
    """Two values are a grid only if the other columns vary on a like scale."""
    steps, variances = np.where(two_valued, np.ptp(points, axis=0), 0), points.var(axis=0)
    steps[steps**2 > 4.4 * (variances.sum() - variances)] = 0  # 4 for two coin flips, and a tenth to spare
    # Neither many narrow columns nor a few more like itself bridge a step that dwarfs all others' spread.
    widest = variances[~two_valued].max(initial=0)
    far = steps**2 > FAR_APART**2 * widest
    return np.where(far, 0, steps) if widest and 2 ** int(far.sum()) <= FEW_PLACES else steps


class UnevenGrid(NamedTuple):
    """A column whose step changes along it, as in float16 or in values kept to a few significant digits."""

    values: Floats  # ascending
    steps: Floats  # before each value, and after the last

    def offsets(self, values: Floats, shares: Floats) -> Floats:
        """From each value to the place that lies a share of the way across its cell."""
        slack = 1e-3 * self.steps.min()
        below, above = self.steps[np.searchsorted(self.values, [values - slack, values + slack])]
        offsets: Floats = (shares * (below + above) - below) / 2
        return offsets


def _uneven_grid(column: Floats, gaps: Floats) -> UnevenGrid | None:
    """Three common values that are evenly spaced show the step there. None unless they show several."""
    starts = np.r_[0, 1 + np.flatnonzero(gaps)]
    values, counts = np.sort(column)[starts], np.diff(starts, append=len(column))
    gaps, common = np.diff(values), np.minimum(counts[:-1], counts[1:]) >= 3
    even = np.flatnonzero((np.abs(np.diff(gaps)) < 1e-3 * gaps[1:]) & common[:-1] & common[1:])
    shown = np.union1d(even, even + 1)
    sizes = np.sort(gaps[shown])
    if not len(shown) or sizes[-1] < 1.5 * sizes[0] or (sizes[1:] > MOST_CHANGE * sizes[:-1]).any():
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
        probes = self.places[rng.choice(len(self.places), min(PROBES, len(self.places)), replace=False)]
        return math.sqrt(np.median([np.partition(squared_norms(self.places - at), 1)[1] for at in probes]))

    def thinned(self, rng: np.random.Generator) -> Floats:
        """Copies add no evidence: keep one of a typical row, and spread more towards its neighbours."""
        further = np.maximum(np.round(self.counts / np.median(self.counts)).astype(int) - 1, 0)
        deviation = 0.7 * self.spacing(rng) / math.sqrt(self.places.shape[1])
        return np.vstack([self.places, rng.normal(np.repeat(self.places, further, axis=0), deviation)])

    def form_a_histogram(self, least: int) -> bool:
        """Whether a few places fill their span, and their counts tail off from one peak.

        So they do in one cloud on a grid that is turned or uneven, such as the logarithms of counts.
        """
        dimensions = len(spectrum(centred(self.places)[0])[0])
        if len(self.places) <= 4 * dimensions or self.counts.max() < 10 * self.counts.min():
            return False
        order = np.argsort(-self.counts, kind="stable")
        places = self.places[order]
        for rank in range(1, np.count_nonzero(self.counts >= least)):
            squares = squared_norms(places - places[rank])
            if squares[:rank].min() > 4 * np.partition(squares, 1)[1]:  # no commoner place is a neighbour
                return False
        return True


def repeats_in(points: Floats, rng: np.random.Generator) -> Repeats | None:
    """None unless a tenth of the rows are copies, and not all of one row."""
    keys = (points * rng.normal(size=points.shape[1])).sum(axis=1)  # BLAS might round equal rows differently
    _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
    return Repeats(points[firsts], counts) if 1 < len(firsts) <= 0.9 * len(points) else None
