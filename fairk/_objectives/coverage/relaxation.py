"""A rough solution of a covering program's linear relaxation, and the bound that its multipliers prove."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fairk._core.coverage.fractions import take_steps
from fairk._core.runtime.control import Run
from fairk._objectives.coverage import settings
from fairk._objectives.coverage.covering import Covering, Rows, are_whole
from fairk._objectives.coverage.programs import program_of, variables_of
from fairk._types import Floats, Indices


class Relaxed(NamedTuple):
    """An approximate solution of the relaxation."""

    openings: Floats  # for each site, from 0 to 1
    bound: float  # no plan has a lower value


def relaxed(covering: Covering, plan: Indices, rng: np.random.Generator, run: Run) -> Relaxed:
    """Solve the relaxation from a plan; on a large problem, for the plan's sites and a random few more.

    Each round is twice as long as the last. They end once one closes little of the gap between the bound and
    the plan. The bound holds for all the sites, however rough the solution.
    """
    is_used = np.isin(covering.sites, plan)
    is_used |= rng.random(len(is_used)) * covering.pairs < settings.RELAXED_PAIRS
    part, value, openings = covering.only(is_used), covering.value(plan), np.zeros(len(is_used))
    # Where sites need not overlap, the weights themselves are the best prices, which few steps do not reach.
    plain = np.pad(covering.weights, (0, len(covering.rows.lower) if covering.rows else 0))
    bound, earlier = surrogate_bound(covering, plain), -np.inf
    if not part.pairs:
        return Relaxed(openings, bound)
    for openings[is_used], multipliers in _rounds(part, plan, run):
        latest = surrogate_bound(covering, multipliers)
        bound = max(bound, latest)
        is_slow = 0 <= latest - earlier < settings.LEAST_CLOSED * (value - bound)
        if is_slow or not gap_of(covering, plan, bound):
            break
        earlier = latest if latest > 0 else -np.inf
    return Relaxed(openings, bound)


def _rounds(covering: Covering, plan: Indices, run: Run) -> Iterator[tuple[Floats, Floats]]:
    """Ever better openings of the sites, and multipliers for `surrogate_bound`."""
    from scipy import sparse

    (n, m), (objective, constraints, highest) = covering.reach.shape, program_of(covering)
    (matrix, _, _), ((sizes,), _, room), is_free = constraints[0], constraints[-1], highest > 0
    rows = covering.rows or Rows(sparse.csc_array((0, m)), np.empty(0), np.empty(0))
    # Each finite side of those rows becomes a lower side, with a price of its own.
    sides, eye = np.append(rows.lower, -rows.upper), sparse.eye_array(len(rows.lower))
    signs, sides = sparse.vstack([eye, -eye], format="csr")[sides > -np.inf], sides[sides > -np.inf]
    further = sparse.hstack([signs @ rows.matrix, sparse.csc_array((len(sides), n))], format="csc")
    matrix = sparse.vstack([matrix, further], format="csc", dtype=np.float32)[:, is_free]
    program = matrix, np.append(np.ones(n), sides), objective[is_free], sizes[is_free], room

    scales, counts = _price_scales(covering, plan), covering.cover_counts(covering.columns_of(plan))
    values = variables_of(covering, plan)[is_free]
    prices = np.pad(scales * np.maximum(1 - counts / 2, 0), (0, len(sides)))
    moves = settings.PRICE_STRIDE * np.append(scales, np.full(len(sides), (scales @ covering.reach).mean()))
    magnitudes, steps = abs(matrix), settings.FIRST_STEPS
    loads = np.maximum(moves @ magnitudes, moves.min())
    while steps <= min(settings.RELAXED_EFFORT / covering.pairs, settings.MOST_STEPS):
        # Any positive numbers in place of `shares` give stable strides. These favour the variables in use.
        shares = values + settings.LEAST_OPENING
        strides = shares / loads, moves / np.maximum(magnitudes @ shares, settings.LEAST_OPENING)
        values, prices = take_steps(*program, (values, prices), strides, steps, run)
        yield values[:m], np.append(prices[:n], np.asarray(prices[n:] @ signs))
        steps *= 2


def _price_scales(covering: Covering, plan: Indices) -> Floats:
    """About how high each point's price may be. For a budget that is its weight; else prices share a cost."""
    weights = covering.weights
    if covering.spare is not None:  # all points that cannot be spared are alike
        weights = np.minimum(weights, max(covering.spare, weights.min()))
        weights = weights / weights.sum() * (covering.totals(plan)[1] or 1) / settings.PRICED_SHARE
    return np.asarray(np.maximum(weights, weights.max() / settings.WIDEST_RATIO))


def gap_of(covering: Covering, plan: Indices, bound: float) -> float:
    """How far a plan's value may be over the least, given a bound that holds to the solver's tolerance."""
    terms, value = covering.terms, covering.value(plan)
    tolerance = settings.SOLVER_TOLERANCE + settings.BOUND_ROUNDING * value
    if are_whole(terms):
        return max(value - max(math.ceil(bound - tolerance), 0), 0)
    if value - bound <= tolerance and terms[terms > 0].min() > 10 * settings.SOLVER_TOLERANCE:
        return 0
    return min(max(value - bound, 0) + tolerance, value)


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
