from fairk._core.runtime.control import Run
from fairk._types import Array, Floats, Indices

class Mixture:
    means: Floats
    whiteners: Floats
    reach: Floats
    sizes: Floats
    stray: float
    def __init__(self, points: Floats, labels: Indices) -> None: ...
    @property
    def peaks(self) -> Floats: ...
    def improve(self, chosen: Indices, score: bool) -> float: ...
    def shortlist(self, points: Floats, choices: int, run: Run) -> tuple[Indices, Array]: ...
