"""From the user's rows to the points that are searched: which rows, and in what coordinates."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fairk._core.geometry.scale import LARGEST_COORDINATE
from fairk._core.geometry.sphere import Chart
from fairk._input.layout import Layout
from fairk._input.points import Table
from fairk._spectral import settings
from fairk._spectral.linear import GOLDEN_RATIO, origin_and_unit, smallest, squared_norms
from fairk._spectral.sampler import priorities
from fairk._types import Array, Floats, Indices


def searched_rows(table: Table, rng: np.random.Generator) -> tuple[Indices, Floats | None]:
    """The rows that the search sees, and their weights if those differ. A row of no weight is left out.

    Past a limit they are a priority sample (Duffield, Lund and Thorup, 2007), whose weights are unbiased.
    About half of it follows the weights and half is even, so that a light group still has rows in it.
    """
    weights = np.ones(len(table.rows)) if table.weights is None else table.weights / table.weights.max()
    rows = np.flatnonzero(weights)
    weights = weights[rows]
    most = max(settings.FEWEST_SEARCHED, settings.SEARCHED_ENTRIES // table.layout.width)
    if len(rows) > most:
        rates = weights + weights.mean()
        keys = priorities(rates, rng)
        chosen = smallest(keys, most)
        chances = np.minimum(rates[chosen] * keys[chosen].max(), 1)
        rows, weights = rows[chosen], weights[chosen] / chances
    return rows, weights / weights.mean() if np.ptp(weights) else None


def _map_frame(vectors: Floats) -> Floats:
    """Two directions on a map of these unit vectors, and then its centre, as orthonormal columns.

    The map stretches what lies far from its centre. Of the mean and some places spread over the globe, the
    centre is the one with the least mean stretch.
    """
    steps = np.arange(settings.MAP_CENTERS) + 0.5
    heights, angles = 1 - 2 * steps / len(steps), 2 * np.pi * GOLDEN_RATIO * steps
    rings = np.sqrt(1 - heights**2)
    places = np.c_[rings * np.cos(angles), rings * np.sin(angles), heights]
    mean = vectors.mean(axis=0)
    places = np.vstack([mean / max(np.linalg.norm(mean), settings.EPSILON), places])
    places = places[squared_norms(places) > 0.5]  # vectors that cancel have no mean direction
    few = vectors[:: 1 + len(vectors) // settings.COLUMN_SAMPLE]
    stretches = 2 / np.maximum(1 + few @ places.T, settings.EPSILON)
    center = places[stretches.mean(axis=0).argmin()]
    frame: Floats = np.linalg.svd(center[None])[2][::-1].T
    frame[:, 2] = center  # the decomposition may have reversed it
    return frame


class Space(NamedTuple):
    """The coordinates of a search. A row becomes a vector, then a position, and then a point.

    Its *vector* is the row itself, or on the sphere a unit vector. Its *position* is that vector, or on the
    globe its place on Lambert's equal-area map, which keeps densities and has no seam near the data. Its
    *point* is (position − `origin`) / `unit`.
    """

    layout: Layout
    frame: Floats | None  # of the map
    origin: Floats
    unit: float

    def points(self, rows: Array) -> Floats:
        """The points of checked rows, as a new array."""
        return self.scaled(_positions(self.layout, self.frame, rows))

    def scaled(self, positions: Array) -> Floats:
        """The points at these positions, as a new array. Those whose squares would overflow are drawn in."""
        with np.errstate(over="ignore"):
            points: Floats = np.subtract(positions, self.origin, order="C")
            points /= self.unit
        return np.clip(points, -LARGEST_COORDINATE, LARGEST_COORDINATE, out=points)

    def centers(self, means: Floats) -> Floats:
        """Means of vectors as the user gets them: on the globe, as places in the columns of X."""
        if self.frame is None:
            return means
        x, y, z = means.T
        places = self.layout.latitude_first(np.c_[np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
        return np.array(
            np.degrees(places) if self.layout.metric.chart == Chart.DEGREES else places, order="C"
        )


def _positions(layout: Layout, frame: Floats | None, rows: Array) -> Array:
    vectors = layout.vectors(rows)
    if frame is None:
        return vectors
    turned = vectors @ frame
    positions: Floats = turned[:, :2] * np.sqrt(2 / np.maximum(1 + turned[:, 2:], settings.EPSILON))
    return layout.metric.radius * positions


def fit_space(table: Table, rows: Indices) -> tuple[Space, Array]:
    """The space in which to search these rows, and their positions as a new array."""
    layout, searched = table.layout, table.rows[rows]
    frame = _map_frame(layout.vectors(searched)) if layout.metric.is_geographic else None
    positions = _positions(layout, frame, searched)
    return Space(layout, frame, *origin_and_unit(positions, rows)), positions
