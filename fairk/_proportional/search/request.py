"""The constraints that a user asked for."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from fairk._input.data import Data
from fairk._proportional.search.constraint import BEST, Bounds, Constraint
from fairk._proportional.search.constraints.catalog import CONSTRAINTS
from fairk._proportional.search.constraints.jr import JR


class Request(NamedTuple):
    """Bounds, and perhaps one figure to lower."""

    bounds: Bounds
    best: Constraint | None  # the one whose figure is to be as small as can be found
    may_drop_jr: bool = False  # if no centres are found that meet it

    @classmethod
    def read(cls, data: Data, keywords: Mapping[str, Any], is_restricted: bool) -> Request:
        """Check the value that `cluster` was given for each constraint's name.

        `is_restricted` says that fixed centres or an apportionment may put the constraints out of reach.
        """
        bounds, best = {}, None
        for constraint in CONSTRAINTS:
            bound = constraint.read(keywords[constraint.name], data)
            if bound == BEST:
                if best:
                    both = f"{best.name} and {constraint.name}"
                    raise ValueError(f'only one of {both} may be "best"; give the other a number')
                best = constraint
            elif bound is not None:
                bounds[constraint] = bound
        return cls(bounds, best, is_restricted and keywords[JR.name] is None)

    def simplified(self, is_restricted: bool) -> Request:
        """The same request, less any bound that another implies, and any BEST whose figure is known."""
        bounds, best = dict(self.bounds), self.best
        if (
            best
            and best.always_met == best.least
            and not is_restricted
            and bounds.keys() <= best.implies(best.least).keys()
        ):
            bounds, best = {best: best.least}, None
        implied = {other for each, bound in bounds.items() for other in each.implies(bound)}
        return Request(
            {each: bound for each, bound in bounds.items() if each not in implied}, best, self.may_drop_jr
        )

    def without_jr(self) -> Request:
        return Request({each: bound for each, bound in self.bounds.items() if each is not JR}, self.best)

    @property
    def constraints(self) -> list[Constraint]:
        return [each for each in CONSTRAINTS if each in self.bounds or each is self.best]
