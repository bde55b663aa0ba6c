"""Who is served, from how far: the figures behind reports and `Clustering.table`."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fairk._results.wording import counted, number, percent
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

    def is_within(self, distance: float) -> Array:
        return self.is_reached & (self.distances <= distance)

    def covered(self, within: float) -> float:
        """The weight that is at most this far from its centre."""
        with np.errstate(over="ignore"):
            return float(self.weights[self.is_within(within)].sum())

    def covered_shares(self, within: float, groups: Indices, count: int) -> Floats:
        """The share of each group's weight that is `covered`; NaN if it has none. Group -1 is no group."""
        grouped = groups >= 0
        weights = np.ldexp(self.weights, -np.frexp(self.weights.max())[1])  # exact, and sums cannot overflow
        covered, total = (
            _sums(groups[rows], weights[rows], count) for rows in (grouped & self.is_within(within), grouped)
        )
        return covered / np.where(total > 0, total, np.nan)

    def covered_share(self, within: float) -> float:
        """The same of everyone together."""
        return float(self.covered_shares(within, np.zeros(len(self.labels), np.int64), 1)[0])

    @property
    def busiest(self) -> float:
        """The largest load."""
        return float(self.loads(self.weights).max(initial=0))

    def loads(self, weights: Floats) -> Floats:
        """Each centre's sum of these weights, over the points that reach it."""
        reached = self.is_reached
        return _sums(self.labels[reached], weights[reached], self.n_centers)

    def distance_figures(self, groups: Indices, count: int) -> dict[str, Floats]:
        """The weighted mean, 90th percentile and largest distance in each group; NaN if none is reached."""
        rows = np.flatnonzero(self.is_reached & (self.weights > 0))
        groups, distances, weights = groups[rows], self.distances[rows], self.weights[rows]
        heaviest = np.zeros(count)
        np.maximum.at(heaviest, groups, weights)
        weights = weights / heaviest[groups]  # so that their sums cannot overflow
        shares = weights / _sums(groups, weights, count)[groups]
        mean = np.where(heaviest > 0, _sums(groups, shares * distances, count), np.nan)
        order = distances.argsort()
        order = order[groups[order].argsort(kind="stable")]
        starts = groups[order].searchsorted(np.arange(count + 1)).tolist()
        distances, weights = distances[order], weights[order]
        p90, farthest = np.full((2, count), np.nan)
        for group, (start, stop) in enumerate(pairwise(starts)):
            if start < stop:
                running = weights[start:stop].cumsum()
                p90[group] = distances[start + running.searchsorted(NINE_TENTHS * running[-1])]
                farthest[group] = distances[stop - 1]
        return {"mean": mean, "p90": p90, "max": farthest}

    def overall(self) -> dict[str, float]:
        """The `distance_figures` of everyone together."""
        everyone = self.distance_figures(np.zeros(len(self.labels), np.int64), 1)
        return {name: float(figure[0]) for name, figure in everyone.items()}

    def by_center(self) -> dict[str, Floats]:
        """The numeric columns of the table with a row for each centre."""
        return {
            "weight": self.loads(self.weights),
            "share": self.loads(self.shares),
            **self.distance_figures(self.labels, self.n_centers),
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
            **self.distance_figures(groups, count),
            "unreached": _sums(groups, np.where(self.is_reached, 0, weights), count),
            "due": k * share,
            "centers": _sums(groups[reached], parts_of_loads, count),
        }


def service_lines(service: Service, unit: str, center_ids: Array | None) -> list[str]:
    """The figures to quote of an assignment: its distances, who is not reached, and the largest load."""
    lines, shares = [], service.shares
    lost = ~service.is_reached & (service.weights > 0)
    is_weighted = service.given_weights is not None
    everyone = service.overall()
    mean, p90, farthest = (number(figure) + unit for figure in everyone.values())
    is_anyone_reached = not np.isnan(everyone["max"])
    if is_anyone_reached:
        whose = " of those reached" if lost.any() else ""
        lines.append(f"Distance{whose}: mean {mean}, 90th percentile {p90}, farthest {farthest}.")
    if lost.any():
        weight = f", a weight of {number(service.unreached)}" if is_weighted else ""
        share = percent(shares[lost].sum())
        lines.append(f"{counted(int(lost.sum()), 'point')} cannot reach any centre{weight} ({share}).")
    if is_anyone_reached:
        load, load_shares = service.busiest, service.loads(shares)
        busiest = int(load_shares.argmax())
        named = None if center_ids is None else center_ids.tolist()[busiest]
        which = f"number {busiest}" if named is None else repr(named)
        served = f"a weight of {number(load)}" if is_weighted else counted(int(load), "point")
        lines.append(f"The busiest centre, {which}, serves {served} ({percent(load_shares[busiest])}).")
    return lines


def _sums(groups: Indices, values: Floats, count: int) -> Floats:
    return np.bincount(groups, values, count).astype(np.float64)
