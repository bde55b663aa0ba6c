"""`Clustering` with its `Cost`, and the `ConstraintError` that is raised in place of one."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fairk._core.runtime.control import Run
from fairk._input import checks
from fairk._input.centers import Centers, ids_of, indices_of
from fairk._input.chosen import chosen, named
from fairk._input.data import Data
from fairk._input.guesses.places import refuse_padded_ids
from fairk._input.ids import Ids, id_array, id_column, type_clash
from fairk._input.instance import Instance, read_data, read_like
from fairk._input.labels import CountsByGroup, read_members
from fairk._input.layout import Layout
from fairk._input.row_labels import RowLabels
from fairk._results.frozen import Result
from fairk._results.notebook import Table
from fairk._results.service import Service, service_lines, service_table
from fairk._results.wording import counted, limit, number, risk_note
from fairk._running import thread_count
from fairk._types import Array, ArrayLike, Floats, Indices


@dataclass(frozen=True, repr=False)
class Cost(Result):
    """The three costs of a clustering. Points of zero weight add nothing to any.

    Attributes
    ----------
    means : float
        The weighted sum of squared distances.
    median : float
        The weighted sum of distances.
    center : float
        The largest distance.
    """

    means: float
    median: float
    center: float

    def __str__(self) -> str:
        return (
            f"Cost: total squared distance (means) {number(self.means)}, total distance (median) "
            f"{number(self.median)}, largest distance (center) {number(self.center)}."
        )


def cost_of(data: Data, distances: Floats) -> Cost:
    weights = data.given_weights
    with np.errstate(over="ignore", under="ignore"):
        if weights is None:
            weighted = distances
        else:
            distances = np.where(weights > 0, distances, 0)
            weighted = weights * distances
        return Cost(float((weighted * distances).sum()), float(weighted.sum()), float(distances.max()))


@dataclass(frozen=True, eq=False, repr=False)
class Clustering(Result):
    """Centres, and the points' assignment to them.

    Attributes
    ----------
    centers : ndarray
        Coordinates of shape (c, d), or column indices for a precomputed matrix: the form the audits take.
    center_indices : ndarray of shape (c,), or None
        Each centre's row among the candidates, and m + j for the j-th `fixed` centre if it is no candidate.
        None when centres may lie anywhere.
    center_ids : ndarray of shape (c,), or None
        Those candidates' ids. A fixed centre that stands on several candidates is the one whose id it came
        with, or else the first. One that is no candidate has its own pandas row label, unless a candidate
        has that id; or else its index, if the candidates have no ids; or else None.
    labels : ndarray of shape (n,)
        Each point's centre: the nearest, the earliest on a tie, and -1 if none is reachable.
        In a balanced clustering, the centre it was assigned, or -1 if ``partial=True`` left it out.
    distances : ndarray of shape (n,)
        Each point's distance to that centre.
    k : int
        The k that was asked for. Audit with this, not with ``len(centers)``.
    cost : Cost
        Its figures are inf if any weight is unreached.
    unreached : float
        The weight that reaches no centre.
    verified : mapping
        What the audit found for each constraint that was asked for.
    optimal : bool
        Whether the cost, or with `proportional` the relative cost, is proved to be the least possible.
        From `cover`, whether the plan is proved best.
    lower_bound : float or None
        With ``bound=True``: it is proved that no k centres on candidates, with the same `fixed` and
        `apportion`, have a lower cost in the objective, or under `WorstGroup` a lower worst mean.
    discrepancy : int or None
        With `proportional`, and where `audit` would give it: the most centres that any circle round a
        candidate lacks of its due. See `audit_discrepancy`. For coordinates it is counted when it, or
        the report, is first read.
    covered : float or None
        From `cover`, the weight that is within its distance of a centre.
    cover_bound : float or None
        From `cover`, the most weight that any plan could cover; or for a share, the least that its new
        centres could number or cost.
    assignment_bound : float or None
        For a balanced clustering, the cost of the best fractional assignment to these centres, in which no
        point goes to a centre that could not hold it whole. It says nothing of other centres.
    risk : float
        A bound on the chance that sampling changed this result; 0 if no search sampled.
    """

    centers: Array
    center_indices: Indices | None
    center_ids: Array | None
    labels: Indices
    distances: Floats
    k: int
    cost: Cost
    _layout: Layout
    _weights: Floats | None
    _point_ids: Ids
    _row_labels: tuple[RowLabels, ...]
    _pinned: int  # how many of the centres, the first, are fixed
    _fixed_ids: Array | None  # those that they came with
    _on_points: bool  # whether `center_indices` are rows of the points
    verified: Mapping[str, Any] = field(default_factory=dict)
    optimal: bool = False
    lower_bound: float | None = None
    assignment_bound: float | None = None
    covered: float | None = None
    cover_bound: float | None = None
    risk: float = 0.0
    _notes: tuple[str, ...] = ()
    _count_discrepancy: Callable[[], int] | None = None
    _lowered: str = "cost"  # what the search lowered, as the report calls it
    _bounds_groups: bool = False  # whether a balanced clustering is bounded in more than its loads

    def predict(self, X: ArrayLike | Instance, *, workers: int = 1) -> Indices:
        """The nearest centre of each row of X, or -1 if none is reachable. It promises no balance.

        For a precomputed matrix, X holds the new points' distances to the same m candidates. An instance
        from `Instance.from_pairs` or `from_network` is matched by id, so its candidates may be any.
        """
        run = Run(thread_count(workers))
        is_by_id = isinstance(X, Instance) and read_data(X).layout.from_pairs
        if is_by_id and self._layout.metric.is_matrix:
            return self._nearest_by_id(read_data(X), run)
        return read_like(X, self._layout, "the clustered data").labels(self.centers, run)

    def _nearest_by_id(self, data: Data, run: Run) -> Indices:
        assert self.center_ids is not None
        ids = self.center_ids.tolist()
        if ids and (clash := type_clash(data.candidate_ids.at(0), "X", ids[0], "the centres")):
            raise TypeError(f"no destination of X is a centre. {clash}")
        columns = data.candidate_ids.find(ids)
        if (columns < 0).any() and not (data.layout.as_given or self._layout.as_given):
            refuse_padded_ids(center_ids=self.center_ids, X=data.candidate_ids.values)
        present = np.flatnonzero(columns >= 0)
        return np.append(present, -1)[data.labels(columns[present], run)]

    @property
    def _service(self) -> Service:
        return Service(self.labels, self.distances, self._weights, len(self.centers))

    @property
    def _center_names(self) -> Array:
        """`center_ids`; or where centres may lie anywhere, any ids of the fixed ones and then numbers."""
        if self.center_ids is not None:
            return self.center_ids
        own = [] if self._fixed_ids is None else self._fixed_ids.tolist()
        numbers = range(len(own), len(self.centers))
        return id_array([*own, *numbers] if set(own).isdisjoint(numbers) else range(len(self.centers)))

    @property
    def unreached(self) -> float:
        return self._service.unreached

    @cached_property
    def discrepancy(self) -> int | None:
        return None if self._count_discrepancy is None else self._count_discrepancy()

    def summary(self, within: float | None = None) -> dict[str, float]:
        """The report's figures, as one row of a table that compares results.

        They are the weighted ``mean``, ``p90`` and ``max`` distance of those who reach a centre, the weight
        ``unreached``, and the weight that the ``busiest`` centre serves. With `within`, ``covered`` is the
        share of all the weight that is at most that far from its centre.
        """
        service = self._service
        figures = {**service.overall(), "unreached": service.unreached, "busiest": service.busiest}
        if within is not None:
            figures["covered"] = service.covered_share(checks.real_number(within, "within", 0))
        return figures

    def table(self, by: Any = None, within: float | None = None) -> dict[str, Any]:
        """Who is served and from how far, as a dict of columns for `pandas.DataFrame` or `polars.DataFrame`.

        Distances are weighted, and are of the points that reach a centre: NaN if no weight does. ``p90`` is
        the least distance within which nine tenths of that weight lies.

        Parameters
        ----------
        by : array-like of shape (n,), a mapping by point id, or HeadCounts, optional
            A label for each point, such as its county or income band. One of no weight needs none. Head
            counts must add up to the points' weights, if they have any.
        within : float, optional
            Add the column ``covered``: the share of the row's weight within this distance of its centre.

        Returns
        -------
        dict
            A row for each centre: ``id`` (its number, if it may lie anywhere), ``fixed``, the ``weight``
            that it serves, that weight's ``share`` of the whole, and the ``mean``, ``p90`` and ``max``
            distance. With `by`, a row for each label: ``group``, ``weight``, ``share``, the same distances,
            the weight ``unreached``, ``due`` (k × share) and ``centers`` (the sum, over centres, of its share
            of their loads). Where the centres lie on the points, ``hosts`` counts those that stand in it,
            unless `by` is head counts. Groups are sorted, or in the order of ordered categories. Ids that
            are tuples, or mix text with numbers, are given as text, since a polars column has one type.
        """
        service = self._service
        if by is not None:
            members = read_members(by, self._point_ids, self._weights, self._row_labels)
            service, codes, count = service.of(members), members.groups, len(members.names)
            columns = {"group": id_column(members.names), **service.by_group(codes, count, self.k)}
            if self._on_points and self.center_indices is not None and not isinstance(by, CountsByGroup):
                hosted = np.bincount(np.asarray(self.center_indices), minlength=len(self.labels))
                columns["hosts"] = np.bincount(codes, hosted[members.rows], count).astype(np.int64)
        else:
            codes, is_fixed = self.labels, np.arange(len(self.centers)) < self._pinned
            columns = {"id": id_column(self._center_names), "fixed": is_fixed, **service.by_center()}
        if within is not None:
            within = checks.real_number(within, "within", 0)
            columns["covered"] = service.covered_shares(within, codes, len(columns["weight"]))
        return columns

    @property
    def _report_ids(self) -> Array | None:
        return None if self.center_ids is None and self._fixed_ids is None else self._center_names

    def _table(self) -> Table:
        return service_table(self._service, self._layout.unit, self._report_ids, self._pinned)

    def __str__(self) -> str:
        centers, points = counted(len(self.centers), "centre"), counted(len(self.labels), "point")
        if 0 < self._pinned < len(self.centers):
            centers += f", {len(self.centers) - self._pinned:,} of them new,"
        if self._weights is not None:
            points = f"{self._service.so_many(sum(self._weights.tolist()))} at {points}"
        lines = [f"{centers} for {points} (k = {self.k:,})."]
        has_bounds = "violation" in self.verified
        lines += service_lines(self._service, self._layout.unit, self._report_ids, has_bounds)
        if self.discrepancy is not None:
            lines.append(_count_line(self.discrepancy))
        if self.verified:
            lines += _guarantees(self.verified, self._service.noun, self._bounds_groups)
            found = (_finding(name, value) for name, value in self.verified.items())
            lines.append(f"An {'' if self.risk else 'exact '}audit found: {'; '.join(found)}.")
        is_cheapest = self.optimal and self.covered is None
        if (is_cheapest or self.assignment_bound is not None) and not self.unreached:
            lines.append(str(self.cost))
        if is_cheapest:
            lines.append(
                f"The {self._lowered} is proved optimal, for centres on sites within the constraints."
            )
        if self.assignment_bound is not None:
            lines.append(
                f"No balanced assignment to these centres costs under {limit(self.assignment_bound)}."
            )
        return "\n".join([*lines, *self._notes, *risk_note(self.risk)])


def _count_line(discrepancy: int) -> str:
    short = f"more than {counted(discrepancy, 'centre')} short" if discrepancy else "short"
    return (
        f"Counting only the centres inside it, no circle round a site is {short} of its share "
        f"(discrepancy {discrepancy:,})."
    )


def _guarantees(verified: Mapping[str, Any], noun: str, bounds_groups: bool) -> list[str]:
    """What the findings promise, in plain words."""
    lines, shortfall = [], verified.get("shortfall")
    if shortfall == 0:
        lines.append(
            f"Every group has its share near it: x% of the {noun} have x% of the centres, rounded down, "
            "though some may lie outside their circle."
        )
    elif shortfall is not None:
        lines.append(f"No group is more than {counted(shortfall, 'centre')} short of its share near it.")
    elif verified.get("jr"):
        lines.append(
            "No group that is big enough for a centre of its own is left without one near it. That promises "
            "only one centre, however big it is; proportional=True seeks each its share."
        )
    if (core := verified.get("core", math.inf)) < math.inf:
        times = "" if core == 1 else f"over {limit(core, upper=True)} times "
        lines.append(
            f"No group big enough for a centre of its own would all be {times}nearer to another site."
        )
    if (individual := verified.get("individual", math.inf)) < math.inf:
        lines.append(
            f"Nobody travels over {limit(individual, upper=True)} times the radius that holds a centre's "
            f"share of the {noun} round them."
        )
    if (violation := verified.get("violation")) is not None:
        within = f", to within {limit(violation, upper=True)} {noun}" if violation else ""
        bounded = "the load and the mix of groups" if bounds_groups else "a load"
        lines.append(f"Every centre has {bounded} that its bounds allow{within}.")
    return lines


def _finding(name: str, value: Any) -> str:
    if name == "jr":
        return f"justified representation {'holds' if value else 'is violated'}"
    return _FINDINGS[name].format(value)


_FINDINGS = {
    "shortfall": "shortfall {:,}",
    "core": "core factor {:.4g}",
    "individual": "individual factor {:.4g}",
    "violation": "bounds missed by {:.4g}",
    "balance": "balance {:.4g}",
}


def clustering_of(
    data: Data,
    k: int,
    centers: Array,
    opened: Indices | None,
    assignment: tuple[Indices, Floats],
    *,
    fixed: Centers | None = None,
    **findings: Any,
) -> Clustering:
    """A Clustering from centres and their (labels, distances). `findings` are its optional fields.

    `centers` start with the `fixed` ones. `opened` are the candidates of the rest, or None if they may lie
    anywhere. The report has the notes of `fixed` before any others.
    """
    fixed = fixed or Centers(data.no_centers, np.empty(0, np.int64))
    indices = None if opened is None else np.concatenate([indices_of(data, fixed), opened])
    labels, distances = assignment
    result = Clustering(
        centers=centers if indices is None else chosen(centers, indices, data.candidate_ids),
        center_indices=None if indices is None else chosen(indices, indices, data.candidate_ids),
        center_ids=None if indices is None else ids_of(data, indices, fixed.ids),
        labels=labels,
        distances=distances,
        k=k,
        cost=cost_of(data, distances),
        _layout=data.layout,
        _weights=data.given_weights,
        _point_ids=data.point_ids,
        _row_labels=data.row_labels,
        _pinned=len(fixed.values),
        _fixed_ids=fixed.ids,
        _on_points=data.has_own_candidates,
        _notes=fixed.notes + _unreached_note(data, centers, distances) + findings.pop("_notes", ()),
        **findings,
    )
    ids = result._report_ids
    return result if ids is None or data.is_matrix else replace(result, centers=named(result.centers, ids))


def _unreached_note(data: Data, centers: Array, distances: Floats) -> tuple[str, ...]:
    """The likely cause, if most of the weight can reach none of some centres."""
    if not (data.is_matrix and len(centers) and np.isinf(distances).any()):
        return ()
    service = Service(*data.nearest(centers, Run()), data.given_weights, len(centers))
    if service.shares[~service.is_reached].sum() <= 0.5:
        return ()
    if data.layout.from_network:
        cause = "A link leads one way unless directed=False, and a path beyond `within` does not count."
    else:
        cause = (
            "A pair with no distance is unreachable: if the input lists a network's links, and not whole "
            "journeys, use Instance.from_network."
        )
    return (f"Most of the {service.noun} cannot reach a centre. {cause}",)


class ConstraintError(ValueError):
    """No result that meets the constraints was found.

    Attributes
    ----------
    best : Clustering or None
        Of the results that the search audited, that with the smallest core factor. It breaks the constraints.
    proved : bool
        Whether it is proved that no solution exists.
    """

    def __init__(self, message: str, best: Clustering | None = None, proved: bool = False) -> None:
        super().__init__(message)
        self.best = best
        self.proved = proved
