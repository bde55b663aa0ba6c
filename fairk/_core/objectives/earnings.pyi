from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairk._core.geometry.strips import Strips
from fairk._core.runtime.control import Run

KEYED: np.dtype[Any]

class Earnings:
    def __init__(
        self, strips: Strips, sites: NDArray[Any], factors: NDArray[np.float64], squared: bool, run: Run
    ) -> None: ...
    def at(
        self, prices: NDArray[np.float64], rents: NDArray[np.float64]
    ) -> tuple[NDArray[np.float64], NDArray[np.int64]]: ...
    def pairs(
        self, prices: NDArray[np.float64], some: NDArray[np.int64]
    ) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float64]]: ...
