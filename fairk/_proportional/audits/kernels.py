"""The searches on checked input. `distances` is each point's D, as C-contiguous float64."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fairk._core.audits import approvals, capture, discrepancy, factors, shortfall
from fairk._core.geometry.distances import Geometry
from fairk._core.runtime.control import Run
from fairk._input.data import Data
from fairk._proportional.audits import shards
from fairk._running import ClientRun
from fairk._types import Array, Floats, Indices

MOST_QUOTAS, MOST_CENTERS = shortfall.K_LIMIT, shortfall.CENTER_LIMIT
FEW_DIMENSIONS = 4  # up to which `audit` includes the discrepancy, and past which it tries groups' means


class Shortfall(NamedTuple):
    """A shortfall and its witness."""

    shortfall: int
    candidate: int
    radius: float
    received: int
    members: Indices


class Discrepancy(NamedTuple):
    """A discrepancy over 0, and its witness."""

    discrepancy: int
    candidate: int
    radius: float
    inside: int


def _real(k: int) -> float:
    return float(min(k, 2**1000))


def opened_by_capture(data: Data, k: int, distances: Floats | None, run: Run) -> Indices:
    """The candidates that Greedy Capture opens, given the distances to fixed centres if there are any."""
    return capture.greedy_capture(data.index(run), _real(k), distances, run)


def opened_by_approvals(data: Data, k: int, run: Run) -> Indices:
    """The candidates that expanding approvals opens, for a k of at most MOST_QUOTAS."""
    return approvals.expanding_approvals(data.index(run), k, run)


def largest_shortfall(data: Data, k: int, centers: Array, run: Run, *, floor: int = 0) -> Shortfall | None:
    """The shortfall if it is over `floor`, for up to MOST_CENTERS centres and a k of at most MOST_QUOTAS."""
    return _shortfall(data, k, centers, floor, False, 0, run)


def shortfall_over(
    data: Data, k: int, centers: Array, bound: int, run: Run, *, start: float = 0
) -> Shortfall | None:
    """None if the shortfall is at most `bound`. Otherwise a ball that is short by more, and by how much.

    The search stops at the first such ball, by radius and then by candidate, so no `workers` changes it.
    The radii run up from `start`, and then from 0.
    """
    return _shortfall(data, k, centers, bound, True, start, run)


def _shortfall(
    data: Data, k: int, centers: Array, floor: int, first_only: bool, start: float, run: Run
) -> Shortfall | None:
    sites, floor = data.sites(centers), min(floor, k)
    if isinstance(run, ClientRun):
        answer = shards.shortfall(data, sites, k, floor, first_only, start, run)
    else:
        answer = shortfall.shortfall(data.index(run), sites, k, floor, first_only, start, run)
    found, candidate, radius, received, is_member = answer
    return None if candidate < 0 else Shortfall(found, candidate, radius, received, np.flatnonzero(is_member))


def has_cheap_discrepancy(data: Data, k: int) -> bool:
    """Whether `audit` includes the discrepancy: in up to four dimensions, or for a matrix that allows it."""
    is_cheap = data.has_point_distances if data.is_matrix else data.layout.width <= FEW_DIMENSIONS
    return is_cheap and k <= MOST_QUOTAS


def largest_discrepancy(data: Data, k: int, centers: Array, run: Run) -> Discrepancy | None:
    """The discrepancy if it is over 0, for a k of at most MOST_QUOTAS. Needs distances between points."""
    sites = data.sites(centers)
    if isinstance(run, ClientRun):
        found = Discrepancy(*shards.discrepancy(data, sites, k, run))
    else:
        found = Discrepancy(*discrepancy.discrepancy(data.index(run), sites, k, run))
    return None if found.candidate < 0 else found


def jr_violation(data: Data, k: int, distances: Floats, run: Run) -> tuple[int, float] | None:
    """The candidate and radius of the smallest violation."""
    if isinstance(run, ClientRun):
        candidate, radius = shards.jr_violation(data, _real(k), distances, run)
    else:
        candidate, radius = capture.jr_violation(data.index(run), _real(k), distances, run)
    return None if candidate < 0 else (candidate, radius)


def core_factor(
    data: Data, k: int, distances: Floats, run: Run, *, floor: float = 1, first_only: bool = False
) -> tuple[float, int | None]:
    """The core factor and its lowest candidate if it is over `floor`, else (floor, None).

    With `first_only`, the first candidate met whose own factor is over the floor.
    """
    if isinstance(run, ClientRun):
        alpha, candidate = shards.core(data, _real(k), distances, floor, first_only, run)
    else:
        alpha, candidate = factors.core(data.index(run), _real(k), distances, floor, first_only, run)
    return alpha, None if candidate < 0 else candidate


def individual_factor(data: Data, k: int, distances: Floats, run: Run) -> tuple[float, int, float]:
    """The individual factor, its lowest point and that point's radius. Needs distances between points."""
    if isinstance(run, ClientRun):
        return shards.individual(data, _real(k), distances, run)
    return factors.individual(data.index(run), _real(k), distances, run)


def distances_to(data: Data, candidate: int, run: Run) -> Floats:
    row: Floats = data.table(data.centers_at(np.array([candidate])), run)[0]
    return row


def are_inside(data: Data, centers: Array, candidate: Array, radius: float) -> Array:
    """Which centres are within a radius of a candidate, given as a centre. Needs distances between points."""
    if data.is_matrix:
        distances: Floats = data.block(candidate, centers, Run())[0]
    else:
        sites = data.sites(np.vstack([candidate, centers]))
        between = Geometry(data.metric.kind, sites, sites, data.metric.radius)
        distances = between.table(sites[:1], Run())[0, 1:]
    return distances <= radius


def _weighted(data: Data, chosen: Array) -> Indices:
    return np.flatnonzero(chosen if data.given_weights is None else chosen & (data.given_weights > 0))


def core_members(data: Data, distances: Floats, there: Floats, alpha: float) -> Indices:
    """The points that gain at least `alpha` (over 1) at a candidate whose distances are `there`."""
    with np.errstate(all="ignore"):  # 0/0 and inf/inf are NaN, which compares as the gain of 0 would
        return _weighted(data, distances / there >= alpha)


def ball_members(data: Data, there: Floats, radius: float) -> Indices:
    return _weighted(data, there <= radius)


def jr_members(data: Data, distances: Floats, there: Floats, radius: float) -> Indices:
    return _weighted(data, (there <= radius) & (radius < distances))
