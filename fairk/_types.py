"""Names for the kinds of array that pass between modules, and for the options that take a word."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import ArrayLike as ArrayLike
else:
    ArrayLike = Any  # numpy.typing is slow to import

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Floats: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]
Indices: TypeAlias = np.ndarray[Any, np.dtype[np.int64]]
Seed: TypeAlias = "int | np.random.Generator | None"

MetricName: TypeAlias = (
    Literal["euclidean", "manhattan", "chebyshev", "angular", "great_circle", "haversine", "precomputed"]
    | Literal["l2", "minkowski", "p", "l1", "cityblock", "infinity"]  # scikit-learn's spellings of some
)
ObjectiveName: TypeAlias = Literal["means", "median", "center"]
FindKMethod: TypeAlias = Literal["nuclei", "sdp", "elbow", "gap"]
SubsetMethod: TypeAlias = Literal["fast", "sdp", "frobenius"]
