from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairk._core.runtime.control import Run

def undominated(matrix: Any, counts: NDArray[np.uint8], run: Run) -> NDArray[np.int64]: ...
