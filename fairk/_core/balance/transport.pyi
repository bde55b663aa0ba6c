from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairk._core.runtime.control import Run

class Transport:
    def __init__(
        self,
        table: NDArray[np.float32],
        ends: NDArray[np.int32] | None,
        strata: NDArray[np.int64],
        masses: NDArray[np.float64] | None,
        prices: NDArray[Any],
        labels: NDArray[np.int64] | None,
        run: Run,
    ) -> None: ...
    @property
    def labels(self) -> NDArray[np.int64]: ...
    @property
    def prices(self) -> NDArray[np.float64]: ...
    @property
    def counts(self) -> NDArray[Any]: ...
    @property
    def cost(self) -> float: ...
    @property
    def cut(self) -> NDArray[np.float64]: ...
    def meet(self, lowest: NDArray[np.float64], highest: NDArray[np.float64], tolerance: float) -> bool: ...
