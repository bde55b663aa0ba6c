import numpy as np
from numpy.typing import NDArray

from fairk._core.runtime.control import Run

def projected(
    means: NDArray[np.float64],
    places: NDArray[np.float64],
    reaches: NDArray[np.float64],
    owners: NDArray[np.int64],
    tolerance: float,
    run: Run,
) -> NDArray[np.float64]: ...
