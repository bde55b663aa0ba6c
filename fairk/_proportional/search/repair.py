"""The heuristic: from centres that break a constraint, find cuts, move to meet them, and audit again."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from itertools import count

import numpy as np

from fairk._objectives.cheapest import cheapest
from fairk._objectives.covering import Covering
from fairk._proportional.search import settings
from fairk._proportional.search.algorithms import Algorithm, greedy_capture, radius_bisection
from fairk._proportional.search.constraint import Bounds, Constraint
from fairk._proportional.search.cut_set import CutSet
from fairk._proportional.search.cuts import Cut
from fairk._proportional.search.moves import MeanMover, MedoidMover, Mode, RadiusMover
from fairk._proportional.search.moves.medoids import cut_sites
from fairk._proportional.search.separation import Separator
from fairk._proportional.search.starts import Starts
from fairk._proportional.search.verifier import Trial, Verifier
from fairk._types import Array


def _guarantor(bounds: Bounds) -> Algorithm:
    """The published algorithm that is likeliest to meet the bounds."""
    return next((each.guarantor for each in bounds if each.guarantor), greedy_capture)


class Repair:
    """`satisfy`, `lower` and `cheapen` leave what they find with the verifier, and share their cuts.

    `plain` is the cheapest free centres found without constraints. `advance` is called once a move.
    """

    def __init__(self, verifier: Verifier, plain: Array, advance: Callable[[], None]) -> None:
        problem = self.problem = verifier.problem
        self.verifier, self.advance, self.separator = verifier, advance, Separator(problem)
        self.starts = Starts(verifier, self.separator, plain)
        self.cuts: list[Cut] = []
        self.moves = 0
        self.has_few_candidates = problem.data.n_candidates <= settings.FEW_CANDIDATES
        # Small inputs are both cheap to search and rugged, so they get more attempts.
        audit_effort = problem.data.n_points * problem.data.n_candidates * problem.pair_effort
        self.attempts = int(np.clip(np.log2(settings.ATTEMPTS_EFFORT / audit_effort) / 2, *settings.ATTEMPTS))

    def satisfy(self, bounds: Bounds) -> Trial | None:
        """Any trial within the bounds. Without `fixed`, that is certain for JR and the shortfall."""
        plain = self.starts.plain
        for each, bound in bounds.items():
            if each in plain.findings:
                continue
            if each.is_refuted(self.separator, bound, self.verifier.solution(plain.free)):
                plain.refuted[each] = bound
        local, minimal = settings.FIRST_MOVES
        if not self.verifier.cheapest(bounds) and len(plain.free):
            self._meet(plain.free, bounds, local=local + self.attempts, minimal=minimal)
            for algorithm in [_guarantor(bounds), *(one for each in bounds for one in each.fallbacks())]:
                if self.verifier.cheapest(bounds):
                    break
                self._meet(
                    self.starts.of(algorithm).free, bounds, local=local + self.attempts, minimal=minimal
                )
        return self.verifier.cheapest(bounds)

    def lower(self, constraint: Constraint, bounds: Bounds, enough: float = 0) -> None:
        """Seek trials within the bounds with a smaller figure for a constraint, stopping at `enough`.

        Each round asks for a step below the best figure so far, and the step shrinks when that fails. Once it
        is too fine to matter, the search goes back to each start and asks for any gain at all.
        """
        verifier, plain, enough = self.verifier, self.starts.plain, max(enough, constraint.least)
        if not len(plain.free) or verifier.meets(plain, {**bounds, constraint: enough}):
            return
        starts = [plain, self.starts.of(greedy_capture)]
        self.starts.enter_rivals(constraint, settings.RIVAL_MOVES * self.attempts)
        if self.problem.data.has_point_distances:
            starts.append(self.starts.of(radius_bisection))
        self.satisfy(bounds)
        step, restarts = settings.FIRST_STEP, starts * max(1, self.attempts // 3)
        last_move = self.moves + settings.FEWEST_LOWERING_MOVES + settings.LOWERING_MOVES // self.problem.k
        for _ in range(settings.LOWERING_ROUNDS.at(self.attempts)):
            best, stuck = verifier.fairest(constraint, bounds), step < settings.FINEST_STEP
            if best is None or best.findings[constraint].value <= enough:
                return
            if self.moves > last_move or (stuck and not restarts):
                return
            start = restarts.pop() if stuck else best
            aim, accepted = constraint.next_bounds(
                best.findings[constraint].value, None if stuck else step, enough
            )
            aims = {**bounds, constraint: aim}
            local, minimal = settings.ROUND_MOVES
            if not self._meet(
                start.free, {**bounds, constraint: accepted}, local=local, minimal=minimal, aims=aims
            ):
                step /= settings.STEP_SHRINKAGE
            elif stuck:
                step = settings.RESTART_STEP

    def cheapen(self, bounds: Bounds) -> None:
        """Seek cheaper trials within the bounds, by turns from the best so far and from afresh."""
        problem, verifier, plain = self.problem, self.verifier, self.starts.plain
        best = verifier.cheapest(bounds)
        if best and best.rank.exceeds(plain.rank, settings.COSTLY_RESULT):
            self.starts.of(_guarantor(bounds))  # at such a price, it may well do better
        if problem.objective.is_sum:  # k-center has been given k-median's result
            self._strand_fewer(bounds)
        left = float(self._cheapening_attempts(bounds))
        for attempt in count():
            best = verifier.cheapest(bounds)
            if best is None or not best.rank.exceeds(plain.rank, self._close_enough(bounds)):
                return
            is_costly = best.rank.exceeds(plain.rank, settings.NOTICEABLE)
            promising = is_costly and problem.k <= settings.FEW_CENTERS
            left -= 0.5 if promising else 1
            if left < 0:
                return
            if attempt == 0:
                start = plain.free
                self._add_cuts(start, bounds)
            else:
                start = best.free if attempt % 2 else cheapest(problem, starts=1)
            free, met = self._move(problem.filled(start), bounds, 0, Mode.THOROUGH)
            if met and not self._too_costly(free, best, bounds):
                self._meet(
                    free, bounds, local=2 * self.attempts, minimal=settings.CHEAPENING_MOVES, incumbent=best
                )

    def _strand_fewer(self, bounds: Bounds) -> None:
        """While the bounds strand more than `plain` does, anneal under the cuts, and repair what that finds.

        A run is of use if it strands less, or leaves more centres that no cut needs. A repair that fails
        still leaves cuts, which the next run must meet.
        """
        verifier, failures = self.verifier, 0
        for _ in range(settings.REACHING_ROUNDS):
            best = verifier.cheapest(bounds)
            if best is None or best.rank.unreached <= self.starts.plain.rank.unreached:
                return
            cuts = self._active_cuts(best.free, bounds)
            if cuts is None or failures == self._reaching_patience:
                return
            free = self._covering.improved_under(best.free, cut_sites(cuts, False), partial(cuts.cover, 0))
            is_leaner = cuts.are_served_by(free).sum() < cuts.are_served_by(best.free).sum()
            if is_leaner or verifier.rank(free).unreached < best.rank.unreached:
                free = self._covering_the_rest(free, cuts)
            elif failures == 0:
                free = self._covering_the_rest(best.free, cuts)
            if verifier.rank(free).unreached >= best.rank.unreached:
                failures += 1
                continue
            free, failures = self._move(free, bounds, 0, Mode.LOCAL)[0], 0
            self._meet(free, bounds, local=settings.REACHING_MOVES, minimal=0, incumbent=best)

    def _covering_the_rest(self, free: Array, cuts: CutSet) -> Array:
        """Hold the centres that serve the cuts, and place the others by the stronger search that has none."""
        is_held = cuts.are_served_by(free)
        around = replace(self.problem, fixed=self.problem.centers(free[is_held]))
        if is_held.all() or not around.strands(self.verifier.solution(free).distances):
            return free
        return np.concatenate([free[is_held], Covering(around).improved(free[~is_held])])

    @cached_property
    def _covering(self) -> Covering:
        return Covering(self.problem)

    @property
    def _reaching_patience(self) -> int:
        """How many runs in a row may find nothing. A run's time grows with the reachable pairs."""
        affordable = settings.REACHING_PAIRS // self.problem.reach_counts.sum()
        return int(np.clip(affordable, *settings.REACHING_PATIENCE))

    def _cheapening_attempts(self, bounds: Bounds) -> int:
        """Under JR alone, the first search brings a sum close to its best, unless candidates are few."""
        is_graded = any(constraint.is_graded for constraint in bounds)
        if is_graded or self.has_few_candidates or not self.problem.objective.is_sum:
            return self.attempts
        return 1 if self.problem.k <= settings.MANY_CENTERS else 0

    def _meet(
        self,
        free: Array,
        bounds: Bounds,
        *,
        local: int,
        minimal: int,
        aims: Bounds | None = None,
        incumbent: Trial | None = None,
    ) -> bool:
        """Cut and move, up to so many times in each mode. Returns whether the bounds came to be met.

        The moves aim at the tighter `aims`, if given. It gives up on centres as costly as the `incumbent`.
        """
        margin, failures = 0.0 if self.has_few_candidates else settings.FIRST_MARGIN, 0
        if any(each.has_quorums for each in bounds):
            local *= settings.QUORUM_PATIENCE
        modes = iter([Mode.LOCAL] * local + [Mode.MINIMAL] * minimal)
        while self._add_cuts(free, bounds):
            mode = next(modes, None)
            if mode is None or failures > settings.MOST_FAILURES:
                return False
            free, met = self._move(free, aims or bounds, margin, mode)
            if self._too_costly(free, incumbent, bounds):
                return False
            if met:  # a growing margin ends the chase after ever smaller violations next to those already cut
                margin = min(settings.MARGIN_GROWTH * margin + settings.LEAST_MARGIN, settings.WIDEST_MARGIN)
            else:
                margin /= settings.MARGIN_SHRINKAGE
                failures += 1
        return True

    def _add_cuts(self, free: Array, bounds: Bounds) -> bool:
        """Add cuts that the centres seem to break. False if there are none: they then passed the audits."""
        found, known = self.verifier.solution(free), np.array([cut.site for cut in self.cuts], np.int64)
        cuts = []
        for constraint, bound in bounds.items():
            cuts += constraint.separate(self.separator, bound, found, known)
        if not any(cut.excess > self.separator.noise for cut in cuts):
            trial = self.verifier.enter(free)
            broken = self.verifier.broken(trial, bounds)
            if broken is None:
                return False
            witness = self.verifier.audit(trial, broken).witness
            cuts += broken.witness_cuts(self.separator, bounds[broken], found, witness)
        for cut in self.cuts:
            cut.is_new = False
        self.cuts = self.cuts[-settings.REMEMBERED_CUTS * settings.ACTIVE_CUTS.at(self.problem.k) :] + cuts
        return True

    def _move(self, free: Array, bounds: Bounds, margin: float, mode: Mode) -> tuple[Array, bool]:
        """Cheap centres near these, and whether they meet the newest cuts and the tightest of the others."""
        self.advance()
        self.moves += 1
        if (cuts := self._active_cuts(free, bounds)) is None:
            return free, False
        free, met = self._mover.move(free, cuts, margin, mode)
        return self.problem.as_audited(free), met

    def _active_cuts(self, free: Array, bounds: Bounds) -> CutSet | None:
        """The newest cuts, and those of the others that these centres come closest to breaking."""
        problem, most = self.problem, settings.ACTIVE_CUTS.at(self.problem.k)
        names = {constraint.name for constraint in bounds}
        cuts = [cut for cut in self.cuts if cut.constraint in names]
        if len(cuts) > most:
            cuts = CutSet(problem, cuts, bounds).tightest(self.verifier.solution(free), most)
        return CutSet(problem, cuts, bounds) if cuts else None

    @cached_property
    def _mover(self) -> MeanMover | MedoidMover | RadiusMover:
        problem, free = self.problem, self.starts.plain.free
        if problem.objective.anywhere:
            return MeanMover(problem, free)
        return MedoidMover(problem, free) if problem.objective.is_sum else RadiusMover(problem)

    def _too_costly(self, free: Array, incumbent: Trial | None, bounds: Bounds) -> bool:
        """Whether these centres would save too little on the incumbent to be worth an audit."""
        if incumbent is None:
            return False
        return not incumbent.rank.exceeds(self.verifier.rank(free), self._close_enough(bounds))

    def _close_enough(self, bounds: Bounds) -> float:
        """The share of the cost that is not worth another audit."""
        if any(each.has_quorums for each in bounds):
            return settings.QUORUM_CLOSE_ENOUGH * 0.5**self.attempts
        return settings.CLOSE_ENOUGH
