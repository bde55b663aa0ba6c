"""What pandas, polars, Arrow and Dask objects carry besides their values. None of those is imported."""

from __future__ import annotations

import sys
from collections.abc import Hashable, Mapping, Set
from typing import Any

import numpy as np

from fairk._types import Array


def _is_arrow_table(value: Any) -> bool:
    """Its `columns` are the arrays themselves, and not their names."""
    return hasattr(type(value), "column_names")


def column_names(value: Any) -> tuple[Any, ...] | None:
    """A frame's column names. None for arrays, and for the 0, 1, 2... of a frame that was given none."""
    if _is_lazy(value):
        return None
    names = tuple(value.column_names if _is_arrow_table(value) else cells(getattr(value, "columns", ())))
    return None if names == tuple(range(len(names))) else names


def is_table(value: Any) -> bool:
    """Whether it is a frame or a table of any library."""
    return hasattr(type(value), "columns")


def column_types(value: Any) -> list[Any]:
    """The type of each column of a frame, as its own library gives it. There are none for anything else."""
    if _is_arrow_table(value):
        return list(getattr(getattr(value, "schema", None), "types", ()))
    return list(value.dtypes) if is_table(value) and hasattr(value, "dtypes") else []


def first_time_column(value: Any) -> tuple[Any, Any] | None:
    """The name and type of a frame's first column of dates or durations, which NumPy may read as ticks."""
    if hasattr(type(value), "to_series") and getattr(value, "width", 0) == 1 and field_names(value[:, 0]):
        value = value[:, 0]  # a polars frame of one struct, which NumPy reads as its fields
    if is_pandas(value):  # which keeps them as objects
        return None
    if hasattr(type(value), "struct") and field_names(value):
        value = value.struct.unnest()
    types = column_types(value)
    kinds = [getattr(dtype, "id", type(dtype)) for dtype in types]  # far quicker to compare than types are
    for kind, dtype in dict(zip(kinds, types, strict=True)).items():
        if str(dtype).lower().startswith(("date", "duration", "time")):
            column, names = kinds.index(kind), column_names(value)
            return column if names is None else names[column], types[column]
    return None


def index_columns(value: Any) -> list[Any]:
    """The columns of an Arrow table that it records as made from a pandas index."""
    recorded = (
        getattr(getattr(value, "schema", None), "pandas_metadata", None) if _is_arrow_table(value) else None
    )
    return list(recorded["index_columns"]) if recorded else []


def require_column(value: Any, name: str, each: str) -> None:
    """Refuse what is not one column. `each` says what a row holds, such as "label per point"."""
    if isinstance(value, str | bytes | Set | Mapping) or not hasattr(value, "__len__"):
        raise TypeError(f"{name} must be a column, with one {each}, not {value!r:.40}")
    if len(getattr(value, "shape", (0,))) != 1:
        raise ValueError(f"{name} must hold one {each}, but has shape {value.shape}")


def table_columns(table: Any, name: str, rows: tuple[type, ...]) -> dict[Hashable, Any] | None:
    """A table's columns, by name or else by position. None if it is no table, as a list of `rows` is."""
    if isinstance(table, Mapping):
        return dict(table)
    names = getattr(getattr(table, "dtype", None), "names", None)
    if _is_arrow_table(table):
        names = list(table.column_names)
    elif names is None and is_table(table):
        names = list(table.columns)
    if names is not None:
        if len(set(names)) < len(names):
            raise ValueError(f"{name} has two columns of the same name: {names}")
        return {column: table[column] for column in names}
    if isinstance(table, np.ndarray) and table.ndim == 2:
        return dict(enumerate(np.asarray(table).T if isinstance(table, np.matrix) else table.T))
    if isinstance(table, list | tuple) and table and isinstance(table[0], rows):
        first: Any = table[0]
        for row, cells in enumerate(table):
            if not isinstance(cells, list | tuple | np.ndarray) or len(cells) != len(first):
                raise ValueError(f"{name} has rows of different lengths, first at row {row}")
        return dict(enumerate(zip(*table, strict=True)))
    return None


def plain(value: Any, name: str) -> Any:
    """An argument as NumPy can read it: computed if it is Dask's, and without Arrow's dictionary encoding.

    Under that encoding, NumPy reads a null as some value.
    """
    kind = type(value)
    if _is_dask(value):
        return value.compute()
    if _is_lazy(value):
        raise TypeError(f"{name} is a lazy frame; pass {name}.collect()")
    if _is_arrow_table(value) and any(hasattr(dtype, "index_type") for dtype in column_types(value)):
        columns = [plain(column, name) for column in value.columns]
        return value.from_arrays(columns, value.column_names, metadata=value.schema.metadata)
    if hasattr(kind, "null_count") and hasattr(getattr(value, "type", None), "index_type"):
        if value.type.value_type == "string_view":  # as polars makes it, and which Arrow cannot decode
            value = value.cast(sys.modules["pyarrow"].dictionary(value.type.index_type, "large_string"))
        return value.cast(value.type.value_type)
    return value


def _is_lazy(value: Any) -> bool:
    return hasattr(type(value), "collect_schema") and hasattr(type(value), "collect")


def _is_dask(value: Any) -> bool:
    return hasattr(type(value), "__dask_graph__")


def is_pandas(value: Any) -> bool:
    """Whether it is a Series or a DataFrame. An Index and an xarray have `reindex` too, but no row labels."""
    return hasattr(type(value), "iloc") and not _is_dask(value)


def row_ids(value: Any) -> Any:
    """A pandas argument's index. None for anything else, and for the default 0, 1, 2..."""
    if not is_pandas(value):
        return None
    index = value.index
    is_default = type(index).__name__ == "RangeIndex" and (index.start, index.step) == (0, 1)
    return None if is_default else index


def row_name(value: Any, row: int) -> str:
    """A row of an argument as messages name it: "row 3", or "row 3 (id 'Reno')"."""
    index = row_ids(value)
    return f"row {row}" if index is None else f"row {row} (id {index[row : row + 1].tolist()[0]!r})"


def cells(column: Any) -> list[Any]:
    """The values of any library's column, or of any other iterable, as Python objects."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "mM":  # `tolist` would make integers of some
        return list(column)
    for method in ("tolist", "to_list", "to_pylist"):
        if hasattr(type(column), method):
            return list(getattr(column, method)())
    return list(column)


def is_missing(label: Any) -> bool:
    if isinstance(label, tuple):
        return any(map(is_missing, label))
    try:
        return label is None or bool(label != label)
    except TypeError:  # pandas.NA has no truth value
        return True


def encoded(column: Any, name: str) -> tuple[list[Any], Array, bool]:
    """A column's distinct values, each row's place among them, and whether the column itself orders them.

    A missing value is among them, or else has the place -1. Values that no row has may be among them too. The
    column's own library does the work if it can, several times faster than a loop over Python objects.
    """
    kind = type(column)
    if hasattr(kind, "factorize"):  # pandas
        is_ordered = bool(getattr(column.dtype, "ordered", False))
        codes, distinct = (column.array if is_pandas(column) else column).factorize()
        if not is_ordered:
            return cells(distinct), codes, False
        order = distinct.argsort()
        return cells(distinct[order]), np.append(order.argsort(), -1)[codes], True
    if hasattr(kind, "replace_strict"):  # polars
        distinct = column.unique().drop_nulls().sort()
        codes = column.replace_strict(distinct, np.arange(len(distinct)), default=-1) if len(column) else []
        return cells(distinct), np.asarray(codes, np.int64), type(column.dtype).__name__ == "Enum"
    if hasattr(kind, "dictionary_encode"):  # Arrow
        column = column.dictionary_encode()
        column = column.combine_chunks() if hasattr(kind, "combine_chunks") else column
        return cells(column.dictionary), np.asarray(column.indices.fill_null(-1)), False
    if kind is np.ndarray and column.dtype.kind in "biufSUmM":
        distinct = np.unique(column)
        return cells(distinct), np.searchsorted(distinct, column), False
    values = cells(column)
    try:
        places = {value: place for place, value in enumerate(dict.fromkeys(values))}
    except TypeError:
        row = next((row for row, value in enumerate(values) if not _can_hash(value)), 0)
        raise TypeError(f"{name} has a label that cannot be hashed in row {row}") from None
    return list(places), np.fromiter(map(places.__getitem__, values), np.int64, len(values)), False


def _can_hash(value: Any) -> bool:
    try:
        hash(value)
    except TypeError:
        return False
    return True


def field_names(rows: Any) -> tuple[Any, ...] | None:
    """The names that rows give their own cells: in a polars struct, or a list of Series or named tuples."""
    if hasattr(type(rows), "struct") and isinstance(getattr(rows.dtype, "fields", None), list):
        return tuple(field.name for field in rows.dtype.fields)
    if not isinstance(rows, list | tuple):
        return None
    first = rows[0]
    return column_names(first.to_frame().T) if is_pandas(first) else getattr(first, "_fields", None)


def as_one_row(value: Any, name: str) -> str:
    """The code that makes a table of one row from a 1-d argument, and keeps any names of its cells."""
    return f"{name}.to_frame().T" if is_pandas(value) else f"np.reshape({name}, (1, -1))"
