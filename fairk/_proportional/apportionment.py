"""`Apportionment`: so many centres for each county, or for any other label of the candidates."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from fairk._input import checks, frames
from fairk._input.by_id import for_each_candidate, in_order
from fairk._input.centers import Centers, indices_of
from fairk._input.data import Data
from fairk._input.ids import Ids
from fairk._input.labels import factorized
from fairk._objectives.regions import Regions
from fairk._objectives.sampling import relative_weights
from fairk._results.clustering import ConstraintError
from fairk._results.wording import counted
from fairk._types import ArrayLike, Indices

Seats: TypeAlias = int | Mapping[Any, int] | None
ROUNDING = 1e-12  # a due that is this near to a whole number, relatively, is that number


@dataclass(frozen=True, eq=False)
class Apportionment:
    """Bounds on how many centres stand on the candidates of each label, for `cluster`.

    With neither bound, the candidates must be the points, and each label has its due, k times its share of
    the weight, rounded down or up. Passing the labels alone as `apportion` means the same.

    Parameters
    ----------
    labels : array-like of shape (m,), or a mapping by candidate id
        A label for each candidate, such as its county.
    lower, upper : int, or a mapping or pandas Series by label, optional
        The fewest and the most centres, fixed ones included. With either, what is left out is unbounded.
        A positive `lower` for a label that no candidate has is refused.

    Examples
    --------
    >>> import fairk
    >>> X, county = [[0], [1], [5], [6], [7]], ["west", "west", "east", "east", "north"]
    >>> result = fairk.cluster(X, 2, apportion=fairk.Apportionment(county, lower={"north": 1}))
    >>> 4 in result.center_indices
    True
    """

    labels: ArrayLike | Mapping[Any, Any]
    lower: Seats = None
    upper: Seats = None


def read_regions(data: Data, value: Any, k: int, fixed: Centers) -> Regions:
    """Check an `apportion`, and give its bounds on the centres that are not fixed.

    Raises `ConstraintError` if no centres can meet them.
    """
    asked = value if isinstance(value, Apportionment) else Apportionment(value)
    labels, of = factorized(for_each_candidate(data, asked.labels, "apportion"), "apportion", per="candidate")
    names = Ids.of(labels)
    if asked.lower is None and asked.upper is None:
        lower, upper = _dues(data, of, k)
    else:
        lower, upper = _seats(asked.lower, "lower", names, 0, k), _seats(asked.upper, "upper", names, k, k)
    if lower.max() > k:
        raise _unmet(f"the label {labels[lower.argmax()]!r} has a lower bound that is over k = {k:,}")
    stood_on = indices_of(data, fixed)
    stood_on = stood_on[stood_on < data.n_candidates]
    is_open = np.ones(data.n_candidates, bool)
    is_open[stood_on] = False
    hosted, room = (np.bincount(regions, minlength=len(labels)) for regions in (of[stood_on], of[is_open]))
    for is_broken, cause in [
        (lower > upper, "has a lower bound that is over its upper bound"),
        (hosted > upper, "has more fixed centres than its upper bound"),
        (lower > hosted + room, "has fewer candidates than its lower bound"),
    ]:
        if is_broken.any():
            j = int(is_broken.argmax())
            raise _unmet(
                f"the label {labels[j]!r} {cause}. It is to have from {lower[j]:,} to {upper[j]:,} centres, "
                f"and has {hosted[j]:,} fixed and {counted(int(room[j]), 'other candidate')}"
            )
    regions = Regions(of, np.maximum(lower - hosted, 0), np.minimum(upper - hosted, room), is_open)
    _check_total(regions, k, len(fixed.values), len(fixed.values) - len(stood_on))
    return regions


def _dues(data: Data, of: Indices, k: int) -> tuple[Indices, Indices]:
    """Each label's due, rounded down and up."""
    if not data.has_own_candidates:
        raise ValueError(
            "apportion can work out each label's due only where the candidates are the points; pass "
            "fairk.Apportionment(labels, lower=..., upper=...) with the number of centres for each label"
        )
    weights = relative_weights(data)
    by_label = np.split(weights[np.argsort(of, kind="stable")], np.bincount(of).cumsum()[:-1])
    dues = np.array([math.fsum(part) for part in by_label]) * (k / math.fsum(weights))
    return np.floor(dues * (1 + ROUNDING)).astype(np.int64), np.ceil(dues * (1 - ROUNDING)).astype(np.int64)


def _seats(value: Any, name: str, labels: Ids, default: int, k: int) -> Indices:
    """A bound for each label. Any over k is cut to what changes nothing, so that it fits."""

    def read(seats: Any) -> int:
        if seats is None or (name == "upper" and isinstance(seats, Real) and seats == math.inf):
            return default
        return min(checks.whole_number(seats, name, 0), k + (name == "lower"))

    if frames.is_pandas(value) and value.ndim == 1:
        if not value.index.is_unique:
            repeated = value.index[value.index.duplicated()].tolist()[0]
            raise ValueError(f"{name} has the label {repeated!r} more than once; give one number for each")
        value = value.to_dict()
    if not isinstance(value, Mapping):
        if hasattr(value, "__len__"):
            raise TypeError(
                f"{name} must be one number, or a mapping from labels to numbers, not {value!r:.40}"
            )
        return np.full(labels.count, read(value), np.int64)
    if name == "lower":  # `in_order` may pass over a label that no candidate has, and this one needs some
        labels.locate([label for label, seats in value.items() if read(seats)], name, "label")
    return np.array(list(map(read, in_order(value, name, labels, "label", is_ordered=False))), np.int64)


def _check_total(regions: Regions, k: int, pinned: int, unlabelled: int) -> None:
    """`unlabelled` of the `pinned` centres stand on no candidate."""
    fewest, most = int(regions.lower.sum()), int(regions.upper.sum())
    left = f"k = {k:,}" + (f" leaves {k - pinned:,} beside the fixed ones" if pinned else "")
    if fewest > k - pinned:
        cure = "Raise k, or lower them"
        if unlabelled:
            cure += (
                f". A fixed centre counts for a label only if it stands on a candidate, and {unlabelled:,} "
                f"of the {pinned:,} did not; add their places to the candidates"
            )
        raise _unmet(f"its lower bounds need {counted(fewest, 'new centre')}, but {left}. {cure}")
    if most < k - pinned:
        raise _unmet(
            f"its upper bounds and the candidates allow {counted(most, 'new centre')}, but {left}. "
            "Lower k, or raise them"
        )


def _unmet(cause: str) -> ConstraintError:
    return ConstraintError(f"no centres exist that meet apportion: {cause}", proved=True)
