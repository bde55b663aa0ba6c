"""`k` and `proportional`, which several public calls take: how each is read, and what it adds to a result."""

from __future__ import annotations

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np

from fairk._core.runtime.control import Run
from fairk._input import checks
from fairk._input.data import Data
from fairk._input.points import table_of
from fairk._proportional.audits import kernels
from fairk._results.clustering import Clustering
from fairk._results.wording import counted
from fairk._spectral.find_k.count import count_clusters
from fairk._types import Array


def read_k(k: int | str, data: Data, rng: np.random.Generator, threads: int) -> tuple[int, tuple[str, ...]]:
    """The user's k, or for "auto" the one that `find_k` finds; and what a report should say of it."""
    if not (isinstance(k, str) and k == "auto"):
        return checks.whole_number(k, "k"), ()
    if not data.metric.can_find_k:
        raise ValueError(f'k="auto" does not take metric={data.metric.name!r}; pass k, the number of centres')
    found = count_clusters(table_of(data), rng, Run(threads))
    if found.convex.all():
        return found.k, ()
    note = (
        "The clusters that set k are not convex, so the nearest centres do not follow them. "
        "fairk.find_k(X).labels do."
    )
    return found.k, (note,)


def check_room(data: Data, k: int, pinned: int = 0) -> None:
    """Refuse a k that the fixed centres exceed or the candidates cannot fill."""
    if pinned > k:
        raise ValueError(f"fixed has {counted(pinned, 'centre')}, more than k = {k}; they count towards k")
    if k - pinned > data.n_candidates:
        raise ValueError(
            f"k = {k:,} asks for {counted(k - pinned, 'new centre')}, "
            f"but there are only {counted(data.n_candidates, 'candidate')}"
        )


def read_proportional(value: Any) -> float | None:
    """The power of the fair radius that distances are divided by, or None if they are not."""
    if isinstance(value, bool | np.bool_):
        return 1.0 if value else None
    return checks.real_number(value, "proportional, if not True or False,", 0, 1)


def _discrepancy(data: Data, k: int, centers: Array, threads: int) -> int:
    found = kernels.largest_discrepancy(data, k, centers, Run(threads))
    return found.discrepancy if found else 0


def discrepancy_counter(data: Data, result: Clustering, threads: int) -> Callable[[], int] | None:
    """What gives a result its discrepancy, where `audit` would give that.

    On a large map the count takes longer than the fit, so it waits until it is read, on a copy of the
    points. A matrix is too large to copy, and is counted now.
    """
    if not kernels.has_cheap_discrepancy(data, result.k):
        return None
    if data.is_matrix:
        return partial(int, _discrepancy(data, result.k, result.centers, threads))
    kept = Data(data.layout, *deepcopy((data.points, data.given_candidates, data.given_weights)))
    return partial(_discrepancy, kept, result.k, result.centers, threads)
