from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairk._core.geometry.strips import Strips
from fairk._core.runtime.control import Run

def ball_radii(
    strips: Strips, weights: NDArray[np.int64], quota: int, sites: NDArray[Any], run: Run
) -> NDArray[np.float64]: ...
