"""The audits' searches on a Dask cluster. Each takes and returns what its kernel in `_core/audits` does.

With w workers, the j-th *shard* of the candidates is j, j + w, j + 2w, ... Whichever worker is free searches
the next against all the points, on its own threads. Such shards are alike, so they take about as long and
each soon has a good incumbent. A shard keeps the candidates' order, so the best of the shards' answers, by
the kernel's rule for ties, is the answer.

Workers get the vectors that the caller's process measures, and never derive their own, which on the sphere
could differ in the last bit. Dask is imported only once a caller has passed a client.
"""

from __future__ import annotations

import pickle
from collections.abc import Callable
from typing import Any

import numpy as np

from fairk._core.audits import capture, factors
from fairk._core.audits import discrepancy as balls
from fairk._core.audits import shortfall as flows
from fairk._core.counting.index import Indexed
from fairk._core.geometry.distances import Geometry
from fairk._core.runtime.control import Run
from fairk._input.data import Data
from fairk._input.metrics import Metric
from fairk._running import ClientRun, thread_count
from fairk._types import Array, Floats, Indices

CHUNK_BYTES = 2**23  # sent in one task: Dask warns of a task of over 10 MB

Arrays = tuple[Array, Array | None, Floats | None]  # the vectors or matrix, and any candidates and weights
Answer = tuple[Any, ...]  # a kernel's, with the candidate numbered among all, or -1 for none


# In the caller's process


def core(data: Data, k: float, distances: Floats, floor: float, first_only: bool, run: ClientRun) -> Answer:
    def is_enough(answer: Answer) -> bool:
        return first_only and answer[1] >= 0

    answers = _search(data, run, Shard.core, distances, k, floor, first_only, is_enough=is_enough)
    return min(answers, key=lambda answer: (-answer[0], answer[1]))


def individual(data: Data, k: float, distances: Floats, run: ClientRun) -> Answer:
    return min(_search(data, run, Shard.individual, distances, k), key=lambda answer: (-answer[0], answer[1]))


def jr_violation(data: Data, k: float, distances: Floats, run: ClientRun) -> Answer:
    answers = _search(data, run, Shard.jr_violation, distances, k)
    return min(answers, key=lambda answer: (answer[0] < 0, answer[1], answer[0]))


def shortfall(
    data: Data, sites: Array, k: int, floor: int, first_only: bool, start: float, run: ClientRun
) -> Answer:
    answers = _search(data, run, Shard.shortfall, sites, k, floor, first_only, start)
    found = [answer for answer in answers if answer[1] >= 0] or answers
    return min(
        found, key=lambda answer: (answer[2] < start if first_only else -answer[0], answer[2], answer[1])
    )


def discrepancy(data: Data, sites: Array, k: int, run: ClientRun) -> Answer:
    answers = _search(data, run, Shard.discrepancy, sites, k)
    return min(answers, key=lambda answer: (-answer[0], answer[2], answer[1]))


def _search(
    data: Data,
    run: ClientRun,
    method: Callable[..., Answer],
    array: Array,
    *scalars: float,
    is_enough: Callable[[Answer], bool] = lambda _: False,
) -> list[Answer]:
    """Each shard's `method(array, *scalars, run)`, as they finish, until one is enough.

    The tasks together count as the call's j-th set of samples in step 5 of `_core/counting/samples.pxd`, and
    divide its risk / (j (j + 1)) evenly. Each then keeps within its part as any call does.
    """
    from distributed import as_completed

    client, j = run.client, run.sample_sets + 1
    if data not in run.kept:
        candidates = None if data.given_candidates is None else data.candidate_vectors
        vectors = data.points if data.is_matrix else np.asarray(data.vectors)
        run.kept[data] = _send((vectors, candidates, data.given_weights), client)
    workers = list(client.nthreads())
    count = min(max(len(workers), 1), data.n_candidates)
    risk = run.risk / (j * (j + 1) * count)
    # A worker asks for a shard by running a trivial task, and for another by finishing one. The last of those
    # tasks is for any worker, in case there are none yet, or all of them die.
    futures = [_submit(client, worker, _address) for worker in [*workers, None]]
    finished = as_completed(futures, loop=client.loop)
    waiting, answers, sent = list(range(count)), [], _send(array, client)
    worker_of: dict[Any, str] = {}  # for each search
    try:
        for task in finished:
            if task in worker_of:
                worker, (answer, has_sampled) = worker_of[task], task.result()
                answers.append(answer)
                if has_sampled:
                    run.sample_sets = j
                run.show(len(answers) / count)
                if is_enough(answer) or len(answers) == count:
                    break
            elif (worker := task.result()) in worker_of.values():
                continue
            if waiting:
                shard = _next_shard(data, run, worker, waiting, count)
                search = _submit(client, worker, _search_shard, shard, method, risk, sent, *scalars)
                worker_of[search] = worker
                finished.add(search)
    finally:
        for future in (*futures, *worker_of, sent):
            future.release()  # which cancels a task that has not finished
    return answers


def _next_shard(data: Data, run: ClientRun, worker: str, waiting: list[int], count: int) -> Any:
    """Take a shard off the waiting list, if possible one that the worker has, and return its future."""
    first = max(waiting, key=lambda first: (data, worker, first, count) in run.kept)
    waiting.remove(first)
    if (key := (data, worker, first, count)) not in run.kept:
        run.kept[key] = _submit(run.client, worker, Shard, run.kept[data], data.metric, first, count)
    return run.kept[key]


def _send(value: Any, client: Any) -> Any:
    """The future of a value. It travels in tasks, so the scheduler keeps it and can replace a lost copy.
    What `Client.scatter` sends is lost with its workers, and Dask drops its spare copies."""
    pickled = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    starts = range(0, len(pickled), CHUNK_BYTES)
    chunks = [_submit(client, None, bytes, pickled[start : start + CHUNK_BYTES]) for start in starts]
    return _submit(client, None, _unpickled, *chunks)


def _submit(client: Any, worker: str | None, function: Callable[..., Any], *arguments: Any) -> Any:
    """Submit a task to a worker, or to any other should that one be gone.

    Dask never runs such a task if it becomes ready while there are no workers at all. So one that must run
    names a worker only if it depends on one that does not.
    """
    return client.submit(function, *arguments, workers=worker, allow_other_workers=bool(worker), pure=False)


# On a worker


def _address() -> str:
    from distributed import get_worker

    return str(get_worker().address)


def _unpickled(*chunks: bytes) -> Any:
    return pickle.loads(b"".join(chunks))


def _aligned(array: Array) -> Array:
    """An array that has crossed the network lies wherever it fell in its message. A sparse matrix has
    realigned its own."""
    return np.require(array, requirements="A") if isinstance(array, np.ndarray) else array


def _search_shard(
    shard: Shard, method: Callable[..., Answer], risk: float, array: Array, *scalars: float
) -> tuple[Answer, bool]:
    """The task: a shard's answer, and whether it rests on samples."""
    from distributed import Reschedule, get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    def stop_if_cancelled(done: float) -> None:  # Dask only marks a running task, and lets it run on
        if task.state == "cancelled":
            raise Reschedule  # so that it runs again, should it be wanted after all

    run = Run(thread_count(worker.state.nthreads), stop_if_cancelled, risk)
    return method(shard, _aligned(array), *scalars, run), run.sample_sets > 0


class Shard:
    """All the points, and every `step`-th candidate from `first`. It is indexed on first use."""

    def __init__(self, arrays: Arrays, metric: Metric, first: int, step: int) -> None:
        points, candidates, weights = arrays
        self.points, self.candidates = _aligned(points), candidates
        self.weights = None if weights is None else _aligned(weights)
        self.metric, self.first, self.step = metric, first, step
        count = points.shape[1] if metric.is_matrix else len(points if candidates is None else candidates)
        self.chosen = np.arange(first, count, step)
        self._indexed: Indexed | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Shard, ((self.points, self.candidates, self.weights), self.metric, self.first, self.step)

    def core(self, distances: Floats, k: float, floor: float, first_only: bool, run: Run) -> Answer:
        alpha, candidate = factors.core(self._index(run), k, distances, floor, first_only, run)
        return alpha, _among_all(candidate, self.chosen)

    def individual(self, distances: Floats, k: float, run: Run) -> Answer:
        """Here the points are shared. The others are given a distance of 0, which the search passes over."""
        own = np.zeros(len(distances))
        own[self.first :: self.step] = distances[self.first :: self.step]
        if self.metric.is_matrix:  # the kernel finds a point's ball in the column of the same number
            return factors.individual(self._new_index(self.points, self.points, run), k, own, run)
        return factors.individual(self._index(run), k, own, run)

    def jr_violation(self, distances: Floats, k: float, run: Run) -> Answer:
        candidate, radius = capture.jr_violation(self._index(run), k, distances, run)
        return _among_all(candidate, self.chosen), radius

    def shortfall(self, sites: Array, k: int, floor: int, first_only: bool, start: float, run: Run) -> Answer:
        if self.metric.is_matrix:  # the centres' columns are needed too, and none of them can be a witness
            chosen = np.union1d(self.chosen, sites)
            index, sites = self._index_of(chosen, run), np.searchsorted(chosen, sites)
        else:
            chosen, index = self.chosen, self._index(run)
        found, candidate, *witness = flows.shortfall(index, sites, k, floor, first_only, start, run)
        return found, _among_all(candidate, chosen), *witness

    def discrepancy(self, sites: Array, k: int, run: Run) -> Answer:
        """The kernel reads a matrix's centres from their rows, all of which every shard has."""
        found, candidate, *witness = balls.discrepancy(self._index(run), sites, k, run)
        return found, _among_all(candidate, self.chosen), *witness

    def _index(self, run: Run) -> Indexed:
        if self._indexed is None:
            self._indexed = self._index_of(self.chosen, run)
        return self._indexed

    def _index_of(self, chosen: Indices, run: Run) -> Indexed:
        if self.metric.is_matrix:
            columns = self.points[:, chosen]
            return self._new_index(columns, columns, run)
        candidates = self.points if self.candidates is None else self.candidates
        return self._new_index(self.points, candidates[chosen], run)

    def _new_index(self, points: Array, candidates: Array, run: Run) -> Indexed:
        return Indexed(Geometry(self.metric.kind, points, candidates, self.metric.radius), self.weights, run)


def _among_all(candidate: int, chosen: Indices) -> int:
    return -1 if candidate < 0 else int(chosen[candidate])
