from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairk._core.balance.transport import Transport
from fairk._core.runtime.control import Run

class Rebalancer:
    def __init__(
        self,
        rule: Any,
        counts: NDArray[np.int64],
        transport: Transport | None,
        run: Run,
        boxes: NDArray[np.int64] | None = None,
    ) -> None: ...
    @property
    def counts(self) -> NDArray[np.int64]: ...
    def repair(self, patience: int) -> bool: ...
    def descend(self) -> None: ...
    def perturb(self, trials: int) -> None: ...
