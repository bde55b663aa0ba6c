"""Which swaps of a centre for a candidate are worth trying, under loads alone.

Re-centring keeps each cluster's members, so it never trades a site for one of another size, or in another
area. The prices of an assignment say what room is worth. With the other centres' prices held, a swap's
Lagrangian bound has two parts: the closed centre's members go to their second choice, and the new centre
takes those who gain most by it, up to its capacity. A swap that saves nothing by this bound cannot lower the
fractional cost.
"""

from __future__ import annotations

import numpy as np

from fairk._balance import settings
from fairk._balance.bounds.rule import Range
from fairk._types import Array, Floats


def most_savings(
    table: Array, capacities: Floats, masses: Floats, regrets: Array, prices: Floats, loads: Range
) -> Floats:
    """The most that closing each of k ≥ 2 centres and opening each of m candidates can save: shape (k, m).

    `table` holds a person's (n, m) regrets at the candidates, and `regrets` the (n, k) ones at the centres,
    which have these `prices` and `loads`.
    """
    (n, m), k, paid = table.shape, len(prices), regrets + prices
    homes = paid.argmin(axis=1)
    first = paid[np.arange(n), homes]
    paid[np.arange(n), homes] = np.inf
    second = paid.min(axis=1)
    room = prices * np.where(prices > 0, loads.upper, loads.lower)
    closing = room + np.bincount(homes, masses * (second - first), k)

    points, sites = np.divmod(np.flatnonzero(table < second.astype(table.dtype)[:, None]), m)
    costs, people, cells = table[points, sites], masses[points], homes[points] * m + sites
    gains, gains_if_closed = first[points] - costs, second[points] - costs
    some = gains_if_closed[:: 1 + len(points) // settings.MEDIAN_SAMPLE]
    opening = np.full((k, m), np.inf)
    # Any price on the new centre's room bounds what it can gain, so a few are tried.
    for price in np.append(0, np.quantile(np.append(some, 0), settings.SWAP_PRICES)):
        gained = people * np.maximum(gains - price, 0)
        more = people * np.maximum(gains_if_closed - price, 0) - gained
        bound = np.bincount(cells, more, k * m).reshape(k, m) + np.bincount(sites, gained, m)
        np.minimum(opening, bound + price * capacities, out=opening)
    return opening - closing[:, None]
