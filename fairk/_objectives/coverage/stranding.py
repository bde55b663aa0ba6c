"""Centres that strand few people, where a matrix has unreachable pairs: covering, at any finite distance.

Swaps alone are poor at it, since the last few places are reached only if several centres shift together.
"""

from __future__ import annotations

import math

import numpy as np

from fairk._objectives.coverage import settings
from fairk._objectives.coverage.covering import Covering, Rows, in_units, reach_of
from fairk._objectives.coverage.search import best_plan
from fairk._objectives.problem import Problem
from fairk._objectives.sampling import draw
from fairk._types import Indices


def least_stranding(problem: Problem, free: Indices, rows: Rows | None = None) -> Indices:
    """As many free centres, which strand as little as was found: these, if none strand less.

    They keep to the problem's regions, and to any further `rows` on the candidates, which `free` must meet.
    """
    covering = _covering(problem, len(free), rows)
    plan = best_plan(covering, problem.rng, problem.run, start=free, prove=False).plan
    plan = problem.filled(np.append(plan, free))
    return min(free, plan, key=covering.value)


def _covering(problem: Problem, count: int, rows: Rows | None) -> Covering:
    """The problem of the points that the fixed centres leave; of a sample of them, if they are very many."""
    data, lengths = problem.data, problem.reach_counts
    is_left = (data.labels(problem.fixed, problem.run) < 0) & (lengths > 0) & (lengths < data.n_candidates)
    weights = data.weights * is_left
    most = settings.STRANDING_PAIRS / lengths[weights > 0].mean()
    points, multiples = draw(
        problem.weights * is_left / np.maximum(lengths, 1), max(int(most), 1), problem.rng
    )
    weights = in_units(weights)[0].copy()
    weights[points] *= multiples
    reach, points = reach_of(data, points, math.inf, problem.run)
    sites = np.arange(data.n_candidates)
    covering = Covering(
        reach, weights[points], sites, np.ones(len(sites)), count, rows=_all_rows(problem, rows)
    )
    return covering.among(True if problem.regions is None else problem.regions.is_open)


def _all_rows(problem: Problem, rows: Rows | None) -> Rows | None:
    """A row for each of the problem's regions, and then these."""
    from scipy import sparse

    if (regions := problem.regions) is None:
        return rows
    m = len(regions.of)
    members = sparse.csc_array((np.ones(m), (regions.of, np.arange(m))), (len(regions.lower), m))
    parts = [
        Rows(members, regions.lower.astype(np.float64), regions.upper.astype(np.float64)),
        *([rows] if rows else []),
    ]
    matrices, lowers, uppers = zip(*parts, strict=True)
    return Rows(sparse.vstack(matrices, format="csc"), np.concatenate(lowers), np.concatenate(uppers))
