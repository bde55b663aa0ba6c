"""Centres for a balanced clustering: assign, re-centre and repeat, from several starts.

Starts are compared with fractional counts, on a sample if the points are many: that is quicker, and a sample
might have no whole counts that meet the bounds. On small inputs a local search is quicker still. The best
start then descends again with whole points.
"""

from __future__ import annotations

import enum
import math
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.assigner import stratified
from fairk._balance.assignment.bottleneck import RadiusSearch
from fairk._balance.assignment.costs import Assignment
from fairk._balance.assignment.distances import Distances
from fairk._balance.assignment.final import with_small_costs_resolved
from fairk._balance.assignment.relaxation import relax
from fairk._balance.assignment.scaling import typical_distance, weighted
from fairk._balance.bounds.limits import Limits
from fairk._balance.bounds.people import People
from fairk._balance.search.moves import Moves
from fairk._balance.search.openings import Openings
from fairk._balance.search.score import Score
from fairk._balance.search.starts import fresh_start, relocated, unconstrained
from fairk._input.data import Data
from fairk._objectives.k_medoids import MEANS
from fairk._objectives.problem import Problem
from fairk._running import Report
from fairk._types import Array, Floats, Indices


class Trial(NamedTuple):
    """An assignment to the centres `free`: coordinates if they may go anywhere, and else candidates."""

    score: Score
    free: Array
    assignment: Assignment


class Subset(NamedTuple):
    """The points on which starts are compared: all of them, or a sample with its `Limits.multiplicity`."""

    points: Data
    people: People
    multiplicity: Floats | None = None


class Step(enum.Enum):
    """How a step assigns points to some centres."""

    FRACTIONAL = enum.auto()  # in fractions of those in the subset
    WHOLE = enum.auto()  # all of them, by rounding such fractions
    LOCAL = enum.auto()  # all of them, by a local search over counts


_by_score = attrgetter("score.total")


class Alternation:
    """A step gives no trial if it finds no way to meet its centres' loads."""

    def __init__(self, problem: Problem, openings: Openings) -> None:
        self.problem, self.openings, self.objective = problem, openings, problem.objective
        data, self.common = problem.data, openings.common
        self.taken, people = openings.taken(data.n_candidates), self.common.rule.people
        self.first = unconstrained(problem, self._unconstrained_starts(), self.taken)
        distances = self.common.distances(data, problem.centers(self.first))
        self.unit = typical_distance(distances)
        self.far = self._far(distances)
        self.moves = Moves(problem, openings, self.unit, self.far)
        is_local = self.common.rule.is_by_count and (self.common.few_points or self.common.many_cells)
        self.whole = Step.LOCAL if is_local else Step.WHOLE  # the kind of step for whole points
        self.subset = self.everyone = Subset(data, people)
        self.sample_size = settings.SAMPLE_BASE + settings.SAMPLE_PER_CLUSTER * problem.k
        can_sample = not data.is_matrix and self.objective.is_sum and people.masses is None
        if can_sample and data.n_points > 2 * self.sample_size:
            rows, multiplicity = stratified(people.strata, self.sample_size, problem.rng)
            self.subset = Subset(data.subset(rows), people.subset(rows), multiplicity)

    def _unconstrained_starts(self) -> int:
        is_huge = self._affordable(self.problem.data.n_points) < settings.FEWEST_STARTS
        if is_huge and not self.common.rule.bounds_groups:
            return settings.FEWEST_STARTS
        return settings.UNCONSTRAINED_STARTS

    def _far(self, distances: Distances) -> float:
        """The length that stands for an unreachable pair, so that the search can work its way out of one."""
        if not self.problem.data.is_matrix:
            return settings.LONGEST
        longest = max(distances.largest_under(np.inf), self.unit)
        lightest = min(1.0, float(self.common.rule.people.weights.min())) ** (1 / self.objective.power)
        return min(settings.UNREACHABLE * longest / max(lightest, 1 / settings.UNREACHABLE), settings.LONGEST)

    def best_trial(self, report: Report) -> Trial | None:
        """The best clustering of whole points that is found. It may use unreachable pairs."""
        (trials, kind), n = self._local_optima(report), self.problem.data.n_points
        if not trials:
            return None
        rivals = []
        if kind is Step.LOCAL and self.whole is not Step.LOCAL:
            rivals, trials = trials, self._finalists(trials) or trials
        first, best = trials[0], min(trials, key=_by_score)
        if not self.objective.is_sum:
            return best
        is_huge = n > settings.ROUGH_FINISH * self.sample_size
        tolerance = settings.ROUGH_SAVING if is_huge else settings.FINE_SAVING
        start = self._whole_step(best.free, best.assignment)
        start = start or self._start(best.free, self.whole, surely=True)
        if start is None:
            return None
        final = self._descend(start, self.whole, tolerance)
        if self.subset.points.n_points < n and best.score.is_under(first.score, settings.ROUGH_SAVING):
            # The sample may have missed the outliers for which the unconstrained solution has centres.
            other = self._whole_step(first.free, first.assignment)
            if other and not final.score.is_under(other.score, settings.CATCH_UP_STEPS * tolerance):
                other = self._descend(other, self.whole, tolerance, rival=final)
                final = min(final, other, key=_by_score)
        return min([final, *rivals], key=_by_score)

    def _local_optima(self, report: Report) -> tuple[list[Trial], Step]:
        """The end of a descent from each start, and the kind of step that they took.

        The starts are the unconstrained optimum, random ones, and relocations.
        """
        kind = self._exploring_step()
        first = self._start(self.first, kind, surely=True)
        if first and first.score.has_remote and kind is not self.whole:
            self.subset, kind = self.everyone, self.whole  # a fraction of that cost would hide all others
            first = self._start(self.first, kind, surely=True)
        if first is None:
            return [], kind
        points = self.subset.points
        starts = self._start_count(kind)
        fresh = max(settings.FEWEST_STARTS, min(starts, settings.MOST_STARTS) // 3)
        trials = [self._descend(first, kind, settings.ROUGH_SAVING)]
        best = trials[0]
        for start in range(1, starts):
            if best.score.total == 0 or not len(best.free):
                break
            if start < fresh:
                free = fresh_start(self.problem, points, self.taken)
            else:
                labels = best.assignment.labels
                free = relocated(self.problem, points, best.free, labels, self.taken, self.far, start - fresh)
            if trial := self._start(free, kind):
                trials.append(self._descend(trial, kind, settings.ROUGH_SAVING, best))
                best = min(best, trials[-1], key=_by_score)
            report(0.8 * (start + 1) / starts)
        if self._needs_swaps(best):
            swapped = self._swapped(best)
            if trial := self._step(swapped.free, swapped.assignment, kind):
                trials.append(self._descend(trial, kind, settings.ROUGH_SAVING))
        return trials, kind

    def _finalists(self, trials: list[Trial]) -> list[Trial]:
        """The best few after a descent in fractions, which goes on where a local search stalls."""
        finalists: list[Trial] = []
        for trial in sorted(trials, key=_by_score)[: settings.FINALISTS]:
            if relaxed := self._step(trial.free, trial.assignment, Step.FRACTIONAL):
                rival = min(finalists, key=_by_score, default=None)
                finalists.append(self._descend(relaxed, Step.FRACTIONAL, settings.ROUGH_SAVING, rival))
        return finalists

    def _needs_swaps(self, trial: Trial) -> bool:
        """Whether swaps can be ranked, and may do what re-centring cannot: resize sites, or reach a point."""
        problem = self.problem
        if self.common.rule.bounds_groups or problem.objective.anywhere or self.subset is not self.everyone:
            return False
        paid = problem.data.assigned(problem.centers(trial.free), trial.assignment.labels)
        is_wanted = self.openings.loads is not None or paid.max() == np.inf
        return is_wanted and problem.k > 1 and len(trial.free) > 0 and self.moves.table is not None

    def _swapped(self, trial: Trial) -> Trial:
        """Try the most promising swaps, a round at a time, and keep those that lower the cost.

        They are compared in fractions, as packing whole points is slow.
        """
        trial = self._step(trial.free, trial.assignment, Step.FRACTIONAL) or trial
        affordable = settings.SWAPS_WORK / self.common.step_work(self.problem.data.n_points)
        most, tried = min(affordable, settings.SWAPS_PER_CLUSTER * self.problem.k), set[tuple[int, int]]()
        while len(tried) < most:
            swaps = self.moves.swaps(trial.free, trial.assignment.prices[0], tried)
            if not swaps:
                break
            for closed, opened in swaps[: math.ceil(most - len(tried))]:
                if opened in trial.free or closed not in trial.free:
                    continue
                tried.add((closed, opened))
                free = np.where(trial.free == closed, opened, trial.free)
                following = self._step(free, trial.assignment, Step.FRACTIONAL, 1)
                if following and following.score.is_under(trial.score, settings.FINE_SAVING):
                    trial = following
        return trial

    def _affordable(self, n: int) -> float:
        """How many starts on n points are within the budget."""
        steps = settings.SUM_STEPS if self.objective.is_sum else settings.RADIUS_STEPS
        return settings.STARTS_WORK / self.common.step_work(n) / steps

    def _start_count(self, kind: Step) -> int:
        n, most = self.subset.points.n_points, settings.MOST_STARTS
        # The cost of whole points under loads alone has many local optima.
        if not self.common.rule.bounds_groups and kind is Step.WHOLE and self.objective.is_sum:
            each = settings.STARTS_PER_MEAN if self.objective.anywhere else settings.STARTS_PER_SITE
            most = max(most, min(each * self.problem.k, 2 * n))
        return int(np.clip(self._affordable(n), settings.FEWEST_STARTS, most))

    def _start(self, free: Array, kind: Step, surely: bool = False) -> Trial | None:
        """The first step from these centres, once their loads hold everyone. `surely` tries roomier ones."""
        if kind is Step.LOCAL and self.objective.anywhere:
            free = free[np.lexsort(free.T)]  # its path depends on their order, which last bits may have set
        if self.openings.loads is None:
            return self._step(free, None, kind)
        for spare in settings.SPARE_ROOMS[: None if surely else 1]:
            if trial := self._step(self.moves.fitted(self.subset.points, free, spare), None, kind):
                return trial
        return self._step(self.openings.roomiest, None, kind) if surely else None

    def _exploring_step(self) -> Step:
        """The quickest kind of step by which starts can be compared well."""
        common, n = self.common, self.problem.data.n_points
        if self.subset is not self.everyone:
            return Step.FRACTIONAL
        if not self.objective.is_sum or common.few_points or common.many_cells:
            return self.whole
        is_small = common.cells <= settings.LOCAL_CELLS and n <= settings.LOCAL_POINTS
        return Step.LOCAL if is_small and common.rule.is_by_count else Step.FRACTIONAL

    def _descend(self, trial: Trial, kind: Step, tolerance: float, rival: Trial | None = None) -> Trial:
        """Re-centre and re-assign until a step saves under the share `tolerance`, or cannot catch `rival`."""
        points = self.problem.data if kind is not Step.FRACTIONAL else self.subset.points
        work = self.common.step_work(points.n_points)
        if not self.objective.is_sum:
            work *= settings.RADIUS_STEP_WORK
        steps = int(np.clip(settings.DESCENT_WORK / work, settings.FEWEST_STEPS, settings.MOST_STEPS))
        for step in range(1, steps + 1):
            free = self.moves.recentered(points, trial.assignment.labels, trial.free)
            if np.array_equal(free, trial.free):
                break
            following = self._step(free, trial.assignment, kind, listings=int(step % settings.LIST_LIFE == 0))
            if following is None:
                break
            saved = following.score.saving_over(trial.score)
            if saved >= 0:
                trial = following
            if saved <= tolerance * trial.score.ordinary:
                break
            if rival is not None and rival.score.saving_over(trial.score) > settings.CATCH_UP_STEPS * saved:
                break
        return trial

    def _step(self, free: Array, warm: Assignment | None, kind: Step, listings: int = 2) -> Trial | None:
        """`listings` is as for `Assigner.begin`."""
        if kind is Step.FRACTIONAL:
            return self._fractional_step(free, warm, listings)
        return self._whole_step(free, warm, listings, local=kind is Step.LOCAL)

    def _fractional_step(self, free: Array, warm: Assignment | None, listings: int) -> Trial | None:
        """The fractional cost of these centres on `subset`, with rounded labels that may miss a bound."""
        (points, people, multiplicity), assigner = self.subset, self.openings.assigner(free)
        if assigner is None:
            return None
        limits = (
            assigner.whole_limits
            if multiplicity is None
            else Limits(assigner.whole_rule, assigner.k, multiplicity)
        )
        distances = assigner.distances(points, self.problem.centers(free), self.far)
        costs, transport = assigner.begin(
            distances, self.unit, self.objective, limits, warm, listings=listings, sample=people
        )
        relaxed = relax(costs, limits, transport, gap=settings.ROUGH_GAP, rounds=assigner.quick_rounds)
        labels = relaxed.labels(costs)
        score = self._score(distances, people, labels)
        if relaxed.value < np.inf:
            score = score._replace(total=Score.of_cost(relaxed.value + costs.offset).total)
        return Trial(
            score,
            free,
            Assignment(labels, people.by_stratum(labels, costs.k), transport.prices, shortlists=costs.ends),
        )

    def _whole_step(
        self, free: Array, warm: Assignment | None, listings: int = 1, local: bool = False
    ) -> Trial | None:
        """An assignment of all points to these centres, within the bounds. `local` is `Assigner.quick`'s."""
        if (assigner := self.openings.assigner(free)) is None:
            return None
        distances = assigner.distances(self.problem.data, self.problem.centers(free), self.far)
        people = self.everyone.people
        if self.objective.is_sum:
            found = assigner.quick(distances, self.unit, self.objective, warm, listings=listings, local=local)
        else:
            is_met = warm is not None and assigner.whole_rule.accepts(warm.labels, assigner.k)
            found = warm if is_met else assigner.quick(distances, self.unit, MEANS, None)
            found = found and RadiusSearch(assigner, distances, found).tighten(settings.ROUGH_RADIUS)
        if found is None:
            return None
        score = self._score(distances, people, found.labels)
        if score.has_remote:
            found = with_small_costs_resolved(assigner, distances, self.objective, found, thorough=False)
            score = self._score(distances, people, found.labels)
        return Trial(score, free, found)

    def _score(self, distances: Distances, people: People, labels: Indices) -> Score:
        return Score.of(
            weighted(distances.assigned(labels), people, self.objective), self.objective, self.unit
        )
