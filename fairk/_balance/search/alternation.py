"""Centres for a balanced clustering: assign and re-centre in turn, then move some centres afar and repeat.

Where clusters have many points the search goes by fractional assignments, and on a sample if the points are
very many: that is quicker, and a sample might have no whole counts that meet the bounds. Only its best
centres get whole points. Where clusters have few, fractions say little, and every step is rounded.
"""

from __future__ import annotations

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
from fairk._balance.search.starts import by_prices, first_start, relocated, towards_loads, unconstrained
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
    """The points of the fractional steps: all of them, or a sample with its `Limits.multiplicity`."""

    points: Data
    people: People
    multiplicity: Floats | None = None


_by_score = attrgetter("score.total")


class Alternation:
    """The search for centres, by steps that assign the points and then re-centre the clusters.

    A step gives no trial if it finds no way to meet its centres' loads.
    """

    def __init__(self, problem: Problem, openings: Openings) -> None:
        self.problem, self.openings, self.objective = problem, openings, problem.objective
        data, self.common = problem.data, openings.common
        self.taken, people = openings.taken(data.n_candidates), self.common.rule.people
        self.seeding, self.first = problem, first_start(problem, openings.fixed)
        rule = self.common.rule
        if openings.loads is None and self.objective.is_sum and not rule.leaves_out and len(self.first):
            loads = rule.load_range(problem.k).times(data.weights.sum() / rule.total)
            self.seeding, self.first = towards_loads(problem, self.first, loads, self.taken)
        distances = Distances.between(
            data, problem.centers(self.first), problem.run, False, scales=problem.scales
        )
        self.unit = typical_distance(distances)
        self.far = self._far(distances)
        self.moves = Moves(problem, openings, self.unit, self.far)
        self.subset = self.everyone = Subset(data, people)
        sample_size = settings.SAMPLE_BASE + settings.SAMPLE_PER_CLUSTER * problem.k
        can_sample = not data.is_matrix and self.objective.is_sum and people.masses is None
        can_sample &= problem.scales is None and not self.common.rule.leaves_out
        if can_sample and data.n_points > 2 * sample_size:
            rows, multiplicity = stratified(people.strata, sample_size, problem.rng)
            self.subset = Subset(data.subset(rows), people.subset(rows), multiplicity)

    def _far(self, distances: Distances) -> float:
        """The length that stands for an unreachable pair, so that the search can work its way out of one."""
        if self.common.rule.leaves_out:
            return 2 * min(self.common.left_out, settings.LONGEST / 2)
        if not self.problem.data.is_matrix:
            return settings.LONGEST
        longest = max(distances.largest_under(np.inf), self.unit)
        lightest = min(1.0, float(self.common.rule.people.weights.min())) ** (1 / self.objective.power)
        return min(settings.UNREACHABLE * longest / max(lightest, 1 / settings.UNREACHABLE), settings.LONGEST)

    def best_trial(self, report: Report, given: tuple[Array, Assignment] | None = None) -> Trial | None:
        """The best clustering of whole points that is found. It may use unreachable pairs.

        `given` is one more start, as centres and their assignment.
        """
        common = self.common
        whole = self.subset is self.everyone and (common.rounds_each_step or not self.objective.is_sum)
        best = self._start(self.first, whole, surely=True)
        if best and best.score.has_remote and not whole:
            self.subset, whole = self.everyone, True  # a fraction of that cost would hide all others
            best = self._start(self.first, whole, surely=True)
        starts = [trial for trial in (best, given and self._step(*given, whole)) if trial]
        if not starts:
            return None
        best = min((self._descend(trial, whole) for trial in starts), key=_by_score)
        if whole or common.rule.bounds_groups:
            best = self._restarted(best, whole, report)
        elif not common.rule.leaves_out:
            best = self._relocated(best, report)
        if self._needs_swaps(best):
            swapped = self._swapped(best)
            if trial := self._step(swapped.free, swapped.assignment, whole):
                best = min(best, self._descend(trial, whole), key=_by_score)
        if whole:
            return best
        start = self._whole_step(best.free, best.assignment) or self._start(best.free, True, surely=True)
        if start is None:
            return None
        if self.subset is self.everyone:
            can_gain = best.score.is_under(start.score, settings.CLOSE_COST)
        else:
            can_gain = self._recentered_score(start).is_under(start.score, settings.ROUGH_SAVING)
        return self._descend(start, True) if can_gain else start

    def _recentered_score(self, trial: Trial) -> Score:
        """The score of the same clusters, of points that weigh the same, after their centres have moved."""
        data, labels = self.problem.data, trial.assignment.labels
        centers = self.problem.centers(self.moves.recentered(data, labels, trial.free))
        return Score.of(data.assigned(centers, labels), self.objective, self.unit)

    def _tries(self, most: int, budget: float = settings.STARTS_PAIRS) -> range:
        """The further descents that are within the budget, up to `most`."""
        affordable = self.common.affordable(budget, self.subset.points.n_points)
        return range(min(affordable, most) if len(self.first) else 0)

    def _restarted(self, best: Trial, whole: bool, report: Report) -> Trial:
        """The best of this trial, and descents from random starts and relocations."""
        problem, most = self.problem, settings.MOST_STARTS
        if not self.common.rule.bounds_groups and self.objective.is_sum:  # packing has many local optima
            most = max(most, min(settings.STARTS_PER_CENTER * problem.k, 2 * problem.data.n_points))
        for attempt in (
            tries := self._tries(most, settings.STARTS_PAIRS if whole else settings.PROGRAM_PAIRS)
        ):
            if best.score.total == 0:
                break
            if attempt < min(len(tries), settings.MOST_STARTS) // 3:
                free = unconstrained(self.seeding, 1, self.taken)
            else:
                points, labels = self.subset.points, best.assignment.labels
                free = relocated(problem, points, best.free, labels, self.taken, self.far, attempt)
            if trial := self._start(free, whole):
                best = min(best, self._descend(trial, whole, best), key=_by_score)
            report(0.8 * (attempt + 1) / len(tries))
        return best

    def _relocated(self, best: Trial, report: Report) -> Trial:
        """The best of this trial, and descents after moving centres `by_prices`: fewer after each failure."""
        (points, people, _), problem = self.subset, self.problem
        count = math.ceil(settings.RELOCATED_SHARE * len(best.free))
        for attempt in (tries := self._tries(settings.MOST_STARTS)):
            labels, prices = best.assignment.labels, best.assignment.prices[0] * people.total
            lengths = problem.scaled(
                np.minimum(points.assigned(problem.centers(best.free), labels), self.far)
            )
            costs = people.weights * self.objective.costs(
                np.minimum(lengths / self.unit, settings.LONGEST_IN_UNITS)
            )
            free = by_prices(problem, points, best.free, labels, costs, prices, count, self.taken)
            trial = self._start(free, False, best.assignment)
            if trial and (trial := self._descend(trial, False, best)).score.total < best.score.total:
                best = trial
            else:
                count = math.ceil(count / 2)
            report(0.8 * (attempt + 1) / len(tries))
        return best

    def _needs_swaps(self, trial: Trial) -> bool:
        """Whether swaps can be ranked, and may do what re-centring cannot: resize sites, or reach a point."""
        problem = self.problem
        if self.common.rule.bounds_groups or problem.objective.anywhere or self.subset is not self.everyone:
            return False
        paid = problem.data.assigned(problem.centers(trial.free), trial.assignment.labels % problem.k)
        is_wanted = self.openings.loads is not None or self.common.rule.leaves_out or paid.max() == np.inf
        return is_wanted and problem.k > 1 and len(trial.free) > 0 and self.moves.table is not None

    def _swapped(self, trial: Trial) -> Trial:
        """Try the most promising swaps, a round at a time, and keep those that lower the cost.

        They are compared in fractions, as packing whole points is slow.
        """
        trial = self._step(trial.free, trial.assignment, False) or trial
        affordable = self.common.affordable(settings.SWAPS_PAIRS, self.problem.data.n_points)
        most, tried = min(affordable, settings.SWAPS_PER_CLUSTER * self.problem.k), set[tuple[int, int]]()
        while len(tried) < most:
            swaps = self.moves.swaps(trial.free, trial.assignment.prices[0], tried)
            if not swaps:
                break
            for closed, opened in swaps[: most - len(tried)]:
                if opened in trial.free or closed not in trial.free:
                    continue
                tried.add((closed, opened))
                free = np.where(trial.free == closed, opened, trial.free)
                following = self._step(free, trial.assignment, False, 1)
                if following and following.score.is_under(trial.score, settings.FINE_SAVING):
                    trial = following
        return trial

    def _start(
        self, free: Array, whole: bool, warm: Assignment | None = None, surely: bool = False
    ) -> Trial | None:
        """The first step from these centres, once their loads hold everyone. `surely` tries roomier ones."""
        if whole and self.objective.anywhere:
            free = free[np.lexsort(free.T)]  # rounding depends on their order, which last bits may have set
        if self.openings.loads is None:
            return self._step(free, warm, whole)
        for spare in settings.SPARE_ROOMS[: None if surely else 1]:
            if trial := self._step(self.moves.fitted(self.subset.points, free, spare), warm, whole):
                return trial
        return self._step(self.openings.roomiest, None, whole) if surely else None

    def _descend(self, trial: Trial, whole: bool, rival: Trial | None = None) -> Trial:
        """Re-centre and re-assign until a step saves next to nothing, or cannot catch `rival`."""
        points = self.problem.data if whole else self.subset.points
        for step in range(1, settings.MOST_STEPS + 1):
            free = self.moves.recentered(points, trial.assignment.labels, trial.free)
            if np.array_equal(free, trial.free):
                break
            following = self._step(
                free, trial.assignment, whole, listings=int(step % settings.LIST_LIFE == 0)
            )
            if following is None:
                break
            saved = following.score.saving_over(trial.score)
            if saved >= 0:
                trial = following
            if saved <= settings.ROUGH_SAVING * trial.score.ordinary:
                break
            if rival is not None and rival.score.saving_over(trial.score) > settings.CATCH_UP_STEPS * saved:
                break
        return trial

    def _step(self, free: Array, warm: Assignment | None, whole: bool, listings: int = 2) -> Trial | None:
        """Assign points to these centres, whole or in fractions. `listings` is as for `Assigner.begin`."""
        return (self._whole_step if whole else self._fractional_step)(free, warm, listings)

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
        distances = assigner.distances(points, self.problem.centers(free), self.far, self.problem.scales)
        costs, transport = assigner.begin(
            distances, self.unit, self.objective, limits, warm, listings=listings, sample=people
        )
        relaxed = relax(costs, limits, transport, gap=settings.ROUGH_GAP, rounds=1)
        labels = relaxed.labels(costs)
        score = self._score(distances, people, labels)
        if relaxed.value < np.inf:
            score = score._replace(total=Score.of_cost(relaxed.value + costs.offset).total)
        return Trial(
            score,
            free,
            Assignment(labels, people.by_stratum(labels, costs.k), transport.prices, shortlists=costs.ends),
        )

    def _whole_step(self, free: Array, warm: Assignment | None, listings: int = 1) -> Trial | None:
        """An assignment of all points to these centres, within the bounds."""
        if (assigner := self.openings.assigner(free)) is None:
            return None
        distances = assigner.distances(
            self.problem.data, self.problem.centers(free), self.far, self.problem.scales
        )
        people = self.everyone.people
        if self.objective.is_sum:
            found = assigner.quick(distances, self.unit, self.objective, warm, listings=listings)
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
        lengths = weighted(distances.assigned(labels), people, self.objective)
        if not self.common.rule.leaves_out:
            return Score.of(lengths, self.objective, self.unit)
        is_in = labels < self.problem.k  # tolerances are to be shares of what those who are served pay
        score = Score.of(lengths[is_in], self.objective, self.unit)
        return score._replace(
            total=score.total + Score.of_cost(self.objective.total(lengths[~is_in] / self.unit)).total
        )
