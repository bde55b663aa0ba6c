"""The cutting-plane loop, and with it the least figure of a constraint and the least cost."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from fairk._objectives.bound import bounded
from fairk._objectives.problem import Problem
from fairk._objectives.rank import as_integers
from fairk._proportional.search import settings
from fairk._proportional.search.constraint import Bounds, Constraint
from fairk._proportional.search.exact.minimize import at_most, lower_somewhere, minimize
from fairk._proportional.search.exact.model import Model
from fairk._proportional.search.exact.program import Limit, Program, Quorum, Unproved
from fairk._proportional.search.separation import Separator
from fairk._proportional.search.verifier import Trial, Verifier
from fairk._types import Array, Floats, Indices


def is_small(problem: Problem) -> bool:
    """Whether the exact search takes this problem whole."""
    m = problem.data.n_candidates
    return m <= settings.EXACT_CANDIDATES and len(problem.served) * m <= settings.EXACT_PAIRS


def refuse_if_large(problem: Problem, seeks_best: bool) -> None:
    """Refuse `exact=True` for a problem past its limits. `seeks_best` says that a figure is to be least."""
    n, m = len(problem.served), problem.data.n_candidates
    if _is_reducible(problem) and not seeks_best:
        if n * m <= settings.REDUCIBLE_PAIRS:
            return
        limit, other = f"{settings.REDUCIBLE_PAIRS:,}", "pass bound=True instead, which proves a gap"
    else:
        if is_small(problem):
            return
        limit = f"{settings.EXACT_CANDIDATES} candidates and {settings.EXACT_PAIRS:,}"
        other = "leave it off: the constraints are audited either way"
    raise ValueError(
        f"exact=True takes up to {limit} pairs of a point and a candidate for this request, "
        f"not {n:,} x {m:,}; pass fewer candidates, or {other}"
    )


def _is_reducible(problem: Problem) -> bool:
    return problem.objective.is_sum and problem.groups is None


class Exact:
    """It leaves what it finds with the verifier, and raises `Unproved` if a solve passes `nodes` or fails.

    `advance` is called once a solve.
    """

    def __init__(
        self, verifier: Verifier, separator: Separator, nodes: int, advance: Callable[[], None]
    ) -> None:
        self.problem, self.verifier, self.advance = verifier.problem, verifier, advance
        self.separator, self.nodes = separator, nodes
        self.pool = self.problem.distinct(np.arange(self.problem.data.n_candidates))
        self.cuts: list[tuple[Constraint, Callable[[float], Limit | Quorum]]] = []

    @cached_property
    def model(self) -> Model:
        return Model(self.separator, self.pool, self.nodes)

    @property
    def program(self) -> Program:
        return self.model.program

    def find(
        self,
        bounds: Bounds,
        costs: Floats | None = None,
        extra: Sequence[Limit] = (),
        start: Array | None = None,
    ) -> Trial | None:
        """A trial within the bounds and the extra rows at the least `costs`, or None if there is none."""
        decisive: list[Quorum] = []
        while True:
            self.advance()
            rows = [row(bounds[each]) for each, row in self.cuts if bounds.get(each, np.inf) < np.inf]
            chosen = self.program.solve(costs, [*self.model.region_rows, *rows, *extra, *decisive], start)
            if chosen is None:
                return None
            trial = self.verifier.enter(self.problem.free_at(self.model.pool[chosen]))
            if self.verifier.meets(trial, bounds):
                return trial
            for constraint, bound in bounds.items():
                value, witness, _ = self.verifier.audit(trial, constraint)
                if value > bound:
                    cuts = constraint.exact_cuts(
                        self.model, bound, self.verifier.solution(trial.free), witness
                    )
                    self.cuts += [(constraint, row) for row in cuts.lasting]
                    decisive.append(cuts.decisive)

    def lower(self, constraint: Constraint, bounds: Bounds) -> None:
        """Find a constraint's least figure within the bounds, by asking for less while there is any."""
        while (value := self.verifier.least(constraint, bounds)) > constraint.least:
            if not self.find({**bounds, constraint: constraint.just_under(value)}):
                return

    def cheapen(self, bounds: Bounds) -> None:
        """Find the least unreached weight and then the least cost, given one trial within the bounds."""
        reduced = Exact(self.verifier, self.separator, self.nodes, self.advance)
        reduced.pool, reaches = self._within_reach(bounds)
        (reduced if len(reduced.pool) < len(self.pool) else self)._minimize(bounds, reaches)

    def _within_reach(self, bounds: Bounds) -> tuple[Indices, Floats]:
        """The candidates that centres as cheap as the best so far can use, and the points' reaches."""
        problem, best = self.problem, self._cheapest(bounds)
        whole = self.pool, np.full(len(problem.served), np.inf)
        if not _is_reducible(problem) or problem.strands(self.verifier.solution(best.free).distances):
            return whole
        free, _, relaxation = bounded(problem, best.free)
        self.verifier.enter(free)
        if relaxation is None or relaxation.understates:
            return whole
        return relaxation.within(relaxation.cost(self._distances(self._cheapest(bounds))))

    def _minimize(self, bounds: Bounds, reaches: Floats) -> None:
        """`cheapen`, where the best centres leave no point beyond its reach."""
        problem, known = self.problem, self._cheapest(bounds)
        if known.rank.cost == 0 and not problem.strands(self.verifier.solution(known.free).distances):
            return
        if len(reaches) * len(self.pool) > settings.REDUCED_TABLE:
            raise Unproved(f"{len(self.pool):,} candidates could not be ruled out, which is too many")
        program = self.program
        # All distances beyond a point's reach count as the least of them, and so need no variables.
        is_beyond = program.levels > reaches[:, None]
        least_beyond = program.levels.min(axis=1, where=is_beyond, initial=np.inf, keepdims=True)
        levels = np.minimum(program.levels, least_beyond)
        if (pairs := np.count_nonzero(~is_beyond & (levels < np.inf))) > settings.REDUCED_PAIRS:
            raise Unproved(
                f"{pairs:,} pairs of a point and a candidate could not be ruled out, which is too many"
            )

        def solver(costs: Floats, rows: list[Limit]) -> Floats | None:
            trial = self.find(bounds, costs, rows, None if rows else np.isin(self.pool, known.free))
            return None if trial is None else self._distances(trial)

        lost = levels == np.inf
        table = lost * problem.whole_weights[:, None]
        if _is_reducible(problem):
            weights = as_integers(problem.data.weights[problem.served])[0]
            lengths = as_integers(np.where(lost, 0, self._scaled(levels)))[0]
            costs = weights[:, None] * lengths**problem.objective.power
            table = table * (settings.RESOLVED**2 * costs.sum() + 1) + costs  # far above all costs together
        minimize(program, solver, table, [], self._distances(known))
        if problem.groups is not None:
            self._lower_worst_mean(bounds, table)
        elif not problem.objective.is_sum:
            self._shorten(bounds, table)

    def _shorten(self, bounds: Bounds, unreached: Array) -> None:
        """Ask for a shorter radius until there is none. `unreached` is the table of unreached weight."""
        program, best = self.program, self._cheapest(bounds)
        rows = [at_most(unreached, best.rank.unreached)]
        while best.rank.cost > 0:
            too_far = (self._scaled(program.levels) >= float(best.rank.cost)) & (program.levels < np.inf)
            found = self.find(bounds, None, [*rows, Limit.on_total(too_far, 0)])
            if found is None:
                return
            if found.rank < best.rank:
                best = found
            elif len(rows) > settings.MOST_TIES:
                raise Unproved("too many solutions nearly tie in their unreached weight")
            else:  # it leaves more unreached, by less than the solver can see
                rows.append(lower_somewhere(program, unreached, self._distances(found)))

    def _lower_worst_mean(self, bounds: Bounds, unreached: Array) -> None:
        """Ask for a shorter mean in every group until there is none. `unreached` is as for `_shorten`."""
        problem, program, best = self.problem, self.program, self._cheapest(bounds)
        lengths = self._scaled(np.minimum(program.levels, problem.longest))
        tables = [shares[:, None] * lengths for shares in problem.group_shares.T.toarray()]
        rows, found = [at_most(unreached, best.rank.unreached)], best
        for _ in range(settings.MOST_TIES):
            means = [program.entries(table, self._distances(found)).sum() for table in tables]
            if found is best:
                worst = max(means)
            if worst == 0:
                return
            # HiGHS meets limits only to a tolerance. A row in whole numbers surely rules these centres out.
            culprit = unreached if found.rank.unreached > best.rank.unreached else tables[np.argmax(means)]
            rows.append(lower_somewhere(program, culprit, self._distances(found)))
            parts = [np.minimum(table, 2 * worst) / worst * settings.MEAN_SCALE for table in tables]
            limits = [
                Limit.on_total(part, settings.MEAN_SCALE * (1 - 1 / settings.RESOLVED)) for part in parts
            ]
            if (trial := self.find(bounds, sum(parts[1:], parts[0]), [*rows, *limits])) is None:
                return
            found, best = trial, min(best, trial, key=lambda trial: trial.rank)
        raise Unproved("too many solutions nearly tie in their worst group's mean")

    def _scaled(self, levels: Floats) -> Floats:
        """Each point's distances, as the objective counts them."""
        scales = self.problem.scales
        return levels if scales is None else levels * scales[self.problem.served, None]

    def _cheapest(self, bounds: Bounds) -> Trial:
        best = self.verifier.cheapest(bounds)
        assert best is not None
        return best

    def _distances(self, trial: Trial) -> Floats:
        return self.verifier.solution(trial.free).distances[self.problem.served]
