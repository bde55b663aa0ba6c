import signal
import sys
import sysconfig
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# The source folder would shadow the installed, compiled package. Tests import their helpers from tests/.
TESTS = Path(__file__).resolve().parent
sys.path[:] = [str(TESTS), *(entry for entry in sys.path if Path(entry).resolve() != TESTS.parent)]

if sysconfig.get_config_var("Py_GIL_DISABLED"):  # polars has no free-threaded build
    collect_ignore = [str(path) for path in TESTS.rglob("test_*.py") if b"import polars" in path.read_bytes()]

# A job started in the background ignores SIGINT, and the tests of Ctrl-C would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

from fairk._core.runtime import control  # noqa: E402


@pytest.fixture(params=control.INSTRUCTION_SETS)
def instruction_set(request):
    """Run the test on each instruction set that this processor has."""
    control.use_instruction_set(request.param)
    yield request.param
    control.use_instruction_set(control.INSTRUCTION_SETS[-1])
