import numpy as np
from numpy.typing import NDArray

def costly_points(
    weights: NDArray[np.float64],
    labels: NDArray[np.int64],
    first: NDArray[np.float64],
    draws: NDArray[np.float64],
    count: int,
) -> NDArray[np.int64]: ...
def useful_centers(
    weights: NDArray[np.float64],
    labels: NDArray[np.int64],
    first: NDArray[np.float64],
    second: NDArray[np.float64],
    centers: NDArray[np.float64],
    pinned: int,
    count: int,
) -> NDArray[np.bool_]: ...
