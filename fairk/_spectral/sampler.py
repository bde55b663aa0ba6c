"""Samples of the rows of X, and their projections on a few principal axes."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from fairk._spectral import settings
from fairk._spectral.linear import mean_of, origin_and_unit, principal_axes
from fairk._types import Array, Floats, Indices


class Projection(NamedTuple):
    """A map from d dimensions to a few. It has no axes if the points that it was fitted to are all equal."""

    center: Floats
    axes: Floats  # of shape (d, few)

    def apply(self, points: Floats) -> Floats:
        return (points - self.center) @ self.axes


def priorities(weights: Floats, rng: np.random.Generator) -> Floats:
    """A random key for each weight. Up to certainty, the chance of a key under t is t times its weight."""
    with np.errstate(over="ignore"):
        return rng.random(len(weights)) / weights


class Sampler:
    """Reads rows of X a sample at a time, so that X is never copied whole.

    Every point that its methods take or return is (x − `origin`) / `unit`, which keeps squares in range.
    """

    def __init__(self, X: Array, rng: np.random.Generator) -> None:
        self.X, self.rng = X, rng
        self.rows = np.arange(len(X))
        self.origin, self.unit = origin_and_unit(X)

    def choose(self, rows: Indices, size: int) -> Indices:
        """At most `size` of the rows, at random and ascending."""
        return rows if len(rows) <= size else np.sort(self.rng.choice(rows, size, replace=False))

    def read(self, rows: Indices) -> Floats:
        """The rows' points, as a new array."""
        points: Floats = np.subtract(self.X[rows], self.origin, order="C")
        points /= self.unit
        return points

    def draw(self, rows: Indices, size: int) -> Floats:
        """The points of at most `size` of the rows."""
        return self.read(self.choose(rows, size))

    def cluster_sample(self, rows: Indices) -> Floats:
        """Points to estimate a cluster's mean and spread from."""
        return self.draw(rows, settings.CLUSTER_SAMPLE)

    def projection(self, points: Floats, most_axes: int) -> Projection:
        """The points' leading principal axes, scaled to give a standard deviation of 1 along the first."""
        center = points[0] + mean_of(points - points[0])  # exact for equal points
        points = points - center
        count = min(most_axes, max(2, len(points) // settings.POINTS_PER_AXIS))
        axes = principal_axes(points, count)
        return Projection(
            center, axes * math.sqrt(len(points)) / np.linalg.norm(points @ axes[:, :1], axis=0)
        )
