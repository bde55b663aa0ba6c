"""What a map shows, placed in its plane, and how each thing is marked."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from scipy.spatial import KDTree

from fairk._types import Array, Floats, Indices
from fairk.plot._colors import cluster_colors
from fairk.plot._style import ALERT

MOST_POINTS = 50_000  # that are drawn
GRID = 150  # cells a side, in each of which thinning leaves a point

# Areas, in square points
POINTS_AREA = 8000  # shared among the points, by weight
SMALLEST_POINT, LARGEST_POINT = 8, 120
CENTERS_AREA = 4000  # shared among the centres, by load
SMALLEST_CENTER, LARGEST_CENTER = 24, 260
SITE_AREA, RECEIVED_AREA = 150, 40
SHRUNK = 0.2  # times the area, for marks that a close-up shows in full

# Shares of the map's longer side
CROWDED = 0.03  # centres so near to each other overlap
SMALL = 0.25  # a part that is no larger gains from a close-up
SPECK = 0.1  # and one that is no larger would be lost under the centres' marks
FEWEST_CROWDED = 3


class Coalition(NamedTuple):
    """A witness in the plane."""

    members: Array  # a mask of the points that are drawn
    label: str
    site: Array
    site_label: str
    received: Array  # a mask of the centres
    received_label: str
    outline: Array | None = None
    outline_label: str = ""


def thinned(places: Array) -> Indices:
    """The rows to draw: evenly spaced ones, and one in each cell of a grid, so that remote points stay."""
    if len(places) <= MOST_POINTS:
        return np.arange(len(places))
    span = np.ptp(places, axis=0)
    cells = ((places - places.min(axis=0)) / np.where(span > 0, span, 1) * (GRID - 1)).astype(np.int64)
    kept = np.unique(cells @ [GRID, 1], return_index=True)[1]
    return np.union1d(kept, np.arange(0, len(places), 1 + len(places) // (MOST_POINTS - len(kept))))


def is_inside(places: Array, corners: Array | None) -> Array:
    """Which places lie in a box, if there is one."""
    if corners is None:
        return np.zeros(len(places), bool)
    return np.asarray(((places >= corners[0]) & (places <= corners[1])).all(axis=1))


def _scatter(ax: Axes, places: Array, **style: Any) -> PathCollection:
    return ax.scatter(places[:, 0], places[:, 1], **style)


class Scene:
    """Points and centres in a plane, whose y is drawn `aspect` times as long as its x."""

    def __init__(
        self,
        points: Array,
        labels: Indices,
        weights: Floats,
        centers: Array,
        loads: Floats,
        pinned: int,
        coalition: Coalition | None,
        aspect: float,
    ) -> None:
        self.points, self.centers, self.coalition, self.stretch = points, centers, coalition, [1, aspect]
        self.is_fixed, self.is_lost = np.arange(len(centers)) < pinned, (labels < 0) & (weights > 0)
        self.colors = np.vstack([cluster_colors(points, labels, centers), [0.8, 0.8, 0.8, 1]])[labels]
        if coalition is not None:
            self.colors[coalition.members, 3] = 0  # they are drawn in red
        typical = np.clip(POINTS_AREA / len(points), 1, 30)
        relative = weights / weights.mean() if weights.any() else weights
        self.sizes = np.clip(typical * relative, min(SMALLEST_POINT, 2 * typical), LARGEST_POINT)
        shares = loads / (loads.max(initial=0) or 1)
        largest = np.clip(CENTERS_AREA / (shares.sum() or 1), 2 * SMALLEST_CENTER, LARGEST_CENTER)
        self.areas = np.maximum(largest * shares, SMALLEST_CENTER)

    def draw(self, ax: Axes, *, is_close: bool = False, enlarged: Array | None = None) -> dict[str, Any]:
        """Returns the legend's labels and their marks. Marks shrink in a box that is `enlarged` elsewhere.

        Centres are hollow, to hide nobody. A coalition that is a speck on the whole map lies over them.
        """
        marks: dict[str, Any] = {}
        _scatter(ax, self.points, s=self.sizes, c=self.colors, linewidths=0)
        is_mixed = self.is_fixed.any() and not self.is_fixed.all()
        scales = np.where(is_inside(self.centers, enlarged), SHRUNK, 1)
        for kind, chosen, marker in [("existing", self.is_fixed, "s"), ("new", ~self.is_fixed, "o")]:
            if chosen.any():
                width = 2 if is_mixed and kind == "new" else 1
                marks[f"{kind} centre" if is_mixed else "centre"] = _scatter(
                    ax,
                    self.centers[chosen],
                    s=(scales * self.areas)[chosen] * (np.pi / 4 if marker == "s" else 1),  # a disc's area
                    marker=marker,
                    facecolors="none",
                    edgecolors="black",
                    linewidths=width * np.sqrt(scales[chosen]),
                    zorder=3,
                )
        if self.coalition is not None:
            marks |= self._draw_coalition(ax, self.coalition, is_close)
        if self.is_lost.any():
            style = {"s": 14, "marker": "x", "c": "#555555", "linewidths": 0.7, "zorder": 2.5}
            marks["reaches no centre"] = _scatter(ax, self.points[self.is_lost], **style)
        return marks

    def _draw_coalition(self, ax: Axes, coalition: Coalition, is_close: bool) -> dict[str, Any]:
        members, received = coalition.members, coalition.received
        is_speck = not is_close and self._square_round(self._coalition_places(), SPECK) is not None
        scale, depth = (SHRUNK, 3.5) if is_speck else (1, 2)
        red = _scatter(ax, self.points[members], s=self.sizes[members], c=ALERT, linewidths=0, zorder=depth)
        marks: dict[str, Any] = {coalition.label: red}
        edged = {"edgecolors": "black", "linewidths": 0.7 * np.sqrt(scale)}
        if received.any():
            style = {"s": scale * RECEIVED_AREA, "marker": "X", "c": "white", "zorder": 3, **edged}
            marks[coalition.received_label] = _scatter(ax, self.centers[received], **style)
        style = {"s": np.sqrt(scale) * SITE_AREA, "marker": "*", "c": "gold", "zorder": 4, **edged}
        marks[coalition.site_label] = _scatter(ax, coalition.site[None], **style)
        if coalition.outline is not None:
            ends = "|" if len(coalition.outline) == 2 else ""
            (marks[coalition.outline_label],) = ax.plot(
                *coalition.outline.T, color="black", linewidth=0.8, linestyle="--", marker=ends, markersize=20
            )
        return marks

    @cached_property
    def extent(self) -> Floats:
        """The width and height of the map, as it is drawn."""
        return np.asarray(np.ptp(np.vstack([self.points, self.centers]), axis=0) * self.stretch)

    def close_up(self) -> Array | None:
        """Two corners of a square worth enlarging: round a small coalition, or else crowded centres."""
        square = self._square_round(self._coalition_places())
        return self._square_round(self._crowded_centers()) if square is None else square

    def _square_round(self, places: Array, largest: float = SMALL) -> Array | None:
        """None unless it is under the `largest` share of a map that has two dimensions."""
        if not (len(places) and self.extent.all()):
            return None
        span = 1.2 * (np.ptp(places, axis=0) * self.stretch).max()
        if not 0 < span < largest * self.extent.max():
            return None
        middle = (places.min(axis=0) + places.max(axis=0)) / 2
        return np.asarray(middle + np.outer([-0.5, 0.5], span / np.array(self.stretch)))

    def _coalition_places(self) -> Array:
        """Its site, a box round nearly all of it, and its ball unless that is far wider."""
        if self.coalition is None or not self.coalition.members.any():
            return self.points[:0]
        box = np.quantile(self.points[self.coalition.members], [0.02, 0.98], axis=0)
        places, outline = np.vstack([box, self.coalition.site]), self.coalition.outline
        if outline is None or not (np.ptp(outline, axis=0) < 2 * np.ptp(places, axis=0)).all():
            return places
        return np.vstack([places, outline])

    def _crowded_centers(self) -> Array:
        if len(self.centers) < FEWEST_CROWDED:
            return self.centers[:0]
        tree, side = KDTree(self.centers * self.stretch), self.extent.max()
        crowds = tree.query_ball_point(tree.data, CROWDED * side, return_length=True)
        if crowds.max() < FEWEST_CROWDED:
            return self.centers[:0]
        return np.asarray(self.centers[tree.query_ball_point(tree.data[crowds.argmax()], 2 * CROWDED * side)])
