from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairk._core.geometry.distances import Geometry

def transfers(
    geometry: Geometry,
    weights: NDArray[np.float64],
    centers: NDArray[Any],
    labels: NDArray[np.int64],
    tried: NDArray[np.int64],
    pinned: int,
    sweeps: int,
) -> tuple[NDArray[np.float64], float]: ...
