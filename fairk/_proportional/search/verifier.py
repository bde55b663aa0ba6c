"""Audit the centres that a search proposes, and remember what was found.

In many dimensions the audits cost more than all the rest, so each runs only when its answer is asked for.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from fairk._objectives.problem import Problem
from fairk._objectives.rank import Rank
from fairk._objectives.solution import Solution
from fairk._proportional.search.constraint import Bounds, Constraint, Finding
from fairk._types import Array


class Trial(NamedTuple):
    """Centres, and what the exact audits have found so far."""

    free: Array
    rank: Rank
    findings: dict[Constraint, Finding]

    def known_breach(self, bounds: Bounds) -> Constraint | None:
        """A constraint that it is already known to break, if any."""
        for each in sorted(bounds, key=lambda each: not each.is_graded):
            if each in self.findings and self.findings[each].value > bounds[each]:
                return each
        return None


class Verifier:
    """The trials of one problem, from which alone a result is taken."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.trials: dict[bytes, Trial] = {}
        self._latest: tuple[bytes, Solution] | None = None
        self._witnesses: dict[Constraint, Any] = {}  # of the latest audits

    def solution(self, free: Array) -> Solution:
        """`Problem.solution`, remembering the latest, which is often asked for again."""
        if self._latest is None or self._latest[0] != free.tobytes():
            self._latest = free.tobytes(), self.problem.solution(free)
        return self._latest[1]

    def rank(self, free: Array) -> Rank:
        return self.problem.rank(self.solution(free).distances)

    def enter(self, free: Array) -> Trial:
        """Put these centres among those that `cheapest` and `fairest` choose from."""
        free = self.problem.as_audited(free)
        if (key := free.tobytes()) not in self.trials:
            self.trials[key] = Trial(free, self.rank(free), {})
        return self.trials[key]

    def audit(self, trial: Trial, constraint: Constraint, bound: float | None = None) -> Finding:
        """The finding of the constraint's exact audit. With a bound, any witness over it will do."""
        known = trial.findings.get(constraint)
        if known is None or not (known.is_whole or (bound is not None and known.value > bound)):
            found, earlier = self.solution(trial.free), self._witnesses.get(constraint)
            trial.findings[constraint] = finding = constraint.audit(self.problem, found, bound, earlier)
            trial.findings.update(constraint.implies(finding.value))
            self._witnesses[constraint] = finding.witness
        return trial.findings[constraint]

    def broken(self, trial: Trial, bounds: Bounds) -> Constraint | None:
        """A constraint that the trial breaks, if any. Graded ones are audited first, as likelier to fail."""
        if known := trial.known_breach(bounds):
            return known
        for constraint in sorted(bounds, key=lambda each: not each.is_graded):
            if self.audit(trial, constraint, bounds[constraint]).value > bounds[constraint]:
                return constraint
        return None

    def meets(self, trial: Trial, bounds: Bounds) -> bool:
        return self.broken(trial, bounds) is None

    def cheapest(self, bounds: Bounds) -> Trial | None:
        """The trial of least rank within the bounds, if there is one."""
        trials = sorted(self.trials.values(), key=lambda trial: trial.rank)
        return next((trial for trial in trials if self.meets(trial, bounds)), None)

    def fairest(self, constraint: Constraint, bounds: Bounds) -> Trial | None:
        """The trial within the bounds with the smallest figure for a constraint, and then the cheapest."""
        trials = [trial for trial in self.trials.values() if not trial.known_breach(bounds)]
        trials.sort(key=lambda trial: (self.audit(trial, constraint).value, trial.rank))
        return next((trial for trial in trials if self.meets(trial, bounds)), None)

    def least(self, constraint: Constraint, bounds: Bounds) -> float:
        """The constraint's smallest figure among the trials within the bounds, of which there must be one."""
        fairest = self.fairest(constraint, bounds)
        assert fairest is not None
        return self.audit(fairest, constraint).value
