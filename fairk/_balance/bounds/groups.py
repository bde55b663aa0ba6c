"""Group labels, weights and head counts as users hold them, turned into numbers."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from fairk._balance import settings
from fairk._balance.bounds.head_counts import HeadCounts, could_be_counts, is_plainly_counts
from fairk._balance.bounds.people import People, sums_by
from fairk._input import arrays, frames
from fairk._input.guesses.columns import refuse_index_column
from fairk._input.labels import SAME_WEIGHT, categories
from fairk._input.row_labels import RowLabels, matched_rows
from fairk._types import Array, ArrayLike, Floats, Indices

# A label for each point, a table or a mapping with a column of them for each attribute, or head counts.
GroupsLike: TypeAlias = ArrayLike | Sequence[Hashable] | Mapping[Any, Any] | HeadCounts

EVERYONE = "all"  # the one group's label, where there are no others
HEAD_COUNTS_POINTER = "If groups holds each point's people, a column a group, pass fairk.HeadCounts(groups)"


@dataclass(frozen=True, eq=False)
class Groups:
    """Groups are numbered through all attributes in turn. A type is a combination of groups that occurs."""

    attributes: tuple[Hashable, ...]
    labels: tuple[Hashable, ...]  # of each group
    starts: Indices  # attribute a has the groups from starts[a] up to starts[a + 1]
    of_type: Indices  # (types, attributes): each type's groups
    people: People

    @classmethod
    def of_one_attribute(cls, labels: tuple[Hashable, ...], people: People) -> Groups:
        return cls((0,), labels, np.array([0, len(labels)]), np.arange(len(labels))[:, None], people)

    @classmethod
    def of_everyone(cls, n: int, masses: Floats | None) -> Groups:
        return cls.of_one_attribute((EVERYONE,), People(np.zeros(n, np.int64), masses))

    @property
    def spans(self) -> list[slice]:
        """Each attribute's groups."""
        return [slice(start, stop) for start, stop in pairwise(self.starts)]

    @property
    def attribute_of(self) -> Indices:
        """Each group's attribute."""
        return np.repeat(np.arange(len(self.attributes)), np.diff(self.starts))

    @property
    def type_sizes(self) -> Array:
        return self.people.type_sizes

    @cached_property
    def sizes(self) -> Array:
        """How many people each group has."""
        return self.tally(self.type_sizes[None])[0]  # type: ignore[no-any-return]

    @property
    def could_be_counts(self) -> bool:
        """Whether the labels came from a table of various numbers, perhaps meant as head counts."""
        is_wide = len(self.attributes) > 1 and np.diff(self.starts).max() > settings.FEW_LABELS
        return bool(is_wide) and could_be_counts(self.labels)

    def tally(self, counts: Array) -> Array:
        """Counts by type, of shape (k, types), added up by group."""
        if len(self.attributes) == 1 and len(self.labels) == len(self.of_type):
            return counts
        tally = np.zeros((len(self.labels), len(counts)), counts.dtype)
        for groups in self.of_type.T:
            np.add.at(tally, groups, counts.T)
        return tally.T

    def tally_of(self, labels: Indices, k: int) -> Array:
        """The (k, groups) tally of labels, in which -1 is no cluster. Counts by type could be far larger."""
        width, inside = len(self.labels), np.flatnonzero(labels >= 0)
        people, labels = self.people.subset(inside), labels[inside]
        if people.heads is not None:
            return people.count(labels, k)
        tallies = (
            sums_by(labels * width + of[people.strata], people.masses, k * width) for of in self.of_type.T
        )
        return np.reshape(sum(tallies), (k, width))

    def loads(self, tally: Array) -> Array:
        """Each cluster's people in all, from a (k, groups) tally."""
        return tally[:, : self.starts[1]].sum(axis=1)  # type: ignore[no-any-return]

    def balance(self, tally: Array) -> float:
        """The smallest ratio between two groups of one attribute, in any non-empty cluster of a tally."""
        occupied = tally[tally.any(axis=1)]
        parts = (occupied[:, span] for span in self.spans)
        return min(float((part.min(axis=1) / part.max(axis=1)).min(initial=1)) for part in parts)

    def only(self, attribute: int) -> Groups:
        """The same points, grouped by one attribute alone. Not for head counts."""
        span = self.spans[attribute]
        present, codes = np.unique(self.of_type[:, attribute] - span.start, return_inverse=True)
        alone = Groups.of_one_attribute(
            self.labels[span], People(codes[self.people.strata], self.people.masses)
        )
        return replace(alone, attributes=(self.attributes[attribute],), of_type=present[:, None])

    def peopled(self, rows: Indices) -> Groups:
        """The same groups over these points, all of positive weight."""
        people = self.people.subset(rows)
        if people.heads is not None:
            return replace(
                self, people=replace(people, strata=np.unique(people.strata, return_inverse=True)[1])
            )
        present = np.bincount(people.strata, minlength=len(self.of_type)) > 0
        masses = None if (people.weights == 1).all() else people.masses
        strata = (present.cumsum() - 1)[people.strata]
        return replace(self, of_type=self.of_type[present], people=People(strata, masses))

    def name(self, group: int) -> str:
        """A group in the user's words."""
        attribute = self.attributes[self.attribute_of[group]]
        unnamed = self.attributes == (0,)
        return f"group {self.labels[group]!r}" + ("" if unnamed else f" of attribute {attribute!r}")


def read_groups(
    groups: GroupsLike | None,
    n: int,
    like: str,
    weights: Floats | None = None,
    rows: tuple[RowLabels, ...] = (),
) -> Groups:
    """Check one label per point, a table with a column per attribute, head counts or None.

    The argument `like` has n rows. `weights` are checked already, and `rows` are the row labels met so far.
    """
    if isinstance(groups, HeadCounts):
        return _of_head_counts(groups, n, like, weights, rows)
    _check_total(weights, "sample_weight")
    if groups is None:
        return Groups.of_everyone(n, weights)
    if type(groups).__module__.startswith("fairk."):
        raise TypeError(f"groups must hold the points' groups, not {groups!r:.60}; pass bounds as bounds=...")
    groups = frames.plain(groups, "groups")
    refuse_index_column(groups, "groups", noun="group's label")
    matched_rows(rows, groups=groups)
    columns = frames.table_columns(groups, "groups", (list, np.ndarray))  # a tuple is one label
    if columns is None:
        name = getattr(groups, "name", None)
        columns = {0 if name is None or name == "" else name: groups}
    if not columns:
        raise ValueError("groups has no columns")
    encoded = {}
    for attribute, column in columns.items():
        name = "groups" if len(columns) == 1 else f"groups (attribute {attribute!r})"
        encoded[attribute] = _, codes = categories(column, name)
        if len(codes) != n:
            raise ValueError(f"{name} has {len(codes):,} rows, but {like} has {n:,}")
    found = _combined(encoded, weights)
    if found.could_be_counts and np.mean([is_plainly_counts(*each) for each in encoded.values()]) > 0.5:
        raise ValueError(
            "groups is a table of numbers with too many values for labels, each of which would be a group. "
            f"{HEAD_COUNTS_POINTER}; if the numbers are labels, pass them as text"
        )
    return found


def _of_head_counts(
    heads: HeadCounts, n: int, like: str, weights: Floats | None, rows: tuple[RowLabels, ...]
) -> Groups:
    if len(heads.counts) != n:
        raise ValueError(f"groups has {len(heads.counts):,} rows, but {like} has {n:,}")
    matched_rows(rows, table=heads._labelled)
    if not heads.counts.any():
        raise ValueError("groups holds no people; at least one count must be positive")
    _check_total(heads.counts, "groups")
    people = People.of_heads(heads.counts)
    if weights is not None and (apart := ~np.isclose(weights, people.weights, SAME_WEIGHT, 0)).any():
        row = arrays.first_row(apart)
        raise ValueError(
            f"sample_weight is {weights[row]:g} in row {row}, but the head counts there add up to "
            f"{people.weights[row]:g}. With HeadCounts a point's weight is its row's sum: leave out "
            "sample_weight, or make it those sums"
        )
    return Groups.of_one_attribute(heads.groups, people)


def _check_total(values: Floats | None, name: str) -> None:
    if values is not None and values.max() > settings.MOST_PEOPLE:
        raise ValueError(
            f"{name} has {values.max():g}, over the limit of {settings.MOST_PEOPLE:g} people a point; "
            f"divide {name}, and any Counts, Load and slack, by {values.max():.0e}"
        )


def _combined(
    encoded: Mapping[Hashable, tuple[tuple[Hashable, ...], Indices]], weights: Floats | None
) -> Groups:
    """The groups of some attributes, from each one's distinct labels and its points' places among them."""
    (labels, types), *others = encoded.values()
    of_type, starts = np.arange(len(labels))[:, None], [0, len(labels)]
    for more, codes in others:
        pairs, types = np.unique(types * len(more) + codes, return_inverse=True)
        of_type = np.column_stack([of_type[pairs // len(more)], len(labels) + pairs % len(more)])
        labels += more
        starts.append(len(labels))
    return Groups(tuple(encoded), labels, np.array(starts), of_type, People(types, weights))
