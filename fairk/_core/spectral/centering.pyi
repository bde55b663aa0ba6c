import numpy as np
from numpy.typing import NDArray

def centered_clusters(
    points: NDArray[np.float64], clusters: list[NDArray[np.int64]]
) -> tuple[NDArray[np.float64], list[NDArray[np.float64]]]: ...
def add_offsets(
    points: NDArray[np.floating],
    labels: NDArray[np.int64],
    weights: NDArray[np.float64],
    centers: NDArray[np.float64],
    unit: float,
    sums: NDArray[np.float64],
) -> NDArray[np.float64]: ...
