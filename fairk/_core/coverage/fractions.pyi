from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairk._core.runtime.control import Run

def take_steps(
    matrix: Any,
    sides: NDArray[np.float64],
    objective: NDArray[np.float64],
    sizes: NDArray[np.float64],
    room: float,
    start: tuple[NDArray[np.float64], NDArray[np.float64]],
    strides: tuple[NDArray[np.float64], NDArray[np.float64]],
    steps: int,
    run: Run,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
