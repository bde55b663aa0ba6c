"""The gate for this subject's input: unweighted Euclidean points."""

from __future__ import annotations

import numpy as np

from fairk._input import arrays
from fairk._input.instance import Instance
from fairk._types import Array, ArrayLike


def read_points(X: ArrayLike | Instance) -> Array:
    """Checked coordinates. They may be the caller's own array: never write to them."""
    if not isinstance(X, Instance):
        return arrays.coordinates(X, "X")
    if X.metric != "euclidean":
        raise ValueError(f"X must hold Euclidean points, but this Instance has metric {X.metric!r}")
    if np.ptp(X.weights) > 0:
        raise ValueError("X must hold unweighted points, but this Instance has a sample_weight")
    return X.points
