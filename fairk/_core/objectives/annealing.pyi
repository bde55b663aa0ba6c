from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairk._core.runtime.control import Run

class Annealing:
    losses: NDArray[np.float64]
    def __init__(
        self,
        matrix: Any,
        weights: NDArray[np.float64],
        centers: NDArray[np.int64],
        pinned: int,
        seed: NDArray[np.uint64],
        run: Run,
    ) -> None: ...
    def cool(self, hottest: float, coldest: float, steps: int) -> tuple[NDArray[np.int64], float]: ...
