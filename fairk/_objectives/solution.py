"""What a search returns."""

from __future__ import annotations

from typing import NamedTuple

from fairk._types import Array, Floats, Indices


class Solution(NamedTuple):
    """Centres, with the fixed ones first, and the points' nearest."""

    centers: Array  # as users get them: coordinates, or columns of a matrix
    indices: Indices | None  # the candidates of those that are not fixed; None if they may lie anywhere
    labels: Indices
    distances: Floats
    cost: float  # of the objective that was minimised
