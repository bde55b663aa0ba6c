"""No large sub-cluster (NLSC): proved from projections, refuted by a witness, or left undecided."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from fairk._core.geometry.scale import LARGEST_COORDINATE
from fairk._core.spectral.projections import tightest_interval
from fairk._input import checks
from fairk._input.instance import Instance
from fairk._input.points import read_euclidean
from fairk._results.frozen import Result
from fairk._results.wording import counted
from fairk._running import Report, ignore, progress_bar
from fairk._spectral import settings
from fairk._spectral.linear import centered, projection_error, spectrum, spread, unit_of
from fairk._spectral.subsets.balls import best_ball
from fairk._spectral.subsets.local_search import tight_rows, tightest_on_line
from fairk._types import Array, ArrayLike, Floats, Indices, Seed


@dataclass(frozen=True, eq=False, repr=False)
class NLSC(Result):
    """Whether a set has no large sub-cluster.

    Attributes
    ----------
    status : {"holds", "violated", "undecided"}
        The first two are proved.
    witness : ndarray or None
        If violated, the rows of a subset that is too tight for its size.
    """

    status: Literal["holds", "violated", "undecided"]
    witness: Indices | None = None

    def __bool__(self) -> bool:
        raise TypeError('an NLSC verdict is not true or false; compare its status with "holds"')

    def __str__(self) -> str:
        if self.witness is not None:
            return f"NLSC is violated: {counted(len(self.witness), 'point')} form a tight sub-cluster."
        if self.status == "holds":
            return "NLSC holds: it is proved that there is no large sub-cluster."
        return "NLSC is undecided: no large sub-cluster was found, but neither was a proof that none exists."


def read_resolution(resolution: float) -> float:
    return checks.real_number(resolution, "resolution", 0, LARGEST_COORDINATE)


def default_size(n: int) -> int:
    """⌈√n⌉, and at least 2: the smallest subset that NLSC speaks of by default."""
    return max(2, math.isqrt(n - 1) + 1)


def _scan(
    n: int,
    size: int,
    slope: float,
    bound: Callable[[int], float],
    refute: Callable[[int], Indices | None],
    report: Report = ignore,
) -> NLSC:
    """Check that σ(T) ≥ slope·|T| for every subset T of n points that has at least `size` of them.

    `refute(s)` is a T of s points that is too tight, or None. `bound(s)` is a lower bound on σ(T) for every
    size from s to bound(s) / slope. On a line the least σ grows with size (drop the farthest point),
    so any bound from a projection will do.
    """
    proved = True
    while size <= n:
        report(math.log(size, n))
        least = bound(size)
        if least >= slope * size:
            size = max(size, int(min(least / slope, n))) + 1
        elif (witness := refute(size)) is not None:
            return NLSC("violated", witness)
        else:
            proved, size = False, size + 1 + size // 2
    return NLSC("holds" if proved else "undecided")


def nlsc_on_line(
    values: Array, constant: float, size: int, resolution: float, report: Report = ignore
) -> NLSC:
    """`check_nlsc` for 1-d values and subsets from `size` up.

    It is always decided, since the tightest subset is a run of the sorted values.
    """
    unit = unit_of(values)
    scaled = np.divide(values, unit, dtype=np.float64)
    line = np.sort(scaled)
    slope = (1 - settings.NLSC_TOLERANCE) * spread(line[:, None]) / (constant * len(line))
    if slope == 0:
        return NLSC("holds")

    def bound(size: int) -> float:
        return max(tightest_interval(line, size)[1], resolution / unit / math.sqrt(12))

    return _scan(len(line), size, slope, bound, lambda size: tightest_on_line(scaled, size), report)


def nlsc_of(
    points: Floats,
    principal: tuple[Floats, Floats],
    constant: float,
    size: int,
    resolution: float,
    rng: np.random.Generator,
    report: Report = ignore,
) -> NLSC:
    """`check_nlsc` for centred points, their `spectrum` as `principal`, and subsets from `size` up.

    A subset's σ is at least that of its projection, so the tightest run on any axis is a lower bound.
    """
    variances, axes = principal
    if not len(variances):
        return NLSC("holds")
    if points.shape[1] == 1:
        return nlsc_on_line(points[:, 0], constant, size, resolution)
    slope = (1 - settings.NLSC_TOLERANCE) * math.sqrt(variances[0]) / (constant * len(points))
    error = projection_error(points)

    @cache
    def line(axis: int) -> Floats:
        return np.sort(points @ axes[:, axis])

    def bound(size: int) -> float:
        best = resolution / math.sqrt(12)
        for axis in range(min(settings.BOUNDING_LINES, len(variances))):
            best = max(best, tightest_interval(line(axis), size)[2] - error)
            if best >= slope * size:
                return best
        if size > 1 and len(points) <= settings.BALL_BOUND_ROWS:
            # The bound from balls is the stronger in many dimensions. It shares a total variance, which grows
            # with size, among the axes of a subset, of which a larger one has more.
            ball = best_ball(points, size)[1] - error
            largest, d = max(size, min(ball / slope, len(points))), points.shape[1]
            best = max(best, ball * math.sqrt(min(d, size - 1) / min(d, largest - 1)))
        return best

    def refute(size: int) -> Indices | None:
        rows = tight_rows(points, axes[:, 0], size, rng)
        return rows if spread(points, rows) + error < slope * size else None

    return _scan(len(points), size, slope, bound, refute, report)


def check_nlsc(
    X: ArrayLike | Instance,
    *,
    constant: float = settings.NLSC_CONSTANT,
    min_size: int | None = None,
    resolution: float = 0,
    rng: Seed = 0,
    progress: bool = False,
) -> NLSC:
    """Check that the points S have no large sub-cluster.

    That is, every subset T of at least `min_size` points has σ(T) ≥ σ(S)·|T| / (`constant`·|S|), up to a
    relative 1e-10. One-dimensional data is always decided. It takes O(n·d² + n log n) time, unless the
    condition only just holds, and one float64 copy of X.

    Parameters
    ----------
    X : array-like of shape (n, d)
    constant : float, default 12
        Positive. A smaller one is stricter.
    min_size : int, optional
        At least 2. By default ⌈√n⌉.
    resolution : float, default 0
        The step in which values were recorded. σ(T) counts as at least `resolution` / √12.
    rng : int or Generator, default 0
        For the search for a witness.
    progress : bool, default False

    Returns
    -------
    NLSC

    Examples
    --------
    >>> import fairk
    >>> fairk.check_nlsc([[0], [1], [2], [3]]).status
    'holds'
    >>> fairk.check_nlsc([[0], [1], [500], [503]]).witness
    array([0, 1])
    """
    X = read_euclidean(X)
    constant = checks.real_number(constant, "constant", 1e-100, 1e100)
    size = default_size(len(X)) if min_size is None else checks.whole_number(min_size, "min_size", 2)
    resolution, generator = read_resolution(resolution), checks.generator(rng)
    with progress_bar(progress, "check NLSC") as report:
        if X.shape[1] == 1:
            return nlsc_on_line(X[:, 0], constant, size, resolution, report)
        points, _, unit = centered(X)
        return nlsc_of(points, spectrum(points), constant, size, resolution / unit, generator, report)
