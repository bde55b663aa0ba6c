import numpy as np
from numpy.typing import NDArray

from fairk._core.geometry.strips import Strips
from fairk._core.runtime.control import Run

def seed(
    strips: Strips,
    weights: NDArray[np.float64],
    sites: NDArray[np.float64],
    draws: NDArray[np.float64],
    run: Run,
) -> NDArray[np.int64]: ...
