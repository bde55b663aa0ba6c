from typing import Any

from numpy.typing import NDArray

LARGEST_COORDINATE: float
SMALLEST_STEP: float

def typical_step(points: NDArray[Any], candidates: NDArray[Any]) -> float: ...
