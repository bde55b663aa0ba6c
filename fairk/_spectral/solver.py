"""Calling SCS without losing a Ctrl-C.

While any thread is in SCS, its own SIGINT handler stands in for the process's. It acts on the signal during a
solve, but forgets one that came during the set-up.
"""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any


def _with_ctrl_c_deferred(call: Callable[[], Any]) -> Any:
    """Make the call in a thread while this one waits for SIGINT, so that no handler sees it until the end.

    Blocking the signal would not do: another thread, such as one of BLAS's, would take it. The worker ends
    the wait with a SIGINT of its own. If a Ctrl-C ended it first, the worker's is left over to stand for it.
    """
    if threading.current_thread() is not threading.main_thread() or not callable(
        signal.getsignal(signal.SIGINT)
    ):
        return call()  # a Ctrl-C is not this thread's to handle
    main = threading.get_ident()

    def work() -> Any:
        try:
            return call()
        finally:
            signal.pthread_kill(main, signal.SIGINT)

    held = signal.pthread_sigmask(signal.SIG_BLOCK, ())
    try:
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(work)
            signal.sigwait({signal.SIGINT})
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, held)
    return future.result()


def solve(data: dict[str, Any], cones: dict[str, Any], tolerance: float, iterations: int) -> dict[str, Any]:
    """SCS's solution, converged or not."""
    import scs

    def set_up() -> Any:
        return scs.SCS(
            data,
            cones,
            linear_solver="qdldl",  # on the relaxation it sets up and iterates faster than MKL
            verbose=False,
            eps_abs=tolerance,
            eps_rel=tolerance,
            max_iters=iterations,
        )

    try:
        solver = _with_ctrl_c_deferred(set_up)
    except (ValueError, RuntimeError) as error:
        if "allocation error" in str(error) or "can't start new thread" in str(error):
            raise MemoryError("not enough memory to set up the relaxation") from error
        raise
    solution: dict[str, Any] = solver.solve()
    if solution["info"]["status_val"] == scs.SIGINT:
        signal.raise_signal(signal.SIGINT)  # for the program's own handler, which runs in its main thread
        raise KeyboardInterrupt
    return solution
