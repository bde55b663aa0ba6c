from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairk._core.geometry.distances import Geometry
from fairk._core.runtime.control import Run

def spatial_order(geometry: Geometry, rows: NDArray[np.int64], run: Run) -> NDArray[np.int64]: ...

class Strips:
    geometry: Geometry
    order: NDArray[np.int64]
    def __init__(self, geometry: Geometry, rows: NDArray[np.int64], run: Run, sort: bool = True) -> None: ...
    def list_under(self, limits: NDArray[np.float64]) -> None: ...
    def spread(self, values: NDArray[Any], spare: float = 0) -> NDArray[Any]: ...
