"""The cost of a clustering, in a form that can be compared even if a remote point pays nearly all of it."""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.scaling import typical_positive
from fairk._objectives.objective import Objective
from fairk._types import Array, Floats


class Score(NamedTuple):
    """Lower is better. A point is *remote* if it alone pays several times what all typical points do.

    `total` is a fraction, since a float would lose the rest beside a remote point's cost. Its terms are
    rounded, so that a choice between equal costs does not hang on their last bits.
    """

    total: Fraction
    ordinary: float  # what the points that are not remote pay: tolerances are shares of this
    has_remote: bool = False

    @classmethod
    def of_cost(cls, cost: float) -> Score:
        """The score of a clustering with no remote point."""
        return cls(Fraction(float(f"{cost:.9g}")), cost)

    @classmethod
    def of(cls, assigned: Floats, objective: Objective, unit: float) -> Score:
        """The score of a clustering, from each point's distance to its centre, measured in `unit`."""
        with np.errstate(over="ignore"):
            lengths = np.minimum(assigned / unit, settings.LONGEST_IN_UNITS)
        remote = is_remote(lengths, objective)
        if not objective.is_sum or not remote.any():
            return cls.of_cost(objective.total(lengths))
        rest = cls.of_cost(objective.total(lengths[~remote]))
        # Six digits, as the float32 table lets no assignment control a remote cost more finely.
        large = sum(Fraction(float(f"{cost:.6g}")) for cost in objective.costs(lengths[remote]))
        return cls(rest.total + large, rest.ordinary, True)

    def saving_over(self, other: Score) -> float:
        """How much lower this is."""
        return float(other.total - self.total)

    def is_under(self, other: Score, share: float) -> bool:
        """Whether this is lower by more than a share of what the other's ordinary points pay."""
        return self.saving_over(other) > share * other.ordinary


def is_remote(assigned: Floats, objective: Objective) -> Array:
    """Which points are remote, given each one's distance to its centre."""
    times = (settings.REMOTE * len(assigned)) ** (1 / objective.power)
    remote: Array = assigned > (times * typical_positive(assigned) or np.inf)
    return remote
