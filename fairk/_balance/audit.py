"""How far a clustering is from its bounds."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairk._balance import settings
from fairk._balance.bounds.groups import Groups, read_groups
from fairk._balance.bounds.kinds import DEFAULT_BOUNDS, Bounds, rule_of
from fairk._input import arrays, checks
from fairk._input.frames import matched_rows
from fairk._input.labels import cluster_labels
from fairk._results import Result, counted, number
from fairk._types import Array, ArrayLike, Floats, Indices


@dataclass(frozen=True, eq=False, repr=False)
class BalanceAudit(Result):
    """Each cluster's make-up against its bounds. It is true when they are met.

    The mappings are by attribute: a column's name, or else its position, so 0 for a plain list of labels.

    Attributes
    ----------
    satisfied : bool
    violation : float
        The most people by which a count misses its bound.
    balance : float
        The smallest ratio between the counts of two groups of one attribute in a non-empty cluster.
    counts : mapping to ndarray of shape (clusters, groups)
    lower, upper : mapping to ndarray of shape (clusters, groups)
        The bounds on those counts, in people.
    groups : mapping to tuple
        The label of each column, in sorted order.
    clusters : tuple
        The label of each row.
    bounds : Parity, Shares, Counts or Balance
    """

    satisfied: bool
    violation: float
    balance: float
    counts: Mapping[Hashable, Indices]
    lower: Mapping[Hashable, Floats]
    upper: Mapping[Hashable, Floats]
    groups: Mapping[Hashable, tuple[Hashable, ...]]
    clusters: tuple[Hashable, ...]
    bounds: Bounds
    _notes: tuple[str, ...]

    def __bool__(self) -> bool:
        return self.satisfied

    def __str__(self) -> str:
        verdict = (
            "is met in every cluster" if self.satisfied else f"is missed by {number(self.violation)} people"
        )
        return "\n".join([f"{self.bounds!r} {verdict}. The balance is {number(self.balance)}.", *self._notes])


def audit_balance(
    labels: ArrayLike, groups: Any, bounds: Bounds = DEFAULT_BOUNDS, *, k: int | None = None
) -> BalanceAudit:
    """Count each group in each cluster, and compare the counts with their bounds.

    It takes O(n log n) time, and memory for the cluster × group tables.

    Parameters
    ----------
    labels : array-like of shape (n,)
        Each point's cluster, from any source. Labels 0, 1, 2... are the rows of the tables, and -1 is in no
        cluster. Other labels, such as text, get a row each in sorted order.
    groups : array-like of shape (n,), or a table with a column per attribute
        Hashable labels. Each attribute is bounded by itself.
    bounds : Parity, Shares, Counts or Balance, default Parity(0.8)
    k : int, optional
        The number of clusters. Give it to hold empty clusters to the lower bounds of `Counts` too.

    Returns
    -------
    BalanceAudit
        With ``satisfied``, ``violation``, ``balance`` and ``counts``.

    Examples
    --------
    >>> import fairk
    >>> report = fairk.audit_balance([0, 0, 0, 1, 1, 1], ["f", "f", "m", "f", "m", "m"])
    >>> report
    Parity(0.8) is missed by 0.2 people. The balance is 0.5.
    Cluster 0 has 1 of its 3 points in group 'm', and needs at least 1.2.
    >>> report.counts[0].tolist()
    [[2, 1], [1, 2]]
    """
    matched_rows(labels=labels, groups=groups)
    clusters, rows = _table_rows(labels, k)
    rule = rule_of(bounds, read_groups(groups, len(rows), "labels"))
    found = rule.groups
    _check_table(len(clusters), len(found.labels))
    tally = found.tally_of(rows, len(clusters))
    sizes, balance = tally[:, found.spans[0]].sum(axis=1), found.balance(tally)
    lower, upper = rule.limits(tally)
    if k is None:
        lower[sizes == 0] = 0  # a label that nobody has is no cluster
    misses = np.maximum(lower - tally, tally - upper)
    violation = rule.violation(misses)
    notes = intersections_note(found)
    if violation:
        row, group = np.unravel_index(misses.argmax(), misses.shape)
        short = tally[row, group] < lower[row, group]
        need = (
            f"needs at least {lower[row, group]:.10g}"
            if short
            else f"may have at most {upper[row, group]:.10g}"
        )
        has = f"has {tally[row, group]:,} of its {counted(sizes[row], 'point')} in {found.name(int(group))}"
        notes = (f"Cluster {clusters[int(row)]!r} {has}, and {need}.", *notes)
    if outside := int((rows < 0).sum()):
        notes += (
            f"{counted(outside, 'point')} labelled -1 counted in the data's shares, but in no cluster.",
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
        groups={attribute: found.labels[span] for attribute, span in spans.items()},
        clusters=tuple(clusters),
        bounds=bounds,
        _notes=notes,
    )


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


def _table_rows(labels: Any, k: int | None) -> tuple[Sequence[Hashable], Indices]:
    """The label of each row of the tables, and each point's row. Clusters 0, 1, 2... keep their numbers."""
    names, codes = cluster_labels(labels)
    if k is not None:
        k = checks.whole_number(k, "k")
        _check_table(k, 1)
        return range(k), arrays.indices(labels, "labels", -1, k, for_booleans="np.asarray(labels, int)")
    numbered = range(max(len(codes), settings.LARGEST_CLUSTER_NUMBER))
    if all(isinstance(name, int | float) and name % 1 == 0 and int(name) in numbered for name in names):
        rows = np.array([*names, -1], dtype=np.int64)
        return range(rows.max() + 1), rows[codes]
    return names, codes
