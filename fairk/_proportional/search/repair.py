"""Cheap centres that pass the audits: solve without constraints, audit, cut, and solve again.

The search is a heuristic. What it returns has always passed the exact audits.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from itertools import count

import numpy as np

from fairk._objectives.cheapest import cheapest
from fairk._proportional.search.cuts import Bounds, Cut, CutSet
from fairk._proportional.search.examiner import LEAST_FACTOR, Examiner, Trial
from fairk._proportional.search.moves import Mode
from fairk._proportional.search.pulling import Puller
from fairk._proportional.search.scouting import Scout
from fairk._proportional.search.starts import bisected, captured, complete, local_capture, topped_up
from fairk._proportional.search.swapping import Swapper
from fairk._types import Array

CLOSE_ENOUGH = 5e-4  # a share of the cost that is not worth another audit
FINEST_STEP = 2e-3  # the same for a factor
FIRST_MARGIN, WIDEST_MARGIN = 0.01, 0.06
MOST_FAILURES = 2  # moves that may miss their cuts before a start is given up


class Repair:
    """Each search leaves what it finds with the examiner. `advance` is called once a move."""

    def __init__(self, examiner: Examiner, plain: Array, advance: Callable[[], None]) -> None:
        problem = self.problem = examiner.problem
        self.examiner, self.advance, self.plain = examiner, advance, examiner.enter(plain)
        self.cuts: list[Cut] = []
        self.moves, self.most_cuts = 0, 100 + 4 * problem.k
        self.has_few_candidates = problem.data.n_candidates <= 100
        # Small inputs are both cheap to search and rugged, so they get more attempts.
        audit_effort = problem.data.n_points * problem.data.n_candidates * problem.pair_effort
        self.attempts = int(np.clip(np.log2(2e9 / audit_effort) / 2, 2, 6))

    @cached_property
    def scout(self) -> Scout:
        return Scout(self.problem)

    @cached_property
    def mover(self) -> Puller | Swapper:
        return (Puller if self.problem.objective.anywhere else Swapper)(self.problem, self.plain.free)

    @cached_property
    def captured(self) -> Trial:
        opened = captured(self.problem, self.examiner.distances(self.plain.free[:0]))
        return self.examiner.enter(topped_up(self.problem, opened))

    @cached_property
    def bisected(self) -> Trial:
        return self.examiner.enter(topped_up(self.problem, bisected(self.problem, self.scout.radii)))

    def _refuted(self, free: Array, bounds: Bounds) -> bool:
        """Whether the centres seem to break the bounds. If so, cuts are added; if not, they were audited."""
        found, scout = self.examiner.solution(free), self.scout
        cuts = scout.cuts(bounds, found, np.array([cut.site for cut in self.cuts], np.int64))
        if not any(cut.excess > scout.noise for cut in cuts):
            trial = self.examiner.enter(free)
            if not (broken := self.examiner.broken(trial, bounds)):
                return False
            witnesses = [trial.findings[broken].witness]
            if broken == "jr" and self.problem.k > 20:  # violations are likely in more places than one
                witnesses = captured(self.problem, found.distances).tolist()
            for witness in witnesses:
                cuts += scout.witness_cut(broken, bounds[broken], found, witness)
        for cut in self.cuts:
            cut.is_new = False
        self.cuts = self.cuts[-3 * self.most_cuts :] + cuts
        return True

    def _move(self, free: Array, bounds: Bounds, margin: float, mode: Mode) -> tuple[Array, bool]:
        """Cheap centres near these that meet the newest cuts and the tightest of the others, if it can."""
        self.advance()
        self.moves += 1
        cuts = [cut for cut in self.cuts if cut.constraint in bounds]
        if not cuts:
            return free, False
        if len(cuts) > self.most_cuts:
            cuts = CutSet(self.problem, cuts, bounds).tightest(self.examiner.distances(free), self.most_cuts)
        free, met = self.mover.improve(free, CutSet(self.problem, cuts, bounds), margin, mode)
        return self.problem.settled(free), met

    def _too_dear(self, free: Array, ceiling: Trial | None) -> bool:
        if ceiling is None:
            return False
        return not ceiling.rank.exceeds(self.problem.rank(self.examiner.distances(free)), CLOSE_ENOUGH)

    def meet(
        self,
        free: Array,
        bounds: Bounds,
        lively: int,
        calm: int,
        *,
        aims: Bounds | None = None,
        ceiling: Trial | None = None,
    ) -> bool:
        """Cut and move, so many times in each mode, until the bounds hold or the cost is `ceiling`'s.

        The moves aim at the tighter `aims`, if given.
        """
        # Among few candidates every cut is soon known, and a margin would only rule out good centres.
        margin, failures = 0.0 if self.has_few_candidates else FIRST_MARGIN, 0
        modes = iter([Mode.LIVELY] * lively + [Mode.CALM] * calm)
        while self._refuted(free, bounds):
            if failures > MOST_FAILURES or not (mode := next(modes, None)):
                if list(bounds) == ["jr"]:
                    complete(self.examiner, free)
                return False
            free, met = self._move(free, aims or bounds, margin, mode)
            if mode is Mode.LIVELY and self._too_dear(free, ceiling):
                free, met = self._move(free, bounds, margin, Mode.THOROUGH)
            if self._too_dear(free, ceiling):
                return False
            # A growing margin ends the chase after ever smaller violations next to those already cut.
            margin = min(1.5 * margin + 1e-4, WIDEST_MARGIN) if met else margin / 4
            failures += not met
        return True

    def satisfy(self, bounds: Bounds) -> Trial | None:
        """Any trial within the bounds. Greedy Capture makes that certain for JR alone, without `fixed`."""
        starts: list[Callable[[], Trial]] = [lambda: self.plain, lambda: self.captured]
        if "individual" in bounds:
            starts.append(lambda: self.bisected)
        for start in starts:
            if self.examiner.cheapest(bounds) or not len(self.plain.free):
                break
            self.meet(start().free, bounds, 10 + self.attempts, 30)
        return self.examiner.cheapest(bounds)

    def cheapen(self, bounds: Bounds) -> None:
        """Seek cheaper trials within the bounds, by turns from the best so far and from afresh."""
        problem, examiner, plain = self.problem, self.examiner, self.plain
        if (best := examiner.cheapest(bounds)) and best.rank.exceeds(plain.rank, 0.5):
            examiner.meets(self.captured, bounds)  # at such a price, Greedy Capture may well do better
        left = float(self.attempts)
        # Under JR alone the first search brings a sum close to its best, unless there are few candidates.
        # With many centres a second search is unlikely to do better all over the map.
        if list(bounds) == ["jr"] and not self.has_few_candidates and problem.objective.is_sum:
            left = 1 if problem.k <= 100 else 0
        for attempt in count():
            best = examiner.cheapest(bounds)
            if best is None or not best.rank.exceeds(plain.rank, CLOSE_ENOUGH):
                return
            # While fairness costs more than a little, there may be something to gain.
            left -= 0.5 if best.rank.exceeds(plain.rank, 0.02) and problem.k <= 20 else 1
            if left < 0:
                return
            if attempt == 0:
                self._refuted(plain.free, bounds)
            start = best.free if attempt % 2 else cheapest(problem, 1) if attempt else plain.free
            free, met = self._move(problem.filled(start), bounds, 0, Mode.THOROUGH)
            if met and not self._too_dear(free, best):
                self.meet(free, bounds, 2 * self.attempts, 20, ceiling=best)

    def _rivals(self, constraint: str) -> list[Trial]:
        """Enter what the published algorithms find, so that "best" cannot lose to them. Returns starts."""
        starts = [self.plain, self.captured]
        if constraint == "core":
            for start in starts:
                local_capture(self.examiner, start, 3 * self.attempts)
        return [*starts, self.bisected] if self.problem.data.has_point_distances else starts

    def lower(self, constraint: str, bounds: Bounds, enough: float = 0) -> None:
        """Seek trials within the bounds with a smaller factor, stopping at `enough`.

        Each round asks for a step below the best factor so far, and the step shrinks when that fails. Once it
        is too fine to matter, the search goes back to each start and asks for any gain at all.
        """
        examiner, enough = self.examiner, max(enough, LEAST_FACTOR[constraint])
        if not len(self.plain.free) or examiner.meets(self.plain, {**bounds, constraint: enough}):
            return
        starts = self._rivals(constraint)
        self.satisfy(bounds)
        step, restarts = 0.1, starts * max(1, self.attempts // 3)
        last_move = self.moves + 30 + 4000 // self.problem.k  # a move's time grows with k
        for _ in range(16 + 4 * self.attempts):
            best, stuck = examiner.fairest(constraint, bounds), step < FINEST_STEP
            if best is None or best.findings[constraint].factor <= enough:
                return
            if self.moves > last_move or (stuck and not restarts):
                return
            factor, start = best.findings[constraint].factor, restarts.pop() if stuck else best
            # Ties often make exactly 1 the best there is, so no step passes over it.
            target = max(min(factor, 1e12) * (1 - (1e-9 if stuck else step)), enough, 1 if factor > 1 else 0)
            # Most of a step is as good as all of it, and the last of it would take many more audits.
            passing = target if target in (1, enough) else target * (1 + (0 if stuck else step / 3))
            met = self.meet(
                start.free, {**bounds, constraint: passing}, 11, 6, aims={**bounds, constraint: target}
            )
            step = (5 * FINEST_STEP if stuck else step) if met else step / 3
