import numpy as np
from numpy.typing import NDArray

def cheapest_subset(
    sizes: NDArray[np.int64], costs: NDArray[np.float64], lowest: float, highest: float, span: int
) -> NDArray[np.bool_] | None: ...
