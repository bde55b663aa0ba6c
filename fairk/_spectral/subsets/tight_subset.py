"""`tight_subset`: a subset of given size with small σ, and a proved bound on how small σ can be."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fairk._core.spectral.projections import tightest_interval
from fairk._input import checks
from fairk._input.instance import Instance
from fairk._input.points import read_euclidean
from fairk._results.frozen import Result
from fairk._results.wording import counted, number
from fairk._running import Report, progress_bar
from fairk._spectral import settings
from fairk._spectral.linear import origin_and_unit, projection_error, spectrum, spread
from fairk._spectral.subsets.balls import best_ball
from fairk._spectral.subsets.local_search import tight_rows
from fairk._spectral.subsets.relaxation import relax
from fairk._spectral.subsets.rounding import rounded
from fairk._types import ArrayLike, Floats, Indices, Seed, SubsetMethod


@dataclass(frozen=True, eq=False, repr=False)
class TightSubset(Result):
    """A subset of small σ.

    Attributes
    ----------
    indices : ndarray of shape (size,)
        Its rows, ascending.
    sigma : float
        Its σ.
    lower_bound : float
        Proved: no subset of that size has a smaller σ.
    """

    indices: Indices
    sigma: float
    lower_bound: float

    def __str__(self) -> str:
        return (
            f"A subset of {counted(len(self.indices), 'point')} with sigma = {number(self.sigma)}. "
            f"No subset of that size has sigma under {number(self.lower_bound)}."
        )


def _interval_bound(lines: Iterable[Floats], size: int) -> float:
    """A lower bound on the σ of any `size` points: on each line, that of the tightest interval."""
    return max((tightest_interval(np.sort(line), size)[2] for line in lines), default=0.0)


def _search(
    points: Floats, size: int, method: str, rng: np.random.Generator, report: Report
) -> tuple[Indices, float]:
    """The rows that the method finds among shifted and scaled points, and a lower bound on any σ."""
    axes = spectrum(points)[1].T
    if size == 1 or not len(axes):
        return np.arange(size), 0.0
    bound = _interval_bound((points @ axis for axis in axes[: settings.BOUNDING_LINES]), size)
    report(0.1)
    if method == "frobenius":
        rows, by_balls = best_ball(points, size, report)
        return rows, max(bound, by_balls) - projection_error(points)
    bound -= projection_error(points)
    rows = tight_rows(points, axes[0], size, rng)
    if method != "sdp" or size == len(points):
        return rows, bound
    scale = spread(points, rows)
    if scale > settings.LEAST_RELAXED_SIGMA:
        relaxation = relax(points, size, scale, settings.SDP_BOUND_TOLERANCE)
        rows = min(rounded(points, relaxation.gram, size), rows, key=lambda rows: spread(points, rows))
        bound = max(bound, relaxation.bound)
    return rows, bound


def tight_subset(
    X: ArrayLike | Instance,
    size: int,
    *,
    method: SubsetMethod = "fast",
    rng: Seed = 0,
    progress: bool = False,
) -> TightSubset:
    """Find `size` points of small σ, and prove a lower bound on the σ of any that many.

    The least σ is NP-hard to find, so the subset comes from a heuristic.

    Parameters
    ----------
    X : array-like of shape (n, d)
    size : int
        From 1 to n.
    method : {"fast", "sdp", "frobenius"}
        "fast" is a local search, in O(n·d² + n log n) time and about two copies of X. Optimal for d = 1.
        "sdp" also solves and rounds a semidefinite relaxation, which gives a much closer bound. It takes
        O(n³) time an iteration, and at most 400 points.
        "frobenius" tries each point as a centre, in O(n²·d) time, for at most 50,000 points.
    rng : int or Generator, default 0
    progress : bool, default False

    Returns
    -------
    TightSubset

    Examples
    --------
    >>> import fairk
    >>> fairk.tight_subset([[0, 0], [9, 9], [1, 0], [0, 1], [-7, 8]], 3).indices
    array([0, 2, 3])
    """
    X = read_euclidean(X)
    size, generator = checks.whole_number(size, "size"), checks.generator(rng)
    most = settings.MOST_SUBSET_POINTS[checks.one_of(method, "method", settings.MOST_SUBSET_POINTS)]
    if size > len(X):
        raise ValueError(f"size is {size:,}, but X has only {counted(len(X), 'row')}")
    if len(X) > most:
        raise ValueError(
            f'method="{method}" takes at most {most:,} points, and X has {len(X):,}; '
            'use method="fast", or pass a sample'
        )
    origin, unit = origin_and_unit(X)
    points = X - (origin if X.shape[1] > 1 else np.zeros(1))  # one column needs no shift, and so no rounding
    points /= unit
    with progress_bar(progress, "tight subset") as report:
        rows, bound = _search(points, size, method, generator, report)
    # Columns need no projection, so their bound survives where the allowance for rounding swamps the others.
    columns = (
        np.divide(column, unit, dtype=np.float64)
        for column in X.T[: settings.BOUNDING_LINES]
        if np.ptp(column)
    )
    found, bound = spread(X, rows), max(bound, _interval_bound(columns, size))
    return TightSubset(indices=rows, sigma=found, lower_bound=min(found, bound * unit))
