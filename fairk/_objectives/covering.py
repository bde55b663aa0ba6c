"""Centres that strand few people, where a matrix has unreachable pairs: the maximal covering problem.

Swaps are poor at it, since the last few places are reached only if several centres shift together. So this
heuristic anneals, on a far smaller problem: one without distances, without the sites whose points another
site reaches too, and with the points that have the same sites merged. Each run gets different regions right,
and a small integer program picks the best among all the runs' centres (Rosing and ReVelle, 1997).

Annealing on all the sites can take ten times as long, and without the integer program a large state ends up
to 2% worse.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from fairk import _highs
from fairk._core.objectives.annealing import Annealing
from fairk._core.objectives.dominance import undominated
from fairk._input.matrices import finite_rows
from fairk._input.sparse import SparseMatrix
from fairk._objectives import settings
from fairk._objectives.problem import Problem
from fairk._objectives.sampling import draw
from fairk._types import Floats, Indices

WEIGHT_BITS = 44  # the weights are rounded to whole numbers that add up to about this many bits


class Covering:
    """Which candidates reach which of the points that the fixed centres leave.

    `matrix` has a row for each point or for a sample of them, and `weights` is 0 for those that need nothing.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, data = problem, problem.data
        lengths = problem.reach_counts
        is_left = data.labels(problem.fixed, problem.run) < 0
        weights = problem.weights * (is_left & (lengths > 0) & (lengths < data.n_candidates))
        if data.sparse is None:
            most = settings.COVERING_ENTRIES / lengths[weights > 0].mean()
            rows, multiples = draw(weights / np.maximum(lengths, 1), max(int(most), 1), problem.rng)
            self.matrix, weights = finite_rows(data.points, rows), weights[rows] * multiples
        else:
            self.matrix = data.sparse
        self.weights = np.ceil(weights / weights.sum() * 2**WEIGHT_BITS)
        self.sites = undominated(self.matrix, (weights > 0).view(np.uint8), problem.run)

    def improved(self, free: Indices) -> Indices:
        """Free centres that strand as little as was found: these, if none strand less."""
        pool = Pool(self, free, self.sites)
        best, failures = pool.start, 0
        for _ in range(settings.COVERING_ROUNDS):
            before, ends = best, pool.runs(best)
            best = min(before, *ends, key=lambda end: end.stranded)
            if best.stranded == 0 or not any(best.beats(end) for end in ends):
                break
            recombined = pool.recombined([before, *ends[: settings.RECOMBINED_RUNS]])
            best = min(best, recombined, key=lambda end: end.stranded)
            failures = 0 if best.beats(before) else failures + 1
            if failures == settings.COVERING_PATIENCE:
                break
        return pool.free_at(best)


class Choice(NamedTuple):
    """Centres, as positions in a pool's sites with the fixed ones first, and the weight that they strand."""

    centers: Indices
    stranded: float

    def beats(self, other: Choice) -> bool:
        """Whether it strands noticeably less."""
        return self.stranded < other.stranded * (1 - settings.COVERING_TOLERANCE)


class Pool:
    """The covering problem on the centres `free` and some `others`, with like points merged."""

    def __init__(self, covering: Covering, free: Indices, others: Indices) -> None:
        problem = self.problem = covering.problem
        self.sites = problem.sites(problem.distinct(np.concatenate([free, others])))
        self.k = problem.pinned + len(free)
        reaches, self.weights = _merged(covering.matrix.take_columns(self.sites), covering.weights)
        self.matrix = SparseMatrix(reaches)
        self.step_effort = (self.matrix.entries / len(self.sites) + self.k) * settings.ANNEALING_PAIR_EFFORT
        most = int(settings.MOST_RUN_EFFORT / self.step_effort)
        self.steps = max(min(settings.ANNEALING_SWEEPS * len(self.sites), most), 1)  # of a run
        self.start = self._choice(np.arange(self.k))

    def _choice(self, centers: Indices) -> Choice:
        is_stranded = np.ones(len(self.weights), bool)
        is_stranded[self.matrix.take_columns(centers).indices] = False
        return Choice(centers, float(self.weights[is_stranded].sum()))

    def free_at(self, choice: Choice) -> Indices:
        return self.sites[choice.centers[self.problem.pinned :]]

    def run(self, start: Choice) -> Choice:
        """Anneal once, at temperatures in proportion to what the least useful centres alone reach."""
        problem = self.problem
        seed = problem.rng.integers(1, 2**63, 4).astype(np.uint64)
        search = Annealing(self.matrix, self.weights, start.centers, problem.pinned, seed, problem.run)
        losses = search.losses[search.losses > 0]
        unit = float(np.quantile(losses, settings.LEAST_USEFUL) if len(losses) else self.weights.mean())
        hottest = np.exp(problem.rng.uniform(*np.log(settings.HOTTEST))) * unit
        return Choice(*search.cool(hottest, settings.COLDEST * unit, self.steps))

    def runs(self, best: Choice) -> list[Choice]:
        """The ends of many runs, best first; of fewer, once enough tie. Each starts from the best so far."""
        ends: list[Choice] = []
        count = min(settings.ANNEALING_RUNS, settings.MOST_RUNS_EFFORT / (self.steps * self.step_effort))
        while not ends or (len(ends) < count and best.stranded > 0):
            ends.append(self.run(best))
            best = min(best, ends[-1], key=lambda end: end.stranded)
            if sum(not best.beats(end) for end in ends) >= settings.RECOMBINED_RUNS:
                break
        return sorted(ends, key=lambda end: end.stranded)

    def recombined(self, ends: list[Choice]) -> Choice:
        """The best centres that HiGHS finds among those of several runs; the first run's if it finds none.

        The last runs are left out if the program would be too large.
        """
        from scipy import sparse

        pinned = self.problem.pinned
        among = np.unique([end.centers[pinned:] for end in ends])
        reaches, weights = _merged(self.matrix.take_columns(among), self.weights)
        if len(weights) > settings.RECOMBINED_POINTS:
            return self.recombined(ends[:-1]) if len(ends) > 2 else ends[0]
        is_site = np.arange(len(among) + len(weights)) < len(among)
        solved = _highs.solve_integer(
            np.append(np.zeros(len(among)), weights / np.median(weights)),
            [
                (sparse.hstack([reaches, sparse.eye_array(len(weights))]), 1, np.inf),
                (is_site[None], self.k - pinned, self.k - pinned),
            ],
            (0, 1),
            is_site,
            nodes=settings.RECOMBINING_NODES,
            gap=settings.COVERING_TOLERANCE,
        )
        if solved.values is None:
            return ends[0]
        opened = among[np.argsort(-solved.values[is_site], kind="stable")[: self.k - pinned]]
        return self._choice(np.append(np.arange(pinned), opened))


def _merged(columns: Any, weights: Floats) -> tuple[Any, Floats]:
    """Of a SciPy CSC array, a CSR array of ones with each distinct row once, and their total weights.

    Rows with no weight or no entry are left out. A row is known by the sum of its columns' random keys.
    """
    keys = np.random.default_rng(0).integers(2**64, size=columns.shape[1], dtype=np.uint64)
    columns.data = np.ones(columns.nnz, np.float32)
    sums = np.zeros(columns.shape[0], np.uint64)
    for column, key in enumerate(keys):
        sums[columns.indices[columns.indptr[column] : columns.indptr[column + 1]]] += key
    rows = np.flatnonzero((weights > 0) & (sums != 0))
    _, first, group = np.unique(sums[rows], return_index=True, return_inverse=True)
    order = np.argsort(first)  # neighbours in the input stay neighbours in memory
    return columns[rows[first[order]]].tocsr(), np.bincount(group, weights[rows])[order].astype(np.float64)
