"""Keeping a few huge distances from swamping the rest.

The solvers work on float32 costs and to relative tolerances, so they see only costs within a few orders of
magnitude of the total. A point's *regret* is what it pays beyond what its nearest centre would cost. Working
in regrets removes a row that is huge throughout. Where the bounds force some points to pay huge regrets, the
assignment is solved again with those held, so that the small ones come into view.

Regrets are kept as lengths here (for squared costs, as their square roots), so that none overflows.
"""

from __future__ import annotations

import numpy as np

from fairk._balance import settings
from fairk._objectives import Objective
from fairk._types import Floats, Indices


def regret_lengths(distances: Floats, nearest: Floats, objective: Objective) -> Floats:
    """The regrets of points that are at `distances` and could be at `nearest`, as lengths."""
    excess = distances - nearest
    excess[excess <= settings.TIE * nearest] = 0
    if objective.squared:
        excess = np.sqrt(excess) * np.sqrt(distances / 2 + nearest / 2) * np.sqrt(2)
    return excess


def paid_regrets(distances: Floats, labels: Indices, objective: Objective) -> Floats:
    """Each point's regret under these labels, as a length. `distances` has shape (k, n)."""
    return regret_lengths(distances[labels, np.arange(len(labels))], distances.min(axis=0), objective)


def total_length(lengths: Floats, objective: Objective) -> float:
    """The one length that costs as much as these together."""
    longest = float(lengths.max(initial=0))
    if longest == 0:
        return 0.0
    total = objective.total(lengths / longest)
    return min(longest * float(np.sqrt(total) if objective.squared else total), settings.LONGEST)


def typical_distance(distances: Floats) -> float:
    """A unit for (k, n) distances that scales with them, so that no result depends on the user's units."""
    some = distances[:, :: 1 + distances.shape[1] // settings.MEDIAN_SAMPLE]
    second = some.min(axis=0, where=some > some.min(axis=0), initial=np.inf)
    return typical_positive(second) or largest_under(distances, np.inf) or 1.0


def typical_positive(values: Floats) -> float:
    """About the median of the positive, finite values, or 0 if a sample holds none."""
    some = values[:: 1 + len(values) // settings.MEDIAN_SAMPLE]
    some = np.sort(some[(some > 0) & (some < np.inf)])
    return float(some[len(some) // 2]) if len(some) else 0.0


def largest_under(distances: Floats, limit: float) -> float:
    """The largest entry under `limit`, or 0."""
    return max(float(row.max(where=row < limit, initial=0)) for row in distances)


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


def with_huge_held(distances: Floats, labels: Indices, huge: float, objective: Objective) -> Floats:
    """(k, n) distances in which small costs decide, for labels that pay some regrets of `huge` or more.

    Each huge entry that is paid now, and any other that is no larger than all of those, gets one flat price:
    more than the small regrets now paid. Those left are forbidden. So whatever is cheaper here than `labels`
    is truly cheaper: it pays no more huge entries, and swaps one only for one that is no larger.
    """
    own, nearest = (labels, np.arange(len(labels))), distances.min(axis=0)
    regrets = regret_lengths(distances, nearest, objective)
    held = regrets[own] >= huge
    # Ordinary rows get their nearest distance back, so that equal huge entries are equal again.
    ordinary = min(settings.BASELINE_CAP * typical_positive(nearest), huge / settings.BASELINE_ROOM)
    base = np.minimum(nearest, ordinary)
    lengths = _adding(objective)(regrets, base)
    allowed = lengths <= lengths[own][held].min() * (1 + settings.TIE)
    allowed[own] = True
    flat_price = settings.HELD_PRICE * total_length(np.append(regrets[own][~held], base.max()), objective)
    return np.where(allowed, np.minimum(lengths, flat_price), np.inf)


def _adding(objective: Objective) -> np.ufunc:
    """Adds two lengths' costs, and gives the sum as a length."""
    return np.hypot if objective.squared else np.add
