"""Centring, principal axes and σ, on points that are already checked."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import reduce

import numpy as np

from fairk._results.wording import counted
from fairk._spectral import settings
from fairk._types import Array, Floats, Indices

GOLDEN_RATIO = (1 + 5**0.5) / 2  # its multiples spread evenly modulo 1


def blocks(n: int, d: int) -> Iterator[slice]:
    """Slices of n rows of width d, each small enough to copy freely, and to leave time for Ctrl-C."""
    step = max(64, settings.BLOCK_ENTRIES // d)
    return (slice(start, start + step) for start in range(0, n, step))


def unit_of(X: Array) -> float:
    """A power of two near the largest magnitude. Dividing by it is exact, and keeps squares in range."""
    return 2.0 ** math.frexp(max(float(X.max()), -float(X.min())))[1]


def _few_rows(X: Array) -> Array:
    return X[:: 1 + len(X) // settings.MEDIAN_ROWS]


def middle_of(X: Array) -> Floats:
    """The median of each column, in a few of the rows. No outlier moves it."""
    few = np.sort(_few_rows(X).astype(np.float64), axis=0)
    middle: Floats = (few[(len(few) - 1) // 2] + few[len(few) // 2]) / 2
    return middle


def origin_and_unit(X: Array, rows: Indices | None = None) -> tuple[Floats, float]:
    """An origin among the rows, and a power of two to divide by so that squared distances stay in range.

    The origin is a median: about the mean, one far row would round away the differences between the others.
    Raises ValueError if no one unit serves both the farthest row and the typical ones. If X is
    part of the user's table, `rows` are their numbers there.
    """
    origin = middle_of(X)
    farthest = max(float(np.abs(X[block] - origin).max()) for block in blocks(*X.shape))
    offsets = np.abs(_few_rows(X) - origin).max(axis=1)
    typical = float(np.quantile(offsets[offsets > 0], 0.75, method="lower")) if offsets.any() else farthest
    if farthest > settings.WIDEST_RANGE * typical:
        far = np.flatnonzero(np.abs(X - origin).max(axis=1) > settings.WIDEST_RANGE * typical)
        far = far if rows is None else rows[far]
        raise ValueError(
            f"X has {counted(len(far), 'row')} over {settings.WIDEST_RANGE:g} times as far out as the "
            f"typical one, first at row {far[0]}, so the distances between the others underflow; "
            "drop such rows"
        )
    # Halfway between the two scales, the squares of both are far from overflow and underflow.
    halfway = math.sqrt(farthest) * math.sqrt(typical) * math.sqrt(settings.PLAIN_RANGE)
    return origin, unit_of(np.array([min(farthest, halfway)]))


def smallest(scores: Floats, size: int) -> Indices:
    """The positions of the `size` least scores, ascending. Ties go to the lowest position.

    `np.argpartition` would break ties differently on different processors.
    """
    limit = np.partition(scores, size - 1)[size - 1]
    chosen = scores < limit
    chosen[np.flatnonzero(scores == limit)[: size - np.count_nonzero(chosen)]] = True
    return np.flatnonzero(chosen)


def centered(X: Array, rows: Indices | None = None) -> tuple[Floats, Floats, float]:
    """(A new array of (x − mean) / unit for the rows or all of X, the mean, the unit: a power of two)."""
    points = np.empty((len(X if rows is None else rows), X.shape[1]))
    origin = X[0 if rows is None else rows[0]].astype(np.float64)  # so that equal values give exact zeros
    for block in blocks(*points.shape):
        np.subtract(X[block if rows is None else rows[block]], origin, out=points[block])
    unit = unit_of(points)
    points /= unit
    shift = mean_of(points)
    points -= shift
    return points, origin + shift * unit, unit


def squared_norms(points: Floats) -> Floats:
    squares: Floats = np.einsum("ij,ij->i", points, points)
    return squares


def mean_of(points: Floats) -> Floats:
    """The mean row. On narrow tables, a product is several times quicker than `np.mean`."""
    return np.ones(len(points)) @ points / len(points)


def median_of(values: Floats) -> float:
    """The upper median, at a fraction of the cost of `np.median`."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def _smaller_gram(points: Floats) -> Floats:
    """The products of the columns with each other, or of the rows if they are fewer."""
    tall = points if len(points) >= points.shape[1] else points.T
    return reduce(np.add, (tall[block].T @ tall[block] for block in blocks(*tall.shape)))


def spectrum(points: Floats) -> tuple[Floats, Floats]:
    """The variances of centred points, largest first, and their axes as columns.

    Negligible ones are left out, and past DENSE_LIMIT rows and columns all but the leading few.
    """
    n, d = points.shape
    if min(n, d) > settings.DENSE_LIMIT:
        return _leading_spectrum(points)
    values, vectors = np.linalg.eigh(_smaller_gram(points))
    real = np.flatnonzero(values > settings.NEGLIGIBLE_VARIANCE * values[-1])[::-1]
    axes = vectors[:, real]
    if n < d:
        axes = points.T @ axes
        axes /= np.linalg.norm(axes, axis=0)
    return values[real] / n, axes


def _scatters(clusters: list[Floats]) -> Floats:
    """The scatter matrices of narrow, centred clusters, stacked so that one call decomposes them all."""
    return np.array([points.T @ points for points in clusters])


def spectra(clusters: list[Floats]) -> list[tuple[Floats, Floats]]:
    """The `spectrum` of each of some centred clusters, whose squares must be in range."""
    if clusters[0].shape[1] > settings.STACKED_FEATURES:
        return [spectrum(points) for points in clusters]
    values, vectors = np.linalg.eigh(_scatters(clusters))
    ranks = np.count_nonzero(values > settings.NEGLIGIBLE_VARIANCE * values[:, -1:], axis=1).tolist()
    values, vectors = values[:, ::-1], vectors[:, :, ::-1]
    return [(values[j, :rank] / len(clusters[j]), vectors[j, :, :rank]) for j, rank in enumerate(ranks)]


def _squared_spectral_norm(points: Floats) -> float:
    if min(points.shape) > settings.DENSE_LIMIT:
        return float(len(points) * _leading_spectrum(points)[0].max(initial=0))
    return float(np.linalg.eigvalsh(_smaller_gram(points))[-1])


def squared_spectral_norms(clusters: list[Floats]) -> Floats:
    """|C|·σ(C)² for each of some centred clusters, whose squares must be in range."""
    if clusters[0].shape[1] > settings.STACKED_FEATURES:
        return np.array([_squared_spectral_norm(points) for points in clusters])
    return np.linalg.eigvalsh(_scatters(clusters))[:, -1].astype(np.float64)


def _leading_spectrum(points: Floats) -> tuple[Floats, Floats]:
    """`spectrum` for the leading few axes, by Lanczos iteration."""
    from scipy.sparse.linalg import LinearOperator, eigsh

    n, d = points.shape
    if not points.any():
        return np.empty(0), np.empty((d, 0))
    scatter = LinearOperator((d, d), matvec=lambda vector: points @ vector @ points, dtype=np.float64)
    values, vectors = eigsh(
        scatter,
        settings.SPARE_AXES,
        v0=np.random.default_rng(0).normal(size=d),
        tol=settings.LANCZOS_TOLERANCE,
    )
    real = np.flatnonzero(values > settings.NEGLIGIBLE_VARIANCE * values[-1])[::-1]
    return values[real] / n, vectors[:, real]


def spread(X: Array, rows: Indices | None = None) -> float:
    """σ of the rows, or of all of X."""
    points, _, unit = centered(X, rows)
    return unit * math.sqrt(spectrum(points)[0].max(initial=0))


def principal_axes(points: Floats, count: int) -> Floats:
    """Up to `count` leading axes of centred points, as orthonormal columns. Approximate on large tables."""
    width = count + settings.SPARE_AXES
    if min(points.shape) <= settings.ITERATE_PAST * width:
        return spectrum(points)[1][:, :count]
    basis = points[smallest(-squared_norms(points), width)].T  # a start that turns with the points
    for _ in range(settings.POWER_STEPS):
        basis = points.T @ (points @ basis)
        basis = np.linalg.qr(basis)[0]
    return basis @ spectrum(points @ basis)[1][:, :count]


def projection_error(points: Floats) -> float:
    """A bound on how far rounding moves a point that is centred and then projected on a unit vector."""
    return float(4 * (points.shape[1] + 4) * settings.EPSILON * math.sqrt(squared_norms(points).max()))
