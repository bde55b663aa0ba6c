"""The trials that repair starts from: the cheapest centres, and those of the published algorithms."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fairk._objectives.cheapest import cheapest
from fairk._proportional.search.algorithms import Algorithm, LocalMove, greedy_capture
from fairk._proportional.search.constraint import Constraint
from fairk._proportional.search.separation import Separator
from fairk._proportional.search.verifier import Trial, Verifier
from fairk._types import Array


class Starts:
    """`plain` is the cheapest trial found without constraints. Each of the others is made on demand."""

    def __init__(self, verifier: Verifier, separator: Separator, plain: Array) -> None:
        self.problem, self.verifier, self.separator = verifier.problem, verifier, separator
        self.plain = verifier.enter(plain)
        self._known: dict[Algorithm, Trial] = {}

    def of(self, algorithm: Algorithm) -> Trial:
        """An algorithm's centres, and cheap ones up to k: adding a centre never makes an audit worse."""
        if algorithm not in self._known:
            problem = self.problem
            kept = problem.distinct(problem.free_at(algorithm(self.separator)))[: problem.k - problem.pinned]
            added = cheapest(replace(problem, fixed=problem.centers(kept)), starts=1)
            self._known[algorithm] = self.verifier.enter(np.concatenate([kept, added]))
        return self._known[algorithm]

    def enter_rivals(self, constraint: Constraint, moves: int) -> None:
        """Enter what published algorithms find for a constraint's figure, so that "best" cannot lose to them.

        A local search takes up to `moves` moves from each start.
        """
        if constraint.guarantor:
            self.of(constraint.guarantor)
        if constraint.local_move:
            for start in (self.plain, self.of(greedy_capture)):
                self._search_locally(start, constraint, constraint.local_move, moves)

    def _search_locally(self, trial: Trial, constraint: Constraint, move: LocalMove, moves: int) -> None:
        """Move until the audit finds no witness, or the centres have been tried before."""
        verifier = self.verifier
        for _ in range(moves):
            witness, known = verifier.audit(trial, constraint).witness, len(verifier.trials)
            if witness is None:
                return
            trial = verifier.enter(move(self.problem, verifier.solution(trial.free), witness))
            if len(verifier.trials) == known:
                return
