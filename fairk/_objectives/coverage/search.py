"""The best plan that is found for a covering problem, and a proved bound on the best there is.

1. The greedy rule and the swap search give a good plan, and the relaxation gives a bound.
2. The relaxation is nearly whole on most real maps. So the plan's sites and the few that the relaxation opens
   most, the core, often hold a best plan, which HiGHS finds quickly.
3. For the proof, HiGHS goes on to all the sites, where that is tractable.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from fairk._core.coverage.annealing import Annealing
from fairk._core.coverage.dominance import undominated
from fairk._core.runtime.control import Run
from fairk._objectives.coverage import settings
from fairk._objectives.coverage.covering import NO_PLAN, Covering
from fairk._objectives.coverage.programs import integer_plan, is_tractable
from fairk._objectives.coverage.relaxation import gap_of, relaxed
from fairk._objectives.sampling import smallest
from fairk._types import Indices


class Found(NamedTuple):
    plan: Indices
    gap: float  # no plan's `Covering.value` is lower by more than this


def best_plan(
    covering: Covering, rng: np.random.Generator, run: Run, *, start: Indices = NO_PLAN, prove: bool = True
) -> Found:
    """A plan that is no worse than `start`. If the problem has `rows`, that must meet them and the limit.

    Without `prove`, the last step is left out. Under `rows` only HiGHS searches, since the swaps know none.
    """
    plan = start
    if covering.pairs and not covering.rows:
        is_useful = undominated(covering.reach, covering.costs, run)
        covering = covering.among(is_useful | np.isin(covering.sites, start))
        plan = _annealed(covering, min(start, covering.greedy(run), key=covering.value), rng, run)
    if covering.value(plan) == 0:
        return Found(plan, 0)
    is_core = np.isin(covering.sites, plan)
    openings, bound = relaxed(covering, plan, rng, run)
    is_core[smallest(-openings, math.ceil(settings.CORE_MULTIPLE * openings.sum()) + 1)] = True
    if gap_of(covering, plan, bound) and (core := covering.among(is_core)).pairs <= settings.CORE_PAIRS:
        plan = min(plan, integer_plan(core, plan, settings.CORE_EFFORT)[0], key=covering.value)
    if prove and gap_of(covering, plan, bound) and is_tractable(covering, openings):
        plan, proved = integer_plan(covering, plan, settings.PROVING_EFFORT)
        bound = max(bound, proved)
    return Found(plan, gap_of(covering, plan, bound))


def _annealed(covering: Covering, plan: Indices, rng: np.random.Generator, run: Run) -> Indices:
    """The plan after one run of the swap search, at temperatures set by what its least useful sites cover."""
    costs, spare = covering.costs, covering.spare
    weights = np.ones(len(covering.weights)) if spare == 0 else covering.weights  # all must be covered alike
    scale = 2.0 ** (settings.WEIGHT_BITS - math.frexp(weights.sum())[1])
    seed, columns = rng.integers(1, 2**63, 4).astype(np.uint64), covering.columns_of(plan)
    search = Annealing(covering.reach, covering.by_point, np.ceil(weights * scale), costs, columns, seed, run)
    losses = search.losses
    if not (is_telling := (losses > 0) & (costs > 0)).any():
        return plan
    unit = float(np.quantile(losses[is_telling], settings.LEAST_USEFUL))
    price = float((losses[is_telling] / costs[is_telling]).min())
    step_effort = covering.pairs / len(costs) + len(plan)
    steps = int(min(settings.SWEEPS * len(costs), settings.ANNEALING_EFFORT / step_effort))
    limits = covering.budget, -1 if spare is None else spare * scale
    columns = search.cool(*limits, price, settings.HOTTEST * unit, settings.COLDEST * unit, steps)
    return min(plan, covering.sites[columns], key=covering.value)
