"""The definitions, plain and slow, on a full n × m matrix of distances."""

import math
import sys

import numpy as np
from scipy.spatial.distance import cdist

import fairk
from fairk._core.runtime.control import Run


def is_large(weight, weights, k):
    return k * weight >= weights.sum() * (1 - 1e-12)


def gains(now, there):
    with np.errstate(all="ignore"):
        return np.where((now == 0) | (there == np.inf), 0, np.where(there == 0, np.inf, now / there))


def least_large(values, weights, k):
    """The least v such that the points with a value of at most v are large."""
    order = np.argsort(values)
    return values[order][is_large(np.cumsum(weights[order]), weights, k).argmax()]


def core(matrix, now, weights, k):
    """(alpha, candidate, members)"""
    factors = [-least_large(-gains(now, column), weights, k) for column in matrix.T]
    alpha, candidate = max(factors), int(np.argmax(factors))
    if alpha <= 1:
        return 1, None, []
    return alpha, candidate, list(np.flatnonzero((gains(now, matrix[:, candidate]) >= alpha) & (weights > 0)))


def weight_up_to(values, weights, radii):
    order = np.argsort(values)
    return np.append(0, np.cumsum(weights[order]))[np.searchsorted(values[order], radii, side="right")]


def first_violation(column, now, weights, k):
    """The least r at which {i : d(i, y) <= r < D[i]} is large. Only a point's arrival can make it so."""
    nearer = column < now
    radii = np.sort(column[nearer])
    arrived = weight_up_to(column[nearer], weights[nearer], radii)
    captured = weight_up_to(now[nearer], weights[nearer], radii)
    return radii[is_large(arrived - captured, weights, k)].min(initial=np.inf)


def jr(matrix, now, weights, k):
    """(candidate, radius, members)"""
    radii = [first_violation(column, now, weights, k) for column in matrix.T]
    radius, candidate = min(radii), int(np.argmin(radii))
    if radius == np.inf:
        return None, None, []
    return (
        candidate,
        radius,
        list(np.flatnonzero((matrix[:, candidate] <= radius) & (radius < now) & (weights > 0))),
    )


def individual(between, now, weights, k):
    """(alpha, point, radius), from the distances between points."""
    radii = np.array([least_large(column, weights, k) for column in between.T])
    ratios = np.where(weights > 0, gains(now, radii), -1)
    return ratios.max(), int(ratios.argmax()), radii[ratios.argmax()]


def discrepancy(matrix, from_centers, weights, k):
    """(discrepancy, due, inside, candidate, radius, members), given the c × m distances from the centres."""
    balls = []
    for candidate, (column, centers) in enumerate(zip(matrix.T, from_centers.T, strict=True)):
        radii = np.unique(np.append(0, column[column < np.inf]))
        due = np.floor(k * weight_up_to(column, weights, radii) / (weights.sum() * (1 - 1e-12)))
        inside = (centers[:, None] <= radii).sum(axis=0)
        best = np.argmax(due - inside)
        balls.append((inside[best] - due[best], radii[best], candidate, due[best], inside[best]))
    _, radius, candidate, due, inside = min(balls)
    if due <= inside:
        return 0, None, None, None, None, []
    members = np.flatnonzero((matrix[:, candidate] <= radius) & (weights > 0))
    return due - inside, due, inside, candidate, radius, list(members)


def greedy_capture(matrix, now, weights, k):
    opened = []
    while (candidate := jr(matrix, now, weights, k)[0]) is not None:
        opened.append(candidate)
        now = np.minimum(now, matrix[:, candidate])
    return opened


def distances(A, B, metric):
    if metric in ("euclidean", "manhattan", "chebyshev"):
        return lengths(A, B, metric)
    U, V = np.split(merged(unit_vectors(np.vstack([A, B]), metric)), [len(A)])
    arcs = 2 * ATAN2(lengths(U, V), lengths(U, -V)).astype(float)
    radius = 6371.0088 if metric == "great_circle" else 1
    if sys.platform != "win32" or not arcs.size:
        return arcs * radius
    # MinGW's sines and arctangents differ from Python's in the last bit. Check the kernels', and use them.
    theirs = fairk.Instance(A, metric=metric, candidates=B)._data.table(np.asarray(B, float), Run()).T
    np.testing.assert_allclose(theirs / radius, arcs, rtol=0, atol=1e-15)
    return theirs


def lengths(A, B, metric="euclidean"):
    """A plain sum, feature by feature. SciPy's cdist will not do: on Arm it fuses multiplies and adds."""
    total = np.zeros((len(A), len(B)))
    combine = np.maximum if metric == "chebyshev" else np.add
    term = np.square if metric in ("euclidean", "sqeuclidean") else np.abs
    for a, b in zip(np.asarray(A, float).T.copy(), np.asarray(B, float).T.copy(), strict=True):
        step = np.subtract.outer(a, b)
        combine(total, term(step, out=step), out=total)
    return np.sqrt(total) if metric == "euclidean" else total


ATAN2 = np.frompyfunc(math.atan2, 2, 1)  # NumPy's own may differ from the C library's in the last bit


def merged(vectors):
    """Each unit vector that is within 1e-14 of an earlier place becomes that place."""
    near = cdist(vectors, vectors) < 1e-14
    place = np.arange(len(vectors))
    for row in np.flatnonzero(near.sum(axis=1) > 1):
        place[row] = (near[row] & (place == np.arange(len(vectors)))).argmax()
    return vectors[place]


def unit_vectors(rows, metric):
    rows = np.ascontiguousarray(rows, dtype=float)
    if metric == "angular":
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)
    latitude, longitude = (np.radians(rows) if metric == "great_circle" else rows).T
    ring = np.cos(latitude)
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])
