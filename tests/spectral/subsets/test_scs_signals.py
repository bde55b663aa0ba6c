"""How the call to SCS behaves in a host process."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
import scs
from reference.clouds import blobs

import fairk

X = blobs(2, 8)[0]


def relaxed(size=5):
    return fairk.tight_subset(X, size, method="sdp").lower_bound


@pytest.fixture
def signals():
    """A list that each SIGINT adds to."""
    seen = []
    before = signal.signal(signal.SIGINT, lambda number, _: seen.append(number))
    yield seen
    signal.signal(signal.SIGINT, before)


def test_an_interrupted_solve_raises_and_sends_no_signal(monkeypatch, signals):
    monkeypatch.setattr(scs.SCS, "solve", lambda *args, **kwargs: {"info": {"status_val": scs.SIGINT}})
    with pytest.raises(KeyboardInterrupt):
        relaxed()
    assert signals == []


def test_solves_in_several_threads_leave_the_handler_in_place(signals):
    with ThreadPoolExecutor(3) as pool:
        others = pool.map(relaxed, range(3, 9))
        assert [relaxed(size) for size in range(3, 9)] == list(others)
    assert signals == []
    signal.raise_signal(signal.SIGINT)
    assert signals == [signal.SIGINT]
