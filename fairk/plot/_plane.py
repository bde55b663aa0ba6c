"""The plane on which points are drawn, and the outline of a ball on it."""

from __future__ import annotations

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import Formatter, FuncFormatter

from fairk._core.geometry.sphere import EARTH_RADIUS_KM
from fairk._input.data import Data
from fairk._types import Array
from fairk.plot._style import plain

MOST_AXIS_ROWS = 2000  # from which the principal axes are found
MOST_STRETCH = 5  # of a map's latitudes against its longitudes
MOST_DEGREES = 720  # a map with larger coordinates is projected

# The directions in which a ball's outline is traced. None lies along an axis, where a square has no one
# farthest point. The last repeats the first.
BEARINGS = np.radians(np.arange(361) + 0.5)


def _small_circle(site: Array, angle: float) -> Array:
    """The places on the globe at an angle from a site, each as (longitude, latitude). All in radians."""
    longitude, latitude = site
    north, east = np.sin(angle) * np.cos(BEARINGS), np.sin(angle) * np.sin(BEARINGS)
    height = np.cos(angle) * np.sin(latitude) + north * np.cos(latitude)
    outward = np.cos(angle) * np.cos(latitude) - north * np.sin(latitude)
    return np.column_stack(
        [longitude + np.arctan2(east, outward), np.arctan2(height, np.hypot(east, outward))]
    )


def _farthest_in_ball(kind: str, site: Array, radius: float, directions: Array) -> Array:
    """For each unit direction, the vector within the radius of the site that lies farthest along it."""
    if kind == "euclidean":
        steps = directions
    elif kind == "chebyshev":
        steps = np.sign(directions)
    elif kind == "manhattan":
        longest = np.abs(directions).argmax(axis=1, keepdims=True)
        steps = np.sign(directions) * (np.arange(len(site)) == longest)
    else:  # on the sphere, the site turns towards the direction
        along = directions @ site[:, None]
        across = directions - along * site
        lengths = np.linalg.norm(across, axis=1, keepdims=True)
        turn = np.minimum(radius, np.arctan2(lengths, along))
        return np.asarray(np.cos(turn) * site + np.sin(turn) * across / np.where(lengths > 0, lengths, 1))
    return np.asarray(site + radius * steps)


def _western_edge(longitudes: Array) -> float:
    """The middle of an empty half of the globe that splits these longitudes in two; or else -inf."""
    ordered = np.sort(longitudes)
    split = np.flatnonzero(np.diff(ordered) > 180)
    return float(ordered[split[0] : split[0] + 2].mean()) if len(split) else -np.inf


def _tick(value: float, position: int, turn: float = np.inf) -> str:
    return Formatter.fix_minus(f"{round(value - turn if value > turn / 2 else value, 9) + 0:,.12g}")


class Plane:
    """The plane of a picture of the data: a map in degrees, the space itself, or two principal axes.

    On axes that have a map already, it takes that map's longitudes.
    """

    def __init__(self, data: Data, ax: Axes | None) -> None:
        self.data, width = data, data.layout.width
        self.is_projection, self.aspect = width > 2, 1.0
        self.is_map = data.metric.is_geographic or bool(getattr(data.layout.crs, "is_projected", False))
        self.origin, self.axes = np.zeros(width), np.eye(2, width)
        if self.is_projection:
            sample = data.sites(data.points[:: 1 + data.n_points // MOST_AXIS_ROWS])
            self.origin = sample.mean(axis=0)
            self.axes = np.linalg.svd(np.vstack([sample - self.origin, 0 * self.origin]), False)[2][:2]
        drawn = None
        if ax is not None and ax.has_data() and np.isfinite(ax.dataLim.extents).all():
            drawn = ax.dataLim.get_points()
        self.west = -np.inf  # longitudes are drawn within a turn east of it, to keep Fiji in one piece
        if data.metric.is_geographic:
            self.west = (
                _western_edge(self.place(data.points)[:, 0]) if drawn is None else drawn[:, 0].mean() - 180
            )
        self.points = self.place(data.points)
        if self.is_map and drawn is not None:
            self._refuse_other_units(drawn)
        self.middle = (self.points.min(axis=0) + self.points.max(axis=0)) / 2
        if self.is_projection:
            self.names = ["principal axis 1", "principal axis 2"]
        elif data.metric.is_geographic:
            self.names = ["longitude", "latitude"]
            self.aspect = 1 / max(np.cos(np.radians(self.middle[1])), 1 / MOST_STRETCH)
        else:
            names = data.layout.columns or ("feature 0", "feature 1")[:width]
            unit = f" ({data.layout.unit.strip()})" if data.layout.crs and data.layout.unit else ""
            self.names = [*(plain(name) + unit for name in names), ""]

    def _refuse_other_units(self, drawn: Array) -> None:
        """With one in degrees and the other in metres, the points and what is `drawn` would be two specks."""
        ours, theirs = (np.abs(places).max() <= MOST_DEGREES for places in (self.points, drawn))
        ours |= self.data.metric.is_geographic
        if ours != theirs:
            raise ValueError(
                f"ax has a map that is {'' if theirs else 'not '}in degrees, but the points are"
                f"{'' if ours else ' not'}; draw it in their CRS, as "
                f"boundaries.to_crs({4326 if ours else 'points.crs'}).plot(ax=ax) does"
            )

    def format_ticks(self, ax: Axes) -> None:
        """Write a map's coordinates in full, and its longitudes within half a turn."""
        if self.data.metric.is_geographic or self.data.layout.crs:
            turn = 360 if self.data.metric.is_geographic else np.inf
            ax.xaxis.set_major_formatter(FuncFormatter(partial(_tick, turn=turn)))
            ax.yaxis.set_major_formatter(FuncFormatter(_tick))

    def kilometres(self, x: float, y: float) -> float:
        """The length on the ground of one unit of x, at a place on a map."""
        if self.data.metric.is_geographic:
            return float(np.radians(EARTH_RADIUS_KM) * np.cos(np.radians(y)))
        from pyproj import Proj  # it made the CRS

        crs = self.data.layout.crs
        return float(crs.get_geod().line_length(*Proj(crs)([x, x + 1], [y, y], inverse=True)) / 1000)

    def place(self, coordinates: Array) -> Array:
        """Where rows in X's layout lie in the picture."""
        if not self.data.metric.is_geographic:
            return self._project(self.data.sites(coordinates) if self.is_projection else coordinates)
        rows = self.data.layout.latitude_first(coordinates)
        latitudes, longitudes = (rows if self.data.metric.name == "great_circle" else np.degrees(rows)).T
        if self.west > -np.inf:
            longitudes = longitudes - 360 * np.floor((longitudes - self.west) / 360)
        return np.column_stack([longitudes, latitudes])

    def _project(self, vectors: Array) -> Array:
        return np.asarray((vectors - self.origin) @ self.axes.T)

    def outline(self, site: Array, radius: float) -> Array:
        """The edge of the ball round a site (one row in X's layout), or of its shadow in a projection."""
        metric, (place,) = self.data.metric, self.place(site)
        if metric.is_geographic:
            return self._on_map(place, radius / metric.radius)
        if metric.name == "angular" and not self.is_projection:  # a sector, out to the longest row
            angles = np.arctan2(place[1], place[0]) + np.linspace(-radius, radius, len(BEARINGS))
            arc = np.hypot(*self.points.T).max() * np.column_stack([np.cos(angles), np.sin(angles)])
            return np.vstack([[0, 0], arc, [0, 0]])
        if self.data.layout.width == 1:
            return np.asarray(place + radius * np.array([[-1, 0], [1, 0]]))
        directions = np.column_stack([np.cos(BEARINGS), np.sin(BEARINGS)]) @ self.axes
        return self._project(_farthest_in_ball(metric.kind, self.data.sites(site)[0], radius, directions))

    def _on_map(self, place: Array, angle: float) -> Array:
        """A small circle in the map's longitudes, with a row of NaN where it crosses the edge."""
        circle = np.degrees(_small_circle(np.radians(place), angle))
        west = self.middle[0] - 180
        circle[:, 0] = west + (circle[:, 0] - west) % 360
        crossings = 1 + np.flatnonzero(np.abs(np.diff(circle[:, 0])) > 180)
        return np.insert(circle, crossings, np.nan, axis=0)
