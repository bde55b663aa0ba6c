from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairk._core.geometry.strips import Strips
from fairk._core.runtime.control import Run

def balls(
    strips: Strips, sites: NDArray[Any], within: float, most: int, run: Run
) -> tuple[NDArray[np.int32], NDArray[np.int64]] | None: ...
