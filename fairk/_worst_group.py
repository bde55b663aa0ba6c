"""`WorstGroup`: the objective that no named group travels much farther than it must."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairk._balance.bounds.groups import HEAD_COUNTS_POINTER, read_groups
from fairk._balance.bounds.head_counts import HeadCounts
from fairk._input.data import Data
from fairk._input.ids import id_array, plain_value
from fairk._input.labels import read_by
from fairk._input.matrices import count_finite
from fairk._objectives import settings
from fairk._objectives.groups import Groups
from fairk._objectives.problem import Problem
from fairk._results.clustering import Clustering
from fairk._results.wording import counted, number
from fairk._types import Array, ArrayLike


@dataclass(frozen=True, eq=False)
class WorstGroup:
    """An `objective` for `cluster`: lower the largest of the groups' weighted mean distances.

    Centres lie on candidates. Of centres that serve the worst group alike, it seeks those with the shortest
    mean for everyone. As under any objective, the least unreached weight comes first. A group's members who
    are left unreached count as the longest distance in the data, unless no candidate can reach them.

    Parameters
    ----------
    groups : array-like of shape (n,), a mapping by point id, or HeadCounts
        A label for each point, such as its income band; one of no weight needs none. With `HeadCounts` a
        point holds people of several groups, and weighs their sum.

    Examples
    --------
    >>> import fairk
    >>> X, side = [[0], [0], [0], [4], [10]], ["west", "west", "west", "west", "east"]
    >>> fairk.cluster(X, 1, objective="median").centers.tolist()
    [[0.0]]
    >>> result = fairk.cluster(X, 1, objective=fairk.WorstGroup(side))
    >>> result.centers.tolist(), result.table(side)["mean"].tolist()
    ([[4.0]], [6.0, 3.0])
    """

    groups: ArrayLike | Mapping[Any, Any] | HeadCounts


def read_worst_group(data: Data, asked: WorstGroup) -> tuple[Data, Groups]:
    """The data, with the weights that any head counts give it; and the groups."""
    from scipy.sparse import csr_array

    if isinstance(heads := asked.groups, HeadCounts):
        weights = read_groups(heads, data.n_points, "X", data.given_weights, data.row_labels).people.weights
        data = data if data.given_weights is not None else data.with_weights(weights)
        names, make_up = (
            id_array(heads.groups),
            csr_array(heads.counts / np.where(weights > 0, weights, 1)[:, None]),
        )
    elif len(shape := getattr(asked.groups, "shape", ())) == 2:
        raise ValueError(f"groups must be one column of labels, but has shape {shape}. {HEAD_COUNTS_POINTER}")
    else:
        names, codes = read_by(asked.groups, data.point_ids, data.weights, data.row_labels, "groups")
        rows = np.flatnonzero(codes >= 0)
        make_up = csr_array((np.ones(len(rows)), (rows, codes[rows])), (data.n_points, len(names)))
    if data.is_matrix:
        make_up.data *= np.repeat(count_finite(data.points) > 0, np.diff(make_up.indptr))
    return data, Groups(names, make_up)


def refuse_many_groups(groups: Groups, k: int) -> None:
    if len(groups.names) * k > settings.GROUP_CELLS:
        raise ValueError(
            f"WorstGroup takes up to {settings.GROUP_CELLS:,} pairs of a group and a centre, not "
            f'{len(groups.names):,} x {k:,}; merge some groups, or for the worst point use objective="center"'
        )


def with_worst_group(result: Clustering, problem: Problem) -> Clustering:
    """The result, with a line on the group whose members who reach a centre travel farthest."""
    assert problem.groups is not None
    rows = np.flatnonzero(result.distances < np.inf)
    shares = problem.groups.shares(rows, problem.weights[rows])
    if not shares.nnz:
        return result
    means: Array = np.where(shares.sum(axis=0) > 0, result.distances[rows] @ shares, -1)
    name = plain_value(problem.groups.names[means.argmax()])
    note = (
        f"Of {counted(int((means >= 0).sum()), 'group')}, {name!r} has the longest average distance: "
        f"{number(means.max())}{problem.data.layout.unit}."
    )
    return replace(result, _notes=(note, *result._notes))
