import numpy as np
from numpy.typing import NDArray

from fairk._core.runtime.control import Run

def take_steps(
    pairs: tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float64]],
    prices: NDArray[np.float64],
    ceilings: NDArray[np.float64],
    strides: NDArray[np.float64],
    openings: NDArray[np.float64],
    centers: int,
    regions: tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]],
    stranding: tuple[NDArray[np.float64], NDArray[np.float64], float],
    steps: int,
    least_load: float,
    run: Run,
) -> NDArray[np.float64]: ...
