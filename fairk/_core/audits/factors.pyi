import numpy as np
from numpy.typing import NDArray

from fairk._core.counting.index import Indexed
from fairk._core.runtime.control import Run

def core(
    indexed: Indexed, k: float, distances: NDArray[np.float64], floor: float, first_only: bool, run: Run
) -> tuple[float, int]: ...
def individual(
    indexed: Indexed, k: float, distances: NDArray[np.float64], run: Run
) -> tuple[float, int, float]: ...
