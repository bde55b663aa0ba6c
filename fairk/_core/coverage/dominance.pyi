from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairk._core.runtime.control import Run

def undominated(by_site: Any, costs: NDArray[np.float64], run: Run) -> NDArray[np.bool_]: ...
