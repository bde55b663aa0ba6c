"""What the search needs to know of a fairness constraint. The constraints themselves are in `constraints`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Final, Literal, NamedTuple, TypeAlias

import numpy as np

from fairk._input import checks
from fairk._input.data import Data
from fairk._objectives.problem import Problem
from fairk._objectives.solution import Solution
from fairk._proportional.audits import kernels
from fairk._proportional.search.cuts import Cut
from fairk._proportional.search.exact.model import ExactCuts, Model
from fairk._proportional.search.separation import Separator
from fairk._types import Array, Floats, Indices

BEST: Final = "best"


class Finding(NamedTuple):
    """What an audit found."""

    value: float  # the figure that the constraint bounds: smaller is fairer
    witness: Any  # where that is reached, in whatever form the constraint's own cuts need
    is_whole: bool = True  # False if the audit stopped at a witness over a bound: the figure may be larger


class Constraint(ABC):
    """An upper bound on the figure of one audit. The defaults suit a figure that is a real factor."""

    name: str  # the keyword of `cluster`, and the key in `verified`
    noun: str  # the figure, in messages
    least: float  # no centres have a smaller figure
    is_graded = True  # whether the figure can be lowered by degrees, or only holds or fails
    always_met: float | None = None  # a bound that can always be met if no centre is fixed

    def read(self, value: Any, data: Data) -> float | Literal["best"] | None:
        """Check what a user passed for it. Returns the bound, BEST, or None if it is not asked for."""
        if not isinstance(value, str):
            return None if value is None else checks.real_number(value, self.name, self.least)
        if value != BEST:
            raise ValueError(f'{self.name} must be a number, at least {self.least}, or "best", not {value!r}')
        return BEST

    def check_size(self, k: int) -> None:
        """Refuse a k that the audit cannot take."""
        return

    def implies(self, value: float) -> dict[Constraint, Finding]:
        """What other audits are sure to find of centres with this figure or less."""
        return {}

    def wording(self, bound: float) -> str:
        """The end of "no centres exist with ..."."""
        return f"{self.noun} at most {bound:.15g}"

    def reported(self, value: float) -> Any:
        """A figure as `verified` shows it."""
        return value

    def just_under(self, value: float) -> float:
        """The loosest bound that this figure breaks."""
        return float(np.nextafter(value, 0))

    def next_bound(self, value: float, failed: float | None) -> float | None:
        """The bound to try between a figure that was reached and one that was not; None if they are close."""
        if failed is None:
            # Ties often make exactly 1 the best there is, so that is tried first.
            return None if value <= self.least else 1.0 if value > 1 else value * 0.9
        return None if value <= failed * (1 + 2e-3) else float(np.sqrt(failed) * np.sqrt(min(value, 1e12)))

    def published_rule(self, problem: Problem) -> Indices:
        """Candidates to open beside the fixed centres: Greedy Capture's, which meet JR if there are none."""
        distances = problem.data.nearest(problem.fixed, problem.run)[1]
        return kernels.opened_by_capture(problem.data, problem.k, distances, problem.run)

    @abstractmethod
    def audit(self, problem: Problem, found: Solution, bound: float | None, earlier: Any) -> Finding:
        """Run the audit on all the points and candidates. It may stop at a witness over the bound.

        `earlier` is the witness of the latest audit of other centres, or None.
        """

    @abstractmethod
    def separate(self, separator: Separator, bound: float, free: Array, known: list[Cut]) -> list[Cut]:
        """Cuts that these centres seem to break, found cheaply. The `known` ones are tight."""

    @abstractmethod
    def witness_cut(self, separator: Separator, bound: float, distances: Floats, witness: Any) -> Cut:
        """A cut that centres at these distances do break, from the witness of their audit."""

    @abstractmethod
    def exact_cuts(self, model: Model, bound: float, found: Solution, witness: Any) -> ExactCuts:
        """Rows of the exact program that these centres break, and that no centres within the bound do."""


Bounds: TypeAlias = Mapping[Constraint, float]
