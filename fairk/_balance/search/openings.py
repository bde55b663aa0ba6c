"""Which centres may open together, where each candidate has loads of its own."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from fairk._balance.assignment.assigner import Assigner
from fairk._balance.bounds.rule import Range
from fairk._balance.bounds.terms import Terms
from fairk._types import Array, Floats, Indices


@dataclass(frozen=True)
class Openings:
    """Gives each set of free centres its Assigner. Without `loads`, that is always `common`.

    `loads` are those of every candidate, in the solvers' unit, and `fixed` says which the fixed centres have.
    `roomiest` are the free centres whose loads `common` has.
    """

    common: Assigner
    loads: Range | None
    fixed: Indices
    roomiest: Indices

    @classmethod
    def alike(cls, assigner: Assigner) -> Openings:
        none = np.empty(0, np.int64)
        return cls(assigner, None, none, none)

    @classmethod
    def of(cls, terms: Terms, assigner: Assigner) -> Openings:
        """The openings of a call that chooses centres. `assigner` has the loads of `terms.rule()`."""
        assert terms.fixed is not None
        if not terms.is_by_center:
            return replace(cls.alike(assigner), fixed=terms.fixed)
        loads = terms.rule_of_all().for_solvers().loads
        return cls(assigner, loads, terms.fixed, terms.roomiest()[len(terms.fixed) :])

    @property
    def is_refuted(self) -> bool:
        """Whether it is proved that no centres can meet the bounds, even with every pair in reach."""
        is_best_case = self.loads is None or not np.ptp(self.loads.lower)
        return is_best_case and self.common.verdict.refuted

    def taken(self, n_candidates: int) -> Indices:
        """The candidates on which fixed centres stand."""
        return self.fixed[self.fixed < n_candidates]

    def assigner(self, free: Array) -> Assigner | None:
        """The assigner for these centres, or None if counting shows that they cannot meet the bounds."""
        if self.loads is None:
            return self.common
        assigner = self.common
        if not np.array_equal(free, self.roomiest):
            assigner = assigner.with_loads(self.loads.at(np.append(self.fixed, free)))
        return assigner if assigner.whole_rule.is_plausible(assigner.k) else None

    def misfit(self, load: float) -> Floats:
        """By how much this load is outside each candidate's range."""
        assert self.loads is not None
        rule, (lower, upper) = self.common.rule, self.loads
        return np.maximum(np.maximum(lower - load, load - upper) - rule.slack - rule.tolerance, 0)

    def lacking(self, free: Indices, slot: int, spare: float) -> Floats:
        """How far the loads would be from holding everyone, with each candidate in place of free[slot].

        The share `spare` of the people is to be left as room on both sides, since whole points do not pack
        tightly.
        """
        assert self.loads is not None
        rule, weights = self.common.rule, self.common.rule.people.weights
        lower = np.maximum(self.loads.lower - rule.slack, weights.min())
        upper = np.minimum(self.loads.upper + rule.slack, 2 * rule.total)
        others = np.append(self.fixed, np.delete(free, slot))
        is_crossed = lower > upper + rule.tolerance  # such a candidate cannot open at all
        crossed = np.maximum(lower - upper - rule.tolerance, 0) + rule.total * is_crossed
        missing = np.maximum(rule.total * (1 + spare) - upper[others].sum() - upper, 0)
        missing += np.maximum(lower[others].sum() + lower - rule.total * (1 - spare), 0)
        missing += np.maximum(weights.max() - np.maximum(upper[others].max(initial=0), upper), 0)
        return np.where((missing := missing + crossed + crossed[others].sum()) > rule.tolerance, missing, 0)
