from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairk._core.geometry.distances import Geometry
from fairk._core.runtime.control import Run

class Indexed:
    def __init__(
        self, geometry: Geometry, weights: NDArray[np.float64] | None, run: Run, stored_floats: int = ...
    ) -> None: ...
    def nearest(self, sites: NDArray[Any], run: Run) -> tuple[NDArray[np.int64], NDArray[np.float64]]: ...
