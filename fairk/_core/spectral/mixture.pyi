from typing import final

from fairk._core.runtime.control import Run
from fairk._types import Array, Floats, Indices

@final
class Mixture:
    means: Floats
    whiteners: Floats
    multipliers: Floats
    sizes: Floats
    background_score: float
    def __init__(self, points: Floats, labels: Indices) -> None: ...
    def em_step(self, chosen: Indices, score: bool) -> float: ...
    def likeliest(self, points: Floats, choices: int, run: Run) -> Indices: ...
    def best_two(self, chosen: Indices) -> tuple[Indices, Indices, Array]: ...
