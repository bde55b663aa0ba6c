from typing import final

from fairk._core.runtime.control import Run
from fairk._types import Floats, Indices

@final
class Mixture:
    means: Floats
    whiteners: Floats
    multipliers: Floats
    sizes: Floats
    def __init__(self, points: Floats, labels: Indices) -> None: ...
    def fit(self, steps: int, score: bool, run: Run) -> tuple[Indices, Indices, float]: ...

def likeliest(means: Floats, whiteners: Floats, multipliers: Floats, points: Floats, run: Run) -> Indices: ...
