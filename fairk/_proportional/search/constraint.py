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
from fairk._proportional.search.algorithms import Algorithm, LocalMove
from fairk._proportional.search.cuts import Cut
from fairk._proportional.search.exact.model import ExactCuts, Model
from fairk._proportional.search.separation import Separator
from fairk._types import Indices

BEST: Final = "best"


class Finding(NamedTuple):
    """What an audit found."""

    value: float  # the figure that the constraint bounds: smaller is fairer
    witness: Any  # where that is reached, in whatever form the constraint's own cuts need


class Constraint(ABC):
    """An upper bound on the figure of one audit. The defaults suit a figure that is a real factor."""

    name: str  # the keyword of `cluster`, and the key in `verified`
    noun: str  # the figure, in messages
    least: float  # no centres have a smaller figure
    is_graded = True  # whether the figure can be lowered by degrees, or only holds or fails
    has_quorums = False  # whether its cuts are quorum cuts
    always_met: float | None = None  # a bound that can always be met if no centre is fixed
    guarantor: Algorithm | None = None  # the algorithm that meets it
    local_move: LocalMove | None = None  # of a published local search for a small figure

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

    def next_bounds(self, value: float, step: float | None, enough: float) -> tuple[float, float]:
        """To lower a figure by the share `step` (None: by anything), a bound to aim at and one to accept."""
        aim = min(value, 1e12) * (1 - (step or 1e-9))
        # Ties often make exactly 1 the best there is, so no step passes over it.
        aim = max(aim, enough, 1 if value > 1 else 0)
        if step is None or aim in (1, enough):
            return aim, aim
        return aim, aim * (1 + step / 3)  # the last third of a step would take many more audits

    @abstractmethod
    def audit(self, problem: Problem, found: Solution) -> Finding:
        """Run the audit on all the points and candidates."""

    @abstractmethod
    def separate(self, separator: Separator, bound: float, found: Solution, known: Indices) -> list[Cut]:
        """Cuts that these centres seem to break, found cheaply. `known` are the sites of earlier cuts."""

    @abstractmethod
    def witness_cuts(self, separator: Separator, bound: float, found: Solution, witness: Any) -> list[Cut]:
        """Cuts that these centres do break, from the witness of their audit."""

    @abstractmethod
    def exact_cuts(self, model: Model, bound: float, found: Solution, witness: Any) -> ExactCuts:
        """Rows of the exact program that these centres break, and that no centres within the bound do."""

    def is_refuted(self, separator: Separator, bound: float, found: Solution) -> bool:
        """Whether something much cheaper than the audit proves that these centres break the bound."""
        return False

    def fallbacks(self) -> list[Algorithm]:
        """Algorithms to start from, after Greedy Capture, when repairing the cheapest centres has failed."""
        return []


Bounds: TypeAlias = Mapping[Constraint, float]
