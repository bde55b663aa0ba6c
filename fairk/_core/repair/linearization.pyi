from fairk._types import Floats, Indices

class Members:
    def __init__(
        self,
        places: Floats,
        point_of: Indices,
        reaches: Floats,
        weights: Floats,
        starts: Indices,
        allowed: Floats,
    ) -> None: ...
    def excesses(self, distances: Floats, margin: float) -> Floats: ...
    def held(self, distances: Floats, margin: float) -> Floats: ...
    def linearized_step(
        self, centers: Floats, targets: Floats, labels: Indices, distances: Floats, margin: float
    ) -> Floats: ...
