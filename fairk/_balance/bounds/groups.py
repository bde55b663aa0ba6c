"""Group labels as users hold them, turned into numbers."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from fairk._input.labels import categories
from fairk._types import Array, Indices


@dataclass(frozen=True, eq=False)
class Groups:
    """Groups are numbered through all attributes in turn. A type is a combination of groups that occurs."""

    attributes: tuple[Hashable, ...]
    labels: tuple[Hashable, ...]  # of each group
    starts: Indices  # attribute a has the groups from starts[a] up to starts[a + 1]
    of_type: Indices  # (types, attributes): each type's groups
    types: Indices  # each point's type
    type_sizes: Indices

    @property
    def spans(self) -> list[slice]:
        """Each attribute's groups."""
        return [slice(start, stop) for start, stop in pairwise(self.starts)]

    @property
    def attribute_of(self) -> Indices:
        """Each group's attribute."""
        return np.repeat(np.arange(len(self.attributes)), np.diff(self.starts))

    @property
    def sizes(self) -> Indices:
        """How many points each group has."""
        return self.tally(self.type_sizes[None])[0]  # type: ignore[no-any-return]

    def count(self, labels: Indices, k: int) -> Indices:
        """The (k, types) counts of an assignment."""
        width = len(self.type_sizes)
        return np.bincount(labels * width + self.types, minlength=k * width).reshape(k, -1)

    def tally(self, counts: Array) -> Array:
        """Counts by type, of shape (k, types), added up by group."""
        tally = np.zeros((len(self.labels), len(counts)), counts.dtype)
        for groups in self.of_type.T:
            np.add.at(tally, groups, counts.T)
        return tally.T

    def tally_of(self, labels: Indices, k: int) -> Indices:
        """The (k, groups) tally of labels, in which -1 is no cluster. Counts by type could be far larger."""
        width, inside = len(self.labels), labels >= 0
        cells = labels[inside, None] * width + self.of_type[self.types[inside]]
        return np.bincount(cells.ravel(), minlength=k * width).reshape(k, width)

    def balance(self, tally: Array) -> float:
        """The smallest ratio between two groups of one attribute, in any non-empty cluster of a tally."""
        occupied = tally[tally.any(axis=1)]
        parts = (occupied[:, span] for span in self.spans)
        return min(float((part.min(axis=1) / part.max(axis=1)).min()) for part in parts)

    def only(self, attribute: int) -> Groups:
        """The same points, grouped by one attribute alone."""
        span = self.spans[attribute]
        codes = self.of_type[self.types, attribute] - span.start
        return _combined({self.attributes[attribute]: (self.labels[span], codes)})

    def name(self, group: int) -> str:
        """A group in the user's words."""
        attribute = self.attributes[self.attribute_of[group]]
        unnamed = self.attributes == (0,)
        return f"group {self.labels[group]!r}" + ("" if unnamed else f" of attribute {attribute!r}")


def read_groups(groups: Any, n: int, like: str) -> Groups:
    """Check one label per point, or a table with a column per attribute. The argument `like` has n rows."""
    columns = _columns(groups)
    if not columns:
        raise ValueError("groups has no columns")
    encoded = {}
    for attribute, column in columns.items():
        name = "groups" if len(columns) == 1 else f"groups (attribute {attribute!r})"
        encoded[attribute] = _, codes = categories(column, name)
        if len(codes) != n:
            raise ValueError(f"{name} has {len(codes):,} rows, but {like} has {n:,}")
    return _combined(encoded)


def _combined(encoded: Mapping[Hashable, tuple[tuple[Hashable, ...], Indices]]) -> Groups:
    """The groups of some attributes, from each one's distinct labels and its points' places among them."""
    (labels, types), *others = encoded.values()
    of_type, starts = np.arange(len(labels))[:, None], [0, len(labels)]
    for more, codes in others:
        pairs, types = np.unique(types * len(more) + codes, return_inverse=True)
        of_type = np.column_stack([of_type[pairs // len(more)], len(labels) + pairs % len(more)])
        labels += more
        starts.append(len(labels))
    return Groups(tuple(encoded), labels, np.array(starts), of_type, types, np.bincount(types))


def _columns(groups: Any) -> dict[Hashable, Any]:
    """Each attribute's column, by its name or else its position."""
    if isinstance(groups, Mapping):
        return dict(groups)
    names = getattr(getattr(groups, "dtype", None), "names", None)
    if hasattr(type(groups), "column_names"):  # Arrow's `columns` are the arrays themselves
        names = list(groups.column_names)
    elif names is None and hasattr(type(groups), "columns"):
        names = list(groups.columns)
    if names is not None:
        if len(set(names)) < len(names):
            raise ValueError(f"groups has two columns of the same name: {names}")
        return {name: groups[name] for name in names}
    if isinstance(groups, np.ndarray) and groups.ndim == 2:
        return dict(enumerate(np.asarray(groups).T if isinstance(groups, np.matrix) else groups.T))
    # Tuples can be hashed, so a list of them is one label per point; a list of lists is a table.
    if isinstance(groups, list | tuple) and groups and isinstance(groups[0], list | np.ndarray):
        for row, cells in enumerate(groups):
            if not isinstance(cells, list | tuple | np.ndarray) or len(cells) != len(groups[0]):
                raise ValueError(f"groups has rows of different lengths, first at row {row}")
        return dict(enumerate(zip(*groups, strict=True)))
    name = getattr(groups, "name", None)
    return {0 if name is None or name == "" else name: groups}
