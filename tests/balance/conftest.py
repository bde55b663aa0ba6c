import pytest

from fairk._balance import settings


@pytest.fixture(autouse=True)
def fewer_starts():
    """Further starts take most of a small call's time, and run no other code."""
    with pytest.MonkeyPatch.context() as patch:  # of its own, as some tests undo theirs
        for name, value in {"MOST_STARTS": 4, "STARTS_PER_CENTER": 1}.items():
            patch.setattr(settings, name, value)
        yield
