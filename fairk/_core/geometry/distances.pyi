from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairk._core.runtime.control import Run

class Geometry:
    def __init__(
        self, kind: str, points: NDArray[Any], candidates: NDArray[Any] | None, radius: float = 1
    ) -> None: ...
    def nearest(self, sites: NDArray[Any], run: Run) -> tuple[NDArray[np.int64], NDArray[np.float64]]: ...
    def table(self, sites: NDArray[Any], run: Run) -> NDArray[np.float64]: ...
    def assigned(self, sites: NDArray[Any], labels: NDArray[np.int64]) -> NDArray[np.float64]: ...
