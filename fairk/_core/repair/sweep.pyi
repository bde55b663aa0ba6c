from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairk._core.geometry.strips import Strips
from fairk._core.runtime.control import Run

class Flows:
    def __init__(self, strips: Strips, weights: NDArray[np.float64], centers: int, run: Run) -> None: ...
    def move(self, slots: NDArray[np.int64], places: NDArray[Any]) -> None: ...
    def sweep(
        self, sites: NDArray[Any], sizes: NDArray[np.float64], least: float
    ) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.bool_]]: ...
