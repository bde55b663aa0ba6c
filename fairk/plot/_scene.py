"""What a map shows, placed in its plane, and how each thing is marked."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from scipy.spatial import KDTree

from fairk._types import Array, Floats, Indices
from fairk.plot._shading import Shading
from fairk.plot._style import ALERT

MOST_POINTS = 50_000  # that are drawn
GRID = 150  # cells a side, in each of which thinning leaves a point

# Areas, in square points
POINTS_AREA = 25_000  # shared among the points, by weight
SMALLEST_POINT, LARGEST_POINT = 12, 120
CENTERS_AREA = 4500  # shared among the centres, by load
SMALLEST_CENTER, LARGEST_CENTER = 20, 200
SIZE_RANGE = 5  # the largest centre's area over the smallest's, at most
SITE_AREA = 110
CLOSE_UP = 4  # a map's area over its close-up's
SHRUNK = 0.5  # times the area, for marks that a close-up shows in full

# Shares of the map's longer side
CROWDED = 0.03  # centres so near to each other overlap
SMALL = 0.25  # a part that is no larger gains from a close-up
SMALLEST_TINT, LARGEST_TINT = 0.02, 0.03  # the radius round each member of a coalition
FEWEST_CROWDED = 3

# The kinds of centre. All lie over the points, which lie over the tint and over any boundaries, at 1 or 2.
EXISTING, CLOSED, NEW = range(3)
CENTER_STYLES: dict[int, dict[str, Any]] = {
    EXISTING: {"marker": "s", "facecolors": "#ffffffcc", "edgecolors": "#222222", "zorder": 3},
    CLOSED: {"marker": "X", "facecolors": "black", "edgecolors": "white", "zorder": 3.5},
    NEW: {"marker": "o", "facecolors": ALERT, "edgecolors": "white", "zorder": 4},
}
STANDING_OUT = 1.5  # times the typical area: the least for centres that open or close, beside others


class Coalition(NamedTuple):
    """A witness in the plane."""

    members: Array  # a mask of the points that are drawn
    label: str  # of their tint; empty for none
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


def _discs(middles: Array, radii: Array) -> Path:
    """One path round all these ellipses, so that a tint is even where they overlap."""
    middles = middles[np.unique(np.round(3 * middles / radii), axis=0, return_index=True)[1]]
    return Path.make_compound_path_from_polys(
        middles[:, None] + radii * np.asarray(Path.unit_regular_polygon(24).vertices)[:-1]
    )


class Scene:
    """Points and centres in a plane, whose y is drawn `aspect` times as long as its x.

    `labels` name the `kinds` of centre in the legend. Without `loads`, centres of a kind have one size.
    """

    def __init__(
        self,
        *,
        points: Array,
        weights: Floats,
        colors: Array | Shading,
        is_lost: Array,
        centers: Array,
        kinds: Indices,
        labels: dict[int, str],
        aspect: float,
        loads: Floats | None = None,
        coalition: Coalition | None = None,
    ) -> None:
        self.points, self.colors, self.is_lost, self.coalition = points, colors, is_lost, coalition
        self.centers, self.kinds, self.labels, self.stretch = centers, kinds, labels, [1, aspect]
        self.weights = weights / weights.mean() if weights.any() else weights
        shares = np.full(len(centers), 0.4) if loads is None else loads / (loads.max(initial=0) or 1)
        largest = np.clip(CENTERS_AREA / (shares.sum() or 1), 2 * SMALLEST_CENTER, LARGEST_CENTER)
        self.areas = np.maximum(largest * shares, max(SMALLEST_CENTER, largest / SIZE_RANGE))
        if (kinds == EXISTING).any():
            least = STANDING_OUT * np.clip(self.areas.mean(), 2 * SMALLEST_CENTER, LARGEST_CENTER / 3)
            self.areas = np.where(kinds == EXISTING, self.areas, np.maximum(self.areas, least))

    def draw(
        self, ax: Axes, *, view: Array | None = None, enlarged: Array | None = None
    ) -> tuple[PathCollection, dict[str, Any]]:
        """Returns the points' marks, and the legend's labels with theirs.

        `view` is the box of a close-up. Centres shrink in a box that is `enlarged` elsewhere.
        """
        style: dict[str, Any] = {"c": self.colors}
        if isinstance(shading := self.colors, Shading):
            style = {"c": shading.values, "cmap": shading.cmap, "norm": shading.norm, "plotnonfinite": True}
        points = _scatter(ax, self.points, s=self._sizes(view), linewidths=0, zorder=2.2, **style)
        marks: dict[str, Any] = {}
        areas = np.where(is_inside(self.centers, enlarged), SHRUNK, 1) * self.areas
        for kind, style in CENTER_STYLES.items():
            if (chosen := self.kinds == kind).any():
                sizes = areas[chosen] * (np.pi / 4 if style["marker"] == "s" else 1)  # a disc's area
                label = self.labels.get(kind, "centre")
                marks[label] = _scatter(ax, self.centers[chosen], s=sizes, linewidths=0.7, **style)
        if self.coalition is not None:
            side = self.extent.max() if view is None else np.ptp(view[:, 0]) * np.sqrt(CLOSE_UP)
            spacing = np.clip(1 / np.sqrt(len(self.points)), SMALLEST_TINT, LARGEST_TINT)
            marks |= self._draw_coalition(ax, self.coalition, areas, spacing * (side or 1))
        if self.is_lost.any():
            style = {"s": 14, "marker": "x", "c": "#555555", "linewidths": 0.7, "zorder": 2.5}
            marks["no centre in reach"] = _scatter(ax, self.points[self.is_lost], **style)
        return points, marks

    def _sizes(self, view: Array | None) -> Floats:
        """The points' areas. A close-up has fewer points, but is a smaller picture."""
        crowd = len(self.points) if view is None else CLOSE_UP * max(is_inside(self.points, view).sum(), 1)
        typical = np.clip(POINTS_AREA / crowd, 1, 25)
        return np.asarray(np.clip(typical * self.weights, min(SMALLEST_POINT, 2 * typical), LARGEST_POINT))

    def _draw_coalition(self, ax: Axes, coalition: Coalition, areas: Floats, radius: float) -> dict[str, Any]:
        """Its tint lies beneath the points, its lines beneath the centres, and its star on top."""
        marks: dict[str, Any] = {}
        if coalition.label:
            discs = _discs(self.points[coalition.members], radius / np.array(self.stretch))
            tint = PathPatch(discs, facecolor="#ff5a5f", alpha=0.2, linewidth=0, zorder=2.1, in_layout=False)
            marks[coalition.label] = ax.add_artist(tint)
        style: dict[str, Any] = {"edgecolors": "black", "linewidths": 0.6, "zorder": 2.8}
        if (received := coalition.received).any():
            sizes = np.square(np.sqrt(areas[received]) + 5)
            marks[coalition.received_label] = _scatter(
                ax, self.centers[received], s=sizes, facecolors="none", **style
            )
        marks[coalition.site_label] = _scatter(
            ax, coalition.site[None], s=SITE_AREA, marker="*", c="#ffd700bb", **style | {"zorder": 4.5}
        )
        if coalition.outline is not None:
            ends = "|" if len(coalition.outline) == 2 else ""
            style = {"color": "black", "linewidth": 1, "linestyle": "--", "markersize": 20, "zorder": 2.8}
            (marks[coalition.outline_label],) = ax.plot(*coalition.outline.T, marker=ends, **style)
        return marks

    @cached_property
    def extent(self) -> Floats:
        """The width and height of the map, as it is drawn."""
        return np.asarray(np.ptp(np.vstack([self.points, self.centers]), axis=0) * self.stretch)

    def close_up(self) -> Array | None:
        """Two corners of a square worth enlarging: round a small coalition, or else crowded centres."""
        square = self._square_round(self._coalition_places())
        return self._square_round(self._crowded_centers()) if square is None else square

    def _square_round(self, places: Array) -> Array | None:
        """None unless it is a small part of a map that has two dimensions."""
        if not (len(places) and self.extent.all()):
            return None
        span = 1.2 * (np.ptp(places, axis=0) * self.stretch).max()
        if not 0 < span < SMALL * self.extent.max():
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
