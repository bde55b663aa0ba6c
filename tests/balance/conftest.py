import pytest

from fairk._balance import settings


@pytest.fixture(autouse=True)
def fewer_starts(monkeypatch):
    """Further starts take most of a small call's time, and run no other code."""
    for name, value in {"MOST_STARTS": 4, "STARTS_PER_MEAN": 1, "STARTS_PER_SITE": 1}.items():
        monkeypatch.setattr(settings, name, value)
