"""What a clustering's cost is, as a type. Each instance is beside its solver, and listed in `catalog`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairk._types import Array, Floats


@dataclass(frozen=True)
class Objective:
    """A point pays its distance to the `power`. The cost is the weighted sum of that, or else the largest."""

    name: str  # as users write it, and the field of `Cost` that reports it
    power: int  # 1 or 2
    is_sum: bool
    solver: Callable[[Any, int, Any], Array]  # as `cheapest`, for centres on candidates
    anywhere: bool = False  # whether centres may lie anywhere, rather than on candidates

    @property
    def squared(self) -> bool:
        return self.power == 2

    def costs(self, distances: Floats) -> Floats:
        """What points at these distances pay, before their weights."""
        with np.errstate(over="ignore", under="ignore"):
            return distances * distances if self.squared else distances

    def total(self, distances: Floats, weights: Floats | None = None) -> float:
        """The cost of points at these distances. Weights, if given, must be positive."""
        costs = self.costs(distances)
        if not self.is_sum:
            return float(costs.max(initial=0))
        with np.errstate(over="ignore", under="ignore"):
            return float((costs if weights is None else weights * costs).sum())
