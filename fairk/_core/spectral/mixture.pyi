from fairk._core.runtime.control import Run
from fairk._types import Array, Floats, Indices

class Mixture:
    means: Floats
    whiteners: Floats
    multipliers: Floats
    sizes: Floats
    background_score: float
    def __init__(self, points: Floats, labels: Indices) -> None: ...
    @property
    def peaks(self) -> Floats: ...
    def em_step(self, chosen: Indices, score: bool) -> float: ...
    def likeliest(self, points: Floats, choices: int, run: Run) -> tuple[Indices, Array]: ...
