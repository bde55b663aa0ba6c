import numpy as np
from numpy.typing import NDArray

from fairk._core.counting.index import Indexed
from fairk._core.runtime.control import Run

def greedy_capture(
    indexed: Indexed, k: float, distances: NDArray[np.float64] | None, run: Run
) -> NDArray[np.int64]: ...
def jr_violation(
    indexed: Indexed, k: float, distances: NDArray[np.float64], run: Run
) -> tuple[int, float]: ...
