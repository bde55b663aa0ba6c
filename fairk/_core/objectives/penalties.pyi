import numpy as np
from numpy.typing import NDArray

class Penalties:
    prices: NDArray[np.float64]
    deficits: NDArray[np.float64]
    def __init__(
        self,
        starts: NDArray[np.int64],
        cut_of: NDArray[np.int32],
        supports: NDArray[np.float64],
        needs: NDArray[np.float64],
    ) -> None: ...
