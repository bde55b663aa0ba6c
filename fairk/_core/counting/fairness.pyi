import numpy as np
from numpy.typing import ArrayLike, NDArray

LARGE_SHARE: float

def gains(now: ArrayLike, there: ArrayLike) -> NDArray[np.float64]: ...
