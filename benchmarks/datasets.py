"""Public data for benchmarks, read from the folder that FAIRK_DATA names. See docs/performance/data.md."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .measure import QUICK


def data_path(name: str) -> Path:
    """Call this, or a loader below, in `setup`: asv reports NotImplementedError there as a skip."""
    path = Path(os.environ.get("FAIRK_DATA", "")) / name
    if "FAIRK_DATA" not in os.environ or not path.exists():
        print(f"Skipped: set FAIRK_DATA to the folder that holds {name}.")
        raise NotImplementedError(f"{name} is missing")
    return path


def read(name: str, state: str = "") -> pd.DataFrame:
    frame = pd.read_csv(data_path(name), dtype={"geoid": str, "tract": str})
    if state:
        frame = frame[frame.geoid.str.startswith(state)]
    return frame.iloc[:: 1 + len(frame) // 4000] if QUICK else frame


def _standardised(name: str, features: int) -> tuple[Any, pd.DataFrame]:
    frame = read(name)
    X = np.ascontiguousarray(frame.iloc[:, :features], dtype=float)
    return (X - X.mean(axis=0)) / X.std(axis=0), frame.iloc[:, features:]


def adult() -> tuple[Any, pd.DataFrame]:
    """The standardised features, and the other columns. Likewise `bank` and `diabetes`."""
    return _standardised("adult.csv", 5)


def bank() -> tuple[Any, pd.DataFrame]:
    return _standardised("bank_full.csv", 7)


def diabetes() -> tuple[Any, pd.DataFrame]:
    return _standardised("diabetes.csv", 9)


def block_groups(state: str = "") -> tuple[Any, Any]:
    """(Latitude, longitude) and population of the US block groups, or of one state's ("32" is Nevada)."""
    frame = read("us_block_groups_2020.csv", state)
    return np.ascontiguousarray(frame[["lat", "lon"]]), frame.population.to_numpy(float)


def unit_vectors(places: Any) -> Any:
    latitude, longitude = np.radians(places).T
    ring = np.cos(latitude)
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])
