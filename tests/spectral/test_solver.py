import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import scs
from reference.clouds import blobs

import fairk

X = blobs(2, 8)[0]


def relaxed(size=5):
    return fairk.tight_subset(X, size, method="sdp").lower_bound


@pytest.fixture
def events():
    """A list that a SIGINT adds to, in a process with another thread that could take the signal."""
    seen, done = [], threading.Event()
    before = signal.signal(signal.SIGINT, lambda *_: seen.append("handled"))
    bystander = threading.Thread(target=done.wait)
    bystander.start()
    yield seen
    done.set()
    bystander.join()
    signal.signal(signal.SIGINT, before)


def test_a_ctrl_c_during_the_set_up_is_kept_for_its_end(monkeypatch, events):
    set_up = scs.SCS.__init__

    def interrupted(*args, **kwargs):
        time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.05)
        set_up(*args, **kwargs)
        events.append("set up")

    monkeypatch.setattr(scs.SCS, "__init__", interrupted)
    relaxed()
    assert events == ["set up", "handled"]


def test_an_interrupted_solve_reaches_the_handler_and_gives_no_bound(monkeypatch, events):
    monkeypatch.setattr(scs.SCS, "solve", lambda *args, **kwargs: {"info": {"status_val": scs.SIGINT}})
    with pytest.raises(KeyboardInterrupt):
        relaxed()
    assert events == ["handled"]


def test_a_failed_set_up_leaves_no_signal_or_thread(monkeypatch, events):
    def fail(*args, **kwargs):
        raise ValueError("ScsWork allocation error!")

    monkeypatch.setattr(scs.SCS, "__init__", fail)
    threads = threading.active_count()
    with pytest.raises(MemoryError):
        relaxed()
    assert (events, threading.active_count()) == ([], threads)
    assert signal.SIGINT not in signal.pthread_sigmask(signal.SIG_BLOCK, ())


def test_solves_in_several_threads_leave_the_handler_in_place(events):
    with ThreadPoolExecutor(3) as pool:
        others = pool.map(relaxed, range(3, 9))
        assert [relaxed(size) for size in range(3, 9)] == list(others)
    assert events == []
    signal.raise_signal(signal.SIGINT)
    assert events == ["handled"]
