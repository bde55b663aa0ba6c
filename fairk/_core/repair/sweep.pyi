import numpy as np
from numpy.typing import NDArray

from fairk._core.runtime.control import Run

class Flows:
    def __init__(self, weights: NDArray[np.float64], table: NDArray[np.float64], run: Run) -> None: ...
    def routing_radii(self, radii: NDArray[np.float64]) -> NDArray[np.float64]: ...
    def sweep(
        self,
        to_sites: NDArray[np.float64],
        routing_radii: NDArray[np.float64],
        widest: float,
        least: float,
        growth: float,
    ) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.float64], NDArray[np.bool_]]: ...
