import numpy as np
from numpy.typing import NDArray

from fairk._core.geometry.strips import Strips
from fairk._core.objectives.quorums import Quorums

class Cover:
    prices: NDArray[np.float64]
    excesses: NDArray[np.float64]
    def __init__(
        self,
        strips: Strips,
        starts: NDArray[np.int64],
        limits: NDArray[np.float64],
        weights: NDArray[np.float64],
        allowed: NDArray[np.float64],
        quorums: Quorums | None = None,
    ) -> None: ...
