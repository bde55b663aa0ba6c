import numpy as np
from numpy.typing import NDArray

class Penalties:
    rates: NDArray[np.float64]
    def __init__(
        self,
        starts: NDArray[np.int64],
        cut_of: NDArray[np.int32],
        supports: NDArray[np.float64],
        needs: NDArray[np.float64],
        margins: NDArray[np.float64],
    ) -> None: ...
    def set_margin_rate(self, rate: float) -> None: ...
    @property
    def excesses(self) -> NDArray[np.float64]: ...
