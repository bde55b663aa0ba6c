"""The order of solutions: unreached weight, then cost. Huge terms do not swamp the others in either."""

from __future__ import annotations

from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np

from fairk._objectives import settings
from fairk._objectives.objective import Objective
from fairk._objectives.sampling import smallest
from fairk._types import Array, Floats


@dataclass(frozen=True, order=True)
class Rank:
    """Smaller is better. Only ranks of one problem can be compared, since the units are the problem's own."""

    unreached: int  # the weight that reaches no centre
    cost: Fraction  # of the other points
    bulk: Fraction = field(compare=False)  # the cost without any terms that swamp the rest

    def plus(self, share: float) -> Rank:
        """This rank, with a share of its `bulk` added to the cost."""
        return Rank(self.unreached, self.cost + Fraction(share) * self.bulk, self.bulk)


def as_integers(values: Floats) -> tuple[Array, Fraction]:
    """Finite floats as Python integers, and the unit that these are exact multiples of."""
    fractions, exponents = np.frexp(values)
    least = int(exponents.min(initial=0))
    digits = np.ldexp(fractions, 53).astype(np.int64).astype(object)
    return digits << (exponents - least).astype(object), Fraction(2) ** (least - 53)


def whole_weights(weights: Floats) -> Array:
    """Positive weights as Python integers in the same proportions.

    Weights within rounding of small whole proportions count as those, so that 0.1 + 0.2 ties with 0.3.
    """
    if weights.max() < settings.SWAMPING * weights.min():
        ratios = np.unique(weights) / weights.min()
        for lightest in range(1, 101):
            if np.allclose(np.rint(lightest * ratios), lightest * ratios, rtol=1e-14, atol=0):
                return np.array(np.rint(weights / weights.min() * lightest).astype(np.int64), object)
    return as_integers(weights)[0]


def log_terms(objective: Objective, distances: Floats, weights: Floats) -> Floats:
    """The base-2 logarithm of what each point adds to a sum, which neither overflows nor vanishes."""
    with np.errstate(divide="ignore"):
        terms: Floats = np.log2(weights) + objective.power * np.log2(distances)
    return terms


def exact_sum(
    objective: Objective, distances: Floats, weights: Floats, most: int
) -> tuple[Fraction, Fraction]:
    """`Rank.cost` and `Rank.bulk` at finite distances. Terms past the `most` largest are added as floats."""
    distances, weights = distances[distances > 0], weights[distances > 0]
    if not len(distances):
        return Fraction(0), Fraction(0)
    logs = log_terms(objective, distances, weights)
    largest = smallest(-logs, most)
    lengths, length_unit = as_integers(distances[largest])
    masses, mass_unit = as_integers(weights[largest])
    cost = (masses * lengths**objective.power).sum() * mass_unit * length_unit**objective.power
    bulk = logs[logs < np.quantile(logs, 0.25, method="lower") + np.log2(settings.SWAMPING)]
    return cost + _sum_of_powers(np.delete(logs, largest)), _sum_of_powers(bulk)


def _sum_of_powers(logs: Floats) -> Fraction:
    if not len(logs):
        return Fraction(0)
    top = int(logs.max())
    return Fraction(float(np.exp2(logs - top).sum())) * Fraction(2) ** top
