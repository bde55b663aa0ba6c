from fairk._core.runtime.control import Run
from fairk._types import Floats, Indices

class Groups: ...

def joined_groups(
    points: Floats, labels: Indices, radii: Floats, depth: float, needed: float, run: Run
) -> Indices: ...
