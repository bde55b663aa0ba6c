"""The public audits."""

from __future__ import annotations

from fairk._input import checks
from fairk._input.instance import Instance, read_data
from fairk._proportional.audits.kernels import core_factor
from fairk._proportional.audits.reports import (
    Audit,
    CoreAudit,
    DiscrepancyAudit,
    IndividualAudit,
    JRAudit,
    ProportionalAudit,
)
from fairk._proportional.audits.witnesses import Auditor
from fairk._running import DEFAULT_RISK, Client, Stages, auditing, progress_bar, read_risk, run_on
from fairk._types import ArrayLike, MetricName


def audit(
    X: ArrayLike | Instance,
    centers: ArrayLike,
    k: int,
    *,
    labels: ArrayLike | None = None,
    metric: MetricName | None = None,
    candidates: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    risk: float = DEFAULT_RISK,
    workers: int | Client = 1,
    progress: bool = False,
) -> Audit:
    """Audit any centres: the discrepancy, the shortfall, the core, JR, individual fairness and cost.

    Coalitions can move only to candidates. In over four dimensions that can hide a neglected group, so the
    result's `anywhere` also tries the means of groups that a heuristic search finds.

    Memory is linear in the input. Time is about that of two k-means fits on a map. In more dimensions it
    grows towards n·m·d if `risk` is 0 or most candidates nearly tie, and is otherwise about linear in n.

    Parameters
    ----------
    X : array-like of shape (n, d), or Instance
    centers : array-like
        Coordinates of shape (c, d), column indices for a precomputed matrix, or candidates' text ids. There
        may be none. A centre that is no candidate, but within rounding of a point, counts as lying on it.
    k : int
        A group is large if it holds 1/k of the weight. Give the k that was asked for, not ``len(centers)``.
    labels : array-like of shape (n,), optional
        Each point's centre, or -1 for none. By default, the nearest. They do not change the shortfall.
    metric, candidates, sample_weight
        As for `Instance`.
    risk : float, default 1e-15
        A proved bound on the chance that the result differs from the exact one. In over four dimensions, a
        large search passes over candidates on the evidence of random samples of the points. Every figure and
        witness that is reported is still computed in full. 0 samples nothing.
    workers : int or dask.distributed.Client, default 1
        Threads; -1 is every core. A client shares the candidates among its workers, each of which gets a
        copy of X. It never changes the result.
    progress : bool, default False
        Show a progress bar.

    Returns
    -------
    Audit
        Past k = 1,000, or 1,000 centres, its `proportional` is None. So is its `discrepancy` in over four
        dimensions, where `audit_discrepancy` finds it.

    Examples
    --------
    >>> import fairk
    >>> report = fairk.audit([[0], [1], [100], [101]], [[0], [1]], 2)
    >>> report.proportional.shortfall, report.core.alpha, report.jr.satisfied, report.individual.alpha
    (1, 100.0, False, 100.0)
    """
    risk = read_risk(risk)
    with progress_bar(progress, "Audit") as report, run_on(workers, stages := Stages(report, 5), risk) as run:
        auditor = Auditor(read_data(X, metric, candidates, sample_weight), centers, k, labels, run)
        return auditor.everything(stages.finish_one)


def audit_proportional(
    X: ArrayLike | Instance,
    centers: ArrayLike,
    k: int,
    *,
    metric: MetricName | None = None,
    candidates: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    risk: float = DEFAULT_RISK,
    workers: int | Client = 1,
    progress: bool = False,
) -> ProportionalAudit:
    """Whether x% of the weight gets x% of the centres, and if not the group that is most short.

    Take a candidate on which no centre stands, a radius, and any set of points within that radius of it. The
    set deserves its share of the k centres, rounded down, and receives those within the radius of some
    member. The shortfall is the largest difference, and at least 0. A shortfall of 0 is metric PJR+.

    It is found by maximum flows, for up to 4,000 centres and a k of up to a million. Memory is
    linear in the input. Time is about that of one k-means fit on a map, or less at a large k, and
    about that of ten on a table.

    Parameters
    ----------
    X, centers, k, metric, candidates, sample_weight, risk, workers, progress
        As for `audit`. A centre given twice counts twice.

    Returns
    -------
    ProportionalAudit

    Examples
    --------
    Six of eight points deserve three of four centres, and have one.

    >>> import fairk
    >>> X = [[0], [1], [2], [3], [4], [5], [100], [200]]
    >>> report = fairk.audit_proportional(X, [[2], [100], [150], [200]], 4)
    >>> report.shortfall, report.deserved, report.received, report.candidate, report.radius
    (2, 3, 1, 3, 3.0)
    """
    with auditing(workers, progress, "Proportional audit", risk) as run:
        return Auditor(read_data(X, metric, candidates, sample_weight), centers, k, None, run).proportional()


def audit_discrepancy(
    X: ArrayLike | Instance,
    centers: ArrayLike,
    k: int,
    *,
    metric: MetricName | None = None,
    candidates: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    risk: float = DEFAULT_RISK,
    workers: int | Client = 1,
    progress: bool = False,
) -> DiscrepancyAudit:
    """The most centres that any ball lacks: the count that anyone can make with a compass.

    The closed ball of a finite radius round a candidate is due its share of the k centres, rounded down. The
    discrepancy is the largest due less the centres inside that ball, and at least 0. No value of it can
    always be met.

    k is at most a million. A precomputed matrix must be square with a zero diagonal, and the ball round
    candidate j is read from column j. Memory is linear in the input. Time is that of up to two k-means fits
    on a map. In more dimensions it grows towards n·m·d, unless in over four k is small enough for samples to
    help.

    Parameters
    ----------
    X, centers, k, metric, candidates, sample_weight, risk, workers, progress
        As for `audit`. A centre given twice counts twice.

    Returns
    -------
    DiscrepancyAudit

    Examples
    --------
    Six of eight points are due three of four centres, and have one among them.

    >>> import fairk
    >>> X = [[0], [1], [2], [3], [4], [5], [100], [200]]
    >>> report = fairk.audit_discrepancy(X, [[2], [100], [150], [200]], 4)
    >>> report.discrepancy, report.due, report.inside, report.candidate, report.radius
    (2, 3, 1, 2, 3.0)
    """
    with auditing(workers, progress, "Discrepancy audit", risk) as run:
        return Auditor(read_data(X, metric, candidates, sample_weight), centers, k, None, run).discrepancy()


def audit_core(
    X: ArrayLike | Instance,
    centers: ArrayLike,
    k: int,
    *,
    labels: ArrayLike | None = None,
    metric: MetricName | None = None,
    candidates: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    risk: float = DEFAULT_RISK,
    workers: int | Client = 1,
    progress: bool = False,
) -> CoreAudit:
    """The core factor: how many times nearer to one candidate all of some large group could be.

    A point's gain at a candidate is its distance now over its distance there. The factor is the largest g
    such that, at some candidate, the points that gain g or more are large; and at least 1.

    Parameters
    ----------
    X, centers, k, labels, metric, candidates, sample_weight, risk, workers, progress
        As for `audit`.

    Returns
    -------
    CoreAudit

    Examples
    --------
    >>> import fairk
    >>> report = fairk.audit_core([[0], [1], [100], [101]], [[0], [1]], 2)
    >>> report.alpha, report.candidate, report.members
    (100.0, 2, array([2, 3]))
    """
    with auditing(workers, progress, "Core audit", risk) as run:
        return Auditor(read_data(X, metric, candidates, sample_weight), centers, k, labels, run).core()


def audit_jr(
    X: ArrayLike | Instance,
    centers: ArrayLike,
    k: int,
    *,
    labels: ArrayLike | None = None,
    metric: MetricName | None = None,
    candidates: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    risk: float = DEFAULT_RISK,
    workers: int | Client = 1,
    progress: bool = False,
) -> JRAudit:
    """Whether justified representation holds, and if not its smallest violation.

    It is violated when a large group lies within some radius of a candidate, and none of its members has a
    centre within that radius.

    Parameters
    ----------
    X, centers, k, labels, metric, candidates, sample_weight, risk, workers, progress
        As for `audit`.

    Returns
    -------
    JRAudit

    Examples
    --------
    >>> import fairk
    >>> report = fairk.audit_jr([[0], [1], [100], [101]], [[0], [1]], 2)
    >>> bool(report), report.candidate, report.radius
    (False, 2, 1.0)
    """
    with auditing(workers, progress, "JR audit", risk) as run:
        return Auditor(read_data(X, metric, candidates, sample_weight), centers, k, labels, run).jr()


def audit_individual(
    X: ArrayLike | Instance,
    centers: ArrayLike,
    k: int,
    *,
    labels: ArrayLike | None = None,
    metric: MetricName | None = None,
    candidates: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    risk: float = DEFAULT_RISK,
    workers: int | Client = 1,
    progress: bool = False,
) -> IndividualAudit:
    """The individual factor: the largest ratio of a point's distance to its own radius.

    A point's radius is the smallest whose closed ball round it is large. A precomputed matrix must be square
    with a zero diagonal, and the ball round point i is read from column i.

    Parameters
    ----------
    X, centers, k, labels, metric, candidates, sample_weight, risk, workers, progress
        As for `audit`.

    Returns
    -------
    IndividualAudit

    Examples
    --------
    >>> import fairk
    >>> report = fairk.audit_individual([[0], [1], [100], [101]], [[0], [1]], 2)
    >>> report.alpha, report.point, report.radius
    (100.0, 3, 1.0)
    """
    with auditing(workers, progress, "Individual audit", risk) as run:
        return Auditor(read_data(X, metric, candidates, sample_weight), centers, k, labels, run).individual()


def in_core(
    X: ArrayLike | Instance,
    centers: ArrayLike,
    k: int,
    alpha: float = 1,
    *,
    labels: ArrayLike | None = None,
    metric: MetricName | None = None,
    candidates: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    risk: float = DEFAULT_RISK,
    workers: int | Client = 1,
    progress: bool = False,
) -> bool:
    """Whether the core factor is at most `alpha`. It stops at the first violation and builds no witness.

    Parameters
    ----------
    alpha : float, default 1
        At least 1.
    X, centers, k, labels, metric, candidates, sample_weight, risk, workers, progress
        As for `audit`.

    Returns
    -------
    bool

    Examples
    --------
    >>> import fairk
    >>> fairk.in_core([[0], [1], [100], [101]], [[0], [100]], 2)
    True
    """
    alpha = checks.real_number(alpha, "alpha", 1)
    with auditing(workers, progress, "Core check", risk) as run:
        case = Auditor(read_data(X, metric, candidates, sample_weight), centers, k, labels, run)
        return core_factor(case.data, case.k, case.distances, run, floor=alpha, first_only=True)[1] is None
