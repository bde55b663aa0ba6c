"""The heuristic: repairs, attempts to make them cheaper, bisection for "best", and the published rules."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fairk._objectives.cheapest import cheapest
from fairk._proportional.search import settings
from fairk._proportional.search.constraint import Bounds, Constraint
from fairk._proportional.search.constraints.jr import JR
from fairk._proportional.search.repair import Repair
from fairk._proportional.search.separation import Separator
from fairk._proportional.search.verifier import Trial, Verifier
from fairk._types import Array


class Heuristic:
    """Seeks cheap centres within bounds, and leaves what it finds with the verifier.

    `plain` is the cheapest free centres found without constraints. `has_flows` says that the shortfall is
    among the constraints. `advance` is called once a round.
    """

    def __init__(
        self, verifier: Verifier, plain: Array, has_flows: bool, advance: Callable[[], None]
    ) -> None:
        self.problem, self.verifier, self.advance = verifier.problem, verifier, advance
        self.plain = verifier.enter(plain)
        self.separator = Separator(self.problem, self.plain.free, has_flows)

    def cheapen(self, bounds: Bounds) -> None:
        """Seek cheap centres within the bounds. It cannot fail where a published rule meets them."""
        if not self.problem.has_choice(self.plain.free):
            return
        best = self.verifier.cheapest(bounds)
        if best and best.rank <= self.plain.rank:  # the bounds cost nothing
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
            repair = Repair(verifier, self.separator, {**bounds, constraint: aim}, best, self.advance)
            if not repair.confirm(repair.repaired(best.free)):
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
        verifier, plain = self.verifier, self.plain
        passes = verifier.meets(start, bounds)
        repair = Repair(verifier, self.separator, bounds, plain if passes else start, self.advance)
        free = best = start.free if passes else repair.repaired(start.free)
        least = verifier.rank(best) if passes or repair.meets_cuts else None
        repair.cuts.margin, is_paying = settings.MARGIN, True
        for _ in range(settings.ATTEMPTS):
            is_close = least is not None and least <= plain.rank.plus(settings.CLOSE_ENOUGH)
            if repair.mover.is_hopeless or (repair.is_spent and not is_paying) or is_close:
                break
            free = repair.attempt(free)
            found = verifier.rank(free)
            is_paying = least is None or found <= least.plus(-settings.LARGE_GAIN)
            if repair.meets_cuts and (least is None or found < least):
                best, least = free, found
        if least:  # whatever became of later attempts
            repair.mover.failures = 0
            if least.unreached > plain.rank.unreached:
                best = repair.reaching(best)
        return repair.confirm(best) or passes
