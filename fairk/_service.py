"""Who is served, from how far: the figures behind reports and `Clustering.table`."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fairk._types import Array, Floats, Indices

NINE_TENTHS = 0.9 * (1 - 1e-12)  # so that rounding in the sum of the weights does not move the percentile


class Service(NamedTuple):
    """Points as they are assigned. A point is reached if its distance is finite."""

    labels: Indices
    distances: Floats
    given_weights: Floats | None
    n_centers: int

    @property
    def weights(self) -> Floats:
        return np.ones(len(self.labels)) if self.given_weights is None else self.given_weights

    @property
    def shares(self) -> Floats:
        """Each point's share of the weight. Their sums cannot overflow, as those of the weights can."""
        scaled = self.weights / self.weights.max()
        return np.asarray(scaled / scaled.sum())

    @property
    def is_reached(self) -> Array:
        return self.distances < np.inf

    @property
    def unreached(self) -> float:
        with np.errstate(over="ignore"):
            return float(self.weights[~self.is_reached].sum())

    @property
    def busiest(self) -> float:
        """The largest load."""
        return float(self.loads(self.weights).max(initial=0))

    def loads(self, weights: Floats) -> Floats:
        """Each centre's sum of these weights, over the points that reach it."""
        reached = self.is_reached
        return _sums(self.labels[reached], weights[reached], self.n_centers)

    def journeys(self, groups: Indices, count: int) -> dict[str, Floats]:
        """The weighted mean, 90th percentile and largest distance in each group; NaN if none is reached."""
        weights = self.weights
        rows = np.flatnonzero(self.is_reached & (weights > 0))
        rows = rows[np.lexsort((self.distances[rows], groups[rows]))]
        starts = np.searchsorted(groups[rows], np.arange(count + 1))
        mean, p90, farthest = np.full((3, count), np.nan)
        for group in np.flatnonzero(np.diff(starts)):
            members = rows[starts[group] : starts[group + 1]]
            distances, scaled = self.distances[members], weights[members] / weights[members].max()
            running = scaled.cumsum()
            mean[group] = (scaled / running[-1] * distances).sum()
            p90[group] = distances[running.searchsorted(NINE_TENTHS * running[-1])]
            farthest[group] = distances[-1]
        return {"mean": mean, "p90": p90, "max": farthest}

    def overall(self) -> dict[str, float]:
        """The `journeys` of everyone together."""
        everyone = self.journeys(np.zeros(len(self.labels), np.int64), 1)
        return {name: float(figure[0]) for name, figure in everyone.items()}

    def by_center(self) -> dict[str, Floats]:
        """The numeric columns of the table with a row for each centre."""
        return {
            "weight": self.loads(self.weights),
            "share": self.loads(self.shares),
            **self.journeys(self.labels, self.n_centers),
        }

    def by_group(self, groups: Indices, count: int, k: int) -> dict[str, Floats]:
        """The same with a row for each group. A point of no weight may be in none, as -1."""
        weights, shares = self.weights, self.shares
        groups, reached = np.maximum(groups, 0), self.is_reached & (shares > 0)
        share = _sums(groups, shares, count)
        parts_of_loads = shares[reached] / self.loads(shares)[self.labels[reached]]
        return {
            "weight": _sums(groups, weights, count),
            "share": share,
            **self.journeys(groups, count),
            "unreached": _sums(groups, np.where(self.is_reached, 0, weights), count),
            "due": k * share,
            "centers": _sums(groups[reached], parts_of_loads, count),
        }


def _sums(groups: Indices, values: Floats, count: int) -> Floats:
    return np.bincount(groups, values, count).astype(np.float64)
