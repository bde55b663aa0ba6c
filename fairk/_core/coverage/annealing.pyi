from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairk._core.runtime.control import Run

class Annealing:
    def __init__(
        self,
        by_site: Any,
        by_point: Any,
        weights: NDArray[np.float64],
        costs: NDArray[np.float64],
        start: NDArray[np.int64],
        seed: NDArray[np.uint64],
        run: Run,
    ) -> None: ...
    @property
    def losses(self) -> NDArray[np.float64]: ...
    def cool(
        self, budget: float, spare: float, price: float, hottest: float, coldest: float, steps: int
    ) -> NDArray[np.int64]: ...
