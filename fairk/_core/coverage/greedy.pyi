from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairk._core.runtime.control import Run

def greedy_order(
    by_site: Any, weights: NDArray[np.float64], costs: NDArray[np.float64], budget: float, run: Run
) -> tuple[NDArray[np.int64], NDArray[np.float64]]: ...
