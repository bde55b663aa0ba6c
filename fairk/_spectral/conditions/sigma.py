"""σ, the measure of spread that the rest of this subject uses."""

from __future__ import annotations

from fairk._input.instance import Instance
from fairk._input.points import read_euclidean
from fairk._spectral.linear import spread
from fairk._types import ArrayLike


def sigma(X: ArrayLike | Instance) -> float:
    """The largest standard deviation of the points along any line: ‖X − mean‖₂ / √n.

    It takes O(n·d·min(n, d)) time and one float64 copy of X.

    Parameters
    ----------
    X : array-like of shape (n, d)

    Examples
    --------
    >>> import fairk
    >>> fairk.sigma([[-3, 0], [3, 0], [-3, 1], [3, 1]])
    3.0
    """
    return spread(read_euclidean(X))
