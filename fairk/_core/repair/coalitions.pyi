from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairk._core.geometry.strips import Strips
from fairk._core.runtime.control import Run

def coalition_weights(
    strips: Strips,
    weights: NDArray[np.float64],
    limits: NDArray[np.float64],
    sites: NDArray[Any],
    one_radius: bool,
    least: float,
    run: Run,
) -> tuple[NDArray[np.float64], NDArray[np.int64]]: ...
