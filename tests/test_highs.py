"""The calls to HiGHS: truthful statuses, and nothing left behind in the host."""

import os
import queue
import signal
import subprocess
import sys
import threading

import highspy
import numpy as np
import pytest
from scipy import sparse

from fairk import _highs
from fairk._highs import Status, solve_integer, solve_linear


def two_coins(total, first=3.0):
    """The fewest coins worth `first` and 5 that make the total."""
    return solve_integer(np.ones(2), [([[first, 5]], total, total)], (0, 10), np.ones(2, bool), nodes=100)


def test_an_optimum_and_a_proof_that_there_is_none():
    assert two_coins(11).status is Status.OPTIMAL
    assert two_coins(11).values.round().tolist() == [2, 1]
    assert two_coins(7)[:2] == (Status.INFEASIBLE, None)


def test_a_model_that_highs_rejects_proves_nothing():
    assert two_coins(5, first=1e16)[:2] == (Status.STOPPED, None)


def market_split(nodes, rows=4):
    """The least that some items miss half of each of several totals by. It is famously hard to prove."""
    weights = np.random.default_rng(0).integers(100, size=(rows, 10 * (rows - 1)))
    halves, is_item = weights.sum(axis=1) // 2, np.arange(10 * (rows - 1) + rows) < 10 * (rows - 1)
    constraints = [(np.hstack([weights, np.eye(rows)]), halves, halves)]
    return solve_integer(1.0 * ~is_item, constraints, (0, np.where(is_item, 1, np.inf)), is_item, nodes=nodes)


def test_a_node_limit_gives_the_best_so_far_and_a_bound():
    solved = market_split(nodes=1)
    assert solved.status is Status.STOPPED
    assert -1e-6 <= solved.lower_bound < solved.values[30:].sum()


def test_the_bound_of_a_finished_search():
    assert two_coins(11).lower_bound == pytest.approx(3)
    assert two_coins(7).lower_bound == np.inf
    assert two_coins(5, first=1e16).lower_bound == -np.inf
    halves = solve_integer(np.ones(1), [([[2]], 1, 1)], (0, 1), np.zeros(1, bool), nodes=1)
    assert halves.lower_bound == pytest.approx(0.5)


def test_presolve_alone_is_not_believed(monkeypatch):
    solved = _highs._solved

    def wrong_presolve(costs, constraints, bounds, whole, **options):
        return solved(costs, constraints, (0, 0) if options["presolve"] == "on" else bounds, whole, **options)

    monkeypatch.setattr(_highs, "_solved", wrong_presolve)
    assert two_coins(11).status is Status.OPTIMAL


def test_nothing_is_printed(capfd):
    market_split(nodes=100), two_coins(7), two_coins(5, first=1e16)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("simplex", [True, False])
def test_a_linear_program_gives_its_multipliers(simplex):
    def solve(cheap_stock):
        stock, demand, bounds = ([[1, 0]], [cheap_stock]), ([[1, 1]], [10]), ([0, 0], [10, 10])
        return solve_linear(np.array([1.0, 3]), stock, demand, bounds, iterations=100, simplex=simplex)

    assert solve(4).values == pytest.approx([4, 6])
    assert solve(4).multipliers == pytest.approx([2])
    assert solve(-1)[:2] == (Status.INFEASIBLE, None)


def test_costs_must_be_finite():
    with pytest.raises(ValueError, match="finite"):
        solve_integer(np.array([np.nan]), [], (0, 1), np.ones(1, bool), nodes=1)


def test_an_exception_reaches_the_caller(monkeypatch):
    def run(self):
        raise MemoryError

    monkeypatch.setattr(highspy.Highs, "run", run)
    with pytest.raises(MemoryError):
        two_coins(11)


def long_linear_program(simplex):
    rng, size = np.random.default_rng(0), 20_000
    rows = sparse.coo_array((rng.random(20 * size), rng.integers(size, size=(2, 20 * size))), (size, size))
    limits, bounds = (rows, np.ones(size)), (np.zeros(size), np.ones(size))
    none = np.zeros((0, size)), np.zeros(0)
    return solve_linear(-rng.random(size), limits, none, bounds, iterations=10**9, simplex=simplex)


@pytest.mark.parametrize(
    "solve",
    [
        lambda: market_split(10**9, rows=7),
        lambda: long_linear_program(True),
        lambda: long_linear_program(False),
    ],
    ids=["integer", "simplex", "interior"],
)
def test_ctrl_c_stops_the_solver(solve, monkeypatch):
    run, before, endings = highspy.Highs.run, threading.enumerate(), []
    timer = threading.Timer(0.2, signal.raise_signal, [signal.SIGINT])

    def interrupted(self):
        timer.start()
        run(self)
        endings.append(self.getModelStatus())

    monkeypatch.setattr(highspy.Highs, "run", interrupted)
    with pytest.raises(KeyboardInterrupt):
        solve()
    for thread in set(threading.enumerate()) - set(before):
        thread.join()
    assert endings == [highspy.HighsModelStatus.kInterrupt]


def test_ctrl_c_does_not_wait_for_a_step_that_cannot_stop(monkeypatch):
    caught, waits = threading.Event(), queue.Queue()

    def deaf(self):
        signal.raise_signal(signal.SIGINT)
        waits.put(caught.wait(60))

    monkeypatch.setattr(highspy.Highs, "run", deaf)
    with pytest.raises(KeyboardInterrupt):
        two_coins(11)
    caught.set()
    assert waits.get()


SOLVE = """
import os, signal, threading
import numpy as np
from fairk._highs import solve_integer

def solve():
    weights, values = np.random.default_rng(0).integers(1, 100, size=(2, 5, 30))
    return solve_integer(-values[0], [(weights, 0, 500)], (0, 1), np.ones(30, bool), nodes=1000).status.name
"""


def output_of(script, **environment):
    command = [sys.executable, "-P", "-c", SOLVE + script]
    return subprocess.check_output(command, env=os.environ | environment, text=True, timeout=300).split()


@pytest.mark.skipif(sys.platform != "linux", reason="needs LD_PRELOAD")
def test_a_forked_child_solves_after_its_parent_on_many_cores(tmp_path):
    source, library = tmp_path / "cores.c", tmp_path / "cores.so"
    source.write_text("int get_nprocs(void) { return 8; }")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
    script = """
solve()
if os.fork() == 0:
    signal.alarm(30)
    os._exit(solve() != "OPTIMAL")
print(os.wait()[1])
"""
    assert output_of(script, LD_PRELOAD=f"{os.environ.get('LD_PRELOAD', '')} {library}") == ["0"]


def test_a_thread_solves_after_the_main_thread_has_ended():
    script = """
solve()
threading.Thread(target=lambda: (threading.main_thread().join(), print(solve()))).start()
"""
    assert output_of(script) == ["OPTIMAL"]


def test_a_host_may_use_highs_too():
    """Through SciPy, and through highspy with a number of threads of its own."""
    script = """
import highspy, scipy.optimize
highs = highspy.Highs()
highs.silent(), highs.setOptionValue("threads", 3), highs.addVar(0, 1)
print(highs.run().name, solve(), highs.run().name, scipy.optimize.milp([1], integrality=[1]).success, solve())
"""
    assert output_of(script) == ["kOk", "OPTIMAL", "kOk", "True", "OPTIMAL"]


def test_a_thread_that_cannot_start_is_the_error(monkeypatch):
    def start(self):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", start)
    with pytest.raises(RuntimeError, match="can't start"):
        two_coins(11)
