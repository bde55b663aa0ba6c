from typing import final

from fairk._core.runtime.control import Run
from fairk._core.spectral.mixture import Mixture
from fairk._types import Floats, Indices

CLEARLY_ONE: float

@final
class Round: ...

def merge_clear_pairs(
    points: Floats, labels: Indices, min_size: int, steps: int, cost_range: float, run: Run
) -> tuple[Mixture, Indices, Indices, dict[tuple[int, int], tuple[float, float]]] | None: ...
