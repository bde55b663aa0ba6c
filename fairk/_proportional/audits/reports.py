"""The audits' results, and what they print."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

from fairk._input.ids import Ids
from fairk._results.clustering import Cost
from fairk._results.frozen import Result
from fairk._results.notebook import Table
from fairk._results.service import Service, service_lines, service_table
from fairk._results.wording import counted, number, percent, risk_note, so_many
from fairk._types import Array, Floats, Indices

MOST_IN_AUDIT = 1000  # k, and centres: past it `audit` leaves out the shortfall, whose time grows with both
NO_TRUTH = "neither true nor false: test its proportional or jr, or compare core.alpha with a bound"


class CoalitionFigures(NamedTuple):
    """A coalition in figures. The distances are weighted medians."""

    share: float
    weight: float | None  # in the user's units; None without weights
    noun: str  # as `noun_for` gives it
    now: float
    there: float
    site: Floats | None  # the coordinates of the candidate that it wants
    latitude: int  # the column of those that holds it, on the globe
    site_id: Any
    point_ids: Ids
    is_mean: bool  # whether the candidate is a group's mean, and none of the instance's

    @property
    def who(self) -> str:
        return f"{percent(self.share)} of the {self.noun}"


def _length(value: float, unit: str) -> str:
    return number(value) + unit


def _coordinate(value: float) -> str:
    """Six digits, and no exponent in the metres of a projected map."""
    return f"{value:.0f}" if 1e5 <= abs(value) < 1e9 else f"{value:.6g}"


def _site(figures: CoalitionFigures) -> str:
    if figures.is_mean:
        return f"a group's mean (number {figures.site_id})"
    if figures.site is None or len(figures.site) > 3:
        return f"site {figures.site_id!r}"
    return f"site {figures.site_id!r} at ({', '.join(map(_coordinate, figures.site))})"


def _size(members: Indices, figures: CoalitionFigures) -> str:
    weight = "" if figures.weight is None else f"{so_many(figures.weight, figures.noun)} at "
    ids = "" if figures.point_ids.are_positions else f": {figures.point_ids.names(members)}"
    return f"{weight}{counted(len(members), 'point')}{ids}"


def _how_many_are(count: int | None) -> str:
    return {0: "none is", 1: "1 is"}.get(count or 0, f"{count:,} are")


def _gain(figures: CoalitionFigures, unit: str) -> str:
    there = _length(figures.there, unit)
    if figures.now == math.inf:
        return f"At least half have no centre in reach, and their typical distance there would be {there}."
    return f"Their typical distance is {_length(figures.now, unit)} now, and would be {there} there."


def _factor(alpha: float) -> str:
    """Enough digits that a factor over 1 does not print as 1."""
    return repr(alpha) if alpha != 1 and number(alpha) == "1" else number(alpha)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class _Report(Result):
    k: int
    risk: float = 0.0
    _unit: str = ""
    _notes: tuple[str, ...] = ()

    def _lines(self) -> list[str]:
        """The finding in plain words, and then in the audit's own terms."""
        raise NotImplementedError

    def _measure(self) -> str:
        """The audit's term and its value."""
        raise NotImplementedError

    def __str__(self) -> str:
        return "\n".join([*self._lines(), *self._notes, *risk_note(self.risk)])

    def __bool__(self) -> bool:
        raise TypeError(f"{type(self).__name__} is neither true nor false: compare its alpha with a bound")


class _Witnessed:
    """A coalition and its site, by id."""

    members: Indices
    _figures: CoalitionFigures | None

    @property
    def candidate_id(self) -> Any:
        """The id of `candidate`, or None."""
        return None if self._figures is None else self._figures.site_id

    @property
    def member_ids(self) -> Array:
        """The ids of `members`."""
        return self.members if self._figures is None else self._figures.point_ids.values[self.members]


@dataclass(frozen=True, eq=False, repr=False)
class ProportionalAudit(_Report, _Witnessed):
    """Whether every group has its share of the centres, and if not the one that is most short.

    It is true when satisfied. Then the witness's fields are None, and `members` is empty.

    Attributes
    ----------
    satisfied : bool
    shortfall : int
        The most centres by which a group within some radius of a candidate falls short of its share.
    deserved, received : int or None
        The witness's share of the k centres, rounded down, and those within the radius of some member. Those
        may lie outside the ball.
    inside : int or None
        The centres within the radius of the candidate. None for a matrix with no distances between points.
    candidate : int or None
        The lowest candidate at which the shortfall is reached within the radius. No centre stands on it.
    radius : float or None
        The smallest at which it is reached.
    members : ndarray
        The smallest set there that is furthest below its share.
    candidate_id, member_ids
        The same by id.
    k : int
    risk : float
        A bound on the chance that this differs from the exact result; 0 if nothing was sampled.
    """

    satisfied: bool
    shortfall: int
    deserved: int | None
    received: int | None
    inside: int | None
    candidate: int | None
    radius: float | None
    members: Indices
    _figures: CoalitionFigures | None = None

    def __bool__(self) -> bool:
        return self.satisfied

    def _measure(self) -> str:
        return f"Shortfall {self.shortfall:,} (k = {self.k:,})"

    def _lines(self) -> list[str]:
        if self._figures is None or self.radius is None or self.deserved is None:
            return [
                "Every group round a site has its share of the centres near it.",
                f"{self._measure()}: proportional.",
            ]
        inside = "" if self.inside is None else f"; {_how_many_are(self.inside)} inside the circle itself"
        return [
            f"{self._figures.who}, all within {_length(self.radius, self._unit)} of {_site(self._figures)}, "
            f"are due {counted(self.deserved, 'centre')}, and {_how_many_are(self.received)} that near to "
            f"any of them{inside}.",
            f"{self._measure()}: no group lacks more. This one is {_size(self.members, self._figures)}.",
        ]


@dataclass(frozen=True, eq=False, repr=False)
class DiscrepancyAudit(_Report, _Witnessed):
    """The discrepancy, and the ball that lacks that many centres. It has no truth value.

    If the discrepancy is 0, the witness's fields are None, and `members` is empty.

    Attributes
    ----------
    discrepancy : int
        The most by which the centres inside a closed ball round a candidate are fewer than its due.
    due, inside : int or None
        The witness's share of the k centres, rounded down, and the centres that are inside it.
    candidate : int or None
        The lowest candidate at which the discrepancy is reached within the radius.
    radius : float or None
        The smallest at which it is reached.
    members : ndarray
        Every point of positive weight in that ball.
    candidate_id, member_ids
        The same by id.
    k : int
    risk : float
        A bound on the chance that this differs from the exact result; 0 if nothing was sampled.
    """

    discrepancy: int
    due: int | None
    inside: int | None
    candidate: int | None
    radius: float | None
    members: Indices
    _figures: CoalitionFigures | None = None

    def __bool__(self) -> NoReturn:
        raise TypeError("DiscrepancyAudit is neither true nor false: compare its discrepancy with a bound")

    def _measure(self) -> str:
        return f"Discrepancy {self.discrepancy:,} (k = {self.k:,})"

    def _lines(self) -> list[str]:
        if self._figures is None or self.radius is None or self.due is None:
            return [
                "Every circle round a site has its share of the centres inside it.",
                f"{self._measure()}.",
            ]
        return [
            f"{self._figures.who} are within {_length(self.radius, self._unit)} of {_site(self._figures)}. "
            f"That circle is due {counted(self.due, 'centre')}, and {_how_many_are(self.inside)} inside it.",
            f"{self._measure()}: no circle lacks more. This one holds {_size(self.members, self._figures)}.",
        ]


@dataclass(frozen=True, eq=False, repr=False)
class CoreAudit(_Report, _Witnessed):
    """The core factor, and the coalition that sets it. It has no truth value.

    Attributes
    ----------
    alpha : float
        The largest factor by which all of a large group could be nearer to one candidate; at least 1.
    candidate : int or None
        The lowest such candidate. None when alpha is 1.
    members : ndarray
        Every point of positive weight that gains at least alpha there. Empty when alpha is 1.
    candidate_id, member_ids
        The same by id.
    k : int
    risk : float
        A bound on the chance that this differs from the exact result; 0 if nothing was sampled.
    """

    alpha: float
    candidate: int | None
    members: Indices
    _figures: CoalitionFigures | None = None

    def _measure(self) -> str:
        return f"Core factor {_factor(self.alpha)} (k = {self.k:,})"

    def _lines(self) -> list[str]:
        if self._figures is None:
            return [
                "No group big enough for a centre of its own would all be nearer to another site.",
                f"{self._measure()}: in the core.",
            ]
        times = "infinitely many" if self.alpha == math.inf else f"at least {_factor(self.alpha)}"
        return [
            f"{self._figures.who} would each be {times} times nearer to a centre on {_site(self._figures)}. "
            + _gain(self._figures, self._unit),
            f"{self._measure()}: no group big enough for a centre of its own could all gain more. This one "
            f"is {_size(self.members, self._figures)}.",
        ]


@dataclass(frozen=True, eq=False, repr=False)
class JRAudit(_Report, _Witnessed):
    """Whether justified representation holds, and if not its smallest violation. True when satisfied.

    Attributes
    ----------
    satisfied : bool
    candidate : int or None
        The lowest candidate with a violation at the smallest radius.
    radius : float or None
    members : ndarray
        Every point of positive weight that is within the radius of the candidate, and of no centre.
    candidate_id, member_ids
        The same by id.
    k : int
    risk : float
        A bound on the chance that this differs from the exact result; 0 if nothing was sampled.
    """

    satisfied: bool
    candidate: int | None
    radius: float | None
    members: Indices
    _figures: CoalitionFigures | None = None

    def __bool__(self) -> bool:
        return self.satisfied

    def _measure(self) -> str:
        return f"Justified representation is {'satisfied' if self else 'violated'} (k = {self.k:,})"

    def _lines(self) -> list[str]:
        if self._figures is None or self.radius is None:
            return [
                "In every group round a site that is big enough for a centre of its own, someone has a "
                "centre within the group's radius.",
                f"{self._measure()}. That owes a group one centre, however big it is.",
            ]
        return [
            f"{self._figures.who} are within {_length(self.radius, self._unit)} of {_site(self._figures)}, "
            f"and none of them has a centre so near. {_gain(self._figures, self._unit)}",
            f"{self._measure()}: the group is big enough for a centre of its own. It is "
            f"{_size(self.members, self._figures)}.",
        ]


@dataclass(frozen=True, eq=False, repr=False)
class IndividualAudit(_Report):
    """The individual factor, and the point that sets it. It has no truth value.

    Attributes
    ----------
    alpha : float
        The largest ratio of a point's distance to its radius. It may be under 1.
    point : int
        The lowest point with that ratio.
    point_id
        Its id.
    radius : float
        The smallest radius whose ball round that point is large.
    k : int
    risk : float
        A bound on the chance that this differs from the exact result; 0 if nothing was sampled.
    """

    alpha: float
    point: int
    radius: float
    _distance: float
    point_id: Any

    def _measure(self) -> str:
        return f"Individual factor {_factor(self.alpha)} (k = {self.k:,})"

    def _lines(self) -> list[str]:
        now = (
            "has no centre"
            if self._distance == math.inf
            else f"is {_length(self._distance, self._unit)} from its centre"
        )
        group = "no group big enough for a centre of its own can reach it"
        if self.radius < math.inf:
            group = f"a group big enough for a centre of its own is within {_length(self.radius, self._unit)}"
        return [
            f"For how crowded its area is, point {self.point_id!r} is served worst. It {now}, and {group}.",
            f"{self._measure()}: the ratio of those distances.",
        ]


@dataclass(frozen=True, eq=False, repr=False)
class AnywhereAudit(_Report):
    """The centres, judged against the means of groups that a heuristic search found. It has no truth value.

    Its violations are real, and a pass proves nothing. Each witness's `candidate` is a row of `candidates`.

    Attributes
    ----------
    candidates : ndarray of shape (m, d)
        Those means; under the angular metric, their directions.
    proportional : ProportionalAudit or None
        None past k = 1,000, or 1,000 centres.
    core : CoreAudit
    jr : JRAudit
    k : int
    """

    candidates: Floats
    proportional: ProportionalAudit | None
    core: CoreAudit
    jr: JRAudit

    def __bool__(self) -> NoReturn:
        raise TypeError(f"AnywhereAudit is {NO_TRUTH}")

    def _violations(self) -> list[Witness]:
        found: list[Witness | None] = [self.proportional, self.jr, self.core]
        return [audit for audit in found if audit is not None and audit.candidate is not None]

    def _lines(self) -> list[str]:
        return [self._verdict(), *(line for audit in self._violations() for line in audit._lines())]

    def _verdict(self) -> str:
        if not self._violations():
            return (
                "A search among groups' means found no underserved group, which proves nothing of other "
                "means."
            )
        shortfall = "" if self.proportional is None else f"the shortfall is {self.proportional.shortfall:,}, "
        return (
            f"A search among groups' means found an underserved group. At those means {shortfall}the "
            f"core factor is {_factor(self.core.alpha)}, and justified representation "
            f"{'holds' if self.jr else 'is violated'}."
        )


Witness = ProportionalAudit | DiscrepancyAudit | CoreAudit | JRAudit


@dataclass(frozen=True, eq=False, repr=False)
class Audit(_Report):
    """All the audits, and the cost. It has no truth value.

    Attributes
    ----------
    proportional : ProportionalAudit or None
        None past k = 1,000, or 1,000 centres.
    discrepancy : DiscrepancyAudit or None
        None in over four dimensions, and for a matrix that does not give distances between points.
    core : CoreAudit
    jr : JRAudit
    individual : IndividualAudit or None
        None for a matrix that does not give distances between points.
    anywhere : AnywhereAudit or None
        For Euclidean and angular points in over four dimensions, without `candidates`; else None.
    cost : Cost
    center_ids : ndarray of shape (c,), or None
        The centres' ids in the result that they came from, or else those of their candidates or rows.
    k : int
    risk : float
        A bound on the chance that this differs from the exact result; 0 if nothing was sampled.
    """

    proportional: ProportionalAudit | None
    discrepancy: DiscrepancyAudit | None
    core: CoreAudit
    jr: JRAudit
    individual: IndividualAudit | None
    anywhere: AnywhereAudit | None
    cost: Cost
    _service: Service
    center_ids: Array | None

    def __bool__(self) -> NoReturn:
        raise TypeError(f"Audit is {NO_TRUTH}")

    def _table(self) -> Table:
        return service_table(self._service, self._unit, self.center_ids)

    def _hidden(self) -> Witness | None:
        """What the means show and the points hide: a larger shortfall, or else a violation of an audit that
        passes at the points."""
        there = self.anywhere
        if there is None:
            return None
        if (
            self.proportional is not None
            and there.proportional is not None
            and there.proportional.shortfall > self.proportional.shortfall
        ):
            return there.proportional
        if self.jr and not there.jr:
            return there.jr
        return there.core if self.core.alpha == 1 < there.core.alpha else None

    def _lines(self) -> list[str]:
        individual = ["The individual factor is unknown: the matrix gives no distances between points."]
        if self.individual is not None:
            individual = self.individual._lines()
        proportional = [
            f"The shortfall was not audited, as k or the number of centres is over {MOST_IN_AUDIT:,}; "
            "see audit_proportional."
        ]
        if self.proportional is not None:
            proportional = self.proportional._lines()
        service = service_lines(self._service, self._unit, self.center_ids)
        discrepancy = [] if self.discrepancy is None else self.discrepancy._lines()
        audits = [*discrepancy, *proportional, *self.core._lines(), *self.jr._lines(), *individual]
        if self.anywhere is None:
            return [*audits, *service]
        at_means, hidden = self.anywhere._verdict(), self._hidden()
        if hidden is None:
            return [*audits, at_means, *service]
        return [
            at_means,
            *hidden._lines(),
            "Where groups may move only to points, the audits find less:",
            *audits,
            *service,
        ]
