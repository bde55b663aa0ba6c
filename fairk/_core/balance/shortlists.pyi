import numpy as np
from numpy.typing import NDArray

class Shortlists:
    ends: NDArray[np.int32]
    lengths: NDArray[np.float64]
    def __init__(
        self, ceilings: NDArray[np.float64], width: int, unit: float, squared: bool, radius: float
    ) -> None: ...
    def offer(
        self,
        distances: NDArray[np.float64],
        centers: NDArray[np.int64],
        prices: NDArray[np.float64],
    ) -> None: ...

def drop_repeats(ends: NDArray[np.int32], lengths: NDArray[np.float64], k: int) -> int: ...
def cheapest_routes(
    table: NDArray[np.float32],
    ends: NDArray[np.int32] | None,
    types: NDArray[np.int64],
    shares: NDArray[np.float64] | None,
    masses: NDArray[np.float64] | None,
    prices: NDArray[np.float64],
    labels: NDArray[np.int64],
    count: int,
) -> NDArray[np.int64]: ...
