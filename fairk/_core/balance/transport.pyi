from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairk._core.runtime.control import Run

class Transport:
    def __init__(
        self,
        table: NDArray[np.float32],
        types: NDArray[np.int64],
        prices: NDArray[Any],
        labels: NDArray[np.int64] | None,
        run: Run,
    ) -> None: ...
    @property
    def labels(self) -> NDArray[np.int64]: ...
    @property
    def prices(self) -> NDArray[np.float64]: ...
    @property
    def counts(self) -> NDArray[np.int64]: ...
    @property
    def cost(self) -> float: ...
    def meet(self, counts: NDArray[np.int64]) -> bool: ...
