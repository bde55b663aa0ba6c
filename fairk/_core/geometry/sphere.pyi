from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairk._core.runtime.control import Run

EARTH_RADIUS_KM: float
DIRECTION: np.dtype[np.void]

class Chart(IntEnum):
    DIRECTIONS = 0
    DEGREES = 1
    RADIANS = 2

def first_invalid(chart: int, rows: NDArray[Any]) -> int: ...
def unit_vectors(chart: int, rows: NDArray[Any]) -> NDArray[np.float64]: ...
def directions_of(rows: NDArray[Any]) -> NDArray[np.void]: ...

class PlaceTable:
    def __init__(self, points: Any, candidates: Any, run: Run) -> None: ...
    def align(self, sites: NDArray[np.float64]) -> None: ...
