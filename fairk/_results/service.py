"""Who is served, from how far: the figures behind reports and `Clustering.table`."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fairk._input.labels import Members
from fairk._results.notebook import MOST_ROWS, Table
from fairk._results.wording import counted, noun_for, number, percent, so_many
from fairk._types import Array, Floats, Indices

NINE_TENTHS = 0.9 * (1 - 1e-12)  # so that rounding in the sum of the weights does not move the percentile


class Service(NamedTuple):
    """Points as they are assigned. A point is reached if its distance is finite."""

    labels: Indices
    distances: Floats
    given_weights: Floats | None
    n_centers: int

    def of(self, members: Members) -> Service:
        """The same assignment, with each of these members as a point."""
        return Service(
            self.labels[members.rows], self.distances[members.rows], members.weights, self.n_centers
        )

    @property
    def noun(self) -> str:
        return noun_for(self.given_weights)

    def so_many(self, weight: float) -> str:
        return so_many(weight, self.noun)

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
        """The same with a row for each group."""
        weights, shares = self.weights, self.shares
        reached = self.is_reached & (shares > 0)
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


def service_lines(
    service: Service, unit: str, center_ids: Array | None, has_bounds: bool = False
) -> list[str]:
    """The figures to quote of an assignment: its distances, who is not reached, and the largest load.

    If it `has_bounds`, those who have no centre may be within reach of one that has no room for them.
    """
    lines, shares = [], service.shares
    lost = ~service.is_reached & (service.weights > 0)
    everyone = service.overall()
    mean, p90, farthest = (number(figure) + unit for figure in everyone.values())
    is_anyone_reached = not np.isnan(everyone["max"])
    if is_anyone_reached:
        whose = f", for those who {'have' if has_bounds else 'reach'} one" if lost.any() else ""
        lines.append(
            f"Distance to a centre{whose}: {mean} on average, at most {p90} for nine in ten, and {farthest} "
            "at the farthest."
        )
    if lost.any():
        where = "" if service.given_weights is None else f", at {counted(int(lost.sum()), 'point')},"
        share = percent(shares[lost].sum())
        fate = "got no place" if has_bounds else "cannot reach any centre"
        lines.append(f"{service.so_many(service.unreached).capitalize()} ({share}){where} {fate}.")
    if is_anyone_reached:
        load_shares = service.loads(shares)
        busiest = int(load_shares.argmax())
        named = None if center_ids is None else center_ids.tolist()[busiest]
        which = f"number {busiest}" if named is None else repr(named)
        served = service.so_many(service.busiest)
        lines.append(f"The busiest centre, {which}, serves {served} ({percent(load_shares[busiest])}).")
    return lines


def service_table(service: Service, unit: str, center_ids: Array | None, pinned: int = 0) -> Table:
    """The busiest centres, for a notebook. The first `pinned` are fixed."""
    columns, count = service.by_center(), service.n_centers
    ids = [None] * count if center_ids is None else center_ids.tolist()
    rows = []
    for center in np.argsort(-columns["share"], kind="stable")[:MOST_ROWS].tolist():
        name = f"number {center}" if ids[center] is None else str(ids[center])
        name += " (new)" if 0 < pinned <= center else ""
        distances = [columns[each][center] for each in ("mean", "max")]
        lengths = ["" if np.isnan(each) else number(each) + unit for each in distances]
        rows.append([name, number(columns["weight"][center]), percent(columns["share"][center]), *lengths])
    header = ["centre", service.noun, "share", "average distance", "farthest"]
    return Table(header, rows, count, "These are the busiest centres.")


def _sums(groups: Indices, values: Floats, count: int) -> Floats:
    return np.bincount(groups, values, count).astype(np.float64)
