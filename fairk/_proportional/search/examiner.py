"""Audit the centres that a search proposes, and remember what was found.

In many dimensions the audits cost more than all the rest, so each runs only when its answer is asked for.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fairk._objectives.problem import Problem
from fairk._objectives.rank import Rank
from fairk._objectives.solution import Solution
from fairk._proportional.audits import kernels
from fairk._proportional.search.cuts import Bounds
from fairk._types import Array, Floats

CONSTRAINTS = ("jr", "core", "individual")
LEAST_FACTOR = {"core": 1, "individual": 0}


class Finding(NamedTuple):
    factor: float  # for "jr", 1 if it holds and inf if not
    witness: int  # the violation's candidate, or for "individual" its point; -1 if there is none


class Trial(NamedTuple):
    """Centres, and what the exact audits have found so far."""

    free: Array
    rank: Rank
    findings: dict[str, Finding]  # by constraint

    def is_known_to_break(self, bounds: Bounds) -> bool:
        return any(found.factor > bounds.get(name, np.inf) for name, found in self.findings.items())


class Examiner:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.trials: dict[bytes, Trial] = {}
        self._latest: tuple[bytes, Solution] | None = None

    def solution(self, free: Array) -> Solution:
        if self._latest is None or self._latest[0] != free.tobytes():
            self._latest = free.tobytes(), self.problem.solution(free)
        return self._latest[1]

    def distances(self, free: Array) -> Floats:
        return self.solution(free).distances

    def enter(self, free: Array) -> Trial:
        """Put these centres among those that `cheapest` and `fairest` choose from."""
        free = self.problem.settled(free)
        if (key := free.tobytes()) not in self.trials:
            self.trials[key] = Trial(free, self.problem.rank(self.distances(free)), {})
        return self.trials[key]

    def audit(self, trial: Trial, constraint: str) -> Finding:
        if constraint not in trial.findings:
            trial.findings[constraint] = self._search(constraint, self.distances(trial.free))
        return trial.findings[constraint]

    def _search(self, constraint: str, distances: Floats) -> Finding:
        arguments = self.problem.data, self.problem.k, distances, self.problem.run
        if constraint == "jr":
            violation = kernels.jr_violation(*arguments)
            return Finding(1.0, -1) if violation is None else Finding(np.inf, violation[0])
        if constraint == "core":
            factor, site = kernels.core_factor(*arguments)
            return Finding(factor, -1 if site is None else site)
        return Finding(*kernels.individual_factor(*arguments)[:2])

    def broken(self, trial: Trial, bounds: Bounds) -> str | None:
        """A constraint that the trial breaks, if any. JR comes last, as the likeliest to hold."""
        for name in sorted(bounds, key=lambda name: (name not in trial.findings, name == "jr")):
            if self.audit(trial, name).factor > bounds[name]:
                return name
        return None

    def meets(self, trial: Trial, bounds: Bounds) -> bool:
        return self.broken(trial, bounds) is None

    def cheapest(self, bounds: Bounds) -> Trial | None:
        trials = sorted(self.trials.values(), key=lambda trial: trial.rank)
        return next((trial for trial in trials if self.meets(trial, bounds)), None)

    def fairest(self, constraint: str, bounds: Bounds) -> Trial | None:
        """The trial within the bounds with the smallest factor, and then the cheapest."""
        trials = [trial for trial in self.trials.values() if not trial.is_known_to_break(bounds)]
        trials.sort(key=lambda trial: (self.audit(trial, constraint).factor, trial.rank))
        return next((trial for trial in trials if self.meets(trial, bounds)), None)

    def tightened(self, constraint: str, bounds: Bounds) -> Bounds:
        """The bounds, which some trial must meet, and one more at the smallest factor found within them."""
        fairest = self.fairest(constraint, bounds)
        assert fairest is not None
        return {**bounds, constraint: self.audit(fairest, constraint).factor}
