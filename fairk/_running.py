"""The `workers` and `progress` keywords."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fairk._core.runtime.control import Run
from fairk._input import checks

MOST_WORKERS = 256

Report = Callable[[float], None]  # takes the finished share of a job, from 0 to 1


def ignore(done: float) -> None:
    """The Report that shows nothing."""


def thread_count(workers: int) -> int:
    count = checks.whole_number(workers, "workers", -1)
    if count == 0:
        raise ValueError("workers must be at least 1, or -1 for every core, not 0")
    if count == -1:
        count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(count, MOST_WORKERS)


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
def running(workers: int, progress: bool, title: str) -> Iterator[Run]:
    """Yield a Run whose kernels report their own progress."""
    count = thread_count(workers)
    with progress_bar(progress, title) as report:
        yield Run(count, report)
