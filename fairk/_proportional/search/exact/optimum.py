"""The cutting-plane loop, and with it the least figure of a constraint and the least cost."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from fairk._objectives.problem import Problem
from fairk._objectives.rank import as_integers
from fairk._proportional.search import settings
from fairk._proportional.search.constraint import Bounds, Constraint
from fairk._proportional.search.exact.minimize import at_most, lower_somewhere, minimize
from fairk._proportional.search.exact.model import Model
from fairk._proportional.search.exact.program import Limit, Quorum, Unproved
from fairk._proportional.search.separation import Separator
from fairk._proportional.search.verifier import Trial, Verifier
from fairk._types import Array, Floats


def is_small(problem: Problem) -> bool:
    """Whether the exact search takes this problem."""
    m = problem.data.n_candidates
    return m <= settings.EXACT_CANDIDATES and len(problem.served) * m <= settings.EXACT_PAIRS


class Exact:
    """It leaves what it finds with the verifier, and raises `Unproved` if a solve passes `nodes` or fails.

    `advance` is called once a solve.
    """

    def __init__(
        self, verifier: Verifier, separator: Separator, nodes: int, advance: Callable[[], None]
    ) -> None:
        self.problem, self.verifier, self.advance = verifier.problem, verifier, advance
        self.model = Model(separator, nodes)
        self.program = self.model.program
        self.cuts: list[tuple[Constraint, Callable[[float], Limit | Quorum]]] = []

    def find(self, bounds: Bounds, costs: Floats | None = None, extra: Sequence[Limit] = ()) -> Trial | None:
        """A trial within the bounds and the extra rows at the least `costs`, or None if there is none."""
        decisive: list[Quorum] = []
        while True:
            self.advance()
            rows = [row(bounds[each]) for each, row in self.cuts if bounds.get(each, np.inf) < np.inf]
            chosen = self.program.solve(costs, [*self.model.region_rows, *rows, *extra, *decisive])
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
        problem, program = self.problem, self.program

        def solver(costs: Floats, rows: list[Limit]) -> Floats | None:
            trial = self.find(bounds, costs, rows)
            return None if trial is None else self._distances(trial)

        lost = program.levels == np.inf
        table = lost * problem.whole_weights[:, None]
        if problem.objective.is_sum:
            weights = as_integers(problem.data.weights[problem.served])[0]
            lengths = as_integers(np.where(lost, 0, self._scaled_levels))[0]
            costs = weights[:, None] * lengths**problem.objective.power
            table = table * (settings.RESOLVED**2 * costs.sum() + 1) + costs  # far above all costs together
        minimize(program, solver, table, [], self._distances(self._cheapest(bounds)))
        if not problem.objective.is_sum:
            self._shorten(bounds, table)

    def _shorten(self, bounds: Bounds, unreached: Array) -> None:
        """Ask for a shorter radius until there is none. `unreached` is the table of unreached weight."""
        program, best = self.program, self._cheapest(bounds)
        rows = [at_most(unreached, best.rank.unreached)]
        while best.rank.cost > 0:
            too_far = (self._scaled_levels >= float(best.rank.cost)) & (program.levels < np.inf)
            found = self.find(bounds, None, [*rows, Limit.on_total(too_far, 0)])
            if found is None:
                return
            if found.rank < best.rank:
                best = found
            elif len(rows) > settings.MOST_TIES:
                raise Unproved("too many solutions nearly tie in their unreached weight")
            else:  # it leaves more unreached, by less than the solver can see
                rows.append(lower_somewhere(program, unreached, self._distances(found)))

    @property
    def _scaled_levels(self) -> Floats:
        """Each point's distances, as the objective counts them."""
        scales = self.problem.scales
        return (
            self.program.levels if scales is None else self.program.levels * scales[self.problem.served, None]
        )

    def _cheapest(self, bounds: Bounds) -> Trial:
        best = self.verifier.cheapest(bounds)
        assert best is not None
        return best

    def _distances(self, trial: Trial) -> Floats:
        return self.verifier.solution(trial.free).distances[self.problem.served]
