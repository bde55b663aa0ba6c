import numpy as np
import pytest

from fairk._proportional.search import solve
from fairk._proportional.search.heuristic import Heuristic


@pytest.fixture
def no_heuristic(monkeypatch):
    """The heuristic nearly always finds so small an optimum, which would leave the program untested."""
    monkeypatch.setattr(solve, "cheapest", lambda problem, *start: problem.filled(np.empty(0, np.int64)))
    monkeypatch.setattr(Heuristic, "lower", lambda *arguments: None)
    monkeypatch.setattr(Heuristic, "cheapen", lambda *arguments: None)
