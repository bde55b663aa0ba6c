"""A local search for subsets of small σ. A heuristic."""

from __future__ import annotations

import math

import numpy as np

from fairk._core.spectral.projections import tightest_interval
from fairk._spectral import settings
from fairk._spectral.linear import blocks, centered, smallest, spectrum, spread, squared_norms
from fairk._types import Floats, Indices


def tightest_on_line(line: Floats, size: int) -> Indices:
    """The positions of the `size` values of least σ. Of values that tie at an end, the first are taken."""
    ordered = np.sort(line)
    start = tightest_interval(ordered, size)[0]
    interval = ordered[start : start + size]
    chosen = (interval[0] < line) & (line < interval[-1])
    for end in (interval[0], interval[-1]):
        chosen[np.flatnonzero(line == end)[: np.count_nonzero(interval == end)]] = True
    return np.flatnonzero(chosen)


def variance_and_scores(points: Floats, rows: Indices, power: float) -> tuple[float, Floats]:
    """σ² of `points[rows]`, and for every point a score of how much it would add to that.

    The score is the squared offset from the rows' mean along their principal axes, each weighted by its
    variance to the `power`. With 0 all axes count alike, and with a high power only the widest.
    """
    members, mean, unit = centered(points, rows)
    variances, axes = spectrum(members)
    return float(variances.max(initial=0)) * unit**2, scores_along(points, mean, variances, axes, power)


def scores_along(points: Floats, mean: Floats, variances: Floats, axes: Floats, power: float) -> Floats:
    """The scores of `variance_and_scores`, against a set with this mean and `spectrum`."""
    weights = (variances[: settings.SCORED_AXES] / variances[:1]) ** power
    axes = axes[:, : settings.SCORED_AXES] * np.sqrt(weights / weights.sum())
    # A share of the plain distance keeps out far points that happen to project near the mean.
    plain_share = settings.EUCLIDEAN_SHARE / len(mean)
    scores = np.empty(len(points))
    for block in blocks(*points.shape):
        offsets = points[block] - mean
        scores[block] = squared_norms(offsets @ axes) + plain_share * squared_norms(offsets)
    return scores


def tighten(
    points: Floats, rows: Indices, size: int, steps: int = settings.SUBSET_STEPS
) -> tuple[float, Indices]:
    """From any number of `rows`, move again and again to the `size` points that score lowest against them.

    Returns σ² and the rows of the tightest such subset that was met.
    """
    scores = variance_and_scores(points, rows, 0)[1]
    best_variance, best_rows = math.inf, rows
    if len(rows) != size:
        rows = smallest(scores, size)
    for step in range(steps):
        variance, latest = variance_and_scores(points, rows, settings.SUBSET_POWER)
        if variance < best_variance:
            best_variance, best_rows = variance, rows
        if variance == 0 or size == len(points):
            break
        # Narrowing one axis widens another, so scores are averaged over the steps.
        scores += (latest - scores) * 2 / (step + 4)
        previous, rows = rows, smallest(scores, size)
        if np.array_equal(rows, previous) and np.array_equal(rows, smallest(latest, size)):
            break  # every average of the two would choose these rows too
    return best_variance, best_rows


def best_tightened(points: Floats, starts: list[Indices], size: int) -> Indices:
    """The rows of the tightest subset that `tighten` reaches from any of the starts."""
    return min((tighten(points, rows, size) for rows in starts), key=lambda found: found[0])[1]


def _starting_balls(points: Floats, size: int, rng: np.random.Generator) -> list[Indices]:
    """The `size` nearest neighbours of some random points: the smallest such balls, and a few others.

    The others are there because a wide flat cluster may beat a small round one.
    """
    balls = []
    for center in rng.permutation(len(points))[: settings.SUBSET_BALLS]:
        squares = squared_norms(points - points[center])
        ball = smallest(squares, size)
        balls.append((squares[ball].sum(), ball))
    ranked = [ball for _, ball in sorted(balls, key=lambda pair: pair[0])]
    count = settings.SUBSET_STARTS
    return ranked[:count] + ranked[count :: settings.SUBSET_BALLS // count]


def tight_rows(points: Floats, axis: Floats, size: int, rng: np.random.Generator) -> Indices:
    """`size` rows of small σ: the better of a local search and the rows that are tightest along `axis`."""
    n = len(points)
    along_axis = tightest_on_line(points @ axis, size)
    if points.shape[1] == 1:
        return along_axis
    sampled = n > settings.SUBSET_SAMPLE
    sample = np.sort(rng.choice(n, settings.SUBSET_SAMPLE, replace=False)) if sampled else np.arange(n)
    few, share = points[sample], max(min(size, 3), size * len(sample) // n)
    rows = best_tightened(few, _starting_balls(few, share, rng), share)
    if sampled:
        rows = tighten(points, sample[rows], size, settings.SUBSET_FINAL_STEPS)[1]
    return min(rows, along_axis, key=lambda rows: spread(points, rows))
