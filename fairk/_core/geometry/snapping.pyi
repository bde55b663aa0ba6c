import numpy as np
from numpy.typing import NDArray

from fairk._core.geometry.distances import Geometry
from fairk._core.runtime.control import Run

class Snapper:
    def __init__(self, geometry: Geometry) -> None: ...
    def match(
        self, centers: NDArray[np.float64], single: bool, last_place_only: bool, run: Run
    ) -> tuple[NDArray[np.int64], NDArray[np.bool_]]: ...
