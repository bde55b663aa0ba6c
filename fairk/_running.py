"""The `workers`, `progress` and `risk` keywords."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

from fairk._core.runtime.control import Run, core_count
from fairk._input import checks

if TYPE_CHECKING:
    from distributed import Client as Client
else:
    Client = Any  # so that annotations can be evaluated without Dask

DEFAULT_RISK = 1e-15

Report = Callable[[float], None]  # takes the finished share of a job, from 0 to 1


def ignore(done: float) -> None:
    """The Report that shows nothing."""


class Stages:
    """A Report for a job of several equal stages, each of which reports from 0 to 1."""

    def __init__(self, report: Report, count: int) -> None:
        self.report, self.count, self.finished = report, count, 0

    def __call__(self, done: float) -> None:
        self.report((self.finished + done) / self.count)

    def finish_one(self) -> None:
        self.finished += 1
        self(0)


class ClientRun(Run):
    """A Run whose audits search on a Dask cluster. The rest of its work takes one local thread."""

    client: Client
    show: Report
    kept: dict[object, Any]  # the futures that the cluster keeps from one search to the next


def is_client(workers: object) -> bool:
    """Whether this is a Dask client. Whoever has one has imported Dask already."""
    return isinstance(workers, getattr(sys.modules.get("distributed"), "Client", ()))


def thread_count(workers: int) -> int:
    """The threads to use for a `workers` keyword: no more than the process has cores, and all for -1."""
    if is_client(workers):
        raise TypeError(
            "only the audits of centres, in_core and cluster take a Dask client; "
            "here workers must be a number of threads, or -1 for every core"
        )
    count = checks.whole_number(workers, "workers", -1)
    if count == 0:
        raise ValueError("workers must be at least 1, or -1 for every core, not 0")
    return core_count() if count == -1 else min(count, core_count())


def local_threads(workers: int | Client) -> int:
    """As `thread_count`, where a Dask client is allowed too."""
    return 1 if is_client(workers) else thread_count(workers)


def read_risk(risk: float) -> float:
    return checks.real_number(risk, "risk", 0, 1)


def risk_taken(run: Run, since: int = 0) -> float:
    """A result's `risk`: the call's if it has drawn samples since it had drawn that many sets, and else 0."""
    return run.risk if run.sample_sets > since else 0.0


@contextmanager
def progress_bar(progress: bool, title: str) -> Iterator[Report]:
    """Yield a Report, which shows a bar if asked to."""
    if not progress:
        yield ignore
        return
    from tqdm.auto import tqdm

    class Bar(tqdm):  # type: ignore[type-arg]
        monitor_interval = 0  # tqdm's monitor thread would outlive the call

    with Bar(total=100, desc=title, bar_format="{l_bar}{bar}| {elapsed}", miniters=0) as bar:

        def report(done: float) -> None:
            bar.update(max(0, min(100, int(100 * done)) - bar.n))

        yield report
        report(1)


@contextmanager
def running(workers: int, progress: bool, title: str, risk: float = 0) -> Iterator[Run]:
    """Yield a Run whose kernels report their own progress."""
    count, risk = thread_count(workers), read_risk(risk)
    with progress_bar(progress, title) as report:
        yield Run(count, report, risk)


@contextmanager
def run_on(workers: int | Client, report: Report, risk: float) -> Iterator[Run]:
    """Yield a Run on threads or on a Dask client, whose cluster keeps nothing of it afterwards."""
    if not is_client(workers):
        yield Run(thread_count(workers), report, risk)
        return
    client: Client = workers
    if client.asynchronous or client.status == "closed":
        raise ValueError("workers must be a Dask client that is open and not asynchronous")
    run = ClientRun(1, report, risk)
    run.client, run.show, run.kept = client, report, {}
    try:
        with _seceded():
            yield run
    finally:
        for future in run.kept.values():
            future.release()


@contextmanager
def _seceded() -> Iterator[None]:
    """Inside a Dask task, give up the worker's thread meanwhile, since the audits may need that very one."""
    from distributed import rejoin, secede

    with ExitStack() as stack:
        with suppress(ValueError, AttributeError, KeyError):  # on no worker; in no task; seceded already
            secede()
            stack.callback(rejoin)
        yield


@contextmanager
def auditing(workers: int | Client, progress: bool, title: str, risk: float) -> Iterator[Run]:
    """As `running`, for the calls that take a Dask client too."""
    risk = read_risk(risk)
    with progress_bar(progress, title) as report, run_on(workers, report, risk) as run:
        yield run
