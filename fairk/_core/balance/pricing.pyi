from typing import Any

import numpy as np
from numpy.typing import NDArray

def regret_table(
    distances: NDArray[np.float64], unit: float, squared: bool, radius: float, tie: float, ceiling: float
) -> tuple[NDArray[np.float32], NDArray[np.float64], float]: ...
def best_moves(
    table: NDArray[np.float32],
    types: NDArray[np.int64],
    shares: NDArray[np.float64] | None,
    prices: NDArray[Any],
    labels: NDArray[np.int64],
) -> tuple[NDArray[np.int64], NDArray[np.float64]]: ...
def least_prices(
    table: NDArray[np.float32],
    types: NDArray[np.int64],
    shares: NDArray[np.float64] | None,
    prices: NDArray[Any],
) -> NDArray[np.float64]: ...
def number_keys(keys: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]: ...
def aggregate_sums(
    table: NDArray[np.float32], masses: NDArray[np.float64] | None, aggregates: NDArray[np.int64], count: int
) -> NDArray[np.float64]: ...
def laplacians(
    starts: NDArray[np.int64],
    types: NDArray[np.int64],
    ends: NDArray[np.int64],
    scaling: NDArray[np.float64],
    type_count: int,
    k: int,
) -> NDArray[np.float64]: ...
def charge_gains(
    penalties: NDArray[np.float64],
    distances: NDArray[np.float64],
    to_site: NDArray[np.float64],
    target: float,
) -> None: ...
