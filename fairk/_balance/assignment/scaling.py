"""Keeping a few huge distances from swamping the rest.

The solvers work on float32 costs and to relative tolerances, so they see only costs within a few orders of
magnitude of the total. A point's *regret* is what it pays beyond what its nearest centre would cost. Working
in regrets removes a row that is huge throughout. Where the bounds force some points to pay huge regrets, the
assignment is solved again with those held, so that the small ones come into view.

Regrets are kept as lengths here (for squared costs, as their square roots), so that none overflows.
A point's length stands for all its people.
"""

from __future__ import annotations

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.distances import Distances
from fairk._balance.bounds.people import People
from fairk._objectives.objective import Objective
from fairk._types import Floats, Indices


def regret_lengths(distances: Floats, nearest: Floats, objective: Objective) -> Floats:
    """The regrets of points that are at `distances` and could be at `nearest`, as lengths."""
    excess = distances - nearest
    excess[excess <= settings.TIE * nearest] = 0
    if objective.squared:
        excess = np.sqrt(excess) * np.sqrt(distances / 2 + nearest / 2) * np.sqrt(2)
    return excess


def weighted(lengths: Floats, people: People, objective: Objective) -> Floats:
    """The lengths at which one person would pay what all of each point's do. Points are on the last axis."""
    if people.masses is None or not objective.is_sum:
        return lengths
    with np.errstate(over="ignore"):
        scaled = np.minimum(lengths * people.masses ** (1 / objective.power), settings.LONGEST)
    return np.where(lengths < np.inf, scaled, np.inf)


def paid_regrets(distances: Distances, people: People, labels: Indices, objective: Objective) -> Floats:
    """Each point's regret under these labels, as a length."""
    return weighted(
        regret_lengths(distances.assigned(labels), distances.nearest, objective), people, objective
    )


def total_length(lengths: Floats, objective: Objective) -> float:
    """The one length that costs as much as these together."""
    longest = float(lengths.max(initial=0))
    if longest == 0:
        return 0.0
    total = objective.total(lengths / longest)
    return min(longest * float(np.sqrt(total) if objective.squared else total), settings.LONGEST)


def typical_distance(distances: Distances) -> float:
    """A unit for the distances that scales with them, so that no result depends on the user's units."""
    some = distances.of_some_points()
    second = some.min(axis=0, where=some > some.min(axis=0), initial=np.inf)
    return typical_positive(second) or distances.largest_under(np.inf) or 1.0


def typical_positive(values: Floats) -> float:
    """About the median of the positive, finite values, or 0 if a sample holds none."""
    some = values[:: 1 + len(values) // settings.MEDIAN_SAMPLE]
    some = np.sort(some[(some > 0) & (some < np.inf)])
    return float(some[len(some) // 2]) if len(some) else 0.0


def fitting_unit(unit: float, regrets: Floats, objective: Objective) -> float:
    """`unit` if the solvers can resolve these regrets in it, and otherwise their total length."""
    total, span = total_length(regrets, objective), settings.WIDEST_SPAN ** (1 / objective.power)
    return unit if total == 0 or unit / span < total < unit * span * len(regrets) else total


def least_swamping(regrets: Floats, typical: float, objective: Objective) -> float | None:
    """The highest regret that far outweighs all the smaller ones together, if there is one.

    The smallest of all is weighed against `typical`, a distance that points commonly pay.
    """
    ordered = np.sort(regrets[regrets > 0])
    with np.errstate(over="ignore"):
        below = np.append(typical or np.inf, _adding(objective).accumulate(ordered))[:-1]
    swamping = ordered[ordered / settings.SWAMPING ** (1 / objective.power) > below]
    return float(swamping[-1]) if len(swamping) else None


def with_huge_held(
    distances: Distances, people: People, labels: Indices, huge: float, objective: Objective, radius: float
) -> Distances:
    """Distances in which small costs decide, for labels that pay some regrets of `huge` or more.

    Each huge entry that is paid now, and any other that is no larger than all of those, gets one flat price:
    more than the small regrets now paid. Those left are forbidden. So whatever is cheaper here than `labels`
    is truly cheaper: it pays no more huge entries, and swaps one only for one that is no larger. Pairs over
    `radius` are forbidden too.
    """
    nearest, paid = distances.nearest, paid_regrets(distances, people, labels, objective)
    held, scales = paid >= huge, weighted(np.ones(len(paid)), people, objective)
    # Ordinary rows get their nearest distance back, so that equal huge entries are equal again.
    least = weighted(nearest, people, objective)
    base = np.minimum(
        least, min(settings.BASELINE_CAP * typical_positive(least), huge / settings.BASELINE_ROOM)
    )
    longest = _adding(objective)(paid, base)[held].min() * (1 + settings.TIE)
    flat_price = settings.HELD_PRICE * total_length(np.append(paid[~held], base.max()), objective)

    def holding(centers: Indices, block: Floats) -> Floats:
        lengths = _adding(objective)(
            weighted(regret_lengths(block, nearest, objective), people, objective), base
        )
        allowed = ((lengths <= longest) | (centers[:, None] == labels)) & (block <= radius)
        return np.where(allowed, np.minimum(lengths, flat_price) / scales, np.inf)

    return distances.mapped(holding)


def _adding(objective: Objective) -> np.ufunc:
    """Adds two lengths' costs, and gives the sum as a length."""
    return np.hypot if objective.squared else np.add
