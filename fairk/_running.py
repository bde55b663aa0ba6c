"""The `workers`, `progress` and `risk` keywords."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fairk._core.runtime.control import Run, core_count
from fairk._input import checks

DEFAULT_RISK = 1e-15

Report = Callable[[float], None]  # takes the finished share of a job, from 0 to 1


def ignore(done: float) -> None:
    """The Report that shows nothing."""


def thread_count(workers: int) -> int:
    """The threads to use for a `workers` keyword: no more than the process has cores, and all for -1."""
    count = checks.whole_number(workers, "workers", -1)
    if count == 0:
        raise ValueError("workers must be at least 1, or -1 for every core, not 0")
    return core_count() if count == -1 else min(count, core_count())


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
