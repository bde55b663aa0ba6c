"""Recognise ids that name one place in two ways, and the pairs that a table has left out."""

from __future__ import annotations

from typing import Any

import numpy as np

from fairk._input import frames
from fairk._input.ids import Ids, number_spelled, type_clash
from fairk._types import Indices

TELLING_PAIRS = 2  # a table that would by chance list so many places with themselves seldom lists none


def refuse_padded_ids(
    if_distinct: str = "pass as_given=True to Instance or from_pairs", **given: Any
) -> None:
    """Refuse two ids that differ only in the spaces round them. `given` are columns of ids, or None."""
    columns = {name: ids for name, ids in given.items() if ids is not None}
    if not any(map(_has_padding, columns.values())):
        return
    seen: dict[str, tuple[str, str]] = {}
    for name, ids in columns.items():
        for text in (each for each in frames.cells(ids) if isinstance(each, str)):
            first, where = seen.setdefault(text.strip(), (text, name))
            if first != text:
                raise ValueError(
                    f"the ids {first!r} in {where} and {text!r} in {name} differ only in spaces, but would "
                    "be read as two places. Strip them, as .str.strip() does in pandas; if they are two "
                    f"places, {if_distinct}"
                )


def _has_padding(ids: Any) -> bool:
    ids = getattr(ids, "categories", ids)
    if getattr(getattr(ids, "dtype", None), "kind", "O") in "biufmM" or getattr(ids, "nlevels", 1) > 1:
        return False
    if getattr(getattr(ids, "dtype", None), "storage", None) == "pyarrow" and ids.inferred_type == "string":
        return not ids.str.strip().equals(ids)  # without making a Python object of each
    texts = frames.cells(ids)
    try:
        return list(map(str.strip, texts)) != texts
    except TypeError:  # not all are text
        return any(isinstance(each, str) and each != each.strip() for each in texts)


def refuse_ids_in_two_types(origins: Ids, destinations: Ids) -> None:
    """One place under two ids, as 7 and "07", would be taken for two. Unrelated ids may differ in type."""
    clash = type_clash(origins.at(0), "origins", destinations.at(0), "destinations")
    if not clash:
        return
    text, numbers = (origins, destinations) if isinstance(origins.at(0), str) else (destinations, origins)
    if not set(numbers.values.tolist()).isdisjoint(map(number_spelled, text.values)):
        raise TypeError(f"origins and destinations seem to name the same places. {clash}")


def _are_names(ids: Ids, rows: Indices) -> bool:
    """Whether some of these ids are no numbers. Unrelated places may share numbers, but not names."""
    return any(number_spelled(each) is None for each in ids.take(rows).tolist())


def refuse_one_direction(origins: Ids, rows: Indices, destinations: Ids, columns: Indices) -> None:
    """Refuse a table between the same places that never lists a pair both ways.

    `rows` and `columns` are the ends of its reachable pairs, as places among the origins and destinations.
    """
    as_origin = origins.find(destinations.values.tolist())
    shared = np.flatnonzero(as_origin >= 0)
    if not len(shared):
        return
    ends = as_origin[columns]
    apart = rows != ends
    inner = apart & (ends >= 0)
    first = inner.argmax()
    start, stop = rows[first], ends[first]
    if not inner[first] or ((rows == stop) & (ends == start)).any():  # which settles most tables
        return
    starts, stops = rows[inner], ends[inner]
    if np.isin(stops * origins.count + starts, starts * origins.count + stops).any():
        return
    are_names = _are_names(destinations, shared)
    if 0 < np.count_nonzero(~apart) < len(shared) and not are_names:
        return  # a table between the same places lists all with themselves, or none
    places = origins.count + destinations.count - len(shared)
    is_chain = np.isin(stops, rows[apart]).any()  # some place is the end of one pair and the start of another
    is_triangle = np.count_nonzero(apart) == places * (places - 1) // 2
    is_likely = is_triangle or 2 * len(shared) >= places or are_names
    if len(shared) == places or (is_chain and is_likely):
        raise ValueError(
            f"the table lists each pair in one direction only: from {origins.name(start)} to "
            f"{origins.name(stop)}, for one, but not back. If a distance holds both ways, pass "
            "symmetric=True; if there is no way back, or the sides are different places, pass as_given=True. "
            "If the rows are a network's links, use Instance.from_network"
        )


def unlisted_own_pairs(
    points: Ids, rows: Indices, candidates: Ids, columns: Indices, is_same: bool
) -> tuple[Indices, Indices]:
    """The row and column of each place that is on both sides, if none has a distance to itself.

    `is_same` says that the two sides are known to be the same places. If they only share some numbers, and
    seem to be the same places even so, the table is refused.
    """
    as_point = points.find(candidates.values.tolist())
    shared = np.flatnonzero(as_point >= 0)
    if not len(shared) or (as_point[columns] == rows).any():
        return shared[:0], shared[:0]
    if is_same or _are_names(candidates, shared):
        return as_point[shared], shared
    leaving = np.bincount(rows, minlength=points.count)[as_point[shared]]
    arriving = np.bincount(columns, minlength=candidates.count)[shared]
    are_expected = leaving @ arriving >= TELLING_PAIRS * max(len(rows), 1)
    if are_expected or (len(shared) == candidates.count and _are_among(points, candidates, len(rows))):
        raise ValueError(
            f"the id {candidates.name(shared[0])} is both an origin and a destination, but the table has no "
            "distance from any place to itself, so those would be unreachable. If they are the same places, "
            "add a row of distance 0 for each; if not, pass as_given=True"
        )
    return shared[:0], shared[:0]


def _are_among(points: Ids, candidates: Ids, pairs: int) -> bool:
    """Whether numbered candidates, whose numbers some points have too, are those points.

    They are if only the pairs of a number with itself are missing, or if the numbers are too large to come of
    counting the places, as postcodes are.
    """
    is_complete = candidates.count > 1 and pairs == (points.count - 1) * candidates.count
    return (
        is_complete or max(map(number_spelled, candidates.values.tolist())) > points.count + candidates.count
    )
