import numpy as np
from numpy.typing import NDArray

from fairk._core.counting.index import Indexed
from fairk._core.runtime.control import Run

def expanding_approvals(indexed: Indexed, k: float, run: Run) -> NDArray[np.int64]: ...
