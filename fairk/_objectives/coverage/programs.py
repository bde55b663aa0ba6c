"""A covering problem as a program (Church and ReVelle, 1974), and its solution by HiGHS.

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
from fairk._types import Floats, Indices


class Program(NamedTuple):
    objective: Floats
    constraints: list[_highs.Constraint]  # the points' rows, any `Covering.rows`, and the row of the limit
    highest: Floats  # of each variable


def program_of(covering: Covering) -> Program:
    from scipy import sparse

    (n, m), spare = covering.reach.shape, covering.spare
    may_be_left = covering.weights <= (np.inf if spare is None else spare)
    spent = np.append(covering.costs, np.zeros(n))
    left = np.append(np.zeros(m), covering.weights * may_be_left)
    own = sparse.eye_array(n, dtype=bool, format="csc")
    constraints: list[_highs.Constraint] = [(sparse.hstack([covering.reach, own], format="csc"), 1, np.inf)]
    if covering.rows:
        constraints.append(covering.rows)  # HiGHS takes the columns that are left out for zeros
    objective, limited, limit = (left, spent, covering.budget) if spare is None else (spent, left, spare)
    return Program(
        objective, [*constraints, (limited[None], -np.inf, limit)], np.append(np.ones(m), may_be_left)
    )


def variables_of(covering: Covering, plan: Indices) -> Floats:
    is_left = covering.cover_counts(covering.columns_of(plan)) == 0
    return np.append(np.isin(covering.sites, plan), is_left).astype(np.float64)


def is_tractable(covering: Covering, openings: Floats) -> bool:
    """Whether the relaxation is quick to solve exactly, as it is many times over in a proof.

    `openings` are its rough solution. The simplex method takes an iteration for each point that it leaves.
    """
    iterations, left = settings.SIMPLEX_EFFORT // covering.pairs, covering.reach @ openings < settings.COVERED
    if covering.pairs > settings.PROVED_PAIRS or np.count_nonzero(left) > iterations:
        return False
    objective, constraints, highest = program_of(covering)
    return _highs.is_solved_within(objective, constraints, (0, highest), iterations=iterations)


def integer_plan(covering: Covering, start: Indices, effort: float) -> tuple[Indices, float]:
    """The better of a plan and the best that HiGHS finds, and the lower bound that it proves."""
    program = program_of(covering)
    is_site = np.arange(len(program.objective)) < len(covering.sites)
    solved = _highs.solve_integer(
        program.objective,
        program.constraints,
        (0, program.highest),
        is_site,
        nodes=int(np.clip(effort / (covering.pairs + 1), 1, settings.MOST_NODES)),
        presolve=False,  # it takes longer than the search, on what `among` and dominance have left
        start=variables_of(covering, start),
        margin=0.99 if are_whole(covering.terms) else 0,
    )
    if solved.values is None:
        return start, 0
    found = covering.sites[solved.values[is_site] > 0.5]
    return min(start, found, key=covering.value), solved.lower_bound
