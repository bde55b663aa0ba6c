"""Linear and integer programs, solved by HiGHS. The package calls HiGHS only through here.

Work is bounded by iterations or nodes and never by the clock, so that results repeat on a busy machine. A
solve takes one thread, prints nothing, and ends at Ctrl-C.
"""

from __future__ import annotations

import enum
from concurrent.futures import Future, wait
from threading import Thread
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fairk._types import Array, Floats

if TYPE_CHECKING:
    from highspy import Highs

SIGNAL_SECONDS = 0.1  # between looks for Ctrl-C, which cannot end a wait on Windows
STOPPING_SECONDS = 0.5  # that Ctrl-C waits for the solver to stop
BRANCHING_ONLY = {  # no search of a neighbourhood, and no trial of a branch before it is taken
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_pscost_minreliable": 0,
}

Constraint = tuple[Any, Any, Any]  # (A, lower, upper) for lower ≤ A @ x ≤ upper; A is dense or sparse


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
    lower_bound: float = -np.inf  # on an integer program's least cost; proved, to the solver's tolerances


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
    (left, most), (sums, totals) = inequalities, equations
    highs = _solved(
        costs,
        [(left, -np.inf, most), (sums, totals, totals)],
        bounds,
        np.zeros(len(costs), bool),
        solver="simplex" if simplex else "ipm",
        presolve="off",
        simplex_iteration_limit=iterations,
        ipm_iteration_limit=iterations,
    )
    status, message = _ending(highs)
    if status is not Status.OPTIMAL:
        return Solved(status, None, message)
    solution = highs.getSolution()
    multipliers = np.maximum(-np.array(solution.row_dual[: len(most)]), 0)
    return Solved(status, np.array(solution.col_value), message, multipliers)


def is_solved_within(
    costs: Floats, constraints: list[Constraint], bounds: tuple[Any, Any], *, iterations: int
) -> bool:
    """Whether the simplex method minimises costs @ x in so many iterations.

    An integer program starts with that solve, and HiGHS has no limit on its work there.
    """
    whole = np.zeros(len(costs), bool)
    highs = _solved(
        costs,
        constraints,
        bounds,
        whole,
        solver="simplex",
        presolve="off",
        simplex_iteration_limit=iterations,
    )
    return _ending(highs)[0] is Status.OPTIMAL


def solve_integer(
    costs: Floats,
    constraints: list[Constraint],
    bounds: tuple[Any, Any],
    whole: Array,
    *,
    nodes: int,
    gap: float = 0,
    presolve: bool = True,
    start: Floats | None = None,
    margin: float = 0,
) -> Solved:
    """Minimise costs @ x to within the relative `gap`, with x whole wherever the mask `whole` is true.

    `bounds` holds the lowest and the highest values of x. Rows and wholeness hold only to 1e-6, so callers
    check what they are given. After `nodes` nodes it stops, with the `lower_bound` that it has proved. It
    also stops once that is within `margin` of the best cost. A good x as `start` takes the place of the
    solver's heuristics, whose work no limit on nodes bounds.
    """
    from highspy import HighsModelStatus

    options: dict[str, Any] = {
        "mip_rel_gap": float(gap),
        "mip_max_nodes": nodes,
        "presolve": "on" if presolve else "off",
    }
    if margin:
        options["mip_abs_gap"] = margin
    if start is not None:
        options |= {"start": start, **BRANCHING_ONLY}
    highs = _solved(costs, constraints, bounds, whole, **options)
    status, message = _ending(highs)
    if status is Status.INFEASIBLE and presolve:
        # Presolve has called feasible models infeasible, so only a search without it counts as a proof.
        return solve_integer(costs, constraints, bounds, whole, nodes=nodes, gap=gap, presolve=False)
    if status is Status.INFEASIBLE:
        return Solved(status, None, message, lower_bound=np.inf)
    if status is Status.STOPPED and highs.getModelStatus() != HighsModelStatus.kSolutionLimit:  # of nodes
        return Solved(status, None, message)
    solution, info = highs.getSolution(), highs.getInfo()
    values = np.array(solution.col_value) if solution.value_valid else None
    lower_bound = info.mip_dual_bound if np.any(whole) else info.objective_function_value
    return Solved(status, values, message, lower_bound=lower_bound)


def _solved(
    costs: Floats,
    constraints: list[Constraint],
    bounds: tuple[Any, Any],
    whole: Array,
    start: Floats | None = None,
    **options: Any,
) -> Highs:
    """A solver that has run on the program. If it rejects any part of the program, it has not run."""
    from highspy import Highs, HighsStatus
    from scipy.sparse import csr_array

    if not np.isfinite(costs).all():
        raise ValueError("the costs of a program must be finite")
    highs, count, integers = Highs(), len(costs), np.flatnonzero(whole)
    steps = [
        *(highs.setOptionValue(*each) for each in {"output_flag": False, "threads": 1, **options}.items()),
        highs.addVars(count, *_filled(bounds, count)),
        highs.changeColsCost(count, np.arange(count, dtype=np.int32), costs),
        highs.changeColsIntegrality(
            len(integers), integers.astype(np.int32), np.ones(len(integers), np.uint8)
        ),
    ]
    for matrix, *sides in constraints:
        rows = csr_array(matrix, dtype=np.float64)
        height = rows.shape[0]
        steps.append(
            highs.addRows(height, *_filled(sides, height), rows.nnz, rows.indptr, rows.indices, rows.data)
        )
    if start is not None:
        steps.append(highs.setSolution(count, np.arange(count, dtype=np.int32), start))
    if HighsStatus.kError not in steps:
        _run(highs)
    return highs


def _filled(sides: Any, count: int) -> tuple[Floats, Floats]:
    """A lower and an upper side, each a number or an array, as arrays of `count` numbers."""
    lower, upper = sides
    return np.full(count, lower, np.float64), np.full(count, upper, np.float64)


def _ending(highs: Highs) -> tuple[Status, str]:
    from highspy import HighsModelStatus

    proved = {HighsModelStatus.kOptimal: Status.OPTIMAL, HighsModelStatus.kInfeasible: Status.INFEASIBLE}
    ending = highs.getModelStatus()
    return proved.get(ending, Status.STOPPED), highs.modelStatusToString(ending)


def _run(highs: Highs) -> None:
    """Run the solver in a thread that then ends, while this one waits for it or for a signal.

    HiGHS fixes the size of its pool of workers once for each thread that calls it, so a thread of our own
    also keeps our setting apart from that of a host which uses HiGHS itself.
    """
    outcome: Future[object] = Future()

    def work() -> None:
        try:
            outcome.set_result(highs.run())
        except BaseException as error:
            outcome.set_exception(error)

    # An executor would refuse the work of a host's thread that runs on after the main thread has ended.
    thread = Thread(target=work, name="fairk-highs")
    try:
        thread.start()
        while not outcome.done():
            wait([outcome], SIGNAL_SECONDS)
    except BaseException:
        # The callbacks start only now, since each takes the GIL, and the simplex method calls one every step.
        highs.HandleUserInterrupt = True
        highs.cancelSolve()
        # HiGHS calls none in presolve or in an integer program's first relaxation. The thread then ends late.
        if thread.is_alive():
            thread.join(STOPPING_SECONDS)
        raise
    thread.join()
    outcome.result()
