from typing import final

from fairk._core.runtime.control import Run
from fairk._types import Floats, Indices

@final
class Clusters: ...

def cheapest_merges(
    moments: tuple[Floats, Floats, Floats], groups: Indices, links: Floats | None, run: Run
) -> Indices: ...
def cut_scores(
    moments: tuple[Floats, Floats, Floats], merges: Indices, run: Run
) -> tuple[Floats, Floats]: ...
