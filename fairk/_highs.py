"""Linear and integer programs, solved by the HiGHS in SciPy. The package calls HiGHS only through here.

Work is bounded by iterations or nodes and never by the clock, so that results repeat on a busy machine.
"""

from __future__ import annotations

import enum
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from threading import Thread
from typing import Any, NamedTuple

import numpy as np

from fairk._types import Array, Floats


class Status(enum.Enum):
    OPTIMAL = enum.auto()
    INFEASIBLE = enum.auto()  # proved, to the solver's tolerances
    STOPPED = enum.auto()  # at a limit or by an error, which proves nothing


class Solved(NamedTuple):
    """How a solve ended. A stopped integer program may still have `values`: the best that it found."""

    status: Status
    values: Floats | None
    message: str  # the solver's own
    multipliers: Floats | None = None  # of a linear program's inequalities, at its optimum; none is negative


def solve_linear(
    costs: Floats,
    inequalities: tuple[Any, Array],
    equations: tuple[Any, Array],
    bounds: tuple[Array, Array],
    *,
    iterations: int,
    simplex: bool = True,
) -> Solved:
    """Minimise costs @ x, by the dual simplex method or else the interior-point one.

    `inequalities` is (A, b) for A @ x ≤ b, `equations` is (A, b) for A @ x = b, and `bounds` holds the lowest
    and the highest values of x. Rows hold to 1e-7.
    """
    from scipy.optimize import linprog

    result = _in_own_thread(
        partial(
            linprog,
            costs,
            *inequalities,
            *equations,
            np.column_stack(bounds),
            method="highs-ds" if simplex else "highs-ipm",
            options={"presolve": False, "maxiter": iterations},
        )
    )
    if (status := _status_of(result)) is not Status.OPTIMAL:
        return Solved(status, None, result.message)
    return Solved(status, result.x, result.message, np.maximum(-result.ineqlin.marginals, 0))


def solve_integer(
    costs: Floats,
    constraints: list[tuple[Any, Any, Any]],
    bounds: tuple[Any, Any],
    whole: Array,
    *,
    nodes: int,
    gap: float = 0,
    presolve: bool = True,
) -> Solved:
    """Minimise costs @ x to within the relative `gap`, with x whole wherever the mask `whole` is true.

    Each of `constraints` is (A, lower, upper) for lower ≤ A @ x ≤ upper, and `bounds` holds the lowest and
    the highest values of x. Rows and wholeness hold only to 1e-6, so callers check what they are given.
    """
    from scipy.optimize import Bounds, LinearConstraint, milp

    rows = [LinearConstraint(*constraint) for constraint in constraints]
    solve = partial(milp, costs, integrality=whole, bounds=Bounds(*bounds), constraints=rows)
    options = {"mip_rel_gap": gap, "node_limit": nodes}
    result = _in_own_thread(partial(solve, options={**options, "presolve": presolve}))
    if presolve and _status_of(result) is Status.INFEASIBLE:
        # Presolve has called feasible models infeasible, so only a search without it counts as a proof.
        result = _in_own_thread(partial(solve, options={**options, "presolve": False}))
    return Solved(_status_of(result), result.x, result.message)


def _status_of(result: Any) -> Status:
    if result.status == 0:
        return Status.OPTIMAL
    # SciPy gives status 2 to a model that HiGHS rejects as well. Only the message tells the two apart.
    if result.status == 2 and result.message.startswith("The problem is infeasible"):
        return Status.INFEASIBLE
    return Status.STOPPED


def _in_own_thread(solve: Callable[[], Any]) -> Any:
    """Return what `solve` returns, or raise what it raises, having run it in a thread that then ends.

    On three or more cores HiGHS keeps a pool of workers for each thread that has called it. A forked child
    would inherit the pool without its workers, and wait for them for ever. This way the pool ends with the
    solve. HiGHS cannot be interrupted, so Ctrl-C takes effect when it returns.
    """
    outcome: Future[Any] = Future()

    def work() -> None:
        try:
            outcome.set_result(solve())
        except BaseException as error:
            outcome.set_exception(error)

    # An executor would refuse the work of a host's thread that runs on after the main thread has ended.
    thread = Thread(target=work, name="fairk-highs")
    try:
        thread.start()
        return outcome.result()
    finally:
        if thread.is_alive():
            thread.join()
