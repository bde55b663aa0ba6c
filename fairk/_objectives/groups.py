"""Groups of people, the largest of whose mean distances is to be least."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from fairk._types import Array, Floats, Indices


class Groups(NamedTuple):
    """A point that no candidate can reach belongs to none, since no centres change what it adds."""

    names: Array
    make_up: Any  # a SciPy CSR array of points × groups: the part of the point's weight that is in the group

    def shares(self, rows: Indices, weights: Floats) -> Any:
        """Each of these points' share of each group, if they were everyone and had these weights."""
        shares = self.make_up[rows]
        shares.data *= np.repeat(weights, np.diff(shares.indptr))
        shares.eliminate_zeros()
        shares.data /= np.bincount(shares.indices, shares.data)[shares.indices]
        return shares
