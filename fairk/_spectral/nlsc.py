"""No large sub-cluster (NLSC): proved from projections, refuted by a witness, or left undecided."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from fairk._core.spectral.windows import tightest_window
from fairk._input import checks
from fairk._input.instance import Instance
from fairk._results import Result, counted
from fairk._running import Report, ignore, progress_bar
from fairk._spectral.concentrate import tight_rows, tightest_slab
from fairk._spectral.linear import centred, projection_error, spectrum, spread, unit_of
from fairk._spectral.points import read_points
from fairk._types import Array, ArrayLike, Floats, Indices, Seed

CONSTANT = 12
LINES = 8
TIE = 1e-10  # a subset within this share of its limit meets it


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
    return checks.real_number(resolution, "resolution", 0, checks.LARGEST_COORDINATE)


def default_size(n: int) -> int:
    return max(2, math.isqrt(n - 1) + 1)


def _scan(
    n: int,
    size: int,
    slope: float,
    bound: Callable[[int], float],
    refute: Callable[[int], Indices | None],
    report: Report = ignore,
) -> NLSC:
    """Check σ(T) ≥ slope·|T| from `size` up.

    The least σ grows with size (drop a window's farthest point), so one bound covers a range of sizes.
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
    """The verdict in one dimension, where the tightest subset is a window and so is known."""
    unit = unit_of(values)
    scaled = np.divide(values, unit, dtype=np.float64)
    line = np.sort(scaled)
    slope = (1 - TIE) * spread(line[:, None]) / (constant * len(line))
    if slope == 0:
        return NLSC("holds")

    def bound(size: int) -> float:
        return max(tightest_window(line, size)[1], resolution / unit / math.sqrt(12))

    return _scan(len(line), size, slope, bound, lambda size: tightest_slab(scaled, size), report)


def nlsc_of(
    points: Floats,
    principal: tuple[Floats, Floats],
    constant: float,
    size: int,
    resolution: float,
    rng: np.random.Generator,
    report: Report = ignore,
) -> NLSC:
    """The verdict for centred points, given their spectrum."""
    variances, axes = principal
    if not len(variances):
        return NLSC("holds")
    if points.shape[1] == 1:
        return nlsc_on_line(points[:, 0], constant, size, resolution)
    slope = (1 - TIE) * math.sqrt(variances[0]) / (constant * len(points))
    error = projection_error(points)

    @cache
    def line(axis: int) -> Floats:
        return np.sort(points @ axes[:, axis])

    def bound(size: int) -> float:
        best = resolution / math.sqrt(12)
        for axis in range(min(LINES, len(variances))):
            best = max(best, tightest_window(line(axis), size)[2] - error)
            if best >= slope * size:
                break
        return best

    def refute(size: int) -> Indices | None:
        rows = tight_rows(points, axes[:, 0], size, rng)
        return rows if spread(points, rows) + error < slope * size else None

    return _scan(len(points), size, slope, bound, refute, report)


def check_nlsc(
    X: ArrayLike | Instance,
    *,
    constant: float = CONSTANT,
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
    X = read_points(X)
    constant = checks.real_number(constant, "constant", 1e-100, 1e100)
    size = default_size(len(X)) if min_size is None else checks.whole_number(min_size, "min_size", 2)
    resolution, generator = read_resolution(resolution), checks.generator(rng)
    with progress_bar(progress, "check NLSC") as report:
        if X.shape[1] == 1:
            return nlsc_on_line(X[:, 0], constant, size, resolution, report)
        points, _, unit = centred(X)
        return nlsc_of(points, spectrum(points), constant, size, resolution / unit, generator, report)
