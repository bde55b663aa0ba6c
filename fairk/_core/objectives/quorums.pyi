from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairk._core.geometry.strips import Strips
from fairk._core.runtime.control import Run

def supports_of(
    strips: Strips,
    starts: NDArray[np.int64],
    limits: NDArray[np.float64],
    weights: NDArray[np.float64],
    sites: NDArray[Any],
    run: Run,
) -> NDArray[np.float64]: ...

class Quorums:
    def __init__(
        self,
        starts: NDArray[np.int64],
        cut_of: NDArray[np.int32],
        supports: NDArray[np.float64],
        needs: NDArray[np.float64],
        slots: int,
    ) -> None: ...
