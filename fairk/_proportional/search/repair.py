"""The search under one set of bounds: separate and move until no violation is found, then ask the audit."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from fairk._objectives.coverage.stranding import least_stranding
from fairk._proportional.search import settings
from fairk._proportional.search.constraint import Bounds
from fairk._proportional.search.cuts import Cut, CutPool
from fairk._proportional.search.moves import Mover
from fairk._proportional.search.separation import Separator
from fairk._proportional.search.verifier import Trial, Verifier
from fairk._types import Array


class Repair:
    """Moves centres until they meet some bounds, starting with the cuts of a trial that fails them.

    `advance` is called once a round.
    """

    def __init__(
        self,
        verifier: Verifier,
        separator: Separator,
        bounds: Bounds,
        failing: Trial,
        advance: Callable[[], None],
    ) -> None:
        self.verifier, self.separator, self.bounds, self.advance = verifier, separator, bounds, advance
        self.cuts = CutPool(separator.sample)
        self.mover = Mover(separator, self.cuts)
        self._add_cuts_of(failing, permanent=False)

    @property
    def meets_cuts(self) -> bool:
        """Whether the latest centres meet every cut."""
        return not self.cuts.within(0)

    @property
    def is_spent(self) -> bool:
        """Whether the moves so far have used up the budget, ATTEMPTS_EFFORT."""
        problem = self.verifier.problem
        return self.mover.moves * problem.k * problem.pair_effort > settings.ATTEMPTS_EFFORT

    def repaired(self, free: Array) -> Array:
        """Centres near these in which separation finds no violation, unless a cut stays broken."""
        quiet = 0
        for _ in range(settings.REPAIR_ROUNDS):
            self.advance()
            if self.mover.is_hopeless:
                break
            if not self.meets_cuts:
                free = self.mover.move(free, repairing=True)
            elif quiet < settings.QUIET_ROUNDS:
                self.cuts.add(found := self._separate(free))
                quiet = 0 if any(cut.excess >= 0 for cut in found) else quiet + 1
            else:
                break
        return free

    def attempt(self, free: Array) -> Array:
        """Drop the rates, move freely while they rise again until the centres settle, and repair those."""
        self.mover.lower_rates()
        settled = 0
        for _ in range(settings.FREE_MOVES):
            self.advance()
            free = self.mover.move(free, repairing=False)
            is_settled = self.meets_cuts and not self.mover.has_saved
            self.cuts.add(self._separate(free))
            settled = settled + 1 if is_settled and (self.meets_cuts or self.is_spent) else 0
            if settled == settings.QUIET_ROUNDS:
                break
        return self.repaired(self.mover.at_every_scale(free))

    def reaching(self, best: Array) -> Array:
        """These centres, or others that strand less. Swaps are poor at that, so covering takes the cuts."""
        rank = self.verifier.rank
        for _ in range(settings.REACHING_ROUNDS):
            self.advance()
            free = least_stranding(self.verifier.problem, best, self.cuts.rows_met_by(best))
            if rank(free).unreached >= rank(best).unreached:
                return best
            if not (found := self._separate(free)):
                break
            self.cuts.add(found)
        self.mover.least_rate = np.inf
        free = self.repaired(self.mover.move(free, repairing=False))
        return free if self.meets_cuts and rank(free) < rank(best) else best

    def confirm(self, free: Array) -> bool:
        """Audit these centres, and repair them by each witness in turn. Returns whether any passed."""
        last_move, is_stuck = self.mover.moves + settings.REPAIR_ROUNDS, self.mover.is_hopeless
        while not self.verifier.meets(trial := self.verifier.enter(free), self.bounds):
            if is_stuck:
                return False
            self._add_cuts_of(trial, permanent=True)  # separation missed it, and would do so again
            self.mover.lower_rates()
            free = self.repaired(self.mover.move(free, repairing=True))
            is_stuck = not self.meets_cuts or self.mover.moves >= last_move
        return True

    def _separate(self, free: Array) -> list[Cut]:
        known, found = self.cuts.within(settings.TIGHT), []
        for each, bound in self.bounds.items():
            found += each.separate(self.separator, bound, free, known)
        return found

    def _add_cuts_of(self, failing: Trial, permanent: bool) -> None:
        """The cut, perhaps `permanent`, of an audit that the trial fails; and those that separation finds."""
        broken = self.verifier.broken(failing, self.bounds)
        assert broken is not None
        distances, witness = self.verifier.solution(failing.free).distances, failing.findings[broken].witness
        self.cuts.add(
            [broken.witness_cut(self.separator, self.bounds[broken], distances, witness)], permanent
        )
        self.cuts.add(self._separate(failing.free))
