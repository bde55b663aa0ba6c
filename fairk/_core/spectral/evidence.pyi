from fairk._types import Floats

NO_EVIDENCE: float
LEAST_GAP: float

def compare_rows(points: Floats, split: int, stop: int) -> tuple[float, float, Floats, Floats]: ...
