"""The tightest ball of points, and the lower bound on σ that it proves."""

from __future__ import annotations

import math

import numpy as np

from fairk._core.runtime.control import Run
from fairk._input.data import Data
from fairk._running import Report, ignore
from fairk._spectral import settings
from fairk._spectral.linear import blocks, smallest
from fairk._types import Floats, Indices


def best_ball(points: Floats, size: int, report: Report = ignore) -> tuple[Indices, float]:
    """The "frobenius" method: the rows of the best ball of `size` points, and a lower bound on any σ.

    Each point is tried as the centre, and the best has the least sum of squared distances.
    """
    n, d = points.shape
    data, sums = Data.euclidean(points), np.empty(n)
    for block in blocks(n, n):
        squares = np.square(data.table(points[block], Run()))
        nearest = np.partition(squares, size - 1, axis=1)[:, :size]
        sums[block] = np.sort(nearest, axis=1).sum(axis=1)  # sorted, to round alike on every processor
        report(block.start / n)
    # Some member is at most twice as costly a centre as the mean, and σ² is at least the average variance.
    bound = math.sqrt(sums.min() / (2 * size * min(d, size - 1))) * (1 - settings.BALL_BOUND_TOLERANCE)
    return smallest(data.table(points[[sums.argmin()]], Run())[0], size), bound
