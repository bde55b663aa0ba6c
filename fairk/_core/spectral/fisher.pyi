from fairk._types import Floats

def histograms(
    points: Floats, split: int, stop: int, bins: int
) -> tuple[Floats, tuple[float, float, float], float] | None: ...
