"""The heuristic: separate and move until no violation is found, and then ask the audit."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fairk._objectives.cheapest import cheapest
from fairk._objectives.rank import Rank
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
            passed = self._repaired(best.free, aims, self._first_cuts(best, aims))[1]
            if not passed:
                failed = aim

    def _by_published_rule(self, bounds: Bounds) -> Trial:
        """The rule's centres, and cheap ones up to k: adding a centre never makes an audit worse."""
        problem = self.problem
        constraint = next((each for each in bounds if each.always_met is not None), JR)
        kept = problem.distinct(problem.free_at(constraint.published_rule(problem)))[
            : problem.k - problem.pinned
        ]
        added = cheapest(replace(problem, fixed=problem.centers(kept), regions=None), starts=1)
        return self.verifier.enter(np.concatenate([kept, added]))

    def _search(self, start: Trial, bounds: Bounds) -> bool:
        """Repair a trial, and then try to make it cheaper. Returns whether any centres passed the audits."""
        problem, first_move = self.problem, self.mover.moves
        free, best = start.free, start if self.verifier.meets(start, bounds) else None
        cuts = self._first_cuts(self.plain if best else start, bounds)
        close_enough = self.plain.rank.plus(settings.CLOSE_ENOUGH)
        if not best:
            free, best = self._repaired(free, bounds, cuts, close_enough)
        for _attempt in range(settings.ATTEMPTS):
            effort = (self.mover.moves - first_move) * problem.k * problem.pair_effort
            if cuts.is_hopeless or (
                best and (best.rank <= close_enough or effort > settings.ATTEMPTS_EFFORT)
            ):
                break
            cuts.margin = settings.MARGIN
            for _ in range(settings.FREE_MOVES):
                self.advance()
                free = self.mover.move(free, cuts, repairing=False)
                cuts.add(self._separate(free, bounds, cuts))
            free = self.mover.at_every_scale(free, cuts)
            free, passed = self._repaired(free, bounds, cuts, best and best.rank.plus(-settings.LEAST_GAIN))
            best = passed or best
        return best is not None

    def _repaired(
        self, free: Array, bounds: Bounds, cuts: CutPool, ceiling: Rank | None = None
    ) -> tuple[Array, Trial | None]:
        """Centres near these, and their trial if they passed the audits. Those over the ceiling get none."""
        verifier, quiet = self.verifier, 0
        for _ in range(settings.REPAIR_ROUNDS):
            self.advance()
            if cuts.is_hopeless:
                break
            if cuts.within(0):
                free, quiet = self.mover.move(free, cuts, repairing=True), 0
            elif quiet < settings.QUIET_ROUNDS:
                cuts.add(self._separate(free, bounds, cuts))
                quiet += 1
            elif ceiling and verifier.rank(free) > ceiling:
                return free, None
            elif verifier.meets(trial := verifier.enter(free), bounds):
                return free, trial
            else:
                cuts.add([self._witness_cut(trial, bounds)])
        trial = verifier.enter(free)  # the cuts may be wrong, and a refusal shows the nearest miss
        return free, trial if verifier.meets(trial, bounds) and not (
            ceiling and trial.rank > ceiling
        ) else None

    def _separate(self, free: Array, bounds: Bounds, cuts: CutPool) -> list[Cut]:
        known = cuts.within(settings.TIGHT)
        return [
            cut for each, bound in bounds.items() for cut in each.separate(self.separator, bound, free, known)
        ]

    def _first_cuts(self, failing: Trial, bounds: Bounds) -> CutPool:
        cuts = CutPool(self.separator.sample)
        cuts.add([self._witness_cut(failing, bounds), *self._separate(failing.free, bounds, cuts)])
        return cuts

    def _witness_cut(self, failing: Trial, bounds: Bounds) -> Cut:
        """The cut of an audit that the trial fails."""
        broken = self.verifier.broken(failing, bounds)
        assert broken is not None
        distances = self.verifier.solution(failing.free).distances
        return broken.witness_cut(self.separator, bounds[broken], distances, failing.findings[broken].witness)
