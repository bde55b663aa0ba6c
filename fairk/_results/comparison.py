"""`compare`: who gains and who loses between two clusterings of the same points."""

from __future__ import annotations

from typing import Any

import numpy as np

from fairk._input.ids import id_array, id_column
from fairk._input.labels import SAME_WEIGHT, Members, read_members
from fairk._results.clustering import Clustering
from fairk._types import Floats

SAME_DISTANCE = 1e-12  # the relative difference that rounding alone can make


def compare(before: Clustering, after: Clustering, by: Any = None) -> dict[str, Any]:
    """Who gains and who loses between two plans, as a dict of columns for pandas or polars.

    Parameters
    ----------
    before, after : Clustering
        Of the same points, in the same order, with the same weights and metric. For centres that exist
        already, `assign` makes one.
    by : array-like of shape (n,), a mapping by point id, or HeadCounts, optional
        Groups, as for `Clustering.table`. By default there is one row, for the group "all".

    Returns
    -------
    dict
        A row for each ``group``, with its ``weight``; ``mean_before`` and ``mean_after``, the mean distances
        of those who reach a centre in that plan; the weight that is ``nearer`` to its centre afterwards, and
        ``farther``; the ``largest_loss``, which is the most by which anyone's distance grows, and at least 0;
        and the weight ``unreached_before`` and ``unreached_after``. Whoever comes within reach is nearer.
        Whoever falls out of reach is farther, with a loss of inf. A change within rounding is no change.

    Examples
    --------
    >>> import fairk
    >>> town = fairk.Instance([[0], [4], [10]], sample_weight=[50, 30, 20])
    >>> change = fairk.compare(fairk.assign(town, [[10]]), fairk.assign(town, [[4]]))
    >>> [change[name].item() for name in ("mean_before", "mean_after", "nearer", "farther", "largest_loss")]
    [6.8, 3.2, 80.0, 20.0, 6.0]
    """
    refuse_unlike(before, after)
    if by is None:
        count = len(after.labels)
        members = Members(id_array(["all"]), np.arange(count), np.zeros(count, np.int64), after._weights)
    else:
        named = before if after._point_ids.are_positions else after
        members = read_members(by, named._point_ids, named._weights, named._row_labels)
    old, new = before._service.of(members), after._service.of(members)
    groups, count, weights = members.groups, len(members.names), new.weights
    growth = changes(before, after)[members.rows]
    largest_loss = np.zeros(count)
    np.maximum.at(largest_loss, groups[weights > 0], growth[weights > 0])

    def weight_of(chosen: Any) -> Floats:
        return np.bincount(groups, np.where(chosen, weights, 0.0), count).astype(np.float64)

    return {
        "group": id_column(members.names),
        "weight": weight_of(True),
        "mean_before": old.distance_figures(groups, count)["mean"],
        "mean_after": new.distance_figures(groups, count)["mean"],
        "nearer": weight_of(growth < 0),
        "farther": weight_of(growth > 0),
        "largest_loss": largest_loss,
        "unreached_before": weight_of(~old.is_reached),
        "unreached_after": weight_of(~new.is_reached),
    }


def changes(before: Clustering, after: Clustering) -> Floats:
    """How much each point's distance grows. It is 0 within rounding, and for one that neither reaches."""
    differ = ~np.isclose(after.distances, before.distances, SAME_DISTANCE, 0)
    return np.asarray(np.subtract(after.distances, before.distances, np.zeros(len(differ)), where=differ))


def refuse_unlike(before: Clustering, after: Clustering) -> None:
    for name, result in [("before", before), ("after", after)]:
        if not isinstance(result, Clustering):
            raise TypeError(
                f"{name} must be a Clustering, not a {type(result).__name__}; fairk.assign(X, centers) makes "
                "one of any centres"
            )
    cure = "To measure both on the same X, pass fairk.assign(X, before.centers) as before"
    if len(before.labels) != len(after.labels):
        raise ValueError(
            f"before is for {len(before.labels):,} points, but after for {len(after.labels):,}. {cure}"
        )
    ours, theirs = before._point_ids, after._point_ids
    if not (ours.are_positions or theirs.are_positions or ours is theirs or ours == theirs):
        what = "its points in another order" if ours.is_shuffle_of(theirs) else "points with other ids"
        raise ValueError(f"before has {what} than after. {cure}")
    measures = [f"{each._layout.metric.name!r}{each._layout.unit}" for each in (before, after)]
    units = {before._layout.unit, after._layout.unit} - {""}
    if before._layout.metric != after._layout.metric or len(units) > 1:
        raise ValueError(f"before is measured in {measures[0]}, but after in {measures[1]}. {cure}")
    old, new = before._service.weights, after._service.weights
    if (differ := ~np.isclose(old, new, SAME_WEIGHT, 0)).any():
        row = int(differ.argmax())
        raise ValueError(
            f"point {theirs.name(row)} weighs {old[row]:g} in before, but {new[row]:g} in after. {cure}, "
            "with the sample_weight of after"
        )
