from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairk._core.geometry.strips import Strips
from fairk._core.runtime.control import Run

GRAIN: float

def supports_of(
    strips: Strips,
    starts: NDArray[np.int64],
    lanes: NDArray[np.int64],
    limits: NDArray[np.float64],
    weights: NDArray[np.float64],
    caps: NDArray[np.float64],
    waivers: NDArray[np.int64],
    waived: NDArray[np.float64],
    pool: NDArray[Any],
    places: NDArray[np.int64],
    run: Run,
) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float64]]: ...
