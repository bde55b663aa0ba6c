"""A covering problem as a program (Church and ReVelle, 1974), and the bound that its relaxation proves.

There is a variable for each site, 1 if it is open, and then one for each point, 1 if it is left uncovered. A
point's row says that it is covered or left. One more row holds the cost to the budget, or the weight that is
left to what can be spared.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fairk import _highs
from fairk._objectives.coverage import settings
from fairk._objectives.coverage.covering import Covering, are_whole
from fairk._types import Array, Floats, Indices


class Program(NamedTuple):
    objective: Floats
    constraints: list[_highs.Constraint]  # the points' rows, any `Covering.rows`, and the row of the limit
    highest: Floats  # of each variable


class Relaxed(NamedTuple):
    """An approximate solution of the relaxation."""

    openings: Floats  # for each site, from 0 to 1
    bound: float  # no plan has a lower value


def _program(covering: Covering, cost_unit: float = 1, weight_unit: float = 1) -> Program:
    from scipy import sparse

    (n, m), spare = covering.reach.shape, covering.spare
    may_be_left = covering.weights <= (np.inf if spare is None else spare)
    spent = np.append(covering.costs, np.zeros(n)) / cost_unit
    left = np.append(np.zeros(m), covering.weights * may_be_left) / weight_unit
    constraints: list[_highs.Constraint] = [(sparse.hstack([covering.reach, sparse.eye_array(n)]), 1, np.inf)]
    if covering.rows:
        constraints.append(covering.rows)  # HiGHS takes the columns that are left out for zeros
    objective, limited, limit = (
        (left, spent, covering.budget / cost_unit) if spare is None else (spent, left, spare / weight_unit)
    )
    return Program(
        objective, [*constraints, (limited[None], -np.inf, limit)], np.append(np.ones(m), may_be_left)
    )


def is_tractable(covering: Covering) -> bool:
    """Whether the relaxation is quick to solve exactly, as it is many times over in a proof."""
    if covering.pairs > settings.PROVED_PAIRS:
        return False
    objective, constraints, highest = _program(covering)
    iterations = settings.SIMPLEX_EFFORT // covering.pairs
    return _highs.is_solved_within(objective, constraints, (0, highest), iterations=iterations)


def integer_plan(covering: Covering, start: Indices, effort: float) -> tuple[Indices, float]:
    """The better of a plan and the best that HiGHS finds, and the lower bound that it proves."""
    if not len(covering.sites):
        return start, 0
    program, columns = _program(covering), covering.columns_of(start)
    is_site = np.arange(len(program.objective)) < len(covering.sites)
    values = np.append(np.isin(covering.sites, start), covering.cover_counts(columns) == 0)
    solved = _highs.solve_integer(
        program.objective,
        program.constraints,
        (0, program.highest),
        is_site,
        nodes=int(np.clip(effort / (covering.pairs + 1), 1, settings.MOST_NODES)),
        presolve=False,  # it takes longer than the search, on what `among` and dominance have left
        start=values.astype(np.float64),
        margin=0.99 if are_whole(covering.terms) else 0,
    )
    if solved.values is None:
        return start, 0
    found = covering.sites[solved.values[is_site] > 0.5]
    return min(start, found, key=covering.value), solved.lower_bound


def relaxed(covering: Covering, needed: Array, rng: np.random.Generator) -> Relaxed:
    """Solve the relaxation, on a large problem for the sites in the mask `needed` and a random few more.

    The bound holds for all the sites, however rough the solution.
    """
    is_used = needed | (rng.random(len(needed)) * covering.pairs < settings.RELAXED_PAIRS)
    program = _program(covering.only(is_used), covering.costs.mean() or 1, covering.weights.mean())
    steps = int(settings.RELAXED_STEPS * max(settings.RELAXED_PAIRS / (covering.pairs + 1), 1))
    values, multipliers = _highs.approximate_linear(
        program.objective,
        program.constraints,
        (0, program.highest),
        steps=min(steps, settings.MOST_RELAXED_STEPS),
    )
    openings = np.zeros(len(is_used))
    openings[is_used] = values[: np.count_nonzero(is_used)]
    # Where sites need not overlap, the weights themselves are the best prices, which few steps do not reach.
    plain = np.pad(covering.weights, (0, len(multipliers) - 1 - len(covering.weights)))
    return Relaxed(openings, max(surrogate_bound(covering, each) for each in (multipliers[:-1], plain)))


def surrogate_bound(covering: Covering, multipliers: Floats) -> float:
    """A lower bound from any multipliers of the points' rows, followed by those of `Covering.rows`.

    The rows add up to one inequality that every plan meets: the worth of its open sites and the prices of the
    points that it leaves come to at least `due`. The variables that are limited can supply only so much of
    that, and the others must supply the rest. Each of those two is a fractional knapsack.
    """
    weights, costs = covering.weights, covering.costs
    prices = np.maximum(multipliers[: len(weights)], 0)
    worth, due = prices @ covering.reach, prices.sum()
    magnitude = due
    if rows := covering.rows:
        factors = multipliers[len(weights) :]
        sides = np.where(factors > 0, rows.lower, rows.upper)
        factors, sides = np.where(np.isfinite(sides), [factors, sides], 0)
        worth, due = worth + factors @ rows.matrix, due + factors @ sides
        magnitude += abs(factors) @ abs(sides)
    due -= settings.BOUND_ROUNDING * magnitude
    if covering.spare is None:
        return _least_size(prices, weights, due - _most_value(worth, costs, covering.budget))
    return _least_size(worth, costs, due - _most_value(prices, weights, covering.spare))


def _most_value(values: Floats, sizes: Floats, room: float) -> float:
    total_sizes, total_values = _running_totals(values, sizes)
    return float(np.interp(room, total_sizes, total_values))


def _least_size(values: Floats, sizes: Floats, value: float) -> float:
    total_sizes, total_values = _running_totals(values, sizes)
    return float(np.interp(value, total_values, total_sizes))


def _running_totals(values: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """The sizes and the values of the items that have a value, added up from 0 with the best buys first."""
    values, sizes = values[values > 0], sizes[values > 0]
    with np.errstate(over="ignore"):
        order = np.argsort(sizes / values)
    return np.append(0, sizes[order].cumsum()), np.append(0, values[order].cumsum())
