"""Clustering, Cost and ConstraintError, and what all results share."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np

from fairk._core.runtime.control import Run
from fairk._input.data import Data
from fairk._input.instance import Instance, read_like
from fairk._input.layout import Layout
from fairk._running import thread_count
from fairk._types import Array, ArrayLike, Floats, Indices


class FrozenDict(dict[Any, Any]):
    """A dict that cannot be changed, and still pickles and compares as one."""

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("results are frozen; copy this mapping with dict() to change it")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)


def _frozen(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    elif isinstance(value, dict):
        return FrozenDict({key: _frozen(item) for key, item in value.items()})
    elif type(value) is tuple:
        return tuple(map(_frozen, value))
    return value


class Result:
    """Base of the results, each a ``@dataclass(frozen=True, eq=False, repr=False)`` with a `__str__`.

    Arrays and dicts become read-only, so a result must be given its own.
    """

    def __post_init__(self) -> None:
        vars(self).update({name: _frozen(value) for name, value in vars(self).items()})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        Result.__post_init__(self)

    def __repr__(self) -> str:
        return str(self)


def number(value: float) -> str:
    """A figure as reports print it: four digits, and no exponent at everyday sizes."""
    return f"{value:,.0f}" if 1000 <= value < 1e12 else f"{value:.4g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def risk_note(risk: float) -> tuple[str, ...]:
    """What a report must say if a search sampled."""
    if not risk:
        return ()
    chance = f"The chance that this changed the result is at most {risk:g}."
    return (f"Candidates were screened on random samples. {chance}",)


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
            f"Cost: means {number(self.means)}, median {number(self.median)}, center {number(self.center)}."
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
        Each centre's row among the candidates, and m + j for the j-th `fixed` coordinates.
        None when centres may lie anywhere.
    labels : ndarray of shape (n,)
        Each point's centre: the nearest, the earliest on a tie, and -1 if none is reachable.
        In a balanced clustering, the centre it was assigned.
    distances : ndarray of shape (n,)
        Each point's distance to that centre.
    k : int
        The k that was asked for. Audit with this, not with ``len(centers)``.
    cost : Cost
    verified : mapping
        What the audit found for each constraint that was asked for.
    optimal : bool
        Whether the cost is proved to be the least possible.
    assignment_bound : float or None
        For a balanced clustering, the cost of the best fractional assignment to these centres.
    risk : float
        A bound on the chance that sampling changed this result; 0 if no search sampled.
    """

    centers: Array
    center_indices: Indices | None
    labels: Indices
    distances: Floats
    k: int
    cost: Cost
    _layout: Layout
    verified: Mapping[str, Any] = field(default_factory=dict)
    optimal: bool = False
    assignment_bound: float | None = None
    risk: float = 0.0
    _notes: tuple[str, ...] = ()

    def predict(self, X: ArrayLike | Instance, *, workers: int = 1) -> Indices:
        """The nearest centre of each row of X, or -1 if none is reachable. It promises no balance.

        For a precomputed matrix, X holds the new points' distances to the same m candidates.
        """
        data = read_like(X, self._layout, "the clustered data")
        return data.labels(self.centers, Run(thread_count(workers)))

    def __str__(self) -> str:
        centers, points = counted(len(self.centers), "centre"), counted(len(self.labels), "point")
        lines = [f"{centers} for {points} (k = {self.k:,}).", str(self.cost)]
        if unreached := int((self.labels < 0).sum()):
            lines.append(f"{counted(unreached, 'point')} cannot reach any centre.")
        if self.verified:
            found = (_FINDINGS[name].format(value) for name, value in self.verified.items())
            lines.append(f"An {'' if self.risk else 'exact '}audit found: {'; '.join(found)}.")
            lines += _guarantee(self.verified)
        if self.optimal:
            lines.append("The cost is proved optimal.")
        if self.assignment_bound is not None:
            lines.append(
                f"No balanced assignment to these centres costs under {number(self.assignment_bound)}."
            )
        return "\n".join([*lines, *self._notes, *risk_note(self.risk)])


def _guarantee(verified: Mapping[str, Any]) -> list[str]:
    """What the findings promise a group of points, in a line, if they say anything of its share."""
    shortfall = verified.get("shortfall")
    if shortfall == 0:
        return ["Every group has its share: x% of the weight has x% of the centres near it, rounded down."]
    if shortfall is not None:
        return [f"No group is more than {counted(shortfall, 'centre')} short of its share."]
    if verified.get("jr"):
        return [
            "Justified representation owes a group only one centre, however big it is; "
            "shortfall=0 gives each its share."
        ]
    return []


_FINDINGS = {
    "shortfall": "shortfall {:,}",
    "jr": "justified representation: {}",
    "core": "core factor {:.4g}",
    "individual": "individual factor {:.4g}",
    "violation": "bounds missed by {:.4g} people",
    "balance": "balance {:.4g}",
}


def clustering_of(
    data: Data,
    k: int,
    centers: Array,
    center_indices: Indices | None,
    assignment: tuple[Indices, Floats],
    **findings: Any,
) -> Clustering:
    """A Clustering from centres and their (labels, distances). `findings` are its optional fields."""
    labels, distances = assignment
    cost = cost_of(data, distances)
    return Clustering(centers, center_indices, labels, distances, k, cost, data.layout, **findings)


class ConstraintError(ValueError):
    """No result that meets the constraints was found.

    Attributes
    ----------
    best : Clustering or None
        The result with the smallest core factor that was found. It breaks the constraints.
    proved : bool
        Whether it is proved that no solution exists.
    """

    def __init__(self, message: str, best: Clustering | None = None, proved: bool = False) -> None:
        super().__init__(message)
        self.best = best
        self.proved = proved
