"""The calls to HiGHS: truthful statuses, and nothing left behind in the host."""

import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
import scipy.optimize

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


def test_a_node_limit_proves_nothing():
    weights = np.random.default_rng(0).integers(100, size=(4, 30))
    halves = weights.sum(axis=1) // 2
    solved = solve_integer(np.zeros(30), [(weights, halves, halves)], (0, 1), np.ones(30, bool), nodes=1)
    assert solved.status is Status.STOPPED


def test_presolve_alone_is_not_believed(monkeypatch):
    milp = scipy.optimize.milp

    def wrong_presolve(costs, *, bounds, options, **program):
        bounds = scipy.optimize.Bounds(0, 0) if options["presolve"] else bounds
        return milp(costs, bounds=bounds, options=options, **program)

    monkeypatch.setattr(scipy.optimize, "milp", wrong_presolve)
    assert two_coins(11).status is Status.OPTIMAL


@pytest.mark.parametrize("simplex", [True, False])
def test_a_linear_program_gives_its_multipliers(simplex):
    def solve(cheap_stock):
        stock, demand, bounds = ([[1, 0]], [cheap_stock]), ([[1, 1]], [10]), ([0, 0], [10, 10])
        return solve_linear(np.array([1.0, 3]), stock, demand, bounds, iterations=100, simplex=simplex)

    assert solve(4).values == pytest.approx([4, 6])
    assert solve(4).multipliers == pytest.approx([2])
    assert solve(-1)[:2] == (Status.INFEASIBLE, None)


def test_an_exception_reaches_the_caller():
    with pytest.raises(ValueError, match="finite"):
        solve_integer(np.array([np.nan]), [], (0, 1), np.ones(1, bool), nodes=1)


@pytest.mark.skipif(sys.platform == "win32", reason="needs pthread_kill")
def test_ctrl_c_is_raised_and_leaves_no_thread(monkeypatch):
    milp, before, seen = scipy.optimize.milp, threading.enumerate(), threading.Event()

    def on_interrupt(*_):
        seen.set()
        raise KeyboardInterrupt

    def interrupted(*program, **keywords):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        seen.wait(5)
        return milp(*program, **keywords)

    monkeypatch.setattr(scipy.optimize, "milp", interrupted)
    handler = signal.signal(signal.SIGINT, on_interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            two_coins(11)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert threading.enumerate() == before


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
