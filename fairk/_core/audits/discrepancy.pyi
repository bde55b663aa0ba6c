from typing import Any

from numpy.typing import NDArray

from fairk._core.counting.index import Indexed
from fairk._core.runtime.control import Run

def discrepancy(indexed: Indexed, sites: NDArray[Any], k: int, run: Run) -> tuple[int, int, float, int]: ...
