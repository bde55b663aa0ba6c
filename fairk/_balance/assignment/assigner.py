"""What every assignment of one request shares, and the quick assignment that searches repeat."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.coarsening import coarsened
from fairk._balance.assignment.costs import Assignment, Costs, first_transport, moved_to
from fairk._balance.assignment.distances import Distances
from fairk._balance.assignment.listing import Listing
from fairk._balance.assignment.relaxation import relax
from fairk._balance.assignment.rounding import make_whole
from fairk._balance.bounds.limits import Limits
from fairk._balance.bounds.people import People
from fairk._balance.bounds.rule import Range, Rule
from fairk._balance.feasibility.counts import Verdict
from fairk._balance.feasibility.decision import find_counts
from fairk._core.balance.rebalance import Rebalancer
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
    verdict: Verdict | None = None  # on whether the rule can be met, if that has been sought

    def with_loads(self, loads: Range) -> Assigner:
        return replace(self, rule=replace(self.rule, loads=loads), verdict=None)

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
    def feasible(self) -> Assignment | None:
        """A way to meet the rule, blind to distances. If the rule `is_by_count`, it has no labels."""
        counts, _, labels = self.verdict or find_counts(self.whole_rule, self.k, self.run, thorough=False)
        if labels is not None:
            return Assignment.at(self.rule.people, labels, self.k)
        return None if counts is None else Assignment(np.empty(0, np.int64), counts, np.zeros(counts.T.shape))

    @property
    def cells(self) -> int:
        return self.k * len(self.rule.groups.of_type)

    @property
    def quick_rounds(self) -> int:
        """How many linear programs a step of a longer search may solve."""
        return 3 if self.cells <= settings.FEW_CELLS else 1

    @property
    def many_cells(self) -> bool:
        """Whether a linear program is too slow for every step of a search, and counts can be varied."""
        return self.cells > settings.MANY_CELLS and self.rule.is_by_count

    @property
    def few_points(self) -> bool:
        """Whether clusters have so few that fractions say little about whole points."""
        is_weighted = self.rule.people.masses is not None
        per_cell = settings.FEW_WEIGHTED_PER_CELL if is_weighted else settings.FEW_PER_CELL
        return self.rule.n <= settings.FEW_POINTS or self.rule.n < per_cell * self.cells

    def is_listed(self, n: int) -> bool:
        """Whether n points get shortlists, in place of a table of all pairs."""
        is_large = self.k > settings.FEW_TO_LIST and n * self.k > settings.LARGE_TO_LIST
        return is_large and not self.rule.bounds_groups

    def step_work(self, n: int) -> float:
        """About the time to assign n points once, in passes over one entry of the table of distances.

        The second term is a fit to the linear programs, which have up to about 50 aggregates a cell, or else
        to the transport.
        """
        if self.rule.bounds_groups:
            types_a_point = 1 if self.rule.people.heads is None else len(self.rule.groups.of_type)
            return n * self.k + 200 * types_a_point * min(n, 50 * self.cells) * (1 + self.k / 50)
        per_pair = settings.LISTED_PAIR_WORK if self.is_listed(n) else settings.PAIR_WORK
        return n * (per_pair * self.k + settings.POINT_WORK) + settings.STEP_OVERHEAD

    def distances(self, points: Data, centers: Array, far: float = np.inf) -> Distances:
        return Distances.between(points, centers, self.run, not self.is_listed(points.n_points), far)

    def incumbent(self, warm: Assignment | None) -> Assignment | None:
        """What rounding falls back on: the `feasible` counts, or `warm` if its labels will do."""
        if not self.rule.is_by_count and warm is not None and self.whole_rule.accepts(warm.labels, self.k):
            return warm
        return self.feasible

    def begin(
        self,
        distances: Distances,
        unit: float,
        objective: Objective,
        limits: Limits,
        warm: Assignment | None,
        *,
        radius: float = np.inf,
        kept: Assignment | None = None,
        listings: int = settings.MOST_ROUNDS,
        sample: People | None = None,
    ) -> tuple[Costs, Transport]:
        """`Costs.of` the distances, and a transport from which to relax under `limits`.

        `kept` and `listings` matter to shortlists alone: see `Listing.solved`. `sample` is the people of the
        distances if they are not the rule's, or if `warm` has labels that miss it by rounding.
        """
        people, incumbent = sample or self.rule.people, None
        if warm is not None and len(warm.labels) == len(people):
            incumbent = warm.labels if sample or self.whole_rule.accepts(warm.labels, self.k) else None
        if not limits.rule.bounds_groups and (warm is None or not warm.prices.any()):
            warm = self._coarse_start(distances, unit, objective, limits, people, radius) or warm
        if distances.table is None:
            is_needed = kept is not None and people.masses is not None  # one person is never left split
            listing = Listing(distances, people, unit, objective, radius, incumbent, self.run)
            return listing.solved(limits, warm, [kept.labels] if kept and is_needed else [], listings)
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
        """Prices for loads alone, from a sample, if one is worth solving and can be."""
        if (coarse := coarsened(distances, people, limits)) is None:
            return None
        rows, smaller = coarse[0], Assigner(coarse[1], self.k, False, self.run)
        problem = distances.of_points(rows), unit, objective, smaller.limits
        costs, transport = smaller.begin(*problem, None, radius=radius, listings=settings.COARSE_LISTINGS)
        return Assignment.of(transport) if relax(costs, smaller.limits, transport).met else None

    def _start(self, costs: Costs, warm: Assignment | None) -> Transport:
        """A transport with `warm`'s counts, a sample's, or the data's make-up. Loads need only prices."""
        n, rule, run = len(costs.people), self.whole_rule, self.run
        if warm is None and n > settings.SAMPLED_START and rule.is_by_count:
            warm = self._on_sample(costs)
        labels = warm.labels if warm is not None and len(warm.labels) == n else None  # a sample's are no use
        if not rule.bounds_groups:
            return costs.transport(
                np.zeros((1, self.k)) if warm is None else warm.prices, labels, run, splits=True
            )
        if warm is None:
            return first_transport(costs, rule, run)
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

    def kept(self, costs: Costs, transport: Transport, warm: Assignment | None) -> Assignment | None:
        """`warm`'s counts or labels, from what `begin` returned, if they meet the rule."""
        if self.rule.is_by_count:
            return Assignment.of(transport) if self.whole_rule.allows(transport.counts) else None
        if warm is None or not self.whole_rule.accepts(warm.labels, self.k):
            return None
        regret = costs.regret(warm.labels)
        return warm._replace(regret=regret) if regret < np.inf else None

    def quick(
        self,
        distances: Distances,
        unit: float,
        objective: Objective,
        warm: Assignment | None,
        *,
        listings: int = 2,
        local: bool = False,
    ) -> Assignment | None:
        """A whole assignment, no costlier than that `kept`. With a `feasible` one, it needs only reach.

        `local` changes counts one point at a time, and solves a linear program only if that finds no way. It
        is for a rule that `is_by_count`.
        `listings` is as for `begin`.
        """
        limits, incumbent = self.whole_limits, self.incumbent(warm)
        costs, transport = self.begin(
            distances, unit, objective, limits, warm, kept=incumbent, listings=listings
        )
        kept = self.kept(costs, transport, warm)
        if local and (found := self._searched(costs, transport, kept)):
            return found
        relaxed = relax(costs, limits, transport, gap=settings.STEP_GAP, rounds=self.quick_rounds + 1)
        found = make_whole(costs, limits, relaxed, incumbent, self.run)
        return kept if found is None or (kept is not None and kept.regret <= found.regret) else found

    def _searched(self, costs: Costs, transport: Transport, kept: Assignment | None) -> Assignment | None:
        """`quick`'s local search, from the transport's counts if they are `kept`, or else the nearest."""
        rule = self.whole_rule
        if kept is None:
            if self.many_cells:  # a repair from so far off would be slow
                return None
            transport = costs.transport(np.zeros_like(transport.prices), None, self.run)
        search = Rebalancer(rule, transport.counts, transport, self.run)
        if not search.repair(settings.PATIENCE):
            return None
        search.descend()
        each = settings.STEP_TRIALS_PER_CELL if self.few_points else 1
        search.perturb(min(each * self.cells, settings.STEP_PERTURBATION // (self.cells * self.k)))
        return Assignment.of(transport) if rule.allows(transport.counts) else None
