import numpy as np
from numpy.typing import NDArray

def centered_clusters(
    points: NDArray[np.float64], clusters: list[NDArray[np.int64]]
) -> tuple[NDArray[np.float64], list[NDArray[np.float64]]]: ...
