import numpy as np
from numpy.typing import NDArray

from fairk._core.geometry.distances import Geometry
from fairk._core.runtime.control import Run

def lloyd_steps(
    geometry: Geometry,
    weights: NDArray[np.float64] | None,
    order: NDArray[np.int64] | None,
    centers: NDArray[np.float64],
    pinned: int,
    steps: int,
    tolerance: float,
    relabel: bool,
    run: Run,
) -> tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.float64], NDArray[np.float64]]: ...
