"""People by group at each point, as a census gives them."""

from __future__ import annotations

import copy
from collections.abc import Hashable
from typing import Any

import numpy as np

from fairk._balance import settings
from fairk._input import arrays, frames
from fairk._input.guesses.columns import refuse_index_column
from fairk._input.labels import SAME_WEIGHT, CountsByGroup
from fairk._input.row_labels import matched_rows
from fairk._results.wording import counted
from fairk._types import Floats, Indices


class HeadCounts(CountsByGroup):
    """Each point's people by group, to pass as `groups`. A point's weight is its row's sum.

    Indexing it selects points, so cross-validation splits it with X.

    Parameters
    ----------
    table : array-like of shape (n, groups), a frame, or a mapping from group to column
        Finite numbers, none negative; they need not be whole. The columns' names, or else their positions,
        are the groups. Leave out any column of totals.

    Attributes
    ----------
    counts : ndarray of shape (n, groups)
    groups : tuple
    shape : tuple

    Examples
    --------
    >>> import fairk
    >>> blocks = fairk.HeadCounts({"renters": [80, 20, 50], "owners": [20, 80, 50]})
    >>> fairk.audit_balance([0, 0, 1], blocks).counts[0].tolist()
    [[100.0, 100.0], [50.0, 50.0]]
    """

    def __init__(self, table: Any) -> None:
        table = frames.plain(table, "table")
        refuse_index_column(table, "table", noun="group")
        labelled = matched_rows(table=table)
        self._labelled = labelled[0].labels.to_series() if labelled else None  # to check the rows' order
        columns = frames.table_columns(table, "table", (list, tuple, np.ndarray))
        if not columns:
            raise ValueError(
                "table must have a row for each point and a column for each group; for one number a point, "
                "pass sample_weight in place of HeadCounts"
            )
        read = [_column(column, f"table (column {name!r})") for name, column in columns.items()]
        if len({len(column) for column in read}) > 1:
            raise ValueError(f"table has columns of different lengths: {[len(column) for column in read]}")
        self.counts, self.groups = np.column_stack(read), tuple(columns)
        if not self.counts.any():
            raise ValueError("table holds no people; at least one count must be positive")
        if (total := _column_of_totals(self.counts)) is not None:
            raise ValueError(
                f"table's column {self.groups[total]!r} is the sum of the others in every row, so everyone "
                "would be counted twice; leave that column out"
            )
        self.counts.flags.writeable = False

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.counts), len(self.groups)

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, rows: Any) -> HeadCounts:
        """Some of the points, by a slice, positions or a mask. scikit-learn takes its folds so."""
        positions, some = np.atleast_1d(np.arange(len(self))[rows]), copy.copy(self)
        some.counts = self.counts[positions]
        some.counts.flags.writeable = False
        some._labelled = None if self._labelled is None else self._labelled.iloc[positions]
        return some

    def _by_position(self) -> HeadCounts:
        """The same counts, without the row labels that they came with."""
        unlabelled = copy.copy(self)
        unlabelled._labelled = None
        return unlabelled

    def __repr__(self) -> str:
        return f"HeadCounts({counted(len(self.counts), 'point')}, groups={self.groups!r:.200})"


def _column(column: Any, name: str) -> Floats:
    counts = arrays.real_array(column, name).astype(np.float64)
    if counts.ndim != 1:
        raise ValueError(f"{name} must hold one number per point, but has shape {counts.shape}")
    if (bad := ~((counts >= 0) & (counts < np.inf))).any():
        row = arrays.first_row(bad)
        raise ValueError(
            f"{name} has {counts[row]:g} in {frames.row_name(column, row)}; head counts must be finite "
            "and at least 0, with 0 where a group has nobody"
        )
    return counts


def _column_of_totals(counts: Floats) -> int | None:
    """The column that is the sum of the others, in too many rows of different make-up to be so by chance."""
    column, sums = int(counts.sum(axis=0).argmax()), counts.sum(axis=1)
    if not np.allclose(2 * counts[:, column], sums, SAME_WEIGHT, 0):
        return None
    make_ups = np.unique((counts[sums > 0] / sums[sums > 0, None]).round(3), axis=0)
    return column if len(make_ups) > settings.FEW_LABELS else None


def could_be_counts(labels: tuple[Hashable, ...]) -> bool:
    """Whether a column with these distinct labels holds only numbers, none of them negative."""
    return all(type(label) in (int, float) and label >= 0 for label in labels)  # type: ignore[operator]


def is_plainly_counts(labels: tuple[Any, ...], codes: Indices) -> bool:
    """Whether such a column has too many values for categories. `codes` are its rows' places among them.

    Codes for categories leave few numbers unused, and seldom have a category of one row.
    """
    if len(labels) >= settings.MANY_LABELS and np.bincount(codes).min() == 1:
        return True
    many = len(labels) >= max(3, min(settings.MANY_LABELS, len(codes) / 2))
    return many and max(labels) > len(labels) + settings.CODE_GAPS
