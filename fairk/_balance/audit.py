"""How far a clustering is from its bounds."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairk._balance import settings
from fairk._balance.bounds.groups import Groups, GroupsLike, read_groups
from fairk._balance.bounds.load import Holders, Load
from fairk._balance.bounds.rule import Range, Rule
from fairk._balance.bounds.terms import Bound, Bounds, described, even_loads, read_bounds, rule_of
from fairk._input import arrays, checks
from fairk._input.ids import Ids
from fairk._input.labels import cluster_labels
from fairk._input.row_labels import matched_rows
from fairk._results.frozen import Result
from fairk._results.notebook import MOST_COLUMNS, MOST_ROWS, Table
from fairk._results.wording import counted, noun_for, number, so_many
from fairk._types import Array, ArrayLike, Floats, Indices


@dataclass(frozen=True, eq=False, repr=False)
class BalanceAudit(Result):
    """Each cluster's make-up and load against its bounds. It is true when they are met.

    The mappings are by attribute: a column's name, or else its position, so 0 for a plain list of labels.

    Attributes
    ----------
    satisfied : bool
    violation : float
        The most people by which a count or a load misses its bound.
    balance : float
        The smallest ratio between the counts of two groups of one attribute in a non-empty cluster.
    counts : mapping to ndarray of shape (clusters, groups)
        Whole numbers, or floats with weights or head counts.
    lower, upper : mapping to ndarray of shape (clusters, groups)
        The bounds on those counts, in people.
    loads, lower_loads, upper_loads : ndarray of shape (clusters,)
        Each cluster's weight, and the bounds on it.
    groups : mapping to tuple
        The label of each column: in sorted order, or in that of the head counts. With no groups it is "all".
    clusters : tuple
        The label of each row.
    bounds : Parity, Shares, Counts, Balance or Load, or a tuple of several
    """

    satisfied: bool
    violation: float
    balance: float
    counts: Mapping[Hashable, Array]
    lower: Mapping[Hashable, Floats]
    upper: Mapping[Hashable, Floats]
    loads: Array
    lower_loads: Floats
    upper_loads: Floats
    groups: Mapping[Hashable, tuple[Hashable, ...]]
    clusters: tuple[Hashable, ...]
    bounds: Bound | tuple[Bound, ...]
    _tolerance: float
    _noun: str  # as `noun_for` gives it
    _finding: str  # in plain words
    _notes: tuple[str, ...]

    def __bool__(self) -> bool:
        return self.satisfied

    def __str__(self) -> str:
        bounds = self.bounds if isinstance(self.bounds, tuple) else (self.bounds,)
        missed = so_many(self.violation, self._noun)
        verdict = "met in every cluster" if self.satisfied else f"missed by {missed}"
        summary = f"The balance, the smallest ratio of two groups in a cluster, is {number(self.balance)}."
        if all(len(labels) == 1 for labels in self.groups.values()):
            loads = self.loads[(self.loads > 0) | (self.lower_loads > 0)]
            summary = f"Loads run from {number(min(loads, default=0))} to {number(self.loads.max())}."
        verb = "is" if len(bounds) == 1 else "are"
        return "\n".join([self._finding, f"{described(bounds)} {verb} {verdict}. {summary}", *self._notes])

    def _table(self) -> Table:
        """The first clusters' loads, and their counts of the first groups."""
        columns = {"load": self.loads}
        for attribute, labels in self.groups.items():
            if len(labels) > 1:
                prefix = f"{attribute}: " if len(self.groups) > 1 else "group "
                counts = zip(labels[:MOST_COLUMNS], self.counts[attribute].T, strict=False)
                columns |= {f"{prefix}{label}": column for label, column in counts}
        names = list(columns)[: 1 + MOST_COLUMNS]
        rows = [
            [str(cluster), *(number(columns[name][row]) for name in names)]
            for row, cluster in enumerate(self.clusters[:MOST_ROWS])
        ]
        return Table(["cluster", *names], rows, len(self.clusters), "counts and loads have them all.")


def audit_balance(
    labels: ArrayLike,
    groups: GroupsLike | None = None,
    bounds: Bounds | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    k: int | None = None,
) -> BalanceAudit:
    """Count each group in each cluster, and compare the counts with their bounds.

    It takes O(n log n) time, and memory for the cluster × group tables.

    Parameters
    ----------
    labels : array-like of shape (n,)
        Each point's cluster, from any source. Labels 0, 1, 2... are the rows of the tables, and -1 is in no
        cluster. Other labels, such as text, get a row each in sorted order.
    groups : array-like of shape (n,), a table with a column per attribute, or HeadCounts, optional
        Hashable labels. Each attribute is bounded by itself. By default everyone is in one group.
    bounds : Parity, Shares, Counts, Balance or Load, or a list of them, optional
        By default ``Parity(0.8)``. With no groups, sizes that differ by at most one, or with weights, loads
        within the heaviest point's weight of their mean.
    sample_weight : array-like of shape (n,), optional
        How many people each point counts as.
    k : int, optional
        The number of clusters. Give it to hold empty clusters to lower bounds too, and to count them in the
        mean load. A `Load` with a number for each cluster gives it as well.

    Returns
    -------
    BalanceAudit
        With ``satisfied``, ``violation``, ``balance``, ``counts`` and ``loads``.

    Examples
    --------
    >>> import fairk
    >>> report = fairk.audit_balance([0, 0, 0, 1, 1, 1], ["f", "f", "m", "f", "m", "m"])
    >>> report
    Cluster 0 has 1 of its 3 points in group 'm', and needs at least 1.2.
    Parity(0.8) is missed by 0.2 points. The balance, the smallest ratio of two groups in a cluster, is 0.5.
    >>> report.counts[0].tolist()
    [[2, 1], [1, 2]]
    """
    row_labels = matched_rows(labels=labels, sample_weight=sample_weight)
    listed = read_bounds(bounds, groups is not None)
    clusters, rows, holds_empty = _table_rows(labels, k, listed or ())
    weights = None if sample_weight is None else arrays.weights(sample_weight, len(rows))
    found = read_groups(groups, len(rows), "labels", weights, row_labels)
    _check_table(len(clusters), len(found.labels))
    tally = found.tally_of(rows, len(clusters))
    is_cluster = holds_empty | (np.bincount(rows[rows >= 0], minlength=len(clusters)) > 0)
    ids = Ids(len(clusters), None if isinstance(clusters, range) else tuple(clusters))
    holders = Holders(
        ids, "label", int(is_cluster.sum()), is_ordered=ids.values.dtype != object, series_by_id=True
    )
    listed = listed or even_loads(found, holders.k)
    rule = rule_of(listed, found, holders)
    (lower, upper), held = rule.limits(tally), np.column_stack([tally, found.loads(tally)])
    lower[~is_cluster] = 0  # a label that nobody has is no cluster
    misses, balance = np.maximum(lower - held, held - upper), found.balance(tally)
    violation = rule.violation(misses)
    bounded = "the size and the mix of groups" if rule.bounds_groups else "a size"
    finding = f"Every cluster has {bounded} that its bounds allow."
    notes = intersections_note(found)
    if violation:
        row, column = map(int, np.unravel_index(misses.argmax(), misses.shape))
        missed = _missed(rule, held[row], Range(lower[row], upper[row]), column)
        finding = f"Cluster {clusters[row]!r} {missed}."
    if outside := int((rows < 0).sum()):
        notes += (
            f"{counted(outside, 'point')} labelled -1 counted in the data's totals, but in no cluster.",
        )
    spans = dict(zip(found.attributes, found.spans, strict=True))

    def by_attribute(table: Array) -> dict[Hashable, Array]:
        return {attribute: np.ascontiguousarray(table[:, span]) for attribute, span in spans.items()}

    return BalanceAudit(
        satisfied=not violation,
        violation=violation,
        balance=balance,
        counts=by_attribute(tally),
        lower=by_attribute(lower),
        upper=by_attribute(upper),
        loads=held[:, -1].copy(),
        lower_loads=lower[:, -1].copy(),
        upper_loads=upper[:, -1].copy(),
        groups={attribute: found.labels[span] for attribute, span in spans.items()},
        clusters=tuple(clusters),
        bounds=listed[0] if len(listed) == 1 else listed,
        _tolerance=rule.tolerance,
        _noun=noun_for(found.people.masses),
        _finding=finding,
        _notes=notes,
    )


def _missed(rule: Rule, held: Array, limits: Range, column: int) -> str:
    """How a cluster misses a bound. `held` and `limits` are for each group, and last for its load."""
    is_short = held[column] < limits.lower[column]
    bound = (
        f"needs at least {limits.lower[column]:,.10g}"
        if is_short
        else f"may have at most {limits.upper[column]:,.10g}"
    )
    noun = noun_for(rule.people.masses)
    everyone = counted(held[-1], "point") if noun == "points" else f"{held[-1]:,.10g} {noun}"
    if column == len(held) - 1:
        return f"has {everyone}, and {bound}"
    return f"has {held[column]:,.10g} of its {everyone} in {rule.groups.name(column)}, and {bound}"


def intersections_note(groups: Groups) -> tuple[str, ...]:
    """What a report must say if there are several attributes."""
    several = len(groups.attributes) > 1
    return ("Each attribute is bounded by itself; their intersections are not.",) if several else ()


def _check_table(clusters: int, groups: int) -> None:
    """Refuse an audit whose tables would not fit in a few gigabytes."""
    if clusters * (groups + 2) > settings.MOST_AUDIT_CELLS:  # a row's label takes as much room as two cells
        raise ValueError(
            f"the tables for {counted(clusters, 'cluster')} and {counted(groups, 'group')} would take "
            "gigabytes; labels and groups must both be categories, with the clusters numbered 0, 1, 2... "
            "and k, if given, their number"
        )


def _table_rows(
    labels: Any, k: int | None, bounds: tuple[Bound, ...]
) -> tuple[Sequence[Hashable], Indices, bool]:
    """The label of each row of the tables, each point's row, and whether a row with no points is a cluster.

    Clusters 0, 1, 2... keep their numbers, unless a `Load` has exactly one number for each label that is
    used.
    """
    names, codes = cluster_labels(labels)
    if k is not None:
        k = checks.whole_number(k, "k")
        _check_table(k, 1)
        return range(k), arrays.indices(labels, "labels", -1, k, for_booleans="np.asarray(labels, int)"), True
    listed = max((each._count for each in bounds if isinstance(each, Load)), default=0)
    numbered = range(max(len(codes), listed, settings.LARGEST_CLUSTER_NUMBER))
    is_numbered = all(
        isinstance(name, int | float) and name % 1 == 0 and int(name) in numbered for name in names
    )
    if not is_numbered or listed == len(names):
        return names, codes, False
    rows = np.array([*names, -1], dtype=np.int64)
    return range(max(rows.max() + 1, listed)), rows[codes], listed > 0
