"""The linear program over aggregates, by a primal-dual interior-point method that uses its shape.

HiGHS takes seconds once there are thousands of rows. Here a Newton step is cheap: aggregates and rows are
eliminated one by one, which leaves a price for each tally and cluster. No point is in two groups of one
attribute, so the widest attribute's prices fall into independent k × k blocks, with a narrow border for the
rest. Each step is a predictor and a corrector. No proof rests on this arithmetic: the caller derives its own
from the multipliers.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from fairk._balance import settings
from fairk._balance.assignment.aggregation import Aggregates, Flow
from fairk._balance.bounds.limits import Inequalities, Limits
from fairk._core.balance import pricing
from fairk._types import Floats, Indices


def _widest(rows: Inequalities) -> slice:
    """The tallies of the attribute with the most groups."""
    return max(rows.spans, key=lambda span: span.stop - span.start)


def newton_work(limits: Limits) -> float:
    """About the arithmetic in one step's factorisation."""
    span = _widest(limits.rows)
    blocks = span.stop - span.start
    border = sum(limits.rows.references.shape) - blocks
    return float(limits.k**3 * (2 * blocks * (1 + border + border**2) + border**3))


class _Program:
    """The variables, none negative, are the routes' amounts, the references, and rows' room and excess.

    An aggregate's amounts add up to its size from the start. The (rows, k) limits are met only at the end.
    """

    def __init__(self, aggregates: Aggregates, limits: Limits, unit: float, penalty: float) -> None:
        from scipy import sparse

        self.rows, self.k, self.n = limits.rows, limits.k, limits.rule.total
        self.types, self.sizes = aggregates.strata, aggregates.sizes
        routes = aggregates.routes & np.isfinite(aggregates.costs)
        routes[np.arange(len(routes)), aggregates.homes] = True
        self.aggregate, self.end = np.divmod(np.flatnonzero(routes), self.k)
        self.starts = np.searchsorted(self.aggregate, np.arange(len(routes) + 1))
        self.cell = self.types[self.aggregate] * self.k + self.end
        self.changes = aggregates.costs[self.aggregate, self.end]

        count, (tallies, references) = len(self.rows.limits), self.rows.references.shape
        self.signs, self.factors = self.rows.signs[:, None], self.rows.factors[:, None]
        places = self.rows.tallies, np.arange(count)
        self.by_tally: Any = sparse.csr_array((np.ones(count), places), (tallies, count))
        self.edges = np.cumsum([len(self.end), references * self.k, count * self.k])
        self.costs = np.zeros(self.edges[-1] + count * self.k)
        self.costs[: len(self.end)] = np.clip(self.changes / unit, -settings.COST_RANGE, settings.COST_RANGE)
        self.costs[self.edges[-1] :] = penalty / unit

    def parts(self, values: Floats) -> list[Floats]:
        """Views of the four kinds of variable; all but the first have a column for each cluster."""
        amounts, *others = np.split(values, self.edges)
        return [amounts, *(part.reshape(-1, self.k) for part in others)]

    def aggregate_total(self, amounts: Floats) -> Floats:
        """For each route, the sum over its aggregate."""
        return np.bincount(self.aggregate, amounts)[self.aggregate].astype(float, copy=False)

    def counts(self, amounts: Floats) -> Floats:
        """The (types, k) counts that these amounts on the routes make."""
        counts = np.bincount(self.cell, amounts, self.rows.members.shape[1] * self.k)
        return counts.astype(float, copy=False).reshape(-1, self.k)

    def by_reference(self, of_row: Floats) -> Floats:
        """A (rows, k) array, added up by the reference that each row uses."""
        return np.asarray(self.rows.references.T @ (self.by_tally @ of_row))

    def sides(self, tally: Floats, references: Floats) -> Floats:
        """The rows' left-hand sides, of shape (rows, k)."""
        at = self.rows.tallies
        return self.signs * tally[at] + self.factors * (self.rows.references @ references)[at]

    def route_prices(self, tally_prices: Floats) -> Floats:
        """What each route pays, under (tallies, k) prices."""
        return np.take(self.rows.members.T @ tally_prices, self.cell)

    def priced(self, multipliers: Floats) -> Floats:
        """Each variable's cost under these multipliers on the rows."""
        routes = self.route_prices(self.by_tally @ (self.signs * multipliers))
        references = self.by_reference(self.factors * multipliers)
        charges: Floats = np.concatenate([routes, references, multipliers, -multipliers], axis=None)
        return self.costs + charges

    def bound(self, priced: Floats, multipliers: Floats) -> float:
        """The lower bound on the optimum that the multipliers give, with `priced` the costs under them."""
        routes, references, _, _ = self.parts(priced)
        least = np.minimum.reduceat(routes, self.starts[:-1]) @ self.sizes
        return float(
            least + np.minimum(references, 0).sum() * self.n - (self.rows.limits * multipliers).sum()
        )

    def missed(self, values: Floats) -> Floats:
        """The residual of each row, with its room and excess counted."""
        amounts, references, room, excess = self.parts(values)
        tally = self.rows.members @ self.counts(amounts)
        return self.sides(tally, references) + room - excess - self.rows.limits

    def start(self) -> tuple[Floats, Floats, Floats]:
        """Values, their reduced costs and the multipliers.

        The multipliers start half way to the penalty: they fall quickly, but would rise only in short steps.
        """
        half = self.costs[-1] / 2
        values, reduced = np.ones(len(self.costs)), np.full(len(self.costs), half)
        multipliers = np.full((len(self.signs), self.k), half)
        amounts, references, room, excess = self.parts(values)
        routes, reference_costs, _, _ = self.parts(reduced)
        costs = self.costs[: len(amounts)]
        routes += costs - np.minimum.reduceat(costs, self.starts[:-1])[self.aggregate]
        amounts[:] = self.sizes[self.aggregate] / routes / self.aggregate_total(1 / routes)
        product = amounts @ routes / len(amounts)
        references[:] = self.n / self.k
        reference_costs[:] = product / references
        room[:] = excess[:] = np.abs(self.missed(values)) + product / half
        return values, reduced, multipliers

    def flow(self, values: Floats, multipliers: Floats, unit: float, error: float) -> Flow:
        """The answer, in the caller's units."""
        amounts, _, room, excess = self.parts(values)
        # No variable ever reaches 0, so a row is missed only where its multiplier is up at the penalty.
        missed = (excess - room)[(excess > room) & (excess > 1 - multipliers / self.costs[-1])]
        change, multipliers = float(self.changes @ amounts), np.maximum(multipliers, 0).T.ravel() * unit
        return Flow(
            counts=self.counts(amounts).T,
            change=change,
            excess=float(missed.sum()),
            multipliers=multipliers,
            error=error * unit,
        )


class _Prices:
    """The symmetric system that is left, factorised. With M the members and L the types' Laplacians:

    (M L Mᵀ + diagonal) · prices − slope · references = first
    −slopeᵀ · prices − reference_diagonal · references = second
    """

    def __init__(
        self,
        rows: Inequalities,
        laplacians: Floats,
        diagonal: Floats,
        slope: Floats,
        reference_diagonal: Floats,
    ) -> None:
        from scipy.linalg import lu_factor

        k, members, flat = diagonal.shape[1], rows.members, laplacians.reshape(len(laplacians), -1)
        self.inner = np.arange(len(diagonal))[_widest(rows)]
        self.outer = np.delete(np.arange(len(diagonal)), self.inner)
        width, each = len(self.outer) + len(reference_diagonal), np.arange(k)

        def to_border(tallies: Indices) -> Floats:
            links = np.zeros((len(tallies), k, width, k))
            for place, other in enumerate(self.outer):
                links[:, :, place] = ((members[tallies] * members[[other]]) @ flat).reshape(-1, k, k)
            links[:, each, len(self.outer) :, each] = -slope[tallies].T[:, :, None] * rows.references[tallies]
            return links.reshape(-1, width * k)

        blocks = (members[self.inner].power(2) @ flat).reshape(-1, k, k)
        blocks[:, each, each] += settings.RIDGE * blocks[:, each, each] + diagonal[self.inner]
        corner, first_reference = np.zeros((width * k, width * k)), len(self.outer) * k
        corner[:first_reference] = to_border(self.outer)
        corner[first_reference:] = corner[:, first_reference:].T
        corner += np.diag(
            settings.RIDGE * corner.diagonal() + np.append(diagonal[self.outer], -reference_diagonal)
        )
        self.edge, self.inverses = to_border(self.inner), np.linalg.inv(blocks)
        self.through = (self.inverses @ self.edge.reshape(len(blocks), k, -1)).reshape(self.edge.shape)
        self.corner = lu_factor(corner - self.edge.T @ self.through, check_finite=False)

    def solve(self, first: Floats, second: Floats) -> tuple[Floats, Floats]:
        """The prices and references, for these right-hand sides."""
        from scipy.linalg import lu_solve

        k, prices = first.shape[1], np.empty_like(first)
        inner = (self.inverses @ first[self.inner, :, None]).ravel()
        border = np.append(first[self.outer], second) - inner @ self.edge
        border = lu_solve(self.corner, border, check_finite=False)
        prices[self.inner] = (inner - self.through @ border).reshape(-1, k)
        prices[self.outer], references = np.split(border.reshape(-1, k), [len(self.outer)])
        return prices, references


class _Newton:
    """The linearised program, in which each variable moves by its `scaling` times the fall in its cost."""

    def __init__(self, program: _Program, scaling: Floats) -> None:
        self.program, rows = program, program.rows
        self.routes, self.references, self.room, self.excess = program.parts(scaling)
        self.shares = self.routes / program.aggregate_total(self.routes)
        # Eliminating a tally's rows leaves one diagonal term, and one slope against the reference.
        self.row_weights = 1 / (self.room + self.excess + settings.DAMPING)
        self.diagonal = 1 / np.maximum(program.by_tally @ self.row_weights, 1e-30)
        self.slope = self.diagonal * (program.by_tally @ (self.row_weights * program.signs * program.factors))
        self.deviations = program.factors - program.signs * self.slope[rows.tallies]
        reference_diagonal = program.by_reference(self.row_weights * self.deviations**2) + 1 / self.references
        laplacians = pricing.laplacians(
            program.starts, program.types, program.end, self.routes, rows.members.shape[1], program.k
        )
        self.prices = _Prices(rows, laplacians, self.diagonal, self.slope, reference_diagonal)

    def within_aggregates(self, amounts: Floats) -> Floats:
        """The changes to the routes, less what would alter an aggregate's size."""
        return amounts - self.shares * self.program.aggregate_total(amounts)

    def step(self, unpriced: Floats, missed: Floats) -> tuple[Floats, Floats]:
        """Changes to the values and the multipliers that bring the rows' residuals, `missed`, to 0.

        `unpriced` is how the values would change if the multipliers did not.
        """
        program, rows = self.program, self.program.rows
        amounts, references, room, excess = program.parts(unpriced)
        row_terms = self.row_weights * (missed + room - excess)
        tally_terms = self.diagonal * (program.by_tally @ (program.signs * row_terms))
        prices, references = self.prices.solve(
            rows.members @ program.counts(self.within_aggregates(amounts)) + tally_terms,
            program.by_reference(row_terms * self.deviations) - references / self.references,
        )
        tally = self.diagonal * prices - tally_terms - self.slope * (rows.references @ references)
        multipliers = row_terms + self.row_weights * program.sides(tally, references)
        amounts = self.within_aggregates(amounts - self.routes * program.route_prices(prices))
        room, excess = room - self.room * multipliers, excess + self.excess * multipliers
        return np.concatenate([amounts, references, room, excess], axis=None), multipliers


def _step_length(values: Floats, changes: Floats) -> float:
    """The share of a step that stops just short of taking a value to 0."""
    return 1 / max(1.0, float(-(changes / values).min()) / settings.STEP_TO_BOUNDARY)


def interior_flow(
    aggregates: Aggregates, limits: Limits, unit: float, penalty: float, gap: float
) -> Flow | None:
    """As `best_flow`, to within `gap` units a point, or else None. The aggregates have no shares."""
    program = _Program(aggregates, limits, unit, penalty)
    values, reduced, multipliers = program.start()
    routes, acceptable = slice(len(program.end)), None
    for _ in range(settings.MOST_NEWTON_STEPS):
        missed, priced, value = program.missed(values), program.priced(multipliers), program.costs @ values
        error = abs(value - program.bound(priced, multipliers)) + np.abs(missed * multipliers).sum()
        scale, products = len(aggregates.of_point) + max(float(value), 0), values @ reduced
        if error <= gap * scale:
            return program.flow(values, multipliers, unit, error)
        if error <= settings.ACCEPTABLE_ERROR * scale and (
            acceptable is None or error * unit < acceptable.error
        ):
            acceptable = program.flow(values, multipliers, unit, error)
        if not products > 1e-6 * error:  # what is left is rounding
            break
        ratio, off = reduced / values, priced - reduced
        scaling = 1 / ratio
        scaling[routes] = 1 / (ratio[routes] + settings.DAMPING)
        newton, target = _Newton(program, scaling), -values
        off[routes] -= program.aggregate_total(off[routes] * newton.shares)  # their own prices are free
        for predicting in (True, False):
            change, moved = newton.step(scaling * (target * ratio - off), missed)
            shift = (target - change) * ratio
            primal, dual = _step_length(values, change), _step_length(reduced, shift)
            if predicting:  # the further this step could go, the closer to 0 the next one aims
                aim = ((values + primal * change) @ (reduced + dual * shift) / products) ** 3 * products
                target = (aim / len(values) - change * shift) / reduced - values
        values, reduced = values + primal * change, reduced + dual * shift
        multipliers = multipliers + dual * moved
    return acceptable
