"""A local search for subsets of small σ. A heuristic."""

from __future__ import annotations

import math

import numpy as np

from fairk._core.spectral.windows import tightest_window
from fairk._spectral.linear import blocks, centred, smallest, spectrum, spread, squared_norms
from fairk._types import Floats, Indices

SAMPLE = 2000
PROBES = 200
STARTS = 4
STEPS = 25
FINAL_STEPS = 8
MOST_AXES = 48
PLAIN = 0.05
SHARPNESS = 6  # σ² is smoothed to a power mean of the variances, with this power


def tightest_slab(line: Floats, size: int) -> Indices:
    """The rows of the `size` values of least σ."""
    ordered = np.sort(line)
    start = tightest_window(ordered, size)[0]
    window = ordered[start : start + size]
    chosen = (window[0] < line) & (line < window[-1])
    for end in (window[0], window[-1]):  # of the rows that tie at an end, the first
        chosen[np.flatnonzero(line == end)[: np.count_nonzero(window == end)]] = True
    return np.flatnonzero(chosen)


def strain(points: Floats, rows: Indices, sharpness: float = SHARPNESS) -> tuple[float, Floats]:
    """σ² of the rows, and what each point adds to it: its squared offset along their widest axes."""
    members, mean, unit = centred(points, rows)
    variances, axes = spectrum(members)
    widest = float(variances.max(initial=0))
    weights = (variances[:MOST_AXES] / widest) ** sharpness
    axes = axes[:, :MOST_AXES] * np.sqrt(weights / weights.sum())
    scores = np.empty(len(points))
    for block in blocks(*points.shape):
        offsets = points[block] - mean
        # A share of the plain distance keeps out far points that happen to project near the mean.
        scores[block] = squared_norms(offsets @ axes) + PLAIN / len(mean) * squared_norms(offsets)
    return widest * unit**2, scores


def concentrate(points: Floats, rows: Indices, size: int, steps: int = STEPS) -> tuple[float, Indices]:
    """(σ², rows) of the tightest `size` points met on the way from `rows`, which may be any number."""
    scores = strain(points, rows, 0)[1]
    best = (math.inf, rows)
    if len(rows) != size:
        rows = smallest(scores, size)
    for step in range(steps):
        variance, fresh = strain(points, rows)
        best = min(best, (variance, rows), key=lambda found: found[0])
        if variance == 0 or size == len(points):
            break
        # Squeezing one axis widens another, so scores are averaged over the steps.
        scores += (fresh - scores) * 2 / (step + 4)
        rows = smallest(scores, size)
    return best


def tight_rows(points: Floats, axis: Floats, size: int, rng: np.random.Generator) -> Indices:
    """`size` rows of small σ, from tight balls round sampled points and the tightest slab on `axis`."""
    n = len(points)
    slab = tightest_slab(points @ axis, size)
    if points.shape[1] == 1:
        return slab
    sample = np.sort(rng.choice(n, SAMPLE, replace=False)) if n > SAMPLE else np.arange(n)
    few, share = points[sample], max(min(size, 3), size * len(sample) // n)
    distances = (squared_norms(few - few[probe]) for probe in rng.permutation(len(few))[:PROBES])
    balls = sorted(((row[ball := smallest(row, share)].sum(), ball) for row in distances), key=lambda b: b[0])
    # Beside the smallest balls, a few others: a wide flat cluster may beat a small round one.
    starts = [ball for _, ball in balls[:STARTS] + balls[STARTS :: PROBES // STARTS]]
    rows = min((concentrate(few, ball, share) for ball in starts), key=lambda found: found[0])[1]
    if n > SAMPLE:
        rows = concentrate(points, sample[rows], size, FINAL_STEPS)[1]
    return min(rows, slab, key=lambda rows: spread(points, rows))
