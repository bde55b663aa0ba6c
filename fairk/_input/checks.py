"""Check the arguments that are single values: numbers, flags, names and seeds."""

from __future__ import annotations

import inspect
import math
import numbers
import warnings
from collections.abc import Collection
from typing import Any

import numpy as np

from fairk._types import Seed

AS_GIVEN = 'fairk.Instance(X, metric="precomputed", as_given=True)'  # the cure for a wrong guess at a matrix


def whole_number(value: Any, name: str, lowest: int = 1) -> int:
    """An int from any whole number, 3.0 included, but not from a bool."""
    message = f"{name} must be a whole number, at least {lowest}, not {value!r}"
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(message)
    number: Any = value
    if not lowest <= number < math.inf or number != int(number):
        raise ValueError(message)
    return int(number)


def real_number(value: Any, name: str, lowest: float, highest: float = math.inf) -> float:
    """A float from `lowest` to `highest`, both included."""
    span = f"at least {lowest:g}" if highest == math.inf else f"from {lowest:g} to {highest:g}"
    message = f"{name} must be a number, {span}, not {value!r}"
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(message)
    try:
        number = float(value)
    except OverflowError:
        raise ValueError(f"{name} is too large for a float") from None
    if not lowest <= number <= highest:
        raise ValueError(message)
    return number


def flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def one_of(value: Any, name: str, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return value


def generator(rng: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise type(error)(f"rng must be a seed of at least 0 or a numpy Generator, not {rng!r}") from error


def warn(message: str) -> None:
    """A UserWarning that names the line from which fairk was called."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("fairk."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, UserWarning, stacklevel=level)
