"""The heuristic: separate and move until no violation is found, and then ask the audit."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fairk._objectives.cheapest import cheapest
from fairk._objectives.coverage.stranding import least_stranding
from fairk._proportional.search import settings
from fairk._proportional.search.constraint import Bounds, Constraint
from fairk._proportional.search.constraints.jr import JR
from fairk._proportional.search.cuts import Cut, CutPool
from fairk._proportional.search.moves import Mover
from fairk._proportional.search.separation import Separator
from fairk._proportional.search.verifier import Trial, Verifier
from fairk._types import Array


class Heuristic:
    """It leaves what it finds with the verifier.

    `plain` is the cheapest free centres found without constraints. `has_flows` says that the shortfall is
    among the constraints. `advance` is called once a round.
    """

    def __init__(
        self, verifier: Verifier, plain: Array, has_flows: bool, advance: Callable[[], None]
    ) -> None:
        self.problem, self.verifier, self.advance = verifier.problem, verifier, advance
        self.plain = verifier.enter(plain)
        self.separator = Separator(self.problem, self.plain.free, has_flows)
        self.mover = Mover(self.separator)

    def cheapen(self, bounds: Bounds) -> None:
        """Seek cheap centres within the bounds. It cannot fail where a published rule meets them."""
        if not self.problem.has_choice(self.plain.free):
            return
        best = self.verifier.cheapest(bounds)
        if best is self.plain:
            return
        if not self._search(best or self.plain, bounds):
            self._search(self._by_published_rule(bounds), bounds)

    def lower(self, constraint: Constraint, bounds: Bounds) -> None:
        """Given a trial within the bounds, seek a smaller figure for a constraint, by bisection."""
        verifier, failed = self.verifier, None
        if verifier.meets(self.plain, lowest := {**bounds, constraint: constraint.least}):
            return
        self._by_published_rule(lowest)
        for _ in range(settings.BISECTIONS):
            best = verifier.fairest(constraint, bounds)
            assert best is not None
            if (aim := constraint.next_bound(best.findings[constraint].value, failed)) is None:
                return
            aims = {**bounds, constraint: aim}
            cuts = self._first_cuts(best, aims)
            if not self._confirm(self._repaired(best.free, aims, cuts), aims, cuts):
                failed = aim

    def _by_published_rule(self, bounds: Bounds) -> Trial:
        """The rule's centres, and cheap ones up to k: adding a centre never makes an audit worse."""
        problem = self.problem
        constraint = next((each for each in bounds if each.always_met is not None), JR)
        opened = problem.free_at(constraint.published_rule(problem))
        kept = problem.distinct(opened)[: problem.k - problem.pinned]
        added = cheapest(replace(problem, fixed=problem.centers(kept), regions=None), starts=1)
        return self.verifier.enter(np.concatenate([kept, added]))

    def _search(self, start: Trial, bounds: Bounds) -> bool:
        """Repair a trial, and then try to make it cheaper. Returns whether the best passed the audits."""
        problem, rank, first_move = self.problem, self.verifier.rank, self.mover.moves
        passes = self.verifier.meets(start, bounds)
        cuts = self._first_cuts(self.plain if passes else start, bounds)
        free = best = start.free if passes else self._repaired(start.free, bounds, cuts)
        least = rank(best) if passes or not cuts.within(0) else None
        cuts.margin, is_paying = settings.MARGIN, True
        for _attempt in range(settings.ATTEMPTS):
            effort = (self.mover.moves - first_move) * problem.k * problem.pair_effort
            is_spent = effort > settings.ATTEMPTS_EFFORT and not is_paying
            is_close = least is not None and least <= self.plain.rank.plus(settings.CLOSE_ENOUGH)
            if cuts.is_hopeless or is_spent or is_close:
                break
            cuts.lower_prices()
            for _ in range(settings.FREE_MOVES):
                self.advance()
                free = self.mover.move(free, cuts, repairing=False)
                cuts.add(self._separate(free, bounds, cuts))
            free = self._repaired(self.mover.at_every_scale(free, cuts), bounds, cuts)
            found = rank(free)
            is_paying = least is None or found <= least.plus(-settings.LARGE_GAIN)
            if not cuts.within(0) and (least is None or found < least):
                best, least = free, found
        if least:  # whatever became of later attempts
            cuts.failures = 0
            if least.unreached > self.plain.rank.unreached:
                best = self._reaching(best, bounds, cuts)
        return self._confirm(best, bounds, cuts) or passes

    def _reaching(self, best: Array, bounds: Bounds, cuts: CutPool) -> Array:
        """These centres, or others that strand less. Swaps are poor at that, so covering takes the cuts."""
        rank = self.verifier.rank
        for _ in range(settings.REACHING_ROUNDS):
            self.advance()
            free = least_stranding(self.problem, best, cuts.rows_met_by(best))
            if rank(free).unreached >= rank(best).unreached:
                return best
            if not (found := self._separate(free, bounds, cuts)):
                break
            cuts.add(found)
        cuts.least_price = np.inf
        free = self._repaired(self.mover.move(free, cuts, repairing=False), bounds, cuts)
        return free if not cuts.within(0) and rank(free) < rank(best) else best

    def _repaired(self, free: Array, bounds: Bounds, cuts: CutPool) -> Array:
        """Centres near these in which separation finds no violation, unless a cut stays broken."""
        quiet = 0
        for _ in range(settings.REPAIR_ROUNDS):
            self.advance()
            if cuts.is_hopeless:
                break
            if cuts.within(0):
                free, quiet = self.mover.move(free, cuts, repairing=True), 0
            elif quiet < settings.QUIET_ROUNDS:
                cuts.add(self._separate(free, bounds, cuts))
                quiet += 1
            else:
                break
        return free

    def _confirm(self, free: Array, bounds: Bounds, cuts: CutPool) -> bool:
        """Audit these centres, and repair them by each witness in turn. Returns whether any passed."""
        last_move, is_stuck = self.mover.moves + settings.REPAIR_ROUNDS, cuts.is_hopeless
        for _ in range(settings.REPAIR_ROUNDS):
            if self.verifier.meets(trial := self.verifier.enter(free), bounds):
                return True
            if is_stuck:
                break
            self._add_cuts_of(trial, bounds, cuts)
            free = self._repaired(free, bounds, cuts)
            is_stuck = bool(cuts.within(0)) or self.mover.moves >= last_move
        return False

    def _separate(self, free: Array, bounds: Bounds, cuts: CutPool) -> list[Cut]:
        known = cuts.within(settings.TIGHT)
        return [
            cut for each, bound in bounds.items() for cut in each.separate(self.separator, bound, free, known)
        ]

    def _first_cuts(self, failing: Trial, bounds: Bounds) -> CutPool:
        cuts = CutPool(self.separator.sample)
        self._add_cuts_of(failing, bounds, cuts)
        return cuts

    def _add_cuts_of(self, failing: Trial, bounds: Bounds, cuts: CutPool) -> None:
        """The cut of an audit that the trial fails, and those that separation then finds."""
        broken = self.verifier.broken(failing, bounds)
        assert broken is not None
        distances, witness = self.verifier.solution(failing.free).distances, failing.findings[broken].witness
        cuts.add([broken.witness_cut(self.separator, bounds[broken], distances, witness)])
        cuts.add(self._separate(failing.free, bounds, cuts))
