"""How the search moves centres, keeping to those whose loads can hold the people."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.costs import Costs
from fairk._balance.assignment.distances import Distances
from fairk._balance.bounds.terms import not_fixed
from fairk._balance.search.medoids import better_medoids
from fairk._balance.search.openings import Openings
from fairk._balance.search.swaps import most_savings
from fairk._core.balance import pricing
from fairk._input.data import Data
from fairk._objectives.problem import Problem
from fairk._objectives.recentering import recentered
from fairk._objectives.sampling import smallest
from fairk._types import Array, Floats, Indices


class Moves:
    """Ways to move the free centres of a clustering.

    `labels` count the fixed centres first, and are of `points`: the problem's own, or a sample. A label of k
    is that of a point that is left out.
    """

    def __init__(self, problem: Problem, openings: Openings, unit: float, far: float) -> None:
        self.problem, self.openings, self.unit, self.far = problem, openings, unit, far

    @cached_property
    def table(self) -> Array | None:
        """Each person's regret at every candidate and then each fixed centre, if they are few and add up."""
        problem, data = self.problem, self.problem.data
        if data.n_points * data.n_candidates > settings.MOST_HELD_PAIRS or not problem.objective.is_sum:
            return None
        sites = np.concatenate([data.centers_at(np.arange(data.n_candidates)), problem.fixed])
        distances = Distances.between(data, sites, problem.run, True, self.far, problem.scales)
        if self.openings.common.rule.leaves_out:
            distances = distances.with_last_center(self.openings.common.left_out)
        assert distances.table is not None
        return Costs.of(distances.table, self.openings.common.rule.people, self.unit, problem.objective).table

    def _best_in_table(self, table: Array, labels: Indices, free: Indices) -> Indices:
        """Each centre at the best candidate for its cluster that no other has."""
        people, pinned = self.openings.common.rule.people, self.problem.pinned
        m, k = self.problem.data.n_candidates, self.problem.k
        costs = pricing.aggregate_sums(table, people.masses, labels, k + 1)[pinned:k, :m]
        loads, free = np.bincount(labels, people.masses, k)[pinned:k], free.copy()
        is_taken = np.zeros(m, bool)
        is_taken[free] = is_taken[self.openings.taken(m)] = True
        for slot, row in enumerate(costs):
            is_closed = is_taken
            if self.openings.loads is not None:
                misfit = self.openings.misfit(loads[slot])[: len(row)]
                is_closed = is_taken | (misfit > misfit[free[slot]])
            best = np.where(is_closed, np.inf, row).argmin()
            if not is_closed[best] and row[best] < row[free[slot]] * (1 - settings.FINE_GAP):
                is_taken[free[slot]], is_taken[best], free[slot] = False, True, best
        return free

    def recentered(self, points: Data, labels: Indices, free: Array) -> Array:
        """Centres that serve the same clusters no worse, and whose loads suit them no worse."""
        problem = self.problem
        if not problem.objective.anywhere and points is problem.data and self.table is not None:
            return self._best_in_table(self.table, labels, free)
        loads = np.bincount(labels, points.given_weights, problem.k)[problem.pinned :]
        loads = loads * (self.openings.common.rule.total / points.weights.sum())
        if problem.scales is not None or self.openings.common.rule.leaves_out:
            is_in = labels < problem.k
            points, labels = points.reweighted(problem.cost_weights * is_in), labels * is_in
        if problem.objective.anywhere:
            return recentered(problem, points, labels, free)
        if self.openings.loads is None and problem.objective.is_sum and not points.is_matrix:
            return better_medoids(
                problem, points, labels, free, self.openings.taken(problem.data.n_candidates)
            )
        if self.openings.loads is None:
            return self._distinct(recentered(problem, points, labels, free), free)
        others = not_fixed(problem.data.n_candidates, self.openings.fixed)

        def fitting(slot: int) -> Indices:
            misfit = self.openings.misfit(loads[slot])
            pool: Indices = others[misfit[others] <= misfit[free[slot]]]
            rows = np.flatnonzero(labels == problem.pinned + slot)
            return pool[smallest(self._costs(points, rows, pool), settings.SHORTLISTED_SITES)]

        return self._distinct(recentered(problem, points, labels, free, fitting), free)

    def swaps(self, free: Indices, prices: Floats, tried: set[tuple[int, int]]) -> list[tuple[int, int]]:
        """Up to k new pairs of a centre and a candidate that could lower the cost, most promising first."""
        problem, openings, assigner = self.problem, self.openings, self.openings.assigner(free)
        assert self.table is not None and assigner is not None
        m, rule = problem.data.n_candidates, assigner.whole_rule
        upper = (rule.loads.envelope.repeated(m) if openings.loads is None else openings.loads).upper[:m]
        savings = most_savings(
            table=self.table[:, :m],
            capacities=np.minimum(upper + openings.common.rule.slack, rule.total),
            masses=rule.people.weights,
            regrets=self.table[
                :, np.concatenate([m + np.arange(problem.pinned), free, np.full(int(rule.leaves_out), -1)])
            ],
            prices=prices,
            loads=rule.load_range(assigner.k),
        )[problem.pinned : problem.k]
        savings[:, np.append(free, openings.taken(m))] = 0
        if openings.loads is not None and not rule.leaves_out:
            for slot in range(len(free)):
                savings[slot, openings.lacking(free, slot, 0)[:m] > 0] = 0
        for closed, opened in tried:
            savings[free == closed, opened] = 0
        best = np.argsort(-savings, axis=1, kind="stable")[:, : settings.SWAPS_PER_CENTER]
        pairs = [(slot, site) for slot, sites in enumerate(best) for site in sites if savings[slot, site] > 0]
        pairs.sort(key=lambda pair: -savings[pair])
        return [(int(free[slot]), int(site)) for slot, site in pairs[: problem.k]]

    def _distinct(self, moved: Indices, free: Indices) -> Indices:
        """The moved centres, but for any that landed on a fixed one."""
        landed = np.isin(moved, self.openings.fixed)
        return np.where(landed & ~np.isin(free, moved), free, moved) if landed.any() else moved

    def fitted(self, points: Data, free: Array, spare: float) -> Array:
        """The centres, with as few swapped as it takes for their loads to hold everyone. It may fail.

        Each swap is the one that adds least to its own cluster's cost, for the lack of room that it removes.
        """
        problem, openings = self.problem, self.openings
        if openings.loads is None or not len(free) or not openings.lacking(free, 0, spare)[free[0]]:
            return free
        labels, free = points.labels(problem.centers(free), problem.run), free.copy()
        candidates = np.arange(problem.data.n_candidates)
        clusters = [np.flatnonzero(labels == problem.pinned + slot) for slot in range(len(free))]
        pools = [
            self._pool(points, rows, site, candidates) for rows, site in zip(clusters, free, strict=True)
        ]
        while (missing := openings.lacking(free, 0, spare)[free[0]]) > 0:
            best = np.inf, 0, 0
            for slot, (pool, costs) in enumerate(pools):
                removed = missing - openings.lacking(free, slot, spare)[pool]
                removed[np.isin(pool, np.append(free, openings.fixed))] = 0
                added = np.maximum(costs - costs[pool == free[slot]][0], 0) + settings.TIE
                ratios = np.divide(
                    added, removed, out=np.full(len(pool), np.inf), where=removed > 1e-9 * missing
                )
                best = min(best, (ratios.min(), slot, pool[ratios.argmin()]))
            if best[0] == np.inf:
                break
            free[best[1]] = best[2]
        return free

    def _pool(self, points: Data, rows: Indices, site: int, candidates: Indices) -> tuple[Indices, Floats]:
        """The candidates to try for a cluster that is now at `site`, and what it would pay at each."""
        assert self.openings.loads is not None
        costs = self._costs(points, rows, candidates)
        lower, upper = self.openings.loads.at(candidates)
        count = settings.FITTED_SITES
        pool = np.unique(np.concatenate([[site], *(smallest(key, count) for key in (costs, -upper, lower))]))
        return pool, costs[pool]

    def _costs(self, points: Data, rows: Indices, pool: Indices) -> Floats:
        """About what these rows would pay at each of some candidates, from a sample of them."""
        problem = self.problem
        if not len(rows):
            return np.zeros(len(pool))
        some = rows[:: 1 + len(rows) // settings.SAMPLED_MEMBERS]
        if points.is_matrix:
            distances = points.block(pool, some, problem.run)
        else:
            distances = points.subset(some).table(problem.data.centers_at(pool), problem.run)
        share = points.weights[rows].sum() / (points.weights.sum() or 1)
        weights = points.weights[some] / (points.weights[some].sum() or 1) * share
        lengths = np.minimum(distances, min(self.far, settings.WIDEST_SPAN * self.unit)) / self.unit
        return np.asarray((problem.objective.costs(lengths) * weights).sum(axis=1))
