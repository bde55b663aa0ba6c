"""The metric and the columns of X, which candidates, centres and new rows must share."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from fairk._core.geometry import sphere
from fairk._input import arrays, frames, geoframes, precomputed
from fairk._input.guesses import columns as column_guesses
from fairk._input.guesses import long_tables, squares
from fairk._input.metrics import Metric
from fairk._types import Array

LATITUDE_NAMES = {"lat", "latitude"}
LONGITUDE_NAMES = {"lon", "lng", "long", "longitude"}


class Layout(NamedTuple):
    """Coordinates are kept, given and returned in X's column order, whatever that is."""

    metric: Metric
    width: int
    columns: tuple[Any, ...] | None = None  # their names, if X had any
    latitude: int = 0  # under a geographic metric, the column that holds it
    crs: Any = None  # pyproj's, if the coordinates came from a geometry that had one
    from_pairs: bool = False  # whether fairk made the matrix, from pairs or links; its columns then go by id
    as_given: bool = False  # whether the user has turned the guesses off
    from_network: bool = False  # whether it holds shortest paths
    is_ordered: bool = True  # whether the user chose the order of the candidates

    @property
    def unit(self) -> str:
        """Of a distance, as reports print it."""
        return self.metric.unit or geoframes.unit_of(self.crs)

    def rows(self, value: Any, name: str, like: str = "X") -> Array:
        """Checked coordinates in this layout's column order, or a matrix. `like` names the original."""
        if geoframes.is_geometry(value):
            geoframes.refuse_other_crs(geoframes.crs_of(value), name, self.crs, like)
        array = self.conformed(*_read_rows(value, name, self.metric, self.as_given, self.columns), name, like)
        _check_on_sphere(array, self, name, value)
        return array

    def conformed(self, array: Array, layout: Layout, name: str, like: str) -> Array:
        """Rows that came in another layout, in this one's column order. Columns that differ are refused."""
        if layout.width != self.width:
            raise ValueError(f"{name} has {layout.width} columns, but {like} has {self.width}")
        if self.metric.is_geographic and _latitude_column(layout.columns, name) is not None:
            return array if layout.latitude == self.latitude else array[:, ::-1]
        if not _same_columns(layout.columns, self.columns):
            ours, theirs = (list(names or range(self.width)) for names in (layout.columns, self.columns))
            raise ValueError(
                f"the column names of {name}, {ours!r:.200}, differ from those of {like}, {theirs!r:.200}; "
                "give the same columns in the same order"
            )
        return array

    def latitude_first(self, rows: Array) -> Array:
        return rows[:, ::-1] if self.latitude else rows

    def vectors(self, rows: Array) -> Array:
        """What the kernels measure: on the sphere, new float64 unit vectors; else the rows themselves."""
        if self.metric.chart is None:
            return rows
        return sphere.unit_vectors(self.metric.chart, self.latitude_first(rows))


def read_points(value: Any, metric: Metric, as_given: bool) -> tuple[Array, Layout]:
    """X, checked, and its layout. The array may be the caller's own."""
    if metric.is_matrix and not as_given and not geoframes.is_geometry(value):
        long_tables.refuse_long_table(value)
    array, layout = _read_rows(value, "X", metric, as_given)
    _check_on_sphere(array, layout, "X", value)
    if metric.is_matrix and not as_given:
        squares.refuse_misread_square(array)
    return array, layout._replace(as_given=as_given)


def names_latitude(value: Any, name: str) -> bool:
    """Whether a frame has two columns that are named as latitude and longitude."""
    columns = frames.column_names(value) or ()
    is_plane = {str(column).lower() for column in columns} == {"x", "y"}
    return len(columns) == 2 and not is_plane and _latitude_column(columns, name) is not None


def _read_rows(
    value: Any, name: str, metric: Metric, as_given: bool, accepted: tuple[Any, ...] | None = None
) -> tuple[Array, Layout]:
    """Checked rows and their layout. `accepted` are column names that have passed the guesses before."""
    if geoframes.is_geometry(value):
        xy = arrays.two_dimensional(geoframes.coordinates(value, name, metric), name)
        names, latitude = (("lon", "lat"), 1) if metric.is_geographic else (("x", "y"), 0)
        return xy, Layout(metric, 2, names, latitude, geoframes.crs_of(value))
    columns = frames.column_names(value)
    if columns and columns != accepted and not as_given:
        column_guesses.refuse_index_column(value, name, is_matrix=metric.is_matrix)
    if metric.is_matrix and not as_given:
        column_guesses.refuse_sparse_frame(value)
    array: Any  # a SparseMatrix has an array's shape and length, and `Data` knows the two apart
    array = (
        precomputed.distance_matrix(value, name, as_given)
        if metric.is_matrix
        else arrays.coordinates(value, name)
    )
    if columns is not None and len(columns) != array.shape[1]:  # one column of vectors
        columns = None
    if not metric.is_geographic:
        return array, Layout(metric, array.shape[1], columns)
    if array.shape[1] != 2:
        raise ValueError(
            f"{name} has {array.shape[1]} columns, but metric={metric.name!r} takes two: latitude, longitude"
        )
    columns = columns or frames.field_names(value)
    return array, Layout(metric, 2, columns, _latitude_column(columns, name) or 0)


def _check_on_sphere(rows: Array, layout: Layout, name: str, value: Any) -> None:
    chart = layout.metric.chart
    if chart is None or (row := sphere.first_invalid(chart, layout.latitude_first(rows))) < 0:
        return
    where = frames.row_name(value, row)
    if not layout.metric.is_geographic:
        raise ValueError(f"{name} is all zero in {where}, which has no angle; drop that row")
    in_degrees = chart == sphere.Chart.DEGREES
    unit = "degrees" if in_degrees else 'radians, and metric="great_circle" takes degrees'
    raise ValueError(
        f"{name} has latitude {rows[row, layout.latitude]:g} in {where}, which is out of range: the "
        f"columns may be swapped (latitude is read from the {'second' if layout.latitude else 'first'}), or "
        f'in the wrong unit (metric="{layout.metric.name}" takes {unit}; projected coordinates take '
        'metric="euclidean")'
    )


def _same_columns(ours: tuple[Any, ...] | None, theirs: tuple[Any, ...] | None) -> bool:
    """Unnamed columns match any names but a shuffle of 0, 1, 2..., which comes of reordering them."""
    if ours and theirs:
        return ours == theirs
    named = ours or theirs
    return named is None or set(named) != set(range(len(named)))


def _latitude_column(columns: tuple[Any, ...] | None, name: str) -> int | None:
    """Which of two columns is the latitude, going by a word in either's name; None if they do not say."""
    if columns is None:
        return None
    words = [
        {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(column))}
        for column in columns
    ]
    found = {
        column for column in (0, 1) if words[column] & LATITUDE_NAMES or words[1 - column] & LONGITUDE_NAMES
    }
    if not found:
        found = {column for column in (0, 1) if _is_named_as_twin(columns[column], columns[1 - column])}
    if len(found) == 1:
        return found.pop()
    if found or any(these & {"x", "y"} for these in words):
        raise ValueError(
            f"the columns of {name}, {list(columns)}, are ambiguous: they do not say which is the latitude. "
            'Rename them "lat" and "lon" (x is usually the longitude), or for projected coordinates '
            'use metric="euclidean"'
        )
    return None


def _is_named_as_twin(latitude: Any, longitude: Any) -> bool:
    """Whether two names differ only as INTPTLAT and INTPTLON do, where the words are run together."""
    return any(
        ours in str(latitude).lower()
        and str(latitude).lower().replace(ours, theirs) == str(longitude).lower()
        for ours in LATITUDE_NAMES
        for theirs in LONGITUDE_NAMES
    )
