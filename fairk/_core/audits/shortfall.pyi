from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairk._core.counting.index import Indexed
from fairk._core.runtime.control import Run

K_LIMIT: int
CENTER_LIMIT: int

def shortfall(
    indexed: Indexed, sites: NDArray[Any], k: float, floor: int, first_only: bool, start: float, run: Run
) -> tuple[int, int, float, int, NDArray[np.bool_]]: ...
