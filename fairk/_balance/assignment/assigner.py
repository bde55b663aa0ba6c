"""What every assignment of one request shares, and the quick assignment that searches repeat."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.coarsening import coarsened
from fairk._balance.assignment.costs import Assignment, Costs, first_transport, moved_to
from fairk._balance.assignment.distances import Distances
from fairk._balance.assignment.listing import Listing
from fairk._balance.assignment.relaxation import Relaxed, relax
from fairk._balance.assignment.rounding import Rounding
from fairk._balance.bounds.limits import Limits
from fairk._balance.bounds.people import People
from fairk._balance.bounds.rule import Range, Rule
from fairk._balance.feasibility.counts import Verdict
from fairk._balance.feasibility.decision import by_counting, decided
from fairk._core.balance.transport import Transport
from fairk._core.runtime.control import Run
from fairk._input.data import Data
from fairk._objectives.objective import Objective
from fairk._types import Array, Floats, Indices


def stratified(types: Indices, size: int, rng: np.random.Generator) -> tuple[Indices, Floats]:
    """About `size` rows with every type in proportion, and how many points a row of each type stands for."""
    totals = np.bincount(types)
    chosen = rng.random(len(types)) < np.maximum(size / len(types), settings.FEWEST_SAMPLED / totals)[types]
    chosen[np.isin(types, np.flatnonzero(np.bincount(types[chosen], minlength=len(totals)) == 0))] = True
    return np.flatnonzero(chosen), totals / np.bincount(types[chosen])


@dataclass(frozen=True)
class Assigner:
    """Assigns the rule's points to any k centres that have its loads, given their distances."""

    rule: Rule  # as the user gave it, but `for_solvers`. It gives the lower bound
    k: int
    occupied: bool  # whether every cluster must have a point
    run: Run
    decides: bool = True  # whether its `verdict` may take integer programs
    left_out: float = np.inf  # if the rule `leaves_out`, the distance to the last cluster, which k counts

    def with_loads(self, loads: Range) -> Assigner:
        return replace(self, rule=replace(self.rule, loads=loads), decides=False)

    @cached_property
    def whole_rule(self) -> Rule:
        return self.rule.for_whole_points(self.occupied)

    @cached_property
    def limits(self) -> Limits:
        return Limits(self.rule, self.k)

    @cached_property
    def whole_limits(self) -> Limits:
        return Limits(self.whole_rule, self.k)

    @cached_property
    def verdict(self) -> Verdict:
        """Whether the rule can be met at all. It is asked for only where rounding has failed."""
        return (decided if self.decides else by_counting)(self.whole_rule, self.k)

    @property
    def cells(self) -> int:
        return self.k * len(self.rule.groups.of_type)

    @property
    def many_cells(self) -> bool:
        """Whether a linear program is too slow for every step of a search, and counts can be varied."""
        return self.cells > settings.MANY_CELLS and self.rule.is_by_count

    @property
    def few_points(self) -> bool:
        """Whether clusters have so few that fractions say little about whole points."""
        if self.rule.people.masses is None and not self.rule.bounds_groups:  # the relaxation is whole already
            return self.rule.n <= settings.FEW_POINTS
        return self.rule.n <= settings.FEW_POINTS or self.rule.n < settings.FEW_PER_CELL * self.cells

    @property
    def rounds_each_step(self) -> bool:
        """Whether a search for centres should compare whole assignments, and can afford to."""
        return self.few_points and not self.many_cells

    def is_listed(self, n: int) -> bool:
        """Whether n points get shortlists, in place of a table of all pairs."""
        is_large = self.k > settings.FEW_TO_LIST and n * self.k > settings.LARGE_TO_LIST
        return is_large and not self.rule.bounds_groups

    def affordable(self, budget: float, n: int) -> int:
        """How many assignments of n points a budget allows, which counts pairs of a point and a cell."""
        return int(budget // (n * self.cells + settings.LEAST_PAIRS))

    def distances(
        self, points: Data, centers: Array, far: float = np.inf, scales: Floats | None = None
    ) -> Distances:
        """The distances from centres to points, with inf where a point alone is over the centre's load."""
        distances = Distances.between(
            points, centers, self.run, not self.is_listed(points.n_points), far, scales
        )
        if self.rule.leaves_out:
            distances = distances.with_last_center(self.left_out)
        masses, heaviest = self.rule.people.masses, self.whole_rule.heaviest_points(self.k)
        if masses is None or masses.max() <= heaviest.min():
            return distances
        return distances.mapped(
            lambda centers, block: np.where(masses > heaviest[centers, None], np.inf, block)
        )

    def known(self, warm: Assignment | None) -> Verdict:
        """The counts and labels of `warm` if it meets the rule, and otherwise a verdict with no counts."""
        return (
            Verdict(None)
            if warm is None or len(warm.labels) != self.rule.n
            else Verdict.on(self.whole_rule, warm.labels, self.k)
        )

    def ways(self, warm: Assignment | None) -> Iterator[Verdict]:
        """Counts for rounding to start from: those of `warm`, and if it has none, those of `verdict`."""
        yield (known := self.known(warm))
        if known.counts is None and self.verdict.counts is not None:
            yield self.verdict

    def begin(
        self,
        distances: Distances,
        unit: float,
        objective: Objective,
        limits: Limits,
        warm: Assignment | None,
        *,
        radius: float = np.inf,
        kept: Indices | None = None,
        listings: int = settings.MOST_ROUNDS,
        sample: People | None = None,
    ) -> tuple[Costs, Transport]:
        """The table of costs for these distances, and a first transport from which to solve the relaxation.

        `kept` and `listings` matter to shortlists alone: see `Listing.solved`. `sample` is the people of the
        distances if they are not the rule's, or if `warm` has labels that miss it by rounding.
        """
        people, incumbent = sample or self.rule.people, None
        if warm is not None and len(warm.labels) == len(people):
            incumbent = warm.labels if sample or self.whole_rule.accepts(warm.labels, self.k) else None
        if not limits.rule.bounds_groups and (warm is None or not warm.prices.any()):
            warm = self._coarse_start(distances, unit, objective, limits, people, radius) or warm
        if distances.table is None:
            always = [] if kept is None or people.masses is None else [kept]  # one person is never left split
            listing = Listing(distances, people, unit, objective, radius, incumbent, self.run)
            return listing.solved(limits, warm, always, listings)
        costs = Costs.of(distances.table, people, unit, objective, radius, incumbent)
        return costs, self._start(costs, warm)

    def _coarse_start(
        self,
        distances: Distances,
        unit: float,
        objective: Objective,
        limits: Limits,
        people: People,
        radius: float,
    ) -> Assignment | None:
        """A warm start for loads alone, from a sample. None if the sample saves no time or has no answer."""
        if (coarse := coarsened(distances, people, limits)) is None:
            return None
        rows, smaller = coarse[0], Assigner(coarse[1], self.k, False, self.run)
        problem = distances.of_points(rows), unit, objective, smaller.limits
        costs, transport = smaller.begin(*problem, None, radius=radius, listings=settings.COARSE_LISTINGS)
        is_met = relax(costs, smaller.limits, transport).met
        return Assignment(transport.labels, transport.counts, transport.prices) if is_met else None

    def _start(self, costs: Costs, warm: Assignment | None) -> Transport:
        """A first transport, with the counts of `warm`, or else of a sample, or else of the data's make-up.

        If only loads are bounded it has no counts to meet, and takes just the prices of `warm`.
        """
        n, rule, run = len(costs.people), self.whole_rule, self.run
        if warm is None and n > settings.SAMPLED_START and rule.is_by_count:
            warm = self._on_sample(costs)
        labels = warm.labels if warm is not None and len(warm.labels) == n else None  # a sample's are no use
        if not rule.bounds_groups:
            return costs.transport(
                np.zeros((1, self.k)) if warm is None else warm.prices, labels, run, splits=True
            )
        if warm is None:
            return first_transport(costs, run)
        return moved_to(costs, warm.counts, warm.prices, labels, run)

    def _on_sample(self, costs: Costs) -> Assignment:
        """Counts and prices from a sample of the points."""
        share = settings.START_SHARE
        rows, multiplicity = stratified(
            costs.people.strata, len(costs.people) // share, np.random.default_rng(0)
        )
        sample = costs._replace(
            table=costs.table[rows],
            people=costs.people.subset(rows),
            offset=costs.offset / share,
            baseline=costs.baseline / share,
        )
        limits, transport = Limits(self.whole_rule, self.k, multiplicity), self._start(sample, None)
        relaxed = relax(sample, limits, transport, gap=settings.STEP_GAP, rounds=settings.SAMPLE_ROUNDS)
        return Assignment(transport.labels, relaxed.counts, transport.prices)

    def quick(
        self,
        distances: Distances,
        unit: float,
        objective: Objective,
        warm: Assignment | None,
        *,
        listings: int = 2,
    ) -> Assignment | None:
        """A whole assignment for a step of a longer search, or None if no way is found.

        Where a linear program is too slow for every step, it keeps `warm`'s counts and multipliers, and the
        local search alone changes the counts. `listings` is as for `begin`.
        """
        limits, effort = self.whole_limits, settings.STEP_EFFORT.at(self.k) if self.few_points else 0
        for known in self.ways(warm):
            costs, transport = self.begin(
                distances, unit, objective, limits, warm, kept=known.labels, listings=listings
            )
            if self.many_cells and warm and warm.multipliers is not None and known.labels is warm.labels:
                relaxed = Relaxed(
                    transport, transport.counts, np.inf, 0, warm.multipliers, True, is_exact=True
                )
            else:
                relaxed = relax(costs, limits, transport, gap=settings.STEP_GAP, rounds=settings.STEP_ROUNDS)
            if relaxed.impossible:
                break
            if found := Rounding(costs, limits, relaxed, self.run, known).quick(effort):
                return found
        return None
