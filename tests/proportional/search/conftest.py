import numpy as np
import pytest

from fairk._proportional.search import repair, solve


@pytest.fixture
def no_heuristic(monkeypatch):
    """The heuristic nearly always finds so small an optimum, which would leave the program untested."""
    monkeypatch.setattr(solve, "cheapest", lambda problem: problem.filled(np.empty(0, np.int64)))
    monkeypatch.setattr(repair.Repair, "lower", lambda *arguments, **keywords: None)
    monkeypatch.setattr(repair.Repair, "cheapen", lambda *arguments: None)
    monkeypatch.setattr(repair.Repair, "satisfy", lambda self, bounds: self.verifier.cheapest(bounds))
