"""GeoPandas points, and their coordinate reference system (CRS). GeoPandas is not imported."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from fairk._core.geometry import sphere
from fairk._input import arrays, frames, metrics
from fairk._input.metrics import Metric
from fairk._types import Array

UNITS = {"metre": " m", "kilometre": " km", "foot": " ft", "US survey foot": " ft"}  # as reports print them

MOST_DISTORTION = 0.02  # of a projection's scale, and of a body's radius against the Earth's
EARTH_RADIUS = 1000 * sphere.EARTH_RADIUS_KM  # in metres
SAMPLED_POINTS = 200  # at which the scale is measured, besides the outermost
STEP = 10  # metres on the map, over which it is measured


def is_geometry(value: Any) -> bool:
    """Whether it is a GeoSeries, a GeoDataFrame or their array."""
    return hasattr(type(value), "crs") and hasattr(type(value), "geom_type")


def crs_of(value: Any) -> Any:
    """A pyproj CRS, or None."""
    return getattr(value, "crs", None) if is_geometry(value) else None


def unit_of(crs: Any) -> str:
    return "" if crs is None else UNITS.get(crs.axis_info[0].unit_name, "")


def metric_of(X: Any, name: str | None, as_given: bool) -> Metric:
    """The metric that a user named for X, or else that of its geometry, or else the Euclidean."""
    if name is not None or not is_geometry(X):
        return metrics.metric_named(name)
    crs = crs_of(X)
    if crs is None and not as_given and (np.abs(xy_of(X, "X")) <= [360, 90]).all():
        raise ValueError(
            "X has no CRS, and its coordinates could be degrees. If they are, pass X.set_crs(4326); if they "
            'lie on a plane, pass metric="euclidean"'
        )
    return metrics.metric_named("great_circle" if crs is not None and crs.is_geographic else None)


def coordinates(value: Any, name: str, metric: Metric) -> Array:
    """The (x, y) of each point, if the metric can measure them."""
    xy, crs = xy_of(value, name), crs_of(value)
    if metric.is_matrix:
        raise ValueError(f'{name} is a geometry, but metric="precomputed" takes a matrix of distances')
    if crs is None:
        return xy
    if crs.is_geographic:
        _refuse_other_body(crs, name)
    if crs.is_geocentric or (crs.is_geographic and not _is_in_degrees(crs)):
        raise ValueError(f"{name} is in {_named(crs)}, which is no map in degrees; pass {name}.to_crs(4326)")
    if crs.is_geographic and metric.name != "great_circle":
        raise ValueError(
            f'{name} is in degrees ({_named(crs)}), which only metric="great_circle" measures, not '
            f"{metric.name!r}. Use that, or project every argument to one CRS, as "
            f"{name}.to_crs({name}.estimate_utm_crs()) does"
        )
    if not crs.is_geographic and metric.chart is not None:
        raise ValueError(
            f"{name} is projected ({_named(crs)}), which metric={metric.name!r} cannot measure. For "
            f'metric="great_circle", pass {name}.to_crs(4326)'
        )
    return xy


def refuse_distortion(value: Any, xy: Array, name: str, *, takes_degrees: bool) -> None:
    """Refuse a projected geometry whose lengths are not those on the Earth at its points, `xy`.

    `takes_degrees` says whether the call could measure on the globe instead.
    """
    crs = crs_of(value)
    if crs is None or not crs.is_projected:
        return
    _refuse_other_body(crs, name)
    outermost = np.concatenate([xy.argmin(axis=0), xy.argmax(axis=0)])
    scales = _scales(crs, np.vstack([xy[outermost], xy[:: 1 + len(xy) // SAMPLED_POINTS]]))
    worst = scales.flat[np.abs(scales - 1).argmax()]
    if not abs(worst - 1) <= MOST_DISTORTION:
        fault = f"are {worst:.3g} times those on the ground" if 0 < worst < np.inf else "have no meaning"
        globe = f", or {name}.to_crs(4326) to measure on the globe" if takes_degrees else ""
        raise ValueError(
            f"{name} is in {_named(crs)}, where distances at its points {fault}. Pass "
            f"{name}.to_crs({name}.estimate_utm_crs()){globe}, and convert any other coordinates alike. To "
            f'take the projection as it is, name metric="euclidean", or pass {name}.get_coordinates()'
        )


def _scales(crs: Any, xy: Array) -> Array:
    """Length on the map over length on the ground, at each point and in eight directions.

    pyproj's own `get_factors` is wrong where the prime meridian is not Greenwich's.
    """
    from pyproj import Proj  # the CRS is one of its objects, so it is installed

    step, angles = STEP / crs.axis_info[0].unit_conversion_factor, np.arange(8) * np.pi / 8
    x, y = (np.repeat(column[:, None], len(angles), axis=1) for column in xy.T)
    projection = Proj(crs)
    starts = projection(x, y, inverse=True)
    ends = projection(x + step * np.cos(angles), y + step * np.sin(angles), inverse=True)
    with np.errstate(divide="ignore"):
        return np.asarray(STEP / crs.get_geod().inv(*starts, *ends)[2])


def _refuse_other_body(crs: Any, name: str) -> None:
    radius = crs.ellipsoid.semi_major_metre
    if abs(radius / EARTH_RADIUS - 1) > MOST_DISTORTION:
        raise ValueError(
            f"{name} is in {_named(crs)}, on a body of radius {radius / 1000:,.0f} km, and not on Earth. "
            f'Pass {name}.to_crs(a projection of that body) with metric="euclidean"; or latitudes and '
            'longitudes in radians with metric="haversine", and multiply the distances by that radius'
        )


def refuse_other_crs(crs: Any, name: str, wanted: Any, like: str) -> None:
    """Refuse an argument in `crs`, which may be None, if the one that `like` names is in another."""
    if wanted is None or (crs is not None and crs.equals(wanted, ignore_axis_order=True)):
        return
    code = f'"{":".join(authority)}"' if (authority := wanted.to_authority(min_confidence=100)) else "X.crs"
    if crs is None:
        raise ValueError(
            f"{name} has no CRS, but {like} is in {_named(wanted)}; "
            f"if {name} is too, pass {name}.set_crs({code})"
        )
    raise ValueError(
        f"{name} is in the CRS {_named(crs)}, but {like} is in {_named(wanted)}; pass {name}.to_crs({code})"
    )


def _named(crs: Any) -> str:
    return f"{crs.to_string():.60}"


def _is_in_degrees(crs: Any) -> bool:
    return math.isclose(crs.axis_info[0].unit_conversion_factor, math.radians(1))


def xy_of(value: Any, name: str) -> Array:
    """The (x, y) of each point, whatever the CRS. Any z is left out."""
    if not hasattr(value, "geom_type"):
        raise ValueError(f"{name} has no active geometry; choose its column with {name}.set_geometry(column)")
    shapes = value.geometry if hasattr(type(value), "columns") else value
    if (missing := np.asarray(shapes.isna()) | np.asarray(shapes.is_empty)).any():
        raise ValueError(
            f"{name} has a missing or empty geometry in {frames.row_name(value, arrays.first_row(missing))}; "
            "drop that row, or give it a point"
        )
    kinds = np.asarray(shapes.geom_type)
    if (other := kinds != "Point").any():
        row = arrays.first_row(other)
        raise ValueError(
            f"{name} has a {kinds[row]} in {frames.row_name(value, row)}, and must hold points; pass "
            f"{name}.representative_point(), or {name}.centroid if it is projected"
        )
    xy = np.column_stack([np.asarray(shapes.x), np.asarray(shapes.y)])
    return arrays.coordinates(xy, name) if len(xy) else xy
